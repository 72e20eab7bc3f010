//! Whether the file is a symlink, or a *stand-in* for one.
//!
//! Where we may not pin a link's target, a regular file takes the link's place while we run. A mark
//! in its text names the target.
//!
//! The link must survive whatever it would have survived without us. A write in place and a write
//! by NetworkManager would have gone through it or past it. A rename or an `rm` would have ended it.

mod saved;
mod target;

use resolvkeep_core::{
    escape::excerpt,
    finding::{Code, Finding},
    observed::{AtPath, Identity, LinkEnd, NewFile, Observation, ObservedLink, RegularFile, Stamp},
    settings::{Mode, Settings},
    text::{self, Origin},
};

pub use self::{saved::SavedLink, target::PinnedTarget};

const END_THE_MOUNT: &str = "end the processes that have that mount in their /proc/PID/mountinfo";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// We have not seen the file yet, and so go by its mark.
    Unexamined,
    None,
    /// The link stays, and we keep its target as if that were the file.
    PinnedThrough,
    Real,
    StandIn(Identity),
    /// NetworkManager has put its own file in place of the stand-in.
    Overwritten(Identity),
    /// Someone has replaced the link or its stand-in by a file that still has the mark.
    Ended,
}

impl Link {
    /// The state after a look. `nm_may_write` is false while NetworkManager is known to keep off.
    pub fn after(self, observation: &Observation, nm_may_write: bool) -> Self {
        match &observation.file {
            Err(_) => self,
            Ok(_) if observation.target.is_some() => Self::PinnedThrough,
            Ok(AtPath::Missing) => Self::None,
            Ok(AtPath::Symlink { .. }) => Self::Real,
            Ok(AtPath::Regular(file)) => {
                self.after_regular_file(file, observation.saved_link.is_some(), nm_may_write)
            }
        }
    }

    fn after_regular_file(self, file: &RegularFile, is_saved: bool, nm_may_write: bool) -> Self {
        let bytes = &file.content.bytes;
        let identity = file.content.stamp.identity();
        let has_mark = Origin::read(bytes).link.is_some();
        let is_nms_file = || {
            is_saved
                && nm_may_write
                && text::has_networkmanager_header(bytes)
                && !text::has_our_pin(bytes)
        };
        match self {
            Self::StandIn(known) if known == identity => {
                // An admin who deletes that one line takes the file over. A service cannot.
                if file.is_trusted && !has_mark && text::has_our_pin(bytes) {
                    Self::None
                } else {
                    self
                }
            }
            Self::Overwritten(known) if known == identity && is_nms_file() => self,
            Self::Overwritten(known) if known == identity => Self::StandIn(identity),
            // A service may write its stand-in, so neither a mark nor the lack of one tells anything.
            Self::Unexamined if is_saved && !file.is_trusted && file.has_right_access => {
                Self::StandIn(identity)
            }
            Self::Unexamined
            | Self::PinnedThrough
            | Self::Real
            | Self::StandIn(_)
            | Self::Overwritten(_)
                if !has_mark && is_nms_file() =>
            {
                Self::Overwritten(identity)
            }
            _ if !has_mark => Self::None,
            // Another user could have written the mark, so it needs a trusted file or the saved link.
            Self::Unexamined if file.is_trusted || is_saved => Self::StandIn(identity),
            // We did not make this file. An editor or a backup has brought the mark along.
            _ => Self::Ended,
        }
    }

    pub fn after_our_write(self, new: &NewFile, stamp: Stamp) -> Self {
        match new {
            _ if self == Self::PinnedThrough => self,
            NewFile::Symlink(_) => Self::Real,
            NewFile::Text(text) if Origin::read(text).link.is_some() => {
                Self::StandIn(stamp.identity())
            }
            NewFile::Text(_) => Self::None,
        }
    }

    /// The link that the file is, or stands in for.
    pub fn current(self, observation: &Observation) -> Option<&ObservedLink> {
        match self {
            Self::Real | Self::StandIn(_) | Self::Overwritten(_) => observation.link.as_ref(),
            Self::Unexamined | Self::None | Self::PinnedThrough | Self::Ended => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Unexamined => "unexamined",
            Self::None => "none",
            Self::PinnedThrough => "pinned through",
            Self::Real => "real",
            Self::StandIn(_) => "stood in for",
            Self::Overwritten(_) => "overwritten by NetworkManager",
            Self::Ended => "ended",
        }
    }

    pub fn is_stood_in_for(self) -> bool {
        matches!(self, Self::StandIn(_) | Self::Overwritten(_))
    }

    pub fn is_overwritten(self) -> bool {
        matches!(self, Self::Overwritten(_))
    }
}

/// Like [`Link::current`], for a command that has only this one look and must go by the mark.
pub fn by_appearance(observation: &Observation) -> Option<&ObservedLink> {
    let may_be_link = observation
        .regular_file()
        .is_none_or(|file| Origin::read(&file.content.bytes).link.is_some());
    observation.link.as_ref().filter(|_| may_be_link)
}

pub fn unread_target(link: &ObservedLink) -> Option<Finding> {
    match &link.end {
        LinkEnd::Unread(finding) if !link.is_resolveds => Some(finding.clone()),
        _ => None,
    }
}

/// Returns true if only a mount keeps a link and its stand-in from changing places.
pub fn awaits_unmount(observation: &Observation) -> bool {
    observation.link.as_ref().is_some_and(|link| {
        let would_change = if observation.is_symlink() {
            !link.is_resolveds
        } else {
            link.has_pinnable_target || link.is_resolveds
        };
        link.is_mounted_over && would_change
    })
}

pub fn stand_in_stays(settings: &Settings, link: &ObservedLink) -> Finding {
    let path = settings.resolv_conf.display();
    let target = excerpt(link.target.as_os_str().as_encoded_bytes());
    let evidence = format!(
        "another namespace has mounted its own file over {path}, so the symlink to {target} cannot come back yet"
    );
    let cure = format!("{END_THE_MOUNT}, and then run `resolvkeep release`");
    Finding::new(Code::MountPoint, evidence, cure)
}

pub fn left_alone(settings: &Settings, link: &ObservedLink) -> Finding {
    let path = settings.resolv_conf.display();
    let target = excerpt(link.target.as_os_str().as_encoded_bytes());
    if link.is_mounted_over && settings.mode != Mode::Repair {
        let evidence = format!(
            "{path} is a symlink to {target}, over which another namespace has mounted its own file"
        );
        let cure =
            format!("{END_THE_MOUNT}, or point the symlink at a file that only root can change");
        return Finding::new(Code::LinkLeftAlone, evidence, cure);
    }
    let evidence = format!("{path} is a symlink to {target}, which is no file that we may write");
    let cure = match settings.mode {
        Mode::Repair => {
            "set `mode = \"auto\"`, or point the symlink at a file that only root can change"
        }
        _ => {
            "let the daemon replace it with a regular file while it runs, or point the symlink at a file that only root can change"
        }
    };
    Finding::new(Code::LinkLeftAlone, evidence, cure)
}
