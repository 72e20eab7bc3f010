//! What a MachineConfig adds for a node that fetches the binary itself.

use resolvkeep_openshift::{
    binary_source::Source,
    ignition::{Config, Contents},
};

use super::{LOCAL_BINARY, unit::DAEMON};

const STORE: &str = "/var/lib/resolvkeep";
/// Enough to tell binaries apart. The whole digest is what verifies one.
const DIGITS_IN_FOLDER_NAME: usize = 32;

pub fn add(config: &mut Config, source: &Source) {
    let digits = source.digest().chars().take(DIGITS_IN_FOLDER_NAME);
    let folder = format!("{STORE}/{}", String::from_iter(digits));
    let sha512 = match source {
        Source::Url { sha512, .. } => sha512,
        Source::Image(_) => "",
    };
    // Only hex digits go into scripts and units. The script reads the location as data.
    let fill_in = |text: &str| {
        text.replace("@FOLDER@", &folder)
            .replace("@SHA512@", sha512)
    };
    let files = [
        (
            "/etc/resolvkeep/binary-source",
            0o600,
            format!("{}\n{}\n", source.location(), source.public_name()),
        ),
        (
            "/usr/local/bin/resolvkeep-fetch",
            0o755,
            fill_in(include_str!("../../systemd/cluster-node/fetch.sh")),
        ),
        (
            LOCAL_BINARY,
            0o755,
            fill_in(include_str!("../../systemd/cluster-node/launcher.sh")),
        ),
        (
            "/etc/tmpfiles.d/resolvkeep-fetched.conf",
            0o644,
            include_str!("../../systemd/cluster-node/tmpfiles.conf").into(),
        ),
    ];
    for (path, mode, text) in files {
        config.put_file(path, mode, &Contents::Plain(text.as_bytes()));
    }

    let on_demand = false;
    config.put_unit(
        "resolvkeep-fetch.service",
        include_str!("../../systemd/cluster-node/resolvkeep-fetch.service"),
        on_demand,
    );
    config.put_drop_in(
        DAEMON.name,
        "30-fetched.conf",
        &fill_in(include_str!("../../systemd/cluster-node/fetched.conf")),
    );
}
