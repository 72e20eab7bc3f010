//! What holds for every error and finding.

/// Our own words, and an excerpt of 80 bytes that may each be spelt out in six.
const LONGEST: usize = 700;

pub fn check(message: impl ToString) {
    let message = message.to_string();
    assert!(
        message.len() <= LONGEST && !message.contains(char::is_control),
        "{message:?}"
    );
}
