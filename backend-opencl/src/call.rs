//! What every call into OpenCL needs: statuses as errors, owned references, and properties.

use std::ffi::c_void;
use std::ptr::null_mut;

use bytemuck::Pod;
use isokern_core::{Error, Result};
use num_traits::FromPrimitive;
use ocl::core::Status;
use ocl::ffi;

/// Turns the status of an attempt to do `what` into a result.
pub(crate) fn check(status: ffi::cl_int, what: impl std::fmt::Display) -> Result<()> {
    if status == ffi::CL_SUCCESS {
        return Ok(());
    }
    let message = match Status::from_i32(status) {
        Some(name) => format!("OpenCL failed to {what}: {name:?} ({status})"),
        None => format!("OpenCL failed to {what}: status {status}"),
    };
    Err(match status {
        ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE | ffi::CL_OUT_OF_HOST_MEMORY => {
            Error::OutOfMemory(message)
        }
        _ => Error::Driver(message),
    })
}

/// A platform or a device. Both last as long as the process.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(transparent)]
pub(crate) struct Id(pub(crate) *mut c_void);

// SAFETY: an id is only ever passed to OpenCL, whose calls on it are thread-safe.
unsafe impl Send for Id {}
// SAFETY: as above.
unsafe impl Sync for Id {}

/// The `clRelease*` function of an object.
type Release = unsafe extern "system" fn(*mut c_void) -> ffi::cl_int;

/// An owned reference to an OpenCL object.
#[derive(Debug)]
pub(crate) struct Handle {
    pub(crate) raw: *mut c_void,
    pub(crate) release: Release,
}

// SAFETY: OpenCL objects may be used from any thread.
unsafe impl Send for Handle {}
// SAFETY: every OpenCL call is thread-safe but `clSetKernelArg`, which `Kernel` puts under a lock.
unsafe impl Sync for Handle {}

impl Handle {
    /// Owns the result of a `clCreate*` call, to which `create` passes the status pointer.
    ///
    /// # Safety
    ///
    /// On success, `create` must return a new reference of the kind that `release` takes.
    pub(crate) unsafe fn create(
        what: impl std::fmt::Display,
        release: Release,
        create: impl FnOnce(*mut ffi::cl_int) -> *mut c_void,
    ) -> Result<Self> {
        let mut status = ffi::CL_SUCCESS;
        let raw = create(&raw mut status);
        check(status, what)?;
        Ok(Self { raw, release })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this is the reference that the handle owns. If the driver fails to release it,
        // there is nothing left to try and no result is affected.
        unsafe { (self.release)(self.raw) };
    }
}

/// Reads a property that is a list. `get` makes a `clGet*Info` call from its last three arguments:
/// the size of the destination, the destination, and where to store the property's size.
pub(crate) fn query_list<T: Pod>(
    what: &str,
    get: impl Fn(usize, *mut c_void, *mut usize) -> ffi::cl_int,
) -> Result<Vec<T>> {
    let mut bytes = 0;
    check(get(0, null_mut(), &raw mut bytes), what)?;
    let mut list = isokern_host::zeroed::<T>(bytes.div_ceil(size_of::<T>()))?;
    check(get(bytes, list.as_mut_ptr().cast(), null_mut()), what)?;
    Ok(list)
}

/// Reads a property that is a number, through the same kind of `get` as [`query_list`].
pub(crate) fn query<T: Pod>(
    what: &str,
    get: impl Fn(usize, *mut c_void, *mut usize) -> ffi::cl_int,
) -> Result<T> {
    let mut value = T::zeroed();
    check(
        get(size_of::<T>(), (&raw mut value).cast(), null_mut()),
        what,
    )?;
    Ok(value)
}

/// Decodes a property that is a C string.
pub(crate) fn text(bytes: Vec<u8>) -> String {
    let text = String::from_utf8_lossy(&bytes);
    text.trim_end_matches('\0').trim().to_owned()
}
