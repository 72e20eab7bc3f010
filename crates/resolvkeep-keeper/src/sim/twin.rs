//! The second law: with our lines taken out, the file is that of the host without the daemon.
//!
//! An exception counts only where the hosts do differ, and each says which texts it allows.

use std::collections::BTreeSet;

use resolvkeep_core::{
    finding::Code,
    observed::DropIn,
    role::{RcManager, Role},
};

use super::{
    events::Event,
    exceptions::Exception,
    history::History,
    host::{AdminConfig, Host, Target},
    laws::require,
    marks::{WithoutUs, without_our_lines, without_us},
};

/// What has happened since the two hosts were last compared.
#[derive(Debug, Default)]
pub struct SinceComparison {
    pub events: Vec<Event>,
    pub has_crashed: bool,
    /// The exceptions whose conditions were met when some event happened.
    invoked: BTreeSet<Exception>,
    /// Every line that anybody but us has had in the file or in one of its sources.
    lines: BTreeSet<String>,
    /// Our host as it was then.
    before: Before,
}

#[derive(Debug, Default)]
struct Before {
    role: Option<Role>,
    text: String,
    nms_text: String,
    had_claim: bool,
    has_had_admins_way: bool,
}

impl History {
    /// Called before the event happens.
    pub fn note_for_the_comparison(&mut self, event: Event) {
        self.note_texts();
        let invoked = self.exceptions_invoked_by(event);
        let since = &mut self.since_comparison;
        since.invoked.extend(invoked);
        since.events.push(event);
        // It may never reach the twin's file, as when that is a link that dangles.
        since.note_lines(&event.written_line().unwrap_or_default());
        since.before.had_claim |= self.ours.drop_in != DropIn::Missing;
        since.before.has_had_admins_way |= self.ours.admin_config != AdminConfig::None;
        // A target that the link leaves keeps what it has, and so may differ between the hosts.
        if matches!(event, Event::Link(target) if self.ours.link() != Some(target)) {
            self.bring_targets_into_step();
        }
    }

    pub fn note_texts(&mut self) {
        for host in [&self.ours, &self.twin] {
            for text in Target::ALL.map(|target| writers_text(host, target)) {
                self.since_comparison.note_lines(&text);
            }
        }
        self.since_comparison.note_lines(&self.twin.text());
        self.since_comparison.note_lines(&self.twin.nm_text());
    }

    fn exceptions_invoked_by(&self, event: Event) -> Vec<Exception> {
        let ours = &self.ours;
        let is_unwatched = self.daemon.is_none() || self.faults.etc_is_full;
        let is_behind = is_unwatched || !self.since_comparison.events.is_empty();
        let has_stand_in = without_us(ours).link.is_some() && ours.link().is_none();
        let may_get_one = self
            .twin
            .link()
            .is_some_and(|target| target != Target::HandKept);
        let mut invoked = Vec::new();

        // Unless a daemon sees that write by itself, the mark alone says whether the link has ended.
        if (has_stand_in || may_get_one) && event.is_foreign_write() && is_behind {
            invoked.push(Exception::UnseenLink);
        }
        if ours.run_is_full || ours.has_stale_runtime_file() {
            invoked.push(Exception::FullRun);
        }
        let ends_claims = matches!(
            event,
            Event::Stop | Event::Release | Event::ReloadSettings { .. }
        );
        let cannot_write = self.faults.etc_is_full || ours.link() == Some(Target::UsersFile);
        if ends_claims && cannot_write && ours.drop_in != DropIn::Missing {
            invoked.push(Exception::ClaimCutShort);
        }
        if event.is_edit() && self.twin.text().is_empty() {
            invoked.push(Exception::EmptyFile);
        }
        let is_nms_file_edited = |host: &Host| {
            host.nm.runtime.is_some() && writers_text(host, Target::NmRuntime) != host.nm.last_text
        };
        let is_reloading = self
            .daemon
            .as_ref()
            .is_some_and(|daemon| daemon.machine.parts().nm.is_reloading());
        if is_nms_file_edited(ours) || (is_reloading && event.involves_nm()) {
            invoked.push(Exception::OwnReload);
        }
        if matches!(event, Event::FinishSlowWrite(_)) && self.record.slow_write_began.is_none() {
            invoked.push(Exception::LateWriter);
        }
        if Target::ALL
            .into_iter()
            .any(|target| self.has_diverged(target))
        {
            invoked.push(Exception::StandIn);
        }
        invoked
    }

    fn has_diverged(&self, target: Target) -> bool {
        self.twin.link() == Some(target)
            && self.ours.link().is_none()
            && writers_text(&self.ours, target) != writers_text(&self.twin, target)
    }

