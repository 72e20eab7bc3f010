//! `apply`: one repair, with no daemon.

use std::time::Duration;

use resolvkeep_core::{
    escape::escape_path,
    finding::Finding,
    text::{self, Memory},
};

use super::{Verdict, diff::diff, print, writable_settings};
use crate::{
    host::{
        config::Sources,
        file::Found,
        state::LockError,
        writer::{Wish, Writer},
    },
    log,
    survey::Survey,
};

pub fn apply(sources: &Sources) -> anyhow::Result<Verdict> {
    let settings = writable_settings(sources)?;
    let look = || Survey::inspect(sources, &settings);
    let before = look();
    let memory = memory(sources, &before)?;
    let lock = sources.state(&settings).map(|state| state.lock());
    if let Some(Err(LockError::HeldBy(pid))) = lock {
        tracing::info!("the daemon with pid {pid} keeps the file, so we leave it to that");
        let is_right = || !look().findings().iter().any(Finding::is_failure);
        (0..20)
            .take_while(|_| !is_right())
            .for_each(|_| std::thread::sleep(Duration::from_millis(50)));
    } else if !before.is_link() {
        let mut writer = Writer::new(&settings.resolv_conf, settings.is_system_file());
        let wrote = writer.edit(|found, latest| match found {
            Found::Link { .. } => Wish::Nothing,
            _ => Wish::Text(text::pin(latest, &before.rules, &memory)),
        })?;
        writer.warnings().for_each(|warning| log::warning(&warning));
        if wrote {
            log::wrote(
                &settings.resolv_conf,
                "`apply`",
                before.text(),
                look().text(),
            );
        }
    }
    let after = look();
    let mut findings = after.findings();
    findings.extend(
        after
            .link_left_alone()
            .filter(|it| after.is_link() && !findings.contains(it)),
    );
    findings.iter().for_each(log::warning);
    Ok(Verdict::fine_if(!findings.iter().any(Finding::is_failure)))
}

pub fn dry_run(sources: &Sources) -> anyhow::Result<Verdict> {
    let settings = sources.load()?;
    let survey = Survey::inspect(sources, &settings);
    let memory = memory(sources, &survey)?;
    if let Some(link) = survey.link_left_alone().filter(|_| survey.is_link()) {
        log::warning(&link);
        return Ok(Verdict::fine_if(survey.is_in_order()));
    }
    let trusted_text = survey
        .found
        .as_ref()
        .map(Found::trusted_text)
        .unwrap_or_default();
    let pinned = text::pin(&trusted_text, &survey.rules, &memory);
    if pinned != survey.text() {
        let path = escape_path(&settings.resolv_conf);
        print(format!(
            "--- {path}\n+++ {path}\n{}",
            diff(survey.text(), &pinned)
        ))?;
    }
    Ok(Verdict::Fine)
}

/// Also refuses a path that holds nothing we may replace.
fn memory(sources: &Sources, survey: &Survey) -> Result<Memory, Finding> {
    survey.found.as_ref().map_err(Finding::clone)?;
    let state = sources.state(survey.settings);
    Ok(state
        .map(|state| state.history(&survey.rules).memory)
        .unwrap_or_default())
}
