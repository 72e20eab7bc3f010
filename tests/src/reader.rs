//! A program that resolves `api-int` and reads the file, over and over.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::JoinHandle,
};

use crate::{API_INT, PIN, dns, file};

#[derive(Debug, Default)]
pub struct Tally {
    pub lookups: u64,
    pub failed: u64,
    /// The first text seen without the pin first, or without an upstream.
    pub wrong_text: Option<String>,
}

pub struct Reader {
    stop: Arc<AtomicBool>,
    thread: JoinHandle<Tally>,
}

impl Reader {
    pub fn start() -> Self {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = Arc::clone(&stop);
        let thread = std::thread::spawn(move || {
            let mut tally = Tally::default();
            while !stopped.load(Ordering::Relaxed) || tally.lookups == 0 {
                tally.lookups += 1;
                tally.failed += u64::from(!dns::resolves(API_INT));
                let text = file::text();
                if !matches!(&file::servers_in(&text)[..], [first, _, ..] if first == PIN) {
                    tally.wrong_text.get_or_insert(text);
                }
            }
            tally
        });
        Self { stop, thread }
    }

    pub fn stop(self) -> Tally {
        self.stop.store(true, Ordering::Relaxed);
        self.thread.join().unwrap()
    }

    #[track_caller]
    pub fn never_failed(self) {
        let tally = self.stop();
        assert!(tally.failed == 0 && tally.wrong_text.is_none(), "{tally:?}");
    }
}
