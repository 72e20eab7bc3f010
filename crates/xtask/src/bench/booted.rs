//! Repairs on an idle and a busy disk. Each peer is a unit, on a host that systemd has booted.

use std::{
    fs,
    thread::sleep,
    time::{Duration, Instant},
};

use resolvkeep_lab::{
    Host, Machine, PIN, ROUTER, Reader, file, machine::ROOT, reader::Tally, sandbox, sh,
};

use super::{
    clobber::{CLOBBER, Clobberer, percentile, stock, warm},
    floor::TEMPORARY_PREFIX,
    load::Disk,
    speed::failed_percent,
};

const PEERS: [&str; 3] = ["floor.service", "resolvkeep.service", "sed.path"];
/// What an admin would build in our place.
const PATH_UNIT: &str = "[Path]\nPathChanged=/etc/resolv.conf\nTriggerLimitBurst=0\n";
const SED_UNIT: &str = "[Unit]\nStartLimitIntervalSec=0\n[Service]\nType=oneshot\n\
    ExecStart=/bin/sh -c 'grep -qx \"nameserver 127.0.0.1\" /etc/resolv.conf || \
    sed -i \"1i nameserver 127.0.0.1\" /etc/resolv.conf'\n";
/// The peers take turns, so that all meet the same moods of the disk.
const TURNS: usize = 10;
/// More in a row would be a fight.
const CLOBBERS_IN_A_TURN: usize = 100;

pub fn latency(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    println!("From a clobber to a right file: 1,000 in a run, and 100 for the path unit");
    let machine = boot(host)?;
    for disk in [Disk::Idle, Disk::Busy] {
        let mut of_all_runs = PEERS.map(|_| Vec::new());
        for run in 1..=runs {
            let mut files = stock(PEERS.len() * TURNS * CLOBBERS_IN_A_TURN, CLOBBER)?;
            let mut samples = PEERS.map(|_| Vec::new());
            disk.during(|| {
                for _ in 0..TURNS {
                    for (peer, samples) in PEERS.into_iter().zip(&mut samples) {
                        samples.extend(with(&machine, peer, || time_repairs(peer, &mut files))?);
                    }
                }
                anyhow::Ok(())
            })?;
            print_percentiles(&format!("{disk:?}, run {run}"), &samples);
            for (all, samples) in of_all_runs.iter_mut().zip(samples) {
                all.extend(samples);
            }
        }
        print_percentiles(&format!("{disk:?}, all runs"), &of_all_runs);
    }
    Ok(())
}

fn print_percentiles(title: &str, of_each_peer: &[Vec<Duration>; PEERS.len()]) {
    let [floor, ..] = of_each_peer;
    for (peer, samples) in PEERS.iter().zip(of_each_peer) {
        let [median, p95, p99] = [50, 95, 99].map(|percent| {
            let own = percentile(samples, percent);
            let ratio = own.div_duration_f64(percentile(floor, percent));
            format!("{} µs ({ratio:.2} x)", own.as_micros())
        });
        println!("  {title:<15} {peer:<19} median {median}, p95 {p95}, p99 {p99}");
    }
}

fn time_repairs(peer: &str, files: impl Iterator<Item = String>) -> anyhow::Result<Vec<Duration>> {
    // A path unit does not watch while its service runs.
    let (count, pause) = match peer {
        "sed.path" => (CLOBBERS_IN_A_TURN / 10, 50),
        _ => (CLOBBERS_IN_A_TURN, 10),
    };
    let clobberer = Clobberer::new()?;
    let mut samples = Vec::new();
    for path in files.take(count) {
        sleep(Duration::from_millis(pause));
        let started = Instant::now();
        samples.push(
            clobberer
                .rename_in(&path)?
                .unwrap_or_else(|| started.elapsed()),
        );
    }
    Ok(samples)
}

pub fn rewriter(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    const REWRITES_IN_A_TURN: usize = 10;
    println!("Failed lookups on a busy disk, through 100 renames by another program, 5 a second");
    let machine = boot(host)?;
    for _ in 0..runs {
        let mut files = stock(PEERS.len() * TURNS * REWRITES_IN_A_TURN, CLOBBER)?;
        let mut totals = PEERS.map(|_| Tally::default());
        Disk::Busy.during(|| {
            for _ in 0..TURNS {
                for (peer, total) in PEERS.into_iter().zip(&mut totals) {
                    let turn = files.by_ref().take(REWRITES_IN_A_TURN);
                    let tally = with(&machine, peer, || look_up_while_renaming(turn))?;
                    total.lookups += tally.lookups;
                    total.failed += tally.failed;
                }
            }
            anyhow::Ok(())
        })?;
        for (peer, total) in PEERS.iter().zip(&totals) {
            let Tally {
                failed, lookups, ..
            } = total;
            println!(
                "  {peer:<20} {failed} of {lookups} ({:.3}%)",
                failed_percent(total)
            );
        }
    }
    Ok(())
}

fn look_up_while_renaming(files: impl Iterator<Item = String>) -> anyhow::Result<Tally> {
    let reader = Reader::start();
    for path in files {
        warm(&path)?;
        fs::rename(path, file::PATH)?;
        sleep(Duration::from_millis(200));
    }
    Ok(reader.stop())
}

fn boot(host: &mut Host) -> anyhow::Result<Machine> {
    let mut machine = Machine::prepare(host);
    // The machine's own root is in memory.
    sh(&format!(
        "cp -a {ROOT}/etc machine-etc; mount --bind machine-etc {ROOT}/etc
         resolvkeep install --root {ROOT}; chroot {ROOT} systemctl -q disable resolvkeep"
    ));
    fs::copy(std::env::current_exe()?, format!("{ROOT}/root/xtask"))?;
    let floor = format!(
        "[Service]\nEnvironment={}={}\nExecStart=/root/xtask floor\n",
        sandbox::SCRATCH,
        sandbox::scratch().display()
    );
    for (name, text) in [
        ("floor.service", &*floor),
        ("sed.path", PATH_UNIT),
        ("sed.service", SED_UNIT),
    ] {
        file::put(format!("{ROOT}/etc/systemd/system/{name}"), text);
    }
    machine.boot();
    Ok(machine)
}

fn with<T>(machine: &Machine, peer: &str, measure: impl FnOnce() -> T) -> T {
    machine.sh(&format!("systemctl start {peer}"));
    file::rename_in(CLOBBER);
    file::becomes(&[PIN, ROUTER]);
    sleep(Duration::from_millis(200));
    let result = measure();
    machine.sh(&format!(
        "systemctl stop {peer} sed.service; rm -f {TEMPORARY_PREFIX}*"
    ));
    result
}
