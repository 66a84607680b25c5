//! Host memory that the device can reach by itself.

use std::ops::{Deref, DerefMut};
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::Arc;

use isokern_core::Result;
use ocl::ffi;

use crate::call::{Handle, check};
use crate::queue::Queue;

/// Page-locked host bytes: a buffer that the driver keeps on the host, mapped for its whole life.
#[derive(Debug)]
pub(crate) struct Pinned {
    first: *mut u8,
    len: usize,
    buffer: Handle,
    queue: Arc<Queue>,
}

// SAFETY: the mapping is owned, like the contents of a `Box<[u8]>`.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Pinned {
    /// Allocates `len` zeros.
    pub(crate) fn new(queue: &Arc<Queue>, len: usize) -> Result<Self> {
        let buffer = queue.allocate(ffi::CL_MEM_ALLOC_HOST_PTR, len)?;
        let (commands, raw) = (queue.commands.raw, buffer.raw);
        let (access, mut status) = (ffi::CL_MAP_READ | ffi::CL_MAP_WRITE, ffi::CL_SUCCESS);
        // SAFETY: the queue and the buffer are live, and the range is the whole buffer.
        let first = unsafe {
            ffi::clEnqueueMapBuffer(
                commands,
                raw,
                ffi::CL_TRUE,
                access,
                0,
                len,
                0,
                null(),
                null_mut(),
                &mut status,
            )
        };
        check(status, format_args!("pin {len} bytes"))?;
        let pinned = Self {
            first: first.cast(),
            len,
            buffer,
            queue: Arc::clone(queue),
        };
        // SAFETY: the mapping has `len` writable bytes.
        unsafe { pinned.first.write_bytes(0, len) };
        Ok(pinned)
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the mapping has `len` initialised bytes, and lasts as long as `self`.
        unsafe { slice::from_raw_parts(self.first, self.len) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.first, self.len) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let (commands, buffer) = (self.queue.commands.raw, self.buffer.raw);
        // SAFETY: this is the buffer's one mapping, and nothing borrows it any more.
        unsafe {
            ffi::clEnqueueUnmapMemObject(commands, buffer, self.first.cast(), 0, null(), null_mut())
        };
        _ = self.queue.finish();
    }
}
