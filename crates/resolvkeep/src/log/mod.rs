//! Logging: to the journal under systemd, and to standard error otherwise.
//!
//! An install's log bundle keeps only the text, so every message makes sense without its fields.

mod events;

use std::{
    fmt,
    io::Write,
    os::unix::fs::{FileTypeExt, MetadataExt},
};

pub use events::{event, released};
use resolvkeep_core::{escape::escape, finding::Finding};
use tracing::{Event, Level, Subscriber, field::Field, level_filters::LevelFilter};
use tracing_journald::{Priority, PriorityMappings};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

/// The values of `MESSAGE_ID`. People filter on them, so they never change.
pub mod id {
    pub const STARTED: &str = "5d0c8e1f6b7a4c39a2f14e83b9d07c61";
    pub const ROLE: &str = "a7e3941c20d84f5b8c6e0f92d1b375e4";
    pub const WROTE: &str = "3f96b2d7c4e1480a95d8721e6ac0b43f";
    pub const WARNING: &str = "c18a5f30e97b4d62b3a4d95c07e82f16";
    pub const RELOADED: &str = "84b7d60a1c3f4e95a0e2c8f57d19b6a3";
    pub const RESOLVED: &str = "61d4a9c07f3e4b28b5907e2c8a6f1d43";
    pub const SCRIPT_OUTPUT: &str = "b05e7a3d92c64f81ae47d3096c1b58f2";
    pub const SCRIPT_FAILED: &str = "2c8f16e4d7b9430ca9e35b70f82d6a19";
    pub const RELEASED: &str = "e92f47b58a0d41c6873b1d6fa4c5e028";
}

/// The journal may not find the unit of a short-lived process's own records, though it always
/// knows whose standard error it reads. So fields are only for those that ask.
pub fn init(most_detail: LevelFilter, with_fields: bool) {
    let priorities = PriorityMappings {
        info: Priority::Informational,
        debug: Priority::Debug,
        ..PriorityMappings::new()
    };
    let journal = (with_fields && stderr_is_the_journal())
        .then(tracing_journald::layer)
        .and_then(Result::ok);
    let journal = journal.map(|layer| {
        layer
            .with_field_prefix(None)
            .with_priority_mappings(priorities)
    });
    let stderr = journal.is_none().then_some(Stderr);
    let subscriber = tracing_subscriber::registry()
        .with(most_detail)
        .with(journal)
        .with(stderr);
    let _ = tracing::subscriber::set_global_default(subscriber);
}

pub fn warning(finding: &Finding) {
    tracing::warn!(
        message_id = id::WARNING,
        code = finding.code.name(),
        "{finding}"
    );
}

fn stderr_is_the_journal() -> bool {
    let Ok(stderr) = std::fs::metadata("/proc/self/fd/2") else {
        return false;
    };
    match std::env::var("JOURNAL_STREAM") {
        Ok(stream) => stream == format!("{}:{}", stderr.dev(), stderr.ino()),
        // systemd 219 does not set the variable.
        Err(_) => stderr.file_type().is_socket() && std::os::unix::process::parent_id() == 1,
    }
}

struct Stderr;

impl<S: Subscriber> Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" {
                message = escape(format!("{value:?}"));
            }
        });
        let level = match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        };
        let _ = std::io::stderr().write_all(format!("resolvkeep: {level}{message}\n").as_bytes());
    }
}
