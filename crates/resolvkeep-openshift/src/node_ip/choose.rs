//! Comparing the candidates, and saying why each won or lost.

use std::net::IpAddr;

use resolvkeep_core::escape::escape;

use super::{
    Condition, Family, Inputs, Network, Remembered,
    candidate::{Candidate, Evidence},
    routes::Routes,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Choice {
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
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> + use<> {
        self.primary.into_iter().chain(self.secondary)
    }
}

pub fn choose(network: &Network, inputs: &Inputs, remembered: &Remembered) -> Choice {
    let evidence = Evidence {
        routes: Routes::index(&network.routes),
        inputs,
        chosen_with_inputs: remembered.chosen_with(inputs),
        chosen_last: remembered.latest(),
    };
    let ranked = |primary_interface| {
        let judge = |address| Candidate::judge(address, &evidence, primary_interface);
        let mut candidates: Vec<_> = network.addresses.iter().map(judge).collect();
        candidates.sort_by_cached_key(|candidate| {
            (
                candidate.objection.is_some(),
                candidate.criteria.clone(),
                candidate.ip(),
                candidate.address.label.clone(),
            )
        });
        candidates
    };
    let may_win = |candidate: &&Candidate| candidate.objection.is_none() && candidate.is_plausible;
    let is_tentative = |candidate: &Candidate| candidate.address.condition == Condition::Tentative;
    let mut choice = Choice::default();

    let candidates = ranked(None);
    let earlier = evidence.chosen_with_inputs.first().copied();
    let family = inputs.family.or_else(|| {
        let usable = || {
            candidates
                .iter()
                .filter(may_win)
                .filter(|candidate| !is_tentative(candidate))
        };
        let steady =
            usable().find(|candidate| candidate.is_settled && Some(candidate.ip()) == earlier);
        let hinted = inputs
            .hints
            .iter()
            .chain(&inputs.vips)
            .next()
            .map(|&address| Family::of(address));
        let as_hinted = || usable().find(|candidate| Some(Family::of(candidate.ip())) == hinted);
        steady
            .or_else(as_hinted)
            .or(usable().next())
            .map(|candidate| Family::of(candidate.ip()))
            .or(hinted)
    });
    let is_primary =
        |candidate: &Candidate| family.is_none_or(|family| Family::of(candidate.ip()) == family);

    let mut contest = |field: Vec<&Candidate>, title: &str, is_open: bool| {
        let mut contenders = field.iter().copied().filter(may_win).filter(|_| is_open);
        choice.awaits_tentative |= contenders.clone().next().is_some_and(is_tentative);
        let winner = contenders.find(|candidate| !is_tentative(candidate));
        let explain = |candidate: &&Candidate| {
            let verdict = match (candidate.objection, winner) {
                (Some(objection), _) => objection.to_owned(),
                _ if is_tentative(candidate) => "is still tentative".into(),
                _ if !candidate.is_plausible => {
                    "matches no input, and its link has no default route".into()
                }
                (None, None) => "is not of the primary family, which has no address".into(),
                (None, Some(winner)) if std::ptr::eq(*candidate, winner) => {
                    format!("is the {title} address: it {}", candidate.best_reason())
                }
                (None, Some(winner)) => {
                    format!(
                        "lost to {}, which {}",
                        winner.ip(),
                        deciding_reason(winner, candidate)
                    )
                }
            };
            format!(
                "{} on {} {verdict}",
                candidate.address.net,
                escape(&candidate.address.label)
            )
        };
        choice.explanation.extend(field.iter().map(explain));
        winner.map(|candidate| (candidate.ip(), candidate.address.link))
    };
    let primary = contest(
        candidates
            .iter()
            .filter(|candidate| is_primary(candidate))
            .collect(),
        "primary",
        true,
    );
    let others = ranked(primary.map(|(_, link)| link));
    let others = others
        .iter()
        .filter(|candidate| !is_primary(candidate))
        .collect();
    let secondary = contest(others, "secondary", primary.is_some());

    (choice.primary, choice.secondary) = (
        primary.map(|winner| winner.0),
        secondary.map(|winner| winner.0),
    );
    let has_family = |wanted| {
        choice
            .addresses()
            .any(|address| Family::of(address) == Family::of(wanted))
    };
    choice.lacks_a_family = !inputs
        .machine_networks
        .iter()
        .all(|network| has_family(network.addr()));
    choice
}

fn deciding_reason(winner: &Candidate, loser: &Candidate) -> &'static str {
    let deciding = winner
        .criteria
        .iter()
        .zip(&loser.criteria)
        .find(|(ours, theirs)| ours != theirs);
    deciding.map_or("is the lower address", |(criterion, _)| criterion.why)
}
