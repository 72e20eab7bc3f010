//! Who may read and write the file: its mode, owner, ACL and SELinux label.

use crate::accounts::Accounts;

/// Anything else can make SELinux deny NetworkManager the file.
pub const SELINUX_TYPE: &str = "net_conf_t";
/// With an ACL, this bit of the mode says that its entries may grant writing.
pub const GROUP_WRITE: u32 = 0o020;
const WORLD_WRITE: u32 = 0o002;

/// A file's mode, owner, ACL and SELinux label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Access {
    /// The permission bits.
    pub mode: u32,
    /// User and group. `None` leaves a new file to whoever creates it.
    pub owner: Option<(u32, u32)>,
    /// `None` also without [`GROUP_WRITE`]: such an ACL adds nothing to a file that all may read.
    pub acl: Option<Acl>,
    /// The whole SELinux label. `None` where the file has none.
    pub label: Option<String>,
}

impl Access {
    /// For a new file.
    pub const PUBLIC: Self = Self {
        mode: 0o644,
        owner: None,
        acl: None,
        label: None,
    };

    /// What any file that we keep should have, if it has this now.
    pub fn readable_by_all(&self) -> Self {
        let mut wanted = self.clone();
        if self.mode & 0o444 != 0o444 {
            wanted.mode |= 0o644;
        }
        for entry in wanted.acl.iter_mut().flat_map(|acl| &mut acl.entries) {
            entry.permissions |= Entry::READ;
        }
        wanted
    }

    /// What the system's file should have, if it has this now. A service may own or write it, and
    /// no ordinary user may. It has a fixed label type.
    pub fn for_system_file(&self, accounts: &Accounts) -> Self {
        let mut wanted = self.readable_by_all();
        let (user, group) = self
            .owner
            .filter(|&(user, _)| accounts.is_system_user(user))
            .unwrap_or((0, 0));
        // On a file that is all root's, the bit comes from a lax umask and serves nobody.
        let group_may_write = (user, group) != (0, 0) && accounts.is_system_group(group);
        let keeps_group_write = match &mut wanted.acl {
            Some(acl) => {
                acl.keep_only_system_writers(accounts, group_may_write);
                acl.has_writer_besides_owner()
            }
            None => group_may_write,
        };
        if !keeps_group_write {
            wanted.mode &= !GROUP_WRITE;
            wanted.acl = None;
        }
        wanted.mode &= !WORLD_WRITE;
        wanted.owner = Some((user, group));
        wanted.label = self.label.as_deref().map(with_right_type);
        wanted
    }

    /// Returns true if the same users can write a file with either access.
    pub fn has_same_writers(&self, other: &Self) -> bool {
        let writers = |access: &Self| {
            let (user, group) = access.owner.unwrap_or_default();
            let writing_group = (access.mode & GROUP_WRITE != 0).then_some(group);
            (user, writing_group, access.mode & WORLD_WRITE)
        };
        writers(self) == writers(other) && self.acl == other.acl
    }
}

/// A label reads `user:role:type`, and then a level where the policy has levels.
pub fn with_right_type(label: &str) -> String {
    match label.splitn(4, ':').collect::<Vec<_>>()[..] {
        [user, role, _, level] => format!("{user}:{role}:{SELINUX_TYPE}:{level}"),
        [user, role, _] => format!("{user}:{role}:{SELINUX_TYPE}"),
        // The kernel's word for a file that has no label, such as `unlabeled` or `kernel`.
        _ => label.to_owned(),
    }
}

/// A POSIX access control list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acl {
    entries: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Entry {
    tag: u16,
    permissions: u16,
    id: u32,
}

impl Entry {
    const READ: u16 = 0o4;
    const WRITE: u16 = 0o2;

    const OWNER: u16 = 0x01;
    const NAMED_USER: u16 = 0x02;
    const OWNING_GROUP: u16 = 0x04;
    const NAMED_GROUP: u16 = 0x08;
    const MASK: u16 = 0x10;
}

impl Acl {
    /// The extended attribute that holds it.
    pub const ATTRIBUTE: &str = "system.posix_acl_access";
    const VERSION: [u8; 4] = 2_u32.to_le_bytes();

    /// From the attribute's value. `None` for a version that Linux has never had.
    pub fn parse(value: &[u8]) -> Option<Self> {
        let (entries, _) = value.strip_prefix(&Self::VERSION)?.as_chunks::<8>();
        let entry = |&[t0, t1, p0, p1, id @ ..]: &[u8; 8]| Entry {
            tag: u16::from_le_bytes([t0, t1]),
            permissions: u16::from_le_bytes([p0, p1]),
            id: u32::from_le_bytes(id),
        };
        Some(Self {
            entries: entries.iter().map(entry).collect(),
        })
    }

