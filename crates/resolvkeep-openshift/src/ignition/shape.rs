//! Limits on the shape of JSON. They come before parsing, where `{}` takes a hundred bytes.

use crate::Problem;

/// Each file that a config describes takes about ten.
const MOST_VALUES: usize = 500_000;
/// As deep as the parser goes. Its own refusal would read as broken JSON.
const DEEPEST: usize = 127;

/// Leaves every fault of syntax to the parser.
pub fn check(json: &str) -> Result<(), Problem> {
    let (mut values, mut depth) = (0, 0_usize);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => skip_string(&mut bytes),
            b',' => values += 1,
            b'[' | b'{' => {
                values += 1;
                depth += 1;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        if values > MOST_VALUES {
            return Err(Problem(format!("its JSON has over {MOST_VALUES} values")));
        }
        if depth > DEEPEST {
            return Err(Problem(format!("its JSON is nested over {DEEPEST} deep")));
        }
    }
    Ok(())
}

fn skip_string(bytes: &mut std::str::Bytes) {
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => return,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
}
