//! Giving bootstrap kubelet the node's address.

use crate::Problem;

/// The script that starts kubelet on a bootstrap node.
pub const SCRIPT: &str = "/usr/local/bin/kubelet.sh";
/// These name a family and leave kubelet to guess.
const NOT_ADDRESSES: [&str; 3] = ["", "::", "0.0.0.0"];

/// Makes the script ask `program` for the address. One that already passes an address is left.
pub fn patch(script: &str, program: &str) -> Result<String, Problem> {
    let lines: Vec<_> = script.split_inclusive('\n').collect();
    let commands = lines.chunk_by(|line, _| line.ends_with("\\\n"));
    let [command] = commands
        .clone()
        .filter(|command| first_flag(command).is_some())
        .collect::<Vec<_>>()[..]
    else {
        return Err(Problem(format!(
            "{SCRIPT} is not one that we recognise: it must run /usr/bin/kubelet or \
             /usr/bin/hyperkube kubelet once, with one flag a line"
        )));
    };
    let node_ip = command
        .iter()
        .find_map(|line| flag_value(line, "--node-ip"));
    if node_ip.is_some_and(|value| !NOT_ADDRESSES.contains(&value)) {
        return Ok(script.to_owned());
    }
    let rewrite = |lines: &[&str]| {
        if lines == command {
            with_address(lines, program)
        } else {
            lines.concat()
        }
    };
    Ok(commands.map(rewrite).collect())
}

fn with_address(command: &[&str], program: &str) -> String {
    let (start, flags) = command.split_at(first_flag(command).unwrap_or_default());
    let indent = flags
        .first()
        .map_or("", |line| &line[..line.len() - line.trim_start().len()]);
    let is_guess = |line: &str, flag| {
        flag_value(line, flag).is_some_and(|value| NOT_ADDRESSES.contains(&value))
    };
    let kept = flags
        .iter()
        .filter(|line| !is_guess(line, "--node-ip") && !is_guess(line, "--address"));
    let kept: Vec<_> = kept
        .map(|line| line.trim_end().trim_end_matches('\\').trim_end())
        .collect();
    let has_address = kept
        .iter()
        .any(|line| flag_value(line, "--address").is_some());
    let ours = ["--node-ip", "--address"]
        .map(|flag| format!("{indent}{flag}=\"${{RESOLVKEEP_NODE_IP}}\""));
    let ours = ours
        .iter()
        .take(if has_address { 1 } else { 2 })
        .map(String::as_str);
    format!(
        "# Added by resolvkeep. With no address yet, systemd starts this script again.\n\
         RESOLVKEEP_NODE_IP=\"$({program} node-ip --wait 60)\" || exit 1\n{}{}\n",
        start.concat(),
        ours.chain(kept).collect::<Vec<_>>().join(" \\\n"),
    )
}

/// Where the flags begin, if these lines run kubelet in the expected form.
fn first_flag(command: &[&str]) -> Option<usize> {
    let first = command
        .iter()
        .position(|line| line.trim_start().starts_with("--"))?;
    let (start, flags) = command.split_at(first);
    let words = start.iter().flat_map(|line| line.split_whitespace());
    let words: Vec<_> = words
        .filter(|&word| word != "\\" && word != "exec")
        .collect();
    let is_kubelet = matches!(
        words[..],
        ["/usr/bin/kubelet"] | ["/usr/bin/hyperkube", "kubelet"]
    );
    (is_kubelet && flags.iter().all(|line| !line.trim_start().contains(" --"))).then_some(first)
}

fn flag_value<'a>(line: &'a str, flag: &str) -> Option<&'a str> {
    let value = line.trim().strip_prefix(flag)?.strip_prefix(['=', ' '])?;
    Some(
        value
            .trim_end_matches('\\')
            .trim()
            .trim_matches(['"', '\'']),
    )
}
