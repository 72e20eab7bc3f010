//! `install` and `uninstall`, the RPM, and `cargo install`.

use resolvkeep_lab::{
    machine::{DOWNLOAD, ROOT},
    *,
};

use crate::units::{KEEP_NM_OFF, comes_back_after, holds_the_claim, networkmanager_has_the_file};

pub const SCRIPT_PATH: &str = "/etc/NetworkManager/dispatcher.d/30-local-dns-prepender";
/// Does what the bare-metal script does: it builds the file from NetworkManager's.
pub const SCRIPT: &str = "#!/bin/sh\ntest \"$2\" = up || exit 0\n\
    sed '1a nameserver 127.0.0.1' /var/run/NetworkManager/resolv.conf > /etc/resolv.next\n\
    mv /etc/resolv.next /etc/resolv.conf\n";
const LISTING: &str = "find /etc /usr/local/bin ! -name resolv.next | sort";

#[track_caller]
pub fn changes(machine: &Machine, command: &str) -> bool {
    machine
        .run(&format!("{command} --format json"))
        .exits(0, "")
        .json()["changed"]
        .as_bool()
        .unwrap()
}

/// What `cargo xtask` has built.
pub fn built(path: &str) -> String {
    let path = target_folder().join(path).display().to_string();
    run(&format!(
        "ls -d {path} || echo 'run this through `cargo xtask`' >&2"
    ))
    .output()
}

#[test]
fn install_replaces_the_script_with_no_wrong_moment_and_uninstall_restores_it() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        file::put_with_mode(format!("{ROOT}{SCRIPT_PATH}"), SCRIPT, 0o755);
        // The matrix's roots have this directory empty, and `uninstall` would take it for its own.
        let empty = "etc/systemd/system/unbound.service.wants";
        sh(&format!("cd {ROOT}; rm -rf {empty}; {KEEP_NM_OFF}"));
        machine.boot();
        file::becomes(&[PIN, ROUTER]);
        let (listing, text) = (machine.sh(LISTING), file::read_existing(file::PATH));

        let reader = Reader::start();
        machine
            .run("./resolvkeep install --dry-run")
            .exits(0, "would: systemctl start resolvkeep.service");
        assert_eq!(machine.sh(LISTING), listing);
        machine
            .run(manual::block("install-binary"))
            .exits(0, "done: move /etc/NetworkManager")
            .exits(0, "the daemon runs");
        assert!(!file::exists(SCRIPT_PATH));
        machine
            .run("resolvkeep config")
            .exits(0, "mode = \"follow\"");
        until_it_passes(|| machine.run("resolvkeep status")).exits(0, "following");
        assert!(!changes(&machine, "./resolvkeep install"));
        machine.unit_becomes("resolvkeep-wait", "active");
        assert_eq!(
            machine.property("resolvkeep-dispatch", "ActiveState"),
            "inactive"
        );

        comes_back_after(
            &machine,
            &format!("echo newer >> {DOWNLOAD}; {DOWNLOAD} install"),
        );
        machine.sh(&format!(
            "cmp {DOWNLOAD} /proc/$(systemctl show --value -p MainPID resolvkeep)/exe"
        ));
        comes_back_after(
            &machine,
            "cp resolvkeep /usr/local/bin/new; mv /usr/local/bin/new /usr/local/bin/resolvkeep; resolvkeep install",
        );
        machine.sh("nmcli connection up eth0");
        reader.never_failed();

        assert!(changes(&machine, "resolvkeep uninstall"));
        assert_eq!(
            (machine.sh(LISTING), file::read_existing(file::PATH)),
            (listing, text)
        );
        assert_eq!(machine.sh(&format!("stat -c %a {SCRIPT_PATH}")), "755");
        assert!(!changes(&machine, "./resolvkeep uninstall"));
        assert_eq!(
            machine.sh("systemctl list-units --all --no-legend 'resolvkeep*'"),
            ""
        );
    });
}

