//! Finds the machine's OpenCL devices and reads their properties.

use std::collections::HashSet;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;
use isokern_core::{DeviceKind, Error, Info, Result};
use isokern_gpu::Limits;
use isokern_host::lock;
use ocl::ffi;

use crate::call::{Id, check, query, query_list, text};
use crate::queue::Queue;

const NVIDIA: u32 = 0x10de;

/// The machine's OpenCL devices.
///
/// ```
/// let adapters = isokern_opencl::Adapters::list();
/// for adapter in &adapters.usable {
///     println!("{}", adapter.info().name);
/// }
/// assert!(!adapters.usable.is_empty() || !adapters.problems.is_empty());
/// ```
pub type Adapters = isokern_gpu::Adapters<Adapter>;

pub(crate) fn find_all() -> Vec<Result<Adapter>> {
    // Some drivers are not thread-safe until they have answered once.
    static LISTING: Mutex<()> = Mutex::new(());
    let _alone = lock(&LISTING);

    let on = |platform| Platform::new(platform).and_then(|platform| platform.adapters());
    let or_why = |found: Result<Vec<_>>| found.unwrap_or_else(|why| vec![Err(why)]);
    let mut found =
        or_why(platforms().map(|ids| ids.into_iter().map(on).flat_map(or_why).collect()));
    // A driver that is registered twice shows the same devices twice.
    let mut seen = HashSet::new();
    found.retain(|adapter| {
        adapter
            .as_ref()
            .map_or(true, |adapter| seen.insert(adapter.id.0))
    });
    found
}

fn platforms() -> Result<Vec<Id>> {
    #[cfg(not(target_os = "macos"))]
    if let Err(why) = &*crate::loader::LOADER {
        return Err(Error::NoDevice(why.clone()));
    }
    // SAFETY: `ids` passes a list with room for `room` handles, or none.
    let list = |room, ids, count| unsafe { ffi::clGetPlatformIDs(room, ids, count) };
    let platforms = ids("list the platforms", ffi::CL_PLATFORM_NOT_FOUND_KHR, list)?;
    if platforms.is_empty() {
        return Err(Error::NoDevice(
            "the OpenCL loader knows no platform: no driver is installed".into(),
        ));
    }
    Ok(platforms)
}

/// Collects the answer of a `clGet*IDs` call, which reports an empty list with the status `none`.
fn ids(
    what: &str,
    none: ffi::cl_int,
    list: impl Fn(u32, *mut *mut c_void, *mut u32) -> ffi::cl_int,
) -> Result<Vec<Id>> {
    let mut count = 0;
    let status = list(0, null_mut(), &raw mut count);
    if status != none {
        check(status, what)?;
    }
    if status == none || count == 0 {
        return Ok(Vec::new());
    }
    let mut ids = vec![null_mut(); count as usize];
    check(list(count, ids.as_mut_ptr(), null_mut()), what)?;
    Ok(ids.into_iter().map(Id).collect())
}

struct Platform {
    id: Id,
    name: String,
}

impl Platform {
    fn new(id: Id) -> Result<Self> {
        // SAFETY: the id is a platform's, and `query_list` passes a destination with its size.
        let name = query_list("name a platform", |room, to, size| unsafe {
            ffi::clGetPlatformInfo(id.0, ffi::CL_PLATFORM_NAME, room, to, size)
        });
        Ok(Self {
            id,
            name: text(name?),
        })
    }

    fn adapters(&self) -> Result<Vec<Result<Adapter>>> {
        // SAFETY: the id is a platform's, and `ids` passes a list with room for `room` handles.
        let list = |room, ids, count| unsafe {
            ffi::clGetDeviceIDs(self.id.0, ffi::CL_DEVICE_TYPE_ALL, room, ids, count)
        };
        let name = &self.name;
        let devices = ids(
            &format!("list the devices of {name}"),
            ffi::CL_DEVICE_NOT_FOUND,
            list,
        )?;
        if devices.is_empty() {
            return Err(Error::NoDevice(format!(
                "the OpenCL platform {name} has no device"
            )));
        }
        Ok(devices
            .into_iter()
            .map(|id| Adapter::new(self, id))
            .collect())
    }
}

/// An OpenCL device that [`OpenCl`](crate::OpenCl) can open.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(crate) platform: Id,
    pub(crate) id: Id,
    info: Info,
    pub(crate) limits: Limits,
    /// Whether the compiler can be asked for a correctly rounded `sqrt`.
    pub(crate) has_exact_sqrt: bool,
    /// Whether a wait might succeed after an aborted kernel, so that each launch needs an event.
    pub(crate) needs_events: bool,
    /// The application's queue, to use in place of a new one.
    pub(crate) lent: Option<Arc<Queue>>,
}

