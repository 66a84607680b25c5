//! Takes another library's array as an input or an `out`.

use std::ptr::{NonNull, null_mut};

use isokern::{AnyBuffer, Cuda, Device, cuda};
use isokern_core::dlpack::device_type::{CPU, CUDA, CUDA_MANAGED, CUDA_PINNED};
use isokern_core::dlpack::{DataType, Layout, Tensor};
use isokern_host::strided::has_distinct_elements;
use pyo3::exceptions::{PyBufferError, PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyDict};

use super::abi::{self, ExchangeApi, Legacy, Versioned};
use crate::convert::{detached, exception};
use crate::drivers::cuda_device;

/// Where a DLPack object lies.
pub enum Foreign {
    Host,
    Cuda(CudaArray),
}

impl Foreign {
    /// Takes an array, or gives `None` if the object does not speak DLPack. isokern's stream waits
    /// for whatever the producer has queued.
    pub fn of(object: &Bound<'_, PyAny>, writable: bool) -> PyResult<Option<Self>> {
        let py = object.py();
        // That way skips the producer's own checks, such as PyTorch's for autograd, which an `out` needs.
        if !writable && let Some(array) = Self::through_exchange_api(object)? {
            return Ok(Some(array));
        }
        let Some(locate) = object.getattr_opt(intern!(py, "__dlpack_device__"))? else {
            return Ok(None);
        };
        let (kind, ordinal) = locate.call0()?.extract()?;
        let Some(device) = device_at(py, kind, ordinal)? else {
            return Ok(Some(Self::Host));
        };
        let capsule = request_capsule(object, cuda::stream(backend(&device)))?;
        let (tensor, flags) = open_capsule(&capsule)?;
        if writable && flags & (abi::READ_ONLY | abi::COPIED) != 0 {
            return Err(PyValueError::new_err("`out` is read-only"));
        }
        // SAFETY: the capsule is never marked as used, so it keeps the tensor until it is dropped.
        let array = unsafe { CudaArray::new(device, &*tensor, Box::new(capsule.unbind())) };
        array.map(|array| Some(Self::Cuda(array)))
    }

    /// PyTorch's `__dlpack__` takes about as long as a reduction of a whole frame, and this does not.
    fn through_exchange_api(object: &Bound<'_, PyAny>) -> PyResult<Option<Self>> {
        let py = object.py();
        let table = object
            .get_type()
            .getattr_opt(intern!(py, "__dlpack_c_exchange_api__"))?;
        let Some(table) = table.and_then(|table| table.cast_into::<PyCapsule>().ok()) else {
            return Ok(None);
        };
        let api = table
            .pointer_checked(Some(abi::EXCHANGE_CAPSULE))?
            .cast::<ExchangeApi>();
        // SAFETY: a table lives as long as the process, and every version starts with its number.
        if unsafe { api.cast::<u32>().read() } != 1 {
            return Ok(None);
        }
        let (mut managed, mut stream) = (null_mut(), null_mut());
        // SAFETY: the table is that of the object's type, and is called with the GIL held. The
        // tensor is valid until `Managed` deletes it.
        unsafe {
            let api = api.as_ref();
            let status = (api.from_object)(object.as_ptr(), &raw mut managed);
            let Some(managed) = NonNull::new(managed).filter(|_| status == 0).map(Managed) else {
                return Err(PyErr::fetch(py));
            };
            let tensor = &managed.0.as_ref().tensor;
            let Some(device) = device_at(py, tensor.device_type, tensor.device_id)? else {
                return Ok(Some(Self::Host));
            };
            if (api.current_stream)(tensor.device_type, tensor.device_id, &raw mut stream) != 0 {
                return Err(PyErr::fetch(py));
            }
            cuda::wait_for(backend(&device), stream.expose_provenance()).map_err(exception)?;
            CudaArray::new(device, tensor, Box::new(managed)).map(|array| Some(Self::Cuda(array)))
        }
    }
}

/// The device of a DLPack location, or `None` for the host.
fn device_at(py: Python<'_>, kind: i32, ordinal: i32) -> PyResult<Option<Device>> {
    match kind {
        CPU | CUDA_PINNED => Ok(None),
        CUDA | CUDA_MANAGED => cuda_device(py, Some(ordinal as usize)).map(Some),
        _ => Err(PyTypeError::new_err(format!(
            "isokern takes DLPack arrays on the host and on CUDA, not on device type {kind}"
        ))),
    }
}

fn backend(device: &Device) -> &Cuda {
    device
        .backend_as()
        .expect("the device was opened through CUDA")
}

fn request_capsule<'py>(
    object: &Bound<'py, PyAny>,
    stream: usize,
) -> PyResult<Bound<'py, PyCapsule>> {
    let (py, keywords) = (object.py(), PyDict::new(object.py()));
    let request = || object.call_method(intern!(py, "__dlpack__"), (), Some(&keywords));
    keywords.set_item(intern!(py, "stream"), stream)?;
    keywords.set_item(intern!(py, "max_version"), (1, 0))?;
    let capsule = request().or_else(|error| {
        // This is how the protocol tells a producer from before version 1.
        if !error.is_instance_of::<PyTypeError>(py) {
            return Err(error);
        }
        keywords.del_item("max_version").and_then(|()| request())
    });
    Ok(capsule?.cast_into()?)
}

