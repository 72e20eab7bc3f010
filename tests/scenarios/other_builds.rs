//! The tarball's binary, and those of `cargo install` and the source RPM.

use resolvkeep_lab::{machine::ROOT, *};

use crate::{
    installing::{RPM, built},
    units::{holds_the_claim, networkmanager_has_the_file},
};

fn installs_and_uninstalls(machine: &Machine, binary: &str) {
    machine.sh(&format!("./{binary} install"));
    holds_the_claim(machine);
    assert!(dns::resolves(API_INT));
    machine.sh("resolvkeep uninstall");
    networkmanager_has_the_file();
}

#[test]
fn the_tarball_has_its_checksum_and_a_binary_that_works() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        sh(&format!(
            "cd {}; sha256sum -c SHA256SUMS; tar -xzf resolvkeep-*-$(uname -m).tar.gz -C {ROOT}/root",
            built("dist")
        ));
        machine.boot();
        installs_and_uninstalls(&machine, "resolvkeep-*/bin/resolvkeep");
    });
}

#[test]
#[ignore = "`cargo xtask release-check` makes these builds, and runs this"]
fn each_way_of_building_gives_a_binary_that_works_away_from_the_checkout() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        let ways = ["git", "package", "vendored"];
        for way in ways {
            sh(&format!(
                "cp {} {ROOT}/root/{way}",
                built(&format!("installs/{way}/bin/resolvkeep"))
            ));
        }
        machine.boot();
        for way in ways {
            installs_and_uninstalls(&machine, way);
        }
    });
}

#[test]
#[ignore = "`cargo xtask release-check` makes this build, and runs this"]
fn the_rpm_from_source_has_the_packagers_flags_and_works() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        sh(&format!(
            "cp {} {ROOT}/root/source.rpm; cp {} {ROOT}/root/static.rpm",
            built("source-rpm/*.rpm"),
            built("dist/*.rpm")
        ));
        machine.boot();
        let files = |rpm| {
            machine.sh(&format!(
                "rpm -qpl {rpm} | sed 's/.gz$//' | grep -v -e build-id -e cargo-vendor.txt"
            ))
        };
        assert_eq!(files("source.rpm"), files("static.rpm"));

        machine.sh(&format!("{RPM} -i source.rpm; resolvkeep install"));
        // Only the packager's flags link this library.
        machine
            .run("ldd /usr/bin/resolvkeep")
            .exits(0, "libresolv.so");
        holds_the_claim(&machine);
        assert!(dns::resolves(API_INT));

        machine.sh(&format!("{RPM} -e resolvkeep"));
        networkmanager_has_the_file();
    });
}

/// A build would take minutes, so it is left to `cargo xtask release-check`.
const STAND_IN_FOR_RPMBUILD: &str = r#"
    rpmbuild() {
        test "$1 $#" = '-ta 2'
        tar -xzOf "$2" --wildcards '*.spec' | sed -n 's/^Name: *//p'
    }"#;

#[test]
fn the_manuals_rpmbuild_gets_a_tarball_with_our_spec() {
    scenario(|_| {
        sh(&format!("ln -s {}/* .", built("dist")));
        let command = manual::block("rpm-from-source");
        assert_eq!(
            sh(&format!("{STAND_IN_FOR_RPMBUILD}\n{command}")),
            "resolvkeep"
        );
    });
}
