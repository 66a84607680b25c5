//! Transfers of ordinary host memory, by way of pinned memory.
//!
//! A driver does the same on one thread, several times slower than the bus. Here some threads copy
//! a piece each, while the bus carries other pieces.

use std::sync::Arc;

use isokern_core::{Result, Threads};
use isokern_host::stream;
use ocl::ffi;

use super::{Mem, Pinned};

/// Small enough for the bus to start early, and long enough on it to hide the next enqueue.
const UPLOAD_PIECE_BYTES: usize = 512 << 10;

/// Larger, since each piece of a download is waited for.
const DOWNLOAD_PIECE_BYTES: usize = 1 << 20;

/// Enough to keep the bus busy. More only contend for the driver.
const UPLOAD_THREADS: &Threads = &Threads::at_most(6);

impl Pinned {
    /// Copies `from` to a buffer, starting `offset` bytes in, a round of `self.len()` at a time.
    pub(crate) fn relay_write(&mut self, to: &Mem, offset: usize, from: &[u8]) -> Result<()> {
        let (queue, round) = (Arc::clone(&self.queue), self.len());
        for (offset, from) in (offset..).step_by(round).zip(from.chunks(round)) {
            let pieces = from
                .chunks(UPLOAD_PIECE_BYTES)
                .zip(self.chunks_mut(UPLOAD_PIECE_BYTES));
            let enqueued =
                UPLOAD_THREADS.try_for_each(pieces.enumerate(), |(index, (from, staged))| {
                    let staged = &mut staged[..from.len()];
                    // Bytes left in the cores' caches would reach the bus at a third of the speed.
                    stream::scope(|stream| stream.copy(&mut *staged, from));
                    let offset = offset + index * UPLOAD_PIECE_BYTES;
                    // SAFETY: nothing touches this piece again before the `finish` below.
                    unsafe { queue.enqueue_write(to, offset, staged, ffi::CL_FALSE)? };
                    queue.flush()
                });
            enqueued.and(queue.finish())?;
        }
        Ok(())
    }

    /// Fills `to` from a buffer, starting `offset` bytes in, a round of `self.len()` at a time.
    pub(crate) fn relay_read(&mut self, from: &Mem, offset: usize, to: &mut [u8]) -> Result<()> {
        let (queue, round) = (Arc::clone(&self.queue), self.len());
        if to.len() <= round.min(DOWNLOAD_PIECE_BYTES) {
            // Waiting for the queue returns sooner than a blocking read does.
            let staged = &mut self[..to.len()];
            // SAFETY: `finish` follows, whatever the outcome.
            let enqueued = unsafe { queue.enqueue_read(from, offset, staged, ffi::CL_FALSE) };
            return enqueued
                .and(queue.finish())
                .map(|()| to.copy_from_slice(staged));
        }
        for (offset, to) in (offset..).step_by(round).zip(to.chunks_mut(round)) {
            let last = (to.len() - 1) / DOWNLOAD_PIECE_BYTES;
            let pieces = to
                .chunks_mut(DOWNLOAD_PIECE_BYTES)
                .zip(self.chunks_mut(DOWNLOAD_PIECE_BYTES));
            rayon::in_place_scope(|scope| {
                pieces.enumerate().try_for_each(|(index, (to, staged))| {
                    let staged = &mut staged[..to.len()];
                    queue
                        .read(from, offset + index * DOWNLOAD_PIECE_BYTES, staged)
                        .map(|()| {
                            if index == last {
                                to.copy_from_slice(staged);
                            } else {
                                scope.spawn(|_| to.copy_from_slice(staged));
                            }
                        })
                })
            })?;
        }
        Ok(())
    }
}
