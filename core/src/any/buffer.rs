//! An array that lives on a device, with its element type as a tag.

use std::fmt;

use isokern_host::strided::copy_bytes;
use ndarray::{ArrayD, Dimension, IxDyn};

use super::storage::Words;
use super::{AnyArray, AnyView, AnyViewMut};
use crate::element::{check_type, size_in_bytes};
use crate::error::ensure;
use crate::shape::check_shape;
use crate::{Allocation, Device, ElementType, Input, Item, Memory, Output, Result, with_element};

/// A [`Buffer`](crate::Buffer) whose element type is known only at run time.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::{ElementType, ndarray::Ix1};
///
/// let buffer = device.zeros_any(ElementType::I16, &[3])?;
/// assert_eq!(buffer.into_typed::<i16, Ix1>()?.to_vec()?, [0, 0, 0]);
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub struct AnyBuffer {
    storage: Storage,
    element: ElementType,
    item_size: usize,
    dim: IxDyn,
    device: Device,
}

/// An empty buffer is on the host whatever its device, since devices have no empty allocation.
enum Storage {
    Host(Words),
    Device(Allocation),
}

const PACKED: &str = "a buffer is packed";

impl AnyBuffer {
    /// Makes a buffer with arbitrary contents, and tells whether they are zeros. If `lazily`, new
    /// host memory is left untouched, so that pages which stay zero cost nothing.
    pub(crate) fn new(
        device: &Device,
        (element, item_size): (ElementType, usize),
        shape: &[usize],
        lazily: bool,
    ) -> Result<(Self, bool)> {
        let bytes = device.checked_size(shape, item_size)?;
        let (storage, is_zeros) = match device.backend().memory() {
            Some(memory) if bytes > 0 => (Storage::Device(memory.allocate(bytes)?), false),
            _ => {
                let threads = (!lazily).then(|| device.threads());
                let (words, is_new) = Words::take(device.pool(), threads, element.size(), bytes)?;
                (Storage::Host(words), is_new)
            }
        };
        let buffer = Self {
            storage,
            element,
            item_size,
            dim: IxDyn(shape),
            device: device.owner(),
        };
        Ok((buffer, is_zeros))
    }

    /// Wraps device memory that the backend did not allocate, such as another library's array.
    ///
    /// # Safety
    ///
    /// `allocation` must hold a handle of `device`'s backend, to at least as many bytes as the
    /// shape needs, aligned as the backend's [`Memory::allocate`] would give them.
    #[allow(unsafe_code)]
    pub unsafe fn from_allocation(
        device: &Device,
        allocation: Allocation,
        element: ElementType,
        shape: &[usize],
    ) -> Result<Self> {
        let device = device.owner();
        ensure!(
            !device.is_host(),
            "{} has no memory of its own",
            device.info()
        );
        if size_in_bytes(shape, element.size())? == 0 {
            return device.zeros_any(element, shape);
        }
        Ok(Self {
            storage: Storage::Device(allocation),
            element,
            item_size: element.size(),
            dim: IxDyn(shape),
            device,
        })
    }

    /// The device that holds the buffer.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The type of the numbers.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of an item in bytes: the element's size, unless items are vectors.
    pub fn item_size(&self) -> usize {
        self.item_size
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.dim.slice()
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.dim.size()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Gives the same elements another shape, without a copy.
    pub fn into_shape(self, shape: &[usize]) -> Result<Self> {
        ensure!(
            size_in_bytes(shape, self.item_size).ok() == Some(self.len() * self.item_size),
            "cannot give a buffer of shape {:?} the shape {shape:?}",
            self.shape()
        );
        let dim = IxDyn(shape);
        Ok(Self { dim, ..self })
    }

    /// Borrows the elements, if they are in host memory.
    pub fn view(&self) -> Option<AnyView<'_>> {
        let first = self.host_bytes()?.as_ptr().cast_mut();
        Some(AnyView::packed(
            self.element,
            self.item_size,
            first,
            self.shape(),
        ))
    }

