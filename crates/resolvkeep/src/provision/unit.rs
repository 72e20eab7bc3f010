//! The systemd units, built into the binary.

use resolvkeep_core::{local_resolver::Resolver, metrics::FILE_NAME};
use resolvkeep_host::file::signature;

use super::{LOCAL_BINARY, PACKAGED_BINARY};

/// Links that enable a unit go here, and so do masks.
pub const ETC_DIRECTORY: &str = "/etc/systemd/system";
pub const USR_LOCAL_DIRECTORY: &str = "/usr/local/lib/systemd/system";
/// A hand install has its units in one of these. Up to release 0.2.0, that was always the first.
pub const HAND_INSTALL_DIRECTORIES: [&str; 2] = [ETC_DIRECTORY, USR_LOCAL_DIRECTORY];
pub const PACKAGED_DIRECTORY: &str = "/usr/lib/systemd/system";
/// The first preset that names a unit wins, and distributions number theirs from 90.
pub const PRESET: &str = "/etc/systemd/system-preset/50-resolvkeep.preset";
/// The CRC-32 of each unit of releases 0.1.0 and 0.2.0, which signed none.
const UNSIGNED: [u32; 10] = [
    0xe87d7b5f, 0x34f5d359, 0x9e30c71d, 0x01b406e7, 0x100bf2d2, 0xdebe5ead, 0x558f45b1, 0xe7521924,
    0x60286be3, 0x02d99ce4,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unit {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! unit {
    ($name:literal) => {
        Unit {
            name: $name,
            text: include_str!(concat!("../../systemd/", $name)),
        }
    };
}

pub const DAEMON: Unit = unit!("resolvkeep.service");
pub const WAIT: Unit = unit!("resolvkeep-wait.service");
pub const FALLBACK: Unit = unit!("resolvkeep-fallback.service");
pub const GUARD: Unit = unit!("resolvkeep-guard.service");
const HEAD_START: Unit = unit!("resolvkeep-head-start.service");
const SOFT_REBOOT: Unit = unit!("resolvkeep-soft-reboot.service");
pub const DISPATCH: Unit = unit!("resolvkeep-dispatch.service");
/// Only for a boot image that has the binary.
pub const COPY: Unit = unit!("resolvkeep-copy.service");
/// Only for a bootstrap node.
pub const RESCUE: Unit = unit!("resolvkeep-rescue.service");
pub const UNBOUND_PATH: Unit = unit!("resolvkeep-unbound.path");
const UNBOUND: Unit = unit!("resolvkeep-unbound.service");
pub const NSS_LOOKUP: Unit = unit!("resolvkeep-nss-lookup.service");
pub const NETWORK_ONLINE: Unit = unit!("resolvkeep-network-online.service");
pub const STANDBY: Unit = unit!("resolvkeep-standby.service");
pub const STANDBY_PATH: Unit = unit!("resolvkeep-standby.path");
pub const METRICS: Unit = unit!("resolvkeep-metrics.service");
pub const METRICS_TIMER: Unit = unit!("resolvkeep-metrics.timer");
/// The standby's two are not among these, since they may outlast an uninstall.
pub const INSTALLED: [Unit; 13] = [
    DAEMON,
    WAIT,
    FALLBACK,
    GUARD,
    HEAD_START,
    SOFT_REBOOT,
    DISPATCH,
    UNBOUND_PATH,
    UNBOUND,
    NSS_LOOKUP,
    NETWORK_ONLINE,
    METRICS,
    METRICS_TIMER,
];
/// The daemon's end may start the fallback, so that is stopped last.
pub const STOP_ORDER: [Unit; 10] = [
    METRICS_TIMER,
    METRICS,
    UNBOUND_PATH,
    NSS_LOOKUP,
    NETWORK_ONLINE,
    DISPATCH,
    WAIT,
    DAEMON,
    GUARD,
    FALLBACK,
];
/// Units that another pulls in even while we are disabled, each after that other's name.
pub const ALWAYS_WANTED: [(&str, Unit); 1] = [("soft-reboot.target", SOFT_REBOOT)];

/// The links for [`ALWAYS_WANTED`] beside the units in `directory`, each with its target.
pub fn static_links(directory: &str) -> impl Iterator<Item = (String, String)> {
    ALWAYS_WANTED
        .into_iter()
        .map(move |(other, Unit { name, .. })| {
            (
                format!("{directory}/{other}.wants/{name}"),
                format!("../{name}"),
            )
        })
}

pub fn preset(with_dispatch: bool, forwarder: Option<Resolver>) -> String {
    let mut text = include_str!("../../systemd/resolvkeep.preset").to_owned();
    if with_dispatch {
        text = text.replace("\ndisable ", "\nenable ");
    }
    if let Some(forwarder) = forwarder {
        text += &format!("enable {}\n", forwarder.unit());
    }
    text
}

/// The files that [`METRICS`] writes, unless the admin has given it other directories.
pub fn metrics_files() -> impl Iterator<Item = String> {
    let lines = METRICS.text.lines();
    let lists = lines.filter_map(|line| line.strip_prefix("ReadWritePaths="));
    let file_in = |directory: &str| format!("{}/{FILE_NAME}", directory.trim_start_matches('-'));
    lists.flat_map(str::split_whitespace).map(file_in)
}

/// Returns true for a unit that `install` or `ignition` wrote, and that nobody has edited.
pub fn is_ours(unit: &[u8]) -> bool {
    signature::is_unedited(unit) || UNSIGNED.contains(&crc32fast::hash(unit))
}

impl Unit {
    /// `real_directory` is where that binary lies, once symlinks are followed. systemd follows none
    /// to find a path's mounts.
    pub fn for_local_binary(self, real_directory: &str) -> String {
        let text = self.text.replace(PACKAGED_BINARY, LOCAL_BINARY).replace(
            "\nRequiresMountsFor=/usr/bin\n",
            &format!("\nRequiresMountsFor={real_directory}\n"),
        );
        signature::signed(&text)
    }

    /// The links that enable it, as `systemctl enable` would make them.
    pub fn links(self) -> impl Iterator<Item = String> {
        let wanted_by = self
            .text
            .lines()
            .filter_map(|line| line.strip_prefix("WantedBy="));
        let link = move |target| format!("{ETC_DIRECTORY}/{target}.wants/{}", self.name);
        wanted_by.flat_map(str::split_whitespace).map(link)
    }

    pub fn path_in(self, directory: &str) -> String {
        format!("{directory}/{}", self.name)
    }
}
