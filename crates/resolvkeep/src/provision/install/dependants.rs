//! Other programs' configs that need a file of ours.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use resolvkeep_core::finding::{Code, Finding};
use resolvkeep_host::{
    file::{self, root::Root},
    state::STATE_DIRECTORY,
};

use super::step::Step;

const SEARCHED: [&str; 3] = ["/etc", "/usr/local/etc", "/usr/local/lib/systemd/system"];
const MOST_ENTRIES: usize = 100_000;
const MOST_FOUND: usize = 50;
/// A unit with one of these does not start without the unit that it names.
const HARD_DEPENDENCIES: [&str; 3] = ["Requires=", "Requisite=", "BindsTo="];

/// It follows that a resolver reads the upstreams, even if its config is where we do not search.
const STANDBY: &str = "resolvkeep-standby";

pub struct Dependant {
    /// A path, with a line's number if it is a file's. The line is not quoted: it may be private.
    place: String,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// The standby can meet this one.
    Upstreams,
    /// Our binary, a unit of ours, or the daemon's own state.
    Resolvkeep,
}

impl Dependant {
    pub fn finding(&self) -> Finding {
        let place = &self.place;
        match self.need {
            Need::Upstreams => Finding::new(
                Code::StillInUse,
                format!(
                    "{place} uses our list of upstreams, so {STANDBY} stays, and keeps the host's servers in that list"
                ),
                "none is needed; to remove that too, point the program elsewhere and uninstall again",
            ),
            Need::Resolvkeep => Finding::new(
                Code::StillInUse,
                format!(
                    "{place} needs resolvkeep or its files, so its program may not start again"
                ),
                "point it elsewhere before that program restarts",
            ),
        }
    }
}

/// It judges each file as `steps` will leave it.
pub fn find(root: &Root, steps: &[Step]) -> Vec<Dependant> {
    let mut texts_to_come = BTreeMap::<PathBuf, &[u8]>::new();
    for step in steps {
        match step {
            Step::Remove(path) => drop(texts_to_come.insert(path.into(), &[])),
            Step::Edit { path, bytes } => {
                texts_to_come.insert(path.into(), bytes);
                texts_to_come.extend(root.resolve(Path::new(path)).map(|end| (end, &bytes[..])));
            }
            _ => {}
        }
    }
    let mut unvisited: Vec<PathBuf> = SEARCHED.map(PathBuf::from).into();
    let searched: Vec<_> = unvisited
        .iter()
        .filter_map(|top| resolve(root, top))
        .collect();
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
        if is_hidden {
            continue;
        }
        if let Some(text) = texts_to_come.get(&path) {
            found.extend(search_text(&path, text));
        } else if let Ok(target) = place.read_link() {
            if let Some(need) = need_of_link(&path, &target) {
                let place = path.display().to_string();
                found.push(Dependant { place, need });
            } else if let Some(end) = end_to_search(root, &path, &searched) {
                found.extend(search(&path, &end));
            }
        } else if place.is_dir() {
            let entries = file::each_entry(&place).take(MOST_ENTRIES);
            unvisited.extend(entries.filter_map(|entry| Some(path.join(entry.file_name()?))));
        } else {
            found.extend(search(&path, &place));
        }
    }
    found.sort_by(|a, b| a.place.cmp(&b.place));
    found
}

fn need_of_link(path: &Path, target: &Path) -> Option<Need> {
    let is_hard_dependency = file::directory_of(path).extension() == Some("requires".as_ref());
    let target = target.to_string_lossy();
    need_of_line(&target)
        .filter(|&need| need == Need::Upstreams || target.contains(STATE_DIRECTORY))
        .or((is_hard_dependency && has_our_name(path)).then_some(Need::Resolvkeep))
}

/// Where a link leads, unless that is a unit of ours, or is searched under its own name.
fn end_to_search(root: &Root, link: &Path, searched: &[PathBuf]) -> Option<PathBuf> {
    let end = resolve(root, link)?;
    let is_our_unit = has_our_name(&end) && end.extension() == Some("service".as_ref());
    if is_our_unit || searched.iter().any(|top| end.starts_with(top)) {
        None
    } else {
        Some(end)
    }
}

fn resolve(root: &Root, path: &Path) -> Option<PathBuf> {
    root.follow(path).ok()?.canonicalize().ok()
}

fn has_our_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().starts_with(b"resolvkeep")
}

/// `path` is what the host calls the file at `place`. It gives the first line with each need.
fn search(path: &Path, place: &Path) -> Vec<Dependant> {
    search_text(path, &file::read(place).unwrap_or_default())
}

fn search_text(path: &Path, bytes: &[u8]) -> Vec<Dependant> {
    let mut found: Vec<Dependant> = Vec::new();
    for (index, line) in String::from_utf8_lossy(bytes).lines().enumerate() {
        if let Some(need) = need_of_line(line)
            && found.iter().all(|earlier| earlier.need != need)
        {
            let place = format!("{}:{}", path.display(), index + 1);
            found.push(Dependant { place, need });
        }
    }
    found
}

fn need_of_line(line: &str) -> Option<Need> {
    let line = line.split('#').next().unwrap_or_default().trim_start();
    let is_hard_dependency = HARD_DEPENDENCIES.iter().any(|key| line.starts_with(key));
    let names_our_state = line.contains(STATE_DIRECTORY);
    if line.contains(STANDBY) || (names_our_state && !line.contains(".json")) {
        Some(Need::Upstreams)
    } else if names_our_state
        || line.contains("bin/resolvkeep")
        || (is_hard_dependency && line.contains("resolvkeep"))
    {
        Some(Need::Resolvkeep)
    } else {
        None
    }
}
