//! The page of commands. Each meaning is the command's line of `--help`.

use clap::Command;

use super::markdown::{code, row};

pub const EXIT_CODES: [(&str, &str); 4] = [
    ("0", "Fine"),
    ("1", "It failed, or found a fault"),
    ("2", "Wrong usage"),
    ("78", "A bad setting"),
];

pub fn page() -> String {
    let program = resolvkeep::command();
    let commands = program.get_subcommands();
    let shown = commands.filter(|command| !command.is_hide_set());
    let rows: String = shown.map(command_row).collect();
    let exit_codes = EXIT_CODES.map(|(number, meaning)| row(&[number, meaning]));
    include_str!("commands.md.in")
        .replace("@ROWS@\n", &rows)
        .replace("@EXIT_CODES@\n", &exit_codes.concat())
}

fn command_row(command: &Command) -> String {
    let about = command.get_about().cloned().unwrap_or_default();
    // The flags that many commands share have a heading of their own in the help.
    let arguments = command.get_arguments();
    let own = arguments.filter(|flag| !flag.is_hide_set() && flag.get_help_heading().is_none());
    let flags = own.filter_map(|flag| Some(format!(" `--{}`", flag.get_long()?)));
    let name_and_flags = format!(
        "**{}**{}",
        code(command.get_name()),
        String::from_iter(flags)
    );
    row(&[&name_and_flags, &about.to_string()])
}

/// Their meanings are written by hand, in the template.
#[test]
fn the_page_names_every_json_field_of_status() {
    let page = page();
    let mut objects = vec![serde_json::to_value(super::full_report::full_report()).unwrap()];
    while let Some(object) = objects.pop() {
        for (name, value) in object.as_object().unwrap() {
            assert!(page.contains(&code(name)), "commands.md.in lacks {name}");
            objects.extend(value.get(0).filter(|item| item.is_object()).cloned());
        }
    }
}
