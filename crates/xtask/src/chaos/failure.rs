//! A sequence that broke a law, and how it is printed.

use std::fmt::Display;

pub struct Failure<Step> {
    /// Up to the step after which it showed.
    pub steps: Vec<Step>,
    pub reason: String,
    /// What the hosts showed then, each text under its title.
    pub sections: Vec<(&'static str, String)>,
}

impl<Step: Display> Failure<Step> {
    /// `command` is the one that takes these steps for `--replay`.
    pub fn report(&self, command: &str) -> String {
        let mut report = format!("after step {}, {}\n", self.steps.len(), self.reason);
        report += &format!("  {command} --replay {}\n", join(&self.steps));
        for (title, text) in &self.sections {
            report += &format!("  {title}:\n");
            for line in text.lines() {
                report += &format!("    {line}\n");
            }
        }
        report
    }
}

/// The form that `--replay` takes.
pub fn join(steps: &[impl Display]) -> String {
    let names: Vec<String> = steps.iter().map(ToString::to_string).collect();
    names.join(",")
}
