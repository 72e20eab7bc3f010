//! Files that lookups need, and that only root can read. Root's own lookups show no sign of that.

use std::path::{Path, PathBuf};

use resolvkeep_core::{
    escape::escape_path,
    finding::{Code, Finding},
    nsswitch::HostsOrder,
    remedy::Remedy,
    settings::SYSTEM_RESOLV_CONF,
};
use resolvkeep_host::{
    file::{reader::Reader, trail::Trail, trust},
    nss, resolved,
};
use rustix::fs::OFlags;

use crate::inspect::Survey;

const MOST_NAMED: usize = 20;

pub fn examine(survey: &Survey, order: &HostsOrder) -> Vec<Finding> {
    let others = "programs of other users";
    let own_files = [SYSTEM_RESOLV_CONF, nss::NSSWITCH_CONF, "/etc/hosts"].map(PathBuf::from);
    let modules = order.services().filter_map(nss::module);
    let mut needed: Vec<_> = own_files
        .into_iter()
        .chain(modules)
        .map(|path| (path, others))
        .collect();
    if survey.asks_resolved() {
        let files = resolved::config_files(&mut Reader::default());
        needed.extend(
            files
                .into_iter()
                .map(|path| (path, "systemd-resolved, which is not root,")),
        );
    }

    let mut named = Vec::new();
    let mut findings = Vec::new();
    for (path, reader) in needed {
        if let Some(part) = private_part(&path)
            && !named.contains(&part)
            && named.len() < MOST_NAMED
        {
            findings.push(finding(&path, &part, reader));
            named.push(part);
        }
    }
    findings
}

/// The file itself, or a directory on the way to it.
fn private_part(path: &Path) -> Option<PathBuf> {
    let trail = Trail::follow(path);
    // What cannot be examined is not blamed.
    let by_mode = trust::private_part(&trail, Path::new("/")).ok()?;
    by_mode.or_else(|| {
        let end = trail.end.ok().filter(|end| end.metadata.is_file())?;
        let has_shutting_acl = end
            .open(OFlags::RDONLY)
            .is_ok_and(|file| !trust::is_readable_by_all(&file));
        has_shutting_acl.then(|| end.path.clone())
    })
}

fn finding(path: &Path, part: &Path, reader: &str) -> Finding {
    let permissions = if part.is_dir() { "a+rx" } else { "a+r" };
    let (path, part) = (escape_path(path), escape_path(part));
    Finding::new(
        Code::RootOnlyFile,
        format!("{part} is not open to every user, so {reader} cannot read {path}"),
        Remedy::OpenToAll {
            permissions: permissions.into(),
            path: part,
        },
    )
}
