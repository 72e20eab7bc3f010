//! YAML as plain values, within limits. Every scalar is a text, since that is all that we read.

mod indent;
mod lookahead;

use std::{borrow::Cow, collections::HashMap};

use lookahead::{Lookahead, MOST_MARKS, Metered};
use serde_json::{Map, Value};
use yaml_rust2::{Event, ScanError, parser::Parser, scanner::TScalarStyle};

use crate::Problem;

const DEEPEST: usize = 64;
const MOST_DOCUMENTS: usize = 4096;
/// Roughly the bytes that all values may take, with every alias expanded.
const LARGEST: usize = 64 << 20;
const SIZE_OF_A_VALUE: usize = 128;

/// Each mended indent costs another reading of the whole text. These bound them all together.
const MOST_READINGS: usize = 256;
const MOST_BYTES_READ: usize = 40 << 20;

/// The parser's own messages may quote the input, so only their line is passed on.
pub fn documents(text: &str) -> Result<Vec<Value>, Problem> {
    let mut text = Cow::Borrowed(text);
    let (mut readings, mut bytes_read) = (0, 0);
    loop {
        let lookahead = Lookahead::default();
        let mut reader = Reader::new(&text, &lookahead);
        let problem = match reader.documents() {
            Ok(documents) => return Ok(documents),
            Err(problem) => problem,
        };
        readings += 1;
        bytes_read += text.len();
        let room = MOST_BYTES_READ.saturating_sub(bytes_read);
        let syntax_error = reader.syntax_error.filter(|_| readings < MOST_READINGS);
        match syntax_error.and_then(|error| indent::mend(&text, &error, room)) {
            Some(mended) => text = Cow::Owned(mended),
            None => return Err(problem),
        }
    }
}

/// A value that aliases may repeat.
struct Anchored {
    value: Value,
    size: usize,
}