/// The tensor in a capsule of either kind, and its flags.
fn open_capsule(capsule: &Bound<'_, PyCapsule>) -> PyResult<(*const Tensor, u64)> {
    if capsule.is_valid_checked(Some(abi::LEGACY_CAPSULE)) {
        let managed = capsule.pointer_checked(Some(abi::LEGACY_CAPSULE))?;
        // SAFETY: the capsule's name says what it holds.
        return Ok((unsafe { &managed.cast::<Legacy>().as_ref().tensor }, 0));
    }
    let managed = capsule.pointer_checked(Some(abi::VERSIONED_CAPSULE))?;
    // SAFETY: as above. Every version starts with its number, and that is 1 before more is read.
    unsafe {
        match managed.cast::<u32>().read() {
            1 => {
                let managed = managed.cast::<Versioned>().as_ref();
                Ok((&managed.tensor, managed.flags))
            }
            major => Err(PyBufferError::new_err(format!(
                "DLPack {major} is not supported"
            ))),
        }
    }
}

/// A tensor that this module must delete.
struct Managed(NonNull<Versioned>);

// SAFETY: DLPack lets any thread call the deleter, and nothing else touches the tensor.
unsafe impl Send for Managed {}
// SAFETY: as above.
unsafe impl Sync for Managed {}

impl Drop for Managed {
    fn drop(&mut self) {
        // SAFETY: the tensor is alive, and this is its only deletion.
        unsafe {
            self.0
                .as_ref()
                .deleter
                .map(|delete| delete(self.0.as_ptr()))
        };
    }
}

/// Another library's array in the memory of a CUDA device.
pub struct CudaArray {
    device: Device,
    /// The address of the element at index zero.
    first: usize,
    layout: Layout,
    owner: Box<dyn Send + Sync>,
}

impl CudaArray {
    /// # Safety
    ///
    /// `tensor` must be valid, on `device`, and stay so until `owner` is dropped.
    unsafe fn new(device: Device, tensor: &Tensor, owner: Box<dyn Send + Sync>) -> PyResult<Self> {
        tensor.dtype.element().map_err(|_| {
            let DataType { code, bits, .. } = tensor.dtype;
            PyTypeError::new_err(format!(
                "isokern takes integers and IEEE floats of up to 64 bits, not DLPack's type {code} of {bits} bits"
            ))
        })?;
        Ok(Self {
            device,
            first: tensor.first().expose_provenance(),
            // SAFETY: the caller's promise.
            layout: unsafe { tensor.layout() }.map_err(exception)?,
            owner,
        })
    }

    /// Whether kernels can use the array where it is.
    pub fn is_direct(&self) -> bool {
        self.layout.shape().contains(&0)
            || (self.first.is_multiple_of(cuda::ALIGNMENT) && self.layout.is_packed())
    }

    /// The array itself as a buffer if it [`is_direct`](Self::is_direct), and otherwise a copy that
    /// is packed on the device.
    pub fn into_buffer(self, py: Python<'_>) -> PyResult<AnyBuffer> {
        let (cuda, is_direct) = (backend(&self.device), self.is_direct());
        let (element, shape) = (self.layout.element, self.layout.shape());
        if shape.contains(&0) {
            return self.device.zeros_any(element, shape).map_err(exception);
        }
        // SAFETY: this is the producer's array, which `owner` keeps, and our stream waits for its work.
        let buffer = unsafe {
            let allocation = match is_direct {
                true => cuda.wrap(self.first, self.owner).map_err(exception)?,
                false => detached(py, || {
                    cuda.pack(self.first, element.size(), shape, self.layout.strides())
                })?,
            };
            AnyBuffer::from_allocation(&self.device, allocation, element, shape)
        };
        buffer.map_err(exception)
    }

    /// A buffer for a call to fill in place of this `out`, before [`assign`](Self::assign).
    pub fn stand_in(&self, py: Python<'_>) -> PyResult<AnyBuffer> {
        if !has_distinct_elements(self.layout.shape(), self.layout.strides()) {
            return Err(PyValueError::new_err(
                "the elements of `out` overlap each other",
            ));
        }
        detached(py, || {
            self.device
                .zeros_any(self.layout.element, self.layout.shape())
        })
    }

    /// Copies the filled [`stand_in`](Self::stand_in) to the array.
    pub fn assign(&self, packed: &AnyBuffer) -> isokern::Result<()> {
        assert_eq!(
            (packed.element(), packed.shape()),
            (self.layout.element, self.layout.shape())
        );
        let (cuda, size) = (backend(&self.device), self.layout.element.size());
        let packed = packed
            .allocation()
            .expect("an empty array needs no stand-in");
        // SAFETY: as in `into_buffer`. The producer said that the array is writable.
        unsafe {
            cuda.unpack(
                packed,
                self.first,
                size,
                self.layout.shape(),
                self.layout.strides(),
            )
        }
    }
}
