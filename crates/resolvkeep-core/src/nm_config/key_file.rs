//! GLib's key file format, in which NetworkManager's config is written.
//!
//! One difference is on purpose. GLib refuses a whole file for one malformed line, and
//! NetworkManager then fails to start or keeps its old config. We skip the line, so that a typo
//! does not cancel an admin's opt-out.

/// The value of a key, with its escapes and trailing whitespace.
///
/// Names are case-sensitive. A group may be opened again, and the last assignment wins.
pub fn raw_value<'a>(text: &'a str, group: &str, key: &str) -> Option<&'a str> {
    let mut is_in_group = false;
    let mut found = None;
    for line in text.lines().map(str::trim_ascii_start) {
        if let Some(name) = group_name(line) {
            is_in_group = name == group;
        } else if is_in_group
            && let Some((name, value)) = line.split_once('=')
            && name.trim_ascii_end() == key
        {
            found = Some(value.trim_ascii_start());
        }
    }
    found
}

/// The value of a key, with its escapes resolved.
pub fn string(text: &str, group: &str, key: &str) -> Option<String> {
    let mut characters = raw_value(text, group, key)?.chars();
    let mut value = String::new();
    while let Some(character) = characters.next() {
        if character == '\\' {
            push_escaped(&mut value, characters.next());
        } else {
            value.push(character);
        }
    }
    Some(value)
}

/// Appends what a backslash and the character after it stand for. An unknown escape stays as it is.
pub fn push_escaped(value: &mut String, escaped: Option<char>) {
    match escaped {
        Some('s') => value.push(' '),
        Some('n') => value.push('\n'),
        Some('t') => value.push('\t'),
        Some('r') => value.push('\r'),
        Some('\\') | None => value.push('\\'),
        Some(other) => value.extend(['\\', other]),
    }
}

fn group_name(line: &str) -> Option<&str> {
    line.trim_ascii_end().strip_prefix('[')?.strip_suffix(']')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_where_glib_finds_it() {
        for (text, expected) in [
            ("[main]\ndns=none", Some("none")),
            (" [main] \t\r\n\tdns \t= none \r\n", Some("none ")),
            ("[main]\ndns=", Some("")),
            ("[main]\ndns=a=b", Some("a=b")),
            ("[main]\ndns=none # why", Some("none # why")),
            ("[main]\ndns=a\ndns=b", Some("b")),
            ("[main]\ndns=a\n[ipv4]\ndns=b", Some("a")),
            ("[main]\ndns=a\n[ipv4]\n[main]\ndns=c", Some("c")),
            ("[main]\n#[ipv4]\ndns=a", Some("a")),
            ("[main]\nmalformed\ndns=a", Some("a")),
            ("[main]\ndns=\\sa\\t\\\\\\q", Some(" a\t\\\\q")),
            ("[main]\ndns=\u{a0}none", Some("\u{a0}none")),
            ("[main]\n\u{a0}dns=none", None),
            ("[main]\n #dns=none\n;dns=none", None),
            ("[main]\ndns+=none\ndns[de]=none", None),
            ("[main]\nDNS=none", None),
            ("[Main]\ndns=none", None),
            ("[ main ]\ndns=none", None),
            ("dns=none", None),
        ] {
            assert_eq!(string(text, "main", "dns").as_deref(), expected, "{text:?}");
        }
    }
}
