//! The rule against model writers, on a model clock.

use super::*;

const TICK: Duration = Duration::from_micros(200);
/// About what a release build takes.
const LOOK_COST: Duration = Duration::from_micros(150);
const REPAIR_COST: Duration = Duration::from_micros(800);
const REPAIR_TIME: Duration = Duration::from_micros(600);

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

struct Host {
    traffic: Traffic,
    now: Instant,
    cpu_time: Duration,
    file: Stamp,
    /// `None` while the file is wrong.
    repaired_at: Option<Instant>,
    has_event: bool,
    repair_time: Duration,
    /// The repair that is under way: when it ends, and what it expects to replace.
    repair: Option<(Instant, Stamp)>,
}

/// Shares of the time.
#[derive(Debug, Default)]
struct Tally {
    wrong: f64,
    fighting: f64,
    cpu: f64,
}

impl Host {
    fn new() -> Self {
        #[expect(clippy::disallowed_methods, reason = "an Instant has no other source")]
        let now = Instant::now();
        Self {
            traffic: Traffic::new(now),
            now,
            cpu_time: Duration::ZERO,
            file: Stamp::default(),
            repaired_at: Some(now),
            has_event: false,
            repair_time: REPAIR_TIME,
            repair: None,
        }
    }

    fn run(&mut self, span: Duration, mut writes_now: impl FnMut(&Self) -> bool) -> Tally {
        let (end, cpu_before) = (self.now + span, self.cpu_time);
        let share_of_a_tick = TICK.div_duration_f64(span);
        let mut tally = Tally::default();
        while self.now < end {
            if writes_now(self) {
                self.file.inode += 1;
                self.repaired_at = None;
                self.has_event |= self.traffic.pause().is_none();
            }
            self.run_the_daemon();
            tally.wrong += share_of_a_tick * f64::from(self.repaired_at.is_none());
            tally.fighting += share_of_a_tick * f64::from(self.traffic.is_fight());
            self.now += TICK;
        }
        tally.cpu = (self.cpu_time - cpu_before).div_duration_f64(span);
        tally
    }

    fn run_the_daemon(&mut self) {
        if let Some((_, expected)) = self.repair.take_if(|(end, _)| *end <= self.now)
            && expected == self.file
        {
            self.file.inode += 1;
            self.repaired_at = Some(self.now);
            self.traffic.wrote(self.now, self.file);
            self.has_event = true;
        }
        let is_due = self.traffic.deadline().is_some_and(|at| at <= self.now);
        if self.repair.is_none() && (self.has_event || is_due) {
            self.has_event = false;
            self.cpu_time += LOOK_COST;
            let is_right = self.repaired_at.is_some();
            self.traffic
                .looked(self.now, self.file, is_right, self.cpu_time);
            if !is_right && self.traffic.pause().is_none() {
                self.cpu_time += REPAIR_COST;
                self.repair = Some((self.now + self.repair_time, self.file));
            }
        }
    }

    fn in_a_fight() -> Self {
        let mut host = Self::new();
        host.run(ms(3000), answering_after(ms(1)));
        assert!(host.traffic.is_fight());
        host
    }
}

/// A writer that takes no notice of us. Its first write comes after `offset`.
fn every(period: Duration, offset: Duration) -> impl FnMut(&Host) -> bool {
    let mut next = None;
    move |host| {
        let next = next.get_or_insert(host.now + offset);
        let is_due = *next <= host.now;
        if is_due {
            *next += period;
        }
        is_due
    }
}

fn answering_after(delay: Duration) -> impl FnMut(&Host) -> bool {
    move |host| host.repaired_at.is_some_and(|at| at + delay <= host.now)
}

#[test]
fn after_a_burst_of_600_a_steady_writer_is_repaired_and_is_no_fight() {
    let mut random = fastrand::Rng::with_seed(1);
    for period in [1000, 100, 20].repeat(15) {
        let gap = TICK * random.u32(1..20);
        let offset = ms(random.u64(..period));
        let mut host = Host::new();
        let burst = host.run(gap * 600, every(gap, Duration::ZERO));
        let steady = host.run(ms(10_000), every(ms(period), offset));
        let story = format!("{gap:?} and then {period} ms: {burst:?} {steady:?}");
        assert!(burst.fighting + steady.fighting == 0.0, "{story}");
        assert!(steady.wrong < 0.05, "{story}");
    }
}

