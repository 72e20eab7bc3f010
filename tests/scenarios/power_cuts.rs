//! What power cuts and slow disks leave behind. `cargo xtask test --vm` makes real cuts.

use std::os::unix::net::UnixDatagram;

use resolvkeep_lab::{
    fault::{Lack, without},
    modelled_disk::{ModelledDisk, Tear},
    power_cut::{OLD, ON_A_STALLED_DISK, PATH, after_the_next_start, kill_the_traced},
    *,
};

#[test]
fn no_cut_that_empties_a_file_loses_the_text() {
    scenario(|_| power_cut::no_cut_loses_the_text(&ModelledDisk::mount(Tear::Empty)));
}

#[test]
fn no_cut_that_leaves_zeros_loses_the_text() {
    scenario(|_| power_cut::no_cut_loses_the_text(&ModelledDisk::mount(Tear::Zeros)));
}

#[test]
fn with_neither_exchange_nor_hard_links_the_new_file_is_synced_first() {
    scenario(|_| {
        let disk = ModelledDisk::mount(Tear::Empty);
        power_cut::with_neither_exchange_nor_hard_links_the_new_file_is_synced_first(&disk);
    });
}

#[test]
fn a_cut_after_many_unsynced_writes_brings_back_the_last_whole_text() {
    scenario(|_| {
        let disk = ModelledDisk::mount(Tear::Empty);
        power_cut::a_cut_after_many_unsynced_writes_brings_back_the_last_whole_text(&disk);
    });
}

#[test]
fn a_link_comes_back_and_a_later_writers_text_stays() {
    scenario(|_| {
        let disk = ModelledDisk::mount(Tear::Empty);
        power_cut::a_link_comes_back_and_a_later_writers_text_stays(&disk);
    });
}

#[test]
fn the_old_text_waits_for_a_disk_that_is_still_read_only() {
    scenario(|_| {
        let disk = ModelledDisk::mount(Tear::Empty);
        power_cut::the_old_text_waits_for_a_disk_that_is_still_read_only(&disk);
    });
}

#[test]
fn a_stalled_fsync_holds_up_no_repair_no_change_and_no_watchdog() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let systemd = UnixDatagram::bind("/run/notify").unwrap();
        let (feed, feeds) = std::sync::mpsc::channel();
        // A socket that nobody reads would soon block the daemon.
        std::thread::spawn(move || {
            let mut message = [0; 512];
            while systemd.recv(&mut message).is_ok() {
                if message.starts_with(b"WATCHDOG=1") && feed.send(()).is_err() {
                    return;
                }
            }
        });
        let daemon = Daemon::start_as(&format!(
            "env NOTIFY_SOCKET=/run/notify WATCHDOG_USEC=4000000 {ON_A_STALLED_DISK} \
             sh -c 'WATCHDOG_PID=$$ exec resolvkeep run'"
        ));
        daemon.takes_role("claimed");
        for round in 2..5 {
            let server = format!("192.0.2.{round}");
            file::rename_in(format!("nameserver {server}\n"));
            file::becomes(&[PIN, &server]);
        }
        host.set_static_dns("dns", "203.0.113.53");
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        while feeds.try_recv().is_ok() {}
        eventually("the watchdog is fed again", || feeds.try_recv().is_ok());
        assert!(file::leftovers().len() > 3);
        kill_the_traced(daemon);
    });
}

#[test]
fn a_failed_fsync_is_reported_and_the_old_text_is_kept() {
    scenario(|_| {
        file::put(file::PATH, OLD);
        let daemon = without(Lack::WorkingDisk, Daemon::start);
        assert!(daemon.warns("sync-failed").contains("Input/output error"));
        assert_eq!(file::servers(), [PIN, "192.0.2.7"]);
        assert_eq!(file::read(format!("/etc/{}", file::leftovers()[0])), OLD);
        daemon.stop();
        without(Lack::WorkingDisk, || run("resolvkeep apply")).exits(1, "sync-failed");
        without(Lack::WorkingDisk, || run("resolvkeep release")).exits(0, "sync-failed");
        sh("resolvkeep apply");
        assert_eq!(file::leftovers(), [""; 0]);
    });
}

