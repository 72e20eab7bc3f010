//! A config for the discovery ISO of the assisted and agent-based installers.
//!
//! Every host boots that ISO, and one of them is made the bootstrap node while it runs. So our units
//! stay off, and the binary is not fetched, until a script finds that this host is the one.

use anyhow::ensure;
use resolvkeep_openshift::ignition::{Config, Contents, DISCOVERY_UNIT};

use crate::provision::{LOCAL_BINARY, unit};

const PATH: &str = "/usr/local/bin/resolvkeep-discovery";
const SCRIPT: &str = include_str!("../../../systemd/resolvkeep-discovery.sh");
const UNIT: &str = include_str!("../../../systemd/resolvkeep-discovery.service");

/// `config` has our units and the binary as a bootstrap node would.
pub fn hold_back(config: &mut Config, with_dispatch: bool) -> anyhow::Result<()> {
    let mut units = vec![unit::DAEMON.name, unit::WAIT.name];
    units.extend(with_dispatch.then_some(unit::DISPATCH.name));
    units.extend(config.unit(unit::COPY.name).map(|_| unit::COPY.name));
    for ours in unit::INSTALLED.into_iter().chain([unit::COPY]) {
        if ours.links().next().is_some() && config.unit(ours.name).is_some() {
            config.disable_unit(ours.name);
        }
    }

    // Ignition would fetch it on every host, and before a static address is set.
    let (url, sha512) = config.fetched_file(LOCAL_BINARY).unwrap_or_default();
    if !url.is_empty() {
        ensure!(
            url.starts_with("http://") || url.starts_with("https://"),
            "--binary-url: a discovery host fetches the binary with curl, so use http:// or https://"
        );
        config.remove_file(LOCAL_BINARY);
    }
    // The URL goes in last, so that nothing in it is taken for a placeholder.
    let script = SCRIPT
        .replace("@UNITS@", &units.join(" "))
        .replace("@SHA512@", &sha512)
        .replace("@URL@", &url.replace('\'', r"'\''"));
    // The URL may hold a password.
    config.put_file(PATH, 0o700, &Contents::Plain(script.as_bytes()));
    let enabled = true;
    config.put_unit(DISCOVERY_UNIT, UNIT, enabled);
    Ok(())
}
