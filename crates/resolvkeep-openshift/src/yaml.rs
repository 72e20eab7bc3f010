//! YAML as plain values, within limits, and with errors that quote none of it.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::{
    Error, ExternalMessageSource, NonFiniteFloatPolicy, Options, budget::BudgetBreach,
    granit_parser::ErrorKind,
};

use crate::Problem;

const DEEPEST: usize = 64;
const MOST_DOCUMENTS: usize = 4096;
/// With every alias expanded.
const MOST_VALUES: usize = 524_288;
/// The bytes of all texts and tags together, with every alias expanded.
const LARGEST: usize = 64 << 20;

/// Every document that is not empty.
pub fn documents(text: &str) -> Result<Vec<Value>, Problem> {
    let documents: Vec<Document> = serde_saphyr::from_multiple_with_options(text, options())
        .map_err(|error| problem(&error, text))?;
    Ok(documents.into_iter().map(|Document(value)| value).collect())
}

fn options() -> Options {
    serde_saphyr::options! {
        // A pasted pull secret often goes on at column 0. The standard forbids that, and the
        // installer accepts it.
        strict_indentation: false,
        // As in the installer. Joining two files that were saved on Windows leaves such a mark.
        bom_inside_document_as_content: true,
        // A password such as `1e999`, or one in `!!binary`, is no reason to refuse the file.
        ignore_binary_tag_for_string: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_documents: MOST_DOCUMENTS,
            max_nodes: MOST_VALUES,
            max_total_scalar_bytes: LARGEST,
            max_recorded_anchor_bytes: LARGEST,
            // The limit on values bounds these too. One anchor may well serve a thousand hosts.
            max_events: usize::MAX,
            max_aliases: usize::MAX,
            max_anchors: usize::MAX,
            max_merge_keys: usize::MAX,
            enforce_alias_anchor_ratio: false,
        },
    }
}

/// The parser's own messages may quote the input, so only their kind and line are passed on.
fn problem(error: &Error, text: &str) -> Problem {
    let Some(location) = error.location() else {
        let cause = cause(error).unwrap_or_else(|| "bad syntax".into());
        return Problem(format!("cannot read it as YAML: {cause}"));
    };
    let line = usize::try_from(location.line()).unwrap_or(usize::MAX);
    let cause = cause(error).unwrap_or_else(|| syntax_fault(text, line).into());
    Problem(format!("cannot read it as YAML: {cause} at line {line}"))
}

/// `None` for a fault of syntax.
fn cause(error: &Error) -> Option<String> {
    let too_deep = format!("nesting over {DEEPEST} deep");
    let too_large = format!(
        "over {MOST_VALUES} values or {} MiB, with aliases expanded,",
        LARGEST >> 20
    );
    match error.original_error() {
        Error::Budget { breach, .. } => Some(match breach {
            BudgetBreach::Depth { .. } => too_deep,
            BudgetBreach::Documents { .. } => format!("over {MOST_DOCUMENTS} documents"),
            _ => too_large,
        }),
        Error::AliasReplayLimitExceeded { .. } => Some(too_large),
        Error::DuplicateMappingKey { .. } => Some("a repeated key".into()),
        Error::UnknownAnchor { .. } => Some("an alias with no anchor".into()),
        Error::Unexpected { .. } => Some("a value of the wrong kind".into()),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(error) => match error.kind() {
                // The scanner looks ahead, and so can meet its own limit before ours applies.
                ErrorKind::RecursionLimitExceeded => Some(too_deep),
                ErrorKind::DirectiveByteLimitExceeded { limit } => {
                    Some(format!("a directive of over {limit} bytes"))
                }
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}

/// Names the characters that an editor does not show. The parser may notice them one line late.
fn syntax_fault(text: &str, line: usize) -> &'static str {
    let mut suspects = text.lines().take(line).skip(line.saturating_sub(2));
    let has_tab = |line: &str| line.trim_start_matches(' ').starts_with('\t');
    let is_control = |character: char| character.is_control() && !character.is_whitespace();
    if suspects.clone().any(has_tab) {
        "a tab in the indent"
    } else if suspects.clone().any(|line| line.contains('\u{a0}')) {
        "a no-break space"
    } else if suspects.any(|line| line.contains(is_control)) {
        "a control character"
    } else {
        "bad syntax"
    }
}

/// A [`Value`] in which the cluster's name and base domain are texts, spelt as in the file.
/// Read as any other value, the name `0123` would become the number 123.
struct Document(Value);

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let reader = ValueReader {
            text_key: Some("baseDomain"),
        };
        reader.deserialize(deserializer).map(Self)
    }
}

/// Builds one value.
#[derive(Clone, Copy, Default)]
struct ValueReader {
    /// If the value is a mapping, the key whose value is to be read as a text.
    text_key: Option<&'static str>,
}

impl ValueReader {
    fn read_member<'de, A: MapAccess<'de>>(
        self,
        key: &str,
        members: &mut A,
    ) -> Result<Value, A::Error> {
        let key_is = |name: &str| key.eq_ignore_ascii_case(name);
        if self.text_key.is_some_and(key_is) {
            return Ok(members.next_value::<Option<String>>()?.into());
        }
        let text_key = key_is("metadata").then_some("name");
        members.next_value_seed(Self { text_key })
    }
}

impl<'de> DeserializeSeed<'de> for ValueReader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for ValueReader {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a YAML value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// No field that we read is a number, so the lost digits do not matter.
    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    /// The entries of a list are read as documents are, since `oc get` wraps documents in a list.
    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(Document(entry)) = entries.next_element()? {
            list.push(entry);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let mut mapping = Map::new();
        while let Some(key) = members.next_key_seed(Self::default())? {
            // YAML allows any value as a key, and JSON only a text.
            let key = match key {
                Value::String(text) => text,
                _ => String::new(),
            };
            let value = self.read_member(&key, &mut members)?;
            mapping.insert(key, value);
        }
        Ok(mapping.into())
    }
}
