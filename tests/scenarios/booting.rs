//! On means on: the wait unit at boot, and a first boot that applies presets.

use std::time::Duration;

use resolvkeep_lab::{machine::ROOT, *};

use crate::units::{KEEP_NM_OFF, boot_with_resolvkeep, holds_the_claim};

/// Runs after the wait unit, and notes the servers that it finds.
const NEEDS_THE_PIN: &str = r"
     printf '[Unit]\nWants=resolvkeep-wait.service\nAfter=resolvkeep-wait.service\n[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/cp /etc/resolv.conf /run/found\n' > etc/systemd/system/user.service
     chroot . systemctl -q add-wants multi-user.target user.service";
const LAST_BOOTS_SERVER: &str = "192.0.2.77";

fn waits_for_this_boots_servers(host: &mut Host, prepare: &str) {
    let mut machine = boot_with_resolvkeep(host, &format!("{prepare}{NEEDS_THE_PIN}"));
    file::becomes(&[PIN, ROUTER]);
    machine.power_off();
    sh(&format!(
        "sed -i s/{ROUTER}/{LAST_BOOTS_SERVER}/ {ROOT}/etc/resolv.conf"
    ));
    host.router.as_ref().unwrap().paused_during(|| {
        machine.power_on();
        machine.unit_becomes("NetworkManager", "active");
        throughout_for(Duration::from_secs(3), "the boot waits for DHCP", || {
            !file::exists("/run/found")
        });
    });
    machine.settles();
    assert_eq!(file::servers_in(&file::read("/run/found")), [PIN, ROUTER]);
    assert_eq!(machine.property("resolvkeep-wait", "ActiveState"), "active");
}

#[test]
fn with_slow_dhcp_the_wait_ends_after_the_claim() {
    systemd_scenario(|host| waits_for_this_boots_servers(host, "true"));
}

#[test]
fn with_slow_dhcp_the_wait_ends_after_the_first_repair() {
    systemd_scenario(|host| {
        let repair = "mkdir etc/resolvkeep; echo 'mode = \"repair\"' > etc/resolvkeep/config.toml";
        waits_for_this_boots_servers(host, repair)
    });
}

#[test]
fn with_slow_dhcp_the_wait_ends_after_the_first_text_that_we_follow() {
    systemd_scenario(|host| waits_for_this_boots_servers(host, KEEP_NM_OFF));
}

fn is_not_held_up(host: &mut Host, prepare: &str) {
    let mut machine = Machine::prepare(host);
    host.router.take().unwrap().unplug("eth0");
    sh(&format!(
        "resolvkeep install --root {ROOT}; cd {ROOT}; {prepare}{NEEDS_THE_PIN}"
    ));
    machine.power_on();
    machine.unit_becomes("user", "active");
    assert_eq!(machine.property("resolvkeep-wait", "ActiveState"), "active");
    assert_eq!(file::servers_in(&file::read("/run/found")), [PIN]);
}

#[test]
fn a_host_with_no_network_is_not_held_up() {
    systemd_scenario(|host| is_not_held_up(host, "true"));
}

#[test]
fn a_host_that_follows_networkmanager_and_has_no_network_is_not_held_up() {
    systemd_scenario(|host| is_not_held_up(host, KEEP_NM_OFF));
}

#[test]
fn a_host_with_no_networkmanager_is_not_held_up() {
    systemd_scenario(|host| {
        is_not_held_up(
            host,
            &format!("{KEEP_NM_OFF}; chroot . systemctl -q mask NetworkManager"),
        )
    });
}

/// As RHEL 10 does on a first boot. `default` is the distribution's word on all other units.
fn enabled_after_presets(default: &str) -> String {
    file::put(
        format!("{ROOT}/usr/lib/systemd/system-preset/99-default.preset"),
        format!("{default} resolvkeep*\n"),
    );
    sh(&format!(
        "cd {ROOT}; chroot . systemctl -q preset resolvkeep resolvkeep-wait resolvkeep-dispatch
         ls etc/systemd/system/*.wants | grep ^resolvkeep | sort -u | xargs"
    ))
}

#[test]
fn presets_leave_the_units_as_install_set_them() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        let usual = "resolvkeep-wait.service resolvkeep.service";
        sh(&format!("resolvkeep install --root {ROOT}"));
        assert_eq!(enabled_after_presets("enable"), usual);
        assert_eq!(enabled_after_presets("disable"), usual);
        sh(&format!("resolvkeep install --root {ROOT} --with-dispatch"));
        assert_eq!(
            enabled_after_presets("disable"),
            format!("resolvkeep-dispatch.service {usual}")
        );
        machine.boot();
        holds_the_claim(&machine);
    });
}
