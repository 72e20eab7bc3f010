//! What can be seen of a host at one moment.

use std::{fmt, fs, os::unix::fs::MetadataExt, time::SystemTime};

use resolvkeep_lab::file;
use serde::{Deserialize, Serialize};

use super::marks::{self, Parsed};

/// The target of our links, unless that is NetworkManager's runtime file.
pub const HAND_KEPT: &str = "/etc/hand-kept.conf";
/// No link leads here, so nobody but NetworkManager writes it.
pub const NM_NO_STUB: &str = "/run/NetworkManager/no-stub-resolv.conf";

/// A text is `None` where the file is missing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub symlink: Option<String>,
    /// Read through the symlink, if there is one.
    pub text: Option<String>,
    pub hand_kept: Option<String>,
    pub hand_kept_is_roots: bool,
    pub nm_runtime: Option<String>,
    pub nm_wrote_at: Option<SystemTime>,
    pub has_drop_in: bool,
    /// Files of ours beside `/etc/resolv.conf`.
    pub leftovers: Vec<String>,
    pub warnings: Vec<String>,
}

/// The same moment on both hosts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The host with the daemon.
    pub ours: Snapshot,
    /// The host without it.
    pub twin: Snapshot,
}

/// What the hosts must agree on. A missing file counts as an empty one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub link: Option<String>,
    pub text: String,
}

impl Snapshot {
    pub fn take() -> Self {
        let symlink = fs::read_link(file::PATH).ok();
        let nm_wrote_at = fs::metadata(NM_NO_STUB).and_then(|metadata| metadata.modified());
        Self {
            symlink: symlink.map(|target| target.display().to_string()),
            text: fs::read_to_string(file::PATH).ok(),
            hand_kept: fs::read_to_string(HAND_KEPT).ok(),
            hand_kept_is_roots: fs::metadata(HAND_KEPT).is_ok_and(|metadata| metadata.uid() == 0),
            nm_runtime: fs::read_to_string(file::NM_RUNTIME).ok(),
            nm_wrote_at: nm_wrote_at.ok(),
            has_drop_in: file::exists(file::DROP_IN),
            leftovers: leftovers(),
            warnings: warning_codes(),
        }
    }

    pub fn parsed(&self) -> Parsed {
        marks::parse(self.text.as_deref().unwrap_or_default())
    }

    pub fn view(&self) -> View {
        let parsed = self.parsed();
        View {
            link: self.symlink.clone().or(parsed.link),
            text: parsed.theirs,
        }
    }

    /// The text of a link's target, with our lines taken out.
    pub fn target(&self, path: &str) -> Option<String> {
        let text = if path == HAND_KEPT {
            self.hand_kept.as_ref()?
        } else {
            self.nm_runtime.as_ref()?
        };
        Some(marks::parse(text).theirs)
    }

    /// The file links to a target that the daemon is to pin, and needs no stand-in.
    pub fn has_pinnable_target(&self) -> bool {
        self.view().link.as_deref() == Some(HAND_KEPT) && self.hand_kept_is_roots
    }

    pub fn has_pin_in_a_former_target(&self) -> bool {
        let text = self.hand_kept.as_deref().unwrap_or_default();
        self.symlink.as_deref() != Some(HAND_KEPT) && marks::parse(text).needs_release
    }

    pub fn warns_of(&self, code: &str) -> bool {
        self.warnings.iter().any(|warning| warning == code)
    }
}

fn leftovers() -> Vec<String> {
    let entries = fs::read_dir("/etc").into_iter().flatten().flatten();
    entries
        .map(|entry| entry.file_name().display().to_string())
        .filter(|name| name.starts_with(".resolv.conf."))
        .collect()
}

fn warning_codes() -> Vec<String> {
    let status = file::read("/run/resolvkeep/status.json");
    let status: serde_json::Value = serde_json::from_str(&status).unwrap_or_default();
    let warnings = status["warnings"].as_array().into_iter().flatten();
    warnings
        .filter_map(|warning| warning["code"].as_str())
        .map(str::to_owned)
        .collect()
}

impl fmt::Display for Snapshot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(target) = &self.symlink {
            writeln!(formatter, "(a link to {target})")?;
        }
        match &self.text {
            Some(text) => formatter.write_str(text)?,
            None => writeln!(formatter, "(missing)")?,
        }
        if self.has_drop_in {
            writeln!(formatter, "(the drop-in is there)")?;
        }
        if !self.warnings.is_empty() {
            writeln!(formatter, "(warnings: {})", self.warnings.join(", "))?;
        }
        Ok(())
    }
}
