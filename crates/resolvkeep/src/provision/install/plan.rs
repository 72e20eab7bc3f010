//! The steps of `install` and `uninstall`, as values. Nothing here touches the host.

use resolvkeep_core::local_resolver::Resolver;
use resolvkeep_host::config::install_fragment;
use resolvkeep_openshift::OLD_SCRIPT;

use super::{standby, step::Step};
use crate::provision::{
    LOCAL_BINARY, MAN_PAGES, PACKAGED_BINARY,
    standby::{LOCAL_SCRIPT, PACKAGED_SCRIPT},
    unit::{
        self, DAEMON, DISPATCH, FALLBACK, HAND_INSTALL_DIRECTORIES, METRICS, METRICS_TIMER,
        STANDBY, STANDBY_PATH, UNBOUND_PATH, Unit, WAIT,
    },
};

/// Outside NetworkManager's directories, where nothing runs it.
pub const RETIRED_SCRIPT: &str = "/etc/resolvkeep/retired/30-local-dns-prepender";

pub struct Host {
    /// The RPM is installed, so its binary and units serve.
    pub is_packaged: bool,
    /// The units that run or are starting. `None` for an image.
    pub active: Option<Vec<Unit>>,
    /// The units whose process runs another binary than the installed one.
    pub outdated: Vec<Unit>,
    /// The running daemon has other settings than the config now gives.
    pub config_has_changed: bool,
    /// Where the units belong: the RPM's place, or one for a hand install.
    pub unit_directory: &'static str,
    /// Where `/usr/local/bin` leads.
    pub real_local_bin: String,
    /// The path and text of each unit with a name of ours that the admin wrote or edited.
    pub admins_units: Vec<(String, Vec<u8>)>,
    pub enabled: Vec<Unit>,
    /// The admin has masked the old script with an empty file or a link to `/dev/null`.
    pub script_is_masked: bool,
    pub has_script: bool,
    pub has_retired_script: bool,
    pub has_state: bool,
    /// A unit that pulls in the standby is running.
    pub has_running_resolver: bool,
}

pub struct Wanted {
    pub binary: Vec<u8>,
    /// The steps on config files.
    pub config: Vec<Step>,
    pub dispatch: Dispatch,
    /// The forwarder, whether this run or an earlier one sets it up.
    pub forwarder: Option<Resolver>,
    /// The steps that set it up, or that undo an earlier one.
    pub forwarding: Vec<Step>,
}

/// What is to become of `resolvkeep-dispatch.service`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispatch {
    AsItIs,
    On,
    Off,
}

impl Dispatch {
    fn is_enabled_on(self, host: &Host) -> bool {
        match self {
            Self::AsItIs => host.enabled.contains(&DISPATCH),
            Self::On => true,
            Self::Off => false,
        }
    }
}

