//! What a GPU's driver must offer: compiling, launching, allocating, copying and its limits.
#![allow(unsafe_code)]

use std::any::Any;
use std::fmt::Debug;

use isokern_core::{Info, PinnedBytes, Result};

/// Kernels load this many bytes at once, so every buffer starts at a multiple of it.
pub const ALIGNMENT: usize = 16;

/// A device that has been found, and can be opened.
pub trait Open: Clone + Send + Sync + 'static {
    /// Each of the driver's devices, or why it cannot be used. With none, a reason for that.
    fn find_all() -> Vec<Result<Self>>;

    /// The device's name, memory and float guarantees.
    fn info(&self) -> &Info;

    /// What a work-group can be.
    fn limits(&self) -> Limits;

    /// Starts the device's driver.
    fn open(&self) -> Result<Box<dyn Driver>>;
}

/// One device, with one queue of commands that run in the order in which any thread enqueued them.
///
/// Buffers are named by their [`Block::handle`]. No size is zero.
///
/// # Safety
///
/// Blocks must have the size asked for and start at a multiple of [`ALIGNMENT`], kernels must mean
/// what [the dialect](crate#the-kernels-dialect) says, and a transfer must touch only its own range.
pub unsafe trait Driver: Any + Debug + Send + Sync {
    /// The device's name, memory and float guarantees.
    fn info(&self) -> &Info;

    /// What a work-group can be.
    fn limits(&self) -> Limits;

    /// Compiles `source` after the driver's prelude, with `GROUP_SIZE` defined. Gives `None` if one
    /// of its kernels cannot run in groups of that size.
    fn compile(&self, source: &str, group_size: usize) -> Result<Option<Box<dyn Kernels>>>;

    /// Makes a buffer with arbitrary contents. It may be dropped while commands still use it.
    fn allocate(&self, bytes: usize) -> Result<Block>;

    /// Makes zeroed host memory that the device can reach by itself.
    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBytes>;

    /// Refuses an application's buffer, if it can tell that it is not on this device, has under
    /// `bytes` bytes or does not start at a multiple of `alignment`.
    ///
    /// # Safety
    ///
    /// The buffer must be live, or 0.
    unsafe fn check_foreign(&self, buffer: usize, bytes: usize, alignment: usize) -> Result<()>;

    /// Enqueues the zeroing of a buffer's first `words` 32-bit words.
    ///
    /// # Safety
    ///
    /// The buffer must be live, and hold those words.
    unsafe fn clear(&self, buffer: usize, words: usize) -> Result<()>;

    /// Enqueues a copy of `from` to a buffer, starting `offset` bytes in, and may `wait` for it.
    ///
    /// # Safety
    ///
    /// The buffer must be live, and hold the range. `from` must stay as it is until the copy has
    /// run: after a successful `wait`, or else after [`finish`](Self::finish).
    unsafe fn write(&self, to: usize, offset: usize, from: &[u8], wait: bool) -> Result<()>;

    /// Enqueues the filling of `to` from a buffer, starting `offset` bytes in, and may `wait` for it.
    ///
    /// # Safety
    ///
    /// As for [`write`](Self::write). Nothing else may touch `to` until the copy has run.
    unsafe fn read(&self, from: usize, offset: usize, to: &mut [u8], wait: bool) -> Result<()>;

    /// Submits the commands so far to the device, without waiting for them.
    fn flush(&self) -> Result<()>;

    /// Waits for every command so far.
    fn finish(&self) -> Result<()>;

    /// How many waits so far have found an aborted kernel. Only one thread's wait reports it, but
    /// the kernel may be another's, so every call during which this grows fails.
    fn aborts(&self) -> u64 {
        0
    }
}

/// What a work-group can be on a device.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most work-items in a group.
    pub group_size: usize,
    /// The bytes of local memory that a group may declare.
    pub local_memory: usize,
    /// Whether the device's memory is the host's, so that pinning gains nothing.
    pub shares_host_memory: bool,
    /// Whether kernels can write to pinned memory, with its address as their handle.
    pub reaches_pinned_memory: bool,
}

/// The kernels of one compiled source.
pub trait Kernels: Debug + Send + Sync {
    /// Enqueues the kernel `name` on `groups` work-groups, which are at least 1 and below 2³¹.
    ///
    /// # Safety
    ///
    /// The arguments must be those that the kernel declares, and it must stay inside its buffers.
    unsafe fn launch(&self, name: &str, groups: usize, arguments: &[Value<'_>]) -> Result<()>;
}

/// The argument for one of a kernel's parameters.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// A pointer: a [`Block::handle`], or 0 for null.
    Buffer(usize),
    /// A number, vector or struct.
    Bytes(&'a [u8]),
    /// A `u64`.
    Size(u64),
}

impl Value<'_> {
    /// The bytes to give the driver.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Buffer(handle) => bytemuck::bytes_of(handle),
            Self::Bytes(bytes) => bytes,
            Self::Size(size) => bytemuck::bytes_of(size),
        }
    }
}

/// A buffer in a device's memory, with whatever keeps it alive.
#[derive(Debug)]
pub struct Block {
    handle: usize,
    /// How many bytes may be used, if that is known.
    pub(crate) len: Option<usize>,
    pub(crate) owner: Box<dyn Any + Send + Sync>,
}

impl Block {
    /// A buffer that lasts until `owner` is dropped.
    pub fn new(handle: usize, owner: impl Any + Send + Sync) -> Self {
        Self {
            handle,
            len: None,
            owner: Box::new(owner),
        }
    }

    pub(crate) fn with_len(self, len: usize) -> Self {
        Self {
            len: Some(len),
            ..self
        }
    }

    /// The driver's name for the buffer: a `cl_mem`, or a CUDA device pointer.
    pub fn handle(&self) -> usize {
        self.handle
    }
}
