//! Running a task again on a throwaway host, and saying why if it fails there.

use std::{
    io::{self, BufRead, BufReader},
    process::{Command, ExitStatus, Stdio},
};

use anyhow::bail;
use resolvkeep_lab::sandbox;

/// Begins the line in which a task gives the reason for its failure.
pub const ERROR: &str = "Error: ";

pub fn again_in_the_lab() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    in_the_lab(&arguments)
}

pub fn in_the_lab(arguments: &[&str]) -> anyhow::Result<()> {
    let (status, stderr) = sandbox::launch_for_at_most("1h", arguments, run_and_copy_stderr)?;
    if status.success() {
        return Ok(());
    }
    match cause_in(&stderr) {
        Some(cause) => bail!("the throwaway host failed: {cause:.300}"),
        None => bail!("the throwaway host ended with {status}"),
    }
}

/// The lab's helpers fail by panicking. From here on, a panic reads like any other error.
pub fn word_panics_as_errors() {
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or("a panic");
        let one_line = Vec::from_iter(message.split_whitespace()).join(" ");
        match panic.location() {
            Some(place) => eprintln!("{ERROR}{one_line} ({place})"),
            None => eprintln!("{ERROR}{one_line}"),
        }
    }));
}

fn run_and_copy_stderr(command: &mut Command) -> io::Result<(ExitStatus, String)> {
    let mut child = command.stderr(Stdio::piped()).spawn()?;
    let mut copy = String::new();
    if let Some(stderr) = child.stderr.take() {
        for line in BufReader::new(stderr).split(b'\n') {
            let line = format!("{}\n", String::from_utf8_lossy(&line?));
            eprint!("{line}");
            copy += &line;
        }
    }
    Ok((child.wait()?, copy))
}

/// Logs follow the task's own error. If it never began, the tool that was to start it spoke last.
fn cause_in(stderr: &str) -> Option<&str> {
    let own_error = stderr.lines().find_map(|line| line.strip_prefix(ERROR));
    own_error.or_else(|| stderr.lines().rfind(|line| !line.trim().is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cause_is_the_tasks_own_error_or_else_the_last_line() {
        for (stderr, cause) in [
            (
                "a remark\nError: no lease\n--- nmcli\nError: no such device\n",
                Some("no lease"),
            ),
            (
                "a remark\nunshare: Operation not permitted\n\n",
                Some("unshare: Operation not permitted"),
            ),
            ("\n", None),
        ] {
            assert_eq!(cause_in(stderr), cause);
        }
    }
}
