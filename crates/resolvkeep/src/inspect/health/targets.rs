//! Which upstreams may be asked, and about what. No query may go to a server that would not have
//! seen it, or in plain text where it would have been encrypted.

use resolvkeep_core::{
    resolved::STUB,
    settings::parse_domain,
    text::{self, Server},
};

use crate::inspect::Survey;

const MOST_UPSTREAMS: usize = 16;
const MOST_DOMAINS: usize = 3;

pub struct Target {
    pub server: Server,
    /// The search domains whose names the host sends there.
    pub domains: Vec<String>,
}

/// The servers that get the host's ordinary names. Those of one domain alone, as a VPN's, are left out.
pub fn upstreams(survey: &Survey) -> Vec<Target> {
    if survey.resolved_has_only_the_pins() {
        return Vec::new();
    }
    let domains = search_domains(survey);
    let mut targets = Vec::new();
    if let Some(routes) = survey.published_routes() {
        // The daemon may have been unable to publish a change.
        let servers = routes.default.servers.iter();
        let in_plain_text = servers.filter(|server| !survey.is_tls_only(server));
        for server in in_plain_text.take(MOST_UPSTREAMS) {
            let mut domains = domains.clone();
            domains.retain(|domain| routes.for_name(domain).servers.contains(server));
            let server = server.clone();
            targets.push(Target { server, domains });
        }
    }
    if survey.asks_resolved() {
        // It knows which of its servers take only TLS, and asks those for us.
        let forwarders = survey.lookups().forwarders();
        if targets.is_empty() || forwarders.iter().any(|server| survey.is_tls_only(server)) {
            targets.push(Target {
                server: STUB.into(),
                domains: Vec::new(),
            });
        }
    } else if targets.is_empty() {
        // Without us, programs would ask the first of these about every name.
        let mut domains = Some(domains);
        for server in in_the_file(survey) {
            let domains = domains.take().unwrap_or_default();
            targets.push(Target { server, domains });
        }
    }
    targets
}

/// The servers other than the pins that programs ask by themselves.
pub fn in_the_file(survey: &Survey) -> Vec<Server> {
    let mut servers = Vec::new();
    for server in text::glibc_servers(survey.text()) {
        let is_new = !server.is_one_of(&survey.rules.pins) && !servers.contains(&server);
        if is_new && server.can_be_asked() {
            servers.push(server);
        }
    }
    servers
}

/// Without those that we have added, which may be the local resolver's secret.
fn search_domains(survey: &Survey) -> Vec<String> {
    let text = text::unpin(survey.text());
    let parse = |word| parse_domain(str::from_utf8(word).ok()?).ok();
    let domains = text::glibc_domains(&text).filter_map(parse);
    domains.take(MOST_DOMAINS).collect()
}
