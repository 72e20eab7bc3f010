//! A hostile file system, an old kernel, and strange things at the path.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::SystemTime,
};

use nix::mount::MsFlags;
use resolvkeep_lab::{
    fault::{Lack, set_immutable, without},
    *,
};

const UPSTREAM: &str = "nameserver 192.0.2.1\n";

#[track_caller]
fn is_reported_once_and_mended(code: &str, cure: &str, end_the_cause: impl FnOnce()) {
    let daemon = Daemon::start_as("resolvkeep -v run");
    assert!(daemon.warns(code).contains(cure));
    let passes = || daemon.log().matches("looking again").count();
    let before = passes();
    eventually("it has tried again twice", || {
        daemon.log().matches("after a timer").count() > 3
    });
    assert!(passes() < before + 20, "it spins");
    assert_eq!(file::text(), UPSTREAM);
    end_the_cause();
    file::becomes(&[PIN, ROUTER]);
    daemon.stops_warning(code);
    assert_eq!(daemon.log().matches(&format!(": {code}: ")).count(), 1);
    file::loses_its_leftovers();
}

#[test]
fn a_full_disk() {
    scenario(|_| {
        sandbox::mount_new("tmpfs", "/etc", MsFlags::empty(), "size=64k");
        file::put(file::PATH, UPSTREAM);
        fs::write("/etc/filler", [1; 1 << 17]).unwrap_err();
        is_reported_once_and_mended("disk-full", "free space", || {
            sh("rm /etc/filler");
        });
    });
}

#[test]
fn a_read_only_etc() {
    scenario(|_| {
        file::put(file::PATH, UPSTREAM);
        sh("mount -o remount,bind,ro /etc");
        is_reported_once_and_mended("read-only", "read-write", || {
            sh("mount -o remount,bind,rw /etc");
        });
    });
}

#[test]
fn an_immutable_file() {
    scenario(|_| {
        sandbox::mount_new("tmpfs", "/etc", MsFlags::empty(), "");
        file::put(file::PATH, UPSTREAM);
        set_immutable(file::PATH, true);
        is_reported_once_and_mended("immutable", "chattr", || set_immutable(file::PATH, false));
    });
}

#[test]
fn a_bind_mount_is_written_in_place_and_watched() {
    scenario(|_| {
        let daemon = Daemon::start();
        file::put("/run/outside/resolv.conf", UPSTREAM);
        sandbox::bind("/run/outside/resolv.conf", file::PATH);
        file::becomes(&[PIN, ROUTER]);
        for server in ["192.0.2.2", "192.0.2.3"] {
            file::put("/run/outside/resolv.conf", format!("nameserver {server}\n"));
            file::becomes(&[PIN, server]);
        }
        assert!(daemon.warning("mount-point").is_some());
        daemon.stop();
        assert_eq!(
            file::read("/run/outside/resolv.conf"),
            "nameserver 192.0.2.3\n"
        );
    });
}

#[test]
fn mode_owner_and_label_are_put_right_under_any_umask() {
    scenario(|_| {
        let _daemon = Daemon::start_as("sh -c 'umask 077; exec resolvkeep run'");
        let access = |path| sh(&format!("stat -c '%a %u %g' {path}"));
        assert_eq!(access(file::PATH), "644 0 0");
        assert_eq!(access(file::UPSTREAM_CONF), "644 0 0");
        assert_eq!(access("/run/resolvkeep"), "755 0 0");

        file::put_with_mode("/etc/new", format!("nameserver {PIN}\n{UPSTREAM}"), 0o600);
        xattr::set(
            "/etc/new",
            "security.selinux",
            b"system_u:object_r:etc_t:s0\0",
        )
        .unwrap();
        sh("chown 65534:65534 /etc/new; mv /etc/new /etc/resolv.conf");
        eventually("the access is right", || access(file::PATH) == "644 0 0");
        let label = xattr::get(file::PATH, "security.selinux").unwrap().unwrap();
        assert_eq!(label, b"system_u:object_r:net_conf_t:s0\0");

        sh("chmod 600 /etc/resolv.conf");
        eventually("a chmod is undone", || access(file::PATH) == "644 0 0");
    });
}

