//! A service that runs as a user of its own, as dnsconfd does, can still write the file.

use std::io::Write;

use resolvkeep_lab::*;

use crate::units::{boot_with_resolvkeep, holds_the_claim, networkmanager_has_the_file};

const AS_SERVICE: &str = "setpriv --reuid=990 --regid=990 --clear-groups";
const SERVICES_FILE: &str = "/run/service/resolv.conf";
const ACL: &str = "system.posix_acl_access";

/// An ACL's value, which lets these users write.
fn acl_for(users: &[u32]) -> Vec<u8> {
    let named = users.iter().map(|&user| (0x02_u16, 6_u16, user));
    let entries = [(0x01, 6, !0)].into_iter().chain(named).chain([
        (0x04, 4, !0),
        (0x10, 6, !0),
        (0x20, 4, !0),
    ]);
    let mut value = 2_u32.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        value.extend([tag.to_le_bytes(), permissions.to_le_bytes()].concat());
        value.extend(id.to_le_bytes());
    }
    value
}

fn access() -> (String, Option<Vec<u8>>) {
    let acl = xattr::get(file::PATH, ACL).unwrap();
    (sh("stat -c '%a %u %g' /etc/resolv.conf"), acl)
}

fn write_as(user: &str, server: &str) -> String {
    format!("{user} sh -c 'echo nameserver {server} > /etc/resolv.conf'")
}

#[test]
fn an_owner_a_group_and_an_acl_each_outlast_repairs_and_a_stop() {
    scenario(|_| {
        let grants: [&dyn Fn(); 3] = [
            &|| drop(sh("chown 990 /etc/resolv.conf")),
            &|| drop(sh("chgrp 990 /etc/resolv.conf; chmod 664 /etc/resolv.conf")),
            &|| xattr::set(file::PATH, ACL, &acl_for(&[990])).unwrap(),
        ];
        for grant in grants {
            file::rename_in("nameserver 192.0.2.10\n");
            grant();
            let granted = access();
            let daemon = Daemon::start();
            for server in ["192.0.2.11", "192.0.2.12"] {
                sh(&write_as(AS_SERVICE, server));
                file::becomes(&[PIN, server]);
            }
            sh("resolvkeep check");
            daemon.stop();
            assert_eq!(file::text(), "nameserver 192.0.2.12\n");
            assert_eq!(access(), granted);
        }
    });
}

#[test]
fn an_ordinary_user_gains_nothing_from_a_services_access() {
    scenario(|_| {
        file::put("/etc/login.defs", "UID_MIN 500\n");
        sh("echo staff:x:50:nobody >> /etc/group");
        // A new file in /etc inherits this, and its mode then decides whether it counts.
        xattr::set("/etc", "system.posix_acl_default", &acl_for(&[65534])).unwrap();
        for (owner, mode, mended) in [
            ("990:0", 644, "644 0 0"),
            ("0:50", 664, "644 0 50"),
            ("400:400", 666, "664 400 400"),
        ] {
            file::rename_in("nameserver 192.0.2.10\n");
            xattr::remove(file::PATH, ACL).unwrap();
            sh(&format!(
                "chown {owner} /etc/resolv.conf; chmod {mode} /etc/resolv.conf; resolvkeep apply"
            ));
            assert_eq!(access().0, mended);
            run(&write_as(AS_NOBODY, "192.0.2.66")).exits(2, "Permission denied");
        }

        xattr::set(file::PATH, ACL, &acl_for(&[401, 65534])).unwrap();
        run("resolvkeep check").exits(1, "its ACL lets an ordinary user change it");
        sh("resolvkeep apply; resolvkeep check");
        run(&write_as(AS_NOBODY, "192.0.2.66")).exits(2, "Permission denied");
        sh(&write_as(&AS_SERVICE.replace("990", "401"), "192.0.2.11"));
    });
}

#[test]
fn a_service_cannot_have_root_make_a_link() {
    scenario(|_| {
        file::put("/run/elsewhere", "nameserver 192.0.2.66\n");
        let forged = "# resolvkeep: link /run/elsewhere\nnameserver 192.0.2.11\n";
        file::put(file::PATH, forged);
        sh("chown 990 /etc/resolv.conf");
        let daemon = Daemon::start();
        file::put(file::PATH, forged);
        file::becomes(&[PIN, "192.0.2.11"]);
        daemon.stop();
        file::put(file::PATH, forged);
        sh("resolvkeep release");
        assert_eq!(file::link_target(file::PATH), None);
        assert_eq!(access().0, "644 990 0");
    });
}

