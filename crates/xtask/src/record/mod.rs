//! `cargo xtask record`: fills `tests/released/VERSION`, from which later versions are tested.

pub mod flags;
mod stories;

use std::{fs, path::PathBuf};

use anyhow::ensure;
use resolvkeep_lab::{Host, machine, packages, sh, workspace};

const VERSION: &str = env!("CARGO_PKG_VERSION");

fn folder() -> PathBuf {
    workspace().join("tests/released").join(VERSION)
}

/// Runs outside the lab.
pub fn prepare() -> anyhow::Result<()> {
    ensure!(
        !folder().exists(),
        "{} exists, and a release never changes",
        folder().display()
    );
    ensure!(
        packages::has_program("strace"),
        "strace is missing; it stages the crash"
    );
    machine::base_root()?;
    Ok(())
}

pub fn run() -> anyhow::Result<()> {
    let mut host = Host::new();
    let version = sh("resolvkeep --version");
    ensure!(
        version == format!("resolvkeep {VERSION}"),
        "the binary is {version}, not {VERSION}"
    );

    for (name, story) in stories::ALL {
        eprintln!("Recording {name}");
        let paths = story(&mut host);
        let into = folder().join(name);
        fs::create_dir_all(&into)?;
        sh(&format!(
            "cd /; cp -R --parents {paths} '{}'",
            into.display()
        ));
        host.power_off();
        sh("cd /etc; rm -rf resolv.conf .resolv.conf.* resolvkeep NetworkManager/conf.d");
    }
    fs::write(folder().join("flags.txt"), flags::facts().join("\n") + "\n")?;
    // The lab runs as root, but the checkout may be a user's.
    sh(&format!(
        "chown -R --reference='{}' '{}'",
        workspace().display(),
        folder().display()
    ));
    Ok(())
}
