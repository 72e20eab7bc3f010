//! A unified diff that is safe to print on a terminal.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use resolvkeep_core::escape::escape;
use similar::{
    ChangeTag,
    algorithms::{Capture, Replace, myers},
    group_diff_ops,
};

const CONTEXT: usize = 3;

/// Calls one algorithm directly, since the crate's text diff links them all, at 400 KB.
pub fn diff(before: &[u8], after: &[u8]) -> String {
    let [old, new] = [before, after].map(|text| {
        text.split_inclusive(|&byte| byte == b'\n')
            .collect::<Vec<_>>()
    });
    let mut capture = Replace::new(Capture::new());
    let deadline = Some(Instant::now() + Duration::from_secs(1));
    let Ok(()) = myers::diff_deadline(
        &mut capture,
        &old,
        0..old.len(),
        &new,
        0..new.len(),
        deadline,
    );

    let mut text = String::new();
    for hunk in group_diff_ops(capture.into_inner().into_ops(), CONTEXT) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else {
            continue;
        };
        let old_lines = span(first.old_range().start..last.old_range().end);
        text += &format!(
            "@@ -{old_lines} +{} @@\n",
            span(first.new_range().start..last.new_range().end)
        );
        for change in hunk.iter().flat_map(|op| op.iter_changes(&old, &new)) {
            text += &line(change.tag(), change.value());
        }
    }
    text
}

fn span(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

fn line(tag: ChangeTag, line: &[u8]) -> String {
    let (line, ending) = line
        .strip_suffix(b"\n")
        .map_or((line, "\\ No newline at end of file\n"), |content| {
            (content, "")
        });
    let between_tabs: Vec<_> = line.split(|&byte| byte == b'\t').map(escape).collect();
    format!("{tag}{}\n{ending}", between_tabs.join("\t"))
}

#[test]
fn it_has_the_form_that_patch_reads() {
    let expected = "@@ -1,2 +1,3 @@\n+new\n a\tb\n-c\n+\\u{1b}\n\\ No newline at end of file\n";
    assert_eq!(diff(b"a\tb\nc\n", b"new\na\tb\n\x1b"), expected);
    assert_eq!(diff(b"", b"a\n"), "@@ -0,0 +1 @@\n+a\n");
    assert_eq!(diff(b"a\n", b"a\n"), "");
}
