//! A context and one stream in it, and the objects that belong to them.

use std::fmt::Display;
use std::ptr::null_mut;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUcontext, CUdevice, CUresult, CUstream};
use isokern_core::Result;

use crate::call::{check, get};

/// Where commands go. They run in the order in which they were enqueued, whatever the thread.
#[derive(Debug)]
pub(crate) struct Stream {
    context: CUcontext,
    raw: CUstream,
    /// The device whose primary context this is, unless the application lent both handles.
    primary: Option<CUdevice>,
}

// SAFETY: the driver's calls are thread-safe, and `call` makes the context current on any thread.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    /// Makes a stream in a device's primary context, which does not wait for the default stream.
    pub(crate) fn new(device: CUdevice) -> Result<Self> {
        // SAFETY: the call writes one handle.
        let context = get("create a context", |to| unsafe {
            sys::cuDevicePrimaryCtxRetain(to, device)
        })?;
        let mut stream = Self {
            context,
            raw: null_mut(),
            primary: Some(device),
        };
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: as above.
        stream.raw = stream.get("create a stream", |to| unsafe {
            sys::cuStreamCreate(to, flags)
        })?;
        Ok(stream)
    }

    /// # Safety
    ///
    /// The stream must belong to the context, and both must outlive the result.
    pub(crate) unsafe fn borrowed(context: CUcontext, raw: CUstream) -> Self {
        Self {
            context,
            raw,
            primary: None,
        }
    }

    pub(crate) fn raw(&self) -> CUstream {
        self.raw
    }

    /// Makes a call in the context, and leaves the thread's current context as it was.
    pub(crate) fn call(&self, what: impl Display, call: impl FnOnce() -> CUresult) -> Result<()> {
        // SAFETY: the context is live.
        check(unsafe { sys::cuCtxPushCurrent_v2(self.context) }, &what)?;
        let (status, mut ours) = (call(), null_mut());
        // SAFETY: the context on top is the one just pushed.
        let popped = unsafe { sys::cuCtxPopCurrent_v2(&mut ours) };
        check(status, &what).and_then(|()| check(popped, &what))
    }

    /// The value that a [`call`](Self::call) stores.
    pub(crate) fn get<T: Default>(
        &self,
        what: impl Display,
        call: impl FnOnce(*mut T) -> CUresult,
    ) -> Result<T> {
        let mut value = T::default();
        self.call(what, || call(&raw mut value)).map(|()| value)
    }

    /// Makes later commands wait for all that `producer` has been given so far.
    ///
    /// # Safety
    ///
    /// `producer` must be a live stream of this context, or null.
    pub(crate) unsafe fn wait_for(&self, producer: CUstream) -> Result<()> {
        const WHAT: &str = "wait for another stream";

        let mut is_busy = false;
        // An event would delay the next kernel even if there is nothing to wait for.
        // SAFETY: the caller's promise.
        self.call(WHAT, || match unsafe { sys::cuStreamQuery(producer) } {
            CUresult::CUDA_ERROR_NOT_READY => {
                is_busy = true;
                CUresult::CUDA_SUCCESS
            }
            status => status,
        })?;
        if !is_busy {
            return Ok(());
        }
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: both streams are live, and the driver keeps an event until it has been waited for.
        unsafe {
            let event = self.get(WHAT, |to| sys::cuEventCreate(to, flags))?;
            let waits = (self.call(WHAT, || sys::cuEventRecord(event, producer)))
                .and_then(|()| self.call(WHAT, || sys::cuStreamWaitEvent(self.raw, event, 0)));
            _ = self.call(WHAT, || sys::cuEventDestroy_v2(event));
            waits
        }
    }

    /// Waits for every stream of the context.
    pub(crate) fn finish_context(&self) -> Result<()> {
        // SAFETY: the context is current.
        self.call("run a context's commands", || unsafe {
            sys::cuCtxSynchronize()
        })
    }

    /// Waits for every command so far.
    pub(crate) fn finish(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.call("run its commands", || unsafe {
            sys::cuStreamSynchronize(self.raw)
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Some(device) = self.primary else { return };
        if !self.raw.is_null() {
            // SAFETY: the stream is this one's own. Its commands still run.
            _ = self.call("destroy a stream", || unsafe {
                sys::cuStreamDestroy_v2(self.raw)
            });
        }
        // SAFETY: this is the reference that `new` took.
        _ = unsafe { sys::cuDevicePrimaryCtxRelease_v2(device) };
    }
}

/// Memory or a module, which is freed once the stream has stopped using it.
#[derive(Debug)]
pub(crate) struct Owned<T: Copy> {
    pub(crate) raw: T,
    free: unsafe fn(T) -> CUresult,
    pub(crate) stream: Arc<Stream>,
}

// SAFETY: `raw` is a handle that the driver accepts on any thread.
unsafe impl<T: Copy> Send for Owned<T> {}
// SAFETY: as above.
unsafe impl<T: Copy> Sync for Owned<T> {}

impl<T: Copy + Default> Owned<T> {
    /// Owns the handle that `create` stores.
    ///
    /// # Safety
    ///
    /// On success, `create` must store a new object of the kind that `free` takes.
    pub(crate) unsafe fn create(
        stream: &Arc<Stream>,
        what: impl Display,
        free: unsafe fn(T) -> CUresult,
        create: impl FnOnce(*mut T) -> CUresult,
    ) -> Result<Self> {
        Ok(Self {
            raw: stream.get(what, create)?,
            free,
            stream: Arc::clone(stream),
        })
    }
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // If the driver fails here, there is nothing left to try and no result is affected.
        _ = self.stream.finish();
        // SAFETY: the object is this one's own, and no command uses it any more.
        _ = self
            .stream
            .call("free", || unsafe { (self.free)(self.raw) });
    }
}
