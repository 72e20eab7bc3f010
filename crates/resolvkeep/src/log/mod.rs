//! Logging: to the journal under systemd, and to standard error otherwise.
//!
//! An install's log bundle keeps only the text, so every message makes sense without its fields.

mod line;
mod sink;

use std::time::Duration;

use resolvkeep_core::finding::Finding;
use resolvkeep_host::spool::Spool;
use tracing::{Event, Subscriber, level_filters::LevelFilter};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

use self::line::Line;

/// The values of `MESSAGE_ID`. People filter on them, so they never change.
pub mod id {
    pub const STARTED: &str = "5d0c8e1f6b7a4c39a2f14e83b9d07c61";
    pub const ROLE: &str = "a7e3941c20d84f5b8c6e0f92d1b375e4";
    pub const WROTE: &str = "3f96b2d7c4e1480a95d8721e6ac0b43f";
    pub const UPSTREAMS: &str = "7b2e9f40c5a84d17be63a08d4f1c92e5";
    pub const WARNING: &str = "c18a5f30e97b4d62b3a4d95c07e82f16";
    pub const RELOADED: &str = "84b7d60a1c3f4e95a0e2c8f57d19b6a3";
    pub const RESOLVED: &str = "61d4a9c07f3e4b28b5907e2c8a6f1d43";
    pub const SCRIPT_OUTPUT: &str = "b05e7a3d92c64f81ae47d3096c1b58f2";
    pub const SCRIPT_FAILED: &str = "2c8f16e4d7b9430ca9e35b70f82d6a19";
    pub const RELEASED: &str = "e92f47b58a0d41c6873b1d6fa4c5e028";
}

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
