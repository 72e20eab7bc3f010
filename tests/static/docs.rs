//! The manual lists everything that it promises to list.

use std::fs;

use resolvkeep_core::{finding::Code, settings::Settings};
use resolvkeep_static_checks::workspace;

#[test]
fn troubleshooting_lists_exactly_our_codes_with_their_severity() {
    let page = fs::read_to_string(workspace().join("docs/troubleshooting.md")).unwrap();
    let row = |line: &str| {
        let mut cells = line.strip_prefix("| `")?.split(" | ");
        Some(format!(
            "{} {}",
            cells.next()?.trim_end_matches('`'),
            cells.next()?
        ))
    };
    let mut listed: Vec<_> = page.lines().filter_map(row).collect();
    let mut ours: Vec<_> = Code::ALL
        .iter()
        .map(|code| format!("{} {:?}", code.name(), code.severity()).to_lowercase())
        .collect();
    listed.sort();
    ours.sort();
    assert_eq!(listed, ours);
}

#[test]
fn every_key_is_in_the_manual_and_in_a_valid_example() {
    let page = fs::read_to_string(workspace().join("docs/settings.md")).unwrap();
    let example = fs::read_to_string(workspace().join("dist/config.toml"))
        .unwrap()
        .replace("# ", "## ")
        .replace("\n#", "\n");
    let assignments =
        resolvkeep_core::settings::parse_fragment("example".as_ref(), example.as_bytes());
    let settings = Settings::merge(assignments.unwrap()).unwrap();
    for key in Settings::key_names() {
        assert!(
            page.contains(&format!("| `{key}` |")) && !settings.is_default(key),
            "{key}"
        );
    }
}
