//! The structures of DLPack 1.3 that own a tensor, and the names of the capsules that hold them.

use std::ffi::{CStr, c_int, c_void};

use isokern_core::dlpack::Tensor;

pub const LEGACY_CAPSULE: &CStr = c"dltensor";
pub const VERSIONED_CAPSULE: &CStr = c"dltensor_versioned";
pub const EXCHANGE_CAPSULE: &CStr = c"dlpack_exchange_api";

/// Bits of [`Versioned::flags`].
pub const READ_ONLY: u64 = 1;
pub const COPIED: u64 = 2;

#[repr(C)]
pub struct Legacy {
    pub tensor: Tensor,
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
pub struct Versioned {
    pub version: [u32; 2],
    pub context: *mut c_void,
    pub deleter: Option<unsafe extern "C" fn(*mut Self)>,
    pub flags: u64,
    pub tensor: Tensor,
}

/// The functions by which a type hands its arrays over with no Python call.
#[repr(C)]
pub struct ExchangeApi {
    pub version: [u32; 2],
    _previous: *const c_void,
    _allocate: *const c_void,
    pub from_object: unsafe extern "C" fn(*mut pyo3::ffi::PyObject, *mut *mut Versioned) -> c_int,
    _to_object: *const c_void,
    _borrow: *const c_void,
    pub current_stream: unsafe extern "C" fn(i32, i32, *mut *mut c_void) -> c_int,
}
