//! The test driver: a shared library that stands in for the OpenCL loader. It passes calls on to
//! the real one, keeps count, and fails or lies as its [`State`] says.
//!
//! It has only the entry points that isokern calls, each with the contract that OpenCL gives it.
#![allow(non_snake_case, clippy::missing_safety_doc)]

mod state;

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use state::State;

type Ptr = *mut c_void;

const SUCCESS: i32 = 0;
const DEVICE_NOT_FOUND: i32 = -1;
const OUT_OF_RESOURCES: i32 = -5;
const INVALID_BINARY: i32 = -42;
const KERNEL_LOCAL_MEM_SIZE: u32 = 0x11B2;

static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);

thread_local!(static UNMAPPING: Cell<bool> = const { Cell::new(false) });

/// The test's way in.
#[unsafe(no_mangle)]
pub fn shared_state() -> &'static Mutex<State> {
    &STATE
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Counts a call, and gives the status with which it must fail, if it must.
fn failure(is_release: bool) -> Option<i32> {
    let mut state = state();
    let fails = state.failing.contains(&state.calls);
    state.calls += 1;
    state.work_failed |= fails && !is_release;
    fails.then_some(state.failure)
}

/// Calls the real loader's function of this name.
macro_rules! real {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        type Function = unsafe extern "C" fn($($type),*) -> $result;
        static REAL: LazyLock<Function> = LazyLock::new(|| {
            let name = concat!(stringify!($name), "\0").as_ptr().cast();
            // SAFETY: the names are C strings, and the real function has this signature.
            unsafe { std::mem::transmute(dlsym(dlopen(c"libOpenCL.so.1".as_ptr(), RTLD_NOW), name)) }
        });
        // SAFETY: the arguments are the caller's, who keeps the function's contract.
        unsafe { REAL($($argument),*) }
    }};
}

const RTLD_NOW: i32 = 2;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: i32) -> Ptr;
    fn dlsym(library: Ptr, name: *const c_char) -> Ptr;
}

/// Defines entry points. Each one's behaviour is a function, to which the real call is passed.
macro_rules! entry_points {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $behaviour:ident($($extra:expr),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            $behaviour($($extra,)* || real!($name($($argument: $type),*) -> $result))
        }
    )*};
}

