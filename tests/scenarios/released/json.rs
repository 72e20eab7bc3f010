//! The fields of every JSON output, with their types.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{Ipv4Addr, UdpSocket},
    time::Duration,
};

use resolvkeep_lab::*;
use serde_json::{Value, json};
use simple_dns::{Packet, RCODE, rdata::RData};

/// Each path, and all the types that it takes.
type Fields = &'static [(&'static str, &'static str)];

const STATUS: Fields = &[
    (".running", "boolean"),
    (".pid", "integer or null"),
    (".version", "null or string"),
    (".role", "null or string"),
    (".reason", "null or string"),
    (".resolv_conf", "string"),
    (".in_order", "boolean"),
    (".pins[]", "string"),
    (".nameservers[]", "string"),
    (".upstreams[]", "string"),
    (".writes", "integer"),
    (".repairs", "integer"),
    (".warnings", "array"),
    (".warnings[].code", "string"),
    (".warnings[].severity", "string"),
    (".warnings[].message", "string"),
    (".warnings[].cure", "string"),
    (".ok", "boolean"),
    (".wrong_ratio", "float or null"),
    (".servers[].address", "string"),
    (".servers[].kind", "string"),
    (".servers[].up", "boolean"),
    (".servers[].result", "string"),
    (".servers[].milliseconds", "float"),
    (".names[].name", "string"),
    (".names[].result", "string"),
    (".names[].addresses[]", "string"),
    (".names[].milliseconds", "float"),
];

const DOCTOR: Fields = &[
    (".ok", "boolean"),
    (".checks[].subject", "string"),
    (".checks[].ok", "boolean"),
    (".findings", "array"),
    (".findings[].code", "string"),
    (".findings[].severity", "string"),
    (".findings[].message", "string"),
    (".findings[].cure", "string"),
    (".lookups", "array"),
    (".lookups[].name", "string"),
    (".lookups[].untried", "array"),
    (".lookups[].servers[].server", "string"),
    (".lookups[].servers[].place", "integer or null"),
    (".lookups[].servers[].asked", "string"),
    (".lookups[].servers[].result", "string"),
    (".lookups[].servers[].addresses", "array"),
    (".lookups[].servers[].addresses[]", "string"),
    (".lookups[].servers[].milliseconds", "float"),
    (".lookups[].system", "null or object"),
    (".lookups[].system.result", "string"),
    (".lookups[].system.addresses[]", "string"),
    (".lookups[].system.milliseconds", "float"),
    (".causes[].code", "string"),
    (".causes[].subject", "string"),
    (".causes[].effects", "array"),
];

const INSTALL: Fields = &[
    (".changed", "boolean"),
    (".dry_run", "boolean"),
    (".steps", "array"),
    (".steps[]", "string"),
    (".warnings", "array"),
];

fn note_types(types: &mut BTreeMap<String, BTreeSet<&str>>, path: String, value: &Value) {
    let name = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(items) => {
            for item in items {
                note_types(types, format!("{path}[]"), item);
            }
            "array"
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                note_types(types, format!("{path}.{name}"), field);
            }
            "object"
        }
    };
    types.entry(path).or_default().insert(name);
}

/// Between them, the outputs must show every type of every field.
#[track_caller]
fn have_fields(outputs: &[Value], released: Fields) {
    let mut types = BTreeMap::new();
    for output in outputs {
        note_types(&mut types, String::new(), output);
    }
    for (path, expected) in released {
        let found = Vec::from_iter(types.remove(*path).unwrap_or_default());
        assert_eq!(found.join(" or "), *expected, "{path} in {outputs:#?}");
    }
    for output in outputs {
        for (path, _) in released {
            let steps: Vec<_> = path.split('.').skip(1).collect();
            assert!(
                is_never_left_out(output, &steps),
                "{path} is left out of {output:#}"
            );
        }
    }
}

/// A field that is null or empty is still printed.
fn is_never_left_out(value: &Value, steps: &[&str]) -> bool {
    match (value, steps) {
        (Value::Array(items), _) => items.iter().all(|item| is_never_left_out(item, steps)),
        (Value::Object(fields), [step, rest @ ..]) => {
            let field = fields.get(step.trim_end_matches("[]"));
            field.is_some_and(|field| is_never_left_out(field, rest))
        }
        _ => true,
    }
}

fn json_of(command: &str) -> Value {
    run(&format!("resolvkeep {command} --format json")).json()
}

#[test]
fn status_keeps_its_fields() {
    scenario(|_| {
        file::put(file::PATH, "nameserver 192.0.2.11\n");
        dns::serve_at(&[PIN, "192.0.2.11"]);
        file::put(
            "/etc/resolvkeep/config.toml",
            "must_resolve = 'example.org'",
        );
        let without_daemon = json_of("status");
        let _daemon = Daemon::start();
        let with_daemon = until_it_passes(|| run("resolvkeep status --format json")).json();
        have_fields(&[without_daemon, with_daemon], STATUS);
    });
}

#[test]
fn install_and_uninstall_keep_their_fields() {
    scenario(|_| {
        sh("mkdir image");
        for command in ["install --root image", "uninstall --root image"] {
            let with_work = json_of(command);
            have_fields(&[with_work, json_of(command)], INSTALL);
        }
    });
}

fn serve_code(address: &str, code: RCODE) {
    dns::serve(
        UdpSocket::bind((address, 53)).unwrap(),
        Duration::ZERO,
        move |query| {
            let mut reply = Packet::parse(query).unwrap().into_reply();
            *reply.rcode_mut() = code;
            reply.build_bytes_vec().unwrap()
        },
    );
}

#[test]
fn doctor_keeps_its_fields_and_its_words_for_results() {
    scenario(|_| {
        dns::serve(
            UdpSocket::bind((PIN, 53)).unwrap(),
            Duration::ZERO,
            |query| dns::answer(query, RData::A(Ipv4Addr::new(192, 0, 2, 5).into())),
        );
        serve_code("127.0.0.2", RCODE::NoError);
        serve_code("127.0.0.3", RCODE::NameError);
        serve_code("127.0.0.4", RCODE::Refused);
        serve_code("127.0.0.5", RCODE::ServerFailure);
        let _silent = UdpSocket::bind("127.0.0.7:53").unwrap();
        let servers: String = (1..=7)
            .map(|host| format!("nameserver 127.0.0.{host}\n"))
            .collect();
        file::put(file::PATH, servers);
        let results = json!([
            "answer",
            "no-address",
            "nxdomain",
            "refused",
            "failed",
            "closed",
            "silent"
        ]);

        // On a busy machine, an answer can miss the doctor's deadline.
        let mut full = Value::Null;
        eventually(&format!("the results are {results}"), || {
            full = json_of("doctor api.test");
            let lookup = &full["lookups"][0];
            let servers = lookup["servers"].as_array().expect("lookups[].servers");
            let found: Value = servers
                .iter()
                .map(|server| server["result"].clone())
                .collect();
            found == results && lookup["system"]["result"] == "answer"
        });
        file::put("/run/other.conf", "nameserver 127.0.0.1\n");
        let of_another_file = json_of("doctor api.test --resolv-conf /run/other.conf");
        have_fields(&[full, of_another_file, json_of("doctor")], DOCTOR);
    });
}
