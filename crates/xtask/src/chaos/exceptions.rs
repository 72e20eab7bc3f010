//! Every way in which the host with the daemon may differ from its twin, but for the marks.

use resolvkeep_lab::file::NM_RUNTIME;

use super::{
    marks::has_only_comments,
    snapshot::{Pair, View},
    step::Step,
    world::{Admin, DaemonState, World},
};

pub struct Moment<'a> {
    pub world: &'a World,
    pub step: Step,
    /// The steps since the last comparison. There are several if the daemon was killed.
    pub steps: &'a [Step],
    /// The hosts at the last comparison.
    pub compared: &'a Pair,
    /// The hosts just before `step`.
    pub before: &'a Pair,
    pub now: &'a Pair,
}

/// A text that our host may have, and the exception that allows it.
#[derive(Clone, Debug)]
pub struct Allowed {
    pub text: String,
    pub exception: Option<&'static str>,
}

/// The one exception for the link: while no daemon runs, the mark alone says whether a foreign
/// write has kept it.
pub fn mark_decides_the_link(world: &World, step: Step) -> bool {
    world.daemon == DaemonState::Killed && step.is_foreign_write()
}

/// The twin's text comes first, unless an exception rules it out.
pub fn allowed_texts(moment: &Moment) -> Vec<Allowed> {
    let Moment {
        world,
        step,
        steps,
        compared,
        before,
        now,
    } = *moment;
    let View { link, text } = now.twin.view();
    let nm_text = now.ours.target(NM_RUNTIME).unwrap_or_default();
    let nm_rewrote = now.twin.nm_wrote_at != compared.twin.nm_wrote_at;
    let mut texts = Texts::new(&text);

    // We never write through a link, so our target lacks what the twin's got through its link.
    // That shows once the target is read again.
    if let Some(link) = &link
        && before.ours.target(link) != before.twin.target(link)
        && !step.changes_target()
        && (now.ours.symlink.is_some() || steps.iter().any(|&step| reads_target_again(step)))
    {
        let target = before.ours.target(link);
        let nm_catches_up = world.nm_writes_through_links() && (step.is_stop() || step.is_reboot());
        if nm_catches_up {
            texts.allow(&nm_text, "NetworkManager writes the target after a stop");
        }
        if !(nm_catches_up && text == nm_text && target.is_some()) {
            texts.allow(&target.unwrap_or_default(), "the target lacks a write");
        }
    }

    // What a program wrote through a link into NetworkManager's own file is lost at our reload.
    if link.as_deref() == Some(NM_RUNTIME) && now.ours.nm_runtime != before.ours.nm_runtime {
        texts.allow(&nm_text, "our reload rewrites the target");
    }

    // The end of a claim makes NetworkManager write, as any change of its rc-manager does.
    if (step.is_stop() || step.is_reboot())
        && (before.ours.has_drop_in || compared.ours.has_drop_in)
        && (link.is_none() || world.nm_writes_through_links())
    {
        texts.allow(&nm_text, "the end of a claim is a rewrite");
    }

    // An edit to a file that missed a rewrite, while the daemon was down, loses to that rewrite.
    if steps.len() > 1 && nm_rewrote && steps.iter().any(|step| step.is_edit()) {
        texts.allow(&nm_text, "an edit loses to a missed rewrite");
    }

    if world.daemon != DaemonState::Running || now.ours.symlink.is_some() {
        return texts.0;
    }
    let is_opted_out = world.admin == Admin::OptedOut;
    let target = link.as_ref().and_then(|link| now.ours.target(link));
    let dangles = link.is_some() && target.is_none();

    // A missing or empty file gets its source again. Without a source it has only held lines.
    if texts.contains("") {
        let name = "an empty file gets its source";
        let follows_nm = now.ours.has_drop_in || is_opted_out;
        let was_just_emptied = matches!(step, Step::Rm | Step::Empty | Step::LinkDangling);
        match &target {
            Some(target) if !target.is_empty() => texts.require(target, name),
            // With NetworkManager opted out, a dangling link is still somebody's choice.
            None if follows_nm && was_just_emptied && !(dangles && is_opted_out) => {
                texts.require(&nm_text, name)
            }
            _ if follows_nm || dangles => texts.allow(&nm_text, name),
            _ => {}
        }
        if link.is_some() && world.nm_writes_through_links() {
            texts.allow(&nm_text, name);
        }
        if dangles && (!now.ours.has_drop_in || step.changes_target()) {
            texts.allow(&before.ours.view().text, "a lost target leaves its text");
        }
    }

    // The role `following` and a dangling link follow NetworkManager's text.
    let had_mark =
        before.ours.parsed().is_following && (!step.is_foreign_write() || step.is_edit());
    let is_following = is_opted_out && target.is_none() && (had_mark || has_only_comments(&text));
    if is_following || (dangles && (now.ours.has_drop_in || is_opted_out)) {
        let name = "we follow NetworkManager";
        let nm_changed = steps.len() == 1 && now.ours.nm_runtime != before.ours.nm_runtime;
        if nm_changed && (had_mark || (dangles && !is_opted_out)) && !nm_text.is_empty() {
            texts.require(&nm_text, name);
        } else {
            texts.allow(&nm_text, name);
        }
    }
    texts.0
}

fn reads_target_again(step: Step) -> bool {
    step.is_stop() || step.is_reboot() || step.is_link() || step.changes_target()
}

struct Texts(Vec<Allowed>);

impl Texts {
    fn new(twins: &str) -> Self {
        Self(vec![Allowed {
            text: twins.to_owned(),
            exception: None,
        }])
    }

    fn contains(&self, text: &str) -> bool {
        self.0.iter().any(|allowed| allowed.text == text)
    }

    fn allow(&mut self, text: &str, exception: &'static str) {
        if !self.contains(text) {
            self.0.push(Allowed {
                text: text.to_owned(),
                exception: Some(exception),
            });
        }
    }

    fn require(&mut self, text: &str, exception: &'static str) {
        self.0.retain(|allowed| allowed.text == text);
        self.allow(text, exception);
    }
}
