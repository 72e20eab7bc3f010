//! `write-metrics`: the metrics of `status`, as a file for node_exporter.

use std::{
    fs::File,
    io,
    os::{fd::AsRawFd, unix::fs::OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use nix::libc::{O_DIRECTORY, O_NOFOLLOW};
use resolvkeep_core::metrics::FILE_NAME;
use resolvkeep_host::{config::ConfigSources, file::writer};

use crate::inspect::{EffectiveSettings, status};

/// It writes to each of `directories` that exists. A sick host is no error here: the metrics tell of it.
pub fn write(sources: &ConfigSources, directories: &[PathBuf]) -> anyhow::Result<()> {
    let present = Vec::from_iter(directories.iter().filter(|directory| directory.exists()));
    ensure!(
        !present.is_empty(),
        "node_exporter's textfile directory is none of {directories:?}: see `systemctl cat resolvkeep-metrics`"
    );
    let report = status::examine(sources, &EffectiveSettings::find(sources))?;
    let text = status::as_metrics(&report);
    for directory in present {
        write_in(directory, &text)
            .with_context(|| format!("cannot write the metrics in {}", directory.display()))?;
    }
    Ok(())
}

/// node_exporter's user may own the parent, and must not send root elsewhere by a symlink.
fn write_in(directory: &Path, text: &str) -> io::Result<()> {
    let held = File::options()
        .read(true)
        .custom_flags(O_DIRECTORY | O_NOFOLLOW)
        .open(directory)?;
    let path = format!("/proc/self/fd/{}/{FILE_NAME}", held.as_raw_fd());
    writer::publish(
        path.as_ref(),
        text.as_bytes(),
        0o644,
        writer::Lifetime::ThisBoot,
    )?;
    Ok(())
}