#[test]
fn another_users_file_does_not_pass_for_our_old_one() {
    scenario(|_| {
        sh(&format!(
            "mkdir -m 1777 /run/disk; touch {PATH}; cd /run/disk
             {AS_NOBODY} sh -c 'echo nameserver 203.0.113.66 > .resolv.conf.resolvkeep-3fffff-1-1-40-1
               ln -s /etc/passwd .resolv.conf.resolvkeep-3fffff-1-1-40-2'"
        ));
        assert_eq!(after_the_next_start(), format!("nameserver {PIN}\n"));
        assert_eq!(file::link_target(PATH), None);

        // Not even the file's owner may have root make a link.
        sh(&format!(
            ": > {PATH}; chown 65534 {PATH}
             {AS_NOBODY} ln -s /etc/passwd /run/disk/.resolv.conf.resolvkeep-3fffff-1-1-40-2"
        ));
        after_the_next_start();
        assert_eq!(file::link_target(PATH), None);
    });
}

#[test]
fn a_kept_file_gives_no_text_that_is_torn_known_or_a_users() {
    scenario(|_| {
        let later = "nameserver 192.0.2.8\n";
        for (mode, kept, appended) in [
            (0o644, "\0".repeat(OLD.len()), ""),
            (0o644, format!("{OLD}{later}"), later),
            (0o666, "nameserver 203.0.113.66\n".into(), ""),
        ] {
            file::put_with_mode(file::PATH, OLD, mode);
            kill_the_traced(Daemon::start_as(&format!(
                "{ON_A_STALLED_DISK} resolvkeep run"
            )));
            file::put(format!("/etc/{}", file::leftovers()[0]), kept);
            let text = file::text() + appended;
            file::put(file::PATH, &text);
            let _daemon = Daemon::start();
            assert_eq!(file::text(), text);
            file::loses_its_leftovers();
        }
    });
}

#[test]
fn a_restart_leaves_the_flush_to_the_next_daemon() {
    scenario(|_| {
        file::put(file::PATH, OLD);
        let mut strace = Daemon::start_as(&format!(
            "{ON_A_STALLED_DISK} resolvkeep run --keep-on-exit"
        ));
        let pid = sh(&format!("pgrep -P {}", strace.pid()));
        sh(&format!("kill {pid}"));
        eventually("its main thread has ended", || {
            !strace.is_running() || file::read(format!("/proc/{pid}/cmdline")).is_empty()
        });
        drop(strace);
        assert_eq!(file::leftovers().len(), 1);
        let _daemon = Daemon::start();
        file::loses_its_leftovers();
    });
}

#[test]
fn a_late_writers_text_outlasts_the_tearing_of_its_merge() {
    scenario(|_| {
        file::put(file::PATH, OLD);
        let daemon = Daemon::start_as(&format!("{ON_A_STALLED_DISK} resolvkeep run"));
        let first_kept = format!("/etc/{}", file::leftovers()[0]);
        daemon.logs("wrote");
        file::put("/etc/resolvkeep/config.toml", "search = ['new.test']");
        sh("resolvkeep reload");
        kill_the_traced(daemon);
        file::put(first_kept, "nameserver 192.0.2.8\n");
        file::put(file::PATH, "");
        let _daemon = Daemon::start();
        assert_eq!(file::servers(), [PIN, "192.0.2.8"]);
    });
}

#[test]
fn an_old_file_on_a_read_only_disk_goes_with_the_next_write() {
    scenario(|_| {
        file::put(file::PATH, OLD);
        kill_the_traced(Daemon::start_as(&format!(
            "{ON_A_STALLED_DISK} resolvkeep run"
        )));
        sh("mount -o remount,bind,ro /etc");
        let _daemon = Daemon::start();
        throughout("it is there", || file::leftovers().len() == 1);
        sh("mount -o remount,bind,rw /etc");
        file::rename_in(OLD);
        file::loses_its_leftovers();
    });
}
