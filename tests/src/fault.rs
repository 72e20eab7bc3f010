//! Making the kernel refuse things, as an old or exhausted one does.

use nix::libc;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

#[derive(Clone, Copy, Debug)]
pub enum Lack {
    Exchange,
    Leases,
    InotifyInstances,
    InotifyWatches,
    Fanotify,
    /// The right to set an SELinux label.
    Labels,
    HardLinks,
    Openat2,
    /// Every fsync fails.
    WorkingDisk,
}

/// Every process that `start` starts meets the lack.
pub fn without<T: Send>(lack: Lack, start: impl FnOnce() -> T + Send) -> T {
    let argument = |index, comparison, value| {
        let condition = SeccompCondition::new(index, SeccompCmpArgLen::Dword, comparison, value);
        vec![SeccompRule::new(vec![condition.unwrap()]).unwrap()]
    };
    let (call, rules, errno) = match lack {
        Lack::Exchange => (
            libc::SYS_renameat2,
            argument(4, SeccompCmpOp::Ne, 0),
            libc::ENOSYS,
        ),
        Lack::Leases => (
            libc::SYS_fcntl,
            argument(1, SeccompCmpOp::Eq, libc::F_SETLEASE as u64),
            libc::EINVAL,
        ),
        Lack::InotifyInstances => (libc::SYS_inotify_init1, Vec::new(), libc::EMFILE),
        Lack::InotifyWatches => (libc::SYS_inotify_add_watch, Vec::new(), libc::ENOSPC),
        Lack::Fanotify => (libc::SYS_fanotify_init, Vec::new(), libc::ENOSYS),
        Lack::HardLinks => (libc::SYS_linkat, Vec::new(), libc::EPERM),
        Lack::Openat2 => (libc::SYS_openat2, Vec::new(), libc::ENOSYS),
        Lack::WorkingDisk => (libc::SYS_fsync, Vec::new(), libc::EIO),
        Lack::Labels => (libc::SYS_lsetxattr, Vec::new(), libc::EACCES),
    };
    let refuse = SeccompAction::Errno(errno as u32);
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(
        [(call, rules)].into(),
        SeccompAction::Allow,
        refuse,
        architecture,
    );
    let program: BpfProgram = filter.unwrap().try_into().unwrap();
    // A filter belongs to one thread, and to whatever that thread starts.
    let filtered = || {
        seccompiler::apply_filter(&program).unwrap();
        start()
    };
    std::thread::scope(|scope| scope.spawn(filtered).join().unwrap())
}

pub fn set_immutable(path: &str, immutable: bool) {
    let file = std::fs::File::open(path).unwrap();
    let mut flags = rustix::fs::ioctl_getflags(&file).unwrap();
    flags.set(rustix::fs::IFlags::IMMUTABLE, immutable);
    rustix::fs::ioctl_setflags(&file, flags).unwrap();
}
