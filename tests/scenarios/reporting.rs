//! What the log, `status` and `doctor` report: of a write, a broken config, an accepted warning.

use resolvkeep_lab::*;

const CONFIG: &str = "/etc/resolvkeep/config.toml";

#[test]
fn with_a_typo_in_the_config_the_daemon_and_the_file_are_still_reported() {
    scenario(|host| {
        host.boot();
        file::put(CONFIG, "nameservers = ['127.0.0.2']");
        let daemon = Daemon::claiming();
        for typo in [
            "nameservers = [127.0.0.2]",
            "nameservers = ['127.0.0.2']\nmod = 'auto'",
        ] {
            file::put(CONFIG, typo);
            run("resolvkeep status --format prometheus")
                .exits(78, "\nresolvkeep_running 1\n")
                .exits(78, "\nresolvkeep_in_order 1\n")
                .exits(
                    78,
                    "\nresolvkeep_warnings{code=\"config-invalid\",severity=\"failure\"} 1\n",
                )
                .exits(78, "error: /etc/resolvkeep/config.toml:");
            run("resolvkeep status").exits(78, "claimed");
            let report = run("resolvkeep doctor --format json").exits(78, "").json();
            assert_eq!(report["ok"], false);
            assert_eq!(report["findings"][0]["code"], "config-invalid");
            run("resolvkeep doctor").exits(78, "ok   the file\nok   the daemon\n");
        }
        daemon.stop();
        let status = run("resolvkeep status --format json").exits(78, "").json();
        assert!(
            status["running"] == false && status["in_order"] == false,
            "{status}"
        );
        assert_eq!(status["pins"][0], "127.0.0.2");
    });
}

#[test]
fn a_warning_that_the_admin_has_accepted_is_shown_nowhere() {
    scenario(|host| {
        host.configure_nm("rc-manager=symlink");
        host.boot();
        file::put(
            CONFIG,
            "ignore_warnings = ['claim-failed', 'resolver-down', 'no-reload']",
        );
        let daemon = Daemon::start();
        file::rename_in("nameserver 192.0.2.1\noptions no-reload\n");
        eventually("the claim is refused", || {
            file::read("/run/resolvkeep/status.json").contains("claim-failed")
        });
        file::becomes(&[PIN, ROUTER]);
        sh("resolvkeep wait --timeout 30");
        until_it_passes(|| run("resolvkeep doctor --strict"));
        daemon.has_no_finding();
        assert_eq!(
            sh("resolvkeep check 2>&1; resolvkeep -q apply 2>&1"),
            "/etc/resolv.conf is right"
        );
        assert!(!daemon.log().contains(". Cure: ") && !daemon.log().contains("warning"));

        daemon.reload_with("ignore_warnings = 'resolver-down'");
        daemon.warns("claim-failed");
        run("resolvkeep doctor --strict").exits(1, "claim-failed");

        file::put(CONFIG, "ignore_warnings = ['pin-not-first']");
        run("resolvkeep config").exits(78, "is a failure");
        file::put(CONFIG, "ignore_warnings = ['no-upstrem']");
        run("resolvkeep config").exits(78, "did you mean `no-upstream`?");
    });
}

#[test]
fn a_time_with_a_unit_is_taken_wherever_seconds_are() {
    scenario(|_| {
        run("resolvkeep wait --timeout 200ms").exits(1, "gave up after 0.2 s");
        run("resolvkeep node-ip --wait 0s --machine-network 192.0.2.0/24").exits(1, "");
        run("resolvkeep wait --timeout 5x").exits(2, "such as 5s or 2m");
        for (written, shown) in [
            ("'2m'", "120 "),
            ("'1h 30s'", "3630 "),
            ("'1.5s'", "\"1s 500ms\""),
        ] {
            file::put(CONFIG, format!("dispatch.timeout = {written}"));
            run("resolvkeep config").exits(0, &format!("dispatch.timeout = {shown}"));
        }
        for written in ["'0s'", "'-1'", "'soon'", "'999999y'"] {
            file::put(CONFIG, format!("dispatch.timeout = {written}"));
            run("resolvkeep config").exits(78, "dispatch.timeout: ");
        }
    });
}

/// The lines that name the cause of a write, since the first `old_lines` of the log.
fn causes_logged(daemon: &Daemon, old_lines: usize) -> Vec<String> {
    daemon.logs_after(old_lines, " after a change");
    let log = daemon.log();
    let lines = log.lines().skip(old_lines);
    lines
        .filter(|line| line.contains(" after a change"))
        .map(String::from)
        .collect()
}

#[test]
fn the_log_blames_whoever_wrote_although_the_events_come_together() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        throughout("the file rests", || file::servers() == [PIN, ROUTER]);

        let old_lines = daemon.lines_logged();
        daemon.paused_during(|| {
            sh("nmcli general reload dns-rc; sleep 0.05");
            file::put(file::PATH, "nameserver 192.0.2.11\n");
        });
        host.is_pinned_before(&["192.0.2.11"]);
        for line in causes_logged(&daemon, old_lines) {
            assert!(line.contains("a change to the file"), "{line}");
            assert!(!line.contains("NetworkManager"), "{line}");
        }

        // Opening the file for writing raises an event, and changes nothing.
        let old_lines = daemon.lines_logged();
        daemon.paused_during(|| {
            sh(": >> /etc/resolv.conf");
            host.set_static_dns("dns", "203.0.113.53");
            host.gets_servers(&[ROUTER, "203.0.113.53"]);
        });
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        for line in causes_logged(&daemon, old_lines) {
            assert!(line.contains("a change in NetworkManager"), "{line}");
            assert!(!line.contains("a change to the file"), "{line}");
        }
    });
}
