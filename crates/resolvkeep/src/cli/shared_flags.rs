//! The flags that several commands have. Each takes only those that it acts on.

use std::{ffi::OsString, io, path::PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use resolvkeep_host::config::ConfigSources;

use crate::console::flags::{list_flag, path_flag};

const CONFIG: &str = "config";
const RESOLV_CONF: &str = "resolv-conf";
const NAMESERVER: &str = "nameserver";
const STATE_DIR: &str = "state-dir";

/// A command that is not named here takes none.
fn taken_by(command: &str) -> &'static [&'static str] {
    match command {
        "run" | "apply" | "check" | "release" | "status" | "doctor" | "wait" | "dispatch"
        | "after-stop" | "fallback" => &[CONFIG, RESOLV_CONF, NAMESERVER, STATE_DIR],
        "config" | "install" | "ignition" | "machineconfig" => &[CONFIG, RESOLV_CONF, NAMESERVER],
        "node-ip" => &[CONFIG, RESOLV_CONF, STATE_DIR],
        "trace" => &[CONFIG, RESOLV_CONF],
        "reload" | "uninstall" | "is-keeping" => &[STATE_DIR],
        _ => &[],
    }
}

fn definitions() -> [Arg; 4] {
    let flag = |name, value| Arg::new(name).long(name).value_name(value);
    let path = |name, value| flag(name, value).value_parser(value_parser!(PathBuf));
    [
        path(CONFIG, "FILE").help("Read this config file, in place of those in /etc/resolvkeep"),
        path(RESOLV_CONF, "FILE").help(
            "Work on this file, in place of /etc/resolv.conf, and leave NetworkManager alone",
        ),
        flag(NAMESERVER, "ADDRESS").action(ArgAction::Append).help(
            "The local resolver's address, in place of 127.0.0.1, or node-ip for the host's own. \
             May be given twice",
        ),
        path(STATE_DIR, "DIR").help("Keep state here, in place of /run/resolvkeep"),
    ]
}

/// The program itself gets them all, since they may also stand before the command.
pub fn add_to(program: Command) -> Command {
    program
        .args(definitions().map(|flag| flag.hide(true)))
        .mut_subcommands(|command| {
            let taken = taken_by(command.get_name());
            let flags = definitions().into_iter();
            let flags = flags.filter(|flag| taken.contains(&flag.get_id().as_str()));
            command.args(flags.map(|flag| flag.help_heading("Settings")))
        })
}

/// Moves the command to the front, so that its own rules judge every flag. `words` begin with the
/// program's name.
pub fn put_command_first(words: &mut [OsString], command: &str) {
    let takes_a_value = |word: &OsString| {
        let is_spelled = |flag: &Arg| *word == *format!("--{}", flag.get_id());
        definitions().iter().any(is_spelled)
    };
    let words_before = words
        .iter()
        .zip(words.iter().skip(1))
        .position(|(before, word)| word == command && !takes_a_value(before));
    if let Some(moved) = words_before.and_then(|count| words.get_mut(1..=count + 1)) {
        moved.rotate_right(1);
    }
}

/// `of_the_command` are a command's own matches.
pub fn sources(of_the_command: &ArgMatches) -> io::Result<ConfigSources> {
    // Asking for a flag that the command lacks is an error.
    let path = |name| of_the_command.try_get_one::<PathBuf>(name).ok()?.cloned();
    let nameservers = of_the_command.try_get_many(NAMESERVER).ok().flatten();
    let nameservers: Vec<String> = nameservers.into_iter().flatten().cloned().collect();
    let flags = [
        path_flag("--resolv-conf", "resolv_conf", &path(RESOLV_CONF))?,
        list_flag("--nameserver", "nameservers", &nameservers),
    ];
    Ok(ConfigSources {
        file: path(CONFIG),
        flags: flags.into_iter().flatten().collect(),
        state_dir: path(STATE_DIR).map(std::path::absolute).transpose()?,
        ..ConfigSources::default()
    })
}
