//! Looking at the host for the machine, and watching what it has looked at.

use std::{path::Path, sync::Arc, time::Duration};

use resolvkeep_core::{
    nm_config::NmBuild,
    observed::{Cause, Causes, Observation, Surroundings},
    settings::Settings,
};
use resolvkeep_host::{
    bus,
    file::{self, reader::Reader},
    local_resolver,
    net::node_ip,
    nm, resolved,
    state::State,
    watch::{Interest, Watcher, alarm::Alarm},
};
use resolvkeep_keeper::{Goal, Input, Machine, Scope};
use rustix::time::{ClockId, clock_gettime};

use super::perform::Performer;
use crate::inspect::{self, Handles};

pub struct Observer {
    state: Option<State>,
    alarm: Alarm,
    watcher: Watcher,
    surroundings: Option<Arc<Surroundings>>,
    /// The link's target is read at each look, and the surroundings only at some.
    surroundings_reader: Reader,
    target_reader: Reader,
    /// Of the NetworkManager that last answered. Its config depends on it.
    nm_build: NmBuild,
    nm_owner: String,
    /// As of the last [`Self::read_cpu_clock`].
    cpu_time: Duration,
}

impl Observer {
    pub fn new(state: Option<State>, alarm: Alarm) -> Self {
        Self {
            state,
            watcher: Watcher::new(alarm.clone()),
            alarm,
            surroundings: None,
            surroundings_reader: Reader::default(),
            target_reader: Reader::default(),
            nm_build: NmBuild::default(),
            nm_owner: String::new(),
            cpu_time: Duration::ZERO,
        }
    }

    pub fn on_change_to_the_file(&mut self, repair: impl Fn() + Send + Sync + 'static) {
        self.watcher.on_change_to_the_file(repair);
    }

    pub fn learn_from(&mut self, answer: &Input) {
        if let Input::NmAnswered(Ok(Some(view))) = answer
            && view.owner != self.nm_owner
        {
            self.nm_owner.clone_from(&view.owner);
            self.nm_build = nm::build(view);
        }
    }

    pub fn read_cpu_clock(&mut self) {
        self.cpu_time = clock_gettime(ClockId::ProcessCPUTime)
            .try_into()
            .unwrap_or_default();
    }

    pub fn observe(
        &mut self,
        settings: &Settings,
        goal: Goal,
        causes: Causes,
        performer: &mut Performer,
    ) -> (Observation, Handles) {
        let is_watching = self.watcher.warning().is_none();
        let scope = Scope::of(causes, is_watching);
        if scope.reads_surroundings {
            self.surroundings = None;
        }
        let reader = &mut self.surroundings_reader;
        let read = || Arc::new(inspect::surroundings(settings, &self.nm_build, reader));
        let surroundings = Arc::clone(self.surroundings.get_or_insert_with(read));
        let (look, handles) = inspect::look(
            settings,
            goal,
            surroundings,
            &mut performer.writer,
            self.state.as_ref(),
            &mut self.target_reader,
        );
        let observation = Observation {
            causes,
            own_addresses: performer.addresses.own(),
            state_is_whole: scope
                .checks_state_directory
                .then(|| performer.is_state_whole()),
            cpu_time: self.cpu_time,
            is_watching,
            shortcomings: performer
                .writer
                .warnings()
                .chain(self.watcher.warning())
                .collect(),
            ..look
        };
        (observation, handles)
    }

    /// What to watch besides the file.
    fn other_interests(&self, settings: &Settings) -> Vec<Interest> {
        let mut interests = Vec::from_iter(self.state.iter().flat_map(State::interests));
        let has_resolved = self
            .surroundings
            .as_ref()
            .is_some_and(|seen| seen.resolved.is_enabled);
        if settings.pins_node_ip() || has_resolved {
            interests.extend(node_ip::interests(&settings.node_ip));
        }
        if has_resolved {
            interests.extend(local_resolver::starts());
        }
        if settings.is_system_file() {
            interests.extend(nm::files::interests().chain(resolved::interests()));
            interests.push(Interest::at(bus::SOCKET, Cause::Bus));
        }
        interests
    }

    /// `kept` is the file that we write, which may be a link's target.
    pub fn watch(
        &mut self,
        file_interests: Vec<Interest>,
        kept: &Path,
        machine: &Machine,
        causes: Causes,
    ) {
        if causes.has(Cause::Mounts) {
            self.watcher.invalidate();
        }
        let directory = file::directory_of(kept);
        self.watcher.mute(if machine.wants_events_of_the_file() {
            None
        } else {
            Some(directory)
        });
        let mut interests = file_interests;
        interests.extend(self.other_interests(machine.settings()));
        let was_watching = self.watcher.warning().is_none();
        // What happened before a watch began has to be looked for.
        let is_renewed = self.watcher.watch(interests);
        if is_renewed || was_watching != self.watcher.warning().is_none() {
            self.alarm.ring(Cause::Timer);
        }
        // No look reads the files that name the node's address, and their directory may be new.
        if is_renewed && causes.has(Cause::Addresses) {
            self.alarm.ring(Cause::Addresses);
        }
    }
}
