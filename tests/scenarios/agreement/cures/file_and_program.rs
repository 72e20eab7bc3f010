//! The first links: the program, the name service and the file.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use simple_dns::{CLASS, PacketFlag, ResourceRecord};

use super::{super::hosts::Patient, *};

const FOR_CONTAINERS: &str = "/run/resolvkeep/containers-resolv.conf";

/// It has a network of its own, on the router's link, and a copy of `source` as its file.
struct Container(Process);

impl Container {
    fn start(source: &str, prepare: &str) -> Self {
        let script = format!(
            "cp {source} /run/copy$$; mount --bind /run/copy$$ /etc/resolv.conf; {prepare}
             echo up; exec sleep 600"
        );
        let process = Process::start(&format!(
            "nsenter --net=/run/netns/guest unshare --mount sh -ec '{script}'"
        ));
        process.logs("up");
        Self(process)
    }

    fn gets(&self, Name(name, address): Name) -> bool {
        let shell = |script: &str| run(&format!("nsenter -t {} -n -m {script}", self.0.pid()));
        glibc_gets(&shell, name, address)
    }
}

pub fn containers_with_networks_of_their_own(course: Course) {
    const AS_A_POD: &str = "mount --bind /run/kubelet/pods/hosts /etc/hosts";
    course.on_a_host(|course, host| {
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        let _daemon = static_host(host);
        host.start_resolver();
        sh("ip netns add guest
            ip link add link eth0 name guest0 netns guest type macvlan
            ip -n guest address add 192.0.2.60/24 dev guest0
            ip -n guest link set guest0 up
            ip -n guest link set lo up
            mkdir -p /run/kubelet/pods; cp /etc/hosts /run/kubelet/pods; cp /bin/sh /run/kubelet/kubelet");
        let mut is_cured = |broken: Container, name, words, prepare| {
            assert!(!broken.gets(name));
            let causes = course.is_offered(&run, "", "containers", words);
            assert_eq!(causes[0]["severity"], "failure");
            drop(broken);
            let cured = Container::start(FOR_CONTAINERS, prepare);
            eventually("the container resolves the name", || cured.gets(name));
            assert_ne!(report(&run, "")["causes"][0]["subject"], "containers");
        };
        let itself = "is the container itself";
        is_cured(Container::start(file::PATH, ""), REGISTRY, itself, "");
        is_cured(Container::start(file::PATH, AS_A_POD), REGISTRY, itself, AS_A_POD);

        // A kubelet that has the setting already is not offered it again.
        let _kubelet = Process::start("/run/kubelet/kubelet -c 'sleep 600; :' --config /etc/kubelet.yaml");
        eventually("doctor names kubelet, though no pod runs", || {
            run("resolvkeep doctor").stdout.contains("warn container-loopback: kubelet hands")
        });
        file::put("/etc/kubelet.yaml", format!("resolvConf: {FOR_CONTAINERS}\n"));
        is_cured(Container::start(file::PATH, AS_A_POD), REGISTRY, itself, AS_A_POD);

        let from_before = Container::start(FOR_CONTAINERS, "");
        start_second_server(host);
        // A rename would take the container's mount away.
        sh(&format!("echo nameserver {SECOND_SERVER} > /etc/resolv.conf"));
        eventually("containers get the new server", || file::read(FOR_CONTAINERS).contains(SECOND_SERVER));
        is_cured(from_before, WIKI, "no longer an upstream", "");
    });
}

pub fn the_name_service_and_the_daemon(course: Course) {
    const NSSWITCH: &str = "/etc/nsswitch.conf";
    course.on_a_host(|course, host| {
        let daemon = static_host(host);
        host.start_resolver();
        sh(&format!("echo {WRONG_ADDRESS} {API_INT} >> /etc/hosts"));
        course.cures(API, "the name service", "line 3", |_| {
            sh("sed -i 3d /etc/hosts");
        });
        file::put(NSSWITCH, "hosts: files\n");
        course.cures(API, "the name service", "never reaches DNS", |cure| {
            file::put(NSSWITCH, format!("{}\n", cure.split('`').nth(1).unwrap()));
        });
        file::put(
            NSSWITCH,
            "passwd: files [NOTFOUND=retrun]\nhosts: files dns\n",
        );
        if glibc_gets(&run, API_INT, API_ADDRESS) {
            // Before 2.33, glibc passes over that line, so there is nothing to cure.
            course.0.next();
            until_it_passes(|| run("resolvkeep doctor"));
        } else {
            course.cures(API, "the name service", "syntax error", |_| {
                sh(&format!("sed -i s/retrun/return/ {NSSWITCH}"));
            });
        }

        daemon.stop();
        let mut daemon = None;
        course.cures(API, "the daemon", "no daemon", |cure| {
            daemon = Some(Daemon::start_as(cure.split('`').nth(1).unwrap()));
        });
        serve(UdpSocket::bind("127.0.0.2:53").unwrap(), |name, _| {
            if name == WIKI.0 {
                Reply::Address(WIKI.1)
            } else {
                sound_reply(name)
            }
        });
        file::put("/etc/resolvkeep/config.toml", "nameservers = '127.0.0.2'");
        course.cures(WIKI, "the daemon", "old settings", run_its_command);
    });
}

pub fn a_user_who_may_not_read_etc_hosts(course: Course) {
    course.on_a_host(|course, host| {
        let _daemon = static_host(host);
        host.start_resolver();
        sh(&format!(
            "echo {API_ADDRESS} local.test >> /etc/hosts; chmod 600 /etc/hosts; mkdir /run/bin; cp bin/resolvkeep /run/bin"
        ));
        let as_nobody = |script: &str| run(&format!("PATH=/run/bin:$PATH {AS_NOBODY} {script}"));
        let name = Name("local.test", API_ADDRESS);
        course.cures_in(&as_nobody, name, "the name service", "/etc/hosts", run_its_command);
    });
}

/// Its address for the name is wrong, and may be kept for an hour, until the flag is set.
fn serve_an_old_address(socket: UdpSocket, Name(name, address): Name) -> Arc<AtomicBool> {
    let is_current = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&is_current);
    dns::serve(socket, Duration::ZERO, move |query| {
        let asked = Packet::parse(query).unwrap().questions[0].qname.to_string();
        if asked != name {
            return bytes_of(sound_reply(&asked), query);
        }
        let address = if flag.load(Ordering::SeqCst) {
            address
        } else {
            WRONG_ADDRESS
        };
        let record = RData::A(address.parse::<std::net::Ipv4Addr>().unwrap().into());
        dns::answer_for_an_hour(query, record)
    });
    is_current
}

