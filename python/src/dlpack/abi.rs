//! The C structures of DLPack 1.3, and the names of the capsules that hold them.

use std::ffi::{CStr, c_int, c_void};

use isokern::ElementType;

pub const LEGACY_CAPSULE: &CStr = c"dltensor";
pub const VERSIONED_CAPSULE: &CStr = c"dltensor_versioned";
pub const EXCHANGE_CAPSULE: &CStr = c"dlpack_exchange_api";

/// Device types.
pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
pub const CUDA_PINNED: i32 = 3;
pub const OPENCL: i32 = 4;
pub const CUDA_MANAGED: i32 = 13;

/// Bits of [`Versioned::flags`].
pub const READ_ONLY: u64 = 1;
pub const COPIED: u64 = 2;

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

impl DataType {
    const BOOL: Self = Self {
        code: 6,
        bits: 8,
        lanes: 1,
    };

    pub fn of(element: ElementType) -> Self {
        let code = if element.is_float() {
            2
        } else {
            u8::from(!element.is_signed())
        };
        Self {
            code,
            bits: 8 * element.size() as u8,
            lanes: 1,
        }
    }

    /// Booleans count as `u8`.
    pub fn element(self) -> Option<ElementType> {
        let mut all = ElementType::ALL.into_iter();
        (all.find(|&element| Self::of(element) == self))
            .or((self == Self::BOOL).then_some(ElementType::U8))
    }
}

#[repr(C)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub ndim: i32,
    pub dtype: DataType,
    pub shape: *mut i64,
    /// In elements. Null means row-major.
    pub strides: *mut i64,
    pub byte_offset: u64,
}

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
