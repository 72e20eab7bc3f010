//! Comparing the candidates, and saying why each won or lost.

use std::{collections::HashMap, net::IpAddr};

use resolvkeep_core::escape::escape;

use super::{
    Family, Inputs, Listing, Question,
    candidate::{Candidate, Evidence},
    listing::{Entry, Origin, Standing},
};

/// The node's addresses, and why they won.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
    /// `None` if no address of the primary family can be the node's.
    pub primary: Option<IpAddr>,
    /// Of the other family. There is none without a primary.
    pub secondary: Option<IpAddr>,
    /// A tentative address would win, so the answer is about to change.
    pub awaits_tentative: bool,
    /// A machine network's family has no address yet.
    pub lacks_a_family: bool,
    /// One line for each of the host's addresses.
    pub explanation: Vec<String>,
}

impl Choice {
    /// The chosen addresses, the primary first.
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> + use<> {
        self.primary.into_iter().chain(self.secondary)
    }
}

/// A [`Choice`], and how far it can be relied on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The addresses.
    pub choice: Choice,
    /// The primary address is kubelet's, or the best that the inputs allow.
    pub is_final: bool,
    /// kubelet has a primary address, and it is not this one, since the host lacks it.
    pub lacks_kubelets_address: bool,
    /// kubelet's address is outside the chosen one's subnet. It may be missing only for a moment,
    /// while it moves to a bridge.
    pub is_far_from_kubelets: bool,
    /// There are VIPs, and no chosen address has one in its subnet.
    pub is_outside_the_vips_subnets: bool,
    /// The addresses to remember. One that floats or cannot carry traffic is only a stopgap.
    pub to_remember: Vec<IpAddr>,
}

/// Chooses at most one address of each family. `candidate.rs` has the rules.
pub fn decide(listing: &Listing, question: &Question) -> Decision {
    let evidence = Evidence::gather(listing, question);
    let rank = |primary_interface| ranked(listing.entries(), &evidence, primary_interface);
    compare(&evidence, rank)
}

/// The same as [`decide`], with no explanation. It needs no memory for each address.
pub fn decide_unexplained(listing: &Listing, question: &Question) -> Decision {
    let evidence = Evidence::gather(listing, question);
    let rank = |primary_interface| {
        let contenders = contenders(listing, &evidence, primary_interface);
        ranked(contenders, &evidence, primary_interface)
    };
    let mut decision = compare(&evidence, rank);
    decision.choice.explanation = Vec::new();
    decision
}

/// `rank` gives the candidates, best first. For the second family it is told the interface of the
/// primary address.
fn compare<'a>(evidence: &Evidence, rank: impl Fn(Option<u32>) -> Vec<Candidate<'a>>) -> Decision {
    let inputs = evidence.inputs;
    let mut primaries = rank(None);
    let family = kubelets_family(&primaries, evidence)
        .or(inputs.family)
        .or_else(|| guess_primary_family(&primaries, evidence));
    let is_of_primary_family =
        |candidate: &Candidate| family.is_none_or(|family| candidate.family() == family);
    primaries.retain(is_of_primary_family);
    let primary = winner(&primaries);

    let primary_interface = primary.map(|primary| primary.address.link);
    let mut secondaries = rank(primary_interface);
    secondaries.retain(|candidate| !is_of_primary_family(candidate));
    let secondary = primary.and(winner(&secondaries));

    let chosen = || primary.into_iter().chain(secondary);
    let has_family = |wanted| chosen().any(|candidate| candidate.family() == Family::of(wanted));
    let mut explanation = explain(&primaries, primary, "primary");
    explanation.extend(explain(&secondaries, secondary, "secondary"));
    let choice = Choice {
        primary: primary.map(Candidate::ip),
        secondary: secondary.map(Candidate::ip),
        awaits_tentative: best_is_tentative(&primaries)
            || (primary.is_some() && best_is_tentative(&secondaries)),
        lacks_a_family: !inputs
            .machine_networks
            .iter()
            .all(|network| has_family(network.addr())),
        explanation,
    };
    let is_worth_remembering = |candidate: &&Candidate| {
        let standing = candidate.entry.standing;
        standing == Standing::Own
            || (standing == Standing::Floating && candidate.is_the_hint)
            || candidate.was_chosen
            || candidate.is_kubelet_address
    };
    let kubelets = evidence.kubelets.first();
    let lacks_kubelets_address = kubelets.is_some_and(|&kubelets| choice.primary != Some(kubelets));
    let is_final = |primary: &Candidate| match kubelets {
        Some(_) => !lacks_kubelets_address,
        // The advertisement that it was made from is also what starts DHCPv6.
        None if primary.entry.origin == Origin::Slaac && !primary.is_the_hint => false,
        None => primary.fits_the_inputs_best && is_worth_remembering(&primary),
    };
    Decision {
        choice,
        is_final: primary.is_some_and(is_final),
        lacks_kubelets_address,
        is_far_from_kubelets: primary.is_some_and(|primary| primary.is_far_from_kubelets),
        is_outside_the_vips_subnets: !inputs.vips.is_empty()
            && !chosen().any(|candidate| candidate.has_a_vip_in_its_subnet),
        to_remember: chosen()
            .take_while(is_worth_remembering)
            .map(Candidate::ip)
            .collect(),
    }
}

