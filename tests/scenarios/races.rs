//! Other writers aimed at the moment of our repair, and crashes in the middle of it.

use std::{
    fs::{self, File},
    io::Write,
    os::{fd::AsRawFd, unix::fs::FileExt},
    sync::atomic::{AtomicBool, Ordering},
    thread::sleep,
    time::{Duration, Instant},
};

use resolvkeep_lab::*;

use crate::failed_reads::failing_on;

/// A server that no other round uses.
fn server(round: usize, nth: u8) -> String {
    format!("2001:db8:{:x}::{nth}", round + 1)
}

fn line(round: usize, nth: u8) -> String {
    format!("nameserver {}\n", server(round, nth))
}

fn append(text: &str) {
    let mut file = File::options().append(true).open(file::PATH).unwrap();
    file.write_all(text.as_bytes()).unwrap();
}

/// How long after a swap the daemon looks at the old file again.
const HEARD_FOR: Duration = Duration::from_millis(100);

/// Renames a file in, and waits for its repair. Gives that file, and a moment before the swap.
fn have_swapped_out(round: usize) -> (File, Instant) {
    file::put("/etc/next", line(round, 1));
    let old_file = File::open("/etc/next").unwrap();
    let mut before_the_swap = Instant::now();
    fs::rename("/etc/next", file::PATH).unwrap();
    eventually("the file is repaired", || {
        let now = Instant::now();
        let is_repaired = file::servers() == [PIN, &server(round, 1)];
        if !is_repaired {
            before_the_swap = now;
        }
        is_repaired
    });
    (old_file, before_the_swap)
}

/// A path that opens this file again, although it has no name any more.
fn path_of(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Takes the pin out, if it is in. Returns true if it was.
fn undo_a_repair() -> bool {
    let is_repaired = file::text().contains(PIN);
    if is_repaired {
        file::rename_in(line(0, 1));
    }
    is_repaired
}

/// Runs `act` while a rival answers each repair with `answer`.
pub fn with_a_rival(answer: impl Fn() + Sync, act: impl FnOnce() + Send) {
    std::thread::scope(|scope| {
        let act = scope.spawn(act);
        while !act.is_finished() {
            if file::servers().first().is_some_and(|first| first == PIN) {
                answer();
            }
            sleep(Duration::from_millis(1));
        }
    });
}

pub fn start_a_fight(daemon: &Daemon) {
    with_a_rival(
        || file::rename_in(line(0, 1)),
        || daemon.logs("warning: fight: "),
    );
}

/// Sweeps up to `longest`. Most gaps are short, since that is when we are writing.
fn gap(round: usize, longest: Duration) {
    sleep(longest.mul_f64(((round * 37 % 101) as f64 / 100.0).powi(4)));
}

fn race(rounds: usize, play: impl Fn(usize) -> Vec<String>) {
    let daemon = Daemon::start();
    for round in 0..rounds {
        // At this pace the daemon would declare a fight, which a reload puts off.
        if round % 20 == 0 {
            daemon.reload_with("");
        }
        let upstreams = play(round);
        let expected: Vec<_> = [PIN]
            .into_iter()
            .chain(upstreams.iter().map(String::as_str))
            .collect();
        file::becomes(&expected);
    }
    let last = file::read_existing(file::PATH);
    throughout("nothing older comes back", || file::text() == last);
}

#[test]
fn a_script_that_truncates_and_then_appends_loses_no_line() {
    scenario(|_| {
        race(rounds(1000), |round| {
            // Every other script begins with a line that names no server.
            let first = if round % 2 == 0 {
                line(round, 1)
            } else {
                "search a.test\n".into()
            };
            file::put(file::PATH, &first);
            gap(round, Duration::from_millis(50));
            append(&line(round, 2));
            gap(round + 1, Duration::from_millis(2));
            append(&line(round, 3));
            eventually("the first line is there", || file::text().contains(&first));
            (1 + round as u8 % 2..=3)
                .map(|nth| server(round, nth))
                .collect()
        });
    });
}

#[test]
fn a_rename_that_races_ours_is_not_lost() {
    scenario(|_| {
        race(rounds(1000).max(500), |round| {
            for nth in 1..=3 {
                file::rename_in(line(round, nth));
                gap(round + usize::from(nth), Duration::from_millis(3));
            }
            vec![server(round, 3)]
        });
    });
}

/// The rounds take half a second each, so they run on many scratch files at once.
#[test]
fn a_writer_that_holds_the_file_open_loses_no_line() {
    scenario(|_| {
        const FILES: usize = 20;
        let slow_writer = |index| {
            let path = sandbox::scratch().join(format!("{index}/resolv.conf"));
            file::put(&path, "");
            let _daemon =
                Daemon::start_as(&format!("resolvkeep run --resolv-conf {}", path.display()));
            for round in 0..rounds(1000) / FILES {
                let mut writer = File::create(&path).unwrap();
                writer.write_all(line(round, 1).as_bytes()).unwrap();
                sleep(Duration::from_millis(500));
                writer.write_all(line(round, 2).as_bytes()).unwrap();
                drop(writer);
                let expected = [PIN.into(), server(round, 1), server(round, 2)];
                eventually("both lines are pinned", || {
                    file::servers_in(&file::read(&path)) == expected
                });
            }
        };
        std::thread::scope(|scope| {
            for index in 0..FILES {
                scope.spawn(move || slow_writer(index));
            }
        });
    });
}

#[test]
fn a_writer_that_never_closes_is_passed_and_still_heard() {
    scenario(|_| {
        let daemon = Daemon::start();
        let mut writer = File::create(file::PATH).unwrap();
        writer.write_all(line(0, 1).as_bytes()).unwrap();
        file::becomes(&[PIN, &server(0, 1)]);
        daemon.warns("writer-stuck");
        writer.write_all(line(0, 2).as_bytes()).unwrap();
        file::becomes(&[PIN, &server(0, 1), &server(0, 2)]);
        drop(writer);
        daemon.stops_warning("writer-stuck");
    });
}

#[test]
fn a_writer_that_opens_the_old_file_after_the_swap_is_heard() {
    scenario(|_| {
        let daemon = Daemon::start();
        let mut round = 0;
        // A busy machine can make us miss the moment, and such a round shows nothing.
        eventually("a write comes soon enough after the swap", || {
            round += 1;
            let (old_file, before_the_swap) = have_swapped_out(round);
            let mut is_in_time = false;
            daemon.paused_during(|| {
                is_in_time = before_the_swap.elapsed() < HEARD_FOR;
                if is_in_time {
                    file::put(path_of(&old_file), line(round, 2));
                    append(&line(round, 3));
                }
            });
            is_in_time
        });
        file::becomes(&[PIN, &server(round, 2), &server(round, 3)]);
    });
}

#[test]
fn kill_9_at_any_moment_leaves_a_whole_file_and_loses_no_text() {
    scenario(|_| {
        file::put(file::PATH, line(0, 9));
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let crashes = scope.spawn(|| {
                for round in 0..rounds(1000) {
                    let daemon = Daemon::start();
                    let expected = [PIN.into(), server(round.saturating_sub(1), 2)];
                    assert!(
                        round == 0 || file::servers() == expected,
                        "{}",
                        file::text()
                    );
                    file::loses_its_leftovers();
                    file::rename_in(line(round, 1));
                    gap(round, Duration::from_millis(2));
                    file::rename_in(line(round, 2));
                    gap(round * 7, Duration::from_millis(3));
                    daemon.crash();
                }
            });
            while !done.load(Ordering::Relaxed) {
                let text = file::text();
                assert!(
                    text.ends_with('\n')
                        && text.contains("\nnameserver 2001") | text.starts_with("nameserver 2001"),
                    "{text:?}"
                );
                done.store(crashes.is_finished(), Ordering::Relaxed);
                sleep(Duration::from_micros(100));
            }
        });
    });
}

