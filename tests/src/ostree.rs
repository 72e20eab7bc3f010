//! The file systems of RHCOS: `/usr` is read-only, `/usr/local` is a symlink into `/var`, and
//! `/var` is mounted only after systemd has loaded its units.

use crate::{file, machine::ROOT, sandbox, sh};

/// Runs in the machine's root, in its own mount namespace, before systemd does.
pub(crate) const AT_POWER_ON: &str = "
    if test -d sysroot/var; then
        umount -l var
        mount --bind -o ro usr usr
    fi";

/// By then the journal is only in memory, and the machine has no console.
const LAST_MOUNTS_UNIT: &str = "[Unit]\nDefaultDependencies=no\nAfter=umount.target var.mount\n\
    Before=final.target\n[Service]\nType=oneshot\n\
    ExecStart=/bin/sh -c 'findmnt -rno TARGET > /root/last-mounts'\n";

/// While the machine is off, its `/usr` is writable and its `/var` is mounted, as for Ignition.
pub(crate) fn lay_out() {
    let units = format!("{ROOT}/usr/lib/systemd/system");
    file::put(format!("{units}/last-mounts.service"), LAST_MOUNTS_UNIT);
    let scratch = sandbox::scratch();
    let scratch = scratch.display();
    sh(&format!(
        "mkdir {units}/final.target.wants; ln -s ../last-mounts.service {units}/final.target.wants
         cd {ROOT}; mkdir sysroot; mv var sysroot; mkdir var
         mv usr/local sysroot/var/usrlocal; ln -s ../var/usrlocal usr/local
         echo '/sysroot/var /var none rbind' >> etc/fstab
         mkdir -p sysroot{scratch}; mount --bind {scratch} sysroot{scratch}
         mount --bind sysroot/var var"
    ));
}

/// Call it once the machine is off. Where this fails, a host logs "Failed unmounting /var".
#[track_caller]
pub fn has_unmounted_var() {
    let mounts = file::read(format!("{ROOT}/root/last-mounts"));
    let is_mounted = |path| mounts.lines().any(|target| target == path);
    assert!(is_mounted("/usr") && !is_mounted("/var"), "{mounts}");
}
