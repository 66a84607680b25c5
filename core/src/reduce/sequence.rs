//! An array as a reduction reads it: in row-major order, a bounded tile at a time.

use std::fmt;
use std::ops::Range;

use bytemuck::{Pod, cast_slice};
use isokern_host::strided::{bytes, ordered_like, pack};
use ndarray::{ArrayView, ArrayViewD, Dimension};

use super::{Tile, Transposed};
use crate::operand::misplaced;
use crate::{
    AnyBuffer, AnySource, AnyView, Device, ElementType, Error, Item, Pool, Result, Threads,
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
    place: Storage<'a>,
}

#[derive(Clone, Copy)]
enum Storage<'a> {
    Packed(&'a [u8]),
    Strided(&'a dyn View, &'a Pool),
    Device(&'a AnyBuffer),
}

impl<'a> Sequence<'a> {
    /// The items of a host view. Unless it is packed, its tiles are copied to scratch from `pool`.
    pub fn new<T: Item, D: Dimension>(view: &'a ArrayView<'_, T, D>, pool: &'a Pool) -> Self {
        let strided = || Self::of::<T>(view.len(), Storage::Strided(view, pool));
        view.as_slice().map_or_else(strided, Self::from_slice)
    }

    /// The items of a slice.
    pub fn from_slice<T: Item>(items: &'a [T]) -> Self {
        Self::of::<T>(items.len(), Storage::Packed(cast_slice(items)))
    }

    /// The items of a buffer, wherever they are.
    pub(super) fn from_buffer(buffer: &'a AnyBuffer) -> Self {
        Self {
            element: buffer.element(),
            item_size: buffer.item_size(),
            len: buffer.len(),
            place: buffer
                .host_bytes()
                .map_or(Storage::Device(buffer), Storage::Packed),
        }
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
                .map_or(Storage::Strided(view, pool), Storage::Packed),
        }
    }

    fn of<T: Item>(len: usize, place: Storage<'a>) -> Self {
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
        !matches!(self.place, Storage::Strided(..))
    }

    /// How to read the items faster than in order, if they are those of a transposed view.
    pub fn transposed(&self) -> Option<Transposed<'a>> {
        match self.place {
            Storage::Strided(view, pool) => Transposed::of(view.erased(), self.item_size, pool),
            _ => None,
        }
    }

    /// The bytes of all items, if they are packed in host memory.
    pub fn as_slice(&self) -> Option<&'a [u8]> {
        match self.place {
            Storage::Packed(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Fills `to` with the bytes of the items from position `start` on. Panics if there are too
    /// few, or if they are in a device's own memory.
    pub fn copy_to(&self, start: usize, to: &mut [u8]) {
        let offset = start * self.item_size;
        match self.place {
            Storage::Packed(all) => to.copy_from_slice(&all[offset..][..to.len()]),
            Storage::Strided(view, _) => pack(Threads::CALLER, view.erased(), offset, to),
            Storage::Device(_) => panic!("{}", misplaced("host")),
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
            Storage::Packed(all) => {
                let items = cast_slice(&all[range.start * self.item_size..][..bytes]);
                Ok(Tile::borrowed(items))
            }
            Storage::Strided(view, pool) => Tile::copied(pool, bytes, |to| {
                pack(threads, view.erased(), range.start * self.item_size, to);
            }),
            Storage::Device(_) => Err(misplaced("host")),
        }
    }

    /// Like [`read_bytes`](Self::read_bytes), but downloads items that are in a device's own memory.
    pub(super) fn fetch(&self, device: &Device, range: Range<usize>) -> Result<Tile<'a, u8>> {
        let Storage::Device(buffer) = self.place else {
            return self.read_bytes(device.threads(), range);
        };
        let mut outcome = Ok(());
        let items = Tile::copied(device.pool(), range.len() * self.item_size, |to| {
            outcome = buffer.read_bytes(range.start * self.item_size, to);
        });
        outcome.and(items)
    }

    /// The same bits as unsigned integers.
    pub(super) fn as_unsigned(&self) -> Self {
        Self {
            element: self.element.unsigned(),
            ..*self
        }
    }

    /// Whether the items are in a device's own memory.
    pub(super) fn is_resident(&self) -> bool {
        matches!(self.place, Storage::Device(_))
    }

    /// `len` items of this type, which have been uploaded.
    pub(super) fn uploaded<'b>(&self, len: usize, bytes: &'b AnyBuffer) -> Sequence<'b> {
        Sequence {
            element: self.element,
            item_size: self.item_size,
            len,
            place: Storage::Device(bytes),
        }
    }

    /// Items of this type, which have been read.
    pub(super) fn packed<'b>(&self, bytes: &'b [u8]) -> Sequence<'b> {
        Sequence {
            element: self.element,
            item_size: self.item_size,
            len: bytes.len() / self.item_size,
            place: Storage::Packed(bytes),
        }
    }

    /// The erased view, if the items are not packed.
    pub(super) fn strided(&self) -> Option<ArrayViewD<'a, u8>> {
        match self.place {
            Storage::Strided(view, _) => Some(view.erased()),
            _ => None,
        }
    }

    /// The erased view of items that have some shape, unless they are resident.
    pub(super) fn view(&self, shape: &[usize]) -> Option<ArrayViewD<'a, u8>> {
        match self.place {
            Storage::Packed(bytes) => {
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
            Storage::Device(buffer) => buffer.input().allocation(),
            _ => Err(misplaced("device")),
        }
    }
}

impl fmt::Debug for Sequence<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Sequence<{}>[{}]", self.element, self.len)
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

impl View for AnyView<'_> {
    fn erased(&self) -> ArrayViewD<'_, u8> {
        self.bytes()
            .expect("the size was checked when the sequence was made")
    }
}

impl Device {
    /// An array as a sequence, wherever it is now.
    pub(super) fn sequence<'a>(&'a self, source: &'a AnySource<'_>) -> Result<Sequence<'a>> {
        let place = match source {
            AnySource::Host(view) => match view.as_bytes() {
                Some(bytes) => Storage::Packed(bytes),
                None => view.bytes().map(|_| Storage::Strided(view, self.pool()))?,
            },
            AnySource::Resident(buffer) => {
                self.check_owns(buffer)?;
                return Ok(Sequence::from_buffer(buffer));
            }
        };
        Ok(Sequence {
            element: source.element(),
            item_size: source.item_size(),
            len: source.len(),
            place,
        })
    }

    /// Calls `run` on the same elements in the order that reads fastest.
    pub(super) fn in_any_order<R>(
        &self,
        input: Sequence<'_>,
        run: impl FnOnce(Sequence<'_>) -> R,
    ) -> R {
        if input.is_packed() {
            return run(input);
        }
        self.all_in_any_order(&[input], |sequences| run(sequences[0]))
    }

    /// Like [`in_any_order`](Self::in_any_order), with the others in the order of the first.
    pub(super) fn all_in_any_order<R>(
        &self,
        sequences: &[Sequence<'_>],
        run: impl FnOnce(&[Sequence<'_>]) -> R,
    ) -> R {
        let views = sequences[0].strided().and_then(|guide| {
            let shape = &guide.shape()[..guide.ndim() - 1];
            (sequences.iter())
                .map(|sequence| Some(Erased(ordered_like(sequence.view(shape)?, &guide))))
                .collect::<Option<Vec<_>>>()
        });
        let Some(views) = views else {
            return run(sequences);
        };
        let ordered = (sequences.iter().zip(&views))
            .map(|(sequence, view)| Sequence::from_bytes(sequence.element, view, self.pool()));
        run(&ordered.collect::<Vec<_>>())
    }
}
