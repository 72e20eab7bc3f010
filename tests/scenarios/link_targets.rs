//! Where only root controls a link's target, the link stays and we pin the target.

use resolvkeep_lab::*;

const TARGET: &str = "/etc/mine.conf";
const MINE: &str = "192.0.2.77";
const BY_HAND: &str = "nameserver 192.0.2.77\n";

fn link_to_my_file() {
    file::put(TARGET, BY_HAND);
    sh("ln -s mine.conf /etc/resolv.conf");
}

#[track_caller]
fn the_link_leads_to(target: &str) {
    assert_eq!(file::link_target(file::PATH).as_deref(), Some(target));
}

#[test]
fn each_edit_lands_in_the_target_and_the_link_stays() {
    scenario(|host| {
        link_to_my_file();
        host.boot();
        let daemon = Daemon::start();
        host.is_pinned_before(&[MINE]);
        let mut expected = BY_HAND.to_owned();
        for round in 0..25 {
            let line = format!("options attempts:{round}");
            match round % 4 {
                0 => drop(sh(&format!("echo {line} >> /etc/resolv.conf"))),
                1 => file::add_line_with_vim(TARGET, &line),
                _ => file::add_line_with_vim(file::PATH, &line),
            }
            expected += &format!("{line}\n");
            eventually("the edit is there, behind the pin", || {
                file::read(TARGET).ends_with(&expected) && file::servers() == [PIN, MINE]
            });
            the_link_leads_to("mine.conf");
        }
        assert!(!file::exists(file::DROP_IN));
        daemon.stop();
        the_link_leads_to("mine.conf");
        assert_eq!(file::read(TARGET), expected);
        assert_eq!(sh("ls -A /etc | grep resolvkeep- || true"), "");
    });
}

#[test]
fn the_target_keeps_its_mode_and_group_and_is_reported_as_right() {
    scenario(|host| {
        host.start_resolver();
        link_to_my_file();
        sh("chgrp 7 /etc/mine.conf; chmod 444 /etc/mine.conf");
        run("resolvkeep check").exits(1, "pin-not-first");
        sh("resolvkeep apply; resolvkeep check");
        assert_eq!(file::servers(), [PIN, MINE]);
        the_link_leads_to("mine.conf");
        assert_eq!(sh("stat -c '%a %g' /etc/mine.conf"), "444 7");
        sh("resolvkeep release");
        assert_eq!(file::read(TARGET), BY_HAND);
    });
}

#[test]
fn a_target_that_the_link_leaves_loses_our_lines() {
    scenario(|_| {
        link_to_my_file();
        file::put("/run/other.conf", "nameserver 192.0.2.21\n");
        let daemon = Daemon::start();
        file::becomes(&[PIN, MINE]);

        sh("ln -s /run/other.conf /etc/step; ln -sfn step /etc/resolv.conf");
        file::becomes(&[PIN, "192.0.2.21"]);
        eventually("the first is clean", || file::read(TARGET) == BY_HAND);
        eventually("the second is on record", || {
            file::read("/run/resolvkeep/pinned-target") == "/run/other.conf"
        });

        daemon.crash();
        file::rename_in("nameserver 192.0.2.11\n");
        sh("resolvkeep release");
        assert_eq!(file::read("/run/other.conf"), "nameserver 192.0.2.21\n");
    });
}

#[test]
fn a_networkmanager_that_writes_through_the_link_is_claimed() {
    scenario(|host| {
        host.default_rc_manager("file");
        link_to_my_file();
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        let reader = Reader::start();
        host.set_static_dns("dns", "203.0.113.53");
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        reader.never_failed();
        sh("echo options ndots:3 >> /etc/resolv.conf");
        daemon.stop();
        the_link_leads_to("mine.conf");
        throughout("the edit stays", || {
            file::servers() == [ROUTER, "203.0.113.53"] && file::text().ends_with("ndots:3\n")
        });
    });
}

#[test]
fn a_target_that_a_user_can_reach_is_never_written() {
    scenario(|_| {
        let _daemon = Daemon::start();
        for (round, loosen) in [
            "chown 65534 way",
            "chmod 1777 way/in",
            "chmod 664 way/in/file",
            "mv way/in way/real; ln -s real way/in; chmod 1777 way",
        ]
        .into_iter()
        .enumerate()
        {
            let (folder, server) = (format!("/run/{round}"), format!("192.0.2.1{round}"));
            let target = format!("{folder}/way/in/file");
            file::put(&target, format!("nameserver {server}\n"));
            sh(&format!(
                "cd {folder}; {loosen}; ln -sfn {target} /etc/resolv.conf"
            ));
            file::becomes(&[PIN, &server]);
            assert_eq!(
                file::read(&target),
                format!("nameserver {server}\n"),
                "{loosen}"
            );
        }
    });
}

#[test]
fn a_target_that_cannot_be_written_gets_a_stand_in() {
    scenario(|_| {
        file::put("/run/fixed/resolv.conf", BY_HAND);
        sh(
            "mount --bind -o ro /run/fixed /run/fixed; ln -s /run/fixed/resolv.conf /etc/resolv.conf",
        );
        let daemon = Daemon::start();
        file::becomes(&[PIN, MINE]);
        daemon.stop();
        the_link_leads_to("/run/fixed/resolv.conf");
    });
}

#[test]
fn a_torn_target_is_brought_back() {
    scenario(|_| {
        link_to_my_file();
        let (old_sum, new_sum) = (crc32fast::hash(BY_HAND.as_bytes()), 1);
        sh(&format!(
            "cd /etc; mv mine.conf .mine.conf.resolvkeep-3fffff-{old_sum:x}-{new_sum}-60; : > mine.conf"
        ));
        let _daemon = Daemon::start();
        file::becomes(&[PIN, MINE]);
        the_link_leads_to("mine.conf");
        file::loses_its_leftovers();
    });
}

#[test]
fn the_units_sandbox_reaches_a_target_under_var() {
    systemd_scenario(|host| {
        let link = format!(
            "printf '{BY_HAND}' > var/lib/mine.conf; ln -s /var/lib/mine.conf etc/resolv.conf"
        );
        let machine = crate::units::boot_with_resolvkeep(host, &link);
        file::becomes(&[PIN, MINE]);
        the_link_leads_to("/var/lib/mine.conf");
        machine.sh("systemctl stop resolvkeep");
        assert_eq!(file::text(), BY_HAND);
    });
}
