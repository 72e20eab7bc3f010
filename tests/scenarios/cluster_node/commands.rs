//! What the commands print for a cluster node, and say on one.

use resolvkeep_lab::*;
use resolvkeep_openshift::{NODE_SCRIPT, SINGLE_NODE_SCRIPT};

use super::{machine_config, machine_config_with, operator};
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
fn the_source_of_the_binary_is_data_in_one_private_file() {
    systemd_scenario(|_| {
        let url = r#"https://user:$(id)%25n@outside.test/`id`?"a"=\n;${b}"#;
        let image = format!("outside.test/a@sha256:{}", "0f".repeat(32));
        for (flag, source) in [("--binary-url", url), ("--binary-image", &image)] {
            let resource = machine_config_with(&format!("{flag} '{source}'"));
            let config = &resource["spec"]["config"];
            assert_eq!(validators_remarks(&config.to_string()), "");
            let mut holders = Vec::new();
            for (path, text) in operator::files(&resource) {
                assert!(!text.contains("=/usr/bin/resolvkeep"), "{path}");
                if text.contains("outside.test") {
                    assert_eq!(text.lines().next(), Some(source));
                    holders.push(path);
                }
                if text.starts_with("#!") {
                    file::put("/run/script", text);
                    let root = machine::base_root().unwrap();
                    sh(&format!(
                        "chroot {} shellcheck - </run/script >&2",
                        root.display()
                    ));
                }
            }
            assert_eq!(holders, ["/etc/resolvkeep/binary-source"]);
            let files = config["storage"]["files"].as_array().unwrap();
            let holder = files.iter().find(|file| file["path"] == holders[0]);
            assert_eq!(holder.unwrap()["mode"], 0o600);
        }

        let example = workspace().join("dist/cluster-node/install-config.yaml");
        let command = "resolvkeep machineconfig --role infra --install-config";
        for (flags, code, words) in [
            ("--binary-url http://a --arch s390x", 1, "not s390x"),
            ("--binary-url http://a --binary /bin/sh", 1, "static"),
            ("--binary-image a.test/b:1", 2, "a tag can change"),
            ("--binary /bin/sh", 2, "--binary-url"),
            (&format!("--binary-image {image} --arch arm64"), 2, "--arch"),
            ("--role worker,master", 2, "one pool"),
        ] {
            let ran = run(&format!("{command} {} {flags}", example.display()));
            assert_eq!(ran.exits(code, words).stdout, "");
        }
    });
}

/// It keeps what is applied, and deletes only what is there.
const OC: &str = r#"#!/bin/sh -e
case "$*" in
'-n kube-system get configmap cluster-config-v1 -o yaml')
    printf 'kind: ConfigMap\ndata:\n  install-config: |\n'
    sed 's/^/    /' dist/cluster-node/install-config.yaml ;;
'apply -f -') cat >applied ;;
'delete machineconfig '*)
    shift 2
    for name; do grep -qx "  name: $name" applied; sed -i "/^  name: $name$/d" applied; done ;;
*) exit 1 ;;
esac
"#;

#[test]
fn the_manual_rolls_an_image_out_to_two_pools_and_back() {
    scenario(|_| {
        let bin = sandbox::scratch().join("bin");
        file::put_with_mode(bin.join("oc"), OC, 0o755);
        let skopeo = "#!/bin/sh\ntar -tf \"${4#oci-archive:}\" index.json\n";
        file::put_with_mode(bin.join("skopeo"), skopeo, 0o755);
        let pack = "SOURCE_DATE_EPOCH=1 sh dist/pack-image.sh";
        sh(&format!(
            "ln -s {}/dist bin/resolvkeep .
             mkdir a; cd a; touch resolvkeep LICENSE THIRD-PARTY-NOTICES.txt COPYRIGHT-library.html; cd ..
             {pack} resolvkeep.oci.tar x86_64=a aarch64=a >resolvkeep.oci.digest
             umask 077; cp -R a b; touch -d 2001-01-01 b/*; chown nobody b/*
             TZ=UTC-9 {pack} again.tar x86_64=b aarch64=b
             cmp resolvkeep.oci.tar again.tar",
            workspace().display()
        ));

        sh(manual::block("machineconfig-apply"));
        let applied = || sh("sed -n 's/^  name: //p' applied");
        assert_eq!(applied(), "99-worker-resolvkeep\n99-master-resolvkeep");
        sh("grep -q $(cut -c 8-39 resolvkeep.oci.digest) applied");
        sh(manual::block("machineconfig-delete"));
        assert_eq!(applied(), "");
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
        dns::serve_at(&[PIN, ROUTER]);
        file::put(file::PATH, "nameserver 192.0.2.1\n");
        let _daemon = Daemon::start();
        for script in [NODE_SCRIPT, SINGLE_NODE_SCRIPT] {
            file::put_with_mode(script, "#!/bin/sh\n", 0o755);
            until_it_passes(|| run("resolvkeep doctor"))
                .exits(0, &format!("warn node-script-competes: {script}"));
            sh(&format!("chmod -x {script}"));
            until_it_passes(|| run("resolvkeep doctor")).exits(0, "ok   dispatcher scripts");
        }
    });
}
