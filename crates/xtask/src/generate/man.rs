//! The man pages. Their prose is in the templates beside this file.

use clap::Command;
use clap_mangen::Man;
use resolvkeep::MESSAGE_IDS;

use super::{commands::EXIT_CODES, markdown::plain, settings};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub const CONFIG_PAGE_ALIAS: &str = ".so man5/resolvkeep.5\n";

/// One page for all the commands.
pub fn command_page() -> anyhow::Result<String> {
    let program = resolvkeep::command();
    let mut commands = String::new();
    for command in program.get_subcommands() {
        if !command.is_hide_set() {
            commands += &command_section(command)?;
        }
    }
    Ok(include_str!("resolvkeep.8.in")
        .replace("@VERSION@", VERSION)
        .replace("@OPTIONS@\n", &options(&program)?)
        .replace("@COMMANDS@\n", &commands)
        .replace("@EXIT_CODES@\n", &tagged_paragraphs(&EXIT_CODES))
        .replace("@MESSAGE_IDS@\n", &tagged_paragraphs(MESSAGE_IDS)))
}

fn command_section(command: &Command) -> anyhow::Result<String> {
    let mut command = command.clone().disable_help_flag(true);
    let usage = command.render_usage().to_string();
    let usage = roff(usage.trim_start_matches("Usage: "));
    let about = roff(&command.get_about().cloned().unwrap_or_default().to_string());
    let example = command.get_after_help().cloned().unwrap_or_default();
    let example = roff(example.to_string().trim_start_matches("Example:").trim());
    let options = options(&command)?;
    Ok(format!(
        ".SS {usage}\n{about}.\n{options}.PP\nExample: \\fB{example}\\fR\n"
    ))
}

/// The list of options, without the headings that clap_mangen gives it.
fn options(command: &Command) -> anyhow::Result<String> {
    let mut section = Vec::new();
    Man::new(command.clone()).render_options_section(&mut section)?;
    let section = String::from_utf8(section)?;
    let after_the_preamble = section
        .split_inclusive('\n')
        .skip_while(|line| !line.starts_with(".SH"));
    Ok(after_the_preamble
        .filter(|line| !line.starts_with(".SH"))
        .collect())
}

pub fn config_page() -> anyhow::Result<String> {
    let key = |entry: &settings::Entry| {
        let assignment = format!("{} = {}", entry.name, entry.value);
        tagged_paragraph(&assignment, &entry.meaning())
    };
    let keys: String = settings::entries()?.iter().map(key).collect();
    Ok(include_str!("resolvkeep.5.in")
        .replace("@VERSION@", VERSION)
        .replace("@KEYS@\n", &keys)
        .replace("@OPTIONS@", &roff(&plain(&settings::resolver_options()))))
}

fn tagged_paragraphs(items: &[(&str, &str)]) -> String {
    let paragraph = |(tag, text): &(&str, &str)| tagged_paragraph(tag, &plain(text.trim()));
    items.iter().map(paragraph).collect()
}

fn tagged_paragraph(tag: &str, text: &str) -> String {
    format!(".TP\n\\fB{}\\fR\n\\&{}\n", roff(tag), roff(text))
}

fn roff(text: &str) -> String {
    text.replace('\\', "\\e").replace('-', "\\-")
}
