//! Having systemd send a resolver the signal on which it reads its files again.
//!
//! A reload job would not do. Red Hat's dnsmasq has no `ExecReload=`, and systemd 219 and 239
//! merge a reload into one that is running, which may have read the old files.

use std::time::{Duration, Instant};

use anyhow::bail;
use nix::sys::signal::Signal;
use resolvkeep_core::local_resolver::Resolver;

use crate::{
    bus::{self, Bus},
    process,
    systemd::{self, service},
};

const START_TIMEOUT: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// It reads the files when it starts.
    Stopped,
    /// It may have read the old files, and the signal would still end it.
    Starting,
    Running,
}

/// A resolver that is not running stays so.
pub fn reload(resolver: Resolver) -> anyhow::Result<()> {
    let unit = resolver.unit();
    let signal = match resolver {
        Resolver::Dnsmasq | Resolver::Unbound => Signal::SIGHUP,
        Resolver::CoreDns => Signal::SIGUSR1,
    };
    let deadline = Instant::now() + START_TIMEOUT;
    while signal_if_running(unit, signal)? == Stage::Starting {
        if Instant::now() >= deadline {
            bail!("its main process does not handle {signal}");
        }
        std::thread::sleep(INTERVAL);
    }
    Ok(())
}

/// The bus is quicker. `systemctl` needs no bus, which comes late in a boot and may be absent.
fn signal_if_running(unit: &str, signal: Signal) -> anyhow::Result<Stage> {
    match bus::ask_once(async |bus| by_the_bus(bus, unit, signal).await) {
        Some(Ok(stage)) => Ok(stage),
        Some(Err(_)) | None => by_systemctl(unit, signal),
    }
}

async fn by_the_bus(bus: &Bus, unit: &str, signal: Signal) -> zbus::Result<Stage> {
    let service = service::Service::find(bus, unit).await?;
    let (sub_state, pid) = service.sub_state_and_main_pid().await?;
    let stage = stage(&sub_state, pid, signal);
    if stage == Stage::Running {
        service.signal_main_process(signal).await?;
    }
    Ok(stage)
}

fn by_systemctl(unit: &str, signal: Signal) -> anyhow::Result<Stage> {
    let sub_state = systemd::property(unit, "SubState")?;
    let stage = stage(&sub_state, systemd::main_pid(unit).unwrap_or(0), signal);
    if stage == Stage::Running {
        systemd::systemctl(&["kill", "--kill-who=main", "--signal", signal.as_str(), unit])?;
    }
    Ok(stage)
}

/// A service that forks has no main process until it has started.
fn stage(sub_state: &str, main_pid: u32, signal: Signal) -> Stage {
    match main_pid {
        0 if sub_state == "start" => Stage::Starting,
        0 => Stage::Stopped,
        pid if catches(pid, signal) => Stage::Running,
        _ => Stage::Starting,
    }
}

fn catches(pid: u32, signal: Signal) -> bool {
    let status = process::read(pid, "status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & (1 << (signal as u32 - 1)) != 0)
}
