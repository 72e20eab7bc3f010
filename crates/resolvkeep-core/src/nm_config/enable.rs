//! `[.config] enable=`: a boolean, or a list of predicates on the version and the environment.

use std::cmp::Ordering;

use super::key_file;

/// What a snippet's `[.config] enable=` can ask about the NetworkManager that reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NmBuild {
    /// As on the bus, such as `1.42.4` or `1.18.8-2.el7_9`.
    /// While it is unknown, no version predicate disables a snippet.
    pub version: Option<String>,
    /// `NM_CONFIG_ENABLE_TAG` in NetworkManager's environment.
    pub enable_tag: Option<String>,
}

/// Returns true if NetworkManager reads a snippet whose `enable=` has this raw value.
pub fn holds(condition: &str, build: &NmBuild) -> bool {
    if let Some(boolean) = parse_boolean(condition) {
        return boolean;
    }
    let predicates = split_list(condition);
    let mut has_positive = false;
    let mut has_positive_match = false;
    for predicate in &predicates {
        if let Some(exception) = strip_tag(predicate, "except:") {
            if evaluate(exception, build) == Some(true) {
                return false;
            }
        } else {
            has_positive = true;
            has_positive_match |= evaluate(predicate, build) != Some(false);
        }
    }
    let has_only_exceptions = !predicates.is_empty() && !has_positive;
    has_positive_match || has_only_exceptions
}