fn link_to_the_services_file() {
    file::put(SERVICES_FILE, "nameserver 192.0.2.10\n");
    sh("chown -R 990 /run/service; ln -sf /run/service/resolv.conf /etc/resolv.conf");
}

#[test]
fn a_service_that_could_write_through_a_link_can_write_its_stand_in() {
    scenario(|_| {
        let grants: [&dyn Fn(); 3] = [
            &|| (),
            &|| drop(sh("chown -R 0:990 /run/service; chmod 664 /run/service/*")),
            &|| {
                sh("chown -R 0:0 /run/service");
                xattr::set(SERVICES_FILE, ACL, &acl_for(&[990])).unwrap();
            },
        ];
        for grant in grants {
            link_to_the_services_file();
            grant();
            let daemon = Daemon::start();
            for server in ["192.0.2.11", "192.0.2.12"] {
                sh(&write_as(AS_SERVICE, server));
                file::becomes(&[PIN, server]);
            }
            sh("resolvkeep check");
            daemon.stop();
            assert_eq!(file::link_target(file::PATH).unwrap(), SERVICES_FILE);
        }
    });
}

#[test]
fn a_service_can_neither_redirect_nor_end_the_link_by_writing_its_stand_in() {
    scenario(|_| {
        file::put("/run/elsewhere", "nameserver 192.0.2.66\n");
        link_to_the_services_file();
        let edits = [
            "s,link /run/.*,link /run/elsewhere,",
            "/resolvkeep: link/d",
            "/resolvkeep/d",
        ];
        for edit in edits {
            let edit_as_service = || {
                sh(&format!("sed '{edit}' /etc/resolv.conf > /run/edited"));
                sh(&format!("{AS_SERVICE} cp /run/edited /etc/resolv.conf"));
            };
            let daemon = Daemon::start();
            edit_as_service();
            eventually("the mark is back", || file::text().contains(SERVICES_FILE));
            assert!(!file::text().contains("192.0.2.66"));
            daemon.crash();
            edit_as_service();
            sh("resolvkeep release");
            assert_eq!(file::link_target(file::PATH).unwrap(), SERVICES_FILE);
        }
    });
}

#[test]
fn a_stand_in_gives_no_access_that_root_has_not_given_a_service() {
    scenario(|_| {
        for change in [
            "chown -R 65534 /run/service",
            "chown 65534 /run/service",
            "chown 0 /run/service; chmod 700 /run/service",
            "mount --bind -o ro /run/service /run/service",
        ] {
            link_to_the_services_file();
            sh(&format!("chmod 755 /run/service; {change}"));
            let daemon = Daemon::start();
            assert_eq!(file::link_target(file::PATH), None);
            assert_eq!(access().0, "644 0 0", "{change}");
            daemon.stop();
        }
    });
}

#[test]
fn a_service_that_keeps_the_file_open_is_still_heard() {
    scenario(|_| {
        let mut writer = std::fs::File::create(file::PATH).unwrap();
        writer.write_all(b"nameserver 192.0.2.11\n").unwrap();
        sh("chown 990 /etc/resolv.conf");
        let _daemon = Daemon::start();
        file::becomes(&[PIN, "192.0.2.11"]);
        writer.write_all(b"nameserver 192.0.2.12\n").unwrap();
        file::becomes(&[PIN, "192.0.2.11", "192.0.2.12"]);
    });
}

#[test]
fn a_services_access_outlasts_a_claim_and_its_end_under_the_unit() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        machine.sh("chown 989:989 /etc/resolv.conf");
        xattr::set(file::PATH, ACL, &acl_for(&[990])).unwrap();
        let granted = access();
        machine.sh(&write_as(AS_SERVICE, "192.0.2.11"));
        file::becomes(&[PIN, "192.0.2.11"]);
        machine.give_networkmanager("192.0.2.12");
        file::becomes(&[PIN, "192.0.2.12"]);
        assert_eq!(access(), granted);
        machine.sh("systemctl stop resolvkeep");
        networkmanager_has_the_file();
        assert_eq!(access(), granted);
    });
}
