//! Whose text we pin, and how we stand to NetworkManager.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::settings::Mode;

/// How the daemon keeps the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The file is systemd-resolved's, so we configure resolved and leave the file.
    Resolved,
    /// NetworkManager would write the file. We have told it not to, and write its text.
    Claimed,
    /// Someone else told NetworkManager to keep off, and we write its text.
    Following,
    /// We pin whatever others write.
    Repairing,
}

impl Role {
    /// Every role, in the order in which metrics list them.
    pub const ALL: [Self; 4] = [
        Self::Resolved,
        Self::Claimed,
        Self::Following,
        Self::Repairing,
    ];

    /// Returns true if the file is built from NetworkManager's runtime file.
    pub fn follows_networkmanager(self) -> bool {
        matches!(self, Self::Claimed | Self::Following)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Resolved => "resolved",
            Self::Claimed => "claimed",
            Self::Following => "following",
            Self::Repairing => "repairing",
        })
    }
}

/// How NetworkManager says that it treats resolv.conf.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RcManager {
    /// Writes it, also through a link.
    File,
    /// Writes it, unless it is a link.
    Symlink,
    /// Leaves it alone.
    Unmanaged,
    /// Leaves it to `resolvconf` or `netconfig`, or found it immutable.
    Other,
}

impl RcManager {
    /// Reads the `RcManager` property. An unknown name is [`Self::Other`].
    pub fn parse(name: &str) -> Self {
        match name {
            "file" => Self::File,
            "symlink" | "none" => Self::Symlink,
            "unmanaged" => Self::Unmanaged,
            _ => Self::Other,
        }
    }

    /// Returns true if NetworkManager writes the file itself.
    pub fn writes(self) -> bool {
        matches!(self, Self::File | Self::Symlink)
    }
}

/// What [`decide`] and [`link_policy`] decide by.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facts {
    /// The `mode` setting.
    pub mode: Mode,
    /// The file is `/etc/resolv.conf`.
    pub is_system_file: bool,
    /// The file links to one of systemd-resolved's, and resolved is enabled.
    pub belongs_to_resolved: bool,
    /// The file is missing, holds only comments, or has our `following` mark.
    pub is_unowned_text: bool,
    /// The file is a link, or stands in for one, and a link is what would keep NM off it.
    pub link_keeps_nm_off: bool,
    /// The file is a real link, and another namespace has a mount over its target.
    pub link_leads_to_a_mount: bool,
    /// We pin a link's target, which NetworkManager never writes or would write despite a claim.
    pub claim_cannot_protect_target: bool,
    /// `None` while NetworkManager cannot be asked.
    pub rc_manager: Option<RcManager>,
    /// NetworkManager's runtime file names a server that is not a pin.
    pub nm_has_upstream: bool,
    /// NetworkManager has a runtime file.
    pub nm_has_written: bool,
    /// NetworkManager is about to start, and would then write the file. Claiming first does no harm.
    pub can_claim_before_nm: bool,
    /// A config file other than ours tells NetworkManager to keep off.
    pub opted_out: bool,
    /// We hold a claim, or have not finished giving one up.
    pub claim_is_ours: bool,
    /// NetworkManager read our drop-in, and still writes.
    pub claim_was_refused: bool,
    /// The config has changed since that refusal, so we are about to try again.
    pub refusal_is_ending: bool,
    /// Our last change to the drop-in failed.
    pub drop_in_is_unwritable: bool,
    /// What NetworkManager last said may be out of date, and we have asked it again.
    pub awaits_fresh_answer: bool,
    /// A config file sets `rc-manager` where it beats our drop-in.
    pub claim_would_lose: bool,
}

/// What to do when the file is a symlink whose target we may not pin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkPolicy {
    /// Replace a link with a file that follows its target.
    StandIn,
    /// Not yet: the link may be all that keeps NetworkManager off the file.
    Wait,
    /// Leave a link, and put back one that we replaced.
    Leave,
}

/// A symlink is replaced only once NetworkManager cannot overwrite the file that replaces it.
/// `awaiting_nm` is true while a question to NetworkManager is open.
pub fn link_policy(
    facts: &Facts,
    role: Role,
    drop_in_exists: bool,
    awaiting_nm: bool,
) -> LinkPolicy {
    let claim_has_failed =
        facts.claim_was_refused || (facts.drop_in_is_unwritable && wants_claim(facts));
    let cannot_claim = (claim_has_failed && !facts.refusal_is_ending) || facts.claim_would_lose;
    let nm_would_overwrite = facts.link_keeps_nm_off && cannot_claim && !facts.opted_out;
    let nm_writes = facts.rc_manager.is_some_and(RcManager::writes);
    let claim_is_pending = role == Role::Claimed && (nm_writes || !drop_in_exists);
    let link_must_stay = nm_would_overwrite || facts.link_leads_to_a_mount;
    if role == Role::Resolved || facts.mode == Mode::Repair || link_must_stay {
        LinkPolicy::Leave
    } else if awaiting_nm || facts.refusal_is_ending || claim_is_pending {
        LinkPolicy::Wait
    } else {
        LinkPolicy::StandIn
    }
}

