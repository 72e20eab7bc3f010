//! A forwarder gets the network's servers. Programs that now ask another resolver on this host would
//! so lose its names, and its encryption.

use std::{net::IpAddr, path::Path};

use anyhow::ensure;
use resolvkeep_core::{
    local_resolver::{Resolver, directives, key_and_value},
    resolved::STUB,
    settings::SYSTEM_RESOLV_CONF,
    text,
};
use resolvkeep_host::{
    file,
    local_resolver::listeners::{self, Listener},
};

const NMS_DNSMASQ_DIRECTORY: &str = "/etc/NetworkManager/dnsmasq.d";
/// With any of these, dnsmasq has names or servers that NetworkManager does not tell us of.
const KEYS_FOR_NAMES: [&str; 11] = [
    "server",
    "local",
    "address",
    "host-record",
    "cname",
    "addn-hosts",
    "hostsdir",
    "srv-host",
    "rev-server",
    "servers-file",
    "conf-file",
];

pub fn refuse(wanted: Resolver, pins: &[IpAddr]) -> anyhow::Result<()> {
    let text = file::read(Path::new(SYSTEM_RESOLV_CONF)).unwrap_or_default();
    let text = text::unpin(&text);
    let first = text::each_server(&text).find(|server| !server.is_one_of(pins));
    // The daemon asks systemd-resolved which servers need TLS, and withholds those.
    let Some(local) = first.filter(|server| server.is_loopback() && server.address != STUB) else {
        return Ok(());
    };
    let name = wanted.name();
    let is_bypassed = |listener: &Listener| {
        listener.address == (local.address, 53).into()
            && knows_more_than_the_lists(listener, wanted)
    };
    ensure!(
        !listeners::all().iter().any(is_bypassed),
        "programs now ask the resolver at {local}, and a forwarder would go around it: \
         leave out --forwarder, and have {name} forward to {local}"
    );
    Ok(())
}

fn knows_more_than_the_lists(listener: &Listener, wanted: Resolver) -> bool {
    match &listener.owner {
        Some(owner) if owner.is_networkmanagers() => has_names_for_nms_dnsmasq(),
        Some(owner) => owner.program != wanted.name(),
        None => true,
    }
}

fn has_names_for_nms_dnsmasq() -> bool {
    let gives_names = |directive: String| KEYS_FOR_NAMES.contains(&key_and_value(&directive).0);
    let paths = file::list(Path::new(NMS_DNSMASQ_DIRECTORY)).unwrap_or_default();
    let mut texts = paths.iter().filter_map(|path| file::read(path).ok());
    texts.any(|text| directives(&text).any(gives_names))
}
