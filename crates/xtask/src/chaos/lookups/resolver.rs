//! The local resolver: its admin gives it the cluster's names, and `install --forwarder` the rest.

use std::{fs, path::PathBuf};

use resolvkeep_lab::{
    Machine,
    file::put,
    machine::{DOWNLOAD, ROOT},
    packages,
};

use super::{
    clients::Client,
    names::{CLUSTER_ADDRESS, CLUSTER_DOMAIN, Kind},
    world::{Resolver, World},
};

const DNSMASQ: &str = "/usr/sbin/dnsmasq --keep-in-foreground";

pub fn coredns() -> anyhow::Result<PathBuf> {
    packages::from_conda_forge("coredns")
}

/// Gives a machine that has yet to boot the resolver's unit, and its admin's own config.
pub fn lay_out(world: &World) -> anyhow::Result<()> {
    let name = |client: Client| format!("{}.{CLUSTER_DOMAIN}", client.label(Kind::Cluster));
    let names = Client::ALL.map(name);
    let host_record = format!("host-record={},{CLUSTER_ADDRESS}\n", names.join(","));
    let pin = world.pin();
    let (path, config) = match world.resolver {
        Resolver::Dnsmasq => {
            add_unit("dnsmasq", DNSMASQ);
            ("/etc/dnsmasq.conf", host_record)
        }
        Resolver::CoreDns => {
            fs::copy(coredns()?, format!("{ROOT}/usr/bin/coredns"))?;
            add_unit("coredns", "/usr/bin/coredns -conf /etc/coredns/Corefile");
            let record = format!("{CLUSTER_ADDRESS} {}", names.join(" "));
            let block = format!(". {{\nbind {pin}\nhosts {{\n{record}\nfallthrough\n}}\n}}\n");
            ("/etc/coredns/Corefile", block)
        }
        Resolver::Unbound => {
            let records = names.map(|name| format!("local-data: '{name}. A {CLUSTER_ADDRESS}'\n"));
            let config = format!("server:\ninterface: {pin}\n{}", records.concat());
            ("/etc/unbound/unbound.conf.d/cluster.conf", config)
        }
        Resolver::OwnNamesOnly => {
            add_unit("own-names", &format!("{DNSMASQ} -C /etc/own-names.conf"));
            let config = format!("no-resolv\nlisten-address={pin}\nbind-interfaces\n{host_record}");
            ("/etc/own-names.conf", config)
        }
    };
    put(format!("{ROOT}{path}"), config);
    Ok(())
}

fn add_unit(name: &str, command: &str) {
    put(
        format!("{ROOT}/usr/lib/systemd/system/{name}.service"),
        format!(
            "[Unit]\nAfter=network.target\n[Service]\nExecStart={command}\n\
             [Install]\nWantedBy=multi-user.target\n"
        ),
    );
}

/// What the admin does, on a machine that is up.
pub fn install(machine: &Machine, world: &World) {
    if world.pin_is_alone {
        put("/etc/resolvkeep/config.toml", "max_nameservers = 1\n");
    }
    let install = format!("{DOWNLOAD} install --nameserver {}", world.pin());
    machine.sh(&match world.resolver {
        Resolver::Dnsmasq => format!("{install} --forwarder dnsmasq"),
        Resolver::CoreDns => format!("{install} --forwarder coredns"),
        Resolver::Unbound => format!("{install} --forwarder unbound"),
        Resolver::OwnNamesOnly => format!("systemctl start own-names; {install}"),
    });
}
