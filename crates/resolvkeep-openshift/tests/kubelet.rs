use resolvkeep_openshift::kubelet::patch;

#[test]
fn each_known_form_gets_both_flags_once() {
    for start in [
        "/usr/bin/kubelet \\",
        "exec /usr/bin/hyperkube kubelet \\",
        "/usr/bin/hyperkube \\\n kubelet \\",
    ] {
        for flags in [
            "  --v=2",
            "  --node-ip=:: \\\n  --v=2",
            "  --v=2 \\\n  --node-ip=\"::\"",
        ] {
            let patched =
                patch(&format!("#!/bin/bash\n{start}\n{flags}\necho done\n"), "rk").unwrap();
            let expected = format!(
                "RESOLVKEEP_NODE_IP=\"$(rk node-ip --wait 60)\" || exit 1\n{start}\n  \
                 --node-ip=\"${{RESOLVKEEP_NODE_IP}}\" \\\n  \
                 --address=\"${{RESOLVKEEP_NODE_IP}}\" \\\n  --v=2\necho done\n"
            );
            assert!(
                patched.starts_with("#!/bin/bash\n") && patched.ends_with(&expected),
                "{patched}"
            );
            assert_eq!(patch(&patched, "rk").unwrap(), patched);
        }
    }
}

#[test]
fn a_baked_in_address_stays() {
    let script = "/usr/bin/kubelet \\\n --node-ip=192.0.2.7 \\\n --address=192.0.2.7\n";
    assert_eq!(patch(script, "rk").unwrap(), script);
}

#[test]
fn any_other_script_is_refused() {
    let twice = "/usr/bin/kubelet \\\n --v=2\n".repeat(2);
    for script in [
        "",
        "/usr/bin/kubelet --v=2\n",
        "/opt/kubelet \\\n --v=2",
        "/usr/bin/kubelet \\\n --a --b",
        &twice,
    ] {
        assert!(patch(script, "rk").is_err(), "{script}");
    }
}
