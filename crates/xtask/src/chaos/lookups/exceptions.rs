//! The ways in which a lookup may do worse. `docs/how-it-works.md` lists them for users.

use std::collections::BTreeSet;

use super::{
    clients::Client,
    laws::{Breach, Case},
    lookup::{Lookup, Query, Reply},
    names::Kind,
    world::{HostKind, Resolver},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exception {
    FirstReply,
    MuslDeadline,
    SearchRace,
    RoutedDomain,
    MuslAsksAll,
    UnboundAnyOrder,
    DeadFirstServer,
}

pub const NAMES: [(Exception, &str); 7] = [
    (Exception::FirstReply, "first-reply"),
    (Exception::MuslDeadline, "musl-deadline"),
    (Exception::SearchRace, "search-race"),
    (Exception::RoutedDomain, "routed-domain"),
    (Exception::MuslAsksAll, "musl-asks-all"),
    (Exception::UnboundAnyOrder, "unbound-any-order"),
    (Exception::DeadFirstServer, "dead-first-server"),
];

impl Exception {
    /// Two hosts without the daemon need it too.
    pub fn is_chance(self) -> bool {
        matches!(
            self,
            Self::FirstReply | Self::MuslDeadline | Self::SearchRace
        )
    }
}

pub fn excuse(case: &Case, breach: Breach) -> Option<Exception> {
    let mut exceptions = NAMES.into_iter().map(|(exception, _)| exception);
    exceptions.find(|exception| match exception {
        Exception::FirstReply => first_reply(case, breach),
        Exception::MuslDeadline => musl_deadline(case, breach),
        Exception::SearchRace => search_race(case, breach),
        Exception::RoutedDomain => routed_domain(case, breach),
        Exception::MuslAsksAll => musl_asks_all(case, breach),
        Exception::UnboundAnyOrder => unbound_any_order(case, breach),
        Exception::DeadFirstServer => dead_first_server(case, breach),
    })
}

/// The twin asked several servers at once, they disagreed, and ours has taken another one's reply.
fn first_reply(case: &Case, breach: Breach) -> bool {
    // systemd-resolved takes the first address, and waits for one past any denial.
    let takes_a_denial = !case.twin_asks_resolved()
        && (case.world.host == HostKind::NmDnsmasq || case.ours.client == Client::Musl);
    let taken = match breach {
        Breach::OtherAddress(address) => Reply::Address(address),
        Breach::Fails if takes_a_denial => Reply::Denied,
        _ => return false,
    };
    let twins: Vec<_> = case.peers().flat_map(Lookup::sources).collect();
    let has_a_rival = |query: &Query| {
        let mut rivals = twins
            .iter()
            .filter(|it| (&it.label, &it.domain) == (&query.label, &query.domain));
        rivals.any(|it| matches!(it.reply, Reply::Address(_)) && it.reply != taken)
    };
    let is_ours_too = |twins: &Query| {
        let mut ours = case.ours.sources().filter(|it| it.reply == taken);
        ours.any(|it| (&it.server, &it.domain) == (&twins.server, &twins.domain))
    };
    let mut lost = twins.iter().filter(|query| query.reply == taken);
    lost.any(|query| has_a_rival(query) && is_ours_too(query))
}

/// systemd-resolved leaves a dead server after 5 s, which is just when musl gives up.
fn musl_deadline(case: &Case, breach: Breach) -> bool {
    let has_waited_once = |lookup: &Lookup| {
        let mut queries = lookup.queries.iter();
        lookup.timeouts() == 1 && queries.any(|query| case.world.is_dead(&query.server))
    };
    breach == Breach::Fails
        && case.ours.client == Client::Musl
        && case.twin_asks_resolved()
        && has_waited_once(case.ours)
        && case.peers().all(has_waited_once)
}

/// systemd-resolved takes a regular file's server down the search list, until some link has answered.
fn search_race(case: &Case, breach: Breach) -> bool {
    let Breach::OtherServer(ours) = breach else {
        return false;
    };
    case.world.host == HostKind::ResolvedNss
        && case.twin_asks_resolved()
        && case.ours.kind == Kind::Short
        && case.twins_queries().any(|it| it.server == ours.server)
        && case.twins_queries().any(|it| it.domain == ours.domain)
}

/// A link's domain goes to that link's servers, also where the twin knows only one flat list.
fn routed_domain(case: &Case, breach: Breach) -> bool {
    let is_routed = |query: &Query| {
        let network = case.world.network_of(&query.server);
        network.is_some_and(|network| network.domain() == query.domain)
    };
    let mut routed = case.ours.sources().filter(|query| is_routed(query));
    !case.twin_has_a_cache()
        && case.world.resolver != Resolver::OwnNamesOnly
        && match breach {
            Breach::OtherServer(query) => is_routed(query),
            Breach::OtherAddress(address) => {
                routed.any(|query| query.reply == Reply::Address(address))
            }
            _ => false,
        }
}

/// musl asks the file's other servers along with the pin, and takes the first reply.
fn musl_asks_all(case: &Case, breach: Breach) -> bool {
    let ours = case.ours;
    let file_has_others = !case.world.pin_is_alone && !case.twin_asks_resolved();
    ours.client == Client::Musl
        && file_has_others
        && match breach {
            Breach::ClusterNameFails | Breach::VpnNameFails => {
                let taken = ours.address.map_or(Reply::Denied, Reply::Address);
                ours.sources().any(|query| query.reply == taken)
            }
            Breach::VpnNameLeaks(query) => {
                let mut twins = case.twins_queries();
                twins.any(|twins| twins.server == query.server)
            }
            _ => false,
        }
}

/// unbound asks any of a link's servers, where the twin asks the first.
fn unbound_any_order(case: &Case, breach: Breach) -> bool {
    let network_of = |query: &Query| case.world.network_of(&query.server);
    let is_in_place_of = |ours: &Query, twins: &Query| {
        let is_same_link = network_of(ours) == network_of(twins);
        ours.domain == twins.domain && ours.server != twins.server && is_same_link
    };
    case.world.resolver == Resolver::Unbound
        && match breach {
            Breach::OtherServer(ours) => case.twins_queries().any(|it| is_in_place_of(ours, it)),
            // The link's servers do not know the same names.
            Breach::Fails => case.peers().flat_map(Lookup::sources).any(|twins| {
                let mut denials = case.ours.sources().filter(|it| it.reply == Reply::Denied);
                matches!(twins.reply, Reply::Address(_))
                    && denials.any(|ours| is_in_place_of(ours, twins))
            }),
            _ => false,
        }
}

/// A resolver that keeps to the order waits once for a dead first server, where musl and
/// NetworkManager's dnsmasq lose no time. And dnsmasq moves on only when it is asked again, so glibc
/// and Go give up on it, and then wait for the dead server themselves.
fn dead_first_server(case: &Case, breach: Breach) -> bool {
    let (world, ours) = (case.world, case.ours);
    let adds_a_wait = match ours.client {
        _ if case.twin_asks_resolved() || world.resolver == Resolver::OwnNamesOnly => false,
        Client::Musl => world.pin_is_alone,
        _ if world.host == HostKind::NmDnsmasq => true,
        Client::Glibc | Client::Go => world.resolver == Resolver::Dnsmasq && !world.pin_is_alone,
    };
    // The search list may have it ask for several names.
    let dropped = ours.queries.iter().filter(|it| world.is_dead(&it.server));
    let domains: BTreeSet<_> = dropped.map(|query| &query.domain).collect();
    breach == Breach::Later
        && adds_a_wait
        && ours.timeouts() <= case.twins_timeouts() + domains.len() as u64
}
