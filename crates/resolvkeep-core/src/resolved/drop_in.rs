//! Our drop-in. It sets `DNS=`, and so must bring back the servers that this displaces.

use std::net::IpAddr;

use super::{
    Answer, Global, Network, Request, ServerWord, config::servers_in, domain, global::HEADER,
};
use crate::observed::ResolvedFiles;

/// Once resolved has read the drop-in, only this comment shows that it has a credential.
const CREDENTIAL_MARK: &str = "# Without this file, a credential gives: ";
/// 0.2.0 and earlier gave resolved the pins only by a drop-in, which began so.
const EARLIER_HEADER: &str = "# Written by resolvkeep. `resolvkeep release` removes it.";

/// resolved reads it only when it starts, so it is for what the interface cannot do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DropIn {
    /// It has no servers if the drop-in is only for the fallback.
    pub first: Global,
    source: Source,
    /// The words of the host's own servers.
    behind: Vec<String>,
}

/// Where resolved would get its global servers without us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Config,
    Credential,
    ResolvConf,
    Fallback,
    /// Wherever an earlier version found them.
    Inherited,
}

impl DropIn {
    pub(super) fn if_needed(
        mut first: Global,
        request: &Request,
        files: &ResolvedFiles,
        answer: &Answer,
        network: Network,
    ) -> Option<Self> {
        if let Some(inherited) = Self::inherited(request, files, answer) {
            return Some(inherited);
        }
        let (mut source, mut behind) = configured(request, files, answer);
        if source == Source::ResolvConf {
            first.domains = domain::merged(&first.domains, &request.from_the_file.domains);
        }
        let fallback = usable_fallback(request, answer, network);
        if !fallback.is_empty() && has_no_server(source, request, files, answer) {
            (source, behind) = (Source::Fallback, fallback);
        }
        // An earlier drop-in with the pins may hide a credential. We see once that is gone.
        let is_another = |text: &String| *text != first.drop_in(&behind);
        let mut global = answer.global.servers.iter();
        let may_hide_servers = (files.is_withdrawn
            || files.drop_in.as_ref().is_some_and(is_another))
            && global.any(|server| request.pins.servers.contains(server));
        if first.servers.is_empty() && (source != Source::Fallback || may_hide_servers) {
            return None;
        }
        Some(Self {
            first,
            source,
            behind,
        })
    }

    /// An earlier version's drop-in, for as long as that version would have left it so. Ending it
    /// takes a restart of resolved, which fails lookups, and an upgrade must fail none. It is in
    /// `/run`, so the next boot ends it at no cost.
    fn inherited(request: &Request, files: &ResolvedFiles, answer: &Answer) -> Option<Self> {
        let behind = if answer.links.is_empty() && files.admins_servers.is_empty() {
            let servers = request.from_the_file.servers.iter();
            servers.map(IpAddr::to_string).collect()
        } else {
            files.admins_servers.clone()
        };
        let inherited = Self {
            first: request.pins.clone(),
            source: Source::Inherited,
            behind,
        };
        (*files.drop_in.as_ref()? == inherited.text()).then_some(inherited)
    }

    pub fn has_the_fallback(&self) -> bool {
        self.source == Source::Fallback
    }

    pub fn text(&self) -> String {
        let mut text = self.first.drop_in(&self.behind);
        if self.source == Source::Credential {
            text += &format!("{CREDENTIAL_MARK}{}\n", self.behind.join(" "));
        }
        if self.source == Source::Inherited {
            text = text.replacen(HEADER, EARLIER_HEADER, 1);
        }
        text
    }
}

fn configured(request: &Request, files: &ResolvedFiles, answer: &Answer) -> (Source, Vec<String>) {
    if files.sets_servers_or_domains {
        return (Source::Config, files.admins_servers.clone());
    }
    let credential = credential(request, files, answer);
    if !credential.is_empty() {
        return (Source::Credential, credential);
    }
    // One that an interface has too is left out, or each new lease could cost a restart.
    let is_a_links = |server| {
        answer
            .links
            .iter()
            .any(|link| link.servers.contains(server))
    };
    let servers = request.from_the_file.servers.iter();
    let words = servers
        .filter(|server| !is_a_links(*server))
        .map(IpAddr::to_string);
    (Source::ResolvConf, words.collect())
}

/// systemd hides it from our unit. So it is whatever resolved has, and nothing else accounts for.
fn credential(request: &Request, files: &ResolvedFiles, answer: &Answer) -> Vec<String> {
    if let Some(text) = &files.drop_in {
        let marked = text
            .lines()
            .filter_map(|line| line.strip_prefix(CREDENTIAL_MARK));
        return marked.flat_map(servers_in).collect();
    }
    let is_accounted_for = |server: &ServerWord| {
        request.pins.servers.contains(&server.address)
            || request.from_the_file.servers.contains(&server.address)
            || answer.fallback.contains(server)
    };
    if answer.global_words.iter().any(is_accounted_for) {
        return Vec::new();
    }
    let words = answer.global_words.iter();
    words.flat_map(|server| servers_in(&server.word)).collect()
}

/// Returns true if resolved would use its fallback, were the pins not counted as its servers.
fn has_no_server(
    source: Source,
    request: &Request,
    files: &ResolvedFiles,
    answer: &Answer,
) -> bool {
    let has_drop_in = files.drop_in.is_some();
    let is_ours = |address: &IpAddr| {
        let mut fallback = answer.fallback.iter();
        request.pins.servers.contains(address)
            || (has_drop_in && fallback.any(|server| server.address == *address))
    };
    let has_some_unseen = match source {
        // Without the drop-in, one that resolved lacks is an edit that it has yet to read.
        Source::Config => has_drop_in && !files.admins_servers.is_empty(),
        Source::ResolvConf => !request.from_the_file.servers.is_empty(),
        Source::Credential | Source::Fallback | Source::Inherited => true,
    };
    answer.links.is_empty() && answer.global.servers.iter().all(is_ours) && !has_some_unseen
}

/// Before the host has an address no other host is of use, and DHCP is about to bring servers.
fn usable_fallback(request: &Request, answer: &Answer, network: Network) -> Vec<String> {
    let is_usable = |server: &&ServerWord| {
        (network.is_connected() || server.address.is_loopback())
            && !request.pins.servers.contains(&server.address)
    };
    let usable = answer.fallback.iter().filter(is_usable);
    usable.flat_map(|server| servers_in(&server.word)).collect()
}
