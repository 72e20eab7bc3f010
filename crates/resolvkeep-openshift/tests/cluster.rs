use resolvkeep_openshift::{
    cluster::{Cluster, InstallConfig, hints, service_family},
    node_ip::Family,
};

const PLAIN: &str = "\
apiVersion: v1
baseDomain: test # the base
metadata:
  name: cluster
networking:
  networkType: SomethingNew
  clusterNetwork: [{cidr: 10.128.0.0/14, hostPrefix: wide}]
  machineNetwork:
  - cidr: 192.0.2.9/24
  - cidr: 2001:db8::/64
  serviceNetwork: [172.30.0.0/16]
platform:
  baremetal:
    apiVIPs: [192.0.2.5]
    ingressVIP: 192.0.2.6
pullSecret: '{\"auth\": \"SECRET\"}'
";

#[test]
fn an_install_config_reads_the_same_however_it_was_saved() {
    let expected = InstallConfig {
        domain: Some("cluster.test".into()),
        machine_networks: ["192.0.2.0/24", "2001:db8::/64"]
            .map(|network| network.parse().unwrap())
            .into(),
        vips: vec![[192, 0, 2, 5].into(), [192, 0, 2, 6].into()],
        service_family: Some(Family::V4),
    };
    let indented = PLAIN.replace('\n', "\n    ");
    let config_map = serde_json::json!({"kind": "ConfigMap", "data": {"install-config": PLAIN}});
    for text in [
        PLAIN.into(),
        format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")),
        format!("---\nkind: Other\n---\n# nothing\n---\n{PLAIN}---\n"),
        format!("kind: ConfigMap\ndata:\n  install-config: |\n    {indented}"),
        serde_json::json!({"kind": "List", "items": [config_map]}).to_string(),
    ] {
        assert_eq!(
            InstallConfig::parse(text.as_bytes()).as_ref(),
            Ok(&expected),
            "{text}"
        );
    }
    let utf16: Vec<_> = format!("\u{feff}{PLAIN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(InstallConfig::parse(&utf16), Ok(expected));
    let old = InstallConfig::parse(b"networking: {machineCIDR: 10.0.0.0/16}").unwrap();
    assert_eq!(old.machine_networks[0].to_string(), "10.0.0.0/16");
}

#[test]
fn an_error_names_the_field_and_never_quotes_the_input() {
    let bomb: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1))
        .collect();
    for (text, named) in [
        (
            PLAIN.replace("2001:db8::/64", "SECRET"),
            "networking.machineNetwork[1].cidr",
        ),
        (PLAIN.replace("192.0.2.6", "SECRET"), "ingressVIP"),
        (PLAIN.replace("pullSecret: '", "pullSecret: ]'"), "line 16"),
        ("SECRET".into(), "no `networking`"),
        ("SECRET: a\nSECRET: b".into(), "a repeated key at line 2"),
        ("a: 'SECRET\u{7}'".into(), "a control character at line 1"),
        ("a: *SECRET".into(), "an alias with no anchor at line 1"),
        ("a: !!int SECRET".into(), "line 1"),
        ("a: \"\\SECRET\"".into(), "line 1"),
        ("metadata: {name: [SECRET]}".into(), "wrong kind at line 1"),
        ("[".repeat(100) + &"]".repeat(100), "nesting"),
        (
            PLAIN.replace("  name", "\tname"),
            "a tab in the indent at line 4",
        ),
        (
            PLAIN.replace("apiVersion: ", "apiVersion:\u{a0}"),
            "a no-break space",
        ),
        ("kind: SECRET".into(), "no `networking`"),
        (format!("a0: &a0 SECRET\n{bomb}networking: *a29"), "aliases"),
    ] {
        let error = InstallConfig::parse(text.as_bytes())
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(named) && !error.contains("SECRET"),
            "{error}"
        );
    }
}

#[test]
fn a_name_that_looks_like_a_number_keeps_its_spelling() {
    for name in ["0123", "123", "1e3", "0x1f", "1.10", "no", "true"] {
        let plain = format!("{{baseDomain: &a {name}, Metadata: {{Name: *a}}}}");
        let merged = format!("a: &a {{name: {name}}}\nbaseDomain: {name}\nmetadata: {{<<: *a}}");
        for text in [format!("items: [{plain}]"), plain, merged] {
            let domain = InstallConfig::parse(text.as_bytes()).unwrap().domain;
            assert_eq!(domain, Some(format!("{name}.{name}")), "{text}");
        }
    }
}

