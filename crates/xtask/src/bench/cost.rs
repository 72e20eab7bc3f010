//! Memory, wake-ups and CPU time.

use std::{thread::sleep, time::Duration};

use anyhow::Context;
use resolvkeep_lab::{Host, eventually, file, host::add_profile, process::Signal, sh};

use super::{
    clobber::{CLOBBER, Clobberer},
    peer::{Peer, Usage},
};

pub fn memory(host: &mut Host) -> anyhow::Result<()> {
    println!("Resident memory at the start, after 1,000 clobbers and after 100,000");
    let readings = Peer::Claimed.with(host, |_, process| {
        let clobberer = Clobberer::new()?;
        let mut readings = Vec::new();
        for round in 0..=100_000 {
            if [0, 1000, 100_000].contains(&round) {
                readings.push(Usage::of(process)?.resident_kb);
            }
            // A reload ends a fight, so every clobber is really repaired.
            if round % 50 == 0 {
                process.context("no daemon")?.signal(Signal::SIGHUP);
            }
            clobberer.clobber(CLOBBER)?.context("no repair")?;
        }
        Ok(readings)
    })?;
    println!("  {:<26} {readings:?} kB", Peer::Claimed);
    for peer in [Peer::Repair, Peer::Script] {
        let resident = peer.with(host, |_, process| Ok(Usage::of(process)?.resident_kb))?;
        println!("  {peer:<26} {resident} kB at the start");
    }
    Ok(())
}

pub fn quiet(host: &mut Host) -> anyhow::Result<()> {
    println!(
        "Wake-ups in 20 idle seconds; then CPU time for 10,000 other writes in /etc and reads"
    );
    for peer in [Peer::Claimed, Peer::Floor] {
        let (idle, busy) = peer.with(host, |_, process| {
            // A link that has just come up is still getting its link-local address.
            sleep(Duration::from_secs(5));
            let start = Usage::of(process)?;
            sleep(Duration::from_secs(20));
            let rested = Usage::of(process)?;
            for round in 0..10_000 {
                file::put(format!("/etc/other{}", round % 10), file::text());
            }
            let busy = Usage::of(process)?.cpu - rested.cpu;
            Ok((rested.wake_ups - start.wake_ups, busy))
        })?;
        println!("  {peer:<26} {idle}; {busy:.0?}");
    }
    Ok(())
}

pub fn devices(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    println!("CPU time while 20 and then 200 devices come up, each with its own DNS server");
    for peer in [Peer::Claimed, Peer::Floor].repeat(runs) {
        let few = peer.with(host, |_, process| bring_up(20, process))?;
        let many = peer.with(host, |_, process| bring_up(200, process))?;
        println!(
            "  {peer:<26} {few:.1?}, {many:.1?} ({:.1} x)",
            many.div_duration_f64(few)
        );
    }
    Ok(())
}

fn bring_up(count: usize, process: Option<&resolvkeep_lab::Process>) -> anyhow::Result<Duration> {
    for n in 1..=count {
        let ipv4 =
            format!("method=manual\naddress1=198.18.{n}.2/24\ndns=198.18.{n}.1\ndns-priority=300");
        add_profile(
            &format!("many{n}"),
            &format!("[ipv4]\n{ipv4}\n[ipv6]\nmethod=disabled\n"),
        );
    }
    sh("nmcli connection reload; ip netns add far");
    let before = Usage::of(process)?.cpu;
    // One after another, so that NetworkManager cannot fold many into one rewrite.
    for n in 1..=count {
        sh(&format!(
            "ip link add many{n} type veth peer name p{n} netns far; ip -n far link set p{n} up"
        ));
        eventually("the device is up", || {
            file::read(file::NM_RUNTIME).contains(&format!(" 198.18.{n}.1\n"))
        });
    }
    sleep(Duration::from_secs(2));
    let used = Usage::of(process)?.cpu - before;
    sh("ip netns delete far; rm /etc/NetworkManager/system-connections/many*");
    eventually("the devices are gone", || {
        !file::read(file::NM_RUNTIME).contains("198.18.")
    });
    sh("nmcli connection reload");
    Ok(used)
}
