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
    let ranked = |primary_link| {
        let judge = |address| Candidate::judge(address, &evidence, primary_link);
        let mut candidates: Vec<_> = network.addresses.iter().map(judge).collect();
        candidates.sort_by_cached_key(|it| {
            (
                it.objection.is_some(),
                it.merits.clone(),
                it.ip(),
                it.address.label.clone(),
            )
        });
        candidates
    };
    let may_win = |it: &&Candidate| it.objection.is_none() && it.has_a_claim;
    let is_tentative = |it: &Candidate| it.address.condition == Condition::Tentative;
    let mut choice = Choice::default();

    let candidates = ranked(None);
    let earlier = evidence.chosen_with_inputs.first().copied();
    let family = inputs.family.or_else(|| {
        let usable = || {
            candidates
                .iter()
                .filter(may_win)
                .filter(|it| !is_tentative(it))
        };
        let steady = usable().find(|it| it.is_settled && Some(it.ip()) == earlier);
        let told = inputs
            .hints
            .iter()
            .chain(&inputs.vips)
            .next()
            .map(|&it| Family::of(it));
        let as_told = || usable().find(|it| Some(Family::of(it.ip())) == told);
        steady
            .or_else(as_told)
            .or(usable().next())
            .map(|it| Family::of(it.ip()))
            .or(told)
    });
    let is_primary = |it: &Candidate| family.is_none_or(|family| Family::of(it.ip()) == family);

    let mut contest = |field: Vec<&Candidate>, title: &str, is_open: bool| {
        let mut contenders = field.iter().copied().filter(may_win).filter(|_| is_open);
        choice.awaits_tentative |= contenders.clone().next().is_some_and(is_tentative);
        let winner = contenders.find(|it| !is_tentative(it));
        let explain = |it: &&Candidate| {
            let verdict = match (it.objection, winner) {
                (Some(objection), _) => objection.to_owned(),
                _ if is_tentative(it) => "is still tentative".into(),
                _ if !it.has_a_claim => {
                    "matches no input, and its link has no default route".into()
                }
                (None, None) => "is not of the primary family, which has no address".into(),
                (None, Some(winner)) if std::ptr::eq(*it, winner) => {
                    format!("is the {title} address: it {}", it.best_merit())
                }
                (None, Some(winner)) => {
                    format!("lost to {}, which {}", winner.ip(), edge(winner, it))
                }
            };
            format!(
                "{} on {} {verdict}",
                it.address.net,
                escape(&it.address.label)
            )
        };
        choice.explanation.extend(field.iter().map(explain));
        winner.map(|it| (it.ip(), it.address.link))
    };
    let primary = contest(
        candidates.iter().filter(|it| is_primary(it)).collect(),
        "primary",
        true,
    );
    let others = ranked(primary.map(|(_, link)| link));
    let others = others.iter().filter(|it| !is_primary(it)).collect();
    let secondary = contest(others, "secondary", primary.is_some());

    (choice.primary, choice.secondary) = (primary.map(|it| it.0), secondary.map(|it| it.0));
    let has_family = |wanted| {
        choice
            .addresses()
            .any(|it| Family::of(it) == Family::of(wanted))
    };
    choice.lacks_a_family = !inputs
        .machine_networks
        .iter()
        .all(|it| has_family(it.addr()));
    choice
}

fn edge(winner: &Candidate, loser: &Candidate) -> &'static str {
    let deciding = winner
        .merits
        .iter()
        .zip(&loser.merits)
        .find(|(ours, theirs)| ours != theirs);
    deciding.map_or("is the lower address", |(merit, _)| merit.why)
}
