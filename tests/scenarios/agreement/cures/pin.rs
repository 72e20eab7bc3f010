//! The local resolver is absent, loops, or drops good answers.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use resolvkeep_lab::process::Signal;

use super::{super::hosts::Patient, *};

const CONFIG: &str = "/etc/dnsmasq.conf";
pub const OUR_LIST: &str = "listen-address=127.0.0.1\nresolv-file=/run/resolvkeep/upstream.conf";

pub fn start_dnsmasq(lines: &str) -> Process {
    let own_names = format!("local=/cluster.test/\nhost-record={API_INT},{API_ADDRESS}");
    file::put(CONFIG, format!("bind-interfaces\n{own_names}\n{lines}\n"));
    run_dnsmasq()
}

fn run_dnsmasq() -> Process {
    let dnsmasq = Process::start("dnsmasq --no-daemon");
    dnsmasq.logs("started");
    dnsmasq
}

pub fn restart_with(host: &mut Host, lines: &str) {
    host.resolver = None;
    host.resolver = Some(start_dnsmasq(lines));
}

/// Adds or removes the line that the cure quotes, and restarts dnsmasq.
fn edit_as_advised(host: &mut Host, cure: &str) {
    assert!(cure.contains(CONFIG), "{cure}");
    let (line, config) = (cure.split('`').nth(1).unwrap(), file::read(CONFIG));
    let mut lines: Vec<_> = config.lines().filter(|other| *other != line).collect();
    if cure.starts_with("add ") {
        lines.push(line);
    }
    if cure.contains("--forwarder dnsmasq") {
        lines.push("servers-file=/run/resolvkeep/upstream.dnsmasq");
    }
    file::put(CONFIG, lines.join("\n") + "\n");
    host.resolver = None;
    host.resolver = Some(run_dnsmasq());
}

pub fn a_resolver_that_is_absent_elsewhere_or_hung(course: Course) {
    course.on_a_host(|course, host| {
        let _daemon = static_host(host);
        // libvirt's is no resolver that has strayed from the pin.
        file::put(
            "/var/lib/libvirt/default.conf",
            "bind-interfaces\nlisten-address=192.0.2.50\n",
        );
        let libvirts =
            Process::start("dnsmasq --no-daemon --conf-file=/var/lib/libvirt/default.conf");
        libvirts.logs("started");
        course.cures(API, "the local resolver", "nothing listens", |_| {
            restart_with(host, OUR_LIST)
        });
        drop(libvirts);

        for (lines, words) in [
            ("listen-address=192.0.2.50", "on 192.0.2.50 port 53"),
            ("listen-address=::1", "on ::1 port 53"),
            (
                "listen-address=127.0.0.1\nport=5353",
                "on 127.0.0.1 port 5353",
            ),
        ] {
            restart_with(host, lines);
            course.cures(API, "the local resolver", words, |_| {
                restart_with(host, OUR_LIST)
            });
        }

        // Its socket is then for every address.
        host.resolver = None;
        file::put(CONFIG, "listen-address=192.0.2.50\n");
        host.resolver = Some(run_dnsmasq());
        course.cures(API, "the local resolver", "listen elsewhere", |_| {
            restart_with(host, OUR_LIST)
        });

        host.resolver.as_ref().unwrap().signal(Signal::SIGSTOP);
        course.cures(API, "the local resolver", "hangs", |_| {
            restart_with(host, OUR_LIST)
        });
    });
}

pub fn networkmanagers_dnsmasq_has_the_port(course: Course) {
    course.on_a_host(|course, host| {
        host.configure_nm("dns=dnsmasq");
        // It drops to this group, which Debian builds in.
        sh("echo dip:x:30: >> /etc/group; ln -s /usr/share/dbus-1 /etc/dbus-1");
        host.plug_in();
        host.start_bus();
        host.start_nm();
        let _daemon = Daemon::start();
        course.cures(API, "the local resolver", "own dnsmasq", |cure| {
            assert!(cure.contains("99-admin.conf"), "{cure}");
            host.configure_nm("");
            sh("nmcli general reload");
            eventually("it has ended", || {
                !run("ss -Hlnut").stdout.contains("127.0.0.1:53 ")
            });
            host.start_resolver();
        });
    });
}

pub fn a_resolver_with_no_list_or_the_wrong_one(course: Course) {
    course.on_a_host(|course, host| {
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        let _daemon = static_host(host);
        start_second_server(host);
        // It reads /etc/resolv.conf, where it finds only itself.
        restart_with(host, "listen-address=127.0.0.1");
        course.cures(REGISTRY, "the local resolver", "no upstream", |_| restart_with(host, OUR_LIST));

        let own_list = |server| format!("listen-address=127.0.0.1\nno-resolv\nserver={server}");
        restart_with(host, &own_list(SECOND_SERVER));
        course.cures(REGISTRY, "the local resolver", "servers of its own", |cure| edit_as_advised(host, cure));

        // A cache on this host, such as systemd-resolved's stub, that asks the pin in its turn.
        let cache = Process::start(&format!(
            "dnsmasq --no-daemon --conf-file=/dev/null --bind-interfaces --listen-address=127.0.0.53 --no-resolv --server={PIN}"
        ));
        cache.logs("started");
        restart_with(host, &own_list("127.0.0.53"));
        course.cures(REGISTRY, "the local resolver", "so they loop", |cure| edit_as_advised(host, cure));
    });
}

