//! A unified diff that is safe to print on a terminal.

use std::time::Duration;

use resolvkeep_core::escape::escape;
use similar::TextDiff;

/// After this long the diff is still right, but no longer the shortest.
const TIMEOUT: Duration = Duration::from_secs(1);

pub fn diff(before: &[u8], after: &[u8]) -> String {
    let (before, after) = (printable(before), printable(after));
    let diff = TextDiff::configure()
        .timeout(TIMEOUT)
        .diff_lines(&before, &after);
    diff.unified_diff().to_string()
}

/// Escapes every control character but tabs and line feeds.
fn printable(text: &[u8]) -> String {
    let line = |line: &[u8]| {
        let between_tabs: Vec<_> = line.split(|&byte| byte == b'\t').map(escape).collect();
        between_tabs.join("\t")
    };
    let lines: Vec<_> = text.split(|&byte| byte == b'\n').map(line).collect();
    lines.join("\n")
}

#[test]
fn it_has_the_form_that_patch_reads() {
    let expected = "@@ -1,2 +1,3 @@\n+new\n a\tb\n-c\n+\\u{1b}\n\\ No newline at end of file\n";
    assert_eq!(diff(b"a\tb\nc\n", b"new\na\tb\n\x1b"), expected);
    assert_eq!(diff(b"", b"a\n"), "@@ -0,0 +1 @@\n+a\n");
    assert_eq!(diff(b"a\n", b"a\n"), "");
    assert_eq!(diff(b"a\r\n", b"a\n"), "@@ -1 +1 @@\n-a\\r\n+a\n");
}
