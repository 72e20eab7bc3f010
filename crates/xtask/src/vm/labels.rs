//! Our labels, on a booted guest with SELinux enforcing.

use anyhow::ensure;
use resolvkeep_lab::{Host, file, limits, sh};

const CHECK_UNIT: &str = "[Unit]\nAfter=multi-user.target\n[Service]\nExecStart=/bin/sh /root/check\n\
                          ExecStopPost=/bin/systemctl poweroff -ff\nStandardOutput=tty\nTTYPath=/dev/ttyS0\n";
const CHECK: &str = include_str!("labels.sh");
const AFTER_THE_DAEMON: &str = "[Unit]\nWants=resolvkeep.service\nAfter=resolvkeep.service\n";
/// As `docs/host.md` says.
const FORWARDING: &str =
    "resolv-file=/run/resolvkeep/upstream.conf\nlisten-address=127.0.0.1\nbind-interfaces\n";
/// Red Hat's policy allows this, and Debian's does not.
const RED_HATS_RULE: &str =
    "(allow dnsmasq_t NetworkManager_runtime_t (dir (getattr search open read watch)))\n";
const EXPECTED: [&str; 14] = [
    "Enforcing",
    "NetworkManager active NetworkManager_t",
    "rc-manager=unmanaged",
    "claim NetworkManager_var_run_t NetworkManager_var_run_t NetworkManager_var_run_t",
    "dnsmasq active dnsmasq_t",
    "state NetworkManager_var_run_t net_conf_t",
    "forwarded yes",
    "link mine.conf net_conf_t",
    "claimed net_conf_t",
    "repaired net_conf_t",
    "created net_conf_t",
    "stopped 1 net_conf_t",
    "denials 0",
    "capped 100663296 50",
];

pub fn check() -> anyhow::Result<()> {
    let _host = Host::new();
    let root = super::lay_out_the_guest()?;
    sh("resolvkeep install --root root");
    file::put(root.join("root/check"), CHECK);
    file::put(root.join("etc/systemd/system/check.service"), CHECK_UNIT);
    file::put(root.join("etc/fstab"), "LABEL=guest / ext4 defaults 0 0\n");
    file::put(
        root.join("etc/NetworkManager/conf.d/lab.conf"),
        "[main]\nauth-polkit=false\n",
    );
    file::put(
        root.join("usr/lib/NetworkManager/conf.d/lab.conf"),
        "[main]\nrc-manager=symlink\n",
    );
    file::put(root.join("etc/mine.conf"), "nameserver 192.0.2.77\n");
    file::put(root.join("etc/dnsmasq.conf"), FORWARDING);
    for unit in ["NetworkManager", "dnsmasq"] {
        let drop_in = format!("etc/systemd/system/{unit}.service.d/order.conf");
        file::put(root.join(drop_in), AFTER_THE_DAEMON);
    }
    file::put(root.join("root/red-hat.cil"), RED_HATS_RULE);
    file::put(root.join("root/limited.sh"), limits::SCRIPT);
    sh("rm -f root/.autorelabel root/etc/resolv.conf
        ln -s mine.conf root/etc/resolv.conf
        chown 65534 root/etc/mine.conf
        mount -t proc proc root/proc
        chroot root semodule -n -i /root/red-hat.cil
        chroot root setfiles -F -e /proc /etc/selinux/default/contexts/files/file_contexts /
        umount root/proc");
    let console = super::boot(
        "-smp 2",
        "security=selinux enforcing=1 systemd.wants=check.service \
         systemd.mask=serial-getty@ttyS0.service",
    );
    let results: Vec<_> = console
        .lines()
        .filter_map(|line| Some(line.split_once("check: ")?.1.trim()))
        .collect();
    ensure!(
        results == EXPECTED,
        "expected {EXPECTED:?}, and the console shows:\n{console}"
    );
    println!("{}", results.join("\n"));
    Ok(())
}
