//! The steps that take a host back to how it was before `install`.

use std::{fs, io, os::unix::fs::MetadataExt};

use resolvkeep_host::file::root::Root;

use super::step::Step;
use crate::provision::unit::{self, DAEMON, DISPATCH, STANDBY, STANDBY_PATH, Unit};

/// Call it before any of `steps` is taken. `active` are the units that run now.
pub fn prepare(
    root: &Root,
    steps: &[Step],
    active: &[Unit],
    has_state: bool,
) -> io::Result<Vec<Step>> {
    let systemctl = |verb, unit: Unit| Step::Systemctl(vec![verb, unit.name]);
    let mut to_stop = unit::STOP_ORDER.to_vec();
    to_stop.retain(|unit| !active.contains(unit));
    // The daemon's end may start the standby, so that is stopped after it.
    if !active.contains(&STANDBY_PATH) {
        to_stop.extend([STANDBY_PATH, STANDBY]);
    }
    let mut undo = Vec::from_iter(to_stop.into_iter().map(|unit| systemctl("stop", unit)));
    if !active.contains(&DAEMON) {
        undo.push(Step::Disown {
            keep_pins: false,
            keep_upstreams: has_state,
        });
    }
    for step in steps.iter().rev() {
        undo.extend(opposite(root, step)?);
    }
    undo.push(Step::Systemctl(vec!["daemon-reload"]));
    undo.push(Step::Systemctl(vec!["reset-failed", "resolvkeep*"]));
    let were_running = [DAEMON, DISPATCH]
        .into_iter()
        .filter(|unit| active.contains(unit));
    undo.extend(were_running.map(|unit| systemctl("restart", unit)));
    Ok(undo)
}

/// `None` for a step that changes no file, and for the old script's move, which follows the checks.
fn opposite(root: &Root, step: &Step) -> io::Result<Option<Step>> {
    Ok(match step {
        Step::Write { path, .. } | Step::Link { path, .. } | Step::Remove(path) => {
            Some(as_it_is(root, path)?)
        }
        Step::Edit { path, .. } => Some(Step::Edit {
            path: path.clone(),
            bytes: fs::read(root.follow(path)?)?,
        }),
        Step::Optional(step) => opposite(root, step).unwrap_or_default(),
        _ => None,
    })
}

fn as_it_is(root: &Root, path: &str) -> io::Result<Step> {
    let (place, path) = (root.locate(path)?, path.to_owned());
    Ok(match place.symlink_metadata() {
        Ok(metadata) if metadata.is_symlink() => Step::Link {
            path,
            target: place.read_link()?.to_string_lossy().into_owned(),
        },
        Ok(metadata) if metadata.is_file() => Step::Write {
            path,
            bytes: fs::read(&place)?,
            mode: metadata.mode() & 0o7777,
        },
        _ => Step::Remove(path),
    })
}
