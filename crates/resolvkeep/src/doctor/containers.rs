//! Containers keep the copy of the file that they started with.

use std::{
    collections::HashSet,
    fs::{File, Metadata},
    os::unix::fs::MetadataExt,
};

use resolvkeep_core::{
    finding::{Code, Finding},
    settings::SYSTEM_RESOLV_CONF,
    text::{self, Rules},
};
use rustix::fs::{Mode, OFlags, ResolveFlags, openat, openat2};

use crate::host::{file, process, trust};

const MOST_NAMED: usize = 1000;

/// One finding for each copy without the pin that is in use on the host's own network.
pub fn stale(rules: &Rules) -> Vec<Finding> {
    let identity = |metadata: Metadata| (metadata.dev(), metadata.ino());
    let mut seen = HashSet::new();
    let examine = |pid| {
        let copy = resolv_conf_of(pid)?;
        // Any user can make a namespace, and mount a private file of root's at this path.
        let is_public_file =
            |metadata: &Metadata| metadata.is_file() && trust::is_readable_by_all(metadata);
        let copy_identity = identity(copy.metadata().ok().filter(is_public_file)?);
        let hosts = std::fs::metadata(SYSTEM_RESOLV_CONF).ok().map(identity);
        if Some(copy_identity) == hosts || !seen.insert(copy_identity) {
            return None;
        }
        let text = file::read_open(
            &File::open(format!(
                "/proc/self/fd/{}",
                std::os::fd::AsRawFd::as_raw_fd(&copy)
            ))
            .ok()?,
        )
        .ok()?;
        // kubelet gives a pod that asked for the cluster's DNS a file of its own, and no copy.
        if text::as_glibc_reads(&text)
            .1
            .iter()
            .any(|domain| domain.starts_with("svc."))
        {
            return None;
        }
        let first = text::servers(&text)
            .into_iter()
            .next()
            .filter(|server| !server.is_one_of(&rules.pins))?;
        let evidence = format!(
            "{} shares the host's network, and its resolv.conf has {first} first",
            process::describe(pid)?
        );
        Some(Finding::new(
            Code::StaleContainer,
            evidence,
            "restart that container once the host's file is right",
        ))
    };
    let differs =
        |&pid: &u32| process::shares_our_network(pid) && !process::shares_our_view_of_files(pid);
    process::all()
        .filter(differs)
        .filter_map(examine)
        .take(MOST_NAMED)
        .collect()
}

/// A handle that opens nothing, whatever is at the path. The container's links stay inside it.
fn resolv_conf_of(pid: u32) -> Option<File> {
    let root = File::open(format!("/proc/{pid}/root")).ok()?;
    let (path, flags) = (
        SYSTEM_RESOLV_CONF.trim_start_matches('/'),
        OFlags::PATH | OFlags::CLOEXEC,
    );
    let opened = match openat2(&root, path, flags, Mode::empty(), ResolveFlags::IN_ROOT) {
        Err(rustix::io::Errno::NOSYS) => {
            openat(&root, path, flags | OFlags::NOFOLLOW, Mode::empty())
        }
        opened => opened,
    };
    opened.ok().map(File::from)
}
