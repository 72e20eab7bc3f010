//! The resolv.conf that a running kubelet hands to its pods.

use std::path::Path;

use resolvkeep_core::{
    finding::{Code, Finding},
    local_resolver::directives,
    remedy::Remedy,
    settings::SYSTEM_RESOLV_CONF,
    text::{self, Server},
};
use resolvkeep_host::{file, process};
use resolvkeep_openshift::cluster::INSTALL_CONFIG;

pub const FOR_CONTAINERS: &str = "/run/resolvkeep/containers-resolv.conf";

/// For while no pod shows the fault, as when the one that has it keeps crashing.
pub fn examine() -> Option<Finding> {
    // On a bootstrap node, every pod is on the host's network.
    let path = file_for_pods().filter(|_| !Path::new(INSTALL_CONFIG).exists())?;
    let text = file::read(Path::new(&path)).ok()?;
    let first = text::each_server(&text)
        .next()
        .filter(Server::is_loopback)?;
    let evidence = format!(
        "kubelet hands {path} to its pods, and in one with a network of its own, {first} is the pod itself"
    );
    let file = FOR_CONTAINERS.into();
    Some(Finding::new(
        Code::ContainerLoopback,
        evidence,
        Remedy::GiveKubeletOurFile { file },
    ))
}

/// `None` if no kubelet runs.
pub fn file_for_pods() -> Option<String> {
    let command = process::command_line(process::find_service("kubelet").ok()??)?;
    Some(named_in(&command, |path| {
        file::read(Path::new(path)).unwrap_or_default()
    }))
}

/// A flag outranks the config file, which is YAML or JSON.
fn named_in(command: &str, read: impl Fn(&str) -> Vec<u8>) -> String {
    let words: Vec<_> = command.split([' ', '=']).collect();
    let value_of = |flag| {
        words
            .windows(2)
            .find(|pair| pair[0] == flag)
            .map(|pair| pair[1])
    };
    let in_the_config = || {
        directives(&read(value_of("--config")?)).find_map(|line| {
            let (_, rest) = line.split_once("resolvConf")?;
            let value = rest.split_once(':')?.1.split([',', '}']).next()?;
            Some(value.trim_matches([' ', '"', '\'']).to_owned())
        })
    };
    let by_flag = value_of("--resolv-conf").map(String::from);
    by_flag
        .or_else(in_the_config)
        .unwrap_or(SYSTEM_RESOLV_CONF.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_comes_from_a_flag_or_the_config_or_is_the_hosts() {
        for (flags, config, expected) in [
            ("", "resolvConf: /a", SYSTEM_RESOLV_CONF),
            ("--config /c", "# resolvConf: /a", SYSTEM_RESOLV_CONF),
            ("--config=/c", "resolvConf: '/a'\r\n", "/a"),
            ("--config /c", r#"{"resolvConf": "/a", "b": 1}"#, "/a"),
            ("--config /c", r#"resolvConf: """#, ""),
            ("--config /c --resolv-conf=/b", "resolvConf: /a", "/b"),
        ] {
            assert_eq!(named_in(flags, |_| config.into()), expected);
        }
    }
}
