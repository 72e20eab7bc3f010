//! The flags of `ignition`. Their doc comments are the help text.

use std::path::PathBuf;

use resolvkeep_openshift::ignition::Spec;

use super::binary;

#[derive(clap::Args)]
pub struct Args {
    /// The installer's bootstrap.ign, or - for standard input. With none, print a stand-alone config
    pub(super) input: Option<PathBuf>,
    /// Write here, atomically and with mode 0600, in place of standard output
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// The Ignition spec of a stand-alone config. The default is 3.2.0, and OpenShift 4.6 needs 3.1.0
    #[arg(long, value_name = "VERSION", conflicts_with = "input")]
    pub(super) spec_version: Option<Spec>,
    #[command(flatten)]
    pub(super) binary: binary::Args,
    /// Start kubelet with the address from `resolvkeep node-ip`
    #[arg(long, requires = "input")]
    pub(super) node_ip: bool,
    /// Add only what --node-ip needs, for installs that run no local resolver
    #[arg(long, requires = "node_ip", conflicts_with_all = ["with_dispatch", "nameserver", "resolv-conf"])]
    pub(super) no_pin: bool,
    /// Also run the scripts in /etc/resolvkeep/dispatcher.d on network events
    #[arg(long)]
    pub(super) with_dispatch: bool,
    /// Make an override for the assisted installer's infra-env, which acts on the bootstrap host alone
    #[arg(long, conflicts_with = "node_ip")]
    pub(super) discovery: bool,
    /// Go on with a config that may be too large for its way to the node, or that merges another
    #[arg(long)]
    pub(super) force: bool,
}
