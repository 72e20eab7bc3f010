//! When a finding is worth a warning in the log. `status` shows each one at once.

use std::time::Instant;

use resolvkeep_core::finding::{Code, Finding};

use crate::{Action, Event, timing::NETWORK_SETTLING_TIME};

#[derive(Debug, Default)]
pub struct Warnings {
    /// Those that have been logged, and still hold.
    logged: Vec<Finding>,
    /// When each expected finding will have lasted too long. `None` once it has. They go by their
    /// code, so that new evidence does not put that off.
    overdue_at: Vec<(Code, Option<Instant>)>,
}

impl Warnings {
    /// Logs each finding when it begins. The `expected` ones are those that a healthy host has while
    /// its network comes up or goes down. They are only noted, and become warnings if they last.
    pub fn update(
        &mut self,
        now: Instant,
        mut findings: Vec<Finding>,
        expected: Vec<Finding>,
    ) -> Vec<Action> {
        let mut actions = Vec::new();
        let earlier = std::mem::take(&mut self.overdue_at);
        for finding in expected {
            let overdue_at = match earlier.iter().find(|(code, _)| *code == finding.code) {
                Some((_, moment)) => moment.filter(|&moment| now < moment),
                None => {
                    actions.push(Action::Log(Event::Awaiting(finding.clone())));
                    Some(now + NETWORK_SETTLING_TIME)
                }
            };
            self.overdue_at.push((finding.code, overdue_at));
            if overdue_at.is_none() {
                findings.push(finding);
            }
        }
        let new = findings
            .iter()
            .filter(|finding| !self.logged.contains(finding));
        actions.extend(new.map(|finding| Action::Log(Event::Warning(finding.clone()))));
        self.logged = findings;
        actions
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.overdue_at.iter().filter_map(|(_, at)| *at).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is a second, the evidence of an expected finding or none, and what is logged.
    #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
    fn play(steps: &[(u64, Option<&str>, &str)]) -> Warnings {
        let (mut warnings, start) = (Warnings::default(), Instant::now());
        for &(second, evidence, expected) in steps {
            let now = start + std::time::Duration::from_secs(second);
            let finding = evidence.map(|evidence| Finding::new(Code::NoNodeIp, evidence, ""));
            let logged = match &warnings.update(now, Vec::new(), Vec::from_iter(finding))[..] {
                [] => "",
                [Action::Log(Event::Awaiting(_))] => "note",
                [Action::Log(Event::Warning(_))] => "warning",
                other => panic!("{other:?}"),
            };
            assert_eq!(logged, expected, "at {second} s");
        }
        warnings
    }

    #[test]
    fn one_that_ends_in_time_is_no_warning_however_often_it_comes() {
        let a = Some("a");
        let steps = [
            (0, a, "note"),
            (44, a, ""),
            (45, None, ""),
            (46, a, "note"),
            (90, None, ""),
        ];
        assert_eq!(play(&steps).deadline(), None);
    }

    #[test]
    fn one_that_lasts_is_one_warning_even_if_its_evidence_changes() {
        let (a, b) = (Some("a"), Some("b"));
        let steps = [(0, a, "note"), (30, b, ""), (45, b, "warning"), (99, b, "")];
        assert!(play(&steps[..2]).deadline().is_some());
        assert_eq!(play(&steps).deadline(), None);
    }
}
