//! Each limit, and inputs as large as real ones get.

use std::net::{IpAddr, Ipv6Addr};

use base64::{Engine, engine::general_purpose::STANDARD};
use ipnet::IpNet;
use resolvkeep_openshift::{
    Problem, binary,
    cluster::{InstallConfig, hints},
    ignition::{Config, Contents},
    node_ip::{Address, Condition, Details, Inputs, Listing, Question, Remembered, Route, decide},
};
use serde_json::{Value, json};

#[track_caller]
fn is_refused<T>(result: Result<T, Problem>, limit: &str) {
    let problem = result
        .err()
        .map(|problem| problem.to_string())
        .unwrap_or_default();
    assert!(problem.contains(limit), "{limit}: {problem}");
}

fn ignition_with(field: &str) -> Result<Config, Problem> {
    Config::parse(format!(r#"{{"ignition": {{"version": "3.2.0"}}, {field}}}"#).as_bytes())
}

fn read_back(contents: Value) -> Result<Option<Vec<u8>>, Problem> {
    let storage = json!({ "files": [{ "path": "/a", "contents": contents }] });
    ignition_with(&format!(r#""storage": {storage}"#))?.file("/a")
}

#[test]
fn yaml_past_a_limit_is_told_which() {
    let vips = "192.0.2.5,".repeat(3000);
    let tag_prefix = |length| format!("%TAG !a! {}\n---\n", "a".repeat(length));
    for (text, limit) in [
        ("#".repeat((16 << 20) + 1), "over 16 MiB"),
        (format!("[{}]", "a,".repeat(524_288)), "over 524288 values"),
        ("-\n".repeat(524_289), "over 524288 values"),
        (
            tag_prefix(1000) + &"- !a!b c\n".repeat(100_000),
            "or 64 MiB",
        ),
        (tag_prefix(100_000), "a directive of over 1024 bytes"),
        ("---\n".repeat(4097), "over 4096 documents"),
        ("- ".repeat(66), "nesting over 64 deep"),
        ("[".repeat(1000), "nesting over 64 deep"),
        (
            format!("platform: {{a: {{apiVIPs: [{vips}], ingressVIPs: [{vips}]}}}}"),
            "over 4096 VIPs",
        ),
        (
            format!(
                "networking: {{machineNetwork: [{}]}}",
                "10.0.0.0/8,".repeat(4097)
            ),
            "networking.machineNetwork has over 4096 entries",
        ),
    ] {
        is_refused(InstallConfig::parse(text.as_bytes()), limit);
    }
    let hint = format!("NODEIP_HINT={}", "::1,".repeat(4097));
    is_refused(hints(hint.as_bytes()), "over 4096 entries");
}

#[test]
fn a_thousand_hosts_and_a_large_bundle_fit_in_any_form() {
    let host = json!({
        "name": "worker-0.cluster.test",
        "bootMACAddress": "52:54:00:00:00:01",
        "bmc": { "address": "redfish://192.0.2.1/redfish/v1/Systems/1", "username": "admin" },
        "rootDeviceHints": { "deviceName": "/dev/disk/by-path/pci-0000:00:1f.2-ata-1" },
        "networkConfig": { "interfaces": [{ "name": "eno1", "ipv4": { "dhcp": true } }] },
    });
    let config = json!({
        "additionalTrustBundle": "MIIF+zCCA/OgAwIB+gIU/2Vy+GlmaWNhdGU=\n".repeat(100_000),
        "platform": { "baremetal": { "hosts": vec![host; 1000], "apiVIPs": ["192.0.2.5"] } },
    });
    let config_map = json!({ "data": { "install-config": config.to_string() } });
    for form in [config, config_map] {
        assert_eq!(
            InstallConfig::parse(form.to_string().as_bytes())
                .unwrap()
                .vips
                .len(),
            1
        );
    }
}

#[test]
fn one_anchor_may_serve_thousands_of_hosts() {
    let hosts = "- {<<: *host, name: a}\n".repeat(20_000);
    let text = format!("baseDomain: test\nhost: &host {{role: worker}}\nhosts:\n{hosts}");
    assert!(InstallConfig::parse(text.as_bytes()).is_ok());
}

#[test]
fn any_number_of_lines_may_go_on_at_column_0() {
    for rest in [
        "- a: 'b\nc'\n".repeat(1000),
        format!("- 'b{}'", "\nb".repeat(400_000)),
    ] {
        let text = format!("baseDomain: test\nlist:\n{rest}");
        assert!(InstallConfig::parse(text.as_bytes()).is_ok());
    }
}

#[test]
fn json_past_a_limit_is_told_which() {
    let nested = |depth| format!(r#""a": {}{}"#, "[".repeat(depth), "]".repeat(depth));
    assert!(ignition_with(&nested(126)).is_ok());
    is_refused(ignition_with(&nested(127)), "nested over 127 deep");
    let numbers = format!(r#""a": [{}1]"#, "1,".repeat(500_000));
    is_refused(ignition_with(&numbers), "over 500000 values");
}

#[test]
fn what_is_inside_a_json_string_is_not_counted() {
    assert!(ignition_with(&format!(r#""a": "\\", "b": "\"{}""#, "[,".repeat(500_000))).is_ok());
}

#[test]
fn a_file_that_we_read_from_a_config_is_small() {
    let large = vec![b'a'; (1 << 20) + 1];
    let mut config = Config::default();
    for contents in [Contents::Plain(&large), Contents::Gzipped(&large)] {
        config.put_file("/a", 0o644, &contents);
        is_refused(config.file("/a"), "the contents of /a are over 1 MiB");
    }
    config.put_file("/a", 0o644, &Contents::Gzipped(&large[1..]));
    assert_eq!(config.file("/a").unwrap().unwrap().len(), 1 << 20);

    let packed = format!(
        "data:;base64,{}",
        STANDARD.encode(&large[..(256 << 10) + 1])
    );
    is_refused(
        read_back(json!({ "source": packed, "compression": "gzip" })),
        "over 256 KiB",
    );
    let parameters = format!("data:a/b{},", ";a=1".repeat(256));
    is_refused(
        read_back(json!({ "source": parameters })),
        "media type of over 1024 bytes",
    );
}

#[test]
fn a_program_has_only_so_many_segments() {
    const HEADER: u8 = 64;
    const SEGMENT: u8 = 56;
    let program = |segments: u16| {
        let mut bytes = vec![0; usize::from(HEADER) + usize::from(SEGMENT) * usize::from(segments)];
        bytes[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
        bytes[18..20].copy_from_slice(&elf::abi::EM_X86_64.to_le_bytes());
        bytes[32] = HEADER;
        bytes[54] = SEGMENT;
        bytes[56..58].copy_from_slice(&segments.to_le_bytes());
        bytes
    };
    assert_eq!(binary::check_runs_on(&program(1024), "x86_64"), Ok(()));
    is_refused(
        binary::check_runs_on(&program(1025), "x86_64"),
        "over 1024 segments",
    );
}

#[test]
fn the_address_is_chosen_among_thousands_with_a_large_routing_table() {
    let ip = |subnet, host| IpAddr::from(Ipv6Addr::new(0x2001, 0xdb8, subnet, 0, 0, 0, 0, host));
    let address = |subnet| Address {
        net: ip(subnet, 1).into(),
        link: 2,
        label: "eth0".into(),
        condition: Condition::Usable,
    };
    let route = |subnet| Route {
        destination: IpNet::new_assert(ip(subnet, 0), 64),
        gateway: None,
        link: 2,
        metric: 100,
    };
    let listing = Listing::new(
        (0..2000)
            .map(|subnet| (address(subnet), Details::default()))
            .collect(),
        (0..60_000).map(route).collect(),
    );
    let inputs = Inputs {
        vips: (2..1000).map(|host| ip(1234, host)).collect(),
        ..Inputs::default()
    };
    let question = Question {
        inputs: &inputs,
        kubelets: &[],
        goes_to_kubelet: false,
        remembered: &Remembered::default(),
    };
    assert_eq!(
        decide(&listing, &question).choice.primary,
        Some(ip(1234, 1))
    );
}
