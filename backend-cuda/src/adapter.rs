//! Finds the machine's CUDA devices and reads their properties.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute::*};
use isokern_core::{DeviceKind, Error, Info, Result};
use isokern_gpu::Limits;

use crate::call::{check, get, start};
use crate::compiler::Compiler;
use crate::stream::Stream;

/// The machine's CUDA devices.
///
/// ```
/// let adapters = isokern_cuda::Adapters::list();
/// for adapter in &adapters.usable {
///     println!("cuda:{}: {}", adapter.ordinal(), adapter.info().name);
/// }
/// assert!(!adapters.usable.is_empty() || !adapters.problems.is_empty());
/// ```
pub type Adapters = isokern_gpu::Adapters<Adapter>;

pub(crate) fn find_all() -> Vec<Result<Adapter>> {
    match count() {
        Ok(count) => (0..count).map(Adapter::new).collect(),
        Err(why) => vec![Err(why)],
    }
}

fn count() -> Result<i32> {
    start()?;
    // SAFETY: the call writes one integer.
    match get("count the devices", |to| unsafe {
        sys::cuDeviceGetCount(to)
    })? {
        0 => Err(Error::NoDevice("the CUDA driver has no device".into())),
        count => Ok(count),
    }
}

/// A GPU that [`Cuda`](crate::Cuda) can open.
#[derive(Clone, Debug)]
pub struct Adapter {
    ordinal: usize,
    info: Info,
    pub(crate) device: CUdevice,
    pub(crate) limits: Limits,
    pub(crate) compiler: Compiler,
    /// The application's context and stream, to use in place of the primary context.
    pub(crate) lent: Option<Arc<Stream>>,
}

impl Adapter {
    /// The device's name, limits and float guarantees.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The number by which CUDA knows the GPU.
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// The GPU of an application's own `CUcontext`. A backend opened from it works in that context
    /// and on that `CUstream`, after whatever the application has enqueued there.
    ///
    /// # Safety
    ///
    /// The stream must belong to the context, or be null for its legacy default stream. Both must
    /// outlive the adapter and every device, buffer and pinned array that comes from it.
    pub unsafe fn from_stream(context: *mut c_void, stream: *mut c_void) -> Result<Self> {
        const PER_THREAD_STREAM: usize = 2;

        let count = count()?;
        if context.is_null() || stream.addr() == PER_THREAD_STREAM {
            return Err(Error::Invalid(
                "a CUDA device needs a context that is not null, and a stream that all threads share"
                    .into(),
            ));
        }
        // SAFETY: the caller's promise.
        let stream = unsafe { Stream::borrowed(context.cast(), stream.cast()) };
        // SAFETY: the call writes one handle.
        let device = stream.get("name a context's device", |to| unsafe {
            sys::cuCtxGetDevice(to)
        })?;
        let ordinal = (0..count).find(|&ordinal| device_of(ordinal).ok() == Some(device));
        Ok(Self {
            lent: Some(Arc::new(stream)),
            ..Self::new(ordinal.unwrap_or(count))?
        })
    }

    fn new(ordinal: i32) -> Result<Self> {
        const WHAT: &str = "describe a device";

        let ((major, minor), device) = (start()?, device_of(ordinal)?);
        let attribute = |key| {
            // SAFETY: the call writes one integer.
            let value = get(WHAT, |to| unsafe {
                sys::cuDeviceGetAttribute(to, key, device)
            });
            value.map(|value| value as usize)
        };
        let mut name = [0u8; 256];
        // SAFETY: the call writes at most 255 bytes.
        let status = unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device) };
        check(status, WHAT)?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let compiler = Compiler::find(capability as i32, major)?;

        let mut info = Info::new(name.to_string_lossy(), DeviceKind::Gpu);
        info.driver = format!("CUDA {major}.{minor}, {compiler}");
        info.compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1);
        // SAFETY: the call writes one size.
        info.memory = Some(get(WHAT, |to| unsafe { sys::cuDeviceTotalMem_v2(to, device) })? as u64);
        info.max_allocation = info.memory;
        Ok(Self {
            ordinal: ordinal as usize,
            info,
            device,
            limits: Limits {
                group_size: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                local_memory: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
                // An integrated GPU reaches only pinned memory directly, like any other.
                shares_host_memory: false,
                reaches_pinned_memory: attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? != 0,
            },
            compiler,
            lent: None,
        })
    }
}

fn device_of(ordinal: i32) -> Result<CUdevice> {
    // SAFETY: the call writes one handle.
    get("find a device", |to| unsafe {
        sys::cuDeviceGet(to, ordinal)
    })
}
