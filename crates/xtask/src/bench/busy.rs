//! How much of the time the file is wrong, beside a program that keeps writing it.

use std::{
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use resolvkeep_lab::{Host, PIN, file};

use super::{
    clobber::CLOBBER,
    peer::{Peer, Usage},
};

const SPAN: Duration = Duration::from_secs(20);
/// Close enough to be a burst, and far enough apart for each write to be seen and paid for.
const GAP_IN_A_BURST: Duration = Duration::from_millis(1);
/// No divisor of any writer's period, so that the samples fall on every moment between two writes.
const SAMPLE_GAP: Duration = Duration::from_micros(730);

pub fn wrong_share(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    println!("Share of {SPAN:?} for which the file is wrong, and share of a core");
    for (burst, rate) in [(600, 1), (600, 10), (0, 50)] {
        println!("  a burst of {burst}, then {rate} a second");
        for peer in [Peer::Claimed, Peer::Floor].repeat(runs) {
            let (wrong, cpu) = peer.with(host, |_, process| {
                write_blindly(burst, GAP_IN_A_BURST);
                let before = Usage::of(process)?.cpu;
                let writes = rate * SPAN.as_secs() as u32;
                let wrong = wrong_share_during(|| write_blindly(writes, SPAN / writes));
                let cpu = Usage::of(process)?.cpu - before;
                Ok((100.0 * wrong, 100.0 * cpu.div_duration_f64(SPAN)))
            })?;
            println!("    {peer:<26} {wrong:.2}% wrong, {cpu:.2}% of a core");
        }
    }
    Ok(())
}

/// Keeps to its schedule, whether or not the file is repaired.
fn write_blindly(writes: u32, gap: Duration) {
    let started = Instant::now();
    for done in 1..=writes {
        file::rename_in(CLOBBER);
        sleep((gap * done).saturating_sub(started.elapsed()));
    }
}

fn wrong_share_during(write: impl FnOnce() + Send) -> f64 {
    scope(|scope| {
        let writer = scope.spawn(write);
        let (mut wrong, mut samples) = (0, 0);
        while !writer.is_finished() {
            samples += 1;
            wrong += u32::from(file::servers().first().is_none_or(|first| first != PIN));
            sleep(SAMPLE_GAP);
        }
        f64::from(wrong) / f64::from(samples)
    })
}
