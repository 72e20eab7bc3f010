//! Getting the compilers for another architecture.

use std::{path::Path, process::Command};

use anyhow::Context;
use resolvkeep_lab::{
    packages,
    process::{check, output},
};

use super::Target;

/// Fetches what this machine lacks to build for `target`.
pub fn prepare(target: Target) -> anyhow::Result<()> {
    let can_install = target.architecture == "aarch64" && packages::has_program("apt-get");
    if target.linker().is_err() && can_install {
        // Otherwise apt would remove gcc-multilib to make way.
        let debian = "--no-remove gcc-aarch64-linux-gnu libc6-dev-arm64-cross";
        packages::install_tool(debian, "", "aarch64-linux-gnu-gcc")?;
    }
    target.linker()?;

    let triple = target.triple();
    let mut rustc = Command::new("rustc");
    let library = output(rustc.args(["--print", "target-libdir", "--target", &triple]))?;
    if Path::new(&library).exists() {
        return Ok(());
    }
    check(Command::new("rustup").args(["target", "add", &triple]))
        .with_context(|| format!("Rust's standard library for {triple} is missing"))
}
