//! The marks that say where a text comes from. They outlive a reboot, which our state does not.

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use super::{line, mark};

const FOLLOWED: &[u8] = b"NetworkManager";
/// The kernel makes no link with a longer target, so a longer mark is not one of ours.
const LONGEST_TARGET: usize = 4095;

/// Where a text comes from, as its marks say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// We built the text from NetworkManager's runtime file, so replacing it loses nobody's edit.
    pub following: bool,
    /// The target of the link that this file stands in for.
    pub link: Option<PathBuf>,
}

impl Origin {
    /// Finds the marks in a text. With none, it is the default.
    pub fn read(text: &[u8]) -> Self {
        let mut origin = Self::default();
        for line in line::split(text).filter(|line| mark::has_prefix(line)) {
            origin.following |= is_following_mark(line);
            origin.link = origin.link.or_else(|| link_target(line));
        }
        origin
    }

    /// Gives the text these marks, in place of any that it has.
    pub fn mark(&self, text: &[u8]) -> Vec<u8> {
        if Self::read(text) == *self {
            return text.to_vec();
        }
        let bare = super::unpin(text);
        let lines: Vec<_> = line::split(&bare)
            .filter(|line| !is_following_mark(line) && link_target(line).is_none())
            .collect();
        let above_held = lines
            .iter()
            .copied()
            .take_while(|line| mark::Mark::parse(line).is_none());
        let (above, below) = lines.split_at(line::leading_comments(above_held));
        let mut marked = above.concat();
        if self.following {
            marked.extend(mark::write("following", FOLLOWED));
        }
        if let Some(target) = &self.link {
            marked.extend(mark::write("link", encode(target).as_bytes()));
        }
        marked.extend(below.concat());
        marked
    }
}

fn is_following_mark(line: &[u8]) -> bool {
    mark::read("following", line).map(line::without_ending) == Some(FOLLOWED)
}

fn link_target(line: &[u8]) -> Option<PathBuf> {
    let mut rest = line::without_ending(mark::read("link", line)?);
    let mut target = Vec::new();
    while let [byte, after @ ..] = rest {
        rest = after;
        if *byte == b'%' {
            let (digits, after) = rest.split_at_checked(2)?;
            target.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?);
            rest = after;
        } else {
            target.push(*byte);
        }
    }
    let is_possible = (1..=LONGEST_TARGET).contains(&target.len()) && !target.contains(&0);
    is_possible.then(|| OsString::from_vec(target).into())
}

/// Percent-encodes what could end the comment, and the word that scripts grep for.
fn encode(target: &Path) -> String {
    let encode_byte = |&byte: &u8| match byte {
        b'!'..=b'~' if byte != b'%' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let encoded: String = target
        .as_os_str()
        .as_bytes()
        .iter()
        .map(encode_byte)
        .collect();
    encoded.replace("nameserver", "%6Eameserver")
}

/// A `link` mark from another user would have root make a link to a path of their choosing.
pub fn without_link_marks(text: &[u8]) -> Vec<u8> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines
        .filter(|line| Origin::read(line).link.is_none())
        .flatten()
        .copied()
        .collect()
}
