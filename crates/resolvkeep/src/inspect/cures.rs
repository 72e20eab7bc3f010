//! Choosing a cure from the host's present state. "Start the daemon" helps nobody whose daemon runs.

use std::path::Path;

use resolvkeep_core::{
    escape::escape_path,
    finding::{Code, Cure, Finding},
    observed::{DropIn, Standing},
    remedy::Remedy,
    settings::Mode,
    status::Snapshot,
};
use resolvkeep_host::{
    config::ConfigSources,
    process,
    systemd::{self, own_unit},
};
use resolvkeep_openshift::{node::OFF_SWITCH, prepender};

use super::Survey;

/// While the daemon warns of one of these, it cannot mend the file.
const OBSTACLES: [Code; 7] = [
    Code::DiskFull,
    Code::ReadOnly,
    Code::WriteFailed,
    Code::Fight,
    Code::WriterStuck,
    Code::LinkLeftAlone,
    Code::ClaimFailed,
];

const RELOAD: Remedy = Remedy::ReloadDaemon {};
const ALIGN_THE_FLAGS: &str =
    "the daemon has other settings than this command: give both the same, and restart it";
const RESTART: &str =
    "the daemon should mend this at once; if it does not, run `systemctl restart resolvkeep`";

pub struct Cures {
    /// What gets a daemon running with today's config.
    daemon: Daemon,
    /// What keeps even such a daemon from the file.
    obstacle: Option<Finding>,
    /// What makes systemd-resolved take the settings that the daemon has given it.
    for_resolved: Cure,
    /// NetworkManager has been told to keep off the file.
    has_a_claim: bool,
}

enum Daemon {
    Absent {
        start: Cure,
    },
    /// It has yet to read a change to the config.
    Behind,
    /// Its settings and ours differ, since one of us was given flags.
    HasOtherFlags,
    Current,
}

impl Cures {
    pub fn choose(sources: &ConfigSources, survey: &Survey, daemon: Option<&Snapshot>) -> Self {
        let flag_or_link = survey.findings().into_iter().find(|finding| {
            let is_left_for_good =
                finding.code == Code::LinkLeftAlone && survey.settings.mode == Mode::Repair;
            let is_mounted_over = finding.code == Code::MountPoint && survey.is_read_only_mount();
            finding.code == Code::Immutable || is_left_for_good || is_mounted_over
        });
        let of_the_daemon = daemon.and_then(|daemon| {
            let has = |code| daemon.warnings.iter().find(|warning| warning.code == code);
            // A claim that fails keeps us only from a link.
            let applies =
                |code: &Code| *code != Code::ClaimFailed || survey.observation.is_symlink();
            OBSTACLES
                .into_iter()
                .filter(applies)
                .rev()
                .find_map(has)
                .cloned()
        });
        let files = &survey.observation.surroundings.resolved;
        Self {
            has_a_claim: survey.observation.nm().drop_in != DropIn::Missing,
            for_resolved: survey
                .running_resolved()
                .map_or(RESTART.into(), |resolved| resolved.cure(files)),
            obstacle: flag_or_link.or(of_the_daemon),
            daemon: match daemon {
                None => Daemon::Absent {
                    start: how_to_start(sources, survey),
                },
                Some(daemon) if daemon.settings == survey.settings.to_toml() => Daemon::Current,
                Some(daemon) if has_flags(sources, daemon) => Daemon::HasOtherFlags,
                Some(_) => Daemon::Behind,
            },
        }
    }

    pub fn reload_needed(&self) -> Option<Finding> {
        let evidence = "the config has changed, and the daemon still has the old settings";
        matches!(self.daemon, Daemon::Behind)
            .then(|| Finding::new(Code::ReloadNeeded, evidence, RELOAD))
    }

    /// The code of the finding that says so, and all that it takes to get the file mended.
    pub fn why_nobody_repairs(&self) -> Option<(Code, Cure)> {
        let code = match (&self.obstacle, &self.daemon) {
            (Some(obstacle), _) => obstacle.code,
            (None, Daemon::Absent { .. }) => Code::DaemonNotRunning,
            (None, Daemon::Behind) => Code::ReloadNeeded,
            (None, Daemon::HasOtherFlags | Daemon::Current) => return None,
        };
        Some((code, self.repair(code)))
    }

    /// Replaces each cure that was chosen without a look at the daemon.
    pub fn improve(&self, findings: &mut [Finding]) {
        for finding in findings {
            finding.cure = match (&self.daemon, finding.code, &finding.cure) {
                (Daemon::Absent { start }, Code::DaemonNotRunning, _) if self.has_a_claim => {
                    Cure::Advice(format!("{start}, or run `resolvkeep release`"))
                }
                (Daemon::Absent { start }, Code::DaemonNotRunning, _) => start.clone(),
                (_, code, Cure::Repair) => self.repair(code),
                (_, _, Cure::Remedy(_) | Cure::Advice(_)) => continue,
            };
        }
    }

    fn repair(&self, code: Code) -> Cure {
        let for_the_daemon = match &self.daemon {
            Daemon::Absent { start } => start.clone(),
            Daemon::Behind => RELOAD.into(),
            Daemon::HasOtherFlags => ALIGN_THE_FLAGS.into(),
            Daemon::Current if code == Code::ResolvedNotConfigured => self.for_resolved.clone(),
            Daemon::Current => RESTART.into(),
        };
        match (
            self.obstacle.as_ref().map(|finding| &finding.cure),
            &self.daemon,
        ) {
            (Some(obstacle), Daemon::Current) => obstacle.clone(),
            (Some(obstacle), _) => Cure::Advice(format!("{obstacle}, then {for_the_daemon}")),
            (None, _) => for_the_daemon,
        }
    }
}

fn has_flags(sources: &ConfigSources, daemon: &Snapshot) -> bool {
    let command_line = process::read(daemon.process.pid, "cmdline").unwrap_or_default();
    let has = |flag: &str| command_line.split('\0').any(|word| word.starts_with(flag));
    let sets_a_pin = sources.flags.iter().any(|flag| flag.key == "nameservers");
    sets_a_pin || has("--nameserver") || sources.file.is_some() != has("--config")
}

fn how_to_start(sources: &ConfigSources, survey: &Survey) -> Cure {
    let path = escape_path(&survey.settings.resolv_conf);
    let command = if sources.flags.iter().any(|flag| flag.key == "resolv_conf")
        && !survey.settings.is_system_file()
    {
        &format!("resolvkeep run --resolv-conf {path}")
    } else if !systemd::is_booted() {
        "resolvkeep run"
    } else {
        match own_unit::standing().unwrap_or(Standing::Enabled) {
            Standing::MaskedOrGone if own_unit::is_masked() => {
                "systemctl unmask resolvkeep && resolvkeep install"
            }
            Standing::MaskedOrGone => "resolvkeep install",
            Standing::Disabled => "systemctl enable --now resolvkeep",
            Standing::Enabled if Path::new(OFF_SWITCH).exists() => {
                &format!("rm {OFF_SWITCH} && systemctl start resolvkeep")
            }
            // On a cluster node, systemd may have given it up.
            Standing::Enabled if Path::new(&prepender::prependers_drop_in()).exists() => {
                "systemctl reset-failed resolvkeep; systemctl start resolvkeep"
            }
            Standing::Enabled => "systemctl start resolvkeep",
        }
    };
    let start = Remedy::StartDaemon {
        command: command.into(),
    };
    match sources.load() {
        Ok(_) => start.into(),
        Err(_) => format!("mend the config, then {start}").into(),
    }
}