fn parse_boolean(word: &str) -> Option<bool> {
    match word.trim_ascii().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// Splits at `,` and `;`, and drops empty items and the whitespace around each.
/// A backslash protects a separator, and `\s` is a space that stays.
fn split_list(list: &str) -> Vec<String> {
    let mut items = Vec::new();
    let mut item = String::new();
    // The item's length without its trailing whitespace.
    let mut length = 0;
    let mut characters = list.chars();
    loop {
        let character = characters.next();
        match character {
            None | Some(',' | ';') => {
                if length > 0 {
                    items.push(item[..length].to_owned());
                }
                if character.is_none() {
                    return items;
                }
                item.clear();
            }
            Some(space) if space.is_ascii_whitespace() => {
                if !item.is_empty() {
                    item.push(space);
                }
                continue;
            }
            Some('\\') => match characters.next() {
                Some(separator @ (',' | ';')) => item.push(separator),
                None => continue,
                escaped => key_file::push_escaped(&mut item, escaped),
            },
            Some(other) => item.push(other),
        }
        length = item.len();
    }
}

/// `None` if the answer depends on a version that is unknown.
fn evaluate(predicate: &str, build: &NmBuild) -> Option<bool> {
    if let Some(tag) = strip_tag(predicate, "env:") {
        return Some(!tag.is_empty() && build.enable_tag.as_deref() == Some(tag));
    }
    let (bound, accepts): (_, fn(Ordering) -> bool) =
        if let Some(bound) = strip_tag(predicate, "nm-version:") {
            (bound, Ordering::is_eq)
        } else if let Some(bound) = strip_tag(predicate, "nm-version-min:") {
            (bound, Ordering::is_ge)
        } else if let Some(bound) = strip_tag(predicate, "nm-version-max:") {
            (bound, Ordering::is_le)
        } else {
            return Some(false);
        };
    let Some(bound) = parse_version(bound.trim_ascii()) else {
        return Some(false);
    };
    let running = running_version(build)?;
    // NetworkManager compares only the bound's last number, and wants those before it equal.
    // So `nm-version-min:1.2.6` holds for 1.2.8, and not for 1.4.0.
    let last = bound.len() - 1;
    Some(running[..last] == bound[..last] && accepts(running[last].cmp(&bound[last])))
}

impl NmBuild {
    /// Whether a reload makes it look the host's name up again while it keeps off the file. 1.42 does
    /// and 1.52 does not. Nothing but the version shows this, so for any in between we assume the worse.
    pub fn repeats_the_hostname_lookup(&self) -> bool {
        running_version(self).is_some_and(|version| version < [1, 43, 0])
    }
}

/// The version without a distribution's suffix.
fn running_version(build: &NmBuild) -> Option<[u16; 3]> {
    let version = build.version.as_deref()?;
    let mut numbers = version.split(|character: char| !character.is_ascii_digit());
    let mut next = || numbers.next()?.parse().ok();
    Some([next()?, next()?, next()?])
}

/// One to three numbers, of which only the first may pass 255.
fn parse_version(text: &str) -> Option<Vec<u16>> {
    // Rust would take a sign, and NetworkManager does not.
    if text.contains('+') {
        return None;
    }
    let numbers = text.split('.').map(|number| number.parse().ok());
    let numbers: Vec<u16> = numbers.collect::<Option<_>>()?;
    let is_in_range = numbers.iter().skip(1).all(|&number| number <= 255);
    (numbers.len() <= 3 && is_in_range).then_some(numbers)
}

/// Tags are the only part of a predicate in which case does not matter.
fn strip_tag<'a>(predicate: &'a str, tag: &str) -> Option<&'a str> {
    let (start, rest) = predicate.split_at_checked(tag.len())?;
    start.eq_ignore_ascii_case(tag).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(version: Option<&str>, tag: Option<&str>, table: &[(&str, bool)]) {
        let build = NmBuild {
            version: version.map(Into::into),
            enable_tag: tag.map(Into::into),
        };
        for &(condition, expected) in table {
            assert_eq!(holds(condition, &build), expected, "{condition:?}");
        }
    }

    #[test]
    fn a_boolean_is_the_whole_value() {
        let table = [
            ("true", true),
            ("YES ", true),
            ("On", true),
            ("1", true),
            ("False", false),
            ("no", false),
            ("off", false),
            ("0", false),
            ("", false),
            (",", false),
            ("maybe", false),
            ("*", false),
            ("true,true", false),
            ("true # why", false),
        ];
        check(None, None, &table);
    }

    #[test]
    fn only_the_last_number_of_a_bound_is_compared() {
        let table = [
            ("nm-version:1", true),
            ("nm-version:1.18", true),
            ("NM-Version: 1.18.8", true),
            ("nm-version:1.18.9", false),
            ("nm-version:1.20", false),
            ("nm-version-min:0", true),
            ("nm-version-min:2", false),
            ("nm-version-min:1.2", true),
            ("nm-version-min:1.20", false),
            ("nm-version-min:0.9", false),
            ("nm-version-min:1.18.8", true),
            ("nm-version-min:1.18.9", false),
            ("nm-version-min:1.16.0", false),
            ("nm-version-max:1.18", true),
            ("nm-version-max:1.20", true),
            ("nm-version-max:1.16", false),
            ("nm-version-max:1.18.10", true),
            ("nm-version-max:1.20.10", false),
            ("nm-version-max:1.256", false),
            ("nm-version:", false),
            ("nm-version:1.", false),
            ("nm-version:+1", false),
            ("nm-version:1.18.8.0", false),
            ("nm-version:1.18.8-2", false),
        ];
        check(Some("1.18.8"), None, &table);
        check(Some("1.18.8-2.el7_9"), None, &table);
    }

    #[test]
    fn a_list_needs_one_match_and_no_exception() {
        let table = [
            ("env:A", true),
            ("ENV:A", true),
            ("env:a", false),
            ("env: A", false),
            ("env:A\\s", false),
            ("env:A\\", true),
            ("env:B, env:A ;", true),
            ("env:B;nm-version:1.42", true),
            ("env:B\\,env:A", false),
            ("except:env:B", true),
            ("except:nonsense", true),
            ("Except:env:A", false),
            ("except:env:B,env:C", false),
            ("env:A,except:nm-version-min:1.40", false),
            ("except:nm-version-max:1.40,env:A", true),
        ];
        check(Some("1.42.4"), Some("A"), &table);
        check(None, Some("a,b c"), &[("env:a\\,b c", true)]);
        check(None, Some(""), &[("env:", false)]);
    }

    #[test]
    fn an_unknown_version_disables_nothing() {
        let table = [
            ("nm-version-max:1.20", true),
            ("except:nm-version-max:1.20", true),
            ("nm-version:1,except:nm-version:1.2", true),
            ("nm-version:one", false),
            ("env:A", false),
            ("env:A,except:nm-version:1", false),
        ];
        check(None, None, &table);
        check(Some("unknown"), None, &table);
    }
}
