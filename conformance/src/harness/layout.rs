//! Puts an array in poisoned memory, with the strides of some view and guard bands around it.

use std::ops::Range;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use ndarray::{Dimension, ShapeBuilder, StrideShape};

use super::record::Bits;

/// Fills outputs and guard bands. Repeated, it is no common result in any element type.
pub(super) const POISON: u8 = 0xa5;

/// Items before and after an array: more than the widest vector holds.
const GUARD_ITEMS: usize = 128;

/// Where an operand lies, and with which strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Row-major, at some alignment.
    Contiguous,
    /// A window on a larger array.
    Padded,
    /// A window with its first axis backwards.
    Flipped,
    /// Every axis backwards.
    Reversed,
    /// Every other element.
    Stepped,
    /// Column-major.
    Transposed,
    /// In a `Buffer` of the device.
    Resident,
}

impl Layout {
    pub(crate) const ALL: [Self; 7] = [
        Self::Contiguous,
        Self::Padded,
        Self::Flipped,
        Self::Reversed,
        Self::Stepped,
        Self::Transposed,
        Self::Resident,
    ];

    /// The stride of each axis in items, and the number of items from the lowest to past the last.
    fn strides(self, shape: &[usize]) -> (Vec<isize>, usize) {
        let mut strides = vec![0; shape.len()];
        if shape.contains(&0) {
            return (strides, 0);
        }
        let mut fastest_first: Vec<usize> = (0..shape.len()).rev().collect();
        if self == Self::Transposed {
            fastest_first.reverse();
        }
        let padding = if matches!(self, Self::Padded | Self::Flipped) {
            3
        } else {
            0
        };
        let mut extent = if self == Self::Stepped { 2 } else { 1 };
        for axis in fastest_first {
            let backwards = self == Self::Reversed || (self == Self::Flipped && axis == 0);
            strides[axis] = if backwards {
                -(extent as isize)
            } else {
                extent as isize
            };
            extent *= shape[axis] + padding;
        }
        (strides, extent)
    }
}

/// Aligns the memory, so that the alignment of an array in it is the same on a replay.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// An array in host memory, with poison everywhere between and around its items.
pub(super) struct Guarded {
    memory: Vec<CacheLine>,
    /// The bytes of `memory` that the view spans.
    span: Range<usize>,
    item_size: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl Guarded {
    pub(super) fn new(array: &Bits, layout: Layout) -> Self {
        let (strides, extent) = layout.strides(&array.shape);
        // Different shapes meet different alignments.
        let skew = array.shape.iter().sum::<usize>() % 11;
        let start = (GUARD_ITEMS + skew) * array.item_size;
        let end = start + extent * array.item_size;
        let lines = (end + GUARD_ITEMS * array.item_size).div_ceil(size_of::<CacheLine>());
        let mut guarded = Self {
            memory: vec![CacheLine([POISON; 64]); lines],
            span: start..end,
            item_size: array.item_size,
            shape: array.shape.clone(),
            strides,
        };
        let mut rest = &array.bytes[..];
        guarded.for_each_run(&mut |run| {
            let piece;
            (piece, rest) = rest.split_at(run.len());
            run.copy_from_slice(piece);
        });
        guarded
    }

    /// The arguments from which ndarray builds the view.
    pub(super) fn parts<T: Pod, D: Dimension>(&self, dim: D) -> (StrideShape<D>, &[T]) {
        let bytes: &[u8] = cast_slice(&self.memory);
        (
            self.stride_shape(dim),
            cast_slice(&bytes[self.span.clone()]),
        )
    }

    pub(super) fn parts_mut<T: Pod, D: Dimension>(&mut self, dim: D) -> (StrideShape<D>, &mut [T]) {
        let shape = self.stride_shape(dim);
        let bytes: &mut [u8] = cast_slice_mut(&mut self.memory);
        (shape, cast_slice_mut(&mut bytes[self.span.clone()]))
    }

    /// Moves the items out in row-major order, and leaves poison in their place.
    pub(super) fn take_items(&mut self) -> Vec<u8> {
        let mut items = Vec::with_capacity(self.shape.iter().product::<usize>() * self.item_size);
        self.for_each_run(&mut |run| {
            items.extend_from_slice(run);
            run.fill(POISON);
        });
        items
    }

    /// The first byte that is not poison, counted from the view's lowest address.
    pub(super) fn first_stray_byte(&self) -> Option<isize> {
        let line = self.memory.iter().position(|line| line.0 != [POISON; 64])?;
        let within = self.memory[line]
            .0
            .iter()
            .position(|&byte| byte != POISON)?;
        Some((line * size_of::<CacheLine>() + within) as isize - self.span.start as isize)
    }

    fn stride_shape<D: Dimension>(&self, dim: D) -> StrideShape<D> {
        let mut strides = dim.clone();
        strides
            .slice_mut()
            .copy_from_slice(cast_slice(&self.strides));
        dim.strides(strides)
    }

    /// Visits the items in row-major order, in runs that are adjacent in memory.
    fn for_each_run(&mut self, visit: &mut dyn FnMut(&mut [u8])) {
        if self.span.is_empty() {
            return;
        }
        let bytes: &mut [u8] = cast_slice_mut(&mut self.memory);
        walk(
            &mut bytes[self.span.clone()],
            self.item_size,
            &self.shape,
            &self.strides,
            visit,
        );
    }
}

/// `bytes` starts at the lowest address of the array with these axes.
fn walk(
    bytes: &mut [u8],
    item_size: usize,
    shape: &[usize],
    strides: &[isize],
    visit: &mut dyn FnMut(&mut [u8]),
) {
    match (shape, strides) {
        ([len], [1]) => visit(&mut bytes[..len * item_size]),
        ([len, shape @ ..], [stride, strides @ ..]) => {
            for index in 0..*len {
                let steps = if *stride < 0 { len - 1 - index } else { index };
                let start = steps * stride.unsigned_abs() * item_size;
                walk(&mut bytes[start..], item_size, shape, strides, visit);
            }
        }
        _ => visit(&mut bytes[..item_size]),
    }
}
