//! Power cuts and slow disks, on real file systems.

use std::os::unix::net::UnixDatagram;

use resolvkeep_lab::{
    fault::{Lack, without},
    *,
};

const PATH: &str = "/run/disk/resolv.conf";
const OLD: &str = "search old.test\nnameserver 192.0.2.7\n";
const FLAGS: &str = "--resolv-conf /run/disk/resolv.conf --state-dir /run/state";
/// Every call that changes the disk, but for a file's creation, which a `write` follows.
const STEPS: [&str; 7] = [
    "write",
    "utimensat",
    "renameat2",
    "linkat",
    "?rename,?renameat",
    "fsync",
    "?unlink,?unlinkat",
];
/// With `-f` the journal reaches the disk and the data does not, which is the worst case.
const CUTS: [&str; 2] = ["shutdown -f", "shutdown"];
/// Runs a command whose every fsync outlasts the scenario.
const ON_A_STALLED_DISK: &str =
    "strace -f -qq -o /dev/null -e trace=fsync -e inject=fsync:delay_enter=600000000";

fn mount_a_disk(file_system: &str) {
    sh(&format!(
        "truncate -s 300M image; mkfs.{file_system} -q image; mkdir /run/disk; mount -o loop image /run/disk"
    ));
}

fn start_afresh(prepare: &str) {
    sh(&format!(
        "cd /run/disk; find . -mindepth 1 -delete; {prepare}; sync -f ."
    ));
}

fn cut_the_power(cut: &str) {
    sh(&format!("xfs_io -x -c '{cut}' /run/disk"));
    // A thread of a process that was killed may take a moment to close its files.
    eventually("the disk is free", || run("umount /run/disk").code == 0);
    sh("rm -rf /run/state; mount -o loop image /run/disk");
}

/// The file as the next daemon has it once it is ready, without our marks.
fn after_the_next_start() -> String {
    let daemon = Daemon::start_as(&format!("resolvkeep run {FLAGS}"));
    let text = file::read_existing(PATH);
    daemon.stop();
    assert_eq!(sh("find /run/disk -name '.*'"), "");
    let lines = text.split_inclusive('\n');
    lines.filter(|line| !line.starts_with('#')).collect()
}

fn pinned(text: &str) -> String {
    format!("nameserver {PIN}\n{text}")
}

/// Returns how many of the cuts left the file empty or torn.
fn cut_at_each_step() -> usize {
    let mut torn = 0;
    for (cut, step) in CUTS
        .into_iter()
        .flat_map(|cut| STEPS.map(|step| (cut, step)))
    {
        for nth in 1.. {
            start_afresh(&format!("printf '{OLD}' > resolv.conf"));
            let write = run(&format!(
                "strace -f -qq -o /dev/null -e 'trace={step}' -e 'inject={step}:error=EIO:signal=KILL:when={nth}' resolvkeep -q apply {FLAGS}"
            ));
            cut_the_power(cut);
            let is_whole = file::read(PATH).ends_with("192.0.2.7\n");
            torn += usize::from(!is_whole);
            // A write that has returned is on disk.
            let was_killed = write.code != 0;
            assert!(
                was_killed || file::read(PATH).contains(PIN),
                "{cut}, after all"
            );
            assert_eq!(after_the_next_start(), pinned(OLD), "{cut} at {step} {nth}");
            assert!(nth < 20, "{write:?}");
            if !was_killed {
                break;
            }
        }
    }
    torn
}

fn no_cut_loses_the_text(file_system: &str) {
    mount_a_disk(file_system);
    assert!(cut_at_each_step() > 0, "no cut did any harm");
    without(Lack::Exchange, cut_at_each_step);
}

#[test]
fn on_ext4_no_cut_loses_the_text() {
    scenario(|_| no_cut_loses_the_text("ext4"));
}

#[test]
fn on_xfs_no_cut_loses_the_text() {
    scenario(|_| no_cut_loses_the_text("xfs"));
}

#[test]
fn with_neither_exchange_nor_hard_links_the_new_file_is_synced_first() {
    scenario(|_| {
        mount_a_disk("xfs");
        let torn = without(Lack::Exchange, || {
            without(Lack::HardLinks, cut_at_each_step)
        });
        assert_eq!(torn, 0);
    });
}

/// The daemon itself, since the end of strace would only let it go on.
fn kill_the_traced(strace: Daemon) {
    sh(&format!("kill -9 $(pgrep -P {})", strace.pid()));
    strace.crash();
}

#[test]
fn a_cut_after_many_unsynced_writes_brings_back_the_last_whole_text() {
    scenario(|_| {
        mount_a_disk("xfs");
        tear_our_file_after(&format!("printf '{OLD}' > resolv.conf"), || {
            for round in 0..30 {
                let config = format!("search = ['round{round}.test']");
                file::put("/etc/resolvkeep/config.toml", config);
                sh(&format!("resolvkeep reload {FLAGS}"));
                assert!(file::read(PATH).contains(&format!("round{round}.test")));
            }
            eventually("the old files are thinned out", || {
                sh("find /run/disk -name '.*'").lines().count() < 20
            });
        });
        file::put("/etc/resolvkeep/config.toml", "");
        assert_eq!(after_the_next_start(), pinned(OLD));
    });
}

/// Leaves an empty file at the path, and what `prepare` made under a temporary name.
fn tear_our_file_after(prepare: &str, more_writes: impl Fn()) {
    let start = || Daemon::start_as(&format!("{ON_A_STALLED_DISK} resolvkeep run {FLAGS}"));
    // The kernel may write a file back by itself, and such a round shows nothing.
    for _ in 0..5 {
        start_afresh(prepare);
        // The second daemon must not clear the first one's old file away too soon.
        kill_the_traced(start());
        let second = start();
        more_writes();
        kill_the_traced(second);
        cut_the_power("shutdown -f");
        if run("grep -rq resolvkeep /run/disk").code == 1 && file::read_existing(PATH).is_empty() {
            return;
        }
    }
    panic!("no cut has left every text of ours unwritten");
}

fn tear_our_file(prepare: &str) {
    tear_our_file_after(prepare, || {});
}

#[test]
fn a_link_comes_back_and_a_later_writers_text_stays() {
    scenario(|_| {
        mount_a_disk("ext4");
        tear_our_file(&format!("printf '{OLD}' > mine; ln -s mine resolv.conf"));
        assert_eq!(after_the_next_start(), pinned(OLD));
        assert_eq!(file::link_target(PATH).as_deref(), Some("mine"));

        tear_our_file(&format!("printf '{OLD}' > resolv.conf"));
        file::put(PATH, "nameserver 192.0.2.8\n");
        assert_eq!(after_the_next_start(), pinned("nameserver 192.0.2.8\n"));
    });
}

#[test]
fn the_old_text_waits_for_a_disk_that_is_still_read_only() {
    scenario(|_| {
        mount_a_disk("ext4");
        tear_our_file(&format!("printf '{OLD}' > resolv.conf"));
        sh("mount -o remount,ro /run/disk");
        let daemon = Daemon::start_as(&format!("resolvkeep run {FLAGS}"));
        daemon.logs("warning: read-only");
        sh("mount -o remount,rw /run/disk");
        eventually("the old text is back", || {
            file::servers_in(&file::read(PATH)) == [PIN, "192.0.2.7"]
        });
        daemon.logs("a power cut has left");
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
