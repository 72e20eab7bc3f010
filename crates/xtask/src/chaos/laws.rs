//! What must hold once both hosts are quiet.

use anyhow::{bail, ensure};
use resolvkeep_lab::{PIN, file};

use super::{
    exceptions::{Exception, Moment, allowed_texts, end_of_link_is_hidden},
    snapshot::{HAND_KEPT, Snapshot},
    step::Step,
    world::{Admin, DaemonState, Mode, World},
};

/// Returns the exception that the hosts need in order to agree, if any.
pub fn check(moment: &Moment) -> anyhow::Result<Option<Exception>> {
    let exception = is_as_without_us(moment)?.or(former_target_is_clean(moment)?);
    target_is_untouched(moment)?;
    if moment.world.daemon == DaemonState::Running {
        pin_is_first(moment.world, &moment.now.ours)?;
        claim_holds(moment.world, &moment.now.ours)?;
    } else {
        nothing_is_left(&moment.now.ours)?;
    }
    Ok(exception)
}

fn is_as_without_us(moment: &Moment) -> anyhow::Result<Option<Exception>> {
    if end_of_link_is_hidden(moment) {
        return Ok(Some(Exception::UnseenLink));
    }
    let ours = moment.now.ours.view();
    ensure!(ours.link == moment.now.twin.view().link, "the links differ");
    let texts = allowed_texts(moment);
    if let Some(allowed) = texts.iter().find(|allowed| allowed.text == ours.text) {
        return Ok(allowed.exception);
    }
    match texts.first().and_then(|allowed| allowed.exception) {
        Some(exception) => bail!("the text is wrong, given the exception {exception:?}"),
        None => bail!("the texts differ"),
    }
}

/// The twin gets a copy of our target after each step, which would hide any harm done to it.
fn target_is_untouched(moment: &Moment) -> anyhow::Result<()> {
    let ours = &moment.now.ours;
    let target = ours.target(HAND_KEPT);
    let world = moment.world;
    let is_followed = world.mode == Mode::Follow && world.admin == Admin::OptedOut;
    let gets_nms_text = world.nm_writes_through_links() || (is_followed && ours.symlink.is_some());
    let is_explained = target == moment.before.ours.target(HAND_KEPT)
        || target == moment.now.twin.target(HAND_KEPT)
        || (gets_nms_text && target == ours.nm_runtime);
    ensure!(is_explained, "the hand-kept target has changed");
    Ok(())
}

fn former_target_is_clean(moment: &Moment) -> anyhow::Result<Option<Exception>> {
    if !moment.now.ours.has_pin_in_a_former_target()
        || moment.compared.ours.has_pin_in_a_former_target()
    {
        return Ok(None);
    }
    let loses_the_state = |step: &Step| *step == Step::RmState || step.is_reboot();
    ensure!(
        moment.steps.len() > 1 && moment.steps.iter().any(loses_the_state),
        "a former target keeps our lines"
    );
    Ok(Some(Exception::FormerTarget))
}

fn pin_is_first(world: &World, ours: &Snapshot) -> anyhow::Result<()> {
    let may_not_stand_in = world.admin == Admin::Symlink || world.mode == Mode::Repair;
    if ours.symlink.is_some() && may_not_stand_in && !ours.has_pinnable_target() {
        ensure!(
            ours.warns_of("link-left-alone"),
            "the link is left alone without a warning"
        );
        return Ok(());
    }
    ensure!(
        ours.symlink.is_some() || !ours.has_pinnable_target(),
        "the link has a stand-in that it does not need"
    );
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
    let is_of_use = !ours.has_pinnable_target() || world.nm_writes_through_links();
    if is_of_use
        && world.mode != Mode::Repair
        && world.admin == Admin::Nothing
        && !world.nm_servers().is_empty()
    {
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
