//! The architecture to build for, and its compiler.

use std::{env, process::Command, str::FromStr};

use anyhow::Context;
use resolvkeep_lab::process::output;

/// Each architecture of OpenShift, as Rust and as RPM name it.
const ARCHITECTURES: [(&str, &str); 4] = [
    ("x86_64", "x86_64"),
    ("aarch64", "aarch64"),
    ("powerpc64le", "ppc64le"),
    ("s390x", "s390x"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Target {
    rusts_name: &'static str,
    /// As RPM and `uname` name it.
    pub architecture: &'static str,
}

impl FromStr for Target {
    type Err = String;

    fn from_str(triple: &str) -> Result<Self, String> {
        Self::all()
            .find(|target| target.triple() == triple)
            .ok_or_else(|| {
                let triples: Vec<_> = Self::all().map(Self::triple).collect();
                format!("expected one of {}", triples.join(", "))
            })
    }
}

impl Target {
    pub fn all() -> impl Iterator<Item = Self> {
        let target = |(rusts_name, architecture)| Self {
            rusts_name,
            architecture,
        };
        ARCHITECTURES.into_iter().map(target)
    }

    pub fn own() -> anyhow::Result<Self> {
        let own = Self::all().find(|target| target.rusts_name.starts_with(env::consts::ARCH));
        own.context("OpenShift does not run on this architecture")
    }

    pub fn triple(self) -> String {
        format!("{}-unknown-linux-gnu", self.rusts_name)
    }

    /// The variable from which cargo takes the linker.
    pub fn linker_variable(self) -> String {
        let triple = self.triple().to_uppercase().replace('-', "_");
        format!("CARGO_TARGET_{triple}_LINKER")
    }

    /// The C compiler that links the binary, and that brings glibc.
    pub fn linker(self) -> anyhow::Result<String> {
        let variable = self.linker_variable();
        if let Ok(linker) = env::var(&variable) {
            return Ok(linker);
        }
        if self == Self::own()? {
            return Ok("cc".into());
        }
        // Debian's and Fedora's name for the cross compiler, or conda-forge's.
        let name = |vendor| format!("{}-{vendor}linux-gnu-gcc", self.rusts_name);
        let runs = |name: &String| Command::new(name).arg("--version").output().is_ok();
        let found = [name(""), name("conda-")].into_iter().find(runs);
        found.with_context(|| {
            let (triple, compiler) = (self.triple(), name(""));
            format!("no linker for {triple}: install {compiler}, or set {variable}")
        })
    }

    pub fn objcopy(self) -> anyhow::Result<String> {
        output(Command::new(self.linker()?).arg("-print-prog-name=objcopy"))
    }
}
