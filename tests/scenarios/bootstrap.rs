//! `ignition`, from the installer's config to a booted bootstrap node.

use resolvkeep_lab::{machine::ROOT, router::Router, *};
use serde_json::{Value, json};

use crate::{
    installing::{SCRIPT, SCRIPT_PATH},
    units::{KEEP_NM_OFF, comes_back_after},
};

const KUBELET_SH: &str =
    "#!/bin/bash\n/usr/bin/kubelet \\\n    --anonymous-auth=false \\\n    --v=2\n";
const CLUSTER_CONFIG: &str = "kind: ConfigMap\ndata:\n  install-config: |\n    baseDomain: test\n    \
    metadata: {name: cluster}\n    networking:\n      machineNetwork: [{cidr: 198.51.100.0/24}]\n";

fn entry(path: &str, text: &str) -> Value {
    let encoded: String = text.bytes().map(|byte| format!("%{byte:02X}")).collect();
    json!({ "path": path, "mode": 0o755, "overwrite": true, "contents": { "source": format!("data:,{encoded}") } })
}

/// Shaped like the installer's. `bootkube` gets one try, and `kubelet` records its flags.
fn installers_config() -> Value {
    let unit = |name, command| {
        let contents = format!(
            "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart={command}\n[Install]\nWantedBy=multi-user.target\n"
        );
        json!({ "name": name, "enabled": true, "contents": contents })
    };
    json!({
        "ignition": { "version": "3.2.0" },
        "storage": { "files": [
            entry("/opt/openshift/tls/ca.key", "SECRET"),
            entry(SCRIPT_PATH, SCRIPT),
            entry("/opt/openshift/manifests/cluster-config.yaml", CLUSTER_CONFIG),
            entry("/usr/local/bin/kubelet.sh", KUBELET_SH),
            entry("/usr/bin/kubelet", "#!/bin/sh\necho \"$@\" > /run/kubelet-flags\n"),
        ] },
        "systemd": { "units": [
            unit("bootkube.service", format!("/usr/bin/getent hosts {API_INT}")),
            unit("kubelet.service", "/usr/local/bin/kubelet.sh".into()),
        ] },
    })
}

fn save(name: &str, config: &Value) {
    file::put(sandbox::scratch().join(name), config.to_string());
}

fn paths(config: &Value) -> Vec<&str> {
    config["storage"]["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["path"].as_str().unwrap())
        .collect()
}

/// Has the real Ignition validate and apply the config, for a first boot.
fn ignite(flags: &str) {
    save("bootstrap.ign", &installers_config());
    sh(&format!(
        "resolvkeep ignition bootstrap.ign -o {ROOT}/root/out.ign {flags}"
    ));
    // Ignition insists on relabelling, and CoreOS enables only what it is told to.
    file::put(
        format!("{ROOT}/etc/selinux/config"),
        "SELINUX=disabled\nSELINUXTYPE=lab\n",
    );
    file::put(
        format!("{ROOT}/etc/selinux/lab/contexts/files/file_contexts"),
        "/.* <<none>>\n",
    );
    file::put(
        format!("{ROOT}/usr/lib/systemd/system-preset/00-lab.preset"),
        "disable systemd-resolved*\ndisable systemd-network*\ndisable resolvkeep-dispatch*\n",
    );
    // Like an initramfs, the root that Ignition runs from is not the one that it fills.
    let initramfs = machine::own_root().unwrap();
    let said = sh(&format!(
        "mkdir /run/initramfs; cd /run/initramfs; mkdir root upper work
         mount -t overlay overlay -o lowerdir={},upperdir=upper,workdir=work root
         cd root; mkdir sysroot; mount --bind {ROOT} sysroot; mount -t proc proc proc; mount --bind /dev dev
         chroot . ignition-validate /sysroot/root/out.ign 2>&1
         ignition=$(chroot . find /usr/lib /usr/bin /usr/sbin -type f -name ignition)
         for stage in fetch-offline files; do
           IGNITION_CONFIG_FILE=/sysroot/root/out.ign chroot . $ignition -platform file -stage $stage -root /sysroot -log-to-stdout >&2
         done
         cd /; umount -R /run/initramfs/root; rm {ROOT}/etc/machine-id",
        initramfs.display()
    ));
    assert_eq!(said, "", "ignition-validate has remarks");
}

#[test]
fn bootkube_resolves_api_int_at_its_first_try() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        file::put_with_mode(format!("{ROOT}{SCRIPT_PATH}"), SCRIPT, 0o755);
        sh(&format!("cd {ROOT}; {KEEP_NM_OFF}"));
        ignite("--with-dispatch");
        machine.boot();
        assert_eq!(machine.property("bootkube", "ActiveState"), "active");
        for unit in ["bootkube", "kubelet"] {
            assert!(
                ["Wants", "After"]
                    .iter()
                    .all(|property| machine.property(unit, property).contains("resolvkeep-wait"))
            );
        }
        machine.run("resolvkeep status").exits(0, "following");
        assert_eq!(file::servers(), [PIN, ROUTER]);
    });
}

