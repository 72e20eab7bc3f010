//! `cargo xtask dist`: everything that a release ships, in `target/dist`.

pub mod binary;
mod glibc;
mod notices;
mod target;
mod toolchain;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::ensure;
use glibc::Glibc;
use resolvkeep_lab::{
    packages,
    process::{check, output, shell},
    target_folder, workspace,
};
pub use target::Target;

const LARGEST_BINARY: u64 = 7_000_000;
/// One digest must fit each node of a cluster that has both.
const IMAGE_ARCHITECTURES: [&str; 2] = ["x86_64", "aarch64"];
const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const SOURCE_NAME: &str = concat!("resolvkeep-", env!("CARGO_PKG_VERSION"), "-vendored");

#[derive(clap::Args)]
pub struct Options {
    /// Build for this triple alone. Another machine's goes into target/dist-ARCH
    #[arg(long, value_name = "TRIPLE")]
    target: Option<Target>,
    /// Also fetch the source of the glibc in the binary, which must be published beside it
    #[arg(long)]
    with_glibc_source: bool,
}

pub fn folder() -> PathBuf {
    target_folder().join("dist")
}

/// For this machine's architecture alone. Gives the path of the binary.
pub fn run() -> anyhow::Result<PathBuf> {
    run_with(&Options {
        target: Some(Target::own()?),
        with_glibc_source: false,
    })?;
    Ok(folder().join("resolvkeep"))
}

pub fn run_with(options: &Options) -> anyhow::Result<()> {
    let main = options.target.unwrap_or(Target::own()?);
    let is_wanted_too = |target: &Target| {
        options.target.is_none()
            && *target != main
            && IMAGE_ARCHITECTURES.contains(&target.architecture)
    };
    let mut others = Vec::new();
    let mut left_out = Vec::new();
    for target in Target::all().filter(is_wanted_too) {
        match toolchain::prepare(target) {
            Ok(()) => {
                build(target, &[], options)?;
                others.push(target);
            }
            // Whoever publishes needs them all. Anyone else still gets this machine's.
            Err(error) if options.with_glibc_source => return Err(error),
            Err(error) => left_out.push((target.architecture, error)),
        }
    }
    toolchain::prepare(main)?;
    build(main, &others, options)?;
    for (architecture, error) in left_out {
        eprintln!("warning: the image has no binary for {architecture}: {error:#}");
    }
    Ok(())
}

fn folder_of(target: Target) -> anyhow::Result<PathBuf> {
    Ok(if target == Target::own()? {
        folder()
    } else {
        target_folder().join(format!("dist-{}", target.architecture))
    })
}

