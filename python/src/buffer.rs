//! The `Buffer` class.

use std::any::Any;

use isokern::ndarray::{Dimension, IxDyn};
use isokern::{Element, ElementType, with_element};
use numpy::{IntoPyArray, PyArrayDescr};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::Dtype;
use crate::convert::{call, detached};
use crate::fork::Local;

type Typed<T> = isokern::Buffer<T, IxDyn>;

/// An array that stays on its device between calls. `Device.upload` and `Device.zeros` make one.
#[pyclass(module = "isokern")]
pub struct Buffer {
    pub element: ElementType,
    dim: IxDyn,
    typed: Local<Box<dyn Any + Send + Sync>>,
}

impl Buffer {
    pub fn new<T: Element, D: Dimension>(buffer: isokern::Buffer<T, D>) -> isokern::Result<Self> {
        let dim = IxDyn(buffer.shape());
        let typed = Box::new(buffer.into_shape(dim.clone())?);
        Ok(Self {
            element: T::TYPE,
            dim,
            typed: Local::new(typed),
        })
    }

    pub fn typed<T: Element>(&self) -> PyResult<&Typed<T>> {
        self.typed
            .get()?
            .downcast_ref()
            .ok_or_else(|| mistyped(self.element, T::TYPE))
    }

    pub fn typed_mut<T: Element>(&mut self) -> PyResult<&mut Typed<T>> {
        self.typed
            .get_mut()?
            .downcast_mut()
            .ok_or_else(|| mistyped(self.element, T::TYPE))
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
        with_element!(self.element, T => {
            let buffer = self.typed::<T>()?;
            Ok(detached(py, || buffer.to_array())?.into_pyarray(py).into_any())
        })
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
