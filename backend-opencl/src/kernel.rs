//! Compiles OpenCL C to kernels, and enqueues them.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex};

use isokern_core::{Error, Result};
use isokern_gpu::{Kernels, Value};
use isokern_host::lock;
use ocl::ffi;

use crate::call::{Handle, check, query, query_list, text};
use crate::queue::Queue;

const PRELUDE: &str = include_str!("prelude.cl");

/// The kernels of one source, built for one size of work-group.
#[derive(Debug)]
pub(crate) struct Program {
    kernels: Vec<Kernel>,
    group_size: usize,
    queue: Arc<Queue>,
}

/// A compiled kernel, with what it needs of the device.
#[derive(Debug)]
struct Kernel {
    /// A kernel remembers its arguments, so the lock is held from setting them to enqueueing it.
    handle: Mutex<Handle>,
    name: String,
    parameters: usize,
    /// The most work-items that can run it as one group.
    max_group_size: usize,
    /// The bytes of local memory that it declares.
    local_memory: usize,
}

impl Program {
    pub(crate) fn new(
        queue: &Arc<Queue>,
        source: &str,
        group_size: usize,
        has_exact_sqrt: bool,
    ) -> Result<Self> {
        // Without `-w`, some compilers print to the application's standard error.
        let options = if has_exact_sqrt {
            c"-cl-std=CL1.2 -w -cl-fp32-correctly-rounded-divide-sqrt"
        } else {
            c"-cl-std=CL1.2 -w"
        };
        let exact = u8::from(has_exact_sqrt);
        let source = format!(
            "#define GROUP_SIZE {group_size}\n#define SQRT_IS_EXACT {exact}\n{PRELUDE}{source}"
        );
        let kernels = kernels(&build(queue, &source, options)?)?.into_iter();
        let kernels = kernels.map(|handle| Kernel::new(handle, queue.device.0));
        Ok(Self {
            kernels: kernels.collect::<Result<_>>()?,
            group_size,
            queue: Arc::clone(queue),
        })
    }

    /// Whether every kernel can run, on a device with this much local memory.
    pub(crate) fn fits(&self, local_memory: usize) -> bool {
        self.kernels.iter().all(|kernel| {
            kernel.max_group_size >= self.group_size && kernel.local_memory <= local_memory
        })
    }
}

impl Kernels for Program {
    unsafe fn launch(&self, name: &str, groups: usize, arguments: &[Value<'_>]) -> Result<()> {
        let kernel = self.kernels.iter().find(|kernel| kernel.name == name);
        let kernel =
            kernel.ok_or_else(|| Error::Driver(format!("the program has no kernel {name}")))?;
        let (parameters, given) = (kernel.parameters, arguments.len());
        if given != parameters {
            return Err(Error::Driver(format!(
                "the kernel {name} takes {parameters} arguments, not {given}"
            )));
        }
        let handle = lock(&kernel.handle);
        for (index, argument) in (0..).zip(arguments) {
            let bytes = argument.bytes();
            let value = match argument {
                Value::Buffer(0) => null(),
                _ => bytes.as_ptr().cast(),
            };
            // SAFETY: `value` is null or has this size, and the driver copies it. The lock is held.
            let status = unsafe { ffi::clSetKernelArg(handle.raw, index, bytes.len(), value) };
            check(status, format_args!("set argument {index} of {name}"))?;
        }
        let (queue, size) = (self.queue.commands.raw, self.group_size);
        let (kernel, items) = (handle.raw, groups * size);
        let what = format_args!("launch {name} on {groups} groups of {size}");
        // SAFETY: both sizes have one dimension, and every argument has just been set. On success
        // the call stores a new event, unless it is given null.
        unsafe {
            self.queue.launch(what, |event| {
                ffi::clEnqueueNDRangeKernel(
                    queue,
                    kernel,
                    1,
                    null(),
                    &items,
                    &size,
                    0,
                    null(),
                    event,
                )
            })
        }
    }
}

/// Compiles a source. The error of a build that fails has its log.
fn build(queue: &Queue, source: &str, options: &CStr) -> Result<Handle> {
    let (context, device) = (queue.context.raw, queue.device.0);
    // SAFETY: there is one text, with its length.
    let program = unsafe {
        Handle::create("create a program", ffi::clReleaseProgram, |status| {
            let text = source.as_ptr().cast();
            ffi::clCreateProgramWithSource(context, 1, &text, &source.len(), status)
        })?
    };
    let raw = program.raw;
    // SAFETY: the program belongs to the device's context. With no callback, the call blocks.
    let status =
        unsafe { ffi::clBuildProgram(raw, 1, &device, options.as_ptr(), None, null_mut()) };
    // NVIDIA's compiler gives the second status when its assembler refuses a kernel.
    if matches!(
        status,
        ffi::CL_BUILD_PROGRAM_FAILURE | ffi::CL_INVALID_BINARY
    ) {
        // SAFETY: the program is live, and `query_list` passes a destination with its size.
        let log = query_list("read a failed build's log", |room, to, size| unsafe {
            ffi::clGetProgramBuildInfo(raw, device, ffi::CL_PROGRAM_BUILD_LOG, room, to, size)
        });
        return Err(Error::Driver(format!(
            "an OpenCL program did not compile:\n{}",
            text(log?)
        )));
    }
    check(status, "build a program").map(|()| program)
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