#[test]
fn with_no_binary_the_daemon_still_restarts_under_a_new_usr() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        sh(&format!(
            "cd {ROOT}; {KEEP_NM_OFF}; cp root/resolvkeep usr/bin"
        ));
        ignite("--no-binary");
        machine.boot();
        assert_eq!(machine.property("bootkube", "ActiveState"), "active");
        let reader = Reader::start();
        machine.sh("mkdir /run/gone; cd /run/gone; mknod resolvkeep c 0 0
                    mount -t overlay overlay -o lowerdir=/run/gone:/usr/bin /usr/bin; test ! -e /usr/bin/resolvkeep");
        comes_back_after(
            &machine,
            "systemctl isolate multi-user.target; systemctl restart resolvkeep",
        );
        reader.never_failed();
    });
}

#[test]
fn kubelet_gets_the_machine_networks_address_although_the_default_route_is_elsewhere() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare(host);
        let _machine_network = Router::ipv4("eth1", "198.51.100");
        let no_default = host::DHCP.replace("auto\n", "auto\nnever-default=true\n");
        let profile = format!("{ROOT}/etc/NetworkManager/system-connections/eth1");
        file::put_with_mode(profile, host::profile("eth1", &no_default), 0o600);
        ignite("--node-ip --no-pin");
        machine.boot();
        let flags =
            "--node-ip=198.51.100.50 --address=198.51.100.50 --anonymous-auth=false --v=2\n";
        assert_eq!(file::read("/run/kubelet-flags"), flags);
        assert!(
            file::exists(SCRIPT_PATH) && !file::exists("/etc/systemd/system/resolvkeep.service")
        );
    });
}

#[test]
fn everything_else_stays_and_a_second_run_changes_nothing() {
    scenario(|_| {
        let mut input = installers_config();
        input["ignition"]["version"] = "3.4.0".into();
        input["future"] = json!({ "b": 1, "a": [null] });
        input["systemd"]["units"][0]["dropins"] =
            json!([{ "name": "theirs.conf", "contents": "" }]);
        save("in.ign", &input);
        run("umask 0; resolvkeep ignition in.ign -o out.ign --node-ip").exits(0, "vSphere");
        assert_eq!(sh("stat -c %a out.ign"), "600");
        sh(
            "cp out.ign first.ign; resolvkeep ignition out.ign -o out.ign --node-ip; cmp first.ign out.ign",
        );

        let output = run("cat out.ign").json();
        for same in [
            "/ignition",
            "/future",
            "/storage/files/0",
            "/systemd/units/0/contents",
            "/systemd/units/0/dropins/0",
        ] {
            assert_eq!(output.pointer(same), input.pointer(same));
        }
        assert!(!paths(&output).contains(&SCRIPT_PATH));
        assert!(paths(&output).contains(&"/etc/resolvkeep/config.d/50-install.toml"));
    });
}

#[test]
fn the_binary_may_come_by_url_and_must_suit_the_node() {
    scenario(|_| {
        let ran = run("resolvkeep ignition --binary-url https://example.org/resolvkeep");
        let hash = sh("sha512sum < bin/resolvkeep | cut -d' ' -f1");
        let contents = json!({ "source": "https://example.org/resolvkeep", "verification": { "hash": format!("sha512-{hash}") } });
        assert_eq!(
            (&ran.json()["storage"]["files"][0]["contents"], &*ran.stderr),
            (&contents, "")
        );

        run("resolvkeep ignition --binary /bin/sh").exits(1, "dynamically linked");
        run("resolvkeep ignition --arch s390x").exits(1, "not s390x");
        run("head -c 9999 bin/resolvkeep > cut; resolvkeep ignition --binary cut")
            .exits(1, "not a whole");
        run("resolvkeep ignition --binary-url /tmp/x").exits(2, "expected a URL");
    });
}

#[test]
fn bad_input_gets_a_clear_error_that_quotes_nothing_and_no_output() {
    scenario(|_| {
        let mut odd_kubelet = installers_config();
        odd_kubelet["storage"]["files"][3] = entry("/usr/local/bin/kubelet.sh", "SECRET");
        save("odd", &odd_kubelet);
        for (make, cause) in [
            (
                r#"echo '{"ignition": {"version": "2.2.0"}, "a": "SECRET"}'"#,
                "spec 2",
            ),
            (r#"echo '{"a": "SECRET'"#, "JSON"),
            (r#"echo '"SECRET"'"#, "ignition.version"),
            (
                r#"echo '{"ignition": {"version": "3.2.0"}, "storage": "SECRET"}'"#,
                "storage.files",
            ),
            ("head -c 67108865 /dev/zero", "over 64 MiB"),
            ("cat odd", "kubelet.sh is not one that we recognise"),
        ] {
            let ran = run(&format!(
                "{make} > in.ign; resolvkeep ignition in.ign -o out.ign --node-ip"
            ))
            .exits(1, cause);
            assert!(!ran.stderr.contains("SECRET") && ran.stdout.is_empty());
            assert_eq!(sh("ls -A | grep -c out.ign || true"), "0");
        }
    });
}
