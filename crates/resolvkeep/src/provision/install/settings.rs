//! What `install` does to the config, so that the settings that it is given count.

use std::{os::unix::fs::MetadataExt, path::Path};

use anyhow::ensure;
use resolvkeep_core::settings::{Settings, parse_fragment};
use resolvkeep_host::{
    config::{self, ConfigSources, Given, MAIN_FILE, install_fragment},
    file::{self, root::Root, signature},
};
use resolvkeep_openshift::{OLD_SCRIPT, script_follows_networkmanager};

use super::{plan::RETIRED_SCRIPT, step::Step};
use crate::provision::fragment;

/// The steps on config files, and the settings after them. A config that would stop the daemon is
/// an error, and so is found before anything has changed.
pub fn save(root: &Root, mut given: Given) -> anyhow::Result<(Vec<Step>, Settings)> {
    let on_top_of_the_config = ConfigSources {
        flags: given.all(),
        root: root.clone(),
        ..ConfigSources::default()
    }
    .load()?;
    let existing = file::read(&root.follow(install_fragment::PATH)?).ok();
    let steps_for = |given: &Given| match existing.as_deref() {
        Some(edited) if !signature::is_unedited(edited) => {
            ensure_edited_file_has(root, edited, given)?;
            Ok((Vec::new(), on_top_of_the_config.clone()))
        }
        unedited => rewrite(root, unedited, given),
    };
    let (steps, settings) = steps_for(&given)?;
    if settings.is_default("mode") && script_follows_nm(root, &given)? {
        given.flags.push(fragment::follow_mode());
        return steps_for(&given);
    }
    Ok((steps, settings))
}

/// An admin may have given the daemon flags, and so a config of its own, which a restart would read.
pub fn check_the_units_flags(
    given: &Given,
    of_the_unit: Option<ConfigSources>,
) -> anyhow::Result<()> {
    let Some(of_the_unit) = of_the_unit else {
        return Ok(());
    };
    of_the_unit.load()?;
    let flags = Settings::salvage(of_the_unit.flags);
    let is_overridden = fragment::ensure_given_counts(given, &flags).is_err();
    let is_never_read = of_the_unit.file.is_some() && !given.all().is_empty();
    ensure!(
        !is_overridden && !is_never_read,
        "the daemon's own flags would override the settings that you give: see `systemctl cat resolvkeep`"
    );
    Ok(())
}

fn rewrite(
    root: &Root,
    existing: Option<&[u8]>,
    given: &Given,
) -> anyhow::Result<(Vec<Step>, Settings)> {
    let text = fragment::text(existing, given)?;
    let mut assignments = fragment::parse(text.as_deref().unwrap_or_default().as_bytes())?;
    let mut steps = vec![match text {
        Some(text) => Step::Write {
            path: install_fragment::PATH.into(),
            bytes: text.into(),
            mode: 0o644,
        },
        None => Step::Remove(install_fragment::PATH.into()),
    }];

    let mut main_file = file::read(&root.follow(MAIN_FILE)?).unwrap_or_default();
    if let Some(mode) = mode_if_we_may_edit(&root.locate(MAIN_FILE)?)
        && let Some(edited) = fragment::make_way_in(&main_file, given)
    {
        steps.push(Step::Write {
            path: MAIN_FILE.into(),
            bytes: edited.clone(),
            mode,
        });
        main_file = edited;
    }
    assignments.extend(parse_fragment(Path::new(MAIN_FILE), &main_file)?);
    assignments.extend(config::read_admins_fragments(root)?);
    let settings = Settings::merge(assignments)?;
    fragment::ensure_given_counts(given, &settings)?;
    Ok((steps, settings))
}

/// Writing the file anew would end a link, or take it from its owner.
fn mode_if_we_may_edit(path: &Path) -> Option<u32> {
    let metadata = path.symlink_metadata().ok()?;
    let is_ours = metadata.uid() == nix::unistd::geteuid().as_raw();
    (metadata.is_file() && is_ours).then_some(metadata.mode() & 0o7777)
}

/// An earlier `--config` may have set the mode when the script was retired, and this one none.
fn script_follows_nm(root: &Root, given: &Given) -> anyhow::Result<bool> {
    let is_retired = given.from_file.is_some() && !root.has(OLD_SCRIPT)?;
    let path = if is_retired {
        RETIRED_SCRIPT
    } else {
        OLD_SCRIPT
    };
    let script = file::read(&root.follow(path)?).unwrap_or_default();
    Ok(script_follows_networkmanager(&script))
}

fn ensure_edited_file_has(root: &Root, text: &[u8], given: &Given) -> anyhow::Result<()> {
    let (there, wanted) = (fragment::parse(text)?, given.all());
    let keys: Vec<_> = wanted.iter().map(|setting| setting.key.as_str()).collect();
    let with_wanted = Settings::salvage([there.as_slice(), &wanted].concat());
    ensure!(
        with_wanted.to_toml() == Settings::salvage(there).to_toml(),
        "{} has been edited, so we leave it alone: set {} there yourself",
        install_fragment::PATH,
        keys.join(" and ")
    );
    let of_all_fragments = Settings::salvage(config::read_admins_fragments(root)?);
    Ok(fragment::ensure_given_counts(given, &of_all_fragments)?)
}
