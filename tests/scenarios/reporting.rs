//! What `status` and `doctor` report of a broken config, and of what an admin has accepted.

use resolvkeep_lab::*;

const CONFIG: &str = "/etc/resolvkeep/config.toml";

#[test]
fn with_a_typo_in_the_config_the_daemon_and_the_file_are_still_reported() {
    scenario(|host| {
        host.boot();
        file::put(CONFIG, "nameservers = ['127.0.0.2']");
        let daemon = Daemon::claiming();
        for typo in [
            "nameservers = [127.0.0.2]",
            "nameservers = ['127.0.0.2']\nmod = 'auto'",
        ] {
            file::put(CONFIG, typo);
            run("resolvkeep status --format prometheus")
                .exits(78, "\nresolvkeep_running 1\n")
                .exits(78, "\nresolvkeep_in_order 1\n")
                .exits(78, "\nresolvkeep_warnings{code=\"config-invalid\"} 1\n")
                .exits(78, "error: /etc/resolvkeep/config.toml:");
            run("resolvkeep status").exits(78, "claimed");
            let report = run("resolvkeep doctor --format json").exits(78, "").json();
            assert_eq!(report["ok"], false);
            assert_eq!(report["findings"][0]["code"], "config-invalid");
            run("resolvkeep doctor").exits(78, "ok   the file\nok   the daemon\n");
        }
        daemon.stop();
        let status = run("resolvkeep status --format json").exits(78, "").json();
        assert!(
            status["running"] == false && status["in_order"] == false,
            "{status}"
        );
        assert_eq!(status["pins"][0], "127.0.0.2");
    });
}
