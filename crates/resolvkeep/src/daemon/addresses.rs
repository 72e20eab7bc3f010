//! The host's addresses and the choice of the node's, both of which the thread `network` supplies.

use std::{sync::Arc, time::Duration};

use resolvkeep_core::{observed::OwnAddresses, settings::NodeIpSettings};
use resolvkeep_host::{
    net::{
        netlink::{Monitor, WatchedInterfaces},
        node_ip::{self, Chooser},
    },
    state::State,
    watch::alarm::Alarm,
};
use resolvkeep_keeper::{AddressChoice, Input};
use resolvkeep_openshift::node_ip::Remembered;
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::mpsc::UnboundedSender;

use super::nm_client::pass_on;

pub struct Addresses {
    monitor: Monitor,
    state: Option<State>,
    answers: UnboundedSender<Input>,
    /// The earlier choices, for when there is no state directory to read them from.
    remembered: Remembered,
}

struct Question {
    settings: NodeIpSettings,
    state: Option<State>,
    remembered: Remembered,
}

impl Addresses {
    pub fn new(state: Option<State>, alarm: Alarm, answers: UnboundedSender<Input>) -> Self {
        Self {
            monitor: Monitor::new(alarm),
            state,
            answers,
            remembered: Remembered::default(),
        }
    }

    /// Only the files in the state directory need them.
    pub fn watch_own(&mut self) {
        if self.state.is_some()
            && let Err(error) = self.monitor.start()
        {
            tracing::warn!(
                "cannot list the host's addresses, to keep them out of the upstreams: {error}"
            );
        }
    }

    pub fn own(&self) -> Arc<OwnAddresses> {
        self.monitor.own_addresses()
    }

    /// Has the node's address chosen. Each call gets exactly one answer.
    pub fn ask(&mut self, settings: &NodeIpSettings) {
        let question = Question {
            settings: settings.clone(),
            state: self.state.clone(),
            remembered: self.remembered.clone(),
        };
        let answers = self.answers.clone();
        let asked = self.monitor.run_choice(move |watched_interfaces| {
            let before = cpu_time_of_this_thread();
            let choice = choose(question, watched_interfaces).map_err(|error| format!("{error:#}"));
            let cpu_time = cpu_time_of_this_thread().saturating_sub(before);
            pass_on(&answers, Input::AddressChosen { choice, cpu_time });
        });
        if let Err(error) = asked {
            let failure = Input::AddressChosen {
                choice: Err(format!("cannot watch the host's addresses: {error}")),
                cpu_time: Duration::ZERO,
            };
            pass_on(&self.answers, failure);
        }
    }

    pub fn keep(&mut self, remembered: Remembered) {
        node_ip::store(&remembered, self.state.as_ref());
        self.remembered = remembered;
    }
}

fn choose(
    question: Question,
    watched_interfaces: &mut WatchedInterfaces,
) -> anyhow::Result<AddressChoice> {
    let mut chooser = Chooser::new(&question.settings, question.state)?;
    chooser.remembered = question.remembered;
    let decision = chooser.decide_unexplained(watched_interfaces)?;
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
