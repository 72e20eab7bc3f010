//! From a change of NetworkManager's servers to the first right answer at 127.0.0.1.

use std::{
    collections::HashMap,
    fs,
    net::{Ipv4Addr, UdpSocket},
    path::{Path, PathBuf},
    thread::{self, sleep},
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use resolvkeep_host::bus::block_on;
use resolvkeep_lab::{Host, Machine, PIN, dns, file, machine::ROOT, packages, sandbox, sh};
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, TYPE, rdata::RData};

use super::clobber::percentile;

const NMS_OWN: &str = "dns=dnsmasq";
const PEERS: [&str; 4] = [NMS_OWN, "dnsmasq", "coredns", "unbound"];
const NM_DROP_IN: &str = "/etc/NetworkManager/conf.d/50-dns.conf";
/// Each gives its own address for every name, for an hour. So a cache that is kept never passes.
const SERVERS: [Ipv4Addr; 2] = [Ipv4Addr::new(192, 0, 2, 2), Ipv4Addr::new(192, 0, 2, 3)];
const CHANGES: usize = 30;
const PAUSE: Duration = Duration::from_millis(300);
const QUERY_INTERVAL: Duration = Duration::from_micros(500);
const TIMEOUT: Duration = Duration::from_secs(10);

pub fn first_right_answer(host: &mut Host, runs: usize) -> anyhow::Result<()> {
    println!(
        "From NetworkManager's change of servers to the first right answer: {CHANGES} in a run"
    );
    let machine = boot(host)?;
    let mut of_all_runs = PEERS.map(|_| Vec::new());
    for run in 1..=runs {
        let mut samples = PEERS.map(|_| Vec::new());
        for (peer, samples) in PEERS.into_iter().zip(&mut samples) {
            *samples = with(&machine, peer, || time_changes(&machine))?;
        }
        print(&format!("run {run}"), &samples);
        for (all, samples) in of_all_runs.iter_mut().zip(samples) {
            all.extend(samples);
        }
    }
    print("all runs", &of_all_runs);
    Ok(())
}

/// Call it outside a throwaway host, which has no network. Returns CoreDNS, and unbound's `usr`.
pub fn fetch() -> anyhow::Result<[PathBuf; 2]> {
    let coredns = packages::from_conda_forge("coredns")?;
    Ok([coredns, packages::unpacked(&["unbound"])?])
}

fn print(title: &str, of_each_peer: &[Vec<Duration>; PEERS.len()]) {
    let [nms_own, ..] = of_each_peer;
    for (peer, samples) in PEERS.iter().zip(of_each_peer) {
        let [median, p95] = [50, 95].map(|percent| {
            let own = percentile(samples, percent);
            let ratio = own.div_duration_f64(percentile(nms_own, percent));
            format!("{own:.1?} ({ratio:.2} x)")
        });
        println!("  {title:<9} {peer:<12} median {median}, p95 {p95}");
    }
}

fn time_changes(machine: &Machine) -> anyhow::Result<Vec<Duration>> {
    let device = machine.sh("nmcli -g GENERAL.DBUS-PATH device show eth0");
    let mut samples = Vec::new();
    for server in SERVERS.into_iter().cycle().take(CHANGES + 1) {
        // This changes only the profile. The device follows at the call that we time.
        machine.sh(&format!("nmcli connection modify eth0 ipv4.dns {server}"));
        sleep(PAUSE);
        // NetworkManager takes calls only from a process in the machine.
        let scratch = format!("{}={}", sandbox::SCRATCH, sandbox::scratch().display());
        let nanoseconds = machine.sh(&format!("{scratch} ./xtask reapply {device} {server}"));
        samples.push(Duration::from_nanos(nanoseconds.parse()?));
    }
    // The first may have changed nothing.
    Ok(samples.split_off(1))
}

/// Prints the time of one change, in nanoseconds.
pub fn reapply(device: &str, server: Ipv4Addr) -> anyhow::Result<()> {
    println!("{}", block_on(time_reapply(device, server))??.as_nanos());
    Ok(())
}

async fn time_reapply(device: &str, server: Ipv4Addr) -> anyhow::Result<Duration> {
    const NM: &str = "org.freedesktop.NetworkManager";
    let bus = zbus::Connection::system().await?;
    let asker = thread::spawn(move || ask_until_answered_by(server));
    let the_profile = HashMap::<&str, HashMap<&str, zbus::OwnedVariant>>::new();
    let (interface, arguments) = (format!("{NM}.Device"), (the_profile, 0_u64, 0_u32));
    let started = Instant::now();
    bus.call_method(Some(NM), device, Some(&*interface), "Reapply", &arguments)
        .await?;
    let answered = asker.join().ok().context("the asker has panicked")??;
    Ok(answered.saturating_duration_since(started))
}

