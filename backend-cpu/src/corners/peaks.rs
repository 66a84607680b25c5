//! The test against a pixel's neighbours, and the list in which threads pool what passes it.
//!
//! Pixels come here as bits, set where they are above the threshold. Most words of 64 have none, and
//! their neighbours are never read.

use std::sync::{Mutex, PoisonError};

use isokern_core::Result;
use isokern_core::corners::Score;
use isokern_host::{Pool, Scratch, lock, multiversioned};

use crate::threshold::{WORD, mark_word};

/// A thread hands in its candidates once it has this many, so that it seldom takes the lock.
const HAND_IN: usize = 2048;

/// The peaks listed at a time: enough for most words, so that their number seldom decides a branch.
const BATCH: usize = 4;

/// The most pixels in a [`MarkedRow`].
pub(super) const ROW_PIXELS: usize = 2048;

/// The candidates of every thread, in no order.
pub(super) struct CandidateList<'a, T: Score> {
    pool: &'a Pool,
    pixels: usize,
    /// The candidates, and how many there are.
    list: Mutex<(Scratch<T::Candidate>, usize)>,
}

impl<'a, T: Score> CandidateList<'a, T> {
    /// Only on a plateau can two neighbours both be peaks, so a quarter of the pixels is room enough
    /// for most maps. Pages of the list that are never written cost nothing.
    pub(super) fn new(pool: &'a Pool, pixels: usize) -> Result<Self> {
        Ok(Self {
            pool,
            pixels,
            list: Mutex::new((pool.scratch(pixels / 4)?, 0)),
        })
    }

    fn append(&self, candidates: &[T::Candidate]) -> Result<()> {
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

    pub(super) fn as_mut_slice(&mut self) -> &mut [T::Candidate] {
        let (list, len) = self.list.get_mut().unwrap_or_else(PoisonError::into_inner);
        &mut list[..*len]
    }
}

/// A run of pixels to search.
pub(super) struct MarkedRow<'a, T> {
    /// Its row between those above and below, each from the column before the first pixel. They may
    /// go on past the last one's neighbour, which spares a scalar tail.
    pub rows: [&'a [T]; 3],
    /// A bit for each pixel, set if it would be a peak but for its neighbours.
    pub marks: &'a [u64],
    /// The index of the first pixel.
    pub index: usize,
    /// Neighbours above the first, or equal to the second, are not valid and hide no peak.
    pub not_valid: (Option<T>, Option<T>),
}

/// One thread's search for peaks.
pub(super) struct Finder<'a, T: Score> {
    found: &'a CandidateList<'a, T>,
    pending: Scratch<T::Candidate>,
    len: usize,
}

impl<'a, T: Score> Finder<'a, T> {
    pub(super) fn new(found: &'a CandidateList<'a, T>) -> Result<Self> {
        Ok(Self {
            found,
            pending: found.pool.scratch(HAND_IN + ROW_PIXELS + BATCH)?,
            len: 0,
        })
    }

    /// Collects the peaks of a line.
    pub(super) fn search(&mut self, line: &MarkedRow<'_, T>) -> Result<()> {
        self.len += collect_peaks(line, &mut self.pending[self.len..]);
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

/// Clears the marks of the pixels where `mask` is zero.
#[multiversioned]
pub(super) fn apply_mask(mask: &[u8], marks: &mut [u64]) {
    let (whole, rest) = mask.as_chunks::<WORD>();
    for (marks, mask) in marks.iter_mut().zip(whole) {
        *marks &= mark_word(WORD, |x| mask[x] != 0);
    }
    if let Some(marks) = marks.get_mut(whole.len()) {
        *marks &= mark_word(rest.len(), |x| rest[x] != 0);
    }
}

/// Tests every word before it lists any peak, so that no vector waits behind a mispredicted branch.
#[multiversioned]
fn collect_peaks<T: Score>(line: &MarkedRow<'_, T>, to: &mut [T::Candidate]) -> usize {
    let [above, row, below] = line.rows;
    let (mut peaks, mut with_peaks) = ([0; ROW_PIXELS / WORD], 0);
    for word in set_bits(nonzero_words(line.marks)) {
        let first = word * WORD;
        let rows = [&above[first..], &row[first..], &below[first..]];
        let highest = match (line.not_valid, rows[1].len() - 2) {
            ((None, None), WORD..) => mark_highest(rows, WORD, |_| true),
            ((Some(most), None), WORD..) => mark_highest(rows, WORD, |value| value <= most),
            ((most, no_data), len) => mark_highest(rows, len.min(WORD), |value| {
                most.is_none_or(|most| value <= most) & (Some(value) != no_data)
            }),
        };
        peaks[word] = line.marks[word] & highest;
        with_peaks |= u64::from(peaks[word] != 0) << word;
    }
    let mut count = 0;
    for word in set_bits(with_peaks) {
        let (mut bits, first) = (peaks[word], word * WORD);
        let end = count + bits.count_ones() as usize;
        // A whole batch is written even if it has fewer peaks. The next word overwrites the excess.
        while count < end {
            for to in &mut to[count..][..BATCH] {
                let x = (first + bits.trailing_zeros() as usize).min(row.len() - 2);
                *to = row[x + 1].candidate(line.index + x);
                bits &= bits.wrapping_sub(1);
            }
            count += BATCH;
        }
        count = end;
    }
    count
}

/// A bit for each of `len` pixels, from the second column on, set if no valid neighbour is greater.
#[inline(always)]
fn mark_highest<T: Score>(rows: [&[T]; 3], len: usize, is_valid: impl Fn(T) -> bool) -> u64 {
    let (above, row, below) = (
        &rows[0][..len + 2],
        &rows[1][..len + 2],
        &rows[2][..len + 2],
    );
    mark_word(
        len,
        #[inline(always)]
        |x| {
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
                most = if (neighbour > most) & is_valid(neighbour) {
                    neighbour
                } else {
                    most
                };
            }
            value == most
        },
    )
}

/// A bit for each of up to 64 words, set if it is not zero.
#[inline(always)]
pub(super) fn nonzero_words(words: &[u64]) -> u64 {
    (words.iter().rev()).fold(0, |bits, &word| bits << 1 | u64::from(word != 0))
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub(super) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
