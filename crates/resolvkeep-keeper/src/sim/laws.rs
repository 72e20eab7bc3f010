//! What must hold of a history. The second law has `twin` to itself.

use std::time::{Duration, Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    observed::{Cause, DropIn, Force},
    resolved::ResolvedChange,
    role::{RcManager, Role},
    settings::Mode,
};

use super::{
    events::Event,
    history::History,
    host::{AdminConfig, Host, Target},
    marks::{without_our_lines, without_us},
};
use crate::{Action, Event as Logged, Input};

const PIN_LINE: &str = "nameserver 127.0.0.1";

/// What the checks need to know of the past.
#[derive(Debug, Default)]
pub struct Record {
    pub is_releasing: bool,
    /// The codes of the warnings that this daemon has logged.
    pub warned_of: Vec<Code>,
    pub slow_write_began: Option<Instant>,
    /// The lines that this daemon holds, and since when.
    holding_since: Option<(Vec<String>, Instant)>,
    resolved_restarts: Vec<Instant>,
    /// Someone has removed it, and it has not been seen in order since.
    resolved_lost_drop_in: bool,
    /// NetworkManager's runtime file was out of date before the last event.
    pub was_stale: bool,
}

impl Record {
    pub fn note_start(&mut self) {
        self.is_releasing = false;
        self.warned_of.clear();
        self.holding_since = None;
        self.resolved_restarts.clear();
    }
}

fn is_pinned(host: &Host) -> bool {
    host.text()
        .lines()
        .find(|line| line.starts_with("nameserver"))
        == Some(PIN_LINE)
}

pub fn require(holds: bool, law: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(law.into()) }
}

impl History {
    /// Called before the event happens.
    pub fn note(&mut self, event: Event) {
        self.note_for_the_comparison(event);
        match event {
            Event::BeginSlowWrite(_) => self.record.slow_write_began = Some(self.now),
            Event::ReloadSettings { .. }
            | Event::RefuseInterface(_)
            | Event::UndoResolvedSettings
            | Event::Stop => {
                self.record.resolved_restarts.clear();
            }
            _ => {}
        }
        // The same server may come back, and be held anew, before the next check.
        if !matches!(event, Event::WaitAMinute | Event::Empty | Event::Remove) {
            self.record.holding_since = None;
        }
        self.record.was_stale = self.ours.has_stale_runtime_file();
        if event == Event::UndoResolvedSettings {
            self.record.resolved_lost_drop_in = true;
        }
        if matches!(event, Event::FinishSlowWrite(_)) {
            self.record.slow_write_began = None;
        }
        if !matches!(
            event,
            Event::BeginSlowWrite(_) | Event::FinishSlowWrite(_) | Event::WaitAMinute
        ) {
            self.record.slow_write_began = self
                .record
                .slow_write_began
                .filter(|_| matches!(event, Event::EtcFull(_)));
        }
    }

    pub fn note_crash(&mut self) {
        self.since_comparison.has_crashed = true;
        self.record.slow_write_began = None;
    }

