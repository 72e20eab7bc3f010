//! Each of `doctor`'s findings, on a host that really has the fault.

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, TcpListener, UdpSocket},
    time::Duration,
};

use resolvkeep_lab::*;
use serde_json::Value;
use simple_dns::rdata::RData;

const RIGHT: &str = "nameserver 127.0.0.1\nnameserver 192.0.2.1\n";

fn report(arguments: &str) -> Value {
    run(&format!("resolvkeep doctor --format json {arguments}")).json()
}

/// Gives the finding's message and cure.
#[track_caller]
fn finds(code: &str, arguments: &str) -> String {
    let report = report(arguments);
    let finding = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|finding| finding["code"] == code);
    let finding = finding.unwrap_or_else(|| panic!("no {code} in {report:#}"));
    format!("{} {}", finding["message"], finding["cure"])
}

fn with_an_address(query: &[u8]) -> Vec<u8> {
    dns::answer(query, RData::A(Ipv4Addr::new(203, 0, 113, 7).into()))
}

#[test]
fn a_healthy_host_shows_nothing_and_doctor_changes_nothing() {
    scenario(|host| {
        host.boot();
        let _daemon = Daemon::claiming();
        let state = "ls -lR --full-time /etc /run/resolvkeep /run/NetworkManager/conf.d";
        let stays_the_same =
            || (sh(state), std::thread::sleep(Duration::from_millis(300))).0 == sh(state);
        eventually("the host settles", stays_the_same);
        let before = sh(state);
        let said =
            until_it_passes(|| run(&format!("resolvkeep doctor --strict {API_INT} registry")))
                .exits(0, "203.0.113.9, as registry.lab.test");
        assert!(
            said.stdout
                .lines()
                .take(8)
                .all(|line| line.starts_with("ok ")),
            "{}",
            said.stdout
        );
        assert_eq!(sh(state), before);
    });
}

#[test]
fn the_original_bug_is_named_from_the_install_config_alone() {
    scenario(|host| {
        host.add_sed_script("up");
        host.boot();
        sandbox::mount_new("tmpfs", "/opt", nix::mount::MsFlags::empty(), "");
        let config =
            "data:\n  install-config: |\n    baseDomain: test\n    metadata: {name: cluster}\n";
        file::put("/opt/openshift/manifests/cluster-config.yaml", config);
        let cause = format!(
            "127.0.0.1 knows {API_INT}, but 192.0.2.1 is asked first and says that it does not exist"
        );
        let said = run("resolvkeep doctor").exits(1, &cause).stdout;
        for words in [
            "FAIL pin-not-first",
            "FAIL daemon-not-running",
            "warn old-script",
            "NXDOMAIN",
            "no such host",
            "knows api.cluster",
        ] {
            assert!(said.contains(words), "{said}");
        }
    });
}

#[test]
fn faults_in_the_file() {
    scenario(|_| {
        sandbox::mount_new("tmpfs", "/etc", nix::mount::MsFlags::empty(), "");
        for (fault, code, evidence) in [
            ("rm $F", "repair-pending", "is missing"),
            ("rm $F; mkfifo $F", "file-unusable", "a FIFO"),
            ("ln -sf gone $F", "file-unusable", "is a symlink to gone"),
            (
                "echo nameserver ::2 > /etc/other; chown 65534 /etc/other; ln -sf other $F",
                "link-left-alone",
                "symlink to other",
            ),
            (
                "echo nameserver 127.0.0.1 > $F",
                "no-upstream",
                "no upstream",
            ),
            (
                "sed -i '2i # resolvkeep: held 192.0.2.1' $F; sed -i '1i # resolvkeep: pinned 127.0.0.1' $F",
                "upstreams-held",
                "192.0.2.1",
            ),
            (
                "printf 'nameserver ::2\\nnameserver ::3\\n' >> $F",
                "server-ignored",
                "never ask ::3",
            ),
            ("echo nameserver 127.0.0.1 >> $F", "repair-pending", "twice"),
            ("echo options rotate >> $F", "repair-pending", "in turn"),
            (
                "echo options no-reload >> $F",
                "no-reload",
                "running programs",
            ),
            ("echo ' search a' >> $F", "line-skipped", "line 3"),
            ("chmod 600 $F", "repair-pending", "0600"),
            ("chown 1000 $F", "repair-pending", "user 1000"),
        ] {
            file::rename_in(RIGHT);
            sh(&format!("F=/etc/resolv.conf; {fault}"));
            assert!(finds(code, "").contains(evidence), "{code}");
        }
        file::rename_in(format!("{RIGHT}options rotate\n"));
        finds(
            "rotate-kept",
            "--config /dev/stdin <<EOF\nkeep_rotate = true\nEOF",
        );
        file::rename_in(RIGHT);
        xattr::set(
            file::PATH,
            "security.selinux",
            b"system_u:object_r:etc_t:s0\0",
        )
        .unwrap();
        assert!(finds("repair-pending", "").contains("etc_t"));
        fault::set_immutable(file::PATH, true);
        assert!(finds("immutable", "").contains("chattr -i"));
        sandbox::bind("/etc/other", file::PATH);
        finds("mount-point", "");
    });
}

