//! Transfers of ordinary host memory, by way of pinned memory.
//!
//! A driver does the same on one thread, several times slower than the bus. Here some threads copy
//! a piece each, while the bus carries other pieces.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex};

use isokern_core::{PinnedBytes, Result};
use isokern_host::{Lease, Pool, Threads, lock, stream};

use crate::driver::Driver;

/// The most pinned host memory kept between calls.
const IDLE_BYTES: usize = 128 << 20;

/// Below this, the driver's own path uploads as fast.
const LEAST_STAGED_BYTES: usize = 256 << 10;

/// A larger transfer goes through its staging memory in rounds.
const MOST_STAGING_BYTES: usize = 32 << 20;

/// Small enough for the bus to start early, and long enough on it to hide the next enqueue.
const UPLOAD_PIECE_BYTES: usize = 512 << 10;

/// Larger, since each piece of a download is waited for.
const DOWNLOAD_PIECE_BYTES: usize = 1 << 20;

/// Enough to keep the bus busy. More only contend for the driver.
const UPLOAD_THREADS: &Threads = &Threads::at_most(6);

/// More, since each spends half of its time waiting for its piece.
const DOWNLOAD_THREADS: &Threads = &Threads::at_most(12);

/// The addresses of the pinned memory that the application holds.
type PinnedRanges = Arc<Mutex<Vec<Range<usize>>>>;

/// A device's pinned memory.
#[derive(Debug)]
pub(crate) struct Staging {
    idle: Pool,
    lent: PinnedRanges,
}

impl Staging {
    pub(crate) fn new() -> Self {
        Self {
            idle: Pool::new(IDLE_BYTES),
            lent: Arc::default(),
        }
    }

    pub(crate) fn release(&self) {
        self.idle.release();
    }

    /// Pinned memory for the application, which transfers will know again and not stage.
    pub(crate) fn allocate_pinned(&self, driver: &dyn Driver, bytes: usize) -> Result<PinnedBytes> {
        let bytes = driver.allocate_pinned(bytes)?;
        lock(&self.lent).push(addresses(&bytes));
        let ranges = Arc::clone(&self.lent);
        Ok(PinnedBytes::new(Lent { bytes, ranges }))
    }

    /// Copies `from` to a buffer, starting `offset` bytes in, and waits.
    ///
    /// # Safety
    ///
    /// As for [`Driver::write`] with a wait.
    pub(crate) unsafe fn write(
        &self,
        driver: &dyn Driver,
        to: usize,
        offset: usize,
        from: &[u8],
    ) -> Result<()> {
        let Some(mut staging) = self.needed_for(driver, from, LEAST_STAGED_BYTES)? else {
            // SAFETY: the caller's promise.
            return unsafe { driver.write(to, offset, from, true) };
        };
        let round = staging.len();
        for (offset, from) in (offset..).step_by(round).zip(from.chunks(round)) {
            let pieces = from
                .chunks(UPLOAD_PIECE_BYTES)
                .zip(staging.chunks_mut(UPLOAD_PIECE_BYTES));
            let enqueued =
                UPLOAD_THREADS.try_for_each(pieces.enumerate(), |(index, (from, staged))| {
                    let staged = &mut staged[..from.len()];
                    // Bytes left in the cores' caches would reach the bus at a third of the speed.
                    stream::scope(|stream| stream.copy(&mut *staged, from));
                    let offset = offset + index * UPLOAD_PIECE_BYTES;
                    // SAFETY: nothing touches this piece again before the wait below.
                    unsafe { driver.write(to, offset, staged, false)? };
                    driver.flush()
                });
            settle(driver, enqueued.and_then(|()| driver.finish()))?;
        }
        Ok(())
    }

    /// Fills `to` from a buffer, starting `offset` bytes in, once earlier commands have run.
    ///
    /// # Safety
    ///
    /// As for [`Driver::read`] with a wait.
    pub(crate) unsafe fn read(
        &self,
        driver: &dyn Driver,
        from: usize,
        offset: usize,
        to: &mut [u8],
    ) -> Result<()> {
        let Some(mut staging) = self.needed_for(driver, to, 1)? else {
            // SAFETY: the caller's promise.
            return unsafe { driver.read(from, offset, to, true) };
        };
        let round = staging.len();
        for (offset, to) in (offset..).step_by(round).zip(to.chunks_mut(round)) {
            let pieces = to
                .chunks_mut(DOWNLOAD_PIECE_BYTES)
                .zip(staging.chunks_mut(DOWNLOAD_PIECE_BYTES));
            DOWNLOAD_THREADS.try_for_each(pieces.enumerate(), |(index, (to, staged))| {
                let staged = &mut staged[..to.len()];
                let offset = offset + index * DOWNLOAD_PIECE_BYTES;
                // Waiting for the queue returns sooner than a blocking read does.
                // SAFETY: a wait follows, whatever the outcome.
                let enqueued = unsafe { driver.read(from, offset, staged, false) };
                settle(driver, enqueued.and_then(|()| driver.finish()))?;
                to.copy_from_slice(staged);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Pinned memory to pass `host` through, unless it has under `least` bytes or needs none.
    fn needed_for(
        &self,
        driver: &dyn Driver,
        host: &[u8],
        least: usize,
    ) -> Result<Option<Lease<PinnedBytes>>> {
        let first = host.as_ptr().addr();
        let is_pinned = || lock(&self.lent).iter().any(|range| range.contains(&first));
        if host.len() < least || driver.limits().shares_host_memory || is_pinned() {
            return Ok(None);
        }
        let bytes = (host.len().clamp(LEAST_STAGED_BYTES, MOST_STAGING_BYTES)).next_power_of_two();
        let lease = self.idle.take(bytes, || driver.allocate_pinned(bytes));
        lease.map(Some)
    }
}

/// Waits after a failure, so that staging memory is not lent again while a transfer uses it.
fn settle(driver: &dyn Driver, result: Result<()>) -> Result<()> {
    result.inspect_err(|_| _ = driver.finish())
}

fn addresses(bytes: &[u8]) -> Range<usize> {
    bytes.as_ptr().addr()..bytes.as_ptr().addr() + bytes.len()
}

/// Pinned memory that the application holds.
struct Lent {
    bytes: PinnedBytes,
    ranges: PinnedRanges,
}

impl Deref for Lent {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl DerefMut for Lent {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        lock(&self.ranges).retain(|range| *range != addresses(&self.bytes));
    }
}