/// Returns true if the role is `claimed`, or would be if the drop-in could be written.
pub fn wants_claim(facts: &Facts) -> bool {
    let if_writable = Facts {
        drop_in_is_unwritable: false,
        ..*facts
    };
    decide(&if_writable).0 == Role::Claimed
}

/// The role, and the reason to log for it.
pub fn decide(facts: &Facts) -> (Role, &'static str) {
    if !facts.is_system_file {
        return (
            Role::Repairing,
            "this is not the system's file, so NetworkManager plays no part",
        );
    }
    if facts.belongs_to_resolved {
        return (Role::Resolved, "the file is a symlink to systemd-resolved");
    }
    if facts.mode == Mode::Repair {
        return (Role::Repairing, "mode is \"repair\"");
    }
    // The reload for a claim would have NetworkManager replace its own file, and drop a mount there.
    if facts.link_leads_to_a_mount {
        return (
            Role::Repairing,
            "the file is a symlink, and another namespace has a mount over its target",
        );
    }
    if let Some(reason) = reason_to_claim(facts) {
        if facts.awaits_fresh_answer && !facts.claim_is_ours {
            return (
                Role::Repairing,
                "NetworkManager has yet to say how it writes the file",
            );
        }
        if facts.drop_in_is_unwritable {
            return (
                Role::Repairing,
                "we cannot write the drop-in that keeps NetworkManager off the file",
            );
        }
        return (Role::Claimed, reason);
    }
    let kept_off = match facts.rc_manager {
        Some(rc_manager) if !facts.claim_is_ours => rc_manager == RcManager::Unmanaged,
        _ => facts.opted_out,
    };
    if kept_off && facts.mode == Mode::Follow {
        return (
            Role::Following,
            "NetworkManager is told to keep off, and mode is \"follow\"",
        );
    }
    if kept_off && facts.is_unowned_text {
        return (
            Role::Following,
            "NetworkManager is told to keep off, and nobody keeps the file",
        );
    }
    let reason = match facts.rc_manager {
        _ if facts.claim_cannot_protect_target => "the file is a symlink, so we pin its target",
        _ if kept_off => "NetworkManager is told to keep off, and someone else keeps the file",
        _ if facts.claim_was_refused => "NetworkManager would not stop writing the file",
        None => "NetworkManager is not on the bus",
        Some(_) if facts.opted_out => "NetworkManager has yet to read that it must keep off",
        Some(rc_manager) if rc_manager.writes() => "NetworkManager has no upstream server",
        Some(_) => "NetworkManager does not write the file itself",
    };
    (Role::Repairing, reason)
}

