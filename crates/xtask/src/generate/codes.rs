//! The reference page of codes. Each meaning is the comment on its code.

use resolvkeep_core::finding::{Code, Severity};

use super::markdown;

pub fn page() -> String {
    include_str!("codes.md.in")
        .replace("@FAILURES@\n", &rows(Severity::Failure))
        .replace("@WARNINGS@\n", &rows(Severity::Warning))
}

fn rows(severity: Severity) -> String {
    let mut codes = Code::ALL.to_vec();
    codes.retain(|code| code.severity() == severity);
    codes.sort_by_key(|code| code.name());
    let row = |code: Code| markdown::row(&[&markdown::code(code.name()), code.meaning()]);
    codes.into_iter().map(row).collect()
}
