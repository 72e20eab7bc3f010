//! What the daemon saves, and what it tells the log and systemd.

use std::{path::Path, sync::Arc, time::Instant};

use resolvkeep_core::{
    finding::Finding,
    forwarding::Resolved,
    observed::Observation,
    role::Role,
    saved::{Imported, Saved},
    status::Snapshot,
    text,
};

use crate::{Action, claim::Stage, link, parts::Parts, store::Store};

pub fn to_save(parts: &Parts) -> Saved {
    let claim = parts.claim.rc_manager_before();
    let mut imported = parts.texts.imported.clone();
    // The next daemon would take a saved copy of NetworkManager's text for one that we imported.
    if claim.is_none()
        && *parts.claim.stage() != Stage::Wanted
        && parts.assessment.role != Role::Following
    {
        imported.nm = Imported::Nothing;
    }
    Saved {
        imported,
        last_seen: parts.texts.hold.last_seen.clone(),
        upstreams: Arc::clone(parts.forwarders.published()),
        for_containers: parts.forwarders.for_containers().to_vec(),
        claim,
        pinned_target: parts.pinned_target.path().map(Path::to_owned),
        node_address: parts.address.current.pin(),
    }
}

pub fn snapshot(observation: &Observation, parts: &Parts, store: &Store) -> Snapshot {
    let (role, reason) = (parts.assessment.role, parts.assessment.reason);
    let warnings = warnings(observation, parts, store);
    parts
        .report
        .snapshot(&parts.settings, role, reason, warnings)
}

fn warnings(observation: &Observation, parts: &Parts, store: &Store) -> Vec<Finding> {
    let path = &parts.settings.resolv_conf;
    let of_the_parts = [
        parts.writer.file.warning(),
        parts.writer.traffic.warning(path),
        parts.late.warning(path),
        parts.saved_link.warning(),
        parts.pinned_target.warning(),
        parts
            .link
            .current(observation)
            .and_then(link::unread_target),
        parts.claim.warning(),
        parts.nm.warning(),
        about_a_full_run(observation, parts),
        parts
            .address
            .warning()
            .or_else(|| parts.address.current.finding_if_missing(&parts.settings)),
        store.warning(),
    ];
    let mut warnings = parts.report.warnings().to_vec();
    warnings.extend(of_the_parts.into_iter().flatten());
    warnings.extend_from_slice(parts.resolved.warnings());
    warnings.extend_from_slice(&observation.shortcomings);
    warnings.extend_from_slice(&observation.surroundings.skipped);
    warnings
}

/// It is a failure once NetworkManager's answer has other servers than its files, which we go by.
fn about_a_full_run(observation: &Observation, parts: &Parts) -> Option<Finding> {
    let warning = parts.reloads.warning()?;
    let in_its_files = text::each_server(&observation.nm().no_stub).collect();
    Some(match parts.nm.dns() {
        Some(dns) if !dns.has_just(&in_its_files) => warning.into_failure(),
        _ => warning,
    })
}

/// Reports readiness, the role, the upstreams and new warnings.
pub fn announce(
    now: Instant,
    observation: &Observation,
    parts: &mut Parts,
    mut snapshot: Snapshot,
) -> Vec<Action> {
    // The saved status keeps the ignored warnings too, since `wait` and `install` go by some.
    snapshot.warnings = parts.settings.without_ignored(snapshot.warnings);
    let mut actions = Vec::new();
    // One change is one line, so it waits for the answers that may add to it.
    let awaits_an_answer =
        parts.nm.is_view_outdated() || matches!(parts.resolved.transports(), Resolved::Awaited);
    if !awaits_an_answer && !parts.writer.traffic.is_fight() {
        actions.extend(parts.forwarders.log_if_changed());
    }
    if parts.writer.file.is_at_rest() && !parts.nm.is_about_to_answer() {
        actions.extend(parts.report.announce(&snapshot, parts.assessment.reason));
        actions.extend(parts.report.confirm_reload());
    }
    // resolved writes `search .` in its own file, where nobody can mend it.
    let is_resolveds = observation
        .link
        .as_ref()
        .is_some_and(|link| link.is_resolveds);
    if parts.writer.file.is_at_rest() && !parts.writer.traffic.is_fight() {
        let text = if is_resolveds {
            &[]
        } else {
            observation.resolvers_text()
        };
        let rules = parts.rules();
        parts
            .report
            .update_text_findings(text, &rules, &parts.settings);
    }
    let no_address = parts.address.current.finding_if_missing(&parts.settings);
    actions.extend(parts.report.warn(now, snapshot.warnings, no_address));
    actions
}
