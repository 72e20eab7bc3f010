//! The thread that has the local resolver read our files again after each change.

use std::{
    io,
    path::Path,
    sync::mpsc::{self, SyncSender},
    thread,
};

use resolvkeep_core::local_resolver::Resolver;

use super::{config::read_config, signal::MainProcesses};
use crate::{
    file::root::Root,
    state::{STATE_DIRECTORY, State},
    systemd,
};

/// Its thread starts with the first change. Changes that come while it works are served together.
#[derive(Default)]
pub struct Reloader {
    requests: Option<SyncSender<()>>,
}

impl Reloader {
    /// Returns at once. Call it after each save.
    pub fn catch_up(&mut self, state: &State) {
        let is_for_units = state.directory == Path::new(STATE_DIRECTORY) && systemd::is_booted();
        if !is_for_units || state.unannounced_upstreams().is_none() {
            return;
        }
        if self.requests.is_none() {
            self.requests = start(state.clone())
                .inspect_err(|error| tracing::warn!("cannot reload the local resolver: {error}"))
                .ok();
        }
        if let Some(requests) = &self.requests {
            // A request that is waiting will see this change too.
            let _ = requests.try_send(());
        }
    }
}

fn start(state: State) -> io::Result<SyncSender<()>> {
    let (sender, requests) = mpsc::sync_channel(1);
    thread::Builder::new()
        .name("reload".into())
        .spawn(move || {
            let mut processes = MainProcesses::default();
            let mut announced = None;
            for () in requests {
                // Our own memory counts too, since the directory may be full.
                let due = state.unannounced_upstreams();
                if let Some(version) = due.filter(|due| Some(due) != announced.as_ref()) {
                    reload_those_that_need_it(&mut processes);
                    state.note_as_announced(&version);
                    announced = Some(version);
                }
            }
        })?;
    Ok(sender)
}

fn reload_those_that_need_it(processes: &mut MainProcesses) {
    for resolver in Resolver::ALL {
        let config = read_config(&Root::default(), resolver);
        if config.values().any(|file| resolver.needs_a_signal(file))
            && let Err(error) = processes.reload(resolver)
        {
            let unit = resolver.unit();
            tracing::warn!("cannot tell {unit} of the new upstreams, so restart it: {error:#}");
        }
    }
}
