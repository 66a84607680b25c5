//! Lends a buffer to another library.

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};

use isokern::ndarray::IxDyn;
use isokern::{AnyBuffer, Cuda, cuda};
use isokern_core::dlpack::Tensor;
use isokern_core::dlpack::device_type::{CPU, CUDA, OPENCL};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};
use pyo3::{ffi, intern};

use super::abi::{self, Legacy, Versioned};
use crate::buffer::Buffer;
use crate::convert::{detached, exception};
use crate::result::{array_at, to_numpy};

#[pymethods]
impl Buffer {
    /// Shares the elements, with no copy, from the host or from CUDA.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        this: &Bound<'py, Self>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(i32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        // Every call has finished when it returns, so no stream needs to wait.
        drop(stream);
        export(this, max_version, dl_device, copy)
    }

    fn __dlpack_device__(&self) -> PyResult<(i32, i32)> {
        self.get().map(device_of)
    }
}

/// DLPack's type and number for the memory that holds a buffer. An empty one has none, and counts as
/// being on its CUDA device.
fn device_of(buffer: &AnyBuffer) -> (i32, i32) {
    match (buffer.allocation(), buffer.device().backend_as::<Cuda>()) {
        (memory, Some(backend)) if memory.is_some() || buffer.is_empty() => {
            (CUDA, cuda::ordinal(backend) as i32)
        }
        (None, _) => (CPU, 0),
        (Some(_), _) => (OPENCL, 0),
    }
}

fn export<'py>(
    owner: &Bound<'py, Buffer>,
    max_version: Option<(u32, u32)>,
    wanted: Option<(i32, i32)>,
    copy: Option<bool>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, borrowed) = (owner.py(), owner.try_borrow()?);
    let buffer = borrowed.get()?;
    let location = device_of(buffer);
    let is_versioned = max_version.is_some_and(|(major, _)| major >= 1);
    let on_host = match (location.0, wanted.unwrap_or(location), copy) {
        (CUDA, wanted, Some(true)) if wanted == location => {
            let copy = detached(py, || buffer.device().upload_any(buffer.into()))?;
            return export(
                &Bound::new(py, Buffer::from(copy))?,
                max_version,
                None,
                None,
            );
        }
        (CUDA, wanted, _) if wanted == location => return lend(owner, buffer, is_versioned),
        (CPU, (CPU, _), None | Some(false)) => {
            drop(borrowed);
            view_in(owner)?
        }
        (_, (CPU, _), None | Some(true)) => to_numpy(py, detached(py, || buffer.download())?)?,
        (_, wanted, _) => {
            return Err(PyBufferError::new_err(format!(
                "a buffer on {} cannot be shared as DLPack device {wanted:?}: copy it with `numpy()`",
                buffer.device().info()
            )));
        }
    };
    let keywords = PyDict::new(py);
    if is_versioned {
        keywords.set_item("max_version", max_version)?;
    }
    on_host.call_method(intern!(py, "__dlpack__"), (), Some(&keywords))
}

/// A NumPy array that shares the elements of a buffer in host memory.
fn view_in<'py>(owner: &Bound<'py, Buffer>) -> PyResult<Bound<'py, PyAny>> {
    let mut borrowed = owner.try_borrow_mut()?;
    let buffer = borrowed.get_mut()?;
    let first = buffer.view_mut().map(|view| view.into_bytes().as_mut_ptr());
    let (element, shape) = (buffer.element(), IxDyn(buffer.shape()));
    let owner = owner.clone().into_any();
    // SAFETY: a buffer never moves its elements, and `Destination` sees that the two overlap.
    Ok(unsafe {
        array_at(
            first.expect("the buffer is on the host"),
            element,
            shape,
            owner,
        )
    })
}

/// A managed tensor `M`, with what it points to.
#[repr(C)]
struct Loan<M> {
    managed: M,
    _shape_and_strides: Vec<i64>,
    /// Keeps the memory out of the device's pool.
    _owner: Py<Buffer>,
}

trait Managed: Sized {
    const CAPSULE: &CStr;

    fn new(tensor: Tensor) -> Self;
}

impl Managed for Legacy {
    const CAPSULE: &CStr = abi::LEGACY_CAPSULE;

    fn new(tensor: Tensor) -> Self {
        Self {
            tensor,
            context: null_mut(),
            deleter: Some(end_loan::<Self>),
        }
    }
}

impl Managed for Versioned {
    const CAPSULE: &CStr = abi::VERSIONED_CAPSULE;

    fn new(tensor: Tensor) -> Self {
        Self {
            version: [1, 0],
            context: null_mut(),
            deleter: Some(end_loan::<Self>),
            flags: 0,
            tensor,
        }
    }
}

fn lend<'py>(
    owner: &Bound<'py, Buffer>,
    buffer: &AnyBuffer,
    is_versioned: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let backend: &Cuda = buffer.device().backend_as().expect("the buffer is on CUDA");
    let address = (buffer.allocation()).map_or(Ok(0), |allocation| backend.handle(allocation));
    let shape = buffer.shape();
    let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product());
    let numbers: Vec<_> = (shape.iter().copied().chain(strides))
        .map(|n: usize| n as i64)
        .collect();
    let (shape, strides) = numbers.split_at(shape.len());
    let data = std::ptr::with_exposed_provenance_mut(address.map_err(exception)?);
    let tensor = Tensor {
        // DLPack has required strides since 1.2.
        strides: strides.as_ptr(),
        ..Tensor::packed(data, device_of(buffer), buffer.element(), shape)
    };
    owner.try_borrow()?.mark_shared();
    match is_versioned {
        true => capsule::<Versioned>(owner, tensor, numbers),
        false => capsule::<Legacy>(owner, tensor, numbers),
    }
}

fn capsule<'py, M: Managed>(
    owner: &Bound<'py, Buffer>,
    tensor: Tensor,
    numbers: Vec<i64>,
) -> PyResult<Bound<'py, PyAny>> {
    let loan = Box::new(Loan {
        managed: M::new(tensor),
        _shape_and_strides: numbers,
        _owner: owner.clone().unbind(),
    });
    let loan = NonNull::from(Box::leak(loan)).cast::<c_void>();
    // SAFETY: the loan starts with an `M`, as the name says, and is ended once: by the consumer, or
    // else by the destructor.
    let capsule = unsafe {
        PyCapsule::new_with_pointer_and_destructor(
            owner.py(),
            loan,
            M::CAPSULE,
            Some(end_unless_used::<M>),
        )
    };
    capsule.map(Bound::into_any)
}

/// The tensor's deleter.
///
/// # Safety
///
/// `managed` must be the start of a leaked [`Loan`], which nobody uses afterwards.
unsafe extern "C" fn end_loan<M>(managed: *mut M) {
    // SAFETY: the caller's promise.
    let loan = unsafe { Box::from_raw(managed.cast::<Loan<M>>()) };
    // While the interpreter shuts down this fails, and PyO3 leaks the reference.
    Python::try_attach(move |_| drop(loan));
}

/// The capsule's destructor. A consumer renames the capsule, and then calls the deleter itself.
///
/// # Safety
///
/// `capsule` must come from [`capsule`].
unsafe extern "C" fn end_unless_used<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: under its first name, the capsule still owns the loan.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, M::CAPSULE.as_ptr()) != 0 {
            end_loan::<M>(ffi::PyCapsule_GetPointer(capsule, M::CAPSULE.as_ptr()).cast());
        }
    }
}
