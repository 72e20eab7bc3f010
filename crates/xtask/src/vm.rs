//! `cargo xtask test --vm`: a real kernel with SELinux enforcing, under QEMU.

use std::path::PathBuf;

use anyhow::ensure;
use resolvkeep_lab::{Host, file, machine, packages, sandbox, sh};

const GUEST: &str = "systemd,systemd-sysv,dbus,network-manager,udev,iproute2,procps,kmod,\
                     linux-image-cloud-amd64,selinux-basics,selinux-policy-default,policycoreutils";
const TOOLS: [&str; 2] = ["qemu-system-x86", "e2fsprogs"];

const CHECK_UNIT: &str = "[Unit]\nAfter=multi-user.target\n[Service]\nExecStart=/bin/sh /root/check\n\
                          ExecStopPost=/bin/systemctl poweroff -ff\nStandardOutput=tty\nTTYPath=/dev/ttyS0\n";
const CHECK: &str = r#"
say() { resolvkeep wait --timeout 120; echo "check: $1 $(stat -c %C /etc/resolv.conf | cut -d: -f3)"; }
echo "check: $(getenforce)"
nmcli connection add type dummy ifname d0 ipv4.method manual ipv4.addresses 192.0.2.50/24 ipv4.dns 192.0.2.1
for try in $(seq 120); do resolvkeep status | grep -q 'claimed' && break; sleep 1; done
say "$(resolvkeep status | grep -o claimed)"
echo nameserver 192.0.2.2 > /etc/new; mv /etc/new /etc/resolv.conf
say repaired
rm /etc/resolv.conf
say created
systemctl stop resolvkeep
echo "check: stopped $(grep -c nameserver /etc/resolv.conf) $(stat -c %C /etc/resolv.conf | cut -d: -f3)"
echo "check: denials $(journalctl -b | grep 'avc: *denied' | grep -v permissive=1 | grep -E 'resolvkeep|resolv.conf' | tee /dev/stderr | wc -l)"
journalctl -b -u resolvkeep -o cat
"#;
const EXPECTED: [&str; 6] = [
    "Enforcing",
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
    Ok((machine::build_root("selinux", GUEST)?, packages::unpacked(&TOOLS)?))
}

pub fn check() -> anyhow::Result<()> {
    let (base, tools) = fetch()?;
    let _host = Host::new();
    sandbox::lay_over_usr(&tools);
    let root = sandbox::scratch().join("root");
    sh(&format!("cp -a '{}' root; resolvkeep install --root root", base.display()));
    file::put(root.join("root/check"), CHECK);
    file::put(root.join("etc/systemd/system/check.service"), CHECK_UNIT);
    file::put(root.join("etc/fstab"), "/dev/vda / ext4 defaults 0 0\n");
    file::put(root.join("etc/NetworkManager/conf.d/lab.conf"), "[main]\nauth-polkit=false\n");
    println!("Labelling and booting the virtual machine. This takes a few minutes.");
    let console = sh("rm -f root/.autorelabel root/etc/resolv.conf
        mount -t proc proc root/proc
        chroot root setfiles -F -e /proc /etc/selinux/default/contexts/files/file_contexts /
        umount root/proc
        mke2fs -q -t ext4 -d root disk 3G
        timeout 900 qemu-system-x86_64 -accel tcg -m 1024 -smp 2 -nic none -nographic -no-reboot \
          -drive file=disk,format=raw,if=virtio -kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* \
          -append 'root=/dev/vda rw console=ttyS0 quiet security=selinux enforcing=1 systemd.wants=check.service systemd.mask=serial-getty@ttyS0.service'");
    let results: Vec<_> =
        console.lines().filter_map(|line| Some(line.split_once("check: ")?.1.trim())).collect();
    ensure!(results == EXPECTED, "expected {EXPECTED:?}, and the console shows:\n{console}");
    println!("{}", results.join("\n"));
    Ok(())
}
