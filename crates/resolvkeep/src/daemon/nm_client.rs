//! Puts the machine's questions to NetworkManager, and passes on its answers and its signals.

use std::{convert::Infallible, future::pending};

use resolvkeep_core::observed::nm::{BusError, Reload, View};
use resolvkeep_host::{
    bus::{Bus, Notice, PROPERTIES, Subscription, is_shortage, is_timeout},
    nm::{self, DNS_PATH, ROOT_PATH, SERVICE},
};
use resolvkeep_keeper::{Input, NmSignal};
use tokio::sync::{Notify, mpsc};

/// Each question gets exactly one answer.
pub struct Client {
    questions: mpsc::UnboundedReceiver<Option<Reload>>,
    inputs: mpsc::UnboundedSender<Input>,
}

impl Client {
    pub fn new(
        inputs: mpsc::UnboundedSender<Input>,
    ) -> (Self, mpsc::UnboundedSender<Option<Reload>>) {
        let (sender, questions) = mpsc::unbounded_channel();
        (Self { questions, inputs }, sender)
    }

    pub async fn serve(mut self) -> Infallible {
        while let Some(question) = self.questions.recv().await {
            match connect().await {
                Ok((bus, subscription)) => self.serve_on(&bus, subscription, question).await,
                Err(error) => {
                    tracing::debug!("no bus: {error}");
                    let error = if is_timeout(&error) {
                        BusError::BusHangs
                    } else if is_shortage(&error) {
                        // As after a question that got no answer, nothing is known, and we ask again.
                        BusError::TimedOut
                    } else {
                        BusError::NoBus
                    };
                    pass_on(&self.inputs, Input::NmAnswered(Err(error)));
                }
            }
        }
        pending().await
    }

    /// Returns when the bus is gone.
    async fn serve_on(&mut self, bus: &Bus, mut subscription: Subscription, first: Option<Reload>) {
        let Self { questions, inputs } = self;
        let bus_is_gone = Notify::new();
        let listen = async {
            while let Some(notice) = subscription.next().await {
                pass_on(inputs, Input::NmSignalled(signal_of(&notice)));
            }
            bus_is_gone.notify_one();
            pass_on(inputs, Input::NmSignalled(NmSignal::BusIsGone));
        };
        let answer = async {
            let mut question = Some(first);
            while let Some(reload) = question {
                pass_on(inputs, Input::NmAnswered(ask(bus, reload).await));
                question = tokio::select! {
                    biased;
                    () = bus_is_gone.notified() => None,
                    next = questions.recv() => next,
                };
            }
        };
        tokio::join!(listen, answer);
    }
}

/// Subscribes before anything is read, so that nothing is missed.
async fn connect() -> zbus::Result<(Bus, Subscription)> {
    let bus = Bus::connect().await?;
    let rules = [
        format!("path='{DNS_PATH}',interface='{PROPERTIES}',member='PropertiesChanged'"),
        format!("path='{ROOT_PATH}',interface='{SERVICE}',member='StateChanged'"),
    ];
    let subscription = Subscription::start(&bus, SERVICE, &rules).await?;
    Ok((bus, subscription))
}

async fn ask(bus: &Bus, reload: Option<Reload>) -> Result<Option<View>, BusError> {
    let failed = |error: zbus::Error| {
        tracing::debug!("a call to NetworkManager has failed: {error}");
        if is_timeout(&error) {
            BusError::TimedOut
        } else {
            BusError::CallFailed
        }
    };
    if let Some(reload) = reload {
        tracing::debug!("asking NetworkManager to reload: {reload:?}");
        match nm::reload(bus, reload).await {
            Ok(()) => {}
            // That is its answer. Its state shows what came of it.
            Err(zbus::Error::MethodError(name, why, _)) if name.starts_with(SERVICE) => {
                tracing::warn!(
                    "NetworkManager would not reload: {}",
                    why.unwrap_or_default()
                );
            }
            Err(error) => return Err(failed(error)),
        }
    }
    nm::ask(bus).await.map_err(failed)
}

fn signal_of(notice: &Notice) -> NmSignal {
    match notice {
        Notice::Signal(message) => match message.header().path() {
            Some(path) if path.as_str() == DNS_PATH => NmSignal::DnsChanged,
            _ => NmSignal::Present,
        },
        Notice::Owner(Some(_)) => NmSignal::Present,
        Notice::Owner(None) => NmSignal::Absent,
    }
}

pub fn pass_on(inputs: &mpsc::UnboundedSender<Input>, input: Input) {
    if inputs.send(input).is_err() {
        tracing::debug!("the daemon has ended before an answer to its question");
    }
}
