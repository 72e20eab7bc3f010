//! Keeping systemd-resolved configured. Like NetworkManager's client, it never holds up the loop.

use std::{
    cell::RefCell,
    convert::Infallible,
    time::{Duration, Instant},
};

use resolvkeep_core::{
    finding::{Code, Finding},
    resolved::Global,
};
use tokio::{sync::Notify, time::sleep};

use crate::{
    host::{
        bus::Bus,
        resolved::{self, DROP_IN, UNIT},
        skipped::Skipped,
        systemd,
        wake::{Cause, Waker},
    },
    log,
};

/// How long resolved may take to come back with its new config.
const PATIENCE: Duration = Duration::from_secs(5);
const INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct ResolvedKeeper {
    wanted: RefCell<Option<Global>>,
    warnings: RefCell<Vec<Finding>>,
    news: Notify,
}

/// What resolved has been given.
#[derive(Default)]
struct Told {
    text: Option<String>,
    /// It read this text and still differs, so another restart would only begin a loop.
    in_vain: bool,
    at: Option<Instant>,
    links_lack_servers: bool,
    /// There are global servers behind the pins, on which resolved can get stuck.
    can_stray: bool,
}

impl ResolvedKeeper {
    /// `None` takes our settings out of resolved.
    pub fn want(&self, wanted: Option<Global>, look_again: bool) {
        if self.wanted.replace(wanted.clone()) != wanted || look_again {
            self.news.notify_one();
        }
    }

    pub fn warnings(&self) -> Vec<Finding> {
        self.warnings.borrow().clone()
    }

    pub async fn serve(&self, waker: &Waker) -> Infallible {
        let mut told = Told {
            text: resolved::read_drop_in(),
            ..Told::default()
        };
        loop {
            self.news.notified().await;
            let wanted = self.wanted.borrow().clone();
            let outcome = configure(wanted.as_ref(), &mut told).await;
            let must_retry = outcome.is_err() || told.can_stray;
            let warnings = outcome.unwrap_or_else(|error| {
                let evidence = format!("cannot configure systemd-resolved: {error}");
                vec![Finding::new(
                    Code::ResolvedNotConfigured,
                    evidence,
                    "check /run and the system bus",
                )]
            });
            if self.warnings.replace(warnings.clone()) != warnings {
                waker.wake(Cause::Timer);
            }
            if must_retry {
                let _ = tokio::time::timeout(PATIENCE / 2, self.news.notified()).await;
                self.news.notify_one();
            }
        }
    }
}

async fn configure(wanted: Option<&Global>, told: &mut Told) -> anyhow::Result<Vec<Finding>> {
    if wanted.is_none() && told.text.is_none() {
        return Ok(Vec::new());
    }
    let bus = Bus::connect().await;
    let mut actual = if let Ok(bus) = &bus {
        resolved::ask(bus).await
    } else {
        None
    };
    told.links_lack_servers = actual
        .as_ref()
        .map_or(told.links_lack_servers, |it| !it.links_have_servers);
    let mut skipped = Skipped::default();
    let text =
        wanted.map(|wanted| resolved::drop_in_text(wanted, told.links_lack_servers, &mut skipped));
    if text.is_some() && told.text.is_some() && resolved::read_drop_in().is_none() {
        // Someone's `rm -r` may still be at work.
        sleep(INTERVAL * 5).await;
    }
    let rewrote = resolved::set_drop_in(text.as_deref())?;
    let has_changed = text != told.text;
    let bus = bus?;
    let is_met = |actual: &Option<Global>| {
        wanted.is_none_or(|it| actual.as_ref().is_some_and(|actual| it.is_met_by(actual)))
    };
    // Straying is no fault of the text, so a restart helps each time, and is only spaced out.
    let has_strayed = actual.as_ref().is_some_and(|it| it.stuck_on.is_some());
    let is_due = if has_strayed {
        told.at.is_none_or(|at| at.elapsed() >= PATIENCE)
    } else {
        rewrote || !told.in_vain
    };
    let may_help = actual.is_some() && !is_met(&actual) && is_due;
    if has_changed || may_help {
        systemd::refresh(&bus, UNIT).await?;
        let what = wanted.map_or("none of our settings".into(), Global::to_string);
        tracing::info!(
            message_id = log::id::RESOLVED,
            "systemd-resolved is to take up {what}, from {DROP_IN}"
        );
        (told.text, told.in_vain, told.at) = (text, true, Some(Instant::now()));
    }
    // Its files appear a moment before it is on the bus.
    let deadline = Instant::now()
        + if has_changed || may_help || actual.is_none() {
            PATIENCE
        } else {
            Duration::ZERO
        };
    while !is_met(&actual) && Instant::now() < deadline {
        sleep(INTERVAL).await;
        actual = resolved::ask(&bus).await;
    }
    told.in_vain &= !is_met(&actual);
    told.can_stray = wanted
        .zip(actual.as_ref())
        .is_some_and(|(wanted, it)| it.servers.len() > wanted.servers.len());
    let findings = wanted
        .map(|wanted| wanted.findings(actual.as_ref()))
        .unwrap_or_default();
    Ok([findings, skipped.findings].concat())
}
