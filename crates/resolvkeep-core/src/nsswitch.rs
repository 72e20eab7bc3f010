//! What glibc asks before DNS: `/etc/nsswitch.conf` and `/etc/hosts`.

use crate::{
    escape::excerpt,
    finding::{Code, Finding},
};

/// These answer only for the host itself, its guests or `.local`, or are checked name by name.
const HARMLESS: [&str; 7] = [
    "files",
    "myhostname",
    "mymachines",
    "mdns_minimal",
    "mdns4_minimal",
    "mdns6_minimal",
    "resolve",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostsOrder {
    /// The words before `dns`, actions such as `[NOTFOUND=return]` included.
    ahead: Vec<String>,
    has_dns: bool,
}

impl HostsOrder {
    pub fn parse(nsswitch_conf: &[u8]) -> Self {
        let text = String::from_utf8_lossy(nsswitch_conf);
        let mut lines = without_comments(&text)
            .rev()
            .filter_map(|line| line.split_once(':'));
        let services = lines
            .find(|(database, _)| database.trim() == "hosts")
            .map_or("files dns", |row| row.1);
        let services = services.replace('[', " [").replace(']', "] ");
        let words = || services.split_whitespace();
        Self {
            ahead: words()
                .take_while(|&word| word != "dns")
                .map(String::from)
                .collect(),
            has_dns: words().any(|word| word == "dns"),
        }
    }

    pub fn asks_resolved_first(&self) -> bool {
        self.ahead.iter().any(|word| word == "resolve")
    }

    pub fn finding(&self) -> Option<Finding> {
        let cure = "use `hosts: files dns` in /etc/nsswitch.conf";
        let stops_at_files = self.ahead.windows(2).any(|pair| {
            pair[0] == "files" && pair[1].to_lowercase().starts_with("[notfound=return")
        });
        if stops_at_files || !(self.has_dns || self.asks_resolved_first()) {
            let services = excerpt(self.ahead.join(" ").as_bytes());
            let evidence = format!("/etc/nsswitch.conf never reaches DNS: `{services}`");
            return Some(Finding::new(Code::NsswitchNoDns, evidence, cure));
        }
        let is_service = |word: &&String| !word.contains(['[', ']', '=']);
        let service = self
            .ahead
            .iter()
            .filter(is_service)
            .find(|service| !HARMLESS.contains(&service.as_str()))?;
        let service = excerpt(service.as_bytes());
        let evidence =
            format!("/etc/nsswitch.conf asks `{service}` ahead of DNS, and its answer wins");
        Some(Finding::new(Code::NsswitchAhead, evidence, cure))
    }

    pub fn hosts_finding(&self, hosts: &[u8], name: &str) -> Option<Finding> {
        self.ahead
            .iter()
            .find(|word| ["files", "resolve"].contains(&word.as_str()))?;
        let text = String::from_utf8_lossy(hosts);
        without_comments(&text)
            .zip(1..)
            .find_map(|(line, number): (_, usize)| {
                let mut words = line.split_whitespace();
                let address = words.next()?;
                words.find(|word| word.eq_ignore_ascii_case(name.trim_end_matches('.')))?;
                let address = excerpt(address.as_bytes());
                let evidence = format!(
                    "line {number} of /etc/hosts answers {address} for {name}, ahead of DNS"
                );
                Some(Finding::new(
                    Code::HostsEntry,
                    evidence,
                    "remove that line, unless it is meant",
                ))
            })
    }
}

fn without_comments(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.map(|line| line.split('#').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_distributions_own_orders_are_healthy() {
        for (line, code) in [
            ("", None),
            ("hosts: files dns myhostname", None),
            (
                "hosts: files myhostname mdns4_minimal [NOTFOUND=return] resolve [!UNAVAIL=return] dns",
                None,
            ),
            ("#hosts: nis\nhosts:\tdns nis\r", None),
            ("hosts: files nis dns", Some(Code::NsswitchAhead)),
            ("hosts: files # dns", Some(Code::NsswitchNoDns)),
            (
                "hosts: files[NOTFOUND=return] dns",
                Some(Code::NsswitchNoDns),
            ),
        ] {
            assert_eq!(
                HostsOrder::parse(line.as_bytes())
                    .finding()
                    .map(|finding| finding.code),
                code,
                "{line}"
            );
        }
    }
}
