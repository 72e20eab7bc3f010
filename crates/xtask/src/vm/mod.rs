//! `cargo xtask test --vm`: what needs a kernel of its own, under QEMU.

mod labels;
mod power_cuts;

use std::path::PathBuf;

use anyhow::ensure;
use power_cuts::FileSystem;
use resolvkeep_lab::{machine, packages, sandbox, sh};

use crate::lab::in_the_lab;

const GUEST: &str = "systemd,systemd-sysv,dbus,network-manager,udev,iproute2,procps,kmod,dnsmasq,\
                     linux-image-cloud-amd64,selinux-basics,selinux-policy-default,policycoreutils,\
                     strace,e2fsprogs,xfsprogs";
const TOOLS: [&str; 2] = ["qemu-system-x86", "e2fsprogs"];

#[derive(clap::Subcommand)]
pub enum Part {
    /// Boot a guest with SELinux enforcing
    Labels,
    /// Boot a guest that runs `in-the-guest`
    PowerCuts { file_system: FileSystem },
    /// Cut the power of the guest's second disk
    InTheGuest { file_system: FileSystem },
}

pub fn run() -> anyhow::Result<()> {
    fetch()?;
    println!("Booting three virtual machines in turn. Each takes a few minutes.");
    in_the_lab(&["vm", "power-cuts", "ext4"])?;
    in_the_lab(&["vm", "power-cuts", "xfs"])?;
    in_the_lab(&["vm", "labels"])
}

pub fn run_inside(part: Part) -> anyhow::Result<()> {
    match part {
        Part::Labels => labels::check(),
        Part::PowerCuts { file_system } => power_cuts::check(file_system),
        Part::InTheGuest { file_system } => power_cuts::run_in_the_guest(file_system),
    }
}

/// Gives the guest's root, and a `usr` folder with QEMU.
fn fetch() -> anyhow::Result<(PathBuf, PathBuf)> {
    ensure!(
        packages::has_program("apt-get"),
        "the virtual machine is built from Debian's packages"
    );
    Ok((
        machine::build_root("guest", None, GUEST)?,
        packages::unpacked(&TOOLS)?,
    ))
}

/// Copies the guest's files to `root` in the scratch folder, and gives that path.
fn lay_out_the_guest() -> anyhow::Result<PathBuf> {
    let (base, tools) = fetch()?;
    sandbox::lay_over_usr(&tools);
    sh(&format!("cp -a '{}' root", base.display()));
    Ok(sandbox::scratch().join("root"))
}

/// Runs the guest until it powers off, and gives what its console showed.
fn boot(qemu_flags: &str, kernel_flags: &str) -> String {
    sh(&format!(
        "mke2fs -q -t ext4 -L guest -d root disk 3G
         timeout 50m qemu-system-x86_64 -accel tcg -m 1024 -nic none -nographic -no-reboot \
           -drive file=disk,format=raw,if=virtio,cache=unsafe {qemu_flags} \
           -kernel root/boot/vmlinuz-* -initrd root/boot/initrd.img-* \
           -append 'root=LABEL=guest rw console=ttyS0 quiet panic=-1 {kernel_flags}'"
    ))
}
