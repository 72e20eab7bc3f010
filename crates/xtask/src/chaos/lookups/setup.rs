//! Each kind of host, as it is before we come: who writes its resolv.conf, and who answers there.

use std::path::PathBuf;

use resolvkeep_lab::{
    file::{self, put},
    host::NM_CONFIG,
    machine::ROOT,
    packages, sh,
};

use super::{
    names::Network,
    world::{HostKind, Vpn, World},
};

pub fn openresolv() -> anyhow::Result<PathBuf> {
    packages::unpacked(&["openresolv"])
}

/// For a machine that has yet to boot.
pub fn lay_out(kind: HostKind) -> anyhow::Result<()> {
    let nm_setting = match kind {
        HostKind::Plain => "dns=default",
        HostKind::Resolved | HostKind::ResolvedGlobal => {
            use_resolved();
            let stub = "../run/systemd/resolve/stub-resolv.conf";
            std::os::unix::fs::symlink(stub, format!("{ROOT}{}", file::PATH))?;
            "dns=systemd-resolved"
        }
        HostKind::ResolvedNss => {
            use_resolved();
            "dns=default\nsystemd-resolved=true"
        }
        HostKind::NmDnsmasq => {
            // Otherwise it keeps to whichever server was fastest, and the log would not show the
            // others that it may ask.
            let config = format!("{ROOT}/etc/NetworkManager/dnsmasq.d/all.conf");
            put(config, "all-servers\n");
            "dns=dnsmasq"
        }
        HostKind::Resolvconf => {
            let usr = openresolv()?.display().to_string();
            // systemd-resolved has a link by the same name.
            sh(&format!(
                "cp -R --remove-destination {usr}/sbin {usr}/lib {ROOT}/usr
                 cp {usr}/../etc/resolvconf.conf {ROOT}/etc"
            ));
            // It restarts unbound at each change, and ours come faster than a real network's.
            let drop_in = format!("{ROOT}/etc/systemd/system/unbound.service.d/lab.conf");
            put(drop_in, "[Unit]\nStartLimitIntervalSec=0\n");
            "dns=default\nrc-manager=resolvconf"
        }
        HostKind::HandKept => "dns=none",
    };
    if kind == HostKind::ResolvedGlobal {
        let server = Network::Internet.servers()[0];
        let config = format!("{ROOT}/etc/systemd/resolved.conf.d/admin.conf");
        put(config, format!("[Resolve]\nDNS={server}\nDomains=~.\n"));
    }
    put(
        format!("{ROOT}/etc/NetworkManager/NetworkManager.conf"),
        format!("{NM_CONFIG}hostname-mode=none\n{nm_setting}\n"),
    );
    Ok(())
}

fn use_resolved() {
    put(
        format!("{ROOT}/etc/nsswitch.conf"),
        "passwd: files\ngroup: files\nhosts: files resolve [!UNAVAIL=return] dns\n",
    );
    // Multicast would hold up each short name that fails, on both hosts alike.
    put(
        format!("{ROOT}/etc/systemd/resolved.conf.d/lab.conf"),
        "[Resolve]\nLLMNR=no\nMulticastDNS=no\n",
    );
    sh(&format!(
        "chroot {ROOT} systemctl -q enable systemd-resolved"
    ));
}

/// What the admin of a hand-kept file writes: the site's servers, and before them the server of a
/// VPN that is for all names.
pub fn hand_kept_text(world: &World) -> String {
    let mut text = String::from("# Kept by hand.\n");
    let vpn = matches!(world.vpn, Some(Vpn::All | Vpn::Exclusive)).then_some(Network::Vpn);
    if let Some(site) = world.site {
        text += &format!("search {}\n", site.domain());
    }
    for &server in vpn.into_iter().chain(world.site).flat_map(Network::servers) {
        let zone = if server.starts_with("fe80:") {
            "%eth0"
        } else {
            ""
        };
        text += &format!("nameserver {server}{zone}\n");
    }
    text
}
