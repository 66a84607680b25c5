//! The arrays that C passes, and the buffers that this library owns.
//!
//! A buffer has a tensor too, so a call takes host and resident arrays alike. That of a buffer in a
//! device's memory has a device type of its own, and its `data` points back to the buffer.

use std::ops::Range;

use isokern::ndarray::Dimension;
use isokern::{
    AnyBuffer, AnySource, AnyTarget, AnyView, Cpu, Device, Error, HostView, Result, Threads,
};
pub use isokern_core::dlpack::DataType as Dtype;
use isokern_core::dlpack::device_type::{CPU, CUDA_PINNED, EXTENSION, ROCM_PINNED};
use isokern_core::dlpack::{self, Layout, checked_ndim, checked_shape};
use isokern_host::strided::{copy_bytes, has_distinct_elements};

use crate::argument::{List, Out, required};
use crate::status::ensure;

/// The most axes that an array may have.
pub const ISOKERN_MAX_NDIM: usize = 32;
const _: () = assert!(ISOKERN_MAX_NDIM == dlpack::MAX_NDIM);

/// The device types of host memory, with the 0 of a tensor that names no device.
const HOST: [i32; 4] = [CPU, CUDA_PINNED, ROCM_PINNED, 0];
/// The device of a resident buffer, with an id that no other library will have.
const RESIDENT: (i32, i32) = (EXTENSION, i32::from_be_bytes(*b"isok"));

/// A tensor from C or from a [`Buffer`], whose pointers can therefore be trusted.
#[repr(transparent)]
pub struct Tensor(dlpack::Tensor);

/// A shape that is passed as two arguments.
pub fn shape_of(ndim: i32, shape: List<i64>) -> Result<Vec<usize>> {
    let shape = checked_shape(shape.get(checked_ndim(ndim)?, "shape")?)?;
    Ok(shape.slice().to_vec())
}

impl Tensor {
    fn layout(&self) -> Result<Layout> {
        // SAFETY: a tensor has a length and a stride for each axis.
        unsafe { self.0.layout() }
    }

    fn is_resident(&self) -> bool {
        (self.0.device_type, self.0.device_id) == RESIDENT
    }

    /// From the lowest byte to the highest, or the handle of a resident buffer.
    fn extent(&self, layout: &Layout) -> Range<i128> {
        let (first, size) = (self.0.first().addr(), layout.element.size());
        match self.is_resident() {
            true => first as i128..first as i128 + 1,
            false => dlpack::extent(first, size, layout.shape(), layout.strides(), size),
        }
    }

    fn view<B>(&self) -> Result<HostView<B>> {
        ensure!(
            HOST.contains(&self.0.device_type),
            "an array is on DLPack's device type {}, but only host memory and isokern's buffers can be used",
            self.0.device_type
        );
        let layout = self.layout()?;
        let (shape, strides) = (layout.shape(), layout.strides());
        let Range { start, end } = self.extent(&layout);
        ensure!(
            start >= 0 && end <= usize::MAX as i128 && end - start <= isize::MAX as i128,
            "an array of shape {shape:?} with the strides {strides:?} overflows the address space"
        );
        // SAFETY: the caller lends these elements for the call, and `target` checks for overlaps.
        unsafe { HostView::from_raw_parts(layout.element, self.0.first(), shape, Some(strides)) }
    }

    /// The buffer that this describes, if that is in a device's memory.
    fn resident(&self) -> Result<Option<*mut AnyBuffer>> {
        if !self.is_resident() {
            return Ok(None);
        }
        let buffer = self.0.data.cast::<AnyBuffer>();
        // SAFETY: only `Buffer::new` makes a tensor with this device, and points it to its array.
        let own = required(unsafe { buffer.as_ref() }, "data")?;
        ensure!(
            self.layout()?.shape() == own.shape()
                && self.0.dtype == Dtype::of(own.element())
                && self.0.strides.is_null()
                && self.0.byte_offset == 0,
            "the tensor of a buffer in a device's memory cannot be changed"
        );
        Ok(Some(buffer))
    }

    /// The bytes of a row-major array in host memory.
    pub fn host_bytes(&self) -> Result<&[u8]> {
        let bytes = self.view::<&[u8]>()?.as_bytes();
        bytes.ok_or_else(|| Error::Invalid("a chunk's bytes must follow each other".into()))
    }

    pub fn is_boolean(&self) -> bool {
        self.0.dtype == Dtype::BOOLEAN
    }

