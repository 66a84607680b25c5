//! Pooled device memory, for callers' arrays and kernels' scratch, and the route of each transfer.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isokern_core::{Allocation, Error, Lease, Memory, PinnedBytes, Result};

use crate::OpenCl;
use crate::argument::Resident;
use crate::driver::{Mem, Pinned};

/// Below this, the driver's own path uploads as fast.
const LEAST_STAGED_BYTES: usize = 256 << 10;

/// A larger transfer goes through its staging memory in rounds.
const MOST_STAGING_BYTES: usize = 32 << 20;

/// A buffer on loan from the pool.
///
/// It may be dropped while kernels still use it: the next borrower's commands run after them.
pub(crate) type Scratch = Lease<Mem>;

impl OpenCl {
    /// Lends room for `len` values, with arbitrary contents.
    pub(crate) fn scratch<T>(&self, len: usize) -> Result<Scratch> {
        let bytes = self.checked_size(len as u128 * size_of::<T>() as u128)?;
        self.buffers.take(bytes, || self.queue.allocate(bytes))
    }

    /// Lends `len` zeros.
    pub(crate) fn zeroed<T>(&self, len: usize) -> Result<Scratch> {
        let words = len.saturating_mul(size_of::<T>()).div_ceil(4).max(1);
        let scratch = self.scratch::<u32>(words)?;
        self.queue.clear(&scratch, words)?;
        Ok(scratch)
    }

    /// Lends a copy of `values`.
    pub(crate) fn upload<T: Pod>(&self, values: &[T]) -> Result<Scratch> {
        let scratch = self.scratch::<T>(values.len())?;
        self.write_bytes(&scratch, 0, cast_slice(values))?;
        Ok(scratch)
    }

    /// Fills `to` with the values at index `first` and after, once earlier launches have run.
    pub(crate) fn read<T: Pod>(
        &self,
        from: &impl Resident,
        first: usize,
        to: &mut [T],
    ) -> Result<()> {
        match from.buffer()? {
            Some(from) => self.read_bytes(from, first * size_of::<T>(), cast_slice_mut(to)),
            None if to.is_empty() => Ok(()),
            None => Err(Error::Invalid(format!(
                "cannot read {} values of an empty array",
                to.len()
            ))),
        }
    }

    /// Like [`read`](Self::read), for a few values.
    pub(crate) fn read_array<T: Pod, const N: usize>(
        &self,
        from: &impl Resident,
        first: usize,
    ) -> Result<[T; N]> {
        let mut values = [T::zeroed(); N];
        self.read(from, first, &mut values)?;
        Ok(values)
    }

    /// The size of a buffer for `bytes` bytes, if the device allows one. OpenCL has no empty buffer.
    fn checked_size(&self, bytes: u128) -> Result<usize> {
        let info = &self.adapter.info;
        let limit = info
            .max_allocation
            .unwrap_or(u64::MAX)
            .min(isize::MAX as u64);
        if bytes > u128::from(limit) {
            return Err(Error::OutOfMemory(format!(
                "{bytes} bytes are needed in one piece, but the largest allocation on {} is {limit} bytes",
                info.name
            )));
        }
        Ok(bytes.max(1) as usize)
    }

    fn write_bytes(&self, to: &Mem, offset: usize, from: &[u8]) -> Result<()> {
        match self.staging_for(from, LEAST_STAGED_BYTES)? {
            Some(mut staging) => staging.relay_write(to, offset, from),
            None if from.is_empty() => Ok(()),
            None => self.queue.write(to, offset, from),
        }
    }

    fn read_bytes(&self, from: &Mem, offset: usize, to: &mut [u8]) -> Result<()> {
        match self.staging_for(to, 1)? {
            Some(mut staging) => staging.relay_read(from, offset, to),
            None if to.is_empty() => Ok(()),
            None => self.queue.read(from, offset, to),
        }
    }

    /// Pinned memory to pass `host` through, unless it has under `least` bytes or needs none.
    fn staging_for(&self, host: &[u8], least: usize) -> Result<Option<Lease<Pinned>>> {
        if host.len() < least || self.adapter.shares_host_memory || self.queue.is_pinned(host) {
            return Ok(None);
        }
        let bytes = host
            .len()
            .clamp(LEAST_STAGED_BYTES, MOST_STAGING_BYTES)
            .next_power_of_two();
        self.staging
            .take(bytes, || Pinned::new(&self.queue, bytes))
            .map(Some)
    }
}

impl Memory for OpenCl {
    fn allocate(&self, bytes: usize) -> Result<Allocation> {
        self.scratch::<u8>(bytes).map(Allocation::new)
    }

    fn write(&self, to: &mut Allocation, offset: usize, from: &[u8]) -> Result<()> {
        self.write_bytes(to.get::<Scratch>()?, offset, from)
    }

    fn read(&self, from: &Allocation, offset: usize, to: &mut [u8]) -> Result<()> {
        self.read_bytes(from.get::<Scratch>()?, offset, to)
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBytes> {
        Pinned::new(&self.queue, self.checked_size(bytes as u128)?).map(PinnedBytes::new)
    }
}
