//! Telling systemd how we are, without waiting for it to listen.

use std::io::ErrorKind;

use sd_notify::NotifyState;

use super::is_in_final_shutdown;
use crate::spool::Spool;

static SPOOL: Spool<String> = Spool::new("notify", deliver, report_loss);

/// Does nothing unless systemd has started us.
pub fn send(state: NotifyState) {
    if std::env::var_os("NOTIFY_SOCKET").is_some() {
        SPOOL.send(state.to_string());
    }
}

/// Waits for the last messages to go out, unless systemd has stalled.
pub fn finish() {
    SPOOL.finish();
}

fn deliver(assignment: String) {
    match sd_notify::notify(&[NotifyState::Custom(&assignment)]) {
        Ok(()) => {}
        // We outlast it in a shutdown. It closes its socket a moment before it hands over.
        Err(error) if error.kind() == ErrorKind::ConnectionRefused || is_in_final_shutdown() => {
            tracing::debug!("systemd no longer listens: {error}");
        }
        Err(error) => tracing::warn!("cannot notify systemd: {error}"),
    }
}

fn report_loss(messages: u64) {
    tracing::warn!("{messages} notifications were lost, since systemd was not reading them");
}
