//! The lines of a local resolver's config that decide what becomes of a forwarded name.

use std::net::IpAddr;

use resolvkeep_core::{local_resolver::Resolver, text::Server};

const OUR_DIRECTORY: &str = "/run/resolvkeep/";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    pub line: String,
    /// A file, or the command line.
    pub place: String,
    pub meaning: Meaning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// dnsmasq takes queries at this address. It drops others, even on a socket for every address.
    ListensOn(IpAddr),
    /// dnsmasq then takes those on the loopback interface too.
    ListensOnAnInterface,
    ShunsLoopback,
    /// unbound refuses all but loopback clients unless it has such a line.
    AllowsClients,
    ReadsOurList,
    /// Every name that no zone covers goes to these, on port 53.
    ForwardsTo(Vec<Server>),
    /// dnsmasq takes no servers from `/etc/resolv.conf`, as it otherwise would.
    SkipsTheFile,
    /// It answers for the zone itself. The root is the empty name.
    Serves(String),
    /// The zone goes to servers of its own. Those on port 53 are given.
    Diverts(String, Vec<Server>),
    /// unbound is to treat as any other a zone that it would deny by itself.
    Opens(String),
    /// Protection against DNS rebinding.
    DropsPrivateAddresses,
    AllowsPrivateAddresses(String),
    DropsAddress(IpAddr),
    DropsIpv4,
    Validates,
    SkipsValidation(String),
    /// unbound has no validator, whatever trust anchors it is given.
    NeverValidates,
}

/// `servers_in` reads a file in the format of resolv.conf.
pub fn parse(
    resolver: Resolver,
    place: &str,
    text: &str,
    servers_in: &impl Fn(&str) -> Vec<Server>,
) -> Vec<Directive> {
    let mut directives = Vec::new();
    // The zone of unbound's present clause, or of CoreDNS's present block.
    let mut zone = String::new();
    for line in text.lines().map(without_comment) {
        let meanings = match resolver {
            _ if line.contains(OUR_DIRECTORY) => vec![Meaning::ReadsOurList],
            Resolver::Dnsmasq => of_dnsmasq(line, servers_in),
            Resolver::Unbound => Vec::from_iter(of_unbound(line, &mut zone)),
            Resolver::CoreDns => Vec::from_iter(of_coredns(line, &mut zone, servers_in)),
        };
        directives.extend(meanings.into_iter().map(|meaning| Directive {
            line: line.into(),
            place: place.into(),
            meaning,
        }));
    }
    directives
}

/// dnsmasq also has `#` within a word: before a port, and for the root.
fn without_comment(line: &str) -> &str {
    let starts_a_word = |&(at, _): &(usize, &str)| at == 0 || line[..at].ends_with([' ', '\t']);
    let end = line.match_indices('#').find(starts_a_word);
    line[..end.map_or(line.len(), |(at, _)| at)].trim()
}

fn of_dnsmasq(line: &str, servers_in: &impl Fn(&str) -> Vec<Server>) -> Vec<Meaning> {
    let (key, value) = line.split_once('=').unwrap_or((line, ""));
    let value = value.trim();
    match (key.trim().trim_start_matches("--"), value.rsplit_once('/')) {
        (key @ ("server" | "-S" | "local" | "address"), Some((zones, server))) => {
            let meaning = |zone| match (key, server) {
                ("address", _) | (_, "") => Some(Meaning::Serves(zone)),
                // The usual servers.
                (_, "#") => None,
                _ => Some(Meaning::Diverts(
                    zone,
                    Vec::from_iter(on_port_53(server, '#')),
                )),
            };
            let zones = zones.split('/').filter(|zone| !zone.is_empty());
            zones.map(zone_name).filter_map(meaning).collect()
        }
        ("server" | "-S", None) => {
            vec![Meaning::ForwardsTo(Vec::from_iter(on_port_53(value, '#')))]
        }
        ("resolv-file" | "-r", _) => vec![
            Meaning::ForwardsTo(servers_in(value)),
            Meaning::SkipsTheFile,
        ],
        ("listen-address", _) => {
            let addresses = value.split(',').filter_map(|word| word.trim().parse().ok());
            addresses.map(Meaning::ListensOn).collect()
        }
        ("interface", _) => vec![Meaning::ListensOnAnInterface],
        ("except-interface", _) if value == "lo" => vec![Meaning::ShunsLoopback],
        ("no-resolv" | "-R", _) => vec![Meaning::SkipsTheFile],
        ("stop-dns-rebind", _) => vec![Meaning::DropsPrivateAddresses],
        ("rebind-domain-ok", _) => {
            let zones = value.split('/').filter(|zone| !zone.is_empty());
            zones
                .map(zone_name)
                .map(Meaning::AllowsPrivateAddresses)
                .collect()
        }
        ("bogus-nxdomain" | "ignore-address", _) => {
            Vec::from_iter(value.parse().ok().map(Meaning::DropsAddress))
        }
        ("filter-A", _) => vec![Meaning::DropsIpv4],
        ("dnssec", _) => vec![Meaning::Validates],
        _ => Vec::new(),
    }
}

