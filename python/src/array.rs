//! NumPy arrays as inputs, without copies.
//!
//! Like NumPy's own functions, a call trusts that no other thread writes to its arrays meanwhile.
#![allow(unsafe_code)]

use isokern::{AnySource, ElementType, HostView};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyTuple};

use crate::buffer::{Buffer, Placed};
use crate::convert::{call, exception};
use crate::dlpack::Foreign;
use crate::dtype::{Dtype, MAX_DIMENSIONS, check_ndim};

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

/// Views an array that [`is_native`].
///
/// # Safety
///
/// The caller must keep the array alive and not share a mutable view's elements.
pub unsafe fn view_of<B>(
    array: &Bound<'_, PyUntypedArray>,
    element: ElementType,
) -> PyResult<HostView<B>> {
    let mut strides = [0; MAX_DIMENSIONS];
    for (items, bytes) in strides.iter_mut().zip(array.strides()) {
        *items = bytes / element.size() as isize;
    }
    // SAFETY: these are the array's own elements. Taking their address does not depend on the type.
    let view = unsafe {
        let first = array.cast_unchecked::<PyArrayDyn<u8>>().data();
        HostView::from_raw_parts(
            element,
            first,
            array.shape(),
            Some(&strides[..array.ndim()]),
        )
    };
    view.map_err(exception)
}

/// Whether this is a masked array that masks something, or lists that hold one at any depth.
fn hides_elements(object: &Bound<'_, PyAny>, depth: usize) -> PyResult<bool> {
    if object.is_instance_of::<PyFloat>() || object.is_instance_of::<PyInt>() {
        return Ok(false);
    }
    if !object.is_instance_of::<PyList>() && !object.is_instance_of::<PyTuple>() {
        return call!(object.py(), "numpy.ma", "is_masked", (object,))?.is_truthy();
    }
    check_ndim(depth + 1)?;
    for item in object.try_iter()? {
        if hides_elements(&item?, depth + 1)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// `numpy.asarray`, for what is not exactly an array already.
fn as_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    let py = object.py();
    if hides_elements(object, 0)? {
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

/// An input: a buffer, a DLPack array, or whatever `numpy.asarray` takes. Booleans count as `uint8`.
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
            Err(_)
                if object.is_instance_of::<PyList>()
                    || object.is_instance_of::<PyUntypedArray>() =>
            {
                as_array(&object)?
            }
            Err(_) => match Foreign::of(&object, false) {
                Ok(Some(Foreign::Cuda(array))) => {
                    let buffer = Bound::new(py, Buffer::from(array.into_buffer(py)?))?;
                    return Ok(Self::Resident(buffer.borrow()));
                }
                Ok(Some(Foreign::Host)) if !object.hasattr(intern!(py, "__array__"))? => {
                    call!(py, "numpy", "from_dlpack", (object,))?.cast_into()?
                }
                Ok(_) => as_array(&object)?,
                // `__array__` takes what DLPack cannot: missing values, other devices, several shards.
                Err(refusal) => as_array(&object).map_err(|_| refusal)?,
            },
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

    pub fn any(&self) -> PyResult<AnySource<'_>> {
        match self {
            // SAFETY: `self` keeps the array alive, and `Destination` refuses to write over it.
            Self::Host(array, element) => unsafe { view_of(array, *element) }.map(AnySource::Host),
            Self::Resident(buffer) => buffer.get().map(AnySource::Resident),
        }
    }
}

impl Placed for Array<'_> {
    fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Host(..) => None,
            Self::Resident(buffer) => Some(buffer),
        }
    }
}
