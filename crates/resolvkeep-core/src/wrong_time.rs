//! For how much of the last hour the file was wrong.
//!
//! Times are readings of the monotonic clock. The daemon notes only changes, and a reader works out
//! the share for its own moment, so nothing has to be done as time passes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

const MINUTE: u64 = 60_000_000;
const HOUR: u64 = 60 * MINUTE;

/// Part of `status.json`, and so a stored format. All its numbers are microseconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrongTime {
    watched_since: u64,
    /// `None` while the file is right.
    wrong_since: Option<u64>,
    /// The start of each minute in which it was wrong, and for how long. There are at most 61.
    minutes: Vec<(u64, u64)>,
}

impl WrongTime {
    pub fn watched_since(now: Duration) -> Self {
        Self {
            watched_since: micros(now),
            wrong_since: None,
            minutes: Vec::new(),
        }
    }

    /// It changes nothing if the file is wrong already.
    pub fn went_wrong(&mut self, at: Duration) {
        self.wrong_since.get_or_insert(micros(at));
    }

    /// It changes nothing if the file is right already.
    pub fn went_right(&mut self, at: Duration) {
        let Some(since) = self.wrong_since.take() else {
            return;
        };
        let end = micros(at);
        let an_hour_ago = end.saturating_sub(HOUR);
        self.minutes
            .retain(|(start, _)| start + MINUTE > an_hour_ago);
        let mut from = since.max(an_hour_ago);
        while from < end {
            let minute = from - from % MINUTE;
            let length = end.min(minute + MINUTE) - from;
            match self.minutes.last_mut() {
                Some((start, sum)) if *start == minute => *sum += length,
                _ => self.minutes.push((minute, length)),
            }
            from += length;
        }
    }

    /// From 0 to 1, of the last hour or of as much of it as was watched.
    pub fn share(&self, now: Duration) -> f64 {
        let now = micros(now);
        let an_hour_ago = now.saturating_sub(HOUR);
        let from = self.watched_since.max(an_hour_ago);
        if now <= from {
            return 0.0;
        }
        // The oldest minute counts as far as it lies within the hour.
        let within_the_hour = |&(start, sum): &(u64, u64)| {
            let outside = an_hour_ago.saturating_sub(start).min(MINUTE);
            sum as f64 * (MINUTE - outside) as f64 / MINUTE as f64
        };
        let ongoing = self
            .wrong_since
            .map_or(0, |since| now.saturating_sub(since.max(from)));
        let ended: f64 = self.minutes.iter().map(within_the_hour).sum();
        ((ongoing as f64 + ended) / (now - from) as f64).min(1.0)
    }
}

fn micros(time: Duration) -> u64 {
    time.as_micros() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: u64 = 7200;

    fn at(second: u64) -> Duration {
        Duration::from_secs(START + second)
    }

    fn wrong_during(spans: impl IntoIterator<Item = (u64, u64)>) -> WrongTime {
        let mut time = WrongTime::watched_since(at(0));
        for (from, to) in spans {
            time.went_wrong(at(from));
            time.went_wrong(at(to));
            time.went_right(at(to));
        }
        time
    }

    #[test]
    fn the_share_is_of_the_last_hour_or_of_the_time_watched() {
        for (spans, now, expected) in [
            (&[][..], 0, 0.0),
            (&[], 100, 0.0),
            (&[(10, 20)], 40, 0.25),
            (&[(10, 20), (50, 400)], 3600, 0.1),
            (&[(0, 720)], 3600 + 360, 0.1),
            (&[(0, 390)], 3600 + 30, 0.1),
            (&[(0, 720)], 3600 + 720, 0.0),
            (&[(0, 100_020)], 100_020 + 1800, 0.5),
        ] {
            let share = wrong_during(spans.iter().copied()).share(at(now));
            assert!(
                (share - expected).abs() < 1e-9,
                "{spans:?} at {now}: {share}"
            );
        }
    }

    #[test]
    fn a_file_that_stays_wrong_counts_with_no_further_note() {
        let mut time = wrong_during([]);
        time.went_wrong(at(1800));
        assert_eq!([time.share(at(3600)), time.share(at(99_999))], [0.5, 1.0]);
    }

    #[test]
    fn a_day_of_rewrites_takes_no_more_room_than_an_hour() {
        let time = wrong_during((0..86_400).step_by(4).map(|second| (second, second + 1)));
        assert!(time.minutes.len() <= 61);
        assert_eq!(time.share(at(86_400)), 0.25);
    }

    #[test]
    fn any_stored_numbers_give_a_share() {
        let time = WrongTime {
            watched_since: 0,
            wrong_since: Some(u64::MAX),
            minutes: vec![(u64::MAX, u64::MAX); 2],
        };
        assert_eq!([time.share(at(0)), time.share(Duration::ZERO)], [1.0, 0.0]);
    }
}
