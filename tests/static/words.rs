//! No word that a user reads has two meanings. "Link" could be a symlink or an interface, and
//! "release" a version or giving the file back.

use std::{fs, path::Path};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use resolvkeep_static_checks::{files_under, manual, workspace};

const AMBIGUOUS: [&str; 8] = [
    "link",
    "links",
    "linked",
    "linking",
    "release",
    "releases",
    "released",
    "releasing",
];

/// Commands, and terms of the field that can mean only one thing.
const CLEAR: [&str; 7] = [
    "resolvkeep release",
    "resolvkeep: link",
    "ip link",
    "hard link",
    "dynamically linked",
    "statically linked",
    // The command's heading in the man page.
    ".ss release",
];

/// A word is not bare in backticks, or as part of a name such as `link-local` or `link.copy`.
fn has_a_bare_word(text: &str) -> bool {
    let outside_backticks = Vec::from_iter(text.split('`').step_by(2)).join(" ");
    let mut text = outside_backticks.to_lowercase();
    for phrase in CLEAR {
        text = text.replace(phrase, " ");
    }
    let is_in_a_name = |letter: char| letter.is_alphanumeric() || "-_./#{$".contains(letter);
    text.split(|letter| !is_in_a_name(letter))
        .any(|word| AMBIGUOUS.contains(&word.trim_end_matches('.')))
}

#[test]
fn a_word_is_bare_unless_it_is_code_or_part_of_a_name() {
    for text in [
        "Links go",
        "the link's end",
        "`a` is released.",
        "[link](a)",
    ] {
        assert!(has_a_bare_word(text), "{text}");
    }
    for text in [
        "a symlink",
        "`release` it",
        "link-local",
        "{link}",
        "ip link",
    ] {
        assert!(!has_a_bare_word(text), "{text}");
    }
}

/// Fails on each of the texts that `texts_of` finds in these files, if it has a bare word.
#[track_caller]
fn check(files: &[impl AsRef<Path>], texts_of: impl Fn(&str) -> Vec<String>) {
    let (mut checked, mut faults) = (0, String::new());
    for file in files.iter().map(AsRef::as_ref) {
        for text in texts_of(&fs::read_to_string(file).unwrap()) {
            checked += 1;
            if has_a_bare_word(&text) {
                faults += &format!("{}: {text}\n", file.display());
            }
        }
    }
    assert!(checked > 0);
    assert!(
        faults.is_empty(),
        "write symlink or interface, and version or give the file back:\n{faults}"
    );
}

#[test]
fn the_manual_has_no_bare_word() {
    let mut pages = manual::pages();
    // It quotes what earlier versions have said.
    pages.retain(|page| !page.ends_with("CHANGELOG.md"));
    check(&pages, |page| {
        let prose = page.split("```").step_by(2);
        prose.flat_map(str::lines).map(String::from).collect()
    });
}

/// The man pages have all of `--help`, and all of the example config.
#[test]
fn the_help_has_no_bare_word() {
    check(&files_under("dist/man"), |page| {
        let page = page.replace("\\-", "-").replace("\\&", "");
        let page = page.replace("\\fB", "`").replace("\\fI", "`");
        page.replace("\\fR", "`")
            .lines()
            .map(String::from)
            .collect()
    });
}

/// An admin reads their comments too, with `systemctl cat`.
#[test]
fn the_units_have_no_bare_word() {
    check(&files_under("systemd"), |unit| {
        let is_prose = |line: &&str| {
            let line = line.trim_start();
            line.starts_with('#') || line.starts_with("Description=") || line.contains("echo ")
        };
        unit.lines().filter(is_prose).map(String::from).collect()
    });
}

#[test]
fn the_programs_messages_have_no_bare_word() {
    let mut sources = files_under("crates");
    sources.retain(|path| {
        let path = path.strip_prefix(workspace()).unwrap();
        let is_not_shipped = |part| ["xtask", "tests", "tests.rs", "sim"].contains(&part);
        let mut parts = path.iter().filter_map(|part| part.to_str());
        path.extension().is_some_and(|extension| extension == "rs") && !parts.any(is_not_shipped)
    });
    check(&sources, |source| {
        let shipped = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        messages(shipped.parse().unwrap())
    });
}

/// The literals of several words. One of a single word is a name, such as a stored mark's.
fn messages(source: TokenStream) -> Vec<String> {
    let is_a_comment = |group: &proc_macro2::Group| {
        group.delimiter() == Delimiter::Bracket && group.stream().to_string().starts_with("doc =")
    };
    let in_token = |token| match token {
        TokenTree::Group(group) if !is_a_comment(&group) => messages(group.stream()),
        TokenTree::Literal(literal) => vec![literal.to_string().replace("\\n", " ")],
        _ => Vec::new(),
    };
    let literals = source.into_iter().flat_map(in_token);
    literals.filter(|text| text.contains(' ')).collect()
}
