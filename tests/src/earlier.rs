//! Earlier releases, built from this repository's history and packed by their own RPM spec.

use std::path::PathBuf;

use anyhow::Context;

use crate::{
    packages,
    process::{check, shell},
    target_folder, workspace,
};

pub struct Earlier {
    pub version: &'static str,
    commit: &'static str,
    /// A script that copies the release's files from its source into `$USR`, as its tarball had them.
    /// The binary is `$BINARY`.
    lay_out: &'static str,
}

pub const V0_1_0: Earlier = Earlier {
    version: "0.1.0",
    commit: "95599636eb3f2bc25049e4d1c678dd5b9310f6d9",
    lay_out: r#"
        put() { folder=$USR/$1; shift; mkdir -p "$folder"; cp -R "$@" "$folder"; }
        put lib/systemd/system systemd/*.service
        put share/doc/resolvkeep README.md LICENSE docs dist/config.toml dist/cluster-node
        put share/man/man8 dist/man/resolvkeep.8
        put share/man/man5 dist/man/resolvkeep.toml.5
        put share/fish/vendor_completions.d dist/completions/resolvkeep.fish
        put share/zsh/site-functions dist/completions/_resolvkeep
        install -Dm644 dist/completions/resolvkeep.bash "$USR/share/bash-completion/completions/resolvkeep"
    "#,
};

pub const V0_2_0: Earlier = Earlier {
    version: "0.2.0",
    commit: "549cf0778608f0c17ace827cb52cefc95c7c769f",
    lay_out: r#"sh dist/lay-out.sh "$USR" "$BINARY""#,
};

pub fn build_all() -> anyhow::Result<()> {
    for earlier in [V0_1_0, V0_2_0] {
        earlier.dist()?;
    }
    Ok(())
}

impl Earlier {
    /// The folder with its static binary and its RPM. It is built on the first call, and not
    /// optimised, which would take minutes.
    pub fn dist(&self) -> anyhow::Result<PathBuf> {
        let name = format!("resolvkeep-{}", self.version);
        packages::cached(&name, (self.commit, self.lay_out), |folder| {
            packages::install_tool("rpm", "rpm-build", "rpmbuild")?;
            let work = tempfile::tempdir()?;
            let script = r#"
                git archive --output="$WORK/source.tar" "$COMMIT"
                static=$PWD/dist/static.toml
                cd "$WORK"
                tar -xf source.tar
                triple=$(rustc --print host-tuple)
                export BINARY=$WORK/binary
                # The versions share most of their dependencies, so they take turns in one folder.
                mkdir -p "$CARGO_TARGET_DIR"
                (
                    flock 9
                    CARGO_INCREMENTAL=0 cargo build --quiet --locked --package resolvkeep \
                        --config "$static" --target "$triple"
                    strip -o "$BINARY" "$CARGO_TARGET_DIR/$triple/debug/resolvkeep"
                ) 9>"$CARGO_TARGET_DIR/turn"

                umask 022
                export USR=resolvkeep-$VERSION-$(uname -m)
                install -D "$BINARY" "$USR/bin/resolvkeep"
                sh -ec "$LAY_OUT"
                tar -czf "$USR.tar.gz" --mode=a+rX,go-w "$USR"
                # Today's RPM must count as newer, also while it has the same version.
                sed -i 's/^Release:.*/Release: 0/' dist/resolvkeep.spec
                rpmbuild --quiet -bb dist/resolvkeep.spec --with static \
                    -D "resolvkeep_version $VERSION" -D "_topdir $WORK/rpm" -D "_sourcedir $WORK"
                cp "$USR/bin/resolvkeep" rpm/RPMS/*/*.rpm "$FOLDER""#;
            check(
                shell(script)
                    .env("COMMIT", self.commit)
                    .env("VERSION", self.version)
                    .env("LAY_OUT", self.lay_out)
                    .env("WORK", work.path())
                    .env("FOLDER", folder)
                    .env("CARGO_TARGET_DIR", target_folder().join("earlier"))
                    // It would replace the flags of the static config.
                    .env_remove("RUSTFLAGS")
                    .current_dir(workspace()),
            )
            .with_context(|| format!("this takes a clone that has commit {}", self.commit))
        })
    }
}
