//! Taking our lines out of a text. The product's own parser would share the product's mistakes.

const PREFIX: &str = "# resolvkeep: ";

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    /// What the other writers wrote.
    pub theirs: String,
    pub link: Option<String>,
    pub is_following: bool,
    /// It has a mark that a stop must remove.
    pub needs_release: bool,
}

pub fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let mut announced: Vec<String> = Vec::new();
    for line in text.split_inclusive('\n') {
        let content = line.trim_end_matches('\n');
        if let Some(index) = announced.iter().position(|ours| ours == content) {
            announced.remove(index);
            continue;
        }
        let mark = content.strip_prefix(PREFIX).unwrap_or_default();
        let (kind, value) = mark.split_once(' ').unwrap_or_default();
        match kind {
            "pinned" | "held" | "added" if value.contains(' ') => announced.push(value.to_owned()),
            "pinned" | "held" => announced.push(format!("nameserver {value}")),
            "off" => parsed.theirs.push_str(&format!("{value}\n")),
            // No target of ours has a character that the mark would encode.
            "link" => parsed.link = Some(value.to_owned()),
            "following" => parsed.is_following = true,
            _ => parsed.theirs.push_str(line),
        }
        if matches!(kind, "pinned" | "added" | "off" | "link") {
            parsed.needs_release = true;
        }
    }
    parsed
}

pub fn has_only_comments(text: &str) -> bool {
    text.lines()
        .all(|line| line.is_empty() || line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_marked_lines_go() {
        let parsed = parse(
            "# Kept by hand.\n\
             # resolvkeep: link target.conf\n\
             # resolvkeep: pinned 127.0.0.1\n\
             nameserver 127.0.0.1\n\
             # resolvkeep: off options rotate\n\
             # resolvkeep: held search lab.test\n\
             search lab.test\n\
             nameserver 127.0.0.1\n",
        );
        let expected = Parsed {
            theirs: "# Kept by hand.\noptions rotate\nnameserver 127.0.0.1\n".into(),
            link: Some("target.conf".into()),
            is_following: false,
            needs_release: true,
        };
        assert_eq!(parsed, expected);
    }

    #[test]
    fn held_lines_and_the_following_mark_need_no_release() {
        let parsed = parse(
            "# resolvkeep: following NetworkManager\n\
             # resolvkeep: held 192.0.2.1\n\
             nameserver 192.0.2.1\n",
        );
        assert_eq!(parsed.theirs, "");
        assert!(parsed.is_following && !parsed.needs_release);
    }
}
