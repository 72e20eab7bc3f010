//! Putting the pins first.

use std::net::IpAddr;

use super::{
    Memory, Rules, Server,
    document::{Document, Entry},
    line,
    mark::{self, Addition},
    options, search,
};

#[derive(Clone, PartialEq, Eq)]
enum Edit {
    Keep,
    SwitchOff,
    Replace(Vec<u8>),
}

/// A text is right when pinning would not change it.
pub fn is_right(text: &[u8], rules: &Rules) -> bool {
    pin(text, rules, &Memory::default()) == text
}

/// Makes the pins the first servers for every reader, and keeps every other byte.
/// A text with no server at all gets the ones in `memory`.
pub fn pin(text: &[u8], rules: &Rules, memory: &Memory) -> Vec<u8> {
    let mut document = Document::parse(text);
    let top = line::leading_comments(
        document
            .entries
            .iter()
            .take_while(|entry| !entry.held)
            .map(|entry| entry.line),
    );
    // Pins that still come first stay where they are, so that a working file is not rewritten.
    let still_first = |&at: &usize| {
        let mut above = document.entries.iter().take(at);
        !rules.pins.is_empty() && !above.any(|entry| entry.held || line::is_server_line(entry.line))
    };
    let place = document.pin_position.filter(still_first).unwrap_or(top);
    add_held_lines(&mut document, place, memory);

    let mut edits = edit_options_and_search(&document, rules);
    // Scripts find the first server by grepping for `nameserver`. A mark of ours that quotes that
    // word must not come before the pins.
    let marks_are_greppable_above = |at: usize| {
        let mut above = document.lines().zip(&edits).take(at);
        above.any(|(line, edit)| match edit {
            Edit::Keep => false,
            Edit::SwitchOff => contains_word_nameserver(line),
            Edit::Replace(new) => contains_word_nameserver(line) || contains_word_nameserver(new),
        })
    };
    let after_own_pins = leading_pins(document.lines(), &rules.pins).filter(|&after| {
        after > 0 && document.has_own_server() && !marks_are_greppable_above(after)
    });
    let (place, pins_to_add) = match after_own_pins {
        Some(after) => (after, &[][..]),
        None if marks_are_greppable_above(place) => (top, &rules.pins[..]),
        None => (place, &rules.pins[..]),
    };
    switch_off_spare_servers(&document, place, rules, &mut edits);

    let mut pinned = Vec::with_capacity(text.len() + 128);
    let mut edited = document.entries.iter().zip(&edits);
    for (entry, edit) in edited.by_ref().take(place) {
        push_entry(&mut pinned, entry, edit);
    }
    for &address in pins_to_add {
        push_addition(&mut pinned, Addition::Pinned, &Server::from(address).line());
    }
    if !rules.search.is_empty() && !document.lines().any(line::is_search_line) {
        push_addition(
            &mut pinned,
            Addition::Added,
            &search::lines(&rules.search, b""),
        );
    }
    if !rules.options.is_empty() && !document.lines().any(line::is_options_line) {
        push_addition(
            &mut pinned,
            Addition::Added,
            &options::lines(&rules.options, []),
        );
    }
    for (entry, edit) in edited {
        push_entry(&mut pinned, entry, edit);
    }
    pinned
}

/// If the first server lines are exactly the pins, the index after the last of them.
pub(super) fn leading_pins<'a>(
    lines: impl Iterator<Item = &'a [u8]>,
    pins: &[IpAddr],
) -> Option<usize> {
    let mut server_lines = lines
        .enumerate()
        .filter(|(_, line)| line::is_server_line(line));
    pins.iter().try_fold(0, |_, &address| {
        let (index, line) = server_lines.next()?;
        (line == Server::from(address).line()).then_some(index + 1)
    })
}

/// Gives a text with no server the remembered ones. An empty text also gets the search and options.
fn add_held_lines<'a>(document: &mut Document<'a>, place: usize, memory: &'a Memory) {
    if document.has_own_server() || document.has_held_server() {
        return;
    }
    let is_empty = document.lines().all(line::is_blank);
    let held = memory
        .lines()
        .filter(|line| is_empty || line::is_server_line(line));
    document
        .entries
        .splice(place..place, held.map(|line| Entry { line, held: true }));
}

