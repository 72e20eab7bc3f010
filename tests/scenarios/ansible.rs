//! The shipped playbook, under real Ansible.

use resolvkeep_lab::*;

use crate::{
    installing::{RPM, boot_with_the_rpm_at_hand},
    units::{holds_the_claim, networkmanager_has_the_file},
};

/// The task that the manual shows.
const TEMPLATING: &str = r#"
- hosts: all
  gather_facts: false
  tasks:
    - ansible.builtin.copy:
        dest: /etc/resolv.conf
        mode: "0644"
        content: |
          nameserver 127.0.0.1
          nameserver 192.0.2.53
"#;

fn play(machine: &Machine, arguments: &str) -> process::Ran {
    machine.run(&format!(
        "HOME=/root LC_ALL=C.UTF-8 ansible-playbook -i localhost, -c local -u root \
         -e ansible_python_interpreter=/usr/bin/python3 -e ansible_pipelining=true \
         -e resolvkeep_binary=/root/resolvkeep {arguments}"
    ))
}

#[track_caller]
fn changes_things_once(machine: &Machine, arguments: &str) {
    let first = play(machine, arguments).exits(0, "failed=0");
    assert!(!first.stdout.contains("changed=0"), "{first:?}");
    play(machine, arguments).exits(0, "changed=0");
}

#[test]
#[ignore = "only the roots of `cargo xtask matrix` have Ansible, and it runs this"]
fn the_playbook_installs_configures_and_removes_and_a_second_run_changes_nothing() {
    systemd_scenario(|host| {
        let playbook = file::read(workspace().join("dist/ansible/resolvkeep.yml"));
        let machine = boot_with_the_rpm_at_hand(host);
        file::put("/root/site.yml", playbook);
        play(&machine, "site.yml --check").exits(0, "failed=0");
        assert!(!file::exists("/usr/local/bin/resolvkeep"));
        changes_things_once(&machine, "site.yml");
        holds_the_claim(&machine);

        file::put("/root/templating.yml", TEMPLATING);
        changes_things_once(&machine, "templating.yml");
        assert_eq!(file::servers(), [PIN, "192.0.2.53"]);

        file::put(
            "/root/good.yml",
            "resolvkeep_config: |\n  search = ['cluster.test']\n",
        );
        changes_things_once(&machine, "site.yml -e @good.yml");
        assert!(file::text().contains("\nsearch cluster.test"));
        play(&machine, "site.yml -e resolvkeep_config=typo").exits(2, "failed to validate");
        machine.sh("resolvkeep status");

        // A typo elsewhere fails the play, and neither stops the daemon nor keeps it from going.
        let pid = machine.property("resolvkeep", "MainPID");
        file::put("/etc/resolvkeep/config.d/typo.toml", "typo");
        play(&machine, "site.yml").exits(2, "typo.toml:1");
        assert_eq!(machine.property("resolvkeep", "MainPID"), pid);

        changes_things_once(&machine, "site.yml -e resolvkeep_state=absent");
        // The templated text stays until NetworkManager next writes the file.
        assert_eq!(file::servers(), [PIN, "192.0.2.53"]);
        machine.sh("nmcli general reload dns-rc");
        networkmanager_has_the_file();
        assert_eq!(
            machine.sh("find /etc /usr -name '*resolvkeep*' ! -type d"),
            ""
        );

        machine.sh("rm /etc/resolvkeep/config.d/typo.toml");
        machine.sh(&format!("{RPM} -i resolvkeep.rpm"));
        changes_things_once(&machine, "site.yml");
        holds_the_claim(&machine);
        changes_things_once(&machine, "site.yml -e resolvkeep_state=absent");
        networkmanager_has_the_file();
    });
}
