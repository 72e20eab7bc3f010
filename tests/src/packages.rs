//! Fetching Debian packages and unpacking them under `target/`. Nothing is installed.

use std::{
    fs::{self, File},
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use anyhow::{Context, ensure};

use crate::process::check;

/// Each package that the throwaway host needs, and a program that it brings.
const HOST: [(&str, &str); 8] = [
    ("network-manager", "NetworkManager"),
    ("dbus", "dbus-daemon"),
    ("dnsmasq-base", "dnsmasq"),
    ("iproute2", "ip"),
    ("procps", "pgrep"),
    ("strace", "strace"),
    ("e2fsprogs", "chattr"),
    ("vim-tiny", "vi"),
];

pub fn has_program(name: &str) -> bool {
    ["/usr/bin", "/usr/sbin"]
        .iter()
        .any(|folder| Path::new(folder).join(name).exists())
}

/// Installs a build tool on this machine. Never for a package that brings a service.
pub fn install_tool(debian: &str, fedora: &str, program: &str) -> anyhow::Result<()> {
    // The package manager refuses to run twice at once.
    static INSTALLING: Mutex<()> = Mutex::new(());
    let _turn = INSTALLING.lock();
    if has_program(program) {
        return Ok(());
    }
    let install = match has_program("apt-get") {
        true => format!(
            "apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends {debian}"
        ),
        false => format!("dnf -qy install {fedora}"),
    };
    let run = || check(crate::sandbox::as_root("sh")?.args(["-c", &install]));
    run().with_context(|| format!("{program} is missing; as root, run: {install}"))
}

/// What to lay over `/usr`. `None` without apt, where the installed programs serve.
pub fn for_host() -> anyhow::Result<Option<PathBuf>> {
    if has_program("apt-get") {
        return unpacked(&HOST.map(|(package, _)| package)).map(Some);
    }
    let missing: Vec<_> = HOST
        .iter()
        .map(|&(_, program)| program)
        .filter(|program| !has_program(program))
        .collect();
    ensure!(
        missing.is_empty(),
        "the lab needs {missing:?}: dnf install NetworkManager dbus-daemon dnsmasq iproute procps-ng \
         strace e2fsprogs vim-minimal"
    );
    Ok(None)
}

/// A `usr` folder with the packages, and whatever they need that this machine lacks.
pub fn unpacked(packages: &[&str]) -> anyhow::Result<PathBuf> {
    let tree = cached(packages[0], packages, |tree| {
        let apt = tempfile::tempdir()?;
        let apt_get = |arguments: &[&str]| {
            let mut command = Command::new("apt-get");
            for (option, folder) in [("State::Lists", "lists"), ("Cache::Archives", "debs")] {
                fs::create_dir_all(apt.path().join(folder).join("partial"))?;
                command.arg(format!(
                    "-oDir::{option}={}",
                    apt.path().join(folder).display()
                ));
            }
            command.arg(format!("-oDir::Cache={}", apt.path().display()));
            command.args(["-qq", "-oDebug::NoLocking=1", "-oAPT::Sandbox::User=root"]);
            check(command.arg("-oAcquire::Retries=3").args(arguments))
        };
        // One broken source of the machine's need not stop us. The download shows if it matters.
        let _ = apt_get(&["update"]);
        let download = [
            "install",
            "--download-only",
            "--reinstall",
            "--no-install-recommends",
        ];
        apt_get(&[&download, packages].concat())?;
        for folder in ["bin", "sbin", "lib"] {
            fs::create_dir_all(tree.join("usr").join(folder))?;
            std::os::unix::fs::symlink(format!("usr/{folder}"), tree.join(folder))?;
        }
        let unpack = "for deb in \"$0\"/debs/*.deb; do
                        dpkg-deb --fsys-tarfile \"$deb\" | tar -x --keep-directory-symlink -C \"$1\"
                      done";
        check(
            Command::new("sh")
                .args(["-ec", unpack])
                .args([apt.path(), tree]),
        )
    })?;
    Ok(tree.join("usr"))
}

/// The path of a program from conda-forge. `cargo xtask test` asks for none.
pub fn from_conda_forge(name: &str) -> anyhow::Result<PathBuf> {
    Ok(programs_from_conda_forge(name)?.join(name))
}

/// The folder with the programs of a package, which may be `NAME=VERSION`.
pub fn programs_from_conda_forge(name: &str) -> anyhow::Result<PathBuf> {
    let prefix = cached(name, "conda-forge", |prefix| {
        let mut micromamba = Command::new("micromamba");
        micromamba.args([
            "create",
            "--quiet",
            "--yes",
            "--override-channels",
            "--channel=conda-forge",
            name,
        ]);
        check(micromamba.arg("--prefix").arg(prefix.join("env")))
            .with_context(|| format!("{name} comes from conda-forge, which takes micromamba"))
    })?;
    Ok(prefix.join("env/bin"))
}

/// A folder that `build` fills once for each `recipe`, however many tests ask at the same time.
pub fn cached(
    name: &str,
    recipe: impl Hash,
    build: impl FnOnce(&Path) -> anyhow::Result<()>,
) -> anyhow::Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    recipe.hash(&mut hasher);
    let cache = crate::target_folder().join("lab");
    let name_and_recipe = format!("{name}-{:08x}", hasher.finish() as u32);
    let folder = cache.join(&name_and_recipe);
    let done = cache.join(format!("{name_and_recipe}.done"));
    if done.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(&cache)?;
    let lock = File::create(cache.join(format!("{name_and_recipe}.lock")))?;
    lock.lock()?;
    if !done.exists() {
        eprintln!("Fetching {name} for the lab, into {}", folder.display());
        if folder.exists() {
            check(
                crate::sandbox::as_root("rm")?
                    .args(["-rf", "--one-file-system"])
                    .arg(&folder),
            )?;
        }
        fs::create_dir(&folder)?;
        build(&folder).with_context(|| format!("cannot fetch {name}"))?;
        File::create(done)?;
    }
    Ok(folder)
}
