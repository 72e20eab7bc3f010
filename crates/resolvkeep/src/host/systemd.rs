//! Asking things of systemd.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use zbus::OwnedObjectPath;

use super::bus::{Bus, Object};

const MANAGER: Object = Object {
    peer: "org.freedesktop.systemd1",
    path: "/org/freedesktop/systemd1",
    interface: "org.freedesktop.systemd1.Manager",
};

pub fn is_booted() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Every unit has stopped, the bus too, and the last processes are being ended.
pub fn is_in_final_shutdown() -> bool {
    super::process::name(1).is_some_and(|name| name.starts_with("systemd-shutdow"))
}

pub async fn is_shutting_down(bus: &Bus) -> zbus::Result<bool> {
    Ok(bus.get::<String>(MANAGER, "SystemState").await? == "stopping")
}

/// Whether someone asked for the unit to stop. A restart is a job of another type.
pub async fn has_stop_job(bus: &Bus, unit: &str) -> zbus::Result<bool> {
    type Job = (
        u32,
        String,
        String,
        String,
        OwnedObjectPath,
        OwnedObjectPath,
    );
    let jobs: Vec<Job> = bus.call(MANAGER, "ListJobs", &()).await?;
    Ok(jobs
        .iter()
        .any(|(_, name, kind, ..)| name == unit && kind == "stop"))
}

/// Makes a running unit read its config again. One that is not running stays so.
pub async fn refresh(bus: &Bus, unit: &str) -> zbus::Result<()> {
    bus.call::<OwnedObjectPath>(MANAGER, "ReloadOrTryRestartUnit", &(unit, "replace"))
        .await
        .map(drop)
}

pub fn systemctl(words: &[&str]) -> anyhow::Result<String> {
    let output = Command::new("systemctl")
        .args(words)
        .stdin(Stdio::null())
        .output();
    let output = output.context("cannot run systemctl")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        complaint.trim().replace('\n', " ")
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Whether the unit's process runs another file than the one now at `binary`.
pub fn runs_other_than(unit: &str, binary: &str) -> bool {
    use std::os::unix::fs::MetadataExt;
    let identity = |path: &str| {
        std::fs::metadata(path)
            .ok()
            .map(|metadata| (metadata.dev(), metadata.ino()))
    };
    let pid = systemctl(&["show", "--property=MainPID", unit])
        .unwrap_or_default()
        .replace("MainPID=", "");
    identity(&format!("/proc/{pid}/exe")).is_some_and(|running| Some(running) != identity(binary))
}

pub fn is_active(unit: &str) -> anyhow::Result<bool> {
    let state = systemctl(&["show", "--property=ActiveState", unit])?;
    Ok(!state.ends_with("=inactive") && !state.ends_with("=failed"))
}
