//! Servers that the host knows of and does not use. One of them may have the name that is missing.

use std::{
    collections::HashSet,
    net::{IpAddr, Ipv4Addr},
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use resolvkeep_core::{
    forwarding::{NmDns, NmEntry, Transport},
    text::{self, Server},
};
use resolvkeep_host::{
    bus::Bus,
    net::{leases, reach},
    nm,
};

use super::{
    answers::Lookup,
    glibc,
    lookup::{Candidate, SearchList},
    servers::{Servers, spelt_plainly},
};
use crate::inspect::Survey;

const MOST_SPARES: usize = 16;
/// They are asked after all others, so this much may come on top of `doctor`'s time-out.
const SHORTEST_WAIT: Duration = Duration::from_millis(400);
const LONGEST_WAIT: Duration = Duration::from_millis(1500);

#[derive(Clone, Debug)]
pub struct Spare {
    pub server: Server,
    pub source: Source,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// A `nameserver` line has it with leading zeros, which make a number octal.
    Misspelt {
        word: String,
    },
    /// NetworkManager would write it.
    NetworkManager,
    /// NetworkManager leaves it out, for the negative priority of this other interface.
    Outranked {
        by: String,
    },
    Resolvconf,
    NetworkManagersLease {
        profile: String,
    },
    OtherLease,
    /// It was an upstream earlier in this boot.
    Former {
        /// An active connection of NetworkManager's still has it.
        is_a_connections: bool,
    },
}

/// What NetworkManager says. All is empty if it does not answer.
#[derive(Default)]
struct NmServers {
    entries: Vec<NmEntry>,
    /// Each with the name of its profile.
    leased: Vec<(Server, String)>,
    of_connections: HashSet<IpAddr>,
}

async fn ask_nm() -> Option<NmServers> {
    let bus = Bus::connect().await.ok()?;
    let (entries, leased, of_connections) = tokio::join!(
        nm::ask_for_servers(&bus),
        nm::leases::servers(&bus),
        nm::connections::all_servers(&bus)
    );
    Some(NmServers {
        entries: entries.ok()?,
        leased: leased.unwrap_or_default(),
        of_connections: of_connections.unwrap_or_default(),
    })
}

impl Spare {
    /// The admin has kept the host's names from it, so we do not send it one either.
    pub fn is_shut_out(&self) -> bool {
        matches!(
            self.source,
            Source::Outranked { .. } | Source::NetworkManagersLease { .. }
        )
    }
}

/// Gives each lookup for which no server in use has an answer the first spare that has one, or
/// the search domain that it lacks. Failing both, it gets a spare that we may not ask.
pub async fn ask(
    survey: &Survey<'_>,
    servers: &Servers,
    former: &[Server],
    list: &SearchList,
    mut lookups: Vec<&mut Lookup>,
    deadline: Instant,
) {
    lookups.retain(|lookup| lookup.lacks_a_server());
    // systemd-resolved has a list of its own, and may use a server only over TLS.
    if lookups.is_empty()
        || survey.lookups().would_reach_resolved()
        || !survey.settings.is_system_file()
    {
        return;
    }
    let soon = || {
        let now = Instant::now();
        deadline.clamp(now + SHORTEST_WAIT, now + LONGEST_WAIT)
    };
    let of_nm = tokio::time::timeout_at(soon().into(), ask_nm()).await;
    let of_nm = of_nm.ok().flatten().unwrap_or_default();
    let spares = gather(survey, servers, &of_nm, former);
    let nms_list = glibc::search_list(&survey.observation.nm().no_stub);
    let deadline = soon();
    let ask_about = async |lookup: &mut Lookup| {
        let mut names = list.names(&lookup.name);
        let mut lost = nms_list.candidates(&lookup.name);
        lost.retain(|candidate| !lookup.name.contains('.') && !names.contains(&candidate.name));
        // With no entry, NetworkManager has stopped, and its file is only a leftover.
        lost.truncate(if of_nm.entries.is_empty() {
            0
        } else {
            MOST_SPARES
        });
        names.extend(lost.iter().map(|candidate| candidate.name.clone()));
        let (to_ask, shut_out): (Vec<&Spare>, Vec<&Spare>) = spares
            .iter()
            .partition(|spare| lookup.is_ordinary || !spare.is_shut_out());
        let ask_in_use = |lost: &Candidate| {
            let name = lost.name.clone();
            async move { servers.ask_in_turn(&name, deadline).await }
        };
        let ask =
            async |spare: &Spare| servers.client.search(&spare.server, &names, deadline).await;
        let (answers, in_use) = tokio::join!(
            join_all(to_ask.iter().copied().map(ask)),
            join_all(lost.iter().map(ask_in_use))
        );
        let found = lost
            .iter()
            .zip(in_use)
            .find(|(_, answer)| answer.is_found());
        lookup.lost_domain = found.and_then(|(candidate, _)| candidate.domain.clone());
        let mut replies = to_ask.into_iter().zip(answers);
        let knower = replies.find(|(_, search)| lookup.is_answered_by(&search.answer));
        lookup.spare = knower.map(|(spare, search)| (spare.clone(), search.name));
        if lookup.spare.is_none() && lookup.lost_domain.is_none() {
            lookup.spare = shut_out
                .first()
                .map(|&spare| (spare.clone(), lookup.name.clone()));
        }
    };
    join_all(lookups.into_iter().map(ask_about)).await;
}

/// A server that has several sources counts for the one nearest to the file.
fn gather(survey: &Survey, servers: &Servers, of_nm: &NmServers, former: &[Server]) -> Vec<Spare> {
    let entries = &of_nm.entries;
    let mut all = misspelt(survey.text());
    let mut add = |server, source| all.push(Spare { server, source });
    // Its files outlast it, and `nmcli` is then no cure.
    let is_nm_running = nm::is_running().unwrap_or(false);
    for server in text::each_server(&survey.observation.nm().no_stub) {
        add(
            server,
            if is_nm_running {
                Source::NetworkManager
            } else {
                Source::OtherLease
            },
        );
    }
    let best = entries.iter().min_by_key(|entry| entry.priority);
    if let Some(best) = best.filter(|best| best.priority < 0) {
        for server in entries.iter().flat_map(NmEntry::plain_servers) {
            let by = best.interface.clone();
            add(server, Source::Outranked { by });
        }
    }
    for server in leases::of_resolvconf() {
        add(server, Source::Resolvconf);
    }
    for (server, profile) in of_nm.leased.clone() {
        add(server, Source::NetworkManagersLease { profile });
    }
    for server in leases::of_dhcp_clients() {
        add(server, Source::OtherLease);
    }
    // The server of a network that the host has left must not hear of its names.
    for server in former.iter().filter(|server| is_nearby(server)) {
        let is_a_connections = of_nm.of_connections.contains(&server.address);
        add(server.clone(), Source::Former { is_a_connections });
    }

    let nm = NmDns::new(entries.to_vec(), false);
    all.retain(|spare| {
        nm.transport_of(&spare.server)
            .is_none_or(|way| way == Transport::Plain)
    });
    let mut spares: Vec<Spare> = Vec::new();
    for spare in all {
        let server = spelt_plainly(&spare.server);
        let is_new = !servers.has(&server) && spares.iter().all(|known| known.server != server);
        if is_new && !servers.is_this_host(&server) && spares.len() < MOST_SPARES {
            spares.push(Spare { server, ..spare });
        }
    }
    spares
}

/// It is on one of the host's links, or behind a tunnel.
pub fn is_nearby(server: &Server) -> bool {
    reach::way_to(server).is_ok_and(|way| way.is_some_and(|way| !way.leads_outside))
}

fn misspelt(text: &[u8]) -> Vec<Spare> {
    let as_meant = |line: &str| {
        let word = line.strip_prefix("nameserver")?.split_whitespace().next()?;
        let octets: Vec<u8> = word
            .split('.')
            .map(str::parse)
            .collect::<Result<_, _>>()
            .ok()?;
        let meant = Ipv4Addr::from(<[u8; 4]>::try_from(octets).ok()?);
        (meant.to_string() != word).then(|| Spare {
            server: IpAddr::V4(meant).into(),
            source: Source::Misspelt { word: word.into() },
        })
    };
    let text = String::from_utf8_lossy(text);
    text.lines()
        .filter_map(as_meant)
        .take(MOST_SPARES)
        .collect()
}