#[test]
fn faults_in_the_claim() {
    scenario(|host| {
        host.boot();
        Daemon::claiming().crash();
        assert!(finds("daemon-not-running", "").contains("resolvkeep release"));
        host.configure_nm("rc-manager=file");
        sh("nmcli general reload conf");
        assert!(finds("claim-failed", "").contains("99-admin.conf"));
        Daemon::start().warns("claim-failed");
    });
}

#[test]
fn networkmanagers_own_dnsmasq_on_the_pins_port() {
    scenario(|host| {
        host.configure_nm("dns=dnsmasq");
        // It drops to this group, which Debian builds in.
        sh("echo dip:x:30: >> /etc/group; ln -s /usr/share/dbus-1 /etc/dbus-1");
        host.plug_in();
        host.start_bus();
        host.start_nm();
        eventually("it runs", || {
            run("pgrep -f [N]etworkManager/dnsmasq.pid").code == 0
        });
        let daemon = Daemon::start();
        sh("resolvkeep wait --timeout 30");
        eventually("such a host is clean", || {
            run(&format!("resolvkeep doctor --strict {UPSTREAM_NAME}")).code == 0
        });
        daemon.has_no_finding();
        assert!(!daemon.log().contains(". Cure: ") && !daemon.log().contains("warning"));
        assert!(finds("nm-dnsmasq", API_INT).contains("99-admin.conf"));
    });
}

#[test]
fn what_answers_ahead_of_dns() {
    scenario(|host| {
        host.boot();
        let _daemon = Daemon::claiming();
        sh(&format!("echo 203.0.113.1 old {API_INT} >> /etc/hosts"));
        assert!(finds("hosts-entry", API_INT).contains("line 3 of /etc/hosts answers 203.0.113.1"));
        file::put("/etc/nsswitch.conf", "hosts: files nis dns\n");
        assert!(
            !report("").to_string().contains("nsswitch-ahead"),
            "the module is missing"
        );
        let layer = sandbox::scratch().join("usr");
        file::put(layer.join("lib64/libnss_nis.so.2"), "");
        sandbox::lay_over_usr(&layer);
        assert!(finds("nsswitch-ahead", "").contains("`nis`"));
        file::put("/etc/nsswitch.conf", "hosts: files\n");
        finds("nsswitch-no-dns", "");
        finds("name-unresolved", UPSTREAM_NAME);
        finds("name-unresolved", "nowhere.test");
    });
}

#[test]
fn a_container_on_the_hosts_network_with_an_old_copy() {
    scenario(|_| {
        file::put(file::PATH, RIGHT);
        let container = |flags: &str, text: &str| {
            let script = format!(
                "mount -t tmpfs -o size=1m tmpfs /etc; printf \"%b\\n\" \"{text}\" > /etc/copy; ln -s /etc/copy /etc/resolv.conf; echo up; exec sleep 600"
            );
            let container = Process::start(&format!("unshare --mount {flags} sh -ec '{script}'"));
            container.logs("up");
            container
        };
        let _fine = (
            container("", "nameserver 127.0.0.1"),
            container("--net", "nameserver 192.0.2.1"),
        );
        let _pod = container("", r"nameserver 172.30.0.10\nsearch svc.cluster.local");
        assert!(!report("").to_string().contains("stale-container"));
        let stale = container("", "nameserver 192.0.2.1");
        assert!(finds("stale-container", "").starts_with(&format!("\"pid {} ", stale.pid())));
    });
}

