//! A systemd-resolved that keeps moving on from the pin.

use std::{
    net::UdpSocket,
    time::{Duration, Instant},
};

use resolvkeep_lab::*;

use crate::resolved::{boot_without_local_resolver, starts_of_resolved};

#[test]
fn restarts_back_off_while_the_pin_is_bound_but_silent() {
    systemd_scenario(|host| {
        let second_server = "echo DNS=192.0.2.1 >> etc/systemd/resolved.conf";
        let machine = boot_without_local_resolver(host, second_server);
        machine.sh("resolvkeep wait --timeout 30");
        let _silent = UdpSocket::bind((PIN, 53)).unwrap();
        // resolved moves on only when a lookup times out.
        machine.sh(&format!(
            "systemd-run sh -c 'while :; do resolvectl query {API_INT}; sleep 0.2; done'"
        ));

        // The pauses are 5 s, 10 s, 20 s and so on.
        let mut start = starts_of_resolved(&machine);
        let mut last_restart = None;
        let mut pauses = Vec::new();
        eventually_after(
            Duration::from_secs(75),
            "a restart comes after a long pause",
            || {
                std::thread::sleep(Duration::from_millis(250));
                let current = starts_of_resolved(&machine);
                if current != start && !current.is_empty() {
                    let now = Instant::now();
                    if let Some(last) = last_restart {
                        pauses.push(now - last);
                    }
                    start = current;
                    last_restart = Some(now);
                }
                pauses.last() > Some(&Duration::from_secs(16))
            },
        );
        machine.journal_says("-u resolvkeep", "resolved-strays");
        eventually("the status warns of it", || {
            machine
                .run("resolvkeep status")
                .stdout
                .contains("resolved-strays")
        });
    });
}
