//! Buffers as NumPy arrays, without copies.
#![allow(unsafe_code)]

use isokern::{AnyBuffer, with_element};
use numpy::PyArrayDyn;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::convert::{detached, exception};
use crate::fork::Local;

/// The memory behind a returned array. When the array goes, the device reuses it.
#[pyclass(frozen, module = "isokern")]
struct Memory {
    _owner: Local<AnyBuffer>,
}

/// Turns a buffer into a NumPy array, downloading it if it is not in host memory.
pub fn to_numpy(py: Python<'_>, mut buffer: AnyBuffer) -> PyResult<Bound<'_, PyAny>> {
    if buffer.allocation().is_some() {
        buffer = detached(py, || buffer.into_host())?;
    }
    with_element!(buffer.element(), T => {
        let view = buffer.view_mut().expect("the buffer is on the host");
        let view = view.into_typed::<T>().map_err(exception)?.raw_view_mut();
        let owner = Memory { _owner: Local::new(buffer) }.into_bound_py_any(py)?;
        // SAFETY: the elements stay where they are on the heap until their owner is dropped, which
        // the array prevents, and nothing else can reach them.
        Ok(unsafe { PyArrayDyn::borrow_from_array(&view.deref_into_view_mut(), owner) }.into_any())
    })
}
