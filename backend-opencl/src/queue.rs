//! A device's context and its one in-order queue, and the waits that learn of aborted kernels.

use std::fmt::Display;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use isokern_core::{Error, Result};
use isokern_host::lock;
use ocl::ffi;

use crate::call::{Handle, Id, check, query};

/// Where commands go. They run in the order in which they were enqueued, whatever the thread.
#[derive(Debug)]
pub(crate) struct Queue {
    /// The event of each kernel that has not been seen to end.
    launches: Mutex<Vec<Handle>>,
    aborts: AtomicU64,
    /// Whether a wait might succeed after an aborted kernel.
    pub(crate) needs_events: bool,
    pub(crate) commands: Handle,
    pub(crate) context: Handle,
    pub(crate) device: Id,
}

impl Queue {
    pub(crate) fn new(platform: Id, device: Id, needs_events: bool) -> Result<Self> {
        let properties = [ffi::CL_CONTEXT_PLATFORM as isize, platform.0 as isize, 0];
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
            needs_events,
            ..Self::of(commands, context, device)
        })
    }

    /// Takes references to an application's queue and its context.
    ///
    /// # Safety
    ///
    /// The queue must be live.
    pub(crate) unsafe fn retain(queue: ffi::cl_command_queue) -> Result<Self> {
        const WHAT: &str = "share a queue";

        let property = |key| {
            // SAFETY: the queue is live, and `query` passes a destination with its size.
            move |room, to, size| unsafe { ffi::clGetCommandQueueInfo(queue, key, room, to, size) }
        };
        let modes: u64 = query(WHAT, property(ffi::CL_QUEUE_PROPERTIES))?;
        if modes & ffi::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            return Err(Error::Invalid(
                "the OpenCL queue runs out of order, but kernels must run in order".into(),
            ));
        }
        let object = |key| query(WHAT, property(key)).map(with_exposed_provenance_mut);
        let (context, device) = (
            object(ffi::CL_QUEUE_CONTEXT)?,
            object(ffi::CL_QUEUE_DEVICE)?,
        );
        // SAFETY: each object is live, and gets a new reference of the kind that is released.
        unsafe {
            let context = Handle::create(WHAT, ffi::clReleaseContext, |status| {
                status.write(ffi::clRetainContext(context));
                context
            })?;
            let commands = Handle::create(WHAT, ffi::clReleaseCommandQueue, |status| {
                status.write(ffi::clRetainCommandQueue(queue));
                queue
            })?;
            Ok(Self::of(commands, context, Id(device)))
        }
    }

    fn of(commands: Handle, context: Handle, device: Id) -> Self {
        Self {
            launches: Mutex::default(),
            aborts: AtomicU64::new(0),
            needs_events: true,
            commands,
            context,
            device,
        }
    }

    /// Makes a buffer with arbitrary contents. The driver keeps it until its commands have run.
    pub(crate) fn allocate(&self, flags: ffi::cl_mem_flags, bytes: usize) -> Result<Handle> {
        let what = format_args!("allocate {bytes} bytes");
        // SAFETY: the context is live, and no host pointer is lent.
        unsafe {
            Handle::create(what, ffi::clReleaseMemObject, |status| {
                ffi::clCreateBuffer(self.context.raw, flags, bytes, null_mut(), status)
            })
        }
    }

    /// Launches a kernel through `enqueue`, and keeps its event for the next wait to read.
    ///
    /// # Safety
    ///
    /// On success, `enqueue` must store a new event in the pointer that it gets, unless that is null.
    pub(crate) unsafe fn launch(
        &self,
        what: impl Display,
        enqueue: impl FnOnce(*mut ffi::cl_event) -> ffi::cl_int,
    ) -> Result<()> {
        if !self.needs_events {
            return check(enqueue(null_mut()), what);
        }
        let (mut raw, release) = (null_mut(), ffi::clReleaseEvent);
        check(enqueue(&raw mut raw), what)?;
        lock(&self.launches).push(Handle { raw, release });
        Ok(())
    }

    /// Waits for every command so far.
    pub(crate) fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        let status = unsafe { ffi::clFinish(self.commands.raw) };
        self.after_wait(check(status, "run its commands"))
    }

    /// Passes on the result of a wait, unless a kernel was aborted: only its event need say so.
    pub(crate) fn after_wait(&self, waited: Result<()>) -> Result<()> {
        let mut launches = lock(&self.launches);
        let (any, mut result) = (!launches.is_empty(), waited);
        launches.retain(|launch| {
            result.is_ok() && is_running(launch).map_err(|why| result = Err(why)) == Ok(true)
        });
        // Counted under the lock, so that a thread whose event has gone sees why.
        if any && result.is_err() {
            self.aborts.fetch_add(1, Ordering::SeqCst);
        }
        result
    }

    pub(crate) fn aborts(&self) -> u64 {
        self.aborts.load(Ordering::SeqCst)
    }
}

/// Whether a kernel has yet to end, or the error with which it did.
fn is_running(launch: &Handle) -> Result<bool> {
    const KEY: u32 = ffi::CL_EVENT_COMMAND_EXECUTION_STATUS;

    // SAFETY: the event is live, and `query` passes a destination with its size.
    let status: ffi::cl_int = query("ask how a kernel ended", |room, to, size| unsafe {
        ffi::clGetEventInfo(launch.raw, KEY, room, to, size)
    })?;
    check(status.min(ffi::CL_COMPLETE), "run a kernel to its end")?;
    Ok(status != ffi::CL_COMPLETE)
}
