//! `dispatch`, beside the real nm-dispatcher.

use std::sync::LazyLock;

use resolvkeep_lab::{
    host::{DHCP, add_profile},
    process::Signal,
    *,
};

pub const OURS: &str = "/etc/resolvkeep/dispatcher.d";
pub const BOTH: [&str; 2] = ["NetworkManager", "resolvkeep"];
const THEIRS: &str = "/etc/NetworkManager/dispatcher.d";

pub fn add_script(path: &str, body: &str) {
    file::put_with_mode(path, format!("#!/bin/sh\n{body}\n"), 0o755);
}

pub fn start_dispatch() -> Process {
    let dispatch = Process::start("resolvkeep dispatch");
    dispatch.logs("dispatching");
    dispatch
}

/// The same script in both folders. It writes one line for each event, into `/run/FOLDER`.
pub fn add_recorder() {
    // NetworkManager does not publish the order in which it numbers routes.
    let record = r#"echo "$2 [$1] $PWD $(env -u PWD | sed 's/_ROUTE_[0-9]*=/_ROUTE=/' | sort | tr '\n' '|')" >> /run/$(echo "$0" | cut -d/ -f3).events"#;
    for folder in [OURS, THEIRS] {
        add_script(&format!("{folder}/50-record"), record);
    }
}

/// Starts the bus and both dispatchers, and returns ours.
pub fn start_both_with_recorders(host: &mut Host) -> Process {
    add_recorder();
    host.start_bus();
    host.start_dispatcher();
    start_dispatch()
}

pub fn recorded(by: &str, action: &str) -> Vec<String> {
    let events = file::read(format!("/run/{by}.events"));
    events
        .lines()
        .filter(|line| line.starts_with(&format!("{action} ")))
        .map(without_known_differences)
        .collect()
}

/// Before 1.36, nm-dispatcher also lists the kernel's local route to each of the host's addresses,
/// and puts a link-local address first. It may also run `up` just before the device gets that one.
fn without_known_differences(event: &str) -> String {
    static IS_OLD: LazyLock<bool> = LazyLock::new(|| release::nm_minor_version() < 36);
    if !*IS_OLD {
        return event.into();
    }
    let mut variables = Vec::new();
    for variable in event.split('|') {
        let is_local_route = variable.ends_with("/32 0.0.0.0 0") || variable.ends_with("/128 :: 0");
        let counts_routes = variable.starts_with("IP") && variable.contains("_NUM_ROUTES=");
        let is_link_local = variable.starts_with("IP6_ADDRESS_") && variable.contains("=fe80:")
            || variable.starts_with("IP6_ROUTE=fe80::/64 ");
        let counts_link_local = variable.starts_with("IP6_NUM_ADDRESSES=");
        if is_local_route || counts_routes || is_link_local || counts_link_local {
            continue;
        }
        match variable.strip_prefix("IP6_ADDRESS_") {
            Some(numbered) => variables.push(format!("IP6_ADDRESS{}", &numbered[1..])),
            None => variables.push(variable.into()),
        }
    }
    variables[1..].sort();
    variables.join("|") + "|"
}

/// Runs `cause`, and checks that both dispatchers then tell their scripts the same.
#[track_caller]
pub fn agree_on(action: &str, cause: impl FnOnce()) -> String {
    let before = BOTH.map(|by| recorded(by, action).len());
    cause();
    let news = |index: usize| recorded(BOTH[index], action).split_off(before[index]);
    eventually(&format!("both have run {action}"), || {
        !news(0).is_empty() && news(0).len() == news(1).len()
    });
    let variables = |index| {
        news(index)
            .iter()
            .flat_map(|event| event.split('|').map(String::from))
            .collect::<Vec<_>>()
    };
    let (theirs, ours) = (variables(0), variables(1));
    let only = |one: &[String], other: &[String]| {
        one.iter()
            .filter(|variable| !other.contains(variable))
            .cloned()
            .collect::<Vec<_>>()
    };
    assert!(
        theirs == ours,
        "{action}: only theirs {:#?}, only ours {:#?}",
        only(&theirs, &ours),
        only(&ours, &theirs)
    );
    news(1).concat()
}

/// Returns once both have run any `up` that the start itself causes.
#[track_caller]
fn start_nm_with_no_cable(host: &mut Host) {
    if release::nm_minor_version() >= 42 {
        // These take note of the loopback device, which they have not set up themselves.
        assert!(agree_on("up", || host.start_nm()).contains("CONNECTION_EXTERNAL=1"));
    } else {
        host.start_nm();
    }
}

