//! The rows of a strip, as a kernel walks and prefetches them.

use std::ops::Range;

use bytemuck::{Pod, cast_slice};
use isokern_host::Cache;

use super::MAX_WIDTH;

/// The lanes of a [piece](Rows::pieces): a cache line of 32-bit elements. Wider ones prefetch in bursts.
pub(in crate::reduce) const PIECE: usize = 16;

/// The mask of a row in which everything is included.
static INCLUDED: [u8; MAX_WIDTH] = [1; MAX_WIDTH];

/// Some rows of a strip, as bytes. The last row may be shorter than the others.
#[derive(Clone, Copy)]
pub(in crate::reduce) struct Rows<'a> {
    pub(super) items: &'a [u8],
    /// Absent if everything is included.
    pub(super) flags: Option<&'a [u8]>,
    /// The distances between rows of items and between rows of flags.
    pub(super) pitches: [usize; 2],
    pub(super) item_size: usize,
    /// How many bytes past a row to prefetch into L2, or 0.
    pub(super) ahead: usize,
    /// How many bytes past a [piece](Self::pieces) to prefetch into L1 instead, or 0 unless lanes are short.
    pub(super) near: usize,
    pub(in crate::reduce) width: usize,
}

impl<'a> Rows<'a> {
    /// Each row's items and mask.
    #[inline(always)]
    pub(in crate::reduce) fn iter<T: Pod>(self) -> impl Iterator<Item = (&'a [T], &'a [u8])> {
        let rows = cast_slice::<u8, T>(self.items).chunks(self.pitches[0]);
        rows.enumerate().map(
            #[inline(always)]
            move |(index, row)| {
                let row = &row[..row.len().min(self.width)];
                self.prefetch_ahead_of([row]);
                let flags =
                    (self.flags).map_or(&INCLUDED[..], |all| &all[index * self.pitches[1]..]);
                (row, &flags[..row.len()])
            },
        )
    }

    /// All the items and the mask, of rows that were read as dense.
    pub(in crate::reduce) fn as_slices(self) -> (&'a [u8], Option<&'a [u8]>) {
        debug_assert_eq!(self.pitches, [self.width; 2]);
        (self.items, self.flags)
    }

    #[inline(always)]
    pub(in crate::reduce) fn prefetch_ahead_of<T, const N: usize>(self, rows: [&[T]; N]) {
        if self.ahead == 0 {
            return;
        }
        for row in rows {
            Cache::L2.prefetch(row, self.ahead);
        }
    }

    /// The items and the mask of `N` columns from `start` on, in each row. All rows must be whole.
    ///
    /// A kernel that goes down such pieces keeps its sums in registers. It also reads the frames of a
    /// series a few cache lines at a time and side by side, which memory delivers at its full speed.
    #[inline(always)]
    pub(in crate::reduce) fn pieces<T: Pod, const N: usize>(
        self,
        start: usize,
    ) -> impl Iterator<Item = (&'a [T; N], Option<&'a [u8; N]>)> {
        const WHOLE: &str = "the rows have these columns";
        let rows = cast_slice::<u8, T>(self.items)[start..].chunks(self.pitches[0]);
        rows.enumerate().map(
            #[inline(always)]
            move |(index, row)| {
                let items = row.first_chunk().expect(WHOLE);
                match self.near {
                    0 => self.prefetch_ahead_of([items]),
                    near => Cache::L1.prefetch(items, near),
                }
                let flags = self
                    .flags
                    .map(|all| &all[index * self.pitches[1] + start..]);
                (items, flags.map(|flags| flags.first_chunk().expect(WHOLE)))
            },
        )
    }

    /// Where [pieces](Self::pieces) start that cover the rows. The last may overlap the one before.
    /// Returns `None` if the rows are too narrow, or the last is not whole.
    #[inline(always)]
    pub(in crate::reduce) fn piece_starts(self) -> Option<impl Iterator<Item = usize>> {
        let last = self.width.checked_sub(PIECE)?;
        let starts = (0..self.width.div_ceil(PIECE)).map(move |piece| last.min(piece * PIECE));
        (self.whole_len() == self.len()).then_some(starts)
    }

    /// The number of rows that have every column.
    pub(in crate::reduce) fn whole_len(self) -> usize {
        (self.items.len() / self.item_size + self.pitches[0] - self.width) / self.pitches[0]
    }

    /// The number of rows.
    pub(in crate::reduce) fn len(self) -> usize {
        (self.items.len() / self.item_size).div_ceil(self.pitches[0])
    }

    /// The next `N` rows, if they are whole and have no mask. It is for the caller to prefetch.
    #[inline(always)]
    pub(in crate::reduce) fn take_plain<T: Pod, const N: usize>(&mut self) -> Option<[&'a [T]; N]> {
        let (items, pitch) = (cast_slice::<u8, T>(self.items), self.pitches[0]);
        if self.flags.is_some() || items.len() < (N - 1) * pitch + self.width {
            return None;
        }
        let mut rows = [&items[..0]; N];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = &items[index * pitch..][..self.width];
        }
        self.items = self
            .items
            .get(N * pitch * size_of::<T>()..)
            .unwrap_or(&self.items[..0]);
        Some(rows)
    }

    /// Some of the rows, which are known to be in cache.
    pub(in crate::reduce) fn slice(self, rows: Range<usize>) -> Self {
        let from = self.every(1, rows.start);
        let bytes = ((rows.len() - 1) * self.pitches[0] + self.width) * self.item_size;
        Self {
            items: &from.items[..bytes],
            ahead: 0,
            near: 0,
            ..from
        }
    }

    /// Up to `count` rows from the start, and the rest.
    pub(in crate::reduce) fn split_at(self, count: usize) -> (Self, Self) {
        let bytes = (count * self.pitches[0] * self.item_size).min(self.items.len());
        let (items, rest) = self.items.split_at(bytes);
        let rest = match rest {
            [] => Self {
                items: rest,
                ..self
            },
            _ => self.every(1, count),
        };
        (Self { items, ..self }, rest)
    }

    /// Some of the columns.
    pub(in crate::reduce) fn columns(self, columns: Range<usize>) -> Self {
        Self {
            items: &self.items[columns.start * self.item_size..],
            flags: self.flags.map(|flags| &flags[columns.start..]),
            width: columns.len(),
            ..self
        }
    }

    /// Makes each `count` rows one, if no gaps lie between them.
    pub(in crate::reduce) fn joined(self, count: usize) -> Option<Self> {
        let width = self.width * count;
        (self.pitches == [self.width; 2] && width <= MAX_WIDTH).then_some(Self {
            pitches: [width; 2],
            width,
            ..self
        })
    }

    /// Row `first` and every `step`-th after it.
    pub(in crate::reduce) fn every(self, step: usize, first: usize) -> Self {
        Self {
            items: &self.items[first * self.pitches[0] * self.item_size..],
            flags: self.flags.map(|flags| &flags[first * self.pitches[1]..]),
            pitches: self.pitches.map(|pitch| pitch * step),
            ..self
        }
    }
}
