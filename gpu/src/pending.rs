//! Knows whether any command may still be running, so that a call waits only when it must.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Counts the commands of one queue, whichever thread they come from.
#[derive(Debug, Default)]
pub(crate) struct Pending {
    enqueued: AtomicU64,
    finished: AtomicU64,
}

impl Pending {
    /// Counts a command, after it has been enqueued.
    pub(crate) fn add(&self) {
        self.enqueued.fetch_add(1, SeqCst);
    }

    /// The commands so far. A wait that starts after this covers them all.
    pub(crate) fn enqueued(&self) -> u64 {
        self.enqueued.load(SeqCst)
    }

    /// Notes that the first `count` commands have run.
    pub(crate) fn finished(&self, count: u64) {
        self.finished.fetch_max(count, SeqCst);
    }

    pub(crate) fn any(&self) -> bool {
        self.finished.load(SeqCst) < self.enqueued()
    }
}
