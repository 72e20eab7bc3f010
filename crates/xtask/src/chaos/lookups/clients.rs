//! The programs that look names up: one each with glibc, musl and Go's own resolver.

use std::{fs, path::PathBuf, time::Duration};

use anyhow::Context;
use resolvkeep_lab::{
    Machine, machine, packages,
    process::{check, shell},
};
use serde::{Deserialize, Serialize};

use super::{
    lookup::Lookup,
    names::{Kind, Network},
};

/// Where a host has the programs.
pub const FOLDER: &str = "/opt/lookup";
/// Of each kind, for each client. Several, since a resolver may choose a server at random.
const NEW_NAMES: usize = 3;

const GO: &str = "go-nocgo=1.26";
const SOURCES: [(&str, &str); 2] = [
    ("lookup.c", include_str!("lookup.c")),
    ("lookup.go", include_str!("lookup.go")),
];
/// The first is linked with the glibc of the hosts, which may be older than this machine's.
const BUILD: &str = r#"
    cc -O -o "$OUT/glibc" lookup.c "$ROOT"/usr/lib/*/libc.so.6 -Wl,--allow-shlib-undefined
    lib=$(echo "$MUSL"/lib/*-linux-musl)
    cc -O -o "$OUT/musl" -static -nostdinc -nostdlib -isystem "$MUSL"/include/*-linux-musl \
        "$lib/crt1.o" lookup.c "$lib/libc.a" -lgcc
    CGO_ENABLED=0 GOCACHE=$PWD/cache "$GO/go" build -o "$OUT/go" lookup.go
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Client {
    Glibc,
    Musl,
    Go,
}

impl Client {
    pub const ALL: [Self; 3] = [Self::Glibc, Self::Musl, Self::Go];

    fn program(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The label of the name that it asks for in every round, to find what a cache has kept.
    pub fn label(self, kind: Kind) -> String {
        format!("{}-{}", kind.word(), self.program())
    }
}

/// Builds them on the first call.
pub fn programs() -> anyhow::Result<PathBuf> {
    let root = machine::base_root()?;
    packages::cached(
        "lookup-programs",
        (SOURCES, BUILD, GO, root.file_name()),
        |out| {
            let work = tempfile::tempdir()?;
            for (name, text) in SOURCES {
                fs::write(work.path().join(name), text)?;
            }
            let mut build = shell(BUILD);
            build.env("MUSL", packages::unpacked(&["musl-dev"])?);
            build.env("GO", packages::programs_from_conda_forge(GO)?);
            check(
                build
                    .env("OUT", out)
                    .env("ROOT", &root)
                    .current_dir(work.path()),
            )
        },
    )
}

/// Makes all the lookups of a round at once. They have no queries yet.
pub fn look_up(machine: &Machine, site: Network, round: usize) -> anyhow::Result<Vec<Lookup>> {
    let mut script = String::new();
    let mut lookups = Vec::new();
    for client in Client::ALL {
        script += &format!("{FOLDER}/{}", client.program());
        for kind in Kind::ALL {
            for (label, is_new) in labels(client, kind, round) {
                let name = kind.name(&label, site);
                script += &format!(" {name}");
                lookups.push(Lookup {
                    client,
                    kind,
                    name,
                    is_new,
                    address: None,
                    took: Duration::ZERO,
                    queries: Vec::new(),
                    earlier_queries: Vec::new(),
                });
            }
        }
        script += " &\n";
    }

    let output = machine.sh(&format!("{script}wait"));
    for lookup in &mut lookups {
        let start = format!("{} ", lookup.name);
        let result = output.lines().find_map(|line| line.strip_prefix(&start));
        let (address, milliseconds) = result
            .and_then(|result| result.split_once(' '))
            .with_context(|| format!("no client says anything of {}", lookup.name))?;
        lookup.address = address.parse().ok();
        lookup.took = Duration::from_millis(milliseconds.parse()?);
    }
    Ok(lookups)
}

/// Each comes with whether it is new.
fn labels(client: Client, kind: Kind, round: usize) -> Vec<(String, bool)> {
    let old = client.label(kind);
    let mut labels = vec![(old.clone(), false)];
    // The local resolver has a fixed list of names.
    if kind != Kind::Cluster {
        labels.extend((0..NEW_NAMES).map(|number| (format!("{old}-{round}-{number}"), true)));
    }
    labels
}
