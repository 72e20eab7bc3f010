//! The throwaway host's `/etc/resolv.conf`, read without resolvkeep's own parser.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

pub const PATH: &str = "/etc/resolv.conf";
pub const UPSTREAM_CONF: &str = "/run/resolvkeep/upstream.conf";
pub const NM_RUNTIME: &str = "/run/NetworkManager/resolv.conf";
pub const DROP_IN: &str = "/run/NetworkManager/conf.d/99-resolvkeep.conf";
pub const WITHDRAWN_DROP_IN: &str = "/run/NetworkManager/conf.d/99-resolvkeep.withdrawn";
/// Where the daemon keeps a link while a regular file stands in for it.
pub const KEPT_LINK: &str = "/etc/.resolv.conf.resolvkeep.link";

/// Empty if it cannot be read, which suits a wait. To compare two reads, use [`read_existing`].
pub fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

#[track_caller]
pub fn read_existing(path: &str) -> String {
    match fs::read(path) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(error) => panic!("cannot read {path}: {error}"),
    }
}

/// Returns true if the file and NetworkManager's own copy both exist, and have the same text.
pub fn is_networkmanagers() -> bool {
    match (fs::read(PATH), fs::read(NM_RUNTIME)) {
        (Ok(text), Ok(networkmanagers)) => text == networkmanagers,
        _ => false,
    }
}

pub fn text() -> String {
    read(PATH)
}

pub fn servers() -> Vec<String> {
    servers_in(&text())
}

pub fn servers_in(text: &str) -> Vec<String> {
    let server = |line: &str| Some(line.trim().strip_prefix("nameserver")?.trim().to_owned());
    text.lines().filter_map(server).collect()
}

pub fn exists(path: impl AsRef<Path>) -> bool {
    path.as_ref().symlink_metadata().is_ok()
}

/// `None` unless there is a symlink at `path`.
pub fn link_target(path: &str) -> Option<String> {
    let target = fs::read_link(path).ok()?;
    Some(target.display().to_string())
}

/// Writes a file in place, making its folders.
#[track_caller]
pub fn put(path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
    assert!(
        crate::sandbox::is_inside(),
        "this belongs inside a scenario"
    );
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[track_caller]
pub fn put_with_mode(path: impl AsRef<Path>, text: impl AsRef<[u8]>, mode: u32) {
    put(&path, text);
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Writes a file that a user owns. As a link's target, it makes the daemon stand in for the link.
#[track_caller]
pub fn put_as_a_users(path: &str, text: impl AsRef<[u8]>) {
    put(path, text);
    std::os::unix::fs::chown(path, Some(65534), None).unwrap();
}

/// Replaces the file the way careful programs do.
#[track_caller]
pub fn rename_in(text: impl AsRef<[u8]>) {
    put("/etc/resolv.conf.new", text);
    fs::rename("/etc/resolv.conf.new", PATH).unwrap();
}

#[track_caller]
pub fn add_line_with_vim(path: &str, line: &str) {
    crate::sh(&vim_command_to_add(path, line));
}

/// With vim's usual way of saving, which replaces a plain file and writes through a link.
pub fn vim_command_to_add(path: &str, line: &str) -> String {
    format!(
        "$(command -v vim.tiny || command -v vi) -u NONE -N -es -n -c 'set writebackup' \
         -c 'normal Go{line}' -c wq {path}"
    )
}

#[track_caller]
pub fn becomes(expected: &[&str]) {
    crate::eventually(&format!("the servers are {expected:?}"), || {
        servers() == expected
    });
}

/// They go once the file is on disk.
#[track_caller]
pub fn loses_its_leftovers() {
    crate::eventually("no temporary file is left", || leftovers().is_empty());
}

/// Our temporary files in `/etc`.
pub fn leftovers() -> Vec<String> {
    let names = fs::read_dir("/etc")
        .unwrap()
        .map(|entry| entry.unwrap().file_name().display().to_string());
    names
        .filter(|name| name.contains(".resolvkeep-") && format!("/etc/{name}") != KEPT_LINK)
        .collect()
}
