//! A writer that takes no notice of us is no fight, however often it writes.

use std::{thread::sleep, time::Duration};

use resolvkeep_lab::*;

/// Gives how many of the writes were repaired before the next.
fn write_blindly(writes: usize, gap: Duration) -> usize {
    let is_repaired = |_: &usize| {
        file::rename_in("nameserver 192.0.2.11\n");
        sleep(gap);
        file::servers() == [PIN, "192.0.2.11"]
    };
    (0..writes).filter(is_repaired).count()
}

#[test]
fn after_a_burst_of_600_each_write_is_repaired_again() {
    scenario(|_| {
        let daemon = Daemon::start();
        for gap in [100, 20].map(Duration::from_millis) {
            write_blindly(600, Duration::from_millis(1));
            eventually("fifteen writes in a row are repaired", || {
                write_blindly(15, gap) == 15
            });
        }
        assert!(!daemon.log().contains("fight"));
    });
}

#[test]
fn a_fight_ends_with_its_rival_although_another_writer_goes_on() {
    scenario(|_| {
        let daemon = Daemon::start();
        let share = || daemon.status()["wrong_ratio"].as_f64().unwrap();
        assert_eq!(share(), 0.0);
        crate::races::start_a_fight(&daemon);
        assert!(share() > 0.0);
        eventually("ten writes in a row are repaired", || {
            write_blindly(10, Duration::from_millis(100)) == 10
        });
        assert_eq!(daemon.warning("fight"), None);
    });
}
