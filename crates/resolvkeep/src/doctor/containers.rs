//! Containers keep the copy of the file that they started with.

use std::{
    collections::HashSet,
    fs::{File, Metadata},
    io,
    os::{fd::AsRawFd, unix::fs::MetadataExt},
    path::Path,
    sync::mpsc,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    remedy::Remedy,
    settings::SYSTEM_RESOLV_CONF,
    text::{self, Rules, Server},
};
use resolvkeep_host::{
    file::{self, trust},
    process,
};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat, openat2};

use super::kubelet::{self, FOR_CONTAINERS};
use crate::inspect::Survey;

const MOST_NAMED: usize = 1000;
/// Docker's own resolver, to which a rule in the container's network redirects port 53.
const DOCKERS_RESOLVER: [u8; 4] = [127, 0, 0, 11];

/// A look at the containers that is under way.
pub struct Containers(mpsc::Receiver<Vec<Finding>>);

impl Containers {
    /// Another process's root may be on a hung file system, so the thread is never joined.
    pub fn begin(survey: &Survey, former_upstreams: &[Server]) -> Self {
        let (sender, receiver) = mpsc::channel();
        let (rules, former) = (survey.rules.clone(), former_upstreams.to_vec());
        let is_system_file = survey.settings.is_system_file();
        let has_the_pin = !survey.belongs_to_resolved();
        std::thread::spawn(move || {
            let copies = is_system_file.then(copies).unwrap_or_default();
            let judge = |copy: &Copy| match copy.has_own_network {
                true => loopback(copy, &rules).or_else(|| outdated(copy, &former)),
                false => unpinned(copy, &rules).filter(|_| has_the_pin),
            };
            let mut findings: Vec<_> = copies.iter().filter_map(judge).collect();
            if is_system_file
                && !findings
                    .iter()
                    .any(|found| found.code == Code::ContainerLoopback)
            {
                findings.extend(kubelet::examine());
            }
            sender.send(findings)
        });
        Self(receiver)
    }

    pub fn finish(self, deadline: Instant) -> Option<Vec<Finding>> {
        let Self(findings) = self;
        let time_left = deadline
            .saturating_duration_since(Instant::now())
            .max(Duration::from_millis(300));
        match findings.recv_timeout(time_left) {
            Ok(findings) if nix::unistd::geteuid().is_root() => return Some(findings),
            Ok(_) => tracing::info!("containers were not checked, since that takes root"),
            Err(_) => {
                tracing::warn!(
                    "containers were not checked, since reading their files took too long"
                )
            }
        }
        None
    }
}

/// The resolv.conf of a container, and the first process that we find to use it.
struct Copy {
    pid: u32,
    has_own_network: bool,
    text: Vec<u8>,
}

