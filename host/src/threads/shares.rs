//! Cuts numbered tasks into a share for each thread. A thread that finishes its own helps with others.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

thread_local! {
    /// The share that this thread last had as its own.
    static LAST_SHARE: Cell<usize> = const { Cell::new(0) };
}

pub(super) struct Shares(Vec<Share>);

/// Each has its own cache lines, so that threads do not slow each other's counters.
#[repr(align(128))]
struct Share {
    has_owner: AtomicBool,
    next: AtomicUsize,
    end: usize,
}

impl Shares {
    pub(super) fn new(tasks: usize, count: usize) -> Self {
        let share = |index| Share {
            has_owner: AtomicBool::new(false),
            next: AtomicUsize::new(index * tasks / count),
            end: (index + 1) * tasks / count,
        };
        Self((0..count).map(share).collect())
    }

    /// Runs tasks until none is left to start.
    pub(super) fn work_through(&self, work: &dyn Fn(usize)) {
        let from = |first: usize| (first..first + self.0.len()).map(|index| index % self.0.len());
        let own =
            from(LAST_SHARE.get()).find(|&index| !self.0[index].has_owner.swap(true, Relaxed));
        LAST_SHARE.set(own.unwrap_or(LAST_SHARE.get()));
        for share in from(LAST_SHARE.get()).map(|index| &self.0[index]) {
            let take = |next| (next < share.end).then_some(next + 1);
            while let Ok(task) = share.next.fetch_update(Relaxed, Relaxed, take) {
                work(task);
            }
        }
    }
}
