//! Asking things of systemd.

pub mod jobs;
pub mod notify;
pub mod own_unit;

use std::{
    collections::BTreeSet,
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, ensure};
use serde::Deserialize;
use zbus::{OwnedObjectPath, Type, proxy::CacheProperties};

use crate::bus::Bus;

const SERVICE: &str = "org.freedesktop.systemd1";
/// `resolvkeep-soft-reboot.service` has this directory while it stops the daemon.
const SOFT_REBOOT_MARKER: &str = "/run/resolvkeep-soft-reboot";

#[zbus::proxy(
    interface = "org.freedesktop.systemd1.Manager",
    default_path = "/org/freedesktop/systemd1"
)]
trait Manager {
    fn get_unit(&self, unit: &str) -> zbus::Result<OwnedObjectPath>;

    fn list_jobs(&self) -> zbus::Result<Vec<Job>>;

    fn reset_failed_unit(&self, unit: &str) -> zbus::Result<()>;

    fn restart_unit(&self, unit: &str, mode: &str) -> zbus::Result<OwnedObjectPath>;

    fn try_restart_unit(&self, unit: &str, mode: &str) -> zbus::Result<OwnedObjectPath>;

    #[zbus(property)]
    fn system_state(&self) -> zbus::Result<String>;

    #[zbus(property)]
    fn version(&self) -> zbus::Result<String>;
}

#[zbus::proxy(interface = "org.freedesktop.systemd1.Unit")]
trait Unit {
    #[zbus(property)]
    fn active_state(&self) -> zbus::Result<String>;

    #[zbus(property)]
    fn bound_by(&self) -> zbus::Result<Vec<String>>;

    #[zbus(property)]
    fn consists_of(&self) -> zbus::Result<Vec<String>>;

    #[zbus(property)]
    fn required_by(&self) -> zbus::Result<Vec<String>>;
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

/// The 252 of `252.39-1`. It is asked for only once, since systemd is slow to answer in a boot.
pub async fn version(bus: &Bus) -> Option<u32> {
    static KNOWN: std::sync::OnceLock<u32> = std::sync::OnceLock::new();
    if let Some(&known) = KNOWN.get() {
        return Some(known);
    }
    let text = manager(bus).await.ok()?.version().await.ok()?;
    let mut numbers = text.split(|character: char| !character.is_ascii_digit());
    let version = numbers.find_map(|number| number.parse().ok())?;
    Some(*KNOWN.get_or_init(|| version))
}

pub fn is_booted() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

/// Every unit has stopped, the bus too, and the last processes are being ended.
pub fn is_in_final_shutdown() -> bool {
    super::process::name(1).is_some_and(|name| name.starts_with("systemd-shutdow"))
        || Path::new(SOFT_REBOOT_MARKER).is_dir()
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
    if let Err(error) = reset_start_limits(&manager, unit).await {
        tracing::debug!("cannot reset the start limit of {unit}: {error}");
    }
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

/// A unit that is started too often stays failed, and our restarts must not bring that about.
/// A restart spreads to the units that require this one, so theirs are reset too.
async fn reset_start_limits(manager: &ManagerProxy<'_>, unit: &str) -> zbus::Result<()> {
    let mut seen = BTreeSet::new();
    let mut unvisited = vec![unit.to_owned()];
    while let Some(name) = unvisited.pop() {
        if !seen.insert(name.clone()) {
            continue;
        }
        let unit = UnitProxy::builder(manager.inner().connection())
            .destination(manager.inner().destination().to_owned())
            .path(manager.get_unit(&name).await?)
            .cache_properties(CacheProperties::No)
            .build()
            .await?;
        // Such a unit is not restarted, and its failure is for the admin to see.
        if matches!(&*unit.active_state().await?, "inactive" | "failed") {
            continue;
        }
        manager.reset_failed_unit(&name).await?;
        unvisited.extend(unit.required_by().await?);
        unvisited.extend(unit.bound_by().await?);
        unvisited.extend(unit.consists_of().await?);
    }
    Ok(())
}

pub fn systemctl(words: &[&str]) -> anyhow::Result<String> {
    let output = Command::new("systemctl")
        .args(words)
        .stdin(Stdio::null())
        .output();
    let output = output.context("cannot run systemctl")?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{}",
        stderr.trim().replace('\n', " ")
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
