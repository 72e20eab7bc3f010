//! `resolvkeep_openshift::machine_config`.

use resolvkeep_openshift::{ignition::Config, machine_config::MachineConfig};

implements!(MachineConfig);

const _: fn(&str, Config) -> MachineConfig = MachineConfig::new;
const _: fn(&MachineConfig) -> String = MachineConfig::to_json;
const _: fn(&MachineConfig) -> String = MachineConfig::to_yaml;
