//! NumPy arrays as inputs, without copies.
//!
//! Like NumPy's own functions, a call trusts that no other thread writes to its arrays meanwhile.
#![allow(unsafe_code)]

use isokern::ndarray::IxDyn;
use isokern::reduce::Numeric;
use isokern::{ElementType, Source, with_element};
use numpy::prelude::*;
use numpy::{PyArrayDescr, PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::buffer::{Buffer, mistyped};
use crate::convert::call;

/// A type that both isokern and NumPy have.
pub trait Element: Numeric + numpy::Element {}

impl<T: Numeric + numpy::Element> Element for T {}

/// The `numpy` crate panics beyond this many dimensions.
const MAX_DIMENSIONS: usize = 32;

pub fn check_ndim(ndim: usize) -> PyResult<()> {
    if ndim > MAX_DIMENSIONS {
        return Err(PyValueError::new_err(format!(
            "{ndim} dimensions are more than the limit of {MAX_DIMENSIONS}"
        )));
    }
    Ok(())
}

/// Anything that `numpy.dtype` takes, if it names an element type.
#[derive(Clone, Copy)]
pub struct Dtype(pub ElementType);

impl Dtype {
    pub fn of(descriptor: &Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        let kind = |element: ElementType| element.name().as_bytes()[0];
        let key = (descriptor.kind(), descriptor.itemsize());
        let found = ElementType::ALL
            .into_iter()
            .find(|&element| (kind(element), element.size()) == key);
        found.map(Self).ok_or_else(|| {
            PyTypeError::new_err(format!(
                "isokern takes integers and floats of up to 64 bits, not {descriptor}"
            ))
        })
    }

    pub fn descriptor(self, py: Python<'_>) -> Bound<'_, PyArrayDescr> {
        with_element!(self.0, T => numpy::dtype::<T>(py))
    }
}

impl FromPyObject<'_, '_> for Dtype {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Self::of(&PyArrayDescr::new(object.py(), object)?)
    }
}

/// Whether Rust can address an array's elements where they are.
pub fn is_native(array: &Bound<'_, PyUntypedArray>) -> bool {
    let dtype = array.dtype();
    let whole = |&stride: &isize| stride % dtype.itemsize() as isize == 0;
    dtype.is_native_byteorder() != Some(false)
        && array.is_aligned()
        && array.strides().iter().all(whole)
}

/// Whether this is a NumPy array of booleans.
pub fn is_boolean(object: &Bound<'_, PyAny>) -> bool {
    (object.cast::<PyUntypedArray>()).is_ok_and(|array| array.dtype().kind() == b'b')
}

/// `numpy.asarray`, for what is not exactly an array already.
fn as_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let py = object.py();
    if call!(py, "numpy.ma", "is_masked", (object,))?.is_truthy()? {
        return Err(PyTypeError::new_err(
            "a masked array would lose its mask: pass `a.data`, with `~a.mask` as `include`",
        ));
    }
    let array: Bound<'_, PyUntypedArray> = call!(py, "numpy", "asarray", (object,))?.cast_into()?;
    if array.ndim() == 0 && b"OSU".contains(&array.dtype().kind()) {
        let given = object.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "isokern takes a dense array of numbers here, not {given}"
        )));
    }
    Ok(array)
}

/// An input: a buffer, or whatever `numpy.asarray` takes. Booleans count as `uint8`.
pub enum Array<'py> {
    Host(Bound<'py, PyUntypedArray>, ElementType),
    Resident(PyRef<'py, Buffer>),
}

impl<'py> FromPyObject<'_, 'py> for Array<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        if let Ok(buffer) = object.cast::<Buffer>() {
            return Ok(Self::Resident(buffer.try_borrow()?));
        }
        let mut array = match object.cast_exact::<PyUntypedArray>() {
            Ok(array) => array.to_owned(),
            Err(_) => as_array(&object)?,
        };
        check_ndim(array.ndim())?;
        if is_boolean(&array) {
            array = array.call_method1("view", ("u1",))?.cast_into()?;
        }
        let dtype = Dtype::of(&array.dtype())?;
        // An empty array's pointer and strides are arbitrary.
        if !is_native(&array) || array.is_empty() {
            array = array
                .call_method1("astype", (dtype.descriptor(py), "C"))?
                .cast_into()?;
        }
        Ok(Self::Host(array, dtype.0))
    }
}

impl Array<'_> {
    pub fn element(&self) -> ElementType {
        match self {
            Self::Host(_, element) => *element,
            Self::Resident(buffer) => buffer.element,
        }
    }

    pub fn is_resident(&self) -> bool {
        matches!(self, Self::Resident(_))
    }

    pub fn source<T: Element>(&self) -> PyResult<Source<'_, T, IxDyn>> {
        match self {
            Self::Host(_, element) if *element != T::TYPE => Err(mistyped(*element, T::TYPE)),
            // SAFETY: the elements are aligned `T`s, and `Destination` refuses to write over them.
            Self::Host(array, _) => Ok(Source::Host(unsafe {
                array.cast_unchecked::<PyArrayDyn<T>>().as_array()
            })),
            Self::Resident(buffer) => buffer.typed().map(Source::Resident),
        }
    }

    /// The elements of a host array that is contiguous.
    pub fn slice<T: Element>(&self) -> PyResult<&[T]> {
        let elements = match self {
            Self::Host(_, element) if *element != T::TYPE => {
                return Err(mistyped(*element, T::TYPE));
            }
            // SAFETY: as in `source`.
            Self::Host(array, _) => unsafe {
                array.cast_unchecked::<PyArrayDyn<T>>().as_slice().ok()
            },
            Self::Resident(_) => None,
        };
        elements.ok_or_else(|| PyValueError::new_err("the array must be a contiguous NumPy array"))
    }
}

/// An input whose non-zero elements count, of any type.
pub struct Mask<'py>(Array<'py>);

impl<'py> FromPyObject<'_, 'py> for Mask<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.extract()? {
            Array::Host(array, element) if element != ElementType::U8 => {
                array.call_method1("astype", ("bool",))?.extract().map(Self)
            }
            array => Ok(Self(array)),
        }
    }
}

impl Mask<'_> {
    pub fn source(&self) -> PyResult<Source<'_, u8, IxDyn>> {
        self.0.source()
    }
}
