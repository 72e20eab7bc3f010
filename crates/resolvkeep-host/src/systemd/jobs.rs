//! The jobs that systemd has queued, and which of them wait for which.

use std::collections::BTreeSet;

use super::{property, systemctl};

/// The units that have a job.
pub fn pending() -> anyhow::Result<BTreeSet<String>> {
    let table = systemctl(&["list-jobs", "--no-legend", "--full"])?;
    let unit_in = |row: &str| row.split_whitespace().nth(1).map(str::to_owned);
    Ok(table.lines().filter_map(unit_in).collect())
}

/// Whether the job of `unit` cannot run before that of `other`, directly or through other jobs.
pub fn waits_for(unit: &str, other: &str, pending: &BTreeSet<String>) -> anyhow::Result<bool> {
    let mut seen = BTreeSet::new();
    let mut unvisited = vec![unit.to_owned()];
    while let Some(unit) = unvisited.pop() {
        if !pending.contains(&unit) || !seen.insert(unit.clone()) {
            continue;
        }
        let after = property(&unit, "After")?;
        if after.split_whitespace().any(|earlier| earlier == other) {
            return Ok(true);
        }
        unvisited.extend(after.split_whitespace().map(str::to_owned));
    }
    Ok(false)
}