    pub fn check_action(&mut self, action: &Action) -> Result<(), String> {
        match action {
            Action::Log(Logged::Warning(finding)) => self.record.warned_of.push(finding.code),
            Action::Ready => return self.check_ready(),
            Action::Replace {
                force: Force::PastOpenWriters,
                ..
            } => {
                let is_fair = self
                    .record
                    .slow_write_began
                    .is_none_or(|began| self.now - began >= Duration::from_secs(2));
                return require(is_fair, "each writer gets its 2 s");
            }
            Action::ChangeResolved(ResolvedChange::WithdrawDropIn) => {
                let is_wanted = self.settings.mode != Mode::Repair
                    && !self.record.is_releasing
                    && self.ours.pins_interface.is_none();
                let has_stale_settings = self
                    .daemon
                    .as_ref()
                    .is_some_and(|daemon| !daemon.inputs.is_empty());
                return require(
                    !is_wanted || has_stale_settings,
                    "resolved loses our settings only when it should",
                );
            }
            Action::RestartResolved => {
                self.record.resolved_restarts.push(self.now);
                self.record
                    .resolved_restarts
                    .retain(|restart| self.now - *restart < Duration::from_secs(60));
                return require(
                    self.record.resolved_restarts.len() <= 6,
                    "resolved is seldom restarted",
                );
            }
            _ => {}
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<Code> {
        let snapshot = self
            .daemon
            .as_ref()
            .and_then(|daemon| daemon.snapshot.as_ref());
        snapshot
            .iter()
            .flat_map(|snapshot| &snapshot.warnings)
            .map(|warning| warning.code)
            .collect()
    }

    fn explains_a_missing_pin(&self) -> bool {
        let is_explanation = |code: &Code| [Code::DiskFull, Code::LinkLeftAlone].contains(code);
        // A full /run keeps the status from us, though not the log.
        self.warnings().iter().any(is_explanation)
            || (self.ours.run_is_full && self.record.warned_of.iter().any(is_explanation))
    }

    fn check_ready(&self) -> Result<(), String> {
        // With no status to hold it, the warning is in the log line that comes next.
        let has_no_status = self.record.warned_of.contains(&Code::StateUnwritable);
        let is_explained = self.explains_a_missing_pin() || self.ours.run_is_full || has_no_status;
        require(
            is_pinned(&self.ours) || is_explained,
            "ready means a right file, or a warning that says why not",
        )
    }

    pub fn check_quiet_host(&mut self) -> Result<(), String> {
        if self.daemon.is_none() {
            return Ok(());
        }
        require(
            is_pinned(&self.ours) || self.explains_a_missing_pin(),
            "the pin is first, or a warning says why not",
        )?;
        self.check_options()?;
        if self.ours.run_is_full {
            let is_behind = self.ours.drop_in.is_in_place()
                && self
                    .since_comparison
                    .events
                    .last()
                    .is_some_and(|event| matches!(event, Event::Lease(_)))
                && !self.record.was_stale
                && self.ours.nm.owner.is_some()
                && self.ours.nm.last_text != self.ours.nm_text();
            return require(
                !is_behind || self.record.warned_of.contains(&Code::RunFull),
                "a lost change is reported",
            );
        }
        if self.faults.etc_is_full || self.faults.nm_is_stalled {
            return Ok(());
        }
        self.check_warnings()?;
        self.check_claim()?;
        self.check_held_servers()?;
        self.check_others_settings()?;
        self.check_rest()?;
        self.compare_with_the_twin()
    }

    fn check_options(&self) -> Result<(), String> {
        let text = self.ours.text();
        let last = text.lines().rfind(|line| line.starts_with("options "));
        let has = |option: &String| last.is_some_and(|line| line.ends_with(option));
        require(
            self.settings.options.iter().all(has) || self.explains_a_missing_pin(),
            "our options count, or a warning says why not",
        )
    }

    /// What we report is so.
    fn check_warnings(&self) -> Result<(), String> {
        let is_beaten = matches!(self.ours.admin_config, AdminConfig::Way(_));
        for code in self.warnings() {
            let is_true = match code {
                Code::ClaimFailed => is_beaten,
                Code::LinkLeftAlone => is_beaten || self.settings.mode == Mode::Repair,
                Code::WriterStuck => self.ours.open_inode.is_some(),
                _ => false,
            };
            require(is_true, &format!("the warning {} has a cause", code.name()))?;
        }
        Ok(())
    }

    pub fn role(&self) -> Option<Role> {
        Some(self.daemon.as_ref()?.snapshot.as_ref()?.role)
    }

    fn check_claim(&self) -> Result<(), String> {
        let is_claimed = self.role() == Some(Role::Claimed);
        require(
            is_claimed == self.ours.drop_in.is_in_place(),
            "the role says whether there is a claim",
        )?;
        if self.ours.nm.owner.is_none() {
            return Ok(());
        }
        let could_claim = self.ours.admin_config == AdminConfig::None
            && self.settings.mode != Mode::Repair
            && self
                .ours
                .nm
                .runtime
                .as_ref()
                .is_some_and(|runtime| runtime.bytes.ends_with(self.ours.nm_text().as_bytes()))
            && self.ours.nm_text().contains("nameserver")
            && self.ours.link().is_none_or(|target| {
                target != Target::HandKept || self.ours.default_way == RcManager::File
            });
        require(is_claimed || !could_claim, "we claim where we can")?;
        if is_claimed {
            require(
                self.ours.nm.rc_manager == RcManager::Unmanaged,
                "our claim has taken",
            )
        } else {
            self.check_nm_is_free()
        }
    }

    fn check_nm_is_free(&self) -> Result<(), String> {
        let is_as_without_us =
            self.ours.nm.owner.is_none() || self.ours.nm.rc_manager == self.twin.nm.rc_manager;
        require(
            is_as_without_us && self.ours.drop_in == DropIn::Missing,
            "without a claim, NetworkManager is as it would be",
        )
    }

    fn check_held_servers(&mut self) -> Result<(), String> {
        let held = without_us(&self.ours).held;
        require(
            held.is_empty() || self.settings.hold_upstreams,
            "with holding off, nothing is held",
        )?;
        let nms_text = without_our_lines(&self.ours.text_of(Target::NmRuntime)).text;
        let is_nms = |server: &String| nms_text.contains(&format!("nameserver {server}\n"));
        let is_server = |value: &&String| !value.contains(' ');
        if held.iter().filter(is_server).all(is_nms) {
            self.record.holding_since = None;
            return Ok(());
        }
        require(
            !nms_text.contains("nameserver") || self.ours.admin_config == AdminConfig::OptOut,
            "NetworkManager's present servers come back at once",
        )?;
        let (old, since) = self.record.holding_since.take().unzip();
        let since = since
            .filter(|_| old == Some(held.clone()))
            .unwrap_or(self.now);
        self.record.holding_since = Some((held, since));
        require(
            self.now - since <= Duration::from_secs(60),
            "servers are held for only a minute",
        )
    }

    fn upstream_conf(&self) -> Option<String> {
        let state = self.ours.state.as_ref()?;
        Some(
            String::from_utf8_lossy(&resolvkeep_core::forwarding::as_resolv_conf(
                &state.upstreams,
            ))
            .into_owned(),
        )
    }

    fn check_others_settings(&mut self) -> Result<(), String> {
        let upstream_conf = self.upstream_conf();
        let text = self.ours.text();
        // A server that was gone before resolved could say how it reaches it is not published.
        let held = without_us(&self.ours).held;
        let may_be_withheld =
            |server: &str| self.has_resolved && held.iter().any(|held| held == server);
        let mut upstreams = text
            .lines()
            .filter(|line| line.starts_with("nameserver 192"))
            .filter(|line| !may_be_withheld(line.trim_start_matches("nameserver ")));
        let is_current = upstream_conf
            .is_some_and(|conf| upstreams.all(|line| conf.lines().any(|listed| listed == line)));
        require(is_current, "upstream.conf has the file's upstreams")?;
        let should_have_pin = self.has_resolved && self.settings.mode != Mode::Repair;
        let has_pin = self.ours.pins_interface.is_some()
            || self
                .ours
                .resolved_has
                .as_ref()
                .is_some_and(|text| text.contains("DNS=127.0.0.1"));
        let is_in_order =
            has_pin == should_have_pin && self.ours.resolved_has == self.ours.resolved_drop_in;
        self.record.resolved_lost_drop_in &= !is_in_order;
        // A daemon that wants nothing of resolved has no sign that an earlier one gave it something.
        let is_excused = self.record.resolved_lost_drop_in && !should_have_pin;
        require(is_in_order || is_excused, "resolved has our settings")
    }

    /// A quiet host means no action and no deadline.
    fn check_rest(&mut self) -> Result<(), String> {
        let forwards_to_old_servers = !self.ours.text().contains("nameserver 192")
            && self
                .upstream_conf()
                .is_some_and(|conf| conf.contains("nameserver"));
        // A hold runs on while a link hides the text that it began with.
        let is_holding = forwards_to_old_servers
            || !without_us(&self.ours).held.is_empty()
            || self
                .daemon
                .as_ref()
                .is_some_and(|daemon| daemon.machine.parts().texts.deadline().is_some());
        // A file that is still open is read again.
        let has_reason_to_wait = self.ours.open_inode.is_some() || is_holding;
        let Some(daemon) = self.daemon.as_mut().filter(|_| !has_reason_to_wait) else {
            return Ok(());
        };
        require(
            daemon.machine.next_deadline().is_none(),
            "a quiet host has no deadline",
        )?;
        require(
            !daemon.holds_a_retired_file(),
            "a quiet host has no replaced file open",
        )?;
        daemon.wake(Cause::Timer);
        let observation = daemon.observe(&self.ours);
        let mut actions = daemon.machine.step(self.now, Input::Observed(observation));
        actions.retain(|action| !matches!(action, Action::Log(Logged::Decided(_))));
        require(
            actions.is_empty(),
            &format!("a quiet host needs no action, but got {actions:?}"),
        )
    }

    /// The third law: off means off.
    pub fn check_released(&mut self, exit: Result<(), Finding>) -> Result<(), String> {
        self.check_nm_is_free()?;
        require(
            self.ours.resolved_drop_in.is_none() && self.ours.pins_interface.is_none(),
            "resolved has nothing of ours",
        )?;
        let is_target_in_a_full_run =
            self.ours.run_is_full && self.ours.link() == Some(Target::NmRuntime);
        if self.faults.etc_is_full || is_target_in_a_full_run {
            return Ok(());
        }
        exit.map_err(|finding| format!("the release failed: {finding}"))?;
        require(!self.ours.text().contains(PIN_LINE), "the pin is gone")?;
        require(self.ours.saved_link.is_none(), "the link's copy is gone")?;
        require(
            without_us(&self.ours).link == self.ours.link(),
            "the link is back",
        )?;
        self.compare_with_the_twin()
    }
}
