//! The reference page of codes. Each meaning is the comment on its code.

use resolvkeep_core::finding::{Code, Severity};

pub fn page() -> String {
    let mut codes = Code::ALL.to_vec();
    codes.sort_by_key(|code| code.name());
    let rows: String = codes.into_iter().map(row).collect();
    include_str!("codes.md.in").replace("@ROWS@\n", &rows)
}

fn row(code: Code) -> String {
    let severity = match code.severity() {
        Severity::Warning => "warning",
        Severity::Failure => "failure",
    };
    let meaning = code.meaning().replace('|', "\\|");
    format!("| `{}` | {severity} | {meaning} |\n", code.name())
}