pub fn nscd_has_an_old_address(course: Course) {
    // It runs only with the very glibc that it was built with, whichever release the host has.
    let all = [
        "nscd",
        "libc6",
        "libselinux1",
        "libpcre2-8-0",
        "libaudit1",
        "libcap2",
        "libcap-ng0",
    ];
    let usr = packages::unpacked(&all).unwrap();
    course.on_a_host(|course, host| {
        let _daemon = static_host(host);
        let is_current = serve_an_old_address(UdpSocket::bind((PIN, 53)).unwrap(), API);
        let loader = sh(&format!("ls {}/lib/*/ld-linux*", usr.display()));
        let (libraries, _) = loader.rsplit_once('/').unwrap();
        let script = format!(
            "#!/bin/sh\nexec {loader} --library-path {libraries} {}/sbin/nscd \"$@\"\n",
            usr.display()
        );
        file::put_with_mode(sandbox::scratch().join("bin/nscd"), script, 0o755);
        file::put(
            "/etc/nscd.conf",
            "enable-cache hosts yes\npersistent hosts no\npositive-time-to-live hosts 3600\n",
        );
        sh("mkdir /run/nscd");
        let _nscd = Process::start("nscd --foreground");
        eventually("nscd answers", || run("nscd --statistics").code == 0);
        assert!(glibc_gets(&run, API_INT, WRONG_ADDRESS));
        is_current.store(true, Ordering::SeqCst);
        course.cures(API, API_INT, "programs get", run_its_command);
    });
}

/// It denies [`WIKI`] for an hour, until the flag is set.
fn serve_a_lasting_denial(socket: UdpSocket) -> Arc<AtomicBool> {
    let has_the_record = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&has_the_record);
    dns::serve(socket, Duration::ZERO, move |query| {
        let mut reply = Packet::parse(query).unwrap().into_reply();
        let asked = reply.questions[0].qname.to_string();
        match (asked == WIKI.0, flag.load(Ordering::SeqCst)) {
            (false, _) => return bytes_of(sound_reply(&asked), query),
            (true, true) => return bytes_of(Reply::Address(WIKI.1), query),
            (true, false) => *reply.rcode_mut() = RCODE::NameError,
        }
        let zone = || simple_dns::Name::new_unchecked("corp.test");
        let start_of_authority = RData::SOA(simple_dns::rdata::SOA {
            mname: zone(),
            rname: zone(),
            serial: 1,
            refresh: 3600,
            retry: 3600,
            expire: 3600,
            minimum: 3600,
        });
        let record = ResourceRecord::new(zone(), CLASS::IN, 3600, start_of_authority);
        reply.name_servers.push(record);
        reply.set_flags(PacketFlag::RECURSION_AVAILABLE);
        reply.build_bytes_vec().unwrap()
    });
    has_the_record
}

