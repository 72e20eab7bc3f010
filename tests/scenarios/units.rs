//! The shipped units, under real systemd.

use resolvkeep_lab::{machine::ROOT, *};

/// A machine that has booted with resolvkeep in its image.
pub fn boot_with_resolvkeep(host: &mut Host, prepare: &str) -> Machine {
    let mut machine = Machine::prepare(host);
    sh(&format!(
        "resolvkeep install --root {ROOT}; cd {ROOT}; {prepare}"
    ));
    machine.boot();
    machine
}

pub const KEEP_NM_OFF: &str =
    r"printf '[main]\nrc-manager=unmanaged\n' > etc/NetworkManager/conf.d/99-platform.conf";

#[track_caller]
pub fn holds_the_claim(machine: &Machine) {
    machine.sh("resolvkeep wait --timeout 30");
    eventually("the role is claimed", || {
        machine
            .property("resolvkeep", "StatusText")
            .starts_with("claimed: ")
    });
}

#[track_caller]
pub fn networkmanager_has_the_file() {
    eventually("the file is NetworkManager's", file::is_networkmanagers);
    eventually("the claim is over", || !file::exists(file::DROP_IN));
}

#[track_caller]
pub fn comes_back_after(machine: &Machine, script: &str) {
    let before = machine.property("resolvkeep", "MainPID");
    machine.sh(script);
    eventually("a new daemon runs", || {
        ![&*before, "0"].contains(&&*machine.property("resolvkeep", "MainPID"))
    });
    machine.unit_becomes("resolvkeep", "active");
}

#[test]
fn no_lookup_fails_through_restarts_crashes_the_watchdog_and_an_isolate() {
    systemd_scenario(|host| {
        let watchdog = r"mkdir etc/systemd/system/resolvkeep.service.d
            printf '[Service]\nWatchdogSec=4\nLimitCORE=0\n' > etc/systemd/system/resolvkeep.service.d/a.conf";
        let machine = boot_with_resolvkeep(host, watchdog);
        holds_the_claim(&machine);
        let reader = Reader::start();
        comes_back_after(&machine, "systemctl restart resolvkeep");
        // More than any default start limit allows.
        for _ in 0..7 {
            comes_back_after(
                &machine,
                "systemctl kill -s KILL resolvkeep; nmcli general reload dns-rc",
            );
        }
        comes_back_after(&machine, "systemctl kill -s STOP resolvkeep");
        machine.journal_says("-u resolvkeep", "Watchdog timeout");

        let pid = machine.property("resolvkeep", "MainPID");
        machine.sh("systemctl restart NetworkManager; systemctl reload resolvkeep");
        machine.journal_says("-u resolvkeep", "reloaded the settings");
        file::put(
            "/etc/systemd/system/other.target",
            "[Unit]\nAllowIsolate=yes\nWants=basic.target dbus.service\n",
        );
        machine.sh("systemctl daemon-reload; systemctl isolate other.target; systemctl isolate multi-user.target; sleep 5");
        assert_eq!(machine.property("resolvkeep", "MainPID"), pid);
        reader.never_failed();
    });
}

#[test]
fn a_unit_file_that_cannot_be_read_does_not_make_a_restart_a_stop() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        let unit = machine.property("resolvkeep", "FragmentPath");
        // The machine has no strace.
        let mut _strace = None;
        machine.outside(|| {
            let pid = sh("pgrep -f '^/[^ ]*/resolvkeep run'");
            let strace = Process::start(&format!(
                "strace -o /dev/null -P {unit} -e trace=statx -e inject=statx:error=EIO -p {pid}"
            ));
            strace.logs("attached");
            _strace = Some(strace);
        });
        comes_back_after(&machine, "systemctl restart resolvkeep");
        let journal = machine.sh("journalctl -u resolvkeep");
        assert!(!journal.contains("gave /etc/resolv.conf back"));
        machine.journal_says("-u resolvkeep", "cannot tell whether our unit is enabled");
    });
}

#[test]
fn a_real_stop_gives_the_file_back_and_a_shutdown_keeps_the_pin() {
    systemd_scenario(|host| {
        let mut machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        machine.sh("systemctl stop resolvkeep");
        assert_eq!(file::servers(), [ROUTER]);
        networkmanager_has_the_file();

        // NetworkManager's unit pulls it in.
        machine.sh("systemctl restart NetworkManager");
        holds_the_claim(&machine);
        machine.power_off();
        assert_eq!(
            file::servers_in(&file::read(format!("{ROOT}/etc/resolv.conf"))),
            [PIN, ROUTER]
        );
    });
}

