//! Why a local resolver that runs does not pass on an upstream's answer.

use std::net::IpAddr;

use resolvkeep_core::{
    finding::{Code, Cure, Finding},
    local_resolver::Resolver,
    remedy::Remedy,
    text::Server,
};

use super::pin::who;
use crate::doctor::{
    answers::{Lookup, Row},
    directives::{Directive, Meaning, covers},
    facts::{Config, Facts},
    lookup::Answer,
    servers::plain_address,
};

/// The zones for private use that unbound denies unless it is told otherwise.
const DENIED_BY_UNBOUND: [&str; 2] = ["test", "home.arpa"];

/// The resolver at a pin, and an upstream that does better.
struct Forwarder<'a> {
    facts: &'a Facts,
    config: &'a Config,
    who: String,
    pin: &'a Row,
    upstream: &'a Row,
    is_ordinary: bool,
}

type Reason = (String, Cure);

/// `None` if no upstream does better, or if an earlier upstream is why the pin does not.
pub fn fault(facts: &Facts, lookup: &Lookup, pin: &Row) -> Option<Finding> {
    let (server, answer) = (&pin.reply.server, &pin.reply.answer);
    let knower = lookup
        .upstreams()
        .find(|row| lookup.is_answered_by(&row.reply.answer));
    let denier = lookup.upstreams().find(|row| row.reply.answer.is_final());
    let upstream = knower.or(denier.filter(|_| !answer.is_final()))?;
    let forwarder = config_at(facts, server).map(|(who, config)| Forwarder {
        facts,
        config,
        who,
        pin,
        upstream,
        is_ordinary: lookup.is_ordinary,
    });
    let is_let_down = lookup
        .earlier_upstream_that_fails(upstream)
        .is_some_and(|earlier| earlier.reply.answer.is_final() == answer.is_final());
    let (why, cure) = match forwarder.as_ref().map(|known| (known, known.reason())) {
        Some((_, Some(reason))) => reason,
        _ if is_let_down || (lookup.is_ordinary && answer.is_final()) => return None,
        Some((known, None)) => known.stale_state(),
        None if answer.is_final() => {
            let server = upstream.reply.server.to_string();
            (String::new(), Remedy::ForwardTheName { server }.into())
        }
        None => {
            let program = "NAME".into();
            (String::new(), Remedy::GiveOurList { program }.into())
        }
    };
    let why = if why.is_empty() {
        why
    } else {
        format!(": {why}")
    };
    let (name, upstream) = (lookup.shown_name(), &upstream.reply.server);
    let evidence = format!(
        "the local resolver {server} has no answer about {name} ({answer}), though the upstream {upstream} has{why}"
    );
    Some(Finding::new(Code::PinCannotForward, evidence, cure))
}

pub fn loops(facts: &Facts, pin: &Row) -> bool {
    let config = config_at(facts, &pin.reply.server);
    config.is_some_and(|(_, config)| looping_directive(facts, config).is_some())
}

/// For a pin at which nothing listens.
pub fn fatal_loop(facts: &Facts) -> Option<(String, Remedy)> {
    let (directive, server) = looping_directive(facts, facts.resolvers.corefile.as_ref()?)?;
    let remedy = Remedy::ReplaceOwnList {
        line: directive.line.clone(),
        place: directive.place.clone(),
        program: Resolver::CoreDns.name().into(),
    };
    let why = format!(
        "CoreDNS ends at a loop, and {} sends its queries to {server}",
        quoted(directive)
    );
    Some((why, remedy))
}

/// The line by which dnsmasq drops the queries that its socket gets for the pin.
pub fn deafness(facts: &Facts, pin: &Server) -> Option<String> {
    let (_, Config { directives, .. }) = config_at(facts, pin)?;
    let find = |wanted: &Meaning| {
        directives
            .iter()
            .find(|directive| directive.meaning == *wanted)
    };
    if let Some(directive) = find(&Meaning::ShunsLoopback).filter(|_| pin.is_loopback()) {
        return Some(quoted(directive));
    }
    if find(&Meaning::ListensOn(pin.address))
        .or(find(&Meaning::ListensOnAnInterface))
        .is_some()
    {
        return None;
    }
    let mut all = directives.iter();
    all.find(|directive| matches!(directive.meaning, Meaning::ListensOn(_)))
        .map(quoted)
}

/// Returns true if the pin has the last word on the name, by its config.
pub fn serves(facts: &Facts, pin: &Row) -> bool {
    let serves_it = |directive: &Directive| matches!(&directive.meaning, Meaning::Serves(zone) if covers(zone, &pin.asked));
    let config = config_at(facts, &pin.reply.server);
    config.is_some_and(|(_, config)| config.directives.iter().any(serves_it))
}

pub fn domain_of(name: &str) -> &str {
    match name.split_once('.') {
        Some((_, domain)) if domain.contains('.') => domain,
        _ => name,
    }
}

