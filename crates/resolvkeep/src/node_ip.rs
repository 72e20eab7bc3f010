//! `node-ip`: the host's address on the machine network.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use resolvkeep_core::{observed::nm::Presence, settings::parse_duration};
use resolvkeep_host::{
    config::ConfigSources,
    file::{input::Pipes, writer},
    net::node_ip::{Chooser, PipesFor},
    nm, state,
};
use resolvkeep_keeper::timing::TENTATIVE_ADDRESS_TIMEOUT;
use resolvkeep_openshift::{
    cluster::PLATFORMS,
    node_ip::{Decision, Location, PRIMARY_IP, REMOTE_WORKER, output_files},
};

use crate::console::{
    flags::{list_flag, path_flag},
    print,
};

/// Links come up one after another, so `node-ip --wait` gives a better address this long to appear.
const STOPGAP_ADDRESS_WAIT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// Print one address for each family, the primary first
    #[arg(long)]
    all: bool,
    /// List every candidate, and why it won or lost
    #[arg(long)]
    explain: bool,
    /// Write the files that `runtimecfg node-ip set` writes, for kubelet and CRI-O
    #[arg(long)]
    write: bool,
    /// Record the address as kubelet's, so that it stays the answer until the next boot
    #[arg(long)]
    for_kubelet: bool,
    /// Wait this long for an address, such as 30, 30s or 2m
    #[arg(long, value_name = "SECONDS", value_parser = parse_duration)]
    wait: Option<Duration>,
    /// The address must be in this network. May be repeated
    #[arg(long, value_name = "CIDR")]
    machine_network: Vec<String>,
    /// Never choose this address, and prefer its subnet. May be repeated
    #[arg(long, value_name = "ADDRESS")]
    vip: Vec<String>,
    /// Prefer this address, or its subnet. May be repeated
    #[arg(long, value_name = "ADDRESS")]
    hint: Vec<String>,
    /// Take machine networks and VIPs from this install-config, plain or inside its ConfigMap
    #[arg(long, value_name = "FILE")]
    install_config: Option<PathBuf>,
    /// Take the primary address family from this Network resource
    #[arg(long, value_name = "FILE")]
    network_config: Option<PathBuf>,
    /// For --write, in place of the install-config's. Only bare metal has remote workers
    #[arg(long, requires = "write", value_parser = PLATFORMS.to_vec(), ignore_case = true, hide_possible_values = true)]
    platform: Option<String>,
    /// For --write: no node holds a VIP, so none is a remote worker
    #[arg(long, requires = "write")]
    user_managed_lb: bool,
}

pub fn node_ip(mut sources: ConfigSources, args: &Args) -> anyhow::Result<()> {
    let flags = [
        list_flag(
            "--machine-network",
            "node_ip.machine_network",
            &args.machine_network,
        ),
        list_flag("--vip", "node_ip.vip", &args.vip),
        list_flag("--hint", "node_ip.hint", &args.hint),
        path_flag(
            "--install-config",
            "node_ip.install_config",
            &args.install_config,
        )?,
        path_flag(
            "--network-config",
            "node_ip.network_config",
            &args.network_config,
        )?,
    ];
    sources.flags.extend(flags.into_iter().flatten());
    let settings = sources.load()?;
    let pipes_if_given = |flag: &Option<PathBuf>| match flag {
        Some(_) => Pipes::Allowed,
        None => Pipes::Refused,
    };
    let pipes = PipesFor {
        install_config: pipes_if_given(&args.install_config),
        network_config: pipes_if_given(&args.network_config),
    };
    let state = sources.state(&settings);
    let mut chooser = Chooser::with_pipes(&settings.node_ip, state.clone(), pipes)?;
    chooser.goes_to_kubelet = args.for_kubelet || args.write;

    // systemd starts kubelet again after each exit, and a wait in vain is not repeated.
    let kubelets_state = state.filter(|_| args.for_kubelet);
    let has_waited = kubelets_state
        .as_ref()
        .is_some_and(|state| state.read(state::KUBELET_HAS_WAITED).is_some());
    let timeout = args.wait.filter(|_| !has_waited).unwrap_or_default();
    let decision = await_decision(&mut chooser, timeout, args)?;
    if let Some(state) = kubelets_state.filter(|_| !decision.is_final)
        && let Err(error) = state.save(state::KUBELET_HAS_WAITED, Some(b""))
    {
        tracing::warn!("cannot record that kubelet has waited: {error}");
    }

    let choice = &decision.choice;
    let reasons: String = choice
        .explanation
        .iter()
        .map(|line| format!("  {line}\n"))
        .collect();
    let Some(primary) = choice.primary else {
        if args.explain {
            print(reasons)?;
        } else {
            for line in &choice.explanation {
                tracing::warn!("{line}");
            }
        }
        bail!("none of the host's addresses can be the node's");
    };
    chooser.remember(&decision);
    if decision.lacks_kubelets_address && chooser.goes_to_kubelet {
        tracing::warn!(
            "the host lacks the address in {PRIMARY_IP}, so we change no file; remove that one to choose afresh"
        );
    } else if args.write {
        let location = location(&decision, &chooser, args);
        for (path, text) in output_files(location, primary, choice.secondary) {
            publish(&path, text)?;
        }
    } else if args.for_kubelet
        && let Err(error) = publish(PRIMARY_IP, Some(primary.to_string()))
    {
        tracing::warn!("{error:#}");
    }
    let addresses = choice.addresses().take(if args.all { 2 } else { 1 });
    let addresses: String = addresses.map(|address| format!("{address}\n")).collect();
    Ok(print(addresses + if args.explain { &reasons } else { "" })?)
}

