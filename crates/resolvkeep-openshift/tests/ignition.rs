use resolvkeep_openshift::{
    NODE_SCRIPT, OLD_SCRIPT,
    cluster::Cluster,
    ignition::{Config, Contents, Kind, Limit},
};
use serde_json::{Value, json};

#[test]
fn broken_json_is_told_its_fault_and_place_and_is_never_quoted() {
    for (json, fault) in [
        (r#"{"a": "SECRET",}"#, "trailing comma at line 1 column 16"),
        ("{\n// SECRET\n}", "key must be a string at line 2 column 1"),
        (r#"{"a": SECRET}"#, "expected value at line 1 column 7"),
        (r#"{"a": "\SECRET"}"#, "invalid escape at line 1 column 9"),
        (r#"{"a": "SECRET"#, "ends too early, at line 1 column 13"),
    ] {
        let problem = Config::parse(json.as_bytes()).err().unwrap().to_string();
        assert!(
            problem.ends_with(fault) && !problem.contains("SECRET"),
            "{problem}"
        );
    }
}

fn kind_of(others: Value, file: &str, unit: &str) -> Option<Kind> {
    let config = json!({
        "ignition": { "version": "3.2.0", "config": others },
        "storage": { "files": [{ "path": file }] },
        "systemd": { "units": [{ "name": unit, "contents": "" }] },
    });
    let config = Config::parse(config.to_string().as_bytes()).ok()?;
    Some(Kind::of(&config))
}

#[test]
fn a_pointer_is_told_by_where_it_points() {
    for (source, header, is_a_nodes) in [
        ("https://api-int.a.test:22623/config/master", "", true),
        ("https://[2001:db8::5]:22623/config/infra", "", true),
        ("http://192.0.2.5:22624/config/gpu?a=b", "", true),
        ("https://balancer.test/config/arbiter", "", true),
        ("https://hosted.test/ignition", "authorization", true),
        ("https://hosted.test/", "NodePool", true),
        ("https://files.test/bootstrap.ign", "", false),
        ("https://files.test/config/master-of-none.ign", "", false),
        ("https://files.test/bootstrap.ign", "Authorization", false),
        ("data:,%7B%7D", "", false),
    ] {
        let reference = json!({ "source": source, "httpHeaders": [{ "name": header }] });
        let kinds = [
            json!({ "merge": [reference], "replace": { "verification": {} } }),
            json!({ "replace": reference }),
        ]
        .map(|others| kind_of(others, "/etc/hostname", "a.service"));
        let expected = if is_a_nodes {
            [Kind::ClusterNode; 2]
        } else {
            [Kind::Stub, Kind::Replaced]
        };
        assert_eq!(kinds, expected.map(Some), "{source}");
    }
}

#[test]
fn any_other_config_is_told_by_its_files_and_units() {
    let (bootkube, motd) = ("bootkube.service", "/etc/motd");
    for (file, unit, kind) in [
        (motd, bootkube, Kind::Bootstrap),
        (OLD_SCRIPT, "agent.service", Kind::Bootstrap),
        (
            "/etc/ignition-machine-config-encapsulated.json",
            bootkube,
            Kind::Bootstrap,
        ),
        (motd, "agent.service", Kind::Discovery),
        (motd, "resolvkeep-discovery.service", Kind::Discovery),
        (
            "/opt/openshift/assisted-install-bootstrap",
            bootkube,
            Kind::Assisted,
        ),
        (motd, "install-to-disk.service", Kind::InPlace),
        (
            "/usr/local/bin/bootstrap-in-place.sh",
            bootkube,
            Kind::InPlace,
        ),
        (
            "/usr/local/bin/bootstrap-in-place-post-reboot.sh",
            bootkube,
            Kind::ClusterNode,
        ),
        (
            "/etc/mcs-machine-config-content.json",
            "kubelet.service",
            Kind::ClusterNode,
        ),
        (NODE_SCRIPT, "kubelet.service", Kind::ClusterNode),
        (
            motd,
            "machine-config-daemon-firstboot.service",
            Kind::ClusterNode,
        ),
        (motd, "on-prem-resolv-prepender.service", Kind::ClusterNode),
    ] {
        let admins = json!({ "merge": [{ "source": "https://files.test/users.ign" }] });
        for others in [json!({}), admins] {
            assert_eq!(kind_of(others, file, unit), Some(kind), "{file} {unit}");
        }
    }
}

#[test]
fn the_limit_goes_by_the_way_of_installing() {
    let machine = "/opt/openshift/openshift/99_openshift-cluster-api_master-machines-0.yaml";
    let secret = Some(Limit::Secret);
    for (platform, file, limit) in [
        ("{vsphere: {apiVIPs: [192.0.2.5]}}", "/a", secret),
        ("{vsphere: {apiVIP: 192.0.2.5}}", "/a", secret),
        ("{vsphere: {}}", "/a", None),
        ("{nutanix: {apiVIPs: [192.0.2.5]}}", "/a", secret),
        ("{aws: {}}", machine, secret),
        ("{aws: {}}", "/a", None),
        ("{baremetal: {apiVIPs: [192.0.2.5]}}", machine, None),
        ("{openstack: {apiVIPs: [192.0.2.5]}}", machine, None),
        ("{none: {}}", "/a", None),
        (
            "{none: {}}\nbootstrapInPlace: {}",
            "/a",
            Some(Limit::LiveIso),
        ),
        ("[", "/a", secret),
    ] {
        let mut config = Config::default();
        config.put_file(file, 0o644, &Contents::Plain(b""));
        let cluster = Cluster::parse(format!("platform: {platform}").as_bytes()).map(Some);
        assert_eq!(
            Limit::of(Kind::Bootstrap, &config, &cluster),
            limit,
            "{platform}"
        );
        assert_eq!(Limit::of(Kind::Assisted, &config, &cluster), None);
    }
}
