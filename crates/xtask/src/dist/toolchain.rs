//! Getting the compilers for another architecture.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use resolvkeep_lab::{
    packages,
    process::{check, output},
};

use super::Target;

const OLDEST_RUST: &str = env!("CARGO_PKG_RUST_VERSION");

/// Fetches what this machine lacks to build for `target`, and gives the `rustc` to use.
pub fn prepare(target: Target) -> anyhow::Result<PathBuf> {
    if target == Target::own()? {
        return Ok("rustc".into());
    }
    if target.linker().is_err() && target.architecture == "aarch64" {
        // Otherwise apt would remove gcc-multilib to make way.
        let debian = "--no-remove gcc-aarch64-linux-gnu libc6-dev-arm64-cross";
        if packages::has_program("apt-get") {
            packages::install_tool(debian, "", "aarch64-linux-gnu-gcc")?;
        }
    }
    target.linker()?;

    let triple = target.triple();
    let mut rustc = Command::new("rustc");
    let library = output(rustc.args(["--print", "target-libdir", "--target", &triple]))?;
    let mut rustup = Command::new("rustup");
    if Path::new(&library).exists() || check(rustup.args(["target", "add", &triple])).is_ok() {
        return Ok("rustc".into());
    }
    eprintln!("rustup has no {triple}, so Rust {OLDEST_RUST} from conda-forge builds for it");
    let programs = packages::programs_from_conda_forge_with(
        &format!("rust-std-{triple}={OLDEST_RUST}.0"),
        &[&format!("rust={OLDEST_RUST}.0")],
    )?;
    Ok(programs.join("rustc"))
}
