//! `dispatch` beside nm-dispatcher, on a host that is up: restarts, renewals and changes of DNS.

use resolvkeep_lab::*;

use crate::dispatch::{
    BOTH, add_recorder, agree_on, recorded, start_both_with_recorders, start_dispatch,
};

/// Returns once both have run `up` for eth0.
fn boot_with_both(host: &mut Host) -> Process {
    let dispatch = start_both_with_recorders(host);
    host.plug_in();
    host.start_nm();
    both_have_had_ups(1);
    dispatch
}

#[track_caller]
fn both_have_had_ups(count: usize) {
    eventually(&format!("both have run up {count} times"), || {
        BOTH.iter()
            .all(|by| recorded(by, "up [eth0]").len() == count)
    });
}

#[test]
fn a_device_that_networkmanager_leaves_up_gets_no_down() {
    scenario(|host| {
        let _dispatch = boot_with_both(host);
        host.stop_nm();
        host.start_nm();
        both_have_had_ups(2);
        host.nm = None;
        host.start_nm();
        both_have_had_ups(3);
        assert_eq!(BOTH.map(|by| recorded(by, "down").len()), [0, 0]);
        eventually("both end on the same connectivity", || {
            let [theirs, ours] = BOTH.map(|by| recorded(by, "connectivity-change").pop());
            theirs == ours
        });
        agree_on("down", || drop(sh("nmcli connection down eth0")));
    });
}

#[test]
fn an_up_soon_after_a_down_has_the_devices_address() {
    scenario(|host| {
        let _dispatch = boot_with_both(host);
        for count in 2..6 {
            sh("nmcli connection up eth0");
            both_have_had_ups(count);
        }
        for up in recorded("resolvkeep", "up [eth0]") {
            assert!(
                up.contains("IP4_ADDRESS_0=192.0.2.50/24 192.0.2.1|"),
                "{up}"
            );
        }
    });
}

#[test]
fn a_renewal_tells_of_the_same_servers_as_under_nm_dispatcher() {
    scenario(|host| {
        host.plug_in();
        host.router.as_mut().unwrap().lease_briefly("192.0.2.8");
        let _dispatch = boot_with_both(host);
        host.router.as_mut().unwrap().lease_briefly("192.0.2.9");
        let first_with_the_new_lease = |by| {
            let mut changes = recorded(by, "dhcp4-change").into_iter();
            let change =
                changes.find(|change| change.contains("DHCP4_DOMAIN_NAME_SERVERS=192.0.2.9|"))?;
            // With `method=ignore`, we also tell of the address that the kernel has added.
            let variables = change
                .split('|')
                .filter(|variable| !variable.starts_with("IP6_"));
            Some(variables.collect::<Vec<_>>().join("|"))
        };
        eventually("we have told of it", || {
            first_with_the_new_lease("resolvkeep").is_some()
        });
        let ours = first_with_the_new_lease("resolvkeep").unwrap();

        // From 1.36, the scripts run before the lease is applied.
        let version = release::nm_minor_version();
        let applied = if version < 36 {
            "192.0.2.9"
        } else {
            "192.0.2.8"
        };
        assert!(
            ours.contains(&format!("IP4_NAMESERVERS={applied}|")),
            "{ours}"
        );
        if (36..=42).contains(&version) {
            throughout("this NetworkManager skips renewals", || {
                first_with_the_new_lease("NetworkManager").is_none()
            });
        } else {
            eventually("they have told of it", || {
                first_with_the_new_lease("NetworkManager").is_some()
            });
            assert_eq!(ours, first_with_the_new_lease("NetworkManager").unwrap());
        }
    });
}

#[test]
fn dns_change_is_the_same_as_networkmanagers_own_where_it_has_one() {
    scenario(|host| {
        let _dispatch = boot_with_both(host);
        let _daemon = Daemon::claiming();
        host.add_static_link();
        eventually("we have told of the first file", || {
            !recorded("resolvkeep", "dns-change").is_empty()
        });
        let [theirs_before, ours_before] = BOTH.map(|by| recorded(by, "dns-change").len());
        host.set_static_dns("dns", "203.0.113.53");
        eventually("we have told of the change", || {
            recorded("resolvkeep", "dns-change").len() > ours_before
        });
        // NetworkManager skips some changes, and tells of a rewrite that changes nothing.
        sh("nmcli general reload dns-rc");
        if release::nm_minor_version() >= 46 {
            eventually("so have they", || {
                recorded("NetworkManager", "dns-change").len() > theirs_before
            });
            let [theirs, ours] = BOTH.map(|by| recorded(by, "dns-change").pop());
            assert_eq!(ours, theirs);
        } else {
            assert_eq!(recorded("NetworkManager", "dns-change"), [""; 0]);
        }
    });
}

#[test]
fn a_mount_and_an_unmount_that_change_the_file_each_raise_dns_change() {
    scenario(|_| {
        add_recorder();
        file::put(file::PATH, "nameserver 127.0.0.1\nnameserver 192.0.2.1\n");
        file::put("/run/other", "nameserver 127.0.0.1\nnameserver 192.0.2.2\n");
        let _dispatch = start_dispatch();
        let causes = [
            "true",
            "mount --bind /run/other /etc/resolv.conf",
            "echo options ndots:2 >> /run/other",
            "umount /etc/resolv.conf",
        ];
        for (index, cause) in causes.into_iter().enumerate() {
            eventually(&format!("`{cause}` succeeds"), || run(cause).code == 0);
            eventually(&format!("`{cause}` is an event"), || {
                recorded("resolvkeep", "dns-change").len() == index + 1
            });
        }
    });
}
