//! The manual lists everything that it promises to list, and its links work.

use std::{fs, path::Path};

use resolvkeep_core::settings::Settings;
use resolvkeep_static_checks::{manual::pages, workspace};

#[test]
fn the_example_config_has_a_valid_value_for_every_key() {
    let example = fs::read_to_string(workspace().join("dist/config.toml"))
        .unwrap()
        .replace("# ", "## ")
        .replace("\n#", "\n");
    let assignments =
        resolvkeep_core::settings::parse_fragment("example".as_ref(), example.as_bytes());
    let settings = Settings::merge(assignments.unwrap()).unwrap();
    for key in Settings::key_names() {
        assert!(!settings.is_default(key), "{key}");
    }
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        let is_kept = |letter: &char| letter.is_alphanumeric() || *letter == '-';
        words.replace(' ', "-").chars().filter(is_kept).collect()
    };
    let headings = text.lines().filter(|line| line.starts_with('#'));
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for rest in text.split("](").skip(1) {
            let (link, _) = rest.split_once(')').unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name(file),
            };
            let is_whole = target.exists()
                && (anchor.is_empty() || anchors(&target).contains(&anchor.to_owned()));
            assert!(is_whole, "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_manual_shows_each_forwarders_config_as_it_ships() {
    let page = fs::read_to_string(workspace().join("docs/forwarding.md")).unwrap();
    for entry in fs::read_dir(workspace().join("dist/forwarders")).unwrap() {
        let config = fs::read_to_string(entry.unwrap().path()).unwrap();
        assert!(page.contains(&format!("\n{config}```")), "{config}");
    }
}
