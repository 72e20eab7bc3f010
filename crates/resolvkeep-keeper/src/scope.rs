//! How much of the host a look has to read.

use resolvkeep_core::observed::{Cause, Causes};

/// None of these can change the files of NetworkManager or resolved, which raise their own events.
const UNRELATED_TO_SURROUNDINGS: [Cause; 4] = [
    Cause::File,
    Cause::OwnWrite,
    Cause::State,
    Cause::OwnAddresses,
];

/// What a look reads besides the file and its link. A repair is in a hurry, and reads neither.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    /// If false, the surroundings of the last look still hold.
    pub reads_surroundings: bool,
    pub checks_state_directory: bool,
}

impl Scope {
    /// Without inotify (`is_watching`), anything may have changed unannounced.
    pub fn of(causes: Causes, is_watching: bool) -> Self {
        let may_concern_surroundings = !causes.without(&UNRELATED_TO_SURROUNDINGS).is_empty();
        Self {
            reads_surroundings: !is_watching || may_concern_surroundings,
            checks_state_directory: !is_watching || causes != Cause::File.into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_skips_only_what_would_have_announced_its_change() {
        let file = Causes::from(Cause::File);
        for (causes, is_watching, reads_surroundings, checks_state_directory) in [
            (file, true, false, false),
            (file, false, true, true),
            (file.with(Cause::State.into()), true, false, true),
            (file.with(Cause::NetworkManager.into()), true, true, true),
            (Cause::OwnWrite.into(), true, false, true),
            (Cause::Timer.into(), true, true, true),
        ] {
            let expected = Scope {
                reads_surroundings,
                checks_state_directory,
            };
            assert_eq!(Scope::of(causes, is_watching), expected, "{causes}");
        }
    }
}
