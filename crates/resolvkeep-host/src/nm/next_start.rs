//! What a NetworkManager that does not run yet will do.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::OnceLock,
};

use resolvkeep_core::{
    nm_config::{NmBuild, NmConfig},
    role::RcManager,
};

use super::files::PROGRAM;
use crate::file::reader::Reader;

const ENABLED_MARKERS: [&str; 2] = [
    "/etc/systemd/system/multi-user.target.wants/NetworkManager.service",
    "/usr/lib/systemd/system/multi-user.target.wants/NetworkManager.service",
];
const MASK: &str = "/etc/systemd/system/NetworkManager.service";
const HELPERS: [&str; 4] = [
    "/usr/sbin/resolvconf",
    "/sbin/resolvconf",
    "/usr/sbin/netconfig",
    "/sbin/netconfig",
];

pub fn is_enabled(reader: &mut Reader) -> bool {
    let is_masked = || fs::read_link(MASK).is_ok_and(|target| target == Path::new("/dev/null"));
    any_exists(&ENABLED_MARKERS, reader) && !is_masked()
}

/// Under a claim it never tells us this, so in doubt the answer is `None`.
pub fn rc_manager(config: &NmConfig, reader: &mut Reader) -> Option<RcManager> {
    static BUILT_IN: OnceLock<Option<String>> = OnceLock::new();
    let name = match &config.rc_manager {
        Some(setting) => &setting.value,
        None => BUILT_IN.get_or_init(built_in_rc_manager).as_ref()?,
    };
    config.effective_rc_manager(name, any_exists(&HELPERS, reader))
}

pub fn has_one_try_at_the_hostname() -> bool {
    static BUILD: OnceLock<NmBuild> = OnceLock::new();
    let ask = || NmBuild {
        version: printed_by("--version"),
        enable_tag: None,
    };
    let name = nix::unistd::gethostname().unwrap_or_default();
    let name = name.to_string_lossy();
    let is_nameless = name.is_empty() || name == "(none)" || name.starts_with("localhost");
    is_nameless && !BUILD.get_or_init(ask).repeats_the_hostname_lookup()
}

fn any_exists(paths: &[&str], reader: &mut Reader) -> bool {
    paths.iter().any(|path| reader.exists(Path::new(path)))
}

/// It prints its default as a comment.
fn built_in_rc_manager() -> Option<String> {
    let printed = printed_by("--print-config")?;
    let name = printed
        .lines()
        .find_map(|line| line.strip_prefix("# rc-manager="))?;
    Some(name.trim().to_owned())
}

/// For a flag with which it ends at once, and touches nothing.
fn printed_by(flag: &str) -> Option<String> {
    let output = Command::new("/usr/bin/timeout")
        .args(["--signal=KILL", "2", PROGRAM, flag])
        .env_clear()
        .stdin(Stdio::null())
        .output()
        .inspect_err(|error| tracing::debug!("cannot run {PROGRAM}: {error}"))
        .ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
