//! A loop over frames reuses its memory. This is a program of its own, to count what it allocates.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use isokern::corners::CornerOptions;
use isokern::{Cpu, Device};
use isokern_conformance::corners::inputs::{noise, scene};

static ALLOCATED: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every request goes unchanged to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn later_frames_allocate_nothing_that_grows_with_the_image() {
    let shape = (1080, 1920);
    // The second frame has far more candidates than the first.
    let frames = [scene(shape, 1), noise(shape, 2), scene(shape, 3)];
    let options = CornerOptions::default().max_corners(500);
    let cpu = Device::new(Cpu::with_threads(1).unwrap());
    for device in [cpu].into_iter().chain(isokern::open("opencl").ok()) {
        let mut corners = Vec::new();
        let bytes = frames.each_ref().map(|frame| {
            let before = ALLOCATED.load(Relaxed);
            device.corners_into(frame, &options, &mut corners).unwrap();
            assert_eq!(corners.len(), 500);
            ALLOCATED.load(Relaxed) - before
        });
        let bitmap = shape.0 * shape.1 / 8;
        assert!(
            bytes[0] >= bitmap && bytes[1] + bytes[2] < bitmap / 2,
            "{device:?}: {bytes:?}"
        );
    }
}
