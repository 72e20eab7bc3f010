//! Power cuts on real file systems. A fault in the kernel could take the whole machine down with
//! the file system, so they happen only in a guest.

use std::{env, fs, path::Path};

use anyhow::ensure;
use resolvkeep_lab::{
    Host, eventually, file,
    power_cut::{self, Cut, Disk, FOLDER},
    run, sandbox, sh,
};

/// Only our guest has a disk with this serial number.
const SERIAL: &str = "resolvkeep-cuts";
const DEVICE: &str = "/dev/disk/by-id/virtio-resolvkeep-cuts";
/// A guest that crashes also ends QEMU with 0, so success takes these words.
const FINISHED: &str = "no power cut has lost a text";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FileSystem {
    Ext4,
    Xfs,
}

impl FileSystem {
    fn name(self) -> &'static str {
        match self {
            Self::Ext4 => "ext4",
            Self::Xfs => "xfs",
        }
    }
}

pub fn check(file_system: FileSystem) -> anyhow::Result<()> {
    let name = file_system.name();
    let _host = Host::new();
    let root = super::lay_out_the_guest()?;
    fs::copy(resolvkeep_lab::binary(), root.join("usr/bin/resolvkeep"))?;
    fs::copy(env::current_exe()?, root.join("usr/bin/xtask"))?;
    let init = format!(
        "#!/bin/sh
         export PATH=/usr/sbin:/usr/bin {scratch}=/root
         ip link set lo up
         xtask vm in-the-guest {name}
         poweroff -ff",
        scratch = sandbox::SCRATCH
    );
    file::put_with_mode(root.join("root/init"), init, 0o755);
    sh("truncate -s 300M second-disk");
    let second_disk = format!(
        "-drive id=second,file=second-disk,format=raw,if=none,cache=unsafe \
         -device virtio-blk,drive=second,serial={SERIAL}"
    );
    let console = super::boot(&second_disk, "init=/root/init");
    ensure!(
        console.contains(FINISHED),
        "the power cuts on {name} failed, and the console shows:\n{console}"
    );
    println!("On {name}, {FINISHED}");
    Ok(())
}

pub fn run_in_the_guest(file_system: FileSystem) -> anyhow::Result<()> {
    ensure!(
        Path::new(DEVICE).exists(),
        "power is cut only in the guest of `cargo xtask test --vm`"
    );
    let name = file_system.name();
    sh(&format!(
        "mkfs.{name} -q {DEVICE}; mkdir {FOLDER}; mount {DEVICE} {FOLDER}"
    ));
    let disk = &SecondDisk;
    power_cut::no_cut_loses_the_text(disk);
    match file_system {
        FileSystem::Ext4 => {
            power_cut::a_link_comes_back_and_a_later_writers_text_stays(disk);
            power_cut::the_old_text_waits_for_a_disk_that_is_still_read_only(disk);
        }
        FileSystem::Xfs => {
            power_cut::with_neither_exchange_nor_hard_links_the_new_file_is_synced_first(disk);
            power_cut::a_cut_after_many_unsynced_writes_brings_back_the_last_whole_text(disk);
        }
    }
    println!("{FINISHED}");
    Ok(())
}

struct SecondDisk;

impl Disk for SecondDisk {
    fn sync(&self) {
        sh(&format!("sync -f {FOLDER}"));
    }

    fn cut_the_power(&self, cut: Cut) {
        let shutdown = match cut {
            Cut::KeepsTheJournal => "shutdown -f",
            Cut::KeepsNothing => "shutdown",
        };
        sh(&format!("xfs_io -x -c '{shutdown}' {FOLDER}"));
        // A thread of a process that was killed may take a moment to close its files.
        eventually("the disk is free", || {
            run(&format!("umount {FOLDER}")).code == 0
        });
        sh(&format!("mount {DEVICE} {FOLDER}"));
    }
}