#[test]
fn a_repair_has_a_later_mtime_than_what_it_replaced() {
    scenario(|_| {
        let _daemon = Daemon::start();
        for round in 0..50 {
            file::put("/etc/new", UPSTREAM);
            let theirs = fs::File::open("/etc/new").unwrap();
            if round == 0 {
                theirs
                    .set_modified(SystemTime::now() + std::time::Duration::from_secs(3600))
                    .unwrap();
            }
            // A stat before the rename would make the kernel use a finer clock, and hide a tie.
            fs::rename("/etc/new", file::PATH).unwrap();
            file::becomes(&[PIN, ROUTER]);
            let ours = fs::metadata(file::PATH).unwrap();
            assert!(ours.modified().unwrap() > theirs.metadata().unwrap().modified().unwrap());
        }
    });
}

#[test]
fn each_fallback_works_and_is_reported() {
    scenario(|_| {
        for (lack, code, words) in [
            (Lack::Exchange, "safeguard-missing", "RENAME_EXCHANGE"),
            (Lack::Leases, "safeguard-missing", "leases"),
            (Lack::InotifyInstances, "no-inotify", "inotify"),
            (Lack::InotifyWatches, "no-inotify", "inotify"),
        ] {
            sh("rm -rf /etc/resolv.conf /run/resolvkeep");
            let daemon = without(lack, Daemon::start);
            file::becomes(&[PIN]);
            for server in ["192.0.2.2", "192.0.2.3"] {
                file::rename_in(format!("nameserver {server}\n"));
                file::becomes(&[PIN, server]);
            }
            assert!(daemon.warns(code).contains(words));
            daemon.stop();
            assert!(file::servers() == ["192.0.2.3"] && file::leftovers().is_empty());
        }
    });
}

#[test]
fn an_overflowed_queue_loses_no_repair() {
    scenario(|_| {
        let daemon = Daemon::start();
        let capacity: usize = sh("cat /proc/sys/fs/inotify/max_queued_events")
            .parse()
            .unwrap();
        // The daemon logs its start before it watches. This repair comes after.
        file::rename_in("nameserver 192.0.2.2\n");
        file::becomes(&[PIN, "192.0.2.2"]);
        daemon.paused_during(|| {
            let noise = ["/etc/a", "/etc/b"].map(|path| fs::File::create(path).unwrap());
            for round in 0..capacity + 1000 {
                noise[round % 2].set_modified(SystemTime::now()).unwrap();
            }
            file::rename_in(UPSTREAM);
        });
        file::becomes(&[PIN, ROUTER]);
        daemon.warns("events-lost");
    });
}

#[test]
fn a_flood_of_events_for_other_files_stops_no_repair() {
    scenario(|_| {
        let daemon = Daemon::start();
        let is_over = Arc::new(AtomicBool::new(false));
        let flood = std::thread::spawn({
            let is_over = is_over.clone();
            // The kernel would merge equal events in a row.
            let noise = ["/etc/a", "/etc/b"].map(|path| fs::File::create(path).unwrap());
            move || {
                while !is_over.load(Ordering::Relaxed) {
                    for file in &noise {
                        file.set_modified(SystemTime::now()).unwrap();
                    }
                }
            }
        });
        for server in ["192.0.2.2", "192.0.2.3", "192.0.2.4"] {
            // A new directory on the way to a watched path has the watches renewed.
            sh("rm -rf /etc/systemd/resolved.conf.d; mkdir -p /etc/systemd/resolved.conf.d");
            file::rename_in(format!("nameserver {server}\n"));
            file::becomes(&[PIN, server]);
        }
        is_over.store(true, Ordering::Relaxed);
        flood.join().unwrap();
        daemon.stops_warning("no-inotify");
        file::rename_in(UPSTREAM);
        file::becomes(&[PIN, ROUTER]);
    });
}

#[test]
fn removed_runtime_folders_are_picked_up_again() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let daemon = Daemon::claiming();
        for server in ["203.0.113.53", "203.0.113.54"] {
            // NetworkManager may be writing there.
            eventually("they are removed", || {
                run("rm -r /run/resolvkeep /run/NetworkManager").code == 0
            });
            eventually("the claim is back", || file::exists(file::DROP_IN));
            host.set_static_dns("dns", server);
            host.is_pinned_before(&[ROUTER, server]);
            daemon.takes_role("claimed");
            run("resolvkeep run").exits(1, "already running");
        }
    });
}

