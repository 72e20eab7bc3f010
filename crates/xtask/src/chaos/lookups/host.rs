//! One of the two hosts, from the inside: a booted machine that performs the steps.

use std::{
    path::Path,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use resolvkeep_lab::{Host, Machine, eventually, file, machine::ROOT, sh};
use serde::{Deserialize, Serialize};
use serde_json::{Value, to_value};

use super::{
    super::{idle, remote},
    clients,
    links::{self, Links},
    lookup::{Lookup, Query},
    names::Network,
    resolver,
    servers::Servers,
    setup,
    step::Step,
    world::{HostKind, Resolver, World},
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// It outlasts the short delays of the daemon, and of the units that reload a resolver.
const QUIET: Duration = Duration::from_millis(300);
const LONGEST_PROBE_GAP: Duration = Duration::from_secs(3);
/// For a host that never comes to rest.
const TIMEOUT: Duration = Duration::from_secs(60);

const EVIDENCE: &str = "
    tail -n +1 /etc/resolv.conf /run/resolvkeep/upstream.* | grep -v '^#\\|^$'
    if systemctl -q is-active systemd-resolved; then resolvectl dns; resolvectl domain; fi
    journalctl -q -n 12 -o cat -u 'resolvkeep*' -u dnsmasq -u coredns -u unbound";

#[derive(Serialize, Deserialize)]
pub enum Request {
    Play(Step),
    /// Sets up the daemon and the local resolver. The twin never gets it.
    Install,
    LookUp {
        round: usize,
    },
    Evidence,
}

pub fn serve(socket: &Path) -> anyhow::Result<()> {
    let mut world = World::default();
    let mut host: Option<BootedHost> = None;
    remote::serve(socket, |request| {
        match (request, &mut host) {
            (Request::Play(step), None) if step.is_setup() => world.apply(step),
            (Request::Play(step), None) => {
                world.apply(step);
                host.insert(BootedHost::boot(world)?).play(step)?;
            }
            (Request::Play(step), Some(host)) => host.play(step)?,
            (Request::Install, Some(host)) => host.install(),
            (Request::LookUp { round }, Some(host)) => return Ok(to_value(host.look_up(round)?)?),
            (Request::Evidence, Some(host)) => return Ok(host.machine.run(EVIDENCE).stdout.into()),
            (_, None) => anyhow::bail!("the host has yet to boot"),
        }
        Ok(Value::Null)
    })
}

struct BootedHost {
    world: World,
    has_daemon: bool,
    links: Links,
    servers: Arc<Servers>,
    /// The servers' log of the earlier rounds since the last move.
    earlier_log: Vec<Query>,
    machine: Machine,
}

impl BootedHost {
    fn boot(world: World) -> anyhow::Result<Self> {
        let mut host = Host::new();
        let mut machine = Machine::prepare(&mut host);
        host.resolver = None;
        let mut router = host.router.take().context("the lab has no router")?;
        router.stop_serving();
        links::wire();
        let servers = router.on_its_side(Servers::start)?;

        links::add_profiles();
        setup::lay_out(world.host)?;
        resolver::lay_out(&world)?;
        sh(&format!(
            "cp -R {} {ROOT}{}",
            clients::programs()?.display(),
            clients::FOLDER
        ));
        machine.power_on();
        eventually("NetworkManager has started", || {
            machine.run("nm-online --quiet --wait-for-startup").code == 0
        });
        Ok(Self {
            world,
            has_daemon: false,
            links: Links::default(),
            servers,
            earlier_log: Vec::new(),
            machine,
        })
    }

    fn install(&mut self) {
        self.has_daemon = true;
        resolver::install(&self.machine, &self.world);
    }

    fn play(&mut self, step: Step) -> anyhow::Result<()> {
        let before = self.world;
        self.world.apply(step);
        let (world, machine) = (&self.world, &self.machine);
        if before.vpn.is_some() && world.vpn.is_none() {
            self.links.disconnect_vpn(machine);
        }
        self.servers.enter(world);
        let is_move = matches!(
            step,
            Step::ToOffice | Step::ToCafe | Step::ToRack | Step::ToIpv6
        );
        if is_move {
            let site = world.site.context("a move leads nowhere")?;
            self.links.move_to(machine, site);
            self.earlier_log.clear();
        }
        match (before.second, world.second) {
            (None, Some(second)) => links::bring_second_up(machine, second),
            (Some(_), None) => links::take_second_down(machine),
            _ => {}
        }
        if let (None, Some(vpn)) = (before.vpn, world.vpn) {
            self.links.connect_vpn(machine, world, vpn);
        }
        let text = setup::hand_kept_text(world);
        if world.host == HostKind::HandKept && (is_move || text != setup::hand_kept_text(&before)) {
            file::put(file::PATH, text);
        }
        if step == Step::FirstRevives && self.has_daemon && world.resolver == Resolver::CoreDns {
            self.await_probe();
        }
        if step == Step::RestartDaemon && self.has_daemon {
            machine.sh("systemctl restart resolvkeep");
        }
        Ok(())
    }

    /// CoreDNS returns to a server once that answers a probe. It probes only one that has failed it.
    fn await_probe(&self) {
        let started = Instant::now();
        let is_probed = |site: Network| self.servers.has_replied(site.servers()[0]);
        while !self.world.site.is_some_and(is_probed) && started.elapsed() < LONGEST_PROBE_GAP {
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn look_up(&mut self, round: usize) -> anyhow::Result<Vec<Lookup>> {
        self.comes_to_rest(QUIET)?;
        if self.has_daemon {
            // The daemon gives systemd-resolved a new domain only after a delay.
            self.machine.sh("resolvkeep wait");
        }
        self.servers.take_log();
        let site = self.world.site.context("the host is on no network")?;
        let mut lookups = clients::look_up(&self.machine, site, round)?;
        // A client that has one server's answer does not wait for its queries to reach the others.
        self.comes_to_rest(POLL_INTERVAL)?;
        let log = self.servers.take_log();
        for lookup in &mut lookups {
            let label = lookup.name.split('.').next();
            let is_own = |query: &&Query| Some(&*query.label) == label;
            lookup.queries = log.iter().filter(is_own).cloned().collect();
            lookup.earlier_queries = self.earlier_log.iter().filter(is_own).cloned().collect();
        }
        self.earlier_log.extend(log);
        Ok(lookups)
    }

    /// A busy machine makes it wait longer, since a thread that waits for a core is not idle.
    fn comes_to_rest(&self, span: Duration) -> anyhow::Result<()> {
        let started = Instant::now();
        let mut busy_at = started;
        loop {
            ensure!(started.elapsed() < TIMEOUT, "the host never comes to rest");
            let mut is_idle = false;
            self.machine.outside(|| is_idle = idle::is_idle());
            if !is_idle {
                busy_at = Instant::now();
            } else if busy_at.elapsed() >= span {
                return Ok(());
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}
