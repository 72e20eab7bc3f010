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
        keeps_off: nm_files.config.opt_out().is_some(),
        has_upstream: survey.lookups().nm_has_upstream(),
        has_unimported_text: has_unimported_text(sources, survey, daemon)?,
        ..NmFacts::default()
    };
    match nm {
        Presence::Present(view) => {
            nm_facts.is_connecting = view.is_connecting;
            nm_facts.writes_the_file = view.rc_manager.writes();
            nm_facts.keeps_off = view.rc_manager == RcManager::Unmanaged;
        }
        // It is most likely busy with the boot.
        Presence::Unresponsive { .. } => nm_facts.is_connecting = true,
        Presence::Absent | Presence::Unasked => {}
    }
    let (_, upstreams) = survey.servers_and_upstreams();
    Ok(Facts {
        role,
        has_daemon: daemon.is_some(),
        has_claim_drop_in: nm_files.drop_in.is_in_place(),
        upstreams: if upstreams.is_empty() {
            FileUpstreams::None
        } else if text::has_own_server(survey.text()) {
            FileUpstreams::Current
        } else {
            FileUpstreams::OnlyHeld
        },
        has_forwarders: !survey.lookups().forwarders().is_empty(),
        nm: nm_facts,
    })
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
        rc_manager_before_claim: match survey.observation.nm().drop_in {
            DropIn::Missing => None,
            DropIn::InPlace {
                nm_wrote_through_links: true,
            } => Some(RcManager::File),
            DropIn::InPlace { .. } | DropIn::Withdrawn => Some(RcManager::Symlink),
        },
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
