//! Whose programs the throwaway hosts run: this machine's release, or one of the matrix.

use std::{path::PathBuf, sync::OnceLock};

use crate::{Machine, machine, sh};

/// Names a release of the matrix. Without it, the lab uses this machine's own.
pub const VARIABLE: &str = "RESOLVKEEP_LAB_RELEASE";

const COMMON_PACKAGES: &str = "systemd,systemd-sysv,dbus,network-manager,udev,iproute2,procps,\
                               libnss-resolve,rpm,network-manager-openvpn,dnsmasq-base,shellcheck,\
                               strace,e2fsprogs,unbound,vim-tiny";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Release {
    pub name: &'static str,
    suite: &'static str,
    own_packages: &'static str,
}

/// Nearest to RHEL 8 and to RHEL 10.
pub const MATRIX: [Release; 2] = [
    Release {
        name: "debian-11",
        suite: "bullseye",
        own_packages: "ansible",
    },
    Release {
        name: "debian-13",
        suite: "trixie",
        own_packages: "ansible-core,systemd-resolved,dbus-broker,polkitd",
    },
];

static DEFAULT: OnceLock<Release> = OnceLock::new();

/// For a task that cannot run on this machine's own release. Gives the one that its hosts will run.
pub fn choose_by_default(release: Release) -> Release {
    DEFAULT.get_or_init(|| release);
    Release::chosen().unwrap_or(release)
}

impl Release {
    /// `None` for this machine's own release.
    pub fn chosen() -> Option<Self> {
        let Ok(name) = std::env::var(VARIABLE) else {
            return DEFAULT.get().copied();
        };
        let release = MATRIX.into_iter().find(|release| release.name == name);
        Some(release.unwrap_or_else(|| panic!("{VARIABLE}: {name} is not in the matrix")))
    }

    /// Builds it on the first call.
    pub fn root(self) -> anyhow::Result<PathBuf> {
        let packages = format!("{COMMON_PACKAGES},{}", self.own_packages);
        machine::build_root(self.name, Some(self.suite), &packages)
    }
}

/// The `30` of NetworkManager 1.30.6, for a scenario in which releases differ on purpose.
pub fn nm_minor_version() -> u32 {
    let version = sh("NetworkManager --version");
    version.split('.').nth(1).unwrap().parse().unwrap()
}

pub fn systemd_version(machine: &Machine) -> u32 {
    let version = machine.sh("systemctl --version");
    version.split_whitespace().nth(1).unwrap().parse().unwrap()
}
