//! `cargo xtask generate`: the man pages and shell completions in `dist/`.

use std::fs;

use clap_complete::Shell;
use clap_mangen::Man;
use resolvkeep_lab::workspace;

const SEE_ALSO: &str = "The manual in /usr/share/doc/resolvkeep";

pub fn run() -> anyhow::Result<()> {
    for (name, text) in files()? {
        let path = workspace().join("dist").join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text)?;
    }
    Ok(())
}

fn files() -> anyhow::Result<[(&'static str, Vec<u8>); 5]> {
    let completions = |shell| {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut resolvkeep::command(), "resolvkeep", &mut script);
        script
    };
    Ok([
        ("man/resolvkeep.8", command_page()?),
        ("man/resolvkeep.toml.5", config_page()?.into()),
        ("completions/resolvkeep.bash", completions(Shell::Bash)),
        ("completions/resolvkeep.fish", completions(Shell::Fish)),
        ("completions/_resolvkeep", completions(Shell::Zsh)),
    ])
}

/// One page for all the commands.
fn command_page() -> anyhow::Result<Vec<u8>> {
    let command = resolvkeep::command().disable_help_subcommand(true);
    let man = Man::new(command.clone()).section("8");
    let mut page = Vec::new();
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    page.extend(b".SH COMMANDS\n");
    for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        let about = subcommand
            .get_about()
            .map(ToString::to_string)
            .unwrap_or_default();
        page.extend(format!(".SS {}\n{}.\n", roff(subcommand.get_name()), roff(&about)).bytes());
        let mut options = Vec::new();
        Man::new(subcommand.clone().disable_help_flag(true))
            .render_options_section(&mut options)?;
        let options = String::from_utf8(options)?;
        page.extend(
            options
                .split_once(".SH OPTIONS\n")
                .map_or("", |it| it.1)
                .bytes(),
        );
    }
    let exit_status = "0 fine, 1 not right or failed, 2 wrong usage, 78 bad config.";
    let see_also =
        format!("resolvkeep.toml(5), resolv.conf(5), NetworkManager.conf(5).\n{SEE_ALSO}.");
    page.extend(format!(".SH EXIT STATUS\n{exit_status}\n.SH SEE ALSO\n{see_also}\n").bytes());
    Ok(page)
}

/// Made from the example config, in which each paragraph is a comment and then its key.
fn config_page() -> anyhow::Result<String> {
    let mut page = String::from(
        ".TH resolvkeep.toml 5\n.SH NAME\nresolvkeep.toml \\- the settings of resolvkeep\n\
         .SH DESCRIPTION\nNo config is needed. Later wins: /etc/resolvkeep/config.toml, then *.toml in\n\
         /etc/resolvkeep/config.d by name, then flags. Each key is shown with its default, or with an\n\
         example where it has none.\n.SH KEYS\n",
    );
    let mut comment = String::new();
    for line in fs::read_to_string(workspace().join("dist/config.toml"))?
        .lines()
        .map(roff)
    {
        if let Some(text) = line.strip_prefix("# ") {
            comment += &format!("\\&{text}\n");
        } else if let Some(key) = line.strip_prefix('#') {
            page += &format!(".TP\n\\fB{key}\\fR\n{}", std::mem::take(&mut comment));
        } else if !line.is_empty() {
            page += &format!(".SS {line}\n");
        }
    }
    Ok(page + &format!(".SH SEE ALSO\nresolvkeep(8).\n{SEE_ALSO}.\n"))
}

fn roff(text: &str) -> String {
    text.replace('\\', "\\e").replace('-', "\\-")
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
