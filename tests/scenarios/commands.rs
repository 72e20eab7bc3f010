//! The commands, their settings and their exit codes.

use resolvkeep_lab::*;

const UPSTREAM: &str = "nameserver 192.0.2.1\n";
const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups ./resolvkeep";

/// The build folder may be closed to other users.
fn let_nobody_run_it() {
    sh("cp bin/resolvkeep resolvkeep; mkdir -m 777 own");
}

#[test]
fn apply_check_and_release_work_on_a_scratch_file_without_root() {
    scenario(|_| {
        let_nobody_run_it();
        sh("echo nameserver 192.0.2.1 > own/r; chown 65534:65534 own/r");
        let command = |words: &str| run(&format!("{AS_NOBODY} --resolv-conf own/r {words}"));
        command("check").exits(1, "192.0.2.1 is first, where 127.0.0.1 should be");
        command("apply --dry-run").exits(0, "+nameserver 127.0.0.1\n nameserver 192.0.2.1");
        command("check").exits(1, "");
        command("apply").exits(0, "192.0.2.1 was first, 127.0.0.1 is first now");
        command("check").exits(0, "is right");
        assert_eq!(command("apply").exits(0, "").stderr, "");
        command("release").exits(0, "");
        assert_eq!(sh("cat own/r"), UPSTREAM.trim());

        let daemon = Daemon::start_as(&format!("{AS_NOBODY} --resolv-conf own/r run"));
        command("wait --timeout 30").exits(0, "");
        daemon.stop();
        assert_eq!(sh("ls -A own"), "r");
        assert!(!file::exists("/run/resolvkeep") && !file::exists(file::PATH));
        run(&format!("{AS_NOBODY} run")).exits(1, "only root");
    });
}

#[test]
fn later_settings_win_and_config_says_where_each_came_from() {
    scenario(|_| {
        file::put(
            "/etc/resolvkeep/config.toml",
            "\u{feff}mode = \"repair\"\r\nkeep_rotate = true\r\n",
        );
        file::put("/etc/resolvkeep/config.d/20.toml", "\nmode = \"follow\"");
        file::put(
            "/etc/resolvkeep/config.d/10.toml",
            "mode = \"auto\"\nnameservers = [\"::1\"]",
        );
        file::put("/etc/resolvkeep/config.d/30.toml.rpmsave", "broken");
        let printed = sh("resolvkeep config --nameserver 127.0.0.2 | tr -s ' '");
        for line in [
            "resolv_conf = \"/etc/resolv.conf\" # default",
            "nameservers = [\"127.0.0.2\"] # --nameserver",
            "mode = \"follow\" # /etc/resolvkeep/config.d/20.toml:2",
            "keep_rotate = true # /etc/resolvkeep/config.toml:2",
        ] {
            assert!(printed.contains(line), "{printed}");
        }
        run("resolvkeep config --config /dev/null").exits(0, "mode = \"auto\"");
        run("resolvkeep config --config missing.toml").exits(78, "missing.toml: cannot read it");
        run("resolvkeep frobnicate").exits(2, "");
    });
}

