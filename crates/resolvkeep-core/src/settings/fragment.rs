//! One config file, read into assignments that remember their lines.

use std::{ops::Range, path::Path};

use toml::de::{DeTable, DeValue};

use super::{
    Assignment, ConfigError, Place, Settings, Value,
    limits::{self, LARGEST_FILE, LONGEST_KEY},
    statement::{Statement, statements},
};
use crate::{
    encoding::decode,
    escape::{escape_path, excerpt},
};

const OUR_TABLES: [&str; 2] = ["node_ip", "dispatch"];

/// A key with its tables' names, and the offset at which it stands.
struct Entry {
    offset: usize,
    key: String,
    value: Value,
}

struct Fault {
    offset: usize,
    problem: String,
}

/// Reads one TOML file. `file` is only for messages. [`Settings::merge`] checks the keys and values.
///
/// A line that is appended to a file must work whatever stands above it. So, unlike in TOML, a key
/// may come twice, and a key's full name also counts under one of our tables.
pub fn parse_fragment(file: &Path, bytes: &[u8]) -> Result<Vec<Assignment>, ConfigError> {
    let file = escape_path(file);
    if bytes.len() > LARGEST_FILE {
        let problem = format!("the file is over {} MiB", LARGEST_FILE >> 20);
        return Err(ConfigError {
            place: Place(file),
            problem,
            may_pass: false,
        });
    }
    let decoded = decode(bytes);
    if let Some(line) = decoded.malformed_line() {
        return Err(ConfigError {
            place: Place(format!("{file}:{line}")),
            problem: "the file is not UTF-8; save it as UTF-8".into(),
            may_pass: false,
        });
    }
    parse_text(&file, &decoded.text)
}

fn parse_text(file: &str, text: &str) -> Result<Vec<Assignment>, ConfigError> {
    let bytes = text.as_bytes();
    let place = |line: usize| Place(format!("{file}:{line}"));
    let entries = read_entries(text).map_err(|Fault { offset, problem }| ConfigError {
        place: place(1 + line_feeds(bytes, 0..offset)),
        problem,
        may_pass: false,
    })?;

    let mut assignments = Vec::new();
    let (mut line, mut counted_to) = (1, 0);
    for Entry { offset, key, value } in entries {
        line += line_feeds(bytes, counted_to..offset);
        counted_to = offset;
        assignments.push(Assignment {
            key,
            value,
            place: place(line),
        });
    }
    Ok(assignments)
}

/// [`parse_fragment`] for a file that may not be valid TOML. Of such a file it takes the lines
/// that are valid by themselves.
pub fn salvage_fragment(file: &Path, bytes: &[u8]) -> Vec<Assignment> {
    const MOST_LINES: usize = 1000;
    parse_fragment(file, bytes).unwrap_or_else(|_| {
        let file = escape_path(file);
        let text = decode(bytes).text;
        text.lines()
            .take(MOST_LINES)
            .filter(|line| !line.contains(char::REPLACEMENT_CHARACTER))
            .filter_map(|line| parse_text(&file, line).ok())
            .flatten()
            .collect()
    })
}

/// The file with `# ` and `note` before each line that sets one of these keys. `None` if it is not
/// valid UTF-8 TOML, if there is no such line, or if one sets another key too.
pub fn comment_out(bytes: &[u8], keys: &[&str], note: &str) -> Option<Vec<u8>> {
    let text = &*decode(bytes).text;
    // Only in UTF-8 are the bytes the text, after any BOM.
    let bom = bytes.strip_suffix(text.as_bytes())?;
    let entries = read_entries(text).ok()?;
    let mut edited = bom.to_vec();
    for Statement { span, .. } in statements(text) {
        let (unwanted, others): (Vec<_>, Vec<_>) = entries
            .iter()
            .filter(|entry| span.contains(&entry.offset))
            .partition(|entry| keys.contains(&entry.key.as_str()));
        if !unwanted.is_empty() && !others.is_empty() {
            return None;
        }
        for line in text.get(span)?.split_inclusive('\n') {
            let has_a_setting = !line.trim().is_empty() && !line.trim_start().starts_with('#');
            if !unwanted.is_empty() && has_a_setting {
                edited.extend(format!("# {note}").bytes());
            }
            edited.extend(line.bytes());
        }
    }
    (edited != bytes).then_some(edited)
}

