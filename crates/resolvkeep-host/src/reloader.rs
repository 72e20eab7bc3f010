//! Having the local resolver read our files again after each change, without waiting for it.

use std::{
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use resolvkeep_core::local_resolver::Resolver;

use crate::{
    file::root::Root,
    local_resolver::{read_config, signal::MainProcesses},
    spool::Spool,
    state::{STATE_DIRECTORY, State, announced::Version},
    systemd,
};

/// A request that finds no room is no loss: each one that waits will see the latest change.
static REQUESTS: Spool<Request> = Spool::new("reload", announce, |_| {});

#[derive(Default)]
pub struct Reloader {
    memory: Arc<Mutex<Memory>>,
}

#[derive(Default)]
struct Memory {
    processes: MainProcesses,
    /// The state directory says this too, unless it is full.
    announced: Option<Version>,
}

struct Request {
    state: State,
    memory: Arc<Mutex<Memory>>,
}

impl Reloader {
    /// Returns at once. Call it after each save.
    pub fn catch_up(&self, state: &State) {
        let is_for_units = state.directory == Path::new(STATE_DIRECTORY) && systemd::is_booted();
        if is_for_units && state.unannounced_upstreams().is_some() {
            REQUESTS.send(Request {
                state: state.clone(),
                memory: Arc::clone(&self.memory),
            });
        }
    }
}

fn announce(Request { state, memory }: Request) {
    let mut memory = memory.lock().unwrap_or_else(PoisonError::into_inner);
    let due = state.unannounced_upstreams();
    if let Some(version) = due.filter(|due| Some(due) != memory.announced.as_ref()) {
        reload_those_that_need_it(&mut memory.processes);
        state.note_as_announced(&version);
        memory.announced = Some(version);
    }
}

fn reload_those_that_need_it(processes: &mut MainProcesses) {
    for resolver in Resolver::ALL {
        // Copies count too. One may be the config in use, and a missed signal would leave old servers.
        let config = read_config(&Root::default(), resolver);
        if config.values().any(|file| resolver.needs_a_signal(file))
            && let Err(error) = processes.reload(resolver)
        {
            let unit = resolver.unit();
            tracing::warn!("cannot tell {unit} of the new upstreams, so restart it: {error:#}");
        }
    }
}
