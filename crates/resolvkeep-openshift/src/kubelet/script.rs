//! OpenShift 4.8 and later, where a script starts kubelet.

use super::{
    COMMENT, NO_ADDRESS, SCRIPT,
    command::{AddressFlag, Command},
    question,
};
use crate::Problem;

const VARIABLE: &str = "RESOLVKEEP_NODE_IP";
/// Release 0.1.0 wrote this, and one more line. With no address it kept kubelet from starting.
const OLD_COMMENT: &str =
    "# Added by resolvkeep. With no address yet, systemd starts this script again.\n";

/// Makes the script ask `program` for the address. One that already passes an address is left.
pub fn patch(script: &str, program: &str) -> Result<String, Problem> {
    if script.contains(COMMENT) {
        return Ok(script.to_owned());
    }
    let mut command = Command::find(script, "", SCRIPT)?;
    if let Some((above, ours)) = command.before.split_once(OLD_COMMENT) {
        let (_question, below) = ours.split_once('\n').unwrap_or_default();
        command.before = [above, below].concat();
        command.remove_flags_that_mention(VARIABLE);
    }
    if command.has_an_address() {
        return Ok(script.to_owned());
    }
    let question = question(program);
    let preamble =
        format!("{COMMENT}{VARIABLE}=\"$({question})\" ||\n    echo '{NO_ADDRESS}' >&2\n");
    let with_address = |AddressFlag { name, guess }| match guess {
        Some(guess) => format!("{name}=\"${{{VARIABLE}:-{guess}}}\""),
        None => format!("${{{VARIABLE}:+\"{name}=${VARIABLE}\"}}"),
    };
    let flags: Vec<_> = command
        .address_flags()
        .into_iter()
        .map(with_address)
        .collect();
    Ok(command.rewrite(&preamble, &flags))
}
