//! The names that glibc tries for one that a program gives it.

use resolvkeep_core::{settings::parse_domain, text};

/// How many search domains we try. Since 2.26 glibc tries them all, and Kubernetes allows 32.
pub const MOST_SEARCHED: usize = 256;
const MOST_NDOTS: usize = 15;
/// kubelet gives every pod this.
const PODS_NDOTS: usize = 5;

/// What glibc goes by besides the file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Environment {
    /// With no search line, its domain is searched.
    pub host_name: String,
    /// `LOCALDOMAIN`, which replaces the search line.
    pub local_domain: Option<String>,
    /// `RES_OPTIONS`, which add to the file's options.
    pub options: String,
}

/// The domains that glibc searches, and the options that say when.
#[derive(Clone, Debug)]
pub struct SearchList {
    domains: Vec<String>,
    is_cut: bool,
    ndots: usize,
    tries_single_labels: bool,
}

/// A name to ask for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// With no final dot.
    pub name: String,
    /// The search domain that was added to it, if any.
    pub domain: Option<String>,
}

impl SearchList {
    /// It keeps the first [`MOST_SEARCHED`] domains.
    pub fn read(resolv_conf: &[u8], environment: &Environment) -> Self {
        let words = |text: &str| {
            text.split_whitespace()
                .map(String::from)
                .collect::<Vec<_>>()
        };
        let mut domains: Vec<_> = text::glibc_domains(resolv_conf)
            .take(MOST_SEARCHED + 1)
            .map(|domain| String::from_utf8_lossy(domain).into_owned())
            .collect();
        if let Some(local_domain) = &environment.local_domain {
            domains = words(local_domain);
        } else if domains.is_empty()
            && let Some((_, domain)) = environment.host_name.split_once('.')
        {
            domains = words(domain);
        }
        let mut list = Self {
            is_cut: domains.len() > MOST_SEARCHED,
            domains,
            ndots: 1,
            tries_single_labels: true,
        };
        list.domains.truncate(MOST_SEARCHED);
        let extra = environment.options.split_whitespace().map(str::as_bytes);
        for option in text::glibc_options(resolv_conf).chain(extra) {
            list.set(option);
        }
        list
    }

    /// glibc compares only the start of an option, and reads a number as far as it goes.
    fn set(&mut self, option: &[u8]) {
        if let Some(number) = option.strip_prefix(b"ndots:") {
            let digits = number.iter().take_while(|byte| byte.is_ascii_digit());
            self.ndots = digits.fold(0, |so_far, digit| {
                (so_far * 10 + usize::from(digit - b'0')).min(MOST_NDOTS)
            });
        } else if option.starts_with(b"no-tld-query") || option.starts_with(b"no_tld_query") {
            self.tries_single_labels = false;
        }
    }

    /// As a pod has it, which inherits the host's domains.
    pub fn in_a_pod(&self) -> Self {
        Self {
            ndots: PODS_NDOTS,
            ..self.clone()
        }
    }

    /// Those that are domain names.
    pub fn domains(&self) -> impl Iterator<Item = String> {
        self.domains
            .iter()
            .filter_map(|domain| parse_domain(domain).ok())
    }

    /// Whether glibc would try more domains for `name` than [`Self::candidates`] does.
    pub fn is_cut_for(&self, name: &str) -> bool {
        self.is_cut && !name.ends_with('.')
    }

    /// The names that glibc tries for `name`, in order.
    pub fn candidates(&self, name: &str) -> Vec<Candidate> {
        let as_it_is = Candidate {
            name: name.trim_end_matches('.').into(),
            domain: None,
        };
        if name.ends_with('.') {
            return vec![as_it_is];
        }
        let dots = name.matches('.').count();
        let mut candidates = Vec::from_iter((dots >= self.ndots).then(|| as_it_is.clone()));
        for domain in &self.domains {
            let domain = domain.strip_prefix('.').unwrap_or(domain);
            let whole = format!("{name}.{domain}");
            match parse_domain(&whole) {
                _ if domain.is_empty() && candidates.contains(&as_it_is) => {}
                _ if domain.is_empty() => candidates.push(as_it_is.clone()),
                Ok(name) => candidates.push(Candidate {
                    name,
                    domain: parse_domain(domain).ok(),
                }),
                // glibc gives up on the rest of the list.
                Err(_) if cannot_be_asked(&whole) => break,
                Err(_) => {}
            }
        }
        let may_stand_alone = dots > 0 || self.tries_single_labels || self.domains.is_empty();
        if may_stand_alone && !candidates.contains(&as_it_is) {
            candidates.push(as_it_is);
        }
        candidates
    }

    /// The name of each of [`Self::candidates`].
    pub fn names(&self, name: &str) -> Vec<String> {
        let candidates = self.candidates(name).into_iter();
        candidates.map(|candidate| candidate.name).collect()
    }
}

fn cannot_be_asked(name: &str) -> bool {
    let name = name.strip_suffix('.').unwrap_or(name);
    name.len() > 253
        || name
            .split('.')
            .any(|label| !(1..=63).contains(&label.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidates(name: &str, resolv_conf: &[u8]) -> Vec<String> {
        SearchList::read(resolv_conf, &Environment::default()).names(name)
    }

    #[test]
    fn the_search_list_applies_as_in_glibc() {
        let file = b"search old\nsearch a b.\n";
        assert_eq!(candidates("x", file), ["x.a", "x.b", "x"]);
        assert_eq!(candidates("x.y", file), ["x.y", "x.y.a", "x.y.b"]);
        assert_eq!(candidates("x.y.", file), ["x.y"]);
        assert_eq!(
            candidates("x.y", b"domain a\noptions ndots:2\n"),
            ["x.y.a", "x.y"]
        );
    }

    #[test]
    fn only_so_many_search_domains_are_tried() {
        let list = |count| {
            let domains: String = (0..count).map(|index| format!(" d{index}")).collect();
            SearchList::read(format!("search{domains}\n").as_bytes(), &Default::default())
        };
        assert_eq!(list(1000).names("a")[255..], ["a.d255", "a"]);
        assert!(list(257).is_cut_for("a"));
        assert!(!list(256).is_cut_for("a") && !list(257).is_cut_for("a."));
    }
}
