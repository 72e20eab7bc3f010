//! Whole boots of one host, with our units enabled and without.

use std::{
    fs,
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use anyhow::anyhow;
use nix::sched::{CloneFlags, unshare};
use resolvkeep_lab::{
    API_INT, Host, Machine, UPSTREAM_NAME, dns, eventually, file, host::profile, machine::ROOT, sh,
};

use super::clobber::percentile;

const BOOTS_WITH_CHURN: usize = 20;
const TIMED_BOOTS_IN_A_RUN: usize = 10;
/// Asking systemd whether the boot has ended would slow that boot down.
const ONLINE_UNIT: &str = "[Unit]\nAfter=network-online.target\n[Service]\nType=oneshot\n\
                           ExecStart=/bin/touch /run/online\n";
const STATIC_LINK: &str =
    "[ipv4]\nmethod=manual\naddress1=203.0.113.50/25\ndns-priority=200\n[ipv6]\nmethod=ignore\n";
const CHURN: &str = "
    for domain in a b c; do nmcli device modify static0 ipv4.dns-search $domain.test; done
    nmcli general reload dns-rc
    systemctl restart NetworkManager
    nm-online -s -q
    nmcli general reload";

#[derive(Clone, Copy)]
enum Peer {
    WithUs,
    WithoutUs,
}

impl Peer {
    const BOTH: [Self; 2] = [Self::WithUs, Self::WithoutUs];

    fn name(self) -> &'static str {
        match self {
            Self::WithUs => "resolvkeep",
            Self::WithoutUs => "without",
        }
    }

    /// Each has a file of its own, so that it boots with the one that its last boot left.
    fn boot<T>(self, machine: &mut Machine, on_to_off: impl FnOnce(&mut Machine) -> T) -> T {
        let verb = match self {
            Self::WithUs => "enable",
            Self::WithoutUs => "disable",
        };
        let (system_file, own_file) = (format!("{ROOT}/etc/resolv.conf"), self.name());
        sh(&format!(
            "chroot {ROOT} systemctl -q {verb} resolvkeep
             test ! -e {own_file} || mv {own_file} {system_file}"
        ));
        let result = on_to_off(machine);
        sh(&format!("mv {system_file} {own_file}"));
        result
    }
}

fn prepare(host: &mut Host) -> Machine {
    let machine = Machine::prepare(host);
    file::put(
        format!("{ROOT}/etc/systemd/system/online.service"),
        ONLINE_UNIT,
    );
    sh(&format!(
        "resolvkeep install --root {ROOT}
         chroot {ROOT} systemctl -q add-wants multi-user.target online.service"
    ));
    machine
}

fn comes_online() {
    eventually("the host is online", || file::exists("/run/online"));
}

pub fn time(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    println!(
        "From systemd's start to network-online.target: {TIMED_BOOTS_IN_A_RUN} boots in a run"
    );
    let machine = &mut prepare(host);
    // A first boot has more to do, and a cold cache.
    for peer in Peer::BOTH {
        peer.boot(machine, time_one_boot)?;
    }
    let mut of_all_runs = [Vec::new(), Vec::new()];
    for run in 1..=runs {
        let mut samples = [Vec::new(), Vec::new()];
        for _ in 0..TIMED_BOOTS_IN_A_RUN {
            for (peer, samples) in Peer::BOTH.into_iter().zip(&mut samples) {
                samples.push(peer.boot(machine, time_one_boot)?);
            }
        }
        print_medians(&format!("run {run}"), &samples);
        for (all, samples) in of_all_runs.iter_mut().zip(samples) {
            all.extend(samples);
        }
    }
    print_medians("all runs", &of_all_runs);
    Ok(())
}

fn time_one_boot(machine: &mut Machine) -> anyhow::Result<Duration> {
    machine.power_on();
    comes_online();
    let began: u64 = machine
        .property("", "UserspaceTimestampMonotonic")
        .parse()?;
    let online: u64 = machine
        .property("network-online.target", "ActiveEnterTimestampMonotonic")
        .parse()?;
    machine.power_off();
    Ok(Duration::from_micros(online - began))
}

fn print_medians(title: &str, of_each_peer: &[Vec<Duration>; 2]) {
    let [ours, theirs] = of_each_peer.each_ref().map(|times| percentile(times, 50));
    println!(
        "  {title:<9} median {} ms with resolvkeep, {} ms without ({:.3} x)",
        ours.as_millis(),
        theirs.as_millis(),
        ours.div_duration_f64(theirs)
    );
}

#[derive(Clone, Copy, Default)]
struct Count {
    lookups: u64,
    failed: u64,
}

impl Count {
    fn note(&mut self, has_resolved: bool) {
        self.lookups += 1;
        self.failed += u64::from(!has_resolved);
    }
}

/// Of the name that only the local resolver knows, and of the one that only the router does.
#[derive(Clone, Copy, Default)]
struct Counts {
    cluster: Count,
    upstream: Count,
}

pub fn lookups(host: &mut Host) -> anyhow::Result<()> {
    println!("Failed lookups from power-on to power-off, over {BOOTS_WITH_CHURN} boots with churn");
    let machine = &mut prepare(host);
    sh("ip link add static0 type veth peer name static0-peer; ip link set static0-peer up");
    file::put_with_mode(
        format!("{ROOT}/etc/NetworkManager/system-connections/static0"),
        profile("static0", STATIC_LINK),
        0o600,
    );
    let mut totals = [Counts::default(); 2];
    for _ in 0..BOOTS_WITH_CHURN {
        for (peer, total) in Peer::BOTH.into_iter().zip(&mut totals) {
            *total = peer.boot(machine, |machine| look_up_through_a_boot(machine, *total))?;
        }
    }
    for (peer, total) in Peer::BOTH.into_iter().zip(totals) {
        for (name, count) in [(API_INT, total.cluster), (UPSTREAM_NAME, total.upstream)] {
            let Count { failed, lookups } = count;
            println!("  {:<11} {name:<21} {failed} of {lookups}", peer.name());
        }
    }
    Ok(())
}

fn look_up_through_a_boot(machine: &mut Machine, so_far: Counts) -> anyhow::Result<Counts> {
    machine.power_on();
    let reader = start_reader(so_far)?;
    comes_online();
    machine.sh(CHURN);
    machine.power_off();
    sh("ip address flush dev static0");
    reader.join().map_err(|_| anyhow!("the reader has failed"))
}

/// It stays among the machine's files when this thread leaves them, and ends with the machine.
fn start_reader(mut counts: Counts) -> anyhow::Result<JoinHandle<Counts>> {
    let (sender, has_own_root) = mpsc::channel();
    let reader = thread::spawn(move || {
        let _ = sender.send(unshare(CloneFlags::CLONE_FS));
        let mut has_had_a_network = false;
        loop {
            let [cluster, upstream] = [API_INT, UPSTREAM_NAME].map(dns::resolves);
            if fs::read_link("/proc/1/exe").is_err() {
                return counts;
            }
            counts.cluster.note(cluster);
            has_had_a_network |= upstream;
            if has_had_a_network {
                counts.upstream.note(upstream);
            }
            thread::sleep(Duration::from_micros(200));
        }
    });
    has_own_root.recv()??;
    Ok(reader)
}
