//! Earlier releases, built from this repository's history by their own `cargo xtask dist`.

use std::path::PathBuf;

use anyhow::Context;

use crate::{
    packages,
    process::{check, shell},
    workspace,
};

pub struct Earlier {
    pub version: &'static str,
    commit: &'static str,
}

pub const V0_1_0: Earlier = Earlier {
    version: "0.1.0",
    commit: "95599636eb3f2bc25049e4d1c678dd5b9310f6d9",
};

impl Earlier {
    /// The folder with its static binary and its RPM. It is built on the first call.
    pub fn dist(&self) -> anyhow::Result<PathBuf> {
        let name = format!("resolvkeep-{}", self.version);
        packages::cached(&name, self.commit, |folder| {
            let work = tempfile::tempdir()?;
            let script = r#"
                git archive --output="$WORK/source.tar" "$COMMIT"
                cd "$WORK"
                tar -xf source.tar
                cargo xtask dist
                cp target/dist/resolvkeep target/dist/*.rpm "$FOLDER""#;
            check(
                shell(script)
                    .env("COMMIT", self.commit)
                    .env("WORK", work.path())
                    .env("FOLDER", folder)
                    .env_remove("CARGO_TARGET_DIR")
                    .current_dir(workspace()),
            )
            .with_context(|| format!("this takes a clone that has commit {}", self.commit))
        })
    }
}