fn reason_to_claim(facts: &Facts) -> Option<&'static str> {
    let nm_writes = facts.rc_manager.is_some_and(RcManager::writes);
    // It takes a reload to claim from a NetworkManager that runs. One that has no servers would
    // answer that with its first text, an empty one, which would replace a hand-kept file.
    let came_too_late = nm_writes && !facts.nm_has_written;
    let can_come_first = facts.can_claim_before_nm && !facts.claim_would_lose;
    if facts.opted_out || facts.claim_was_refused || facts.claim_cannot_protect_target {
        None
    } else if (facts.claim_is_ours && !came_too_late)
        || (nm_writes && facts.nm_has_upstream)
        || can_come_first
    {
        Some("NetworkManager would write the file, so we write it instead")
    } else if facts.link_keeps_nm_off && !facts.claim_would_lose {
        Some("only a symlink keeps NetworkManager off the file")
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::{RcManager::*, Role::*, *};

    #[test]
    fn the_first_row_that_fits_wins() {
        let no_nm = Facts {
            is_system_file: true,
            ..Facts::default()
        };
        let writing = Facts {
            rc_manager: Some(Symlink),
            nm_has_upstream: true,
            ..no_nm
        };
        let kept_off = Facts {
            rc_manager: Some(Unmanaged),
            opted_out: true,
            ..writing
        };
        let ours = Facts {
            rc_manager: Some(Unmanaged),
            claim_is_ours: true,
            ..writing
        };
        let table = [
            (no_nm, Repairing),
            (
                Facts {
                    is_unowned_text: true,
                    ..no_nm
                },
                Repairing,
            ),
            (
                Facts {
                    is_unowned_text: true,
                    opted_out: true,
                    ..no_nm
                },
                Following,
            ),
            (
                Facts {
                    claim_is_ours: true,
                    ..no_nm
                },
                Claimed,
            ),
            (writing, Claimed),
            (
                Facts {
                    can_claim_before_nm: true,
                    ..no_nm
                },
                Claimed,
            ),
            (
                Facts {
                    can_claim_before_nm: true,
                    claim_would_lose: true,
                    ..no_nm
                },
                Repairing,
            ),
            (
                Facts {
                    claim_is_ours: true,
                    rc_manager: Some(Symlink),
                    ..no_nm
                },
                Repairing,
            ),
            (
                Facts {
                    awaits_fresh_answer: true,
                    ..writing
                },
                Repairing,
            ),
            (
                Facts {
                    awaits_fresh_answer: true,
                    ..ours
                },
                Claimed,
            ),
            (
                Facts {
                    drop_in_is_unwritable: true,
                    ..writing
                },
                Repairing,
            ),
            (
                Facts {
                    rc_manager: Some(File),
                    mode: Mode::Follow,
                    ..writing
                },
                Claimed,
            ),
            (
                Facts {
                    rc_manager: Some(Other),
                    ..writing
                },
                Repairing,
            ),
            (
                Facts {
                    is_system_file: false,
                    ..writing
                },
                Repairing,
            ),
            (
                Facts {
                    belongs_to_resolved: true,
                    mode: Mode::Repair,
                    ..writing
                },
                Resolved,
            ),
            (
                Facts {
                    mode: Mode::Repair,
                    ..writing
                },
                Repairing,
            ),
            (
                Facts {
                    nm_has_upstream: false,
                    ..writing
                },
                Repairing,
            ),
            (
                Facts {
                    nm_has_upstream: false,
                    link_keeps_nm_off: true,
                    ..writing
                },
                Claimed,
            ),
            (
                Facts {
                    claim_was_refused: true,
                    ..writing
                },
                Repairing,
            ),
            (
                Facts {
                    opted_out: true,
                    is_unowned_text: true,
                    ..writing
                },
                Repairing,
            ),
            (kept_off, Repairing),
            (
                Facts {
                    is_unowned_text: true,
                    ..kept_off
                },
                Following,
            ),
            (
                Facts {
                    mode: Mode::Follow,
                    ..kept_off
                },
                Following,
            ),
            (
                Facts {
                    nm_has_upstream: false,
                    ..ours
                },
                Claimed,
            ),
            (
                Facts {
                    opted_out: true,
                    ..ours
                },
                Repairing,
            ),
            (
                Facts {
                    mode: Mode::Repair,
                    ..ours
                },
                Repairing,
            ),
        ];
        for (facts, role) in table {
            let (decided, reason) = decide(&facts);
            assert_eq!(decided, role, "{reason}: {facts:?}");
        }
    }

    const WRITING_NM: Facts = Facts {
        nm_has_written: true,
        can_claim_before_nm: false,
        mode: Mode::Auto,
        is_system_file: true,
        belongs_to_resolved: false,
        is_unowned_text: false,
        link_keeps_nm_off: true,
        link_leads_to_a_mount: false,
        claim_cannot_protect_target: false,
        rc_manager: Some(Symlink),
        nm_has_upstream: true,
        opted_out: false,
        claim_is_ours: false,
        claim_was_refused: false,
        refusal_is_ending: false,
        drop_in_is_unwritable: false,
        awaits_fresh_answer: false,
        claim_would_lose: false,
    };

    #[test]
    fn a_symlink_is_replaced_only_once_the_claim_is_in_force() {
        use LinkPolicy::{StandIn, Wait};
        let (written, missing) = (true, false);
        let (awaiting, answered) = (true, false);
        for (rc_manager, drop_in, nm, expected) in [
            (Some(Symlink), missing, answered, Wait),
            (Some(Symlink), written, answered, Wait),
            (Some(File), written, answered, Wait),
            (Some(Unmanaged), missing, answered, Wait),
            (Some(Unmanaged), written, awaiting, Wait),
            (Some(Unmanaged), written, answered, StandIn),
            (None, missing, answered, Wait),
            (None, written, answered, StandIn),
        ] {
            let facts = Facts {
                rc_manager,
                ..WRITING_NM
            };
            let policy = link_policy(&facts, Claimed, drop_in, nm);
            assert_eq!(policy, expected, "{rc_manager:?} {drop_in} {nm}");
        }
    }

    #[test]
    fn a_symlink_stays_where_nothing_else_keeps_networkmanager_off() {
        use LinkPolicy::{Leave, StandIn, Wait};
        let refused = Facts {
            claim_was_refused: true,
            ..WRITING_NM
        };
        let beaten = Facts {
            claim_would_lose: true,
            ..WRITING_NM
        };
        let repair = Facts {
            mode: Mode::Repair,
            ..WRITING_NM
        };
        let opted_out = Facts {
            opted_out: true,
            ..beaten
        };
        let no_protection = Facts {
            link_keeps_nm_off: false,
            ..refused
        };
        let unwritable = Facts {
            drop_in_is_unwritable: true,
            ..WRITING_NM
        };
        let about_to_retry = Facts {
            refusal_is_ending: true,
            ..refused
        };
        let (drop_in_exists, awaiting_nm) = (false, false);
        for (facts, role, expected) in [
            (WRITING_NM, Resolved, Leave),
            (repair, Repairing, Leave),
            (refused, Repairing, Leave),
            (beaten, Repairing, Leave),
            (unwritable, Repairing, Leave),
            (about_to_retry, Repairing, Wait),
            (opted_out, Following, StandIn),
            (no_protection, Repairing, StandIn),
        ] {
            let policy = link_policy(&facts, role, drop_in_exists, awaiting_nm);
            assert_eq!(policy, expected, "{role} {facts:?}");
        }
    }
}
