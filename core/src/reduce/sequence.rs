//! An array as a reduction reads it: in row-major order, a bounded tile at a time.

use std::fmt;
use std::ops::{Deref, Range};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use ndarray::{ArrayView, ArrayViewD, ArrayViewMut, Axis, Dimension, Ix1, Slice};

use super::{BLOCK, Merge, pairwise};
use crate::stage::copy;
use crate::{Buffer, Device, ElementType, Error, Input, Item, Pool, Result, Scratch, Source};

/// The most that is uploaded for one job: enough to hide the cost of starting it.
const UPLOAD_BYTES: usize = 32 << 20;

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
    Strided(&'a dyn Pack, &'a Pool),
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

    /// The items in `range`, borrowed if they are packed and otherwise copied to scratch memory.
    ///
    /// `T` may be any type of the item's size. Panics if the range passes the end.
    #[inline]
    pub fn read<T: Pod>(&self, range: Range<usize>) -> Result<Tile<'a, T>> {
        if size_of::<T>() != self.item_size || align_of::<T>() > self.element.size() {
            return Err(Error::Invalid(format!(
                "the backend took an array of {} for {}",
                self.element,
                std::any::type_name::<T>()
            )));
        }
        self.read_as(range)
    }

    /// The bytes of the items in `range`, as any type that they are aligned for.
    #[inline]
    pub(super) fn read_as<T: Pod>(&self, range: Range<usize>) -> Result<Tile<'a, T>> {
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
            Place::Strided(view, pool) => {
                let mut words = pool.scratch::<u64>(bytes.div_ceil(size_of::<u64>()))?;
                view.pack(range.start, &mut cast_slice_mut(&mut words)[..bytes]);
                Ok(Tile(Held::Copied(words, bytes)))
            }
            Place::Device(_) => Err(misplaced("host")),
        }
    }

    /// The handle that the backend's [`Memory`](crate::Memory) put in the allocation.
    pub fn allocation<H: 'static>(&self) -> Result<&'a H> {
        match self.place {
            Place::Device(input) => input.allocation(),
            _ => Err(misplaced("device")),
        }
    }
}

fn misplaced(place: &str) -> Error {
    Error::Invalid(format!(
        "the backend looked for an array in {place} memory, but it is not there"
    ))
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

/// A view whose item type and number of dimensions are erased.
trait Pack: Sync {
    /// Fills `to` with the items at `start` and after.
    fn pack(&self, start: usize, to: &mut [u8]);
}

impl<T: Item, D: Dimension> Pack for ArrayView<'_, T, D> {
    fn pack(&self, start: usize, to: &mut [u8]) {
        pack(self.view().into_dyn(), start, cast_slice_mut(to));
    }
}

/// Copies a row-major range as the end of one subview, a run of whole ones and the start of another.
fn pack<T: Copy>(view: ArrayViewD<'_, T>, mut start: usize, mut to: &mut [T]) {
    while !to.is_empty() {
        let subview_len = view.len() / view.len_of(Axis(0));
        let (first, skipped) = (start / subview_len, start % subview_len);
        let whole = if skipped == 0 {
            to.len() / subview_len
        } else {
            0
        };
        let len = (whole.max(1) * subview_len - skipped).min(to.len());
        let piece;
        (piece, to) = to.split_at_mut(len);
        if whole == 0 {
            pack(view.index_axis(Axis(0), first), skipped, piece);
        } else {
            let from = view.slice_axis(Axis(0), Slice::from(first..first + whole));
            let piece = ArrayViewMut::from_shape(from.raw_dim(), piece);
            copy(piece.expect("the piece has the size of its subviews"), from);
        }
        start += len;
    }
}

/// The index of the item at a row-major position.
pub(super) fn unravel<D: Dimension>(mut position: usize, dim: &D) -> D::Pattern {
    let mut index = dim.clone();
    for len in index.slice_mut().iter_mut().rev() {
        (*len, position) = (position % *len, position / *len);
    }
    index.into_pattern()
}

