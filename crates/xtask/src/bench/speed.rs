//! How often lookups fail under NetworkManager's rewrites, and how a repair grows with the file.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use resolvkeep_lab::{Host, Reader, reader::Tally};

use super::{
    clobber::{CLOBBER, clobber_often, percentile},
    load::Disk,
    peer::Peer,
};

pub fn lookups(host: &mut Host) -> anyhow::Result<()> {
    println!("Failed lookups through 1,000 NetworkManager rewrites, at most 20 a second");
    let on_an_idle_disk = Peer::ALL.map(|peer| (peer, Disk::Idle));
    for (peer, disk) in on_an_idle_disk
        .into_iter()
        .chain([(Peer::Claimed, Disk::Busy)])
    {
        let tally = peer.with(host, |host, _| Ok(disk.during(|| through_rewrites(host))))?;
        let (failed, lookups) = (tally.failed, tally.lookups);
        println!(
            "  {peer:<26} {disk:?}: {failed} of {lookups} ({:.2}%)",
            failed_percent(&tally)
        );
    }
    Ok(())
}

fn through_rewrites(host: &Host) -> Tally {
    let reader = Reader::start();
    for round in 0..1000 {
        let next = Instant::now() + Duration::from_millis(50);
        host.set_static_dns("dns-search", &format!("round{round}.test"));
        sleep(next.saturating_duration_since(Instant::now()));
    }
    reader.stop()
}

pub fn failed_percent(tally: &Tally) -> f64 {
    100.0 * tally.failed as f64 / tally.lookups as f64
}

pub fn size(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    println!("Median repair of a 100 KB file and a 1 MB file, 20 each");
    for peer in [Peer::Claimed, Peer::Floor].repeat(runs) {
        let mut median = |size: usize| {
            let text = format!("{CLOBBER}{}", "options ndots:1 # x\n".repeat(size / 20));
            peer.with(host, |_, _| Ok(percentile(&clobber_often(20, &text)?, 50)))
        };
        let (small, large) = (median(100_000)?, median(1_000_000)?);
        println!(
            "  {peer:<26} {small:.1?}, {large:.1?} ({:.1} x)",
            large.div_duration_f64(small)
        );
    }
    Ok(())
}
