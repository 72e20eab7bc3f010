//! The page of metrics, read from what `status --format prometheus` would print.

use std::time::Duration;

use anyhow::Context;
use resolvkeep_core::metrics;

use super::{
    full_report::full_report,
    markdown::{code, row},
};

const PREFIX: &str = "resolvkeep_";

pub fn page() -> anyhow::Result<String> {
    let printed = metrics::render(&full_report(), Duration::ZERO);
    let mut rows = String::new();
    for metric in printed.split("# HELP ").skip(1) {
        rows += &metric_row(metric).with_context(|| format!("full_report lacks {metric}"))?;
    }
    Ok(include_str!("metrics.md.in")
        .replace("@PREFIX@", PREFIX)
        .replace("@ROWS@\n", &rows))
}

/// `metric` has a line of help, a line with its type, and its samples. Only those show its labels.
fn metric_row(metric: &str) -> Option<String> {
    let mut lines = metric.lines();
    let (name, help) = lines.next()?.strip_prefix(PREFIX)?.split_once(' ')?;
    let sample = lines.nth(1)?;
    let name_and_labels = match sample.split_once('{') {
        Some((_, labels)) => {
            let pairs = labels.split(',').filter_map(|pair| pair.split_once('='));
            let names = Vec::from_iter(pairs.map(|(label, _)| label));
            format!("{name}{{{}}}", names.join(","))
        }
        None => name.into(),
    };
    Some(row(&[&code(&name_and_labels), help]))
}