entry_points! {
    clGetPlatformIDs(a: u32, b: Ptr, c: Ptr) -> i32 = plain();
    clGetDeviceIDs(a: Ptr, b: u64, c: u32, d: Ptr, e: Ptr) -> i32 = list_devices();
    clGetDeviceInfo(a: Ptr, key: u32, size: usize, to: Ptr, b: Ptr) -> i32 = describe(key, size, to);
    clGetPlatformInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32 = plain();
    clGetKernelInfo(a: Ptr, b: u32, c: usize, d: Ptr, e: Ptr) -> i32 = plain();
    clGetKernelWorkGroupInfo(a: Ptr, b: Ptr, c: u32, d: usize, e: Ptr, f: Ptr) -> i32 = plain();
    clGetProgramBuildInfo(a: Ptr, b: Ptr, c: u32, d: usize, e: Ptr, f: Ptr) -> i32 = plain();
    clBuildProgram(program: Ptr, b: u32, c: Ptr, d: Ptr, e: Ptr, f: Ptr) -> i32 = build(program);
    clSetKernelArg(a: Ptr, b: u32, c: usize, d: Ptr) -> i32 = plain();
    clGetEventInfo(event: Ptr, b: u32, c: usize, to: *mut i32, d: Ptr) -> i32 = event_status(event, to);
    clFlush(a: Ptr) -> i32 = plain();

    clCreateContext(a: Ptr, b: u32, c: Ptr, d: Ptr, e: Ptr, status: *mut i32) -> Ptr = create(status);
    clCreateCommandQueue(a: Ptr, b: Ptr, c: u64, status: *mut i32) -> Ptr = create(status);
    clCreateBuffer(a: Ptr, b: u64, c: usize, d: Ptr, status: *mut i32) -> Ptr = create(status);
    clCreateProgramWithSource(a: Ptr, b: u32, c: Ptr, d: Ptr, status: *mut i32) -> Ptr = create(status);
    clCreateKernelsInProgram(a: Ptr, count: u32, b: Ptr, c: Ptr) -> i32 = create_many(count);
    clEnqueueMapBuffer(a: Ptr, b: Ptr, c: u32, d: u64, e: usize, f: usize, g: u32, h: Ptr, i: Ptr, status: *mut i32) -> Ptr = create(status);

    clReleaseContext(a: Ptr) -> i32 = release();
    clReleaseCommandQueue(a: Ptr) -> i32 = release();
    clReleaseMemObject(a: Ptr) -> i32 = release();
    clReleaseProgram(a: Ptr) -> i32 = release();
    clReleaseEvent(a: Ptr) -> i32 = release();
    clReleaseKernel(a: Ptr) -> i32 = release();
    clEnqueueUnmapMemObject(a: Ptr, b: Ptr, c: Ptr, d: u32, e: Ptr, f: Ptr) -> i32 = unmap();

    clEnqueueWriteBuffer(a: Ptr, b: Ptr, blocking: u32, c: usize, bytes: usize, d: Ptr, e: u32, f: Ptr, g: Ptr) -> i32 = upload(blocking, bytes);
    clEnqueueReadBuffer(queue: Ptr, b: Ptr, blocking: u32, c: usize, bytes: usize, to: *mut u8, d: u32, e: Ptr, f: Ptr) -> i32 = download(queue, blocking, bytes, to);
    clEnqueueFillBuffer(a: Ptr, b: Ptr, c: Ptr, d: usize, e: usize, f: usize, g: u32, h: Ptr, i: Ptr) -> i32 = command(0);
    clEnqueueNDRangeKernel(queue: Ptr, b: Ptr, c: u32, d: Ptr, e: Ptr, f: Ptr, g: u32, h: Ptr, event: *mut Ptr) -> i32 = launch(queue, event);
    clFinish(a: Ptr) -> i32 = finish();
}

fn plain(real: impl FnOnce() -> i32) -> i32 {
    failure(false).unwrap_or_else(real)
}

fn list_devices(real: impl FnOnce() -> i32) -> i32 {
    let hidden = state().hides_devices;
    plain(|| if hidden { DEVICE_NOT_FOUND } else { real() })
}

fn describe(key: u32, size: usize, to: Ptr, real: impl FnOnce() -> i32) -> i32 {
    let status = plain(real);
    if let Some((_, value)) = state()
        .disguise
        .iter()
        .find(|(disguised, _)| *disguised == key)
    {
        let bytes = &value.to_le_bytes()[..size];
        // SAFETY: the caller has room for `size` bytes.
        unsafe { to.copy_from(bytes.as_ptr().cast(), size) };
    }
    status
}

fn create(status: *mut i32, real: impl FnOnce() -> Ptr) -> Ptr {
    if let Some(failure) = failure(false) {
        // SAFETY: isokern always asks for the status.
        unsafe { status.write(failure) };
        return null_mut();
    }
    let object = real();
    let mut state = state();
    state.objects += usize::from(!object.is_null());
    // An allocation that succeeds at the second attempt makes up for the first.
    state.work_failed = false;
    object
}

fn create_many(count: u32, real: impl FnOnce() -> i32) -> i32 {
    let status = plain(real);
    if status == SUCCESS {
        state().objects += count as usize;
    }
    status
}

/// A release that fails still happens, so that any object left is one that isokern forgot.
fn release(real: impl FnOnce() -> i32) -> i32 {
    let status = real();
    state().objects -= 1;
    failure(true).unwrap_or(status)
}

/// The wait that follows an unmapping is part of that release.
fn unmap(real: impl FnOnce() -> i32) -> i32 {
    UNMAPPING.set(true);
    release(real)
}