fn copies() -> Vec<Copy> {
    let hosts_file = identity_at(SYSTEM_RESOLV_CONF);
    let mut seen = HashSet::new();
    let copy_of = |pid| {
        if process::shares_our_view_of_files(pid) {
            return None;
        }
        let file = resolv_conf_of(pid)?;
        let identity = identity(&file.metadata().ok().filter(Metadata::is_file)?);
        let has_own_network = !process::shares_our_network(pid);
        // A service in a sandbox has the host's file too, but no root of its own.
        let has_own_root = identity_at(format!("/proc/{pid}/root")) != identity_at("/");
        let is_handed_over = Some(identity) != hosts_file || (has_own_network && has_own_root);
        if !is_handed_over || !seen.insert((identity, has_own_network)) {
            return None;
        }
        let text = read_if_public(&file).inspect_err(|error| {
            tracing::debug!("cannot read the resolv.conf of pid {pid}: {error}")
        });
        Some(Copy {
            pid,
            has_own_network,
            text: text.ok()?,
        })
    };
    process::all()
        .filter_map(copy_of)
        .take(MOST_NAMED)
        .collect()
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

fn identity_at(path: impl AsRef<Path>) -> Option<(u64, u64)> {
    std::fs::metadata(path).ok().as_ref().map(identity)
}

fn read_if_public(copy: &File) -> io::Result<Vec<u8>> {
    // The file's owner may hold a lease, and a plain open would wait for its end.
    let own_path = format!("/proc/self/fd/{}", copy.as_raw_fd());
    let reopened = file::open_without_waiting(own_path.as_ref())?;
    // Any user can make a namespace, and mount a private file of root's at this path.
    if !trust::is_readable_by_all(&reopened) {
        return Err(io::Error::other("not everyone may read it"));
    }
    file::read_open(&reopened)
}

fn unpinned(copy: &Copy, rules: &Rules) -> Option<Finding> {
    // kubelet gives a pod that asked for the cluster's DNS a file of its own, and no copy.
    let (_, search) = text::as_glibc_reads(&copy.text);
    if search.iter().any(|domain| domain.starts_with("svc.")) {
        return None;
    }
    let first = text::each_server(&copy.text).next()?;
    if first.is_one_of(&rules.pins) {
        return None;
    }
    let process = process::describe(copy.pid)?;
    let evidence =
        format!("{process} shares the host's network, and its resolv.conf has {first} first");
    Some(Finding::new(
        Code::StaleContainer,
        evidence,
        Remedy::RestartContainer {},
    ))
}

fn outdated(copy: &Copy, former_upstreams: &[Server]) -> Option<Finding> {
    let servers = text::glibc_servers(&copy.text);
    let first = servers.first()?;
    if !servers
        .iter()
        .all(|server| former_upstreams.contains(server))
    {
        return None;
    }
    let process = process::describe(copy.pid)?;
    let evidence =
        format!("{process} still asks {first}, which is no longer an upstream of the host's");
    Some(Finding::new(
        Code::StaleContainer,
        evidence,
        Remedy::RestartContainer {},
    ))
}

fn loopback(copy: &Copy, rules: &Rules) -> Option<Finding> {
    let first = text::each_server(&copy.text)
        .next()
        .filter(Server::is_loopback)?;
    // A container may run a resolver for itself. One that was handed our pin then forwards to itself.
    let is_the_hosts =
        text::has_our_pin(&copy.text) || (first.is_one_of(&rules.pins) && is_a_pod(copy.pid));
    if first.is_one_of(&[DOCKERS_RESOLVER.into()]) || (serves_dns(copy.pid) && !is_the_hosts) {
        return None;
    }
    let (process, file) = (process::describe(copy.pid)?, FOR_CONTAINERS.into());
    let evidence = format!(
        "{process} has a network of its own, where its first server {first} is the container itself"
    );
    let remedy = match is_a_pod(copy.pid) {
        true if kubelet::file_for_pods().is_some_and(|path| path == FOR_CONTAINERS) => {
            Remedy::RestartContainer {}
        }
        true => Remedy::GiveKubeletOurFile { file },
        false => Remedy::GiveContainerOurFile { file },
    };
    Some(Finding::new(Code::ContainerLoopback, evidence, remedy).into_failure())
}

/// Returns true if port 53 is open in the process's network.
fn serves_dns(pid: u32) -> bool {
    let is_on_port_53 = |row: &str| {
        row.split_whitespace()
            .nth(1)
            .is_some_and(|local| local.ends_with(":0035"))
    };
    let mut tables = ["net/udp", "net/udp6"]
        .into_iter()
        .filter_map(|name| process::read(pid, name));
    tables.any(|table| table.lines().any(is_on_port_53))
}

/// kubelet mounts each pod's `/etc/hosts` from a directory of its own.
fn is_a_pod(pid: u32) -> bool {
    let has = |name, word| process::read(pid, name).is_some_and(|text| text.contains(word));
    has("cgroup", "kubepods") || has("mountinfo", "/kubelet/pods/")
}

/// An `O_PATH` handle, so that a FIFO or a device at the path is not opened. The container's
/// symlinks stay inside it.
fn resolv_conf_of(pid: u32) -> Option<File> {
    let root = File::open(format!("/proc/{pid}/root")).ok()?;
    let path = SYSTEM_RESOLV_CONF.trim_start_matches('/');
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let opened = match openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT) {
        Err(rustix::io::Errno::NOSYS) => {
            openat(&root, path, flags | OFlags::NOFOLLOW, Mode::empty())
        }
        opened => opened,
    };
    opened.ok().map(File::from)
}
