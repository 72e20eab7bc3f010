//! The local resolver.

use std::{
    collections::BTreeMap,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    time::Instant,
};

use resolvkeep_core::{
    escape::escape_path,
    finding::{Code, Finding},
    local_resolver::Resolver,
    remedy::Remedy,
    text::{self, Server},
};
use resolvkeep_host::{
    file,
    local_resolver::{
        listeners::{self, NMS_PID_FILE, Owner},
        read_config_in_use,
    },
    process,
    state::State,
};

use super::{
    directives, dns,
    facts::{Config, Resolvers},
};
use crate::inspect::{Survey, health};

/// With these, dnsmasq, CoreDNS and unbound are given a config file.
const CONFIG_FLAGS: [&str; 5] = ["--conf-file", "-C", "-conf", "--conf", "-c"];

pub fn observe(survey: &Survey, state: Option<&State>) -> Resolvers {
    let usual = Resolver::ALL.map(|resolver| parse(resolver, &read_config_in_use(resolver)));
    let set_up = usual.iter().filter(|config| !config.directives.is_empty());
    let mut resolvers = Resolvers {
        set_up: set_up.map(|config| config.resolver).collect(),
        listeners: listeners::all(),
        configs: Vec::new(),
        corefile: usual
            .into_iter()
            .find(|config| config.resolver == Resolver::CoreDns),
        published: state.map(State::published_upstreams).unwrap_or_default(),
        nms_dnsmasq: networkmanagers_dnsmasq(survey),
    };
    // Only a program at a pin: any user may start another, and name a private file as its config.
    for &pin in &survey.rules.pins {
        let owner = resolvers
            .at(&pin.into())
            .and_then(|listener| listener.owner.as_ref());
        let config = owner.and_then(|owner| Some((owner.pid, config_of(owner)?)));
        resolvers.configs.extend(config);
    }
    resolvers
}

/// `None` for a resolver that we do not know, or whose config we cannot find.
fn config_of(owner: &Owner) -> Option<Config> {
    let resolver = Resolver::ALL
        .into_iter()
        .find(|known| known.name() == owner.program)?;
    if owner.is_networkmanagers() {
        return None;
    }
    let named = files_named_in(&owner.arguments);
    let mut files = read_config_in_use(resolver);
    if named.keys().any(|path| !files.contains_key(path)) {
        files = named;
    }
    if files.is_empty() && resolver != Resolver::Dnsmasq {
        return None;
    }
    let mut config = parse(resolver, &files);
    if resolver == Resolver::Dnsmasq {
        // Each flag is a line of config, whichever way it is given its value.
        let flags = owner.arguments.join("=").replace("=-", "\n-");
        let directives = directives::parse(resolver, "its command line", &flags, &servers_in);
        config.directives.extend(directives);
    }
    Some(config)
}

fn parse(resolver: Resolver, files: &BTreeMap<PathBuf, Vec<u8>>) -> Config {
    let mut directives = Vec::new();
    for (path, text) in files {
        let (place, text) = (escape_path(path), String::from_utf8_lossy(text));
        directives.extend(directives::parse(resolver, &place, &text, &servers_in));
    }
    Config {
        resolver,
        directives,
    }
}

fn servers_in(path: &str) -> Vec<Server> {
    text::servers(&file::read(Path::new(path)).unwrap_or_default())
}

fn files_named_in(arguments: &[String]) -> BTreeMap<PathBuf, Vec<u8>> {
    let words: Vec<_> = arguments
        .iter()
        .flat_map(|argument| argument.splitn(2, '='))
        .collect();
    let named = words
        .windows(2)
        .filter(|pair| CONFIG_FLAGS.contains(&pair[0]));
    let paths = named
        .map(|pair| PathBuf::from(pair[1]))
        .filter(|path| path.is_absolute());
    paths
        .filter_map(|path| file::read(&path).ok().map(|text| (path, text)))
        .collect()
}

/// Options of the file with which glibc gets no answer from the pin, although we do.
pub async fn harmful_options(survey: &Survey<'_>, deadline: Instant) -> Vec<Finding> {
    let options = text::options(survey.text());
    let mut findings = Vec::from_iter(health::no_attempts(survey));
    if options.iter().any(|option| option == "use-vc") {
        for &pin in &survey.rules.pins {
            let server = pin.into();
            let (over_udp, has_tcp) = tokio::join!(
                dns::probe(&server, deadline),
                dns::accepts_tcp(&server, deadline)
            );
            // `resolver-down` names one that does not answer at all.
            if !has_tcp && over_udp.is_a_reply() {
                let effect = format!("glibc asks only over TCP, on which {pin} does not listen");
                findings.push(health::harmful_option(survey, "use-vc", &effect));
            }
        }
    }
    findings
}

/// A healthy setup by itself, but it may be why a name is unknown.
fn networkmanagers_dnsmasq(survey: &Survey) -> Option<Finding> {
    if !survey.rules.pins.contains(&Ipv4Addr::LOCALHOST.into()) {
        return None;
    }
    let pid = process::all().find(|&pid| {
        process::name(pid).is_some_and(|name| name == "dnsmasq")
            && process::shares_our_network(pid)
            && process::command_line(pid).is_some_and(|command| command.contains(NMS_PID_FILE))
    })?;
    let evidence = format!("NetworkManager's own dnsmasq (pid {pid}) has port 53 on 127.0.0.1");
    let place = survey
        .observation
        .nm()
        .config
        .dns
        .as_ref()
        .map_or(Path::new("NetworkManager's config"), |dns| &dns.file);
    let remedy = Remedy::RemoveNmsDnsmasq {
        file: escape_path(place),
    };
    Some(Finding::new(Code::NmDnsmasq, evidence, remedy))
}
