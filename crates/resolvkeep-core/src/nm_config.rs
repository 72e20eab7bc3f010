//! What NetworkManager's config files say about resolv.conf.

use std::path::{Path, PathBuf};

use crate::escape::excerpt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NmSetting {
    /// Cut to a line's worth, since findings quote it. NetworkManager knows no longer value.
    pub value: String,
    pub file: PathBuf,
}

/// The two keys that matter, as they would stand without our drop-in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NmConfig {
    pub rc_manager: Option<NmSetting>,
    pub dns: Option<NmSetting>,
}

impl NmConfig {
    /// Takes in the next file, in NetworkManager's order: the last one wins.
    pub fn read(&mut self, file: &Path, text: &str) {
        let mut section = "";
        let mut found = self.clone();
        for line in text.lines().map(str::trim) {
            if let Some(name) = line
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
            {
                section = name;
            }
            let Some((key, value)) = line.split_once('=') else {
                continue;
            };
            let setting = || {
                Some(NmSetting {
                    value: excerpt(value.trim().as_bytes()),
                    file: file.into(),
                })
            };
            match (section, key.trim(), value.trim()) {
                ("main", "rc-manager", _) => found.rc_manager = setting(),
                ("main", "dns", _) => found.dns = setting(),
                (".config", "enable", "false" | "no" | "off" | "0") => return,
                _ => {}
            }
        }
        *self = found;
    }

    /// The file in which someone else told NetworkManager to keep off resolv.conf.
    pub fn opt_out(&self) -> Option<&Path> {
        let dns = self.dns.as_ref().filter(|it| it.value == "none");
        let rc_manager = self
            .rc_manager
            .as_ref()
            .filter(|it| it.value == "unmanaged");
        dns.or(rc_manager).map(|setting| setting.file.as_path())
    }

    /// The file whose `rc-manager` NetworkManager reads after our drop-in's.
    pub fn beats_drop_in(&self, drop_in: &Path) -> Option<&NmSetting> {
        self.rc_manager.as_ref().filter(|setting| {
            let later_beside_it =
                setting.file.parent() == drop_in.parent() && *setting.file > *drop_in;
            setting.file.starts_with("/etc") || later_beside_it
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opt_out(files: &[&str]) -> Option<PathBuf> {
        let mut config = NmConfig::default();
        for (index, text) in files.iter().enumerate() {
            config.read(Path::new(&index.to_string()), text);
        }
        config.opt_out().map(Path::to_owned)
    }

    #[test]
    fn the_last_enabled_file_decides() {
        let none = "[main]\r\n dns = none \r\n";
        assert_eq!(opt_out(&[none]), Some("0".into()));
        assert_eq!(opt_out(&[none, "[main]\ndns=default"]), None);
        assert_eq!(
            opt_out(&["", "[main]\nrc-manager=unmanaged"]),
            Some("1".into())
        );
        assert_eq!(opt_out(&["[main]\n#dns=none\n[ipv4]\ndns=none"]), None);
        assert_eq!(
            opt_out(&["[main]\ndns=none\n[.config]\nenable=false"]),
            None
        );
    }
}
