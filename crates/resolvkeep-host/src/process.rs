//! Other processes, as `/proc` shows them.

use std::{
    collections::HashMap,
    fs,
    io::{self, Read},
    os::unix::fs::MetadataExt,
};

use procfs::{FromRead, process::Stat};
use resolvkeep_core::status::Process;

use crate::error::{if_present, is_shortage};

/// Readable also after an upgrade has replaced the file.
pub const OWN_BINARY: &str = "/proc/self/exe";
/// A user chooses the length of their command line. We show only its start.
const LARGEST_PROC_FILE: u64 = 64 << 10;

/// `None` for a process that has ended, also if its parent has yet to notice.
pub(crate) fn identify(pid: u32) -> Option<Process> {
    let stat = stat(pid).ok()?;
    (!is_zombie(&stat)).then_some(Process {
        pid,
        started: stat.starttime,
    })
}

fn is_zombie(stat: &Stat) -> bool {
    stat.state == 'Z'
}

fn stat(pid: u32) -> io::Result<Stat> {
    // The main thread's has the same fields. qemu-user makes up a process's own `stat`, with a
    // start time that no other process would see.
    let text = try_read(pid, &format!("task/{pid}/stat"))?;
    Stat::from_read(text.as_bytes()).map_err(io::Error::other)
}

pub fn own() -> Process {
    let pid = std::process::id();
    identify(pid).unwrap_or(Process { pid, started: 0 })
}

pub fn is_alive(process: Process) -> bool {
    match identify(process.pid) {
        // That process could not read its own start time, so the name has to do.
        Some(_) if process.started == 0 => is_another_resolvkeep(process.pid),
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
    let pid = i32::try_from(pid)
        .ok()
        .filter(|&pid| pid > 0)
        .ok_or(nix::errno::Errno::ESRCH)?;
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), signal)
}

pub(crate) fn is_root_or_us(user: u32) -> bool {
    user == 0 || user == nix::unistd::geteuid().as_raw()
}

pub fn is_another_resolvkeep(pid: u32) -> bool {
    let me = std::process::id();
    // Anyone can give a process our name.
    let is_trusted = real_user(pid).is_ok_and(is_root_or_us);
    pid != me && is_trusted && identify(pid).is_some() && name(pid) == name(me)
}

pub fn all() -> impl Iterator<Item = u32> {
    list().into_iter().flatten()
}

fn list() -> io::Result<impl Iterator<Item = u32>> {
    let entries = fs::read_dir("/proc")?.map_while(Result::ok);
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

pub fn name(pid: u32) -> Option<String> {
    Some(read(pid, "comm")?.trim_end().to_owned())
}

/// `None` for a process that is ending.
pub fn command_line(pid: u32) -> Option<String> {
    let arguments = read(pid, "cmdline")?;
    let command = arguments.trim_end_matches('\0').replace('\0', " ");
    (!command.is_empty()).then_some(command)
}

/// As in `pid 812 (/usr/sbin/NetworkManager --no-daemon, in NetworkManager.service)`.
pub fn describe(pid: u32) -> Option<String> {
    let command: String = command_line(pid)
        .or_else(|| name(pid))?
        .chars()
        .take(200)
        .collect();
    let unit = unit(pid).unwrap_or("no unit".into());
    Some(format!("pid {pid} ({command}, in {unit})"))
}

/// The service or scope that it runs in.
pub fn unit(pid: u32) -> Option<String> {
    let cgroups = read(pid, "cgroup")?;
    let systemds = cgroups
        .lines()
        .filter(|line| line.starts_with("0::") || line.contains(":name=systemd:"));
    let mut parts = systemds.flat_map(|line| line.split('/')).rev();
    let unit = parts.find(|part| part.ends_with(".service") || part.ends_with(".scope"));
    unit.map(String::from)
}

pub fn descendants(ancestor: u32) -> Vec<u32> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
    for pid in all() {
        if let Ok(stat) = stat(pid)
            && let Ok(parent) = u32::try_from(stat.ppid)
        {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut found = Vec::new();
    let mut unvisited = vec![ancestor];
    while let Some(pid) = unvisited.pop() {
        let its_children = children.remove(&pid).unwrap_or_default();
        found.extend(&its_children);
        unvisited.extend(its_children);
    }
    found
}

/// Whether it has our mounts and our root directory.
pub fn shares_our_view_of_files(pid: u32) -> bool {
    let identity = |pid, name| {
        fs::metadata(format!("/proc/{pid}/{name}"))
            .map(|metadata| (metadata.dev(), metadata.ino()))
            .ok()
    };
    ["ns/mnt", "root"]
        .into_iter()
        .all(|name| identity(pid, name) == identity(std::process::id(), name))
}

/// A running process of root's with this name, in our network namespace.
/// It fails if we lack the descriptors or the memory to look at each.
pub fn find_service(name: &str) -> io::Result<Option<u32>> {
    let is_service = |pid| {
        let is_match = try_read(pid, "comm")?.trim_end() == name
            && real_user(pid)? == 0
            && shares_our_network(pid)
            && !is_zombie(&stat(pid)?);
        io::Result::Ok(is_match)
    };
    for pid in if_present(list())?.into_iter().flatten() {
        match is_service(pid) {
            Ok(true) => return Ok(Some(pid)),
            Err(error) if is_shortage(&error) => return Err(error),
            // A process may end at any moment, or be hidden from us.
            Ok(false) | Err(_) => {}
        }
    }
    Ok(None)
}

/// Returns true if the process has a handler for the signal.
pub(crate) fn has_handler(pid: u32, signal: nix::sys::signal::Signal) -> bool {
    let status = read(pid, "status").unwrap_or_default();
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
    let bit = 1 << (signal as u32 - 1);
    caught
        .is_some_and(|mask| u64::from_str_radix(mask.trim(), 16).is_ok_and(|mask| mask & bit != 0))
}

fn real_user(pid: u32) -> io::Result<u32> {
    let status = try_read(pid, "status")?;
    let users = status.lines().find_map(|line| line.strip_prefix("Uid:"));
    users
        .and_then(|users| users.split_whitespace().next()?.parse().ok())
        .ok_or_else(|| io::Error::other("its status names no user"))
}

/// Each network namespace has its own inodes here, and looking at them takes no privilege.
pub fn shares_our_network(pid: u32) -> bool {
    let inode = |pid| {
        fs::metadata(format!("/proc/{pid}/net/dev"))
            .map(|metadata| metadata.ino())
            .ok()
    };
    inode(pid).is_some_and(|theirs| Some(theirs) == inode(std::process::id()))
}

/// One of the process's files in `/proc`.
pub fn read(pid: u32, name: &str) -> Option<String> {
    try_read(pid, name).ok()
}

fn try_read(pid: u32, name: &str) -> io::Result<String> {
    let mut bytes = Vec::new();
    let source = fs::File::open(format!("/proc/{pid}/{name}"))?;
    source.take(LARGEST_PROC_FILE).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
