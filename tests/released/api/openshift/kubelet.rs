//! `resolvkeep_openshift::kubelet`.

use resolvkeep_openshift::{Problem, kubelet};

const _: &str = kubelet::SCRIPT;
const _: fn(&str, &str) -> Result<String, Problem> = kubelet::patch;
const _: fn(&str, &str) -> Result<String, Problem> = kubelet::patch_unit;
const _: &str = kubelet::UNIT;
const _: &str = kubelet::TIMEOUT_DROP_IN;
