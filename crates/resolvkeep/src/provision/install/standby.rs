//! The steps that put the standby on a host, or take it off.

use resolvkeep_host::file::signature::signed;

use super::step::Step;
use crate::provision::{
    standby::{LOCAL_SCRIPT, RESOLVERS, SCRIPT, for_local_script},
    unit::{HAND_INSTALL_DIRECTORIES, STANDBY, STANDBY_PATH, Unit},
};

const UNITS: [Unit; 2] = [STANDBY, STANDBY_PATH];

/// The steps that leave a copy of it with its units in `directory`, and no other but the RPM's.
pub fn copy_only_in(directory: Option<&str>) -> Vec<Step> {
    let mut steps = match directory {
        Some(directory) => copy_in(directory),
        None => vec![Step::Remove(LOCAL_SCRIPT.into())],
    };
    for other in HAND_INSTALL_DIRECTORIES {
        if Some(other) != directory {
            steps.extend(links_in(other).map(Step::Remove));
            steps.extend(UNITS.map(|unit| Step::Remove(unit.path_in(other))));
        }
    }
    steps
}

fn copy_in(directory: &str) -> Vec<Step> {
    let write = |path, text: String, mode| Step::Write {
        path,
        bytes: text.into(),
        mode,
    };
    let write_unit = |unit: Unit| {
        let text = signed(&for_local_script(unit));
        write(unit.path_in(directory), text, 0o644)
    };
    let link = |path| Step::Link {
        path,
        target: STANDBY.path_in(".."),
    };
    let mut steps = vec![write(LOCAL_SCRIPT.into(), SCRIPT.into(), 0o755)];
    steps.extend(UNITS.map(write_unit));
    steps.extend(links_in(directory).map(link));
    steps
}

/// They lie beside the units, where neither `systemctl disable resolvkeep` nor a preset reaches.
fn links_in(directory: &str) -> [String; 3] {
    RESOLVERS.map(|resolver| STANDBY.path_in(&format!("{directory}/{resolver}.wants")))
}
