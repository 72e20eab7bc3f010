//! What `ignition` makes of its input, and whether each spec version accepts its output.

use resolvkeep_lab::{process::Ran, *};
use serde_json::Value;

use crate::{
    bootstrap::{entry, installers_config, save},
    installing::SCRIPT_PATH,
};

const INSTALL_CONFIG: &str = "/opt/openshift/manifests/cluster-config.yaml";

fn said_about(config: &Value, flags: &str) -> Ran {
    save("in.ign", config);
    run(&format!(
        "resolvkeep ignition in.ign -o out.ign --no-binary {flags}"
    ))
}

pub fn with_install_config(text: &str) -> Value {
    let mut config = installers_config();
    config["storage"]["files"][2] = entry(INSTALL_CONFIG, text);
    config
}

/// The smallest program that passes for static, so that nobody waits for gzip.
pub fn tiny_program() -> Vec<u8> {
    let mut program = vec![0_u8; 120];
    program[..20].copy_from_slice(&std::fs::read(binary()).unwrap()[..20]);
    (program[32], program[54], program[56]) = (64, 56, 1);
    program
}

/// What `ignition-validate` has against a config.
pub fn validators_remarks(text: &str) -> String {
    file::put("/run/config.ign", text);
    let root = machine::own_root().unwrap();
    sh(&format!(
        "chroot {} ignition-validate - < /run/config.ign 2>&1",
        root.display()
    ))
}

/// What Ignition's schema for spec 3.`minor`, and then `ignition-validate`, have against a config.
fn remarks_on(text: &str, minor: u32) -> String {
    let version = format!("3.{minor}.0");
    let config: Value = serde_json::from_str(text).unwrap();
    assert_eq!(config["ignition"]["version"], version);
    let (_, warnings) = ignition_config::Config::parse_str(text).unwrap();
    if !warnings.is_empty() {
        return format!("{warnings:?}");
    }
    if minor <= 3 {
        return validators_remarks(text);
    }
    // The later specs only add to this one, which is the last that the lab's validator knows.
    validators_remarks(&text.replace(&format!("\"{version}\""), "\"3.3.0\""))
}

#[test]
fn the_summary_names_the_platform_the_mode_the_changes_and_the_size() {
    scenario(|_| {
        let config = with_install_config(
            "platform: {baremetal: {}}\nnetworking: {machineCIDR: 192.0.2.0/24}\npullSecret: SECRET",
        );
        let said = said_about(&config, "--node-ip").exits(0, "").stderr;
        let size = sh("stat -c %s out.ign")
            .parse::<usize>()
            .unwrap()
            .div_ceil(1000);
        for line in [
            "platform: baremetal\n",
            "mode: follow\n",
            &format!("dropped: {SCRIPT_PATH}\n"),
            "added: /etc/resolvkeep/config.d/50-install.toml, ",
            ", resolvkeep.service, ",
            "changed: /usr/local/bin/kubelet.sh\n",
            &format!("size: {size} kB, in Ignition spec 3.2.0\n"),
        ] {
            assert!(said.contains(line), "{line}: {said}");
        }
        assert!(
            !said.contains("warning") && !said.contains("SECRET"),
            "{said}"
        );

        let again =
            run("resolvkeep ignition out.ign --no-binary --node-ip").exits(0, "added: nothing");
        assert!(!again.stderr.contains("warning"), "{}", again.stderr);
    });
}

#[test]
fn it_warns_about_an_input_that_is_not_what_it_is_for() {
    scenario(|_| {
        let mut inert = installers_config();
        let script = "#!/bin/bash\n# Edits resolv.conf\ncase \"$2\" in\n  up)\n\n  ;;\nesac\n";
        inert["storage"]["files"][1] = entry(SCRIPT_PATH, script);
        said_about(&inert, "").exits(
            0,
            "no local resolver to put first: its 30-local-dns-prepender does nothing",
        );
        assert_eq!(said_about(&inert, "-q --node-ip --no-pin").stderr, "");
        inert["storage"]["files"][1] = entry("/etc/motd", "");
        said_about(&inert, "").exits(0, "no local resolver to put first: it has no");

        file::put("/run/real.toml", "node_ip.machine_network = '192.0.2.0/24'");
        for text in [
            "baseDomain: test",
            "networking: {machineNetwork: [{cidr: 10.0.0.0/16}]}",
        ] {
            let config = with_install_config(text);
            said_about(&config, "--node-ip").exits(0, "the installer's default");
            assert_eq!(said_about(&config, "-q").stderr, "");
            assert_eq!(
                said_about(&config, "-q --node-ip --config /run/real.toml").stderr,
                ""
            );
        }
        let said =
            said_about(&with_install_config("SECRET: ["), "").exits(0, "cannot read it as YAML");
        assert!(!said.stderr.contains("SECRET"));
    });
}

#[test]
fn every_flag_gives_a_valid_config_in_every_version() {
    systemd_scenario(|_| {
        file::put("/run/tiny", tiny_program());
        file::put("/run/more.toml", "search = 'cluster.test'");
        let by_url = |url| format!("--binary /run/tiny --binary-url '{url}'");
        let of_any_config = [
            "--binary /run/tiny".into(),
            format!(
                "--binary /run/tiny --no-compress --arch {}",
                std::env::consts::ARCH
            ),
            "--no-binary --with-dispatch --nameserver ::1 --config /run/more.toml".into(),
            by_url("http://user:a%20b@[2001:db8::1]:8080/a%2Fb?c=d#e"),
            by_url("https://example.org/a"),
            by_url("tftp://192.0.2.1/a"),
            by_url("s3://bucket/a?versionId=1"),
            by_url("gs://bucket/a"),
        ];
        let of_no_input = [by_url("https://example.org/a") + " --discovery"];
        let of_an_input = [
            "--no-binary --node-ip".into(),
            "--no-binary --node-ip --no-pin".into(),
        ];
        for minor in 0..=6 {
            let version = format!("3.{minor}.0");
            let mut config = installers_config();
            config["ignition"]["version"] = version.clone().into();
            save("in.ign", &config);
            let patched = of_any_config
                .iter()
                .chain(&of_an_input)
                .map(|flags| format!("in.ign {flags}"));
            let own = of_any_config
                .iter()
                .chain(&of_no_input)
                .map(|flags| format!("--spec-version {version} {flags}"));
            for flags in patched.chain(own) {
                let ran = run(&format!(
                    "rm -f out.ign; resolvkeep ignition -o out.ign {flags}"
                ));
                if flags.contains("gs://") && minor < 2 {
                    ran.exits(1, "gs:// needs Ignition spec 3.2.0");
                    sh("test ! -e out.ign");
                    continue;
                }
                ran.exits(0, &format!("in Ignition spec {version}"));
                let output = sh("cat out.ign");
                assert_eq!(remarks_on(&output, minor), "", "{version} {flags}");
                let is_gzipped = output.contains("\"compression\"");
                assert_eq!(is_gzipped, flags.ends_with("/run/tiny"), "{flags}");
            }
        }
        for url in [
            "http://a:b/",
            "http://[::1/",
            "http:///a",
            "http://a/%zz",
            "http://a|b/",
            "s3://a/b?versionId=",
        ] {
            run(&format!("resolvkeep ignition {}", by_url(url))).exits(2, "expected a URL");
        }
        run("resolvkeep ignition --spec-version 2.2.0").exits(2, "4.6 needs 3.1.0");
    });
}
