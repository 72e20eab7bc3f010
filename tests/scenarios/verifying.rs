//! What `install` and `uninstall` report is so.

use resolvkeep_lab::{fault::set_immutable, machine::ROOT, *};

use crate::{
    installing::{SCRIPT, SCRIPT_PATH, changes},
    units::{KEEP_NM_OFF, boot_with_resolvkeep},
};

const CONFIG: &str = "/etc/resolvkeep/config.toml";

fn boot_with_a_hand_kept_file(host: &mut Host, text: &str) -> Machine {
    let mut machine = Machine::prepare(host);
    file::put(format!("{ROOT}/etc/resolv.conf"), text);
    sh(&format!("cd {ROOT}; {KEEP_NM_OFF}"));
    machine.boot();
    machine
}

#[test]
fn install_fails_on_a_file_that_cannot_be_written_and_leaves_the_old_script() {
    systemd_scenario(|host| {
        let machine = boot_with_a_hand_kept_file(host, "nameserver 192.0.2.7\n");
        file::put(SCRIPT_PATH, SCRIPT.replace("NetworkManager/", ""));
        set_immutable(file::PATH, true);
        for _ in ["with work to do", "with none"] {
            machine.run("./resolvkeep install").exits(
                1,
                "error: cannot get the local resolver first in the file: immutable",
            );
        }
        assert!(file::exists(SCRIPT_PATH));
        set_immutable(file::PATH, false);
        machine.run("./resolvkeep install").exits(0, "done: move");
    });
}

#[test]
fn install_warns_of_a_silent_pin_and_of_a_server_that_the_pin_pushes_out() {
    systemd_scenario(|host| {
        let three = "nameserver 192.0.2.1\nnameserver 192.0.2.2\nnameserver 192.0.2.3\n";
        let machine = boot_with_a_hand_kept_file(host, three);
        host.resolver = None;
        machine
            .run("./resolvkeep install")
            .exits(0, "warning: resolver-down: nothing listens on 127.0.0.1")
            .exits(
                0,
                "warning: server-ignored: resolvers use three servers, and never ask 192.0.2.3",
            );
        file::put(
            CONFIG,
            "ignore_warnings = ['resolver-down', 'server-failing']",
        );
        let report = machine.run("resolvkeep install --format json").json();
        assert_eq!(report["warnings"][0]["code"], "server-ignored");
        assert!(report["warnings"][1].is_null(), "{report}");
    });
}

#[test]
fn install_applies_an_edit_of_the_config() {
    systemd_scenario(|host| {
        let machine = boot_with_a_hand_kept_file(host, "nameserver 192.0.2.7\n");
        machine.sh("./resolvkeep install");
        file::put(CONFIG, "nameservers = ['127.0.0.2']");
        assert!(changes(&machine, "resolvkeep install --dry-run"));
        assert_eq!(file::servers(), [PIN, "192.0.2.7"]);
        assert!(changes(&machine, "resolvkeep install"));
        assert_eq!(file::servers(), ["127.0.0.2", "192.0.2.7"]);
        file::put(
            CONFIG,
            "# Only a remark is new.\nnameservers = ['127.0.0.2']",
        );
        assert!(!changes(&machine, "resolvkeep install"));

        // A flag in the unit is no edit.
        file::put(
            "/etc/systemd/system/resolvkeep.service.d/mine.conf",
            "[Service]\nExecStart=\nExecStart=/usr/local/bin/resolvkeep run --keep-on-exit --nameserver ::1\n",
        );
        machine.sh("systemctl daemon-reload; systemctl restart resolvkeep");
        assert!(!changes(&machine, "resolvkeep install"));
    });
}

#[test]
fn uninstall_names_the_configs_that_still_use_our_files() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        for (path, text) in [
            (
                "dnsmasq.d/forward.conf",
                "port=53\r\nresolv-file=/run/resolvkeep/upstream.conf\r\n",
            ),
            (
                "coredns/Corefile",
                ". {\n  forward . /var/run/resolvkeep/upstream.conf\n}",
            ),
            (
                "systemd/system/a.service",
                "[Unit]\nRequires=b.service resolvkeep-wait.service\n[Service]\nExecStart=/bin/true",
            ),
            (
                "systemd/system/soft.service",
                "[Unit]\nWants=resolvkeep-wait.service\n[Service]\nExecStart=/bin/true",
            ),
            (
                "dnsmasq.d/old.conf",
                "#resolv-file=/run/resolvkeep/upstream.conf\n",
            ),
        ] {
            file::put(format!("/etc/{path}"), text);
        }
        machine.sh("ln -s /run/resolvkeep/upstream.conf /etc/upstream.conf; mkfifo /etc/fifo");
        machine.sh(
            "echo resolv-file=/run/resolvkeep/upstream.conf > /srv/linked.conf
             ln -s /srv/linked.conf /etc/dnsmasq.d; ln -s dnsmasq.d/forward.conf /etc/twice.conf
             systemctl add-requires soft.service resolvkeep.service
             systemctl add-wants a.service resolvkeep.service
             install -D /etc/systemd/system/a.service /usr/local/lib/systemd/system/c.service",
        );
        let report = machine
            .run("resolvkeep uninstall --dry-run --format json")
            .json();
        let places: Vec<_> = report["warnings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|warning| {
                warning["message"]
                    .as_str()
                    .unwrap()
                    .split(' ')
                    .next()
                    .unwrap()
            })
            .collect();
        let expected = [
            "/etc/coredns/Corefile:2",
            "/etc/dnsmasq.d/forward.conf:2",
            "/etc/dnsmasq.d/linked.conf:1",
            "/etc/systemd/system/a.service:2",
            "/etc/systemd/system/soft.service.requires/resolvkeep.service",
            "/etc/upstream.conf",
            "/usr/local/lib/systemd/system/c.service:2",
        ];
        assert_eq!(places, expected);
        file::put(CONFIG, "ignore_warnings = ['still-in-use']");
        assert_eq!(machine.run("resolvkeep uninstall --dry-run").stderr, "");
        file::put(CONFIG, "");
        machine
            .run("resolvkeep uninstall")
            .exits(0, "warning: still-in-use: /etc/dnsmasq.d/forward.conf:2");
    });
}