fn config_at<'a>(facts: &'a Facts, pin: &Server) -> Option<(String, &'a Config)> {
    let listener = facts.resolvers.at(pin)?;
    let owner = listener.owner.as_ref()?;
    let (_, config) = facts
        .resolvers
        .configs
        .iter()
        .find(|(pid, _)| *pid == owner.pid)?;
    Some((who(listener), config))
}

/// One that sends queries to a pin, or to another resolver on this host that may well ask the pin.
fn looping_directive<'a>(facts: &Facts, config: &'a Config) -> Option<(&'a Directive, &'a Server)> {
    config.directives.iter().find_map(|directive| {
        let Meaning::ForwardsTo(servers) = &directive.meaning else {
            return None;
        };
        let comes_back = |server: &&Server| {
            let is_pin = facts.setting.pins.contains(&plain_address(server));
            is_pin || (facts.is_this_host(server) && facts.resolvers.at(server).is_some())
        };
        // dnsmasq passes over its own address if it has others.
        let is_spared = config.resolver == Resolver::Dnsmasq
            && servers.iter().any(|server| !facts.is_this_host(server));
        Some((
            directive,
            servers.iter().find(comes_back).filter(|_| !is_spared)?,
        ))
    })
}

impl Forwarder<'_> {
    /// In the order in which a query meets them.
    fn reason(&self) -> Option<Reason> {
        self.refusal_of_clients()
            .or_else(|| self.own_zone())
            .or_else(|| self.wrong_list())
            .or_else(|| self.filter())
            .or_else(|| self.validation())
    }

    fn refusal_of_clients(&self) -> Option<Reason> {
        let pin = &self.pin.reply;
        let is_shut_out = self.config.resolver == Resolver::Unbound
            && pin.answer == Answer::Refused
            && !pin.server.is_loopback()
            && !self.has(&Meaning::AllowsClients);
        let line = format!("access-control: {} allow", pin.server);
        is_shut_out.then(|| {
            (
                "unbound serves only loopback addresses".into(),
                self.add(line, None),
            )
        })
    }

    fn own_zone(&self) -> Option<Reason> {
        let name = &self.upstream.asked;
        let zones =
            self.config
                .directives
                .iter()
                .filter_map(|directive| match &directive.meaning {
                    Meaning::Serves(zone) | Meaning::Diverts(zone, _) | Meaning::Opens(zone) => {
                        covers(zone, name).then_some((zone, directive))
                    }
                    _ => None,
                });
        match zones.max_by_key(|(zone, _)| zone.len()) {
            Some((
                _,
                Directive {
                    meaning: Meaning::Opens(_),
                    ..
                },
            )) => None,
            // It has the line that we would advise, and what it remembers is older.
            Some((
                _,
                Directive {
                    meaning: Meaning::Diverts(_, servers),
                    ..
                },
            )) if servers.contains(&self.upstream.reply.server) => {
                self.filter().or_else(|| Some(self.stale_state()))
            }
            Some((_, directive)) => {
                Some(self.remove(directive, "keeps the name from the upstreams"))
            }
            None if self.config.resolver == Resolver::Unbound => {
                let zone = DENIED_BY_UNBOUND
                    .into_iter()
                    .find(|zone| covers(zone, name))?;
                let why = format!("unbound denies every name under {zone} by itself");
                Some((
                    why,
                    self.add(format!("local-zone: \"{zone}.\" nodefault"), None),
                ))
            }
            None => None,
        }
    }

    fn wrong_list(&self) -> Option<Reason> {
        if let Some((directive, server)) = looping_directive(self.facts, self.config) {
            let effect = format!("sends its queries to {server}, which is this host, so they loop");
            return Some(self.replace_list(directive, &effect));
        }
        let upstream = plain_address(&self.upstream.reply.server);
        let has_it = |servers: &[Server]| {
            servers
                .iter()
                .any(|server| plain_address(server) == upstream)
        };
        if self
            .find(|meaning| matches!(meaning, Meaning::ForwardsTo(servers) if has_it(servers)))
            .is_some()
        {
            return None;
        }
        if let Some(directive) = self.find(|meaning| matches!(meaning, Meaning::ForwardsTo(_))) {
            return Some(self.replace_list(directive, "gives it servers of its own"));
        }
        if self.has(&Meaning::ReadsOurList) {
            let published = &self.facts.resolvers.published;
            let why = "the list that we have given it lacks that server";
            return (!has_it(published)).then(|| (why.into(), Cure::Repair));
        }
        let reads_the_file =
            self.config.resolver == Resolver::Dnsmasq && !self.has(&Meaning::SkipsTheFile);
        if reads_the_file && self.upstream.reply.turn.is_some() {
            return None;
        }
        let program = self.config.resolver.name().into();
        Some((
            "its config gives it no upstream".into(),
            Remedy::GiveOurList { program }.into(),
        ))
    }

    fn filter(&self) -> Option<Reason> {
        let Answer::Addresses(addresses) = &self.upstream.reply.answer else {
            return None;
        };
        let is_listed = |meaning: &Meaning| match meaning {
            Meaning::DropsAddress(address) => addresses.contains(address),
            Meaning::DropsIpv4 => addresses.iter().all(IpAddr::is_ipv4),
            _ => false,
        };
        if let Some(directive) = self.find(is_listed) {
            return Some(self.remove(directive, "drops that answer"));
        }
        let directive = self.find(|meaning| *meaning == Meaning::DropsPrivateAddresses)?;
        let domain = domain_of(&self.upstream.asked);
        let line = match self.config.resolver {
            Resolver::Unbound => format!("private-domain: \"{domain}\""),
            _ => format!("rebind-domain-ok=/{domain}/"),
        };
        let is_dropped = addresses.iter().all(is_private)
            && self.pin.reply.answer != Answer::NoSuchName
            && !self.is_exempt();
        let why = format!(
            "{} drops private addresses, against DNS rebinding",
            quoted(directive)
        );
        is_dropped.then(|| (why, self.add(line, Some(directive))))
    }

    fn validation(&self) -> Option<Reason> {
        let is_rejected = matches!(self.pin.reply.answer, Answer::Failed(_));
        let directive = self.find(|meaning| *meaning == Meaning::Validates)?;
        if !is_rejected || self.has(&Meaning::NeverValidates) {
            return None;
        }
        let effect = "has it validate DNSSEC, and it rejects what it cannot prove";
        let domain = if self.is_ordinary {
            "."
        } else {
            domain_of(&self.upstream.asked)
        };
        let is_insecure = |meaning: &Meaning| matches!(meaning, Meaning::SkipsValidation(zone) if covers(zone, &self.upstream.asked));
        match self.config.resolver {
            _ if self.find(is_insecure).is_some() => None,
            Resolver::Unbound => {
                let cure = self.add(format!("domain-insecure: \"{domain}\""), Some(directive));
                Some((format!("{} {effect}", quoted(directive)), cure))
            }
            _ => Some(self.remove(directive, effect)),
        }
    }

    /// Its config is right, so what it holds in memory is not.
    fn stale_state(&self) -> Reason {
        let why = if self.pin.reply.answer.is_final() {
            "we see no reason in its config, so it has likely cached a denial, or still has earlier servers"
        } else {
            "we see no reason in its config, so it has likely yet to read that or its servers again"
        };
        let resolver = self.who.clone();
        (why.into(), Remedy::RestartResolver { resolver }.into())
    }

    fn is_exempt(&self) -> bool {
        let name = &self.upstream.asked;
        self.find(|meaning| matches!(meaning, Meaning::AllowsPrivateAddresses(zone) if covers(zone, name)))
            .is_some()
    }

    fn find(&self, is_wanted: impl Fn(&Meaning) -> bool) -> Option<&Directive> {
        self.config
            .directives
            .iter()
            .find(|directive| is_wanted(&directive.meaning))
    }

    fn has(&self, wanted: &Meaning) -> bool {
        self.find(|meaning| meaning == wanted).is_some()
    }

    fn remove(&self, directive: &Directive, effect: &str) -> Reason {
        let remedy = Remedy::RemoveDirective {
            line: directive.line.clone(),
            place: directive.place.clone(),
            resolver: self.who.clone(),
        };
        (format!("{} {effect}", quoted(directive)), remedy.into())
    }

    fn replace_list(&self, directive: &Directive, effect: &str) -> Reason {
        if self.has(&Meaning::ReadsOurList) {
            return self.remove(directive, effect);
        }
        let remedy = Remedy::ReplaceOwnList {
            line: directive.line.clone(),
            place: directive.place.clone(),
            program: self.config.resolver.name().into(),
        };
        (format!("{} {effect}", quoted(directive)), remedy.into())
    }

    fn add(&self, line: String, beside: Option<&Directive>) -> Cure {
        let place = beside.map_or("its config, under `server:`", |directive| &directive.place);
        let (place, resolver) = (place.into(), self.who.clone());
        Remedy::AddDirective {
            line,
            place,
            resolver,
        }
        .into()
    }
}

fn quoted(directive: &Directive) -> String {
    format!("`{}` in {}", directive.line, directive.place)
}

/// As dnsmasq has it.
fn is_private(address: &IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_shared = matches!(address.octets(), [0, ..] | [100, 64..128, ..]);
            let is_local = address.is_private() || address.is_loopback() || address.is_link_local();
            is_shared || is_local || address.is_documentation()
        }
        IpAddr::V6(address) => {
            let is_documentation = matches!(address.segments(), [0x2001, 0xdb8, ..]);
            let is_local = address.is_unique_local() || address.is_unicast_link_local();
            is_documentation || is_local || address.is_loopback()
        }
    }
}
