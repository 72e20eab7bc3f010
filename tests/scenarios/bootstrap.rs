//! `ignition`, from the installer's config to a booted bootstrap node.

use std::time::Duration;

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

pub fn entry(path: &str, text: &str) -> Value {
    let encoded: String = text.bytes().map(|byte| format!("%{byte:02X}")).collect();
    json!({ "path": path, "mode": 0o755, "overwrite": true, "contents": { "source": format!("data:,{encoded}") } })
}

/// Shaped like the installer's. `bootkube` gets one try, and `kubelet` records its flags.
pub fn installers_config() -> Value {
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

pub fn save(name: &str, config: &Value) {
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

/// As OpenShift 4.6 has it, with kubelet's flags in a unit that systemd waits for.
fn config_of_4_6() -> Value {
    let mut config = installers_config();
    config["ignition"]["version"] = "3.1.0".into();
    config["storage"]["files"][3] = entry(
        "/usr/bin/hyperkube",
        "#!/bin/sh\nshift; echo \"$@\" > /run/kubelet-flags; systemd-notify --ready; exec sleep 600\n",
    );
    config["systemd"]["units"][1]["contents"] =
        "[Service]\nType=notify\nNotifyAccess=all\nEnvironment=LEVEL=2\n\n\
        ExecStart=/usr/bin/hyperkube \\\n  kubelet \\\n    --node-ip=:: \\\n    --v=${LEVEL}\n\n\
        Restart=always\n[Install]\nWantedBy=multi-user.target\n"
            .into();
    config
}

fn ignite(flags: &str) {
    ignite_from(&installers_config(), flags);
}

fn ignite_from(config: &Value, flags: &str) {
    save("bootstrap.ign", config);
    sh(&format!(
        "resolvkeep ignition bootstrap.ign -o {ROOT}/root/out.ign {flags}"
    ));
    run_ignition();
}

/// Has the real Ignition validate and apply the machine's `/root/out.ign`, for a first boot.
pub fn run_ignition() {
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
        "disable systemd-resolved*\ndisable systemd-network*\ndisable resolvkeep-dispatch*\ndisable resolvkeep-metrics*\n",
    );
    // Like an initramfs, the root that Ignition runs from is not the one that it fills.
    let initramfs = machine::own_root().unwrap();
    let said = sh(&format!(
        "mkdir /run/initramfs; cd /run/initramfs; mkdir root upper work
         mount -t overlay overlay -o lowerdir={},upperdir=upper,workdir=work root
         cd root; mkdir sysroot; mount --rbind {ROOT} sysroot; mount -t proc proc proc; mount --bind /dev dev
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
fn a_first_boot_starts_no_rival_of_the_labs_resolver() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        ignite("");
        machine.boot();
        assert_eq!(machine.sh("journalctl -b -q -u unbound"), "");
    });
}

#[test]
fn bootkube_resolves_api_int_at_its_first_try() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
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
        until_it_passes(|| machine.run("resolvkeep status")).exits(0, "following");
        assert_eq!(file::servers(), [PIN, ROUTER]);
        crate::quiet::has_logged_no_warning(&machine);

        comes_back_after(&machine, "systemctl kill -s KILL resolvkeep");
        assert!(
            !machine
                .sh("journalctl -b -u resolvkeep-rescue")
                .contains("cannot run, so")
        );
        machine.power_off();
        ostree::has_unmounted_var();
    });
}

#[test]
fn with_no_binary_the_daemon_still_restarts_under_a_new_usr() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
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

fn plug_into_the_machine_network() -> Router {
    let no_default = host::DHCP.replace("auto\n", "auto\nnever-default=true\n");
    let profile = format!("{ROOT}/etc/NetworkManager/system-connections/eth1");
    file::put_with_mode(profile, host::profile("eth1", &no_default), 0o600);
    Router::ipv4("eth1", "198.51.100")
}

#[test]
fn kubelet_gets_the_machine_networks_address_although_the_default_route_is_elsewhere() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        let _machine_network = plug_into_the_machine_network();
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
fn on_4_6_kubelet_gets_the_address_through_its_unit() {
    systemd_scenario(|host| {
        let mut machine = Machine::prepare_rhcos(host);
        let _machine_network = plug_into_the_machine_network();
        ignite_from(&config_of_4_6(), "--node-ip --no-compress");
        machine.boot();
        let flags = "--node-ip=198.51.100.50 --address=198.51.100.50 --v=2\n";
        assert_eq!(file::read("/run/kubelet-flags"), flags);
        assert_eq!(machine.property("bootkube", "ActiveState"), "active");

        machine.sh("rm /usr/local/bin/resolvkeep; systemctl restart kubelet");
        assert_eq!(file::read("/run/kubelet-flags"), "--node-ip=:: --v=2\n");
    });
}

/// `shorten` is a file of the machine, in which the wait of two minutes becomes a second.
fn starts_kubelet_without_an_address(host: &mut Host, config: &Value, shorten: &str, flags: &str) {
    let mut machine = Machine::prepare_rhcos(host);
    ignite_from(config, "--node-ip --no-pin");
    sh(&format!(
        "grep -q -- '--wait 120' {ROOT}{shorten}; sed -i 's/--wait 120/--wait 1/' {ROOT}{shorten}"
    ));
    machine.boot();
    assert_eq!(file::read("/run/kubelet-flags"), flags);
    assert_eq!(machine.property("kubelet", "NRestarts"), "0");
    assert_eq!(machine.property("kubelet", "TimeoutStartUSec"), "4min");
    machine.journal_says("-u kubelet", "127.0.0.1/8 on lo is a loopback address");
    machine.journal_says("-u kubelet", "so kubelet chooses its own");
    // A second start does not wait, or this would outlast the scenario.
    machine
        .run("resolvkeep node-ip --for-kubelet --wait 1h")
        .exits(1, "is outside the machine network");
}

