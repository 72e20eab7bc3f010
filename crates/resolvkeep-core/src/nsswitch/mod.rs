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

/// The `hosts:` line of nsswitch.conf.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostsOrder {
    /// The words before `dns`, actions such as `[NOTFOUND=return]` included.
    ahead: Vec<String>,
    has_dns: bool,
}

impl HostsOrder {
    /// The last `hosts:` line wins. With none, the order is `files dns`.
    pub fn parse(nsswitch_conf: &[u8]) -> Self {
        let text = String::from_utf8_lossy(nsswitch_conf);
        let mut lines = without_comments(&text)
            .rev()
            .filter_map(|line| line.split_once(':'));
        let services = lines
            .find(|(database, _)| database.trim() == "hosts")
            .map_or("files dns", |(_, services)| services);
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

    /// Returns true if glibc asks systemd-resolved before it reads resolv.conf.
    pub fn asks_resolved_first(&self) -> bool {
        self.ahead.iter().any(|word| word == "resolve")
    }

    /// A finding if lookups never reach DNS, or if another service may answer first.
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

    /// A finding if `hosts`, the text of `/etc/hosts`, answers for `name` before DNS is asked.
    pub fn hosts_finding(&self, hosts: &[u8], name: &str) -> Option<Finding> {
        let reads_hosts = |word: &String| word == "files" || word == "resolve";
        if !self.ahead.iter().any(reads_hosts) {
            return None;
        }
        let text = String::from_utf8_lossy(hosts);
        let host = name.trim_end_matches('.');
        let (number, address) = without_comments(&text)
            .enumerate()
            .find_map(|(index, line)| {
                let mut words = line.split_whitespace();
                let address = words.next()?;
                let has_name = words.any(|word| word.eq_ignore_ascii_case(host));
                has_name.then(|| (index + 1, excerpt(address.as_bytes())))
            })?;
        let evidence =
            format!("line {number} of /etc/hosts answers {address} for {name}, ahead of DNS");
        let cure = "remove that line, unless it is meant";
        Some(Finding::new(Code::HostsEntry, evidence, cure))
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
                "hosts: files myhostname mdns4_minimal [NOTFOUND=return] \
                 resolve [!UNAVAIL=return] dns",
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
