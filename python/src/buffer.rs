//! The `Buffer` class.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern::ndarray::{Dimension, IxDyn};
use isokern::{AnyBuffer, Cuda, ElementType, cuda};
use numpy::PyArrayDescr;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{call, detached};
use crate::dtype::Dtype;
use crate::fork::ProcessLocal;
use crate::result::to_numpy;

/// An array that stays on its device between calls. `Device.upload` and `Device.zeros` make one.
#[pyclass(module = "isokern")]
pub struct Buffer {
    pub element: ElementType,
    dim: IxDyn,
    buffer: ProcessLocal<AnyBuffer>,
    /// Whether another CUDA library has had the memory, and may have work queued on it.
    is_shared: AtomicBool,
}

impl From<AnyBuffer> for Buffer {
    fn from(buffer: AnyBuffer) -> Self {
        Self {
            element: buffer.element(),
            dim: IxDyn(buffer.shape()),
            buffer: ProcessLocal::new(buffer),
            is_shared: AtomicBool::new(false),
        }
    }
}

impl Buffer {
    pub fn get(&self) -> PyResult<&AnyBuffer> {
        self.wait_for_borrowers()?;
        self.buffer.get()
    }

    pub fn get_mut(&mut self) -> PyResult<&mut AnyBuffer> {
        self.wait_for_borrowers()?;
        self.buffer.get_mut()
    }

    pub fn device(&self) -> PyResult<isokern::Device> {
        Ok(self.buffer.get()?.device().clone())
    }

    pub fn mark_shared(&self) {
        self.is_shared.store(true, Relaxed);
    }

    fn wait_for_borrowers(&self) -> PyResult<()> {
        match self.buffer.get()?.device().backend_as() {
            Some(cuda) if self.is_shared.load(Relaxed) => {
                Python::attach(|py| detached(py, || cuda::synchronize_context(cuda)))
            }
            _ => Ok(()),
        }
    }

    /// The addresses of the elements. OpenCL's memory has none.
    pub fn extent(&self) -> PyResult<Range<i128>> {
        let buffer = self.buffer.get()?;
        let on_host = || Some(buffer.view()?.as_bytes()?.as_ptr().addr());
        let on_cuda = || {
            buffer
                .device()
                .backend_as::<Cuda>()?
                .handle(buffer.allocation()?)
                .ok()
        };
        let bytes = buffer.len() * buffer.item_size();
        Ok(on_host()
            .or_else(on_cuda)
            .map_or(0..0, |first| first as i128..(first + bytes) as i128))
    }
}

/// An argument that may lie on a device.
pub trait Placed {
    fn buffer(&self) -> Option<&Buffer>;
}

impl<P: Placed> Placed for Option<P> {
    fn buffer(&self) -> Option<&Buffer> {
        self.as_ref()?.buffer()
    }
}

/// The memory goes back to the device's pool, where the next call may write to it.
impl Drop for Buffer {
    fn drop(&mut self) {
        _ = self.wait_for_borrowers();
    }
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
