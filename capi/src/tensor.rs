//! DLPack's description of an array, and the buffers that this library owns.
//!
//! A buffer has a tensor too, so a call takes host and resident arrays alike. That of a buffer in a
//! device's memory has a device type of its own, and its `data` points back to the buffer.

use std::ffi::c_void;
use std::ops::Range;

use isokern::{
    AnyBuffer, AnySource, AnyTarget, AnyView, Cpu, Device, ElementType, Error, HostView, Result,
    Threads,
};
use isokern_host::strided::copy_bytes;

use crate::argument::{List, Out, required};
use crate::status::ensure;

/// The most axes that an array may have.
pub const ISOKERN_MAX_NDIM: usize = 32;

/// DLPack's `kDLCPU`, `kDLCUDAHost` and `kDLROCMHost`, and the 0 of a tensor that names no device.
const HOST: [i32; 4] = [1, 3, 11, 0];
/// DLPack's `kDLExtDev`, and an id that no other library will have.
const RESIDENT: [i32; 2] = [12, i32::from_be_bytes(*b"isok")];

/// DLPack's `DLDataType`.
#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub struct Dtype {
    code: u8,
    bits: u8,
    lanes: u16,
}

impl Dtype {
    const BOOLEAN: Self = Self {
        code: 6,
        bits: 8,
        lanes: 1,
    };

    pub fn of(element: ElementType) -> Self {
        let code = match (element.is_float(), element.is_signed()) {
            (true, _) => 2,
            (_, true) => 0,
            _ => 1,
        };
        let bits = 8 * element.size() as u8;
        Self {
            code,
            bits,
            lanes: 1,
        }
    }

    pub fn element(self) -> Result<ElementType> {
        let Self { code, bits, lanes } = self;
        (ElementType::ALL
            .into_iter()
            .find(|&each| Self::of(each) == self))
        .or((self == Self::BOOLEAN).then_some(ElementType::U8))
        .ok_or_else(|| {
            Error::Invalid(format!(
                "there is no element type with code {code}, {bits} bits and {lanes} lanes"
            ))
        })
    }

    /// The type, unless this is all zeros.
    pub fn optional(self) -> Result<Option<ElementType>> {
        (self.bits != 0).then(|| self.element()).transpose()
    }
}

/// DLPack's `DLTensor`.
#[repr(C)]
pub struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    ndim: i32,
    dtype: Dtype,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// Lengths or strides as Rust has them, on the stack.
struct Axes<T> {
    values: [T; ISOKERN_MAX_NDIM],
    len: usize,
}

impl<T: TryFrom<i64> + Copy + Default> Axes<T> {
    fn new(given: &[i64], name: &str) -> Result<Self> {
        let mut values = [T::default(); ISOKERN_MAX_NDIM];
        for (value, &number) in values.iter_mut().zip(given) {
            *value = (number.try_into()).map_err(|_| {
                Error::Invalid(format!("{given:?} cannot be the {name} of an array"))
            })?;
        }
        Ok(Self {
            values,
            len: given.len(),
        })
    }

    fn get(&self) -> &[T] {
        &self.values[..self.len]
    }
}

fn checked_ndim(ndim: i32) -> Result<usize> {
    ensure!(
        (0..=ISOKERN_MAX_NDIM as i32).contains(&ndim),
        "an array has 0 to {ISOKERN_MAX_NDIM} axes, not {ndim}"
    );
    Ok(ndim as usize)
}

/// A shape that is passed as two arguments.
pub fn shape_of(ndim: i32, shape: List<i64>) -> Result<Vec<usize>> {
    Ok(
        Axes::new(shape.get(checked_ndim(ndim)?, "shape")?, "shape")?
            .get()
            .to_vec(),
    )
}

impl Tensor {
    fn axes<T: TryFrom<i64> + Copy + Default>(
        &self,
        first: *const i64,
        name: &str,
    ) -> Result<Axes<T>> {
        let ndim = checked_ndim(self.ndim)?;
        ensure!(
            ndim == 0 || !first.is_null(),
            "an array's {name} is a null pointer"
        );
        // SAFETY: a tensor has a length and a stride for each axis.
        let given = (ndim > 0).then(|| unsafe { std::slice::from_raw_parts(first, ndim) });
        Axes::new(given.unwrap_or_default(), name)
    }

