//! Settings with which glibc asks no server, however well the servers answer us.

use resolvkeep_core::{
    finding::{Code, Finding},
    remedy::Remedy,
    text,
};
use resolvkeep_host::{file::reader::Reader, nss};

use crate::inspect::Survey;

pub fn dead_ends(survey: &Survey) -> Vec<Finding> {
    let all = [no_dns_in_nsswitch(survey), no_attempts(survey)];
    all.into_iter()
        .flatten()
        .filter(Finding::is_failure)
        .collect()
}

fn no_dns_in_nsswitch(survey: &Survey) -> Option<Finding> {
    if !survey.settings.is_system_file() {
        return None;
    }
    let has_resolved = survey.observation.surroundings.resolved.is_enabled;
    nss::hosts_order(&mut Reader::default(), has_resolved).finding()
}

pub fn no_attempts(survey: &Survey) -> Option<Finding> {
    let options = text::glibc_options(survey.text());
    let attempts = options.filter(|option| option.starts_with(b"attempts:"));
    if attempts.last()? != b"attempts:0" {
        return None;
    }
    let finding = harmful_option(survey, "attempts:0", "glibc asks no server");
    // nss-resolve does not read the file.
    if survey.observation.surroundings.resolved.is_in_nsswitch {
        Some(finding)
    } else {
        Some(finding.into_failure())
    }
}

pub fn harmful_option(survey: &Survey, option: &str, effect: &str) -> Finding {
    let evidence = format!("with `options {option}`, {effect}");
    let option = option.to_owned();
    let remedy = if survey.rules.options.contains(&option) {
        Remedy::RemoveOurOption { option }
    } else {
        Remedy::RemoveOption { option }
    };
    Finding::new(Code::OptionHarmful, evidence, remedy)
}
