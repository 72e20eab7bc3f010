//! `cargo xtask generate`: the man pages and shell completions in `dist/`.

mod man;

use std::fs;

use clap_complete::Shell;
use resolvkeep_lab::workspace;

pub fn run() -> anyhow::Result<()> {
    for (name, text) in files()? {
        let path = workspace().join("dist").join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text)?;
    }
    Ok(())
}

fn files() -> anyhow::Result<[(&'static str, Vec<u8>); 7]> {
    let completions = |shell| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut resolvkeep::command(), "resolvkeep", &mut script);
        script
    };
    Ok([
        ("man/resolvkeep.8", man::command_page()?.into()),
        ("man/resolvkeep.5", man::config_page()?.into()),
        ("man/resolvkeep.conf.5", man::CONFIG_PAGE_ALIAS.into()),
        ("man/resolvkeep.toml.5", man::CONFIG_PAGE_ALIAS.into()),
        ("completions/resolvkeep.bash", completions(Shell::Bash)),
        ("completions/resolvkeep.fish", completions(Shell::Fish)),
        ("completions/_resolvkeep", completions(Shell::Zsh)),
    ])
}

#[test]
fn the_generated_files_have_not_drifted() {
    for (name, text) in files().unwrap() {
        let committed = fs::read(workspace().join("dist").join(name)).unwrap();
        assert!(
            committed == text,
            "dist/{name} is out of date: run `cargo xtask generate`"
        );
    }
}
