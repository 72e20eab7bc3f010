//! A standing view of NetworkManager. The loop reads it and leaves requests, and never waits.

use std::{cell::RefCell, convert::Infallible, time::Duration};

use resolvkeep_core::finding::{Code, Finding};
use tokio::{sync::Notify, time::timeout};

use super::{DNS_PATH, ROOT_PATH, Reload, SERVICE, View};
use crate::host::{
    bus::{Bus, PATIENCE, PROPERTIES, Subscription},
    wake::{Cause, Waker},
};

const FIRST_RETRY: Duration = Duration::from_millis(10);
const LAST_RETRY: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Known {
    view: Option<View>,
    has_looked: bool,
    is_unresponsive: bool,
    /// A request stays here until what came of it has been read back.
    requests: Vec<Reload>,
}

#[derive(Default)]
pub struct Client {
    known: RefCell<Known>,
    news: Notify,
    bus_may_be_back: Notify,
}

impl Client {
    pub fn view(&self) -> Option<View> {
        self.known.borrow().view.clone()
    }

    pub fn is_awaiting_answer(&self) -> bool {
        let known = self.known.borrow();
        !known.has_looked || !known.requests.is_empty()
    }

    pub fn warning(&self) -> Option<Finding> {
        let evidence = "NetworkManager is on the bus but does not answer";
        let finding = || Finding::new(Code::NmUnresponsive, evidence, "restart NetworkManager");
        self.known.borrow().is_unresponsive.then(finding)
    }

    pub fn request(&self, reload: Reload) {
        self.known.borrow_mut().requests.push(reload);
        self.news.notify_one();
        self.look_for_the_bus();
    }

    pub fn look_for_the_bus(&self) {
        self.bus_may_be_back.notify_one();
    }

    pub async fn serve(&self, waker: &Waker) -> Infallible {
        let mut retry = FIRST_RETRY;
        loop {
            let connected = Bus::connect().await;
            if let Ok(bus) = &connected {
                let _ = self.follow(bus, waker).await;
            }
            let was_news = self.view().is_some() || self.is_awaiting_answer();
            self.known.replace(Known {
                has_looked: true,
                ..Known::default()
            });
            if was_news {
                waker.wake(Cause::NetworkManager);
            }
            // A socket appears a moment before it listens, so try a few times. After that, the
            // watcher tells us of a new one. Only a bus that hangs gives no sign of its recovery.
            let hangs = |error: &zbus::Error| error.to_string().contains("timed out");
            let hinted = if retry <= LAST_RETRY || connected.as_ref().err().is_none_or(hangs) {
                timeout(retry.min(LAST_RETRY), self.bus_may_be_back.notified())
                    .await
                    .is_ok()
            } else {
                self.bus_may_be_back.notified().await;
                true
            };
            retry = if hinted {
                FIRST_RETRY
            } else {
                (retry * 2).min(LAST_RETRY * 2)
            };
        }
    }

    /// Returns when the bus is gone. Subscribes first and reads second, so that nothing is missed.
    async fn follow(&self, bus: &Bus, waker: &Waker) -> zbus::Result<()> {
        let dns = format!("path='{DNS_PATH}',interface='{PROPERTIES}',member='PropertiesChanged'");
        let state = format!("path='{ROOT_PATH}',interface='{SERVICE}',member='StateChanged'");
        let mut subscription = Subscription::start(bus, SERVICE, &[dns, state]).await?;
        let listen = async {
            while subscription.next().await.is_some() {
                self.news.notify_one();
            }
        };
        tokio::select! {
            () = listen => Ok(()),
            never = self.keep_asking(bus, waker) => match never {},
        }
    }

    async fn keep_asking(&self, bus: &Bus, waker: &Waker) -> Infallible {
        let mut retry = FIRST_RETRY;
        loop {
            let started = std::time::Instant::now();
            let requests = self.known.borrow().requests.clone();
            for &reload in &requests {
                // Its reply says nothing. What counts is the view that we read next.
                let _ = super::reload(bus, reload).await;
            }
            let answer = super::ask(bus).await;
            let answered = answer.is_ok();
            self.known.replace_with(|known| Known {
                view: answer.ok().flatten(),
                has_looked: true,
                is_unresponsive: !answered && started.elapsed() >= PATIENCE,
                requests: known.requests.split_off(requests.len()),
            });
            waker.wake(Cause::NetworkManager);
            if answered {
                retry = FIRST_RETRY;
                self.news.notified().await;
            } else {
                let _ = timeout(retry, self.news.notified()).await;
                retry = (retry * 2).min(LAST_RETRY);
            }
        }
    }
}
