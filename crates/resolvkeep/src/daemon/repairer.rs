//! Bringing the file into line, at a pace that other writers can live with.

use std::time::{Duration, Instant};

use resolvkeep_core::{
    compose::{self, History, Texts},
    finding::{Code, Finding},
    pace::{Disturbance, FIGHT_INTERVAL, Pace},
    role::{LinkPolicy, Role},
    settings::Settings,
};

use crate::{
    host::{
        file::{Found, Stamp},
        writer::{self, Content, LateWrite, Manner, Outcome, WRITER_PATIENCE, Writer},
    },
    survey::Survey,
};

/// How long a file with no server is left for its writer to finish.
const GRACE: Duration = Duration::from_millis(250);
/// Nothing tells us when a full disk or an immutable flag is gone.
const RETRY_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Write {
    pub text: Vec<u8>,
    /// It mended another program's text, and did not bring news from a source.
    pub is_repair: bool,
    pub in_a_fight: bool,
}

pub struct Repair {
    pub write: Option<Write>,
    /// No writer is halfway through the text.
    pub is_settled: bool,
    pub due: Option<Instant>,
}

pub struct Repairer {
    writer: Writer,
    pace: Pace,
    last_pass: Instant,
    last_write: Instant,
    last_seen: Stamp,
    last_settled: Option<Stamp>,
    grace_ends: Option<Instant>,
    blocked_since: Option<Instant>,
    late_writes: Vec<LateWrite>,
    has_forced: bool,
    trouble: Option<Finding>,
    retry_at: Option<Instant>,
    path: std::path::PathBuf,
}

impl Repairer {
    pub fn new(settings: &Settings) -> Self {
        let mut writer = Writer::new(&settings.resolv_conf, settings.is_system_file());
        writer.rescue_leftovers();
        Self {
            writer,
            pace: Pace::default(),
            last_pass: Instant::now(),
            last_write: Instant::now(),
            last_seen: Stamp::default(),
            last_settled: None,
            grace_ends: None,
            blocked_since: None,
            late_writes: Vec::new(),
            has_forced: false,
            trouble: None,
            retry_at: None,
            path: settings.resolv_conf.clone(),
        }
    }

    pub fn is_fighting(&self) -> bool {
        self.pace.is_fighting()
    }

    pub fn forget_fight(&mut self) {
        self.pace = Pace::default();
    }

    /// Whether to give a missing or serverless file a moment more. An admin's `rm` may be followed
    /// by `ln -s`, and a script's `>` by `>>`.
    pub fn wait_for_writer(&mut self, survey: &Survey, nm_writes: bool) -> bool {
        let is_doubtful = survey.found.as_ref().is_ok_and(|found| {
            !survey.is_link()
                && self.last_settled != Some(found.stamp())
                && compose::may_be_unfinished(found.bytes(), nm_writes)
        });
        self.grace_ends = is_doubtful.then(|| self.grace_ends.unwrap_or(Instant::now() + GRACE));
        self.is_in_grace()
    }

    /// Whether someone is still writing the file, or the one that we swapped out from under them.
    pub fn has_writer_at_work(&mut self, survey: &Survey) -> bool {
        self.has_forced
            || !self.late_writes.is_empty()
            || survey
                .file()
                .is_some_and(|file| self.writer.stays_open_for_writing(file))
    }

    /// Says whether there may be any.
    pub fn hasten_late_writes(&mut self) -> bool {
        self.writer
            .retired
            .iter_mut()
            .for_each(|retired| retired.due = Some(Instant::now()));
        !self.writer.retired.is_empty()
    }

    fn is_in_grace(&self) -> bool {
        self.grace_ends.is_some_and(|end| Instant::now() < end)
    }

    pub fn repair(
        &mut self,
        survey: &Survey,
        role: Role,
        links: LinkPolicy,
        history: &mut History,
    ) -> Repair {
        let stamp = survey.found.as_ref().map(Found::stamp).unwrap_or_default();
        let is_new = std::mem::replace(&mut self.last_seen, stamp) != stamp;
        let text = survey.found.as_ref().map_or(&[][..], Found::bytes);
        self.writer
            .retired
            .retain(|retired| !retired.is_overtaken_by(text));
        self.collect_late_writes();
        let mut repair = Repair {
            write: None,
            is_settled: false,
            due: None,
        };
        let mut was_wrong = false;
        match (&survey.found, &survey.origin.link) {
            (Err(unusable), _) => {
                self.trouble = Some(unusable.clone());
                repair.due = Some(Instant::now() + RETRY_AFTER_FAILURE);
            }
            _ if self.is_in_grace() => repair.due = self.grace_ends,
            (Ok(Found::Link { .. }), _) if links != LinkPolicy::StandIn => {
                let is_ours_to_pin = links == LinkPolicy::Leave && role != Role::Resolved;
                self.trouble = survey.link_left_alone().filter(|_| is_ours_to_pin);
                repair.is_settled = true;
            }
            (Ok(found), Some(target)) if links == LinkPolicy::Leave => {
                repair.due = self.write(found, Content::Link(target)).err();
            }
            (Ok(found), _) => was_wrong = self.pin(survey, found, role, history, &mut repair),
        }

        let disturbance = match (is_new, was_wrong) {
            (false, _) => Disturbance::None,
            (true, false) => Disturbance::Touched,
            (true, true) => Disturbance::MadeWrong,
        };
        let now = Instant::now();
        self.pace.record(
            now - std::mem::replace(&mut self.last_pass, now),
            disturbance,
        );
        let retired = self.writer.retired.iter().filter_map(|retired| retired.due);
        repair.due = match self.is_fighting() {
            true => Some(
                repair
                    .due
                    .map_or(now + FIGHT_INTERVAL, |it| it.max(now + FIGHT_INTERVAL / 2)),
            ),
            false => retired.chain(repair.due).min(),
        };
        repair
    }

