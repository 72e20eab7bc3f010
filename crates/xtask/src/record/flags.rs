//! The command line as a list of facts. An addition adds facts, and only a break takes one away.

use clap::{Arg, ArgAction, Command};

pub fn facts() -> Vec<String> {
    let mut program = resolvkeep::command();
    // This adds `--help`, and gives each command the global flags.
    program.build();
    let mut facts = Vec::new();
    add_command(&mut facts, "resolvkeep", &program);
    facts
}

fn add_command(facts: &mut Vec<String>, name: &str, command: &Command) {
    facts.push(name.to_owned());
    for argument in command.get_arguments() {
        for spelling in spellings(argument) {
            facts.push(format!("{name} {spelling}: {}", form(argument)));
            for detail in details(argument) {
                facts.push(format!("{name} {spelling}: {detail}"));
            }
        }
    }
    // The commands under `help` only repeat the list.
    if command.get_name() == "help" {
        return;
    }
    for inner in command.get_subcommands() {
        for word in [inner.get_name()]
            .into_iter()
            .chain(inner.get_all_aliases())
        {
            add_command(facts, &format!("{name} {word}"), inner);
        }
    }
}

fn spellings(argument: &Arg) -> Vec<String> {
    let mut spellings = Vec::new();
    if let Some(place) = argument.get_index() {
        spellings.push(format!("argument {place}"));
    }
    let aliases = argument.get_all_aliases().unwrap_or_default();
    for long in argument.get_long().into_iter().chain(aliases) {
        spellings.push(format!("--{long}"));
    }
    let aliases = argument.get_all_short_aliases().unwrap_or_default();
    for short in argument.get_short().into_iter().chain(aliases) {
        spellings.push(format!("-{short}"));
    }
    spellings
}

fn form(argument: &Arg) -> String {
    let need = if argument.is_required_set() {
        "required"
    } else {
        "optional"
    };
    let value = if argument.get_action().takes_values() {
        "a value"
    } else {
        "no value"
    };
    format!("{need}, takes {value}")
}

fn details(argument: &Arg) -> Vec<String> {
    let mut details = Vec::new();
    if matches!(argument.get_action(), ArgAction::Append | ArgAction::Count) {
        details.push("repeats".to_owned());
    }
    if argument.get_action().takes_values() {
        for value in argument.get_possible_values() {
            details.extend(
                value
                    .get_name_and_aliases()
                    .map(|word| format!("accepts {word}")),
            );
        }
        for default in argument.get_default_values() {
            details.push(format!("defaults to {}", default.display()));
        }
    }
    // An alias may repeat its name.
    details.dedup();
    details
}
