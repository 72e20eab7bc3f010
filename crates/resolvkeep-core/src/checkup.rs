//! What is wrong with a file, judged from its text and access alone.

use crate::{
    access::{Access, SELINUX_TYPE},
    finding::{Code, Cure, Finding},
    text::{self, Rules, Server},
};

/// The findings about a text. One of them is a failure exactly when the text is not right.
pub fn of_text(text: &[u8], rules: &Rules) -> Vec<Finding> {
    let options = text::options(text);
    let has_option = |name| options.iter().any(|option| option.starts_with(name));
    let mut findings = Vec::new();
    let mut add =
        |code, evidence: &str, cure: Cure| findings.push(Finding::new(code, evidence, cure));

    let in_order = text::is_in_order(text, rules);
    if !in_order {
        add(
            Code::PinNotFirst,
            &why_out_of_order(text, rules),
            Cure::Repair,
        );
    }
    let rotate = "`options rotate` makes resolvers take the servers in turn";
    if has_option("rotate") && !rules.keep_rotate {
        add(Code::RepairPending, rotate, Cure::Repair);
    } else if in_order && !text::is_right(text, rules) {
        let evidence = "the file lists the local resolver twice, has an outdated `# resolvkeep:` comment, \
                        or does not match the setting `search`, `options` or `max_nameservers`";
        add(Code::RepairPending, evidence, Cure::Repair);
    }
    if has_option("rotate") && rules.keep_rotate && !rules.pins.is_empty() {
        add(Code::RotateKept, rotate, "set `keep_rotate = false`".into());
    }
    if has_option("no-reload") {
        let evidence = "`options no-reload` keeps running programs from seeing any repair";
        add(
            Code::NoReload,
            evidence,
            "remove the option, then restart those programs".into(),
        );
    }
    findings.extend(of_upstreams(text, rules));
    findings.extend(text::lint(text));
    findings
}

fn why_out_of_order(text: &[u8], rules: &Rules) -> String {
    let pins = list(&rules.pins.iter().map(|&pin| pin.into()).collect::<Vec<_>>());
    match text::first_server(text) {
        None => format!("there is no nameserver line, and {pins} should be first"),
        Some(first) if first == pins => {
            format!("the first server line is not exactly `nameserver {pins}` and a line feed")
        }
        Some(first) => format!("{first} is first, where {pins} should be"),
    }
}

fn of_upstreams(text: &[u8], rules: &Rules) -> Option<Finding> {
    let upstreams = text::upstreams(text, rules);
    let get_servers = "check that the network's DHCP or profile gives DNS servers";
    if upstreams.is_empty() {
        return Some(Finding::new(
            Code::NoUpstream,
            "there is no upstream server",
            get_servers,
        ));
    }
    if !text::has_own_server(text) {
        let evidence = format!(
            "the program that wrote the file named no server, so we have added {}",
            list(&upstreams)
        );
        return Some(Finding::new(Code::UpstreamsHeld, evidence, get_servers));
    }
    let servers = text::servers(text);
    let ignored = servers.get(3..).filter(|ignored| !ignored.is_empty())?;
    let evidence = format!(
        "resolvers use three servers, and never ask {}",
        list(ignored)
    );
    let cure = "list fewer servers, or set `max_nameservers = 3`";
    Some(Finding::new(Code::ServerIgnored, evidence, cure))
}

/// A finding for each way in which `found` differs from `wanted`.
pub fn of_access(found: &Access, wanted: &Access) -> Vec<Finding> {
    let consequence = if found.mode & !wanted.mode != 0 {
        "users other than root can change it"
    } else {
        "not everyone can resolve names"
    };
    let mut findings = Vec::new();
    if found.mode != wanted.mode {
        let evidence = format!("its mode is {:04o}, so {consequence}", found.mode);
        findings.push(Finding::new(Code::RepairPending, evidence, Cure::Repair));
    } else if found.acl != wanted.acl {
        let evidence = "its ACL lets an ordinary user change it, or keeps one from reading it";
        findings.push(Finding::new(Code::RepairPending, evidence, Cure::Repair));
    }
    if found.owner != wanted.owner {
        let (user, _) = found.owner.unwrap_or_default();
        let evidence = format!("user {user} owns it, and is neither root nor a system user");
        findings.push(Finding::new(Code::RepairPending, evidence, Cure::Repair));
    }
    if found.label != wanted.label {
        let label = found.label.as_deref().unwrap_or_default();
        let evidence = format!("its SELinux label is {label}, not of type {SELINUX_TYPE}");
        findings.push(Finding::new(Code::RepairPending, evidence, Cure::Repair));
    }
    findings
}

fn list(servers: &[Server]) -> String {
    const MOST_SHOWN: usize = 8;
    let shown: Vec<_> = servers
        .iter()
        .take(MOST_SHOWN)
        .map(Server::to_string)
        .collect();
    let mut text = shown.join(", ");
    if servers.len() > MOST_SHOWN {
        text += " and more";
    }
    text
}