struct Reader<'a> {
    parser: Parser<Metered<'a>>,
    lookahead: &'a Lookahead,
    text: &'a str,
    anchors: HashMap<usize, Anchored>,
    size: usize,
    line: usize,
    syntax_error: Option<ScanError>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, lookahead: &'a Lookahead) -> Self {
        Self {
            parser: Parser::new(lookahead.meter(text)),
            lookahead,
            text,
            anchors: HashMap::new(),
            size: 0,
            line: 1,
            syntax_error: None,
        }
    }

    fn documents(&mut self) -> Result<Vec<Value>, Problem> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(documents),
                Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
                _ if documents.len() == MOST_DOCUMENTS => {
                    return Err(self.problem(&format!("over {MOST_DOCUMENTS} documents")));
                }
                start => documents.push(self.value(start, 0)?),
            }
        }
    }

    fn next(&mut self) -> Result<Event, Problem> {
        self.lookahead.restart();
        let next = self.parser.next_token();
        if self.lookahead.is_exceeded() {
            let what = format!("over {MOST_MARKS} punctuation marks in one value, which starts");
            return Err(self.problem(&what));
        }
        match next {
            Ok((event, marker)) => {
                self.line = marker.line();
                Ok(event)
            }
            Err(error) => {
                self.line = error.marker().line();
                let problem = self.syntax_problem(&error);
                self.syntax_error = Some(error);
                Err(problem)
            }
        }
    }

    fn syntax_problem(&self, error: &ScanError) -> Problem {
        // The scanner has a limit of its own, and may get there before we see any value.
        if error.info().contains("recursion limit") {
            return self.too_deep("nesting");
        }
        // An editor shows neither a tab nor a no-break space. The parser may notice a line late.
        let lines = self.text.lines().take(self.line);
        let mut suspects = lines.skip(self.line.saturating_sub(2));
        let has_tab = |line: &str| line.trim_start_matches(' ').starts_with('\t');
        if error.info().starts_with("invalid indentation") {
            self.problem("too little indent")
        } else if suspects.clone().any(has_tab) {
            self.problem("a tab in the indent")
        } else if suspects.any(|line| line.contains('\u{a0}')) {
            self.problem("a no-break space")
        } else {
            self.problem("bad syntax")
        }
    }

    fn value(&mut self, start: Event, depth: usize) -> Result<Value, Problem> {
        if depth > DEEPEST {
            return Err(self.too_deep("nesting"));
        }
        let size_before = self.size;
        self.grow(SIZE_OF_A_VALUE + tag_size(&start))?;
        let (value, anchor) = match start {
            Event::Scalar(text, style, anchor, _) => {
                self.grow(text.len())?;
                let is_null = style == TScalarStyle::Plain
                    && ["", "~", "null", "Null", "NULL"].contains(&&*text);
                (if is_null { Value::Null } else { text.into() }, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.items(depth)?.into(), anchor),
            Event::MappingStart(anchor, _) => (self.mapping(depth)?.into(), anchor),
            Event::Alias(anchor) => {
                self.grow(
                    self.anchors
                        .get(&anchor)
                        .map_or(0, |anchored| anchored.size),
                )?;
                let value = self
                    .anchors
                    .get(&anchor)
                    .map(|anchored| anchored.value.clone());
                // A deep value, aliased from inside another, would pass the limit on nesting.
                let value = value.filter(|value| depth + height(value) <= DEEPEST);
                return value.ok_or_else(|| self.too_deep("aliases that nest"));
            }
            _ => return Err(self.problem("bad syntax")),
        };
        if anchor != 0 {
            let size = self.size - size_before;
            self.grow(size)?;
            self.anchors.insert(
                anchor,
                Anchored {
                    value: value.clone(),
                    size,
                },
            );
        }
        Ok(value)
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Value>, Problem> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd | Event::MappingEnd => return Ok(items),
                start => items.push(self.value(start, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Map<String, Value>, Problem> {
        let (mut mapping, mut merged) = (Map::new(), Vec::new());
        let mut items = self.items(depth)?.into_iter();
        while let (Some(key), Some(value)) = (items.next(), items.next()) {
            match (key, value) {
                (Value::String(key), Value::Array(all)) if key == "<<" => merged.extend(all),
                (Value::String(key), one) if key == "<<" => merged.push(one),
                (Value::String(key), _) if mapping.contains_key(&key) => {
                    return Err(self.problem("a repeated key in the mapping that ends"));
                }
                (Value::String(key), value) => _ = mapping.insert(key, value),
                _ => {}
            }
        }
        for other in merged {
            let Value::Object(other) = other else {
                continue;
            };
            for (key, value) in other {
                mapping.entry(key).or_insert(value);
            }
        }
        Ok(mapping)
    }

    fn grow(&mut self, size: usize) -> Result<(), Problem> {
        self.size += size;
        if self.size > LARGEST {
            let (values, mebibytes) = (LARGEST / SIZE_OF_A_VALUE, LARGEST >> 20);
            let what = format!("over {values} values or {mebibytes} MiB, with aliases expanded,");
            return Err(self.problem(&what));
        }
        Ok(())
    }

    fn too_deep(&self, what: &str) -> Problem {
        self.problem(&format!("{what} over {DEEPEST} deep"))
    }

    fn problem(&self, what: &str) -> Problem {
        Problem(format!(
            "cannot read it as YAML: {what} at line {}",
            self.line
        ))
    }
}

/// The parser copies a `%TAG` prefix, however long, into each value that uses it.
fn tag_size(event: &Event) -> usize {
    match event {
        Event::Scalar(.., Some(tag))
        | Event::SequenceStart(_, Some(tag))
        | Event::MappingStart(_, Some(tag)) => tag.handle.len() + tag.suffix.len(),
        _ => 0,
    }
}

fn height(value: &Value) -> usize {
    let children = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(Map::values));
    children.map(|child| 1 + height(child)).max().unwrap_or(0)
}
