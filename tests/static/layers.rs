//! The program's modules import only what `ARCHITECTURE.md` allows. Between crates, the compiler sees to that.

use std::{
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

fn files_of(module: &str) -> Vec<PathBuf> {
    let directory = workspace().join("crates/resolvkeep/src").join(module);
    if directory.is_dir() {
        files_under(directory)
    } else {
        vec![directory.with_extension("rs")]
    }
}

/// The first name of each path that follows `crate::`.
fn imported_modules(file: &Path) -> Vec<String> {
    let source = fs::read_to_string(file).unwrap();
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
        for file in files_of(module) {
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

#[test]
fn grouped_imports_are_seen() {
    let modules = imported_modules(&workspace().join("crates/resolvkeep/src/cli/mod.rs"));
    for (module, _) in COMMANDS {
        assert!(modules.iter().any(|name| name == module), "{module}");
    }
    assert!(!modules.iter().any(|name| name == "settings"));
}