/// Before 1.36, NetworkManager tells of it only with the device's `up`.
#[track_caller]
fn agree_on_the_first_ipv4_lease(cause: impl FnOnce()) {
    if release::nm_minor_version() >= 36 {
        agree_on("dhcp4-change", cause);
    } else {
        cause();
        assert_eq!(BOTH.map(|by| recorded(by, "dhcp4-change").len()), [0, 0]);
    }
}

#[test]
fn scripts_get_the_same_arguments_and_environment_as_under_nm_dispatcher() {
    scenario(|host| {
        let _dispatch = start_both_with_recorders(host);
        start_nm_with_no_cable(host);

        let lease = || {
            host.plug_in();
            let manual_ipv6 = "[ipv6]\nmethod=manual\naddress1=2001:db8::50/64,2001:db8::1\ndns=2001:db8::53\nroute1=2001:db8:1::/48,2001:db8::2,7\n";
            let profile = DHCP.replace("auto\n", "auto\nroute1=198.51.100.0/24,192.0.2.9\n");
            add_profile(
                "eth0",
                &profile
                    .replace(
                        "[ipv6]\nmethod=ignore\n",
                        &format!("{manual_ipv6}may-fail=false\n"),
                    )
                    .replace("auto\n", "auto\nmay-fail=false\n"),
            );
            sh("nmcli connection reload");
        };
        agree_on("connectivity-change", || {
            agree_on_the_first_ipv4_lease(|| {
                let up = agree_on("up", lease);
                assert!(
                    [
                        "IP4_ADDRESS_0=192.0.2.50/24 192.0.2.1|",
                        "IP6_NAMESERVERS=2001:db8::53|",
                        "DHCP4_ROUTERS="
                    ]
                    .iter()
                    .all(|variable| up.contains(variable)),
                    "{up}"
                );
            });
        });
        agree_on("down", || {
            sh("nmcli connection down eth0");
        });
        agree_on("up", || {
            sh(
                "nmcli connection modify eth0 connection.id '$(touch /run/owned); x'; nmcli device connect eth0",
            );
        });
        agree_on("down", || {
            sh("ip link delete eth0");
        });
        assert!(!file::exists("/run/owned"));

        let _router = router::Router::dhcp6("eth1");
        add_profile("eth1", "[ipv4]\nmethod=disabled\n[ipv6]\nmethod=dhcp\n");
        agree_on("dhcp6-change", || {
            assert!(
                agree_on("up", || {
                    sh("nmcli connection reload");
                })
                .contains("DHCP6_IP6_ADDRESS=")
            )
        });
    });
}

#[test]
fn a_profile_with_no_lease_to_wait_for_gives_the_same_events() {
    scenario(|host| {
        let _dispatch = start_both_with_recorders(host);
        start_nm_with_no_cable(host);
        host.plug_in();
        add_profile(
            "eth0",
            "[ipv4]\nmethod=disabled\n[ipv6]\nmethod=manual\naddress1=2001:db8::50/64,2001:db8::1\n",
        );
        let up = agree_on("up", || drop(sh("nmcli connection reload")));
        assert!(up.contains("=2001:db8::50/64 2001:db8::1|"), "{up}");
    });
}

#[test]
fn the_vpn_events_are_the_same_as_under_nm_dispatcher() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "");
        add_recorder();
        // With a static key, OpenVPN comes up without hearing from its peer.
        machine.sh(&format!(
            "resolvkeep install --with-dispatch; openvpn --genkey secret /etc/vpn.key
             nmcli connection add type vpn vpn-type openvpn con-name tunnel ipv4.never-default yes ipv4.dns 198.18.0.1 \
               vpn.data connection-type=static-key,static-key=/etc/vpn.key,cipher=AES-256-CBC,remote={ROUTER},local-ip=198.18.0.2,remote-ip=198.18.0.1"
        ));
        let up = agree_on("vpn-up", || drop(machine.sh("nmcli connection up tunnel")));
        assert!(
            up.starts_with("vpn-up [tun0]") && up.contains("VPN_IP4_ADDRESS_0=198.18.0.2/32"),
            "{up}"
        );
        agree_on("vpn-down", || {
            drop(machine.sh("nmcli connection down tunnel"))
        });
    });
}

#[test]
fn the_hostname_event_is_the_same_as_under_nm_dispatcher() {
    scenario(|host| {
        add_recorder();
        host.make_nameless();
        let _daemon = Daemon::start();
        let _dispatch = start_dispatch();
        host.start_bus();
        host.start_dispatcher();
        host.start_nm();
        host.gets_its_name();
        let last = |by| recorded(by, "hostname").pop();
        eventually("both have run it alike", || {
            last("resolvkeep").is_some() && last("resolvkeep") == last("NetworkManager")
        });
    });
}

