//! `cargo xtask generate`: the man pages, the completions, the example config and the reference pages.

mod codes;
mod commands;
mod full_report;
mod man;
mod markdown;
mod metrics;
mod settings;

use std::fs;

use clap_complete::Shell;
use resolvkeep_lab::workspace;

pub fn run() -> anyhow::Result<()> {
    for (name, text) in files()? {
        let path = workspace().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text)?;
    }
    Ok(())
}

fn files() -> anyhow::Result<Vec<(&'static str, Vec<u8>)>> {
    let completions = |shell| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut resolvkeep::command(), "resolvkeep", &mut script);
        script
    };
    Ok(vec![
        ("dist/man/resolvkeep.8", man::command_page()?.into()),
        ("dist/man/resolvkeep.5", man::config_page()?.into()),
        ("dist/man/resolvkeep.conf.5", man::CONFIG_PAGE_ALIAS.into()),
        ("dist/man/resolvkeep.toml.5", man::CONFIG_PAGE_ALIAS.into()),
        ("dist/completions/resolvkeep.bash", completions(Shell::Bash)),
        ("dist/completions/resolvkeep.fish", completions(Shell::Fish)),
        ("dist/completions/_resolvkeep", completions(Shell::Zsh)),
        ("docs/codes.md", codes::page().into()),
        ("docs/commands.md", commands::page().into()),
        ("docs/metrics.md", metrics::page()?.into()),
        ("docs/settings.md", settings::page()?.into()),
        ("dist/config.toml", settings::example_config()?.into()),
    ])
}

#[test]
fn the_generated_files_have_not_drifted() {
    for (name, text) in files().unwrap() {
        let committed = fs::read(workspace().join(name)).unwrap();
        assert!(
            committed == text,
            "{name} is out of date: run `cargo xtask generate`"
        );
    }
}
