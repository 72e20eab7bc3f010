//! `doctor`: why does this name not resolve?

use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use resolvkeep_core::{escape::escape, finding::Finding, lookup::Answer};
use serde_json::{Value, json};

use super::{
    Verdict,
    flags::{Format, host_name},
    print, print_json,
};
use crate::{
    doctor::{self, Check, Examination, Lookup},
    host::{config::Sources, node_ip, terminal::paint},
    survey::{Survey, settings_and_daemon},
};

#[derive(clap::Args)]
pub struct Args {
    /// Names to look up. On a bootstrap node the default is the cluster's api and api-int
    #[arg(value_name = "NAME", value_parser = host_name, num_args = 0..=16)]
    names: Vec<String>,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub fn doctor(sources: &Sources, args: Args) -> anyhow::Result<Verdict> {
    let deadline = Instant::now() + doctor::TIMEOUT;
    let (settings, daemon) = settings_and_daemon(sources)?;
    let mut names = args.names;
    if names.is_empty()
        && let Some(domain) = node_ip::cluster_domain(&settings.node_ip)
    {
        names = ["api", "api-int"]
            .map(|host| format!("{host}.{domain}"))
            .into();
    }
    let Examination { checks, lookups } = doctor::examine(
        &Survey::inspect(sources, &settings),
        daemon.as_ref(),
        &names,
        deadline,
    )?;
    let findings: Vec<_> = checks.iter().flat_map(|check| &check.findings).collect();
    let is_fine = !findings
        .iter()
        .any(|finding| finding.is_failure() || args.strict);
    match args.format {
        Format::Text => print(
            checks
                .iter()
                .map(check_text)
                .chain(lookups.iter().map(lookup_text))
                .collect::<String>(),
        )?,
        Format::Json => print_json(&json!({
            "ok": is_fine,
            "checks": checks.iter().map(|check| json!({ "subject": check.subject, "ok": check.findings.is_empty() })).collect::<Value>(),
            "findings": findings,
            "lookups": lookups.iter().map(lookup_json).collect::<Value>(),
        }))?,
    }
    Ok(Verdict::fine_if(is_fine))
}

fn check_text(check: &Check) -> String {
    if check.findings.is_empty() {
        return format!("{}   {}\n", paint(AnsiColor::Green, "ok"), check.subject);
    }
    let finding_text = |finding: &Finding| {
        let tag = if finding.is_failure() {
            paint(AnsiColor::Red, "FAIL")
        } else {
            paint(AnsiColor::Yellow, "warn")
        };
        format!(
            "{tag} {}: {}\n     Cure: {}\n",
            finding.code.name(),
            finding.message,
            finding.cure
        )
    };
    check.findings.iter().map(finding_text).collect()
}

fn lookup_text(lookup: &Lookup) -> String {
    let mut rows: Vec<_> = (lookup.rows.iter())
        .map(|row| {
            let turn = ["first", "second", "third"].get(row.reply.turn.unwrap_or(usize::MAX));
            let as_name =
                Some(&row.asked).filter(|&asked| asked != lookup.name.trim_end_matches('.'));
            let answer = as_name.map_or(row.reply.answer.to_string(), |asked| {
                format!("{}, as {asked}", row.reply.answer)
            });
            (
                format!("{} ({})", row.reply.server, turn.unwrap_or(&"never asked")),
                answer,
                row.time,
            )
        })
        .collect();
    rows.extend(lookup.system.iter().map(|(answer, time)| {
        let answer = if *answer == Answer::NoSuchName {
            "no such host".into()
        } else {
            answer.to_string()
        };
        ("the system's resolver".into(), answer, *time)
    }));
    let width = rows.iter().map(|row| row.0.len()).max().unwrap_or(0);
    let line = |(who, answer, time): (String, String, _)| {
        format!(
            "  {who:<width$}  {:>7.1} ms  {}\n",
            milliseconds(time),
            escape(answer)
        )
    };
    let untried = lookup
        .untried
        .iter()
        .map(|what| format!("  not tried: {}\n", escape(what)));
    let lines: String = rows.into_iter().map(line).chain(untried).collect();
    format!("\n{}\n{lines}", lookup.name)
}

fn lookup_json(lookup: &Lookup) -> Value {
    let servers = lookup.rows.iter().map(|row| {
        let mut entry = answer_json(&row.reply.answer, row.time);
        entry["server"] = row.reply.server.to_string().into();
        entry["place"] = row.reply.turn.map(|turn| turn + 1).into();
        entry["asked"] = row.asked.clone().into();
        entry
    });
    let system = lookup
        .system
        .as_ref()
        .map(|(answer, time)| answer_json(answer, *time));
    json!({
        "name": lookup.name,
        "servers": servers.collect::<Value>(),
        "system": system,
        "untried": lookup.untried,
    })
}

fn answer_json(answer: &Answer, time: Duration) -> Value {
    let (result, addresses) = match answer {
        Answer::Addresses(addresses) => ("answer", &addresses[..]),
        Answer::NoAddress => ("no-address", &[][..]),
        Answer::NoSuchName => ("nxdomain", &[][..]),
        Answer::Refused => ("refused", &[][..]),
        Answer::Failed(_) => ("failed", &[][..]),
        Answer::Closed => ("closed", &[][..]),
        Answer::Silent => ("silent", &[][..]),
    };
    json!({ "result": result, "addresses": addresses, "milliseconds": milliseconds(time) })
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
