//! Waiting for the local resolver to take queries.

use std::{
    io,
    net::IpAddr,
    time::{Duration, Instant},
};

use resolvkeep_host::bus::block_on;

use super::{dns, lookup::Answer};

/// A closed port on this host says so at once. A resolver may be slow, if it forwards the probe.
const PROBE_TIMEOUT: Duration = Duration::from_millis(200);
const INTERVAL: Duration = Duration::from_millis(10);

/// It asks at least once.
pub fn a_pin_listens_within(pins: &[IpAddr], timeout: Duration) -> io::Result<bool> {
    let deadline = Instant::now() + timeout;
    block_on(async {
        loop {
            for &pin in pins {
                if dns::probe(&pin.into(), Instant::now() + PROBE_TIMEOUT).await != Answer::Closed {
                    return true;
                }
            }
            if Instant::now() >= deadline {
                return false;
            }
            tokio::time::sleep(INTERVAL).await;
        }
    })
}
