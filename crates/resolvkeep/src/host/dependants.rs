//! Other programs' configs that need a file of ours.

use std::path::{Path, PathBuf};

use resolvkeep_core::finding::{Code, Finding};

use super::{file, root::Root, state::STATE_DIRECTORY};

const SEARCHED: [&str; 2] = ["/etc", "/usr/local/etc"];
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
            if target.to_string_lossy().contains(STATE_DIRECTORY) {
                found.push(still_in_use(&path.display().to_string()));
            }
        } else if place.is_dir() {
            let entries = file::each_entry(&place).take(MOST_ENTRIES);
            unvisited.extend(entries.filter_map(|entry| Some(path.join(entry.file_name()?))));
        } else if let Some(line) = file::read(&place)
            .ok()
            .and_then(|text| line_that_needs_us(&text))
        {
            found.push(still_in_use(&format!("{}:{line}", path.display())));
        }
    }
    found.sort_by(|a, b| a.message.cmp(&b.message));
    found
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
