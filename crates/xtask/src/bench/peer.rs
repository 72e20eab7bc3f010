//! The ways of keeping the pin that the benchmark compares.

use std::{fmt, fs, time::Duration};

use anyhow::Context;
use nix::{time::ClockId, unistd::Pid};
use resolvkeep_lab::{Daemon, Host, PIN, Process, ROUTER, file, sh};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    Claimed,
    Repair,
    Script,
    LoopbackProfile,
    Floor,
}

enum Running {
    Daemon(Daemon),
    Floor(Process),
    Configured,
}

impl Peer {
    pub const ALL: [Self; 5] = [
        Self::Claimed,
        Self::Repair,
        Self::Script,
        Self::LoopbackProfile,
        Self::Floor,
    ];

    /// Sets it up, hands `measure` its process if it has one, and takes it down again.
    pub fn with<T>(
        self,
        host: &mut Host,
        measure: impl FnOnce(&Host, Option<&Process>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let running = match self {
            Self::Claimed => Running::Daemon(Daemon::claiming()),
            Self::Repair => {
                file::put("/etc/repair.toml", "mode = \"repair\"");
                Running::Daemon(Daemon::start_as("resolvkeep run --config /etc/repair.toml"))
            }
            Self::Floor => Running::Floor(Process::start(&format!(
                "'{}' floor",
                std::env::current_exe()?.display()
            ))),
            Self::Script => {
                host.add_sed_script("*");
                host.start_dispatcher();
                sh("nmcli connection up static0");
                Running::Configured
            }
            Self::LoopbackProfile => {
                sh(&format!(
                    "nmcli connection add type loopback ifname lo con-name pin \
                     ipv4.dns {PIN} ipv4.dns-priority 1; nmcli connection up pin"
                ));
                Running::Configured
            }
        };
        file::becomes(&[PIN, ROUTER]);
        std::thread::sleep(Duration::from_millis(300));
        let process = match &running {
            Running::Daemon(daemon) => Some(&**daemon),
            Running::Floor(process) => Some(process),
            Running::Configured => host.dispatcher.as_ref(),
        };
        let result = measure(host, process);
        match running {
            Running::Daemon(daemon) => daemon.stop(),
            Running::Floor(process) => {
                drop(process);
                sh(&format!("rm -f {}*", super::floor::TEMPORARY_PREFIX));
            }
            Running::Configured if self == Self::Script => host.dispatcher = None,
            Running::Configured => drop(sh("nmcli connection delete pin")),
        }
        sh("nmcli general reload dns-rc");
        result
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Claimed => "resolvkeep, claimed",
            Self::Repair => "resolvkeep, repair mode",
            Self::Script => "sed script on every event",
            Self::LoopbackProfile => "NM's loopback profile",
            Self::Floor => "floor",
        })
    }
}

/// What a process has used so far.
pub struct Usage {
    pub resident_kb: u64,
    pub peak_kb: u64,
    /// Its finished children's included.
    pub cpu: Duration,
    pub wake_ups: u64,
}

impl Usage {
    pub fn of(process: Option<&Process>) -> anyhow::Result<Self> {
        let pid = process.context("this peer has no process")?.pid();
        let number = |text: &str, nth| -> anyhow::Result<u64> {
            Ok(text
                .split_whitespace()
                .nth(nth)
                .context("a short /proc file")?
                .parse()?)
        };
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
        let of_children = Duration::from_millis(10 * (number(&stat, 15)? + number(&stat, 16)?));
        // This clock also counts the threads that have ended.
        let own = ClockId::pid_cpu_clock_id(Pid::from_raw(pid.try_into()?))?.now()?;
        let mut usage = Self {
            resident_kb: number(status.split_once("VmRSS:").context("no VmRSS")?.1, 0)?,
            peak_kb: number(status.split_once("VmHWM:").context("no VmHWM")?.1, 0)?,
            cpu: Duration::from(own) + of_children,
            wake_ups: 0,
        };
        for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
            // It may have ended since it was listed.
            if let Ok(schedstat) = fs::read_to_string(thread?.path().join("schedstat")) {
                usage.wake_ups += number(&schedstat, 2)?;
            }
        }
        Ok(usage)
    }
}
