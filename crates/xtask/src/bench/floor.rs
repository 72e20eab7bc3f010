//! The least that any repairing daemon must do. It takes no care for other writers, or for a
//! power cut.

use std::fs;

use nix::{
    fcntl::{AT_FDCWD, RenameFlags, renameat2},
    sys::inotify::{AddWatchFlags, InitFlags, Inotify},
};
use resolvkeep_lab::file::PATH;

const PIN_LINE: &[u8] = b"nameserver 127.0.0.1\n";
/// The displaced files stay, for whoever started us to remove. Freeing one can wait for the disk.
pub const TEMPORARY_PREFIX: &str = "/etc/resolv.conf.floor";

pub fn run() -> anyhow::Result<()> {
    let inotify = Inotify::init(InitFlags::empty())?;
    inotify.add_watch(
        "/etc",
        AddWatchFlags::IN_MOVED_TO | AddWatchFlags::IN_CLOSE_WRITE,
    )?;
    for round in 0_u64.. {
        let text = fs::read(PATH)?;
        if !text.starts_with(PIN_LINE) {
            let temporary = format!("{TEMPORARY_PREFIX}{round}");
            fs::write(&temporary, [PIN_LINE, &text].concat())?;
            renameat2(
                AT_FDCWD,
                temporary.as_str(),
                AT_FDCWD,
                PATH,
                RenameFlags::RENAME_EXCHANGE,
            )?;
        }
        while !super::touches_the_file(&inotify.read_events()?) {}
    }
    Ok(())
}