impl Adapter {
    /// The device's name, limits and float guarantees.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// The device of an application's own `cl_command_queue`, which must run in order. A backend
    /// opened from it works in that queue's context, after whatever the application has enqueued.
    /// It keeps its own references to both.
    ///
    /// # Safety
    ///
    /// `queue` must be a live queue, from the OpenCL loader that isokern opens.
    pub unsafe fn from_queue(queue: *mut c_void) -> Result<Self> {
        // SAFETY: the caller's promise.
        let mut queue = unsafe { Queue::retain(queue)? };
        let platform: usize = Properties(queue.device).number(ffi::CL_DEVICE_PLATFORM)?;
        let platform = Platform::new(Id(std::ptr::with_exposed_provenance_mut(platform)))?;
        let adapter = Self::new(&platform, queue.device)?;
        queue.needs_events = adapter.needs_events;
        let lent = Some(Arc::new(queue));
        Ok(Self { lent, ..adapter })
    }

    fn new(platform: &Platform, id: Id) -> Result<Self> {
        let device = Properties(id);
        let name = device.text(ffi::CL_DEVICE_NAME)?;
        if let Some(lack) = device.lack()? {
            return Err(Error::NoDevice(format!("the OpenCL device {name} {lack}")));
        }
        let kind = match device.number::<u64>(ffi::CL_DEVICE_TYPE)? {
            bits if bits & ffi::CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
            bits if bits & ffi::CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
            _ => DeviceKind::Other,
        };
        let single: u64 = device.number(ffi::CL_DEVICE_SINGLE_FP_CONFIG)?;
        let item_limits = device.list::<usize>(ffi::CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
        let group_limit: usize = device.number(ffi::CL_DEVICE_MAX_WORK_GROUP_SIZE)?;

        let mut info = Info::new(name, kind);
        info.driver = format!("{} {}", platform.name, device.text(ffi::CL_DRIVER_VERSION)?);
        info.compute_units = device
            .number::<u32>(ffi::CL_DEVICE_MAX_COMPUTE_UNITS)?
            .max(1) as usize;
        info.memory = Some(device.number(ffi::CL_DEVICE_GLOBAL_MEM_SIZE)?);
        info.max_allocation = Some(device.number(ffi::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?);
        info.supports_f64 = device
            .text(ffi::CL_DEVICE_EXTENSIONS)?
            .contains("cl_khr_fp64");
        info.flushes_subnormals = single & ffi::CL_FP_DENORM == 0;
        Ok(Self {
            platform: platform.id,
            id,
            info,
            limits: Limits {
                group_size: item_limits
                    .first()
                    .map_or(1, |&items| items.min(group_limit)),
                local_memory: device.number::<u64>(ffi::CL_DEVICE_LOCAL_MEM_SIZE)? as usize,
                shares_host_memory: device.flag(ffi::CL_DEVICE_HOST_UNIFIED_MEMORY)?,
                reaches_pinned_memory: false,
            },
            has_exact_sqrt: single & ffi::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
            // On NVIDIA's driver an abort fails every later wait, and events add up to half to a
            // small call.
            needs_events: platform.name != "NVIDIA CUDA"
                || device.number::<u32>(ffi::CL_DEVICE_VENDOR_ID)? != NVIDIA,
            lent: None,
        })
    }
}

/// Reads the properties of a device.
struct Properties(Id);

impl Properties {
    const WHAT: &str = "describe a device";

    /// What keeps the device from running the kernels, if anything does.
    fn lack(&self) -> Result<Option<&'static str>> {
        let language = self.text(ffi::CL_DEVICE_OPENCL_C_VERSION)?;
        let has_u64 = self.text(ffi::CL_DEVICE_PROFILE)? != "EMBEDDED_PROFILE"
            || (self.text(ffi::CL_DEVICE_EXTENSIONS)?).contains("cles_khr_int64");
        let needs = [
            (self.flag(ffi::CL_DEVICE_AVAILABLE)?, "is not available"),
            (
                self.flag(ffi::CL_DEVICE_COMPILER_AVAILABLE)?,
                "has no compiler",
            ),
            (language.as_str() >= "OpenCL C 1.2", "lacks OpenCL C 1.2"),
            (self.flag(ffi::CL_DEVICE_ENDIAN_LITTLE)?, "is big-endian"),
            (has_u64, "lacks 64-bit integers"),
        ];
        Ok(needs
            .into_iter()
            .find_map(|(met, lack)| (!met).then_some(lack)))
    }

    fn getter(&self, key: u32) -> impl Fn(usize, *mut c_void, *mut usize) -> ffi::cl_int {
        // SAFETY: the id is a device's, and the queries pass a destination with its size.
        move |room, to, size| unsafe { ffi::clGetDeviceInfo(self.0.0, key, room, to, size) }
    }

    fn number<T: Pod>(&self, key: u32) -> Result<T> {
        query(Self::WHAT, self.getter(key))
    }

    fn list<T: Pod>(&self, key: u32) -> Result<Vec<T>> {
        query_list(Self::WHAT, self.getter(key))
    }

    fn flag(&self, key: u32) -> Result<bool> {
        Ok(self.number::<ffi::cl_bool>(key)? != ffi::CL_FALSE)
    }

    fn text(&self, key: u32) -> Result<String> {
        self.list(key).map(text)
    }
}
