//! The shipped role, under real Ansible.

use resolvkeep_lab::{
    earlier::{Earlier, V0_1_0, V0_2_0},
    machine::ROOT,
    *,
};

use crate::{
    forwarding::recipe::{Resolver, ask_the_pin},
    units::{holds_the_claim, networkmanager_has_the_file},
    upgrading::{download, runs_todays_binary},
};

const INVENTORY: &str = "localhost ansible_connection=local ansible_user=root \
                         ansible_python_interpreter=/usr/bin/python3 ansible_pipelining=true\n";
const ENVIRONMENT: &str = "export HOME=/root LC_ALL=C.UTF-8";
const SETTINGS_FILE: &str = "/etc/resolvkeep/config.d/60-ansible.toml";
const BINARY: &str = "resolvkeep_binary: /root/resolvkeep\n";
const RPM: &str = "resolvkeep_rpm: /root/new.rpm\n";
const ABSENT: &str = "resolvkeep_state: absent\n";

/// What the Machine Config Operator keeps on a node whose MachineConfig has our unit.
const MACHINE_CONFIG: &str = r#"{"spec": {"config": {"systemd": {"units": [
    {"name": "resolvkeep.service", "enabled": true}]}}}}"#;

/// A path may have any character, and a later version's setting may be any text.
const ODD_SETTINGS: &str = r##"
resolvkeep_forwarder: unbound
resolvkeep_dispatch: true
resolvkeep_metrics: true
resolvkeep_config: hold_upstreams = false
resolvkeep_settings:
  max_nameservers: 2
  keep_rotate: true
  mode: null
  dispatch.timeout: 2m
  node_ip:
    vip: [192.0.2.5]
    network_config: !unsafe "/a\"\nmode = \"repair\" #{{ 6 * 7 }} $(id) \\ \U0001F600"
"##;

/// The admin's own tasks: a resolv.conf that has the pin first, and a config file.
const OWN_TASKS: &str = r#"
- hosts: all
  gather_facts: false
  roles: [resolvkeep]
  tasks:
    - ansible.builtin.copy:
        dest: /etc/resolv.conf
        content: "nameserver 127.0.0.1\nnameserver 192.0.2.1\n"
    - ansible.builtin.copy:
        dest: /etc/resolvkeep/config.d/own.toml
        content: keep_rotate = true
      notify: Reload resolvkeep
"#;

