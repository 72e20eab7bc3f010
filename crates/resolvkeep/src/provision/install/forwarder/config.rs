//! A resolver's config with our recipe in it, and without. Nothing here touches the host.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
};

use anyhow::{Context, bail};
use resolvkeep_core::local_resolver::{
    Resolver, UNBOUND_FROM_OPENRESOLV, directives, gives_dnsmasq_upstreams, key_and_value,
    uses_our_upstreams,
};
use resolvkeep_host::file::signature::{is_unedited, signed};

use super::{corefile, marks};

const DNSMASQ: &str = include_str!("../../../../forwarders/dnsmasq.conf");
const DNSMASQ_LISTEN: &str = include_str!("../../../../forwarders/dnsmasq-listen.conf");
const UNBOUND: &str = include_str!("../../../../forwarders/unbound.conf");
const UNBOUND_APPARMOR: &str = include_str!("../../../../forwarders/unbound.apparmor");

const DNSMASQ_MAIN: &str = "/etc/dnsmasq.conf";
const DNSMASQ_DROP_IN: &str = "/etc/dnsmasq.d/resolvkeep.conf";
/// Debian's unit takes the directory of drop-ins from here.
const DNSMASQ_DEFAULTS: &str = "/etc/default/dnsmasq";
/// With any of these, the admin has chosen where dnsmasq listens.
const DNSMASQ_LISTEN_KEYS: [&str; 8] = [
    "listen-address",
    "interface",
    "except-interface",
    "bind-interfaces",
    "bind-dynamic",
    "local-service",
    "auth-server",
    "dhcp-range",
];
const COREFILES: [&str; 3] = [
    "/etc/coredns/Corefile",
    "/etc/Corefile",
    "/usr/local/etc/coredns/Corefile",
];
const UNBOUND_MAIN: &str = "/etc/unbound/unbound.conf";
/// Debian's and Red Hat's.
const UNBOUND_DROP_INS: [&str; 2] = [
    "/etc/unbound/unbound.conf.d/resolvkeep.conf",
    "/etc/unbound/conf.d/resolvkeep.conf",
];
const UNBOUND_DEFAULT_ADDRESSES: [IpAddr; 2] = [
    IpAddr::V4(Ipv4Addr::LOCALHOST),
    IpAddr::V6(Ipv6Addr::LOCALHOST),
];
pub const APPARMOR_PROFILE: &str = "/etc/apparmor.d/usr.sbin.unbound";
pub const APPARMOR_LOCAL: &str = "/etc/apparmor.d/local/usr.sbin.unbound";

/// The files that bear on a resolver, and yet are no part of its own config.
pub fn files_beside(resolver: Resolver) -> &'static [&'static str] {
    match resolver {
        Resolver::Dnsmasq => &[DNSMASQ_DEFAULTS],
        Resolver::CoreDns => &[],
        Resolver::Unbound => &[APPARMOR_PROFILE, APPARMOR_LOCAL],
    }
}

/// The only files that we ever write.
pub fn files_we_edit(resolver: Resolver) -> Vec<&'static str> {
    match resolver {
        Resolver::Dnsmasq => vec![DNSMASQ_MAIN, DNSMASQ_DROP_IN],
        Resolver::CoreDns => COREFILES.into(),
        Resolver::Unbound => [[UNBOUND_MAIN, APPARMOR_LOCAL], UNBOUND_DROP_INS].concat(),
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Config {
    pub resolver: Resolver,
    /// By path.
    pub files: BTreeMap<String, Vec<u8>>,
    /// Why each of these cannot be read. We must not take one for missing, and write over it.
    pub unreadable: BTreeMap<&'static str, String>,
}

/// What the recipe depends on, beside the config.
pub struct Circumstances<'a> {
    /// The resolver's unit, with its drop-ins.
    pub unit_text: &'a str,
    /// `None` unless every pin is a loopback address, which is there from the start of a boot.
    pub loopback_pins: Option<&'a [IpAddr]>,
    /// It may have clients on the network, so we do not narrow where it listens.
    pub was_in_service: bool,
}

impl Config {
    /// A file of ours that the admin has edited stays, as theirs.
    pub fn without_us(&self) -> Self {
        let mut config = self.clone();
        for path in files_we_edit(self.resolver) {
            if path != APPARMOR_LOCAL {
                config.take_out(path);
            }
        }
        if !config.uses_our_upstreams() {
            config.take_out(APPARMOR_LOCAL);
        }
        config
    }