/// Fills the target's folder. Its image also gets the binaries of `others`, which are built already.
fn build(target: Target, others: &[Target], options: &Options) -> anyhow::Result<()> {
    let architecture = target.architecture;
    let linked = binary::build(workspace(), &target_folder(), target)?;
    let glibc = Glibc::of(target)?;
    packages::install_tool("rpm", "rpm-build", "rpmbuild")?;

    let out = folder_of(target)?;
    let packer = Packer::new(&out)?;
    let binary = out.join("resolvkeep");
    linked.write_stripped(&binary)?;
    let size = fs::metadata(&binary)?.len();
    // Code for the others is less dense.
    ensure!(
        size <= LARGEST_BINARY || architecture != "x86_64",
        "the binary has {size} bytes, and may have {LARGEST_BINARY}"
    );

    let crates_notices = packer.pack_source()?;
    fs::write(
        out.join(notices::FILE_NAME),
        glibc.notices()? + &crates_notices,
    )?;
    fs::copy(notices::of_rust()?, out.join(notices::RUSTS_FILE_NAME))?;
    fs::copy(workspace().join("LICENSE"), out.join("LICENSE"))?;
    packer.pack_binary(architecture)?;
    packer.pack_image(&[&[target], others].concat())?;

    let name = format!("resolvkeep-{VERSION}-{architecture}-debug");
    linked.write_symbols(&packer.folder(&name))?;
    packer.pack(&name)?;

    if options.with_glibc_source {
        let name = glibc.source_name();
        packer.copy(&glibc.fetch_source()?, &name)?;
        packer.pack(&name)?;
    }
    packer.sh(r#"cd "$OUT"; sums=$(sha256sum -- *); echo "$sums" >SHA256SUMS; ls -l"#)
}

/// Fills folders in a temporary place, and packs each into the output.
struct Packer {
    out: PathBuf,
    work: tempfile::TempDir,
    /// The time that every packed file gets, in seconds since 1970.
    epoch: String,
}

impl Packer {
    fn new(out: &Path) -> anyhow::Result<Self> {
        if out.exists() {
            fs::remove_dir_all(out)?;
        }
        fs::create_dir_all(out)?;
        // The source tarball has no history, but its files have the commit's time.
        let last_commit =
            "if [ -e .git ]; then git log -1 --format=%ct; else stat -c %Y Cargo.lock; fi";
        let epoch = match env::var("SOURCE_DATE_EPOCH") {
            Ok(epoch) => epoch,
            Err(_) => output(shell(last_commit).current_dir(workspace()))?,
        };
        Ok(Self {
            out: out.to_owned(),
            work: tempfile::tempdir()?,
            epoch,
        })
    }

    /// Gives the notices of the crates, which it takes from their vendored copies.
    fn pack_source(&self) -> anyhow::Result<String> {
        self.sh(&format!(
            r#"source="$WORK/{SOURCE_NAME}"
               mkdir "$source"
               cp -R Cargo.lock ./*.toml ./*.md LICENSE .cargo crates dist docs systemd tests "$source"
               cargo vendor --quiet --locked --versioned-dirs --respect-source-config "$source/vendor"
               grep -q vendored-sources .cargo/config.toml || cat dist/vendored.toml >>"$source/.cargo/config.toml""#
        ))?;
        let source = self.folder(SOURCE_NAME);
        let crates = notices::linked_crates()?;
        let notices = notices::of_crates(&crates, &source.join("vendor"))?;
        let folder = source.join("notices");
        fs::create_dir(&folder)?;
        fs::write(folder.join(notices::FILE_NAME), &notices)?;
        fs::copy(notices::of_rust()?, folder.join(notices::RUSTS_FILE_NAME))?;
        fs::write(folder.join("cargo-vendor.txt"), notices::manifest(&crates))?;
        self.pack(SOURCE_NAME)?;
        Ok(notices)
    }

    /// The tarball, and the RPM that is made from it.
    fn pack_binary(&self, architecture: &str) -> anyhow::Result<()> {
        let name = format!("resolvkeep-{VERSION}-{architecture}");
        let notices = notices::FILE_NAME;
        self.sh(&format!(
            r#"sh dist/lay-out.sh "$WORK/{name}" "$OUT/resolvkeep" "$OUT/{notices}" "$OUT"/*.html"#
        ))?;
        self.pack(&name)?;
        self.sh(&format!(
            r#"rpmbuild --quiet -bb dist/resolvkeep.spec --with static --target {architecture}-linux \
                 -D "_topdir $WORK/rpm" -D "_sourcedir $OUT"
               cp "$WORK"/rpm/RPMS/*/*.rpm "$OUT""#
        ))
    }

    /// The container image, and its digest in a file beside it.
    fn pack_image(&self, targets: &[Target]) -> anyhow::Result<()> {
        // An image for one architecture must not pass for the one that fits a mixed pool.
        let name = match targets {
            [only] => format!("resolvkeep-{}", only.architecture),
            _ => "resolvkeep".into(),
        };
        let mut script = Command::new("sh");
        script.arg(workspace().join("dist/pack-image.sh"));
        script.arg(self.out.join(format!("{name}.oci.tar")));
        for &target in targets {
            let folder = folder_of(target)?;
            script.arg(format!("{}={}", target.architecture, folder.display()));
        }
        let digest = output(script.env("SOURCE_DATE_EPOCH", &self.epoch))?;
        Ok(fs::write(
            self.out.join(format!("{name}.oci.digest")),
            digest + "\n",
        )?)
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.work.path().join(name)
    }

    fn copy(&self, from: &Path, name: &str) -> anyhow::Result<()> {
        let mut cp = Command::new("cp");
        check(cp.arg("-R").arg(from).arg(self.folder(name)))
    }

    fn pack(&self, name: &str) -> anyhow::Result<()> {
        self.sh(&format!(
            r#"tar -czf "$OUT/{name}.tar.gz" -C "$WORK" --sort=name --owner=0 --group=0 \
                 --mode=a+rX,go-w --mtime="@$SOURCE_DATE_EPOCH" "{name}""#
        ))
    }

    fn sh(&self, script: &str) -> anyhow::Result<()> {
        check(
            shell(&format!("umask 022\n{script}"))
                .env("OUT", &self.out)
                .env("WORK", self.work.path())
                .env("SOURCE_DATE_EPOCH", &self.epoch)
                .current_dir(workspace()),
        )
    }
}
