//! `install` and `uninstall`: look at the host, make a plan, and carry it out.

mod dependants;
mod forwarder;
mod names;
mod perform;
mod place;
mod plan;
mod settings;
mod standby;
mod step;
mod undo;
mod verify;

use std::{fs, path::PathBuf};

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use resolvkeep_core::{finding::Finding, local_resolver::Resolver};
use resolvkeep_host::{
    cluster_node,
    config::{ConfigSources, install_fragment},
    file::{self, root::Root, signature},
    process,
    state::STATE_DIRECTORY,
    systemd,
};
use resolvkeep_openshift::{OLD_SCRIPT, node::OFF_SWITCH, prepender};

use self::{
    dependants::{Dependant, Need},
    perform::{is_needed, take},
    plan::{Dispatch, Host, Wanted},
    step::Step,
    verify::UnitsSources,
};
use super::{LOCAL_BINARY, PACKAGED_BINARY, standby::RESOLVERS, unit};
use crate::{
    console::{flags::Format, print, print_json},
    log,
};

#[derive(clap::Args)]
pub struct Args {
    /// Say what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// How to print it. JSON has `changed`, for Ansible
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Work on the image in this folder, and start or stop nothing
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    #[arg(skip)]
    is_quiet: bool,
}

impl Args {
    pub fn with_quiet(self, is_quiet: bool) -> Self {
        Self { is_quiet, ..self }
    }
}

#[derive(clap::Args)]
pub struct InstallArgs {
    #[command(flatten)]
    options: Args,
    /// Also have this local resolver forward to the host's servers, and enable and start it
    #[arg(long, value_name = "RESOLVER", value_parser = resolver_by_name())]
    forwarder: Option<Resolver>,
    /// Undo --forwarder, and leave each resolver as it was before
    #[arg(long, conflicts_with = "forwarder")]
    without_forwarder: bool,
    /// Also run the scripts in /etc/resolvkeep/dispatcher.d on network events
    #[arg(long)]
    with_dispatch: bool,
    /// Stop running those scripts
    #[arg(long, conflicts_with = "with_dispatch")]
    without_dispatch: bool,
}

impl InstallArgs {
    pub fn with_quiet(mut self, is_quiet: bool) -> Self {
        self.options.is_quiet = is_quiet;
        self
    }
}

fn resolver_by_name() -> impl TypedValueParser<Value = Resolver> {
    PossibleValuesParser::new(Resolver::ALL.map(Resolver::name)).try_map(|name| {
        let mut all = Resolver::ALL.into_iter();
        all.find(|resolver| resolver.name() == name)
            .ok_or("unknown")
    })
}

pub fn install(
    sources: &ConfigSources,
    units_sources: UnitsSources,
    install_args: &InstallArgs,
) -> anyhow::Result<()> {
    let args = &install_args.options;
    let dispatch = match (install_args.with_dispatch, install_args.without_dispatch) {
        (true, _) => Dispatch::On,
        (_, true) => Dispatch::Off,
        _ => Dispatch::AsItIs,
    };
    let (root, host) = look(args, units_sources)?;
    // Our preset and links would outlast the MachineConfig, and start a daemon with no config.
    ensure!(
        !cluster_node::has_us_from_a_machine_config(&root),
        "this node has resolvkeep from a MachineConfig, so change that instead: \
         `resolvkeep machineconfig … | oc apply -f -`"
    );
    let given = sources.given()?;
    if host.active.is_some() {
        settings::check_the_units_flags(&given, units_sources())?;
    }
    let (config, settings) = settings::save(&root, given)?;
    if let Err(refusal) = cluster_node::refuse_the_default_pin(&root, &settings) {
        bail!(refusal.problem);
    }
    for (path, _) in &host.admins_units {
        tracing::warn!("{path} has been edited, so it stays, and counts in place of our unit");
    }
    let binary = fs::read(process::OWN_BINARY).context("cannot read our own binary")?;
    let is_an_image = host.active.is_none();
    let pins = settings.rules(None).pins;
    let earlier = forwarder::Record::read(&root)?;
    let (forwarder, forwarding) = match install_args.forwarder {
        Some(resolver) => {
            let steps = forwarder::steps_to_set_up(&root, is_an_image, resolver, &pins)?;
            (Some(resolver), steps)
        }
        None if install_args.without_forwarder => {
            let steps = forwarder::steps_back_to(&root, is_an_image, &Default::default(), &pins)?;
            (None, steps)
        }
        None => (earlier.forwarder, Vec::new()),
    };
    let wanted = Wanted {
        binary,
        config,
        dispatch,
        forwarder,
        forwarding,
    };
    let steps = plan::install(&host, wanted, |step| is_needed(&root, step));
    place::ensure_usr_local_is_writable(&root, &steps)?;
    if !host.is_packaged {
        place::ensure_usr_local_needs_no_network(&root)?;
    }
    // `--forwarder` is about to change the resolver, and a unit's own flags may name another.
    let has_own_settings = |unit: ConfigSources| unit.file.is_some() || !unit.flags.is_empty();
    if !is_an_image
        && install_args.forwarder.is_none()
        && !units_sources().is_some_and(has_own_settings)
    {
        names::refuse_a_pin_that_denies(sources, &settings)?;
    }
    let has_work = steps.first() != Some(&Step::Verify);
    let undo = match &host.active {
        Some(active) if has_work && !args.dry_run => {
            undo::prepare(&root, &steps, active, host.has_state)
                .context("cannot read the files that are to be replaced")?
        }
        _ => Vec::new(),
    };
    let outcome = carry_out(&steps, Vec::new(), &root, sources, units_sources, args);
    if outcome.is_err() && forwarder::Record::read(&root)? != earlier {
        let mut back = forwarder::steps_back_to(&root, is_an_image, &earlier, &pins)?;
        back.push(plan::write_preset(&host, dispatch, earlier.forwarder));
        go_back(&back, &root, sources, units_sources);
    }
    if outcome
        .as_ref()
        .is_err_and(anyhow::Error::is::<names::NamesLost>)
    {
        go_back(&undo, &root, sources, units_sources);
    }
    outcome?;
    if steps.contains(&Step::Verify) && !args.dry_run && args.format == Format::Text {
        tracing::info!(
            "the daemon runs, and has put the local resolver first; to try a name, run \
             `resolvkeep doctor NAME`"
        );
    }
    Ok(())
}

