//! `resolvkeep_core::pace`.

use std::{fmt::Debug, time::Duration};

use resolvkeep_core::pace::{self, Disturbance, Pace};

const _: Duration = pace::FIGHT_INTERVAL;

implements!(Pace: Debug, Default);

const _: fn(&Pace) -> bool = Pace::is_fighting;
const _: fn(&mut Pace, Duration, Disturbance) = Pace::record;

implements!(Disturbance: Clone, Copy, Debug, Eq, PartialEq);

fn disturbance_variants(value: Disturbance) {
    match value {
        Disturbance::None => {}
        Disturbance::Touched => {}
        Disturbance::MadeWrong => {}
    }
}
