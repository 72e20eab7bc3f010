//! What a run prints at its end: what it covered, and which exceptions it needed.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::AddAssign,
};

use super::{
    clients::Client,
    exceptions::{Exception, NAMES},
    lookup::Lookup,
    names::{Kind, Network},
    step::Step,
    world::{HostKind, Resolver, World},
};

const HOSTS: [(HostKind, &str); 7] = [
    (HostKind::Plain, "plain NetworkManager"),
    (HostKind::Resolved, "resolved"),
    (HostKind::ResolvedGlobal, "resolved, DNS= and ~."),
    (HostKind::ResolvedNss, "resolved, regular file"),
    (HostKind::NmDnsmasq, "dns=dnsmasq"),
    (HostKind::Resolvconf, "resolvconf"),
    (HostKind::HandKept, "hand-kept file"),
];
const RESOLVERS: [(Resolver, &str); 4] = [
    (Resolver::Dnsmasq, "dnsmasq"),
    (Resolver::CoreDns, "CoreDNS"),
    (Resolver::Unbound, "unbound"),
    (Resolver::OwnNamesOnly, "own names"),
];
const SITUATIONS: [(Situation, &str); 7] = [
    (Situation::TwoLinks, "two links"),
    (Situation::Vpn, "a VPN is up"),
    (Situation::VpnGone, "a VPN has gone"),
    (Situation::Ipv6Alone, "IPv6 alone"),
    (Situation::DeadFirst, "a dead first server"),
    (Situation::Moved, "a move"),
    (Situation::PinAlone, "the pin alone"),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Situation {
    TwoLinks,
    Vpn,
    VpnGone,
    Ipv6Alone,
    DeadFirst,
    Moved,
    PinAlone,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Counter {
    Host(HostKind, Resolver),
    Situation(Situation, Resolver),
    Resolved(Kind, Client),
    Excepted(Exception),
    Steps,
    Lookups,
}

#[derive(Default)]
pub struct Tally(BTreeMap<Counter, usize>);

impl Tally {
    /// For a step whose lookups have passed. `before` is the world before it.
    pub fn count_step(&mut self, before: &World, step: Step) {
        let mut world = *before;
        world.apply(step);
        self.bump(Counter::Steps);
        self.bump(Counter::Host(world.host, world.resolver));
        let has_one_link = world.second.is_none() && world.vpn.is_none();
        for (situation, _) in SITUATIONS {
            let holds = match situation {
                Situation::TwoLinks => world.second.is_some(),
                Situation::Vpn => world.vpn.is_some(),
                Situation::VpnGone => before.vpn.is_some() && world.vpn.is_none(),
                Situation::Ipv6Alone => world.site == Some(Network::Ipv6) && has_one_link,
                Situation::DeadFirst => world.first_is_dead,
                Situation::Moved => before.site.is_some() && before.site != world.site,
                Situation::PinAlone => world.pin_is_alone,
            };
            if holds {
                self.bump(Counter::Situation(situation, world.resolver));
            }
        }
    }

    pub fn count_lookup(&mut self, lookup: &Lookup, exceptions: BTreeSet<Exception>) {
        self.bump(Counter::Lookups);
        if lookup.address.is_some() {
            self.bump(Counter::Resolved(lookup.kind, lookup.client));
        }
        for exception in exceptions {
            self.bump(Counter::Excepted(exception));
        }
    }

    fn bump(&mut self, counter: Counter) {
        *self.0.entry(counter).or_default() += 1;
    }

    fn count(&self, counter: Counter) -> usize {
        self.0.get(&counter).copied().unwrap_or_default()
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        for (counter, count) in other.0 {
            *self.0.entry(counter).or_default() += count;
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "{} steps passed, with {} lookups.",
            self.count(Counter::Steps),
            self.count(Counter::Lookups)
        )?;
        row(formatter, "Steps", &RESOLVERS.map(|(_, name)| name))?;
        for (host, name) in HOSTS {
            let counts = RESOLVERS.map(|(resolver, _)| self.count(Counter::Host(host, resolver)));
            row(formatter, &format!("  {name}"), &counts)?;
        }
        for (situation, name) in SITUATIONS {
            let count = |(resolver, _)| self.count(Counter::Situation(situation, resolver));
            row(formatter, &format!("  {name}"), &RESOLVERS.map(count))?;
        }
        row(formatter, "Names resolved", &["glibc", "musl", "Go"])?;
        for kind in Kind::ALL {
            let counts = Client::ALL.map(|client| self.count(Counter::Resolved(kind, client)));
            row(formatter, &format!("  {}", kind.word()), &counts)?;
        }
        row(formatter, "Exceptions", &["lookups"])?;
        for (exception, name) in NAMES {
            let count = self.count(Counter::Excepted(exception));
            row(formatter, &format!("  {name}"), &[count])?;
        }
        Ok(())
    }
}

fn row(formatter: &mut fmt::Formatter, title: &str, cells: &[impl fmt::Display]) -> fmt::Result {
    write!(formatter, "{title:24}")?;
    for cell in cells {
        write!(formatter, "{cell:>11}")?;
    }
    writeln!(formatter)
}
