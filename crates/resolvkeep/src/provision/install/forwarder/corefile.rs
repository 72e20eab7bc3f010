//! Giving an admin's Corefile the shape of ours, since CoreDNS has no directory for drop-ins.
//!
//! The root block becomes the snippet. Each domain's block imports that, and so goes on answering
//! for the admin's own names.

use std::ops::RangeInclusive;

use anyhow::{bail, ensure};
use resolvkeep_core::local_resolver::directives;

use super::marks::{self, added, disabled};

pub const SHIPPED: &str = include_str!("../../../../forwarders/Corefile");
const SHIPPED_BIND: &str = "    bind 127.0.0.1\n";
const ROOT_KEYS: [&str; 4] = [".", ".:53", "dns://.", "dns://.:53"];
/// The `reload` plugin takes the place of our signal, and 2 s is its shortest interval.
const QUICKEST_RELOAD: &str = "    reload 2s";

/// One line, or several if it opens a block.
struct Entry {
    words: Vec<String>,
    lines: RangeInclusive<usize>,
}

/// Ours, for a host that has no Corefile. Without a `bind` it listens at every address.
pub fn with_bind(bind: Option<&str>) -> String {
    let line = bind.map(|bind| format!("    {bind}\n"));
    SHIPPED.replace(SHIPPED_BIND, &line.unwrap_or_default())
}

pub fn convert(text: &[u8]) -> anyhow::Result<Vec<u8>> {
    let code: Vec<_> = directives(text).collect();
    let blocks = entries(&code, 0, code.len());
    let originals: Vec<_> = marks::lines(text).collect();
    // What takes the place of each line.
    let mut new: Vec<_> = originals.iter().map(|line| vec![line.to_vec()]).collect();
    // In any block, it stands for the whole file.
    for (index, line) in code.iter().enumerate() {
        let is_a_plugin = |block: &Entry| {
            let inside = entries(&code, block.lines.start() + 1, *block.lines.end());
            inside.iter().any(|entry| *entry.lines.start() == index)
        };
        if line.split_whitespace().next() == Some("reload") && blocks.iter().any(is_a_plugin) {
            new[index] = vec![disabled(originals[index]), added(QUICKEST_RELOAD)];
        }
    }

    let is_root_key = |word: &String| ROOT_KEYS.contains(&word.trim_end_matches(','));
    let Some(root) = blocks
        .iter()
        .find(|block| block.words.iter().any(is_root_key))
    else {
        // A block at an address of its own would hide the admin's others.
        let bind = code.iter().find(|line| line.starts_with("bind "));
        return Ok(marks::append(
            &new.concat().join(&b'\n'),
            &with_bind(bind.map(String::as_str)),
        ));
    };
    let (first, last) = (*root.lines.start(), *root.lines.end());
    ensure!(
        root.words.len() == 2 && root.words[1] == "{" && code[last] == "}",
        "its block for `.` must serve no other zone, begin with the line `. {{` and end with the line `}}`"
    );

    new[first] = vec![disabled(originals[first]), added("(resolvkeep) {")];
    for entry in entries(&code, first + 1, last) {
        let words: Vec<_> = entry.words.iter().map(String::as_str).collect();
        match words[..] {
            ["forward", ".", ..] if words.iter().any(|word| word.starts_with("tls://")) => {
                bail!("it forwards over TLS, and we would send those queries in plain text")
            }
            ["forward", ".", ..] => {}
            ["import", file] if file.starts_with("/run/resolvkeep/") => {}
            _ => continue,
        }
        for index in entry.lines {
            new[index] = vec![disabled(originals[index])];
        }
    }
    // The admin's closing brace stands in for the last of ours.
    let after_the_snippet = SHIPPED.lines().skip_while(|line| *line != "}");
    new[last] = after_the_snippet.map(added).collect();
    new[last].pop();
    new[last].push(originals[last].to_vec());
    Ok(new.concat().join(&b'\n'))
}

/// The outermost entries in the lines from `start` up to `end`.
fn entries(code: &[String], start: usize, end: usize) -> Vec<Entry> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut depth = 0_usize;
    for (index, line) in code.iter().enumerate().take(end).skip(start) {
        let words: Vec<_> = line.split_whitespace().map(str::to_owned).collect();
        let count = |brace: &str| words.iter().filter(|word| *word == brace).count();
        let is_inside = depth > 0;
        depth = (depth + count("{")).saturating_sub(count("}"));
        match entries.last_mut() {
            Some(open) if is_inside => open.lines = *open.lines.start()..=index,
            _ => entries.push(Entry {
                words,
                lines: index..=index,
            }),
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What CoreDNS would read.
    fn code(text: &[u8]) -> String {
        let lines = directives(text).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("|")
    }

    #[track_caller]
    fn converted(text: &str) -> String {
        let new = convert(text.as_bytes()).unwrap();
        assert_eq!(marks::undo(&new), text.as_bytes());
        code(&new)
    }

    #[test]
    fn any_way_of_forwarding_gives_way_to_ours() {
        for forward in [
            "",
            "forward . 192.0.2.1 # ours",
            "forward . /etc/resolv.conf {\n policy random\n }",
            "import /run/resolvkeep/*.coredns",
        ] {
            let text = format!("# Mine.\n.:53 {{\n bind 127.0.0.1\n {forward}\n}}");
            assert_eq!(converted(&text), code(SHIPPED.as_bytes()));
        }
    }

    #[test]
    fn the_admins_plugins_go_to_the_snippet_and_other_blocks_stay() {
        let template = "template IN A a.test {|answer \"{{ .Name }} 60 IN A 192.0.2.5\"|}";
        let other = "b.test {|forward . 192.0.2.9|}";
        let text = format!("{other}|. {{|{template}|reload|}}|").replace('|', "\n");
        let expected = format!("{other}|(resolvkeep) {{|{template}|reload 2s|}}|import ");
        assert!(converted(&text).starts_with(&expected));
    }

    #[test]
    fn the_reload_plugin_is_shortened_in_any_block() {
        let text = "a.test {\n reload\n hosts {\n reload 1m\n }\n}\n";
        assert!(converted(text).starts_with("a.test {|reload 2s|hosts {|reload 1m|}|}|"));
    }

    #[test]
    fn a_new_root_block_listens_where_the_others_do() {
        assert!(converted("a.test {\n bind ::1\n}\n").contains("(resolvkeep) {|bind ::1|}"));
        assert!(converted("a.test {\n whoami\n}\n").contains("(resolvkeep) {|}"));
    }

    #[test]
    fn what_we_cannot_convert_safely_is_refused() {
        for text in [
            ". a.test {\n}\n",
            ". { whoami }\n",
            ".\nwhoami\n",
            ". {\n whoami\n",
            ". {\n forward . tls://192.0.2.1\n}\n",
        ] {
            assert!(convert(text.as_bytes()).is_err(), "{text}");
        }
    }
}
