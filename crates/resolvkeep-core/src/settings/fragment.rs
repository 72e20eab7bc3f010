//! One config file, read into assignments that remember their lines.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use super::{Assignment, ConfigError, Place, Value};
use crate::escape::{escape_path, excerpt};

pub fn parse_fragment(file: &Path, bytes: &[u8]) -> Result<Vec<Assignment>, ConfigError> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let lines_before = |offset| bytes.iter().take(offset).filter(|&&byte| byte == b'\n').count();
    let place = |offset| Place(format!("{}:{}", escape_path(file), lines_before(offset) + 1));
    let not_utf8 = |offset, what| ConfigError {
        place: place(offset),
        problem: format!("the file is {what}; save it as UTF-8"),
    };
    if bytes.iter().take(4).any(|&byte| byte == 0) {
        return Err(not_utf8(0, "UTF-16"));
    }
    let text = str::from_utf8(bytes).map_err(|error| not_utf8(error.valid_up_to(), "not UTF-8"))?;
    let table = DeTable::parse(text).map_err(|error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.lines().nth(lines_before(offset)).unwrap_or_default();
        // Only a key is quoted. A file given by mistake may hold the cluster's secrets.
        let is_key =
            |key: &&str| key.chars().all(|it| it.is_ascii_alphanumeric() || "_-.".contains(it));
        let key = line.split_once('=').map(|(key, _)| key.trim()).filter(is_key);
        let problem = key.map(|key| format!("{}: ", excerpt(key.as_bytes()))).unwrap_or_default()
            + error.message();
        ConfigError { place: place(offset), problem }
    })?;

    let mut found = Vec::new();
    flatten("", table.get_ref(), &mut found);
    found.sort_by_key(|&(offset, ..)| offset);
    let assign = |(offset, key, value)| Assignment { key, value, place: place(offset) };
    Ok(found.into_iter().map(assign).collect())
}

fn flatten(prefix: &str, table: &DeTable, found: &mut Vec<(usize, String, Value)>) {
    for (key, value) in table {
        let name = format!("{prefix}{}", key.get_ref());
        let is_our_table = matches!(name.as_str(), "node_ip" | "dispatch");
        match value.get_ref() {
            DeValue::Table(inner) if is_our_table || !inner.is_empty() => {
                flatten(&format!("{name}."), inner, found);
            }
            other => found.push((key.span().start, name, convert(other))),
        }
    }
}

fn convert(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Boolean(boolean) => Value::Boolean(*boolean),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
            .map_or(Value::Other("number that is too large"), Value::Integer),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|it| convert(it.get_ref())).collect())
        }
        other => Value::Other(other.type_str()),
    }
}
