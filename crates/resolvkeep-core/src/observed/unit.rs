//! What systemd says of our own unit.

/// What the admin has made of our unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Enabled,
    Disabled,
    /// systemd has forgotten its commands, so neither `ExecStopPost=` nor a restart follows.
    MaskedOrGone,
}
