//! `install --forwarder`, and its undoing: what the host has of each local resolver.

mod bypass;
mod config;
mod corefile;
mod marks;
mod plan;
mod record;

use std::{collections::BTreeMap, io, net::IpAddr, path::Path, time::Duration};

use anyhow::{Context, ensure};
use resolvkeep_core::local_resolver::Resolver;
use resolvkeep_host::{
    file::{self, root::Root},
    local_resolver::read_config,
    systemd,
};

pub use self::record::Record;
use self::{
    config::Config,
    plan::{Activity, Found, Installed, Resolvers},
};
use super::step::Step;
use crate::{
    doctor::a_pin_listens_within,
    provision::unit::{ETC_DIRECTORY, PACKAGED_DIRECTORY, USR_LOCAL_DIRECTORY},
};

/// In systemd's order. Debian 11 may have a `/lib` of its own.
const UNIT_DIRECTORIES: [&str; 4] = [
    ETC_DIRECTORY,
    USR_LOCAL_DIRECTORY,
    PACKAGED_DIRECTORY,
    "/lib/systemd/system",
];
const LISTEN_TIMEOUT: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_millis(200);

/// What stands in the way is an error here, before anything has changed.
pub fn steps_to_set_up(
    root: &Root,
    is_an_image: bool,
    wanted: Resolver,
    pins: &[IpAddr],
) -> anyhow::Result<Vec<Step>> {
    let resolvers = look(root, is_an_image)?;
    let steps = resolvers.set_up(wanted, pins)?;
    // Two resolvers can share a port without an error, and then each gets some of the queries.
    ensure!(
        resolvers.may_hold_the_pin(wanted) || !a_pin_listens_within(pins, Duration::ZERO)?,
        "another program listens on port 53 of the local resolver's address, so stop it before you set up {}",
        wanted.name()
    );
    if !is_an_image {
        bypass::refuse(wanted, pins)?;
    }
    Ok(steps)
}

/// With an empty record, each resolver ends as it was before the first.
pub fn steps_back_to(
    root: &Root,
    is_an_image: bool,
    earlier: &Record,
    pins: &[IpAddr],
) -> anyhow::Result<Vec<Step>> {
    look(root, is_an_image)?.go_back_to(earlier, pins)
}

fn look(root: &Root, is_an_image: bool) -> anyhow::Result<Resolvers> {
    let mut found = BTreeMap::new();
    for resolver in Resolver::ALL {
        let link = root.locate(plan::link_that_enables(resolver))?.read_link();
        let one = Found {
            config: config_of(root, resolver)?,
            unit: unit_of(root, resolver)?,
            link: link
                .ok()
                .map(|target| target.to_string_lossy().into_owned()),
            activity: if is_an_image {
                Activity::InAnImage
            } else {
                activity(resolver)?
            },
        };
        found.insert(resolver, one);
    }
    Ok(Resolvers {
        record: Record::read(root)?,
        found,
        has_apparmor: !is_an_image && Path::new("/sys/kernel/security/apparmor").is_dir(),
    })
}

/// With no `pins`, as while the node's address is unknown, it is enough that the unit runs.
pub fn await_answer(resolver: Resolver, pins: &[IpAddr]) -> anyhow::Result<()> {
    let unit = resolver.unit();
    for _ in 0..LISTEN_TIMEOUT.div_duration_f32(INTERVAL) as u32 {
        let listens = pins.is_empty() || a_pin_listens_within(pins, INTERVAL)?;
        ensure!(
            activity(resolver)? == Activity::Running,
            "it has ended: see `journalctl -u {unit}`"
        );
        if listens {
            return Ok(());
        }
    }
    anyhow::bail!("it runs, but its config has it listen elsewhere")
}

fn activity(resolver: Resolver) -> anyhow::Result<Activity> {
    let answer = systemd::systemctl(&["show", "--property=ActiveState,SubState", resolver.unit()])?;
    let says = |line: &str| answer.lines().any(|said| said == line);
    Ok(if says("ActiveState=inactive") {
        Activity::Stopped
    } else if says("ActiveState=failed") || says("SubState=auto-restart") {
        Activity::Failed
    } else {
        Activity::Running
    })
}

fn config_of(root: &Root, resolver: Resolver) -> anyhow::Result<Config> {
    let mut files = BTreeMap::new();
    for (path, text) in read_config(root, resolver) {
        files.insert(path.to_string_lossy().into_owned(), text);
    }
    let mut unreadable = BTreeMap::new();
    let named = config::files_we_edit(resolver).into_iter();
    for path in named.chain(config::files_beside(resolver).iter().copied()) {
        match file::read(&root.follow(path)?) {
            Ok(text) => drop(files.insert(path.to_owned(), text)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => drop(unreadable.insert(path, error.to_string())),
        }
    }
    Ok(Config {
        resolver,
        files,
        unreadable,
    })
}

/// `None` for a unit that is missing or masked.
fn unit_of(root: &Root, resolver: Resolver) -> anyhow::Result<Option<Installed>> {
    for directory in UNIT_DIRECTORIES {
        let path = format!("{directory}/{}", resolver.unit());
        if !root.has(&path)? {
            continue;
        }
        let mut text = file::read(&root.follow(&path)?).unwrap_or_default();
        if text.is_empty() {
            return Ok(None);
        }
        let drop_ins = format!("{ETC_DIRECTORY}/{}.d", resolver.unit());
        for drop_in in file::list(&root.follow(&drop_ins)?).context(drop_ins)? {
            text.push(b'\n');
            text.extend(file::read(&drop_in).unwrap_or_default());
        }
        let text = String::from_utf8_lossy(&text).into_owned();
        return Ok(Some(Installed { path, text }));
    }
    Ok(None)
}
