//! Opens the system's OpenCL loader on first use, and defines every `cl*` symbol as a call into it.
//!
//! The program therefore starts without the loader. The list is the whole API, not just what this
//! crate calls, because these definitions also serve the application's own OpenCL code.
//!
//! Rust exports every `#[no_mangle]` function from a shared library, where it would capture other
//! libraries' OpenCL calls. So each symbol is a hidden jump, in assembly, to a private function.

use std::env;
use std::error::Error as _;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use ocl::ffi::{CL_INVALID_OPERATION, CL_PLATFORM_NOT_FOUND_KHR};

/// Names the loader, for systems that keep it in an unusual place.
const OVERRIDE: &str = "ISOKERN_OPENCL_LIBRARY";

const USUAL_NAME: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_os = "android") {
    "libOpenCL.so"
} else {
    "libOpenCL.so.1"
};

/// The loader, or why it cannot be opened. It is never closed.
pub(crate) static LOADER: LazyLock<Result<Library, String>> = LazyLock::new(|| {
    let name = env::var_os(OVERRIDE).filter(|name| !name.is_empty());
    let name = name.unwrap_or_else(|| USUAL_NAME.into());
    // SAFETY: this runs the loader's initialisers, as linking to it would have.
    unsafe { Library::new(&name) }.map_err(|error| {
        let cause = error.source().unwrap_or(&error);
        format!("cannot open the OpenCL loader {}: {cause}", name.display())
    })
});

/// The status of a function that could not be found. With no loader, there is no platform.
fn missing() -> i32 {
    match *LOADER {
        Ok(_) => CL_INVALID_OPERATION,
        Err(_) => CL_PLATFORM_NOT_FOUND_KHR,
    }
}

// Parameters are spelled by their ABI: any handle or data pointer is a `Ptr`.
type Ptr = *mut c_void;
type Callback = Option<unsafe extern "system" fn()>;

#[cfg(all(has_jumps, target_arch = "x86_64"))]
macro_rules! jump {
    () => {
        "jmp {function}"
    };
}

#[cfg(all(has_jumps, target_arch = "aarch64"))]
macro_rules! jump {
    () => {
        "b {function}"
    };
}

/// Defines the symbol `name` as a jump to the function of that name.
#[cfg(all(has_jumps, not(windows)))]
macro_rules! define_symbol {
    ($name:ident) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.", stringify!($name), ", \"ax\", %progbits"),
            concat!(".globl ", stringify!($name)),
            concat!(".hidden ", stringify!($name)),
            concat!(".type ", stringify!($name), ", %function"),
            ".p2align 2",
            concat!(stringify!($name), ":"),
            jump!(),
            ".popsection",
            function = sym $name,
        );
    };
}

/// Also defines the pointer through which code calls a function that it expects in a DLL.
#[cfg(all(has_jumps, windows))]
macro_rules! define_symbol {
    ($name:ident) => {
        std::arch::global_asm!(
            ".data",
            concat!(".globl __imp_", stringify!($name)),
            ".p2align 3",
            concat!("__imp_", stringify!($name), ":"),
            ".quad {function}",
            ".text",
            concat!(".globl ", stringify!($name)),
            ".p2align 2",
            concat!(stringify!($name), ":"),
            jump!(),
            function = sym $name,
        );
    };
}

#[cfg(not(has_jumps))]
macro_rules! define_symbol {
    ($name:ident) => {};
}

/// Makes the linker keep this module's symbols, even if only the application calls them.
#[used]
static KEPT: unsafe extern "system" fn(Ptr) -> i32 = clFinish;

/// Defines entry points that return a `status`; an `object`, with the status in a further
/// parameter; an `address`; or `nothing`.
macro_rules! forward {
    ($returns:ident: $($name:ident($($type:ident),*);)*) => {
        $(forward!(@label $returns $name [] [$($type)*] [a b c d e f g h i j k l m n]);)*
    };
    (@label $returns:ident $name:ident [$($done:tt)*] [$type:tt $($types:tt)*] [$label:tt $($labels:tt)*]) => {
        forward!(@label $returns $name [$($done)* $label: $type,] [$($types)*] [$($labels)*]);
    };
    (@label status $name:ident [$($done:tt)*] [] $spare:tt) => {
        forward!(@define $name($($done)*) -> i32, missing());
    };
    (@label object $name:ident [$($done:tt)*] [] $spare:tt) => {
        forward!(@define $name($($done)* status: *mut i32,) -> Ptr, {
            if !status.is_null() {
                // SAFETY: the API requires a status pointer to be null or writable.
                unsafe { status.write(missing()) };
            }
            null_mut()
        });
    };
    (@label address $name:ident [$($done:tt)*] [] $spare:tt) => {
        forward!(@define $name($($done)*) -> Ptr, null_mut());
    };
    (@label nothing $name:ident [$($done:tt)*] [] $spare:tt) => {
        forward!(@define $name($($done)*) -> (), ());
    };
    (@define $name:ident($($label:ident: $type:ty,)*) -> $result:ty, $if_missing:expr) => {
        define_symbol!($name);

        #[cfg_attr(not(has_jumps), unsafe(no_mangle))]
        #[allow(non_snake_case)]
        unsafe extern "system" fn $name($($label: $type),*) -> $result {
            type Function = unsafe extern "system" fn($($type),*) -> $result;
            static REAL: OnceLock<Option<Function>> = OnceLock::new();
            let real = REAL.get_or_init(|| {
                // SAFETY: the loader's function of this name has this signature.
                let symbol = unsafe { LOADER.as_ref().ok()?.get(stringify!($name)) };
                symbol.ok().as_deref().copied()
            });
            match real {
                // SAFETY: the caller keeps the contract of the function that this stands for.
                Some(real) => unsafe { real($($label),*) },
                None => $if_missing,
            }
        }
    };
}