    /// Says whether another program had left the file wrong.
    fn pin(
        &mut self,
        survey: &Survey,
        found: &Found,
        role: Role,
        history: &mut History,
        repair: &mut Repair,
    ) -> bool {
        let merge = |text: Vec<u8>, late: &LateWrite| late.merge_into(&text).unwrap_or(text);
        let latest = self.late_writes.iter().fold(found.bytes().to_vec(), merge);
        // A missing target gives way to NetworkManager's text. A private one leaves the last servers.
        let keeps_last_servers =
            survey.private_target().is_some() && !history.memory.as_bytes().is_empty();
        let texts = Texts {
            role,
            file: &latest,
            nm: if keeps_last_servers {
                None
            } else {
                survey.nm.runtime.as_deref()
            },
            link: survey.link.as_ref().map(|link| link.target.as_path()),
            link_text: survey.link.as_ref().and_then(|link| link.text()),
            nm_wrote_through_links: survey.nm.drop_in.nm_wrote_through_links,
        };
        let composed = compose::compose(&texts, &survey.rules, history);
        let is_wrong = !self.writer.is_satisfied(found, &composed.text);
        if is_wrong {
            // Whatever woke us, only news from a source may cut a fight's pause short.
            let pause_ends = self.last_write + FIGHT_INTERVAL;
            if self.is_fighting() && !composed.took_source && Instant::now() < pause_ends {
                repair.due = Some(pause_ends);
                return true;
            }
            if let Err(due) = self.write(found, Content::Text(&composed.text)) {
                repair.due = Some(due);
                repair.is_settled = self.retry_at.is_some();
                return true;
            }
            let is_repair = self.last_settled != Some(found.stamp())
                && (!composed.took_source || self.last_settled.is_some());
            repair.write = Some(Write {
                text: composed.text,
                is_repair,
                in_a_fight: self.is_fighting(),
            });
        }
        (
            self.trouble,
            self.retry_at,
            self.blocked_since,
            self.grace_ends,
        ) = (None, None, None, None);
        self.last_settled = Some(self.last_seen);
        self.late_writes.clear();
        *history = composed.history;
        repair.is_settled = true;
        is_wrong
    }

    /// An error says when to try again.
    fn write(&mut self, found: &Found, content: Content) -> Result<(), Instant> {
        let now = Instant::now();
        // A failed write raises events of its own, which must not lead to another at once.
        if let Some(retry_at) = self.retry_at.filter(|&moment| now < moment) {
            return Err(retry_at);
        }
        let blocked_for = self
            .blocked_since
            .map_or(Duration::ZERO, |since| now - since);
        let manner = match (blocked_for >= WRITER_PATIENCE, self.is_fighting()) {
            (false, _) => Manner::Yielding,
            (true, false) => Manner::PastOpenWriters,
            (true, true) => Manner::Regardless,
        };
        self.retry_at = None;
        match self.writer.replace(found, content, manner) {
            Ok(Outcome::Written(stamp)) => {
                (self.last_seen, self.last_write) = (stamp, now);
                self.has_forced |= manner == Manner::PastOpenWriters;
                self.blocked_since = None;
                Ok(())
            }
            // No event need follow a refused lease.
            Ok(Outcome::Busy | Outcome::Raced) => {
                self.blocked_since.get_or_insert(now);
                Err(now + (blocked_for / 4).min(Duration::from_millis(100)))
            }
            Err(failure) => {
                self.trouble = Some(failure);
                Err(*self.retry_at.insert(now + RETRY_AFTER_FAILURE))
            }
        }
    }

    fn collect_late_writes(&mut self) {
        let now = Instant::now();
        let due = self
            .writer
            .retired
            .iter_mut()
            .filter(|it| it.due.is_some_and(|due| due <= now));
        self.late_writes
            .extend(due.filter_map(|retired| retired.look_again()));
        self.writer.retired.retain(|retired| retired.due.is_some());
        self.has_forced &= !self.writer.retired.is_empty();
    }

    pub fn warnings(&self) -> impl Iterator<Item = Finding> {
        let fight = self.is_fighting().then(|| {
            let path = self.path.display();
            let evidence = format!(
                "another program keeps rewriting {path}, so we repair it only twice a second"
            );
            Finding::new(Code::Fight, evidence, writer::FIND_THE_WRITER)
        });
        let stuck = self.has_forced.then(|| writer::stuck_writer(&self.path));
        [self.trouble.clone(), fight, stuck]
            .into_iter()
            .flatten()
            .chain(self.writer.warnings())
    }
}
