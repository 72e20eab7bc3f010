//! `systemctl soft-reboot`, which keeps /run.

use resolvkeep_lab::*;

use crate::{
    resolved::boot_without_local_resolver,
    units::{boot_with_resolvkeep, holds_the_claim, networkmanager_has_the_file},
};

/// Returns once the machine is up again. systemd stops every process on the way, and `nsenter`
/// would stop with its child for good, so no command of ours runs in the machine meanwhile.
fn soft_reboot(machine: &Machine) {
    let start_of_nm = || file::link_target("/run/systemd/units/invocation:NetworkManager.service");
    let before = start_of_nm();
    machine
        .sh("mkfifo /run/go; systemd-run sh -c 'cat /run/go; rm /run/go; systemctl soft-reboot'");
    std::fs::write("/run/go", "").unwrap();
    eventually("NetworkManager has started again", || {
        ![&before, &None].contains(&&start_of_nm())
    });
    machine.settles();
}

#[test]
#[ignore = "only Debian 13's systemd has soft-reboot: `cargo xtask matrix` runs it"]
fn it_ends_the_claim_as_a_reboot_does() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        if !has_soft_reboot(&machine) {
            return;
        }
        holds_the_claim(&machine);
        file::put("/run/resolvkeep/kubelet-has-waited", "");
        soft_reboot(&machine);
        holds_the_claim(&machine);
        assert!(!file::exists("/run/resolvkeep/kubelet-has-waited"));

        for turn_off in ["disable", "mask"] {
            machine.sh("systemctl enable --now resolvkeep");
            holds_the_claim(&machine);
            machine.sh(&format!("systemctl {turn_off} resolvkeep"));
            soft_reboot(&machine);
            networkmanager_has_the_file();
            assert_eq!(machine.property("resolvkeep", "ActiveState"), "inactive");
            assert_eq!(
                machine.sh("systemctl --failed --no-legend list-units 'resolvkeep*'"),
                ""
            );
        }
    });
}

#[test]
#[ignore = "only Debian 13's systemd has soft-reboot: `cargo xtask matrix` runs it"]
fn it_takes_our_settings_from_resolved() {
    systemd_scenario(|host| {
        let machine = boot_without_local_resolver(host, "");
        if !has_soft_reboot(&machine) {
            return;
        }
        let has_the_pin = || machine.sh("resolvectl dns").contains(PIN);
        eventually("resolved has the pin", has_the_pin);
        machine.sh("systemctl disable resolvkeep");
        soft_reboot(&machine);
        assert!(!has_the_pin());
    });
}

fn has_soft_reboot(machine: &Machine) -> bool {
    release::systemd_version(machine) >= 256
}