    /// Afterwards the hosts are in step, whatever exception applied.
    pub fn compare_with_the_twin(&mut self) -> Result<(), String> {
        self.note_texts();
        let (ours, twin) = (without_us(&self.ours), without_us(&self.twin));
        self.tally.count_comparison(self.role());
        let exception = if ours.link == twin.link {
            self.compare_texts(&ours, &twin)?
        } else {
            let law = format!("a link is the same link: {ours:?}, {twin:?}");
            require(
                self.is_end_of_link_unknowable() && self.was_written_by_others(&ours.text),
                &law,
            )?;
            Some(Exception::UnseenLink)
        };
        if let Some(exception) = exception {
            self.tell(|_| format!("    by the exception {exception:?}"));
            self.tally.count_exception(exception);
        }
        self.check_former_targets()?;

        self.bring_into_step(&ours);
        self.since_comparison = SinceComparison {
            before: Before {
                role: self.role(),
                text: ours.text,
                nms_text: writers_text(&self.ours, Target::NmRuntime),
                had_claim: false,
                has_had_admins_way: self.since_comparison.before.has_had_admins_way,
            },
            ..SinceComparison::default()
        };
        Ok(())
    }

    fn compare_texts(
        &self,
        ours: &WithoutUs,
        twin: &WithoutUs,
    ) -> Result<Option<Exception>, String> {
        let followed = self.text_to_follow(twin);
        let expected = followed.as_ref().unwrap_or(&twin.text);
        if ours.text == *expected {
            return Ok((ours.text != twin.text).then_some(Exception::Following));
        }
        let exceptions = self.exceptions_that_allow(ours, twin);
        match exceptions.first() {
            Some(&exception) => Ok(Some(exception)),
            None => Err(format!(
                "the text is as without us: {ours:?}, not {expected:?}"
            )),
        }
    }

    /// The law of the role `following`: the file takes NetworkManager's text when the role begins
    /// and when that text changes. In between, it is the twin's.
    fn text_to_follow(&self, twin: &WithoutUs) -> Option<String> {
        let before = &self.since_comparison.before;
        let has_other_source = twin
            .link
            .is_some_and(|target| self.ours.target(target).is_some());
        if self.role() != Some(Role::Following)
            || has_other_source
            || self.ours.nm.runtime.is_none()
        {
            return None;
        }
        let nms_text = writers_text(&self.ours, Target::NmRuntime);
        let events = &self.since_comparison.events;
        let last_writer = events
            .iter()
            .rfind(|event| event.involves_nm() || event.is_foreign_write());
        let is_overwritten = last_writer.is_some_and(|event| event.is_foreign_write());
        let is_due = (nms_text != before.nms_text && !is_overwritten)
            || before.role == Some(Role::Repairing)
            || (twin.text.is_empty() && twin.link.is_none());
        is_due.then_some(nms_text)
    }

    /// The narrowest comes first.
    fn exceptions_that_allow(&self, ours: &WithoutUs, twin: &WithoutUs) -> Vec<Exception> {
        let since = &self.since_comparison;
        let is_invoked = |exception| since.invoked.contains(&exception);
        let is_nms = [
            writers_text(&self.ours, Target::NmRuntime),
            self.ours.nm_text(),
        ]
        .contains(&ours.text);
        let is_targets = ours
            .link
            .is_some_and(|target| ours.text == writers_text(&self.ours, target));
        let is_unchanged = ours.text == since.before.text;
        let is_others = self.was_written_by_others(&ours.text);
        let has_followed = [self.role(), since.before.role].contains(&Some(Role::Following));
        let is_more_than_one_step = since.has_crashed || since.events.len() > 1;
        let is_dangling = twin
            .link
            .is_some_and(|target| self.twin.target(target).is_none());

        let table = [
            (
                Exception::Following,
                has_followed
                    && is_nms
                    && (is_more_than_one_step || since.before.role != self.role()),
            ),
            (
                Exception::EmptyFile,
                twin.text.is_empty() && (is_nms || is_targets),
            ),
            (
                Exception::EmptyFile,
                (is_dangling || is_invoked(Exception::EmptyFile)) && is_others,
            ),
            (
                Exception::StandIn,
                is_invoked(Exception::StandIn) && is_targets,
            ),
            (
                Exception::FullRun,
                is_invoked(Exception::FullRun) && is_others,
            ),
            (
                Exception::LateWriter,
                is_invoked(Exception::LateWriter) && is_others,
            ),
            (
                Exception::OwnReload,
                is_invoked(Exception::OwnReload) && is_others,
            ),
            (
                Exception::ClaimCutShort,
                self.was_claims_end_cut_short() && is_nms,
            ),
            (
                Exception::HiddenWay,
                twin.link.is_some()
                    && self.is_nms_way_hidden()
                    && (is_nms || is_targets || is_unchanged),
            ),
            (
                Exception::UnseenOrder,
                self.is_order_unknowable() && is_others,
            ),
        ];
        let allowing = table.into_iter().filter(|(_, allows)| *allows);
        allowing.map(|(exception, _)| exception).collect()
    }

    /// Even where the order is lost, we make up no line, and bring back none from long ago.
    fn was_written_by_others(&self, text: &str) -> bool {
        let since = &self.since_comparison;
        text.lines().all(|line| {
            since.lines.contains(line) || since.before.text.lines().any(|old| old == line)
        })
    }

