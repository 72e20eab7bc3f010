//! The config file that `install` and `ignition` write. A stored format.

use std::path::Path;

use resolvkeep_core::settings::{Assignment, ConfigError, Place, Settings, Value, parse_fragment};

pub const PATH: &str = "/etc/resolvkeep/config.d/50-install.toml";

/// The settings that were there, and then the given ones. `None` if there is nothing to set.
pub fn text(
    existing: Option<&[u8]>,
    given: Vec<Assignment>,
) -> Result<Option<String>, ConfigError> {
    let existing = parse_fragment(Path::new(PATH), existing.unwrap_or_default())?;
    let body = Settings::merge(existing.into_iter().chain(given))?.to_toml();
    Ok((!body.is_empty()).then(|| header(body.as_bytes()) + &body))
}

/// An edited file is the admin's, and is neither rewritten nor removed.
pub fn is_unedited(bytes: &[u8]) -> bool {
    let first_line = bytes
        .iter()
        .position(|&byte| byte == b'\n')
        .map_or(0, |end| end + 1);
    let (first_line, body) = bytes.split_at(first_line);
    first_line == header(body).as_bytes()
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

fn header(body: &[u8]) -> String {
    format!(
        "# Written by resolvkeep, which leaves it alone once edited ({:08x}).\n",
        crc32fast::hash(body)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_noticed() {
        let written = text(Some(b"keep_rotate = true"), vec![follow_mode()])
            .unwrap()
            .unwrap();
        assert!(written.ends_with("\nmode = \"follow\"\nkeep_rotate = true\n"));
        assert!(is_unedited(written.as_bytes()));
        assert!(!is_unedited(written.replace("follow", "repair").as_bytes()));
    }
}
