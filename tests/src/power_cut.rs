//! The stories of power cuts. They are told twice: by the scenarios on a disk whose torn files are
//! written directly, and by `cargo xtask test --vm` on real file systems.

use crate::{
    Daemon, PIN, eventually,
    fault::{Lack, without},
    file, run, sh,
};

/// Where a [`Disk`] is mounted.
pub const FOLDER: &str = "/run/disk";
pub const PATH: &str = "/run/disk/resolv.conf";
pub const OLD: &str = "search old.test\nnameserver 192.0.2.7\n";
/// strace's lines for the calls that succeeded in the write before a cut. Every fsync is there.
pub const CALLS: &str = "/run/calls";
/// Runs a command whose every fsync outlasts the story.
pub const ON_A_STALLED_DISK: &str =
    "strace -f -qq -o /dev/null -e trace=fsync -e inject=fsync:delay_enter=600000000";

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

/// What reaches the disk of all that was not synced.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// The names of files and not their data, which is the worst case.
    KeepsTheJournal,
    KeepsNothing,
}

pub trait Disk: Sync {
    /// Makes all that is in [`FOLDER`] durable.
    fn sync(&self);
    /// Leaves in [`FOLDER`] what a boot would find after this cut.
    fn cut_the_power(&self, cut: Cut);
}

pub fn no_cut_loses_the_text(disk: &impl Disk) {
    assert!(cut_at_each_step(disk) > 0, "no cut did any harm");
    without(Lack::Exchange, || cut_at_each_step(disk));
}

pub fn with_neither_exchange_nor_hard_links_the_new_file_is_synced_first(disk: &impl Disk) {
    let torn = without(Lack::Exchange, || {
        without(Lack::HardLinks, || cut_at_each_step(disk))
    });
    assert_eq!(torn, 0);
}

pub fn a_cut_after_many_unsynced_writes_brings_back_the_last_whole_text(disk: &impl Disk) {
    tear_our_file_after(disk, &format!("printf '{OLD}' > resolv.conf"), || {
        for round in 0..30 {
            let config = format!("search = ['round{round}.test']");
            file::put("/etc/resolvkeep/config.toml", config);
            sh("resolvkeep reload --state-dir /run/state");
            assert!(file::read(PATH).contains(&format!("round{round}.test")));
        }
        eventually("the old files are thinned out", || {
            sh("find /run/disk -name '.*'").lines().count() < 20
        });
    });
    file::put("/etc/resolvkeep/config.toml", "");
    assert_eq!(after_the_next_start(), pinned(OLD));
}

pub fn a_link_comes_back_and_a_later_writers_text_stays(disk: &impl Disk) {
    let link = format!("printf '{OLD}' > mine; ln -s mine resolv.conf");
    tear_our_file(disk, &link);
    assert_eq!(after_the_next_start(), pinned(OLD));
    assert_eq!(file::link_target(PATH).as_deref(), Some("mine"));

    tear_our_file(disk, &format!("printf '{OLD}' > resolv.conf"));
    file::put(PATH, "nameserver 192.0.2.8\n");
    assert_eq!(after_the_next_start(), pinned("nameserver 192.0.2.8\n"));
}

pub fn the_old_text_waits_for_a_disk_that_is_still_read_only(disk: &impl Disk) {
    tear_our_file(disk, &format!("printf '{OLD}' > resolv.conf"));
    sh("mount -o remount,ro /run/disk");
    let daemon = Daemon::start_as(&format!("resolvkeep run {FLAGS}"));
    daemon.logs("failure: read-only");
    sh("mount -o remount,rw /run/disk");
    eventually("the old text is back", || {
        file::servers_in(&file::read(PATH)) == [PIN, "192.0.2.7"]
    });
    daemon.logs("a power cut has left");
}

/// The file as the next daemon has it once it is ready, without our marks.
pub fn after_the_next_start() -> String {
    let daemon = Daemon::start_as(&format!("resolvkeep run {FLAGS}"));
    let text = file::read_existing(PATH);
    daemon.stop();
    assert_eq!(sh("find /run/disk -name '.*'"), "");
    let lines = text.split_inclusive('\n');
    lines.filter(|line| !line.starts_with('#')).collect()
}

/// The daemon itself, since the end of strace would only let it go on.
pub fn kill_the_traced(strace: Daemon) {
    sh(&format!("kill -9 $(pgrep -P {})", strace.pid()));
    strace.crash();
}

fn pinned(text: &str) -> String {
    format!("nameserver {PIN}\n{text}")
}

fn start_afresh(disk: &impl Disk, prepare: &str) {
    sh(&format!(
        ": > {CALLS}; cd /run/disk; find . -mindepth 1 -delete; {prepare}"
    ));
    disk.sync();
}

fn cut_and_boot(disk: &impl Disk, cut: Cut) {
    disk.cut_the_power(cut);
    sh("rm -rf /run/state");
}

/// Returns how many of the cuts left the file empty or torn.
fn cut_at_each_step(disk: &impl Disk) -> usize {
    let mut torn = 0;
    for (cut, step) in [Cut::KeepsTheJournal, Cut::KeepsNothing]
        .into_iter()
        .flat_map(|cut| STEPS.map(|step| (cut, step)))
    {
        for nth in 1.. {
            start_afresh(disk, &format!("printf '{OLD}' > resolv.conf"));
            let write = run(&format!(
                "strace -f -qq -y -z -o {CALLS} -e 'trace=fsync,{step}' \
                 -e 'inject={step}:error=EIO:signal=KILL:when={nth}' resolvkeep -q apply {FLAGS}"
            ));
            cut_and_boot(disk, cut);
            let is_whole = file::read(PATH).ends_with("192.0.2.7\n");
            torn += usize::from(!is_whole);
            // A write that has returned is on disk.
            let was_killed = write.code != 0;
            assert!(
                was_killed || file::read(PATH).contains(PIN),
                "{cut:?}, after all"
            );
            let text = after_the_next_start();
            assert_eq!(text, pinned(OLD), "{cut:?} at {step} {nth}");
            assert!(nth < 20, "{write:?}");
            if !was_killed {
                break;
            }
        }
    }
    torn
}

/// Leaves an empty file at the path, and what `prepare` made under a temporary name.
fn tear_our_file_after(disk: &impl Disk, prepare: &str, more_writes: impl Fn()) {
    let start = || Daemon::start_as(&format!("{ON_A_STALLED_DISK} resolvkeep run {FLAGS}"));
    // The kernel may write a file back by itself, and such a round shows nothing.
    for _ in 0..5 {
        start_afresh(disk, prepare);
        // The second daemon must not clear the first one's old file away too soon.
        kill_the_traced(start());
        let second = start();
        more_writes();
        kill_the_traced(second);
        cut_and_boot(disk, Cut::KeepsTheJournal);
        if run("grep -rq resolvkeep /run/disk").code == 1 && file::read_existing(PATH).is_empty() {
            return;
        }
    }
    panic!("no cut has left every text of ours unwritten");
}

fn tear_our_file(disk: &impl Disk, prepare: &str) {
    tear_our_file_after(disk, prepare, || {});
}