#[test]
fn off_the_machine_network_the_script_starts_kubelet_as_it_would_have() {
    systemd_scenario(|host| {
        let (script, flags) = (
            "/usr/local/bin/kubelet.sh",
            "--anonymous-auth=false --v=2\n",
        );
        starts_kubelet_without_an_address(host, &installers_config(), script, flags);
    });
}

#[test]
fn off_the_machine_network_the_unit_starts_kubelet_as_it_would_have() {
    systemd_scenario(|host| {
        let (unit, flags) = (
            "/etc/systemd/system/kubelet.service",
            "--node-ip=:: --v=2\n",
        );
        starts_kubelet_without_an_address(host, &config_of_4_6(), unit, flags);
    });
}

/// Boots a bootstrap node after `spoil` has run in its `/usr/local/bin`.
fn boot_with_a_spoilt_binary(host: &mut Host, prepare: &str, spoil: &str) -> Machine {
    let mut machine = Machine::prepare_rhcos(host);
    ignite("--no-compress");
    sh(&format!("cd {ROOT}; {prepare}; cd usr/local/bin; {spoil}"));
    machine.boot();
    assert_eq!(machine.property("bootkube", "ActiveState"), "active");
    machine
}

#[test]
fn with_a_binary_that_is_still_gzipped_the_host_has_dns_and_the_pin() {
    systemd_scenario(|host| {
        let spoil = "head -c 99999 resolvkeep | gzip > packed; cat packed > resolvkeep";
        let machine = boot_with_a_spoilt_binary(host, KEEP_NM_OFF, spoil);
        file::becomes(&[PIN, ROUTER]);
        assert!(dns::resolves(UPSTREAM_NAME));
        machine.give_networkmanager("192.0.2.2");
        file::becomes(&[PIN, "192.0.2.2"]);

        machine.sh("cp resolvkeep /usr/local/bin; systemctl start resolvkeep");
        machine.unit_becomes("resolvkeep-rescue", "inactive");
        machine.sh("resolvkeep wait --timeout 30");
    });
}

#[test]
fn with_a_binary_that_crashes_the_pin_outlasts_networkmanagers_rewrites_until_we_are_off() {
    systemd_scenario(|host| {
        let spoil = r"printf '#!/bin/sh\nkill -KILL $$\n' > resolvkeep";
        let machine = boot_with_a_spoilt_binary(host, "true", spoil);
        machine.sh("nmcli general reload dns-rc");
        file::becomes(&[PIN, ROUTER]);

        machine.sh("systemctl disable --now resolvkeep");
        machine.unit_becomes("resolvkeep-rescue", "inactive");
        machine.sh("nmcli general reload dns-rc");
        throughout_for(Duration::from_millis(1500), "nothing pins", || {
            file::servers() == [ROUTER]
        });
    });
}

/// `setting` is one more for resolved's unit.
fn the_rescue_gives_resolved_the_pin(host: &mut Host, setting: &str) {
    let prepare = format!(
        "ln -sf /run/systemd/resolve/stub-resolv.conf etc/resolv.conf
         echo enable systemd-resolved.service > usr/lib/systemd/system-preset/00-a.preset
         chroot . systemctl -q enable systemd-resolved
         mkdir -p etc/systemd/system/systemd-resolved.service.d
         printf '[Service]\\n{setting}\\n' > etc/systemd/system/systemd-resolved.service.d/lab.conf"
    );
    let machine = boot_with_a_spoilt_binary(host, &prepare, "rm resolvkeep");
    machine.run("resolvectl domain").exits(0, "~cluster.test");
    assert!(file::link_target(file::PATH).is_some());
}

#[test]
fn with_no_binary_on_a_resolved_host_the_pin_goes_to_resolved() {
    systemd_scenario(|host| the_rescue_gives_resolved_the_pin(host, ""));
}

#[test]
fn with_no_binary_bootkube_waits_for_a_resolved_that_is_slow_to_stop() {
    systemd_scenario(|host| the_rescue_gives_resolved_the_pin(host, "ExecStop=/bin/sleep 3"));
}

#[test]
fn with_no_binary_the_pin_reaches_a_resolved_that_is_slow_to_start() {
    systemd_scenario(|host| the_rescue_gives_resolved_the_pin(host, "ExecStartPost=/bin/sleep 3"));
}

#[test]
fn the_scripts_pass_shellcheck() {
    systemd_scenario(|_| {
        let root = machine::base_root().unwrap();
        for name in ["rescue", "discovery"] {
            let script = workspace().join(format!("systemd/resolvkeep-{name}.sh"));
            sh(&format!(
                "chroot {} shellcheck - < {}",
                root.display(),
                script.display()
            ));
        }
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
        let ran = run("resolvkeep -q ignition --binary-url https://example.org/resolvkeep");
        let hash = sh("sha512sum < bin/resolvkeep | cut -d' ' -f1");
        let contents = json!({ "source": "https://example.org/resolvkeep", "verification": { "hash": format!("sha512-{hash}") } });
        assert_eq!(
            (&ran.json()["storage"]["files"][2]["contents"], &*ran.stderr),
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
