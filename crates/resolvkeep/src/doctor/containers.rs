//! Containers keep the copy of the file that they started with.

use std::{
    collections::HashSet,
    fs::{File, Metadata},
    io,
    os::{fd::AsRawFd, unix::fs::MetadataExt},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    settings::SYSTEM_RESOLV_CONF,
    text::{self, Rules},
};
use resolvkeep_host::{
    file::{self, trust},
    process,
};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat, openat2};

const MOST_NAMED: usize = 1000;

/// One finding for each copy without the pin that is in use on the host's own network.
pub fn stale(rules: &Rules) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let mut findings = Vec::new();
    for pid in process::all() {
        if findings.len() == MOST_NAMED {
            break;
        }
        if process::shares_our_network(pid)
            && !process::shares_our_view_of_files(pid)
            && let Some(copy) = resolv_conf_of(pid)
            && let Some(identity) = identity_of_copy(&copy)
            && seen.insert(identity)
        {
            findings.extend(examine(pid, &copy, rules));
        }
    }
    findings
}

/// The device and inode, or `None` for the host's own file and for what is no regular file.
fn identity_of_copy(copy: &File) -> Option<(u64, u64)> {
    let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
    let copy = identity(copy.metadata().ok().filter(Metadata::is_file)?);
    let hosts = std::fs::metadata(SYSTEM_RESOLV_CONF).ok().map(identity);
    (Some(copy) != hosts).then_some(copy)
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

fn examine(pid: u32, copy: &File, rules: &Rules) -> Option<Finding> {
    let text = match read_if_public(copy) {
        Ok(text) => text,
        Err(error) => {
            tracing::debug!("cannot read the resolv.conf of pid {pid}: {error}");
            return None;
        }
    };
    // kubelet gives a pod that asked for the cluster's DNS a file of its own, and no copy.
    let (_, search) = text::as_glibc_reads(&text);
    if search.iter().any(|domain| domain.starts_with("svc.")) {
        return None;
    }
    let first = text::each_server(&text).next()?;
    if first.is_one_of(&rules.pins) {
        return None;
    }
    let process = process::describe(pid)?;
    let evidence =
        format!("{process} shares the host's network, and its resolv.conf has {first} first");
    let cure = "restart that container once the host's file has the local resolver first";
    Some(Finding::new(Code::StaleContainer, evidence, cure))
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
