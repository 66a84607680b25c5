//! An array as a reduction reads it: in row-major order, a bounded tile at a time.

use std::fmt;
use std::ops::{Deref, Range};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use isokern_host::strided::{bytes, ordered_like, pack};
use ndarray::{ArrayView, ArrayViewD, Dimension};

use super::Transposed;
use crate::error::ensure;
use crate::operand::misplaced;
use crate::{
    Buffer, Device, ElementType, Error, Input, Item, Pool, Result, Scratch, Source, Threads,
};

/// The items of an array in logical row-major order. A job's sequence is never empty.
///
/// A backend that computes on host memory [`read`](Self::read)s any ranges of it, from any threads.
/// For one with its own [`Memory`](crate::Memory), it is packed at the start of an
/// [`allocation`](Self::allocation); a long host array then comes as several jobs, whose results
/// core merges.
#[derive(Clone, Copy)]
pub struct Sequence<'a> {
    element: ElementType,
    item_size: usize,
    len: usize,
    place: Place<'a>,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Packed(&'a [u8]),
    Strided(&'a dyn View, &'a Pool),
    Device(Input<'a>),
}

impl<'a> Sequence<'a> {
    /// The items of a host view. Unless it is packed, its tiles are copied to scratch from `pool`.
    pub fn new<T: Item, D: Dimension>(view: &'a ArrayView<'_, T, D>, pool: &'a Pool) -> Self {
        let strided = || Self::of::<T>(view.len(), Place::Strided(view, pool));
        view.as_slice().map_or_else(strided, Self::from_slice)
    }

    /// The items of a slice.
    pub fn from_slice<T: Item>(items: &'a [T]) -> Self {
        Self::of::<T>(items.len(), Place::Packed(cast_slice(items)))
    }

    /// The elements of an erased view.
    pub(super) fn from_bytes(element: ElementType, view: &'a Erased<'_>, pool: &'a Pool) -> Self {
        Self {
            element,
            item_size: element.size(),
            len: view.0.len() / element.size(),
            place: view
                .0
                .as_slice()
                .map_or(Place::Strided(view, pool), Place::Packed),
        }
    }

    fn of<T: Item>(len: usize, place: Place<'a>) -> Self {
        Self {
            element: T::TYPE,
            item_size: size_of::<T>(),
            len,
            place,
        }
    }

    /// The type of the numbers.
    pub fn element(&self) -> ElementType {
        self.element
    }

    /// The size of an item in bytes: the element's size, unless items are vectors.
    pub fn item_size(&self) -> usize {
        self.item_size
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether the items follow each other in memory, so that reading them copies nothing.
    pub fn is_packed(&self) -> bool {
        !matches!(self.place, Place::Strided(..))
    }

    /// How to read the items faster than in order, if they are those of a transposed view.
    pub fn transposed(&self) -> Option<Transposed<'a>> {
        match self.place {
            Place::Strided(view, pool) => Transposed::of(view.erased(), self.item_size, pool),
            _ => None,
        }
    }

    /// The items in `range`, borrowed if they are packed and otherwise copied to scratch memory.
    ///
    /// `T` may be any type of the item's size. Panics if the range passes the end.
    #[inline]
    pub fn read<T: Pod>(&self, range: Range<usize>) -> Result<Tile<'a, T>> {
        self.read_on(Threads::CALLER, range)
    }

    /// The bytes of the items in `range`, with threads to share any copying.
    pub fn read_bytes(&self, threads: &Threads, range: Range<usize>) -> Result<Tile<'a, u8>> {
        self.as_bytes().read_on(
            threads,
            range.start * self.item_size..range.end * self.item_size,
        )
    }

    #[inline]
    fn read_on<T: Pod>(&self, threads: &Threads, range: Range<usize>) -> Result<Tile<'a, T>> {
        if size_of::<T>() != self.item_size || align_of::<T>() > self.element.size() {
            return Err(Error::Invalid(format!(
                "the backend took an array of {} for {}",
                self.element,
                std::any::type_name::<T>()
            )));
        }
        assert!(
            range.end <= self.len,
            "{range:?} passes the end of {self:?}"
        );
        let bytes = range.len() * self.item_size;
        match self.place {
            Place::Packed(all) => {
                let items = cast_slice(&all[range.start * self.item_size..][..bytes]);
                Ok(Tile(Held::Borrowed(items)))
            }
            Place::Strided(view, pool) => Tile::copied(pool, bytes, |to| {
                pack(threads, view.erased(), range.start * self.item_size, to);
            }),
            Place::Device(_) => Err(misplaced("host")),
        }
    }

    /// Whether the items are in a device's own memory.
    pub(super) fn is_resident(&self) -> bool {
        matches!(self.place, Place::Device(_))
    }

    /// `len` items of this type, which have been uploaded.
    pub(super) fn uploaded<'b>(&self, len: usize, bytes: Input<'b>) -> Sequence<'b> {
        Sequence {
            element: self.element,
            item_size: self.item_size,
            len,
            place: Place::Device(bytes),
        }
    }

    /// Items of this type, which have been read.
    pub(super) fn packed<'b>(&self, bytes: &'b [u8]) -> Sequence<'b> {
        Sequence {
            element: self.element,
            item_size: self.item_size,
            len: bytes.len() / self.item_size,
            place: Place::Packed(bytes),
        }
    }

    /// The erased view, if the items are not packed.
    pub(super) fn strided(&self) -> Option<ArrayViewD<'a, u8>> {
        match self.place {
            Place::Strided(view, _) => Some(view.erased()),
            _ => None,
        }
    }

    /// The erased view of items that have some shape, unless they are resident.
    pub(super) fn view(&self, shape: &[usize]) -> Option<ArrayViewD<'a, u8>> {
        match self.place {
            Place::Packed(bytes) => {
                ArrayView::from_shape([shape, &[self.item_size]].concat(), bytes).ok()
            }
            _ => self.strided(),
        }
    }

    /// The same memory as a sequence of bytes, for code that serves every type.
    pub fn as_bytes(&self) -> Self {
        Self::of::<u8>(self.len * self.item_size, self.place)
    }

    /// The handle that the backend's [`Memory`](crate::Memory) put in the allocation.
    pub fn allocation<H: 'static>(&self) -> Result<&'a H> {
        match self.place {
            Place::Device(input) => input.allocation(),
            _ => Err(misplaced("device")),
        }
    }
}

