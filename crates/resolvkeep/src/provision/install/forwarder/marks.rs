//! Our lines in a config of the admin's. They can be taken out again, whatever else was edited.

/// Ends each line that we have added.
const ADDED: &[u8] = b" # added by resolvkeep";
/// Begins each line of the admin's that we have commented out.
const DISABLED: &[u8] = b"# disabled by resolvkeep: ";

pub fn added(line: &str) -> Vec<u8> {
    [line.as_bytes(), ADDED].concat()
}

pub fn disabled(line: &[u8]) -> Vec<u8> {
    [DISABLED, line].concat()
}

/// The last is empty if the text ends in a newline, so that joining them gives the text back.
pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b'\n')
}

/// Adds the lines of `ours` that are no comments.
pub fn append(text: &[u8], ours: &str) -> Vec<u8> {
    let mut all: Vec<_> = lines(text).map(<[u8]>::to_vec).collect();
    let after_the_last_newline = all.pop_if(|last| last.is_empty());
    let is_directive = |line: &&str| !line.trim_start().starts_with('#');
    all.extend(ours.lines().filter(is_directive).map(added));
    all.extend(after_the_last_newline);
    all.join(&b'\n')
}

pub fn undo(text: &[u8]) -> Vec<u8> {
    let admins = lines(text).filter(|line| !line.ends_with(ADDED));
    let restored = admins.map(|line| line.strip_prefix(DISABLED).unwrap_or(line));
    restored.collect::<Vec<_>>().join(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_appended_comes_out_byte_for_byte() {
        for text in [&b""[..], b"\n", b"a", b"a\n", b"a\r\n\n", b"# caf\xe9\nb"] {
            let with_ours = append(text, "# Why.\nours\n");
            assert!(lines(&with_ours).any(|line| line == added("ours")));
            assert_eq!(undo(&with_ours), text);
        }
    }
}
