//! Domains as `Domains=` spells them: one that only routes begins with `~`.

use std::collections::HashSet;

/// resolved takes no more for one scope.
const MOST_DOMAINS: usize = 256;
/// It takes every name that no longer domain covers.
pub const ROOT: &str = "~.";

pub fn bare(domain: &str) -> &str {
    domain.trim_start_matches('~')
}

pub fn is_searched(domain: &str) -> bool {
    !domain.starts_with('~')
}

pub fn covers(domain: &str, name: &str) -> bool {
    let dotted = |text: &str| format!(".{}", text.trim_matches('.').to_ascii_lowercase());
    domain == ROOT || dotted(name).ends_with(&dotted(bare(domain)))
}

/// Among the domains that cover a name, resolved goes by those with the most.
pub fn labels(domain: &str) -> usize {
    let parts = bare(domain).split('.');
    parts.filter(|label| !label.is_empty()).count()
}

/// Each domain once. One that either list searches is searched.
pub fn merged(first: &[String], second: &[String]) -> Vec<String> {
    let all = || first.iter().chain(second);
    let spellings: HashSet<_> = all().map(String::as_str).collect();
    let mut seen = HashSet::new();
    all()
        .filter(|own| is_searched(own) || !spellings.contains(bare(own)))
        .filter(|own| seen.insert(bare(own)))
        .take(MOST_DOMAINS)
        .cloned()
        .collect()
}
