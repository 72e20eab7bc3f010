//! The Prometheus form of `status`.

use resolvkeep_lab::*;

const LINES: &[&str] = &[
    "# TYPE resolvkeep_running gauge",
    "resolvkeep_running 1",
    "# TYPE resolvkeep_in_order gauge",
    "resolvkeep_in_order 1",
    "# TYPE resolvkeep_role gauge",
    r#"resolvkeep_role{role="resolved"} 0"#,
    r#"resolvkeep_role{role="claimed"} 0"#,
    r#"resolvkeep_role{role="following"} 0"#,
    r#"resolvkeep_role{role="repairing"} 1"#,
    "# TYPE resolvkeep_nameserver gauge",
    r#"resolvkeep_nameserver{place="1",address="127.0.0.1"} 1"#,
    r#"resolvkeep_nameserver{place="2",address="192.0.2.11"} 1"#,
    "# TYPE resolvkeep_upstreams gauge",
    "resolvkeep_upstreams 2",
    "# TYPE resolvkeep_writes_total counter",
    "resolvkeep_writes_total 1",
    "# TYPE resolvkeep_repairs_total counter",
    "resolvkeep_repairs_total 1",
    "# TYPE resolvkeep_warnings gauge",
    r#"resolvkeep_warnings{code="config-rejected",severity="warning"} 1"#,
    "resolvkeep_ok 1",
    r#"resolvkeep_server_up{kind="pin",address="127.0.0.1"} 1"#,
    r#"resolvkeep_name_resolves{name="example.org"} 1"#,
];

/// Their values vary.
const MEASURED: &[&str] = &[
    "resolvkeep_checked_timestamp_seconds ",
    "resolvkeep_file_wrong_ratio ",
    r#"resolvkeep_server_response_seconds{kind="pin",address="127.0.0.1"} "#,
    r#"resolvkeep_name_lookup_seconds{name="example.org"} "#,
];

#[test]
fn each_metric_keeps_its_name_type_and_labels() {
    scenario(|_| {
        file::put(file::PATH, "nameserver 192.0.2.11\nnameserver 192.0.2.12\n");
        dns::serve_at(&[PIN]);
        let names = "must_resolve = 'example.org'";
        file::put("/etc/resolvkeep/config.d/names.toml", names);
        let daemon = Daemon::start();
        daemon.reload_with("mode = 1");
        daemon.logs("config-rejected");
        sh("rm /etc/resolvkeep/config.toml");
        daemon.warns("config-rejected");
        let metrics = until_it_passes(|| run("resolvkeep status --format prometheus")).stdout;
        for expected in LINES {
            assert!(
                metrics.lines().any(|line| line == *expected),
                "no {expected} in\n{metrics}"
            );
        }
        for start in MEASURED {
            let has_it = metrics.lines().any(|line| line.starts_with(start));
            assert!(has_it, "no {start} in\n{metrics}");
        }
    });
}