/// In the order of the file.
fn read_entries(text: &str) -> Result<Vec<Entry>, Fault> {
    if let Some((offset, problem)) = limits::first_excess(text) {
        return Err(Fault { offset, problem });
    }
    let mut entries = Vec::new();
    let mut table = None;
    // An unknown table is reported by its first key, if it has one, which makes for a better hint.
    let mut empty_table = Vec::new();
    for statement in statements(text) {
        let (mut found, header) = read_statement(text, &statement)?;
        if header.is_some() {
            table = header;
            entries.append(&mut empty_table);
            let is_array = |entry: &Entry| matches!(entry.value, Value::List(_));
            if found.iter().any(is_array) {
                entries.append(&mut found);
            }
            empty_table = found;
            continue;
        }
        if let Some(table) = table.as_deref().filter(|_| !found.is_empty()) {
            empty_table.clear();
            for entry in &mut found {
                entry.key = full_name(table, &entry.key);
            }
        }
        entries.append(&mut found);
    }
    entries.append(&mut empty_table);
    entries.sort_by_key(|entry| entry.offset);
    Ok(entries)
}

/// Its keys, without the name of the table above. For a header, also the name of its table.
fn read_statement(
    text: &str,
    statement: &Statement,
) -> Result<(Vec<Entry>, Option<String>), Fault> {
    let in_the_file = |fault: Fault| Fault {
        offset: statement.span.start + fault.offset,
        ..fault
    };
    let text = text.get(statement.span.clone()).unwrap_or_default();
    let parsed = DeTable::parse(text).map_err(|error| in_the_file(syntax_fault(text, &error)))?;
    let mut entries = Vec::new();
    flatten("", parsed.get_ref(), &mut entries).map_err(in_the_file)?;
    for entry in &mut entries {
        entry.offset += statement.span.start;
    }
    let header = statement.is_header.then(|| match entries.first() {
        Some(not_our_table) => not_our_table.key.clone(),
        None => parsed.get_ref().keys().map(ToString::to_string).collect(),
    });
    Ok((entries, header))
}

fn full_name(table: &str, key: &str) -> String {
    if OUR_TABLES.contains(&table) && Settings::key_names().any(|name| name == key) {
        key.into()
    } else {
        format!("{table}.{key}")
    }
}

/// Only a key is quoted. A file given by mistake may hold the cluster's secrets.
fn syntax_fault(text: &str, error: &toml::de::Error) -> Fault {
    let offset = error.span().map_or(0, |span| span.start);
    let line = text
        .lines()
        .nth(line_feeds(text.as_bytes(), 0..offset))
        .unwrap_or_default();
    let is_key = |key: &&str| {
        key.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte))
    };
    let message = match error.message() {
        // The parser has two messages for its own limit, and neither names it.
        message if message.contains("recurs") => "it is nested over 80 deep",
        // An editor shows neither of these, and the parser does not name them.
        _ if line
            .split('#')
            .next()
            .is_some_and(|code| code.contains('\u{a0}')) =>
        {
            "the line has a no-break space; use a plain one"
        }
        _ if line.contains('\0') => "the line has a NUL byte; save the file as UTF-8",
        message => message,
    };
    let problem = match line
        .split_once('=')
        .map(|(key, _)| key.trim())
        .filter(is_key)
    {
        Some(key) => format!("{}: {message}", excerpt(key.as_bytes())),
        None => message.to_owned(),
    };
    Fault { offset, problem }
}

fn line_feeds(bytes: &[u8], range: Range<usize>) -> usize {
    bytes
        .iter()
        .take(range.end)
        .skip(range.start)
        .filter(|&&byte| byte == b'\n')
        .count()
}

fn flatten(prefix: &str, table: &DeTable, entries: &mut Vec<Entry>) -> Result<(), Fault> {
    for (key, value) in table {
        let offset = key.span().start;
        let name = format!("{prefix}{}", key.get_ref());
        // Each key under a table gets a copy of that table's name.
        if name.len() > LONGEST_KEY {
            let start = excerpt(name.as_bytes());
            let problem = format!("the key `{start}` is over {LONGEST_KEY} bytes long");
            return Err(Fault { offset, problem });
        }
        let is_our_table = OUR_TABLES.contains(&name.as_str());
        match value.get_ref() {
            DeValue::Table(inner) if is_our_table || !inner.is_empty() => {
                flatten(&format!("{name}."), inner, entries)?;
            }
            other => entries.push(Entry {
                offset,
                key: name,
                value: convert(other),
            }),
        }
    }
    Ok(())
}

fn convert(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Boolean(boolean) => Value::Boolean(*boolean),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map_or(Value::Other("number that is too large"), Value::Integer),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| convert(item.get_ref())).collect())
        }
        other => Value::Other(other.type_str()),
    }
}