/// It goes on after an error: a resolver that was serving the host must not stay down.
fn go_back(steps: &[Step], root: &Root, sources: &ConfigSources, units_sources: UnitsSources) {
    for step in steps {
        match take(step, root, sources, units_sources, &mut Vec::new()) {
            Ok(()) => tracing::info!("going back: {step}"),
            Err(error) => tracing::warn!("going back: cannot {step}: {error:#}"),
        }
    }
}

pub fn uninstall(
    sources: &ConfigSources,
    units_sources: UnitsSources,
    args: &Args,
) -> anyhow::Result<()> {
    let (root, host) = look(args, units_sources)?;
    refuse_to_undo_a_machine_config(&root)?;
    let fragment_is_ours = file::read(&root.follow(install_fragment::PATH)?)
        .is_ok_and(|bytes| signature::is_unedited(&bytes));
    let forwarding =
        forwarder::steps_back_to(&root, host.active.is_none(), &Default::default(), &[])?;
    let plan = |standby_directory| {
        let is_needed = |step: &Step| is_needed(&root, step);
        plan::uninstall(
            &host,
            fragment_is_ours,
            standby_directory,
            forwarding.clone(),
            is_needed,
        )
    };
    let mut steps = plan(None);
    let dependants = dependants::find(&root, &steps);
    if dependants.iter().any(|found| found.need == Need::Upstreams) {
        // Also where the RPM has one, since that may be about to be erased.
        steps = plan(Some(place::for_units(&root)?));
    }
    let config = ConfigSources {
        root: root.clone(),
        ..sources.clone()
    };
    let findings = dependants.iter().map(Dependant::finding).collect();
    let findings = config.salvage().without_ignored(findings);
    carry_out(&steps, findings, &root, sources, units_sources, args)
}

/// The operator degrades a node on which one of its units is disabled, or one of its files is gone.
fn refuse_to_undo_a_machine_config(root: &Root) -> anyhow::Result<()> {
    if !cluster_node::has_us_from_a_machine_config(root) {
        return Ok(());
    }
    // Only our own MachineConfig has the off switch, and a name that we know.
    let way_back = if root.has(prepender::prependers_drop_in())? {
        format!(
            "`oc delete machineconfig 99-POOL-resolvkeep`, where POOL is such as worker. To turn \
             it off on this node alone, run `touch {OFF_SWITCH} && systemctl stop resolvkeep`"
        )
    } else {
        "`oc delete machineconfig NAME`, for the one that has resolvkeep.service".into()
    };
    bail!(
        "this node has resolvkeep from a MachineConfig, and undoing that here would degrade the \
         node. Roll it back with {way_back}"
    )
}

