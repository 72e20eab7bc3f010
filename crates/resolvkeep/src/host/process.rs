//! Other processes, as `/proc` shows them.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use resolvkeep_core::status::Process;

use super::file;

/// Readable also after an upgrade has replaced the file.
pub const OWN_BINARY: &str = "/proc/self/exe";

/// `None` for a process that has ended, also if its parent has yet to notice.
pub fn identify(pid: u32) -> Option<Process> {
    let stat = read(pid, "stat")?;
    let mut after_name = stat.rsplit_once(") ")?.1.split(' ');
    after_name.next().filter(|&state| state != "Z")?;
    Some(Process { pid, started: after_name.nth(18)?.parse().ok()? })
}

pub fn is_alive(process: Process) -> bool {
    match identify(process.pid) {
        Some(now) => now == process,
        // With `hidepid`, a refused signal is the only sign of another user's process.
        None => {
            let refused = Err(nix::errno::Errno::EPERM);
            read(process.pid, "stat").is_none() && signal(process.pid, None) == refused
        }
    }
}

pub fn signal(pid: u32, signal: Option<nix::sys::signal::Signal>) -> nix::Result<()> {
    // Zero and negative ids name whole groups.
    let pid = i32::try_from(pid).ok().filter(|&pid| pid > 0).ok_or(nix::errno::Errno::ESRCH)?;
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal)
}

pub fn is_another_resolvkeep(pid: u32) -> bool {
    let me = std::process::id();
    pid != me && identify(pid).is_some() && name(pid) == name(me)
}

pub fn all() -> impl Iterator<Item = u32> {
    let paths = file::list(Path::new("/proc")).unwrap_or_default();
    paths.into_iter().filter_map(|path| path.file_name()?.to_str()?.parse().ok())
}

pub fn name(pid: u32) -> Option<String> {
    Some(read(pid, "comm")?.trim_end().to_owned())
}

/// `None` for a process that is ending.
pub fn command_line(pid: u32) -> Option<String> {
    Some(read(pid, "cmdline")?.trim_end_matches('\0').replace('\0', " "))
        .filter(|it| !it.is_empty())
}

/// As in `pid 812 (/usr/sbin/NetworkManager --no-daemon, in NetworkManager.service)`.
pub fn describe(pid: u32) -> Option<String> {
    let command: String = command_line(pid).or_else(|| name(pid))?.chars().take(200).collect();
    let cgroups = read(pid, "cgroup").unwrap_or_default();
    let systemds =
        cgroups.lines().filter(|it| it.starts_with("0::") || it.contains(":name=systemd:"));
    let mut parts = systemds.flat_map(|line| line.split('/')).rev();
    let unit = parts.find(|part| part.ends_with(".service") || part.ends_with(".scope"));
    Some(format!("pid {pid} ({command}, in {})", unit.unwrap_or("no unit")))
}

pub fn descendants(ancestor: u32) -> Vec<u32> {
    let parent = |pid| read(pid, "stat")?.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok();
    let mut unclaimed: Vec<(u32, Option<u32>)> = all().map(|pid| (pid, parent(pid))).collect();
    let mut family = vec![ancestor];
    while let Some(index) =
        unclaimed.iter().position(|it| it.1.is_some_and(|it| family.contains(&it)))
    {
        family.push(unclaimed.swap_remove(index).0);
    }
    family.split_off(1)
}

/// Whether it has our mounts and our root folder.
pub fn shares_our_view_of_files(pid: u32) -> bool {
    let identity =
        |pid, name| fs::metadata(format!("/proc/{pid}/{name}")).map(|it| (it.dev(), it.ino())).ok();
    ["ns/mnt", "root"]
        .into_iter()
        .all(|name| identity(pid, name) == identity(std::process::id(), name))
}

pub fn is_roots(pid: u32) -> bool {
    let status = read(pid, "status").unwrap_or_default();
    status.lines().any(|line| line.starts_with("Uid:\t0\t"))
}

/// Each network namespace has its own inodes here, and looking at them takes no privilege.
pub fn shares_our_network(pid: u32) -> bool {
    let inode = |pid| fs::metadata(format!("/proc/{pid}/net/dev")).map(|it| it.ino()).ok();
    inode(pid).is_some_and(|theirs| Some(theirs) == inode(std::process::id()))
}

pub fn read(pid: u32, name: &str) -> Option<String> {
    let bytes = fs::read(format!("/proc/{pid}/{name}")).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
