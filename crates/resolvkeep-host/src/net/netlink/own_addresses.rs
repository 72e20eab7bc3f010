//! This host's addresses, kept current by a thread. The local resolver must not forward to one.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use netlink_packet_route::{RouteNetlinkMessage, address::AddressMessage};
use netlink_sys::{Socket, protocols::NETLINK_ROUTE};
use nix::libc;
use resolvkeep_core::{
    observed::{Cause, OwnAddresses},
    pacing::{ADDRESS_REST_FACTOR, FAILURE_RETRY, LONGEST_ADDRESS_REST, Throttle},
    text::Server,
};

use super::{
    convert::address,
    notices::{Batch, subscribe, wait_for_notices},
    request::dump,
};
use crate::watch::alarm::{Alarm, rest_in_a_storm};

#[derive(Clone, Default)]
pub struct OwnAddressWatch {
    latest: Arc<Mutex<Arc<OwnAddresses>>>,
}

impl OwnAddressWatch {
    /// Lists them now, and from then on wakes the loop whenever they have changed.
    pub fn start(&self, alarm: Alarm) -> io::Result<()> {
        let notices = subscribe(libc::RTMGRP_IPV4_IFADDR | libc::RTMGRP_IPV6_IFADDR)?;
        self.replace(list()?);
        let watch = self.clone();
        let follow = move || {
            let Err(error) = watch.follow(&notices, &alarm);
            tracing::warn!("no longer watching the host's addresses: {error}");
        };
        let thread = std::thread::Builder::new().name("own-addresses".into());
        thread.spawn(follow).map(drop)
    }

    /// Empty unless it has been started.
    pub fn latest(&self) -> Arc<OwnAddresses> {
        Arc::clone(&self.latest.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn follow(&self, notices: &Socket, alarm: &Alarm) -> io::Result<std::convert::Infallible> {
        let mut throttle = Throttle::default();
        loop {
            // Each notice is about an address, and even a link-local one can be a server.
            if wait_for_notices(notices, |_| true)? == Batch::HasNews {
                let (addresses, took) = list_despite_failures();
                let rest = took.saturating_mul(ADDRESS_REST_FACTOR);
                throttle.charge(Instant::now(), rest.min(LONGEST_ADDRESS_REST));
                if addresses != *self.latest() {
                    self.replace(addresses);
                    alarm.ring(Cause::OwnAddresses);
                }
            }
            rest_in_a_storm(&mut throttle);
        }
    }

    fn replace(&self, addresses: OwnAddresses) {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(addresses);
    }
}

/// Also gives how long the listing took. No further notice need come, so a failure is tried again.
fn list_despite_failures() -> (OwnAddresses, Duration) {
    loop {
        let started = Instant::now();
        match list() {
            Ok(addresses) => return (addresses, started.elapsed()),
            Err(error) => tracing::debug!("cannot list the host's addresses: {error}"),
        }
        std::thread::sleep(FAILURE_RETRY);
    }
}

fn list() -> io::Result<OwnAddresses> {
    let query = RouteNetlinkMessage::GetAddress(AddressMessage::default());
    let servers = dump(
        &Socket::new(NETLINK_ROUTE)?,
        query,
        |message| match message {
            RouteNetlinkMessage::NewAddress(message) => spellings(&message),
            _ => Vec::new(),
        },
    )?;
    Ok(OwnAddresses::new(servers))
}

/// A `nameserver` line may give an interface by its name or by its number.
fn spellings(message: &AddressMessage) -> Vec<Server> {
    let Some(address) = address(message) else {
        return Vec::new();
    };
    let in_zone = |zone: String| Server {
        address: address.net.addr(),
        zone: zone.into(),
    };
    let mut spellings = vec![in_zone(address.label.clone())];
    if address.net.addr().is_ipv6() {
        spellings.push(in_zone(address.link.to_string()));
    }
    spellings
}
