//! Building the static binary, so that it is the same wherever it is built.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::Context;
use resolvkeep_lab::process::{check, output};
use serde::Deserialize;

use super::Target;

/// The binary as the linker left it, with its debug symbols.
pub struct Linked {
    path: PathBuf,
    target: Target,
}

/// Builds the workspace in `source`, with `build_folder` as cargo's target folder.
pub fn build(source: &Path, build_folder: &Path, target: Target) -> anyhow::Result<Linked> {
    let triple = target.triple();
    let remaps = serde_json::to_string(&path_remaps(source, build_folder)?)?;
    check(
        Command::new("cargo")
            .args(["build", "--locked", "--release", "--package", "resolvkeep"])
            .args(["--config", "dist/static.toml", "--target", &triple])
            .args(["--config", &format!("target.{triple}.rustflags={remaps}")])
            .env("CARGO_TARGET_DIR", build_folder)
            .env(target.linker_variable(), target.linker()?)
            // Either would replace the flags of both configs.
            .env_remove("RUSTFLAGS")
            .env_remove("CARGO_ENCODED_RUSTFLAGS")
            .current_dir(source),
    )?;
    let path = build_folder.join(triple).join("release/resolvkeep");
    Ok(Linked { path, target })
}

impl Linked {
    pub fn write_stripped(&self, path: &Path) -> anyhow::Result<()> {
        self.copy("--strip-all", path)
    }

    /// Puts the symbols where gdb looks for them, if `usr` is `/usr`.
    pub fn write_symbols(&self, usr: &Path) -> anyhow::Result<()> {
        let mut readelf = Command::new("readelf");
        let notes = output(readelf.env("LC_ALL", "C").arg("--notes").arg(&self.path))?;
        let build_id = notes
            .lines()
            .find_map(|line| line.trim().strip_prefix("Build ID: "));
        let (head, tail) = build_id.context("the binary has no build id")?.split_at(2);
        let folder = usr.join("lib/debug/.build-id").join(head);
        fs::create_dir_all(&folder)?;
        self.copy("--only-keep-debug", &folder.join(format!("{tail}.debug")))
    }

    fn copy(&self, objcopy_flag: &str, destination: &Path) -> anyhow::Result<()> {
        let mut objcopy = Command::new(self.target.objcopy()?);
        check(objcopy.arg(objcopy_flag).args([&self.path, destination]))
    }
}

/// Panic messages and debug symbols hold paths. These flags give each a name that does not depend
/// on the machine. Where several fit a path, rustc takes the last.
fn path_remaps(source: &Path, build_folder: &Path) -> anyhow::Result<Vec<String>> {
    let remap = |from: &Path, to: &str| format!("--remap-path-prefix={}={to}", from.display());
    let mut remaps = vec![remap(source, "."), remap(build_folder, "target")];
    for folder in folders_of_crates(source)? {
        remaps.push(remap(&folder, "vendor"));
    }
    // Where the component rust-src is installed, rustc uses its path in place of this one.
    let sysroot = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let version = output(Command::new("rustc").arg("-vV"))?;
    let commit = version
        .lines()
        .find_map(|line| line.strip_prefix("commit-hash: "));
    remaps.push(remap(
        &Path::new(&sysroot).join("lib/rustlib/src/rust"),
        &format!("/rustc/{}", commit.context("rustc names no commit")?),
    ));
    Ok(remaps)
}

/// Where cargo has other people's crates: in its home, or in the source tarball's `vendor`.
fn folders_of_crates(source: &Path) -> anyhow::Result<BTreeSet<PathBuf>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        /// Our own crates have none.
        source: Option<String>,
        manifest_path: PathBuf,
    }

    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--quiet", "--locked", "--format-version=1"]);
    let metadata: Metadata = serde_json::from_str(&output(cargo.current_dir(source))?)?;
    let mut folders = BTreeSet::new();
    for package in metadata.packages {
        if package.source.is_some() {
            let above_the_crate = package.manifest_path.ancestors().nth(2);
            folders.extend(above_the_crate.map(Path::to_owned));
        }
    }
    Ok(folders)
}