fn look(args: &Args, units_sources: UnitsSources) -> anyhow::Result<(Root, Host)> {
    let root = args.root.clone().map(Root).unwrap_or_default();
    ensure!(
        root.0.is_dir(),
        "--root: {} is not a folder",
        root.0.display()
    );
    let mut active = None;
    let mut has_running_resolver = false;
    if args.root.is_none() {
        ensure!(
            systemd::is_booted(),
            "systemd is not running here; for an image, give --root DIR"
        );
        ensure!(
            args.dry_run || nix::unistd::geteuid().is_root(),
            "this needs root; --dry-run does not"
        );
        let active = active.insert(Vec::new());
        for unit in unit::INSTALLED.into_iter().chain([unit::STANDBY_PATH]) {
            active.extend(systemd::is_active(unit.name)?.then_some(unit));
        }
        for resolver in RESOLVERS {
            has_running_resolver |= systemd::is_active(resolver)?;
        }
    }
    let is_packaged =
        root.has(PACKAGED_BINARY)? && root.has(unit::DAEMON.path_in(unit::PACKAGED_DIRECTORY))?;
    let binary = if is_packaged {
        PACKAGED_BINARY
    } else {
        LOCAL_BINARY
    };
    let is_outdated =
        |unit: &unit::Unit| active.is_some() && systemd::runs_other_than(unit.name, binary);
    let mut enabled = Vec::new();
    for unit in unit::INSTALLED {
        for link in unit.links() {
            if root.has(link)? && !enabled.contains(&unit) {
                enabled.push(unit);
            }
        }
    }
    let unit_directory = if is_packaged {
        unit::PACKAGED_DIRECTORY
    } else {
        place::for_units(&root)?
    };
    let host = Host {
        is_packaged,
        outdated: [unit::DAEMON, unit::DISPATCH]
            .into_iter()
            .filter(is_outdated)
            .collect(),
        script_is_masked: file::read(&root.follow(OLD_SCRIPT)?)
            .unwrap_or_default()
            .is_empty(),
        config_has_changed: active.is_some() && verify::config_has_changed(units_sources),
        active,
        unit_directory,
        real_local_bin: place::real_local_bin(&root)?,
        admins_units: admins_units(&root)?,
        enabled,
        has_script: root.has(OLD_SCRIPT)?,
        has_retired_script: root.has(plan::RETIRED_SCRIPT)?,
        has_state: root.has(STATE_DIRECTORY)?,
        has_running_resolver,
    };
    Ok((root, host))
}

/// Masks and other links are not among them.
fn admins_units(root: &Root) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let mut found = Vec::new();
    for directory in unit::HAND_INSTALL_DIRECTORIES {
        for unit in unit::INSTALLED
            .into_iter()
            .chain([unit::STANDBY, unit::STANDBY_PATH])
        {
            let path = unit.path_in(directory);
            let place = root.locate(&path)?;
            if !place.is_symlink()
                && let Ok(text) = file::read(&place)
                && !unit::is_ours(&text)
            {
                found.push((path, text));
            }
        }
    }
    Ok(found)
}

/// Says what was done, also when a step fails.
fn carry_out(
    steps: &[Step],
    mut findings: Vec<Finding>,
    root: &Root,
    sources: &ConfigSources,
    units_sources: UnitsSources,
    args: &Args,
) -> anyhow::Result<()> {
    let mut done = Vec::new();
    let mut outcome = Ok(());
    for step in steps {
        let taken = if args.dry_run {
            Ok(())
        } else {
            take(step, root, sources, units_sources, &mut findings)
                .with_context(|| format!("cannot {step}"))
        };
        match taken {
            Ok(())
                if matches!(
                    step,
                    Step::Verify | Step::CheckNames | Step::AwaitAnswer(..)
                ) => {}
            Ok(()) => done.push(step.to_string()),
            Err(error) if matches!(step, Step::Optional(_)) => tracing::warn!("{error:#}"),
            Err(error) => {
                outcome = Err(error);
                break;
            }
        }
    }
    match args.format {
        Format::Json => print_json(&serde_json::json!({
            "changed": !done.is_empty(),
            "dry_run": args.dry_run,
            "steps": done,
            "warnings": findings,
        }))?,
        Format::Text if args.is_quiet && !args.dry_run && outcome.is_ok() => {}
        Format::Text if done.is_empty() && outcome.is_ok() => print("nothing to do\n")?,
        Format::Text => {
            let prefix = if args.dry_run { "would" } else { "done" };
            for step in done {
                print(format!("{prefix}: {step}\n"))?;
            }
        }
    }
    findings.iter().for_each(log::warning);
    outcome
}
