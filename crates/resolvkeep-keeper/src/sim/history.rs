//! One history: drawing its events, and letting the daemon work between them.

use std::time::{Duration, Instant};

use fastrand::Rng;
use resolvkeep_core::{
    observed::Cause,
    role::RcManager,
    settings::{Mode, Settings},
};

use super::{
    events::Event,
    exceptions::Tally,
    host::{AdminConfig, Host, Target, server_line},
    laws::Record,
    shell::{Faults, Shell},
    twin::SinceComparison,
};
use crate::{Action, Event as Logged, Goal, Input};

const EVENTS: usize = 16;
/// Long enough for a blocked write, a lost call and a withdrawal.
const SETTLING_TIME: Duration = Duration::from_secs(5);
/// Far more than any one moment needs. More means that the machine spins.
const MOST_STEPS_AT_ONCE: u32 = 200;

pub struct History {
    random: Rng,
    pub now: Instant,
    pub ours: Host,
    /// The same host, had we never run on it.
    pub twin: Host,
    pub faults: Faults,
    pub settings: Settings,
    pub has_resolved: bool,
    pub daemon: Option<Shell>,
    /// The daemon dies after this many more actions.
    crash_in: Option<u32>,
    pub record: Record,
    pub since_comparison: SinceComparison,
    pub tally: Tally,
    story: Option<String>,
}

