//! Hosts whose fault is in a server, a file or the daemon.

use std::{
    net::UdpSocket,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use resolvkeep_lab::*;
use simple_dns::RCODE;

use super::*;

pub const SERVFAIL: Reply = Reply::Code(RCODE::ServerFailure);

/// A host with the daemon, whose local resolver gives what `fault` does until it is mended.
pub struct Patient {
    is_mended: Arc<AtomicBool>,
    pub daemon: Daemon,
}

impl Patient {
    pub fn with(
        host: &mut Host,
        fault: impl Fn(&str, bool) -> Option<Reply> + Send + 'static,
    ) -> Self {
        host.boot();
        host.resolver = None;
        let is_mended = Arc::new(AtomicBool::new(false));
        let mended = Arc::clone(&is_mended);
        serve(UdpSocket::bind((PIN, 53)).unwrap(), move |name, is_ipv6| {
            let faulty = fault(name, is_ipv6).filter(|_| !mended.load(Ordering::SeqCst));
            faulty.unwrap_or(sound_reply(name))
        });
        Self {
            is_mended,
            daemon: Daemon::claiming(),
        }
    }

    pub fn sound(host: &mut Host) -> Self {
        let patient = Self::with(host, |_, _| None);
        is_healthy(&run, API_INT, API_ADDRESS);
        patient
    }

    pub fn mend_the_resolver(&self) {
        self.is_mended.store(true, Ordering::SeqCst);
    }
}

pub fn about_api<'a>(code: &'a str, words: &'a str) -> Case<'a> {
    Case {
        name: API_INT,
        address: API_ADDRESS,
        code,
        words,
    }
}

fn about_upstreams_name<'a>(code: &'a str, words: &'a str) -> Case<'a> {
    Case {
        name: UPSTREAM_NAME,
        address: UPSTREAM_ADDRESS,
        code,
        words,
    }
}

fn must_be_forwarded(name: &str) -> bool {
    name.contains('.') && !name.ends_with("cluster.test") && name != "version.bind"
}

#[test]
fn a_pin_that_forwards_to_a_dead_server() {
    scenario(|host| {
        let late = Reply::After(Duration::from_millis(3500), &SERVFAIL);
        let patient = Patient::with(host, move |name, _| must_be_forwarded(name).then_some(late));
        for names in ["", API_INT] {
            run(&format!("resolvkeep doctor --strict {names}")).exits(1, "pin-cannot-forward");
        }
        // glibc gets the address in the end, but only by giving up on the pin.
        run("resolvkeep doctor").exits(1, "though the upstream 192.0.2.1 has");
        patient.mend_the_resolver();
        is_healthy(&run, UPSTREAM_NAME, UPSTREAM_ADDRESS);
    });
}

#[test]
fn a_pin_that_stands_alone_and_cannot_forward_or_is_down() {
    scenario(|host| {
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        host.boot();
        let _daemon = Daemon::claiming();
        host.resolver = None;
        run("resolvkeep doctor").exits(1, "FAIL resolver-down");
        let case = about_upstreams_name("name-unresolved", "start the local resolver");
        holds_on(&run, &case);

        // Its own list names a server that fails.
        serve(UdpSocket::bind("127.0.0.9:53").unwrap(), |_, _| SERVFAIL);
        let stale = Process::start(&format!(
            "{} --listen-address={PIN} --no-resolv --server=127.0.0.9",
            router::DNSMASQ.replace("--bind-dynamic", "--bind-interfaces")
        ));
        stale.logs("started");
        let case = about_upstreams_name("name-unresolved", "remove `--server=127.0.0.9`");
        is_diagnosed_and_cured(&run, &case, |_| {
            drop(stale);
            host.start_resolver();
        });
    });
}

#[test]
fn a_pin_that_refuses_is_a_fault_only_when_it_stands_alone() {
    scenario(|host| {
        let refusal = Reply::Code(RCODE::Refused);
        let patient = Patient::with(host, move |name, _| {
            must_be_forwarded(name).then_some(refusal)
        });
        is_healthy(&run, UPSTREAM_NAME, UPSTREAM_ADDRESS);
        serve(UdpSocket::bind("127.0.0.2:53").unwrap(), |name, _| {
            sound_reply(name)
        });
        for next in ["127.0.0.2", ROUTER] {
            file::rename_in(format!("nameserver {next}\n"));
            file::becomes(&[PIN, next]);
            is_healthy(&run, UPSTREAM_NAME, UPSTREAM_ADDRESS);
        }
        file::put("/etc/resolvkeep/config.toml", "max_nameservers = 1");
        sh("resolvkeep reload");
        run("resolvkeep doctor --strict").exits(1, "pin-cannot-forward");
        let case = about_upstreams_name("name-unresolved", "/run/resolvkeep/upstream.conf");
        is_diagnosed_and_cured(&run, &case, |_| patient.mend_the_resolver());
    });
}

#[test]
fn a_pin_that_denies_the_other_family() {
    scenario(|host| {
        let denial = Reply::Code(RCODE::NameError);
        let patient = Patient::with(host, move |name, is_ipv6| {
            (name == API_INT && is_ipv6).then_some(denial)
        });
        let case = about_api("half-answered", "NXDOMAIN");
        is_diagnosed_and_cured(&run, &case, |_| patient.mend_the_resolver());
    });
}

#[test]
fn an_option_with_which_glibc_misses_the_pin() {
    scenario(|host| {
        let _patient = Patient::sound(host);
        for option in ["attempts:0", "use-vc"] {
            super::search::use_file(&format!("options {option}"));
            run("resolvkeep doctor --strict").exits(1, "option-harmful");
            let advice = format!("remove `{option}`");
            let case = about_api("name-unresolved", &advice);
            is_diagnosed_and_cured(&run, &case, |_| super::search::use_file(""));
        }

        let configure = |config: &str| {
            file::put("/etc/resolvkeep/config.toml", config);
            sh("resolvkeep reload");
        };
        configure("options = 'use-vc'");
        let case = about_api("name-unresolved", "from the setting `options`");
        is_diagnosed_and_cured(&run, &case, |_| configure(""));
    });
}

#[test]
fn a_pin_that_is_slower_than_the_files_time_out() {
    scenario(|host| {
        let late = Reply::After(Duration::from_millis(1500), &Reply::Address(API_ADDRESS));
        let patient = Patient::with(host, move |name, _| (name == API_INT).then_some(late));
        super::search::use_file("options timeout:1 attempts:1");
        let case = about_api("name-unresolved", "have 127.0.0.1 answer at once");
        is_diagnosed_and_cured(&run, &case, |_| patient.mend_the_resolver());
    });
}

#[test]
fn a_pin_that_denies_what_the_upstream_knows() {
    scenario(|host| {
        let denial = Reply::Code(RCODE::NameError);
        let patient = Patient::with(host, move |name, _| {
            (name == UPSTREAM_NAME).then_some(denial)
        });
        let case = about_upstreams_name("name-unresolved", "forward this name to 192.0.2.1");
        is_diagnosed_and_cured(&run, &case, |_| patient.mend_the_resolver());
    });
}

#[test]
fn a_pin_that_is_slow_for_ipv6_alone() {
    scenario(|host| {
        let late = Reply::After(Duration::from_millis(1200), &Reply::Code(RCODE::NoError));
        let patient = Patient::with(host, move |name, is_ipv6| {
            (name == API_INT && is_ipv6).then_some(late)
        });
        is_diagnosed_and_cured(&run, &about_api("lookup-slow", "127.0.0.1 takes"), |_| {
            patient.mend_the_resolver()
        });
    });
}

#[test]
fn a_later_server_that_fails_or_is_closed() {
    scenario(|host| {
        let _patient = Patient::sound(host);
        serve(UdpSocket::bind("127.0.0.8:53").unwrap(), |_, _| SERVFAIL);
        for server in ["127.0.0.8", "127.0.0.9"] {
            file::rename_in(format!("nameserver {ROUTER}\nnameserver {server}\n"));
            file::becomes(&[PIN, ROUTER, server]);
            is_diagnosed_and_cured(&run, &about_api("server-failing", server), |_| {
                file::rename_in(format!("nameserver {ROUTER}\n"));
            });
        }
    });
}

#[test]
fn a_daemon_that_needs_a_reload() {
    scenario(|host| {
        let patient = Patient::with(host, |name, _| {
            (name == API_INT).then_some(Reply::Code(RCODE::NameError))
        });
        serve(UdpSocket::bind("127.0.0.2:53").unwrap(), |name, _| {
            sound_reply(name)
        });
        file::put("/etc/resolvkeep/config.toml", "nameservers = '127.0.0.2'");
        run("resolvkeep doctor").exits(1, "reload-needed");
        for command in [
            "doctor api-int.cluster.test",
            "status",
            "check",
            "wait --timeout 0",
        ] {
            let said = run(&format!("resolvkeep {command}")).exits(1, "run `resolvkeep reload`");
            assert!(!said.stdout.contains("start the daemon"), "{}", said.stdout);
        }
        is_diagnosed_and_cured(
            &run,
            &about_api("name-unresolved", "127.0.0.2 knows"),
            |cure| run_quoted(&run, cure),
        );
        drop(patient);
    });
}

#[test]
fn a_file_that_the_running_daemon_may_not_change() {
    scenario(|host| {
        let patient = Patient::sound(host);
        patient.daemon.paused_during(|| {
            file::rename_in(format!("nameserver {ROUTER}\n"));
            fault::set_immutable(file::PATH, true);
        });
        is_diagnosed_and_cured(&run, &about_api("name-unresolved", "chattr"), |cure| {
            run_quoted(&run, cure)
        });
    });
}

#[test]
fn a_daemon_that_is_stopped_disabled_or_not_installed() {
    systemd_scenario(|host| {
        let machine = crate::units::boot_with_resolvkeep(host, "cp root/resolvkeep usr/bin");
        let shell = |script: &str| machine.run(script);
        for (fault, command) in [
            ("systemctl stop resolvkeep", "`systemctl start"),
            ("systemctl disable --now resolvkeep", "`systemctl enable"),
            ("/usr/bin/resolvkeep uninstall", "`resolvkeep install"),
        ] {
            crate::units::holds_the_claim(&machine);
            machine.sh(fault);
            crate::units::networkmanager_has_the_file();
            is_diagnosed_and_cured(&shell, &about_api("name-unresolved", command), |cure| {
                run_quoted(&shell, cure)
            });
        }
    });
}

#[test]
fn an_old_line_in_etc_hosts() {
    scenario(|host| {
        let _patient = Patient::sound(host);
        file::put("/etc/host.conf", "multi on\n");
        // The second is no nearer to this host than the right one, so glibc keeps their order.
        for lines in [
            format!("{WRONG_ADDRESS} {API_INT}"),
            format!("192.0.2.6 {API_INT}\n{API_ADDRESS} {API_INT}"),
        ] {
            sh(&format!("echo '{lines}' >> /etc/hosts"));
            run(&format!("resolvkeep wait --timeout 1 --resolves {API_INT}"))
                .exits(1, "programs get");
            let case = about_api("wrong-address", "remove line 3 of /etc/hosts");
            is_diagnosed_and_cured(&run, &case, |_| {
                sh("sed -i '3,$d' /etc/hosts");
            });
        }
    });
}

#[test]
fn a_file_that_only_root_can_read() {
    scenario(|host| {
        let _patient = Patient::sound(host);
        for (fault, path) in [
            ("chmod 600", "/etc/nsswitch.conf"),
            ("chmod 640", "/etc/hosts"),
            ("chmod 700", "/etc"),
        ] {
            sh(&format!("{fault} {path}"));
            let words = format!("{path} is not open to every user");
            is_diagnosed_and_cured(&run, &about_api("root-only-file", &words), |cure| {
                run_quoted(&run, cure)
            });
        }

        sh(&format!(
            "echo {API_ADDRESS} local.test >> /etc/hosts; chmod 600 /etc/hosts; mkdir /run/bin; cp bin/resolvkeep /run/bin"
        ));
        let as_nobody = |script: &str| run(&format!("PATH=/run/bin:$PATH {AS_NOBODY} {script}"));
        let case = Case {
            name: "local.test",
            ..about_api("name-unresolved", "chmod a+r /etc/hosts")
        };
        holds_on(&as_nobody, &case);
        let about_a_typo = report(&run, "typo.cluster.test")["findings"].to_string();
        assert!(
            about_a_typo.contains("check the spelling"),
            "{about_a_typo}"
        );
    });
}