/// The axes of a view from the slowest in memory to the fastest.
pub(super) fn memory_order<T, D: Dimension>(view: &ArrayView<'_, T, D>) -> D {
    let mut axes = D::zeros(view.ndim());
    for (axis, slot) in axes.slice_mut().iter_mut().enumerate() {
        *slot = axis;
    }
    // A broadcast axis goes first, where it breaks no runs.
    let rank = |&axis: &usize| !view.strides()[axis].unsigned_abs().wrapping_sub(1);
    axes.slice_mut().sort_by_key(rank);
    axes
}

impl<T: Item, D: Dimension> Source<'_, T, D> {
    /// The same items in the order that reads fastest, for results that do not depend on order.
    pub(super) fn unordered(self) -> Self {
        match self {
            Self::Host(mut view) if !view.is_standard_layout() => {
                for axis in (0..view.ndim()).map(Axis) {
                    if view.stride_of(axis) < 0 {
                        view.invert_axis(axis);
                    }
                }
                let axes = memory_order(&view);
                Self::Host(view.permuted_axes(axes))
            }
            ordered => ordered,
        }
    }
}

impl Device {
    /// An array as a sequence, wherever it is now.
    pub(super) fn sequence<'a, T: Item, D: Dimension>(
        &'a self,
        source: &'a Source<'_, T, D>,
    ) -> Result<Sequence<'a>> {
        match source {
            Source::Host(view) => Ok(Sequence::new(view, self.pool())),
            Source::Resident(buffer) => {
                self.check_owns(buffer)?;
                let resident = || Sequence::of::<T>(buffer.len(), Place::Device(buffer.input()));
                let items = buffer.view().and_then(|view| view.to_slice());
                Ok(items.map_or_else(resident, Sequence::from_slice))
            }
        }
    }

    /// Calls `run` on tiles of equally long sequences in the backend's kind of memory, with the
    /// position at which they start, and merges the results. Empty sequences give `None`.
    pub(super) fn in_tiles<M: Merge>(
        &self,
        sequences: &[Sequence<'_>],
        run: &mut dyn FnMut(usize, &[Sequence<'_>]) -> Result<M>,
    ) -> Result<Option<M>> {
        if sequences[0].is_empty() {
            return Ok(None);
        }
        if self.is_host() {
            return run(0, sequences).map(Some);
        }
        let mut failed = false;
        pairwise(
            0..sequences[0].len,
            self.tile_len(sequences),
            &mut |range| {
                if failed {
                    return Ok(None);
                }
                let result =
                    self.with_tiles(sequences, range.clone(), |tiles| run(range.start, tiles));
                failed = result.is_err();
                result.map(Some)
            },
        )
    }

    /// How many items go to the backend in one job: all, or a whole subtree.
    pub(super) fn tile_len(&self, sequences: &[Sequence<'_>]) -> usize {
        // A resident array has no tiles, so whatever goes with it is uploaded whole.
        if self.is_host()
            || sequences
                .iter()
                .any(|s| matches!(s.place, Place::Device(_)))
        {
            return sequences[0].len.max(1);
        }
        let limit = self.info().max_allocation.unwrap_or(u64::MAX);
        let item_size: usize = sequences.iter().map(Sequence::item_size).sum();
        let fitting = limit.min(UPLOAD_BYTES as u64) as usize / item_size;
        1 << fitting.max(BLOCK).ilog2()
    }

    /// Calls `run` on one tile of each sequence, uploaded if the backend needs that.
    pub(super) fn with_tiles<R>(
        &self,
        sequences: &[Sequence<'_>],
        range: Range<usize>,
        run: impl FnOnce(&[Sequence<'_>]) -> Result<R>,
    ) -> Result<R> {
        if self.is_host() {
            return run(sequences);
        }
        let upload = |sequence: &Sequence<'_>| match sequence.place {
            Place::Device(_) => Ok(None),
            _ => self.upload(&*sequence.read_as(range.clone())?).map(Some),
        };
        let uploads: Vec<Option<Buffer<u8, Ix1>>> =
            sequences.iter().map(upload).collect::<Result<_>>()?;
        let tiles = sequences
            .iter()
            .zip(&uploads)
            .map(|(&sequence, upload)| Sequence {
                len: range.len(),
                place: (upload.as_ref())
                    .map_or(sequence.place, |bytes| Place::Device(bytes.input())),
                ..sequence
            });
        run(&tiles.collect::<Vec<_>>())
    }
}