/// The machine's programs are in no RPM database, and our RPM needs a shell and glibc.
const PROVIDE_A_SHELL: &str = r"
    printf 'Name: shell\nVersion: 1\nRelease: 1\nSummary: -\nLicense: -\nProvides: /bin/sh rtld(GNU_HASH)\n%%description\n%%files\n' > shell.spec
    rpmbuild --quiet -bb shell.spec; rpm -i rpmbuild/RPMS/*/shell-*.rpm";

fn boot_with_the_role(machine: &mut Machine) {
    let shipped = workspace().join("dist/ansible");
    sh(&format!("cp -R {}/. {ROOT}/root", shipped.display()));
    machine.boot();
    file::put("/root/hosts", INVENTORY);
}

fn boot_with_rpms(host: &mut Host, earlier: &Earlier) -> Machine {
    let mut machine = Machine::prepare(host);
    download(earlier);
    Resolver::Dnsmasq.add_unit();
    boot_with_the_role(&mut machine);
    machine.sh(&format!("{ENVIRONMENT}; {PROVIDE_A_SHELL}"));
    machine
}

/// The manual's command, with `arguments` in place of its playbook.
fn run_playbook(machine: &Machine, arguments: &str, variables: &str) -> process::Ran {
    file::put("/root/group_vars/all.yml", variables);
    let command = manual::block("ansible-run").replace("resolvkeep.yml", arguments);
    machine.run(&format!("{ENVIRONMENT}; {command}"))
}

fn play(machine: &Machine, variables: &str) -> process::Ran {
    run_playbook(machine, "resolvkeep.yml", variables)
}

/// The daemon, and each file that the role might touch, with its text.
fn state(machine: &Machine) -> String {
    machine.sh(
        r"systemctl show -p MainPID resolvkeep
          find /etc /usr/bin /usr/local /usr/lib/systemd /var/lib \
            \( -path '*resolvkeep*' -o -path '/etc/*dnsmasq*' \) -print -type f -exec cksum {} + | sort",
    )
}

#[track_caller]
fn changes(ran: process::Ran) {
    let ran = ran.exits(0, "failed=0");
    assert!(!ran.stdout.contains("changed=0"), "{}", ran.stdout);
}

#[track_caller]
fn changes_things_once(machine: &Machine, variables: &str) {
    changes(play(machine, variables));
    let before = state(machine);
    play(machine, variables).exits(0, "changed=0");
    assert_eq!(state(machine), before);
}

#[track_caller]
fn would_change_things(machine: &Machine, variables: &str) {
    let before = state(machine);
    let arguments = "resolvkeep.yml --check --diff";
    changes(run_playbook(machine, arguments, variables));
    assert_eq!(state(machine), before);
}

#[track_caller]
fn is_refused(machine: &Machine, variables: &str, saying: &str) {
    let before = state(machine);
    play(machine, variables).exits(2, saying);
    assert_eq!(state(machine), before);
}

/// `install` leaves the daemon enabled then, and it would pin the default once the settings are gone.
#[track_caller]
fn a_forwarder_that_fails_leaves_no_daemon(machine: &Machine, variables: &str) {
    let drop_in = "/run/systemd/system/dnsmasq.service.d/fail.conf";
    file::put(drop_in, "[Service]\nExecStartPre=/bin/false\n");
    machine.sh("systemctl daemon-reload");
    let chosen = "resolvkeep_forwarder: dnsmasq\nresolvkeep_settings: {nameservers: 127.0.0.5}";
    let text = file::text();
    is_refused(machine, &format!("{variables}{chosen}"), "going back");
    eventually("the file is as it was", || file::text() == text);
    machine.sh(&format!(
        "rm {drop_in}; systemctl daemon-reload; systemctl reset-failed"
    ));
}

#[test]
#[ignore = "only the roots of `cargo xtask matrix` have Ansible, and it runs this"]
fn from_nothing_through_settings_and_forwarders_and_back_to_nothing() {
    Resolver::Dnsmasq.scenario(|_, mut machine, _| {
        boot_with_the_role(&mut machine);
        let nothing = state(&machine);
        a_forwarder_that_fails_leaves_no_daemon(&machine, BINARY);
        machine.sh("mount --bind -o ro /usr/local /usr/local");
        is_refused(&machine, BINARY, "put the RPM in the image");
        machine.sh("umount /usr/local");
        let usual = manual::block("ansible-variables");
        is_refused(&machine, "", "so set resolvkeep_rpm or resolvkeep_binary");
        let missing = format!("{BINARY}resolvkeep_forwarder: coredns");
        is_refused(&machine, &missing, "install coredns first");
        let typo = format!("{BINARY}resolvkeep_settings: {{serch: []}}");
        is_refused(&machine, &typo, "did you mean `search`");
        would_change_things(&machine, usual);

        changes_things_once(&machine, usual);
        holds_the_claim(&machine);
        assert!(file::text().contains("\nsearch lab.example.com"));
        assert!(ask_the_pin(UPSTREAM_NAME).is_some());

        changes(play(&machine, ODD_SETTINGS));
        run_playbook(&machine, "resolvkeep.yml --check", ODD_SETTINGS).exits(0, "changed=0");
        let config = machine.sh("resolvkeep config");
        for setting in [
            "search = []",
            "mode = \"auto\"",
            "max_nameservers = 2",
            "keep_rotate = true",
            "hold_upstreams = false",
            "dispatch.timeout = 120",
            "node_ip.vip = [\"192.0.2.5\"]",
            "#{{ 6 * 7 }} $(id) \\\\ \u{1F600}\"",
        ] {
            assert!(config.contains(setting), "{setting} is not in\n{config}");
        }
        assert!(!file::text().contains("lab.example.com"));
        let units = "systemctl is-active dnsmasq unbound resolvkeep-dispatch | xargs";
        assert_eq!(machine.sh(units), "inactive active active");
        machine.unit_becomes("resolvkeep-metrics.timer", "active");

        // Nothing answers on the pin after this.
        let ran = play(&machine, "resolvkeep_forwarder: none").exits(2, "resolver-down");
        let retries = ran.stdout.matches("FAILED - RETRYING").count();
        assert!(retries >= 10, "{}", ran.stdout);
        assert_eq!(machine.sh(units), "inactive inactive inactive");
        let unchecked = "resolvkeep_forwarder: none\nresolvkeep_check_health: false";
        play(&machine, unchecked).exits(0, "changed=0");

        changes_things_once(&machine, ABSENT);
        networkmanager_has_the_file();
        assert_eq!(state(&machine), nothing);
    });
}

#[test]
#[ignore = "only the roots of `cargo xtask matrix` have Ansible, and it runs this"]
fn from_nothing_by_rpm_and_beside_the_admins_own_tasks() {
    V0_2_0.dist().unwrap();
    systemd_scenario(|host| {
        let machine = boot_with_rpms(host, &V0_2_0);
        let nothing = state(&machine);
        would_change_things(&machine, RPM);
        file::put("/root/own.yml", OWN_TASKS);
        changes(run_playbook(&machine, "own.yml", RPM));
        machine.journal_says("-u resolvkeep", "reloaded the settings");
        run_playbook(&machine, "own.yml", RPM).exits(0, "changed=0");

        let settings = file::read(SETTINGS_FILE);
        let dead_pin_alone = "resolvkeep_settings: {nameservers: 127.0.0.9, max_nameservers: 1}";
        play(&machine, dead_pin_alone).exits(2, "resolver-down");
        assert_eq!(file::read(SETTINGS_FILE), settings);
        file::becomes(&[PIN, ROUTER]);

        // Each is valid by itself.
        let own_config = "/etc/resolvkeep/config.d/own.toml";
        file::put(own_config, "max_nameservers = 1");
        let two_pins = "resolvkeep_settings: {nameservers: [127.0.0.1, 127.0.0.2]}";
        is_refused(&machine, two_pins, "max_nameservers");

        // A typo does not keep it from going, and the admin's files stay.
        let main_config = "/etc/resolvkeep/config.toml";
        file::put(own_config, "typo");
        file::put(main_config, "keep_rotate = true");
        would_change_things(&machine, ABSENT);
        changes(play(&machine, ABSENT));
        assert_eq!(file::read(main_config), "keep_rotate = true");
        machine.sh(&format!(
            "rm {own_config} {main_config}; rmdir /etc/resolvkeep/config.d /etc/resolvkeep"
        ));
        assert_eq!(state(&machine), nothing);

        // The admin's own text names the lab's resolver, which a forwarder would go around.
        file::rename_in(format!("nameserver {ROUTER}\n"));

        // An RPM that came with the image is not yet in use.
        machine.sh(&format!("{ENVIRONMENT}; rpm -i new.rpm"));
        a_forwarder_that_fails_leaves_no_daemon(&machine, "");
    });
}

#[test]
#[ignore = "only the roots of `cargo xtask matrix` have Ansible, and it runs this"]
fn from_the_playbook_of_0_2_0_to_the_binary_and_on_to_the_rpm() {
    V0_2_0.dist().unwrap();
    systemd_scenario(|host| {
        let machine = boot_with_rpms(host, &V0_2_0);
        machine.sh("rpm -i --root /root/unpacked --nodeps --noscripts old/*.rpm");
        let kept = "resolvkeep_dispatch: true\nresolvkeep_config: search = ['mine.test']\n";
        changes(run_playbook(
            &machine,
            "unpacked/usr/share/doc/resolvkeep/dist/ansible/resolvkeep.yml",
            &format!("{kept}resolvkeep_binary: /root/old/resolvkeep"),
        ));
        holds_the_claim(&machine);
        let text = file::text();
        assert!(text.contains("search mine.test"), "{text}");

        let reader = Reader::start();
        let upgrade = format!("{kept}{BINARY}");
        let current_config = "/etc/machine-config-daemon/currentconfig";
        file::put(current_config, MACHINE_CONFIG);
        is_refused(&machine, &upgrade, "has resolvkeep from a MachineConfig");
        machine.sh(&format!("rm {current_config}"));

        // With the settings in place, check mode has only the binary's own word to go by.
        let settings = format!("{kept}resolvkeep_metrics: false");
        play(&machine, &settings).exits(0, "failed=0");
        would_change_things(&machine, &format!("{upgrade}resolvkeep_metrics: true"));
        changes_things_once(&machine, &upgrade);
        runs_todays_binary(&machine);
        changes(play(&machine, &format!("{kept}{BINARY}{RPM}")));
        runs_todays_binary(&machine);
        assert!(!file::exists("/usr/local/bin/resolvkeep"));
        reader.never_failed();
        assert_eq!(file::text(), text);
        machine.unit_becomes("resolvkeep-dispatch", "active");
    });
}

fn from_an_earlier_rpm(earlier: &Earlier) {
    earlier.dist().unwrap();
    systemd_scenario(|host| {
        let machine = boot_with_rpms(host, earlier);
        machine.sh(&format!(
            "{ENVIRONMENT}; rpm -i old/*.rpm; resolvkeep install --with-dispatch"
        ));
        holds_the_claim(&machine);
        let reader = Reader::start();
        let no_metrics = format!("{BINARY}resolvkeep_metrics: false");
        changes(play(&machine, &no_metrics).exits(0, "This host keeps its RPM"));
        is_refused(&machine, "resolvkeep_metrics: true", "give a newer one");
        machine.unit_becomes("resolvkeep-dispatch", "inactive");

        // Only the version that is to come knows this key.
        let new_setting = "resolvkeep_settings: {options: ['timeout:3']}";
        changes_things_once(&machine, &format!("{RPM}{new_setting}"));
        runs_todays_binary(&machine);
        assert!(file::text().contains("timeout:3"));
        reader.never_failed();
    });
}

#[test]
#[ignore = "only the roots of `cargo xtask matrix` have Ansible, and it runs this"]
fn from_the_rpm_of_0_1_0() {
    from_an_earlier_rpm(&V0_1_0);
}

#[test]
#[ignore = "only the roots of `cargo xtask matrix` have Ansible, and it runs this"]
fn from_the_rpm_of_0_2_0() {
    from_an_earlier_rpm(&V0_2_0);
}
