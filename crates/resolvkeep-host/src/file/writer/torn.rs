//! Telling what a power cut leaves of a file from a whole text.

use super::temporary_name::TemporaryName;

/// A disk writes at least this much, or none of it.
const SECTOR: usize = 512;
/// A file's size on disk grows by at least this much, or to its end.
const PAGE: usize = 4096;

/// Returns true if `text` is what a power cut makes of one of these writes.
pub fn is_torn_write(text: &[u8], mut writes: impl Iterator<Item = TemporaryName> + Clone) -> bool {
    let sum = crc32fast::hash(text);
    let is_known = |write: TemporaryName| [write.old_sum, write.new_sum].contains(&sum);
    let is_whole = !text.is_empty() && writes.clone().any(is_known);
    let is_long_enough =
        |write: TemporaryName| write.new_size > 0 && text.len() <= write.new_size as usize;
    let is_damaged = ends_at_a_page(text) || has_blank_sector(text);
    is_damaged && !is_whole && writes.any(is_long_enough)
}

/// For another writer's text, whose size and checksum we do not know. A whole text can end at a
/// page by chance, but then it also ends a line.
pub fn looks_torn(text: &[u8]) -> bool {
    let is_cut_short = ends_at_a_page(text) && !text.ends_with(b"\n");
    is_cut_short || has_blank_sector(text)
}

/// Pages that never reached the disk may be missing from the end.
fn ends_at_a_page(text: &[u8]) -> bool {
    text.len().is_multiple_of(PAGE)
}

/// Sectors that never reached the disk may read as zeros.
fn has_blank_sector(text: &[u8]) -> bool {
    text.chunks(SECTOR)
        .any(|sector| sector.iter().all(|&byte| byte == 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_disk_leaves_of_our_text_is_torn() {
        let ours = "nameserver 192.0.2.1 # 32 bytes\n".repeat(256).into_bytes();
        let is_torn =
            |text: &[u8]| is_torn_write(text, [TemporaryName::new(b"old", &ours)].into_iter());
        let mut with_a_hole = ours.clone();
        with_a_hole[SECTOR..2 * SECTOR].fill(0);
        for torn in [&[], &ours[..PAGE], &[0; 40], &with_a_hole] {
            assert!(is_torn(torn), "{torn:?}");
        }
        let longer = ours.repeat(2);
        for whole in [&ours[..], &longer, b"nameserver 192.0.2.9", b"#\0\n\0"] {
            assert!(!is_torn(whole), "{whole:?}");
        }
    }
}
