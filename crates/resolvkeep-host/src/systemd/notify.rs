//! Telling systemd how we are, without waiting for it to listen.

use sd_notify::NotifyState;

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
    if let Err(error) = sd_notify::notify(&[NotifyState::Custom(&assignment)]) {
        tracing::warn!("cannot notify systemd: {error}");
    }
}

fn report_loss(messages: u64) {
    tracing::warn!("{messages} notifications were lost, since systemd was not reading them");
}
