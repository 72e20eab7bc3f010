//! Private mount, network, pid, cgroup and host-name namespaces. Ending their first process ends them.

use std::{
    env, fs, io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::ensure;
use nix::mount::{MsFlags, mount};

use crate::{
    file::put,
    limits, packages,
    process::check,
    release::{self, Release},
};

pub const SCRATCH: &str = "RESOLVKEEP_LAB_SCRATCH";
const OVERLAY: &str = "RESOLVKEEP_LAB_OVERLAY";
const OUTER_NAMESPACES: &str = "RESOLVKEEP_LAB_OUTER_NAMESPACES";

pub fn is_inside() -> bool {
    env::var_os(SCRATCH).is_some()
}

/// A folder on disk that goes when the host does.
pub fn scratch() -> PathBuf {
    env::var_os(SCRATCH)
        .expect("this belongs inside a scenario")
        .into()
}

pub fn as_root(program: &str) -> anyhow::Result<Command> {
    if nix::unistd::geteuid().is_root() {
        return Ok(Command::new(program));
    }
    let may_sudo = Command::new("sudo")
        .args(["-n", "true"])
        .stderr(Stdio::null())
        .status();
    ensure!(
        may_sudo.is_ok_and(|status| status.success()),
        "the lab needs root to mount and boot its hosts: run `sudo -v` first, or run as root"
    );
    let mut sudo = Command::new("sudo");
    sudo.args(["-n", program]);
    Ok(sudo)
}

/// Starts this program again with `arguments`, inside new namespaces.
pub fn launch<T>(
    arguments: &[&str],
    start: fn(&mut Command) -> io::Result<T>,
) -> anyhow::Result<T> {
    launch_for_at_most("20m", arguments, start)
}

/// Like [`launch`], for work that may take longer. `time` is as `timeout` takes it.
pub fn launch_for_at_most<T>(
    time: &str,
    arguments: &[&str],
    start: fn(&mut Command) -> io::Result<T>,
) -> anyhow::Result<T> {
    let overlay = match Release::chosen() {
        Some(release) => release.root().map(|_| None)?,
        None => packages::for_host()?,
    };
    let scratch = tempfile::Builder::new()
        .prefix("resolvkeep-lab-")
        .tempdir_in("/var/tmp")?;
    fs::set_permissions(&scratch, fs::Permissions::from_mode(0o755))?;
    let name = scratch.path().file_name().unwrap_or_default();
    let mut command = limited_and_as_root(&name.to_string_lossy());
    let path = format!(
        "{}/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        scratch.path().display()
    );
    let variables = [
        (SCRATCH, Some(scratch.path().into())),
        (OVERLAY, overlay),
        (OUTER_NAMESPACES, Some(namespaces().join(" ").into())),
        (crate::BINARY_VARIABLE, Some(crate::binary().into())),
        ("CARGO_TARGET_DIR", Some(crate::target_folder())),
        (
            release::VARIABLE,
            Release::chosen().map(|release| release.name.into()),
        ),
        ("CI", env::var_os("CI").map(PathBuf::from)),
        ("PATH", Some(path.into())),
    ];
    command.args(["env", "-i"]).stdin(Stdio::null());
    command.args(
        variables
            .iter()
            .filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?.display()))),
    );
    command.args(["timeout", "--foreground", "-sKILL", time]);
    command.args(["setpriv", "--bounding-set", limits::DROPPED_CAPABILITIES]);
    command.args(["--inh-caps", limits::DROPPED_CAPABILITIES]);
    command.args([
        "unshare", "--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup",
    ]);
    command
        .args(["--fork", "--kill-child", "--mount-proc"])
        .arg(env::current_exe()?)
        .args(arguments);
    let result = start(&mut command)?;
    if let Ok(mut rm) = as_root("rm") {
        check(rm.args(["-rf", "--one-file-system"]).arg(scratch.path()))?;
    }
    Ok(result)
}

