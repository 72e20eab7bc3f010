//! Work that goes on in the background while something is measured.

use std::sync::atomic::{AtomicBool, Ordering};

use resolvkeep_lab::sh;

#[derive(Clone, Copy, Debug)]
pub enum Disk {
    Idle,
    /// As while a node pulls images. The scratch folder is on the file system of `/etc`.
    Busy,
}

impl Disk {
    pub fn during<T>(self, measure: impl FnOnce() -> T) -> T {
        match self {
            Self::Idle => measure(),
            Self::Busy => {
                let fill = || drop(sh("dd if=/dev/zero of=load bs=1M count=256 conv=fsync"));
                repeating(fill, measure)
            }
        }
    }
}

/// Calls `work` again and again, on a thread of its own, until `measure` returns.
pub fn repeating<T>(work: impl Fn() + Sync, measure: impl FnOnce() -> T) -> T {
    /// A panic must end the thread too.
    struct SetOnDrop<'a>(&'a AtomicBool);
    impl Drop for SetOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                work();
            }
        });
        let _guard = SetOnDrop(&is_over);
        measure()
    })
}