#[test]
fn an_image_is_filled_inside_its_root_and_an_edited_config_is_kept() {
    scenario(|_| {
        file::put(
            sandbox::scratch().join(format!("image{SCRIPT_PATH}")),
            SCRIPT,
        );
        sh("mkdir image/usr; ln -s /var/lib/usrlocal image/usr/local");
        run("resolvkeep install").exits(1, "systemd is not running here");
        run("resolvkeep install --root image --nameserver 0.0.0.0").exits(78, "unspecified");
        sh(
            "resolvkeep install --root image --nameserver 127.0.0.2; test -x image/var/lib/usrlocal/bin/resolvkeep",
        );
        assert!(!file::exists("/var/lib/usrlocal") && !file::exists("/etc/resolvkeep"));
        run("resolvkeep install --root image").exits(0, "nothing to do");

        let config = "image/etc/resolvkeep/config.d/50-install.toml";
        sh(&format!(
            "echo 'keep_rotate = true' >> {config}; cp {config} edited"
        ));
        run(&format!("cat {config}"))
            .exits(0, "nameservers = [\"127.0.0.2\"]\nmode = \"follow\"\n");
        run("resolvkeep install --root image --nameserver ::1").exits(1, "has been edited");
        sh(&format!(
            "resolvkeep install --root image; resolvkeep uninstall --root image; cmp edited {config}"
        ));
        assert_eq!(
            sh("find image ! -type d | sort"),
            format!("image{SCRIPT_PATH}\n{config}\nimage/usr/local")
        );
    });
}

/// The machine's packages are not in an RPM database, so even `/bin/sh` would seem to be missing.
pub const RPM: &str = "rpm --nodeps";

pub fn boot_with_the_rpm_at_hand(host: &mut Host) -> Machine {
    let mut machine = Machine::prepare(host);
    sh(&format!(
        "cp {} {ROOT}/root/resolvkeep.rpm",
        built("dist/*.rpm")
    ));
    machine.boot();
    machine
}

#[test]
fn the_rpm_starts_nothing_restarts_on_upgrade_and_releases_on_erase() {
    systemd_scenario(|host| {
        let machine = boot_with_the_rpm_at_hand(host);
        machine.sh(&format!(
            "{RPM} -i resolvkeep.rpm; systemctl restart NetworkManager"
        ));
        assert_eq!(machine.property("resolvkeep", "ActiveState"), "inactive");
        machine.sh("resolvkeep config; resolvkeep install; test ! -e /usr/local/bin/resolvkeep");
        holds_the_claim(&machine);

        let reader = Reader::start();
        comes_back_after(
            &machine,
            &format!("rpm -qp --scripts resolvkeep.rpm; {RPM} --reinstall resolvkeep.rpm"),
        );
        reader.never_failed();
        machine.sh("resolvkeep uninstall; rpm -V --nodeps resolvkeep; resolvkeep install");
        holds_the_claim(&machine);

        machine.sh(&format!("{RPM} -e resolvkeep"));
        networkmanager_has_the_file();
        assert_eq!(machine.sh("find /etc /usr -name '*resolvkeep*'"), "");
    });
}

/// Runs `upgrade` with a typo in the config, and then the cure that it names.
pub fn a_typo_stops_nothing(machine: &Machine, upgrade: &str, exit_code: i32, cure: &str) {
    let pids =
        || ["resolvkeep", "resolvkeep-dispatch"].map(|unit| machine.property(unit, "MainPID"));
    let before = pids();
    assert!(!before.contains(&"0".into()));
    file::put("/etc/resolvkeep/config.d/typo.toml", "namesevers = []\n");
    machine
        .run(upgrade)
        .exits(exit_code, "typo.toml:1: unknown key `namesevers`");
    assert_eq!(pids(), before);
    assert_eq!(file::servers(), [PIN, ROUTER]);

    machine.sh(&format!("rm /etc/resolvkeep/config.d/typo.toml; {cure}"));
    assert!(pids().iter().all(|pid| !before.contains(pid) && pid != "0"));
}

