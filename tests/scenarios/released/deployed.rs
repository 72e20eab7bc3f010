//! What a release's `install` and `ignition` wrote.

use resolvkeep_lab::*;
use resolvkeep_openshift::ignition::Config;
use serde_json::Value;

use super::recording::for_each_release;
use crate::installing::SCRIPT_PATH;

const FRAGMENT: &str = "/etc/resolvkeep/config.d/50-install.toml";
const KUBELET_SH: &str = "/usr/local/bin/kubelet.sh";

fn copy_into_image() {
    sh("rm -rf /run/image; mkdir -p /run/image/etc; cp -R /etc/resolvkeep /run/image/etc");
}

#[test]
fn the_fragment_is_read_and_is_still_ours_to_rewrite() {
    scenario(|_| {
        for_each_release("install", |recording| {
            recording.restore_all();
            run("resolvkeep config").exits(0, r#"nameservers = ["127.0.0.2"]"#);

            // An edited fragment would be refused.
            copy_into_image();
            sh("resolvkeep install --root /run/image --nameserver 127.0.0.3");
            run(&format!("resolvkeep config --config /run/image{FRAGMENT}"))
                .exits(0, r#"nameservers = ["127.0.0.3"]"#)
                .exits(0, r#"mode = "follow""#)
                .exits(0, r#"search = ["cluster.test"]"#)
                .exits(0, "keep_rotate = true")
                .exits(0, "max_nameservers = 3")
                .exits(0, r#"node_ip.vip = ["192.0.2.5"]"#);
        });
    });
}

#[test]
fn uninstall_removes_the_fragment_and_brings_the_retired_script_back() {
    scenario(|_| {
        for_each_release("install", |recording| {
            recording.restore_all();
            copy_into_image();
            sh("resolvkeep uninstall --root /run/image");
            assert!(!file::exists(format!("/run/image{FRAGMENT}")));
            assert_eq!(
                file::read(format!("/run/image{SCRIPT_PATH}")),
                recording.text("/etc/resolvkeep/retired/30-local-dns-prepender")
            );
        });
    });
}

#[test]
fn uninstall_leaves_a_forwarder_as_install_found_it() {
    scenario(|_| {
        for_each_release("forwarder", |recording| {
            recording.restore_all();
            sh("cd /run/forwarder; resolvkeep uninstall --root .
                cmp /run/Corefile.original etc/coredns/Corefile");
            assert_eq!(
                sh("cd /run/forwarder/etc; find * ! -type d | sort"),
                "coredns/Corefile\nsystemd/system/coredns.service"
            );
        });
    });
}

#[test]
fn the_units_are_still_ours_to_remove() {
    scenario(|_| {
        for_each_release("ignition", |recording| {
            let old: Value = serde_json::from_str(&recording.text("/run/bootstrap.ign")).unwrap();
            for unit in old["systemd"]["units"].as_array().unwrap() {
                let name = unit["name"].as_str().unwrap();
                // These two are only for a bootstrap node.
                let is_installed = !name.contains("-copy.") && !name.contains("-rescue.");
                if let Some(text) = unit["contents"].as_str().filter(|_| is_installed) {
                    file::put(format!("/run/image/etc/systemd/system/{name}"), text);
                }
            }
            sh("test -e /run/image/etc/systemd/system/resolvkeep.service
                resolvkeep uninstall --root /run/image");
            assert_eq!(sh("find /run/image -name 'resolvkeep*'"), "");
        });
    });
}

fn entries<'a>(list: &'a Value, key: &str, value: &Value) -> Vec<&'a Value> {
    list.as_array()
        .unwrap()
        .iter()
        .filter(|entry| entry[key] == *value)
        .collect()
}

/// Ignition refuses a config that has a path or a unit twice.
#[track_caller]
fn only_entry<'a>(list: &'a Value, key: &str, value: &Value) -> &'a Value {
    let found = entries(list, key, value);
    assert_eq!(found.len(), 1, "entries for {value}");
    found[0]
}

fn contents(config: &Value, path: &str) -> String {
    let config = Config::parse(config.to_string().as_bytes()).unwrap();
    String::from_utf8(config.file(path).unwrap().expect(path)).unwrap()
}

#[test]
fn an_ignition_output_that_is_fed_back_loses_nothing_and_gets_nothing_twice() {
    scenario(|_| {
        for_each_release("ignition", |recording| {
            recording.restore_all();
            let old: Value = serde_json::from_str(&recording.text("/run/bootstrap.ign")).unwrap();
            file::put("/run/more.toml", "keep_rotate = true");
            let again = "resolvkeep ignition /run/bootstrap.ign --no-binary --node-ip --config /run/more.toml";
            let new = run(again).exits(0, "").json();

            for entry in old["storage"]["files"].as_array().unwrap() {
                let kept = only_entry(&new["storage"]["files"], "path", &entry["path"]);
                assert_eq!(kept["mode"], entry["mode"], "{entry}");
            }
            for unit in old["systemd"]["units"].as_array().unwrap() {
                let kept = only_entry(&new["systemd"]["units"], "name", &unit["name"]);
                assert_eq!(kept["enabled"], unit["enabled"], "{}", unit["name"]);
                for drop_in in unit["dropins"].as_array().into_iter().flatten() {
                    only_entry(&kept["dropins"], "name", &drop_in["name"]);
                }
            }
            assert_eq!(contents(&new, "/etc/motd"), "Bootstrap");
            assert_eq!(contents(&new, KUBELET_SH).matches("--node-ip=").count(), 1);
            assert_eq!(
                contents(&new, KUBELET_SH)
                    .matches("resolvkeep node-ip")
                    .count(),
                1
            );
            file::put(FRAGMENT, contents(&new, FRAGMENT));
            run("resolvkeep config")
                .exits(0, r#"nameservers = ["127.0.0.2"]"#)
                .exits(0, "keep_rotate = true");
        });
    });
}

#[test]
fn an_ignition_output_loses_its_copy_unit_once_it_is_given_a_binary() {
    scenario(|_| {
        for_each_release("ignition", |recording| {
            recording.restore_all();
            let again =
                "resolvkeep ignition /run/bootstrap.ign --binary-url http://192.0.2.1/resolvkeep";
            let new = run(again).exits(0, "").json();
            only_entry(
                &new["storage"]["files"],
                "path",
                &"/usr/local/bin/resolvkeep".into(),
            );
            let copy_unit = "resolvkeep-copy.service";
            assert!(recording.text("/run/bootstrap.ign").contains(copy_unit));
            assert!(entries(&new["systemd"]["units"], "name", &copy_unit.into()).is_empty());
        });
    });
}
