//! The memory of a device that does not compute on host memory.

use std::any::{Any, type_name};
use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::{Error, Result, zeroed};

/// How [`Device`](crate::Device) moves arrays to and from a backend's own memory.
///
/// Sizes are never zero, ranges lie inside their allocation, and an allocation comes back only to
/// the backend that made it. A transfer must be over when its call returns, also with an error.
///
/// # Safety
///
/// Kernels index an allocation by its array's shape, and trust the indices that `Device` checked
/// before it uploaded them. So [`allocate`](Self::allocate) must give at least the bytes asked for,
/// shared with no other live allocation, and the other calls must set exactly their bytes or return
/// an error. A backend that wraps another meets this by passing each call on unchanged.
#[allow(unsafe_code)]
pub unsafe trait Memory: Send + Sync {
    /// Reserves `bytes` bytes with arbitrary contents, aligned for any element type.
    ///
    /// `Device` calls this for every staged operand, so keep freed memory in a
    /// [`Pool`](crate::Pool) if allocating is slow.
    fn allocate(&self, bytes: usize) -> Result<Allocation>;

    /// Copies `from` into `to`, starting `offset` bytes in.
    fn write(&self, to: &mut Allocation, offset: usize, from: &[u8]) -> Result<()>;

    /// Fills `to` from `from`, starting `offset` bytes in.
    fn read(&self, from: &Allocation, offset: usize, to: &mut [u8]) -> Result<()>;

    /// Zeroes the first `bytes` bytes of `to`. By default it uploads zeros.
    fn clear(&self, to: &mut Allocation, bytes: usize) -> Result<()> {
        /// Large enough to hide the cost of starting a transfer.
        const PIECE_BYTES: usize = 16 << 20;

        let zeros = zeroed::<u8>(bytes.min(PIECE_BYTES))?;
        (0..bytes)
            .step_by(PIECE_BYTES)
            .try_for_each(|start| self.write(to, start, &zeros[..PIECE_BYTES.min(bytes - start)]))
    }

    /// Reserves `bytes` zeroed bytes of the host memory that uploads fastest.
    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBytes> {
        zeroed(bytes).map(PinnedBytes::new)
    }
}

/// A backend's handle on a piece of its memory. Dropping it drops the handle.
#[derive(Debug)]
pub struct Allocation(Box<dyn Any + Send + Sync>);

impl Allocation {
    /// Wraps a backend's own handle.
    pub fn new(handle: impl Any + Send + Sync) -> Self {
        Self(Box::new(handle))
    }

    /// The handle, or an error if it is not an `H`.
    pub fn get<H: Any>(&self) -> Result<&H> {
        self.0.downcast_ref().ok_or_else(foreign::<H>)
    }

    /// The handle, mutably, or an error if it is not an `H`.
    pub fn get_mut<H: Any>(&mut self) -> Result<&mut H> {
        self.0.downcast_mut().ok_or_else(foreign::<H>)
    }
}

fn foreign<H>() -> Error {
    Error::Invalid(format!("the allocation is not a {}", type_name::<H>()))
}

/// Host bytes that upload at full speed, from [`Device::pinned`](crate::Device::pinned).
///
/// They dereference to a byte slice: read a file into them, then pass them as an input.
pub struct PinnedBytes(Box<dyn DerefMut<Target = [u8]> + Send + Sync>);

impl PinnedBytes {
    /// Wraps a backend's own pinned memory.
    pub fn new(bytes: impl DerefMut<Target = [u8]> + Send + Sync + 'static) -> Self {
        Self(Box::new(bytes))
    }
}

impl fmt::Debug for PinnedBytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "PinnedBytes[{}]", self.len())
    }
}

impl Deref for PinnedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for PinnedBytes {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }
}
