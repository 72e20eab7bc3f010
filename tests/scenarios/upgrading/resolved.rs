//! A host on which 0.2.0 gave systemd-resolved the pin, by a drop-in.

use std::time::Duration;

use resolvkeep_lab::{earlier::V0_2_0, machine::ROOT, *};

use super::{
    INSTALL_BY_HAND, download, install_by_rpm, no_lookup_fails, runs_todays_binary,
    upgrade_by_hand, upgrade_by_rpm,
};
use crate::{
    resolved::{DROP_IN, has_the_interface, starts_of_resolved, use_resolved},
    units::comes_back_after,
};

fn upgrades(prepare: &str, install: &str, upgrade: &str) {
    V0_2_0.dist().unwrap();
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        download(&V0_2_0);
        use_resolved();
        sh(&format!("cd {ROOT}; {prepare}"));
        machine.boot();
        machine.sh(install);
        machine.sh("resolvkeep wait --timeout 30");
        assert!(file::exists(DROP_IN) && !has_the_interface());

        let before = starts_of_resolved(&machine);
        no_lookup_fails(&machine, "'' '-s dns'", || {
            comes_back_after(&machine, upgrade);
            eventually("all is well", || {
                has_the_interface() && machine.run("resolvkeep status").code == 0
            });
            // The daemon lets a change settle for half a second.
            throughout_for(Duration::from_secs(2), "resolved is left running", || {
                starts_of_resolved(&machine) == before
            });
        });
        runs_todays_binary(&machine);

        machine.sh("systemctl stop resolvkeep");
        eventually("resolved forgets the pin", || {
            let servers = machine.run("resolvectl dns");
            servers.code == 0 && !servers.stdout.contains(PIN)
        });
        machine.sh("systemctl start resolvkeep; resolvkeep wait --timeout 30");
        assert!(has_the_interface() && !file::exists(DROP_IN));
    });
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn by_hand() {
    upgrades("", INSTALL_BY_HAND, &upgrade_by_hand());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn by_rpm() {
    upgrades("", &install_by_rpm(), &upgrade_by_rpm());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn with_a_regular_file_and_no_domain() {
    let prepare = "rm etc/resolv.conf etc/resolvkeep/config.toml";
    upgrades(prepare, INSTALL_BY_HAND, &upgrade_by_hand());
}
