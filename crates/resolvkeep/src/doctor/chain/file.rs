//! The file: whether it leads to the pin, and has the servers that the host was given.

use resolvkeep_core::{
    finding::{Code, Cure, Finding},
    remedy::Remedy,
};

use super::Case;
use crate::doctor::{
    answers::Lookup,
    facts::{Facts, File, Found, Keeper, Subject},
    search,
    servers::Part,
    spares::{Source, Spare},
};

pub fn broken(case: &Case) -> Option<Found> {
    let Case { facts, lookup, .. } = case;
    if !facts.file.exists {
        let mut all = facts.findings.iter();
        return all
            .find(|found| found.subject == Subject::File && found.finding.is_failure())
            .cloned();
    }
    let Some(authority) = lookup.authority() else {
        return withheld_server(facts, lookup).or_else(|| lost_domain(facts, lookup));
    };
    if (authority.part == Part::Pin || case.is_lost_on_the_way())
        && let Some(found) = facts.first_of(&[Code::PinNotFirst])
    {
        return Some(found);
    }
    if case.is_lost_on_the_way() {
        let option = facts.file.harmful_options.first().cloned();
        let blocker = search::blocker(lookup, &facts.file.search_list)
            .filter(|_| case.symptom == Code::NameUnresolved);
        let option = option.map(|finding| Subject::File.has(finding));
        return option.or(blocker.map(|finding| Subject::SearchList.has(finding)));
    }
    let is_crowded_out = authority.reply.turn.is_none() && lookup.accepted().is_none();
    let (first, second) = facts.file.twins.as_ref().filter(|_| is_crowded_out)?;
    Some(Subject::File.has(Finding::new(
        Code::ServerIgnored,
        format!(
            "{first} and {second} are one server, which so takes the place of {} among the three that are asked",
            authority.reply.server
        ),
        Remedy::RemoveServer {
            server: second.to_string(),
        },
    )))
}

/// No server in use has the answer, and one that the host knows of has.
pub fn withheld_server(facts: &Facts, lookup: &Lookup) -> Option<Found> {
    let (spare, full_name) = lookup.spare.as_ref()?;
    let Spare { server, source } = spare;
    let (how, cure) = how_it_was_left_out(&facts.file, server.to_string(), source, full_name);
    let name = &lookup.name;
    let evidence = if lookup.is_ordinary {
        format!("{server} answers, but the file lacks it: {how}")
    } else if spare.is_shut_out() {
        format!(
            "no server in use knows {name}. Unless that is misspelt, {server} may, which we did not ask: {how}"
        )
    } else {
        format!("{server} knows {name}, but the file lacks it: {how}")
    };
    Some(Subject::File.has(Finding::new(Code::ServerMissing, evidence, cure)))
}

fn lost_domain(facts: &Facts, lookup: &Lookup) -> Option<Found> {
    let (name, domain) = (&lookup.name, lookup.lost_domain.clone()?);
    let evidence = format!("{name}.{domain} has an address, but the file does not search {domain}");
    let (how, cure) = how_it_was_left_out(&facts.file, domain, &Source::NetworkManager, name);
    let finding = Finding::new(Code::SearchFaulty, format!("{evidence}: {how}"), cure);
    Some(Subject::SearchList.has(finding))
}

fn how_it_was_left_out(file: &File, server: String, source: &Source, name: &str) -> (String, Cure) {
    let signed = match &file.signature {
        Some(signature) => format!(", which says \"{signature}\""),
        None => String::new(),
    };
    let (how, remedy) = match (source.clone(), file.global_dns.clone()) {
        (Source::Misspelt { word }, _) => (
            format!("it has {word}, and a number with a leading zero is read as octal"),
            Remedy::Respell { word, server },
        ),
        (Source::NetworkManager, _) => {
            let (why, remedy) = way_back_to_nms_text(&file.keeper, server);
            (format!("NetworkManager has it, and {why}{signed}"), remedy)
        }
        (Source::Resolvconf, _) => (
            "resolvconf was given it, and leaves it out".into(),
            Remedy::Unfilter { server },
        ),
        (Source::OtherLease, _) => (
            format!("the network gave it, and the text has not followed{signed}"),
            Remedy::AddServer { server },
        ),
        (
            Source::Former {
                is_a_connections: false,
            },
            _,
        )
        | (Source::Former { .. }, None) => (
            format!("it was there until it was overwritten by the present text{signed}"),
            Remedy::WriteAgain {
                server,
                domain: super::forwarding::domain_of(name).into(),
            },
        ),
        (_, Some(file)) => (
            "NetworkManager's global DNS takes the place of every connection's servers".into(),
            Remedy::RemoveGlobalDns { file },
        ),
        (Source::Outranked { by: interface }, None) => (
            format!(
                "the negative DNS priority of {interface} shuts out every other connection's servers"
            ),
            Remedy::ChangeProfile {
                profile: format!("of {interface}"),
                setting: "ipv4.dns-priority 50 ipv6.dns-priority 50".into(),
            },
        ),
        (Source::NetworkManagersLease { profile }, None) => (
            format!("DHCP gave it, and the profile {profile} ignores DHCP's servers"),
            Remedy::ChangeProfile {
                profile,
                setting: format!(
                    "ipv{}.ignore-auto-dns no",
                    if server.contains(':') { 6 } else { 4 }
                ),
            },
        ),
    };
    (how, remedy.into())
}

fn way_back_to_nms_text(keeper: &Keeper, server: String) -> (&'static str, Remedy) {
    let replaced = "another program's write has replaced its text";
    match keeper {
        Keeper::Lock { unlock } => (
            "a flag or a read-only mount keeps an old text in place",
            Remedy::UnlockForNm {
                unlock: unlock.clone(),
            },
        ),
        Keeper::Resolvconf => (
            "resolvconf leaves it out of the text",
            Remedy::Unfilter { server },
        ),
        Keeper::OptOut {
            is_followed: true, ..
        } => (replaced, Remedy::CopyNmsText {}),
        Keeper::OptOut { file, .. } => (
            "nobody updates the text",
            Remedy::FollowNm {
                opt_out: file.clone(),
            },
        ),
        Keeper::Link => (
            "does not write through the symlink to the text",
            Remedy::LinkToNm {},
        ),
        Keeper::Nothing => (replaced, Remedy::HaveNmRewrite {}),
    }
}
