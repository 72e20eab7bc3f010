//! The outputs that the manual shows are the real ones, and its recipes work.

use resolvkeep_lab::*;

use crate::{
    installing::{RPM, boot_with_the_rpm_at_hand, built},
    units::holds_the_claim,
};

/// A script that shows each `$ ` line of the transcript, and then runs it.
pub fn as_typed(transcript: &str) -> String {
    let mut script = String::new();
    for command in transcript
        .lines()
        .filter_map(|line| line.strip_prefix("$ "))
    {
        script += &format!("cat <<'END'\n$ {command}\nEND\n{command}\n");
    }
    script
}

/// Types the transcript's commands into one shell, and gives what a terminal would show.
fn replay(transcript: &str, shell: &str) -> String {
    file::put(sandbox::scratch().join("typed"), as_typed(transcript));
    run(&format!(
        "mkdir -p -m 777 home; cd home; {shell} ../typed 2>&1"
    ))
    .stdout
}

#[test]
fn the_scratch_file_example_works_without_root() {
    scenario(|_| {
        // An ordinary user may be unable to reach the checkout.
        sh("cp --remove-destination $(realpath bin/resolvkeep) bin/resolvkeep");
        let shown = manual::block("scratch-file");
        assert_eq!(replay(shown, &format!("{AS_NOBODY} sh")), shown);
    });
}

#[test]
fn the_file_before_and_after_is_as_shown() {
    scenario(|host| {
        host.boot();
        let before = file::text();
        assert!(!dns::resolves(API_INT));
        let _daemon = Daemon::claiming();
        assert!(dns::resolves(API_INT));
        assert_eq!(manual::block("file-before"), before);
        assert_eq!(manual::block("file-after"), file::text());
    });
}

#[test]
fn doctor_on_the_original_bug_is_as_shown() {
    let without_times = |text: &str| {
        let without_time = |line: &str| match line.split_once(" ms  ") {
            Some((start, answer)) => {
                let who = start.trim_end_matches(|letter| " .0123456789".contains(letter));
                format!("{who} {answer}\n")
            }
            None => format!("{line}\n"),
        };
        text.lines().map(without_time).collect::<String>()
    };
    scenario(|host| {
        host.add_sed_script("up");
        host.boot();
        let shown = &manual::block("doctor");
        eventually("`doctor` says what the manual shows", || {
            let real = replay(shown, "sh");
            eprintln!("{real}");
            without_times(&real) == without_times(shown)
        });
    });
}

const CONFIG: &str = "/etc/resolvkeep/config.toml";

/// Each block of commands in the manual that writes to the config.
fn config_recipes() -> Vec<&'static str> {
    let blocks = manual::blocks().iter().map(|block| block.text.as_str());
    let recipes: Vec<_> = blocks
        .filter(|block| block.contains(&format!("> {CONFIG}")))
        .collect();
    assert!(recipes.contains(&manual::block("change-a-setting")));
    recipes
}

/// What a recipe's `echo 'KEY = VALUE'` lines set.
fn settings_in(recipe: &str) -> Vec<&str> {
    let echoed = recipe
        .lines()
        .filter_map(|line| line.strip_prefix("echo '"));
    let settings: Vec<_> = echoed.filter_map(|rest| rest.split('\'').next()).collect();
    assert!(!settings.is_empty(), "{recipe}");
    settings
}

#[test]
fn each_config_recipe_works_on_whatever_config_the_host_has() {
    systemd_scenario(|host| {
        let recipes = config_recipes();
        let of_0_2_0 = file::read(workspace().join("tests/released/0.2.0/config.toml"));
        let rpms_name = sh(&format!("basename {}", built("dist/*.rpm")));
        let machine = boot_with_the_rpm_at_hand(host);
        file::put("/root/0.2.0.toml", of_0_2_0);
        file::put("/root/given.toml", "search = ['given.test']\n");
        let install = manual::block("install-rpm").replacen("rpm", RPM, 1);
        machine.sh(&format!(
            "mv resolvkeep.rpm {rpms_name}\n{install}cp {CONFIG} packaged.toml"
        ));
        holds_the_claim(&machine);
        for start in [
            format!("cp packaged.toml {CONFIG}"),
            // An upgrade keeps a config that was edited.
            format!("sed 's/^#timeout/timeout/; s/^#search/search/' 0.2.0.toml > {CONFIG}"),
            "rm -r /etc/resolvkeep".into(),
            "rm -r /etc/resolvkeep; resolvkeep install --config given.toml".into(),
        ] {
            for recipe in &recipes {
                machine.sh(&start);
                machine.sh(&recipe.repeat(2));
                let status = machine.sh("cat /run/resolvkeep/status.json");
                for setting in settings_in(recipe) {
                    let as_in_json = setting.replace('"', "\\\"");
                    assert!(status.contains(&as_in_json), "after {start}: {status}");
                }
            }
        }
    });
}

/// The lab cannot load a profile, so AppArmor's parser says what the rule allows.
#[test]
#[ignore = "it fetches AppArmor: `cargo xtask matrix` runs it"]
fn the_apparmor_rule_lets_unbound_read_the_file_that_it_includes() {
    let config = manual::block("unbound-config");
    let include = config
        .lines()
        .find_map(|line| line.strip_prefix("include:"));
    let included = include.unwrap().trim().trim_matches('"');

    let profile = tempfile::NamedTempFile::new().unwrap();
    let rule = manual::block("unbound-apparmor");
    std::fs::write(&profile, format!("profile unbound {{\n{rule}}}\n")).unwrap();
    let usr = packages::unpacked(&["apparmor"]).unwrap();
    let mut parser = std::process::Command::new(usr.join("sbin/apparmor_parser"));
    parser.args([
        "--config-file=/dev/null",
        "--skip-kernel-load",
        "--skip-cache",
        "--debug",
    ]);
    process::Ran::of(parser.arg(profile.path())).exits(0, &format!("r:r\tName:\t({included})"));
}
