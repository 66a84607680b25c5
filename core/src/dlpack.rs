//! DLPack's description of an array, through which the C and Python bindings take other libraries'.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ops::Range;

use ndarray::{Dimension, IxDyn};

use crate::element::size_in_bytes;
use crate::error::ensure;
use crate::{ElementType, Error, Result};

/// The most axes that an array may have.
pub const MAX_NDIM: usize = 32;

/// The values of [`Tensor::device_type`] that isokern knows.
#[allow(missing_docs)]
pub mod device_type {
    pub const CPU: i32 = 1;
    pub const CUDA: i32 = 2;
    pub const CUDA_PINNED: i32 = 3;
    pub const OPENCL: i32 = 4;
    pub const ROCM_PINNED: i32 = 11;
    pub const EXTENSION: i32 = 12;
    pub const CUDA_MANAGED: i32 = 13;
}

/// `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DataType {
    /// 0 for signed integers, 1 for unsigned ones, 2 for IEEE floats and 6 for booleans.
    pub code: u8,
    /// The size of one number.
    pub bits: u8,
    /// The numbers in an item.
    pub lanes: u16,
}

impl DataType {
    /// One byte that is 0 or 1.
    pub const BOOLEAN: Self = Self::scalar(6, 8);

    const fn scalar(code: u8, bits: u8) -> Self {
        let lanes = 1;
        Self { code, bits, lanes }
    }

    /// DLPack's name for an element type.
    pub fn of(element: ElementType) -> Self {
        let code = match element.is_float() {
            true => 2,
            false => u8::from(!element.is_signed()),
        };
        Self::scalar(code, 8 * element.size() as u8)
    }

    /// The element type that this names. Booleans count as `u8`.
    pub fn element(self) -> Result<ElementType> {
        let Self { code, bits, lanes } = self;
        let mut all = ElementType::ALL.into_iter();
        (all.find(|&element| Self::of(element) == self))
            .or((self == Self::BOOLEAN).then_some(ElementType::U8))
            .ok_or_else(|| {
                Error::Invalid(format!(
                    "there is no element type with code {code}, {bits} bits and {lanes} lanes"
                ))
            })
    }

    /// Like [`element`](Self::element), for an option that is all zeros unless it is set.
    pub fn optional(self) -> Result<Option<ElementType>> {
        (self.bits != 0).then(|| self.element()).transpose()
    }
}

/// `DLTensor`.
#[repr(C)]
pub struct Tensor {
    /// See [`first`](Self::first).
    pub data: *mut c_void,
    /// One of [`device_type`].
    pub device_type: i32,
    /// Which device of that type.
    pub device_id: i32,
    /// The number of axes.
    pub ndim: i32,
    /// The type of the elements.
    pub dtype: DataType,
    /// The length of each axis.
    pub shape: *const i64,
    /// The distance between neighbours along each axis, in elements. Null means row-major.
    pub strides: *const i64,
    /// See [`first`](Self::first).
    pub byte_offset: u64,
}

impl Tensor {
    /// Describes a row-major array. `shape` must stay in place for as long as the tensor is used.
    pub fn packed(
        data: *mut c_void,
        (device_type, device_id): (i32, i32),
        element: ElementType,
        shape: &[i64],
    ) -> Self {
        Self {
            data,
            device_type,
            device_id,
            ndim: shape.len() as i32,
            dtype: DataType::of(element),
            shape: shape.as_ptr(),
            strides: std::ptr::null(),
            byte_offset: 0,
        }
    }

    /// The element at index zero: `byte_offset` bytes after `data`, unless that is null.
    pub fn first(&self) -> *mut u8 {
        let data = self.data.cast::<u8>();
        match data.is_null() {
            true => data,
            false => data.wrapping_add(self.byte_offset as usize),
        }
    }

    /// Checks and copies the type, the shape and the strides.
    ///
    /// # Safety
    ///
    /// `shape` and `strides` must each be null or point to `ndim` numbers.
    pub unsafe fn layout(&self) -> Result<Layout> {
        let (element, ndim) = (self.dtype.element()?, checked_ndim(self.ndim)?);
        ensure!(
            ndim == 0 || !self.shape.is_null(),
            "an array's shape is a null pointer"
        );
        let [shape, strides] = [self.shape, self.strides].map(|first| {
            // SAFETY: the caller's promise.
            (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, ndim) })
        });
        let shape = checked_shape(shape.unwrap_or_default())?;
        size_in_bytes(shape.slice(), element.size())?;
        let strides = match strides {
            Some(given) => convert(given, "strides", |n| {
                isize::try_from(n).ok().map(isize::cast_unsigned)
            })?,
            None => shape.default_strides(),
        };
        Ok(Layout {
            element,
            shape,
            strides,
        })
    }
}

/// A tensor's number of axes.
pub fn checked_ndim(ndim: i32) -> Result<usize> {
    ensure!(
        (0..=MAX_NDIM as i32).contains(&ndim),
        "an array has 0 to {MAX_NDIM} axes, not {ndim}"
    );
    Ok(ndim as usize)
}

/// A tensor's lengths, none of which may be negative.
pub fn checked_shape(given: &[i64]) -> Result<IxDyn> {
    convert(given, "shape", |len| len.try_into().ok())
}

fn convert(given: &[i64], name: &str, each: impl Fn(i64) -> Option<usize>) -> Result<IxDyn> {
    let mut axes = IxDyn::zeros(given.len());
    for (axis, &number) in axes.slice_mut().iter_mut().zip(given) {
        *axis = each(number)
            .ok_or_else(|| Error::Invalid(format!("{given:?} cannot be the {name} of an array")))?;
    }
    Ok(axes)
}

/// How a [`Tensor`]'s elements lie around its first. Up to four axes need no allocation.
pub struct Layout {
    /// The type of the elements.
    pub element: ElementType,
    shape: IxDyn,
    strides: IxDyn,
}

impl Layout {
    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.shape.slice()
    }

    /// The distance between neighbours along each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        bytemuck::cast_slice(self.strides.slice())
    }

    /// Whether the elements follow each other in row-major order.
    pub fn is_packed(&self) -> bool {
        let packed = self.shape.default_strides();
        let fits = |axis| self.shape[axis] == 1 || self.strides[axis] == packed[axis];
        self.shape().contains(&0) || (0..packed.ndim()).all(fits)
    }
}

/// The addresses from an array's lowest byte to its highest, which wrong strides may put outside the
/// address space. Each stride counts `unit` bytes.
pub fn extent(
    first: usize,
    item_size: usize,
    shape: &[usize],
    strides: &[isize],
    unit: usize,
) -> Range<i128> {
    if shape.contains(&0) {
        return 0..0;
    }
    let mut extent = first as i128..first as i128 + item_size as i128;
    for (&len, &stride) in shape.iter().zip(strides) {
        let reach = ((len - 1) * unit) as i128 * stride as i128;
        extent = extent.start + reach.min(0)..extent.end + reach.max(0);
    }
    extent
}

/// Whether two [`extent`]s have an address in common.
pub fn intersect(first: &Range<i128>, second: &Range<i128>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}
