//! Every key: what it means, how it is read, and how it is shown.

use std::{path::Path, time::Duration};

use super::{
    Mode, Pin, Settings, Value, options,
    value::{parse_address, parse_domain, parse_host_name, parse_network},
};
use crate::{
    escape::{excerpt, quote},
    finding::{Code, Severity},
};

pub struct Key {
    pub name: &'static str,
    pub set: fn(&mut Settings, &Value) -> Result<(), String>,
    pub get: fn(&Settings) -> Option<Value>,
}

const MODES: [Mode; 3] = [Mode::Auto, Mode::Follow, Mode::Repair];
/// Each is looked up by a process of its own, and all within a second.
const MOST_NAMES: usize = 16;

/// Keeps the comments apart from the keys, so that the linker leaves them out of the program.
macro_rules! keys {
    ($($(#[doc = $line:literal])+ Key $fields:tt,)*) => {
        pub const KEYS: &[Key] = &[$(Key $fields,)*];
        pub const COMMENTS: &[&str] = &[$(concat!($($line, "\n"),+),)*];
    };
}

// After a change, run `cargo xtask generate`. The first paragraph of a comment goes to
// `docs/settings.md`, and all of it to `dist/config.toml` and the man page.
keys![
    /// The file to keep. A change needs a restart.
    ///
    /// With any other than /etc/resolv.conf, NetworkManager is left alone, root is not needed, and
    /// state is kept only under the systemd unit or with `--state-dir`. Root takes such a path only
    /// from a config that nobody else can change.
    Key {
        name: "resolv_conf",
        set: |to, value| {
            to.resolv_conf = value.path()?;
            Ok(())
        },
        get: |from| Some(path(&from.resolv_conf)),
    },
    /// The pins: one or two addresses, or [`"node-ip"`](node-address.md).
    ///
    /// They are the local resolver's, and go first in the file. `"node-ip"` is the host's own
    /// address. An OpenShift cluster node has no default. None may have a port, or be unspecified,
    /// multicast, broadcast or IPv6 link-local.
    Key {
        name: "nameservers",
        set: |to, value| {
            to.nameservers = pins(value)?;
            Ok(())
        },
        get: |from| {
            list(from.nameservers.iter().map(|pin| match pin {
                Pin::Address(address) => address.to_string(),
                Pin::NodeIp => "node-ip".into(),
            }))
        },
    },
    /// `"auto"`, `"follow"` or `"repair"`: [how the file is kept](how-it-works.md).
    ///
    /// `"auto"` tells NetworkManager to stop writing the file, where it can, and writes
    /// NetworkManager's text for it. `"follow"` does so even if your own config keeps
    /// NetworkManager off the file. `"repair"` only puts the pins first again after each write,
    /// never touches NetworkManager, and never replaces a symlink.
    Key {
        name: "mode",
        set: |to, value| {
            to.mode = mode(value)?;
            Ok(())
        },
        get: |from| Some(Value::Text(from.mode.name().into())),
    },
    /// Domains to put first on the search line.
    Key {
        name: "search",
        set: |to, value| {
            to.search = value.list(parse_domain)?;
            Ok(())
        },
        get: |from| list(&from.search),
    },
    /// [Resolver options](#resolver-options), which replace the file's of the same name.
    ///
    /// See resolv.conf(5). With `["timeout:1"]`, a server that hangs costs a lookup 1 s and not 5,
    /// but every server must then answer within that second.
    Key {
        name: "options",
        set: |to, value| {
            to.options = options::parse(value)?;
            Ok(())
        },
        get: |from| list(&from.options),
    },
    /// Domains that systemd-resolved sends only to the pins.
    ///
    /// Name all that the local resolver has. With none here or in `search`, the cluster's domain is
    /// taken from the install-config. With no domain at all, the pins are asked beside the host's
    /// own servers.
    Key {
        name: "route_domains",
        set: |to, value| {
            to.route_domains = value.list(route_domain)?;
            Ok(())
        },
        get: |from| list(&from.route_domains),
    },
    /// Leave `options rotate`, although it defeats any order.
    Key {
        name: "keep_rotate",
        set: |to, value| {
            to.keep_rotate = value.boolean()?;
            Ok(())
        },
        get: |from| Some(Value::Boolean(from.keep_rotate)),
    },
    /// Comment out the servers past this many, pins included.
    ///
    /// 1 leaves the pin alone, which musl needs, but then every lookup fails while the local
    /// resolver is down.
    ///
    /// Example: `3`
    Key {
        name: "max_nameservers",
        set: |to, value| {
            to.max_nameservers = Some(value.count()? as usize);
            Ok(())
        },
        get: |from| {
            from.max_nameservers
                .map(|count| Value::Integer(count as i64))
        },
    },
    /// Add upstreams when a program writes the file without any server.
    ///
    /// They are NetworkManager's present servers. If it has none, they are those that the file last
    /// had, for one minute.
    Key {
        name: "hold_upstreams",
        set: |to, value| {
            to.hold_upstreams = value.boolean()?;
            Ok(())
        },
        get: |from| Some(Value::Boolean(from.hold_upstreams)),
    },
    /// Up to 16 names that `status` and `doctor` look up.
    ///
    /// They do so as programs do, and fail if one has no address.
    ///
    /// Example: `["registry.example.com"]`
    Key {
        name: "must_resolve",
        set: |to, value| {
            to.must_resolve = host_names(value)?;
            Ok(())
        },
        get: |from| list(&from.must_resolve),
    },
    /// [Codes](codes.md) of warnings to leave out of every output.
    ///
    /// That holds for `doctor --strict` too. A failure cannot be ignored.
    ///
    /// Example: `["server-ignored"]`
    Key {
        name: "ignore_warnings",
        set: |to, value| {
            to.ignore_warnings = value.list(warning_code)?;
            Ok(())
        },
        get: |from| list(from.ignore_warnings.iter().map(|code| code.name())),
    },
    /// The node's address must be in one of these networks.
    ///
    /// They replace the install-config's.
    ///
    /// Example: `["192.0.2.0/24"]`
    Key {
        name: "node_ip.machine_network",
        set: |to, value| {
            to.node_ip.machine_network = value.list(parse_network)?;
            Ok(())
        },
        get: |from| list(&from.node_ip.machine_network),
    },
    /// Addresses never to choose, whose subnet is preferred.
    ///
    /// Example: `["192.0.2.5"]`
    Key {
        name: "node_ip.vip",
        set: |to, value| {
            to.node_ip.vip = value.list(parse_address)?;
            Ok(())
        },
        get: |from| list(&from.node_ip.vip),
    },
    /// An address to prefer, or any in the subnet to prefer.
    ///
    /// Example: `["192.0.2.1"]`
    Key {
        name: "node_ip.hint",
        set: |to, value| {
            to.node_ip.hint = value.list(parse_address)?;
            Ok(())
        },
        get: |from| list(&from.node_ip.hint),
    },
    /// An install-config, for machine networks, VIPs and the cluster's domain.
    ///
    /// It may be plain or inside its ConfigMap.
    ///
    /// Example: `"/opt/openshift/manifests/cluster-config.yaml"`
    Key {
        name: "node_ip.install_config",
        set: |to, value| {
            to.node_ip.install_config = Some(value.path()?);
            Ok(())
        },
        get: |from| from.node_ip.install_config.as_deref().map(path),
    },
    /// A `Network` resource, for the primary address family.
    ///
    /// That is the family of its first service network.
    ///
    /// Example: `"/opt/openshift/manifests/cluster-network-02-config.yml"`
    Key {
        name: "node_ip.network_config",
        set: |to, value| {
            to.node_ip.network_config = Some(value.path()?);
            Ok(())
        },
        get: |from| from.node_ip.network_config.as_deref().map(path),
    },
    /// How long a [script](dispatch.md) may run: seconds, or a time like `"2m"`.
    ///
    /// It is then killed, with its children. An edit counts from the next event.
    Key {
        name: "dispatch.timeout",
        set: |to, value| {
            to.script_timeout = value.duration()?;
            Ok(())
        },
        get: |from| Some(duration(from.script_timeout)),
    },
];

pub fn find(name: &str) -> Result<&'static Key, String> {
    KEYS.iter().find(|key| key.name == name).ok_or_else(|| {
        // Edit distance takes quadratic time, so a long name is cut first.
        let name = &excerpt(name.as_bytes());
        // A key may also be right, but under the wrong table.
        let leaf = |name: &str| name.rsplit('.').next().unwrap_or_default().to_lowercase();
        let likeness = |key: &&Key| {
            strsim::jaro_winkler(&leaf(name), &leaf(key.name)).max(strsim::jaro(name, key.name))
        };
        let nearest = KEYS
            .iter()
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        format!(
            "unknown key `{name}`; did you mean `{}`?",
            nearest.map_or("", |key| key.name)
        )
    })
}

fn pins(value: &Value) -> Result<Vec<Pin>, String> {
    let pins = value.list(|word| match word {
        "node-ip" => Ok(Pin::NodeIp),
        _ => match parse_address(word)? {
            std::net::IpAddr::V6(address) if address.is_unicast_link_local() => Err(format!(
                "{} is link-local, and such a server is not supported",
                quote(word)
            )),
            address => Ok(Pin::Address(address)),
        },
    })?;
    match pins.len() {
        0 => Err("the list is empty; name one or two servers".into()),
        1 | 2 => Ok(pins),
        _ => Err("more than two leave no place for an upstream: resolvers use three".into()),
    }
}

fn host_names(value: &Value) -> Result<Vec<String>, String> {
    let names = value.list(parse_host_name)?;
    if names.len() > MOST_NAMES {
        return Err(format!("the list has over {MOST_NAMES} names"));
    }
    Ok(names)
}

fn mode(value: &Value) -> Result<Mode, String> {
    let word = value.text()?;
    let found = MODES.into_iter().find(|mode| mode.name() == word);
    found.ok_or_else(|| format!("{} is not \"auto\", \"follow\" or \"repair\"", quote(word)))
}

fn warning_code(word: &str) -> Result<Code, String> {
    match Code::parse(word) {
        Some(code) if code.severity() == Severity::Warning => Ok(code),
        Some(_) => Err(format!(
            "{} is a failure, and only a warning can be ignored",
            quote(word)
        )),
        None => {
            let start = excerpt(word.as_bytes());
            let likeness = |code: &&Code| strsim::jaro(&start, code.name());
            let nearest = Code::ALL
                .iter()
                .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let nearest = nearest.map_or("", |code| code.name());
            Err(format!(
                "{} is not a warning code; did you mean `{nearest}`?",
                quote(word)
            ))
        }
    }
}

/// People copy resolved's own spelling, `~example.com`. A lone dot routes every name.
fn route_domain(word: &str) -> Result<String, String> {
    match word.strip_prefix('~').unwrap_or(word) {
        "." => Ok(".".into()),
        domain => parse_domain(domain),
    }
}

fn duration(duration: Duration) -> Value {
    if duration.subsec_nanos() == 0 {
        Value::Integer(duration.as_secs() as i64)
    } else {
        Value::Text(humantime::format_duration(duration).to_string())
    }
}

fn path(path: &Path) -> Value {
    Value::Text(path.to_string_lossy().into_owned())
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> Option<Value> {
    Some(Value::List(
        items
            .into_iter()
            .map(|item| Value::Text(item.to_string()))
            .collect(),
    ))
}