    /// The attribute's value.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut value = Self::VERSION.to_vec();
        for entry in &self.entries {
            value.extend(entry.tag.to_le_bytes());
            value.extend(entry.permissions.to_le_bytes());
            value.extend(entry.id.to_le_bytes());
        }
        value
    }

    fn keep_only_system_writers(&mut self, accounts: &Accounts, owning_group_may_write: bool) {
        for entry in &mut self.entries {
            let may_write = match entry.tag {
                Entry::OWNER | Entry::MASK => true,
                Entry::NAMED_USER => accounts.is_system_user(entry.id),
                Entry::OWNING_GROUP => owning_group_may_write,
                Entry::NAMED_GROUP => accounts.is_system_group(entry.id),
                _everyone_else => false,
            };
            if !may_write {
                entry.permissions &= !Entry::WRITE;
            }
        }
    }

    fn has_writer_besides_owner(&self) -> bool {
        self.entries.iter().any(|entry| {
            ![Entry::OWNER, Entry::MASK].contains(&entry.tag)
                && entry.permissions & Entry::WRITE != 0
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SERVICE: u32 = 990;
    const PERSON: u32 = 1000;

    fn access(mode: u32, user: u32, group: u32) -> Access {
        Access {
            mode,
            owner: Some((user, group)),
            ..Access::PUBLIC
        }
    }

    /// Also checks that a second correction would change nothing, or we would write for ever.
    fn for_system_file(found: &Access) -> Access {
        let accounts = Accounts::parse("", "", "");
        let wanted = found.for_system_file(&accounts);
        assert_eq!(wanted.for_system_file(&accounts), wanted);
        wanted
    }

    #[test]
    fn only_the_system_file_changes_owner_and_label() {
        let labelled = |kind, access| Access {
            label: Some(format!("unconfined_u:object_r:{kind}:s0:c1")),
            ..access
        };
        let found = labelled("etc_t", access(0o622, PERSON, 8));
        let system_file = labelled("net_conf_t", access(0o644, 0, 0));
        assert_eq!(for_system_file(&found), system_file);
        let other_file = labelled("etc_t", access(0o666, PERSON, 8));
        assert_eq!(found.readable_by_all(), other_file);
    }

    #[test]
    fn a_service_keeps_its_way_to_write_and_nobody_else_does() {
        for (mode, user, group, wanted_mode) in [
            (0o444, 0, 0, 0o444),
            (0o664, 0, 0, 0o644),
            (0o666, 0, 0, 0o644),
            (0o664, 0, PERSON, 0o644),
            (0o664, 0, SERVICE, 0o664),
            (0o600, SERVICE, 0, 0o644),
            (0o666, SERVICE, SERVICE, 0o664),
            (0o664, SERVICE, PERSON, 0o644),
        ] {
            let found = access(mode, user, group);
            let wanted = for_system_file(&found);
            assert_eq!(wanted, access(wanted_mode, user, group));
            let loses_a_writer = mode & !wanted_mode != 0;
            assert_eq!(found.has_same_writers(&wanted), !loses_a_writer);
        }
    }

    #[test]
    fn an_acl_keeps_only_the_writers_that_are_services() {
        let with_named = |named: &[(u16, u32, u16)]| {
            let entry = |&(tag, id, permissions)| Entry {
                tag,
                permissions,
                id,
            };
            let fixed = [(Entry::OWNER, !0, 6), (Entry::MASK, !0, 6)];
            let entries = fixed.iter().chain(named).map(entry).collect();
            Access {
                acl: Acl::parse(&Acl { entries }.to_bytes()),
                ..access(0o664, 0, 0)
            }
        };
        for tag in [Entry::NAMED_USER, Entry::NAMED_GROUP] {
            let both = with_named(&[(tag, SERVICE, 6), (tag, PERSON, 6)]);
            let service_alone = with_named(&[(tag, SERVICE, 6), (tag, PERSON, 4)]);
            assert_eq!(for_system_file(&both), service_alone);
            assert!(!both.has_same_writers(&service_alone));
            let person_alone = with_named(&[(tag, PERSON, 6)]);
            assert_eq!(for_system_file(&person_alone), access(0o644, 0, 0));
        }
    }
}
