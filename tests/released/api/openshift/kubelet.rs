//! `resolvkeep_openshift::kubelet`.

use resolvkeep_openshift::{Problem, kubelet};

const _: &str = kubelet::SCRIPT;
const _: fn(&str, &str) -> Result<String, Problem> = kubelet::patch;