#[test]
fn no_upgrade_restarts_a_working_daemon_into_a_typo() {
    systemd_scenario(|host| {
        let machine = boot_with_the_rpm_at_hand(host);
        machine.sh("./resolvkeep install --with-dispatch; echo newer >> resolvkeep");
        holds_the_claim(&machine);
        let reader = Reader::start();
        a_typo_stops_nothing(&machine, "./resolvkeep install", 78, "./resolvkeep install");
        for verb in ["-i", "--reinstall"] {
            let upgrade = format!("{RPM} {verb} resolvkeep.rpm");
            a_typo_stops_nothing(&machine, &upgrade, 0, "/usr/bin/resolvkeep install");
        }

        // The daemon's own config counts, wherever its unit has it look.
        file::put("/etc/mine.toml", "");
        file::put(
            "/etc/systemd/system/resolvkeep.service.d/mine.conf",
            "[Service]\nExecStart=\nExecStart=/usr/bin/resolvkeep run --keep-on-exit --config /etc/mine.toml\n",
        );
        machine.sh("systemctl daemon-reload; systemctl restart resolvkeep");
        machine
            .run("resolvkeep install --nameserver ::1")
            .exits(1, "the daemon's own flags would override");
        file::put("/etc/mine.toml", "typo");
        machine
            .run(&format!("{RPM} --reinstall resolvkeep.rpm"))
            .exits(0, "/etc/mine.toml:1");
        assert_eq!(machine.property("resolvkeep", "ActiveState"), "active");
        reader.never_failed();

        file::put("/etc/resolvkeep/config.toml", "typo");
        machine.sh(&format!("{RPM} -e resolvkeep"));
        networkmanager_has_the_file();
    });
}

#[test]
fn the_rpm_takes_over_from_a_hand_install() {
    systemd_scenario(|host| {
        let machine = boot_with_the_rpm_at_hand(host);
        machine.sh("./resolvkeep install --with-dispatch");
        holds_the_claim(&machine);
        let reader = Reader::start();
        comes_back_after(&machine, &format!("{RPM} -i resolvkeep.rpm"));
        assert_eq!(machine.sh("command -v resolvkeep"), "/usr/bin/resolvkeep");
        for unit in ["resolvkeep", "resolvkeep-dispatch"] {
            let pid = machine.property(unit, "MainPID");
            assert_eq!(
                machine.sh(&format!("readlink /proc/{pid}/exe")),
                "/usr/bin/resolvkeep"
            );
        }
        assert!(!changes(&machine, "resolvkeep install"));
        reader.never_failed();
    });
}

#[test]
fn the_rpm_leaves_a_disabled_hand_install_off() {
    systemd_scenario(|host| {
        let machine = boot_with_the_rpm_at_hand(host);
        machine.sh("./resolvkeep install; systemctl disable --now resolvkeep");
        machine.sh(&format!(
            "{RPM} -i resolvkeep.rpm; systemctl restart NetworkManager"
        ));
        assert_eq!(machine.sh("command -v resolvkeep"), "/usr/bin/resolvkeep");
        assert_eq!(
            machine.sh("find /etc/systemd/system -name 'resolvkeep*'"),
            ""
        );
        assert_eq!(machine.property("resolvkeep", "ActiveState"), "inactive");
    });
}

#[test]
fn the_rpm_names_its_licences_and_has_their_notices() {
    systemd_scenario(|host| {
        let machine = boot_with_the_rpm_at_hand(host);
        machine.sh(&format!("{RPM} -i --excludedocs resolvkeep.rpm"));
        let licence = machine.sh("rpm -q --queryformat '%{LICENSE}' resolvkeep");
        for part in ["Apache-2.0 AND ", " AND MIT AND ", " AND LGPL-2.1-or-later"] {
            assert!(licence.contains(part), "{licence}");
        }
        let notices = file::read("/usr/share/licenses/resolvkeep/THIRD-PARTY-NOTICES.txt");
        for words in [
            "GNU LESSER GENERAL PUBLIC LICENSE",
            "-source.tar.gz",
            "\ntokio v1.",
            "Tokio Contributors",
        ] {
            assert!(notices.contains(words), "{words}");
        }
    });
}