#[test]
fn a_claim_with_nobody_behind_it_does_not_last() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "mkdir etc/resolvkeep");
        let crash = "systemctl kill -s KILL resolvkeep";
        let between_tries =
            "until systemctl show -p SubState resolvkeep | grep -q auto-restart; do :; done";
        for (cause, cure) in [
            (
                format!("echo x > /etc/resolvkeep/config.toml; {crash}"),
                "rm /etc/resolvkeep/config.toml",
            ),
            (
                format!("mv /usr/local/bin/resolvkeep away; {crash}"),
                "mv away /usr/local/bin/resolvkeep",
            ),
            (
                format!("{crash}; {between_tries}; systemctl stop resolvkeep"),
                "true",
            ),
        ] {
            holds_the_claim(&machine);
            machine.sh(&cause);
            networkmanager_has_the_file();
            // In a restart the unit is inactive too, while its start job waits for the guard.
            eventually("systemd has given up", || {
                let shown = machine.sh("systemctl show -p ActiveState -p Job resolvkeep");
                let at_rest = [
                    "ActiveState=failed",
                    "ActiveState=inactive",
                    "Job=",
                    "Job=0",
                ];
                shown.lines().all(|line| at_rest.contains(&line))
            });
            throughout("it does not loop", || {
                machine.property("resolvkeep", "MainPID") == "0"
            });
            machine.unit_becomes("resolvkeep-fallback", "inactive");
            assert!(!std::path::Path::new(file::PATH).is_symlink());
            machine.sh(&format!("{cure}; systemctl start resolvkeep"));
        }
    });
}

fn gets_networkmanagers_servers_despite(host: &mut Host, fault: &str, cure: &str) {
    let skip_wait = "rm etc/systemd/system/network-online.target.wants/resolvkeep-wait.service";
    let machine = boot_with_resolvkeep(host, &format!("{KEEP_NM_OFF}; {skip_wait}; {fault}"));
    file::becomes(&[ROUTER]);
    eventually("an upstream name resolves", || dns::resolves(UPSTREAM_NAME));
    machine.sh(&format!("{cure}; systemctl start resolvkeep"));
    file::becomes(&[PIN, ROUTER]);
}

#[test]
fn with_no_binary_and_no_file_the_host_still_gets_servers() {
    systemd_scenario(|host| {
        gets_networkmanagers_servers_despite(
            host,
            "rm usr/local/bin/resolvkeep",
            "cp resolvkeep /usr/local/bin",
        )
    });
}

#[test]
fn with_a_bad_config_and_no_file_the_host_still_gets_servers() {
    systemd_scenario(|host| {
        let fault = "mkdir etc/resolvkeep; echo x > etc/resolvkeep/config.toml";
        gets_networkmanagers_servers_despite(host, fault, "rm /etc/resolvkeep/config.toml");
    });
}

#[test]
fn it_runs_in_an_early_target_and_never_starts_networkmanager() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        sh(&format!(
            "resolvkeep install --root {ROOT}; ln -sf /lib/systemd/system/basic.target {ROOT}/etc/systemd/system/default.target"
        ));
        machine.power_on();
        machine.unit_becomes("resolvkeep", "active");
        file::becomes(&[PIN]);
        throughout("NetworkManager stays off", || {
            machine.property("NetworkManager", "ActiveState") == "inactive"
        });
        assert!(
            !machine
                .property("NetworkManager", "After")
                .contains("resolvkeep.service")
        );
    });
}

