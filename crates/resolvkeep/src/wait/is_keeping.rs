//! `is-keeping`: may a cluster node's own prepender stand down?
//!
//! A yes also sets kubelet's flag. After a no, the prepender runs as on a stock node.

use std::time::{Duration, Instant};

use resolvkeep_core::{finding::Code, observed::nm::Presence, role::Role, settings::Mode};
use resolvkeep_host::{
    config::ConfigSources,
    systemd::{self, own_unit},
};

use super::{
    facts,
    obstacle::{self, Waiter},
};
use crate::{
    console::{Verdict, print},
    inspect::{Survey, last_daemons_settings},
};

const INTERVAL: Duration = Duration::from_millis(100);
/// Far longer than the daemon takes to start, or to follow a change.
const DAEMON_TIMEOUT: Duration = Duration::from_secs(5);
/// The prepender would wait for NetworkManager's servers too, so this delays nothing.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(45);

enum Answer {
    Yes,
    No(String),
    AwaitingDaemon(String),
    AwaitingNetwork,
}

pub fn is_keeping(sources: &ConfigSources) -> anyhow::Result<Verdict> {
    let started = Instant::now();
    let mut awaiting_daemon_since = started;
    let why_not = loop {
        match look(sources)? {
            Answer::Yes => {
                // An exit code would not do: an empty file in place of the binary exits with 0.
                print("yes\n")?;
                return Ok(Verdict::Fine);
            }
            Answer::No(why) => break why,
            Answer::AwaitingDaemon(why) if awaiting_daemon_since.elapsed() >= DAEMON_TIMEOUT => {
                break why;
            }
            Answer::AwaitingDaemon(_) => {}
            Answer::AwaitingNetwork if started.elapsed() >= NETWORK_TIMEOUT => {
                break "NetworkManager has no server".into();
            }
            Answer::AwaitingNetwork => awaiting_daemon_since = Instant::now(),
        }
        std::thread::sleep(INTERVAL);
    };
    tracing::warn!("we do not keep the file, so the prepender must: {why_not}");
    Ok(Verdict::NotRight)
}

fn look(sources: &ConfigSources) -> anyhow::Result<Answer> {
    let daemon = sources.state_of_any_daemon().running_daemon();
    // The config may have changed, or broken, since the daemon read it.
    let (Some(daemon), Some(settings)) = (daemon, last_daemons_settings(sources)) else {
        return Ok(if systemd::is_active_or_about_to_be(own_unit::NAME)? {
            Answer::AwaitingDaemon("the daemon has not come up".into())
        } else {
            Answer::No("the daemon is not running".into())
        });
    };
    if !settings.is_system_file() || settings.mode == Mode::Repair {
        return Ok(Answer::No(
            "the daemon is not to build /etc/resolv.conf".into(),
        ));
    }
    let survey = Survey::inspect(sources, &settings);
    // While the node's address moves, the last one stays pinned, which is all that anyone can do.
    let has_a_pin = !survey.rules.pins.is_empty();
    let mut failures = survey
        .findings()
        .into_iter()
        .filter(|finding| finding.is_failure());
    let failure = failures.find(|failure| failure.code != Code::NoNodeIp || !has_a_pin);
    let daemon = daemon.snapshot;
    // The prepender has a time limit, so it does not risk a question to NetworkManager.
    let facts = facts::gather(
        sources,
        &survey,
        Some(&daemon),
        &Presence::Unasked,
        daemon.role,
    );

    let obstacle = match (failure, facts) {
        (Some(failure), _) | (None, Err(failure)) => failure.labelled(),
        (None, Ok(facts)) => match obstacle::find(Waiter::Prepender, &facts) {
            Some(obstacle) => obstacle.to_string(),
            None if daemon.role == Role::Repairing => daemon.reason,
            None => return Ok(Answer::Yes),
        },
    };
    Ok(if survey.lookups().nm_has_upstream() {
        Answer::AwaitingDaemon(obstacle)
    } else {
        Answer::AwaitingNetwork
    })
}