#[test]
fn the_same_scripts_run_in_the_same_order_as_under_nm_dispatcher() {
    scenario(|host| {
        sandbox::mount_new(
            "tmpfs",
            "/usr/lib/NetworkManager/dispatcher.d",
            nix::mount::MsFlags::empty(),
            "",
        );
        sh("mkdir -p layer/lib/resolvkeep/dispatcher.d");
        sandbox::mount_new(
            "overlay",
            "/usr/lib",
            nix::mount::MsFlags::MS_RDONLY,
            &format!(
                "lowerdir={}/layer/lib:/usr/lib",
                sandbox::scratch().display()
            ),
        );
        for by in BOTH {
            let (etc, lib) = (
                format!("/etc/{by}/dispatcher.d"),
                format!("/usr/lib/{by}/dispatcher.d"),
            );
            sandbox::mount_new("tmpfs", &lib, nix::mount::MsFlags::empty(), "mode=755");
            let note = format!(
                "test $1$2 = eth0up || exit 0; echo ${{0#/*/}} | sed s/{by}// >> /run/{by}.order"
            );
            for name in ["10", "2", "Z", "a", "over", "empty", "null"] {
                add_script(&format!("{lib}/{name}"), &note);
            }
            let odd = [
                ".hidden",
                "b~",
                "b.rpmsave",
                "b.rpmnew",
                "b.rpmorig",
                "b.swp",
                "b.dpkg-old",
                "setuid",
                "shared",
                "theirs",
                "plain",
            ];
            for name in ["15", "over", "zz", "no-wait.d/zz-first"]
                .iter()
                .chain(&odd)
            {
                add_script(&format!("{etc}/{name}"), &note);
            }
            sh(&format!(
                "cd {etc}; : > empty; ln -s /dev/null null; ln -s no-wait.d/zz-first .; chmod u+s setuid; chmod g+w shared; chown 7 theirs; chmod -x plain"
            ));
        }
        let dispatch = start_dispatch();
        host.start_bus();
        host.start_dispatcher();
        host.plug_in();
        host.start_nm();
        let order = |by| file::read(format!("/run/{by}.order"));
        eventually("both are done", || {
            order("NetworkManager").ends_with("/zz\n") && order("resolvkeep").ends_with("/zz\n")
        });
        assert_eq!(order("resolvkeep"), order("NetworkManager"));
        assert_eq!(order("resolvkeep").lines().count(), 8);
        dispatch.logs("theirs: it is not owned by root");
    });
}

#[test]
fn devices_that_are_already_up_get_their_up_once_in_a_boot() {
    scenario(|host| {
        add_recorder();
        host.boot();
        sh("nm-online -s");
        let ups = || {
            recorded("resolvkeep", "up")
                .iter()
                .filter(|event| event.contains("[eth0]"))
                .count()
        };
        let mut dispatch = start_dispatch();
        eventually("eth0 is announced", || ups() == 1);
        eventually("that is on record", || {
            file::read("/run/resolvkeep/dispatch.json").contains("ActiveConnection")
        });
        run("resolvkeep dispatch").exits(1, "already running");
        dispatch.end_with(Signal::SIGTERM);
        let _dispatch = start_dispatch();
        throughout("it is not announced again", || ups() == 1);
        sh("nmcli connection up eth0");
        eventually("a new activation is", || ups() == 2);
    });
}

#[test]
fn dns_change_runs_once_for_each_settled_change_and_only_on_a_right_file() {
    scenario(|host| {
        add_script(
            &format!("{OURS}/50-dns"),
            "test $2 != dns-change || echo $(sed -n 's/^nameserver//p' /etc/resolv.conf) >> /run/seen",
        );
        host.boot();
        host.add_static_link();
        let _dispatch = start_dispatch();
        throughout("a wrong file is no event", || !file::exists("/run/seen"));
        let mut expected = String::new();
        let mut sees = |servers| {
            expected += &format!("{PIN} {servers}\n");
            eventually("the script has seen the right file", || {
                file::read("/run/seen") == expected
            });
            throughout("it ran once", || file::read("/run/seen") == expected);
        };
        let _daemon = Daemon::start();
        sees("192.0.2.1");
        host.set_static_dns("dns", "203.0.113.53");
        sees("192.0.2.1 203.0.113.53");
        sh(
            "echo nameserver 192.0.2.2 > /etc/resolv.conf; echo nameserver 192.0.2.3 >> /etc/resolv.conf",
        );
        sees("192.0.2.2 192.0.2.3");
    });
}

