//! A CUDA device as the [`Driver`] that the GPU kernels run on.

use std::ffi::c_void;
use std::ops::{Deref, DerefMut};
use std::slice;
use std::sync::Arc;

use cudarc::driver::sys;
use isokern_core::{Error, Info, PinnedBytes, Result};
use isokern_gpu::{Block, Driver, Kernels, Limits, Open};

use crate::adapter::{Adapter, find_all};
use crate::module::Module;
use crate::stream::{Owned, Stream};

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
        let stream = match &self.lent {
            Some(stream) => Arc::clone(stream),
            None => Arc::new(Stream::new(self.device)?),
        };
        Ok(Box::new(CudaDriver {
            adapter: self.clone(),
            stream,
        }))
    }
}

#[derive(Debug)]
pub(crate) struct CudaDriver {
    pub(crate) adapter: Adapter,
    pub(crate) stream: Arc<Stream>,
}

// SAFETY: CUDA gives an allocation its size at a multiple of 256 bytes, and copies only the range.
unsafe impl Driver for CudaDriver {
    fn info(&self) -> &Info {
        self.adapter.info()
    }

    fn limits(&self) -> Limits {
        self.adapter.limits
    }

    fn compile(&self, source: &str, group_size: usize) -> Result<Option<Box<dyn Kernels>>> {
        let Some(image) = self.adapter.compiler.compile(source, group_size)? else {
            return Ok(None);
        };
        Ok(Some(Box::new(Module::load(
            &self.stream,
            &image,
            group_size,
        )?)))
    }

    fn allocate(&self, bytes: usize) -> Result<Block> {
        let what = format_args!("allocate {bytes} bytes");
        // SAFETY: the call makes what `cuMemFree` takes.
        let memory = unsafe {
            Owned::create(&self.stream, what, sys::cuMemFree_v2, |to| {
                sys::cuMemAlloc_v2(to, bytes)
            })?
        };
        Ok(Block::new(memory.raw as usize, memory))
    }

    fn allocate_pinned(&self, len: usize) -> Result<PinnedBytes> {
        let what = format_args!("pin {len} bytes");
        // SAFETY: the call makes what `cuMemFreeHost` takes.
        let memory = unsafe {
            Owned::create(&self.stream, what, sys::cuMemFreeHost, |to| {
                sys::cuMemHostAlloc(to, len, sys::CU_MEMHOSTALLOC_PORTABLE)
            })?
        };
        // SAFETY: the memory has `len` writable bytes.
        unsafe { memory.raw.cast::<u8>().write_bytes(0, len) };
        Ok(PinnedBytes::new(Pinned { memory, len }))
    }

    /// An allocator may join several allocations into one range, so the size cannot be checked.
    unsafe fn check_foreign(&self, pointer: usize, _bytes: usize, alignment: usize) -> Result<()> {
        let key = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
        // SAFETY: the call writes one integer, and accepts any pointer.
        let found = self.stream.get("find it", |to: *mut i32| unsafe {
            sys::cuPointerGetAttribute(to.cast(), key, pointer as u64)
        });
        let ours = self.adapter.ordinal();
        let fault = match found {
            Err(why) => format!("is not in a GPU's memory: {why}"),
            Ok(theirs) if theirs as usize != ours => {
                format!("is on cuda:{theirs}, not on cuda:{ours}")
            }
            Ok(_) if !pointer.is_multiple_of(alignment) => {
                format!("is not aligned to {alignment} bytes")
            }
            Ok(_) => return Ok(()),
        };
        Err(Error::Invalid(format!("the array at {pointer:#x} {fault}")))
    }

    unsafe fn clear(&self, buffer: usize, words: usize) -> Result<()> {
        let what = format_args!("clear {} bytes", 4 * words);
        // SAFETY: the caller's promise.
        self.stream.call(what, || unsafe {
            sys::cuMemsetD32Async(buffer as u64, 0, words, self.stream.raw())
        })
    }

    unsafe fn write(&self, to: usize, offset: usize, from: &[u8], wait: bool) -> Result<()> {
        let (to, bytes) = ((to + offset) as u64, from.len());
        // SAFETY: the caller's promise.
        let copy = || unsafe {
            sys::cuMemcpyHtoDAsync_v2(to, from.as_ptr().cast(), bytes, self.stream.raw())
        };
        self.stream
            .call(format_args!("upload {bytes} bytes"), copy)?;
        if wait { self.finish() } else { Ok(()) }
    }

    unsafe fn read(&self, from: usize, offset: usize, to: &mut [u8], wait: bool) -> Result<()> {
        let (from, bytes) = ((from + offset) as u64, to.len());
        // SAFETY: the caller's promise.
        let copy = || unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.as_mut_ptr().cast(), from, bytes, self.stream.raw())
        };
        self.stream
            .call(format_args!("download {bytes} bytes"), copy)?;
        if wait { self.finish() } else { Ok(()) }
    }

    /// CUDA starts on a command by itself.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// An aborted kernel fails this and every later call in its context, so none is counted.
    fn finish(&self) -> Result<()> {
        self.stream.finish()
    }
}

/// Page-locked host bytes.
struct Pinned {
    memory: Owned<*mut c_void>,
    len: usize,
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the memory has `len` initialised bytes, and lasts as long as `self`.
        unsafe { slice::from_raw_parts(self.memory.raw.cast(), self.len) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.memory.raw.cast(), self.len) }
    }
}
