//! systemd-resolved.

use std::path::Path;

use super::link::Link;

const FILES: [&str; 4] = [
    "/run/systemd/resolve/stub-resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/usr/lib/systemd/resolv.conf",
    "/lib/systemd/resolv.conf",
];
/// Any of these shows that resolved is enabled or running.
const SIGNS: [&str; 4] = [
    "/etc/systemd/system/dbus-org.freedesktop.resolve1.service",
    "/etc/systemd/system/sysinit.target.wants/systemd-resolved.service",
    "/etc/systemd/system/multi-user.target.wants/systemd-resolved.service",
    "/run/systemd/units/invocation:systemd-resolved.service",
];

pub fn owns(link: &Link) -> bool {
    let is_resolveds = |step: &Path| {
        // The step cannot be made canonical while resolved has yet to create its folder.
        FILES.iter().any(|file| step.ends_with(file.trim_start_matches('/')))
    };
    link.steps.iter().any(|step| is_resolveds(step)) && is_enabled()
}

pub fn is_enabled() -> bool {
    let is_masked = Path::new("/etc/systemd/system/systemd-resolved.service")
        .read_link()
        .is_ok_and(|target| target == Path::new("/dev/null"));
    !is_masked && SIGNS.iter().any(|sign| Path::new(sign).symlink_metadata().is_ok())
}