/// It waits for no one answer, since a resolver may drop a query while it reloads.
fn ask_until_answered_by(server: Ipv4Addr) -> anyhow::Result<Instant> {
    let socket = UdpSocket::bind((PIN, 0))?;
    socket.set_nonblocking(true)?;
    let deadline = Instant::now() + TIMEOUT;
    let (mut id, mut reply) = (0_u16, [0; 1500]);
    loop {
        ensure!(Instant::now() < deadline, "{server} never answered");
        id = id.wrapping_add(1);
        let mut query = Packet::new_query(id);
        query.set_flags(PacketFlag::RECURSION_DESIRED);
        let name = Name::new_unchecked("www.example.org");
        let question = Question::new(name, TYPE::A.into(), CLASS::IN.into(), false);
        query.questions.push(question);
        socket.send_to(&query.build_bytes_vec()?, (PIN, 53))?;
        sleep(QUERY_INTERVAL);
        while let Ok(size) = socket.recv(&mut reply) {
            let answers = Packet::parse(&reply[..size])?.answers;
            if answers
                .iter()
                .any(|record| record.rdata == RData::A(server.into()))
            {
                return Ok(Instant::now());
            }
        }
    }
}

fn with<T>(machine: &Machine, peer: &str, measure: impl FnOnce() -> T) -> T {
    let (set_up, undo) = match peer {
        NMS_OWN => (
            format!(r"printf '[main]\n{NMS_OWN}\n' > {NM_DROP_IN}; nmcli general reload"),
            format!(
                "rm {NM_DROP_IN}; nmcli general reload; while pgrep -x dnsmasq; do sleep 0.1; done"
            ),
        ),
        _ => (
            format!("./resolvkeep install --forwarder {peer}"),
            "resolvkeep uninstall".into(),
        ),
    };
    machine.sh(&set_up);
    let result = measure();
    machine.sh(&undo);
    result
}

fn boot(host: &mut Host) -> anyhow::Result<Machine> {
    let [coredns, unbound] = fetch()?;
    let mut machine = Machine::prepare(host);
    host.resolver = None;
    let router = host.router.as_ref().context("the host has no router")?;
    for server in SERVERS {
        let socket = router.another_server(&server.to_string());
        dns::serve(socket, Duration::ZERO, move |query| {
            dns::answer_for_an_hour(query, RData::A(server.into()))
        });
    }
    fs::copy(coredns, format!("{ROOT}/usr/bin/coredns"))?;
    fs::copy(std::env::current_exe()?, format!("{ROOT}/root/xtask"))?;
    add_unbound(&unbound);
    for (name, command) in [
        ("dnsmasq", "/usr/sbin/dnsmasq --keep-in-foreground"),
        ("coredns", "/usr/bin/coredns -conf /etc/coredns/Corefile"),
        ("unbound", "/usr/sbin/unbound -d -p"),
    ] {
        let unit = format!("[Service]\nExecStart={command}\n");
        file::put(format!("{ROOT}/etc/systemd/system/{name}.service"), unit);
    }
    let corefile = format!(". {{\n    bind {PIN}\n    cache\n}}\n");
    file::put(format!("{ROOT}/etc/coredns/Corefile"), corefile);
    machine.boot();
    // With DHCP, each change would ask for a new lease.
    machine.sh(
        "nmcli connection modify eth0 ipv4.method manual ipv4.addresses 192.0.2.50/24 ipv4.gateway 192.0.2.1
         nmcli connection up eth0",
    );
    Ok(machine)
}

/// With the libraries that the machine's root lacks.
fn add_unbound(usr: &Path) {
    let usr = usr.display();
    sh(&format!(
        "cd {ROOT}; test -e usr/sbin/unbound && exit; cp {usr}/sbin/unbound usr/sbin
         LD_LIBRARY_PATH=$(echo {usr}/lib/*-gnu) ldd usr/sbin/unbound | awk '$2 == \"=>\" {{ print $3 }}' |
           while read -r library; do test -e usr/lib/*-gnu/${{library##*/}} || cp $library usr/lib; done"
    ));
    let config = "server:\n    username: \"\"\n";
    file::put(format!("{ROOT}/etc/unbound/unbound.conf"), config);
}
