//! The local resolver.

use std::{net::Ipv4Addr, path::Path, time::Instant};

use resolvkeep_core::{
    finding::{Code, Finding},
    text,
};
use resolvkeep_host::process;

use super::dns;
use crate::inspect::Survey;

/// Options of the file with which glibc gets no answer from the pin, although we do.
pub async fn harmful_options(survey: &Survey<'_>, deadline: Instant) -> Vec<Finding> {
    let harmful = |option: &str, effect: &str| {
        let source = if survey.rules.options.iter().any(|ours| ours == option) {
            "the setting `options`, and run `resolvkeep reload`"
        } else {
            "the options, where the file's text comes from"
        };
        Finding::new(
            Code::OptionHarmful,
            format!("with `options {option}`, {effect}"),
            format!("remove `{option}` from {source}"),
        )
    };
    let options = text::options(survey.text());
    let mut findings = Vec::new();
    let attempts = options
        .iter()
        .rfind(|option| option.starts_with("attempts:"));
    if attempts.is_some_and(|option| option == "attempts:0") {
        findings.push(harmful("attempts:0", "glibc asks no server"));
    }
    if options.iter().any(|option| option == "use-vc") {
        for &pin in &survey.rules.pins {
            let server = pin.into();
            let (over_udp, has_tcp) = tokio::join!(
                dns::probe(&server, deadline),
                dns::accepts_tcp(&server, deadline)
            );
            // `resolver-down` names one that does not answer at all.
            if !has_tcp && over_udp.is_a_reply() {
                let effect = format!("glibc asks only over TCP, on which {pin} does not listen");
                findings.push(harmful("use-vc", &effect));
            }
        }
    }
    findings
}

/// A healthy setup by itself, but it may be why a name is unknown.
pub fn networkmanagers_dnsmasq(survey: &Survey) -> Option<Finding> {
    if !survey.rules.pins.contains(&Ipv4Addr::LOCALHOST.into()) {
        return None;
    }
    let pid = process::all().find(|&pid| {
        process::name(pid).is_some_and(|name| name == "dnsmasq")
            && process::shares_our_network(pid)
            && process::command_line(pid)
                .is_some_and(|command| command.contains("/NetworkManager/dnsmasq.pid"))
    })?;
    let evidence = format!("NetworkManager's own dnsmasq (pid {pid}) has port 53 on 127.0.0.1");
    let place = survey
        .observation
        .nm()
        .config
        .dns
        .as_ref()
        .map_or(Path::new("NetworkManager's config"), |dns| &dns.file);
    let cure = format!(
        "unless that is your local resolver, remove `dns=dnsmasq` from {}",
        place.display()
    );
    Some(Finding::new(Code::NmDnsmasq, evidence, cure))
}