#[test]
fn the_sandbox_is_tight_and_everything_works_inside_it() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        let report = machine.sh("systemd-analyze security resolvkeep.service");
        let (_, verdict) = report.split_once("level for resolvkeep.service: ").unwrap();
        let exposure: f64 = verdict.split(' ').next().unwrap().parse().unwrap();
        assert!(exposure <= 2.4, "{report}");
        let verified = machine.run(
            "systemd-analyze verify --man=no /usr/local/lib/systemd/system/resolvkeep*.service",
        );
        assert_eq!(verified.exits(0, "").stderr, "");

        machine.sh("cd /etc; echo nameserver 192.0.2.2 > new; chown 1000:1000 new; chmod 600 new; mv new resolv.conf");
        file::becomes(&[PIN, "192.0.2.2"]);
        assert_eq!(machine.sh("stat -c '%a %u' /etc/resolv.conf"), "644 0");
        machine.sh("echo nameserver 192.0.2.3 > /srv/mine; ln -sf /srv/mine /etc/resolv.conf");
        file::becomes(&[PIN, "192.0.2.3"]);
        // The link ends the claim, and NetworkManager then writes. If that came just after the `rm`
        // below, the daemon could take it for a write over the link, and put the link back.
        eventually("NetworkManager has taken the end of the claim", || {
            !file::exists(file::DROP_IN) && !file::exists(file::WITHDRAWN_DROP_IN)
        });
        machine.sh("echo nameserver 192.0.2.4 > bound; mount --bind bound /etc/resolv.conf");
        file::becomes(&[PIN, "192.0.2.4"]);
        // The daemon may still be looking at the file, and saving its state.
        eventually("it is unmounted", || {
            machine.run("umount /etc/resolv.conf").code == 0
        });
        machine.sh("rm /etc/resolv.conf; mv /run/resolvkeep /run/gone");
        file::becomes(&[PIN, ROUTER]);
        eventually("all is well", || {
            machine.run("resolvkeep status --format json").json()["warnings"]
                == serde_json::json!([])
        });

        // The stop has to signal a hung NetworkManager from inside the sandbox.
        machine.sh("systemctl kill -s STOP NetworkManager; systemctl stop resolvkeep; systemctl kill -s CONT NetworkManager");
        machine.journal_says("-u NetworkManager", "SIGHUP");
        networkmanager_has_the_file();
    });
}

#[test]
fn the_journal_gets_fields_and_fixed_message_ids() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        file::rename_in("nameserver 192.0.2.2\r\n");
        machine.journal_says("-u resolvkeep", "line-skipped");
        let last = |id| {
            machine
                .run(&format!("journalctl -b -n1 -o json MESSAGE_ID={id}"))
                .json()
        };
        let started = last("5d0c8e1f6b7a4c39a2f14e83b9d07c61");
        assert!(
            started["VERSION"] == env!("CARGO_PKG_VERSION") && started["ROLE"].is_string(),
            "{started}"
        );
        let wrote = last("3f96b2d7c4e1480a95d8721e6ac0b43f");
        assert!(
            wrote["FIRST_BEFORE"] == "192.0.2.2"
                && wrote["FIRST_NOW"] == PIN
                && wrote["PRIORITY"] == "6",
            "{wrote}"
        );
        assert!(
            wrote["MESSAGE"]
                .as_str()
                .unwrap()
                .ends_with("192.0.2.2 was first, 127.0.0.1 is first now")
        );
        let warned = last("c18a5f30e97b4d62b3a4d95c07e82f16");
        assert!(
            warned["CODE"] == "line-skipped" && warned["PRIORITY"] == "4",
            "{warned}"
        );

        machine.sh("systemctl kill -s STOP resolvkeep; rm /etc/resolv.conf; mkdir /etc/resolv.conf; systemctl kill -s CONT resolvkeep");
        machine.journal_says(
            "PRIORITY=3 SEVERITY=failure CODE=file-unusable",
            "failure: file-unusable: ",
        );
        machine
            .run("resolvkeep check")
            .exits(1, "\n  failure: file-unusable: ");
        machine
            .run("resolvkeep wait --timeout 0")
            .exits(1, "failure: file-unusable: ");
    });
}

#[test]
fn the_wait_unit_gives_up_and_leaves_the_doctors_findings() {
    systemd_scenario(|host| {
        let shorter = "sed -i 's/--timeout 60/--timeout 3/' usr/local/lib/systemd/system/resolvkeep-wait.service";
        let machine = boot_with_resolvkeep(host, shorter);
        assert!(
            machine
                .property("network-online.target", "After")
                .contains("resolvkeep-wait.service")
        );
        machine.sh("rm /etc/resolv.conf; mkfifo /etc/resolv.conf");
        machine
            .run("systemctl restart resolvkeep-wait")
            .exits(1, "");
        machine.journal_says("-u resolvkeep-wait", "gave up after 3 s");
        machine.journal_says("-u resolvkeep-wait", "FAIL file-unusable");
    });
}

#[test]
fn with_an_empty_binary_and_no_file_the_host_still_gets_servers() {
    systemd_scenario(|host| {
        gets_networkmanagers_servers_despite(
            host,
            ": > usr/local/bin/resolvkeep",
            "cp resolvkeep /usr/local/bin",
        );
    });
}
