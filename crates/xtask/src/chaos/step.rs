//! The things that can happen to a host. A sequence prints as their names, and parses from them.

use std::fmt;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Step {
    /// The router hands out another server, and the host reconnects
    DhcpDns,
    /// The static device gets another server
    StaticDns,
    DhcpDown,
    DhcpUp,
    StaticDown,
    StaticUp,
    /// `nmcli general reload dns-rc`
    NmRewrite,
    NmSighup,
    NmRestart,

    /// `rc-manager=unmanaged` under /etc. Like the next six, it ends with a reload
    OptOut,
    /// `dns=none` under /etc
    DnsNone,
    /// `rc-manager=file` under /etc
    EtcFile,
    /// `rc-manager=symlink` under /etc
    EtcSymlink,
    /// Remove the setting under /etc
    OptIn,
    /// `rc-manager=file` as the distribution's default
    DefaultFile,
    /// `rc-manager=symlink` as the distribution's default
    DefaultSymlink,

    /// Overwrite the file in place
    Write,
    /// Overwrite it in place with a comment alone
    WriteComment,
    Rename,
    Append,
    /// Add a server with `sed -i`
    Sed,
    /// Add a server with vim
    Vim,
    /// Delete the pin with `sed -i`
    SedUnpin,
    Rm,
    Empty,

    /// Link to a hand-kept file
    Link,
    /// Put a user's file in its place, and link to that
    LinkUsers,
    /// Link to NetworkManager's runtime file
    LinkNm,
    /// Remove the hand-kept file, and link to it
    LinkDangling,
    /// Overwrite the hand-kept file in place
    TargetWrite,
    TargetRename,
    TargetRm,

    RmDropIn,
    RmState,
    /// `resolvkeep run`
    Start,
    /// `resolvkeep run --keep-on-exit`, as the unit does
    StartKeeping,
    Reload,
    /// Set the daemon's `mode`, and reload it. Likewise the next two
    ModeFollow,
    ModeRepair,
    ModeAuto,
    /// End a daemon that has `--keep-on-exit`, and start another
    Restart,
    Kill,
    /// SIGTERM, and `resolvkeep release` where that does not release
    Stop,
    /// Remove the drop-in, and stop at once
    RmDropInStop,

    /// NetworkManager hangs for 1.5 s from just before `start`. Likewise the next four
    StalledStart,
    StalledRestart,
    StalledStop,
    StalledWrite,
    StalledLink,
    /// `start`, and NetworkManager hangs for 1.5 s from the moment that the drop-in appears
    StalledClaim,

    /// Shut down in order, and start the daemon before NetworkManager
    RebootDaemonFirst,
    RebootNmFirst,
    /// Kill everything, and start the daemon before NetworkManager
    PowerCutDaemonFirst,
    PowerCutNmFirst,
}

impl Step {
    /// The step that happens while NetworkManager hangs, or else this step.
    pub fn without_stall(self) -> Self {
        match self {
            Self::StalledStart | Self::StalledClaim => Self::Start,
            Self::StalledRestart => Self::Restart,
            Self::StalledStop => Self::Stop,
            Self::StalledWrite => Self::Write,
            Self::StalledLink => Self::Link,
            other => other,
        }
    }

    /// Another program writes or removes the file.
    pub fn is_foreign_write(self) -> bool {
        self.is_edit()
            || matches!(
                self.without_stall(),
                Self::Write | Self::WriteComment | Self::Rename | Self::Rm | Self::Empty
            )
    }

    /// A foreign write that builds on the text that was there.
    pub fn is_edit(self) -> bool {
        matches!(self, Self::Append | Self::Vim | Self::Sed | Self::SedUnpin)
    }

    pub fn is_link(self) -> bool {
        matches!(
            self.without_stall(),
            Self::Link | Self::LinkUsers | Self::LinkNm | Self::LinkDangling
        )
    }

    pub fn changes_target(self) -> bool {
        matches!(
            self,
            Self::TargetWrite
                | Self::TargetRename
                | Self::TargetRm
                | Self::LinkDangling
                | Self::LinkUsers
        )
    }

    pub fn is_stop(self) -> bool {
        matches!(self.without_stall(), Self::Stop | Self::RmDropInStop)
    }

    pub fn is_reboot(self) -> bool {
        matches!(
            self,
            Self::RebootDaemonFirst
                | Self::RebootNmFirst
                | Self::PowerCutDaemonFirst
                | Self::PowerCutNmFirst
        )
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_possible_value().ok_or(fmt::Error)?;
        formatter.write_str(value.get_name())
    }
}
