//! What NetworkManager's config files say about resolv.conf.

mod enable;
mod key_file;

use std::path::{Path, PathBuf};

pub use self::enable::NmBuild;
use crate::{escape::excerpt, role::RcManager};

/// A key's value, and where it was set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NmSetting {
    /// Cut to a line's worth, since findings quote it. NetworkManager knows no longer value.
    pub value: String,
    /// The last file that set it.
    pub file: PathBuf,
}

/// The keys that matter, as they would stand without our drop-in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NmConfig {
    /// `rc-manager=` under `[main]`.
    pub rc_manager: Option<NmSetting>,
    /// `dns=` under `[main]`.
    pub dns: Option<NmSetting>,
    /// `servers=` under `[global-dns-domain-*]`, which takes the place of every connection's.
    pub global_servers: Option<NmSetting>,
}

impl NmConfig {
    /// Takes in a file from a `conf.d` directory, unless its `[.config] enable=` rules `build` out.
    ///
    /// Pass the files in NetworkManager's order: the last one wins.
    pub fn read_snippet(&mut self, file: &Path, text: &str, build: &NmBuild) {
        let condition = key_file::raw_value(text, ".config", "enable");
        if condition.is_none_or(|condition| enable::holds(condition, build)) {
            self.read_main(file, text);
        }
    }

    /// Takes in `NetworkManager.conf`, in which NetworkManager ignores `enable=`.
    pub fn read_main(&mut self, file: &Path, text: &str) {
        for (group, key, setting) in [
            ("main", "rc-manager", &mut self.rc_manager),
            ("main", "dns", &mut self.dns),
            ("global-dns-domain-*", "servers", &mut self.global_servers),
        ] {
            if let Some(value) = key_file::string(text, group, key) {
                *setting = Some(NmSetting {
                    value: excerpt(value.trim_ascii().as_bytes()),
                    file: file.into(),
                });
            }
        }
    }

    /// The file in which someone else told NetworkManager to keep off resolv.conf.
    pub fn opt_out(&self) -> Option<&Path> {
        let dns = self.dns.as_ref().filter(|dns| dns.value == "none");
        let rc_manager = self
            .rc_manager
            .as_ref()
            .filter(|setting| setting.value == "unmanaged");
        dns.or(rc_manager).map(|setting| setting.file.as_path())
    }

    /// What NetworkManager makes of `rc-manager=NAME`. `has_helper` is true if `resolvconf` or
    /// `netconfig` is installed. `None` if the outcome depends on how it was built.
    pub fn effective_rc_manager(&self, name: &str, has_helper: bool) -> Option<RcManager> {
        let is_plain = |dns: &NmSetting| ["default", "dnsmasq"].contains(&dns.value.as_str());
        match name {
            "" | "auto" if has_helper || !self.dns.as_ref().is_none_or(is_plain) => None,
            "" | "auto" => Some(RcManager::Symlink),
            _ => Some(RcManager::parse(name)),
        }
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
            config.read_snippet(Path::new(&index.to_string()), text, &NmBuild::default());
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

    #[test]
    fn only_a_snippet_can_be_disabled() {
        let file = Path::new("a.conf");
        let build = NmBuild {
            version: Some("1.42.4".into()),
            enable_tag: None,
        };
        for (conditions, is_enabled) in [
            ("", true),
            ("enable=nm-version-max:1.20", false),
            ("enable=nm-version-min:1.20", true),
            ("enable=false\nenable=true", true),
            ("enable=true\n[ipv4]\n[.config]\nenable=false", false),
        ] {
            let text = format!("[.config]\n{conditions}\n[main]\ndns=none\\s\n");
            let mut snippet = NmConfig::default();
            snippet.read_snippet(file, &text, &build);
            assert_eq!(snippet.opt_out().is_some(), is_enabled, "{conditions}");
            let mut main = NmConfig::default();
            main.read_main(file, &text);
            assert_eq!(main.opt_out(), Some(file), "{conditions}");
        }
    }

    #[test]
    fn an_rc_manager_beats_the_drop_in_if_it_is_read_later() {
        let drop_in = Path::new("/run/NetworkManager/conf.d/99-resolvkeep.conf");
        for (file, beats) in [
            ("/usr/lib/NetworkManager/conf.d/zz.conf", false),
            ("/run/NetworkManager/conf.d/99-a.conf", false),
            ("/run/NetworkManager/conf.d/99-z.conf", true),
            ("/etc/NetworkManager/NetworkManager.conf", true),
            ("/etc/NetworkManager/conf.d/00.conf", true),
        ] {
            let mut config = NmConfig::default();
            config.read_main(Path::new(file), "[main]\ndns=default");
            assert_eq!(config.beats_drop_in(drop_in), None, "{file}");
            config.read_main(Path::new(file), "[main]\nrc-manager=file");
            assert_eq!(config.beats_drop_in(drop_in).is_some(), beats, "{file}");
        }
    }
}
