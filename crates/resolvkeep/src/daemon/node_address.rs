//! Following the node's address, for `nameservers = ["node-ip"]`.

use std::{net::IpAddr, time::Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    settings::Settings,
};
use resolvkeep_openshift::node_ip::Remembered;

use crate::host::{
    netlink,
    node_ip::{Chooser, TENTATIVE_PATIENCE},
    state::State,
    wake::{Cause, Causes, Waker},
};

/// A DHCP server can hand out new addresses without end.
const MOST_REMEMBERED: usize = 256;

#[derive(Default)]
pub struct NodeAddress {
    pub current: Option<IpAddr>,
    /// The latest addresses that the node has had. The local resolver must not forward to any of them.
    pub ever: Vec<IpAddr>,
    /// Set while we wait out a tentative address.
    pub due: Option<Instant>,
    remembered: Remembered,
    is_watching: bool,
    failure: Option<String>,
}

impl NodeAddress {
    pub fn update(
        &mut self,
        settings: &Settings,
        state: Option<State>,
        causes: Causes,
        waker: &Waker,
    ) {
        let may_differ = [
            Cause::Start,
            Cause::Reload,
            Cause::Addresses,
            Cause::LostEvents,
        ];
        if !settings.pins_node_ip() {
            (self.current, self.due, self.failure) = (None, None, None);
        } else if may_differ.iter().any(|&cause| causes.has(cause)) || self.due.is_some() {
            self.failure = self
                .choose(settings, state, waker)
                .err()
                .map(|it| format!("{it:#}"));
        }
    }

    fn choose(
        &mut self,
        settings: &Settings,
        state: Option<State>,
        waker: &Waker,
    ) -> anyhow::Result<()> {
        let patience_ends = self
            .due
            .take()
            .unwrap_or(Instant::now() + TENTATIVE_PATIENCE);
        if !self.is_watching {
            netlink::watch(waker.clone())?;
            self.is_watching = true;
        }
        let mut chooser = Chooser::new(&settings.node_ip, state)?;
        chooser.remembered = self.remembered.clone();
        let choice = chooser.choose()?;
        if choice.awaits_tentative && Instant::now() < patience_ends {
            self.due = Some(patience_ends);
            return Ok(());
        }
        chooser.stand_by(&choice);
        self.remembered = chooser.remembered;
        self.current = choice.primary;
        for address in choice.addresses() {
            self.ever.retain(|earlier| *earlier != address);
            self.ever.push(address);
        }
        let excess = self.ever.len().saturating_sub(MOST_REMEMBERED);
        self.ever.drain(..excess);
        Ok(())
    }

    pub fn warning(&self) -> Option<Finding> {
        let evidence = format!(
            "cannot choose the node's address: {}",
            self.failure.as_ref()?
        );
        Some(Finding::new(Code::NoNodeIp, evidence, "mend that input"))
    }
}