pub fn resolved_misses_the_pin_or_has_cached_a_denial(course: Course) {
    machine::own_root().unwrap();
    machine::base_root().unwrap();
    course.on_a_host(|course, host| {
        let machine = crate::resolved::boot_without_local_resolver(
            host,
            r#"echo "route_domains = ['other.test']" > etc/resolvkeep/config.toml
               printf '[Resolve]\nCache=yes\nDNSOverTLS=yes\n' > etc/systemd/resolved.conf"#,
        );
        let shell = |script: &str| machine.run(script);
        serve(UdpSocket::bind((PIN, 53)).unwrap(), |name, _| {
            sound_reply(name)
        });
        // Names outside its domains are meant to go over TLS, so the pin does not get them.
        course.is_offered(&shell, API_INT, API_INT, "programs ask systemd-resolved");
        file::put(
            "/etc/resolvkeep/config.toml",
            "route_domains = ['other.test', 'cluster.test']",
        );
        machine.sh("resolvkeep reload");
        eventually("the pin's answer gets through", || {
            glibc_gets(&shell, API_INT, API_ADDRESS)
        });

        let (router, mut socket) = (host.router.as_ref().unwrap(), None);
        machine.outside(|| socket = Some(router.another_server(SECOND_SERVER)));
        let has_the_record = serve_a_lasting_denial(socket.unwrap());
        machine.sh(&format!(
            "sed -i /TLS/d /etc/systemd/resolved.conf; systemctl restart systemd-resolved
             nmcli connection modify eth0 ipv4.ignore-auto-dns yes ipv4.dns {SECOND_SERVER}
             nmcli connection up eth0"
        ));
        // A late change of its settings empties the cache, so go on until a denial has lasted.
        eventually("resolved has the denial in its cache", || {
            has_the_record.store(false, Ordering::SeqCst);
            machine.sh("resolvectl flush-caches");
            let is_denied =
                shell("resolvkeep status").code == 0 && !glibc_gets(&shell, WIKI.0, WIKI.1);
            has_the_record.store(true, Ordering::SeqCst);
            std::thread::sleep(Duration::from_secs(1));
            is_denied && !glibc_gets(&shell, WIKI.0, WIKI.1)
        });
        course.cures_in(&shell, WIKI, WIKI.0, "get no address", |cure| {
            run_quoted(&shell, cure)
        });
    });
}

pub fn a_read_only_mount_as_wg_quick_makes_it(course: Course) {
    course.on_a_host(|course, host| {
        host.boot();
        let daemon = Daemon::claiming();
        sh(&format!(
            "echo nameserver {ROUTER} > /dev/shm/resolv.conf
             mount -o remount,ro /dev/shm
             mount -o bind,ro /dev/shm/resolv.conf /etc/resolv.conf"
        ));
        assert!(
            daemon
                .warns("read-only")
                .contains("umount /etc/resolv.conf")
        );
        course.cures(API, "the file", "read-only mount", run_its_command);
    });
}

pub fn options_and_search_domains(course: Course) {
    course.on_a_host(|course, host| {
        let _patient = Patient::with(host, |name, _| {
            name.ends_with(".wild.test")
                .then_some(Reply::Address(WRONG_ADDRESS))
        });
        let use_file = super::super::search::use_file;
        use_file("options attempts:0");
        course.cures(API, "the file", "asks no server", |_| use_file(""));
        use_file("search wild.test\noptions ndots:5");
        course.cures(API, "the search list", "wildcard", |_| {
            use_file("options ndots:5")
        });
        configure("options = 'use-vc'");
        course.cures(API, "the file", "only over TCP", |_| configure(""));
    });
}

pub fn one_address_in_two_spellings(course: Course) {
    course.on_a_host(|course, host| {
        let _daemon = static_host(host);
        host.start_resolver();
        start_second_server(host);
        sh("ip route add unreachable 192.0.2.9");
        let socket = host.router.as_ref().unwrap().another_server("192.0.2.11");
        serve(socket, |name, _| {
            if name == WIKI.0 {
                Reply::Address(WIKI.1)
            } else {
                sound_reply(name)
            }
        });
        write_servers(&["192.0.2.011"]);
        course.cures(WIKI, "the file", "octal", |_| {
            write_servers(&["192.0.2.11"])
        });

        // The host's own address is the pin again, and no upstream. A reboot forgets the earlier ones.
        configure("hold_upstreams = false");
        write_servers(&["::ffff:192.0.2.50"]);
        eventually("the resolver has no upstream", || {
            file::servers_in(&file::read(file::UPSTREAM_CONF)).is_empty()
        });
        sh("rm /run/resolvkeep/former-upstreams.conf");
        host.resolver = None;
        let _resolver =
            pin::start_dnsmasq(&format!("{}\nlisten-address=192.0.2.50", pin::OUR_LIST));
        course.cures(REGISTRY, "the upstreams", "is this host itself", |_| {
            write_servers(&[ROUTER])
        });

        drop(_resolver);
        let _resolver = pin::start_dnsmasq("no-resolv");
        serve(
            host.router.as_ref().unwrap().another_server("192.0.2.12"),
            |_, _| Reply::Code(RCODE::Refused),
        );
        write_servers(&["192.0.2.12", "::ffff:192.0.2.12", SECOND_SERVER]);
        let causes = course.is_offered(&run, WIKI.0, "the file", "are one server");
        assert!(!glibc_gets(&run, WIKI.0, WIKI.1), "{causes}");
        write_servers(&["192.0.2.12", SECOND_SERVER]);
        eventually("the name resolves", || glibc_gets(&run, WIKI.0, WIKI.1));
    });
}
