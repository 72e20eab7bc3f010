//! A running earlier version becomes this one, and no lookup fails.

mod forwarders;
mod resolved;

use resolvkeep_lab::{
    earlier::{Earlier, V0_1_0, V0_2_0},
    machine::{DOWNLOAD, ROOT},
    *,
};

use crate::{
    installing::{RPM, SCRIPT, SCRIPT_PATH, a_typo_stops_nothing, built},
    units::{KEEP_NM_OFF, comes_back_after, networkmanager_has_the_file},
};

const NEXT_UPSTREAM: &str = "192.0.2.53";
const INSTALL_BY_HAND: &str = "old/resolvkeep install --with-dispatch";

/// What the host was like before resolvkeep, and so the role that the daemon has.
#[derive(Clone, Copy, PartialEq)]
enum Start {
    Plain,
    Symlink,
    OldScript,
}

impl Start {
    fn role(self) -> &'static str {
        match self {
            Self::Plain | Self::Symlink => "claimed",
            Self::OldScript => "following",
        }
    }
}

fn install_by_rpm() -> String {
    format!("{RPM} -i old/*.rpm; resolvkeep install --with-dispatch")
}

fn upgrade_by_rpm() -> String {
    format!("{RPM} -U new.rpm")
}

fn upgrade_by_hand() -> String {
    format!("{DOWNLOAD} install")
}

/// Gives a machine that has yet to boot the earlier binary and RPM in `old`, and today's `new.rpm`.
pub fn download(earlier: &Earlier) {
    sh(&format!(
        "cp -R {} {ROOT}/root/old; cp {} {ROOT}/root/new.rpm",
        earlier.dist().unwrap().display(),
        built("dist/*.rpm")
    ));
}

/// The version cannot tell, since it is still the earlier one's until the next is tagged.
#[track_caller]
pub fn runs_todays_binary(machine: &Machine) {
    let pid = machine.property("resolvkeep", "MainPID");
    machine.sh(&format!(
        "cmp /proc/{pid}/exe $(command -v resolvkeep)
         if cmp -s /proc/{pid}/exe old/resolvkeep; then echo 'it is the old one'; exit 1; fi"
    ));
}

/// Looks both names up in each of getent's `ways`, over and over, from before `act` until after it.
#[track_caller]
fn no_lookup_fails(machine: &Machine, ways: &str, act: impl FnOnce()) {
    const BEGUN: &str = "/run/lookups-begun";
    const END: &str = "/run/lookups-end";
    struct EndAlsoOnPanic;
    impl Drop for EndAlsoOnPanic {
        fn drop(&mut self) {
            file::put(END, "");
        }
    }
    let round = format!(
        "for way in {ways}; do for name in {API_INT} {UPSTREAM_NAME}; do
           getent $way ahostsv4 $name. >/dev/null || echo \"$(date +%T.%N) $way $name\"
         done; done"
    );
    eventually("both names resolve", || machine.sh(&round).is_empty());
    let rounds = format!("until test -e {END}; do {round}; : > {BEGUN}; done; {round}");
    let failed = std::thread::scope(|scope| {
        let lookups = scope.spawn(|| machine.sh(&rounds));
        let end = EndAlsoOnPanic;
        eventually("the lookups have begun", || file::exists(BEGUN));
        act();
        drop(end);
        lookups.join().unwrap()
    });
    machine.sh(&format!("rm {BEGUN} {END}"));
    assert!(failed.is_empty(), "these lookups failed:\n{failed}");
}

fn boot(host: &mut Host, earlier: &Earlier, start: Start) -> Machine {
    let mut machine = Machine::prepare(host);
    download(earlier);
    if start == Start::OldScript {
        file::put_with_mode(format!("{ROOT}{SCRIPT_PATH}"), SCRIPT, 0o755);
        sh(&format!("cd {ROOT}; {KEEP_NM_OFF}"));
    }
    if start == Start::Symlink {
        sh(&format!("ln -s {} {ROOT}{}", file::NM_RUNTIME, file::PATH));
    }
    machine.boot();
    machine
}

#[track_caller]
fn runs(machine: &Machine, version: &str, start: Start) {
    eventually(&format!("{version} is {}", start.role()), || {
        let status = machine.run("resolvkeep status --format json");
        status.code == 0
            && status.json()["version"] == version
            && status.json()["role"] == start.role()
    });
}

