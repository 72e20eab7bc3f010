//! The verdict on one lookup: the laws, less their exceptions.

use std::{collections::BTreeSet, fmt};

use super::{
    exceptions::{self, Exception},
    laws::Case,
    lookup::Lookup,
    world::World,
};

/// A breach that no exception covers.
pub struct Fault {
    pub reason: &'static str,
    pub ours: Lookup,
    twins: Option<Lookup>,
}

/// Gives the exceptions that the lookup needs. `twins` is the twin's whole round. A host without
/// the daemon has made no promise, and differs from its twin only by chance.
pub fn judge(
    world: &World,
    ours: &Lookup,
    twins: &[Lookup],
    has_daemon: bool,
) -> Result<BTreeSet<Exception>, Box<Fault>> {
    let is_alike = |twin: &&Lookup| (twin.client, twin.kind) == (ours.client, ours.kind);
    let case = Case {
        world,
        ours,
        twins: twins.iter().filter(is_alike).collect(),
    };
    let mut breaches = case.shortfalls();
    if has_daemon {
        breaches.extend(case.broken_promises());
    }
    let is_allowed = |exception: &Exception| has_daemon || exception.is_chance();
    let mut needed = BTreeSet::new();
    for breach in breaches {
        let Some(exception) = exceptions::excuse(&case, breach).filter(is_allowed) else {
            return Err(Box::new(Fault {
                reason: breach.words(),
                ours: ours.clone(),
                twins: twins.iter().find(|twin| twin.name == ours.name).cloned(),
            }));
        };
        needed.insert(exception);
    }
    Ok(needed)
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "{}:\n  ours  {}", self.reason, self.ours)?;
        match &self.twins {
            Some(twins) => writeln!(formatter, "  twin  {twins}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{
        super::{
            clients::Client::{self, Glibc, Musl},
            lookup::{Query, Reply},
            names::{Kind, Network},
            step::Step::{self, *},
        },
        *,
    };

    const FIRST: &str = "192.0.2.53";
    const SECOND: &str = "192.0.2.54";
    const OTHER_LINKS: &str = "203.0.113.53";
    const VPNS: &str = "198.18.0.53";

    /// A lookup whose result is the last reply.
    fn lookup(client: Client, kind: Kind, seconds: u64, replies: &[(&str, Reply)]) -> Lookup {
        let name = kind.name("a", Network::Office);
        let query = |&(server, reply): &(&str, Reply)| Query {
            server: server.to_owned(),
            label: "a".to_owned(),
            domain: name["a.".len()..].trim_end_matches('.').to_owned(),
            reply,
        };
        Lookup {
            client,
            kind,
            is_new: true,
            address: match replies.last() {
                Some(&(_, Reply::Address(address))) => Some(address),
                _ => None,
            },
            took: Duration::from_secs(seconds),
            queries: replies.iter().map(query).collect(),
            earlier_queries: Vec::new(),
            name,
        }
    }

    fn from(network: Network) -> Reply {
        Reply::Address(network.answer())
    }

    /// The exceptions that it needs, or `None` for a fault.
    fn verdict(steps: &[Step], ours: &Lookup, twins: &Lookup) -> Option<Vec<Exception>> {
        let mut world = World::default();
        for &step in [ToOffice, SecondUp].iter().chain(steps) {
            world.apply(step);
        }
        let needed = judge(&world, ours, std::slice::from_ref(twins), true).ok()?;
        Some(needed.into_iter().collect())
    }

    #[test]
    fn no_exception_covers_a_failure_another_address_or_another_links_server() {
        let twins = lookup(Glibc, Kind::Public, 0, &[(FIRST, from(Network::Office))]);
        for resolver in [WithDnsmasq, WithCoredns, WithUnbound, WithOwnNamesOnly] {
            assert_eq!(verdict(&[resolver], &twins, &twins), Some(vec![]));
            for (seconds, replies) in [
                (0, vec![(FIRST, Reply::Denied)]),
                (0, vec![(FIRST, from(Network::Cafe))]),
                (0, vec![(OTHER_LINKS, from(Network::Office))]),
                (5, vec![(FIRST, from(Network::Office))]),
            ] {
                let ours = lookup(Glibc, Kind::Public, seconds, &replies);
                assert_eq!(verdict(&[resolver], &ours, &twins), None, "{ours}");
            }
        }
    }

    #[test]
    fn musl_may_take_a_denial_only_if_the_twin_got_it_too() {
        let (denial, answer) = ((SECOND, Reply::Denied), (FIRST, from(Network::Office)));
        let [ours, raced, alone] = [&[answer, denial][..], &[denial, answer], &[answer]]
            .map(|replies| lookup(Musl, Kind::Site, 0, replies));
        assert_eq!(
            verdict(&[], &ours, &raced),
            Some(vec![Exception::FirstReply])
        );
        assert_eq!(verdict(&[], &ours, &alone), None);
    }

    #[test]
    fn musl_may_give_up_on_resolved_only_if_the_twin_waited_as_long() {
        let (dropped, answer) = ((FIRST, Reply::Dropped), (SECOND, from(Network::Office)));
        let ours = lookup(Musl, Kind::Public, 5, &[dropped]);
        let [late, prompt] =
            [5, 0].map(|took| lookup(Musl, Kind::Public, took, &[dropped, answer]));
        let steps = [HostResolved, FirstDies];
        assert_eq!(
            verdict(&steps, &ours, &late),
            Some(vec![Exception::MuslDeadline])
        );
        assert_eq!(verdict(&steps, &ours, &prompt), None);
    }

    #[test]
    fn only_unbound_may_ask_the_links_second_server() {
        let [ours, twins] = [SECOND, FIRST]
            .map(|server| lookup(Glibc, Kind::Public, 0, &[(server, from(Network::Office))]));
        let excepted = Some(vec![Exception::UnboundAnyOrder]);
        assert_eq!(verdict(&[WithUnbound], &ours, &twins), excepted);
        assert_eq!(verdict(&[WithDnsmasq], &ours, &twins), None);
    }

    #[test]
    fn only_musl_may_miss_a_name_of_the_clusters_and_only_beside_an_upstream() {
        let denied = |client| lookup(client, Kind::Cluster, 0, &[(FIRST, Reply::Denied)]);
        let (musl, glibc) = (denied(Musl), denied(Glibc));
        let excepted = Some(vec![Exception::MuslAsksAll]);
        assert_eq!(verdict(&[], &musl, &musl), excepted);
        assert_eq!(verdict(&[PinAlone], &musl, &musl), None);
        assert_eq!(verdict(&[HostResolved], &musl, &musl), None);
        assert_eq!(verdict(&[], &glibc, &glibc), None);
    }

    #[test]
    fn a_dead_first_server_may_cost_dnsmasq_one_more_timeout() {
        let replies = [(FIRST, Reply::Dropped), (SECOND, from(Network::Office))];
        let [one, two, three] = [5, 10, 15].map(|took| lookup(Glibc, Kind::Public, took, &replies));
        let excepted = Some(vec![Exception::DeadFirstServer]);
        assert_eq!(verdict(&[FirstDies], &two, &one), excepted);
        assert_eq!(verdict(&[FirstDies], &three, &one), None);
        assert_eq!(verdict(&[FirstDies, PinAlone], &two, &one), None);
        assert_eq!(verdict(&[FirstDies, WithCoredns], &two, &one), None);
    }

    #[test]
    fn a_vpns_name_must_go_to_its_server_alone_even_if_the_twins_does_not() {
        let (public, private) = ((FIRST, Reply::Denied), (VPNS, from(Network::Vpn)));
        let [twins, routed, leaked] = [&[public][..], &[private], &[public, private]]
            .map(|replies| lookup(Glibc, Kind::Vpn, 0, replies));
        let excepted = Some(vec![Exception::RoutedDomain]);
        assert_eq!(verdict(&[VpnBehind], &routed, &twins), excepted);
        assert_eq!(verdict(&[VpnBehind], &leaked, &twins), None);
        assert_eq!(verdict(&[VpnBehind], &twins, &twins), None);
    }
}