#[test]
fn what_the_admin_said_last_counts() {
    systemd_scenario(|host| {
        let machine = boot_with_a_hand_kept_file(host, "nameserver 192.0.2.7\n");
        let pin_after = |commands: &str| {
            machine.sh(commands);
            file::servers().remove(0)
        };
        let by_hand =
            |pin| format!("echo \"nameservers = '{pin}'\" >> {CONFIG}; resolvkeep reload");
        assert_eq!(pin_after("./resolvkeep install --nameserver ::1"), "::1");
        assert_eq!(pin_after(&by_hand("127.0.0.2")), "127.0.0.2");
        assert!(!changes(&machine, "resolvkeep install"));
        assert_eq!(pin_after("resolvkeep install --nameserver ::1"), "::1");
        assert!(!changes(&machine, "resolvkeep install --nameserver ::1"));
        assert!(file::read(CONFIG).contains("nameservers = '127.0.0.2'"));
        assert_eq!(pin_after(&by_hand("127.0.0.2")), "127.0.0.2");

        // Such a file is some other tool's, which would only write it again.
        file::put("/etc/resolvkeep/config.d/60.toml", "nameservers = '::1'");
        machine
            .run("resolvkeep install --nameserver 127.0.0.3")
            .exits(78, "60.toml:1: nameservers: this would override");
    });
}

#[test]
fn a_key_that_is_dropped_from_the_given_config_goes() {
    scenario(|_| {
        file::put(format!("/run/image{SCRIPT_PATH}"), SCRIPT);
        let saved_after = |config: &str, flags: &str| {
            file::put("/run/given.toml", config);
            sh(&format!(
                "resolvkeep install --root /run/image --config /run/given.toml {flags}"
            ));
            sh("sed '1d; s/ #.*//' /run/image/etc/resolvkeep/config.d/50-install.toml")
        };
        saved_after(
            "nameservers = '::1'\nmode = 'repair'\nsearch = 'a.test'",
            "",
        );
        // The retired script's mode is due again.
        assert_eq!(saved_after("", ""), "mode = \"follow\"");
        saved_after("search = 'a.test'", "--nameserver ::1");
        assert_eq!(
            saved_after("", ""),
            "nameservers = [\"::1\"]\nmode = \"follow\""
        );
    });
}

#[test]
fn install_leaves_the_host_as_it_was_if_ordinary_names_would_be_lost() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        machine.boot();
        file::becomes(&[ROUTER]);
        host.resolver = None;
        let state = || {
            machine.sh(
                "find /etc /usr/local/bin /usr/local/lib -type f -exec cksum {} + -o -print | sort
                 ls -d /run/resolvkeep /run/NetworkManager/conf.d/*resolvkeep* 2>/dev/null || :
                 systemctl is-active resolvkeep || :",
            )
        };
        let is_refused = |command: &str, words: &str| {
            let before = state();
            machine.run(command).exits(1, words);
            eventually("the host is as it was", || state() == before);
            machine.sh(&format!("getent hosts {UPSTREAM_NAME}"));
        };

        machine.sh(&format!(
            "systemd-run --unit denier -p Type=forking dnsmasq --conf-file=/dev/null --no-resolv \
             --local=/#/ --bind-interfaces --listen-address={PIN}"
        ));
        is_refused(
            "./resolvkeep install",
            "failure: pin-cannot-forward: ordinary names no longer resolve",
        );
        machine.sh("systemctl stop denier");

        // This shows only once the daemon has made the file. A first install and an upgrade both go back.
        machine.sh("echo max_nameservers = 1 > alone.toml");
        let alone = "./resolvkeep install --config alone.toml";
        is_refused(alone, "failure: resolver-down");
        machine
            .run("./resolvkeep install")
            .exits(0, "warning: resolver-down");
        file::becomes(&[PIN, ROUTER]);
        is_refused(alone, "goes back to how it was");
    });
}
