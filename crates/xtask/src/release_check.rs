//! `cargo xtask release-check`: every other way to build the program, which takes too long for CI.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use nix::unistd::{getegid, geteuid};
use resolvkeep_lab::{manual, packages, process::check, sandbox, target_folder};

use crate::{
    dist::{self, SOURCE_NAME, Target},
    installs, scenarios,
};

/// Their binaries are linked to this machine's glibc, so they run on this machine's release alone.
pub const SCENARIOS: &str = "other_builds::";

const OLDEST_RUST: &str = env!("CARGO_PKG_RUST_VERSION");

pub fn run() -> anyhow::Result<()> {
    sandbox::as_root("true")?;
    dist::run()?;
    // Each ends in a long step that uses one core.
    std::thread::scope(|scope| {
        let rpm = scope.spawn(build_source_rpm);
        check_reproducible()?;
        rpm.join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    installs::build(&dist::folder())?;
    let names = scenarios::names(&[SCENARIOS.into()])?;
    ensure!(!names.is_empty(), "no scenario is in {SCENARIOS}");
    check(scenarios::command()?.arg(SCENARIOS))
}

/// The second build has its source, its crates and its target folder in other places. The binary's
/// build id is a hash that covers the debug symbols too.
fn check_reproducible() -> anyhow::Result<()> {
    eprintln!("Building the static binary again, from the source tarball");
    let work = tempfile::tempdir()?;
    let mut tar = Command::new("tar");
    check(tar.arg("-xzf").arg(source_tarball()).current_dir(&work))?;
    let source = work.path().join(SOURCE_NAME);
    let linked = dist::binary::build(&source, &work.path().join("build"), Target::own()?)?;

    let first = dist::folder().join("resolvkeep");
    let second = target_folder().join("resolvkeep-built-again");
    linked.write_stripped(&second)?;
    ensure!(
        fs::read(&first)? == fs::read(&second)?,
        "{} and {} differ",
        first.display(),
        second.display()
    );
    Ok(())
}

/// As a distribution would: with no network, no crates in cargo's home, and flags of its own. It
/// uses the oldest Rust that we state, and leaves the RPM in `target/source-rpm`.
fn build_source_rpm() -> anyhow::Result<()> {
    eprintln!("$ rpmbuild -ta, offline, with Rust {OLDEST_RUST}");
    // For the debug packages. Debian's rpm does not depend on them all.
    for (package, program) in [
        ("elfutils", "eu-strip"),
        ("debugedit", "debugedit"),
        ("cpio", "cpio"),
    ] {
        packages::install_tool(package, package, program)?;
    }
    let rust = packages::programs_from_conda_forge(&format!("rust={OLDEST_RUST}.0"))?;
    let path = format!("{}:{}", rust.display(), env::var("PATH")?);
    let work = tempfile::tempdir()?;
    // The machine's packages are not in an RPM database, hence `--nodeps`. The two macros about
    // debug packages do what Red Hat's do, and Debian's rpmbuild lacks.
    let script = r#"
        rustc --version | grep "^rustc $OLDEST_RUST\."
        printf '%s\n' '%install %{debug_package}\' '%%install\' '%{nil}' '%_debugsource_packages 1' \
            '%build_rustflags -Copt-level=1 -Clink-arg=-Wl,--no-as-needed,-lresolv' >.rpmmacros
        ln -s "$TARBALL" .
        rpmbuild() { CARGO_PROFILE_RELEASE_LTO=off command rpmbuild "$@" --nodeps -D "_topdir $PWD"; }
        eval "$BY_THE_MANUAL" >log 2>&1 || { tail -50 log; exit 1; }
        ls RPMS/*/resolvkeep-debuginfo-* RPMS/*/resolvkeep-debugsource-*
        grep '^test result: ok. [1-9]' log | head -1 | grep .
        rm -rf "$OUT"
        mkdir "$OUT"
        cp RPMS/*/resolvkeep-[0-9]*.rpm "$OUT""#;
    let variable = |name: &str, value: &Path| format!("{name}={}", value.display());
    let mut unshare = sandbox::as_root("unshare")?;
    unshare
        .arg("--net")
        .arg(format!("--setuid={}", geteuid()))
        .arg(format!("--setgid={}", getegid()))
        .args(["env", "-i", &format!("PATH={path}")])
        .arg(format!("OLDEST_RUST={OLDEST_RUST}"))
        .arg(format!(
            "BY_THE_MANUAL={}",
            manual::block("rpm-from-source")
        ))
        .arg(variable("HOME", work.path()))
        .arg(variable("TARBALL", &source_tarball()))
        .arg(variable("OUT", &target_folder().join("source-rpm")))
        .args(["sh", "-ec", script]);
    check(unshare.current_dir(&work)).context("cannot build the RPM from source")
}

fn source_tarball() -> PathBuf {
    dist::folder().join(format!("{SOURCE_NAME}.tar.gz"))
}
