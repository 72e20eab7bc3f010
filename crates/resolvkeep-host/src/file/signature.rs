//! A first line by which we know a file that we wrote, and that nobody has edited. A stored format.

pub fn signed(body: &str) -> String {
    header(body.as_bytes()) + body
}

/// An edited file is the admin's, and is neither rewritten nor removed.
pub fn is_unedited(bytes: &[u8]) -> bool {
    let first_line = bytes
        .iter()
        .position(|&byte| byte == b'\n')
        .map_or(0, |end| end + 1);
    let (first_line, body) = bytes.split_at(first_line);
    first_line == header(body).as_bytes()
}

fn header(body: &[u8]) -> String {
    format!(
        "# Written by resolvkeep, which leaves it alone once edited ({:08x}).\n",
        crc32fast::hash(body)
    )
}