/// The name is `.resolv.conf.resolvkeep-PID-OLD-NEW-SIZE`, with the CRC-32 of each text.
fn temporary_name(pid: u32, old: &str, new: &str) -> String {
    let sum = |text: &str| crc32fast::hash(text.as_bytes());
    format!(
        "/etc/.resolv.conf.resolvkeep-{pid:x}-{:x}-{:x}-{:x}",
        sum(old),
        sum(new),
        new.len()
    )
}

fn pinned(text: &str) -> String {
    format!("# resolvkeep: pinned {PIN}\nnameserver {PIN}\n{text}")
}

#[test]
fn the_next_start_brings_back_only_a_text_that_the_crash_displaced() {
    scenario(|_| {
        let (old, newer) = (line(0, 1), line(0, 2));
        let ours = pinned(&old);
        for (at_path, left_over, expected) in [
            (&old, &ours[..40], 1),
            (&ours, &old, 1),
            (&ours, &newer, 2),
            (&line(0, 3), &newer, 3),
        ] {
            file::put(file::PATH, at_path);
            file::put(temporary_name(0x3f_ffff, &old, &ours), left_over);
            let _daemon = Daemon::start();
            assert_eq!(file::servers(), [PIN, &server(0, expected)]);
            file::loses_its_leftovers();
        }
    });
}

