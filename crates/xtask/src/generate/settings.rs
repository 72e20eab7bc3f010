//! The page of settings and the example config. Each meaning is the comment on its key.

use anyhow::Context;
use resolvkeep_core::settings::{self, KeyReference};

use super::markdown::{code, plain, row};

const COMMENT_WIDTH: usize = 100;

/// What we say of one key, in Markdown.
pub struct Entry {
    pub name: &'static str,
    default: Option<String>,
    /// The comment's first paragraph, which is all that the table has room for.
    summary: String,
    details: String,
    /// The default, or an example where that is empty.
    pub value: String,
}

impl Entry {
    fn of(key: KeyReference) -> anyhow::Result<Self> {
        let (prose, example) = match key.comment.rsplit_once("Example: ") {
            Some((prose, example)) => (prose, Some(plain(example.trim()))),
            None => (key.comment, None),
        };
        let (summary, details) = prose.split_once("\n\n").unwrap_or((prose, ""));
        let unwrapped = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        let default = key.default.map(|value| value.to_string());
        let value = example.or(default.clone());
        Ok(Self {
            name: key.name,
            default,
            summary: unwrapped(summary),
            details: unwrapped(details),
            value: value
                .with_context(|| format!("the comment on {} needs an example", key.name))?,
        })
    }

    /// All of it, as plain text.
    pub fn meaning(&self) -> String {
        let default = match &self.default {
            Some(default) if *default == self.value => String::new(),
            Some(default) => format!("The default is {default}."),
            None => "It is not set by default.".into(),
        };
        let parts = [&self.summary, &self.details, &default];
        let parts = parts.into_iter().filter(|part| !part.is_empty());
        Vec::from_iter(parts.map(|part| plain(part))).join(" ")
    }

    fn row(&self) -> String {
        let default = self.default.as_deref().map_or("Unset".into(), code);
        row(&[&code(self.name), &default, &self.summary])
    }
}

pub fn entries() -> anyhow::Result<Vec<Entry>> {
    settings::key_reference().map(Entry::of).collect()
}

/// What `options` takes.
pub fn resolver_options() -> String {
    let options = settings::option_reference().map(|option| code(&option));
    Vec::from_iter(options).join(", ")
}

pub fn page() -> anyhow::Result<String> {
    let rows: String = entries()?.iter().map(Entry::row).collect();
    Ok(include_str!("settings.md.in")
        .replace("@ROWS@\n", &rows)
        .replace("@OPTIONS@", &resolver_options()))
}

/// The RPM installs it as the host's config, so every key is commented out.
pub fn example_config() -> anyhow::Result<String> {
    let paragraph = |entry: &Entry| {
        let comment = as_comment(&entry.meaning());
        format!("{comment}#{} = {}\n", entry.name, entry.value)
    };
    Ok(Vec::from_iter(entries()?.iter().map(paragraph)).join("\n"))
}

fn as_comment(text: &str) -> String {
    let (mut comment, mut line) = (String::new(), String::from("#"));
    for word in text.split(' ') {
        if line.len() + 1 + word.len() > COMMENT_WIDTH {
            comment += &format!("{line}\n");
            line = "#".into();
        }
        line += &format!(" {word}");
    }
    format!("{comment}{line}\n")
}
