//! Reading and editing the text of a resolv.conf. Bytes in, bytes out.
//!
//! A *reader* is a program that parses the file: glibc, musl, Go or kubelet. The *writer* is
//! whoever made the text that we edit. Each of our edits leaves a comment, its *mark*, from which
//! we can undo it.

mod containers;
mod document;
mod late;
mod line;
mod lint;
mod mark;
mod memory;
mod options;
mod origin;
mod pin;
mod rules;
mod search;
mod server;
mod unfinished;

pub use containers::for_containers;
pub use late::merge_late_write;
pub use lint::lint;
pub use memory::{Memory, upstream_conf};
pub use origin::{Origin, without_link_marks};
pub use pin::{is_right, pin};
pub use rules::Rules;
pub use server::Server;
pub use unfinished::may_be_unfinished;

use document::{Document, Item};

/// Takes our edits out. Held lines and the marks of an [`Origin`] stay.
pub fn unpin(text: &[u8]) -> Vec<u8> {
    Document::parse(text).render()
}

/// Takes out the held lines. If there are any, our other edits go too, as in [`unpin`].
pub fn without_held(text: &[u8]) -> Vec<u8> {
    let mut document = Document::parse(text);
    if !document.has_held_server() {
        return text.to_vec();
    }
    document.entries.retain(|entry| !entry.held);
    document.render()
}

/// The text as its writer left it: without our edits, and without held lines.
pub fn writers_text(text: &[u8]) -> Vec<u8> {
    unpin(&without_held(text))
}

/// Undoes our edits and takes every mark out. With `keep_pins`, those pins stay first, unmarked.
pub fn disown(text: &[u8], keep_pins: Option<&Rules>) -> Vec<u8> {
    let bare = Origin::default().mark(&unpin(text));
    let pins_only = |rules: &Rules| Rules {
        pins: rules.pins.clone(),
        keep_rotate: true,
        ..Rules::default()
    };
    let text = keep_pins.map_or(bare.clone(), |rules| {
        pin(&bare, &pins_only(rules), &Memory::default())
    });
    line::split(&text)
        .filter(|line| mark::Mark::parse(line).is_none())
        .collect::<Vec<_>>()
        .concat()
}

/// The servers that some reader would use, in order.
pub fn servers(text: &[u8]) -> Vec<Server> {
    each_server(text).collect()
}

/// [`servers`], one at a time.
pub fn each_server(text: &[u8]) -> impl Iterator<Item = Server> {
    line::split(text).filter_map(line::server)
}

/// The servers that are not pins, each once: the writer's own, or else the held ones.
pub fn upstreams(text: &[u8], rules: &Rules) -> Vec<Server> {
    Document::parse(text).upstreams(rules).collect()
}

/// Whether the writer named a server, leaving aside every line that we added.
pub fn has_own_server(text: &[u8]) -> bool {
    document::own_lines(text).any(|line| line::server_word(line).is_some())
}

/// Returns true if the text has a server line that we added and marked as pinned.
pub fn has_our_pin(text: &[u8]) -> bool {
    document::items(text).any(|item| matches!(item, Item::OurPin))
}

/// Whether the writer left nothing but comments.
pub fn has_only_comments(text: &[u8]) -> bool {
    document::own_lines(text).all(|line| line::is_comment(line) || line::is_blank(line))
}

/// Whether the first lines that any reader could take for a nameserver are exactly the pins.
pub fn is_in_order(text: &[u8], rules: &Rules) -> bool {
    pin::leading_pins(line::split(text), &rules.pins).is_some()
}

/// What the first `nameserver` line says, ready to show.
pub fn first_server(text: &[u8]) -> Option<String> {
    let first = line::split(text).find(|line| line::is_server_line(line))?;
    Some(crate::escape::excerpt(
        line::words(first).nth(1).unwrap_or(b"an empty line"),
    ))
}

/// The words of every `options` line.
pub fn options(text: &[u8]) -> Vec<String> {
    each_option(text)
        .map(|word| String::from_utf8_lossy(word).into_owned())
        .collect()
}

pub fn glibc_options(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = line::split(text).filter(|line| !line::is_indented(line));
    lines.flat_map(each_option)
}

fn each_option(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    line::split(text)
        .filter(|line| line::is_options_line(line))
        .flat_map(|line| line::words(line).skip(1))
}

/// What glibc makes of a text: its first three usable servers, and its search list.
pub fn as_glibc_reads(text: &[u8]) -> (Vec<Server>, Vec<String>) {
    let domains = glibc_domains(text).map(|domain| String::from_utf8_lossy(domain).into_owned());
    (glibc_servers(text), domains.collect())
}

/// The servers that glibc asks: the first three that it can use.
pub fn glibc_servers(text: &[u8]) -> Vec<Server> {
    line::split(text)
        .filter(|line| !line::is_indented(line) && !line::argument_ends_in_cr(line))
        .filter_map(line::server)
        .take(3)
        .collect()
}

pub fn glibc_domains(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let search =
        line::split(text).rfind(|line| !line::is_indented(line) && line::is_search_line(line));
    search.into_iter().flat_map(line::domains)
}

/// Returns true if the first line is the one that NetworkManager writes.
pub fn has_networkmanager_header(text: &[u8]) -> bool {
    text.starts_with(b"# Generated by NetworkManager\n")
}
