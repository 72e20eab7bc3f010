//! `node-ip`: the host's address on the machine network.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use resolvkeep_core::settings::parse_duration;
use resolvkeep_openshift::node_ip::output_files;

use super::{
    flags::{list_flag, path_flag},
    print,
};
use crate::host::{
    config::Sources,
    input::Pipes,
    node_ip::{Chooser, PipesFor},
    writer,
};
use crate::machine::timing::TENTATIVE_ADDRESS_TIMEOUT;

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
}

pub fn node_ip(mut sources: Sources, args: &Args) -> anyhow::Result<()> {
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
    let mut chooser = Chooser::with_pipes(&settings.node_ip, sources.state(&settings), pipes)?;

    let (started, timeout) = (Instant::now(), args.wait.unwrap_or_default());
    let mut tentative_since = None;
    let choice = loop {
        let choice = chooser.choose()?;
        tentative_since = choice
            .awaits_tentative
            .then(|| tentative_since.unwrap_or(Instant::now()));
        let is_incomplete =
            choice.primary.is_none() || (choice.lacks_a_family && (args.all || args.write));
        let may_change =
            tentative_since.is_some_and(|since| since.elapsed() < TENTATIVE_ADDRESS_TIMEOUT);
        let may_wait = is_incomplete && started.elapsed() < timeout;
        if !may_change && !may_wait {
            break choice;
        }
        std::thread::sleep(POLL_INTERVAL);
    };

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
    chooser.remember(&choice);
    if args.write {
        for (path, text) in output_files(primary, choice.secondary) {
            writer::publish_or_remove(
                Path::new(&path),
                text.as_ref().map(String::as_bytes),
                writer::Lifetime::Lasting,
            )
            .with_context(|| format!("cannot write {path}"))?;
        }
    }
    let addresses = choice.addresses().take(if args.all { 2 } else { 1 });
    let addresses: String = addresses.map(|address| format!("{address}\n")).collect();
    Ok(print(addresses + if args.explain { &reasons } else { "" })?)
}
