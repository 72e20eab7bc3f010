//! What the LGPL asks of whoever ships glibc inside a binary: a notice, the licence, glibc's
//! source, and the means to link the program against another glibc.

use std::{fs, path::PathBuf};

use anyhow::Context;
use resolvkeep_lab::{
    packages,
    process::{check, output, shell},
};

use super::{Target, VERSION, notices::section};

/// Where Debian has each text, and where Fedora has it.
const TEXTS: [(&str, [&str; 2]); 2] = [
    (
        "glibc: its copyrights, and the licences of its parts",
        [
            "/usr/share/doc/libc6-dev/copyright",
            "/usr/share/licenses/glibc/LICENSES",
        ],
    ),
    (
        "glibc: its licence",
        [
            "/usr/share/common-licenses/LGPL-2.1",
            "/usr/share/licenses/glibc/COPYING.LIB",
        ],
    ),
];

/// Asks the machine's own mirrors, and changes nothing of its apt.
const DOWNLOAD_SOURCE: &str = r#"
    mkdir -p "$APT/lists/partial"
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Origin: Debian' |
        sort -u >"$APT/sources.list"
    set -- -qq -oDir::Etc::SourceList="$APT/sources.list" -oDir::Etc::SourceParts=- \
        -oDir::State::Lists="$APT/lists" -oDir::Cache="$APT" -oDebug::NoLocking=1 -oAPT::Sandbox::User=root
    apt-get "$@" update
    apt-get "$@" source --download-only "glibc=$VERSION""#;

pub struct Glibc {
    /// Such as `2.36`.
    release: String,
    /// Of the source package, if a Debian package brought the library.
    debian_version: Option<String>,
}

impl Glibc {
    /// The one that the target's linker takes.
    pub fn of(target: Target) -> anyhow::Result<Self> {
        let ask = |script| output(shell(script).env("CC", target.linker()?));
        let release = ask(
            r#"echo __GLIBC__ __GLIBC_MINOR__ | "$CC" -E -P -include features.h - | tail -1 | tr ' ' ."#,
        )?;
        // A cross library is repackaged, and names its origin in Built-Using.
        let debian_version = ask(r#"
            library=$(realpath "$("$CC" -print-file-name=libc.a)")
            owner=$(dpkg-query --search "$library" 2>/dev/null) || exit 0
            dpkg-query --show --showformat='${source:Package} (= ${source:Version}), ${Built-Using}' "${owner%: *}" |
                sed -n 's/.*\<glibc (= \([^)]*\)).*/\1/p'"#)?;
        Ok(Self {
            release,
            debian_version: Some(debian_version).filter(|version| !version.is_empty()),
        })
    }

    /// The name of its source tarball, without `.tar.gz`.
    pub fn source_name(&self) -> String {
        let version = self.debian_version.as_ref().unwrap_or(&self.release);
        format!("glibc-{version}-source")
    }

    pub fn notices(&self) -> anyhow::Result<String> {
        let (release, source) = (&self.release, self.source_name());
        let mut notices = section(
            "The GNU C Library",
            &format!(
                "The static binary holds the GNU C Library (glibc) {release}. The library and its use are\n\
                 covered by the GNU Lesser General Public License, version 2.1 or later, which follows.\n\
                 You may change the program and the library, and reverse engineer them to debug that.\n\n\
                 Both sources are offered where the binary is:\n\n    \
                 {source}.tar.gz\n    \
                 resolvkeep-{VERSION}-vendored.tar.gz\n\n\
                 docs/packaging.md says how to link the program against a glibc of your own.\n\n\
                 The binary also holds parts of GCC's runtime, under GPL-3.0-or-later WITH\n\
                 GCC-exception-3.1. The notices of Rust's standard library are in COPYRIGHT-library.html."
            ),
        );
        for (heading, places) in TEXTS {
            let text = places.iter().find_map(|path| fs::read_to_string(path).ok());
            let text = text.with_context(|| format!("glibc's notice is in none of {places:?}"))?;
            notices += &section(heading, &text);
        }
        Ok(notices)
    }

    /// Gives a folder with the source, and with Debian's patches and build rules.
    pub fn fetch_source(&self) -> anyhow::Result<PathBuf> {
        let version = self.debian_version.as_ref().with_context(|| {
            let name = self.source_name();
            format!("this glibc is not Debian's, so add its source yourself, as {name}.tar.gz")
        })?;
        // A cross library is built from an older version, of which Debian keeps only the source.
        packages::cached("glibc-source", version, |folder| {
            let apt = tempfile::tempdir()?;
            let mut download = shell(DOWNLOAD_SOURCE);
            download.env("APT", apt.path()).env("VERSION", version);
            check(download.current_dir(folder))
        })
        .with_context(|| {
            format!("Debian's archive may have dropped glibc {version}: upgrade, and build again")
        })
    }
}
