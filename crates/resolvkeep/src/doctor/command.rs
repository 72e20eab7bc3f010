//! `doctor`: why does this name not resolve?

use std::time::{Duration, Instant};

use anstyle::AnsiColor;
use resolvkeep_core::{
    escape::escape,
    finding::{Cure, Finding},
    text,
};
use resolvkeep_host::{config::ConfigSources, file::reader::Reader, net::node_ip};
use serde_json::{Value, json};

use super::{
    answers::Lookup,
    chain::{self, Fault},
    facts::Subject,
    lookup::Answer,
    observe::{Host, observe},
    servers::Part,
};
use crate::{
    console::{
        Verdict,
        flags::{Format, host_name},
        print, print_json,
        terminal::paint,
    },
    doctor,
    inspect::{Cures, EffectiveSettings, Survey},
};

#[derive(clap::Args)]
pub struct Args {
    /// Names to look up. The default is the setting must_resolve, or on a bootstrap node the cluster's api and api-int
    #[arg(value_name = "NAME", value_parser = host_name, num_args = 0..=16)]
    names: Vec<String>,
    /// Exit 1 on a warning too
    #[arg(long)]
    strict: bool,
    /// How to print it
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub fn doctor(sources: &ConfigSources, args: Args, quiet: bool) -> anyhow::Result<Verdict> {
    let deadline = Instant::now() + doctor::TIMEOUT;
    let effective = EffectiveSettings::find(sources);
    let settings = &effective.settings;
    let mut names = args.names;
    if names.is_empty() {
        names.clone_from(&settings.must_resolve);
    }
    if names.is_empty()
        && let Some(domain) = node_ip::cluster_domain(&settings.node_ip, &mut Reader::default())
    {
        names = ["api", "api-int"]
            .map(|host| format!("{host}.{domain}"))
            .into();
    }
    let (survey, daemon) = (
        Survey::inspect(sources, settings),
        effective.daemon.as_ref(),
    );
    let cures = Cures::choose(sources, &survey, daemon);
    let host = Host {
        survey: &survey,
        daemon,
        cures: &cures,
        state: sources.state(settings),
    };
    let (mut facts, mut checked) = observe(&host, &names, deadline)?;
    if let Some(finding) = effective.config_finding() {
        facts.findings.push(Subject::Config.has(finding));
        checked.insert(0, Subject::Config);
    }
    let mut faults = chain::diagnose(&facts);
    for fault in &mut faults {
        cures.improve(std::slice::from_mut(&mut fault.cause.finding));
    }

    let findings: Vec<_> = faults.iter().flat_map(Fault::findings).collect();
    let is_fine = !findings
        .iter()
        .any(|finding| finding.is_failure() || args.strict);
    let is_sound = |subject: &Subject| {
        let mut all = faults.iter().flat_map(Fault::each);
        all.all(|found| found.subject != *subject)
    };
    match args.format {
        Format::Text if quiet && is_fine => {}
        Format::Text => {
            let sound = checked.iter().filter(|subject| is_sound(subject));
            let tables = facts
                .lookups
                .iter()
                .map(|lookup| lookup_text(lookup, &survey));
            let parts = faults.iter().map(fault_text).chain(sound.map(sound_text));
            print(parts.chain(tables).collect::<String>())?
        }
        Format::Json => {
            let check_json =
                |subject: &Subject| json!({ "subject": subject.name(), "ok": is_sound(subject) });
            print_json(&json!({
                "ok": is_fine,
                "causes": faults.iter().map(fault_json).collect::<Value>(),
                "checks": checked.iter().map(check_json).collect::<Value>(),
                "findings": findings,
                "lookups": facts.lookups.iter().map(lookup_json).collect::<Value>(),
            }))?
        }
    }
    match effective.config_error {
        Some(error) => Err(error.into()),
        None => Ok(Verdict::fine_if(is_fine)),
    }
}

fn sound_text(subject: &Subject) -> String {
    format!("{}   {}\n", paint(AnsiColor::Green, "ok"), subject.name())
}

fn fault_text(Fault { cause, effects }: &Fault) -> String {
    let line = |finding: &Finding| {
        let tag = if finding.is_failure() {
            paint(AnsiColor::Red, "FAIL")
        } else {
            paint(AnsiColor::Yellow, "warn")
        };
        format!("{tag} {}: {}\n", finding.code.name(), finding.message)
    };
    let mut text = format!(
        "{}     Cure: {}\n",
        line(&cause.finding),
        cause.finding.cure
    );
    if !effects.is_empty() {
        text += "     What follows from it:\n";
    }
    for effect in effects {
        text += &format!("       {}", line(&effect.finding));
    }
    text
}

/// One line of a lookup's table.
struct Line {
    who: String,
    answer: String,
    time: Duration,
}

fn lookup_text(lookup: &Lookup, survey: &Survey) -> String {
    let mut lines = Vec::new();
    for row in &lookup.rows {
        let turn = match row.reply.turn {
            Some(0) => "first",
            Some(1) => "second",
            Some(2) => "third",
            _ if survey.asks_resolved() => "through systemd-resolved",
            _ if row.part == Part::Upstream
                && !text::servers(survey.text()).contains(&row.reply.server) =>
            {
                "behind the local resolver"
            }
            _ => "never asked",
        };
        let mut answer = row.reply.answer.to_string();
        if row.asked != lookup.name.trim_end_matches('.') {
            answer += &format!(", as {}", row.asked);
        }
        lines.push(Line {
            who: format!("{} ({turn})", row.reply.server),
            answer,
            time: row.time,
        });
    }
    if let Some((answer, time)) = &lookup.system {
        let answer = match answer {
            Answer::NoSuchName => "no such host".into(),
            other => other.to_string(),
        };
        lines.push(Line {
            who: "the system's resolver".into(),
            answer,
            time: *time,
        });
    }

    let width = lines.iter().map(|line| line.who.len()).max().unwrap_or(0);
    let mut text = format!("\n{}\n", lookup.name);
    for Line { who, answer, time } in lines {
        let (time, answer) = (milliseconds(time), escape(answer));
        text += &format!("  {who:<width$}  {time:>7.1} ms  {answer}\n");
    }
    for what in &lookup.untried {
        text += &format!("  not tried: {}\n", escape(what));
    }
    text
}

fn fault_json(fault: &Fault) -> Value {
    let mut entry = json!(fault.cause.finding);
    entry["subject"] = fault.cause.subject.name().into();
    entry["remedy"] = match &fault.cause.finding.cure {
        Cure::Remedy(remedy) => remedy.name().into(),
        Cure::Repair | Cure::Advice(_) => Value::Null,
    };
    entry["effects"] = json!(fault.findings().skip(1).collect::<Vec<_>>());
    entry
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
    let (result, addresses) = (answer.kind(), answer.addresses());
    json!({ "result": result, "addresses": addresses, "milliseconds": milliseconds(time) })
}

fn milliseconds(time: Duration) -> f64 {
    time.as_micros() as f64 / 1000.0
}
