//! Sending a resolver the signal on which it reads its files again.
//!
//! A reload job would not do. Red Hat's dnsmasq has no `ExecReload=`, and a job is slower.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::bail;
use nix::sys::signal::Signal;
use resolvkeep_core::{local_resolver::Resolver, status::Process};

use crate::{process, systemd};

const START_TIMEOUT: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_millis(50);

/// Each resolver's main process, as systemd last named it. To ask takes longer than all the rest
/// of a change.
#[derive(Default)]
pub struct MainProcesses(BTreeMap<Resolver, Process>);

impl MainProcesses {
    /// A resolver that is not running stays so, and reads the files when it starts.
    pub fn reload(&mut self, resolver: Resolver) -> anyhow::Result<()> {
        let unit = resolver.unit();
        let signal = match resolver {
            Resolver::Dnsmasq | Resolver::Unbound => Signal::SIGHUP,
            Resolver::CoreDns => Signal::SIGUSR1,
        };
        let deadline = Instant::now() + START_TIMEOUT;
        loop {
            match self.find(resolver) {
                Some(pid) if process::has_handler(pid, signal) => return send(signal, pid, unit),
                // It may have read the old files, and the signal would still end it.
                Some(_) => {}
                // A service that forks has no main process until it has started.
                None if is_starting_or_running(unit)? => {}
                None => return Ok(()),
            }
            if Instant::now() >= deadline {
                bail!("it has no main process that handles {signal}");
            }
            std::thread::sleep(INTERVAL);
        }
    }

    fn find(&mut self, resolver: Resolver) -> Option<u32> {
        let known = self.0.remove(&resolver);
        let main = known
            .filter(|&known| process::is_alive(known))
            .or_else(|| process::identify(systemd::main_pid(resolver.unit())?))?;
        self.0.insert(resolver, main);
        Some(main.pid)
    }
}

fn is_starting_or_running(unit: &str) -> anyhow::Result<bool> {
    let sub_state = systemd::property(unit, "SubState")?;
    Ok(["start", "start-post", "running"].contains(&sub_state.as_str()))
}

/// The admin's own copy of our unit may lack `CAP_KILL`.
fn send(signal: Signal, pid: u32, unit: &str) -> anyhow::Result<()> {
    if process::signal(pid, Some(signal)).is_err() {
        systemd::systemctl(&["kill", "--kill-who=main", "--signal", signal.as_str(), unit])?;
    }
    Ok(())
}
