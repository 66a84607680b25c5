//! Which NumPy arrays isokern has a type for.

use isokern::{ElementType, with_element};
use numpy::PyArrayDescr;
use numpy::prelude::*;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

/// The `numpy` crate panics beyond this many dimensions.
pub const MAX_DIMENSIONS: usize = 32;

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
