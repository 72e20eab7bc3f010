//! `doctor` agrees with what programs really get, and its cures cure.
//!
//! [`holds_on`] is the rule. Each test is one host that it must hold on.

mod cures;
mod hosts;
mod nsswitch;
mod resolved;
mod search;

use std::{net::UdpSocket, time::Duration};

use resolvkeep_lab::{process::Ran, *};
use serde_json::Value;
use simple_dns::{Packet, RCODE, rdata::RData};

const API_ADDRESS: &str = "192.0.2.5";
const UPSTREAM_ADDRESS: &str = "203.0.113.9";
const WRONG_ADDRESS: &str = "203.0.113.66";

/// Runs a script on the host under test.
type Shell<'a> = &'a dyn Fn(&str) -> Ran;

struct Case<'a> {
    name: &'a str,
    /// What the name's owner means it to have.
    address: &'a str,
    /// The finding that explains this host, and words that it must hold.
    code: &'a str,
    words: &'a str,
}

fn glibc_gets(shell: Shell, name: &str, address: &str) -> bool {
    let listing = shell(&format!("getent ahosts {name}")).stdout;
    listing.starts_with(&format!("{address} "))
}

fn report(shell: Shell, name: &str) -> Value {
    shell(&format!("resolvkeep doctor --format json {name}")).json()
}

/// `doctor` fails exactly if glibc does not get the address, `--strict` fails either way, and the
/// finding names the cause. Gives its cure.
#[track_caller]
fn holds_on(shell: Shell, case: &Case) -> String {
    let report = report(shell, case.name);
    let findings = report["findings"].as_array().unwrap();
    crate::quiet::says_nothing_of_clusters(&report["findings"].to_string());
    assert_eq!(
        report["ok"],
        glibc_gets(shell, case.name, case.address),
        "{report:#}"
    );
    shell(&format!("resolvkeep doctor --strict {}", case.name)).exits(1, case.code);
    let finding = findings.iter().find(|finding| finding["code"] == case.code);
    let finding = finding.unwrap_or_else(|| panic!("no {} in {report:#}", case.code));
    assert!(finding.to_string().contains(case.words), "{finding}");

    for row in report["lookups"][0]["servers"].as_array().unwrap() {
        let server = row["server"].as_str().unwrap();
        let is_named = findings
            .iter()
            .any(|finding| finding["message"].to_string().contains(server));
        let has_failed = ["failed", "silent", "closed"].contains(&row["result"].as_str().unwrap());
        assert!(
            is_named || !has_failed,
            "nothing is said of {server}: {report:#}"
        );
    }
    finding["cure"].as_str().unwrap().into()
}

#[track_caller]
fn is_healthy(shell: Shell, name: &str, address: &str) {
    let passes = || {
        shell(&format!(
            "resolvkeep doctor --strict {name} && resolvkeep doctor --strict"
        ))
        .code
            == 0
    };
    let mut tries = 0;
    eventually("`doctor --strict` passes", || {
        tries += 1;
        if tries == 20 {
            eprintln!("{}", shell(&format!("resolvkeep doctor {name}")).stdout);
        }
        passes()
    });
    assert!(glibc_gets(shell, name, address));
}

/// The rule holds, and after `cure` the host is healthy. `cure` is given what `doctor` advised.
#[track_caller]
fn is_diagnosed_and_cured(shell: Shell, case: &Case, cure: impl FnOnce(&str)) {
    cure(&holds_on(shell, case));
    is_healthy(shell, case.name, case.address);
}

/// Runs the first command that a cure quotes.
#[track_caller]
fn run_quoted(shell: Shell, cure: &str) {
    let command = cure
        .split('`')
        .nth(1)
        .unwrap_or_else(|| panic!("no command in: {cure}"));
    shell(command).exits(0, "");
}

/// What a made-to-order server does with a query.
#[derive(Clone, Copy)]
enum Reply {
    Address(&'static str),
    Code(RCODE),
    /// That long, and then this.
    After(Duration, &'static Reply),
}

/// `decide` is given the name, and whether the query is for an IPv6 address.
fn serve(socket: UdpSocket, decide: impl Fn(&str, bool) -> Reply + Send + 'static) {
    std::thread::spawn(move || {
        let mut buffer = [0; 1500];
        while let Ok((size, client)) = socket.recv_from(&mut buffer) {
            let query = buffer[..size].to_vec();
            let question = Packet::parse(&query).unwrap().questions[0]
                .clone()
                .into_owned();
            let is_ipv6 = question.qtype == simple_dns::TYPE::AAAA.into();
            let reply = decide(&question.qname.to_string(), is_ipv6);
            let socket = socket.try_clone().unwrap();
            std::thread::spawn(move || socket.send_to(&bytes_of(reply, &query), client));
        }
    });
}

fn bytes_of(reply: Reply, query: &[u8]) -> Vec<u8> {
    match reply {
        Reply::Address(address) => dns::answer(
            query,
            RData::A(address.parse::<std::net::Ipv4Addr>().unwrap().into()),
        ),
        Reply::Code(code) => {
            let mut packet = Packet::parse(query).unwrap().into_reply();
            packet.set_flags(simple_dns::PacketFlag::RECURSION_AVAILABLE);
            *packet.rcode_mut() = code;
            packet.build_bytes_vec().unwrap()
        }
        Reply::After(delay, reply) => {
            std::thread::sleep(delay);
            bytes_of(*reply, query)
        }
    }
}

/// As a sound local resolver answers.
fn sound_reply(name: &str) -> Reply {
    match name {
        API_INT => Reply::Address(API_ADDRESS),
        UPSTREAM_NAME | "example.org" => Reply::Address(UPSTREAM_ADDRESS),
        _ => Reply::Code(RCODE::NameError),
    }
}
