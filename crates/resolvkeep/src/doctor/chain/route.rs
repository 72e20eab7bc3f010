//! The route: whether a query can get to a server on another host.

use resolvkeep_core::{
    finding::{Code, Finding},
    remedy::Remedy,
    text::Server,
};
use resolvkeep_host::net::reach::{Interface, Way};

use super::upstreams::is_the_pins_own_denial;
use crate::doctor::{
    answers::Lookup,
    facts::{Facts, Found, Network, Subject},
    lookup::{Answer, Reply},
};

/// `None` for a server that has answered anything.
pub fn broken(facts: &Facts, reply: &Reply) -> Option<Found> {
    let mut ways = facts.network.ways.iter();
    let (server, way) = ways.find(|(server, _)| *server == reply.server)?;
    let (why, remedy) = obstacle(&facts.network, server, way.as_ref(), &reply.answer);
    Some(unreachable(
        format!("no query reaches {server}: {why}"),
        remedy,
    ))
}

/// Why the host has lost its servers, if it has no network left.
pub fn offline(facts: &Facts) -> Option<Found> {
    let link = failed_link(&facts.network).filter(|_| is_offline(&facts.network))?;
    let (why, remedy) = link_fault(link);
    Some(unreachable(
        format!("the host has no network: {why}"),
        remedy,
    ))
}

/// NetworkManager drops the servers of a link that goes down, so no server is left to fail.
pub fn lost_upstream(facts: &Facts, lookup: &Lookup) -> Option<Found> {
    if lookup.authority().is_some() || is_the_pins_own_denial(facts, lookup) {
        return None;
    }
    let server = facts.network.lost.first()?;
    let (why, remedy) = link_fault(failed_link(&facts.network)?);
    let evidence =
        format!("{server} is no longer an upstream, and may be the one that has the name: {why}");
    Some(unreachable(evidence, remedy))
}

fn unreachable(evidence: String, remedy: Remedy) -> Found {
    Subject::Route.has(Finding::new(Code::ServerUnreachable, evidence, remedy))
}

fn obstacle(
    network: &Network,
    server: &Server,
    way: Option<&Way>,
    answer: &Answer,
) -> (String, Remedy) {
    let address = server.address.to_canonical();
    // The kernel may have turned to the default route, since that of the server's own link is gone.
    let leads_there = |link: &&Interface| match way {
        Some(way) if way.interface == link.name => true,
        Some(Way { gateway: None, .. }) => false,
        _ => link.subnets.iter().any(|subnet| subnet.contains(&address)),
    };
    if let Some(link) = network
        .interfaces
        .iter()
        .filter(|link| !link.has_carrier)
        .find(leads_there)
    {
        return link_fault(link);
    }
    let server = server.to_string();
    let Some(Way {
        interface,
        gateway,
        is_next_hop_absent,
        ..
    }) = way
    else {
        let no_route = || {
            (
                "there is no route to it".into(),
                Remedy::AddRoute { server },
            )
        };
        return failed_link(network).map_or_else(no_route, link_fault);
    };
    match (answer, gateway) {
        (Answer::Closed, _) => (
            "its port 53 is closed, or a firewall rejects it".into(),
            Remedy::OpenPort { server },
        ),
        (_, Some(gateway)) if *is_next_hop_absent => (
            format!("its gateway {gateway} does not answer on {interface}"),
            Remedy::AddRoute { server },
        ),
        (_, None) if *is_next_hop_absent => (
            format!("no host on the network of {interface} has that address"),
            Remedy::MendServer { server },
        ),
        (Answer::Unreachable(error), _) => (
            format!("{interface} leads there, but a firewall blocks port 53 ({error})"),
            Remedy::OpenPort { server },
        ),
        _ => (
            format!(
                "{interface} is up and leads there, so a firewall drops port 53, or the server is dead"
            ),
            Remedy::OpenPort { server },
        ),
    }
}

fn link_fault(link: &Interface) -> (String, Remedy) {
    let interface = link.name.clone();
    if link.is_up {
        (
            format!("{interface} has no carrier"),
            Remedy::RestoreCarrier { interface },
        )
    } else {
        (
            format!("{interface} is down"),
            Remedy::BringUp { interface },
        )
    }
}

/// The busiest of those that have carried traffic and now cannot. An idle bridge, such as
/// Docker's, has no carrier either, but it keeps its address while the host is online.
fn failed_link(network: &Network) -> Option<&Interface> {
    let has_failed = |link: &&Interface| {
        let is_idle_bridge = link.is_up && !link.subnets.is_empty() && !is_offline(network);
        !link.has_carrier && link.received > 0 && !is_idle_bridge
    };
    network
        .interfaces
        .iter()
        .filter(has_failed)
        .max_by_key(|link| link.received)
}

fn is_offline(network: &Network) -> bool {
    let mut links = network.interfaces.iter();
    !links.any(|link| link.has_carrier && !link.subnets.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn link(
        name: &str,
        (is_up, has_carrier): (bool, bool),
        subnet: &str,
        received: u64,
    ) -> Interface {
        Interface {
            name: name.into(),
            is_up,
            has_carrier,
            subnets: Vec::from_iter(subnet.parse().ok()),
            received,
        }
    }

    #[test]
    fn only_a_link_that_could_lead_to_the_server_is_blamed() {
        let (up, unplugged, down) = ((true, true), (true, false), (false, false));
        let by_default = Way {
            interface: "eth0".into(),
            gateway: Some([192, 0, 2, 1].into()),
            is_next_hop_absent: false,
            leads_outside: true,
        };
        for (other, way, expected) in [
            (
                link("wg0", down, "10.8.0.2/24", 0),
                Some(&by_default),
                "bring-up",
            ),
            (
                link("wg0", down, "10.9.0.2/24", 9),
                Some(&by_default),
                "open-port",
            ),
            (link("eth1", unplugged, "", 9), None, "restore-carrier"),
            (link("spare", unplugged, "", 0), None, "add-route"),
            (
                link("docker0", unplugged, "172.17.0.1/16", 9),
                None,
                "add-route",
            ),
        ] {
            let network = Network {
                interfaces: vec![link("eth0", up, "192.0.2.50/24", 99), other],
                ..Network::default()
            };
            let server = Server::parse(b"10.8.0.1").unwrap();
            let (why, remedy) = obstacle(&network, &server, way, &Answer::Silent);
            assert_eq!(remedy.name(), expected, "{why}");
        }
    }
}
