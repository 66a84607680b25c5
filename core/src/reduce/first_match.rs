//! Searches a transposed view in the order of its memory, and still finds the logical first match.
//!
//! The backend gets the view with its axes flipped and permuted into memory order, so it reads at
//! full speed and returns *some* match. An earlier match must come before that one in logical order
//! and after it in memory. That region is a box for each axis, and the boxes are searched the same
//! way, half a box at a time, so that each search rules out at least half of what is left.
//!
//! ```text
//! memory runs down the columns     . . . ? ? ? ?     x  the match that the backend found
//!                                  . . . ? ? ? ?     ?  where an earlier one could be
//!                                  . . x . . . .
//!                                  . . . . . . .
//! ```

use std::ops::Range;

use bytemuck::pod_read_unaligned;
use isokern_host::strided::{memory_order, ordered_like, transposed_axis};
use ndarray::{ArrayViewD, Dimension, Slice};

use super::sequence::Erased;
use super::{Extrema, Merge, Number, Sequence};
use crate::{Device, ElementType, Result, with_element};

/// A smaller array is transposed sooner than searched twice.
const LEAST_ITEMS: usize = 4096;

/// Extrema are found for this many slabs apart, so that only those that have one are searched again.
const MOST_SLABS: usize = 8;

/// Long enough to hide the cost of starting a job.
const SLAB_BYTES: usize = 8 << 20;

/// A range of each axis.
type Region = Vec<Range<usize>>;

/// A place on each axis. These compare in logical order.
type Index = Vec<usize>;

/// Gives the position of the first element that counts and has a value, among some operands.
type FindFirst<'s> = dyn Fn(&[Sequence<'_>], Number) -> Result<Option<usize>> + 's;

/// A transposed host array, and perhaps its mask.
pub(super) struct MemoryOrder<'a> {
    device: &'a Device,
    operands: Vec<(ElementType, ArrayViewD<'a, u8>)>,
    /// From the slowest in the array's memory to the fastest, each with whether it runs backwards.
    axes: Vec<(usize, bool)>,
}

