//! `resolvkeep_core::status`.

use std::{fmt::Debug, path::PathBuf};

use resolvkeep_core::{
    finding::Finding,
    role::Role,
    status::{Process, Report, Snapshot},
};
use serde::{Serialize, de::DeserializeOwned};

implements!(Process: Clone, Copy, Debug, DeserializeOwned, Eq, PartialEq, Serialize);

fn process_fields(value: Process) {
    let Process { pid, started } = value;
    let _: u32 = pid;
    let _: u64 = started;
}

implements!(Snapshot: Clone, Debug, DeserializeOwned, Eq, PartialEq, Serialize);

fn snapshot_fields(value: Snapshot) {
    let Snapshot {
        version,
        process,
        resolv_conf,
        settings,
        role,
        reason,
        writes,
        repairs,
        warnings,
    } = value;
    let _: String = version;
    let _: Process = process;
    let _: PathBuf = resolv_conf;
    let _: String = settings;
    let _: Role = role;
    let _: String = reason;
    let _: u64 = writes;
    let _: u64 = repairs;
    let _: Vec<Finding> = warnings;
}

implements!(Report: Clone, Debug, Eq, PartialEq, Serialize);

fn report_fields(value: Report) {
    let Report {
        running,
        pid,
        version,
        role,
        reason,
        resolv_conf,
        in_order,
        pins,
        nameservers,
        upstreams,
        writes,
        repairs,
        warnings,
    } = value;
    let _: bool = running;
    let _: Option<u32> = pid;
    let _: Option<String> = version;
    let _: Option<Role> = role;
    let _: Option<String> = reason;
    let _: String = resolv_conf;
    let _: bool = in_order;
    let _: Vec<String> = pins;
    let _: Vec<String> = nameservers;
    let _: Vec<String> = upstreams;
    let _: u64 = writes;
    let _: u64 = repairs;
    let _: Vec<Finding> = warnings;
}

const _: fn(&Report) -> String = Report::text;
const _: fn(&Report) -> String = Report::prometheus;