/// Runs its further arguments as a command, in a capped cgroup of this name.
fn limited_and_as_root(cgroup_name: &str) -> Command {
    let (mut shell, become_root) = match as_root("sh") {
        Ok(shell) => (shell, &[][..]),
        // Enough for the demo, though not for every test.
        Err(_) => (
            Command::new("sh"),
            &["unshare", "--user", "--map-root-user"][..],
        ),
    };
    shell
        .args(limits::shell_arguments(cgroup_name))
        .args(become_root);
    shell
}

/// Replaces `/etc`, `/run` and `/var/lib` with empty ones.
pub(crate) fn furnish() {
    let outer = env::var(OUTER_NAMESPACES).unwrap_or_default();
    let are_new = !outer.is_empty() && namespaces().iter().all(|ours| !outer.contains(ours));
    assert!(
        are_new && std::process::id() == 1,
        "refusing to run outside the lab's namespaces"
    );

    let (etc, bin) = (scratch().join("etc"), scratch().join("bin"));
    put(
        etc.join("passwd"),
        "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n",
    );
    put(etc.join("group"), "root:x:0:\nnogroup:x:65534:\n");
    put(
        etc.join("nsswitch.conf"),
        "passwd: files\ngroup: files\nhosts: files dns\n",
    );
    put(etc.join("hosts"), "127.0.0.1 localhost\n::1 localhost\n");
    put(etc.join("machine-id"), "0123456789abcdef0123456789abcdef\n");
    let release_root = Release::chosen().map(|release| release.root().unwrap());
    let mut copy = Command::new("cp");
    copy.current_dir(release_root.as_deref().unwrap_or(Path::new("/")));
    check(
        copy.args(["-R", "etc/alternatives", "etc/ld.so.cache"])
            .arg(&etc),
    )
    .unwrap();
    fs::create_dir(&bin).unwrap();
    symlink(crate::binary(), bin.join("resolvkeep")).unwrap();

    if let Some(root) = release_root {
        replace_usr(&root.join("usr"));
    } else if let Some(overlay) = env::var_os(OVERLAY) {
        lay_over_usr(overlay.as_ref());
    }
    bind(&etc, "/etc");
    let run_options = format!("mode=755,{}", limits::RUN_SIZE);
    mount_new("tmpfs", "/run", MsFlags::empty(), &run_options);
    for folder in ["/var/lib", "/var/log"] {
        mount_new("tmpfs", folder, MsFlags::empty(), "mode=755");
    }
    mount_new("tmpfs", "/dev/shm", MsFlags::empty(), "");
    // With a read-only /sys, NetworkManager manages links without udev.
    mount_new("sysfs", "/sys", MsFlags::MS_RDONLY, "");
    nix::unistd::sethostname("lab-host").unwrap();
    crate::sh("ip link set lo up");
}

/// From here on, every program that we start is the other release's.
fn replace_usr(usr: &Path) {
    bind(usr, "/usr");
    let flags = MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY;
    mount(None::<&str>, "/usr", None::<&str>, flags, None::<&str>).unwrap();
}

pub fn lay_over_usr(usr: &Path) {
    mount_new(
        "overlay",
        "/usr",
        MsFlags::MS_RDONLY,
        &format!("lowerdir={}:/usr", usr.display()),
    );
}

#[track_caller]
pub fn bind(from: impl AsRef<Path>, onto: impl AsRef<Path>) {
    mount(
        Some(from.as_ref()),
        onto.as_ref(),
        None::<&str>,
        MsFlags::MS_BIND,
        None::<&str>,
    )
    .unwrap();
}

/// A tmpfs is small, unless `options` give it a size.
#[track_caller]
pub fn mount_new(kind: &str, onto: impl AsRef<Path>, flags: MsFlags, options: &str) {
    // Of two sizes, the later one counts.
    let options = match kind {
        "tmpfs" => format!("{},{options}", limits::TMPFS_SIZE),
        _ => options.into(),
    };
    mount(
        Some(kind),
        onto.as_ref(),
        Some(kind),
        flags,
        Some(&*options),
    )
    .unwrap();
}

fn namespaces() -> [String; 3] {
    let name = |kind| {
        fs::read_link(format!("/proc/self/ns/{kind}"))
            .unwrap()
            .display()
            .to_string()
    };
    ["mnt", "net", "uts"].map(name)
}