fn upgrades(earlier: &Earlier, start: Start, install: &str, upgrade: &str) {
    earlier.dist().unwrap();
    systemd_scenario(|host| {
        let mut machine = boot(host, earlier, start);
        file::put(
            "/etc/resolvkeep/config.d/mine.toml",
            "search = ['mine.test']\n",
        );
        machine.sh(install);
        runs(&machine, earlier.version, start);
        file::becomes(&[PIN, ROUTER]);
        let text = file::text();
        assert!(text.contains("search mine.test"), "{text}");

        let reader = Reader::start();
        comes_back_after(&machine, upgrade);
        runs(&machine, env!("CARGO_PKG_VERSION"), start);
        runs_todays_binary(&machine);
        assert_eq!(file::text(), text);
        machine.give_networkmanager(NEXT_UPSTREAM);
        file::becomes(&[PIN, NEXT_UPSTREAM]);
        reader.never_failed();

        machine.unit_becomes("resolvkeep-dispatch", "active");
        machine.sh("cmp $(command -v resolvkeep) \
               /proc/$(systemctl show --value -p MainPID resolvkeep-dispatch)/exe");
        let left_to_do = machine.sh("resolvkeep install --dry-run");
        assert!(!left_to_do.contains("start"), "{left_to_do}");

        machine.power_off();
        machine.boot();
        runs(&machine, env!("CARGO_PKG_VERSION"), start);
        file::becomes(&[PIN, ROUTER]);

        machine.sh("resolvkeep uninstall");
        match start {
            Start::Plain => networkmanager_has_the_file(),
            Start::Symlink => assert_eq!(sh("readlink /etc/resolv.conf"), file::NM_RUNTIME),
            Start::OldScript => assert_eq!(file::read(SCRIPT_PATH), SCRIPT),
        }
        assert_eq!(machine.sh("find /etc/systemd -name '*resolvkeep*'"), "");
    });
}

#[test]
#[ignore = "it builds 0.1.0, so `cargo xtask matrix` runs it"]
fn from_0_1_0_by_hand() {
    upgrades(&V0_1_0, Start::Plain, INSTALL_BY_HAND, &upgrade_by_hand());
}

#[test]
#[ignore = "it builds 0.1.0, so `cargo xtask matrix` runs it"]
fn from_0_1_0_by_hand_where_the_old_script_was() {
    upgrades(
        &V0_1_0,
        Start::OldScript,
        INSTALL_BY_HAND,
        &upgrade_by_hand(),
    );
}

#[test]
#[ignore = "it builds 0.1.0, so `cargo xtask matrix` runs it"]
fn from_0_1_0_by_rpm() {
    upgrades(&V0_1_0, Start::Plain, &install_by_rpm(), &upgrade_by_rpm());
}

#[test]
#[ignore = "it builds 0.1.0, so `cargo xtask matrix` runs it"]
fn from_0_1_0_by_rpm_where_a_symlink_was() {
    upgrades(
        &V0_1_0,
        Start::Symlink,
        &install_by_rpm(),
        &upgrade_by_rpm(),
    );
}

#[test]
#[ignore = "it builds 0.1.0, so `cargo xtask matrix` runs it"]
fn from_0_1_0_by_hand_to_the_rpm() {
    upgrades(&V0_1_0, Start::Plain, INSTALL_BY_HAND, &upgrade_by_rpm());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn from_0_2_0_by_hand() {
    upgrades(&V0_2_0, Start::Plain, INSTALL_BY_HAND, &upgrade_by_hand());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn from_0_2_0_by_hand_where_a_symlink_was() {
    upgrades(&V0_2_0, Start::Symlink, INSTALL_BY_HAND, &upgrade_by_hand());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn from_0_2_0_by_rpm() {
    upgrades(&V0_2_0, Start::Plain, &install_by_rpm(), &upgrade_by_rpm());
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn from_0_2_0_by_rpm_where_the_old_script_was() {
    upgrades(
        &V0_2_0,
        Start::OldScript,
        &install_by_rpm(),
        &upgrade_by_rpm(),
    );
}

#[test]
#[ignore = "it builds 0.2.0, so `cargo xtask matrix` runs it"]
fn from_0_2_0_by_hand_to_the_rpm() {
    upgrades(&V0_2_0, Start::Plain, INSTALL_BY_HAND, &upgrade_by_rpm());
}

/// The restart is in the earlier package's script.
#[test]
#[ignore = "it builds 0.1.0, so `cargo xtask matrix` runs it"]
fn by_rpm_with_a_typo_in_the_config() {
    V0_1_0.dist().unwrap();
    systemd_scenario(|host| {
        let machine = boot(host, &V0_1_0, Start::Plain);
        machine.sh(&install_by_rpm());
        runs(&machine, V0_1_0.version, Start::Plain);
        a_typo_stops_nothing(&machine, &upgrade_by_rpm(), 0, "resolvkeep install");
        runs(&machine, env!("CARGO_PKG_VERSION"), Start::Plain);
    });
}