    fn view<B>(&self) -> Result<HostView<B>> {
        ensure!(
            HOST.contains(&self.device[0]),
            "an array is on DLPack's device type {}, but only host memory and isokern's buffers can be used",
            self.device[0]
        );
        let (element, shape) = (self.dtype.element()?, self.axes(self.shape, "shape")?);
        let strides = (!self.strides.is_null()).then(|| self.axes(self.strides, "strides"));
        let strides = strides.transpose()?;
        let offset = if self.data.is_null() {
            0
        } else {
            self.byte_offset as usize
        };
        let first = self.data.cast::<u8>().wrapping_add(offset);
        // SAFETY: the caller lends these elements for the call, and `target` checks for overlaps.
        let view = unsafe {
            HostView::from_raw_parts(element, first, shape.get(), strides.as_ref().map(Axes::get))
        }?;
        ensure!(
            span(&view, first.addr()).is_some(),
            "an array of shape {:?} with the strides {:?} overflows the address space",
            view.shape(),
            view.strides()
        );
        Ok(view)
    }

    /// The buffer that this describes, if that is in a device's memory.
    fn resident(&self) -> Result<Option<*mut AnyBuffer>> {
        if self.device != RESIDENT {
            return Ok(None);
        }
        let buffer = self.data.cast::<AnyBuffer>();
        // SAFETY: only `Buffer::new` makes a tensor with this device, and points it to its array.
        let own = required(unsafe { buffer.as_ref() }, "data")?;
        ensure!(
            self.axes::<usize>(self.shape, "shape")?.get() == own.shape()
                && self.dtype == Dtype::of(own.element())
                && self.strides.is_null()
                && self.byte_offset == 0,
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
        self.dtype == Dtype::BOOLEAN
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
        let own = self.addresses()?;
        for input in inputs.iter().flatten() {
            let other = input.addresses()?;
            ensure!(
                own.start.max(other.start) >= own.end.min(other.end),
                "the output overlaps an input"
            );
        }
        if let Some(buffer) = self.resident()? {
            // SAFETY: the buffer outlives the call, and is not an input.
            return Ok(AnyTarget::Resident(unsafe { &mut *buffer }));
        }
        let view = self.view()?;
        ensure!(
            isokern_host::strided::has_distinct_elements(view.shape(), view.strides()),
            "an output of shape {:?} cannot have the strides {:?}, with which its elements overlap",
            view.shape(),
            view.strides()
        );
        Ok(AnyTarget::Host(view))
    }

    /// From the lowest byte to the highest, or the handle of a resident buffer.
    fn addresses(&self) -> Result<Range<usize>> {
        if self.device == RESIDENT {
            return Ok(self.data.addr()..self.data.addr() + 1);
        }
        let first = self.data.addr().wrapping_add(self.byte_offset as usize);
        Ok(span(&self.view::<()>()?, first).unwrap_or_default())
    }
}

/// The addresses from a view's lowest byte to its highest, unless they overflow.
fn span<B>(view: &HostView<B>, first: usize) -> Option<Range<usize>> {
    if view.is_empty() {
        return Some(0..0);
    }
    let size = view.item_size();
    let mut span = first..first.checked_add(size)?;
    for (&len, &stride) in view.shape().iter().zip(view.strides()) {
        let reach = stride
            .unsigned_abs()
            .checked_mul(len - 1)?
            .checked_mul(size)?;
        match stride < 0 {
            true => span.start = span.start.checked_sub(reach)?,
            false => span.end = span.end.checked_add(reach)?,
        }
    }
    isize::try_from(span.len()).ok().map(|_| span)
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
        let dtype = Dtype::of(array.element());
        let array = Box::into_raw(Box::new(array));
        // SAFETY: nothing else has the array yet.
        let (data, device) = match unsafe { (*array).view_mut() } {
            Some(view) => (view.into_bytes().as_mut_ptr().cast(), [HOST[0], 0]),
            None => (array.cast(), RESIDENT),
        };
        let tensor = Tensor {
            data,
            device,
            ndim: shape.len() as i32,
            dtype,
            shape: shape.as_ptr(),
            strides: std::ptr::null(),
            byte_offset: 0,
        };
        Self {
            tensor,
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

/// Runs a call that makes an array: into `out`, or else as a new buffer in `result`.
pub fn produce(
    out: Option<&Tensor>,
    result: Out<*mut Buffer>,
    inputs: &[Option<&Tensor>],
    run: impl FnOnce(Option<AnyTarget<'_>>) -> Result<Option<AnyBuffer>>,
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
