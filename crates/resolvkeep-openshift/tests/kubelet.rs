#![allow(
    clippy::unwrap_used,
    clippy::disallowed_types,
    reason = "the helper runs the test's own script"
)]

use std::process::Command;

use resolvkeep_openshift::kubelet::{patch, patch_unit};

const ANSWERS: &str = "sh -c 'echo 192.0.2.7'";
const FAILS: &str = "false";

/// What kubelet gets when a shell runs the script.
fn flags_from(script: &str) -> String {
    let script = script
        .replace("exec ", "")
        .replace("/usr/bin/hyperkube", "echo")
        .replace("/usr/bin/kubelet", "echo kubelet");
    let output = Command::new("sh").args(["-euc", &script]).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn each_known_form_gets_both_flags_once_or_runs_as_it_did() {
    for start in [
        "/usr/bin/kubelet \\",
        "exec /usr/bin/hyperkube kubelet \\",
        "/usr/bin/hyperkube \\\n kubelet \\",
    ] {
        for (flags, without_us) in [
            ("  --v=2", "--v=2"),
            ("  --node-ip=:: \\\n  --v=2", "--node-ip=:: --v=2"),
            ("  --v=2 \\\n  --node-ip=\"::\"", "--node-ip=:: --v=2"),
            ("  --address=0.0.0.0 \\\n  --v=2", "--address=0.0.0.0 --v=2"),
        ] {
            let script = format!("#!/bin/bash\n{start}\n{flags}\necho done\n");
            let patched = patch(&script, ANSWERS).unwrap();
            assert!(patched.starts_with("#!/bin/bash\n"));
            assert_eq!(
                flags_from(&patched),
                "kubelet --node-ip=192.0.2.7 --address=192.0.2.7 --v=2\ndone\n"
            );
            assert_eq!(patch(&patched, ANSWERS).unwrap(), patched);
            for broken in [FAILS, "true", "/no/such/program"] {
                let patched = patch(&script, broken).unwrap();
                assert_eq!(
                    flags_from(&patched),
                    format!("kubelet {without_us}\ndone\n")
                );
            }
        }
    }
}

#[test]
fn the_patch_of_the_first_release_is_replaced() {
    let old = "# Added by resolvkeep. With no address yet, systemd starts this script again.\n\
        RESOLVKEEP_NODE_IP=\"$(rk node-ip --wait 60)\" || exit 1\n/usr/bin/kubelet \\\n \
        --node-ip=\"${RESOLVKEEP_NODE_IP}\" \\\n --address=\"${RESOLVKEEP_NODE_IP}\" \\\n --v=2\n";
    assert_eq!(
        patch(old, FAILS),
        patch("/usr/bin/kubelet \\\n --v=2\n", FAILS)
    );
}

#[test]
fn a_baked_in_address_stays() {
    let script = "/usr/bin/kubelet \\\n --node-ip=192.0.2.7 \\\n --address=192.0.2.7\n";
    assert_eq!(patch(script, "rk").unwrap(), script);
    let unit = format!("[Service]\nExecStart={script}");
    assert_eq!(patch_unit(&unit, "rk").unwrap(), unit);
}

#[test]
fn any_other_script_or_unit_is_refused() {
    let twice = "/usr/bin/kubelet \\\n --v=2\n".repeat(2);
    for script in [
        "",
        "/usr/bin/kubelet --v=2\n",
        "/opt/kubelet \\\n --v=2",
        "/usr/bin/kubelet \\\n --a --b",
        &twice,
    ] {
        assert!(patch(script, "rk").is_err(), "{script}");
        let unit = script.replace("/usr", "ExecStart=/usr");
        assert!(patch_unit(&unit, "rk").is_err(), "{unit}");
    }
}

#[test]
fn crlf_is_fine_in_a_unit_and_is_named_in_a_script() {
    let script = "/usr/bin/kubelet \\\n --v=2\n";
    let unit = format!("[Service]\nExecStart={script}");
    let patched = patch_unit(&unit, "rk").unwrap();
    assert_eq!(patch_unit(&unit.replace('\n', "\r\n"), "rk"), Ok(patched));
    for problem in [
        patch(&script.replace('\n', "\r\n"), "rk"),
        patch(&script.replace('\n', "\r"), "rk"),
        patch_unit(&unit.replace('\n', "\r"), "rk"),
    ] {
        let problem = problem.unwrap_err().to_string();
        assert!(problem.ends_with("LF line ends"), "{problem}");
    }
}
