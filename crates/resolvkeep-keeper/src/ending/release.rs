//! Taking our edits out, and giving the file back to NetworkManager and resolved its own settings.

use std::time::Instant;

use resolvkeep_core::{
    finding::Finding,
    observed::{Observation, ObservedLink, nm::Reload},
    role::RcManager,
    text::{self, Memory, Origin, without_link_marks},
};

use crate::{
    Action, Effect,
    claim::Stage,
    file::File,
    parts::{Parts, has_nms_text},
    role::claim_cannot_protect_target,
    texts::hold::networkmanagers_offer,
    write::Wanted,
};

pub fn wanted(
    now: Instant,
    observation: &Observation,
    parts: &mut Parts,
    is_edit_done: bool,
) -> Wanted {
    if parts.nm.awaits_fresh_answer() {
        return Wanted::AsItIs(File::AwaitingNm);
    }
    parts.assess(observation);
    if let Some(link) = parts.link.current(observation) {
        if link.is_mounted_over && is_edit_done {
            return Wanted::LEFT_ALONE;
        }
        if link.is_mounted_over {
            // The stand-in stays, with the mark by which a later release puts the link back.
            let text = released(&parts.late.trusted_text(observation), observation, parts);
            let origin = Origin {
                link: Some(link.target.clone()),
                ..Origin::read(&text)
            };
            return Wanted::text_if_changed(observation, origin.mark(&text));
        }
        if parts.would_nm_overwrite_the_target(observation) {
            return Wanted::LEFT_ALONE;
        }
        if link.has_pinnable_target {
            parts.note_source_changes(now, observation);
            parts.texts.carry = parts.composer(now, observation).carry_to_the_target();
        }
        return Wanted::Symlink(link.target.clone());
    }
    if parts.claim.keeps_nm_off() {
        parts.note_source_changes(now, observation);
    }
    let carried = parts.texts.carried_text(observation);
    if carried.is_none() && is_edit_done {
        return Wanted::LEFT_ALONE;
    }
    if carried.is_some() || !parts.claim.keeps_nm_off() {
        let text = carried.map_or_else(|| parts.late.trusted_text(observation), <[u8]>::to_vec);
        return Wanted::text_if_changed(observation, released(&text, observation, parts));
    }

    // While no daemon ran, NetworkManager may have had a change, which the claim kept out.
    let composed = parts.composer(now, observation).compose();
    let text = released(&composed.text, observation, parts);
    let composed = composed.with_text(text);
    if composed.text == observation.bytes() {
        parts.texts.accept(composed, observation.stamp(), &parts.nm);
        return Wanted::LEFT_ALONE;
    }
    Wanted::Composed(Box::new(composed))
}

/// The text as we leave it.
///
/// It drops the held servers that NetworkManager has given up, since no daemon remains to expire
/// them. They stay only on a host that has no others, and is not known to be connected.
fn released(text: &[u8], observation: &Observation, parts: &Parts) -> Vec<u8> {
    let text = text::unpin(&without_link_marks(text));
    let bare = text::without_held(&text);
    // NetworkManager's servers would go stale too, in a target that it does not write.
    if bare == text
        || claim_cannot_protect_target(observation, parts.assessment.unclaimed_rc_manager)
    {
        return bare;
    }
    let files = observation.nm();
    if !text::has_own_server(files.text()) && !parts.nm.is_connected() {
        return text;
    }
    let rules = parts.rules();
    let offer = networkmanagers_offer(files, parts.assessment.role);
    let present = Memory::learn(offer, &rules).unwrap_or_default();
    text::unpin(&text::pin(&bare, &rules, &present))
}

/// While we stood in for the link, NetworkManager's writes did not reach its target. So it is asked
/// to write again, unless the end of a claim is about to make it.
pub fn link_is_back(observation: &Observation, parts: &mut Parts) {
    let target = parts
        .link
        .current(observation)
        .and_then(ObservedLink::content);
    let is_target_stale = parts.assessment.unclaimed_rc_manager == Some(RcManager::File)
        && has_nms_text(observation)
        && target.is_none_or(|target| target.bytes != observation.nm().text());
    if is_target_stale && !parts.claim.is_ours() {
        parts.nm.request(Reload::Dns);
    }
}

/// The next step in undoing all but the file. It raises `effect` to what that step undoes.
pub fn give_back(
    now: Instant,
    observation: &Observation,
    parts: &mut Parts,
    effect: &mut Effect,
) -> Vec<Action> {
    if let Some(action) = parts.unpin_former_target(now, observation) {
        return vec![action];
    }
    // End the claim also if the file could not be edited, or nobody would ever write it again.
    if parts.writer.file.is_at_rest() {
        if parts.claim.is_ours() {
            *effect = Effect::EndedClaim.max(*effect);
        }
        parts.claim.abandon(now);
        if let Some(action) = parts.advance_claim(now, observation) {
            return vec![action];
        }
    }
    let files = &observation.surroundings.resolved;
    if parts.resolved.has_our_settings(files) {
        *effect = Effect::LeftResolved.max(*effect);
    }
    parts.resolved.want(None, &observation.own_addresses);
    parts.resolved.ask_about(None);
    match parts.resolved.advance(now, files) {
        Some(action) if action.is_blocking() => vec![action],
        action => action.into_iter().chain(parts.nm.ask_if_due(now)).collect(),
    }
}

/// Returns true once the claim and resolved's settings are gone, or have failed to go.
pub fn is_done(now: Instant, parts: &Parts) -> bool {
    let claim_is_over =
        *parts.claim.stage() == Stage::None || parts.claim.failed_withdrawal(now).is_some();
    claim_is_over && !parts.nm.is_about_to_answer() && !parts.resolved.is_busy()
}

/// The gravest thing that could not be undone.
pub fn failure(now: Instant, observation: &Observation, parts: &Parts) -> Option<Finding> {
    let something_remains = observation.surroundings.resolved.has_anything_of_ours();
    let of_resolved = parts
        .resolved
        .warnings()
        .first()
        .filter(|_| something_remains);
    let of_the_claim = parts.claim.failed_withdrawal(now);
    of_the_claim
        .or(parts.writer.file.warning())
        .or(of_resolved.cloned())
}

/// A resolved that only has yet to notice that its drop-in is gone does not fail the release.
pub fn last_warnings<'a>(observation: &Observation, parts: &'a Parts) -> &'a [Finding] {
    let files = &observation.surroundings.resolved;
    if !files.has_anything_of_ours() && parts.resolved.has_our_settings(files) {
        parts.resolved.warnings()
    } else {
        &[]
    }
}

pub fn deadline(parts: &Parts) -> Option<Instant> {
    // The claim ends only once the file is as it should be.
    let of_the_claim = parts
        .claim
        .deadline()
        .filter(|_| parts.writer.file.is_at_rest());
    let deadlines = [parts.nm.deadline(), parts.resolved.deadline(), of_the_claim];
    deadlines.into_iter().flatten().min()
}
