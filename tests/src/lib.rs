//! The lab: throwaway hosts with real NetworkManager, D-Bus and DHCP.
//!
//! [`scenario`] runs a test again inside private namespaces. There, `/etc`, `/run` and the network
//! are the throwaway host's, so a scenario uses plain file calls and plain `getaddrinfo`.

pub mod daemon;
pub mod dns;
pub mod earlier;
pub mod fault;
pub mod file;
pub mod host;
pub mod limits;
pub mod machine;
pub mod modelled_disk;
pub mod ostree;
pub mod packages;
pub mod power_cut;
pub mod process;
pub mod programs_run;
pub mod reader;
pub mod release;
pub mod router;
pub mod sandbox;

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
    time::{Duration, Instant},
};

pub use daemon::Daemon;
pub use host::Host;
pub use machine::Machine;
pub use process::{Process, run, sh};
pub use reader::Reader;
pub use resolvkeep_static_checks::{manual, workspace};

pub const PIN: &str = "127.0.0.1";
pub const ROUTER: &str = "192.0.2.1";
/// Only the local resolver knows this name.
pub const API_INT: &str = "api-int.cluster.test";
/// Only the router knows this one.
pub const UPSTREAM_NAME: &str = "registry.lab.test";
/// Put before a command, it runs that as an ordinary user.
pub const AS_NOBODY: &str = "setpriv --reuid=65534 --regid=65534 --clear-groups";
/// Names the binary under test. Without it, the lab builds one.
pub const BINARY_VARIABLE: &str = "RESOLVKEEP_BINARY";

/// Far longer than anything takes. It ends a failing test, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(30);

/// Set it before the first host starts, to choose the binary under test.
pub static BINARY: OnceLock<PathBuf> = OnceLock::new();

/// Runs the calling test on a throwaway host. It must be the test's only statement.
pub fn scenario(story: impl FnOnce(&mut Host)) {
    // A name that matches no test also exits with 0, so success takes these words as well.
    const FINISHED: &str = "the scenario ran to its end";
    const INDEPENDENT: &str = "the scenario ran only common tools";
    if sandbox::is_inside() {
        // A machine that has booted hides the source tree.
        manual::blocks();
        let mut host = Host::new();
        let programs = programs_run::Watch::start();
        story(&mut host);
        drop(host);
        if programs.saw_only_common_tools() {
            println!("{INDEPENDENT}");
        }
        println!("{FINISHED}");
        return;
    }
    let thread = std::thread::current();
    let test = thread.name().expect("a test's thread has the test's name");
    let arguments = [test, "--exact", "--include-ignored", "--nocapture"];
    let output = sandbox::launch(&arguments, Command::output).unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains(FINISHED), "{said}");
    if said.contains(INDEPENDENT) {
        programs_run::record_as_independent(test);
    }
}

/// A [`scenario`] that needs a [`Machine`], whose packages must be fetched from outside.
pub fn systemd_scenario(story: impl FnOnce(&mut Host)) {
    machine::own_root().unwrap();
    machine::base_root().unwrap();
    scenario(story);
}

#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    eventually_after(Duration::ZERO, what, holds);
}

/// [`eventually`], for something that the daemon puts off by as much as `delay`.
#[track_caller]
pub fn eventually_after(delay: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < delay + PATIENCE,
            "it never came about that {what}"
        );
        std::thread::sleep(
            (started.elapsed() / 8).clamp(Duration::from_micros(200), PATIENCE / 600),
        );
    }
}

/// Runs a command until it exits with 0. `status` and `doctor` give a server about a second, which
/// a loaded machine can miss.
#[track_caller]
pub fn until_it_passes(mut command: impl FnMut() -> process::Ran) -> process::Ran {
    let started = Instant::now();
    loop {
        let ran = command();
        if ran.code == 0 || started.elapsed() >= PATIENCE {
            return ran.exits(0, "");
        }
        std::thread::sleep(PATIENCE / 600);
    }
}

/// For showing that an event has no effect. It outlasts the daemon's delays of up to 250 ms, but
/// none of its retries: for those, use [`throughout_for`].
#[track_caller]
pub fn throughout(what: &str, holds: impl FnMut() -> bool) {
    throughout_for(Duration::from_millis(600), what, holds);
}

/// For showing that no timer brings something about. `span` must outlast that timer.
#[track_caller]
pub fn throughout_for(span: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while started.elapsed() < span {
        assert!(holds(), "it stopped being true that {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The full count, or a tenth of it where `CI` is set.
pub fn rounds(full: usize) -> usize {
    if std::env::var_os("CI").is_some() {
        full / 10
    } else {
        full
    }
}

pub fn target_folder() -> PathBuf {
    workspace().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// The binary under test: static, as it ships.
pub fn binary() -> &'static Path {
    BINARY.get_or_init(|| match std::env::var_os(BINARY_VARIABLE) {
        Some(path) => path.into(),
        None => build_debug_binary().unwrap(),
    })
}

fn build_debug_binary() -> anyhow::Result<PathBuf> {
    let triple = process::output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    process::check(
        Command::new("cargo")
            .args(["build", "--locked", "--package", "resolvkeep"])
            .args(["--config", "dist/static.toml", "--target", &triple])
            // It would replace the flags of that config.
            .env_remove("RUSTFLAGS")
            .current_dir(workspace()),
    )?;
    Ok(target_folder().join(triple).join("debug/resolvkeep"))
}