/// A command that fails counts as started: it is the caller's job to wait for it.
fn command(blocking: u32, real: impl FnOnce() -> i32) -> i32 {
    let status = plain(real);
    state().busy = status != SUCCESS || blocking == 0;
    status
}

fn upload(blocking: u32, bytes: usize, real: impl FnOnce() -> i32) -> i32 {
    state().uploaded += bytes;
    command(blocking, real)
}

fn download(
    queue: Ptr,
    blocking: u32,
    bytes: usize,
    to: *mut u8,
    real: impl FnOnce() -> i32,
) -> i32 {
    let status = command(blocking, real);
    let mut state = state();
    state.downloaded += bytes;
    if state.corrupts_downloads && real!(clFinish(queue: Ptr) -> i32) == SUCCESS {
        // SAFETY: the transfer is over, and has written at least this byte.
        unsafe { *to ^= 1 };
    }
    status
}

/// A kernel that is skipped or aborted becomes a marker, so that it has a real event.
fn launch(queue: Ptr, event: *mut Ptr, real: impl FnOnce() -> i32) -> i32 {
    let (skipped, aborted) = {
        let mut state = state();
        state.launches += 1;
        (state.skips_kernels, state.aborted_launch == Some(state.launches))
    };
    let status = command(0, || match skipped || aborted {
        true => real!(clEnqueueMarker(queue: Ptr, event: *mut Ptr) -> i32),
        false => real(),
    });
    if status == SUCCESS {
        let mut state = state();
        state.objects += 1;
        if aborted {
            // SAFETY: isokern always asks for the event, which has just been written.
            state.aborted_event = unsafe { *event }.addr();
        }
    }
    status
}

/// Only the event of an aborted kernel tells of it, and only once it has ended.
fn event_status(event: Ptr, to: *mut i32, real: impl FnOnce() -> i32) -> i32 {
    let status = plain(real);
    let mut state = state();
    // SAFETY: the one property that isokern asks for is the status, which has just been written.
    if status == SUCCESS && state.aborted_event == event.addr() && unsafe { *to } == SUCCESS {
        state.aborted_event = 0;
        // SAFETY: as above.
        unsafe { *to = OUT_OF_RESOURCES };
    }
    status
}

/// Like the compilers of AMD and NVIDIA, this refuses a kernel with too much local memory.
fn build(program: Ptr, real: impl FnOnce() -> i32) -> i32 {
    let status = plain(real);
    let limit = {
        let mut state = state();
        state.builds += 1;
        state.most_local_memory
    };
    match limit {
        Some(limit) if status == SUCCESS && local_memory(program) > limit => INVALID_BINARY,
        _ => status,
    }
}

/// The most local memory that any kernel of a built program declares.
fn local_memory(program: Ptr) -> u64 {
    let (mut kernels, mut found) = ([null_mut(); 64], 0);
    let (room, list, count) = (kernels.len() as u32, kernels.as_mut_ptr(), &raw mut found);
    real!(clCreateKernelsInProgram(program: Ptr, room: u32, list: *mut Ptr, count: *mut u32) -> i32);
    let declared = |&kernel: &Ptr| {
        let mut bytes = 0;
        let (none, key, size, to) = (null_mut(), KERNEL_LOCAL_MEM_SIZE, 8, &raw mut bytes);
        let device = none;
        real!(clGetKernelWorkGroupInfo(kernel: Ptr, device: Ptr, key: u32, size: usize, to: *mut u64, none: Ptr) -> i32);
        real!(clReleaseKernel(kernel: Ptr) -> i32);
        bytes
    };
    kernels[..found as usize].iter().map(declared).max().unwrap_or(0)
}

/// A wait that fails still happens, but does not count as one.
fn finish(real: impl FnOnce() -> i32) -> i32 {
    let status = real();
    let status = failure(UNMAPPING.take()).unwrap_or(status);
    state().busy &= status != SUCCESS;
    status
}