/// `is_needed` says whether a step on a file would change anything.
pub fn install(host: &Host, wanted: Wanted, is_needed: impl Fn(&Step) -> bool) -> Vec<Step> {
    let write = |path: &str, bytes, mode| Step::Write {
        path: path.into(),
        bytes,
        mode,
    };
    let with_dispatch = wanted.dispatch.is_enabled_on(host);
    let enabled = || {
        [DAEMON, WAIT]
            .into_iter()
            .chain(with_dispatch.then_some(DISPATCH))
    };

    let mut steps = wanted.config;
    if host.is_packaged {
        steps.extend(host.admins_units.iter().filter_map(point_at_the_package));
        steps.push(Step::Remove(LOCAL_BINARY.into()));
    } else {
        steps.push(write(LOCAL_BINARY, wanted.binary, 0o755));
        let write_unit = |unit: Unit| {
            write(
                &unit.path_in(host.unit_directory),
                unit.for_local_binary(&host.real_local_bin).into(),
                0o644,
            )
        };
        steps.extend(unit::INSTALLED.map(write_unit));
    }
    for directory in HAND_INSTALL_DIRECTORIES {
        if directory != host.unit_directory {
            steps.extend(units_in(directory).map(Step::Remove));
        }
    }
    steps.retain(&is_needed);
    let needs_restart = !steps.is_empty() || host.config_has_changed;
    let links = |unit: Unit| {
        unit.links().map(move |path| Step::Link {
            path,
            target: unit.path_in(host.unit_directory),
        })
    };
    // None of these calls for a restart.
    let mut others: Vec<_> = enabled().flat_map(links).collect();
    if !host.is_packaged {
        let links = unit::static_links(host.unit_directory);
        others.extend(links.map(|(path, target)| Step::Link { path, target }));
    }
    // The admin's own links must follow a unit that has moved.
    for unit in [UNBOUND_PATH, METRICS_TIMER] {
        if host.enabled.contains(&unit) {
            others.extend(links(unit));
        }
    }
    others.extend(standby::copy_only_in(
        (!host.is_packaged).then_some(host.unit_directory),
    ));
    if wanted.dispatch == Dispatch::Off {
        others.extend(DISPATCH.links().map(Step::Remove));
    }
    others.push(write_preset(host, wanted.dispatch, wanted.forwarder));
    steps.extend(others.into_iter().filter(&is_needed));

    if let Some(active) = &host.active {
        let to_start: Vec<_> = enabled()
            .filter(|unit| {
                *unit != WAIT
                    && (needs_restart || host.outdated.contains(unit) || !active.contains(unit))
            })
            .collect();
        if !steps.is_empty() || !to_start.is_empty() {
            steps.push(Step::Systemctl(vec!["daemon-reload"]));
        }
        if wanted.dispatch == Dispatch::Off && active.contains(&DISPATCH) {
            steps.push(Step::Systemctl(vec!["stop", DISPATCH.name]));
        }
        for unit in &to_start {
            let verb = if active.contains(unit) {
                "restart"
            } else {
                "start"
            };
            steps.push(Step::Systemctl(vec![verb, unit.name]));
        }
        if !to_start.is_empty() && !active.contains(&WAIT) {
            steps.push(Step::Systemctl(vec!["start", "--no-block", WAIT.name]));
        }
        if host.has_running_resolver && !active.contains(&STANDBY_PATH) {
            steps.push(on_the_standby(vec!["start", STANDBY.name]));
        }
    }
    // The daemon has made the files that the resolver needs by now.
    steps.extend(wanted.forwarding);
    for (path, text) in MAN_PAGES {
        let step = if host.is_packaged {
            Step::Remove(path.into())
        } else {
            write(path, text.into(), 0o644)
        };
        // Some hosts have no room for documentation.
        if is_needed(&step) {
            steps.push(step.optional());
        }
    }
    if host.active.is_some() {
        steps.extend([Step::Verify, Step::CheckNames]);
    }
    // Last: the script keeps the pin until the file is right, and stays if that fails.
    if host.has_script && !host.script_is_masked {
        steps.push(Step::Move {
            from: OLD_SCRIPT,
            to: RETIRED_SCRIPT,
        });
    }
    steps
}

pub fn write_preset(host: &Host, dispatch: Dispatch, forwarder: Option<Resolver>) -> Step {
    let mut text = unit::preset(dispatch.is_enabled_on(host), forwarder);
    let has_metrics = host.enabled.contains(&METRICS_TIMER);
    let verb = if has_metrics { "enable" } else { "disable" };
    text += &format!("{verb} {}\n", METRICS_TIMER.name);
    Step::Write {
        path: unit::PRESET.into(),
        bytes: text.into(),
        mode: 0o644,
    }
}

