//! Who may read the file: its mode, owner and SELinux label.

/// Anything else can make SELinux deny NetworkManager the file.
pub const SELINUX_TYPE: &str = "net_conf_t";
pub(crate) const WRITABLE_BY_OTHERS: u32 = 0o022;

/// A file's mode, owner and SELinux label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The permission bits.
    pub mode: u32,
    /// User and group. `None` leaves a new file to whoever creates it.
    pub owner: Option<(u32, u32)>,
    /// The whole SELinux label. `None` where the file has none.
    pub label: Option<String>,
}

impl Access {
    /// For a new file.
    pub const PUBLIC: Self = Self {
        mode: 0o644,
        owner: None,
        label: None,
    };

    /// What a file that has this access should have. The system's file is root's, only root may
    /// write it, and it has a fixed label type. Any other keeps its own. Both must be readable
    /// by all.
    pub fn corrected(&self, is_system_file: bool) -> Self {
        let mode = if self.mode & 0o444 == 0o444 {
            self.mode
        } else {
            self.mode | 0o644
        };
        if !is_system_file {
            return Self {
                mode,
                ..self.clone()
            };
        }
        let mode = mode & !WRITABLE_BY_OTHERS;
        let group = self
            .owner
            .filter(|&(user, _)| user == 0)
            .map_or(0, |(_, group)| group);
        Self {
            mode,
            owner: Some((0, group)),
            label: self.label.as_deref().map(with_right_type),
        }
    }
}

/// A label reads `user:role:type`, and then a level where the policy has levels.
fn with_right_type(label: &str) -> String {
    match label.splitn(4, ':').collect::<Vec<_>>()[..] {
        [user, role, _, level] => format!("{user}:{role}:{SELINUX_TYPE}:{level}"),
        [user, role, _] => format!("{user}:{role}:{SELINUX_TYPE}"),
        // The kernel's word for a file that has no label, such as `unlabeled` or `kernel`.
        _ => label.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_system_file_changes_owner_and_label() {
        let label = |kind| Some(format!("unconfined_u:object_r:{kind}:s0:c1"));
        let found = Access {
            mode: 0o600,
            owner: Some((7, 8)),
            label: label("etc_t"),
        };
        let system = Access {
            mode: 0o644,
            owner: Some((0, 0)),
            label: label("net_conf_t"),
        };
        assert_eq!(found.corrected(true), system);
        assert_eq!(system.corrected(true), system);
        assert_eq!(
            found.corrected(false),
            Access {
                mode: 0o644,
                ..found
            }
        );
    }

    #[test]
    fn a_readable_mode_is_kept_unless_others_can_write_the_system_file() {
        for (mode, as_system_file) in [(0o444, 0o444), (0o664, 0o644), (0o666, 0o644)] {
            let access = Access {
                mode,
                ..Access::PUBLIC
            };
            assert_eq!(access.corrected(true).mode, as_system_file);
            assert_eq!(access.corrected(false).mode, mode);
        }
    }
}