fn await_decision(
    chooser: &mut Chooser,
    timeout: Duration,
    args: &Args,
) -> anyhow::Result<Decision> {
    let started = Instant::now();
    let (mut tentative_since, mut stopgap_since) = (None, None);
    loop {
        let has_time = started.elapsed() < timeout;
        match chooser.decide() {
            Ok(decision) => {
                let choice = &decision.choice;
                let is_incomplete =
                    choice.primary.is_none() || (choice.lacks_a_family && (args.all || args.write));
                let is_stopgap = choice.primary.is_some() && !decision.is_final;
                tentative_since = since(tentative_since, choice.awaits_tentative);
                stopgap_since = since(stopgap_since, is_stopgap);

                let may_change = tentative_since
                    .is_some_and(|since| since.elapsed() < TENTATIVE_ADDRESS_TIMEOUT);
                // A bootstrap node is no remote worker, so the VIPs' link is still to come.
                let misses_the_vips =
                    args.for_kubelet && is_stopgap && decision.is_outside_the_vips_subnets;
                let may_improve = has_time
                    && (is_incomplete
                        || misses_the_vips
                        || stopgap_since.is_some_and(a_better_one_may_come));
                if !may_change && !may_improve {
                    return Ok(decision);
                }
            }
            Err(error) if has_time => tracing::debug!("trying again: {error:#}"),
            Err(error) => return Err(error),
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// When a condition began to hold, or `None` if it does not.
fn since(earlier: Option<Instant>, holds: bool) -> Option<Instant> {
    holds.then(|| earlier.unwrap_or_else(Instant::now))
}

/// A remote worker never gets an address beside the VIPs, and must not wait out its whole time.
fn a_better_one_may_come(stopgap_since: Instant) -> bool {
    stopgap_since.elapsed() < STOPGAP_ADDRESS_WAIT
        || matches!(nm::presence(), Ok(Presence::Present(view)) if view.is_connecting)
}

/// Where we cannot tell, the node stays what it is.
fn location(decision: &Decision, chooser: &Chooser, args: &Args) -> Location {
    let holds_no_vip = args.user_managed_lb || chooser.cluster.has_user_managed_load_balancer;
    let platform = args.platform.as_deref().or(chooser.cluster.platform);
    let is_bare_metal = platform.map(|platform| platform.eq_ignore_ascii_case("baremetal"));
    let is_outside = chooser
        .knows_vips()
        .then_some(decision.is_outside_the_vips_subnets);
    match (is_bare_metal, is_outside) {
        _ if holds_no_vip => Location::Ordinary,
        (Some(false), _) | (_, Some(false)) => Location::Ordinary,
        (Some(true), Some(true)) => Location::RemoteWorker,
        _ if Path::new(REMOTE_WORKER).exists() => Location::RemoteWorker,
        (None, Some(true)) => {
            tracing::warn!(
                "the node is outside the VIPs' subnets; on bare metal, give `--platform baremetal` \
                 to mark it as a remote worker"
            );
            Location::Ordinary
        }
        (_, None) => Location::Ordinary,
    }
}

fn publish(path: &str, text: Option<String>) -> anyhow::Result<()> {
    let bytes = text.as_ref().map(String::as_bytes);
    writer::publish_or_remove(Path::new(path), bytes, writer::Lifetime::Lasting)
        .with_context(|| format!("cannot write {path}"))?;
    Ok(())
}
