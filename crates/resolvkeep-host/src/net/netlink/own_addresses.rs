//! This host's addresses, kept current. The local resolver must not forward to one.

use std::{
    io,
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use netlink_packet_route::{RouteNetlinkMessage, address::AddressMessage};
use netlink_sys::{Socket, protocols::NETLINK_ROUTE};
use resolvkeep_core::{
    observed::{OwnAddress, OwnAddresses},
    pacing::{ADDRESS_REST_FACTOR, FAILURE_RETRY, LONGEST_ADDRESS_REST, Throttle},
};

use super::{convert::address, notices::News, request::dump};

/// Notices are mostly lost in a storm of routes, which changes no address.
const REST_FACTOR_AFTER_A_LOSS: u32 = 4 * ADDRESS_REST_FACTOR;

/// Written by the thread `network`, and read by the loop.
#[derive(Clone, Default)]
pub struct LatestAddresses(Arc<Mutex<Arc<OwnAddresses>>>);

impl LatestAddresses {
    pub fn get(&self) -> Arc<OwnAddresses> {
        let Self(latest) = self;
        Arc::clone(&latest.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn set(&self, addresses: OwnAddresses) {
        let Self(latest) = self;
        *latest.lock().unwrap_or_else(PoisonError::into_inner) = Arc::new(addresses);
    }
}

/// Lists the addresses again after a change, and rests between listings in a storm.
pub struct Tracker {
    latest: LatestAddresses,
    /// `None` while the list is current.
    due_at: Option<Instant>,
    /// A notice says so. Otherwise we only cannot rule it out.
    has_changed: bool,
    throttle: Throttle,
}

impl Tracker {
    pub fn start(latest: LatestAddresses) -> io::Result<Self> {
        latest.set(list()?);
        Ok(Self {
            latest,
            due_at: None,
            has_changed: false,
            throttle: Throttle::default(),
        })
    }

    pub fn note(&mut self, news: &News) {
        self.has_changed |= news.has_address_changed;
        if self.due_at.is_none() && (news.has_address_changed || news.is_incomplete) {
            self.due_at = Some(self.throttle.rests_until().unwrap_or_else(Instant::now));
        }
    }

    pub fn due_at(&self) -> Option<Instant> {
        self.due_at
    }

    /// Returns true if the list is now another.
    pub fn refresh_if_due(&mut self) -> bool {
        let started = Instant::now();
        if self.due_at.is_none_or(|moment| moment > started) {
            return false;
        }
        let addresses = match list() {
            Ok(addresses) => addresses,
            // No further notice need come.
            Err(error) => {
                tracing::debug!("cannot list the host's addresses: {error}");
                self.due_at = Some(started + FAILURE_RETRY);
                return false;
            }
        };
        let factor = if self.has_changed {
            ADDRESS_REST_FACTOR
        } else {
            REST_FACTOR_AFTER_A_LOSS
        };
        let rest = started.elapsed().saturating_mul(factor);
        self.throttle
            .charge(Instant::now(), rest.min(LONGEST_ADDRESS_REST));
        self.due_at = None;
        self.has_changed = false;

        let is_new = addresses != *self.latest.get();
        if is_new {
            self.latest.set(addresses);
        }
        is_new
    }
}

pub fn list() -> io::Result<OwnAddresses> {
    let query = RouteNetlinkMessage::GetAddress(AddressMessage::default());
    let addresses = dump(
        &Socket::new(NETLINK_ROUTE)?,
        query,
        |message| match message {
            RouteNetlinkMessage::NewAddress(message) => Vec::from_iter(own_address(&message)),
            _ => Vec::new(),
        },
    )?;
    Ok(OwnAddresses::new(addresses))
}

fn own_address(message: &AddressMessage) -> Option<OwnAddress> {
    let address = address(message)?;
    Some(OwnAddress {
        address: address.net.addr(),
        interface_name: address.label,
        interface_number: address.link,
    })
}
