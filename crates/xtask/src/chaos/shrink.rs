//! Cutting a failing sequence down to the steps that matter.

use super::failure::Failure;

/// Drops ever smaller runs of steps, as long as the rest fails for the same reason.
pub fn shrink<Step: Clone>(
    mut failure: Failure<Step>,
    play: impl Fn(&[Step]) -> anyhow::Result<Option<Failure<Step>>>,
) -> anyhow::Result<Failure<Step>> {
    let mut width = failure.steps.len();
    while width > 1 {
        width = width.div_ceil(2);
        let mut start = 0;
        // The last step showed the failure, so it stays.
        while start + 1 < failure.steps.len() {
            let mut rest = failure.steps.clone();
            rest.drain(start..(start + width).min(rest.len() - 1));
            match play(&rest)? {
                Some(shorter) if shorter.reason == failure.reason => failure = shorter,
                _ => start += width,
            }
        }
    }
    Ok(failure)
}

#[cfg(test)]
mod tests {
    use super::{
        super::{
            step::Step::{self, *},
            world::playable,
        },
        *,
    };

    fn failure(steps: &[Step]) -> Failure<Step> {
        Failure {
            steps: steps.to_vec(),
            reason: String::new(),
            sections: Vec::new(),
        }
    }

    #[test]
    fn only_the_steps_that_matter_stay() {
        let long = failure(&[Rm, Start, Link, Reload, Write, Append, Empty, Stop]);
        let short = shrink(long, |steps| {
            let steps = &playable(steps);
            let fails = steps.contains(&Write) && steps.contains(&Stop);
            Ok(fails.then(|| failure(steps)))
        });
        assert_eq!(short.unwrap().steps, [Start, Write, Stop]);
    }
}
