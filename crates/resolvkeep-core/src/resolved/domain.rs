//! Domains as `Domains=` spells them: one that only routes begins with `~`.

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
