//! Why a file that is right may still not be the one to go on with. `wait` and `is-keeping` ask here.

use resolvkeep_core::role::Role;

/// Who waits. That decides whether a host with no upstream server is worth waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiter {
    /// `wait`, as an admin or a unit runs it.
    Command,
    /// `wait --boot`, which must not hold up a boot for a network that nobody is setting up.
    Boot,
    /// A cluster node's prepender, which never writes a file without an upstream.
    Prepender,
}

#[derive(Clone, Copy, Debug)]
pub struct Facts {
    /// The one that the daemon has, or is about to take.
    pub role: Role,
    pub has_daemon: bool,
    pub has_claim_drop_in: bool,
    pub upstreams: FileUpstreams,
    /// There is a server for the local resolver to forward to, in the file or behind a cache.
    pub has_forwarders: bool,
    pub nm: NmFacts,
}

/// Where the file's servers come from, the pin aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileUpstreams {
    None,
    /// Its writer named none, so we have added the last that we knew.
    OnlyHeld,
    /// NetworkManager's, which until its first write are those of the last boot.
    Networkmanagers,
    /// The admin or another program has chosen the servers, be it only the pin.
    Chosen,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct NmFacts {
    pub is_connecting: bool,
    /// It says on the bus that it writes the file.
    pub writes_the_file: bool,
    /// It has a connection with a default route, whatever else it is still trying.
    pub is_connected: bool,
    /// The servers that it gets will reach the file, or the cache that the file names.
    pub feeds_the_file: bool,
    pub has_upstream: bool,
    /// The daemon follows its text, and has yet to put the latest in the file.
    pub has_unimported_text: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("NetworkManager has yet to hand the file over")]
    ClaimPending,
    #[error("the file has no upstream server yet")]
    NoUpstream,
    #[error("the file has only servers from earlier, and NetworkManager is still connecting")]
    OnlyHeldUpstreams,
    #[error("NetworkManager is still connecting, and has no server yet")]
    FirstWritePending,
    #[error("the daemon has yet to take NetworkManager's latest text")]
    UnimportedText,
}

pub fn find(waiter: Waiter, facts: &Facts) -> Option<Obstacle> {
    let Facts { role, nm, .. } = *facts;
    let claim_is_pending = if facts.has_claim_drop_in {
        nm.writes_the_file
    } else {
        facts.has_daemon && role == Role::Claimed
    };
    if claim_is_pending {
        return Some(Obstacle::ClaimPending);
    }
    let servers_are_coming = nm.is_connecting && nm.feeds_the_file;
    let expects_upstream = match waiter {
        Waiter::Command => servers_are_coming || role.follows_networkmanager(),
        Waiter::Boot => servers_are_coming,
        Waiter::Prepender => true,
    };
    match facts.upstreams {
        FileUpstreams::None if expects_upstream && !facts.has_forwarders => {
            Some(Obstacle::NoUpstream)
        }
        // After a reboot, what we hold is from the network before.
        FileUpstreams::OnlyHeld if servers_are_coming && !nm.has_upstream => {
            Some(Obstacle::OnlyHeldUpstreams)
        }
        // A host that is online without new servers needs none, or has them already.
        FileUpstreams::Networkmanagers
            if servers_are_coming && !nm.has_upstream && !nm.is_connected =>
        {
            Some(Obstacle::FirstWritePending)
        }
        _ if nm.has_unimported_text => Some(Obstacle::UnimportedText),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::{Obstacle::*, *};

    const CLAIMED_AND_ONLINE: Facts = Facts {
        role: Role::Claimed,
        has_daemon: true,
        has_claim_drop_in: true,
        upstreams: FileUpstreams::Networkmanagers,
        has_forwarders: true,
        nm: NmFacts {
            is_connecting: false,
            writes_the_file: false,
            is_connected: true,
            feeds_the_file: true,
            has_upstream: true,
            has_unimported_text: false,
        },
    };

    fn offline(facts: &mut Facts) {
        facts.upstreams = FileUpstreams::None;
        facts.has_forwarders = false;
        facts.nm.has_upstream = false;
    }

    fn connecting(facts: &mut Facts) {
        facts.nm.is_connecting = true;
        facts.nm.is_connected = false;
        facts.nm.has_upstream = false;
    }

    /// A change to a healthy host, and what then holds up a command, the boot and the prepender.
    type Row = (&'static str, fn(&mut Facts), [Option<Obstacle>; 3]);

    const TABLE: &[Row] = &[
        ("all is well", |_| {}, [None; 3]),
        (
            "the drop-in is not written yet",
            |facts| facts.has_claim_drop_in = false,
            [Some(ClaimPending); 3],
        ),
        (
            "no daemon will write the drop-in",
            |facts| (facts.has_claim_drop_in, facts.has_daemon) = (false, false),
            [None; 3],
        ),
        (
            "NetworkManager has not read the drop-in",
            |facts| facts.nm.writes_the_file = true,
            [Some(ClaimPending); 3],
        ),
        (
            "no network, and nobody sets one up",
            offline,
            [Some(NoUpstream), None, Some(NoUpstream)],
        ),
        (
            "no network, and another program keeps the file",
            |facts| {
                offline(facts);
                facts.role = Role::Repairing;
            },
            [None, None, Some(NoUpstream)],
        ),
        (
            "the upstreams are behind a cache",
            |facts| facts.upstreams = FileUpstreams::None,
            [None; 3],
        ),
        (
            "the first connection is on its way",
            |facts| {
                offline(facts);
                connecting(facts);
            },
            [Some(NoUpstream); 3],
        ),
        (
            "the last boot's servers are held",
            |facts| {
                connecting(facts);
                facts.upstreams = FileUpstreams::OnlyHeld;
            },
            [Some(OnlyHeldUpstreams); 3],
        ),
        (
            "the file is the last boot's",
            connecting,
            [Some(FirstWritePending); 3],
        ),
        (
            "a hand-kept file needs no connection",
            |facts| {
                connecting(facts);
                facts.upstreams = FileUpstreams::Chosen;
            },
            [None; 3],
        ),
        (
            "no lease would reach the file",
            |facts| {
                offline(facts);
                connecting(facts);
                facts.role = Role::Repairing;
                facts.nm.feeds_the_file = false;
            },
            [None, None, Some(NoUpstream)],
        ),
        (
            "the host is online, and another cable gets no lease",
            |facts| {
                connecting(facts);
                facts.nm.is_connected = true;
            },
            [None; 3],
        ),
        (
            "the daemon lags",
            |facts| facts.nm.has_unimported_text = true,
            [Some(UnimportedText); 3],
        ),
    ];

    #[test]
    fn each_waiter_is_held_up_only_by_what_matters_to_it() {
        for (story, change, expected) in TABLE {
            let mut facts = CLAIMED_AND_ONLINE;
            change(&mut facts);
            let waiters = [Waiter::Command, Waiter::Boot, Waiter::Prepender];
            assert_eq!(
                waiters.map(|waiter| find(waiter, &facts)),
                *expected,
                "{story}"
            );
        }
    }
}
