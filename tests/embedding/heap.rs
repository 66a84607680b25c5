//! An allocator that measures the heap and can refuse large requests. Use it only in a process
//! that runs one test.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);
static TOTAL: AtomicUsize = AtomicUsize::new(0);
static LARGEST_GRANTED: AtomicUsize = AtomicUsize::new(usize::MAX);

// SAFETY: every block comes from the system's allocator and goes back to it.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > LARGEST_GRANTED.load(SeqCst) {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller keeps the same contract.
        let block = unsafe { System.alloc(layout) };
        if !block.is_null() {
            TOTAL.fetch_add(layout.size(), SeqCst);
            PEAK.fetch_max(
                LIVE.fetch_add(layout.size(), SeqCst) + layout.size(),
                SeqCst,
            );
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), SeqCst);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

/// The bytes in use.
pub fn live() -> usize {
    LIVE.load(SeqCst)
}

/// The most bytes that `work` added to the heap at any moment.
pub fn peak_of(work: impl FnOnce()) -> usize {
    let before = live();
    PEAK.store(before, SeqCst);
    work();
    PEAK.load(SeqCst) - before
}

/// The bytes that `work` allocated, freed again or not.
pub fn total_of(work: impl FnOnce()) -> usize {
    let before = TOTAL.load(SeqCst);
    work();
    TOTAL.load(SeqCst) - before
}

/// Runs `work` while every request for more than `bytes` fails.
pub fn refusing_more_than<R>(bytes: usize, work: impl FnOnce() -> R) -> R {
    LARGEST_GRANTED.store(bytes, SeqCst);
    let result = work();
    LARGEST_GRANTED.store(usize::MAX, SeqCst);
    result
}