#[test]
fn fifty_writes_a_second_are_repaired_for_good() {
    let tally = Host::new().run(ms(120_000), every(ms(20), ms(5)));
    assert!(tally.wrong < 0.04 && tally.fighting == 0.0, "{tally:?}");
}

#[test]
fn at_no_pace_is_a_blind_writer_a_fight_or_dearer_than_a_third_of_a_core() {
    for ticks in [1, 2, 5, 10, 15, 20, 25, 50, 150, 190, 250] {
        let mut host = Host::new();
        let onset = host.run(ms(10_000), every(TICK * ticks, TICK));
        let tally = host.run(ms(20_000), every(TICK * ticks, TICK));
        assert!(onset.fighting + tally.fighting == 0.0, "{ticks}: {tally:?}");
        // Repairs that do not last get far less.
        let most = if tally.wrong > 0.9 { 0.02 } else { 0.35 };
        assert!(tally.cpu < most, "{ticks}: {tally:?}");
    }
}

#[test]
fn waiting_for_a_busy_cpu_earns_nothing_in_a_flood() {
    let mut host = Host::new();
    host.repair_time = ms(5);
    host.run(ms(10_000), |_| true);
    let tally = host.run(ms(10_000), |_| true);
    assert!(tally.cpu < 0.02, "{tally:?}");
}

#[test]
fn a_writer_that_answers_is_a_fight_that_costs_little_and_ends_with_it() {
    for delay in [0, 1, 5, 30].map(ms) {
        let mut host = Host::new();
        host.run(ms(10_000), answering_after(delay));
        let fight = host.run(ms(10_000), answering_after(delay));
        assert!(fight.fighting > 0.999, "{delay:?}: {fight:?}");
        assert!(fight.cpu < 0.005, "{delay:?}: {fight:?}");

        host.run(ms(1000), |_| false);
        assert!(host.repaired_at.is_some() && !host.traffic.is_fight());
        assert_eq!(host.traffic.deadline(), None);
    }
}

#[test]
fn an_answer_in_two_writes_is_still_an_answer() {
    let mut first_write = answering_after(ms(1));
    let mut second_write_at = None;
    let mut host = Host::new();
    host.run(ms(10_000), |host| {
        if second_write_at.is_none() && first_write(host) {
            second_write_at = Some(host.now + TICK * 2);
            return true;
        }
        second_write_at.take_if(|at| *at <= host.now).is_some()
    });
    assert!(host.traffic.is_fight());
}

#[test]
fn a_rival_that_is_held_up_between_its_two_writes_is_known_at_the_first_trial() {
    let mut host = Host::new();
    let mut answers = answering_after(ms(2));
    let mut second_write_at = None;
    host.run(ms(4000), |host| {
        if answers(host) {
            // A busy host may keep it from the CPU just as we pause.
            let is_trial = host.traffic.answers + 1 == ANSWERS_BEFORE_TRIAL;
            second_write_at = is_trial.then(|| host.now + ms(15));
            return true;
        }
        second_write_at.take_if(|at| *at <= host.now).is_some()
    });
    assert_eq!(host.traffic.answers_before_trial, ANSWERS_BEFORE_TRIAL);
    assert!(host.traffic.is_fight());
}

#[test]
fn no_steady_writer_keeps_a_fight_going() {
    for period in (20..1300).step_by(20) {
        let mut host = Host::in_a_fight();
        host.run(ms(3000), every(ms(period), Duration::ZERO));
        assert!(!host.traffic.is_fight(), "{period} ms");
    }
}

#[test]
fn cpu_that_went_to_other_work_does_not_delay_a_lone_repair() {
    let mut host = Host::new();
    host.run(ms(2000), |_| false);
    host.cpu_time += ms(2000);
    let tally = host.run(ms(1000), every(ms(1000), TICK));
    assert!(tally.wrong < 0.001, "{tally:?}");
}