#[test]
fn a_flag_that_would_have_no_effect_is_refused_wherever_it_stands() {
    scenario(|_| {
        for words in [
            "reload --config a",
            "--config a reload",
            "--config reload reload",
            "reload --resolv-conf a",
            "reload --nameserver ::1",
            "config --state-dir a",
            "install --root . --state-dir a",
            "uninstall --root . --config a",
            "uninstall --root . --state-dir a",
            "node-ip --nameserver ::1",
            "ignition --no-binary --arch s390x",
            "ignition --no-binary --no-compress",
            "ignition --binary-url http://192.0.2.1/a --no-compress",
            "--nameserver ::1 ignition a --node-ip --no-pin",
            "--config a config --config /dev/null",
            "-q config -v",
        ] {
            run(&format!("resolvkeep {words}")).exits(2, "Usage: ");
        }
        run("resolvkeep --nameserver ::1 config --nameserver ::2").exits(0, r#"["::1", "::2"]"#);
        assert!(!sh("resolvkeep reload --help").contains("--config"));
    });
}

#[test]
fn a_bad_config_exits_78_and_writes_nothing() {
    scenario(|_| {
        file::put(file::PATH, UPSTREAM);
        run("resolvkeep apply --nameserver 0.0.0.0").exits(78, "unspecified");
        file::put("/etc/resolvkeep/config.toml", "\nnamesevers = []\n");
        for command in ["run", "apply", "check", "config", "status", "wait"] {
            let said = "config.toml:2: unknown key `namesevers`; did you mean `nameservers`?";
            run(&format!("resolvkeep {command}")).exits(78, said);
        }
        assert!(file::text() == UPSTREAM && !file::exists("/run/resolvkeep"));
    });
}

#[test]
fn release_and_trace_work_with_a_typo_in_the_config() {
    scenario(|host| {
        host.boot();
        let config = "/etc/resolvkeep/config.toml";
        Daemon::claiming().crash();
        file::put(config, "namesevers = []\n");
        let trace = Process::start("resolvkeep trace");
        trace.logs("until interrupted");
        run("resolvkeep release --nameserver 0.0.0.0").exits(78, "unspecified");
        run("resolvkeep release --config missing.toml").exits(78, "cannot read it");
        run("resolvkeep release").exits(0, "config.toml:1: unknown key `namesevers`");
        eventually("the file is NetworkManager's", file::is_networkmanagers);
        assert!(!file::exists(file::DROP_IN));
        trace.logs("-nameserver 127.0.0.1\n");

        file::put("/etc/other.conf", UPSTREAM);
        file::put(config, "resolv_conf = '/etc/other.conf'");
        let daemon = Daemon::start_as("resolvkeep run --state-dir /run/resolvkeep");
        sh("resolvkeep wait --timeout 30");
        daemon.crash();
        file::put(config, "resolv_conf = /etc/other.conf");
        sh("resolvkeep release");
        assert_eq!(file::read("/etc/other.conf"), UPSTREAM);
    });
}

#[test]
fn a_reload_changes_the_pin_and_a_bad_one_keeps_it() {
    scenario(|_| {
        file::put(file::PATH, UPSTREAM);
        let daemon = Daemon::start();
        daemon.reload_with("nameservers = [\"127.0.0.2\", \"::1\"]");
        file::becomes(&["127.0.0.2", "::1", ROUTER]);
        daemon.reload_with("nameservers = []");
        daemon.logs("config-rejected: we keep the old settings: /etc/resolvkeep/config.toml:1");
        file::rename_in("nameserver 192.0.2.2\n");
        file::becomes(&["127.0.0.2", "::1", "192.0.2.2"]);
    });
}

#[test]
fn status_needs_no_root_and_prints_even_when_things_are_wrong() {
    scenario(|_| {
        let_nobody_run_it();
        dns::serve_at(&[PIN, ROUTER]);
        file::put(file::PATH, UPSTREAM);
        let status = |format| run(&format!("{AS_NOBODY} status --format {format}"));
        let before = status("json").exits(1, "daemon-not-running").json();
        assert!(before["running"] == false && before["in_order"] == false);

        let daemon = Daemon::start();
        let now = until_it_passes(|| status("json")).json();
        assert!(
            now["role"] == "repairing" && now["writes"] == 1 && now["repairs"] == 1,
            "{now}"
        );
        assert_eq!(now["nameservers"], serde_json::json!([PIN, ROUTER]));
        assert_eq!(now["upstreams"], serde_json::json!([ROUTER]));
        until_it_passes(|| status("prometheus"))
            .exits(0, "\nresolvkeep_role{role=\"repairing\"} 1\n");
        daemon.crash();
        status("text").exits(1, "not running");
    });
}

#[test]
fn a_pass_that_changes_nothing_is_silent() {
    scenario(|_| {
        file::put(file::PATH, UPSTREAM);
        let daemon = Daemon::start();
        let (log, inode) = (daemon.log(), sh("stat -c %i /etc/resolv.conf"));
        assert_eq!(log.lines().count(), 3, "{log}");
        sh("touch /etc/resolv.conf");
        throughout("nothing is logged", || daemon.log() == log);
        assert_eq!(sh("stat -c %i /etc/resolv.conf"), inode);
    });
}

#[test]
fn wait_returns_once_there_is_an_upstream_and_the_name_resolves() {
    scenario(|host| {
        host.configure_nm(host::KEEP_OFF);
        run("resolvkeep wait --timeout 0.1").exits(1, "is missing");
        let _daemon = Daemon::start();
        run("resolvkeep wait --timeout 0.1").exits(1, "no upstream");
        let mut waiting = Process::start(&format!("resolvkeep wait --resolves {API_INT}"));
        host.plug_in();
        host.start_bus();
        host.start_nm();
        sh("resolvkeep wait --timeout 30");
        assert_eq!(file::servers(), [PIN, ROUTER]);
        throughout("it waits for the local resolver", || waiting.is_running());
        host.start_resolver();
        assert_eq!(waiting.ends(), Some(0));
        run("resolvkeep wait --timeout 0.1 --resolves no.cluster.test").exits(1, "NXDOMAIN");
    });
}

#[test]
fn a_second_daemon_is_refused_and_apply_is_harmless() {
    scenario(|_| {
        file::put(file::PATH, UPSTREAM);
        let daemon = Daemon::start();
        run("resolvkeep run").exits(1, &format!("already running, with pid {}", daemon.pid()));
        run("resolvkeep apply").exits(0, "");
        run("resolvkeep apply --nameserver ::1").exits(1, "keeps the file");
        assert_eq!(daemon.status()["writes"], 1);
        assert_eq!(file::servers(), [PIN, ROUTER]);
    });
}

#[test]
fn wait_goes_by_the_settings_that_the_daemon_was_given() {
    scenario(|host| {
        host.boot();
        dns::serve_at(&["127.0.0.2"]);
        file::put(
            "/etc/other.toml",
            "mode = 'repair'\nnameservers = ['127.0.0.2']\nsearch = ['a.test']",
        );
        let _daemon = Daemon::start_as("resolvkeep run --config /etc/other.toml");
        sh("resolvkeep wait --timeout 30");
        until_it_passes(|| run("resolvkeep status"));
    });
}

#[test]
fn a_file_that_our_lines_would_push_over_the_limit_is_left() {
    scenario(|_| {
        let text = format!("{UPSTREAM}#{}\n", "x".repeat((1 << 20) - 30));
        file::put(file::PATH, &text);
        run("resolvkeep apply").exits(1, "over 1 MiB");
        assert!(file::text() == text);
    });
}

#[test]
fn help_lists_every_command_and_each_has_its_own() {
    scenario(|_| {
        let help = sh("resolvkeep --help");
        let commands = "run apply check release config status wait doctor trace install uninstall \
                        ignition node-ip dispatch reload machineconfig";
        for command in commands.split(' ') {
            let row = help
                .lines()
                .find_map(|line| line.strip_prefix(&format!("  {command} ")));
            assert!(
                row.is_some_and(|summary| !summary.trim().is_empty()),
                "{command}: {help}"
            );
            run(&format!("resolvkeep {command} --help"))
                .exits(0, &format!("Usage: resolvkeep {command} "))
                .exits(0, &format!("Example:\n  resolvkeep {command}"));
        }
        assert!(
            !help.contains("after-stop"),
            "only the unit calls it: {help}"
        );
        assert!(!file::exists(file::PATH) && !file::exists("/run/resolvkeep"));
    });
}

#[test]
fn status_as_text_has_a_row_for_each_fact() {
    scenario(|_| {
        dns::serve_at(&[PIN, ROUTER]);
        file::put(file::PATH, UPSTREAM);
        let before = run("resolvkeep status").exits(1, "").stdout;
        for row in [
            "daemon       not running\n",
            "file         /etc/resolv.conf, not in order\n",
            "failure      pin-not-first: ",
        ] {
            assert!(before.contains(row), "{before}");
        }

        let daemon = Daemon::start();
        let expected = [
            &format!(
                "daemon       running, pid {}, version {}",
                daemon.pid(),
                env!("CARGO_PKG_VERSION")
            ),
            "role         repairing: NetworkManager is not on the bus",
            "file         /etc/resolv.conf, in order",
            "nameservers  127.0.0.1 192.0.2.1",
            "upstreams    192.0.2.1",
            "writes       1, of which 1 were repairs",
            "file wrong   0.000% of the last hour, or of the daemon's run",
            "pin          127.0.0.1 answers",
            "upstream     192.0.2.1 answers",
        ];
        let mut without_times = String::new();
        eventually("both servers answer in time", || {
            without_times = sh("resolvkeep status | sed 's/, [0-9.]* ms$//'");
            without_times.matches(" answers").count() == 2 && without_times.ends_with(" answers")
        });
        assert_eq!(without_times, expected.join("\n"));
    });
}

#[test]
fn apply_ends_beside_a_writer_that_never_does() {
    scenario(|_| {
        let _writer = Process::start(
            "sh -c 'while :; do echo nameserver 192.0.2.9 > /etc/resolv.conf; sleep 0.02; done'",
        );
        eventually("the writer has begun", || file::exists(file::PATH));
        let mut apply = Process::start("resolvkeep apply");
        assert!(matches!(apply.ends(), Some(0 | 1)));
    });
}
