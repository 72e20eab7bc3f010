//! Logging: to the journal under systemd, and to standard error otherwise.
//!
//! An install's log bundle keeps only the text, so every message makes sense without its fields.

pub mod id;
mod line;
mod sink;

use std::time::Duration;

use resolvkeep_core::finding::Finding;
use resolvkeep_host::spool::Spool;
use tracing::{Event, Subscriber, level_filters::LevelFilter};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

use self::line::Line;

const CATCH_UP_INTERVAL: Duration = Duration::from_millis(1);

static SPOOL: Spool<Line> = Spool::new("log", sink::to_journal, report_loss);

#[derive(Clone, Copy)]
pub enum Style {
    /// Text on standard error. The journal may not find the unit of a short-lived process's own
    /// records, though it always knows whose standard error it reads.
    Command,
    /// Records with fields, and no call waits for the journal or for standard error.
    /// Call [`finish`] before the process ends.
    Service,
}

pub fn init(most_detail: LevelFilter, style: Style) {
    let subscriber = tracing_subscriber::registry().with(most_detail).with(style);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

/// Waits for the last lines to go out, unless the log has stalled.
pub fn finish() {
    SPOOL.finish();
}

/// For a source of many lines that can wait. A log that is only slow then loses none.
pub async fn catch_up() {
    while SPOOL.is_catching_up() {
        tokio::time::sleep(CATCH_UP_INTERVAL).await;
    }
}

/// A failure has the priority of an error.
pub fn warning(finding: &Finding) {
    let (message_id, text) = (id::WARNING, finding.labelled());
    let (code, severity) = (finding.code.name(), finding.severity.name());
    if finding.is_failure() {
        tracing::error!(message_id, code, severity, "{text}");
    } else {
        tracing::warn!(message_id, code, severity, "{text}");
    }
}

fn report_loss(lines: u64) {
    tracing::warn!(
        lost_lines = lines,
        "{lines} log lines were lost, since the log was not being read"
    );
}

impl<S: Subscriber> Layer<S> for Style {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        match self {
            Self::Command => sink::to_stderr(Line::of(event)),
            Self::Service => SPOOL.send(Line::of(event)),
        }
    }
}
