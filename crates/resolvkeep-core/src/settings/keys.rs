//! Every key: how it is read, and how it is shown.

use std::{path::Path, time::Duration};

use super::{
    Mode, Pin, Settings, Value,
    value::{parse_address, parse_domain, parse_network},
};
use crate::escape::{excerpt, quote};

pub struct Key {
    pub name: &'static str,
    pub set: fn(&mut Settings, &Value) -> Result<(), String>,
    pub get: fn(&Settings) -> Option<Value>,
}

const MODES: [(&str, Mode); 3] = [
    ("auto", Mode::Auto),
    ("follow", Mode::Follow),
    ("repair", Mode::Repair),
];

pub const KEYS: &[Key] = &[
    Key {
        name: "resolv_conf",
        set: |to, value| value.path().map(|path| to.resolv_conf = path),
        get: |from| Some(path(&from.resolv_conf)),
    },
    Key {
        name: "nameservers",
        set: |to, value| pins(value).map(|pins| to.nameservers = pins),
        get: |from| {
            list(from.nameservers.iter().map(|pin| match pin {
                Pin::Address(address) => address.to_string(),
                Pin::NodeIp => "node-ip".into(),
            }))
        },
    },
    Key {
        name: "mode",
        set: |to, value| mode(value).map(|mode| to.mode = mode),
        get: |from| {
            MODES
                .iter()
                .find(|row| row.1 == from.mode)
                .map(|row| Value::Text(row.0.into()))
        },
    },
    Key {
        name: "search",
        set: |to, value| value.list(parse_domain).map(|domains| to.search = domains),
        get: |from| list(&from.search),
    },
    Key {
        name: "route_domains",
        set: |to, value| {
            value
                .list(route_domain)
                .map(|domains| to.route_domains = domains)
        },
        get: |from| list(&from.route_domains),
    },
    Key {
        name: "keep_rotate",
        set: |to, value| value.boolean().map(|keep| to.keep_rotate = keep),
        get: |from| Some(Value::Boolean(from.keep_rotate)),
    },
    Key {
        name: "max_nameservers",
        set: |to, value| {
            value
                .count()
                .map(|count| to.max_nameservers = Some(count as usize))
        },
        get: |from| {
            from.max_nameservers
                .map(|count| Value::Integer(count as i64))
        },
    },
    Key {
        name: "hold_upstreams",
        set: |to, value| value.boolean().map(|hold| to.hold_upstreams = hold),
        get: |from| Some(Value::Boolean(from.hold_upstreams)),
    },
    Key {
        name: "node_ip.machine_network",
        set: |to, value| {
            value
                .list(parse_network)
                .map(|networks| to.node_ip.machine_network = networks)
        },
        get: |from| list(&from.node_ip.machine_network),
    },
    Key {
        name: "node_ip.vip",
        set: |to, value| value.list(parse_address).map(|vips| to.node_ip.vip = vips),
        get: |from| list(&from.node_ip.vip),
    },
    Key {
        name: "node_ip.hint",
        set: |to, value| {
            value
                .list(parse_address)
                .map(|hints| to.node_ip.hint = hints)
        },
        get: |from| list(&from.node_ip.hint),
    },
    Key {
        name: "node_ip.install_config",
        set: |to, value| {
            value
                .path()
                .map(|path| to.node_ip.install_config = Some(path))
        },
        get: |from| from.node_ip.install_config.as_deref().map(path),
    },
    Key {
        name: "node_ip.network_config",
        set: |to, value| {
            value
                .path()
                .map(|path| to.node_ip.network_config = Some(path))
        },
        get: |from| from.node_ip.network_config.as_deref().map(path),
    },
    Key {
        name: "dispatch.timeout",
        set: |to, value| {
            value
                .count()
                .map(|seconds| to.script_timeout = Duration::from_secs(seconds.into()))
        },
        get: |from| Some(Value::Integer(from.script_timeout.as_secs() as i64)),
    },
];

pub fn find(name: &str) -> Result<&'static Key, String> {
    KEYS.iter().find(|key| key.name == name).ok_or_else(|| {
        // Comparing takes quadratic time, so a long name is cut first.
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
                "{} is link-local, which cannot be pinned",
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

fn mode(value: &Value) -> Result<Mode, String> {
    let word = value.text()?;
    let found = MODES
        .iter()
        .find(|(name, _)| *name == word)
        .map(|&(_, mode)| mode);
    found.ok_or_else(|| format!("{} is not \"auto\", \"follow\" or \"repair\"", quote(word)))
}

/// People copy resolved's own spelling, `~example.com`. A lone dot routes every name.
fn route_domain(word: &str) -> Result<String, String> {
    match word.strip_prefix('~').unwrap_or(word) {
        "." => Ok(".".into()),
        domain => parse_domain(domain),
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