#[test]
fn a_state_folder_that_cannot_be_made_stops_no_repair() {
    scenario(|_| {
        file::put("/run/resolvkeep", "in the way");
        file::put(file::PATH, UPSTREAM);
        let daemon = Daemon::start();
        file::becomes(&[PIN, ROUTER]);
        daemon.logs("state-unwritable");
        sh("rm /run/resolvkeep");
        daemon.takes_role("repairing");
    });
}

#[test]
fn strange_things_at_the_path_are_named_and_left() {
    scenario(|_| {
        let daemon = Daemon::start();
        for (make, named) in [
            ("mkfifo new", "a FIFO"),
            ("rm resolv.conf; mkdir new", "a folder"),
            ("mknod new c 1 5", "a device"),
            ("rm resolv.conf; ln -s resolv.conf new", "a loop"),
            ("ln -s /dev/zero new", "a device"),
            ("yes '# x' | head -c 1048577 > new", "over 1 MiB"),
        ] {
            let old_lines = daemon.lines_logged();
            sh(&format!("cd /etc; {make}; mv -T new resolv.conf"));
            let inode = || fs::symlink_metadata(file::PATH).unwrap().ino();
            let before = inode();
            assert!(daemon.warns("file-unusable").contains(named));
            daemon.logs_after(old_lines, named);
            for command in ["check", "status", "apply --state-dir s", "apply --dry-run"] {
                run(&format!("resolvkeep {command}")).exits(1, named);
            }
            assert_eq!(inode(), before);
            sh("rm -r /etc/resolv.conf");
            file::becomes(&[PIN]);
            daemon.stops_warning("file-unusable");
        }
    });
}

#[test]
fn control_characters_are_escaped_everywhere() {
    scenario(|_| {
        let daemon = Daemon::start();
        file::rename_in(b"nameserver fe80::1%e\x1b[2J\"\\\xff\n nameserver \x07\n");
        daemon.warns("line-skipped");
        let outputs = [
            "status",
            "status --format json",
            "status --format prometheus",
            "apply --dry-run --nameserver ::1",
        ]
        .map(|command| run(&format!("resolvkeep {command}")).stdout);
        for output in outputs.iter().chain([&daemon.log()]) {
            assert!(output.contains("u{1b}[2J"), "{output}");
            assert!(
                !output.contains(|character: char| character.is_control() && character != '\n'),
                "{output:?}"
            );
        }
        assert!(
            outputs[2].contains(r#"address="fe80::1%e\\u{1b}[2J\"\\\\xff"} 1"#),
            "{}",
            outputs[2]
        );
    });
}

#[test]
fn the_pin_works_in_files_as_people_save_them() {
    scenario(|host| {
        host.start_resolver();
        let utf16 = format!("\u{feff}{UPSTREAM}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for (text, why) in [
            (b"nameserver 192.0.2.1\r\n".to_vec(), "CRLF"),
            (format!("\u{feff}{UPSTREAM}").into(), "BOM"),
            (utf16, "UTF-16"),
            (format!("  {UPSTREAM}").into(), "indented"),
            (UPSTREAM.to_uppercase().into(), "capital"),
        ] {
            file::rename_in(&text);
            let daemon = Daemon::start();
            let warning = daemon.warns("line-skipped");
            assert!(
                warning.starts_with("line 3 ") && warning.contains(why),
                "{warning}"
            );
            assert!(file::text().contains("\nnameserver 127.0.0.1\n") && dns::resolves(API_INT));
            daemon.stop();
            assert_eq!(fs::read(file::PATH).unwrap(), text);
            sh("rm /run/resolvkeep/*");
        }
    });
}

#[test]
fn the_local_resolver_keeps_its_upstreams_while_the_file_is_unusable() {
    scenario(|_| {
        file::put(file::PATH, UPSTREAM);
        let daemon = Daemon::start();
        sh("mkfifo /etc/new; mv /etc/new /etc/resolv.conf");
        daemon.logs("file-unusable");
        assert_eq!(file::servers_in(&file::read(file::UPSTREAM_CONF)), [ROUTER]);
    });
}
