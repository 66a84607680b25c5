//! An OpenCL device as the [`Driver`] that the GPU kernels run on.

use std::ptr::{null, null_mut, with_exposed_provenance_mut as buffer};
use std::sync::Arc;

use isokern_core::{Error, Info, PinnedBytes, Result};
use isokern_gpu::{Block, Driver, Kernels, Limits, Open};
use ocl::ffi;

use crate::call::{check, query};
use crate::kernel::Program;
use crate::pinned::Pinned;
use crate::platform::{Adapter, find_all};
use crate::queue::Queue;

impl Open for Adapter {
    fn find_all() -> Vec<Result<Self>> {
        find_all()
    }

    fn info(&self) -> &Info {
        self.info()
    }

    fn limits(&self) -> Limits {
        self.limits
    }

    fn open(&self) -> Result<Box<dyn Driver>> {
        let queue = match &self.lent {
            Some(queue) => Arc::clone(queue),
            None => Arc::new(Queue::new(self.platform, self.id, self.needs_events)?),
        };
        Ok(Box::new(OpenClDriver {
            adapter: self.clone(),
            queue,
        }))
    }
}

#[derive(Debug)]
struct OpenClDriver {
    adapter: Adapter,
    queue: Arc<Queue>,
}

impl OpenClDriver {
    /// The result of a transfer, which has waited if `wait`.
    fn transferred(&self, result: Result<()>, wait: bool) -> Result<()> {
        if wait {
            return self.queue.after_wait(result);
        }
        result
    }
}

// SAFETY: OpenCL gives a buffer its size and the alignment of its widest type, and checks ranges.
unsafe impl Driver for OpenClDriver {
    fn info(&self) -> &Info {
        self.adapter.info()
    }

    fn limits(&self) -> Limits {
        self.adapter.limits
    }

    fn compile(&self, source: &str, group_size: usize) -> Result<Option<Box<dyn Kernels>>> {
        let program = Program::new(&self.queue, source, group_size, self.adapter.has_exact_sqrt)?;
        let fits = program.fits(self.adapter.limits.local_memory);
        Ok(fits.then(|| Box::new(program) as _))
    }

    fn allocate(&self, bytes: usize) -> Result<Block> {
        let buffer = self.queue.allocate(ffi::CL_MEM_READ_WRITE, bytes)?;
        Ok(Block::new(buffer.raw.expose_provenance(), buffer))
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBytes> {
        Pinned::new(&self.queue, bytes).map(PinnedBytes::new)
    }

    /// A buffer on the application's own host memory is the only kind that can be misaligned.
    unsafe fn check_foreign(&self, handle: usize, bytes: usize, alignment: usize) -> Result<()> {
        let property = |key| {
            // SAFETY: the buffer is live or null, and `query` passes a destination with its size.
            query::<usize>("describe a buffer", |room, to, size| unsafe {
                ffi::clGetMemObjectInfo(buffer(handle), key, room, to, size)
            })
        };
        let fault = if property(ffi::CL_MEM_CONTEXT)? != self.queue.context.raw.addr() {
            "belongs to another context than the device's".into()
        } else if !property(ffi::CL_MEM_HOST_PTR)?.is_multiple_of(alignment) {
            format!("is not aligned to {alignment} bytes")
        } else {
            match property(ffi::CL_MEM_SIZE)? {
                size if size < bytes => format!("has {size} bytes, but the array needs {bytes}"),
                _ => return Ok(()),
            }
        };
        Err(Error::Invalid(format!("the OpenCL buffer {fault}")))
    }

    unsafe fn clear(&self, to: usize, words: usize) -> Result<()> {
        let (queue, to, zero, bytes) = (self.queue.commands.raw, buffer(to), 0u32, 4 * words);
        let pattern = (&raw const zero).cast();
        // SAFETY: the buffer is live. The driver copies the pattern at once.
        let status = unsafe {
            ffi::clEnqueueFillBuffer(queue, to, pattern, 4, 0, bytes, 0, null(), null_mut())
        };
        check(status, format_args!("clear {bytes} bytes"))
    }

    unsafe fn write(&self, to: usize, at: usize, from: &[u8], wait: bool) -> Result<()> {
        let (queue, to, blocks) = (self.queue.commands.raw, buffer(to), wait.into());
        let (bytes, from) = (from.len(), from.as_ptr().cast());
        // SAFETY: the buffer is live, and the caller keeps the `bytes` bytes of `from`.
        let status = unsafe {
            ffi::clEnqueueWriteBuffer(queue, to, blocks, at, bytes, from, 0, null(), null_mut())
        };
        self.transferred(check(status, format_args!("upload {bytes} bytes")), wait)
    }

    unsafe fn read(&self, from: usize, at: usize, to: &mut [u8], wait: bool) -> Result<()> {
        let (queue, from, blocks) = (self.queue.commands.raw, buffer(from), wait.into());
        let (bytes, to) = (to.len(), to.as_mut_ptr().cast());
        // SAFETY: the buffer is live, and the caller keeps the `bytes` bytes of `to`.
        let status = unsafe {
            ffi::clEnqueueReadBuffer(queue, from, blocks, at, bytes, to, 0, null(), null_mut())
        };
        self.transferred(check(status, format_args!("download {bytes} bytes")), wait)
    }

    fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        let status = unsafe { ffi::clFlush(self.queue.commands.raw) };
        check(status, "submit its commands")
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish()
    }

    fn aborts(&self) -> u64 {
        self.queue.aborts()
    }
}
