//! Reading resolved.conf as systemd does.

/// With `LONGEST_SERVER`, this keeps our drop-in small enough for us to read it back.
const MOST_SERVERS: usize = 1024;
/// Room for an address with its port, interface and server name.
const LONGEST_SERVER: usize = 400;

/// The words of `DNS=` after each of resolved's config files in turn. An empty value clears them.
pub fn configured_servers(files: impl Iterator<Item = Vec<u8>>) -> Vec<String> {
    let mut servers = Vec::new();
    for file in files {
        each_value(&file, "DNS", |value| {
            if value.is_empty() {
                servers.clear();
            }
            let room = MOST_SERVERS - servers.len();
            servers.extend(servers_in(value).take(room));
        });
    }
    servers
}

/// The words of one value of `DNS=`, without any that our drop-in could not hold.
pub(super) fn servers_in(value: &str) -> impl Iterator<Item = String> {
    let servers = words(value).filter(|word| may_be_server(word));
    servers.take(MOST_SERVERS)
}

/// Returns true if a config file sets this key.
pub fn sets(file: &[u8], key: &str) -> bool {
    let mut is_set = false;
    each_value(file, key, |_| is_set = true);
    is_set
}

/// What makes systemd give up on this file, and on every later one.
pub fn fatal_flaw(file: &[u8]) -> Option<&'static str> {
    joined_lines(file).find_map(|line| readable(&line).err())
}

/// The line without the space around it, or what keeps systemd from reading it.
fn readable(line: &[u8]) -> Result<&str, &'static str> {
    let line = str::from_utf8(line).map_err(|_| "a line that is not UTF-8")?;
    let line = line.trim_matches(is_space);
    if line.starts_with('[') && !line.ends_with(']') {
        return Err("a section header that does not end in `]`");
    }
    Ok(line)
}

/// Calls `take` with each value that `key` is given under `[Resolve]`.
fn each_value(file: &[u8], key: &str, mut take: impl FnMut(&str)) {
    let mut is_in_section = false;
    for line in joined_lines(file) {
        let Ok(line) = readable(&line) else {
            return;
        };
        if line.starts_with('[') {
            is_in_section = line == "[Resolve]";
        } else if let Some((name, value)) = line.split_once('=')
            && is_in_section
            && name.trim_matches(is_space) == key
        {
            take(value.trim_matches(is_space));
        }
    }
}

/// A line that ends in a backslash goes on in the next one that is no comment.
fn joined_lines(file: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let is_comment = |line: &&[u8]| matches!(line.trim_ascii_start().first(), Some(b'#' | b';'));
    let mut lines = lines(file).filter(move |line| !is_comment(line)).peekable();
    std::iter::from_fn(move || {
        lines.peek()?;
        let mut joined = Vec::new();
        for line in lines.by_ref() {
            joined.extend(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line));
            let backslashes = line.iter().rev().take_while(|&&byte| byte == b'\\').count();
            if backslashes % 2 == 0 {
                break;
            }
            joined.pop();
            joined.push(b' ');
        }
        Some(joined)
    })
}

/// CR, LF and NUL each end a line, and a run of different ones is one ending.
fn lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let length = rest.iter().position(|byte| b"\r\n\0".contains(byte));
        let (line, after) = rest.split_at(length.unwrap_or(rest.len()));
        let mut ending = 0;
        while let Some(byte) = after.get(ending).filter(|byte| b"\r\n\0".contains(byte)) {
            if after[..ending].contains(byte) || after[..ending].contains(&0) {
                break;
            }
            ending += 1;
        }
        rest = &after[ending..];
        Some(line)
    })
}

/// A backslash makes the next character part of the word. Quotes mean nothing here.
fn words(value: &str) -> impl Iterator<Item = String> {
    let mut characters = value.chars().peekable();
    std::iter::from_fn(move || {
        while characters
            .next_if(|&character| is_space(character))
            .is_some()
        {}
        characters.peek()?;
        let mut word = String::new();
        while let Some(character) = characters.next_if(|&character| !is_space(character)) {
            word.extend(if character == '\\' {
                characters.next()
            } else {
                Some(character)
            });
        }
        Some(word)
    })
}

/// In our drop-in, a space would split the word, and a backslash would join the next line to it.
fn may_be_server(word: &str) -> bool {
    (1..=LONGEST_SERVER).contains(&word.len())
        && !word.contains(|character| character == '\\' || is_space(character))
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n' | '\r')
}