fn of_unbound(line: &str, zone: &mut String) -> Option<Meaning> {
    let (key, value) = line.split_once(':')?;
    let value = value.replace(['"', '\''], " ");
    let words: Vec<_> = value.split_whitespace().collect();
    match (key, &words[..]) {
        ("name", [name]) => {
            *zone = zone_name(name);
            None
        }
        ("forward-addr", [server]) if zone.is_empty() => {
            Some(Meaning::ForwardsTo(Vec::from_iter(on_port_53(server, '@'))))
        }
        ("forward-addr" | "stub-addr", servers) => {
            let servers = servers.iter().filter_map(|server| on_port_53(server, '@'));
            Some(Meaning::Diverts(zone.clone(), servers.collect()))
        }
        ("local-zone", [name, "nodefault" | "transparent" | "typetransparent"]) => {
            Some(Meaning::Opens(zone_name(name)))
        }
        ("local-zone", [name, _]) => Some(Meaning::Serves(zone_name(name))),
        ("access-control", [_, action]) if action.starts_with("allow") => {
            Some(Meaning::AllowsClients)
        }
        ("private-address", _) => Some(Meaning::DropsPrivateAddresses),
        ("private-domain", [name]) => Some(Meaning::AllowsPrivateAddresses(zone_name(name))),
        ("domain-insecure", [name]) => Some(Meaning::SkipsValidation(zone_name(name))),
        (
            "auto-trust-anchor-file" | "trust-anchor-file" | "trust-anchor" | "trusted-keys-file",
            _,
        ) => Some(Meaning::Validates),
        ("module-config", modules) if !modules.contains(&"validator") => {
            Some(Meaning::NeverValidates)
        }
        _ => None,
    }
}

fn of_coredns(
    line: &str,
    zone: &mut String,
    servers_in: &impl Fn(&str) -> Vec<Server>,
) -> Option<Meaning> {
    let words: Vec<_> = line.split_whitespace().collect();
    match &words[..] {
        ["forward", from, targets @ ..] => {
            let from = if *from == "." {
                zone.clone()
            } else {
                zone_name(from)
            };
            let servers = targets
                .iter()
                .flat_map(|target| match target.starts_with('/') {
                    true => servers_in(target),
                    false => Vec::from_iter(on_port_53(target.trim_start_matches("dns://"), ':')),
                });
            Some(if from.is_empty() {
                Meaning::ForwardsTo(servers.collect())
            } else {
                Meaning::Diverts(from, servers.collect())
            })
        }
        // A plugin's name has no dot, and a snippet is taken to be for the root.
        [key, .., "{"] if key.contains(['.', '(']) => {
            let name = key.trim_start_matches("dns://").split([':', '(']).next();
            *zone = zone_name(name.unwrap_or_default());
            None
        }
        _ => None,
    }
}

fn on_port_53(word: &str, before_port: char) -> Option<Server> {
    let without_port = || word.strip_suffix(&format!("{before_port}53"));
    Server::parse(word.as_bytes()).or_else(|| Server::parse(without_port()?.as_bytes()))
}

fn zone_name(word: &str) -> String {
    word.trim_matches(['.', '#']).to_ascii_lowercase()
}

pub fn covers(zone: &str, name: &str) -> bool {
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    zone.is_empty() || name == zone || name.ends_with(&format!(".{zone}"))
}

#[cfg(test)]
mod tests {
    use super::{Meaning::*, Resolver::*, *};

    #[test]
    fn each_resolvers_lines_are_read_as_it_reads_them() {
        let diverts = |zone: &str, server: &str| {
            Diverts(
                zone.into(),
                Vec::from_iter(Server::parse(server.as_bytes())),
            )
        };
        let to = |word: &str| ForwardsTo(Vec::from_iter(Server::parse(word.as_bytes())));
        let servers_in = |_: &str| Vec::from_iter(Server::parse(b"::f"));
        for (resolver, text, expected) in [
            (
                Dnsmasq,
                "#dnssec\nserver=::a#53 # ours\r\n",
                vec![to("::a")],
            ),
            (Dnsmasq, "server=127.0.0.1#8600", vec![to("")]),
            (
                Dnsmasq,
                "--resolv-file=/etc/x",
                vec![to("::f"), SkipsTheFile],
            ),
            (Dnsmasq, "address=/#/\nserver=/a/#", vec![Serves("".into())]),
            (
                Dnsmasq,
                "server=/A./b/::a#53",
                vec![diverts("a", "::a"), diverts("b", "::a")],
            ),
            (
                Dnsmasq,
                "servers-file=/run/resolvkeep/x",
                vec![ReadsOurList],
            ),
            (
                Unbound,
                "name: \".\"\nforward-addr: ::a@53",
                vec![to("::a")],
            ),
            (
                Unbound,
                "name: a.\nforward-addr: ::a",
                vec![diverts("a", "::a")],
            ),
            (
                Unbound,
                "local-zone: \"a.\" static",
                vec![Serves("a".into())],
            ),
            (Unbound, "module-config: \"validator iterator\"", vec![]),
            (
                CoreDns,
                ".:53 {\nforward . /etc/resolv.conf {\n}\n}",
                vec![to("::f")],
            ),
            (
                CoreDns,
                "a.b {\nhosts {\n}\nforward . ::a\n}",
                vec![diverts("a.b", "::a")],
            ),
            (
                CoreDns,
                "(x) {\nforward . 127.0.0.1:53\n}",
                vec![to("127.0.0.1")],
            ),
        ] {
            let directives = parse(resolver, "", text, &servers_in).into_iter();
            let meanings: Vec<_> = directives.map(|directive| directive.meaning).collect();
            assert_eq!(meanings, expected, "{text}");
        }
    }
}