impl History {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let way = if random.u8(..3) == 0 {
            RcManager::File
        } else {
            RcManager::Symlink
        };
        let mut host = Host::new(way, random.bool());
        let mut settings = Settings::default();
        if seed.is_multiple_of(3) {
            settings.options = vec!["timeout:1".into()];
        }
        let is_bootstrap_node = random.u8(..5) == 0;
        if is_bootstrap_node {
            host.admin_config = AdminConfig::OptOut;
            settings.mode = Mode::Follow;
        }
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let now = Instant::now();
        Self {
            has_resolved: random.u8(..12) == 0,
            random,
            now,
            twin: host.clone(),
            ours: host,
            faults: Faults::default(),
            settings,
            daemon: None,
            crash_in: None,
            record: Record::default(),
            since_comparison: SinceComparison::default(),
            tally: Tally::default(),
            story: None,
        }
    }

    pub fn with_story(mut self) -> Self {
        let Host {
            default_way,
            default_is_configured,
            admin_config,
            ..
        } = self.ours;
        self.story = Some(format!(
            "default: {default_way:?}, configured: {default_is_configured}, admin: {admin_config:?}\n"
        ));
        self
    }

    /// An error is the story, if that was asked for, and then the law that was broken.
    pub fn run(mut self) -> Result<Tally, String> {
        match self.play() {
            Ok(()) => Ok(self.tally),
            Err(broken) => Err(format!(
                "{}\nBROKEN: {broken}",
                self.story.unwrap_or_default()
            )),
        }
    }

    fn play(&mut self) -> Result<(), String> {
        let daemon_first = self.random.bool();
        self.happen(Event::Reboot {
            is_clean: true,
            daemon_first,
        })?;
        self.settle_and_check()?;
        for _ in 0..EVENTS {
            let event = match self.remedy() {
                Some(remedy) if self.random.u8(..5) < 2 => remedy,
                _ => Event::draw(&mut self.random),
            };
            if self.random.u8(..12) == 0 {
                self.crash_in = Some(self.random.u32(..12));
            }
            self.happen(event)?;
            // Sometimes the next event comes before the daemon has looked, or while it is at work.
            match self.random.u8(..16) {
                0 => {}
                1 => self.work_for(Duration::from_millis(u64::from(self.random.clone().u8(..))))?,
                _ => self.settle_and_check()?,
            }
        }
        Ok(())
    }

    /// The event that ends a lasting fault. Few laws can be checked until then.
    fn remedy(&self) -> Option<Event> {
        let remedies = [
            (self.daemon.is_none(), Event::Start),
            (self.ours.run_is_full, Event::RunFull(false)),
            (self.faults.etc_is_full, Event::EtcFull(false)),
            (self.faults.nm_is_stalled, Event::Stall(false)),
            (self.ours.nm.owner.is_none(), Event::RestartNm),
        ];
        remedies
            .into_iter()
            .find(|(is_needed, _)| *is_needed)
            .map(|(_, remedy)| remedy)
    }

    fn settle_and_check(&mut self) -> Result<(), String> {
        self.work_for(Duration::from_millis(1500))?;
        self.crash_in = None;
        if let Some(text) = self.faults.ambush.take() {
            self.strike(text);
        }
        self.work_for(SETTLING_TIME)?;
        self.tell(|history| {
            format!(
                "    quiet: ours {:?}, twin {:?}",
                history.ours.text(),
                history.twin.text()
            )
        });
        self.check_quiet_host()
    }

    fn happen(&mut self, event: Event) -> Result<(), String> {
        if event.involves_nm() && self.faults.nm_is_stalled {
            self.happen(Event::Stall(false))?;
        }
        self.tell(|_| format!("{event:?}"));
        self.note(event);
        event.happen_to(&mut self.ours);
        event.happen_to(&mut self.twin);
        self.note_texts();
        match event {
            Event::RenameTwice(server) => self.faults.ambush = Some(server_line(server + 1)),
            Event::Stall(is_stalled) => self.faults.nm_is_stalled = is_stalled,
            Event::LoseNextCall => self.faults.loses_next_call = true,
            Event::EtcFull(is_full) => self.faults.etc_is_full = is_full,
            Event::RefuseInterface(refuses) => self.faults.refuses_interface = refuses,
            Event::ReloadSettings {
                mode,
                hold_upstreams,
            } => {
                self.settings.mode = mode;
                self.settings.hold_upstreams = hold_upstreams;
            }
            Event::Kill => self.daemon = None,
            Event::HandOver => self.end_daemon(Goal::HandOver)?,
            Event::Stop => self.end_daemon(Goal::Release)?,
            Event::Release if self.daemon.is_none() => {
                self.start(Goal::Release);
                self.end_daemon(Goal::Release)?;
            }
            Event::Start => self.start(Goal::Keep),
            Event::Reboot {
                is_clean,
                daemon_first,
            } => self.reboot(is_clean, daemon_first)?,
            Event::WaitAMinute => self.work_for(Duration::from_secs(61))?,
            _ => {}
        }
        self.tell_the_daemon_of(event);
        Ok(())
    }

    /// What inotify, the bus and signals would pass on.
    fn tell_the_daemon_of(&mut self, event: Event) {
        let Some(daemon) = &mut self.daemon else {
            self.ours.nm.has_signalled = false;
            return;
        };
        daemon.hear_from_nm(&mut self.ours);
        if event.involves_nm() {
            daemon
                .inputs
                .push_back(Input::NmSignalled(crate::NmSignal::Present));
        }
        // A write through such a link changes NetworkManager's file, which has a watch of its own.
        if event.is_foreign_write() && self.ours.link() == Some(Target::NmRuntime) {
            daemon.wake(Cause::NetworkManager);
        }
        match event {
            Event::Overwrite(_)
            | Event::Rename(_)
            | Event::RenameTwice(_)
            | Event::Append(_)
            | Event::SedInPlace(_)
            | Event::Empty
            | Event::Remove
            | Event::Link(_)
            | Event::BeginSlowWrite(_)
            | Event::FinishSlowWrite(_) => daemon.wake(Cause::File),
            Event::EditTarget(..) => daemon.wake(Cause::LinkTarget),
            Event::RemoveDropIn | Event::RemoveNmRuntime => daemon.wake(Cause::NetworkManager),
            Event::RemoveState => daemon.wake(Cause::State),
            Event::UndoResolvedSettings => daemon.wake(Cause::Resolved),
            Event::ReloadSettings { .. } => daemon
                .inputs
                .push_back(Input::SettingsReloaded(Ok(self.settings.clone()))),
            _ => {}
        }
    }

    fn start(&mut self, goal: Goal) {
        if self.daemon.is_none() {
            self.ours.nm.has_signalled = false;
            self.record.note_start();
            self.daemon = Some(Shell::start(
                self.now,
                goal,
                self.settings.clone(),
                &self.ours,
                self.has_resolved,
            ));
        }
    }

    fn end_daemon(&mut self, goal: Goal) -> Result<(), String> {
        let Some(daemon) = &mut self.daemon else {
            return Ok(());
        };
        daemon.inputs.push_back(Input::Stop(goal));
        self.record.is_releasing = goal == Goal::Release;
        self.crash_in = None;
        // systemd kills it after this long.
        self.work_for(Duration::from_secs(10))?;
        match self.daemon.take().and_then(|daemon| daemon.exit) {
            None => Err("the daemon did not stop in time".into()),
            Some(exit) if goal == Goal::Release => self.check_released(exit),
            Some(_) => Ok(()),
        }
    }

    fn reboot(&mut self, is_clean: bool, daemon_first: bool) -> Result<(), String> {
        if is_clean {
            self.end_daemon(Goal::ShutDown)?;
        }
        self.daemon = None;
        self.faults = Faults::default();
        self.ours.power_off();
        self.twin.power_off();
        if daemon_first {
            self.start(Goal::Keep);
            self.work_for(Duration::from_secs(1))?;
        }
        self.happen(Event::RestartNm)?;
        self.start(Goal::Keep);
        Ok(())
    }

    fn strike(&mut self, text: String) {
        self.tell(|_| format!("a second rename: {text:?}"));
        self.note(Event::Rename(0));
        self.ours.rename_in(text.clone());
        self.twin.rename_in(text);
        self.note_texts();
        if let Some(daemon) = &mut self.daemon {
            daemon.wake(Cause::File);
        }
    }

    /// Lets time pass, from each of the daemon's deadlines and answers to the next.
    fn work_for(&mut self, duration: Duration) -> Result<(), String> {
        let end = self.now + duration;
        let mut steps_at_once = 0;
        while let Some(daemon) = self.daemon.as_mut().filter(|daemon| daemon.exit.is_none()) {
            steps_at_once += 1;
            if steps_at_once > MOST_STEPS_AT_ONCE {
                return Err("the machine spins".into());
            }
            if let Some(input) = daemon.inputs.pop_front() {
                if let Input::Stop(goal) = input {
                    daemon.goal = goal;
                }
                self.feed(input)?;
            } else if !daemon.causes.is_empty() {
                let observation = daemon.observe(&self.ours);
                self.feed(Input::Observed(observation))?;
            } else if let Some(due) = daemon
                .calls
                .iter()
                .position(|(moment, _)| *moment <= self.now)
            {
                let (_, call) = daemon.calls.remove(due);
                daemon.complete(call, &mut self.ours, &self.faults);
            } else {
                let deadline = daemon.machine.next_deadline();
                let answers = daemon.calls.iter().map(|(moment, _)| *moment);
                let Some(next) = answers.chain(deadline).min().filter(|next| *next <= end) else {
                    break;
                };
                // A blocked write is retried at once, and only then ever more slowly.
                if next > self.now + Duration::from_millis(10) {
                    steps_at_once = 0;
                }
                self.now = next.max(self.now + Duration::from_micros(500));
                if deadline.is_some_and(|deadline| deadline <= self.now) {
                    daemon.wake(Cause::Timer);
                }
            }
        }
        self.now = self.now.max(end);
        Ok(())
    }

    fn feed(&mut self, input: Input) -> Result<(), String> {
        let mut next_input = Some(input);
        while let (Some(input), Some(daemon)) = (next_input.take(), &mut self.daemon) {
            let actions = daemon.machine.step(self.now, input);
            if actions.iter().filter(|action| action.is_blocking()).count() > 1 {
                return Err(format!("two blocking actions at once: {actions:?}"));
            }
            for action in actions {
                if self.crashes_before(&action) {
                    return Ok(());
                }
                next_input = self.perform(action)?.or(next_input);
            }
        }
        Ok(())
    }

    fn crashes_before(&mut self, action: &Action) -> bool {
        if matches!(action, Action::Log(_) | Action::Observe(_)) {
            return false;
        }
        if self.crash_in != Some(0) {
            self.crash_in = self.crash_in.map(|actions| actions - 1);
            return false;
        }
        self.tell(|_| "CRASH, and a restart".into());
        self.crash_in = None;
        self.note_crash();
        self.daemon = None;
        self.start(Goal::Keep);
        true
    }

    fn perform(&mut self, action: Action) -> Result<Option<Input>, String> {
        if matches!(action, Action::Replace { .. })
            && let Some(text) = self.faults.ambush.take()
        {
            self.strike(text);
        }
        self.tell(|_| describe(&action));
        self.check_action(&action)?;
        let Some(daemon) = &mut self.daemon else {
            return Ok(None);
        };
        let outcome = daemon.perform(self.now, action, &mut self.ours, &mut self.faults);
        daemon.hear_from_nm(&mut self.ours);
        Ok(outcome)
    }

    /// Words are costly, so they are made only when a history is replayed.
    pub fn tell(&mut self, line: impl FnOnce(&Self) -> String) {
        if self.story.is_none() {
            return;
        }
        let line = line(self);
        if let Some(story) = self.story.as_mut().filter(|_| !line.is_empty()) {
            *story += &(line + "\n");
        }
    }
}

fn describe(action: &Action) -> String {
    match action {
        Action::Replace {
            new: resolvkeep_core::observed::NewFile::Text(text),
            force,
            ..
        } => {
            format!(
                "        Replace by {:?} ({force:?})",
                String::from_utf8_lossy(text)
            )
        }
        Action::Replace { new, .. } => format!("        Replace by {new:?}"),
        Action::Log(Logged::Warning(finding)) => format!("        warning {}", finding.code.name()),
        Action::Log(Logged::RoleChanged { role, .. } | Logged::Started { role, .. }) => {
            format!("        role {role}")
        }
        Action::Log(_)
        | Action::Observe(_)
        | Action::Save { .. }
        | Action::ShowStatus(_)
        | Action::ReadRetired(_)
        | Action::CloseRetired(_)
        | Action::AskResolved
        | Action::AskNm(None) => String::new(),
        action => format!("        {action:?}"),
    }
}
