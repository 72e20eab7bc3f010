//! The config file that `install` and `ignition` write. A stored format.
//!
//! It is read before the admin's own files, so that a later edit of theirs counts.

use std::path::Path;

use resolvkeep_core::settings::{
    Assignment, ConfigError, Place, Settings, Value, comment_out, parse_fragment,
};
use resolvkeep_host::{
    config::{Given, install_fragment::PATH},
    file::signature::signed,
};

/// Ends a line that a flag or the old script could have given too.
const FROM_A_FILE: &str = " # from --config";

/// The settings that stay, and then the given ones. `None` if there is nothing to set.
pub fn text(existing: Option<&[u8]>, given: &Given) -> Result<Option<String>, ConfigError> {
    let existing = existing.unwrap_or_default();
    let mut saved = parse(existing)?;
    let mut from_file = marked_as_from_a_file(existing);
    if let Some(new_file) = &given.from_file {
        saved.retain(|old| needs_no_file(old) && !has_key(&from_file, &old.key));
        from_file.clone_from(new_file);
    }
    from_file.retain(|setting| needs_no_file(setting) && !has_key(&given.flags, &setting.key));

    let settings = Settings::merge(saved.into_iter().chain(given.all()))?;
    let mut body = String::new();
    for line in settings.to_toml().lines() {
        let key = line.split(' ').next().unwrap_or_default();
        let mark = if has_key(&from_file, key) {
            FROM_A_FILE
        } else {
            ""
        };
        body += &format!("{line}{mark}\n");
    }
    Ok((!body.is_empty()).then(|| signed(&body)))
}

pub fn parse(text: &[u8]) -> Result<Vec<Assignment>, ConfigError> {
    parse_fragment(Path::new(PATH), text)
}

fn marked_as_from_a_file(text: &[u8]) -> Vec<Assignment> {
    let lines = text.split(|&byte| byte == b'\n');
    lines
        .filter(|line| line.ends_with(FROM_A_FILE.as_bytes()))
        .flat_map(|line| parse(line).unwrap_or_default())
        .collect()
}

/// Returns true if a flag or the old script can give this setting. Any other is from `--config`.
fn needs_no_file(setting: &Assignment) -> bool {
    let follow = follow_mode();
    ["nameservers", "resolv_conf"].contains(&setting.key.as_str())
        || (setting.key == follow.key && setting.value == follow.value)
}

fn has_key(assignments: &[Assignment], key: &str) -> bool {
    assignments.iter().any(|assignment| assignment.key == key)
}

/// `config.toml` with the lines commented out that would override the given settings, which are
/// the admin's later word. `None` if it has no such line, or one that sets other keys too.
pub fn make_way_in(main_file: &[u8], given: &Given) -> Option<Vec<u8>> {
    let by_hand = Settings::salvage(parse_fragment(Path::new(""), main_file).ok()?);
    let given = Settings::salvage(given.all());
    let keys: Vec<_> = by_hand.conflicts_with(&given).map(|(key, _)| key).collect();
    comment_out(main_file, &keys, "Replaced by config.d/50-install.toml: ")
}

/// Fails if `settings`, which the daemon would have, differ from a given one.
pub fn ensure_given_counts(given: &Given, settings: &Settings) -> Result<(), ConfigError> {
    let given = Settings::salvage(given.all());
    match settings.conflicts_with(&given).next() {
        None => Ok(()),
        Some((key, place)) => Err(ConfigError {
            place: place.clone(),
            problem: format!("{key}: this would override the value that you give; change it here"),
            may_pass: false,
        }),
    }
}

/// What stands in for an old script that built the file from NetworkManager's.
pub fn follow_mode() -> Assignment {
    let place = Place(resolvkeep_openshift::OLD_SCRIPT.into());
    Assignment {
        key: "mode".into(),
        value: Value::Text("follow".into()),
        place,
    }
}

#[cfg(test)]
mod tests {
    use resolvkeep_host::file::signature::is_unedited;

    use super::*;

    fn given(file: Option<&str>, flags: &str) -> Given {
        Given {
            from_file: file.map(|text| parse(text.as_bytes()).unwrap()),
            flags: parse(flags.as_bytes()).unwrap(),
        }
    }

    /// What is saved after these runs.
    fn after(runs: &[Given]) -> String {
        let mut saved: Option<String> = None;
        for run in runs {
            saved = text(saved.as_ref().map(String::as_bytes), run).unwrap();
        }
        let saved = parse(saved.unwrap_or_default().as_bytes()).unwrap();
        Settings::merge(saved).unwrap().to_toml()
    }

    #[test]
    fn an_edit_is_noticed() {
        let written = text(Some(b"keep_rotate = true"), &given(None, "mode = 'follow'"))
            .unwrap()
            .unwrap();
        assert!(written.ends_with("\nmode = \"follow\"\nkeep_rotate = true\n"));
        assert!(is_unedited(written.as_bytes()));
        assert!(!is_unedited(written.replace("follow", "repair").as_bytes()));
    }

    #[test]
    fn a_new_file_replaces_the_last_one_and_leaves_the_flags() {
        let everything = "nameservers = '::1'\nmode = 'follow'\nsearch = 'a.test'";
        let [file, empty_file] = [everything, ""].map(|text| given(Some(text), ""));
        let flag = given(None, "nameservers = '::2'");
        assert_eq!(
            after(&[file.clone(), Given::default(), empty_file.clone()]),
            ""
        );
        assert_eq!(
            after(&[file, flag, empty_file]),
            "nameservers = [\"::2\"]\n"
        );
    }

    #[test]
    fn only_the_lines_that_disagree_make_way() {
        let given = given(Some("search = 'a.test'\nnode_ip.vip = '::1'"), "");
        let main = "search = ['A.test']\n[node_ip]\n# Mine\nvip = [\n  '::2',\n]\nhint = '::3'";
        let note = "# Replaced by config.d/50-install.toml: ";
        let expected = format!(
            "search = ['A.test']\n[node_ip]\n# Mine\n{note}vip = [\n{note}  '::2',\n{note}]\nhint = '::3'"
        );
        assert_eq!(make_way_in(main.as_bytes(), &given), Some(expected.into()));
        let inseparable = b"node_ip = { vip = '::2', hint = '::3' }";
        assert_eq!(make_way_in(inseparable, &given), None);
    }
}
