//! What the daemon wants at the path.

use std::time::Instant;

use resolvkeep_core::{
    observed::{LinkEnd, Observation},
    role::{LinkPolicy, RcManager, Role},
    text,
};

use crate::{
    file::File,
    link::{self, Link},
    parts::Parts,
    write::Wanted,
};

pub fn wanted(now: Instant, observation: &Observation, parts: &mut Parts) -> Wanted {
    let wait_ends_at = if is_text_unfinished(observation, parts) {
        parts.writer.file.end_of_wait_for_text(now)
    } else {
        None
    };
    // A failed read shows neither the text nor a link and its target, so it decides nothing.
    if !observation.is_unreadable() {
        // Keep the role until the writer finishes: a truncated file looks unowned.
        if wait_ends_at.is_none() || parts.assessment.facts.is_none() {
            parts.assess(observation);
        }
        parts.note_source_changes(now, observation);
    }

    if let Err(finding) = &observation.file {
        return Wanted::AsItIs(File::unusable(now, finding));
    }
    if let Some(until) = wait_ends_at {
        return Wanted::AsItIs(File::AwaitingText { until });
    }
    match wanted_of_link(now, observation, parts) {
        Some(wanted) => wanted,
        None => Wanted::Composed(Box::new(parts.composer(now, observation).compose())),
    }
}

fn is_text_unfinished(observation: &Observation, parts: &Parts) -> bool {
    let nm_writes =
        parts.nm.rc_manager().is_some_and(RcManager::writes) || parts.link.is_overwritten();
    // An editor that saves the target moves it away first.
    let has_lost_its_target = parts.link == Link::Real
        && parts.pinned_target.path().is_some()
        && observation
            .link
            .as_ref()
            .is_some_and(|link| matches!(link.end, LinkEnd::Missing));
    observation.file.is_ok()
        && (!observation.is_symlink() || has_lost_its_target)
        && parts.texts.last_settled != Some(observation.stamp())
        && text::may_be_unfinished(observation.bytes(), nm_writes)
}

/// `None` if the path is to hold a pinned text.
fn wanted_of_link(now: Instant, observation: &Observation, parts: &mut Parts) -> Option<Wanted> {
    let link = parts.link.current(observation)?;
    let target = &link.target;
    match (parts.link, parts.assessment.link_policy) {
        (Link::Real, LinkPolicy::Leave) if parts.assessment.role == Role::Resolved => {
            Some(Wanted::LEFT_ALONE)
        }
        (Link::Real, LinkPolicy::Leave) => Some(Wanted::AsItIs(File::LeftAlone(Some(
            link::left_alone(&parts.settings, link),
        )))),
        (Link::Real, LinkPolicy::Wait) => Some(Wanted::AsItIs(File::AwaitingNm)),
        _ if link.is_mounted_over => None,
        (_, LinkPolicy::Leave) if parts.would_nm_overwrite_the_target(observation) => None,
        (_, LinkPolicy::Leave) if !link.has_pinnable_target => {
            Some(Wanted::Symlink(target.clone()))
        }
        // Whose text counts depends on how NetworkManager would have treated the link.
        (Link::Overwritten(_), _) if parts.nm.awaits_fresh_answer() => {
            Some(Wanted::AsItIs(File::AwaitingNm))
        }
        _ if link.has_pinnable_target => {
            parts.texts.carry = parts.composer(now, observation).carry_to_the_target();
            Some(Wanted::Symlink(target.clone()))
        }
        _ => None,
    }
}
