//! Telling a service's user and group from a person's.
//!
//! A static binary cannot ask NSS, so this goes by the files. What they do not list is a person.

use std::collections::BTreeSet;

/// Where `useradd` starts, unless `login.defs` says otherwise.
const FIRST_ORDINARY_ID: u32 = 1000;
/// Every distribution has this low id for `users`, whose members a directory server may hold.
const USERS_GROUP: u32 = 100;

/// What the host's account files say of its user and group ids.
#[derive(Debug)]
pub struct Accounts {
    first_ordinary_user: u32,
    first_ordinary_group: u32,
    groups_with_people: BTreeSet<u32>,
}

impl Accounts {
    /// From the texts of `/etc/login.defs`, `/etc/passwd` and `/etc/group`. Any may be empty.
    pub fn parse(login_defs: &str, passwd: &str, group: &str) -> Self {
        let first_ordinary_user = first_ordinary_id(login_defs, "UID_MIN");
        let mut groups_with_people = BTreeSet::from([USERS_GROUP]);
        let mut system_users = BTreeSet::new();
        for (name, user, primary_group) in passwd.lines().filter_map(record) {
            if user < first_ordinary_user {
                system_users.insert(name);
            } else {
                groups_with_people.extend(primary_group.parse::<u32>());
            }
        }
        for (_, id, members) in group.lines().filter_map(record) {
            let is_person = |name: &str| !name.is_empty() && !system_users.contains(name);
            if members.split(',').any(is_person) {
                groups_with_people.insert(id);
            }
        }
        Self {
            first_ordinary_user,
            first_ordinary_group: first_ordinary_id(login_defs, "GID_MIN"),
            groups_with_people,
        }
    }

    /// Returns true for root, and for a service's user.
    pub fn is_system_user(&self, user: u32) -> bool {
        user < self.first_ordinary_user
    }

    /// Returns true for a group in the system's range that has only system users in it.
    pub fn is_system_group(&self, group: u32) -> bool {
        group < self.first_ordinary_group && !self.groups_with_people.contains(&group)
    }
}

/// The last line that sets the key wins. Root is never ordinary.
fn first_ordinary_id(login_defs: &str, key: &str) -> u32 {
    let value = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [name, value, ..] if name == key => value.parse::<u32>().ok(),
        _ => None,
    };
    let configured = login_defs.lines().rev().find_map(value);
    configured.unwrap_or(FIRST_ORDINARY_ID).max(1)
}

/// The name, the id and the fourth field, which `passwd` and `group` have in the same places.
fn record(line: &str) -> Option<(&str, u32, &str)> {
    match line.split(':').collect::<Vec<_>>()[..] {
        [name, _password, id, fourth, ..] => Some((name, id.parse().ok()?, fourth)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn login_defs_says_where_people_begin() {
        for (login_defs, first) in [
            ("", 1000),
            ("#UID_MIN 5\nSYS_UID_MIN 201\nUID_MIN many\n", 1000),
            ("UID_MIN 2000\nUID_MIN\t\t 500\n", 500),
            ("UID_MIN 0\n", 1),
        ] {
            let accounts = Accounts::parse(login_defs, "", "");
            assert!(accounts.is_system_user(first - 1), "{login_defs}");
            assert!(!accounts.is_system_user(first), "{login_defs}");
        }
    }

    #[test]
    fn a_group_with_a_person_in_it_is_no_system_group() {
        let passwd = "dns:x:990:990::/:/bin/false\nann:x:1000:50::/home/ann:/bin/sh\n+\n";
        let group = "dns:x:990:\nnet:x:991:dns\nwheel:x:10:dns,ann\nldap:x:11:bob\n";
        let accounts = Accounts::parse("", passwd, group);
        for group in [990, 991, 992] {
            assert!(accounts.is_system_group(group), "{group}");
        }
        for group in [10, 11, 50, USERS_GROUP, 1000] {
            assert!(!accounts.is_system_group(group), "{group}");
        }
    }
}
