//! The `Buffer` class.

use isokern::ndarray::{Dimension, IxDyn};
use isokern::{AnyBuffer, Element, ElementType};
use numpy::PyArrayDescr;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{call, detached};
use crate::dtype::Dtype;
use crate::fork::Local;
use crate::result::to_numpy;

/// An array that stays on its device between calls. `Device.upload` and `Device.zeros` make one.
#[pyclass(module = "isokern")]
pub struct Buffer {
    pub element: ElementType,
    dim: IxDyn,
    buffer: Local<AnyBuffer>,
}

impl From<AnyBuffer> for Buffer {
    fn from(buffer: AnyBuffer) -> Self {
        Self {
            element: buffer.element(),
            dim: IxDyn(buffer.shape()),
            buffer: Local::new(buffer),
        }
    }
}

#[allow(dead_code)]
impl Buffer {
    pub fn get(&self) -> PyResult<&AnyBuffer> {
        self.buffer.get()
    }

    pub fn get_mut(&mut self) -> PyResult<&mut AnyBuffer> {
        self.buffer.get_mut()
    }

    pub fn new<T: Element, D: Dimension>(buffer: isokern::Buffer<T, D>) -> isokern::Result<Self> {
        Ok(AnyBuffer::from(buffer).into())
    }

    pub fn typed<T: Element>(&self) -> PyResult<&isokern::Buffer<T, IxDyn>> {
        (self.get()?.as_typed()).map_err(|_| mistyped(self.element, T::TYPE))
    }
}

pub fn mistyped(actual: ElementType, needed: ElementType) -> PyErr {
    PyTypeError::new_err(format!("the array holds {actual}, but {needed} is needed"))
}

#[pymethods]
impl Buffer {
    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.dim.slice())
    }

    /// The type of the elements.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> Bound<'py, PyArrayDescr> {
        Dtype(self.element).descriptor(py)
    }

    /// Copies the elements to a new NumPy array.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let buffer = self.get()?;
        to_numpy(py, detached(py, || buffer.download())?)
    }

    #[pyo3(signature = (dtype = None, copy = None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(PyValueError::new_err(
                "a buffer becomes an array only by a copy",
            ));
        }
        let array = self.numpy(py)?;
        call!(py, "numpy", "asarray", (array, dtype))
    }

    fn __repr__(&self) -> String {
        format!(
            "<isokern.Buffer of {} with shape {:?}>",
            self.element,
            self.dim.slice()
        )
    }
}