#[test]
fn servers_that_are_silent_broken_or_terse_are_shown_side_by_side() {
    scenario(|_| {
        let bind = |last| UdpSocket::bind((Ipv4Addr::new(127, 0, 0, last), 53)).unwrap();
        let with_flags = |high: u8, low: u8| {
            move |query: &[u8]| [&query[..2], &[high, low], &query[4..]].concat()
        };
        let _silent = bind(2);
        dns::serve(bind(3), Duration::ZERO, with_flags(0x82, 0));
        dns::serve(bind(4), Duration::ZERO, with_flags(0x80, 5));
        // One answer, whose name points at itself.
        dns::serve(bind(5), Duration::ZERO, |query| {
            [&query[..2], b"\x80\0\0\0\0\x01\0\0\0\0\xc0\x0c"].concat()
        });
        let listener = TcpListener::bind("127.0.0.3:53").unwrap();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut query = [0; 512];
                let size = stream.read(&mut query).unwrap();
                let reply = with_an_address(&query[2..size]);
                stream
                    .write_all(&[&(reply.len() as u16).to_be_bytes()[..], &reply].concat())
                    .unwrap();
            }
        });
        file::put(
            file::PATH,
            (1..=5)
                .map(|last| format!("nameserver 127.0.0.{last}\n"))
                .collect::<String>(),
        );

        let report = report("a.test");
        let servers = report["lookups"][0]["servers"].as_array().unwrap();
        let results: Vec<_> = servers
            .iter()
            .map(|server| server["result"].as_str().unwrap())
            .collect();
        assert_eq!(results, ["closed", "silent", "answer", "refused", "failed"]);
        assert_eq!(servers[2]["addresses"][0], "203.0.113.7");
        assert!(
            report["findings"]
                .to_string()
                .contains("waits for a time-out"),
            "{report:#}"
        );
    });
}

#[test]
fn colour_is_only_for_a_terminal_and_a_closed_pipe_is_no_panic() {
    scenario(|_| {
        let has_colour = |script: &str| run(script).stdout.contains("\x1b[31m");
        assert!(has_colour("script -qc 'resolvkeep doctor' /dev/null"));
        assert!(!has_colour(
            "NO_COLOR=1 script -qc 'resolvkeep doctor' /dev/null"
        ));
        assert!(!has_colour("resolvkeep doctor"));
        for command in ["doctor", "status", "config", "trace -q"] {
            let (reader, writer) = std::io::pipe().unwrap();
            drop(reader);
            let ran =
                process::Ran::of(process::shell(&format!("resolvkeep {command}")).stdout(writer));
            assert!(ran.code <= 1 && ran.stderr.is_empty(), "{ran:?}");
        }
    });
}

#[test]
fn a_cluster_nodes_own_script_must_stay() {
    scenario(|_| {
        let script = "/etc/NetworkManager/dispatcher.d/30-resolv-prepender";
        file::put_with_mode(script, "#!/bin/sh\n", 0o755);
        let said =
            run("resolvkeep doctor --nameserver node-ip").exits(1, "ok   dispatcher scripts");
        assert!(!said.stdout.contains(script), "{}", said.stdout);

        for empty_it in [
            format!(": > {script}"),
            format!("ln -sf /dev/null {script}"),
        ] {
            sh(&empty_it);
            run("resolvkeep doctor --nameserver node-ip").exits(1, "node-script-empty");
        }
    });
}

#[test]
fn a_server_that_is_shut_out_is_named_and_never_gets_the_name() {
    scenario(|host| {
        host.boot();
        host.add_static_link();
        let shut_out = host.router.as_ref().unwrap().another_server("192.0.2.53");
        shut_out.set_nonblocking(true).unwrap();
        sh(
            "nmcli connection modify eth0 ipv4.dns-priority -1; nmcli connection up eth0
            nmcli connection modify static0 ipv4.dns 192.0.2.53; nmcli connection up static0",
        );
        let _daemon = Daemon::claiming();
        file::becomes(&[PIN, ROUTER]);
        eventually("doctor names the server", || {
            let said = run("resolvkeep doctor secret.lab.test").stdout;
            said.contains("192.0.2.53 may, which we did not ask: the negative DNS priority")
        });
        let mut query = [0; 512];
        while let Ok(size) = shut_out.recv(&mut query) {
            assert!(!String::from_utf8_lossy(&query[..size]).contains("secret"));
        }
    });
}

#[test]
fn a_resolver_behind_a_stopped_one_is_not_told_to_take_its_place() {
    scenario(|_| {
        file::put(file::PATH, "nameserver 127.0.0.1\n");
        sh("cp $(command -v dnsmasq) bin/consul");
        let consul = Process::start("consul --no-daemon --conf-file=/dev/null --port=8600");
        consul.logs("started");
        let doctor = || run("resolvkeep doctor web.service.consul");
        doctor().exits(1, "port 8600");

        file::put("/etc/dnsmasq.conf", "server=/consul/127.0.0.1#8600\n");
        let said = doctor().exits(1, "nothing listens on 127.0.0.1 port 53");
        assert!(!said.stdout.contains("8600"), "{said:?}");
    });
}