    /// Borrows the elements mutably, if they are in host memory.
    pub fn view_mut(&mut self) -> Option<AnyViewMut<'_>> {
        let first = self.host_bytes_mut()?.as_mut_ptr();
        Some(AnyViewMut::packed(
            self.element,
            self.item_size,
            first,
            self.shape(),
        ))
    }

    /// The backend's handle, if the elements are in the device's own memory.
    pub fn allocation(&self) -> Option<&Allocation> {
        match &self.storage {
            Storage::Host(_) => None,
            Storage::Device(allocation) => Some(allocation),
        }
    }

    /// The same buffer with its elements in host memory, downloaded if they are not.
    pub fn into_host(self) -> Result<Self> {
        match self.storage {
            Storage::Host(_) => Ok(self),
            Storage::Device(_) => self.download(),
        }
    }

    /// Moves the elements to a host array. This is free if they are in host memory.
    pub fn into_array(self) -> Result<AnyArray> {
        with_element!(self.element, T => {
            let dim = self.dim.clone();
            Ok(ArrayD::from_shape_vec(dim, self.into_vec::<T>()?).expect(PACKED).into())
        })
    }

    /// Copies the elements into a host array of the same type and shape, and any strides.
    pub fn read(&self, to: AnyViewMut<'_>) -> Result<()> {
        self.check_matches("output", &to.view())?;
        let mut to = to.into_bytes();
        match (self.view(), to.as_slice_mut()) {
            (Some(from), _) => copy_bytes(self.device.threads(), to, from.bytes()?),
            (None, Some(to)) => self.read_bytes(0, to)?,
            (None, None) => {
                let copy = self.download()?;
                copy_bytes(
                    self.device.threads(),
                    to,
                    copy.view().expect(PACKED).bytes()?,
                );
            }
        }
        Ok(())
    }

    /// Replaces the elements with those of a host array of the same type and shape, and any strides.
    pub fn write(&mut self, from: &AnyView<'_>) -> Result<()> {
        self.check_matches("input", from)?;
        let device = self.device.clone();
        match (self.view_mut(), from.as_bytes()) {
            (Some(to), _) => copy_bytes(device.threads(), to.into_bytes(), from.bytes()?),
            (None, Some(from)) => self.write_bytes(0, from)?,
            (None, None) => {
                let mut packed = self.on_host_like()?;
                packed.write(from)?;
                self.write_bytes(0, packed.host_bytes().expect(PACKED))?;
            }
        }
        Ok(())
    }

    /// A copy in host memory from the device's pool.
    pub fn download(&self) -> Result<Self> {
        let mut copy = self.on_host_like()?;
        self.read_bytes(0, copy.host_bytes_mut().expect(PACKED))?;
        Ok(copy)
    }

    fn on_host_like(&self) -> Result<Self> {
        Self::on_host(&self.device, (self.element, self.item_size), self.shape())
    }

    /// Makes a buffer with arbitrary contents in host memory, whatever the device.
    pub(crate) fn on_host(
        device: &Device,
        (element, item_size): (ElementType, usize),
        shape: &[usize],
    ) -> Result<Self> {
        let bytes = size_in_bytes(shape, item_size)?;
        let (words, _) = Words::take(device.pool(), Some(device.threads()), element.size(), bytes)?;
        Ok(Self {
            storage: Storage::Host(words),
            element,
            item_size,
            dim: IxDyn(shape),
            device: device.owner(),
        })
    }

    pub(crate) fn into_vec<T: Item>(self) -> Result<Vec<T>> {
        check_type::<T>(self.element, self.item_size)?;
        match self.storage {
            Storage::Host(words) => Ok(words.into_vec()),
            Storage::Device(_) => self.download()?.into_vec(),
        }
    }

    pub(crate) fn host_bytes(&self) -> Option<&[u8]> {
        match &self.storage {
            Storage::Host(words) => Some(words.bytes()),
            Storage::Device(_) => None,
        }
    }

    pub(crate) fn host_bytes_mut(&mut self) -> Option<&mut [u8]> {
        match &mut self.storage {
            Storage::Host(words) => Some(words.bytes_mut()),
            Storage::Device(_) => None,
        }
    }

    /// Fills `to` from the bytes at `offset` and after. Panics if there are too few.
    pub(crate) fn read_bytes(&self, offset: usize, to: &mut [u8]) -> Result<()> {
        assert!(offset + to.len() <= self.len() * self.item_size);
        match &self.storage {
            Storage::Host(words) => to.copy_from_slice(&words.bytes()[offset..][..to.len()]),
            Storage::Device(_) if to.is_empty() => {}
            Storage::Device(from) => memory(&self.device).read(from, offset, to)?,
        }
        Ok(())
    }

    /// Replaces the bytes at `offset` and after. Panics if there are too few.
    pub(crate) fn write_bytes(&mut self, offset: usize, from: &[u8]) -> Result<()> {
        assert!(offset + from.len() <= self.len() * self.item_size);
        match &mut self.storage {
            Storage::Host(words) => words.bytes_mut()[offset..][..from.len()].copy_from_slice(from),
            Storage::Device(_) if from.is_empty() => {}
            Storage::Device(to) => memory(&self.device).write(to, offset, from)?,
        }
        Ok(())
    }

    pub(crate) fn clear(&mut self) -> Result<()> {
        let bytes = self.len() * self.item_size;
        match &mut self.storage {
            Storage::Host(words) => words.bytes_mut().fill(0),
            Storage::Device(to) => memory(&self.device).clear(to, bytes)?,
        }
        Ok(())
    }

    /// The buffer as a job's input.
    pub(crate) fn input(&self) -> Input<'_> {
        self.input_as(self.shape())
    }

    /// The buffer as a job's input of another shape. Panics unless that has as many items.
    pub(crate) fn input_as(&self, shape: &[usize]) -> Input<'_> {
        assert_eq!(shape.iter().product::<usize>(), self.len());
        let item = (self.element, self.item_size);
        match &self.storage {
            Storage::Host(words) => {
                let first = words.bytes().as_ptr().cast_mut();
                AnyView::packed(item.0, item.1, first, shape)
                    .input()
                    .expect(PACKED)
            }
            Storage::Device(allocation) => Input::on_device(item, allocation, shape),
        }
    }

    /// The buffer as a job's output.
    pub(crate) fn output(&mut self) -> Output<'_> {
        self.output_as(self.dim.clone().slice())
    }

    /// The buffer as a job's output of another shape. Panics unless that has as many items.
    pub(crate) fn output_as(&mut self, shape: &[usize]) -> Output<'_> {
        assert_eq!(shape.iter().product::<usize>(), self.len());
        let item = (self.element, self.item_size);
        match &mut self.storage {
            Storage::Host(words) => {
                let view =
                    AnyViewMut::packed(item.0, item.1, words.bytes_mut().as_mut_ptr(), shape);
                view.into_output().expect(PACKED)
            }
            Storage::Device(allocation) => Output::on_device(item, allocation, shape),
        }
    }

    fn check_matches(&self, role: &str, other: &AnyView<'_>) -> Result<()> {
        ensure!(
            (other.element(), other.item_size()) == (self.element, self.item_size),
            "the {role} holds {}, but {} is needed",
            other.element(),
            self.element
        );
        check_shape(role, other.shape(), self.shape())
    }
}

fn memory(device: &Device) -> &dyn Memory {
    (device.backend().memory()).expect("a backend that made an allocation has memory")
}

impl fmt::Debug for AnyBuffer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, shape, device) = (self.element, self.shape(), self.device.info());
        write!(formatter, "Buffer<{element}>{shape:?} on {device}")
    }
}
