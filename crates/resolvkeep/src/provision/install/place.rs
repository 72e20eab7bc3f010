//! Where a hand install's binary and units go.

use std::{
    io,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use resolvkeep_host::file::{self, root::Root};
use rustix::fs::{StatVfsMountFlags, statvfs};

use super::step::Step;
use crate::provision::unit::{ETC_DIRECTORY, USR_LOCAL_DIRECTORY};

const LOCAL_BIN: &str = "/usr/local/bin";
const NETWORK_FILE_SYSTEMS: [&str; 6] = ["nfs", "nfs4", "cifs", "smb3", "ceph", "glusterfs"];

/// Where `/usr/local/bin` leads, as text for a unit. A name that a unit would have to quote is cut
/// off, and the directory above it stands in.
pub fn real_local_bin(root: &Root) -> io::Result<String> {
    let real = root.resolve(Path::new(LOCAL_BIN))?;
    let is_plain = |path: &&str| {
        path.chars()
            .all(|character| character.is_ascii_alphanumeric() || "/._-".contains(character))
    };
    let plain = real.ancestors().filter_map(Path::to_str).find(is_plain);
    Ok(plain.unwrap_or(LOCAL_BIN).to_owned())
}

/// It is read-only in RHEL's image mode. An image that has our files already needs no write there.
pub fn ensure_usr_local_is_writable(root: &Root, steps: &[Step]) -> anyhow::Result<()> {
    for step in steps {
        if let Step::Write { path, .. } = step
            && path.starts_with("/usr/local/")
        {
            ensure!(
                !is_on_a_read_only_mount(&root.locate(path)?),
                "{} is read-only, as in RHEL's image mode: put the RPM in the image, and run `resolvkeep install` from it",
                file::directory_of(Path::new(path)).display()
            );
        }
    }
    Ok(())
}

/// The daemon would wait for such a mount, and that for the network, which waits for the daemon.
pub fn ensure_usr_local_needs_no_network(root: &Root) -> anyhow::Result<()> {
    let real = root.resolve(Path::new(LOCAL_BIN))?;
    for mount in fstab(root)? {
        let is_in_the_way = !is_the_initrds(&mount.point) && real.starts_with(&mount.point);
        ensure!(
            !(mount.needs_the_network && is_in_the_way),
            "{LOCAL_BIN} is mounted over the network, and the daemon must start before that: install the RPM"
        );
    }
    Ok(())
}

fn is_on_a_read_only_mount(path: &Path) -> bool {
    let nearest = path.ancestors().find_map(|path| statvfs(path).ok());
    nearest.is_some_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY))
}

/// A unit in `/etc` cannot be masked, so they go there only if systemd would miss them elsewhere.
pub fn for_units(root: &Root) -> io::Result<&'static str> {
    let as_named = Path::new(USR_LOCAL_DIRECTORY);
    let resolved = root.resolve(as_named)?;
    let mount_points = mount_points(root)?;
    let is_there_at_boot = [as_named, &resolved]
        .iter()
        .all(|path| is_mounted_before_systemd_starts(path, &mount_points));
    Ok(if is_there_at_boot {
        USR_LOCAL_DIRECTORY
    } else {
        ETC_DIRECTORY
    })
}

fn is_the_initrds(mount_point: &Path) -> bool {
    mount_point == Path::new("/") || mount_point == Path::new("/usr")
}

/// A mount that is not the initrd's comes after systemd has loaded its units.
fn is_mounted_before_systemd_starts(path: &Path, mount_points: &[PathBuf]) -> bool {
    let is_late = |mount: &&PathBuf| !is_the_initrds(mount);
    // ostree mounts /var by a generator, so an image has no sign of that.
    !path.starts_with("/var")
        && !mount_points
            .iter()
            .filter(is_late)
            .any(|mount| path.starts_with(mount))
}

/// Those in use, and those that the next boot will mount, as the host or image names them.
fn mount_points(root: &Root) -> io::Result<Vec<PathBuf>> {
    let top = root.0.canonicalize()?;
    // A chroot may have no /proc.
    let in_use = std::fs::read("/proc/self/mounts").unwrap_or_default();
    let inside = |path: PathBuf| Some(Path::new("/").join(path.strip_prefix(&top).ok()?));
    let in_use = parse_mounts(&in_use).into_iter().map(|mount| mount.point);
    let at_boot = fstab(root)?.into_iter().map(|mount| mount.point);
    Ok(in_use.filter_map(inside).chain(at_boot).collect())
}

/// A line of fstab, or of the kernel's table in the same format.
struct Mount {
    point: PathBuf,
    needs_the_network: bool,
}

/// Empty on a host that has none.
fn fstab(root: &Root) -> io::Result<Vec<Mount>> {
    let table = file::read(&root.follow("/etc/fstab")?).unwrap_or_default();
    Ok(parse_mounts(&table))
}

fn parse_mounts(table: &[u8]) -> Vec<Mount> {
    let parse = |line: &str| {
        let mut columns = line.split_whitespace();
        let (source, point) = (columns.next()?, columns.next()?);
        let kind = columns.next().unwrap_or_default();
        let mut options = columns.next().unwrap_or_default().split(',');
        (!source.starts_with('#')).then(|| Mount {
            point: point.replace("\\040", " ").into(),
            needs_the_network: NETWORK_FILE_SYSTEMS.contains(&kind)
                || options.any(|option| option == "_netdev"),
        })
    };
    let table = String::from_utf8_lossy(table);
    table.lines().filter_map(parse).collect()
}
