//! Buffers as NumPy arrays, without copies.
#![allow(unsafe_code)]

use isokern::ndarray::{ArrayViewMut, IxDyn};
use isokern::{AnyBuffer, ElementType, with_element};
use numpy::PyArrayDyn;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::convert::detached;
use crate::fork::ProcessLocal;

/// The memory behind a returned array. When the array goes, the device reuses it.
#[pyclass(frozen, module = "isokern")]
struct Memory {
    _owner: ProcessLocal<AnyBuffer>,
}

/// Turns a buffer into a NumPy array, downloading it if it is not in host memory.
pub fn to_numpy(py: Python<'_>, mut buffer: AnyBuffer) -> PyResult<Bound<'_, PyAny>> {
    if buffer.allocation().is_some() {
        buffer = detached(py, || buffer.into_host())?;
    }
    // The elements stay where they are on the heap when their owner moves.
    let first = buffer.view_mut().map(|view| view.into_bytes().as_mut_ptr());
    let (element, shape) = (buffer.element(), IxDyn(buffer.shape()));
    let owner = Memory {
        _owner: ProcessLocal::new(buffer),
    }
    .into_bound_py_any(py)?;
    // SAFETY: nothing but the array can reach the elements.
    Ok(unsafe {
        array_at(
            first.expect("the buffer is on the host"),
            element,
            shape,
            owner,
        )
    })
}

/// A NumPy array of memory that `owner` keeps.
///
/// # Safety
///
/// `first` must point to row-major elements that stay in place for as long as `owner` lives.
pub unsafe fn array_at(
    first: *mut u8,
    element: ElementType,
    shape: IxDyn,
    owner: Bound<'_, PyAny>,
) -> Bound<'_, PyAny> {
    // SAFETY: the caller's promise.
    with_element!(element, T => unsafe {
        let view = ArrayViewMut::from_shape_ptr(shape, first.cast::<T>());
        PyArrayDyn::borrow_from_array(&view, owner).into_any()
    })
}