    pub fn source(&self) -> Result<AnySource<'_>> {
        match self.resident()? {
            // SAFETY: the buffer outlives the call, and `target` checks that it is not the output.
            Some(buffer) => Ok(AnySource::Resident(unsafe { &*buffer })),
            None => self.view().map(AnySource::Host),
        }
    }

    /// The array as an output, if no element has two indices or belongs to one of the `inputs`.
    pub fn target(&self, inputs: &[Option<&Self>]) -> Result<AnyTarget<'_>> {
        let own = self.extent(&self.layout()?);
        for input in inputs.iter().flatten() {
            ensure!(
                !dlpack::intersect(&own, &input.extent(&input.layout()?)),
                "the output overlaps an input"
            );
        }
        if let Some(buffer) = self.resident()? {
            // SAFETY: the buffer outlives the call, and is not an input.
            return Ok(AnyTarget::Resident(unsafe { &mut *buffer }));
        }
        let view = self.view()?;
        ensure!(
            has_distinct_elements(view.shape(), view.strides()),
            "an output of shape {:?} cannot have the strides {:?}, with which its elements overlap",
            view.shape(),
            view.strides()
        );
        Ok(AnyTarget::Host(view))
    }
}

/// An input that must be given.
pub fn input<'a>(tensor: Option<&'a Tensor>, name: &str) -> Result<AnySource<'a>> {
    required(tensor, name)?.source()
}

/// An input that may be null.
pub fn optional(tensor: Option<&Tensor>) -> Result<Option<AnySource<'_>>> {
    tensor.map(Tensor::source).transpose()
}

/// An array that the library made, in the memory of its device.
pub struct Buffer {
    pub(crate) tensor: Tensor,
    /// Owned. It is a pointer because the tensor lends it, or its elements, for writing.
    array: *mut AnyBuffer,
    _shape: Vec<i64>,
}

impl Buffer {
    pub fn new(array: AnyBuffer) -> Self {
        let shape: Vec<_> = array.shape().iter().map(|&len| len as i64).collect();
        let element = array.element();
        let array = Box::into_raw(Box::new(array));
        // SAFETY: nothing else has the array yet.
        let (data, device) = match unsafe { (*array).view_mut() } {
            Some(view) => (view.into_bytes().as_mut_ptr().cast(), (CPU, 0)),
            None => (array.cast(), RESIDENT),
        };
        Self {
            tensor: Tensor(dlpack::Tensor::packed(data, device, element, &shape)),
            array,
            _shape: shape,
        }
    }

    /// A new buffer as a field of a result.
    pub fn boxed(array: AnyBuffer) -> Option<Box<Self>> {
        Some(Box::new(Self::new(array)))
    }

    /// A buffer on the host with a copy of a result that the library does not return as one.
    pub fn copy_of<'a>(view: impl Into<AnyView<'a>>) -> Result<Self> {
        on_host()?.upload_any(view.into().into()).map(Self::new)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `new` made this pointer from a box.
        drop(unsafe { Box::from_raw(self.array) });
    }
}

/// A device for plain copies, which starts no threads and keeps no memory after its buffers.
pub fn on_host() -> Result<Device> {
    Ok(Device::new(Cpu::with_threads(1)?))
}

/// Copies between arrays of one type and shape.
pub fn copy(from: AnySource<'_>, to: AnyTarget<'_>) -> Result<()> {
    match (from, to) {
        (AnySource::Resident(from), AnyTarget::Host(to)) => from.read(to),
        (AnySource::Host(from), AnyTarget::Resident(to)) => to.write(&from),
        (AnySource::Resident(from), AnyTarget::Resident(to)) => {
            to.write(&from.download()?.view().expect("a download is on the host"))
        }
        (AnySource::Host(from), AnyTarget::Host(to)) => {
            ensure!(
                (from.element(), from.shape()) == (to.element(), to.shape()),
                "cannot copy {} {:?} to {} {:?}",
                from.element(),
                from.shape(),
                to.element(),
                to.shape()
            );
            copy_bytes(Threads::CALLER, to.into_bytes(), from.bytes()?);
            Ok(())
        }
    }
}

/// What a call that makes an array returns: a new buffer, unless it was given a target.
pub type Made = Result<Option<AnyBuffer>>;

/// Runs a call that makes an array: into `out`, or else as a new buffer in `result`.
pub fn produce(
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
    inputs: &[Option<&Tensor>],
    run: impl FnOnce(Option<AnyTarget<'_>>) -> Made,
) -> Result<()> {
    result.clear();
    ensure!(
        out.is_some() == result.is_null(),
        "exactly one of `out` and `result` must be given"
    );
    match out {
        Some(out) => run(Some(out.target(inputs)?)).map(drop),
        None => result.give("result", || {
            Ok(Buffer::new(
                run(None)?.expect("a call without a target makes a buffer"),
            ))
        }),
    }
}
