//! Builds the binary in each way that a user can, for the scenarios to try away from the checkout.

use std::path::Path;

use resolvkeep_lab::{
    process::{check, shell},
    target_folder, workspace,
};

/// Fills `git`, `package` and `vendored` in `target/installs`, and removes their sources.
pub fn build(dist: &Path) -> anyhow::Result<()> {
    let (out, work) = (target_folder().join("installs"), tempfile::tempdir()?);
    // The working tree is what counts, committed or not. Cargo's home gets a clone of it.
    let script = r#"
        tar -xzf "$DIST"/*-vendored.tar.gz -C "$WORK"
        cd "$WORK"
        mv resolvkeep-*-vendored vendored
        install() { way=$1; shift; cargo install --quiet --force --debug --root "$OUT/$way" "$@"; }

        mkdir git
        tar -c -C vendored --exclude=./vendor --exclude=./.cargo . | tar -x -C git
        git -C git init -q
        git -C git add .
        git -C git -c user.name=test -c user.email=test@example.org commit -qm test
        install git --locked --git "file://$WORK/git" resolvkeep

        crates='resolvkeep-core resolvkeep-openshift resolvkeep-keeper resolvkeep-host resolvkeep'
        (cd git && cargo package --quiet --no-verify $(printf -- '-p %s ' $crates))
        for crate in $crates; do
            mkdir $crate
            tar -xzf "$CARGO_TARGET_DIR"/package/$crate-[0-9]*.crate -C $crate --strip-components=1
        done
        rm -r "$CARGO_TARGET_DIR"/package
        cp git/Cargo.lock resolvkeep
        install package --path resolvkeep \
            --config "patch.crates-io.resolvkeep-core.path='$WORK/resolvkeep-core'" \
            --config "patch.crates-io.resolvkeep-host.path='$WORK/resolvkeep-host'" \
            --config "patch.crates-io.resolvkeep-keeper.path='$WORK/resolvkeep-keeper'" \
            --config "patch.crates-io.resolvkeep-openshift.path='$WORK/resolvkeep-openshift'"

        cd vendored
        install vendored --locked --offline --path crates/resolvkeep
    "#;
    eprintln!("$ cargo install: from git, from packaged crates and from the vendored source");
    let mut command = shell(script);
    command.envs([("DIST", dist), ("OUT", &out), ("WORK", work.path())]);
    command
        .env("CARGO_TARGET_DIR", out.join("build"))
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    check(command.current_dir(workspace()))
}
