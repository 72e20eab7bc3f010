//! What a run prints at its end.

use std::{collections::BTreeMap, fmt, ops::AddAssign};

use super::exceptions::{BUDGETS, Exception};

#[derive(Default)]
pub struct Tally {
    pub played: usize,
    passed: usize,
    exceptions: BTreeMap<Exception, usize>,
}

impl Tally {
    pub fn count_comparison(&mut self, exception: Option<Exception>) {
        self.passed += 1;
        if let Some(exception) = exception {
            *self.exceptions.entry(exception).or_default() += 1;
        }
    }

    /// The names of the exceptions that were needed more often than chance can explain.
    pub fn over_budget(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        for (exception, name, per_thousand) in BUDGETS {
            let expected = (per_thousand * self.passed).div_ceil(1000);
            // They come in runs, as a host stays in one state for some steps.
            let by_chance = 4 * expected.isqrt();
            if self.count(exception) > expected + by_chance {
                names.push(name);
            }
        }
        names
    }

    fn count(&self, exception: Exception) -> usize {
        self.exceptions.get(&exception).copied().unwrap_or_default()
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.played += other.played;
        self.passed += other.passed;
        for (exception, count) in other.exceptions {
            *self.exceptions.entry(exception).or_default() += count;
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let excepted: usize = self.exceptions.values().sum();
        writeln!(
            formatter,
            "{} steps played. {} were compared and passed, {excepted} of them by an exception.",
            self.played, self.passed
        )?;
        for (exception, name, _) in BUDGETS {
            writeln!(formatter, "{:6}  {name}", self.count(exception))?;
        }
        Ok(())
    }
}
