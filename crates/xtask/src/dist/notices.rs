//! The licences of the crates that end up in the binary.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use resolvkeep_lab::{process::output, workspace};

use super::Target;

pub const FILE_NAME: &str = "THIRD-PARTY-NOTICES.txt";
pub const RUSTS_FILE_NAME: &str = "COPYRIGHT-library.html";

const OWN_LICENCE: &str = env!("CARGO_PKG_LICENSE");
/// Rust's standard library is in every binary.
const RUSTS_LICENCES: [&str; 2] = ["Apache-2.0 OR MIT", "Unicode-3.0"];

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Crate {
    /// Such as `anyhow v1.0.105`.
    name: String,
    licence: String,
}

/// For every architecture. Build scripts and macros leave no code of their own in the binary.
pub fn linked_crates() -> anyhow::Result<BTreeSet<Crate>> {
    let mut cargo = Command::new("cargo");
    cargo
        .args(["tree", "--quiet", "--locked", "--package=resolvkeep"])
        .args(["--edges=normal,no-proc-macro", "--no-dedupe"])
        .args(["--prefix=none", "--format={l}|{p}"])
        .current_dir(workspace());
    for target in Target::all() {
        cargo.args(["--target", &target.triple()]);
    }
    let mut crates = BTreeSet::new();
    for line in output(&mut cargo)?.lines() {
        let Some((licence, package)) = line.split_once('|') else {
            continue;
        };
        if package.starts_with("resolvkeep") {
            continue;
        }
        ensure!(!licence.is_empty(), "{package} names no licence");
        crates.insert(Crate {
            name: package.to_owned(),
            licence: one_spelling_of(licence),
        });
    }
    Ok(crates)
}

/// `MIT/Apache-2.0` and `Apache-2.0 OR MIT` are the same choice.
fn one_spelling_of(licence: &str) -> String {
    if licence.contains(" AND ") {
        return licence.to_owned();
    }
    let licence = licence.replace('/', " OR ");
    let choices: BTreeSet<_> = licence.split(" OR ").map(str::trim).collect();
    Vec::from_iter(choices).join(" OR ")
}

/// The SPDX expression for a binary that links glibc dynamically.
fn licence_expression(crates: &BTreeSet<Crate>) -> String {
    let mut licences = BTreeSet::from(RUSTS_LICENCES);
    licences.extend(crates.iter().map(|linked| linked.licence.as_str()));
    licences.remove(OWN_LICENCE);
    let mut expression = OWN_LICENCE.to_owned();
    for licence in licences {
        if licence.contains(" OR ") {
            expression += &format!(" AND ({licence})");
        } else {
            expression += &format!(" AND {licence}");
        }
    }
    expression
}

/// From this list, Fedora's macros make the RPM's `Provides: bundled(crate(NAME))`.
pub fn manifest(crates: &BTreeSet<Crate>) -> String {
    let line = |linked: &Crate| format!("{}\n", linked.name);
    crates.iter().map(line).collect()
}

/// Lists the crates, and then gives each distinct licence text once, with the crates that have it.
pub fn of_crates(crates: &BTreeSet<Crate>, vendor: &Path) -> anyhow::Result<String> {
    let mut list = format!(
        "resolvkeep is under {OWN_LICENCE}: see LICENSE. Its binary also holds Rust's standard \
         library,\nunder {}, and these crates:\n\n",
        RUSTS_LICENCES.join(" and "),
    );
    let mut owners_by_text: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for Crate { name, licence } in crates {
        list += &format!("{name}: {licence}\n");
        for text in licence_texts(&vendor.join(name.replacen(" v", "-", 1)))? {
            owners_by_text.entry(text).or_default().insert(name);
        }
    }
    list += &format!("\nTogether: {}", licence_expression(crates));
    let mut notices = section("Crates", &list);
    for (text, owners) in owners_by_text {
        notices += &section(&Vec::from_iter(owners).join("\n"), &text);
    }
    Ok(notices)
}

fn licence_texts(folder: &Path) -> anyhow::Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        let words = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];
        if words.iter().any(|word| name.contains(word)) {
            let found = texts_at(&entry.path());
            texts.extend(found.with_context(|| entry.path().display().to_string())?);
        }
    }
    ensure!(
        !texts.is_empty(),
        "{} has no licence file, so its notice cannot be shipped",
        folder.display()
    );
    Ok(texts)
}

/// Some crates keep a folder of licences.
fn texts_at(path: &Path) -> std::io::Result<Vec<String>> {
    if !path.is_dir() {
        return Ok(vec![fs::read_to_string(path)?]);
    }
    let entries = fs::read_dir(path)?;
    entries
        .map(|entry| fs::read_to_string(entry?.path()))
        .collect()
}

/// Rust's own list of what its standard library holds.
pub fn of_rust() -> anyhow::Result<PathBuf> {
    let sysroot = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let path = Path::new(&sysroot)
        .join("share/doc/rust")
        .join(RUSTS_FILE_NAME);
    ensure!(
        path.exists(),
        "{} is missing: build with a Rust from rustup",
        path.display()
    );
    Ok(path)
}

pub fn section(heading: &str, text: &str) -> String {
    let rule = "=".repeat(79);
    format!("{rule}\n{heading}\n{rule}\n\n{}\n\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crates(named: &[(&str, &str)]) -> BTreeSet<Crate> {
        let linked = |&(name, licence): &(&str, &str)| Crate {
            name: name.into(),
            licence: one_spelling_of(licence),
        };
        named.iter().map(linked).collect()
    }

    #[test]
    fn the_spec_states_the_licences_of_what_is_linked() {
        let expression = licence_expression(&linked_crates().unwrap());
        let line = format!("\n%global rust_licenses {expression}\n");
        let spec = fs::read_to_string(workspace().join("dist/resolvkeep.spec")).unwrap();
        assert!(spec.contains(&line), "dist/resolvkeep.spec needs:{line}");
    }

    #[test]
    fn the_expression_has_each_choice_once() {
        let crates = crates(&[
            ("a", "MIT/Apache-2.0"),
            ("b", "Apache-2.0"),
            ("c", "(MIT OR Zlib) AND ISC"),
        ]);
        assert_eq!(
            licence_expression(&crates),
            "Apache-2.0 AND ((MIT OR Zlib) AND ISC) AND (Apache-2.0 OR MIT) AND Unicode-3.0"
        );
    }

    #[test]
    fn a_shared_text_is_given_once_and_a_missing_one_is_an_error() {
        let vendor = tempfile::tempdir().unwrap();
        for (name, file) in [
            ("a", "LICENSE-MIT"),
            ("b", "Mit-Licence.md"),
            ("c", "README"),
        ] {
            fs::create_dir(vendor.path().join(name)).unwrap();
            fs::write(vendor.path().join(name).join(file), "Permission is given").unwrap();
        }
        let notices = of_crates(&crates(&[("a", "MIT"), ("b", "MIT")]), vendor.path()).unwrap();
        assert!(notices.contains(&section("a\nb", "Permission is given")));
        assert_eq!(notices.matches("Permission").count(), 1);

        let error = of_crates(&crates(&[("c", "MIT")]), vendor.path()).unwrap_err();
        assert!(error.to_string().contains("has no licence file"));
    }
}
