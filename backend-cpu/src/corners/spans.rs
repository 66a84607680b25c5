//! A row is searched in spans of 16 columns. A bit for each says where there is anything to do.

use std::num::NonZero;
use std::ops::Range;

use super::tiles::TILE_COLUMNS;

/// The columns of a span: a vector or two, and few enough that most spans hold no corner.
pub(super) const SPAN: usize = u16::BITS as usize;

/// The spans of a tile.
pub(super) const SPANS: usize = TILE_COLUMNS.div_ceil(SPAN);

/// A row of a tile's responses. It has a span of margin on each side, for the neighbours of its ends
/// and for vectors that run past them.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct ResponseRow([f32; (SPANS + 2) * SPAN]);

impl ResponseRow {
    pub(super) const ZEROS: Self = Self([0.0; _]);

    /// The row from the column before its first.
    #[inline(always)]
    pub(super) fn with_margin(&self) -> &[f32] {
        &self.0[SPAN - 1..]
    }

    #[inline(always)]
    pub(super) fn columns(&self) -> &[f32] {
        &self.0[SPAN..]
    }

    #[inline(always)]
    pub(super) fn columns_mut(&mut self) -> &mut [f32] {
        &mut self.0[SPAN..]
    }
}

/// A bit for each span of a row that has from 1 to 1024 columns.
pub(super) fn all_spans(columns: usize) -> u64 {
    u64::MAX >> (u64::BITS as usize - columns.div_ceil(SPAN))
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}

/// One thread's source of responses.
pub(super) trait Responses {
    /// Moves to the tile that has these columns and starts at row `top`.
    fn start(&mut self, top: usize, columns: Range<usize>);

    /// Says for each span that from now on no response up to its floor matters.
    fn set_floors(&mut self, _floors: &[f32; SPANS]) {}

    /// Writes the tile's next two rows, and returns the spans that it wrote. In the others, no
    /// response is above the floor. A row below the image holds anything.
    fn next_rows(&mut self, to: &mut [ResponseRow; 2]) -> u64;
}
