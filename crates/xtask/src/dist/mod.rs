//! `cargo xtask dist`: everything that a release ships, in `target/dist`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use resolvkeep_lab::{
    build_static, packages,
    process::{check, shell},
    target_folder, workspace,
};

const LARGEST_BINARY: u64 = 7_000_000;
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each file of the tarball, which is laid out like `/usr`.
const LAYOUT: [(&str, &str); 9] = [
    (
        "systemd/resolvkeep.service systemd/resolvkeep-wait.service",
        "lib/systemd/system/",
    ),
    (
        "systemd/resolvkeep-fallback.service systemd/resolvkeep-dispatch.service",
        "lib/systemd/system/",
    ),
    (
        "README.md ARCHITECTURE.md SECURITY.md LICENSE docs dist/config.toml dist/ansible dist/cluster-node",
        "share/doc/resolvkeep/",
    ),
    ("dist/man/resolvkeep.8", "share/man/man8/"),
    ("dist/man/resolvkeep.toml.5", "share/man/man5/"),
    (
        "dist/completions/resolvkeep.bash",
        "share/bash-completion/completions/resolvkeep",
    ),
    (
        "dist/completions/resolvkeep.fish",
        "share/fish/vendor_completions.d/",
    ),
    ("dist/completions/_resolvkeep", "share/zsh/site-functions/"),
    ("\"$BINARY\"", "bin/"),
];

pub fn folder() -> PathBuf {
    target_folder().join("dist")
}

/// Gives the folder that it filled.
pub fn run() -> anyhow::Result<PathBuf> {
    let binary = build_static("release")?;
    let size = fs::metadata(&binary)?.len();
    ensure!(
        size <= LARGEST_BINARY,
        "the binary has {size} bytes, and may have {LARGEST_BINARY}"
    );
    packages::install_tool("rpm", "rpm-build", "rpmbuild")?;

    let (out, work) = (folder(), tempfile::tempdir()?);
    let sh = |script: &str| {
        let mut command = shell(&format!("umask 022\n{script}"));
        let variables: [(_, &Path); 3] =
            [("BINARY", &binary), ("OUT", &out), ("WORK", work.path())];
        check(command.envs(variables).current_dir(workspace()))
    };
    sh(r#"rm -rf "$OUT"; mkdir -p "$OUT"; cp "$BINARY" "$OUT""#)?;

    let name = format!("resolvkeep-{VERSION}-{}", std::env::consts::ARCH);
    for (sources, place) in LAYOUT {
        sh(&format!(
            r#"to="$WORK/{name}/{place}"; mkdir -p "${{to%/*}}"; cp -R {sources} "$to""#
        ))?;
    }
    sh(&pack(&name))?;
    sh(&format!(
        r#"rpmbuild --quiet -bb dist/resolvkeep.spec -D "_topdir $WORK/rpm" -D "_sourcedir $OUT" \
             -D "resolvkeep_version {VERSION}" -D "_buildhost localhost"
           cp "$WORK"/rpm/RPMS/*/*.rpm "$OUT""#
    ))?;

    let name = format!("resolvkeep-{VERSION}-vendored");
    sh(&format!(
        r#"mkdir "$WORK/{name}"
           cp -R Cargo.lock .cargo ./*.toml ./*.md LICENSE crates dist docs systemd tests "$WORK/{name}"
           cd "$WORK/{name}"
           cargo vendor --locked 2>vendor.log >>.cargo/config.toml || {{ cat vendor.log; exit 1; }}
           rm vendor.log"#
    ))?;
    sh(&pack(&name))?;
    sh(r#"cd "$OUT"; sha256sum resolvkeep* >SHA256SUMS; ls -l"#)?;
    Ok(out)
}

fn pack(name: &str) -> String {
    format!(
        r#"chmod -R a+rX,go-w "$WORK/{name}"
           tar -czf "$OUT/{name}.tar.gz" -C "$WORK" --sort=name --owner=0 --group=0 {name}"#
    )
}