impl<'a> MemoryOrder<'a> {
    /// `None` if logical order serves as well, or if a mask is resident.
    pub(super) fn of(device: &'a Device, operands: &[Sequence<'a>]) -> Option<Self> {
        let array = operands[0]
            .strided()
            .filter(|_| operands[0].len() >= LEAST_ITEMS)?;
        transposed_axis(&array)?;
        let shape = &array.shape()[..array.ndim() - 1];
        let operands = operands
            .iter()
            .map(|operand| Some((operand.element(), operand.view(shape)?)));
        let order = memory_order(&array);
        let axes = order.slice()[..shape.len()].iter();
        Some(Self {
            device,
            operands: operands.collect::<Option<_>>()?,
            axes: axes
                .map(|&axis| (axis, array.strides()[axis] < 0))
                .collect(),
        })
    }

    /// The logical position of the first match of `search`.
    pub(super) fn find(&self, value: Number, search: &FindFirst<'_>) -> Result<Option<usize>> {
        let first = self.first(self.whole(), value, search)?;
        Ok(first.map(|index| self.position(&index)))
    }

    /// Calls `run` on parts that make up the array, and merges its extrema, with logical positions.
    pub(super) fn extrema(
        &self,
        run: &mut dyn FnMut(&[Sequence<'_>]) -> Result<Option<Extrema>>,
        search: &FindFirst<'_>,
    ) -> Result<Option<Extrema>> {
        let mut slabs = Vec::new();
        for slab in self.slabs() {
            slabs.extend(self.run(&slab, run)?.map(|extrema| (slab, extrema)));
        }
        let Some(total) = slabs.iter().map(|slab| slab.1).reduce(Merge::merge) else {
            return Ok(None);
        };
        let locate = |end: fn(&Extrema) -> (Number, usize)| -> Result<(Number, usize)> {
            let value = end(&total).0;
            let tied = slabs.iter().filter(|(_, extrema)| end(extrema).0 == value);
            let hits: Vec<_> = tied
                .map(|(slab, extrema)| (slab, self.index(slab, end(extrema).1)))
                .collect();
            let mut first = hits
                .iter()
                .map(|hit| hit.1.clone())
                .min()
                .expect("some slab has the value");
            for (slab, hit) in hits {
                first =
                    self.first_before(first, &self.after_in_memory(slab, &hit), value, search)?;
            }
            Ok((self.value(&first), self.position(&first)))
        };
        let (min, argmin) = locate(|extrema| (extrema.min, extrema.argmin))?;
        let (max, argmax) = locate(|extrema| (extrema.max, extrema.argmax))?;
        Ok(Some(Extrema {
            min,
            max,
            argmin,
            argmax,
        }))
    }

    /// The logical first match in a part.
    fn first(&self, part: Region, value: Number, search: &FindFirst<'_>) -> Result<Option<Index>> {
        if part.iter().any(Range::is_empty) {
            return Ok(None);
        }
        let Some(position) = self.run(&part, &mut |operands| search(operands, value))? else {
            return Ok(None);
        };
        let hit = self.index(&part, position);
        let rest = self.after_in_memory(&part, &hit);
        self.first_before(hit, &rest, value, search).map(Some)
    }

    /// The logical first match in a part if it comes before `best`, or else `best`.
    fn first_before(
        &self,
        best: Index,
        part: &Region,
        value: Number,
        search: &FindFirst<'_>,
    ) -> Result<Index> {
        let mut part = part.clone();
        for (axis, &place) in best.iter().enumerate() {
            let Range { start, end } = part[axis];
            let before = place.clamp(start, end);
            let middle = start.midpoint(before);
            for half in [start..middle, middle..before] {
                part[axis] = half;
                if let Some(earlier) = self.first(part.clone(), value, search)? {
                    return Ok(earlier);
                }
            }
            if !(start..end).contains(&place) {
                break;
            }
            part[axis] = place..place + 1;
        }
        Ok(best)
    }

    /// Calls `run` on a part of each operand, in the array's memory order.
    fn run<R>(&self, part: &Region, run: &mut dyn FnMut(&[Sequence<'_>]) -> R) -> R {
        let range = |axis: usize| part.get(axis).cloned().map_or(Slice::from(..), Slice::from);
        let views = self.operands.iter().map(|(_, view)| {
            let part = view.slice_each_axis(|each| range(each.axis.index()));
            Erased(ordered_like(part, &self.operands[0].1))
        });
        let views: Vec<_> = views.collect();
        let sequences = (views.iter().zip(&self.operands))
            .map(|(view, &(element, _))| Sequence::from_bytes(element, view, self.device.pool()));
        run(&sequences.collect::<Vec<_>>())
    }

    /// The index of the element that [`run`](Self::run) has at `position`.
    fn index(&self, part: &Region, mut position: usize) -> Index {
        let mut index = vec![0; part.len()];
        for &(axis, backwards) in self.axes.iter().rev() {
            let range = &part[axis];
            let steps = position % range.len();
            index[axis] = if backwards {
                range.end - 1 - steps
            } else {
                range.start + steps
            };
            position /= range.len();
        }
        index
    }

    /// A part without most of what precedes `hit` in memory.
    fn after_in_memory(&self, part: &Region, hit: &Index) -> Region {
        let (mut rest, (axis, backwards)) = (part.clone(), self.slowest(part));
        if backwards {
            rest[axis].end = hit[axis] + 1;
        } else {
            rest[axis].start = hit[axis];
        }
        rest
    }

    fn slowest(&self, part: &Region) -> (usize, bool) {
        let mut axes = self.axes.iter().copied();
        axes.find(|&(axis, _)| part[axis].len() > 1)
            .unwrap_or(self.axes[0])
    }

    fn slabs(&self) -> impl Iterator<Item = Region> {
        let whole = self.whole();
        let axis = self.slowest(&whole).0;
        let len = whole[axis].len();
        let step = len.div_ceil((self.operands[0].1.len() / SLAB_BYTES).clamp(1, MOST_SLABS));
        (0..len).step_by(step).map(move |start| {
            let mut slab = whole.clone();
            slab[axis] = start..len.min(start + step);
            slab
        })
    }

    fn shape(&self) -> &[usize] {
        &self.operands[0].1.shape()[..self.axes.len()]
    }

    fn whole(&self) -> Region {
        self.shape().iter().map(|&len| 0..len).collect()
    }

    fn position(&self, index: &Index) -> usize {
        (index.iter().zip(self.shape())).fold(0, |position, (place, len)| position * len + place)
    }

    /// The element at an index, which tells the two zeros apart.
    fn value(&self, index: &Index) -> Number {
        let (element, array) = &self.operands[0];
        let byte = |offset| array[&*[index, &[offset][..]].concat()];
        let bytes: Vec<u8> = (0..element.size()).map(byte).collect();
        with_element!(element, T => pod_read_unaligned::<T>(&bytes).into())
    }
}
