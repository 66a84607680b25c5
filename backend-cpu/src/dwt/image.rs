//! The rows that a pass reads, widened on the way in.

use std::ops::Range;

use bytemuck::cast_slice;
use isokern_core::{ElementType, Input, Result, Rows};
use isokern_host::stream::map;
use ndarray::ArrayView2;

use super::sample::Sample;

/// Pixels that become coefficients of type `T`.
#[derive(Clone, Copy)]
pub(super) enum Image<'a, T> {
    U8(ArrayView2<'a, u8>),
    U16(ArrayView2<'a, u16>),
    Same(ArrayView2<'a, T>),
}

impl<'a, T: Sample> Image<'a, T> {
    pub(super) fn new(input: Input<'a>) -> Result<Self> {
        match input.element() {
            ElementType::U8 => input.host().map(Self::U8),
            ElementType::U16 => input.host().map(Self::U16),
            _ => input.host().map(Self::Same),
        }
    }

    /// Copies some columns of row `y` to the start of `to`.
    #[inline(always)]
    pub(super) fn load(&self, y: usize, columns: Range<usize>, to: &mut [T]) {
        match self {
            Self::U8(rows) => map(to, &rows.row_slice(y)[columns], T::from),
            Self::U16(rows) => map(to, &rows.row_slice(y)[columns], T::from_u16),
            Self::Same(rows) => to[..columns.len()].copy_from_slice(&rows.row_slice(y)[columns]),
        }
    }

    /// The memory that [`load`](Self::load) reads.
    #[inline(always)]
    pub(super) fn bytes(&self, y: usize, columns: Range<usize>) -> &'a [u8] {
        match self {
            Self::U8(rows) => &rows.row_slice(y)[columns],
            Self::U16(rows) => cast_slice(&rows.row_slice(y)[columns]),
            Self::Same(rows) => cast_slice(&rows.row_slice(y)[columns]),
        }
    }
}
