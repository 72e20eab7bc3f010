//! A stand-in for the machine-config operator. It works on a machine that is powered off.

use resolvkeep_lab::{file, machine::ROOT, sh};
use resolvkeep_openshift::ignition::Config;
use serde_json::Value;

/// Writes what the MachineConfig holds, and enables its units.
pub fn roll_out(resource: &Value) {
    for (path, text) in files(resource) {
        let path = format!("{ROOT}{path}");
        assert!(!file::exists(&path), "{path} is the operator's own");
        file::put(path, text);
    }
    for entry in each(&resource["spec"]["config"]["storage"]["files"]) {
        let mode = entry["mode"].as_u64().unwrap();
        sh(&format!("chmod {mode:o} {ROOT}{}", entry["path"]));
    }
    for unit in units(resource) {
        assert!(unit["mask"].is_null());
        if unit["enabled"] == true {
            sh(&format!(
                "chroot {ROOT} systemctl -q enable {}",
                unit["name"]
            ));
        }
    }
}

/// Does what deleting the MachineConfig does.
pub fn roll_back(resource: &Value) {
    for unit in units(resource).filter(|unit| unit["enabled"] == true) {
        sh(&format!(
            "chroot {ROOT} systemctl -q disable {}",
            unit["name"]
        ));
    }
    for (path, _) in files(resource) {
        sh(&format!("rm {ROOT}{path}"));
    }
}

fn units(resource: &Value) -> impl Iterator<Item = &Value> {
    each(&resource["spec"]["config"]["systemd"]["units"])
}

/// Each path, and its text.
pub fn files(resource: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let json = &resource["spec"]["config"];
    let config = Config::parse(json.to_string().as_bytes()).unwrap();
    let mut files = Vec::new();
    for entry in each(&json["storage"]["files"]) {
        let path = text(&entry["path"]);
        let bytes = config.file(&path).unwrap().unwrap();
        files.push((path, String::from_utf8(bytes).unwrap()));
    }
    for unit in units(resource) {
        let path = format!("/etc/systemd/system/{}", text(&unit["name"]));
        for drop_in in each(&unit["dropins"]) {
            files.push((
                format!("{path}.d/{}", text(&drop_in["name"])),
                text(&drop_in["contents"]),
            ));
        }
        if unit["contents"].is_string() {
            files.push((path, text(&unit["contents"])));
        }
    }
    files
}

fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