impl fmt::Debug for Sequence<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Sequence<{}>[{}]", self.element, self.len)
    }
}

/// Consecutive items of a [`Sequence`]. It dereferences to a slice.
#[derive(Debug)]
pub struct Tile<'a, T>(Held<'a, T>);

#[derive(Debug)]
enum Held<'a, T> {
    Borrowed(&'a [T]),
    /// With the number of bytes in use.
    Copied(Scratch<u64>, usize),
}

impl<T> Tile<'_, T> {
    /// A tile of `bytes` bytes of scratch memory, which `fill` writes.
    pub(super) fn copied(pool: &Pool, bytes: usize, fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let mut words = pool.scratch::<u64>(bytes.div_ceil(size_of::<u64>()))?;
        fill(&mut cast_slice_mut(&mut words)[..bytes]);
        Ok(Self(Held::Copied(words, bytes)))
    }
}

impl<T: Pod> Deref for Tile<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Held::Borrowed(items) => items,
            Held::Copied(words, bytes) => cast_slice(&cast_slice::<u64, u8>(words)[..*bytes]),
        }
    }
}

/// A host view of any type.
trait View: Sync {
    fn erased(&self) -> ArrayViewD<'_, u8>;
}

impl<T: Item, D: Dimension> View for ArrayView<'_, T, D> {
    fn erased(&self) -> ArrayViewD<'_, u8> {
        bytes(self)
    }
}

/// A view whose last axis runs through each item already.
pub(super) struct Erased<'a>(pub(super) ArrayViewD<'a, u8>);

impl View for Erased<'_> {
    fn erased(&self) -> ArrayViewD<'_, u8> {
        self.0.view()
    }
}

/// The index of the item at a row-major position.
pub(crate) fn unravel<D: Dimension>(mut position: usize, dim: &D) -> D::Pattern {
    let mut index = dim.clone();
    for len in index.slice_mut().iter_mut().rev() {
        (*len, position) = (position % *len, position / *len);
    }
    index.into_pattern()
}

impl Device {
    /// An array as a sequence, wherever it is now.
    pub(super) fn sequence<'a, T: Item, D: Dimension>(
        &'a self,
        source: &'a Source<'_, T, D>,
    ) -> Result<Sequence<'a>> {
        match source {
            Source::Host(view) => {
                // Only a broadcast view can be too large.
                let (len, size) = (view.len(), size_of::<T>());
                ensure!(
                    len <= isize::MAX as usize / size,
                    "a view of {len} items of {size} bytes overflows the address space"
                );
                Ok(Sequence::new(view, self.pool()))
            }
            Source::Resident(buffer) => self.resident_sequence(buffer),
        }
    }

    pub(crate) fn resident_sequence<'a, T: Item, D: Dimension>(
        &self,
        buffer: &'a Buffer<T, D>,
    ) -> Result<Sequence<'a>> {
        self.check_owns(buffer)?;
        let resident = || Sequence::of::<T>(buffer.len(), Place::Device(buffer.input()));
        let items = buffer.view().and_then(|view| view.to_slice());
        Ok(items.map_or_else(resident, Sequence::from_slice))
    }

    /// Calls `run` on the same elements in the order that reads fastest.
    pub(super) fn in_any_order<R>(
        &self,
        input: Sequence<'_>,
        run: impl FnOnce(Sequence<'_>) -> R,
    ) -> R {
        let Some(view) = input.strided() else {
            return run(input);
        };
        let view = Erased(ordered_like(view.clone(), &view));
        run(Sequence::from_bytes(input.element, &view, self.pool()))
    }
}