#[test]
fn the_queue_is_bounded() {
    scenario(|_| {
        add_script(&format!("{OURS}/50-slow"), "exec sleep 600");
        let dispatch = start_dispatch();
        let mut names = 0..;
        eventually("events are dropped", || {
            for name in names.by_ref().take(100) {
                nix::unistd::sethostname(format!("host{name}")).unwrap();
                std::thread::sleep(std::time::Duration::from_micros(500));
            }
            dispatch.log().contains("1024 events are waiting")
        });
    });
}

#[test]
fn a_hung_script_delays_no_repair() {
    scenario(|host| {
        file::put("/etc/resolvkeep/config.toml", "[dispatch]\ntimeout = 600");
        add_script(
            &format!("{OURS}/10-hang"),
            "echo $$ > /run/hung; exec sleep 600",
        );
        host.boot();
        let _daemon = Daemon::claiming();
        let _dispatch = start_dispatch();
        eventually("the script hangs", || {
            file::read("/run/hung").ends_with('\n')
        });
        let pid = file::read_existing("/run/hung");

        file::rename_in("nameserver 192.0.2.2\n");
        file::becomes(&[PIN, "192.0.2.2"]);
        assert!(
            file::exists(format!("/proc/{}", pid.trim())),
            "the script has ended"
        );
    });
}

#[test]
fn a_hung_script_is_killed_with_its_children() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "");
        assert_eq!(
            machine.property("resolvkeep-dispatch", "ActiveState"),
            "inactive"
        );
        file::put("/etc/resolvkeep/config.toml", "[dispatch]\ntimeout = 4");
        add_script(
            &format!("{OURS}/10-hang"),
            "test $1$2 = eth0up || exit 0; printf 'hanging\\033\\n' >&2; setsid sleep 777 & sleep 778",
        );
        add_script(&format!("{OURS}/20-fail"), "test $1$2 != eth0up || exit 3");
        machine.sh("resolvkeep install --with-dispatch");
        machine.journal_says("-t 10-hang", "10-hang: hanging\\u{1b}");
        machine.journal_says(
            "-t 10-hang",
            "10-hang failed on up eth0: it ran for over 4 s",
        );
        machine.journal_says("-t 20-fail", "exit status: 3");
        eventually("its children are gone", || {
            machine.run("pgrep -xf 'sleep 77[78]'").code == 1
        });
    });
}

#[test]
fn an_up_that_was_still_queued_runs_after_a_restart() {
    scenario(|host| {
        add_recorder();
        add_script(
            &format!("{OURS}/10-slow"),
            "test -e /run/slept || { touch /run/slept; sleep 600; }",
        );
        host.boot();
        let mut dispatch = start_dispatch();
        eventually("the queue is held up", || file::exists("/run/slept"));
        dispatch.end_with(Signal::SIGTERM);
        let _dispatch = start_dispatch();
        eventually("eth0 is announced", || {
            recorded("resolvkeep", "up").concat().contains("[eth0]")
        });
    });
}

#[test]
fn an_edit_of_the_timeout_counts_from_the_next_event() {
    scenario(|_| {
        add_script(&format!("{OURS}/10-hang"), "exec sleep 100");
        let dispatch = start_dispatch();
        file::put("/etc/resolvkeep/config.toml", "[dispatch]\ntimeout = 1");
        nix::unistd::sethostname("renamed").unwrap();
        dispatch.logs("it ran for over 1 s");
    });
}

#[test]
fn a_slow_networkmanager_is_asked_for_its_objects_only_once() {
    scenario(|host| {
        add_recorder();
        host.boot();
        let calls = Process::start("dbus-monitor --system member=GetManagedObjects");
        calls.logs("NameLost");
        let listings = || calls.log().matches("member=GetManagedObjects").count();
        let mut dispatch = None;
        host.nm.as_ref().unwrap().paused_during(|| {
            dispatch = Some(start_dispatch());
            eventually("it has asked", || listings() == 1);
            let two_timeouts = std::time::Duration::from_millis(2500);
            throughout_for(two_timeouts, "it waits", || listings() == 1);
        });
        eventually("the script has run", || {
            !recorded("resolvkeep", "up").is_empty()
        });
    });
}

#[test]
fn each_connection_makes_room_for_its_own_event() {
    scenario(|host| {
        add_script(&format!("{OURS}/10-hang"), "exec sleep 600");
        host.boot();
        host.add_static_link();
        let dispatch = Process::start("resolvkeep -v dispatch");
        dispatch.logs("event: up static0");
        let mut round = 0;
        eventually("the queue is full", || {
            for _ in 0..200 {
                round += 1;
                nix::unistd::sethostname(format!("host{round}")).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            dispatch.log().contains(" events are waiting")
        });
        // From 1.42, the loopback device has a connection too.
        let connections = sh("nmcli -g UUID connection show --active").lines().count();
        dispatch.logs(&format!("{} events are waiting", 1024 + connections));
    });
}
