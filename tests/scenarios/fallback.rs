//! What happens when the daemon ends unplanned, under real systemd.

use std::time::Duration;

use resolvkeep_lab::*;

use crate::units::{
    KEEP_NM_OFF, boot_with_resolvkeep, comes_back_after, holds_the_claim,
    networkmanager_has_the_file,
};

const NO_BINARY: &str = "rm usr/local/bin/resolvkeep";
const CRASH: &str = "systemctl kill -s KILL resolvkeep";

fn with_config(text: &str) -> String {
    format!("mkdir -p etc/resolvkeep; printf '{text}' > etc/resolvkeep/config.toml")
}

#[track_caller]
fn fallback_has_run(machine: &Machine) {
    eventually("the fallback has run", || {
        machine.property("resolvkeep-fallback", "ActiveState") == "inactive"
            && machine
                .sh("journalctl -q -u resolvkeep-fallback")
                .contains("Start")
    });
}

#[test]
fn a_daemon_that_keeps_returning_keeps_the_file() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        let reader = Reader::start();
        // Each daemon dies as soon as it has written its status, for thrice the fallback's wait.
        let kills = machine.sh("end=$(($(date +%s) + 15))
            while test $(date +%s) -lt $end; do
              pid=$(sed -n 's/.*\"pid\": \\([0-9]*\\).*/\\1/p' /run/resolvkeep/status.json)
              test $pid = \"$last\" || { kill -9 $pid; echo $pid; }
              last=$pid; sleep 0.02
            done");
        assert!(kills.lines().count() > 3, "{kills}");
        holds_the_claim(&machine);
        reader.never_failed();
    });
}

#[test]
fn a_release_is_logged_and_a_restart_says_nothing_of_one() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "mkdir etc/resolvkeep");
        holds_the_claim(&machine);
        comes_back_after(&machine, "systemctl restart resolvkeep");
        comes_back_after(&machine, CRASH);
        fallback_has_run(&machine);
        let journal = machine
            .sh("journalctl -o cat -u 'resolvkeep*'")
            .to_lowercase();
        assert!(
            !journal.contains("give") && !journal.contains("release"),
            "{journal}"
        );

        machine.sh(&format!("echo typo > /etc/resolvkeep/config.toml; {CRASH}"));
        networkmanager_has_the_file();
        machine.journal_says("-t resolvkeep", "resolvkeep.service has failed");
        machine.journal_says(
            "MESSAGE_ID=e92f47b58a0d41c6873b1d6fa4c5e028",
            "gave /etc/resolv.conf back",
        );
    });
}

#[test]
fn a_stop_while_the_fallback_waits_is_only_a_stop() {
    systemd_scenario(|host| {
        // The stop then finds the unit between two daemons, however slow the machine.
        let slow_restart = r"mkdir etc/systemd/system/resolvkeep.service.d
            printf '[Service]\nRestartSec=60\n' > etc/systemd/system/resolvkeep.service.d/a.conf";
        let machine = boot_with_resolvkeep(host, &format!("{KEEP_NM_OFF}; {slow_restart}"));
        file::becomes(&[PIN, ROUTER]);
        machine.sh(CRASH);
        machine.unit_becomes("resolvkeep-fallback", "active");
        machine.sh("systemctl stop resolvkeep");
        fallback_has_run(&machine);
        assert_eq!(file::link_target(file::PATH), None);
        assert_eq!(file::servers(), [ROUTER]);
        machine.journal_says("-t resolvkeep", "gave /etc/resolv.conf back");
    });
}

#[test]
fn with_no_binary_a_link_comes_back_and_that_is_logged() {
    systemd_scenario(|host| {
        let link = "echo nameserver 192.0.2.7 > etc/mine.conf; chown 65534 etc/mine.conf; ln -s mine.conf etc/resolv.conf";
        let machine = boot_with_resolvkeep(host, link);
        holds_the_claim(&machine);
        file::becomes(&[PIN, "192.0.2.7"]);
        machine.sh(&format!("cd /; {NO_BINARY}; {CRASH}"));
        eventually("the claim is over", || !file::exists(file::DROP_IN));
        assert_eq!(file::link_target(file::PATH).as_deref(), Some("mine.conf"));
        machine.journal_says("-u resolvkeep-fallback", "resolvkeep cannot run");
    });
}

/// A file that the fallback would link to NetworkManager's, if it were ours to touch.
fn stays_as_it_is_despite(host: &mut Host, config: &str, fault: &str) {
    let config = with_config(config);
    let prepare = format!("{KEEP_NM_OFF}; echo '# mine' > etc/resolv.conf; {config}; {fault}");
    let machine = boot_with_resolvkeep(host, &prepare);
    fallback_has_run(&machine);
    throughout_for(Duration::from_secs(1), "the file is as it was", || {
        file::link_target(file::PATH).is_none() && file::text() == "# mine\n"
    });
}

