//! Commands and long-running programs on the throwaway host.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
};

pub use nix::sys::signal::Signal;
use nix::{sys::signal::kill, unistd::Pid};

use crate::{eventually, sandbox};

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let code = output.status.code().unwrap_or(-1);
        Self {
            code,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn output(self) -> String {
        self.exits(0, "").stdout.trim_end().to_owned()
    }

    #[track_caller]
    pub fn exits(self, code: i32, saying: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(
            self.code == code && said.contains(saying),
            "exit code {}:\n{said}",
            self.code
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// Runs a shell script on the throwaway host.
pub fn run(script: &str) -> Ran {
    Ran::of(shell(script).current_dir(sandbox::scratch()))
}

/// Like [`run`], for a script that must succeed.
#[track_caller]
pub fn sh(script: &str) -> String {
    run(script).output()
}

pub fn shell(script: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", script]);
    command
}

pub fn check(command: &mut Command) -> anyhow::Result<()> {
    let status = command
        .status()
        .map_err(|error| anyhow::anyhow!("{command:?}: {error}"))?;
    anyhow::ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Like [`check`], and gives what the command printed.
pub fn output(command: &mut Command) -> anyhow::Result<String> {
    let ran = command
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| anyhow::anyhow!("{command:?}: {error}"))?;
    anyhow::ensure!(
        ran.status.success(),
        "{command:?} ended with {}",
        ran.status
    );
    Ok(String::from_utf8(ran.stdout)?.trim_end().to_owned())
}

/// Killed when dropped. If the test is failing by then, the end of its log is shown.
pub struct Process {
    child: Child,
    command_line: String,
    log: PathBuf,
}

impl Process {
    pub fn start(command_line: &str) -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let log = sandbox::scratch().join(format!("{}.log", COUNT.fetch_add(1, Ordering::Relaxed)));
        let file = File::create(&log).unwrap();
        let mut command = shell(&format!("exec {command_line}"));
        command
            .current_dir(sandbox::scratch())
            .stdout(file.try_clone().unwrap())
            .stderr(file);
        Self {
            child: command.spawn().unwrap(),
            command_line: command_line.into(),
            log,
        }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    #[track_caller]
    pub fn logs(&self, words: &str) {
        self.logs_after(0, words);
    }

    /// How many whole lines it has logged so far.
    pub fn lines_logged(&self) -> usize {
        self.log().matches('\n').count()
    }

    /// Like [`Self::logs`], but passes over the first `old_lines`.
    #[track_caller]
    pub fn logs_after(&self, old_lines: usize, words: &str) {
        eventually(&format!("the log says {words:?}"), || {
            let log = self.log();
            let new_lines: String = log.split_inclusive('\n').skip(old_lines).collect();
            new_lines.contains(words)
        });
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    /// Stops the process while `act` runs, as a loaded machine might.
    #[track_caller]
    pub fn paused_during(&self, act: impl FnOnce()) {
        self.signal(Signal::SIGSTOP);
        eventually("the process is stopped", || self.state() == Some('T'));
        act();
        self.signal(Signal::SIGCONT);
    }

    /// The kernel's letter for what the process is doing.
    fn state(&self) -> Option<char> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.pid())).ok()?;
        let (_pid_and_name, rest) = stat.rsplit_once(") ")?;
        rest.chars().next()
    }

    pub fn is_running(&mut self) -> bool {
        self.exit_status().is_none()
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// Waits for its end, and gives the exit code.
    #[track_caller]
    pub fn ends(&mut self) -> Option<i32> {
        eventually("the process ends", || !self.is_running());
        self.child.wait().unwrap().code()
    }

    #[track_caller]
    pub fn end_with(&mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.ends()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        let log = if std::thread::panicking() {
            self.log()
        } else {
            String::new()
        };
        if !log.is_empty() {
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(15)..].join("\n");
            eprintln!("--- {:.60}\n{tail}", self.command_line);
        }
    }
}
