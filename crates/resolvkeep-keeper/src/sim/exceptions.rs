//! The exceptions to the second law, and how often each may be needed.

use std::{collections::BTreeMap, fmt};

use resolvkeep_core::role::Role;

/// `docs/how-it-works.md` says what each means, under "Where the host differs".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exception {
    /// The file gets NetworkManager's text when that role begins, and when the text changes.
    Following,
    /// A missing or empty file, and a symlink that dangles, get the text of their source again. Nor
    /// do we undo NetworkManager's write to such a file at the end of a claim.
    EmptyFile,
    /// An edit to a stand-in lasts only until the target changes or the symlink is back.
    StandIn,
    /// The late change replaces what others wrote meanwhile. If there is room again before we look,
    /// it waits for NetworkManager's next rewrite.
    FullRun,
    /// Only the daemon that replaced the file carries its late lines over, perhaps in another
    /// order.
    LateWriter,
    /// We miss a rewrite with the same text as before. Our reload also undoes an edit made to
    /// NetworkManager's own file, whose text then counts as new.
    OwnReload,
    /// We are killed in that moment, NetworkManager hangs until we have exited, `/etc` is full, our
    /// binary is gone, or the write went through a symlink to a user's file.
    ClaimCutShort,
    /// No config names NetworkManager's `rc-manager`, and it has had no chance to tell us.
    HiddenWay,
    /// Several things happened before we looked. NetworkManager's rewrite then wins over an edit to
    /// our text, and is lost if it has since been told to keep off.
    UnseenOrder,
    /// The file counts as a stand-in if it still has the `link` mark, or if the saved symlink is
    /// beside it and it has NetworkManager's text or is a service's.
    UnseenLink,
    /// The symlink left it while no daemon ran and the state directory was lost, or it was given to
    /// a user.
    FormerTarget,
}

/// Each with its name in the manual, and how often the usual histories need it today.
/// An exception is a debt, so these numbers are only to go down.
const BUDGETS: [(Exception, &str, u64); 11] = [
    (Exception::Following, "following", 4197),
    (Exception::EmptyFile, "empty-file", 5502),
    (Exception::StandIn, "stand-in", 93),
    (Exception::FullRun, "full-run", 51),
    (Exception::LateWriter, "late-writer", 26),
    (Exception::OwnReload, "own-reload", 18),
    (Exception::ClaimCutShort, "claim-cut-short", 9),
    (Exception::HiddenWay, "hidden-way", 3),
    (Exception::UnseenOrder, "unseen-order", 122),
    (Exception::UnseenLink, "unseen-link", 58),
    (Exception::FormerTarget, "former-target", 13),
];

#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// By the daemon's role, or "stopped".
    comparisons: BTreeMap<String, u64>,
    /// Only those without which the comparison would have failed.
    exceptions: BTreeMap<Exception, u64>,
}

impl Tally {
    pub fn count_comparison(&mut self, role: Option<Role>) {
        let name = role.map_or("stopped".into(), |role| role.to_string());
        *self.comparisons.entry(name).or_default() += 1;
    }

    pub fn count_exception(&mut self, exception: Exception) {
        *self.exceptions.entry(exception).or_default() += 1;
    }

    pub fn add(&mut self, other: Self) {
        for (role, count) in other.comparisons {
            *self.comparisons.entry(role).or_default() += count;
        }
        for (exception, count) in other.exceptions {
            *self.exceptions.entry(exception).or_default() += count;
        }
    }

    pub fn has_compared_in(&self, role: Role) -> bool {
        self.comparisons.contains_key(&role.to_string())
    }

    /// The names of the exceptions that were needed more often than `allowance` makes of their budget.
    pub fn over_budget(&self, allowance: impl Fn(u64) -> u64) -> Vec<&'static str> {
        let is_over = |&&(exception, _, budget): &&_| self.count(exception) > allowance(budget);
        BUDGETS
            .iter()
            .filter(is_over)
            .map(|&(_, name, _)| name)
            .collect()
    }

    fn count(&self, exception: Exception) -> u64 {
        self.exceptions.get(&exception).copied().unwrap_or_default()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(formatter, "Comparisons with the twin:")?;
        for (role, count) in &self.comparisons {
            writeln!(formatter, "{count:8}  {role}")?;
        }
        writeln!(formatter, "Those that needed an exception:")?;
        for (exception, name, _) in BUDGETS {
            writeln!(formatter, "{:8}  {name}", self.count(exception))?;
        }
        Ok(())
    }
}

#[test]
fn the_manual_lists_every_exception() {
    let manual = include_str!("../../../../docs/how-it-works.md");
    let (_, section) = manual.split_once("## Where the host differs").unwrap();
    for (_, name, _) in BUDGETS {
        assert!(section.contains(&format!("| `{name}` |")), "{name}");
    }
}
