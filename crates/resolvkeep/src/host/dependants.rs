//! Other programs' configs that need a file of ours.

use std::path::{Path, PathBuf};

use resolvkeep_core::finding::{Code, Finding};

use super::{file, root::Root, state::STATE_DIRECTORY};

const SEARCHED: [&str; 3] = ["/etc", "/usr/local/etc", "/usr/local/lib/systemd/system"];
const MOST_ENTRIES: usize = 100_000;
const MOST_FOUND: usize = 50;
/// A unit with one of these does not start without the unit that it names.
const HARD_DEPENDENCIES: [&str; 3] = ["Requires=", "Requisite=", "BindsTo="];

/// `leaving` are files that are about to go too.
pub fn find(root: &Root, leaving: &[&str]) -> Vec<Finding> {
    let mut unvisited: Vec<PathBuf> = SEARCHED.map(PathBuf::from).into();
    let mut found = Vec::new();
    for _ in 0..MOST_ENTRIES {
        let Some(path) = unvisited.pop().filter(|_| found.len() < MOST_FOUND) else {
            break;
        };
        // Hidden entries are editors' copies and version control's.
        let is_hidden = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let Ok(place) = root.locate(&path) else {
            continue;
        };
        if is_hidden || leaving.iter().any(|ours| path == Path::new(ours)) {
            continue;
        }
        if let Ok(target) = place.read_link() {
            if link_needs_us(&path, &target) {
                found.push(still_in_use(&path.display().to_string()));
            } else if let Some(end) = end_to_search(root, &path) {
                found.extend(search(&path, &end));
            }
        } else if place.is_dir() {
            let entries = file::each_entry(&place).take(MOST_ENTRIES);
            unvisited.extend(entries.filter_map(|entry| Some(path.join(entry.file_name()?))));
        } else {
            found.extend(search(&path, &place));
        }
    }
    found.sort_by(|a, b| a.message.cmp(&b.message));
    found
}

fn link_needs_us(path: &Path, target: &Path) -> bool {
    let is_hard_dependency = file::directory_of(path).extension() == Some("requires".as_ref());
    target.to_string_lossy().contains(STATE_DIRECTORY) || (is_hard_dependency && has_our_name(path))
}

/// Where a link leads, unless that is a unit of ours, or is searched under its own name.
fn end_to_search(root: &Root, link: &Path) -> Option<PathBuf> {
    let resolve = |path: &Path| root.follow(path)?.canonicalize();
    let end = resolve(link).ok()?;
    let holds_it = |top: &&str| resolve(Path::new(top)).is_ok_and(|top| end.starts_with(top));
    let is_our_unit = has_our_name(&end) && end.extension() == Some("service".as_ref());
    if is_our_unit || SEARCHED.iter().any(holds_it) {
        None
    } else {
        Some(end)
    }
}

fn has_our_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"resolvkeep")
}

/// `path` is what the host calls the file at `place`.
fn search(path: &Path, place: &Path) -> Option<Finding> {
    let line = line_that_needs_us(&file::read(place).ok()?)?;
    Some(still_in_use(&format!("{}:{line}", path.display())))
}

/// Its number. The line itself is not quoted, since the file may be private.
fn line_that_needs_us(text: &[u8]) -> Option<usize> {
    let needs_us = |line: &str| {
        let line = line.split('#').next().unwrap_or_default().trim_start();
        let is_hard_dependency = HARD_DEPENDENCIES.iter().any(|key| line.starts_with(key));
        line.contains(STATE_DIRECTORY)
            || line.contains("bin/resolvkeep")
            || (is_hard_dependency && line.contains("resolvkeep"))
    };
    let index = String::from_utf8_lossy(text).lines().position(needs_us)?;
    Some(index + 1)
}

fn still_in_use(place: &str) -> Finding {
    Finding::new(
        Code::StillInUse,
        format!("{place} needs resolvkeep or its files, so its program may not start again"),
        "point it elsewhere before that program restarts",
    )
}
