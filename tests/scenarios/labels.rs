//! The SELinux labels of what we create for other programs.
//!
//! The lab's kernel stores labels and enforces nothing. `cargo xtask test --vm` enforces them.

use resolvkeep_lab::{fault::Lack, *};

const ATTRIBUTE: &str = "security.selinux";
const NM_TYPE: &str = "NetworkManager_var_run_t";
const MINE: &str = "192.0.2.77";
const WANTED: [(&str, &str); 5] = [
    ("/run/NetworkManager", NM_TYPE),
    ("/run/NetworkManager/conf.d", NM_TYPE),
    (file::DROP_IN, NM_TYPE),
    ("/run/resolvkeep", NM_TYPE),
    (file::UPSTREAM_CONF, "net_conf_t"),
];

fn set_type(path: &str, name: &str) {
    xattr::set(
        path,
        ATTRIBUTE,
        format!("system_u:object_r:{name}:s0\0").as_bytes(),
    )
    .unwrap();
}

fn has_type(path: &str, name: &str) -> bool {
    let label = xattr::get(path, ATTRIBUTE).ok().flatten();
    label == Some(format!("system_u:object_r:{name}:s0\0").into_bytes())
}

/// A link makes us claim before NetworkManager has run.
fn label_the_host_and_link_the_file() {
    set_type("/run", "var_run_t");
    set_type("/etc", "etc_t");
    file::put_as_a_users("/etc/mine.conf", format!("nameserver {MINE}\n"));
    sh("ln -s mine.conf /etc/resolv.conf");
}

#[test]
fn each_thing_has_its_label_when_it_is_first_seen() {
    scenario(|_| {
        label_the_host_and_link_the_file();
        let mut daemon = Process::start("resolvkeep run");
        let mut unseen = WANTED.to_vec();
        eventually("all of them exist", || {
            unseen.retain(|&(path, name)| {
                let exists = file::exists(path);
                assert!(!exists || has_type(path, name), "{path} is not {name}");
                !exists
            });
            unseen.is_empty()
        });
        file::becomes(&[PIN, MINE]);
        assert_eq!(daemon.end_with(process::Signal::SIGTERM), Some(0));
        assert_eq!(sh("readlink /etc/resolv.conf"), "mine.conf");
        assert!(has_type(file::PATH, "net_conf_t"));
    });
}

#[test]
fn generic_labels_from_an_earlier_release_are_mended_and_chosen_ones_stay() {
    scenario(|_| {
        label_the_host_and_link_the_file();
        let daemon = Daemon::start();
        file::becomes(&[PIN, MINE]);
        daemon.crash();
        for (path, _) in WANTED {
            set_type(path, "var_run_t");
        }
        set_type("/run/resolvkeep", "initrc_var_run_t");
        let daemon = Daemon::start();
        eventually("all are mended", || {
            WANTED.iter().all(|(path, name)| has_type(path, name))
        });

        daemon.crash();
        set_type("/run/resolvkeep", "the_admins_t");
        sh("mkdir /run/admins");
        set_type("/run/admins", "var_run_t");
        Daemon::start().crash();
        Daemon::start_as("resolvkeep run --state-dir /run/admins").crash();
        assert!(has_type("/run/resolvkeep", "the_admins_t"));
        assert!(has_type("/run/admins", "var_run_t"));
    });
}

#[test]
fn without_a_label_there_is_no_claim() {
    scenario(|host| {
        label_the_host_and_link_the_file();
        let daemon = fault::without(Lack::Labels, Daemon::start);
        assert!(daemon.warns("claim-failed").contains(NM_TYPE));
        daemon.takes_role("repairing");
        assert!(!file::exists("/run/NetworkManager"));
        assert_eq!(sh("readlink /etc/resolv.conf"), "mine.conf");

        host.boot();
        file::rename_in(format!("nameserver {MINE}\n"));
        // A resolver that is not confined can still forward.
        host.is_pinned_before(&[MINE]);
        daemon.warns("label-failed");
        assert!(!file::exists(file::DROP_IN));
        assert_eq!(daemon.status()["role"], "repairing");
    });
}

#[test]
fn a_claim_that_cannot_be_written_is_made_once_it_can() {
    scenario(|host| {
        host.boot();
        sh(
            "mkdir -p /run/NetworkManager/conf.d; mount -t tmpfs -o ro,size=1m none /run/NetworkManager/conf.d",
        );
        let daemon = Daemon::start();
        daemon.warns("claim-failed");
        daemon.takes_role("repairing");
        sh("mount -o remount,rw /run/NetworkManager/conf.d");
        daemon.takes_role("claimed");
        daemon.stops_warning("claim-failed");
        assert!(file::exists(file::DROP_IN));
    });
}