    pub fn with_us(&self, circumstances: &Circumstances) -> anyhow::Result<Self> {
        if let Some((path, why)) = self.unreadable.first_key_value() {
            bail!("cannot read {path}: {why}");
        }
        let mut config = self.without_us();
        config.ensure_the_unit_reads_it(circumstances.unit_text)?;
        match self.resolver {
            Resolver::Dnsmasq => config.add_for_dnsmasq(circumstances)?,
            Resolver::CoreDns => config.add_for_coredns(circumstances)?,
            Resolver::Unbound => config.add_for_unbound(circumstances)?,
        }
        Ok(config)
    }

    pub fn uses_our_upstreams(&self) -> bool {
        self.own_files().any(|(_, text)| uses_our_upstreams(text))
    }

    fn ensure_the_unit_reads_it(&self, unit_text: &str) -> anyhow::Result<()> {
        let flags: &[&str] = match self.resolver {
            Resolver::Dnsmasq => &[" -C", " --conf-file"],
            Resolver::CoreDns => &[" -conf", " --conf"],
            Resolver::Unbound => &[" -c "],
        };
        let command = unit_text
            .lines()
            .rfind(|line| line.starts_with("ExecStart="));
        let names_a_config =
            command.is_some_and(|line| flags.iter().any(|flag| line.contains(flag)));
        let places = self.resolver.config_places();
        if names_a_config && !places.iter().any(|place| unit_text.contains(place)) {
            bail!("its unit names a config outside {}", places.join(", "));
        }
        Ok(())
    }

    fn add_for_dnsmasq(&mut self, circumstances: &Circumstances) -> anyhow::Result<()> {
        if self
            .find(|line| line.ends_with("/run/resolvkeep/upstream.dnsmasq"))
            .is_some()
        {
            return Ok(());
        }
        if let Some(place) = self.find(gives_dnsmasq_upstreams) {
            bail!("{place} gives it upstreams of its own: take that line out");
        }

        let mut recipe = DNSMASQ.to_owned();
        let chooses_addresses = |line: &str| DNSMASQ_LISTEN_KEYS.contains(&key_and_value(line).0);
        if let Some(pins) = circumstances.loopback_pins
            && !circumstances.was_in_service
            && self.find(chooses_addresses).is_none()
        {
            recipe += &DNSMASQ_LISTEN.replace("127.0.0.1", &joined(pins, ","));
        }
        let is_debians_unit = !circumstances.unit_text.contains("bin/dnsmasq");
        let reads_drop_ins = self.has(DNSMASQ_MAIN, "conf-dir=/etc/dnsmasq.d")
            || (is_debians_unit && self.has(DNSMASQ_DEFAULTS, "CONFIG_DIR=/etc/dnsmasq.d"));
        let path = if reads_drop_ins {
            DNSMASQ_DROP_IN
        } else {
            DNSMASQ_MAIN
        };
        self.add(path, &recipe);
        Ok(())
    }

    fn add_for_coredns(&mut self, circumstances: &Circumstances) -> anyhow::Result<()> {
        if self
            .find(|line| line.ends_with("/upstream.coredns-zones"))
            .is_some()
        {
            return Ok(());
        }
        let named = COREFILES
            .into_iter()
            .rfind(|path| circumstances.unit_text.contains(path));
        let existing = COREFILES
            .into_iter()
            .find(|path| self.files.contains_key(*path));
        let path = named.or(existing).unwrap_or(COREFILES[0]);
        if let Some(text) = self.files.get_mut(path) {
            *text = corefile::convert(text).context(path)?;
        } else {
            let pins = circumstances.loopback_pins;
            let bind = pins.map(|pins| format!("bind {}", joined(pins, " ")));
            self.add(path, &corefile::with_bind(bind.as_deref()));
        }
        Ok(())
    }

