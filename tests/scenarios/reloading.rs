//! `reload`, by hand and through the unit.

use resolvkeep_lab::*;

use crate::units::{boot_with_resolvkeep, holds_the_claim};

const CONFIG: &str = "/etc/resolvkeep/config.toml";

#[test]
fn reload_returns_once_the_daemon_has_taken_or_rejected_the_config() {
    scenario(|host| {
        host.boot();
        run("resolvkeep reload").exits(1, "no daemon is running");
        let daemon = Daemon::claiming();
        for pin in ["127.0.0.2", "127.0.0.3", "127.0.0.3"] {
            file::put(CONFIG, format!("nameservers = ['{pin}']"));
            sh("resolvkeep reload");
            assert_eq!(file::servers(), [pin, ROUTER]);
        }
        // The same rejection twice leaves the daemon's status as it was.
        for _ in 0..2 {
            file::put(CONFIG, "namesevers = ['127.0.0.4']");
            run("resolvkeep reload").exits(78, "config.toml:1: unknown key `namesevers`");
        }
        file::put(CONFIG, "resolv_conf = '/etc/other.conf'");
        run("resolvkeep reload").exits(78, "`resolv_conf` has changed");
        assert_eq!(file::servers(), ["127.0.0.3", ROUTER]);
        run(&format!("{AS_NOBODY} resolvkeep reload")).exits(1, "cannot signal the daemon");

        file::put(CONFIG, "");
        let mut reload = None;
        daemon.paused_during(|| {
            let reload = reload.insert(Process::start("resolvkeep reload"));
            throughout("it waits for the daemon", || reload.is_running());
        });
        assert_eq!(reload.unwrap().ends(), Some(0));
        assert_eq!(file::servers(), [PIN, ROUTER]);
    });
}

#[test]
fn a_users_status_file_does_not_choose_whom_root_signals() {
    scenario(|_| {
        sh("mkdir /run/user; chown 65534 /run/user");
        let flags = "--resolv-conf /run/user/resolv.conf --state-dir /run/user/state";
        let daemon = Daemon::start_as(&format!("{AS_NOBODY} resolvkeep run {flags}"));
        let reload = "resolvkeep reload --state-dir /run/user/state";
        run(reload).exits(1, "as the user who runs it");
        assert!(!daemon.log().contains("reloaded"));
        sh(&format!("{AS_NOBODY} {reload}"));
    });
}

#[test]
fn systemctl_reload_fails_on_a_typo_and_the_daemon_goes_on() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        let pid = machine.property("resolvkeep", "MainPID");
        file::put(CONFIG, "mode = repair");
        machine.run("systemctl reload resolvkeep").exits(1, "");
        machine.journal_says("-u resolvkeep", "config.toml:1");

        file::put(CONFIG, "nameservers = ['127.0.0.2']");
        machine.sh("systemctl reload resolvkeep");
        assert_eq!(file::servers(), ["127.0.0.2", ROUTER]);
        assert_eq!(machine.property("resolvkeep", "MainPID"), pid);
    });
}

#[test]
fn the_unit_reloads_a_daemon_that_an_admin_gave_flags() {
    systemd_scenario(|host| {
        let flags = "sed -i 's,keep-on-exit,& --state-dir /run/mine,' usr/local/lib/systemd/system/resolvkeep.service";
        let machine = boot_with_resolvkeep(host, flags);
        file::put(CONFIG, "typo");
        machine.run("systemctl reload resolvkeep").exits(1, "");
        file::put(CONFIG, "nameservers = ['127.0.0.2']");
        machine.sh("systemctl reload resolvkeep");
        assert_eq!(file::servers()[0], "127.0.0.2");
    });
}