forward! {
    status:
    clBuildProgram(Ptr, u32, Ptr, Ptr, Callback, Ptr);
    clCompileProgram(Ptr, u32, Ptr, Ptr, u32, Ptr, Ptr, Callback, Ptr);
    clCreateKernelsInProgram(Ptr, u32, Ptr, Ptr);
    clCreateSubDevices(Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueAcquireGLObjects(Ptr, u32, Ptr, u32, Ptr, Ptr);
    clEnqueueBarrier(Ptr);
    clEnqueueBarrierWithWaitList(Ptr, u32, Ptr, Ptr);
    clEnqueueCopyBuffer(Ptr, Ptr, Ptr, usize, usize, usize, u32, Ptr, Ptr);
    clEnqueueCopyBufferRect(Ptr, Ptr, Ptr, Ptr, Ptr, Ptr, usize, usize, usize, usize, u32, Ptr, Ptr);
    clEnqueueCopyBufferToImage(Ptr, Ptr, Ptr, usize, Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueCopyImage(Ptr, Ptr, Ptr, Ptr, Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueCopyImageToBuffer(Ptr, Ptr, Ptr, Ptr, Ptr, usize, u32, Ptr, Ptr);
    clEnqueueFillBuffer(Ptr, Ptr, Ptr, usize, usize, usize, u32, Ptr, Ptr);
    clEnqueueFillImage(Ptr, Ptr, Ptr, Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueMarker(Ptr, Ptr);
    clEnqueueMarkerWithWaitList(Ptr, u32, Ptr, Ptr);
    clEnqueueMigrateMemObjects(Ptr, u32, Ptr, u64, u32, Ptr, Ptr);
    clEnqueueNDRangeKernel(Ptr, Ptr, u32, Ptr, Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueNativeKernel(Ptr, Callback, Ptr, usize, u32, Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueReadBuffer(Ptr, Ptr, u32, usize, usize, Ptr, u32, Ptr, Ptr);
    clEnqueueReadBufferRect(Ptr, Ptr, u32, Ptr, Ptr, Ptr, usize, usize, usize, usize, Ptr, u32, Ptr, Ptr);
    clEnqueueReadImage(Ptr, Ptr, u32, Ptr, Ptr, usize, usize, Ptr, u32, Ptr, Ptr);
    clEnqueueReleaseGLObjects(Ptr, u32, Ptr, u32, Ptr, Ptr);
    clEnqueueSVMFree(Ptr, u32, Ptr, Callback, Ptr, u32, Ptr, Ptr);
    clEnqueueSVMMap(Ptr, u32, u64, Ptr, usize, u32, Ptr, Ptr);
    clEnqueueSVMMemFill(Ptr, Ptr, Ptr, usize, usize, u32, Ptr, Ptr);
    clEnqueueSVMMemcpy(Ptr, u32, Ptr, Ptr, usize, u32, Ptr, Ptr);
    clEnqueueSVMMigrateMem(Ptr, u32, Ptr, Ptr, u64, u32, Ptr, Ptr);
    clEnqueueSVMUnmap(Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueTask(Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueUnmapMemObject(Ptr, Ptr, Ptr, u32, Ptr, Ptr);
    clEnqueueWaitForEvents(Ptr, u32, Ptr);
    clEnqueueWriteBuffer(Ptr, Ptr, u32, usize, usize, Ptr, u32, Ptr, Ptr);
    clEnqueueWriteBufferRect(Ptr, Ptr, u32, Ptr, Ptr, Ptr, usize, usize, usize, usize, Ptr, u32, Ptr, Ptr);
    clEnqueueWriteImage(Ptr, Ptr, u32, Ptr, Ptr, usize, usize, Ptr, u32, Ptr, Ptr);
    clFinish(Ptr);
    clFlush(Ptr);
    clGetCommandQueueInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetContextInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetDeviceAndHostTimer(Ptr, Ptr, Ptr);
    clGetDeviceIDs(Ptr, u64, u32, Ptr, Ptr);
    clGetDeviceInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetEventInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetEventProfilingInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetGLContextInfoKHR(Ptr, u32, usize, Ptr, Ptr);
    clGetGLObjectInfo(Ptr, Ptr, Ptr);
    clGetGLTextureInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetHostTimer(Ptr, Ptr);
    clGetImageInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetKernelArgInfo(Ptr, u32, u32, usize, Ptr, Ptr);
    clGetKernelInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetKernelSubGroupInfo(Ptr, Ptr, u32, usize, Ptr, usize, Ptr, Ptr);
    clGetKernelWorkGroupInfo(Ptr, Ptr, u32, usize, Ptr, Ptr);
    clGetMemObjectInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetPipeInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetPlatformIDs(u32, Ptr, Ptr);
    clGetPlatformInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetProgramBuildInfo(Ptr, Ptr, u32, usize, Ptr, Ptr);
    clGetProgramInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetSamplerInfo(Ptr, u32, usize, Ptr, Ptr);
    clGetSupportedImageFormats(Ptr, u64, u32, u32, Ptr, Ptr);
    clReleaseCommandQueue(Ptr);
    clReleaseContext(Ptr);
    clReleaseDevice(Ptr);
    clReleaseEvent(Ptr);
    clReleaseKernel(Ptr);
    clReleaseMemObject(Ptr);
    clReleaseProgram(Ptr);
    clReleaseSampler(Ptr);
    clRetainCommandQueue(Ptr);
    clRetainContext(Ptr);
    clRetainDevice(Ptr);
    clRetainEvent(Ptr);
    clRetainKernel(Ptr);
    clRetainMemObject(Ptr);
    clRetainProgram(Ptr);
    clRetainSampler(Ptr);
    clSetCommandQueueProperty(Ptr, u64, u32, Ptr);
    clSetContextDestructorCallback(Ptr, Callback, Ptr);
    clSetDefaultDeviceCommandQueue(Ptr, Ptr, Ptr);
    clSetEventCallback(Ptr, i32, Callback, Ptr);
    clSetKernelArg(Ptr, u32, usize, Ptr);
    clSetKernelArgSVMPointer(Ptr, u32, Ptr);
    clSetKernelExecInfo(Ptr, u32, usize, Ptr);
    clSetMemObjectDestructorCallback(Ptr, Callback, Ptr);
    clSetProgramReleaseCallback(Ptr, Callback, Ptr);
    clSetProgramSpecializationConstant(Ptr, u32, usize, Ptr);
    clSetUserEventStatus(Ptr, i32);
    clUnloadCompiler();
    clUnloadPlatformCompiler(Ptr);
    clWaitForEvents(u32, Ptr);
}

forward! {
    object:
    clCloneKernel(Ptr);
    clCreateBuffer(Ptr, u64, usize, Ptr);
    clCreateBufferWithProperties(Ptr, Ptr, u64, usize, Ptr);
    clCreateCommandQueue(Ptr, Ptr, u64);
    clCreateCommandQueueWithProperties(Ptr, Ptr, Ptr);
    clCreateContext(Ptr, u32, Ptr, Callback, Ptr);
    clCreateContextFromType(Ptr, u64, Callback, Ptr);
    clCreateFromGLBuffer(Ptr, u64, u32);
    clCreateFromGLRenderbuffer(Ptr, u64, u32);
    clCreateFromGLTexture(Ptr, u64, u32, i32, u32);
    clCreateFromGLTexture2D(Ptr, u64, u32, i32, u32);
    clCreateFromGLTexture3D(Ptr, u64, u32, i32, u32);
    clCreateImage(Ptr, u64, Ptr, Ptr, Ptr);
    clCreateImage2D(Ptr, u64, Ptr, usize, usize, usize, Ptr);
    clCreateImage3D(Ptr, u64, Ptr, usize, usize, usize, usize, usize, Ptr);
    clCreateImageWithProperties(Ptr, Ptr, u64, Ptr, Ptr, Ptr);
    clCreateKernel(Ptr, Ptr);
    clCreatePipe(Ptr, u64, u32, u32, Ptr);
    clCreateProgramWithBinary(Ptr, u32, Ptr, Ptr, Ptr, Ptr);
    clCreateProgramWithBuiltInKernels(Ptr, u32, Ptr, Ptr);
    clCreateProgramWithIL(Ptr, Ptr, usize);
    clCreateProgramWithSource(Ptr, u32, Ptr, Ptr);
    clCreateSampler(Ptr, u32, u32, u32);
    clCreateSamplerWithProperties(Ptr, Ptr);
    clCreateSubBuffer(Ptr, u64, u32, Ptr);
    clCreateUserEvent(Ptr);
    clEnqueueMapBuffer(Ptr, Ptr, u32, u64, usize, usize, u32, Ptr, Ptr);
    clEnqueueMapImage(Ptr, Ptr, u32, u64, Ptr, Ptr, Ptr, Ptr, u32, Ptr, Ptr);
    clLinkProgram(Ptr, u32, Ptr, Ptr, u32, Ptr, Callback, Ptr);
}

forward! {
    address:
    clGetExtensionFunctionAddress(Ptr);
    clGetExtensionFunctionAddressForPlatform(Ptr, Ptr);
    clSVMAlloc(Ptr, u64, usize, u32);
}

forward! {
    nothing:
    clSVMFree(Ptr, Ptr);
}