    fn add_for_unbound(&mut self, circumstances: &Circumstances) -> anyhow::Result<()> {
        if let Some(path) = self.file_with_a_root_forward_zone() {
            bail!("{path} has a forward-zone for \".\", which may hide ours: take that out");
        }
        if !self.files.contains_key(UNBOUND_MAIN) {
            bail!("it has no {UNBOUND_MAIN}");
        }
        if self
            .find(|line| line.contains("/run/resolvkeep/upstream.unbound"))
            .is_none()
        {
            // The glob of release 0.2.0 includes that file already.
            let recipe = match UNBOUND.split_once("include:") {
                Some((settings, _)) if self.uses_our_upstreams() => settings,
                _ => UNBOUND,
            };
            let is_included =
                |path: &&str| self.has(UNBOUND_MAIN, &path.replace("resolvkeep", "*"));
            let drop_in = UNBOUND_DROP_INS.into_iter().find(is_included);
            let recipe = recipe.replace("\"iterator\"", &self.unbounds_modules());
            let recipe = self.unbounds_addresses(circumstances) + &recipe;
            self.add(drop_in.unwrap_or(UNBOUND_MAIN), &recipe);
        }
        if self.files.contains_key(APPARMOR_PROFILE)
            && !self.has(APPARMOR_LOCAL, "/run/resolvkeep/")
        {
            self.add(APPARMOR_LOCAL, UNBOUND_APPARMOR);
        }
        Ok(())
    }

    /// The value for `module-config`: the admin's, such as `dns64`, without the validator.
    fn unbounds_modules(&self) -> String {
        let lines = self.own_files().flat_map(|(_, text)| directives(text));
        let values = lines.filter_map(|line| {
            Some(
                line.strip_prefix("module-config:")?
                    .replace(['"', '\''], ""),
            )
        });
        let admins = values.last().unwrap_or("iterator".into());
        let modules: Vec<_> = admins
            .split_whitespace()
            .filter(|&module| module != "validator")
            .collect();
        format!("\"{}\"", modules.join(" "))
    }

    /// Nothing, if it listens at the pins by default, or the admin has chosen where it listens.
    fn unbounds_addresses(&self, circumstances: &Circumstances) -> String {
        let pins = circumstances.loopback_pins.unwrap_or_default();
        if pins
            .iter()
            .all(|pin| UNBOUND_DEFAULT_ADDRESSES.contains(pin))
            || self.find(|line| line.starts_with("interface:")).is_some()
        {
            return String::new();
        }
        let mut addresses = BTreeSet::from_iter(pins);
        if circumstances.was_in_service {
            addresses.extend(&UNBOUND_DEFAULT_ADDRESSES);
        }
        let mut text = "server:\n".to_owned();
        for address in addresses {
            text += &format!("    interface: {address}\n");
        }
        text
    }

    fn file_with_a_root_forward_zone(&self) -> Option<&str> {
        let counts = |path: &str| path != UNBOUND_FROM_OPENRESOLV;
        for (path, text) in self.own_files().filter(|(path, _)| counts(path)) {
            let code = directives(text).collect::<Vec<_>>().join("");
            let code = code.replace([' ', '\t', '"', '\''], "");
            for zone in code.split("forward-zone:").skip(1) {
                let name = zone.split_once("name:").map_or("", |(_, name)| name);
                if name.starts_with('.') {
                    return Some(path);
                }
            }
        }
        None
    }

    /// A new file is ours as a whole. In one of the admin's, only our lines are.
    fn add(&mut self, path: &str, ours: &str) {
        let text = match self.files.get(path) {
            Some(admins) => marks::append(admins, ours),
            None => signed(ours).into_bytes(),
        };
        self.files.insert(path.into(), text);
    }

    fn take_out(&mut self, path: &str) {
        if let Some(text) = self.files.remove(path)
            && !is_unedited(&text)
        {
            self.files.insert(path.into(), marks::undo(&text));
        }
    }

    fn own_files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let files = self.files.iter();
        files
            .map(|(path, text)| (path.as_str(), text.as_slice()))
            .filter(|(path, _)| !files_beside(self.resolver).contains(path))
            .filter(|(path, _)| self.resolver.is_config(path.as_ref()))
    }

    /// The path and number of the first such line.
    fn find(&self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        self.own_files().find_map(|(path, text)| {
            let index = directives(text).position(|line| is_wanted(&line))?;
            Some(format!("{path}:{}", index + 1))
        })
    }

    fn has(&self, path: &str, words: &str) -> bool {
        let text = self.files.get(path);
        text.is_some_and(|text| directives(text).any(|line| line.contains(words)))
    }
}

fn joined(pins: &[IpAddr], separator: &str) -> String {
    let words: Vec<_> = pins.iter().map(IpAddr::to_string).collect();
    words.join(separator)
}
