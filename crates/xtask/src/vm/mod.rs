//! `cargo xtask test --vm`: a real kernel with SELinux enforcing, under QEMU.

use std::path::PathBuf;

use anyhow::ensure;
use resolvkeep_lab::{Host, file, machine, packages, sandbox, sh};

const GUEST: &str = "systemd,systemd-sysv,dbus,network-manager,udev,iproute2,procps,kmod,dnsmasq,\
                     linux-image-cloud-amd64,selinux-basics,selinux-policy-default,policycoreutils";
const TOOLS: [&str; 2] = ["qemu-system-x86", "e2fsprogs"];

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
const EXPECTED: [&str; 13] = [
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
];

pub fn prepare() -> anyhow::Result<()> {
    fetch().map(drop)
}

fn fetch() -> anyhow::Result<(PathBuf, PathBuf)> {
    ensure!(
        packages::has_program("apt-get"),
        "the virtual machine is built from Debian's packages"
    );
    Ok((
        machine::build_root("selinux", None, GUEST)?,
        packages::unpacked(&TOOLS)?,
    ))
}

pub fn check() -> anyhow::Result<()> {
    let (base, tools) = fetch()?;
    let _host = Host::new();
    sandbox::lay_over_usr(&tools);
    let root = sandbox::scratch().join("root");
    sh(&format!(
        "cp -a '{}' root; resolvkeep install --root root",
        base.display()
    ));
    file::put(root.join("root/check"), CHECK);
    file::put(root.join("etc/systemd/system/check.service"), CHECK_UNIT);
    file::put(root.join("etc/fstab"), "/dev/vda / ext4 defaults 0 0\n");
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
    println!("Labelling and booting the virtual machine. This takes a few minutes.");
    let console = sh("rm -f root/.autorelabel root/etc/resolv.conf
        ln -s mine.conf root/etc/resolv.conf
        mount -t proc proc root/proc
        chroot root semodule -n -i /root/red-hat.cil
        chroot root setfiles -F -e /proc /etc/selinux/default/contexts/files/file_contexts /
        umount root/proc
        mke2fs -q -t ext4 -d root disk 3G
        timeout 900 qemu-system-x86_64 -accel tcg -m 1024 -smp 2 -nic none -nographic -no-reboot \
          -drive file=disk,format=raw,if=virtio -kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* \
          -append 'root=/dev/vda rw console=ttyS0 quiet security=selinux enforcing=1 systemd.wants=check.service systemd.mask=serial-getty@ttyS0.service'");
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
