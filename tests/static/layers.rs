//! Modules import only what `ARCHITECTURE.md` allows, and never in a circle. Between crates, the compiler sees to that.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use resolvkeep_static_checks::{files_under, workspace};

const SHARED: [&str; 3] = ["console", "inspect", "log"];
/// Each module, with those that it may import beside the shared ones.
const COMMANDS: [(&str, &[&str]); 8] = [
    ("daemon", &[]),
    ("dispatch", &[]),
    ("doctor", &[]),
    ("metrics", &[]),
    ("node_ip", &[]),
    ("provision", &["daemon", "doctor"]),
    ("trace", &[]),
    ("wait", &["daemon", "doctor"]),
];

fn files_of(package: &str, module: &str) -> Vec<PathBuf> {
    let directory = workspace().join(format!("crates/{package}/src/{module}"));
    if directory.is_dir() {
        files_under(directory)
    } else {
        vec![directory.with_extension("rs")]
    }
}

/// The first name of each path that follows `crate::`.
fn imported_modules(file: &Path) -> Vec<String> {
    let source = fs::read_to_string(file).unwrap();
    let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let first_name = |path: &str| {
        let mut words = path
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().unwrap().to_owned()
    };
    let mut modules = Vec::new();
    for rest in source.split("crate::").skip(1) {
        modules.push(first_name(rest));
        let mut depth = 0;
        for (index, character) in rest.char_indices() {
            match character {
                '{' => depth += 1,
                '}' => depth -= 1,
                _ => {}
            }
            match (depth, character) {
                (0, _) => break,
                (1, '{' | ',') => modules.push(first_name(&rest[index + 1..])),
                _ => {}
            }
        }
    }
    modules.retain(|name| !name.is_empty());
    modules
}

#[test]
fn no_module_imports_one_above_it() {
    let shared = SHARED.map(|module| (module, &[][..]));
    for (module, allowed) in COMMANDS.into_iter().chain(shared) {
        for file in files_of("resolvkeep", module) {
            for imported in imported_modules(&file) {
                let imported = imported.as_str();
                assert!(
                    imported == module || SHARED.contains(&imported) || allowed.contains(&imported),
                    "{} imports {imported}",
                    file.display()
                );
            }
        }
    }
}

/// Each top-level module of the library, with the others that it imports outside its unit tests.
fn imports_in(package: &str) -> BTreeMap<String, Vec<String>> {
    let library =
        fs::read_to_string(workspace().join(format!("crates/{package}/src/lib.rs"))).unwrap();
    let mut imports = BTreeMap::new();
    for declaration in library.lines().filter(|line| line.ends_with(';')) {
        let Some((_, name)) = declaration.split_once("mod ") else {
            continue;
        };
        let module = name.trim_end_matches(';');
        let mut files = files_of(package, module);
        files.retain(|file| !file.ends_with("tests.rs"));
        let mut imported: Vec<_> = files
            .iter()
            .flat_map(|file| imported_modules(file))
            .collect();
        imported.retain(|other| other != module);
        imports.insert(module.to_owned(), imported);
    }
    imports
}

#[test]
fn no_library_has_an_import_circle() {
    for package in ["core", "host", "keeper", "openshift"] {
        let mut left = imports_in(&format!("resolvkeep-{package}"));
        assert!(left.len() > 1, "{package}");
        let needs_none_of = |left: &BTreeMap<String, Vec<String>>| {
            let mut modules = left.iter();
            let leaf =
                modules.find(|(_, imported)| !imported.iter().any(|name| left.contains_key(name)));
            leaf.map(|(module, _)| module.clone())
        };
        while let Some(leaf) = needs_none_of(&left) {
            left.remove(&leaf);
        }
        assert!(
            left.is_empty(),
            "{package} has a circle among {:?}",
            left.keys()
        );
    }
}

#[test]
fn grouped_imports_are_seen() {
    let modules = imported_modules(&workspace().join("crates/resolvkeep/src/cli/mod.rs"));
    for (module, _) in COMMANDS {
        assert!(modules.iter().any(|name| name == module), "{module}");
    }
    assert!(!modules.iter().any(|name| name == "settings"));
}
