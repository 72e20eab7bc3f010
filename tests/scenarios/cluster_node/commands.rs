//! What the commands print for a cluster node, and say on one.

use resolvkeep_lab::*;
use resolvkeep_openshift::{NODE_SCRIPT, SINGLE_NODE_SCRIPT};

use super::{machine_config, operator};
use crate::ignition_input::validators_remarks;

#[test]
fn the_example_is_the_commands_output_and_ignition_accepts_it() {
    systemd_scenario(|_| {
        sh(&format!(
            "cd {}/dist/cluster-node
             resolvkeep machineconfig --role worker --install-config - < install-config.yaml |
               diff 99-worker-resolvkeep.yaml - >&2",
            workspace().display()
        ));
        let resource = machine_config();
        let config = resource["spec"]["config"].to_string();
        assert_eq!(validators_remarks(&config), "");
        // RHEL 8.6 would not load it.
        for (path, text) in operator::files(&resource) {
            let may_be_oneshot = !path.ends_with("/resolvkeep.service");
            assert!(!(may_be_oneshot && text.contains("\nRestart=")), "{path}");
        }
    });
}

#[test]
fn it_takes_the_domain_networks_and_vips_and_no_secret() {
    scenario(|_| {
        let config = "baseDomain: test\nmetadata: {name: a}\npullSecret: SECRET\nnetworking:\n  \
            machineNetwork: [{cidr: 192.0.2.0/24}, {cidr: '2001:db8::/64'}]\n  serviceNetwork: ['fd02::/112']\n\
            platform: {ovirt: {api_vip: 192.0.2.5, password: SECRET}}\n";
        file::put("/run/config.yaml", config);
        file::put("/run/more.toml", "hold_upstreams = false");
        let command = "resolvkeep machineconfig --role master --install-config /run/config.yaml";
        let resource = run(&format!("{command} --format json --config /run/more.toml"))
            .exits(0, "")
            .json();
        assert_eq!(
            resource["metadata"]["labels"]["machineconfiguration.openshift.io/role"],
            "master"
        );
        let files = operator::files(&resource);
        assert!(!format!("{resource}{files:?}").contains("SECRET"));
        for line in [
            r#"search = ["a.test"]"#,
            r#"machine_network = ["2001:db8::/64", "192.0.2.0/24"]"#,
            r#"vip = ["192.0.2.5"]"#,
            "hold_upstreams = false",
        ] {
            assert!(files[0].1.contains(line), "{line}: {files:?}");
        }

        run(&format!("{command} --nameserver ::1")).exits(1, "loopback");
        for (from, to, code, words) in [
            ("ovirt", "aws", 1, "the platform here is aws"),
            ("api_vip", "other", 1, "with VIPs"),
            ("name: a", "", 1, "metadata.name"),
            ("192.0.2.5", "SECRET", 1, "api_vip is not an IP address"),
            (
                "192.0.2.5",
                "203.0.113.5",
                0,
                "no VIP is in the machine network",
            ),
        ] {
            file::put("/run/config.yaml", config.replace(from, to));
            let ran = run(command).exits(code, words);
            assert!(!ran.stderr.contains("SECRET") && ran.stdout.is_empty() == (code == 1));
        }
    });
}

#[test]
fn install_refuses_to_pin_loopback_unasked() {
    scenario(|_| {
        for (script, cure) in [
            (NODE_SCRIPT, "resolvkeep machineconfig"),
            (SINGLE_NODE_SCRIPT, "--nameserver node-ip"),
        ] {
            sh("rm -rf /run/image");
            file::put_with_mode(format!("/run/image{script}"), "#!/bin/sh\n", 0o755);
            let install = "resolvkeep install --root /run/image";
            run(install).exits(1, cure).exits(1, "pods");
            assert_eq!(sh("ls /run/image/etc"), "NetworkManager");
            sh(&format!("{install} --nameserver node-ip"));
            run(install).exits(0, "nothing to do");
        }
    });
}

#[test]
fn doctor_names_a_script_that_writes_the_file_beside_us() {
    scenario(|_| {
        file::put(file::PATH, "nameserver 192.0.2.1\n");
        let _daemon = Daemon::start();
        for script in [NODE_SCRIPT, SINGLE_NODE_SCRIPT] {
            file::put_with_mode(script, "#!/bin/sh\n", 0o755);
            run("resolvkeep doctor").exits(0, &format!("warn node-script-competes: {script}"));
            sh(&format!("chmod -x {script}"));
            run("resolvkeep doctor").exits(0, "ok   dispatcher scripts");
        }
    });
}
