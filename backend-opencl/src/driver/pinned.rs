//! Host memory that the device can reach by itself, and transfers staged through it.
//!
//! A driver moves ordinary memory by copying it to pinned pages on one thread, several times slower
//! than the bus. Here a few threads copy a piece each, while the bus carries the finished pieces.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::{Arc, Mutex};

use isokern_core::Result;
use ocl::ffi;

use super::{Mem, Queue, check, lock};

/// Long enough on the bus to hide the cost of enqueueing the next.
const PIECE_BYTES: usize = 512 << 10;

/// Enough copying threads to keep the bus busy.
const MOST_THREADS: usize = 8;

/// Page-locked host bytes: a buffer that the driver keeps on the host, mapped for its whole life.
#[derive(Debug)]
pub(crate) struct Pinned {
    first: *mut u8,
    len: usize,
    buffer: Mem,
    queue: Arc<Queue>,
}

// SAFETY: the mapping is owned, like the contents of a `Box<[u8]>`.
unsafe impl Send for Pinned {}
// SAFETY: as above.
unsafe impl Sync for Pinned {}

impl Queue {
    /// Whether `bytes` lie in a [`Pinned`], so that staging them would gain nothing.
    pub(crate) fn is_pinned(&self, bytes: &[u8]) -> bool {
        let first = bytes.as_ptr().addr();
        lock(&self.pinned)
            .iter()
            .any(|range| range.contains(&first))
    }
}

impl Pinned {
    /// Allocates `len` zeros.
    pub(crate) fn new(queue: &Arc<Queue>, len: usize) -> Result<Self> {
        let buffer = queue.allocate_with(ffi::CL_MEM_ALLOC_HOST_PTR, len)?;
        let (commands, raw) = (queue.commands.raw, buffer.0.raw);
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
        lock(&queue.pinned).push(pinned.addresses());
        Ok(pinned)
    }

    /// Copies `from` to a buffer, starting `offset` bytes in, by way of this memory.
    pub(crate) fn relay_write(&mut self, to: &Mem, offset: usize, from: &[u8]) -> Result<()> {
        let (queue, len) = (Arc::clone(&self.queue), self.len);
        for (round, from) in from.chunks(len).enumerate() {
            let pieces = from.chunks(PIECE_BYTES).zip(self.chunks_mut(PIECE_BYTES));
            let enqueued = share(pieces.enumerate(), |(index, (from, staged))| {
                let staged = &mut staged[..from.len()];
                staged.copy_from_slice(from);
                let offset = offset + round * len + index * PIECE_BYTES;
                // SAFETY: nothing touches this piece again before the `finish` below.
                unsafe { queue.enqueue_write(to, offset, staged, ffi::CL_FALSE)? };
                queue.flush()
            });
            enqueued.and(queue.finish())?;
        }
        Ok(())
    }

    /// Fills `to` from a buffer, starting `offset` bytes in, by way of this memory.
    pub(crate) fn relay_read(&mut self, from: &Mem, offset: usize, to: &mut [u8]) -> Result<()> {
        let (queue, len) = (Arc::clone(&self.queue), self.len);
        for (round, to) in to.chunks_mut(len).enumerate() {
            let pieces = to.chunks_mut(PIECE_BYTES).zip(self.chunks_mut(PIECE_BYTES));
            share(pieces.enumerate(), |(index, (to, staged))| {
                let staged = &mut staged[..to.len()];
                queue.read(from, offset + round * len + index * PIECE_BYTES, staged)?;
                to.copy_from_slice(staged);
                Ok(())
            })?;
        }
        Ok(())
    }

    fn addresses(&self) -> Range<usize> {
        self.first.addr()..self.first.addr() + self.len
    }
}

/// Runs `work` on every piece, on the calling thread and on rayon's as they wake.
fn share<I>(pieces: I, work: impl Fn(I::Item) -> Result<()> + Sync) -> Result<()>
where
    I: ExactSizeIterator + Send,
{
    let threads = pieces
        .len()
        .min(rayon::current_num_threads())
        .min(MOST_THREADS);
    let (pieces, outcome) = (Mutex::new(pieces), Mutex::new(Ok(())));
    let worker = || {
        if let Err(error) = std::iter::from_fn(|| lock(&pieces).next()).try_for_each(&work) {
            *lock(&outcome) = Err(error);
        }
    };
    rayon::in_place_scope(|scope| {
        (1..threads).for_each(|_| scope.spawn(|_| worker()));
        worker();
    });
    std::mem::replace(&mut lock(&outcome), Ok(()))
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
        lock(&self.queue.pinned).retain(|range| *range != self.addresses());
        let (commands, buffer) = (self.queue.commands.raw, self.buffer.0.raw);
        // SAFETY: this is the buffer's one mapping, and nothing borrows it any more.
        unsafe {
            ffi::clEnqueueUnmapMemObject(commands, buffer, self.first.cast(), 0, null(), null_mut())
        };
        _ = self.queue.finish();
    }
}
