//! Compiles OpenCL C to kernels, and enqueues them.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use isokern_core::{Error, Result};
use ocl::ffi;

use super::{Handle, Mem, Queue, check, lock, query, query_list, text};

/// A compiled kernel, with what it needs of the device.
#[derive(Debug)]
pub(crate) struct Kernel {
    /// A kernel remembers its arguments, so the lock is held from setting them to enqueueing it.
    handle: Mutex<Handle>,
    pub(crate) name: String,
    parameters: usize,
    /// The most work-items that can run it as one group.
    pub(crate) max_group_size: usize,
    /// The bytes of local memory that it declares.
    pub(crate) local_memory: usize,
}

/// The argument for one of a kernel's parameters.
pub(crate) enum Value<'a> {
    /// A `__global` or `__constant` pointer, which may be null.
    Buffer(Option<&'a Mem>),
    /// A scalar, vector or struct.
    Bytes(&'a [u8]),
    /// A `ulong`.
    Size(u64),
}

impl Queue {
    /// Compiles the concatenated `sources`, and returns all their kernels.
    pub(crate) fn compile(&self, sources: &[&str], options: &CStr) -> Result<Vec<Kernel>> {
        // A length of zero would announce a C string.
        let sources = sources.iter().filter(|source| !source.is_empty());
        let (texts, lens): (Vec<_>, Vec<_>) = sources
            .map(|source| (source.as_ptr().cast(), source.len()))
            .unzip();
        let (context, device, count) = (self.context.raw, self.device.0, texts.len() as u32);
        // SAFETY: both lists have `count` entries, and each text has its length.
        let program = unsafe {
            Handle::create("create a program", ffi::clReleaseProgram, |status| {
                ffi::clCreateProgramWithSource(
                    context,
                    count,
                    texts.as_ptr(),
                    lens.as_ptr(),
                    status,
                )
            })?
        };
        // SAFETY: the program belongs to the device's context. With no callback, the call blocks.
        let status = unsafe {
            ffi::clBuildProgram(program.raw, 1, &device, options.as_ptr(), None, null_mut())
        };
        if status == ffi::CL_BUILD_PROGRAM_FAILURE {
            // SAFETY: the program is live, and `query_list` passes a destination with its size.
            let log = query_list("read a failed build's log", |room, to, size| unsafe {
                ffi::clGetProgramBuildInfo(
                    program.raw,
                    device,
                    ffi::CL_PROGRAM_BUILD_LOG,
                    room,
                    to,
                    size,
                )
            });
            return Err(Error::Driver(format!(
                "an OpenCL program did not compile:\n{}",
                text(log?)
            )));
        }
        check(status, "build a program")?;
        kernels(&program)?
            .into_iter()
            .map(|handle| Kernel::new(handle, device))
            .collect()
    }

    /// Enqueues a kernel over a grid of one-dimensional work-groups.
    ///
    /// The kernel is trusted to stay inside its buffers: its source is this crate's, or came with
    /// a user's `unsafe` promise.
    pub(crate) fn launch<'a>(
        &self,
        kernel: &Kernel,
        groups: [usize; 3],
        group_size: usize,
        arguments: impl ExactSizeIterator<Item = Result<Value<'a>>>,
    ) -> Result<()> {
        let Kernel {
            name, parameters, ..
        } = kernel;
        if arguments.len() != *parameters {
            let given = arguments.len();
            return Err(Error::Driver(format!(
                "the kernel {name} takes {parameters} arguments, not {given}"
            )));
        }
        let handle = lock(&kernel.handle);
        for (index, argument) in (0..).zip(arguments) {
            let argument = argument?;
            let (size, value): (usize, *const c_void) = match &argument {
                Value::Buffer(Some(buffer)) => {
                    (size_of::<ffi::cl_mem>(), (&raw const buffer.0.raw).cast())
                }
                Value::Buffer(None) => (size_of::<ffi::cl_mem>(), null()),
                Value::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Value::Size(size) => (size_of::<u64>(), std::ptr::from_ref(size).cast()),
            };
            // SAFETY: `value` is null or has `size` bytes, which the driver copies. The lock is held.
            let status = unsafe { ffi::clSetKernelArg(handle.raw, index, size, value) };
            check(status, format_args!("set argument {index} of {name}"))?;
        }
        let (items, group) = (
            [groups[0] * group_size, groups[1], groups[2]],
            [group_size, 1, 1],
        );
        // SAFETY: both sizes have three dimensions, and every argument has just been set.
        let status = unsafe {
            ffi::clEnqueueNDRangeKernel(
                self.commands.raw,
                handle.raw,
                3,
                null(),
                items.as_ptr(),
                group.as_ptr(),
                0,
                null(),
                null_mut(),
            )
        };
        check(
            status,
            format_args!("launch {name} on {groups:?} groups of {group_size}"),
        )
    }
}

/// Creates every kernel of a built program. They keep the program alive.
fn kernels(program: &Handle) -> Result<Vec<Handle>> {
    let create = |room, kernels, count| {
        // SAFETY: the program is built, and each caller passes a list with room for `room` kernels.
        let status = unsafe { ffi::clCreateKernelsInProgram(program.raw, room, kernels, count) };
        check(status, "create a program's kernels")
    };
    let mut count = 0;
    create(0, null_mut(), &raw mut count)?;
    let mut kernels = vec![null_mut(); count as usize];
    create(count, kernels.as_mut_ptr(), null_mut())?;
    let own = |raw| Handle {
        raw,
        release: ffi::clReleaseKernel,
    };
    Ok(kernels.into_iter().map(own).collect())
}

impl Kernel {
    fn new(handle: Handle, device: ffi::cl_device_id) -> Result<Self> {
        const WHAT: &str = "describe a kernel";

        let raw = handle.raw;
        // SAFETY: the kernel is live, and the queries pass a destination with its size.
        let own =
            |key| move |room, to, size| unsafe { ffi::clGetKernelInfo(raw, key, room, to, size) };
        let on_device = |key| {
            // SAFETY: as above, and the kernel was built for this device.
            move |room, to, size| unsafe {
                ffi::clGetKernelWorkGroupInfo(raw, device, key, room, to, size)
            }
        };
        Ok(Self {
            name: text(query_list(WHAT, own(ffi::CL_KERNEL_FUNCTION_NAME))?),
            parameters: query::<u32>(WHAT, own(ffi::CL_KERNEL_NUM_ARGS))? as usize,
            max_group_size: query(WHAT, on_device(ffi::CL_KERNEL_WORK_GROUP_SIZE))?,
            local_memory: query::<u64>(WHAT, on_device(ffi::CL_KERNEL_LOCAL_MEM_SIZE))? as usize,
            handle: Mutex::new(handle),
        })
    }
}
