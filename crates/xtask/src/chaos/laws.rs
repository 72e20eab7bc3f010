//! What must hold once both hosts are quiet.

use anyhow::{bail, ensure};
use resolvkeep_lab::{PIN, file};

use super::{
    exceptions::{Moment, allowed_texts, end_of_link_is_hidden},
    snapshot::{HAND_KEPT, Snapshot},
    world::{Admin, DaemonState, World},
};

/// Returns the exception that the hosts need in order to agree, if any.
pub fn check(moment: &Moment) -> anyhow::Result<Option<&'static str>> {
    let exception = is_as_without_us(moment)?;
    target_is_untouched(moment)?;
    if moment.world.daemon == DaemonState::Running {
        pin_is_first(moment.world, &moment.now.ours)?;
        claim_holds(moment.world, &moment.now.ours)?;
    } else {
        nothing_is_left(&moment.now.ours)?;
    }
    Ok(exception)
}

fn is_as_without_us(moment: &Moment) -> anyhow::Result<Option<&'static str>> {
    if end_of_link_is_hidden(moment) {
        return Ok(Some("NetworkManager's text hides the end of a link"));
    }
    let ours = moment.now.ours.view();
    ensure!(ours.link == moment.now.twin.view().link, "the links differ");
    let texts = allowed_texts(moment);
    if let Some(allowed) = texts.iter().find(|allowed| allowed.text == ours.text) {
        return Ok(allowed.exception);
    }
    match texts.first().and_then(|allowed| allowed.exception) {
        Some(exception) => bail!("the text is wrong, given that {exception}"),
        None => bail!("the texts differ"),
    }
}

/// The twin gets a copy of our target after each step, which would hide any harm done to it.
fn target_is_untouched(moment: &Moment) -> anyhow::Result<()> {
    let ours = &moment.now.ours;
    let target = ours.target(HAND_KEPT);
    let is_explained = target == moment.before.ours.target(HAND_KEPT)
        || target == moment.now.twin.target(HAND_KEPT)
        || (moment.world.nm_writes_through_links() && target == ours.nm_runtime);
    ensure!(is_explained, "the hand-kept target has changed");
    Ok(())
}

fn pin_is_first(world: &World, ours: &Snapshot) -> anyhow::Result<()> {
    if ours.symlink.is_some() && world.admin == Admin::Symlink {
        ensure!(
            ours.warns_of("link-left-alone"),
            "the link is left alone without a warning"
        );
        return Ok(());
    }
    let servers = file::servers_in(ours.text.as_deref().unwrap_or_default());
    ensure!(
        servers.first().is_some_and(|first| first == PIN),
        "the pin is not first"
    );
    Ok(())
}

/// Repairs alone would also keep the files alike, and so hide a claim that was given up.
fn claim_holds(world: &World, ours: &Snapshot) -> anyhow::Result<()> {
    ensure!(
        !ours.warns_of("nm-unresponsive"),
        "the warning nm-unresponsive lasts"
    );
    if world.admin == Admin::Nothing && !world.nm_servers().is_empty() {
        ensure!(ours.has_drop_in, "there is no claim");
    }
    Ok(())
}

fn nothing_is_left(ours: &Snapshot) -> anyhow::Result<()> {
    ensure!(!ours.parsed().needs_release, "a mark outlasts the stop");
    ensure!(!ours.has_drop_in, "the drop-in outlasts the stop");
    ensure!(
        ours.leftovers.is_empty(),
        "{:?} outlasts the stop",
        ours.leftovers
    );
    Ok(())
}
