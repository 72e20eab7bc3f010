//! The shell script that does the dropped script's job, if the binary does not run on the node.

use std::net::Ipv4Addr;

use resolvkeep_core::{
    resolved::Global,
    settings::{Mode, Settings},
};
use resolvkeep_openshift::{
    ignition::{Config, Contents},
    node,
};

use crate::provision::unit::{FALLBACK, RESCUE, WAIT};

const PATH: &str = "/usr/local/bin/resolvkeep-rescue";
const SCRIPT: &str = include_str!("../../../systemd/resolvkeep-rescue.sh");
const DROP_IN: &str = "10-rescue.conf";

/// `settings` are the node's.
pub fn add(config: &mut Config, settings: &Settings, cluster_domain: Option<String>) {
    config.put_file(
        PATH,
        0o755,
        &Contents::Plain(script(settings, cluster_domain).as_bytes()),
    );
    let enabled = false;
    config.put_unit(RESCUE.name, RESCUE.text, enabled);
    config.put_drop_in(
        FALLBACK.name,
        DROP_IN,
        &format!("[Unit]\nWants={}\n", RESCUE.name),
    );
    config.put_drop_in(
        WAIT.name,
        DROP_IN,
        &format!("[Service]\nExecStartPre=-/bin/sh {PATH} wait\n"),
    );
}

/// Addresses and domains have been parsed, so none holds a quote.
fn script(settings: &Settings, cluster_domain: Option<String>) -> String {
    // Only the binary can choose the node's address. The old script pinned this one.
    let fixed_pin = settings.rules(None).pins.first().copied();
    let pin = fixed_pin.unwrap_or(Ipv4Addr::LOCALHOST.into());
    let is_named = fixed_pin.is_some() && !settings.is_default("nameservers");
    let signs = if is_named { &[][..] } else { &node::SIGNS };
    let follows = settings.mode == Mode::Follow && settings.is_system_file();
    let resolved = Global::wanted(&[pin], &settings.search, &settings.route_domains, || {
        cluster_domain
    });
    SCRIPT
        .replace("@PIN@", &pin.to_string())
        .replace("@SIGNS@", &signs.join("\n"))
        .replace("@MODE@", if follows { "follow" } else { "auto" })
        .replace("@DOMAINS@", &resolved.domains.join(" "))
}
