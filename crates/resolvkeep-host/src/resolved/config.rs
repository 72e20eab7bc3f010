//! Finding resolved's config files, in the order in which it reads them.

use std::{
    collections::BTreeMap,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use resolvkeep_core::{
    escape::escape_path,
    finding::{Code, Finding},
    observed::Cause,
    resolved::{configured_servers, fatal_flaw, sets},
};

use super::drop_in::DROP_IN;
use crate::{file::reader::Reader, watch::Interest};

const MAIN_FILE: &str = "/etc/systemd/resolved.conf";
/// A file hides any of the same name in an earlier directory. An admin changes only the last two.
const DIRECTORIES: [&str; 4] = [
    "/usr/lib/systemd",
    "/usr/local/lib/systemd",
    "/run/systemd",
    "/etc/systemd",
];

pub fn files(reader: &mut Reader) -> Vec<PathBuf> {
    let mut main_file = None;
    let mut drop_ins = BTreeMap::new();
    for directory in DIRECTORIES.map(Path::new) {
        // Only from systemd 255 is there one outside /etc.
        let path = directory.join("resolved.conf");
        if reader.exists(&path) {
            main_file = Some(path);
        }
        for path in reader.list(&directory.join("resolved.conf.d")) {
            let name = path
                .file_name()
                .unwrap_or_default()
                .as_encoded_bytes()
                .to_vec();
            if name.ends_with(b".conf") && !name.starts_with(b".") {
                drop_ins.insert(name, path);
            }
        }
    }
    main_file
        .into_iter()
        .chain(drop_ins.into_values())
        .collect()
}

/// The words of `DNS=` in the config that comes before our drop-in, as far as resolved reads it.
/// With them comes a finding if it gives up there, and so never gets to ours.
pub fn admins_servers(reader: &mut Reader) -> (Vec<String>, Option<Finding>) {
    let is_before_ours = |path: &PathBuf| {
        let is_main_file = path.ends_with("systemd/resolved.conf");
        is_main_file || path.file_name() < Path::new(DROP_IN).file_name()
    };
    let mut readable = Vec::new();
    let mut obstacle = None;
    for path in files(reader).into_iter().filter(is_before_ours) {
        if is_for_root_alone(&path) {
            obstacle = Some(cannot_open(&path));
            break;
        }
        obstacle = reader
            .read(&path)
            .and_then(|text| cannot_parse(&path, &text));
        readable.push(path);
        if obstacle.is_some() {
            break;
        }
    }
    // They are read again one at a time, since there may be thousands.
    let texts = readable.iter().filter_map(|path| reader.read(path));
    (configured_servers(texts), obstacle)
}

/// Returns true if a file other than ours does.
pub fn sets_servers_or_domains(reader: &mut Reader) -> bool {
    let mut others = files(reader);
    others.retain(|path| path != Path::new(DROP_IN) && !is_for_root_alone(path));
    let mut texts = others.iter().filter_map(|path| reader.read(path));
    texts.any(|text| sets(&text, "DNS") || sets(&text, "Domains"))
}

/// Newer versions open every file before they read any, so even one after ours can stop them.
pub fn any_file_for_root_alone() -> Option<Finding> {
    let mut files = files(&mut Reader::default()).into_iter();
    files
        .find(|path| is_for_root_alone(path))
        .map(|path| cannot_open(&path))
}

/// resolved is not root. A file with another owner or group, or an ACL, may well be meant for it.
fn is_for_root_alone(path: &Path) -> bool {
    let Ok(file) = path.metadata() else {
        return false;
    };
    let is_shared_with_a_group = file.gid() != 0 && file.mode() & 0o040 != 0;
    let has_acl = || {
        matches!(
            xattr::get_deref(path, "system.posix_acl_access"),
            Ok(Some(_))
        )
    };
    file.uid() == 0 && file.mode() & 0o004 == 0 && !is_shared_with_a_group && !has_acl()
}

fn cannot_open(path: &Path) -> Finding {
    let name = escape_path(path);
    gives_up(
        &name,
        "only root can read",
        &format!("run `chmod a+r {name}`"),
    )
}

fn cannot_parse(path: &Path, text: &[u8]) -> Option<Finding> {
    let (name, flaw) = (escape_path(path), fatal_flaw(text)?);
    Some(gives_up(
        &name,
        &format!("has {flaw}"),
        &format!("mend that line in {name}"),
    ))
}

fn gives_up(name: &str, why: &str, cure: &str) -> Finding {
    Finding::new(
        Code::ResolvedConfigBroken,
        format!(
            "systemd-resolved gives up on its config at {name}, which {why}, so it never reads our drop-in"
        ),
        format!("{cure}, then run `systemctl restart systemd-resolved`"),
    )
}

/// The last file that sets `key`, and so the one that counts.
pub fn file_that_sets(key: &str) -> Option<PathBuf> {
    let mut reader = Reader::default();
    let files = files(&mut reader);
    files
        .into_iter()
        .rfind(|path| reader.read(path).is_some_and(|text| sets(&text, key)))
}

pub fn interests() -> impl Iterator<Item = Interest> {
    let inside = |directory: &&str| {
        Interest::inside(
            Path::new(directory).join("resolved.conf.d"),
            Cause::Resolved,
        )
    };
    let main_file = Interest::at(MAIN_FILE, Cause::Resolved);
    DIRECTORIES[2..].iter().map(inside).chain([main_file])
}
