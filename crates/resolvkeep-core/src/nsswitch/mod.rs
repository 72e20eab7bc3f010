//! What glibc asks before DNS: `/etc/nsswitch.conf` and `/etc/hosts`.

mod parse;

use std::net::IpAddr;

pub use parse::Dialect;
use parse::{Service, Status};

use crate::{
    escape::excerpt,
    finding::{Code, Finding},
    remedy::Remedy,
};

/// These know only the host itself or its guests, or are checked name by name.
const KNOW_FEW_NAMES: [&str; 5] = [
    "files",
    "myhostname",
    "mymachines",
    "libvirt",
    "libvirt_guest",
];
/// These decline every name outside `.local`, or know no host names at all.
const DECLINE: [&str; 6] = [
    "mdns_minimal",
    "mdns4_minimal",
    "mdns6_minimal",
    "compat",
    "systemd",
    "hesiod",
];

/// The `hosts:` line of nsswitch.conf.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostsOrder {
    /// The services that glibc asks about an ordinary name, before `dns`.
    ahead: Vec<String>,
    end: End,
}

/// Where a lookup of an ordinary name gets to.
#[derive(Clone, Debug, PartialEq, Eq)]
enum End {
    Dns,
    /// systemd-resolved, which asks DNS in its turn.
    Resolved,
    /// The actions after this service end it.
    StoppedBy(String),
    /// The same, for a service that cannot answer at all.
    StoppedByMissing(String),
    /// DNS is asked, and its answer is then thrown away.
    AnswerDropped,
    NoMoreServices,
    SyntaxError {
        line: usize,
    },
}

impl HostsOrder {
    /// `is_available` says whether a service's module is installed and, for `resolve`, in use.
    pub fn on_host(
        nsswitch_conf: &[u8],
        dialect: Dialect,
        is_available: impl Fn(&str) -> bool,
    ) -> Self {
        let mut ahead = Vec::new();
        let end = match parse::hosts_services(&String::from_utf8_lossy(nsswitch_conf), dialect) {
            Ok(services) => walk(&services, dialect, is_available, &mut ahead),
            Err(line) => End::SyntaxError { line },
        };
        Self { ahead, end }
    }

    /// Returns true if glibc asks systemd-resolved before it reads resolv.conf.
    pub fn asks_resolved_first(&self) -> bool {
        self.end == End::Resolved
    }

    /// The services that a lookup passes through, and so the modules that it needs.
    pub fn services(&self) -> impl Iterator<Item = &str> {
        let last = match self.end {
            End::Dns => Some("dns"),
            End::Resolved => Some("resolve"),
            _ => None,
        };
        self.ahead.iter().map(String::as_str).chain(last)
    }

    /// A finding if lookups never reach DNS, or if another service may answer first.
    pub fn finding(&self) -> Option<Finding> {
        let shown = |service: &str| excerpt(service.as_bytes());
        let mut cure = Remedy::UseFilesAndDns {};
        let why = match &self.end {
            End::Dns | End::Resolved => return self.about_other_services(),
            End::StoppedBy(service) => {
                format!("the action after `{}` ends each lookup", shown(service))
            }
            End::StoppedByMissing(service) => format!(
                "`{}` is not available, and the action after it then ends each lookup",
                shown(service)
            ),
            End::AnswerDropped => "the action after `dns` throws its answer away".into(),
            End::NoMoreServices if self.ahead.is_empty() => {
                "its `hosts` line names no service that is installed".into()
            }
            End::NoMoreServices => format!("glibc can use only `{}`", shown(&self.ahead.join(" "))),
            End::SyntaxError { line } => {
                cure = Remedy::MendNsswitchLine {};
                format!("line {line} has a syntax error, for which glibc rejects the whole file")
            }
        };
        let evidence = format!("/etc/nsswitch.conf never reaches DNS: {why}");
        Some(Finding::new(Code::NsswitchNoDns, evidence, cure))
    }

