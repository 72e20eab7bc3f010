//! A test takes each block of the manual that a reader is told to copy.

use std::{collections::BTreeSet, fs, path::Path};

use resolvkeep_static_checks::{
    files_under,
    manual::{self, Block},
};

/// The language of a block that only shows output, or a diagram.
const ONLY_SHOWN: &str = "text";

/// Each name in a call of `manual::block`, outside comments.
fn names_asked_for() -> BTreeSet<String> {
    let folders = ["tests/scenarios", "tests/src", "crates/xtask/src"];
    let mut names = BTreeSet::new();
    for path in folders.into_iter().flat_map(files_under) {
        let source = fs::read_to_string(path).unwrap();
        let lines = source.lines().map(str::trim);
        let code: String = lines.filter(|line| !line.starts_with("//")).collect();
        for rest in code.split("manual::block(\"").skip(1) {
            names.insert(rest.split('"').next().unwrap().to_owned());
        }
    }
    names
}

#[test]
fn a_test_takes_each_block_that_is_not_only_shown() {
    let asked_for = names_asked_for();
    let is_untested = |block: &&Block| match &block.name {
        Some(name) => !asked_for.contains(name),
        None => block.language != ONLY_SHOWN,
    };
    let untested = manual::blocks().iter().filter(is_untested);
    let places = Vec::from_iter(untested.map(|block| &block.place));
    assert!(
        places.is_empty(),
        "add test=NAME to the fence, and have a test run manual::block(\"NAME\"): {places:#?}"
    );
}

#[test]
fn each_name_that_a_test_asks_for_has_one_block() {
    for name in names_asked_for() {
        let blocks = manual::blocks().iter();
        let named = blocks.filter(|block| block.name.as_ref() == Some(&name));
        let places = Vec::from_iter(named.map(|block| &block.place));
        assert!(places.len() == 1, "test={name} is at {places:?}");
    }
}

#[test]
fn no_command_or_setting_passes_for_output() {
    const COMMANDS: [&str; 8] = [
        "$",
        "./resolvkeep",
        "resolvkeep",
        "systemctl",
        "cargo",
        "rpm",
        "oc",
        "sudo",
    ];
    let is_to_copy = |line: &str| {
        let mut words = line.split(' ');
        let (first, second) = (words.next().unwrap_or_default(), words.next());
        // A diagram may have the program's name before an arrow.
        let has_an_argument = second.is_some_and(|word| !word.is_empty() && word.is_ascii());
        (COMMANDS.contains(&first) && has_an_argument) || second == Some("=")
    };
    for block in manual::blocks().iter().filter(|block| block.name.is_none()) {
        let is_disguised = block.language == ONLY_SHOWN && block.text.lines().any(is_to_copy);
        assert!(!is_disguised, "{} is no output", block.place);
    }
}

#[test]
fn a_block_is_found_in_a_list_and_in_any_fence() {
    let page = "1. Run\n   ```sh test=a\n   true\n    x\n   ```\n\n~~~~\n```\n~~~~\n";
    let [listed, bare] = &manual::blocks_in(Path::new("page.md"), page)[..] else {
        panic!("expected two blocks");
    };
    assert_eq!(listed.name.as_deref(), Some("a"));
    assert_eq!((&*listed.language, &*listed.text), ("sh", "true\n x\n"));
    assert_eq!((&*bare.place, &*bare.text), ("page.md:7", "```\n"));
}
