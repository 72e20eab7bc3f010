//! What clap cannot derive of the help text: the groups of commands, and an example for each.

use clap::Command;

/// Each example is what follows `resolvkeep`, so its first word names the command.
struct Group {
    heading: &'static str,
    examples: &'static [&'static str],
}

const GROUPS: [Group; 4] = [
    Group {
        heading: "To look after a host",
        examples: &[
            "install --forwarder dnsmasq",
            "uninstall --dry-run",
            "status --format prometheus",
            "config --config draft.toml",
            "reload",
        ],
    },
    Group {
        heading: "When names do not resolve",
        examples: &[
            "doctor api-int.cluster.example.com",
            "trace",
            "check --resolv-conf copy.conf",
            "release",
        ],
    },
    Group {
        heading: "To install OpenShift",
        examples: &[
            "ignition bootstrap.ign -o bootstrap.ign",
            "machineconfig --role worker --install-config install-config.yaml",
            "node-ip --machine-network 192.0.2.0/24 --explain",
        ],
    },
    Group {
        heading: "For units and scripts",
        examples: &[
            "run --resolv-conf scratch.conf",
            "apply --dry-run",
            "wait --timeout 2m --resolves api-int.cluster.example.com",
            "dispatch",
        ],
    },
];

const INTRODUCTION: &str = "\
The local resolver is the DNS server on this host, 127.0.0.1 unless you name another.
\"The file\" is /etc/resolv.conf, and the other servers in it are the upstreams.";

const FURTHER_READING: &str = "\
See `resolvkeep COMMAND --help`, `man resolvkeep`, and for the config `man 5 resolvkeep`.";

pub fn with_groups_and_examples(mut program: Command) -> Command {
    let mut list = String::new();
    for group in GROUPS {
        list += &format!("{}:\n", group.heading);
        for example in group.examples {
            let name = example.split(' ').next().unwrap_or(example);
            let command = program.find_subcommand(name);
            let summary = command.and_then(Command::get_about).cloned();
            list += &format!("  {name:<14} {}\n", summary.unwrap_or_default());
            list += &format!("  {:<14}   $ resolvkeep {example}\n", "");
            program = program.mut_subcommand(name, |command| {
                command.after_help(format!("Example:\n  resolvkeep {example}"))
            });
        }
        list += "\n";
    }
    program.help_template(format!(
        "{{about}}\n\n{INTRODUCTION}\n\n{{usage-heading}} {{usage}}\n\n{list}\
         Options:\n{{options}}\n\n{FURTHER_READING}\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_one_example_that_it_accepts() {
        let program = crate::command();
        let mut shown = Vec::new();
        for example in GROUPS.iter().flat_map(|group| group.examples) {
            let words = ["resolvkeep"].into_iter().chain(example.split(' '));
            let matches = program.clone().try_get_matches_from(words).unwrap();
            shown.push(matches.subcommand_name().unwrap().to_owned());
        }
        let visible = program
            .get_subcommands()
            .filter(|command| !command.is_hide_set());
        assert_eq!(shown, Vec::from_iter(visible.map(Command::get_name)));
    }
}
