//! The log's line for each of the machine's events.

use std::{collections::HashSet, path::Path};

use resolvkeep_core::{
    escape::{escape_path, excerpt},
    forwarding::{Route, Routes},
    observed::Causes,
    resolved::INTERFACE,
    text,
};
use resolvkeep_host::resolved;
use resolvkeep_keeper::{Decision, Effect, Event};

use crate::log::{self, id};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MOST_LINES_SHOWN: usize = 4;
const MOST_SERVERS_OR_DOMAINS_SHOWN: usize = 8;

pub fn event(event: &Event, file: &Path) {
    match event {
        Event::Started { role, reason } => tracing::info!(
            message_id = id::STARTED,
            version = VERSION,
            role = %role,
            "resolvkeep {VERSION} started on {}, in the role {role}: {reason}",
            escape_path(file),
        ),
        Event::RoleChanged { role, reason } => {
            tracing::info!(message_id = id::ROLE, role = %role, "the role is now {role}: {reason}");
        }
        Event::Wrote {
            causes,
            before,
            after,
        } => wrote(file, *causes, before, after),
        Event::UpstreamsChanged(routes) => {
            let routes = describe_routes(routes);
            tracing::info!(message_id = id::UPSTREAMS, "the upstreams are now {routes}");
        }
        Event::Warning(finding) => log::warning(finding),
        Event::Awaiting(finding) => tracing::info!("waiting for the network: {}", finding.message),
        Event::SettingsReloaded => {
            tracing::info!(message_id = id::RELOADED, "reloaded the settings")
        }
        Event::InterfaceSetUp(settings) => tracing::info!(
            message_id = id::RESOLVED,
            "systemd-resolved has {settings}, on the interface {INTERFACE}"
        ),
        Event::InterfaceRefused(why) => tracing::warn!(
            "cannot give the local resolver the interface {INTERFACE}, so it goes in systemd-resolved's DNS=: {why}"
        ),
        Event::ResolvedRestarted { has_drop_in } => {
            let verb = if *has_drop_in { "take up" } else { "forget" };
            tracing::info!(
                message_id = id::RESOLVED,
                "systemd-resolved is restarted, to {verb} {}",
                resolved::DROP_IN
            );
        }
        Event::Decided(decision) => decided(decision),
    }
}

pub fn released(file: &str, effect: Effect) {
    let what = match effect {
        Effect::EndedClaim => "NetworkManager writes it again",
        Effect::LeftResolved => "systemd-resolved has its own settings again",
        Effect::EditedFile => "our edits are out",
        Effect::Unchanged => "there was nothing to undo",
    };
    tracing::info!(message_id = id::RELEASED, "gave {file} back: {what}");
}

fn decided(decision: &Decision) {
    let Decision {
        role,
        reason,
        facts,
        claim,
        link,
        link_policy,
        latest,
        file,
    } = decision;
    tracing::debug!(
        "decided: role {role} ({reason}), claim {claim}, symlink {link} ({link_policy:?}), \
         latest text {latest:?}, file {file}; from {facts:?}"
    );
}

fn wrote(file: &Path, causes: Causes, before: &[u8], after: &[u8]) {
    let first = |text| text::first_server(text).unwrap_or("no server".into());
    let (first_before, first_now) = (first(before), first(after));
    let mut changes = describe_change(before, after);
    if first_before != first_now {
        changes.push(format!(
            "{first_before} was first, {first_now} is first now"
        ));
    }
    tracing::info!(
        message_id = id::WROTE,
        cause = %causes,
        first_before,
        first_now,
        "wrote {} after {causes}: {}",
        escape_path(file),
        changes.join("; "),
    );
}

/// As in `192.0.2.1, 192.0.2.2; for corp.test 10.0.0.1`.
fn describe_routes(routes: &Routes) -> String {
    let servers = |route: &Route| {
        if route.servers.is_empty() {
            return "none".to_owned();
        }
        first_few(route.servers.iter().map(ToString::to_string), ", ")
    };
    if routes.domains.is_empty() {
        return servers(&routes.default);
    }
    let domains = routes.domains.iter();
    let domains =
        domains.map(|(domain, route)| format!("for {} {}", domain.as_str(), servers(route)));
    format!("{}; {}", servers(&routes.default), first_few(domains, "; "))
}

fn first_few(items: impl ExactSizeIterator<Item = String>, separator: &str) -> String {
    let left_out = items.len().saturating_sub(MOST_SERVERS_OR_DOMAINS_SHOWN);
    let mut shown: Vec<_> = items.take(MOST_SERVERS_OR_DOMAINS_SHOWN).collect();
    if left_out > 0 {
        shown.push(format!("and {left_out} more"));
    }
    shown.join(separator)
}

fn describe_change(before: &[u8], after: &[u8]) -> Vec<String> {
    if before == after {
        return vec!["the text is the same, and its mode, owner and label are right now".into()];
    }
    let added = lines_missing_from(before, after).map(|lines| format!("added {lines}"));
    let removed = lines_missing_from(after, before).map(|lines| format!("removed {lines}"));
    let changes: Vec<_> = added.into_iter().chain(removed).collect();
    if changes.is_empty() {
        vec!["changed only our comments, or the order of lines".into()]
    } else {
        changes
    }
}

/// The lines of `text` that `other` lacks, leaving our marks aside.
fn lines_missing_from(other: &[u8], text: &[u8]) -> Option<String> {
    let others: HashSet<_> = other.split(|&byte| byte == b'\n').collect();
    let mut missing = text.split(|&byte| byte == b'\n').filter(|line| {
        !line.is_empty() && !line.starts_with(b"# resolvkeep: ") && !others.contains(line)
    });
    let shown: Vec<_> = missing
        .by_ref()
        .take(MOST_LINES_SHOWN)
        .map(|line| format!("`{}`", excerpt(line)))
        .collect();
    match missing.count() {
        _ if shown.is_empty() => None,
        0 => Some(shown.join(", ")),
        more => Some(format!("{} and {more} more", shown.join(", "))),
    }
}

#[cfg(test)]
mod tests {
    use super::describe_change;

    #[test]
    fn a_change_is_told_by_its_lines() {
        let pin = "# resolvkeep: pinned 127.0.0.1\nnameserver 127.0.0.1\n";
        let told = |before: &str, after: &str| {
            describe_change(before.as_bytes(), after.as_bytes()).join("; ")
        };
        assert_eq!(
            told(
                &format!("{pin}nameserver 192.0.2.1\n"),
                &format!("{pin}nameserver 192.0.2.2\n")
            ),
            "added `nameserver 192.0.2.2`; removed `nameserver 192.0.2.1`"
        );
        assert_eq!(
            told("", "a\nb\nc\nd\ne\nf\n"),
            "added `a`, `b`, `c`, `d` and 2 more"
        );
        assert_eq!(
            told("nameserver 127.0.0.1\n", pin),
            "changed only our comments, or the order of lines"
        );
        assert!(told(pin, pin).contains("mode"));
    }
}