fn edit_options_and_search(document: &Document, rules: &Rules) -> Vec<Edit> {
    let lines: Vec<_> = document.lines().collect();
    let winning_search = lines.iter().rposition(|line| line::is_search_line(line));
    let last_options = lines.iter().rposition(|line| line::is_options_line(line));
    let edit = |(index, line): (usize, &[u8])| {
        if Some(index) == winning_search {
            put_domains_first(line, &rules.search)
        } else if Some(index) == last_options && !options::has_all(&rules.options, line) {
            put_options_in(line, rules)
        } else if !rules.keep_rotate && line::is_options_line(line) {
            drop_rotate(line)
        } else {
            Edit::Keep
        }
    };
    lines.into_iter().enumerate().map(edit).collect()
}

fn put_options_in(current: &[u8], rules: &Rules) -> Edit {
    let theirs = line::words(current)
        .skip(1)
        .filter(|word| rules.keep_rotate || !is_rotate(word));
    Edit::Replace(options::lines(&rules.options, theirs))
}

/// glibc compares only the start of an option.
fn is_rotate(option: &[u8]) -> bool {
    option.starts_with(b"rotate")
}

fn drop_rotate(options: &[u8]) -> Edit {
    let (rotates, others): (Vec<_>, Vec<_>) =
        line::spaced_words(options).partition(|(_, word)| is_rotate(word));
    match (rotates.len(), others.len()) {
        (0, _) => Edit::Keep,
        (_, 1) => Edit::SwitchOff,
        _ => {
            let pieces = others.into_iter().flat_map(|(space, word)| [space, word]);
            Edit::Replace(pieces.chain([&b"\n"[..]]).collect::<Vec<_>>().concat())
        }
    }
}

fn put_domains_first(current: &[u8], first: &[String]) -> Edit {
    let mut domains = line::domains(current);
    let leads = first.iter().all(|ours| {
        domains
            .next()
            .is_some_and(|theirs| search::normalized(theirs) == search::normalized(ours.as_bytes()))
    });
    let works_for_all = !line::is_indented(current) && !current.contains(&b'\r');
    if first.is_empty() || (leads && works_for_all) {
        return Edit::Keep;
    }
    Edit::Replace(search::lines(first, current))
}

/// Below the pins, switches off their duplicates and the servers past the limit.
fn switch_off_spare_servers(document: &Document, below: usize, rules: &Rules, edits: &mut [Edit]) {
    let mut free_slots = rules
        .max_nameservers
        .unwrap_or(usize::MAX)
        .saturating_sub(rules.pins.len());
    for (line, edit) in document.lines().zip(edits).skip(below) {
        let Some(server) = line::server(line) else {
            continue;
        };
        if free_slots == 0 || server.is_one_of(&rules.pins) {
            *edit = Edit::SwitchOff;
        } else {
            free_slots -= 1;
        }
    }
}

fn contains_word_nameserver(line: &[u8]) -> bool {
    line.windows(b"nameserver".len())
        .any(|window| window == b"nameserver")
}

fn push_entry(text: &mut Vec<u8>, entry: &Entry, edit: &Edit) {
    // If a writer edits our replacement, both lines become theirs, and resolvers take the later
    // one. So the replacement goes second, unless the original has no line feed at its end.
    let finished = line::is_finished(entry.line);
    if !finished && let Edit::Replace(new) = edit {
        push_addition(text, Addition::Added, new);
    }
    if entry.held {
        text.extend(Addition::Held.mark(entry.line));
    }
    match edit {
        Edit::Keep => text.extend(entry.line),
        Edit::SwitchOff | Edit::Replace(_) => text.extend(mark::switch_off(entry.line)),
    }
    if finished && let Edit::Replace(new) = edit {
        push_addition(text, Addition::Added, new);
    }
}

fn push_addition(text: &mut Vec<u8>, addition: Addition, lines: &[u8]) {
    for line in line::split(lines) {
        text.extend(addition.mark(line));
        text.extend(line);
    }
}
