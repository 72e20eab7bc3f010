//! The timer that writes the metrics, and the alert rules.

use resolvkeep_lab::*;

use crate::units::{boot_with_resolvkeep, holds_the_claim};

const DIRECTORY: &str = "/var/lib/prometheus/node-exporter";
const RULES: &str = include_str!("../../dist/prometheus/resolvkeep.rules.yml");

#[test]
fn the_timer_writes_from_its_sandbox_in_sickness_too_and_goes_with_an_uninstall() {
    systemd_scenario(|host| {
        let machine = boot_with_resolvkeep(host, "");
        holds_the_claim(&machine);
        let write = || machine.run("systemctl reset-failed; systemctl start resolvkeep-metrics");
        assert_ne!(write().code, 0);
        machine.journal_says("-u resolvkeep-metrics", "textfile directory is none of");

        let setting = manual::block("must-resolve").replace("registry.example.com", API_INT);
        file::put("/etc/resolvkeep/config.toml", setting);
        machine.sh(&format!(
            "resolvkeep reload; install -d -o nobody {DIRECTORY}"
        ));
        machine.sh(manual::block("enable-metrics"));
        let path = format!("{DIRECTORY}/resolvkeep.prom");
        eventually("the timer has run", || file::exists(&path));
        let comes_to_say = |sample: &str| {
            eventually(&format!("the metrics say {sample}"), || {
                write().code == 0 && file::read(&path).lines().any(|line| line == sample)
            });
        };
        comes_to_say("resolvkeep_ok 1");
        comes_to_say(&format!("resolvkeep_name_resolves{{name=\"{API_INT}\"}} 1"));
        assert_eq!(machine.sh(&format!("stat -c %a {path}")), "644");
        let metrics = file::read(&path);
        let words = RULES.split(|letter: char| !letter.is_ascii_lowercase() && letter != '_');
        for name in words.filter(|word| word.starts_with("resolvkeep_")) {
            assert!(metrics.contains(&format!("# TYPE {name} ")), "{name}");
        }

        // A reader of the old file still has all of it.
        let (reader, old) = (
            std::fs::File::open(&path).unwrap(),
            "resolvkeep_running 1\n",
        );
        machine.sh("systemctl stop resolvkeep; echo typo >> /etc/resolvkeep/config.toml");
        comes_to_say("resolvkeep_warnings{code=\"config-invalid\",severity=\"failure\"} 1");
        comes_to_say("resolvkeep_running 0");
        assert!(std::io::read_to_string(reader).unwrap().contains(old));

        machine
            .run("mkdir real; ln -s real planted; resolvkeep write-metrics planted")
            .exits(1, "cannot write the metrics in planted");

        machine.sh("resolvkeep uninstall");
        assert_eq!(
            machine.sh("find /etc/systemd /usr/local/lib /var/lib/prometheus -name '*resolvkeep*'"),
            ""
        );
        machine.unit_becomes("resolvkeep-metrics.timer", "inactive");
    });
}

#[test]
#[ignore = "promtool is large: `cargo xtask matrix` runs it"]
fn each_alert_fires_when_it_should() {
    let promtool = packages::unpacked(&["prometheus"])
        .unwrap()
        .join("bin/promtool");
    let cases = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../dist/prometheus/resolvkeep.rules.test.yml"
    );
    process::check(std::process::Command::new(promtool).args(["test", "rules", cases])).unwrap();
}
