//! One of the two hosts, from the inside: it performs the steps.

use std::{fs, path::Path};

use anyhow::{Context, bail, ensure};
use resolvkeep_lab::{Daemon, file, process::Signal, run, sh};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use super::{
    align::Files,
    idle,
    network::{self, DHCP_DEVICE, Network, STATIC_DEVICE},
    remote,
    snapshot::{HAND_KEPT, Snapshot},
    stall::Stall,
    step::Step,
    world::{DaemonState, World},
    writers,
};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The first request, and only the first.
    Boot {
        has_daemon: bool,
    },
    Play {
        step: Step,
        number: usize,
    },
    Align(Files),
    Snapshot,
    IsIdle,
    RcManager,
    Journal,
}

pub fn serve(socket: &Path) -> anyhow::Result<()> {
    let mut host = None;
    remote::serve(socket, |request| answer(&mut host, request))
}

fn answer(host: &mut Option<ChaosHost>, request: Request) -> anyhow::Result<Value> {
    match (request, host.as_mut()) {
        (Request::Boot { has_daemon }, None) => *host = Some(ChaosHost::boot(has_daemon)),
        (Request::Play { step, number }, Some(host)) => host.play(step, number)?,
        (Request::Align(files), Some(_)) => files.write()?,
        (Request::Snapshot, Some(_)) => return Ok(to_value(Snapshot::take())?),
        (Request::IsIdle, Some(_)) => return Ok(idle::is_idle().into()),
        (Request::RcManager, Some(_)) => return Ok(network::rc_manager().into()),
        (Request::Journal, Some(host)) => return Ok(host.journal().into()),
        _ => bail!("a host boots first, and only once"),
    }
    Ok(Value::Null)
}

struct ChaosHost {
    has_daemon: bool,
    world: World,
    network: Network,
    daemon: Option<Daemon>,
    /// The steps, with what the daemons logged after each.
    journal: String,
    /// How much of the running daemon's log is in the journal.
    copied: usize,
}

impl ChaosHost {
    fn boot(has_daemon: bool) -> Self {
        let world = World::default();
        let network = Network::new(&world);
        file::put(HAND_KEPT, "# Kept by hand.\nnameserver 198.51.100.0\n");
        Self {
            has_daemon,
            world,
            network,
            daemon: None,
            journal: String::new(),
            copied: 0,
        }
    }

    fn play(&mut self, step: Step, number: usize) -> anyhow::Result<()> {
        self.copy_log();
        self.journal.push_str(&format!("[{number}: {step}]\n"));
        let before = self.world;
        self.world.apply(step);
        if step.without_stall() == step {
            return self.perform(step, number, &before);
        }
        let nm = self.network.nm_pid()?;
        let stall = if step == Step::StalledClaim {
            Stall::at_the_claim(nm)
        } else {
            Stall::now(nm)?
        };
        self.perform(step.without_stall(), number, &before)?;
        stall.end()
    }

