//! Choosing the node's address on a thread of its own. A crowded host takes long to list.

use std::time::Duration;

use resolvkeep_core::settings::NodeIpSettings;
use resolvkeep_host::{
    net::{
        netlink::{self, WatchedLinks},
        node_ip::{self, Chooser},
    },
    state::State,
    watch::alarm::Alarm,
    worker::Worker,
};
use resolvkeep_keeper::{AddressChoice, Input};
use resolvkeep_openshift::node_ip::Remembered;
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::mpsc::UnboundedSender;

use super::nm_client::pass_on;

pub struct Addresses {
    worker: Worker<Question>,
    state: Option<State>,
    alarm: Alarm,
    is_watched: bool,
    watched_links: WatchedLinks,
    /// Serves where there is no state directory.
    remembered: Remembered,
}

struct Question {
    settings: NodeIpSettings,
    state: Option<State>,
    remembered: Remembered,
    /// If it failed, that is the answer: a choice would soon be out of date.
    watch: std::io::Result<()>,
}

impl Addresses {
    pub fn new(state: Option<State>, alarm: Alarm, answers: UnboundedSender<Input>) -> Self {
        let watched_links = WatchedLinks::default();
        let shared = watched_links.clone();
        let answer = move |question| {
            let before = cpu_time_of_this_thread();
            let choice = choose(question, &shared).map_err(|error| format!("{error:#}"));
            let cpu_time = cpu_time_of_this_thread().saturating_sub(before);
            pass_on(&answers, Input::AddressChosen { choice, cpu_time });
        };
        Self {
            worker: Worker::new("address", answer),
            state,
            alarm,
            is_watched: false,
            watched_links,
            remembered: Remembered::default(),
        }
    }

    /// Each call gets exactly one answer.
    pub fn ask(&mut self, settings: &NodeIpSettings) {
        let watch = if self.is_watched {
            Ok(())
        } else {
            netlink::watch(self.alarm.clone(), self.watched_links.clone())
        };
        self.is_watched = watch.is_ok();
        self.worker.give(Question {
            settings: settings.clone(),
            state: self.state.clone(),
            remembered: self.remembered.clone(),
            watch,
        });
    }

    pub fn keep(&mut self, remembered: Remembered) {
        node_ip::store(&remembered, self.state.as_ref());
        self.remembered = remembered;
    }
}

fn choose(question: Question, watched_links: &WatchedLinks) -> anyhow::Result<AddressChoice> {
    question.watch?;
    let mut chooser = Chooser::new(&question.settings, question.state)?;
    chooser.remembered = question.remembered;
    let decision = chooser.decide_unexplained(watched_links)?;
    Ok(AddressChoice {
        primary: decision.choice.primary,
        secondary: decision.choice.secondary,
        awaits_tentative: decision.choice.awaits_tentative,
        is_far_from_kubelets: decision.is_far_from_kubelets,
        remembered: chooser.remembered_with(&decision),
    })
}

fn cpu_time_of_this_thread() -> Duration {
    let used = clock_gettime(ClockId::ThreadCPUTime);
    used.try_into().unwrap_or_default()
}