#[test]
fn the_admins_own_units_and_masks_stay() {
    scenario(|_| {
        file::put(
            sandbox::scratch().join(format!("image{SCRIPT_PATH}")),
            SCRIPT,
        );
        sh(&format!(
            "cd image; mkdir -p usr/bin usr/lib/systemd/system etc/systemd/system
             touch usr/bin/resolvkeep usr/lib/systemd/system/resolvkeep.service
             echo '# Shipped with resolvkeep, and edited' > etc/systemd/system/resolvkeep.service
             ln -s /dev/null etc/systemd/system/resolvkeep-wait.service
             resolvkeep install --root .; : > .{SCRIPT_PATH}; resolvkeep install --root .
             test -s etc/systemd/system/resolvkeep.service; test -L etc/systemd/system/resolvkeep-wait.service"
        ));
        assert_eq!(sh("cat image/etc/resolvkeep/retired/*"), SCRIPT.trim_end());
    });
}

#[test]
fn a_long_chain_of_links_does_not_lead_out_of_an_image() {
    scenario(|_| {
        sh(
            "mkdir -p /run/image/etc/systemd /run/outside; cd /run/image/etc/systemd
            ln -s l1 system; ln -s /run/outside l40
            for i in $(seq 39); do ln -s l$((i+1)) l$i; done",
        );
        run("resolvkeep install --root /run/image").exits(1, "over 40 symlinks");
        assert_eq!(sh("ls /run/outside"), "");
    });
}

/// A build would take minutes, so it is left to `cargo xtask release-check`.
const STAND_IN_FOR_CARGO: &str = r#"
    cargo() {
        test "$1 $2 $3 $#" = 'install --locked --path 4'
        grep -qx 'name = "resolvkeep"' "$4/Cargo.toml"
        install -D resolvkeep ~/.cargo/bin/resolvkeep
    }"#;

#[test]
fn a_hand_install_has_its_man_pages_and_can_turn_dispatch_on_and_off() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        sh(&format!(
            "cd {}; cp --parents crates/*/Cargo.toml {ROOT}/root",
            workspace().display()
        ));
        machine.boot();
        let by_cargo = manual::block("install-cargo");
        machine.sh(&format!("HOME=/root{STAND_IN_FOR_CARGO}\n{by_cargo}"));
        holds_the_claim(&machine);

        let script = "/etc/NetworkManager/dispatcher.d/50-mine";
        file::put_with_mode(script, "#!/bin/sh\necho \"it is $2\"\n", 0o755);
        machine.sh(manual::block("dispatch-setup"));
        machine.sh("nmcli connection up eth0");
        machine.journal_says("-t 50-mine", "it is up");
        machine.sh("cd /etc; rm resolvkeep/dispatcher.d/50-mine; rmdir -p resolvkeep/dispatcher.d");

        for page in ["man8/resolvkeep.8", "man5/resolvkeep.5"] {
            assert!(file::read(format!("/usr/local/share/man/{page}")).contains(".TH "));
        }
        for alias in ["resolvkeep.conf.5", "resolvkeep.toml.5"] {
            let text = file::read(format!("/usr/local/share/man/man5/{alias}"));
            assert_eq!(text, ".so man5/resolvkeep.5\n");
        }
        let pid = machine.property("resolvkeep", "MainPID");
        assert!(changes(&machine, "resolvkeep install --without-dispatch"));
        for again in [
            "resolvkeep install --without-dispatch",
            "resolvkeep install",
        ] {
            assert!(!changes(&machine, again));
        }
        machine
            .run("systemctl is-enabled resolvkeep-dispatch")
            .exits(1, "disabled");
        machine.unit_becomes("resolvkeep-dispatch", "inactive");
        assert_eq!(machine.property("resolvkeep", "MainPID"), pid);

        let said = machine.sh("resolvkeep uninstall 2>&1");
        assert!(said.starts_with("done: "), "{said}");
        assert_eq!(machine.sh("find /etc /usr -name '*resolvkeep*'"), "");
    });
}

#[test]
fn a_host_with_no_room_for_man_pages_is_installed_all_the_same() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        machine.boot();
        machine.sh("mount -t tmpfs -o ro,size=1m tmpfs /usr/local/share");
        machine
            .run("./resolvkeep install")
            .exits(0, "warning: cannot write /usr/local/share/man");
        holds_the_claim(&machine);
        assert!(!changes(&machine, "resolvkeep install"));
    });
}
