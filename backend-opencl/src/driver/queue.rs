//! A device's context and its one in-order queue, with buffers and blocking transfers.

use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use isokern_core::Result;
use ocl::ffi;

use super::platform::Id;
use super::{Adapter, Handle, check};

/// A buffer in the device's memory. The driver keeps it until the commands that use it have run.
#[derive(Debug)]
pub(crate) struct Mem(pub(super) Handle);

/// Where commands go. They run in the order in which they were enqueued, whatever the thread.
#[derive(Debug)]
pub(crate) struct Queue {
    pub(super) commands: Handle,
    pub(super) context: Handle,
    pub(super) device: Id,
    /// The addresses of every live [`Pinned`](super::Pinned).
    pub(super) pinned: Mutex<Vec<Range<usize>>>,
}

impl Queue {
    pub(crate) fn new(adapter: &Adapter) -> Result<Self> {
        let device = adapter.id;
        let properties = [
            ffi::CL_CONTEXT_PLATFORM as isize,
            adapter.platform.0 as isize,
            0,
        ];
        // SAFETY: the properties end in zero and name the platform of the one device.
        let context = unsafe {
            Handle::create("create a context", ffi::clReleaseContext, |status| {
                ffi::clCreateContext(properties.as_ptr(), 1, &device.0, None, null_mut(), status)
            })?
        };
        // SAFETY: the context is live and holds the device.
        let commands = unsafe {
            Handle::create("create a queue", ffi::clReleaseCommandQueue, |status| {
                ffi::clCreateCommandQueue(context.raw, device.0, 0, status)
            })?
        };
        Ok(Self {
            commands,
            context,
            device,
            pinned: Mutex::default(),
        })
    }

    /// Makes a buffer with arbitrary contents.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Mem> {
        self.allocate_with(ffi::CL_MEM_READ_WRITE, bytes)
    }

    pub(super) fn allocate_with(&self, flags: ffi::cl_mem_flags, bytes: usize) -> Result<Mem> {
        let what = format_args!("allocate {bytes} bytes");
        // SAFETY: the context is live, and no host pointer is lent.
        let buffer = unsafe {
            Handle::create(what, ffi::clReleaseMemObject, |status| {
                ffi::clCreateBuffer(self.context.raw, flags, bytes, null_mut(), status)
            })
        };
        buffer.map(Mem)
    }

    /// Enqueues the zeroing of a buffer's first `words` 32-bit words.
    pub(crate) fn clear(&self, buffer: &Mem, words: usize) -> Result<()> {
        let (queue, zero, bytes) = (self.commands.raw, 0u32, 4 * words);
        let pattern = (&raw const zero).cast();
        // SAFETY: the driver copies the pattern at once, and checks the range.
        let status = unsafe {
            ffi::clEnqueueFillBuffer(
                queue,
                buffer.0.raw,
                pattern,
                4,
                0,
                bytes,
                0,
                null(),
                null_mut(),
            )
        };
        check(status, format_args!("clear {bytes} bytes"))
    }

    /// Copies `from` to a buffer, starting `offset` bytes in.
    pub(crate) fn write(&self, to: &Mem, offset: usize, from: &[u8]) -> Result<()> {
        // SAFETY: the write is blocking, and `settle` waits for one that failed half way.
        self.settle(unsafe { self.enqueue_write(to, offset, from, ffi::CL_TRUE) })
    }

    /// # Safety
    ///
    /// `from` must stay as it is until the write has run.
    pub(super) unsafe fn enqueue_write(
        &self,
        to: &Mem,
        offset: usize,
        from: &[u8],
        blocking: ffi::cl_bool,
    ) -> Result<()> {
        let (queue, bytes, from) = (self.commands.raw, from.len(), from.as_ptr().cast());
        // SAFETY: `from` has `bytes` bytes, which the caller keeps. The driver checks the range.
        let status = unsafe {
            ffi::clEnqueueWriteBuffer(
                queue,
                to.0.raw,
                blocking,
                offset,
                bytes,
                from,
                0,
                null(),
                null_mut(),
            )
        };
        check(status, format_args!("upload {bytes} bytes"))
    }

    /// Fills `to` from a buffer, starting `offset` bytes in, once earlier commands have run.
    pub(crate) fn read(&self, from: &Mem, offset: usize, to: &mut [u8]) -> Result<()> {
        // SAFETY: the read is blocking, and `settle` waits for one that failed half way.
        self.settle(unsafe { self.enqueue_read(from, offset, to, ffi::CL_TRUE) })
    }

    /// # Safety
    ///
    /// Nothing else may touch `to` until the read has run.
    pub(super) unsafe fn enqueue_read(
        &self,
        from: &Mem,
        offset: usize,
        to: &mut [u8],
        blocking: ffi::cl_bool,
    ) -> Result<()> {
        let (queue, bytes, to) = (self.commands.raw, to.len(), to.as_mut_ptr().cast());
        // SAFETY: `to` has `bytes` bytes, which the caller keeps. The driver checks the range.
        let status = unsafe {
            ffi::clEnqueueReadBuffer(
                queue,
                from.0.raw,
                blocking,
                offset,
                bytes,
                to,
                0,
                null(),
                null_mut(),
            )
        };
        check(status, format_args!("download {bytes} bytes"))
    }

    /// Has the device start on the commands so far.
    pub(super) fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        check(
            unsafe { ffi::clFlush(self.commands.raw) },
            "submit its commands",
        )
    }

    /// Waits for every command so far.
    pub(crate) fn finish(&self) -> Result<()> {
        self.settle(check(self.wait(), "run its commands"))
    }

    /// Passes on the result of a call that waits, after waiting again if it failed: the failure
    /// may have been the wait's alone, with commands still running.
    fn settle(&self, result: Result<()>) -> Result<()> {
        result.inspect_err(|_| _ = self.wait())
    }

    fn wait(&self) -> ffi::cl_int {
        // SAFETY: the queue is live.
        unsafe { ffi::clFinish(self.commands.raw) }
    }
}
