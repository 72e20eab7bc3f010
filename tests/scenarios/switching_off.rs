//! Off means off: a mask, a disable and a unit that is gone, under real systemd.

use resolvkeep_lab::{machine::ROOT, *};

use crate::units::{
    KEEP_NM_OFF, boot_with_resolvkeep, comes_back_after, holds_the_claim,
    networkmanager_has_the_file,
};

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
        let mut machine = boot_with_resolvkeep(host, &format!("true{NEEDS_THE_PIN}"));
        holds_the_claim(&machine);
        machine.sh("systemctl mask --now resolvkeep");
        machine.journal_says("", "gave /etc/resolv.conf back");
        stays_off_at_the_next_boot(&mut machine);

        machine.sh("systemctl unmask resolvkeep; systemctl start resolvkeep");
        holds_the_claim(&machine);
        machine.sh("systemctl mask --runtime --now resolvkeep");
        networkmanager_has_the_file();
    });
}

#[test]
fn a_masked_daemon_that_crashes_leaves_the_file_to_networkmanager() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        let crash = "kill -KILL $(systemctl show --value -p MainPID resolvkeep)";
        for earlier in ["systemctl restart resolvkeep", crash] {
            holds_the_claim(&machine);
            comes_back_after(&machine, earlier);
            machine.unit_becomes("resolvkeep-fallback", "inactive");
            machine.sh(&format!("systemctl mask resolvkeep; {crash}"));
            networkmanager_has_the_file();
            machine.unit_becomes("resolvkeep-fallback", "inactive");
            machine.sh("systemctl unmask resolvkeep; systemctl start resolvkeep");
        }
        holds_the_claim(&machine);
        machine.sh(&format!("systemctl mask --runtime resolvkeep; {crash}"));
        networkmanager_has_the_file();
        machine.give_networkmanager("192.0.2.53");
        file::becomes(&["192.0.2.53"]);
    });
}

#[test]
fn units_that_an_earlier_release_put_in_etc_move_out_of_a_masks_way() {
    systemd_scenario(|host| {
        let as_0_2_0_left_them = "mv usr/local/lib/systemd/system/resolvkeep* etc/systemd/system
            rm -r usr/local/lib/systemd etc/systemd/system/*.wants/resolvkeep*
            chroot . systemctl -q enable resolvkeep resolvkeep-unbound.path";
        let machine = boot_with_resolvkeep(host, as_0_2_0_left_them);
        holds_the_claim(&machine);
        let reader = Reader::start();
        comes_back_after(&machine, "./resolvkeep install");
        reader.never_failed();
        let files_and_dead_links =
            "find /etc/systemd/system -name 'resolvkeep*' \\( -type f -o -xtype l \\)";
        assert_eq!(machine.sh(files_and_dead_links), "");

        machine.sh("systemctl mask --now resolvkeep");
        networkmanager_has_the_file();
        machine.sh("resolvkeep uninstall");
        assert_eq!(
            machine.sh("find /etc /usr -name '*resolvkeep*' -printf '%p %l'"),
            "/etc/systemd/system/resolvkeep.service /dev/null"
        );
    });
}

#[test]
fn a_copy_of_our_unit_from_systemctl_edit_outlasts_an_install() {
    scenario(|_| {
        let copies = "cat image/etc/systemd/system/resolvkeep*.service";
        sh("mkdir image; resolvkeep install --root image
            for unit in resolvkeep.service resolvkeep-standby.service; do
              cp image/usr/local/lib/systemd/system/$unit image/etc/systemd/system
              echo Nice=1 >> image/etc/systemd/system/$unit
            done");
        let edited = sh(copies);
        sh("resolvkeep install --root image");
        assert_eq!(sh(copies), edited);
    });
}

#[test]
fn an_edited_unit_outlasts_an_uninstall_and_follows_the_binary_to_the_rpms() {
    scenario(|_| {
        let copy = "image/etc/systemd/system/resolvkeep.service";
        let install_and_edit = format!(
            "rm -rf image; mkdir image; resolvkeep install --root image >/dev/null
             cp image/usr/local/lib/systemd/system/resolvkeep.service {copy}
             echo Nice=1 >> {copy}; cat {copy}"
        );
        let edited = sh(&install_and_edit);
        sh("resolvkeep uninstall --root image");
        assert_eq!(sh(&format!("cat {copy}")), edited);

        sh(&install_and_edit);
        sh("cd image; mkdir -p usr/bin usr/lib/systemd/system
            touch usr/bin/resolvkeep usr/lib/systemd/system/resolvkeep.service
            resolvkeep install --root .");
        let for_the_rpm = edited.replace("/usr/local/bin/", "/usr/bin/");
        assert_eq!(sh(&format!("cat {copy}")), for_the_rpm);
        assert_eq!(sh("find image/usr/local -name 'resolvkeep*'"), "");
    });
}

#[test]
fn units_go_to_etc_only_where_usr_local_is_mounted_too_late() {
    scenario(|_| {
        let (etc, usr_local) = ("etc/systemd/system", "usr/local/lib/systemd/system");
        let fstab = |line| format!("echo '{line} ext4 defaults' > etc/fstab");
        let layouts = [
            ("ln -s ../var/usrlocal usr/local".into(), etc),
            (
                "mkdir usr/local; mount -t tmpfs -o size=256m tmpfs usr/local".into(),
                etc,
            ),
            (fstab("/dev/b /usr/local/"), etc),
            (fstab("/dev/b /opt") + "; ln -s /opt usr/local", etc),
            (fstab("#/dev/b /usr/local"), usr_local),
            (fstab("/dev/b /usr"), usr_local),
            ("ln -s ../opt usr/local".into(), usr_local),
        ];
        for (number, (layout, directory)) in layouts.iter().enumerate() {
            sh(&format!(
                "mkdir {number}; cd {number}; mkdir etc usr opt; {layout}
                 resolvkeep install --root .; test -f {directory}/resolvkeep.service
                 resolvkeep uninstall --root ."
            ));
            assert_eq!(sh(&format!("find {number} -name '*resolvkeep*'")), "");
        }
    });
}

#[test]
fn a_stop_after_the_unit_is_deleted_gives_the_file_back() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        machine.sh("rm /usr/local/lib/systemd/system/resolvkeep*.service; systemctl daemon-reload; systemctl stop resolvkeep");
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
        let status = machine.run("resolvkeep status").stdout;
        assert!(status.contains("/etc/other.conf, in order"), "{status}");

        // The stop goes by what the daemon kept, whatever the config says by then.
        file::put("/etc/resolvkeep/config.toml", "typo");
        machine.sh("systemctl stop resolvkeep");
        assert_eq!(file::read("/etc/other.conf"), "nameserver 192.0.2.7\n");
    });
}
