//! Bringing back text that a writer put into the file after we had swapped it out.

use super::{Origin, unpin};

/// `late` is what the old file holds now, `ours` what we put in its place, and `current` what is
/// at the path. What was appended to ours follows the late text, as its writer meant it to.
/// `None` if someone has replaced the text since: the latest writer wins.
pub fn merge_late_write(late: &[u8], ours: &[u8], current: &[u8]) -> Option<Vec<u8>> {
    let own_lines = |text| {
        let bare = Origin::default().mark(&unpin(text));
        super::Document::parse(&bare)
            .own_lines()
            .collect::<Vec<_>>()
            .concat()
    };
    let (ours, current) = (own_lines(ours), own_lines(current));
    let appended = current.strip_prefix(ours.as_slice())?;
    Some([late, appended].concat())
}
