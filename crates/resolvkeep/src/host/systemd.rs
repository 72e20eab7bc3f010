//! Asking things of systemd.

use std::{
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use serde::Deserialize;
use zbus::{OwnedObjectPath, Type};

use super::bus::Bus;

const SERVICE: &str = "org.freedesktop.systemd1";

#[zbus::proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_path = "/org/freedesktop/systemd1"
)]
trait Manager {
    fn list_jobs(&self) -> zbus::Result<Vec<Job>>;

    fn restart_unit(&self, unit: &str, mode: &str) -> zbus::Result<OwnedObjectPath>;

    fn try_restart_unit(&self, unit: &str, mode: &str) -> zbus::Result<OwnedObjectPath>;

    #[zbus(property)]
    fn system_state(&self) -> zbus::Result<String>;
}

#[derive(Deserialize, Type)]
struct Job {
    _id: u32,
    unit: String,
    kind: String,
    state: String,
    _path: OwnedObjectPath,
    _unit_path: OwnedObjectPath,
}

async fn manager(bus: &Bus) -> zbus::Result<ManagerProxy<'static>> {
    match bus.owner(SERVICE).await? {
        Some(owner) => bus.proxy(&owner).await,
        None => Err(zbus::Error::Failure("systemd is not on the bus".into())),
    }
}

/// Does nothing unless systemd has started us.
pub fn notify(state: sd_notify::NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

pub fn is_booted() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Every unit has stopped, the bus too, and the last processes are being ended.
pub fn is_in_final_shutdown() -> bool {
    super::process::name(1).is_some_and(|name| name.starts_with("systemd-shutdow"))
}

pub async fn is_shutting_down(bus: &Bus) -> zbus::Result<bool> {
    Ok(manager(bus).await?.system_state().await? == "stopping")
}

/// Whether someone asked for the unit to stop. A restart is a job of another type.
pub async fn has_stop_job(bus: &Bus, unit: &str) -> zbus::Result<bool> {
    let jobs = manager(bus).await?.list_jobs().await?;
    Ok(jobs
        .iter()
        .any(|job| job.unit == unit && job.kind == "stop"))
}

/// A unit that is neither running nor starting stays so.
pub async fn try_restart(bus: &Bus, unit: &str) -> zbus::Result<()> {
    let manager = manager(bus).await?;
    let jobs = manager.list_jobs().await?;
    let is_starting = jobs
        .iter()
        .any(|job| job.unit == unit && job.kind == "start" && job.state == "running");
    if is_starting {
        // It may have read its config, yet systemd 247 would pass over it as not running.
        manager.restart_unit(unit, "replace").await?;
    } else {
        manager.try_restart_unit(unit, "replace").await?;
    }
    Ok(())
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
    let identity = |path: &str| {
        std::fs::metadata(path)
            .ok()
            .map(|metadata| (metadata.dev(), metadata.ino()))
    };
    let running = main_pid(unit).and_then(|pid| identity(&format!("/proc/{pid}/exe")));
    running.is_some_and(|running| Some(running) != identity(binary))
}

pub fn main_pid(unit: &str) -> Option<u32> {
    match property(unit, "MainPID") {
        Ok(pid) => pid.parse().ok().filter(|&pid| pid != 0),
        Err(error) => {
            tracing::debug!("cannot find the process of {unit}: {error:#}");
            None
        }
    }
}

/// systemd 219 has no `--value`.
pub fn property(unit: &str, name: &str) -> anyhow::Result<String> {
    let line = systemctl(&["show", &format!("--property={name}"), unit])?;
    Ok(line
        .split_once('=')
        .map_or("", |(_, value)| value)
        .to_owned())
}

pub fn is_active(unit: &str) -> anyhow::Result<bool> {
    let state = property(unit, "ActiveState")?;
    Ok(state != "inactive" && state != "failed")
}

/// A unit is inactive for a moment in each restart, and then has a job.
pub fn is_active_or_about_to_be(unit: &str) -> anyhow::Result<bool> {
    let answer = systemctl(&["show", "--property=ActiveState,Job", unit])?;
    let is_at_rest = |line| {
        [
            "ActiveState=inactive",
            "ActiveState=failed",
            "Job=",
            "Job=0",
        ]
        .contains(&line)
    };
    Ok(!answer.lines().all(is_at_rest))
}
