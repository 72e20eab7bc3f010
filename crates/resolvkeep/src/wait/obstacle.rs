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

/// The servers that the file has after the pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileUpstreams {
    None,
    /// Its writer named none, so we have added the last that we knew.
    OnlyHeld,
    Current,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct NmFacts {
    pub is_connecting: bool,
    /// It says on the bus that it writes the file.
    pub writes_the_file: bool,
    /// It is told not to write the file, by the admin or by us.
    pub keeps_off: bool,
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
    let expects_upstream = match waiter {
        Waiter::Command => nm.is_connecting || role.follows_networkmanager(),
        Waiter::Boot => nm.is_connecting,
        Waiter::Prepender => true,
    };
    if expects_upstream && facts.upstreams == FileUpstreams::None && !facts.has_forwarders {
        return Some(Obstacle::NoUpstream);
    }
    // After a reboot, what we hold is from the network before.
    if nm.is_connecting && facts.upstreams == FileUpstreams::OnlyHeld {
        return Some(Obstacle::OnlyHeldUpstreams);
    }
    // The file may be the last boot's, and NetworkManager's first write will take the pin out.
    let gets_nms_text = role.follows_networkmanager() || !nm.keeps_off;
    if nm.is_connecting && gets_nms_text && !nm.has_upstream {
        return Some(Obstacle::FirstWritePending);
    }
    if nm.has_unimported_text {
        return Some(Obstacle::UnimportedText);
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{Obstacle::*, *};

    const CLAIMED_AND_ONLINE: Facts = Facts {
        role: Role::Claimed,
        has_daemon: true,
        has_claim_drop_in: true,
        upstreams: FileUpstreams::Current,
        has_forwarders: true,
        nm: NmFacts {
            is_connecting: false,
            writes_the_file: false,
            keeps_off: true,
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
                facts.role = Role::Repairing;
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
