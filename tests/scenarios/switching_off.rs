//! Off means off: a mask, a disable and a unit that is gone, under real systemd.

use resolvkeep_lab::{machine::ROOT, *};

use crate::units::{
    KEEP_NM_OFF, boot_with_resolvkeep, holds_the_claim, networkmanager_has_the_file,
};

/// systemd cannot mask a unit whose file is in /etc, so they go where a package has them.
const AS_PACKAGED: &str = "mv etc/systemd/system/resolvkeep*.service lib/systemd/system
     rm etc/systemd/system/*.wants/resolvkeep*
     chroot . systemctl -q enable resolvkeep resolvkeep-wait";
/// Depends on us as the manual says.
const NEEDS_THE_PIN: &str = r"
     printf '[Unit]\nWants=resolvkeep-wait.service\nAfter=resolvkeep-wait.service\n[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n' > etc/systemd/system/user.service
     chroot . systemctl -q add-wants multi-user.target user.service";

#[track_caller]
fn stays_off_at_the_next_boot(machine: &mut Machine) {
    networkmanager_has_the_file();
    machine.power_off();
    machine.boot();
    assert_eq!(machine.property("resolvkeep", "ActiveState"), "inactive");
    assert_eq!(machine.property("user", "ActiveState"), "active");
    assert_eq!(
        machine.sh("systemctl --failed --no-legend list-units 'resolvkeep*'"),
        ""
    );
    networkmanager_has_the_file();
}

#[test]
fn a_mask_gives_the_file_back_and_holds_up_no_boot() {
    systemd_scenario(|host| {
        let mut machine = boot_with_resolvkeep(host, &format!("{AS_PACKAGED}{NEEDS_THE_PIN}"));
        holds_the_claim(&machine);
        machine.sh("systemctl mask --now resolvkeep");
        machine.journal_says("", "released /etc/resolv.conf");
        stays_off_at_the_next_boot(&mut machine);

        machine.sh("systemctl unmask resolvkeep; systemctl start resolvkeep");
        holds_the_claim(&machine);
        machine.sh("systemctl mask --runtime --now resolvkeep");
        networkmanager_has_the_file();
    });
}

#[test]
fn a_stop_after_the_unit_is_deleted_gives_the_file_back() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        machine.sh("rm /etc/systemd/system/resolvkeep*.service; systemctl daemon-reload; systemctl stop resolvkeep");
        networkmanager_has_the_file();
    });
}

#[test]
fn a_disable_lasts_and_an_enable_brings_everything_back() {
    systemd_scenario(|host| {
        let mut machine = boot_with_resolvkeep(host, &format!("true{NEEDS_THE_PIN}"));
        holds_the_claim(&machine);
        let links = "ls /etc/systemd/system/*.wants/resolvkeep*";
        let before = machine.sh(links);
        machine.sh("systemctl disable --now resolvkeep");
        assert_eq!(machine.run(links).stdout, "");
        stays_off_at_the_next_boot(&mut machine);

        machine.sh("systemctl enable --now resolvkeep");
        holds_the_claim(&machine);
        assert_eq!(machine.sh(links), before);
    });
}

#[test]
fn a_disabled_daemon_takes_its_pin_out_at_the_shutdown() {
    systemd_scenario(|host| {
        let hand_kept = format!("{KEEP_NM_OFF}; echo nameserver 192.0.2.7 > etc/resolv.conf");
        let mut machine = boot_with_resolvkeep(host, &hand_kept);
        file::becomes(&[PIN, "192.0.2.7"]);
        machine.sh("systemctl disable resolvkeep");
        machine.power_off();
        assert_eq!(
            file::read(format!("{ROOT}/etc/resolv.conf")),
            "nameserver 192.0.2.7\n"
        );
    });
}

#[test]
fn a_restart_on_another_file_gives_the_first_one_back() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "echo nameserver 192.0.2.7 > etc/other.conf");
        holds_the_claim(&machine);
        file::put(
            "/etc/resolvkeep/config.toml",
            "resolv_conf = '/etc/other.conf'",
        );
        machine.sh("systemctl restart resolvkeep");
        networkmanager_has_the_file();
        assert_eq!(
            file::servers_in(&file::read("/etc/other.conf")),
            [PIN, "192.0.2.7"]
        );
        machine
            .run("resolvkeep status")
            .exits(0, "/etc/other.conf, in order");

        // The stop goes by what the daemon kept, whatever the config says by then.
        file::put("/etc/resolvkeep/config.toml", "typo");
        machine.sh("systemctl stop resolvkeep");
        assert_eq!(file::read("/etc/other.conf"), "nameserver 192.0.2.7\n");
    });
}