    fn was_claims_end_cut_short(&self) -> bool {
        let since = &self.since_comparison;
        let was_killed =
            since.has_crashed && since.before.had_claim && self.ours.drop_in == DropIn::Missing;
        was_killed || since.invoked.contains(&Exception::ClaimCutShort)
    }

    /// A call was lost as NetworkManager started or the admin's setting went, or that setting went
    /// just as our claim came. So NetworkManager has not shown us how it treats a link by default.
    fn is_nms_way_hidden(&self) -> bool {
        let since = &self.since_comparison;
        let nm_wrote_through_links = self.ours.default_way != RcManager::File;
        let has_noted_the_wrong_way = self.ours.drop_in
            == DropIn::InPlace {
                nm_wrote_through_links,
            };
        let has_just_changed = since.events.contains(&Event::Configure(AdminConfig::None))
            || since.events.contains(&Event::RestartNm);
        let has_not_answered = self.record.warned_of.contains(&Code::NmUnresponsive);
        !self.ours.default_is_configured
            && ((since.before.has_had_admins_way && has_noted_the_wrong_way)
                || (has_just_changed && has_not_answered))
    }

    fn is_end_of_link_unknowable(&self) -> bool {
        let since = &self.since_comparison;
        let count =
            |is_one: fn(&Event) -> bool| since.events.iter().filter(|event| is_one(event)).count();
        let was_cut_off = since.has_crashed
            || count(|event| event.involves_nm()) > 0
            || count(|event| matches!(event, Event::Kill | Event::HandOver | Event::Reboot { .. }))
                > 0;
        let has_write = count(|event| event.is_foreign_write()) > 0;
        // NetworkManager has written between the two, and nothing shows that it could.
        let was_configured_twice = count(|event| matches!(event, Event::Configure(_))) > 1;
        since.invoked.contains(&Exception::UnseenLink)
            || (was_cut_off && has_write)
            || was_configured_twice
    }

    /// Two things happened before the daemon had dealt with the first, and the files do not show
    /// which text builds on which.
    fn is_order_unknowable(&self) -> bool {
        let SinceComparison {
            events,
            has_crashed,
            ..
        } = &self.since_comparison;
        let hides_the_order = |event: &Event| {
            event.is_edit()
                || matches!(
                    event,
                    Event::Empty
                        | Event::Remove
                        | Event::FinishSlowWrite(_)
                        | Event::RemoveState
                        | Event::RemoveNmRuntime
                        | Event::RemoveDropIn
                        | Event::Configure(_)
                        | Event::Stall(_)
                )
        };
        let count = events.len() + usize::from(*has_crashed);
        let was_linked_unseen = events.contains(&Event::Start)
            && events.iter().any(|event| matches!(event, Event::Link(_)));
        (*has_crashed && events.len() > 1)
            || was_linked_unseen
            || (count > 1 && events.iter().any(hides_the_order))
            || self
                .since_comparison
                .invoked
                .contains(&Exception::UnseenLink)
    }

    /// A file that the link has left has none of our lines.
    fn check_former_targets(&mut self) -> Result<(), String> {
        for target in Target::ALL {
            let bare = writers_text(&self.ours, target);
            if self.ours.link() == Some(target) || bare == self.ours.text_of(target) {
                continue;
            }
            let since = &self.since_comparison;
            let has_lost_the_record = since.has_crashed
                || since.events.iter().any(|event| {
                    matches!(
                        event,
                        Event::Reboot { .. } | Event::RemoveState | Event::RunFull(_)
                    )
                });
            let is_current = without_us(&self.ours).link == Some(target);
            require(
                has_lost_the_record || is_current,
                "a former target has none of our lines",
            )?;
            self.tally.count_exception(Exception::FormerTarget);
            self.ours.rename_onto(target, bare);
        }
        Ok(())
    }

    fn bring_targets_into_step(&mut self) {
        for target in Target::ALL {
            let text = writers_text(&self.ours, target);
            if self.ours.target(target).is_some() && text != self.twin.text_of(target) {
                self.twin.rename_onto(target, text);
            }
        }
        if self.ours.nm.runtime.is_none() {
            self.twin.nm.runtime = None;
        }
    }

    fn bring_into_step(&mut self, ours: &WithoutUs) {
        let twin = without_us(&self.twin);
        if twin.link == ours.link && twin.text == ours.text {
            return;
        }
        match ours.link {
            Some(target) => {
                self.twin.link_to(target);
                self.twin.write_in_place(ours.text.clone());
            }
            None => self.twin.rename_in(ours.text.clone()),
        }
        self.record.slow_write_began = None;
    }
}

impl SinceComparison {
    fn note_lines(&mut self, text: &str) {
        for line in text.lines() {
            if !self.lines.contains(line) {
                self.lines.insert(line.to_owned());
            }
        }
    }
}

fn writers_text(host: &Host, target: Target) -> String {
    without_our_lines(&host.text_of(target)).text
}
