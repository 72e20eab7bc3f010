//! The manual's pages, and the blocks in them that a reader is told to copy.
//!
//! Such a block is named in its fence, as in `sh test=install-by-rpm`, which GitHub does not show.
//! A test asks for it by that name, so the block may move to another page, or change its text.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use crate::{files_under, workspace};

#[derive(Debug)]
pub struct Block {
    /// The page and the line, for a message.
    pub place: String,
    pub language: String,
    pub name: Option<String>,
    pub text: String,
}

/// Every Markdown file that a reader gets.
pub fn pages() -> Vec<PathBuf> {
    let top = fs::read_dir(workspace()).unwrap();
    let mut pages: Vec<_> = top.map(|entry| entry.unwrap().path()).collect();
    pages.extend(["docs", "dist"].into_iter().flat_map(files_under));
    pages.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    pages
}

/// They are read once, so that a scenario still has them inside a machine that it has booted.
pub fn blocks() -> &'static [Block] {
    static BLOCKS: LazyLock<Vec<Block>> = LazyLock::new(|| {
        let of_page = |page: &PathBuf| blocks_in(page, &fs::read_to_string(page).unwrap());
        pages().iter().flat_map(of_page).collect()
    });
    &BLOCKS
}

/// The text of the block with this name. Write the name out in the call: a static test looks for
/// it there, and fails on a block that no test asks for.
#[track_caller]
#[must_use]
pub fn block(name: &str) -> &'static str {
    let is_named = |block: &&Block| block.name.as_deref() == Some(name);
    match blocks().iter().find(is_named) {
        Some(block) => &block.text,
        None => panic!("no page has a block with test={name}"),
    }
}

pub fn blocks_in(page: &Path, text: &str) -> Vec<Block> {
    let page = page.strip_prefix(workspace()).unwrap_or(page);
    let mut blocks = Vec::new();
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let Some((indent, fence, about)) = opening_fence(line) else {
            continue;
        };
        let mut words = about.split_whitespace();
        let inside = lines.by_ref().take_while(|(line, _)| line.trim() != fence);
        let unindented = inside.map(|(line, _)| line.strip_prefix(indent).unwrap_or(line));
        blocks.push(Block {
            place: format!("{}:{number}", page.display()),
            language: words.next().unwrap_or_default().into(),
            name: words.find_map(|word| Some(word.strip_prefix("test=")?.into())),
            text: unindented.map(|line| format!("{line}\n")).collect(),
        });
    }
    blocks
}

/// The line's indent, which a block has inside a list, then its fence, and the words after that.
fn opening_fence(line: &str) -> Option<(&str, &str, &str)> {
    let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
    let about = rest.trim_start_matches(['`', '~']);
    let fence = &rest[..rest.len() - about.len()];
    (fence.len() >= 3).then_some((indent, fence, about))
}