    fn perform(&mut self, step: Step, number: usize, before: &World) -> anyhow::Result<()> {
        let world = self.world;
        match step {
            Step::DhcpDns => self.network.change_dhcp_dns(&world),
            Step::StaticDns => network::change_static_dns(&world),
            Step::DhcpDown => network::take_down(DHCP_DEVICE, &world),
            Step::DhcpUp => network::bring_up(DHCP_DEVICE, &world),
            Step::StaticDown => network::take_down(STATIC_DEVICE, &world),
            Step::StaticUp => network::bring_up(STATIC_DEVICE, &world),
            Step::NmRewrite => network::rewrite(),
            Step::NmSighup => self.network.signal_nm(Signal::SIGHUP),
            Step::NmRestart => {
                self.network.stop_nm();
                self.network.start_nm(&world);
            }
            Step::OptOut => network::set_admin_config("rc-manager=unmanaged")?,
            Step::DnsNone => network::set_admin_config("dns=none")?,
            Step::EtcFile => network::set_admin_config("rc-manager=file")?,
            Step::EtcSymlink => network::set_admin_config("rc-manager=symlink")?,
            Step::OptIn => network::set_admin_config("")?,
            Step::DefaultFile => network::set_default_rc_manager("file")?,
            Step::DefaultSymlink => network::set_default_rc_manager("symlink")?,
            Step::Start | Step::StartKeeping => self.start_daemon(),
            Step::Reload => self.reload(),
            Step::ModeAuto => self.set_mode("auto"),
            Step::ModeFollow => self.set_mode("follow"),
            Step::ModeRepair => self.set_mode("repair"),
            Step::Restart => {
                self.end_daemon(Signal::SIGTERM)?;
                self.start_daemon();
            }
            Step::Kill => self.end_daemon(Signal::SIGKILL)?,
            Step::Stop => self.stop_daemon(before)?,
            Step::RmDropInStop => {
                if file::exists(file::DROP_IN) {
                    fs::remove_file(file::DROP_IN)?;
                }
                self.stop_daemon(before)?;
            }
            // systemd stops units in the reverse of their start order.
            Step::RebootDaemonFirst => {
                self.network.stop_nm();
                self.stop_daemon(before)?;
                self.boot_daemon_first();
            }
            Step::RebootNmFirst => {
                self.stop_daemon(before)?;
                self.network.stop_nm();
                self.boot_nm_first();
            }
            Step::PowerCutDaemonFirst => {
                self.end_daemon(Signal::SIGKILL)?;
                self.boot_daemon_first();
            }
            Step::PowerCutNmFirst => {
                self.end_daemon(Signal::SIGKILL)?;
                self.boot_nm_first();
            }
            _ => {
                sh(&writers::script(step, number).context("the step has no script")?);
            }
        }
        Ok(())
    }

    fn set_mode(&self, mode: &str) {
        file::put("/etc/resolvkeep/config.toml", format!("mode = '{mode}'\n"));
        self.reload();
    }

    fn reload(&self) {
        if let Some(daemon) = &self.daemon {
            daemon.signal(Signal::SIGHUP);
        }
    }

    fn boot_daemon_first(&mut self) {
        self.network.power_cycle();
        self.start_daemon();
        self.network.start_nm(&self.world);
    }

    fn boot_nm_first(&mut self) {
        self.network.power_cycle();
        self.network.start_nm(&self.world);
        self.start_daemon();
    }

    fn start_daemon(&mut self) {
        if !self.has_daemon {
            return;
        }
        let command = if self.world.keeps_on_exit {
            "resolvkeep -v run --keep-on-exit"
        } else {
            "resolvkeep -v run"
        };
        self.daemon = Some(Daemon::start_as(command));
        self.copied = 0;
    }

    fn stop_daemon(&mut self, before: &World) -> anyhow::Result<()> {
        self.end_daemon(Signal::SIGTERM)?;
        let needs_release = match before.daemon {
            DaemonState::Stopped => false,
            DaemonState::Running => before.keeps_on_exit,
            DaemonState::Killed => true,
        };
        if self.has_daemon && needs_release {
            let release = run("resolvkeep -v release");
            self.journal.push_str(&release.stderr);
            self.journal.push_str(&release.stdout);
            ensure!(release.code == 0, "release exits with {}", release.code);
        }
        Ok(())
    }

    fn end_daemon(&mut self, signal: Signal) -> anyhow::Result<()> {
        let Some(daemon) = &mut self.daemon else {
            return Ok(());
        };
        ensure!(daemon.is_running(), "the daemon has ended by itself");
        let code = daemon.end_with(signal);
        self.copy_log();
        self.daemon = None;
        ensure!(
            signal == Signal::SIGKILL || code == Some(0),
            "the daemon exits with {code:?}"
        );
        Ok(())
    }

    fn journal(&mut self) -> String {
        self.copy_log();
        self.journal.clone()
    }

    fn copy_log(&mut self) {
        if let Some(daemon) = &self.daemon {
            let log = daemon.log();
            self.journal
                .push_str(log.get(self.copied..).unwrap_or_default());
            self.copied = log.len();
        }
    }
}
