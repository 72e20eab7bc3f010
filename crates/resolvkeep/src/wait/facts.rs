//! Gathering the facts that say whether there is something left to wait for.

use super::obstacle::{Facts, FileUpstreams, NmFacts};
use crate::inspect::Survey;
use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{DropIn, nm::Presence},
    role::{self, RcManager, Role},
    status::Snapshot,
    text,
};
use resolvkeep_host::config::ConfigSources;
use resolvkeep_keeper::role::{Knowledge, facts};

pub fn gather(
    sources: &ConfigSources,
    survey: &Survey,
    daemon: Option<&Snapshot>,
    nm: &Presence,
    role: Role,
) -> Result<Facts, Finding> {
    let nm_files = survey.observation.nm();
    let mut nm_facts = NmFacts {
        feeds_the_file: nm_feeds_the_file(survey, nm, role),
        has_upstream: survey.lookups().nm_has_upstream(),
        has_unimported_text: has_unimported_text(sources, survey, daemon)?,
        ..NmFacts::default()
    };
    match nm {
        Presence::Present(view) => {
            nm_facts.is_connecting = view.is_connecting;
            nm_facts.writes_the_file = view.rc_manager.writes();
            nm_facts.is_connected = view.is_connected;
        }
        // It is most likely busy with the boot.
        Presence::Unresponsive { .. } => nm_facts.is_connecting = true,
        Presence::Absent | Presence::Unasked => {}
    }
    Ok(Facts {
        role,
        has_daemon: daemon.is_some(),
        has_claim_drop_in: nm_files.drop_in.is_in_place(),
        upstreams: file_upstreams(survey, role),
        has_forwarders: !survey.lookups().forwarders().is_empty(),
        nm: nm_facts,
    })
}

fn file_upstreams(survey: &Survey, role: Role) -> FileUpstreams {
    let (_, upstreams) = survey.servers_and_upstreams();
    let text = survey.text();
    let is_networkmanagers = role == Role::Following || text::has_networkmanager_header(text);
    if role == Role::Resolved {
        // The upstreams are resolved's, and so of this boot.
        if upstreams.is_empty() {
            FileUpstreams::None
        } else {
            FileUpstreams::Chosen
        }
    } else if text::has_own_server(text) && !is_networkmanagers {
        FileUpstreams::Chosen
    } else if upstreams.is_empty() {
        FileUpstreams::None
    } else if text::has_own_server(text) {
        FileUpstreams::Networkmanagers
    } else {
        FileUpstreams::OnlyHeld
    }
}

fn nm_feeds_the_file(survey: &Survey, nm: &Presence, role: Role) -> bool {
    let observation = &survey.observation;
    if matches!(role, Role::Following | Role::Resolved) {
        return true;
    }
    if observation.nm().config.opt_out().is_some() || survey.is_immutable() {
        return false;
    }
    let leads_elsewhere = match (&observation.target, survey.link()) {
        (Some(target), _) => !target.is_networkmanagers,
        (None, Some(link)) => link
            .content()
            .is_some_and(|target| Some(target) != observation.nm().runtime.as_ref()),
        (None, None) => false,
    };
    let way = match (rc_manager_before_claim(observation.nm().drop_in), nm) {
        (Some(way), _) => way,
        (None, Presence::Present(view)) => view.rc_manager,
        (None, _) => return true,
    };
    !(leads_elsewhere && way == RcManager::Symlink)
}

fn rc_manager_before_claim(drop_in: DropIn) -> Option<RcManager> {
    match drop_in {
        DropIn::Missing => None,
        DropIn::InPlace {
            nm_wrote_through_links: true,
        } => Some(RcManager::File),
        DropIn::InPlace { .. } | DropIn::Withdrawn => Some(RcManager::Symlink),
    }
}

/// The daemon saves its copy of NetworkManager's text only once that is in the file.
fn has_unimported_text(
    sources: &ConfigSources,
    survey: &Survey,
    daemon: Option<&Snapshot>,
) -> Result<bool, Finding> {
    let nm_files = survey.observation.nm();
    let follows = daemon.is_some_and(|daemon| daemon.role.follows_networkmanager());
    match &nm_files.runtime {
        Some(runtime) if follows && !nm_files.run_is_full => {
            let saved = sources.state_of_any_daemon().load(&survey.rules)?;
            Ok(saved.imported.nm.text() != Some(&runtime.bytes))
        }
        _ => Ok(false),
    }
}

/// The role that the daemon has, or is about to take, by the machine's own rule.
pub fn expected_role(survey: &Survey, daemon: Option<&Snapshot>, nm: &Presence) -> Role {
    let warnings = daemon.map_or(&[][..], |daemon| &daemon.warnings);
    let known = Knowledge {
        nm,
        rc_manager_before_claim: rc_manager_before_claim(survey.observation.nm().drop_in),
        claim_was_refused: warnings
            .iter()
            .any(|warning| warning.code == Code::ClaimFailed),
        link: survey.link(),
        refusal_is_ending: false,
        drop_in_is_unwritable: false,
        awaits_fresh_answer: false,
        expects_late_write: false,
        has_a_pin: !survey.rules.pins.is_empty(),
    };
    let (role, _) = role::decide(&facts(survey.settings, &survey.observation, known));
    role
}
