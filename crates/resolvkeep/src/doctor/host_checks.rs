//! The local resolver, and scripts that compete with us.

use std::{
    net::{IpAddr, Ipv4Addr},
    path::Path,
    time::Instant,
};

use futures_util::future::join_all;
use resolvkeep_core::{
    finding::{Code, Finding},
    lookup::Answer,
};
use resolvkeep_openshift::OLD_SCRIPT;

use crate::{
    host::{dns, process},
    survey::Survey,
};

const CLUSTER_NODE_SCRIPT: &str = "/etc/NetworkManager/dispatcher.d/30-resolv-prepender";

pub async fn local_resolver(survey: &Survey<'_>, deadline: Instant) -> Vec<Finding> {
    let down = join_all(survey.rules.pins.iter().map(|&pin| probe(pin, deadline))).await;
    down.into_iter().flatten().collect()
}

async fn probe(pin: IpAddr, deadline: Instant) -> Option<Finding> {
    // Servers answer for this name themselves, and any answer at all will do.
    let evidence = match dns::ask(&pin.into(), "localhost", deadline).await {
        Answer::Closed => format!("nothing listens on {pin} port 53"),
        Answer::Silent => format!("{pin} does not answer on port 53"),
        _ => return None,
    };
    let cure =
        "start the local resolver; on a bootstrap node, CoreDNS starts after the image pulls";
    Some(Finding::new(Code::ResolverDown, evidence, cure))
}

/// A healthy setup by itself, but it may be why a name is unknown.
pub fn networkmanagers_dnsmasq(survey: &Survey) -> Option<Finding> {
    if !survey.rules.pins.contains(&Ipv4Addr::LOCALHOST.into()) {
        return None;
    }
    let pid = process::all().find(|&pid| {
        process::name(pid).is_some_and(|name| name == "dnsmasq")
            && process::shares_our_network(pid)
            && process::command_line(pid)
                .is_some_and(|command| command.contains("/NetworkManager/dnsmasq.pid"))
    })?;
    let evidence = format!("NetworkManager's own dnsmasq (pid {pid}) has port 53 on 127.0.0.1");
    let place = survey
        .observation
        .nm()
        .config
        .dns
        .as_ref()
        .map_or(Path::new("NetworkManager's config"), |dns| &dns.file);
    let cure = format!(
        "unless that is your local resolver, remove `dns=dnsmasq` from {}",
        place.display()
    );
    Some(Finding::new(Code::NmDnsmasq, evidence, cure))
}

pub fn old_scripts() -> Vec<Finding> {
    let mut findings = Vec::new();
    if script_size(OLD_SCRIPT).is_some_and(|size| size > 0) {
        let evidence = format!("{OLD_SCRIPT} is still installed");
        let cure = "run `resolvkeep install`, which retires it";
        findings.push(Finding::new(Code::OldScript, evidence, cure));
    }
    // That script has other jobs. From OpenShift 4.14, kubelet waits for a flag that only it makes.
    if script_size(CLUSTER_NODE_SCRIPT) == Some(0) {
        let evidence =
            format!("{CLUSTER_NODE_SCRIPT} is empty, and kubelet may wait for it for ever");
        let cure = "restore it: delete the MachineConfig that empties it, before the node reboots";
        findings.push(Finding::new(Code::NodeScriptEmpty, evidence, cure));
    }
    findings
}

/// A link to `/dev/null` has size 0 too.
fn script_size(path: &str) -> Option<u64> {
    let metadata = std::fs::metadata(path).ok()?;
    if metadata.is_dir() {
        None
    } else {
        Some(metadata.len())
    }
}