/// The standby stays, with its units in `standby_directory`, if that is given. `forwarding` are the
/// steps that undo `--forwarder`.
pub fn uninstall(
    host: &Host,
    fragment_is_ours: bool,
    standby_directory: Option<&str>,
    forwarding: Vec<Step>,
    is_needed: impl Fn(&Step) -> bool,
) -> Vec<Step> {
    let restores_script = host.has_retired_script && !host.has_script;
    let mut steps = Vec::new();
    if restores_script {
        steps.push(Step::Move {
            from: RETIRED_SCRIPT,
            to: OLD_SCRIPT,
        });
    }
    let links = unit::INSTALLED.into_iter().flat_map(Unit::links);
    let files = links
        .chain(fragment_is_ours.then(|| install_fragment::PATH.into()))
        .chain([unit::PRESET.into()])
        .chain(unit::metrics_files());
    let man_pages = MAN_PAGES.map(|(path, _)| Step::Remove(path.into()).optional());
    let units = HAND_INSTALL_DIRECTORIES.into_iter().flat_map(units_in);
    let changes = files
        .map(Step::Remove)
        .chain(man_pages)
        .chain(units.chain([LOCAL_BINARY.into()]).map(Step::Remove))
        .chain(standby::copy_only_in(standby_directory));
    let changes: Vec<_> = changes.filter(is_needed).collect();
    let Some(active) = &host.active else {
        return [steps, forwarding, changes].concat();
    };

    let keeps_standby = standby_directory.is_some();
    if !keeps_standby && active.contains(&STANDBY_PATH) {
        let stop = vec!["stop", STANDBY_PATH.name, STANDBY.name];
        steps.push(on_the_standby(stop));
    }
    // These two may have started since we looked.
    let may_run = |unit: &Unit| match *unit {
        FALLBACK if active.contains(&DAEMON) => true,
        METRICS if active.contains(&METRICS_TIMER) => true,
        _ => active.contains(unit),
    };
    let to_stop = unit::STOP_ORDER.into_iter().filter(may_run);
    steps.extend(to_stop.map(|unit| Step::Systemctl(vec!["stop", unit.name])));
    if (host.has_state && !keeps_standby) || !steps.is_empty() || !changes.is_empty() {
        steps.push(Step::Disown {
            keep_pins: restores_script,
            keep_upstreams: keeps_standby,
        });
    }
    let (starts, others): (Vec<_>, Vec<_>) = forwarding.into_iter().partition(is_about_a_start);
    steps.extend(others);
    if !changes.is_empty() {
        steps.extend(changes);
        steps.push(Step::Systemctl(vec!["daemon-reload"]));
        steps.push(Step::Systemctl(vec!["reset-failed", "resolvkeep*"]));
        if keeps_standby {
            steps.push(on_the_standby(vec!["restart", STANDBY.name]));
        }
    }
    // Last, or the resolver would pull the standby in again.
    steps.extend(starts);
    steps
}

fn is_about_a_start(step: &Step) -> bool {
    match step {
        Step::Optional(step) => is_about_a_start(step),
        Step::Systemctl(words) => !words.contains(&"stop"),
        _ => false,
    }
}

/// An edited unit stays in front of the package's, and the copies that it runs are about to go.
fn point_at_the_package((path, bytes): &(String, Vec<u8>)) -> Option<Step> {
    let old = str::from_utf8(bytes).ok()?;
    let new = old
        .replace(LOCAL_BINARY, PACKAGED_BINARY)
        .replace(LOCAL_SCRIPT, PACKAGED_SCRIPT);
    (new != old).then(|| Step::Edit {
        path: path.clone(),
        bytes: new.into(),
    })
}

/// The admin may have masked it.
fn on_the_standby(words: Vec<&'static str>) -> Step {
    Step::Systemctl(words).optional()
}

