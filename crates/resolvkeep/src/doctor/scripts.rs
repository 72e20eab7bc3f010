//! OpenShift's dispatcher scripts, which write the file too.

use std::{os::unix::fs::MetadataExt, path::Path};

use resolvkeep_core::{
    finding::{Code, Finding},
    settings::{Mode, Settings},
    status::Snapshot,
};
use resolvkeep_openshift::{
    NODE_SCRIPT, OLD_SCRIPT, SINGLE_NODE_SCRIPT,
    prepender::{prependers_drop_in, prependers_unit},
};

pub fn examine(settings: &Settings, daemon: Option<&Snapshot>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if script_size(OLD_SCRIPT).is_some_and(|size| size > 0) {
        let evidence = format!("{OLD_SCRIPT} is still installed");
        let cure = "run `resolvkeep install`, which retires it";
        findings.push(Finding::new(Code::OldScript, evidence, cure));
    }
    // That script has other jobs. From OpenShift 4.14, kubelet waits for a flag that only it makes.
    if script_size(NODE_SCRIPT) == Some(0) {
        let evidence = format!("{NODE_SCRIPT} is empty, and kubelet may wait for it for ever");
        let cure = "restore it: delete the MachineConfig that empties it, before the node reboots";
        findings.push(Finding::new(Code::NodeScriptEmpty, evidence, cure));
    }
    // With no daemon, a node's script is all that keeps its file, unless our pin is another.
    if daemon.is_some() || !settings.pins_node_ip() {
        findings.extend(competitors(settings));
    }
    findings
}

fn competitors(settings: &Settings) -> Vec<Finding> {
    let can_stand_down = Path::new(&prependers_unit()).exists();
    let stands_down = can_stand_down
        && Path::new(&prependers_drop_in()).exists()
        && settings.mode != Mode::Repair;
    let for_a_node = if can_stand_down {
        "roll out `resolvkeep machineconfig`, with which the script stands down"
    } else {
        "before OpenShift 4.12 it cannot stand down, and must stay: set `nameservers = [\"node-ip\"]` \
         and ignore this warning, or run `resolvkeep uninstall`"
    };
    let for_a_single_node = "take the script out of its MachineConfig, and set `nameservers = \
                             [\"node-ip\"]`, `mode = \"follow\"` and `search`; or run `resolvkeep uninstall`";
    let mut findings = Vec::new();
    for (script, is_at_work, cure) in [
        (NODE_SCRIPT, !stands_down, for_a_node),
        (SINGLE_NODE_SCRIPT, true, for_a_single_node),
    ] {
        if is_at_work && is_run_by_networkmanager(script) {
            let evidence =
                format!("{script} writes the file too, to put the node's own address first");
            findings.push(Finding::new(Code::NodeScriptCompetes, evidence, cure));
        }
    }
    findings
}

fn is_run_by_networkmanager(script: &str) -> bool {
    std::fs::metadata(script).is_ok_and(|metadata| {
        metadata.is_file() && metadata.len() > 0 && metadata.mode() & 0o100 != 0
    })
}

/// A link to `/dev/null` has size 0 too.
fn script_size(path: &str) -> Option<u64> {
    let metadata = std::fs::metadata(path).ok()?;
    if metadata.is_dir() {
        None
    } else {
        Some(metadata.len())
    }
}
