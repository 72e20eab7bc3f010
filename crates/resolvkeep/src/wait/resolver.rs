//! `await-resolver`: holding a target of the boot until the local resolver answers.
//!
//! `Before=` in the resolver's unit would make a cycle wherever that unit comes after the target,
//! as Debian 13's dnsmasq does after `network-online.target`. So we look at the jobs of each boot.

use std::time::{Duration, Instant};

use resolvkeep_core::local_resolver::{Resolver, uses_our_upstreams};
use resolvkeep_host::{
    config::ConfigSources,
    file::root::Root,
    local_resolver::read_config,
    systemd::{self, jobs},
};

use crate::{
    doctor,
    inspect::{EffectiveSettings, Survey},
};

/// For a resolver whose unit has started. It may listen at another address than the pin's.
const LISTEN_TIMEOUT: Duration = Duration::from_secs(5);
const START_TIMEOUT: Duration = Duration::from_secs(60);
/// Between two looks at the jobs.
const INTERVAL: Duration = Duration::from_millis(250);

pub fn await_resolver(sources: &ConfigSources, target: &str) -> anyhow::Result<()> {
    let Some(unit) = forwarding_unit()? else {
        return Ok(());
    };
    let settings = EffectiveSettings::find(sources).settings;
    let pins = Survey::inspect(sources, &settings).rules.pins;
    if jobs::waits_for(unit, target, &jobs::pending()?)? {
        tracing::info!("{unit} starts after {target}, so that does not wait for it");
        return Ok(());
    }
    let deadline = Instant::now() + START_TIMEOUT;
    while jobs::pending()?.contains(unit) && Instant::now() < deadline {
        if doctor::a_pin_listens_within(&pins, INTERVAL)? {
            return Ok(());
        }
    }
    let deadline = deadline.min(Instant::now() + LISTEN_TIMEOUT);
    // The node's address may be unknown until the network is up.
    while !pins.is_empty() && !doctor::a_pin_listens_within(&pins, INTERVAL)? {
        if !systemd::is_active(unit)? || Instant::now() >= deadline {
            tracing::warn!("{target} goes on, though {unit} does not answer");
            break;
        }
    }
    Ok(())
}

fn forwarding_unit() -> anyhow::Result<Option<&'static str>> {
    for resolver in Resolver::ALL {
        let config = read_config(&Root::default(), resolver);
        if config.values().any(|file| uses_our_upstreams(file))
            && systemd::is_active_or_about_to_be(resolver.unit())?
        {
            return Ok(Some(resolver.unit()));
        }
    }
    Ok(None)
}
