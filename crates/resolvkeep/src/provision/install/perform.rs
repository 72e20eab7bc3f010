//! What each step of a plan does to the host, and whether it would change anything.

use std::{fs, io, path::Path, process::Command};

use anyhow::ensure;
use resolvkeep_core::finding::Finding;
use resolvkeep_host::{
    bus::block_on,
    config::ConfigSources,
    file::{self, root::Root, writer},
    state::{STATE_DIRECTORY, State},
    systemd,
};
use resolvkeep_keeper::Goal;

use super::{
    forwarder, names,
    step::Step,
    verify::{UnitsSources, verify},
};
use crate::{
    daemon::{self, release},
    provision::{PACKAGED_BINARY, unit},
};

/// A step whose path cannot be resolved stays in the plan, where it fails and says why.
pub fn is_needed(root: &Root, step: &Step) -> bool {
    would_change(root, step).unwrap_or(true)
}

fn would_change(root: &Root, step: &Step) -> io::Result<bool> {
    let is_unit = |path: &str| {
        let directory = path.rsplit_once('/').map_or("", |(directory, _)| directory);
        unit::HAND_INSTALL_DIRECTORIES.contains(&directory)
    };
    Ok(match step {
        // A mask is the admin's, and so is a unit that they wrote or edited.
        Step::Write { path, .. } | Step::Remove(path)
            if is_unit(path) && is_the_admins(root, path)? =>
        {
            false
        }
        Step::Write { path, bytes, mode } => {
            !writer::is_published(&root.locate(path)?, bytes, *mode)
        }
        Step::Link { path, target } => root.locate(path)?.read_link().ok() != Some(target.into()),
        Step::Remove(path) => root.has(path)?,
        Step::Optional(step) => would_change(root, step)?,
        _ => true,
    })
}

fn is_the_admins(root: &Root, unit: &str) -> io::Result<bool> {
    let place = root.locate(unit)?;
    let is_ours = || file::read(&place).is_ok_and(|text| unit::is_ours(&text));
    Ok(place.is_symlink() || (place.exists() && !is_ours()))
}

/// Adds anything that the admin should know to `findings`.
pub fn take(
    step: &Step,
    root: &Root,
    sources: &ConfigSources,
    units_sources: UnitsSources,
    findings: &mut Vec<Finding>,
) -> anyhow::Result<()> {
    let make_room = |path: &str| {
        let path = root.locate(path)?;
        file::make_directory(file::directory_of(&path)).map(|()| path)
    };
    match step {
        Step::Write { path, bytes, mode } => {
            writer::publish(&make_room(path)?, bytes, *mode, writer::Lifetime::Lasting)?;
        }
        Step::Edit { path, bytes } => {
            writer::rewrite(&root.locate(root.resolve(Path::new(path))?)?, bytes)?;
        }
        Step::Link { path, target } => {
            let path = make_room(path)?;
            file::remove(&path)?;
            std::os::unix::fs::symlink(target, path)?;
        }
        Step::Remove(path) => {
            file::remove(&root.locate(path)?)?;
            remove_our_empty_directories(path, root)?;
        }
        // A rename keeps its mode, owner and SELinux label for its return.
        Step::Move { from, to } => {
            fs::rename(root.locate(from)?, make_room(to)?)?;
            remove_our_empty_directories(from, root)?;
        }
        Step::Systemctl(words) => drop(systemd::systemctl(words)?),
        Step::LoadProfile(path) => load_profile(path)?,
        Step::AwaitAnswer(resolver, pins) => forwarder::await_answer(*resolver, pins)?,
        Step::Optional(step) => take(step, root, sources, units_sources, findings)?,
        Step::Verify => verify(units_sources, findings)?,
        Step::CheckNames => names::check(units_sources, findings)?,
        Step::Disown {
            keep_pins,
            keep_upstreams,
        } => disown(sources, *keep_pins, *keep_upstreams)?,
    }
    Ok(())
}

fn load_profile(path: &str) -> anyhow::Result<()> {
    let output = Command::new("apparmor_parser")
        .args(["--replace", "--write-cache", "--skip-read-cache", path])
        .output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", stderr.trim());
    Ok(())
}

fn remove_our_empty_directories(path: &str, root: &Root) -> io::Result<()> {
    for directory in Path::new(path).ancestors().skip(1) {
        let is_ours = directory.starts_with("/etc/resolvkeep") && !root.has(PACKAGED_BINARY)?;
        if is_ours
            || directory.starts_with("/usr/local/lib/systemd")
            || directory.starts_with("/usr/local/lib/resolvkeep")
            || directory.ends_with("retired")
            || directory.ends_with("system-preset")
            || directory
                .extension()
                .is_some_and(|extension| extension == "wants")
        {
            let _ = fs::remove_dir(root.locate(directory)?);
        }
    }
    Ok(())
}

fn disown(sources: &ConfigSources, keep_pins: bool, keep_upstreams: bool) -> anyhow::Result<()> {
    let settings = release::kept_settings(sources);
    // Stopping the unit has released the file, unless the daemon was down.
    release::release_in_silence(sources, &settings)?;
    block_on(daemon::run_once(
        sources,
        &settings,
        Goal::Disown { keep_pins },
    ))??;
    for path in State::new(STATE_DIRECTORY.into()).files_beside() {
        file::remove_or_warn(&path);
    }
    let removal = if keep_upstreams {
        State::new(STATE_DIRECTORY.into()).remove_all_but_the_upstreams()
    } else {
        fs::remove_dir_all(STATE_DIRECTORY)
    };
    match removal {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}