pub fn a_resolver_that_drops_good_answers(course: Course) {
    course.on_a_host(|course, host| {
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        let _daemon = static_host(host);
        let anchor = format!("dnssec\ntrust-anchor=.,20326,8,2,{}", "E0".repeat(32));
        for (lines, words) in [
            ("stop-dns-rebind", "rebinding"),
            (&anchor, "DNSSEC"),
            ("local=/lab.test/", "keeps the name"),
            (
                &format!("bogus-nxdomain={UPSTREAM_ADDRESS}"),
                "drops that answer",
            ),
        ] {
            restart_with(host, &format!("{OUR_LIST}\n{lines}"));
            course.cures(REGISTRY, "the local resolver", words, |cure| {
                edit_as_advised(host, cure)
            });
        }

        let has_the_record = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_the_record);
        serve(
            host.router.as_ref().unwrap().another_server(SECOND_SERVER),
            move |name, _| match name == WIKI.0 && flag.load(Ordering::SeqCst) {
                true => Reply::Address(WIKI.1),
                false => Reply::Code(RCODE::NameError),
            },
        );
        write_servers(&[SECOND_SERVER]);
        eventually("the list is new", || {
            file::read(file::UPSTREAM_CONF).contains(SECOND_SERVER)
        });
        let with_a_long_memory = format!("{OUR_LIST}\nneg-ttl=3600");
        restart_with(host, &with_a_long_memory);
        assert!(!glibc_gets(&run, WIKI.0, WIKI.1));
        has_the_record.store(true, Ordering::SeqCst);
        course.cures(WIKI, "the local resolver", "cached a denial", |_| {
            restart_with(host, &with_a_long_memory)
        });
    });
}

pub fn a_resolver_that_is_slow_or_half_right(course: Course) {
    const HALF: Name = Name("half.cluster.test", API_ADDRESS);
    course.on_a_host(|course, host| {
        let late = Reply::After(Duration::from_millis(1500), &Reply::Address(API_ADDRESS));
        let is_whole = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&is_whole);
        let is_prompt = Arc::new(AtomicBool::new(false));
        let prompt = Arc::clone(&is_prompt);
        let _patient = Patient::with(host, move |name, is_ipv6| match name {
            API_INT if !prompt.load(Ordering::SeqCst) => Some(late),
            _ if name == HALF.0 && (!is_ipv6 || flag.load(Ordering::SeqCst)) => {
                Some(Reply::Address(HALF.1))
            }
            _ => None,
        });
        super::super::search::use_file("options timeout:1 attempts:1");
        course.cures(API, "the local resolver", "127.0.0.1 takes", |_| {
            is_prompt.store(true, Ordering::SeqCst)
        });

        course.is_offered(&run, HALF.0, HALF.0, "other address family");
        is_whole.store(true, Ordering::SeqCst);
        is_healthy(&run, HALF.0, HALF.1);
    });
}

pub fn unbound_loops_or_drops_good_answers(course: Course) {
    const UNBOUND_CONF: &str = "/etc/unbound/unbound.conf";
    const OPEN: &str = "local-zone: test. nodefault";
    const LIST: &str = "include: /run/resolvkeep/upstream.unbound";
    fn restart(host: &mut Host, lines: &str) {
        let basics =
            "username: \"\"\nchroot: \"\"\nuse-syslog: no\nuse-systemd: no\ninterface: 127.0.0.1";
        file::put(
            UNBOUND_CONF,
            format!("remote-control:\ncontrol-enable: no\nserver:\n{basics}\n{lines}\n"),
        );
        drop(host.resolver.take());
        host.resolver = Some(Process::start("unbound -d -p"));
        eventually("unbound listens", || {
            run("ss -Hlnu").stdout.contains("127.0.0.1:53 ")
        });
    }
    course.on_a_host(|course, host| {
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        let _daemon = static_host(host);
        sh("resolvkeep wait --timeout 30");
        let anchor = format!("trust-anchor: \"test. DS 20326 8 2 {}\"", "E0".repeat(32));
        for (lines, words) in [
            (String::new(), "denies every name under test"),
            (
                format!("{OPEN}\nprivate-address: 203.0.113.0/24"),
                "rebinding",
            ),
            (format!("{OPEN}\n{anchor}"), "DNSSEC"),
        ] {
            restart(host, &format!("{lines}\n{LIST}"));
            course.cures(REGISTRY, "the local resolver", words, |cure| {
                restart(
                    host,
                    &format!("{lines}\n{}\n{LIST}", cure.split('`').nth(1).unwrap()),
                );
            });
        }
        restart(
            host,
            &format!("{OPEN}\nforward-zone:\nname: .\nforward-addr: {PIN}"),
        );
        course.cures(REGISTRY, "the local resolver", "so they loop", |_| {
            restart(host, &format!("{OPEN}\n{LIST}"))
        });
    });
}

pub fn coredns_ends_at_a_loop(course: Course) {
    let coredns = packages::from_conda_forge("coredns").unwrap();
    course.on_a_host(|course, host| {
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        let _daemon = static_host(host);
        sh("resolvkeep wait --timeout 30");
        let start = |line: &str| {
            file::put(
                "/etc/Corefile",
                format!(". {{\nbind {PIN}\nloop\n{line}\n}}\n"),
            );
            Process::start(&format!("{} -conf /etc/Corefile", coredns.display()))
        };
        assert_eq!(start("forward . /etc/resolv.conf").ends(), Some(1));
        course.cures(REGISTRY, "the local resolver", "ends at a loop", |_| {
            host.resolver = Some(start("import /run/resolvkeep/upstream.coredns"));
        });
    });
}
