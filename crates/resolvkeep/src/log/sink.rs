//! Where lines end up. Each of these calls can wait for ever.

use std::{
    io::Write,
    os::unix::fs::{FileTypeExt, MetadataExt},
    sync::{LazyLock, OnceLock},
};

use resolvkeep_core::escape::escape;
use tracing::{Level, Subscriber};
use tracing_journald::{Priority, PriorityMappings};
use tracing_subscriber::{Registry, layer::Layered, prelude::*};

use super::line::Line;

type Journal = Layered<tracing_journald::Layer, Registry>;

/// The journal takes this off the start of a line.
const ERROR_PRIORITY: &str = "<3>";

/// With its fields if standard error leads to the journal, and as text otherwise.
pub fn to_journal(line: Line) {
    match journal() {
        // An error ends the process. The journal finds a record's unit only while its sender lives,
        // but always knows whose standard error it reads.
        Some(_) if line.level() == Level::ERROR && !line.has_severity() => {
            write_line(ERROR_PRIORITY, &line)
        }
        Some(journal) => line.as_event(|event| journal.event(event)),
        None => to_stderr(line),
    }
}

pub fn to_stderr(line: Line) {
    write_line("", &line);
}

fn write_line(prefix: &str, line: &Line) {
    let level = match line.level() {
        _ if line.has_severity() => "",
        Level::ERROR => "error: ",
        Level::WARN => "warning: ",
        _ => "",
    };
    let text = format!("{prefix}resolvkeep: {level}{}\n", escape(line.message()));
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Connecting sends a message, and so is put off until here.
fn journal() -> Option<&'static Journal> {
    static IS_WANTED: LazyLock<bool> = LazyLock::new(stderr_is_the_journal);
    static JOURNAL: OnceLock<Journal> = OnceLock::new();
    if *IS_WANTED && JOURNAL.get().is_none() {
        let priorities = PriorityMappings {
            info: Priority::Informational,
            debug: Priority::Debug,
            ..PriorityMappings::new()
        };
        let layer = tracing_journald::layer()
            .ok()?
            .with_field_prefix(None)
            .with_priority_mappings(priorities);
        return Some(JOURNAL.get_or_init(|| Registry::default().with(layer)));
    }
    JOURNAL.get()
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