/// Best first.
fn ranked<'a>(
    addresses: impl IntoIterator<Item = Entry<'a>>,
    evidence: &Evidence,
    primary_interface: Option<u32>,
) -> Vec<Candidate<'a>> {
    let judge = |address| Candidate::judge(address, evidence, primary_interface);
    let mut candidates: Vec<_> = addresses.into_iter().map(judge).collect();
    candidates.sort_by(|one, other| one.rank().cmp(&other.rank()));
    candidates
}

/// The best eligible address of each kind that [`compare`] asks for. No other can affect it.
fn contenders<'a>(
    listing: &'a Listing,
    evidence: &Evidence,
    primary_interface: Option<u32>,
) -> Vec<Entry<'a>> {
    let earlier = evidence.chosen_with_inputs.first().copied();
    let mut best: HashMap<_, (usize, Candidate)> = HashMap::new();
    for (position, address) in listing.entries().enumerate() {
        let candidate = Candidate::judge(address, evidence, primary_interface);
        if !candidate.is_eligible() {
            continue;
        }
        let was_primary = Some(candidate.ip()) == earlier;
        let kind = (candidate.family(), candidate.is_tentative(), was_primary);
        if best
            .get(&kind)
            .is_none_or(|(_, rival)| candidate.rank() < rival.rank())
        {
            best.insert(kind, (position, candidate));
        }
    }
    // Equals are ranked in the host's order.
    let mut best: Vec<_> = best.into_values().collect();
    best.sort_by_key(|(position, _)| *position);
    best.into_iter()
        .map(|(_, candidate)| candidate.entry)
        .collect()
}

/// The family of kubelet's primary address, while the host has it.
fn kubelets_family(ranked: &[Candidate], evidence: &Evidence) -> Option<Family> {
    let primary = *evidence.kubelets.first()?;
    let mut eligible = ranked.iter().filter(|candidate| candidate.is_eligible());
    eligible
        .find(|candidate| candidate.ip() == primary)
        .map(Candidate::family)
}

/// Where the cluster states none: that of the first hint or VIP if it has a usable address, else
/// that of the earlier primary address if it is still usable, else that of the best address.
fn guess_primary_family(ranked: &[Candidate], evidence: &Evidence) -> Option<Family> {
    let usable = || ranked.iter().filter(|candidate| candidate.is_usable());
    let earlier = evidence.chosen_with_inputs.first().copied();
    let Inputs { hints, vips, .. } = evidence.inputs;
    let hinted = hints.first().or(vips.first()).copied().map(Family::of);
    usable()
        .find(|candidate| Some(candidate.family()) == hinted)
        .or_else(|| usable().find(|candidate| Some(candidate.ip()) == earlier))
        .or_else(|| usable().next())
        .map(Candidate::family)
        .or(hinted)
}

fn winner<'a>(ranked: &'a [Candidate<'a>]) -> Option<&'a Candidate<'a>> {
    ranked.iter().find(|candidate| candidate.is_usable())
}

fn best_is_tentative(ranked: &[Candidate]) -> bool {
    let best = ranked.iter().find(|candidate| candidate.is_eligible());
    best.is_some_and(Candidate::is_tentative)
}

/// One line for each candidate. `title` is what the winner is called.
fn explain(ranked: &[Candidate], winner: Option<&Candidate>, title: &str) -> Vec<String> {
    let line = |candidate: &Candidate| {
        let verdict = verdict(candidate, winner, title);
        let label = escape(&candidate.address.label);
        format!("{} on {label} {verdict}", candidate.address.net)
    };
    ranked.iter().map(line).collect()
}

fn verdict(candidate: &Candidate, winner: Option<&Candidate>, title: &str) -> String {
    if let Some(objection) = candidate.objection {
        return objection.into();
    }
    if candidate.is_tentative() {
        return "is still tentative".into();
    }
    if !candidate.is_plausible() {
        return "matches no input, and its interface has no default route".into();
    }
    match winner {
        None => "is not of the primary family, which has no address".into(),
        Some(winner) if std::ptr::eq(candidate, winner) => {
            format!("is the {title} address: it {}", candidate.best_reason())
        }
        Some(winner) => {
            let reason = deciding_reason(winner, candidate);
            format!("lost to {}, which {reason}", winner.ip())
        }
    }
}

fn deciding_reason(winner: &Candidate, loser: &Candidate) -> &'static str {
    let deciding = winner
        .criteria
        .iter()
        .zip(&loser.criteria)
        .find(|(ours, theirs)| ours != theirs);
    deciding.map_or("is the lower address", |(criterion, _)| criterion.why)
}
