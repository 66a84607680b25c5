//! A shared library that stands in for CUDA's driver and for NVRTC, on a machine with no GPU.
//!
//! Its memory is the host's and its kernels do nothing. It keeps count, fails as its [`State`] says,
//! and refuses a call that needs a context and has none.
#![allow(non_snake_case, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

mod state;

use std::cell::Cell;
use std::ffi::{c_char, c_void};
use std::sync::{LazyLock, Mutex, MutexGuard};

use state::State;

type Ptr = *mut c_void;

const INVALID_CONTEXT: u32 = 201;
const HANDLE: Ptr = std::ptr::dangling_mut();

static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);

thread_local!(static CONTEXTS: Cell<usize> = const { Cell::new(0) });

/// The test's way in.
#[unsafe(no_mangle)]
pub fn shared_state() -> &'static Mutex<State> {
    &STATE
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap()
}

unsafe extern "C" {
    fn calloc(count: usize, size: usize) -> Ptr;
    fn free(memory: Ptr);
}

/// Defines entry points. Each one's behaviour is a function, to which its effect is passed.
macro_rules! entry_points {
    ($($behaviour:ident $name:ident($($argument:ident: $type:ty),*) $effect:block)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> u32 {
            let status = $behaviour(|| $effect);
            if status != 0 {
                state().failed = stringify!($name);
            }
            status
        }
    )*};
}

// Trailing parameters that an effect does not need are left out, which C's convention allows.
entry_points! {
    sure cuDriverGetVersion(to: *mut i32) { *to = 12_040 }
    sure cuInit() {}
    sure cuGetErrorName() {}
    sure cuCtxPopCurrent_v2() { CONTEXTS.set(CONTEXTS.get() - 1); state().pushed -= 1 }
    sure cuCtxPushCurrent_v2() { CONTEXTS.set(CONTEXTS.get() + 1); state().pushed += 1 }
    sure cuDevicePrimaryCtxRelease_v2() { state().objects -= 1 }

    fallible cuDeviceGetCount(to: *mut i32) { *to = 1 }
    fallible cuDeviceGet(to: *mut i32) { *to = 0 }
    fallible cuDeviceGetName(to: *mut u8) { let name = state().name; to.copy_from(name.as_ptr(), name.len()) }
    fallible cuDeviceGetAttribute(to: *mut i32, key: u32) { *to = attribute(key) }
    fallible cuDeviceTotalMem_v2(to: *mut usize) { *to = 1 << 30 }
    fallible cuDevicePrimaryCtxRetain(to: *mut Ptr) { create(to, HANDLE) }

    in_context cuStreamCreate(to: *mut Ptr) { create(to, HANDLE) }
    in_context cuModuleLoadData(to: *mut Ptr) { create(to, HANDLE) }
    in_context cuMemAlloc_v2(to: *mut Ptr, bytes: usize) { create(to, calloc(bytes, 1)) }
    in_context cuMemHostAlloc(to: *mut Ptr, bytes: usize) { create(to, calloc(bytes, 1)) }
    in_context cuModuleGetFunction(to: *mut Ptr) { *to = HANDLE }
    in_context cuStreamSynchronize() { state().busy = false }
    in_context cuLaunchKernel() { state().busy = true }
    in_context cuMemsetD32Async(to: *mut u32, _zero: u32, words: usize) { to.write_bytes(0, words); state().busy = true }
    in_context cuMemcpyHtoDAsync_v2(to: Ptr, from: Ptr, bytes: usize) { to.copy_from(from, bytes); state().busy = true }
    in_context cuMemcpyDtoHAsync_v2(to: Ptr, from: Ptr, bytes: usize) { to.copy_from(from, bytes); state().busy = true }

    release cuStreamDestroy_v2() {}
    release cuModuleUnload() {}
    release cuMemFree_v2(memory: Ptr) { free(memory) }
    release cuMemFreeHost(memory: Ptr) { free(memory) }

    sure nvrtcVersion(major: *mut i32, minor: *mut i32) { (*major, *minor) = (12, 4) }
    sure nvrtcGetNumSupportedArchs(to: *mut i32) { *to = 1 }
    sure nvrtcGetSupportedArchs(to: *mut i32) { *to = 80 }
    sure nvrtcDestroyProgram() { state().objects -= 1 }
    sure nvrtcGetProgramLogSize(_program: Ptr, to: *mut usize) { *to = 1 }
    sure nvrtcGetProgramLog(_program: Ptr, to: *mut c_char) { *to = 0 }
    fallible nvrtcCreateProgram(to: *mut Ptr) { create(to, HANDLE) }
    fallible nvrtcCompileProgram() { state().builds += 1 }
    fallible nvrtcGetCUBINSize(_program: Ptr, to: *mut usize) { *to = 1 }
    fallible nvrtcGetCUBIN(_program: Ptr, to: *mut c_char) { *to = 0 }
}

/// The properties of an A100, by key.
fn attribute(key: u32) -> i32 {
    match key {
        1 => 1024,
        8 => 48 << 10,
        16 => 108,
        41 => 1,
        75 => 8,
        _ => 0,
    }
}

unsafe fn create(to: *mut Ptr, object: Ptr) {
    *to = object;
    state().objects += 1;
}

fn sure(effect: impl FnOnce()) -> u32 {
    effect();
    0
}

fn fallible(effect: impl FnOnce()) -> u32 {
    let mut state = state();
    state.calls += 1;
    if state.failing_call == Some(state.calls) {
        return state.failure;
    }
    drop(state);
    sure(effect)
}

fn in_context(effect: impl FnOnce()) -> u32 {
    match CONTEXTS.get() {
        0 => INVALID_CONTEXT,
        _ => fallible(effect),
    }
}

fn release(effect: impl FnOnce()) -> u32 {
    if CONTEXTS.get() == 0 {
        return INVALID_CONTEXT;
    }
    state().objects -= 1;
    sure(effect)
}
