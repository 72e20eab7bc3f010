//! A cluster node's thousands of addresses, routes, mounts and devices.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use nix::mount::{MsFlags, umount};
use resolvkeep_lab::{Daemon, Host, Process, eventually_after, file, run, sandbox, sh};

use super::{
    clobber::{CLOBBER, clobber_often, percentile},
    load::repeating,
    peer::{Peer, Usage},
};

const POD_ROUTE: &str = "10.200.0.0/24 dev crowd";
const DEFAULT_ROUTE: &str = "default dev crowd metric 900";
const STORM: Duration = Duration::from_secs(5);

pub fn addresses(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    host.start_bus();
    println!("With \"node-ip\", among so many addresses and as many routes");
    file::put("/etc/resolvkeep/config.toml", "nameservers = ['node-ip']");
    file::put(file::PATH, CLOBBER);
    sh("for link in node crowd; do ip link add $link type veth peer name $link-peer; ip link set $link-peer up; ip link set $link up; done
        ip address add 192.0.2.50/24 dev node; ip route add default via 192.0.2.1");
    for count in [0, 500, 5000] {
        let mut commands = String::new();
        for index in 0..count {
            let (high, low) = (index / 250, index % 250);
            commands += &format!("address replace 10.1.{high}.{low}/32 dev crowd\n");
            commands += &format!("route replace 10.2.{high}.{low}/32 dev crowd\n");
        }
        file::put("/run/commands", commands);
        sh("ip -batch /run/commands");
        for _ in 0..runs {
            measure_a_crowded_host(count)?;
        }
    }
    Ok(())
}

fn measure_a_crowded_host(count: usize) -> anyhow::Result<()> {
    let daemon = Daemon::start();
    let pod_route = cpu_for_one_change(&daemon, POD_ROUTE)?;
    let default_route = cpu_for_one_change(&daemon, DEFAULT_ROUTE)?;
    let flap = || {
        sh(&format!(
            "ip route add {DEFAULT_ROUTE}; sleep 0.02; ip route del {DEFAULT_ROUTE}; sleep 0.02"
        ));
    };
    let repairs = repeating(flap, || clobber_often(100, CLOBBER))?;
    println!(
        "  {count:>4}: a pod's route {pod_route:.2?}, a default route {default_route:.2?}; \
         repairs while that flaps: median {:.0?}, p95 {:.0?}",
        percentile(&repairs, 50),
        percentile(&repairs, 95),
    );
    if count == 5000 {
        let pods = storm_of(POD_ROUTE, &daemon)?;
        let defaults = storm_of(DEFAULT_ROUTE, &daemon)?;
        let resident = Usage::of(Some(&daemon))?.resident_kb;
        println!(
            "        storms: pods' routes {pods:.2}%, default routes {defaults:.2}%; then {resident} kB"
        );
    }
    daemon.stop();
    Ok(())
}

fn cpu_for_one_change(daemon: &Process, route: &str) -> anyhow::Result<Duration> {
    // Long enough for the daemon's pacing not to fold two changes into one.
    let rest = || sleep(Duration::from_millis(1200));
    rest();
    let before = Usage::of(Some(daemon))?.cpu;
    for verb in ["add", "del"] {
        sh(&format!("ip route {verb} {route}"));
        rest();
    }
    Ok((Usage::of(Some(daemon))?.cpu - before) / 2)
}

fn storm_of(route: &str, daemon: &Process) -> anyhow::Result<f64> {
    file::put(
        "/run/commands",
        format!("route add {route}\nroute del {route}\n").repeat(2000),
    );
    percent_of_a_core(Some(daemon), || drop(sh("ip -batch /run/commands")))
}

fn percent_of_a_core(process: Option<&Process>, storm: impl Fn() + Sync) -> anyhow::Result<f64> {
    repeating(storm, || {
        let (before, started) = (Usage::of(process)?.cpu, Instant::now());
        sleep(STORM);
        Ok(100.0 * (Usage::of(process)?.cpu - before).div_duration_f64(started.elapsed()))
    })
}

pub fn mounts(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    println!("An unbroken storm of mounts, beside 2,000 that stay");
    let mount = |path: &str| sandbox::mount_new("tmpfs", path, MsFlags::empty(), "");
    for index in 0..2000 {
        std::fs::create_dir_all(format!("/run/mounts/{index}"))?;
        mount(&format!("/run/mounts/{index}"));
    }
    std::fs::create_dir("/run/storm")?;
    let storm = || {
        mount("/run/storm");
        if let Err(error) = umount("/run/storm") {
            eprintln!("cannot unmount: {error}");
        }
    };
    for _ in 0..runs {
        let share = Peer::Claimed.with(host, |_, process| percent_of_a_core(process, storm))?;
        println!("  {:<26} {share:.2}% of a core", Peer::Claimed);
    }
    Ok(())
}

pub fn dispatch(host: &mut Host) -> anyhow::Result<()> {
    const PATIENCE: Duration = Duration::from_secs(600);
    println!(
        "`dispatch` starts beside 4,000 devices that are up, and that NetworkManager does not manage"
    );
    let mut commands = String::new();
    for index in 0..2000 {
        commands += &format!("link add pod{index}a type veth peer name pod{index}b\n");
        commands += &format!("link set pod{index}a up\nlink set pod{index}b up\n");
    }
    file::put("/run/commands", commands);
    sh("ip -batch /run/commands");
    host.configure_nm("[keyfile]\nunmanaged-devices=interface-name:pod*");
    host.plug_in();
    host.start_bus();
    let nm = Process::start("NetworkManager --debug");
    eventually_after(PATIENCE, "NetworkManager has a lease, and answers", || {
        file::read(file::NM_RUNTIME).contains("nameserver")
            && run("dbus-send --system --print-reply --reply-timeout=500 --dest=org.freedesktop.NetworkManager / org.freedesktop.DBus.Introspectable.Introspect").code == 0
    });

    let script = "#!/bin/sh\ntest $2 != up || touch /run/is-up\n";
    file::put_with_mode("/etc/resolvkeep/dispatcher.d/10-up", script, 0o755);
    let (before, started) = (Usage::of(Some(&nm))?.resident_kb, Instant::now());
    let dispatch = Process::start("resolvkeep dispatch");
    eventually_after(PATIENCE, "the script has run", || {
        file::exists("/run/is-up")
    });
    let usage = Usage::of(Some(&dispatch))?;
    println!(
        "  its first `up` after {:.1?}; {} kB at its peak, then {} kB; NetworkManager {before} kB, then {} kB",
        started.elapsed(),
        usage.peak_kb,
        usage.resident_kb,
        Usage::of(Some(&nm))?.resident_kb,
    );
    Ok(())
}