#[test]
fn a_displaced_text_of_whole_pages_comes_back_unless_it_is_cut_short() {
    scenario(|_| {
        let (old, newer) = (line(0, 1), line(0, 2));
        let ours = pinned(&old);
        for (size, last_byte, expected) in [(4096, "\n", 2), (8192, "\n", 2), (4096, "#", 1)] {
            let padding = "#".repeat(size - newer.len() - 1);
            file::put(file::PATH, &ours);
            file::put(
                temporary_name(0x3f_ffff, &old, &ours),
                format!("{newer}{padding}{last_byte}"),
            );
            let _daemon = Daemon::start();
            assert_eq!(file::servers(), [PIN, &server(0, expected)], "{size} bytes");
            file::loses_its_leftovers();
        }
    });
}

#[test]
fn a_displaced_file_that_cannot_be_swapped_back_is_kept() {
    scenario(|_| {
        file::put(file::PATH, line(0, 1));
        // Making this would take a rename too.
        sh("mkdir /run/resolvkeep");
        let lease = format!(":{} ", sh("stat -c %i /etc/resolv.conf").trim());
        std::thread::scope(|scope| {
            // Each look at the lease takes a while, and only the first exchange works.
            let apply = scope.spawn(|| {
                run("strace -f -qq -e trace=fcntl,renameat2 \
                     -e inject=fcntl:delay_exit=200000 -e inject=renameat2:error=EIO:when=2+ \
                     resolvkeep apply")
            });
            eventually("it has the lease", || {
                let is_ours = |lock: &str| lock.contains("LEASE") && lock.contains(&lease);
                file::read("/proc/locks").lines().any(is_ours)
            });
            append(&line(0, 2));
            let calls = apply.join().unwrap().stderr;
            assert!(calls.contains("RENAME_EXCHANGE) = 0"), "{calls}");
        });
        let _daemon = Daemon::start();
        assert_eq!(file::servers(), [PIN, &server(0, 1), &server(0, 2)]);
    });
}

#[test]
fn a_displaced_text_that_cannot_be_read_is_kept_for_the_next_start() {
    scenario(|_| {
        let (old, newer) = (line(0, 1), line(0, 2));
        let ours = pinned(&old);
        let displaced = temporary_name(0x3f_ffff, &old, &ours);
        file::put(file::PATH, &ours);
        file::put(&displaced, &newer);
        let apply = |error| format!("{} resolvkeep apply", failing_on(&displaced, error));
        run(&apply("ENFILE")).exits(1, "read-failed");
        run(&apply("EIO")).exits(0, "Input/output error");
        let _daemon = Daemon::start();
        assert_eq!(file::servers(), [PIN, &server(0, 2)]);
        file::loses_its_leftovers();
    });
}

#[test]
fn what_is_planted_at_our_temporary_name_is_never_written_through() {
    scenario(|_| {
        let daemon = Daemon::start();
        file::put("/etc/victim", "untouched");
        for (round, plant) in ["ln -s", "ln"].into_iter().enumerate() {
            let text = line(round, 1);
            // The daemon numbers its writes, and made the first at its start.
            sh(&format!(
                "{plant} /etc/victim {}-{:x}",
                temporary_name(daemon.pid(), &text, &pinned(&text)),
                round + 2
            ));
            file::rename_in(&text);
            file::becomes(&[PIN, &server(round, 1)]);
            eventually("the name was ours, and is cleared", || {
                file::leftovers().is_empty()
            });
            assert_eq!(file::read("/etc/victim"), "untouched");
        }
    });
}

#[test]
fn a_fight_is_reported_lets_networkmanager_through_and_ends() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        let impose = || file::rename_in(file::text().replace(&format!("nameserver {PIN}\n"), ""));
        with_a_rival(impose, || {
            daemon.warns("fight");
            host.set_static_dns("dns", "203.0.113.53");
            eventually("the new server is in", || {
                file::text().contains("203.0.113.53")
            });
            // On a busy machine the rival can stall, which ends the fight until it is seen again.
            eventually("the log is quiet for a second of the fight", || {
                let lines = daemon.lines_logged();
                sleep(Duration::from_secs(1));
                daemon.lines_logged() == lines && daemon.warning("fight").is_some()
            });
        });
        host.is_pinned_before(&[ROUTER, "203.0.113.53"]);
        daemon.stops_warning("fight");
    });
}

#[test]
fn a_rival_that_answers_late_and_in_two_writes_is_a_fight_too() {
    scenario(|_| {
        let daemon = Daemon::start();
        let answer = || {
            sleep(Duration::from_millis(5));
            file::put(file::PATH, line(0, 1));
            append(&line(0, 2));
        };
        with_a_rival(answer, || daemon.logs("warning: fight: "));
        daemon.stops_warning("fight");
    });
}

#[test]
fn in_a_fight_nothing_but_the_timer_brings_a_repair() {
    scenario(|_| {
        let daemon = Daemon::start();
        start_a_fight(&daemon);
        let started = Instant::now();
        let mut repairs = 0;
        eventually("there were five repairs", || {
            repairs += u32::from(undo_a_repair());
            // Each of these wakes the daemon.
            file::put("/etc/NetworkManager/conf.d/noise.conf", "");
            repairs == 5
        });
        assert!(
            started.elapsed() > Duration::from_secs(1),
            "it did not back off"
        );
    });
}

