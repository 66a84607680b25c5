//! An operation on rows of bytes, so that all else is compiled only once.

use std::ops::RangeInclusive;

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_host::multiversioned;

use super::ops::Op;
use crate::reduce::block::fold_halves;

/// How many rows fold in registers. More would outnumber the streams that a core prefetches.
pub(super) const FAN: usize = 8;

/// The lengths of a last axis that have loops of their own: those of points and of colours.
pub(super) const TUPLES: RangeInclusive<usize> = 2..=4;

/// The bytes that a lane takes in each kind of row.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub(super) item: usize,
    pub(super) partial: usize,
    pub(super) result: usize,
}

/// An [`Op`] on whole rows.
pub(super) trait RowOp: Sync {
    fn sizes(&self) -> Sizes;

    fn is_order_free(&self) -> bool;

    /// Fills a row with items that change no result.
    fn neutralise(&self, items: &mut [u8]);

    /// Folds rows of items in halves, for as many lanes as `partials` has.
    fn fold(&self, rows: [&[u8]; FAN], partials: &mut [u8]);

    /// Folds the columns of a whole narrow matrix, and returns whether it could.
    fn fold_narrow(&self, items: &[u8], partials: &mut [u8]) -> bool;

    /// Folds lanes that each lie in one piece.
    fn fold_lanes(&self, items: &[u8], partials: &mut [u8]);

    /// Reduces lanes that each lie in one piece, of a length in [`TUPLES`]. Returns whether every
    /// result fits.
    fn reduce_tuples(&self, items: &[u8], results: &mut [u8]) -> bool;

    /// Takes in the start of `later`.
    fn merge(&self, partials: &mut [u8], later: &[u8]);

    /// Returns whether every result fits.
    fn finish(&self, partials: &[u8], results: &mut [u8]) -> bool;
}

impl<O: Op> RowOp for O {
    fn sizes(&self) -> Sizes {
        Sizes {
            item: size_of::<O::In>(),
            partial: size_of::<O::Partial>(),
            result: size_of::<O::Out>(),
        }
    }

    fn is_order_free(&self) -> bool {
        O::ORDER_FREE
    }

    fn neutralise(&self, items: &mut [u8]) {
        cast_slice_mut(items).fill(self.neutral());
    }

    fn fold(&self, rows: [&[u8]; FAN], partials: &mut [u8]) {
        fold(*self, rows.map(cast_slice), cast_slice_mut(partials));
    }

    fn fold_narrow(&self, items: &[u8], partials: &mut [u8]) -> bool {
        Op::fold_narrow(*self, cast_slice(items), cast_slice_mut(partials))
    }

    fn fold_lanes(&self, items: &[u8], partials: &mut [u8]) {
        Op::fold_lanes(*self, cast_slice(items), cast_slice_mut(partials));
    }

    fn reduce_tuples(&self, items: &[u8], results: &mut [u8]) -> bool {
        let (items, results): (_, &mut [O::Out]) = (cast_slice(items), cast_slice_mut(results));
        match items.len() / results.len() {
            2 => reduce_tuples::<O, 2>(*self, items, results),
            3 => reduce_tuples::<O, 3>(*self, items, results),
            _ => reduce_tuples::<O, 4>(*self, items, results),
        }
    }

    fn merge(&self, partials: &mut [u8], later: &[u8]) {
        merge::<O>(cast_slice_mut(partials), cast_slice(later));
    }

    fn finish(&self, partials: &[u8], results: &mut [u8]) -> bool {
        finish(*self, cast_slice(partials), cast_slice_mut(results))
    }
}

#[multiversioned]
fn fold<O: Op>(op: O, mut rows: [&[O::In]; FAN], partials: &mut [O::Partial]) {
    let width = partials.len();
    for row in &mut rows {
        *row = &row[..width];
    }
    for lane in 0..width {
        let mut items = [rows[0][lane]; FAN];
        for (item, row) in items.iter_mut().zip(rows) {
            *item = row[lane];
        }
        partials[lane] = op.fold(items);
    }
}

#[multiversioned]
fn reduce_tuples<O: Op, const LEN: usize>(op: O, items: &[O::In], results: &mut [O::Out]) -> bool {
    let (mut all_fit, neutral) = (true, op.lift(op.neutral()));
    for (result, &tuple) in results.iter_mut().zip(items.as_chunks::<LEN>().0) {
        let mut terms = [neutral; *TUPLES.end()];
        for (term, item) in terms.iter_mut().zip(tuple) {
            *term = op.lift(item);
        }
        let fits;
        (*result, fits) = op.lower(fold_halves(terms, O::combine));
        all_fit &= fits;
    }
    all_fit
}

#[multiversioned]
fn merge<O: Op>(partials: &mut [O::Partial], later: &[O::Partial]) {
    for (partial, &later) in partials.iter_mut().zip(later) {
        *partial = O::combine(*partial, later);
    }
}

#[multiversioned]
fn finish<O: Op>(op: O, partials: &[O::Partial], results: &mut [O::Out]) -> bool {
    let mut all_fit = true;
    for (result, &partial) in results.iter_mut().zip(partials) {
        let fits;
        (*result, fits) = op.lower(partial);
        all_fit &= fits;
    }
    all_fit
}
