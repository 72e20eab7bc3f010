//! OpenShift 4.6 and 4.7, where kubelet's flags are in its unit.

use super::{COMMENT, NO_ADDRESS, UNIT, command::Command, question};
use crate::Problem;

const VARIABLE: &str = "RESOLVKEEP_KUBELET_FLAGS";
/// systemd reads it anew for each command of the unit, and it beats `Environment=`.
const ENVIRONMENT_FILE: &str = "/run/resolvkeep-kubelet.env";

/// Makes the unit ask `program` for the address. One that already passes an address is left.
pub fn patch_unit(unit: &str, program: &str) -> Result<String, Problem> {
    // systemd takes CRLF for a line end, unlike a shell.
    let with_lf = unit.replace("\r\n", "\n");
    if with_lf.contains(COMMENT) {
        return Ok(unit.to_owned());
    }
    let command = Command::find(&with_lf, "ExecStart=", UNIT)?;
    if command.has_an_address() {
        return Ok(unit.to_owned());
    }
    let (mut with_address, mut without) = (Vec::new(), Vec::new());
    for flag in command.address_flags() {
        with_address.push(format!("{}=$$ip", flag.name));
        without.extend(flag.guess.map(|guess| format!("{}={guess}", flag.name)));
    }
    let (with_address, without) = (with_address.join(" "), without.join(" "));
    let question = question(program);
    let preamble = format!(
        "{COMMENT}\
         Environment=\"{VARIABLE}={without}\"\n\
         EnvironmentFile=-{ENVIRONMENT_FILE}\n\
         ExecStartPre=-/bin/sh -c '\\\n  \
           ip=$$({question}) && test -n \"$$ip\" && \\\n  \
           echo \"{VARIABLE}={with_address}\" > {ENVIRONMENT_FILE} || \\\n  \
           {{ rm -f {ENVIRONMENT_FILE}; echo \"{NO_ADDRESS}\"; }}'\n"
    );
    // Without braces, systemd splits it into words, or into none.
    Ok(command.rewrite(&preamble, &[format!("${VARIABLE}")]))
}