#[test]
fn a_burst_of_a_hundred_and_then_twenty_a_second_are_no_fight() {
    scenario(|_| {
        let daemon = Daemon::start();
        for round in 0..160 {
            file::put(file::PATH, line(round, 1));
            file::becomes(&[PIN, &server(round, 1)]);
            sleep(Duration::from_millis(if round < 100 { 0 } else { 50 }));
        }
        assert!(!daemon.log().contains("fight"));
    });
}

#[test]
fn a_stop_brings_in_a_stuck_writers_last_line() {
    scenario(|_| {
        let daemon = Daemon::start();
        let mut writer = File::create(file::PATH).unwrap();
        writer.write_all(line(0, 1).as_bytes()).unwrap();
        daemon.warns("writer-stuck");
        writer.write_all(line(0, 2).as_bytes()).unwrap();
        drop(writer);
        daemon.stop();
        assert_eq!(file::servers(), [server(0, 1), server(0, 2)]);
    });
}

#[test]
fn a_stuck_writer_does_not_undo_a_later_one() {
    scenario(|_| {
        let daemon = Daemon::start();
        let mut writer = File::create(file::PATH).unwrap();
        daemon.warns("writer-stuck");
        file::rename_in(line(0, 2));
        file::becomes(&[PIN, &server(0, 2)]);
        writer.write_all(line(0, 1).as_bytes()).unwrap();
        drop(writer);
        daemon.stop();
        assert_eq!(file::servers(), [server(0, 2)]);
    });
}

/// Each try to replace the file finds it open, and changed since it was read.
#[test]
fn in_a_fight_a_writer_that_never_pauses_is_overwritten() {
    scenario(|_| {
        let daemon = Daemon::start();
        start_a_fight(&daemon);
        let writer = File::create("/etc/next").unwrap();
        writer.write_all_at(line(0, 2).as_bytes(), 0).unwrap();
        fs::rename("/etc/next", file::PATH).unwrap();
        let mut count = 0_u64;
        eventually("the pin is in", || {
            let burst = Instant::now();
            while burst.elapsed() < Duration::from_millis(500) {
                count += 1;
                let text = format!("{}# {count}\n", line(0, 2));
                writer.write_all_at(text.as_bytes(), 0).unwrap();
            }
            file::servers() == [PIN, &server(0, 2)]
        });
    });
}

#[test]
fn a_failed_write_in_a_fight_is_reported_and_both_end() {
    scenario(|_| {
        // The other side keeps a way in while /etc is read-only.
        sh("mkdir /run/etc; mount --bind /etc /run/etc");
        let daemon = Daemon::start();
        start_a_fight(&daemon);
        let impose = || {
            file::put("/run/etc/next", line(0, 2));
            fs::rename("/run/etc/next", "/run/etc/resolv.conf").unwrap();
        };
        // The kernel refuses while the daemon has a file open for writing.
        eventually("/etc is read-only", || {
            impose();
            run("mount -o remount,bind,ro /etc").code == 0
        });
        eventually("the failure is reported", || {
            impose();
            daemon.log().contains("failure: read-only: ")
        });
        assert_eq!(file::servers(), [server(0, 2)]);

        sh("mount -o remount,bind,rw /etc");
        file::becomes(&[PIN, &server(0, 2)]);
        daemon.stops_warning("read-only");
        daemon.stops_warning("fight");
    });
}

#[test]
fn writers_that_never_close_cannot_use_up_our_descriptors() {
    scenario(|_| {
        const MOST_OLD_FILES: usize = 256;
        // Hundreds of repairs are quick only without a disk.
        sandbox::mount_new("tmpfs", "/etc", nix::mount::MsFlags::empty(), "mode=755");
        let daemon = Daemon::start();
        let old_files_held = || {
            let descriptors = sh(&format!("ls -l /proc/{}/fd || true", daemon.pid()));
            let is_old_file = |row: &&str| row.contains(" /etc/") && row.ends_with("(deleted)");
            descriptors.lines().filter(is_old_file).count()
        };
        let mut writers = Vec::new();
        let mut add_twenty_writers = || {
            // Keeps a fight from being declared.
            daemon.reload_with("");
            for _ in 0..20 {
                let (old_file, _) = have_swapped_out(writers.len());
                let writer = File::options().append(true).open(path_of(&old_file));
                writers.push(writer.unwrap());
            }
        };
        eventually("the daemon holds all the old files that it may", || {
            add_twenty_writers();
            old_files_held() >= MOST_OLD_FILES
        });
        add_twenty_writers();
        eventually("it holds no more", || old_files_held() <= MOST_OLD_FILES);
    });
}