/// With the links beside them.
fn units_in(directory: &str) -> impl Iterator<Item = String> {
    let links = unit::static_links(directory).map(|(path, _)| path);
    links.chain(unit::INSTALLED.map(|unit| unit.path_in(directory)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::provision::unit::{PACKAGED_DIRECTORY, USR_LOCAL_DIRECTORY};

    const RETIRE: Step = Step::Move {
        from: OLD_SCRIPT,
        to: RETIRED_SCRIPT,
    };

    fn host(active: &[Unit]) -> Host {
        Host {
            is_packaged: false,
            active: Some(active.to_vec()),
            outdated: Vec::new(),
            config_has_changed: false,
            real_local_bin: "/usr/local/bin".into(),
            unit_directory: USR_LOCAL_DIRECTORY,
            admins_units: Vec::new(),
            enabled: Vec::new(),
            script_is_masked: false,
            has_script: false,
            has_retired_script: false,
            has_state: false,
            has_running_resolver: false,
        }
    }

    fn wanted() -> Wanted {
        Wanted {
            binary: b"binary".to_vec(),
            config: Vec::new(),
            dispatch: Dispatch::AsItIs,
            forwarder: None,
            forwarding: Vec::new(),
        }
    }

    fn commands(steps: &[Step]) -> Vec<String> {
        let command = |step: &Step| match step {
            Step::Systemctl(words) => Some(words.join(" ")),
            _ => None,
        };
        steps.iter().filter_map(command).collect()
    }

    #[test]
    fn the_old_script_is_retired_last_unless_it_is_masked() {
        let mut host = Host {
            has_script: true,
            ..host(&[])
        };
        let steps = install(&host, wanted(), |_| true);
        let expected = [
            "daemon-reload",
            "start resolvkeep.service",
            "start --no-block resolvkeep-wait.service",
        ];
        assert_eq!(commands(&steps), expected);
        assert!(steps.ends_with(&[Step::Verify, Step::CheckNames, RETIRE]));

        host.script_is_masked = true;
        assert!(!install(&host, wanted(), |_| true).contains(&RETIRE));
    }

    #[test]
    fn a_running_daemon_is_restarted_only_for_a_change() {
        let mut host = host(&[DAEMON, WAIT]);
        let restart = ["daemon-reload", "restart resolvkeep.service"];
        assert_eq!(
            install(&host, wanted(), |_| false),
            [Step::Verify, Step::CheckNames]
        );

        let is_write = |step: &Step| matches!(step, Step::Write { .. });
        assert_eq!(commands(&install(&host, wanted(), is_write)), restart);
        let is_symlink = |step: &Step| matches!(step, Step::Link { .. });
        assert_eq!(
            commands(&install(&host, wanted(), is_symlink)),
            ["daemon-reload"]
        );
        host.outdated = vec![DAEMON];
        assert_eq!(commands(&install(&host, wanted(), |_| false)), restart);
    }

    #[test]
    fn an_enabled_dispatcher_stays_enabled() {
        let host = Host {
            enabled: vec![DISPATCH],
            ..host(&[DAEMON, WAIT])
        };
        let expected = ["daemon-reload", "start resolvkeep-dispatch.service"];
        assert_eq!(commands(&install(&host, wanted(), |_| false)), expected);
    }

    #[test]
    fn a_package_replaces_the_local_copies_and_an_image_starts_nothing() {
        let image = Host {
            is_packaged: true,
            unit_directory: PACKAGED_DIRECTORY,
            active: None,
            ..host(&[])
        };
        let steps = install(&image, wanted(), |_| true);
        assert!(steps.contains(&Step::Remove(LOCAL_BINARY.into())));
        for step in steps {
            match step {
                Step::Link { target, .. } => assert!(target.starts_with(PACKAGED_DIRECTORY)),
                Step::Write { path, .. } => assert_eq!(path, unit::PRESET),
                other => assert!(other.to_string().starts_with("remove "), "{other}"),
            }
        }
    }

    #[test]
    fn uninstall_restores_the_script_before_it_stops_the_daemon() {
        let host = Host {
            has_retired_script: true,
            ..host(&[DAEMON])
        };
        let fragment_is_ours = true;
        let expected = [
            Step::Move {
                from: RETIRED_SCRIPT,
                to: OLD_SCRIPT,
            },
            Step::Systemctl(vec!["stop", DAEMON.name]),
            Step::Systemctl(vec!["stop", FALLBACK.name]),
            Step::Disown {
                keep_pins: true,
                keep_upstreams: false,
            },
        ];
        assert_eq!(
            uninstall(&host, fragment_is_ours, None, Vec::new(), |_| false),
            expected
        );
    }

    #[test]
    fn uninstall_removes_only_what_is_ours() {
        let removal = Step::Remove(install_fragment::PATH.into());
        for fragment_is_ours in [true, false] {
            let steps = uninstall(&host(&[]), fragment_is_ours, None, Vec::new(), |_| true);
            assert_eq!(steps.contains(&removal), fragment_is_ours);
            assert_eq!(
                steps.first(),
                Some(&Step::Disown {
                    keep_pins: false,
                    keep_upstreams: false
                })
            );
            assert_eq!(
                uninstall(&host(&[]), fragment_is_ours, None, Vec::new(), |_| false),
                []
            );
        }
    }
}
