//! The peak test, and the list in which threads pool what passes it.

use std::sync::{Mutex, PoisonError};

use isokern_core::corners::{Candidate, Score};
use isokern_core::{Pool, Result, Scratch};
use isokern_host::{lock, multiversioned};
use wide::u8x16;

use super::TILE_COLUMNS;
use super::kernels::LANES;

/// The flags that are gathered into one word, to be visited bit by bit.
const WORD: usize = u64::BITS as usize;

/// A thread hands in its candidates once it has this many, so that it seldom takes the lock.
const HAND_IN: usize = 2048;

/// The candidates of every thread, in no order.
pub(super) struct Found<'a> {
    pool: &'a Pool,
    pixels: usize,
    /// The candidates, and how many there are.
    list: Mutex<(Scratch<Candidate>, usize)>,
}

impl<'a> Found<'a> {
    /// Only on a plateau can two neighbours both be peaks, so a quarter of the pixels is room enough
    /// for most maps. Pages of the list that are never written cost nothing.
    pub(super) fn new(pool: &'a Pool, pixels: usize) -> Result<Self> {
        Ok(Self {
            pool,
            pixels,
            list: Mutex::new((pool.scratch(pixels / 4)?, 0)),
        })
    }

    fn append(&self, candidates: &[Candidate]) -> Result<()> {
        let (list, len) = &mut *lock(&self.list);
        if *len + candidates.len() > list.len() {
            let mut longest = self.pool.scratch(self.pixels)?;
            longest[..*len].copy_from_slice(&list[..*len]);
            *list = longest;
        }
        list[*len..][..candidates.len()].copy_from_slice(candidates);
        *len += candidates.len();
        Ok(())
    }

    pub(super) fn as_mut_slice(&mut self) -> &mut [Candidate] {
        let (list, len) = self.list.get_mut().unwrap_or_else(PoisonError::into_inner);
        &mut list[..*len]
    }
}

/// A row of a tile, in which all but the first and last column are searched.
pub(super) struct Line<'a, T> {
    /// The row, between those above and below. They may go on past the tile, which spares a scalar tail.
    pub rows: [&'a [T]; 3],
    pub len: usize,
    pub mask: Option<&'a [u8]>,
    /// The index of the row's first pixel.
    pub index: usize,
}

/// One thread's search for peaks.
pub(super) struct Finder<'a> {
    found: &'a Found<'a>,
    pending: Scratch<Candidate>,
    len: usize,
}

impl<'a> Finder<'a> {
    pub(super) fn new(found: &'a Found<'a>) -> Result<Self> {
        Ok(Self {
            found,
            pending: found.pool.scratch(HAND_IN + TILE_COLUMNS)?,
            len: 0,
        })
    }

    /// Collects the peaks of a line.
    pub(super) fn search<T: Score>(&mut self, line: &Line<'_, T>, threshold: T) -> Result<()> {
        self.len += collect_peaks(line, threshold, &mut self.pending[self.len..]);
        if self.len >= HAND_IN {
            self.hand_in()
        } else {
            Ok(())
        }
    }

    /// Moves what has been collected to the common list.
    pub(super) fn hand_in(&mut self) -> Result<()> {
        self.found
            .append(&self.pending[..std::mem::take(&mut self.len)])
    }
}

#[multiversioned]
fn collect_peaks<T: Score>(line: &Line<'_, T>, threshold: T, to: &mut [Candidate]) -> usize {
    let Line {
        rows,
        len,
        mask,
        index,
    } = *line;
    let mut flags = [0; TILE_COLUMNS.next_multiple_of(WORD)];
    let inner = len - 2;
    flag_peaks(
        rows,
        threshold,
        &mut flags[..inner.next_multiple_of(LANES).min(rows[1].len() - 2)],
    );
    for (flag, &wanted) in flags
        .iter_mut()
        .zip(mask.map_or(&[][..], |mask| &mask[1..]))
    {
        *flag = if wanted == 0 { 0 } else { *flag };
    }
    let mut count = 0;
    for (first, flags) in (0..inner).step_by(WORD).zip(flags.as_chunks().0) {
        let mut bits = to_bits(flags) & u64::MAX >> WORD.saturating_sub(inner - first);
        while bits != 0 {
            let x = 1 + first + bits.trailing_zeros() as usize;
            to[count] = Candidate::new(rows[1][x], index + x);
            count += 1;
            bits &= bits - 1;
        }
    }
    count
}

/// Sets to all ones the flag of each peak, from the second column on.
#[inline(always)]
fn flag_peaks<T: Score>([above, row, below]: [&[T]; 3], threshold: T, flags: &mut [u8]) {
    let len = flags.len() + 2;
    let (above, row, below) = (&above[..len], &row[..len], &below[..len]);
    for x in 0..flags.len() {
        let value = row[x + 1];
        let neighbours = [
            above[x],
            above[x + 1],
            above[x + 2],
            row[x],
            row[x + 2],
            below[x],
            below[x + 1],
            below[x + 2],
        ];
        let mut most = value;
        for neighbour in neighbours {
            most = if neighbour > most { neighbour } else { most };
        }
        flags[x] = if (value > threshold) & (value == most) {
            u8::MAX
        } else {
            0
        };
    }
}

#[inline(always)]
fn to_bits(flags: &[u8; WORD]) -> u64 {
    let quarters = flags.as_chunks().0.iter().rev();
    quarters.fold(0, |bits, &flags| {
        bits << 16 | u64::from(u8x16::from_array(flags).to_bitmask())
    })
}

/// The bits of the largest response in the mask, or of 0 if none is positive. Positive floats order
/// like their bits, and a maximum of `i32` vectorises where one of `f32` or `u32` does not.
#[multiversioned]
pub(super) fn largest_bits(row: &[f32], mask: Option<&[u8]>) -> u32 {
    let bits = |value: f32, wanted: bool| {
        if wanted & (value > 0.0) {
            value.to_bits().cast_signed()
        } else {
            0
        }
    };
    let largest = match mask {
        Some(mask) => row
            .iter()
            .zip(mask)
            .map(|(&value, &wanted)| bits(value, wanted != 0))
            .fold(0, i32::max),
        None => row.iter().map(|&value| bits(value, true)).fold(0, i32::max),
    };
    largest.cast_unsigned()
}
