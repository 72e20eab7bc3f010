//! The least that any repairing daemon must do. It takes no care for other writers.

use std::{fs, io::Write};

use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use resolvkeep_lab::file::PATH;

const PIN_LINE: &[u8] = b"nameserver 127.0.0.1\n";
const TEMPORARY: &str = "/etc/resolv.conf.floor";

pub fn run() -> anyhow::Result<()> {
    let inotify = Inotify::init(InitFlags::empty())?;
    inotify.add_watch(
        "/etc",
        AddWatchFlags::IN_MOVED_TO | AddWatchFlags::IN_CLOSE_WRITE,
    )?;
    loop {
        let text = fs::read(PATH)?;
        if !text.starts_with(PIN_LINE) {
            let mut file = fs::File::create(TEMPORARY)?;
            file.write_all(&[PIN_LINE, &text].concat())?;
            file.sync_all()?;
            fs::rename(TEMPORARY, PATH)?;
        }
        while !super::touches_the_file(&inotify.read_events()?) {}
    }
}
