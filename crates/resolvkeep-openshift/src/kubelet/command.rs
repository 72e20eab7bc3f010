//! Finding the command that runs kubelet, in a script or a unit.

use crate::Problem;

/// These name a family and leave kubelet to guess.
const NOT_ADDRESSES: [&str; 3] = ["", "::", "0.0.0.0"];

/// A text, split around the command.
pub struct Command<'a> {
    pub before: String,
    /// The lines that name the program.
    start: String,
    /// One a line, each with its indent and without its backslash.
    flags: Vec<&'a str>,
    after: String,
}

/// A flag that is to carry the address.
pub struct AddressFlag<'a> {
    pub name: &'static str,
    /// Its value without us, if it is given at all.
    pub guess: Option<&'a str>,
}

impl<'a> Command<'a> {
    /// `prefix` may come before the program. `name` is what a problem calls the text.
    pub fn find(text: &'a str, prefix: &str, name: &str) -> Result<Self, Problem> {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        let commands: Vec<_> = lines.chunk_by(|line, _| line.ends_with("\\\n")).collect();
        let mut found = commands
            .iter()
            .enumerate()
            .filter_map(|(index, command)| Some((index, first_flag(command, prefix)?)));
        let (Some((index, first_flag)), None) = (found.next(), found.next()) else {
            if text.contains('\r') {
                return Err(Problem(format!(
                    "{name} has carriage returns; save it with LF line ends"
                )));
            }
            return Err(Problem(format!(
                "{name} is not one that we recognise: it must run /usr/bin/kubelet or \
                 /usr/bin/hyperkube kubelet once, with one flag a line"
            )));
        };
        let (start, flags) = commands[index].split_at(first_flag);
        let bare = |line: &&'a str| line.trim_end().trim_end_matches('\\').trim_end();
        Ok(Self {
            before: commands[..index].concat().concat(),
            start: start.concat(),
            flags: flags.iter().map(bare).collect(),
            after: commands[index + 1..].concat().concat(),
        })
    }

    /// Returns true if kubelet is told its address already.
    pub fn has_an_address(&self) -> bool {
        self.value_of("--node-ip")
            .is_some_and(|value| !NOT_ADDRESSES.contains(&value))
    }

    /// `--node-ip`, and `--address` unless that names one.
    pub fn address_flags(&self) -> Vec<AddressFlag<'a>> {
        let flags = ["--node-ip", "--address"].map(|name| AddressFlag {
            name,
            guess: self.value_of(name),
        });
        let is_open = |flag: &AddressFlag| {
            flag.guess
                .is_none_or(|value| NOT_ADDRESSES.contains(&value))
        };
        flags.into_iter().filter(is_open).collect()
    }

    pub fn remove_flags_that_mention(&mut self, word: &str) {
        self.flags.retain(|line| !line.contains(word));
    }

    /// The whole text, with `preamble` above the command and `ours` in place of its address flags.
    pub fn rewrite(&self, preamble: &str, ours: &[String]) -> String {
        let first = self.flags.first().copied().unwrap_or_default();
        let indent = &first[..first.len() - first.trim_start().len()];
        let replaced = self.address_flags();
        let mut lines: Vec<_> = ours.iter().map(|flag| format!("{indent}{flag}")).collect();
        for line in &self.flags {
            if !replaced
                .iter()
                .any(|flag| value_in(line, flag.name).is_some())
            {
                lines.push(line.to_string());
            }
        }
        let Self {
            before,
            start,
            after,
            ..
        } = self;
        format!("{before}{preamble}{start}{}\n{after}", lines.join(" \\\n"))
    }

    /// kubelet goes by the last.
    fn value_of(&self, flag: &str) -> Option<&'a str> {
        self.flags
            .iter()
            .rev()
            .find_map(|line| value_in(line, flag))
    }
}

/// Where the flags begin, if these lines run kubelet in the expected form.
fn first_flag(command: &[&str], prefix: &str) -> Option<usize> {
    let first = command
        .iter()
        .position(|line| line.trim_start().starts_with("--"))?;
    let (start, flags) = command.split_at(first);
    let start = start.concat();
    let program = start.trim_start().strip_prefix(prefix)?;
    let words: Vec<_> = program
        .split_whitespace()
        .filter(|&word| word != "\\" && word != "exec")
        .collect();
    let is_kubelet = matches!(
        words[..],
        ["/usr/bin/kubelet"] | ["/usr/bin/hyperkube", "kubelet"]
    );
    (is_kubelet && flags.iter().all(|line| !line.trim_start().contains(" --"))).then_some(first)
}

fn value_in<'a>(line: &'a str, flag: &str) -> Option<&'a str> {
    let value = line.trim().strip_prefix(flag)?.strip_prefix(['=', ' '])?;
    Some(value.trim().trim_matches(['"', '\'']))
}