    fn about_other_services(&self) -> Option<Finding> {
        let is_harmless =
            |service: &str| KNOW_FEW_NAMES.contains(&service) || DECLINE.contains(&service);
        let service = self.ahead.iter().find(|service| !is_harmless(service))?;
        let service = excerpt(service.as_bytes());
        let evidence =
            format!("/etc/nsswitch.conf asks `{service}` ahead of DNS, and its answer wins");
        Some(Finding::new(
            Code::NsswitchAhead,
            evidence,
            Remedy::UseFilesAndDns {},
        ))
    }

    /// A finding if `hosts`, the text of `/etc/hosts`, answers for `name` before DNS is asked.
    pub fn hosts_finding(&self, hosts: &[u8], name: &str) -> Option<Finding> {
        if !self
            .services()
            .any(|service| ["files", "resolve"].contains(&service))
        {
            return None;
        }
        let text = String::from_utf8_lossy(hosts);
        let host = name.trim_end_matches('.');
        let (number, address) = without_comments(&text)
            .enumerate()
            .find_map(|(index, line)| {
                let mut words = line.split_whitespace();
                // glibc skips a line that starts with anything else, even with a BOM.
                let address: IpAddr = words.next()?.parse().ok()?;
                let has_name = words.any(|word| word.eq_ignore_ascii_case(host));
                has_name.then_some((index + 1, address))
            })?;
        let evidence =
            format!("line {number} of /etc/hosts answers {address} for {name}, ahead of DNS");
        let cure = Remedy::RemoveHostsLine {
            number: number.to_string(),
        };
        Some(Finding::new(Code::HostsEntry, evidence, cure))
    }
}

/// Follows a name that only DNS knows through the services.
fn walk(
    services: &[Service],
    dialect: Dialect,
    is_available: impl Fn(&str) -> bool,
    ahead: &mut Vec<String>,
) -> End {
    let mut has_asked_dns = false;
    for (index, Service { name, returns_at }) in services.iter().enumerate() {
        if !is_available(name) {
            if returns_at.contains(&Status::Unavailable) {
                return End::StoppedByMissing(name.clone());
            }
            continue;
        }
        let is_last = index + 1 == services.len();
        let drops_its_answer =
            dialect == Dialect::New && !is_last && !returns_at.contains(&Status::Success);
        let ends_the_lookup = match name.as_str() {
            "dns" | "resolve" if drops_its_answer => {
                has_asked_dns = true;
                continue;
            }
            "dns" => return End::Dns,
            "resolve" => return End::Resolved,
            name if KNOW_FEW_NAMES.contains(&name) => returns_at.contains(&Status::NotFound),
            name if DECLINE.contains(&name) => returns_at.contains(&Status::Unavailable),
            // Its server may be up or down, and we do not ask it.
            _ => [Status::NotFound, Status::Unavailable]
                .iter()
                .all(|status| returns_at.contains(status)),
        };
        ahead.push(name.clone());
        if ends_the_lookup {
            return End::StoppedBy(name.clone());
        }
    }
    if has_asked_dns {
        End::AnswerDropped
    } else {
        End::NoMoreServices
    }
}

fn without_comments(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.lines()
        .map(|line| line.split('#').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_hosts_that_glibc_skips_answers_nothing() {
        let order = HostsOrder::on_host(b"hosts: files dns\n", Dialect::New, |_| true);
        let answers = |hosts: &str| order.hosts_finding(hosts.as_bytes(), "a.test").is_some();
        assert!(answers("192.0.2.1 a.test\r\n"));
        assert!(!answers("\u{feff}192.0.2.1 a.test\n"));
        assert!(!answers("192.0.2.1, a.test\n"));
    }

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
            ("hosts: files #dns", Some(Code::NsswitchNoDns)),
            (
                "hosts: files[NOTFOUND=return] dns",
                Some(Code::NsswitchNoDns),
            ),
        ] {
            assert_eq!(
                HostsOrder::on_host(format!("{line}\n").as_bytes(), Dialect::New, |_| true)
                    .finding()
                    .map(|finding| finding.code),
                code,
                "{line}"
            );
        }
    }
}
