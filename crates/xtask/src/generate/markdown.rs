//! Tables for the manual's pages, and Markdown's text for the files that cannot show Markdown.

pub fn row(cells: &[&str]) -> String {
    let cells: Vec<_> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", cells.join(" | "))
}

pub fn code(text: &str) -> String {
    format!("`{text}`")
}

/// The text as a reader of the page sees it: no backticks, and of each link only its words.
pub fn plain(markdown: &str) -> String {
    let mut text = markdown.replace('`', "");
    while let Some(middle) = text.find("](")
        && let Some(start) = text[..middle].rfind('[')
        && let Some(length) = text[middle..].find(')')
    {
        text.replace_range(middle..=middle + length, "");
        text.remove(start);
    }
    text
}

#[test]
fn plain_text_keeps_the_brackets_that_are_no_link() {
    assert_eq!(
        plain("`[\"a\"]` is [one](a.md#b) (or [two](c.md))."),
        "[\"a\"] is one (or two)."
    );
}