#[test]
fn in_repair_mode_a_bad_config_links_nothing() {
    systemd_scenario(|host| stays_as_it_is_despite(host, r#"mode = "repair"\nx y\n"#, "true"));
}

#[test]
fn a_typo_in_the_mode_itself_links_nothing() {
    systemd_scenario(|host| stays_as_it_is_despite(host, r"mode = repair\n", "true"));
}

#[test]
fn in_repair_mode_a_missing_binary_links_nothing() {
    systemd_scenario(|host| stays_as_it_is_despite(host, r#"mode = "repair"\n"#, NO_BINARY));
}

#[test]
fn on_another_file_a_bad_config_links_nothing() {
    systemd_scenario(|host| {
        stays_as_it_is_despite(host, r#"resolv_conf = "/etc/other.conf"\nx = 1\n"#, "true")
    });
}

#[test]
fn on_another_file_a_missing_binary_links_nothing() {
    systemd_scenario(|host| {
        stays_as_it_is_despite(host, r#"resolv_conf = "/etc/other.conf"\n"#, NO_BINARY)
    });
}

/// Runs the fallback on a host whose daemon is down, and tells whether it made the link.
fn fallback_links(machine: &Machine) -> bool {
    machine.sh("systemctl start resolvkeep-fallback");
    machine.unit_becomes("resolvkeep-fallback", "inactive");
    file::link_target(file::PATH).is_some()
}

fn boot_with_nobody_keeping_the_file(host: &mut Host) -> Machine {
    let prepare = format!("{KEEP_NM_OFF}; mkdir -p etc/resolvkeep/config.d; {NO_BINARY}");
    let machine = boot_with_resolvkeep(host, &prepare);
    fallback_has_run(&machine);
    machine
}

#[test]
fn any_line_that_may_be_meant_to_keep_us_off_prevents_the_link() {
    systemd_scenario(|host| {
        let machine = boot_with_nobody_keeping_the_file(host);
        let example = file::read(workspace().join("dist/config.toml"));
        for (config, links) in [
            ("mode = repair", false),
            ("mode = 'Repair'", false),
            ("mode = 'repiar'", false),
            ("mode = 'follow' or not", false),
            ("mdoe = 'repair'", false),
            ("resolv_conf = /etc/other.conf", false),
            ("resolv_conf = 'other.conf'", false),
            ("resolv-conf = '/etc/other.conf'", false),
            ("'resolv_conf' = '/etc/other.conf'", false),
            ("resolv_conf = '/etc/resolv.conf.other'", false),
            ("typo", true),
            ("# mode = repair\n#resolv_conf = '/a'", true),
            (
                "mode = 'follow'\r\nresolv_conf = '/etc/resolv.conf'\ntypo",
                true,
            ),
            ("\tmode=\"auto\" # not repair", true),
            ("ignore_warnings = ['wrong-mode']", true),
            (&example, true),
        ] {
            let with_bom = format!("\u{feff}{config}");
            let utf16 = with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect();
            for bytes in [config.into(), with_bom.into_bytes(), utf16] {
                // With no line feed, this comment must not swallow the next file's first line.
                file::put("/etc/resolvkeep/config.toml", "# The main file");
                file::put("/etc/resolvkeep/config.d/a.toml", &bytes);
                machine.sh("rm -f /etc/resolv.conf; echo '# mine' > /etc/resolv.conf");
                assert_eq!(fallback_links(&machine), links, "{}", bytes.escape_ascii());
            }
        }
    });
}

#[test]
fn only_a_file_that_nobody_would_miss_becomes_the_link() {
    systemd_scenario(|host| {
        let machine = boot_with_nobody_keeping_the_file(host);
        for (make, links) in [
            ("true", true),
            (r"printf '# a\n\n ; b\r\n' > resolv.conf", true),
            ("echo NAMESERVER 192.0.2.7 > resolv.conf", false),
            ("mkfifo resolv.conf", false),
            ("mkdir resolv.conf", false),
            ("systemctl mask resolvkeep", false),
        ] {
            machine.sh(&format!("cd /etc; rm -rf resolv.conf; {make}"));
            assert_eq!(fallback_links(&machine), links, "{make}");
            machine.sh("test ! -L /etc/resolv.conf/resolv.conf");
        }
    });
}

#[test]
fn a_file_that_networkmanager_will_write_is_not_linked() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        sh(&format!(
            "resolvkeep install --root {0}; cd {0}; {1}",
            machine::ROOT,
            with_config("typo")
        ));
        host.router.as_ref().unwrap().paused_during(|| {
            machine.power_on();
            fallback_has_run(&machine);
        });
        machine.settles();
        networkmanager_has_the_file();
        assert_eq!(file::link_target(file::PATH), None);
    });
}

#[test]
fn the_shell_in_the_units_passes_shellcheck() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        let units = machine.sh("cat /usr/local/lib/systemd/system/resolvkeep*.service");
        let units = units.replace("\\\n", " ");
        let scripts: Vec<_> = units
            .lines()
            .filter_map(|line| line.split_once("/bin/sh -c '")?.1.strip_suffix('\''))
            .collect();
        assert_eq!(scripts.len(), units.matches("/bin/sh -c").count());
        for script in scripts {
            // systemd would change these, and shellcheck would see another script than the shell.
            assert!(!script.contains(['$', '%', '\\', '\'']), "{script}");
            file::put("/run/script", script);
            machine.sh("shellcheck --shell=sh /run/script");
        }
    });
}
