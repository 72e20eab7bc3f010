//! Options lines: how we write one in which ours count for every reader.
//!
//! glibc, musl and Go add up the lines, and a later value wins. Within one line musl takes the
//! first value, and the others the last. podman and older kubelets read only the last line. So that
//! line gets our options, once each, and keeps the writer's others.

use super::{line, search::MUSL_LINE_LIMIT};

/// Returns true if every reader takes all of `ours` from this line.
pub fn has_all(ours: &[String], current: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_graphic() || b" \t\n".contains(byte);
    let works_for_all = !line::is_indented(current)
        && current.iter().all(is_plain)
        && line::without_ending(current).len() + 1 < MUSL_LINE_LIMIT;
    let has = |option: &String| {
        line::words(current)
            .filter(|word| sets_the_same(word, option))
            .eq([option.as_bytes()])
    };
    ours.is_empty() || (works_for_all && ours.iter().all(has))
}

/// A line with `ours`, and then those of `theirs` that set something else.
///
/// If it is too long for musl, a line with ours alone goes before it.
pub fn lines<'a>(ours: &[String], theirs: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let start = format!("options {}", ours.join(" ")).into_bytes();
    let mut whole = start.clone();
    for word in theirs {
        if !ours.iter().any(|option| sets_the_same(word, option)) {
            whole.push(b' ');
            whole.extend(word);
        }
    }
    whole.push(b'\n');
    if whole.len() < MUSL_LINE_LIMIT {
        whole
    } else {
        [&start[..], b"\n", &whole].concat()
    }
}

/// musl finds a name such as `timeout:` anywhere in a word.
fn sets_the_same(word: &[u8], option: &str) -> bool {
    match option.find(':') {
        Some(colon) => {
            let name = &option.as_bytes()[..=colon];
            word.windows(name.len()).any(|window| window == name)
        }
        None => word == option.as_bytes(),
    }
}
