//! `resolvkeep_core::nm_config`.

use std::{
    fmt::Debug,
    path::{Path, PathBuf},
};

use resolvkeep_core::nm_config::{NmBuild, NmConfig, NmSetting};

implements!(NmSetting: Clone, Debug, Eq, PartialEq);

fn nm_setting_fields(value: NmSetting) {
    let NmSetting { value, file } = value;
    let _: String = value;
    let _: PathBuf = file;
}

implements!(NmConfig: Clone, Debug, Default, Eq, PartialEq);

fn nm_config_fields(value: NmConfig) {
    let NmConfig { rc_manager, dns } = value;
    let _: Option<NmSetting> = rc_manager;
    let _: Option<NmSetting> = dns;
}

const _: fn(&mut NmConfig, &Path, &str) = NmConfig::read;
const _: fn(&NmConfig) -> Option<&Path> = NmConfig::opt_out;
const _: for<'a> fn(&'a NmConfig, &Path) -> Option<&'a NmSetting> = NmConfig::beats_drop_in;
const _: fn(&mut NmConfig, &Path, &str, &NmBuild) = NmConfig::read_snippet;
const _: fn(&mut NmConfig, &Path, &str) = NmConfig::read_main;

implements!(NmBuild: Clone, Debug, Default, Eq, PartialEq);

fn nm_build_fields(value: NmBuild) {
    let NmBuild {
        version,
        enable_tag,
    } = value;
    let _: Option<String> = version;
    let _: Option<String> = enable_tag;
}