#[test]
fn a_field_that_we_do_not_read_may_hold_anything() {
    let expected = InstallConfig::parse(PLAIN.as_bytes());
    for field in [
        "a: [1e999, .nan, -0, 0o9, 1_0, 2001-12-14, 1:30, =, <<]",
        "a: 123456789012345678901234567890123456789012345678901234567890",
        "a: [18446744073709551616, -9223372036854775809, 0xffffffffffffffffff]",
        "a: !vault |\n  6162",
        "a: !unsafe {b: !!str 1, c: !!set {d}, e: !!binary /w==}",
        "a: {{ template }}",
        "a: {1: b, true: c, ~: d, [e]: f}",
        "a: {name: {type: string}, baseDomain: {type: string}}",
        "\u{feff}a: b",
    ] {
        let text = format!("{PLAIN}{field}\n");
        assert_eq!(InstallConfig::parse(text.as_bytes()), expected, "{field}");
    }
}

#[test]
fn the_family_comes_from_spec_while_status_is_empty() {
    let spec = "kind: Network\nspec: {serviceNetwork: ['fd02::/112', 172.30.0.0/16]}\n";
    for (status, family) in [
        ("", Family::V6),
        ("status: {}", Family::V6),
        ("status: {serviceNetwork: []}", Family::V6),
        ("status: {serviceNetwork: [172.30.0.0/16]}", Family::V4),
    ] {
        assert_eq!(
            service_family(format!("{spec}{status}").as_bytes()),
            Ok(family)
        );
    }
    assert!(service_family(b"kind: Network").is_err());
}

#[test]
fn a_hint_may_be_quoted_or_commented_out() {
    let file = b"NODEIP_HINT=10.0.0.1\r\nNODEIP_HINT=\"192.0.2.1\" # rack\r\n#NODEIP_HINT=::1\r\n";
    assert_eq!(hints(file), Ok(vec![[192, 0, 2, 1].into()]));
    assert_eq!(hints(b"# rack\rNODEIP_HINT=192.0.2.1\r"), hints(file));
    assert_eq!(hints(b"NODEIP_HINT=\n"), Ok(vec![]));
}

#[test]
fn lines_that_go_on_with_too_little_indent_read_as_the_installer_reads_them() {
    let (head, _) = PLAIN.split_once("pullSecret").unwrap();
    let expected = InstallConfig::parse(PLAIN.as_bytes());
    for tail in [
        "pullSecret: '{\"auths\": {\n\"a\": \"it''s\",\n\t\"b\": \"é\"\n}}\n'\nsshKey: 'a\nb'\n",
        "pullSecret: \"{\\\"auths\\\":\n\\\"a\\\nb\\\"}\"\n",
        "pullSecret: '{\n\t\"a\": 1\n}'\n",
        "a:\n  é:\n  - b: 'one\n two\n\nthree'\n    c: d\n",
        "a:\n  b: [\none,\n  'two',\n{c:\nd}\n]\n",
        "pullSecret: {\n\"auths\": {\n\"a\": 1\n}\n}\n",
    ] {
        for text in [format!("{head}{tail}"), format!("{tail}{head}")] {
            for text in [text.replace('\n', "\r\n"), text] {
                assert_eq!(InstallConfig::parse(text.as_bytes()), expected, "{text}");
            }
        }
    }
    let listed = PLAIN.replace("[192.0.2.5]", "[\n192.0.2.5\n]");
    assert_eq!(InstallConfig::parse(listed.as_bytes()), expected);
}

#[test]
fn each_spelling_that_the_installer_takes_is_read() {
    let expected = InstallConfig::parse(PLAIN.as_bytes());
    for (ours, theirs) in [
        ("apiVIPs", "api_vips"),
        ("apiVIPs: [192.0.2.5]", "api_vip: 192.0.2.5"),
        ("ingressVIP", "ingress_vip"),
        ("ingressVIP", "ingress_vips"),
        ("apiVIPs", "apiVips"),
        ("machineNetwork", "machinenetwork"),
        ("cidr", "CIDR"),
        ("baseDomain", "basedomain"),
    ] {
        let text = PLAIN.replace(ours, theirs);
        assert_eq!(InstallConfig::parse(text.as_bytes()), expected, "{theirs}");
    }
}

#[test]
fn the_platform_is_named_only_if_we_know_it() {
    for (platform, name, runs_a_resolver) in [
        ("ovirt: {api_vip: 192.0.2.5}", Some("ovirt"), true),
        ("openstack: {}", Some("openstack"), true),
        ("vsphere: {}", Some("vsphere"), false),
        ("none: {}", Some("none"), false),
        ("SECRET: {apiVIP: 192.0.2.5}", None, false),
    ] {
        let cluster = Cluster::parse(format!("platform: {{{platform}}}").as_bytes()).unwrap();
        assert_eq!(cluster.platform, name);
        assert_eq!(cluster.runs_a_resolver_on_each_node(), runs_a_resolver);
    }
}
