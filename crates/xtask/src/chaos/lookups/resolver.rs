//! The local resolver, set up from the files that we ship, with the cluster's names added.

use std::{fs, path::PathBuf};

use resolvkeep_lab::{
    Machine, PIN,
    file::put,
    machine::{DOWNLOAD, ROOT},
    packages,
    router::DNSMASQ,
    workspace,
};

use super::{
    clients::Client,
    names::{CLUSTER_ADDRESS, CLUSTER_DOMAIN, Kind},
    world::{Resolver, World},
};

pub fn coredns() -> anyhow::Result<PathBuf> {
    packages::from_conda_forge("coredns")
}

/// Gives a machine that has yet to boot the resolver's unit, and its admin's own config.
pub fn lay_out(world: &World) -> anyhow::Result<()> {
    let names =
        Client::ALL.map(|client| format!("{}.{CLUSTER_DOMAIN}", client.label(Kind::Cluster)));
    let host_record = format!("host-record={},{CLUSTER_ADDRESS}", names.join(","));
    let pin = world.pin();
    let shipped = |name: &str| {
        let text = fs::read_to_string(workspace().join("dist/forwarders").join(name))?;
        anyhow::Ok(text.replace(PIN, pin))
    };
    match world.resolver {
        Resolver::Dnsmasq => {
            add_unit("dnsmasq", "/usr/sbin/dnsmasq --keep-in-foreground");
            let config = shipped("dnsmasq.conf")? + &shipped("dnsmasq-listen.conf")?;
            put(format!("{ROOT}/etc/dnsmasq.conf"), config + &host_record);
        }
        Resolver::CoreDns => {
            fs::copy(coredns()?, format!("{ROOT}/usr/bin/coredns"))?;
            add_unit("coredns", "/usr/bin/coredns -conf /etc/coredns/Corefile");
            let hosts = format!(
                "hosts {{\n{CLUSTER_ADDRESS} {}\nfallthrough\n}}\n",
                names.join(" ")
            );
            let bind = format!("bind {pin}\n");
            let config = shipped("Corefile")?.replace(&bind, &format!("{bind}{hosts}"));
            put(format!("{ROOT}/etc/coredns/Corefile"), config);
        }
        Resolver::Unbound => {
            let mut config = format!("server:\ninterface: {pin}\n");
            for name in names {
                config += &format!("local-data: \"{name}. A {CLUSTER_ADDRESS}\"\n");
            }
            let path = format!("{ROOT}/etc/unbound/unbound.conf.d/resolvkeep.conf");
            put(path, config + &shipped("unbound.conf")?);
        }
        Resolver::OwnNamesOnly => {
            let dnsmasq = DNSMASQ.replace("--bind-dynamic", "--bind-interfaces");
            let command = format!("{dnsmasq} --no-resolv --listen-address={pin} --{host_record}");
            add_unit("own-names", &format!("/usr/sbin/{command}"));
        }
    }
    Ok(())
}

fn add_unit(name: &str, command: &str) {
    put(
        format!("{ROOT}/usr/lib/systemd/system/{name}.service"),
        format!("[Unit]\nAfter=network.target\n[Service]\nExecStart={command}\n"),
    );
}

/// What the admin does, on a machine that is up.
pub fn install(machine: &Machine, world: &World) {
    if world.pin_is_alone {
        put("/etc/resolvkeep/config.toml", "max_nameservers = 1\n");
    }
    let unit = match world.resolver {
        Resolver::Dnsmasq => "dnsmasq",
        Resolver::CoreDns => "coredns",
        Resolver::Unbound => "unbound",
        Resolver::OwnNamesOnly => "own-names",
    };
    let pin = world.pin();
    machine.sh(&format!(
        "{DOWNLOAD} install --nameserver {pin}; systemctl start {unit}"
    ));
}

/// Returns true if the daemon's files have changed, and the resolver has been told.
pub fn reload_after_a_change(machine: &Machine, world: &World) -> bool {
    let signal = match world.resolver {
        Resolver::Dnsmasq => "HUP dnsmasq",
        Resolver::CoreDns => "USR1 coredns",
        Resolver::Unbound => "HUP unbound",
        Resolver::OwnNamesOnly => return false,
    };
    let script = format!(
        "cat /run/resolvkeep/upstream.* >/run/now; test -e /run/then || cp /run/now /run/then
         if cmp /run/now /run/then; then exit 1; fi
         mv /run/now /run/then; systemctl kill -s {signal}"
    );
    machine.run(&script).code == 0
}
