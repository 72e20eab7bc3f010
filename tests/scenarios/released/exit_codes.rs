//! Exit codes, on which units and scripts act.

use resolvkeep_lab::*;

#[track_caller]
fn each_exits(code: i32, commands: &[&str]) {
    for command in commands {
        // A daemon that wrongly starts must fail the test, and not hang it.
        let ran = run(&format!("timeout 60 resolvkeep {command}"));
        assert_eq!(ran.code, code, "{command}: {ran:?}");
    }
}

#[test]
fn each_outcome_keeps_its_exit_code() {
    scenario(|_| {
        file::put(file::PATH, "nameserver 192.0.2.11\n");
        each_exits(
            0,
            &[
                "--help",
                "--version",
                "config",
                "release",
                "ignition --no-binary",
            ],
        );
        each_exits(
            1,
            &[
                "check",
                "status",
                "doctor",
                "wait --timeout 0",
                "node-ip",
                "after-stop",
            ],
        );
        each_exits(
            1,
            &[
                "install --root /missing",
                "uninstall --root /missing",
                "ignition /missing",
            ],
        );
        each_exits(
            2,
            &[
                "",
                "no-such-command",
                "check --no-such-flag",
                "status --format none",
            ],
        );
        each_exits(
            78,
            &["config --nameserver 0.0.0.0", "config --config /missing"],
        );
        each_exits(0, &["apply --dry-run", "apply", "check"]);

        dns::serve_at(&[PIN]);
        let daemon = Daemon::start();
        daemon.takes_role("repairing");
        each_exits(0, &["wait --timeout 30"]);
        until_it_passes(|| run("resolvkeep status"));
        until_it_passes(|| run("resolvkeep doctor"));
        // The resolver needs no upstream, so the one that is out of reach is only a warning.
        each_exits(1, &["doctor --strict", "run", "release"]);
        daemon.stop();

        file::put("/etc/resolvkeep/config.toml", "no_such_key = 1");
        each_exits(
            78,
            &["run", "dispatch", "apply", "check", "config", "status"],
        );
    });
}
