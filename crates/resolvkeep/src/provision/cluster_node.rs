//! What a MachineConfig puts on a cluster node. None of it replaces a file of the operator's.

use std::fmt::Display;

use anyhow::{Context, ensure};
use resolvkeep_core::settings::{Assignment, Place, Settings, Value};
use resolvkeep_openshift::{
    NODE_PREPENDER,
    binary_source::Source,
    cluster::Cluster,
    ignition::{Config, Contents},
    node_ip::Family,
    prepender::DROP_IN,
};

use super::{
    LOCAL_BINARY, PACKAGED_BINARY, fetch,
    unit::{DAEMON, WAIT},
};

const FRAGMENT: &str = "/etc/resolvkeep/config.d/60-cluster-node.toml";
const HANDOVER: &str = "resolvkeep-handover.service";
/// kubelet warns about every pod when there are more.
const MOST_NAMESERVERS: i64 = 3;

/// With no `source`, the node's image has the RPM.
pub fn config(settings: &Settings, source: Option<&Source>) -> Config {
    let binary = match source {
        Some(_) => LOCAL_BINARY,
        None => PACKAGED_BINARY,
    };
    let with_binary = |text: &str| text.replace(PACKAGED_BINARY, binary);
    let mut config = Config::default();
    let fragment = format!("# From `resolvkeep machineconfig`.\n{}", settings.to_toml());
    config.put_file(FRAGMENT, 0o644, &Contents::Plain(fragment.as_bytes()));

    // The unit comes along, since the operator fails on enabling one that the image lacks. The wait
    // unit stays off: it would hold the boot, and kubelet has its own flag to wait for.
    let daemon = DAEMON.text.replace(&format!("Also={}\n", WAIT.name), "");
    let (enabled, on_demand) = (true, false);
    config.put_unit(DAEMON.name, &with_binary(&daemon), enabled);
    config.put_drop_in(
        DAEMON.name,
        DROP_IN,
        &with_binary(include_str!("../../systemd/cluster-node/daemon.conf")),
    );
    config.put_unit(
        HANDOVER,
        &with_binary(include_str!(
            "../../systemd/cluster-node/resolvkeep-handover.service"
        )),
        on_demand,
    );
    config.put_drop_in(
        NODE_PREPENDER,
        DROP_IN,
        &with_binary(include_str!("../../systemd/cluster-node/prepender.conf")),
    );
    if let Some(source) = source {
        fetch::add(&mut config, source);
    }
    config
}

/// The settings with which the daemon writes what the prepender would.
pub fn assignments(cluster: &Cluster) -> anyhow::Result<Vec<Assignment>> {
    ensure!(
        cluster.runs_a_resolver_on_each_node(),
        "its nodes run no local resolver to put first: that takes an on-premise platform with VIPs, \
         and the platform here is {}",
        cluster.platform.unwrap_or("unknown")
    );
    let config = &cluster.config;
    let domain = config
        .domain
        .as_ref()
        .context("metadata.name and baseDomain are missing, or make no domain name")?;
    // The first network gives the primary family, which in a cluster is that of its services.
    let mut networks = config.machine_networks.clone();
    networks.sort_by_key(|network| Some(Family::of(network.addr())) != config.service_family);

    let values = [
        ("nameservers", list(["node-ip"])),
        ("mode", Value::Text("follow".into())),
        ("search", list([domain])),
        ("max_nameservers", Value::Integer(MOST_NAMESERVERS)),
        ("node_ip.machine_network", list(networks)),
        ("node_ip.vip", list(&config.vips)),
    ];
    let assignment = |(key, value): (&str, Value)| Assignment {
        key: key.into(),
        value,
        place: Place("--install-config".into()),
    };
    Ok(values.map(assignment).into())
}

fn list(items: impl IntoIterator<Item = impl Display>) -> Value {
    Value::List(
        items
            .into_iter()
            .map(|item| Value::Text(item.to_string()))
            .collect(),
    )
}
