//! A unified diff that is safe to print on a terminal.

use std::time::{Duration, Instant};

use resolvkeep_core::escape::escape;
use similar::{
    DiffOp,
    algorithms::{Capture, Replace, myers},
    group_diff_ops,
    udiff::UnifiedHunkHeader,
};

/// After this long the diff is still right, but no longer the shortest.
const TIMEOUT: Duration = Duration::from_secs(1);
const LINES_OF_CONTEXT: usize = 3;

pub fn diff(before: &[u8], after: &[u8]) -> String {
    let (before, after) = (printable(before), printable(after));
    let before: Vec<_> = before.split_inclusive('\n').collect();
    let after: Vec<_> = after.split_inclusive('\n').collect();
    let mut text = String::new();
    for hunk in group_diff_ops(operations(&before, &after), LINES_OF_CONTEXT) {
        text += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|op| op.iter_changes(&before, &after)) {
            text += &format!("{}{}", change.tag(), change.value());
            if !text.ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    text
}

/// The crate's `TextDiff` would bring each of its algorithms along, which is 300 kB.
fn operations(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    let mut recorder = Replace::new(Capture::new());
    let deadline = Some(Instant::now() + TIMEOUT);
    let (all_before, all_after) = (0..before.len(), 0..after.len());
    let Ok(()) = myers::diff_deadline_raw(
        &mut recorder,
        before,
        all_before,
        after,
        all_after,
        deadline,
    );
    recorder.into_inner().into_ops()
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
