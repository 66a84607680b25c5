//! The test against a pixel's neighbours, and the list in which threads pool what passes it.
//!
//! Pixels come here as bits, set where they are above the threshold. Most spans have none, and
//! their neighbours are never read.

use std::sync::{Mutex, PoisonError};

use isokern_core::Result;
use isokern_core::corners::Score;
use isokern_host::{Pool, Scratch, lock, multiversioned};

use super::spans::{SPAN, set_bits};
use crate::threshold::{WORD, mark_word};

/// A thread hands in its candidates once it has this many, so that it seldom takes the lock.
const HAND_IN: usize = 2048;

/// The peaks listed at a time: enough for most words, so that their number seldom decides a branch.
const BATCH: usize = 4;

/// The most pixels in a [`MarkedRow`].
pub(super) const ROW_PIXELS: usize = u64::BITS as usize * SPAN;

/// The first span of each word.
const FIRST_SPANS: u64 = 0x1111_1111_1111_1111;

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
    pub marks: &'a [u16],
    /// The spans whose marks count.
    pub spans: u64,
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

/// Cuts words of marks into those of spans, and returns the spans that have any.
pub(super) fn into_spans(words: &[u64], marks: &mut [u16; ROW_PIXELS / SPAN]) -> u64 {
    let mut spans = 0;
    for (word, &bits) in words.iter().enumerate().filter(|(_, bits)| **bits != 0) {
        for part in 0..WORD / SPAN {
            let (span, bits) = (word * WORD / SPAN + part, (bits >> (part * SPAN)) as u16);
            marks[span] = bits;
            spans |= u64::from(bits != 0) << span;
        }
    }
    spans
}

/// Tests every span before it lists any peak, so that no vector waits behind a mispredicted branch.
#[multiversioned]
fn collect_peaks<T: Score>(line: &MarkedRow<'_, T>, to: &mut [T::Candidate]) -> usize {
    let (row, mut peaks) = (line.rows[1], [0; ROW_PIXELS / SPAN]);
    let with_peaks = match line.not_valid {
        (None, None) => keep_highest(line, &mut peaks, |_| true),
        (Some(most), None) => keep_highest(line, &mut peaks, |value| value <= most),
        (most, no_data) => keep_highest(line, &mut peaks, |value| {
            most.is_none_or(|most| value <= most) & (Some(value) != no_data)
        }),
    };
    let mut count = 0;
    let with_peaks =
        (with_peaks | with_peaks >> 1 | with_peaks >> 2 | with_peaks >> 3) & FIRST_SPANS;
    for span in set_bits(with_peaks) {
        let spans = peaks.as_chunks::<{ WORD / SPAN }>().0[span / (WORD / SPAN)];
        let mut bits = (spans.iter().rev()).fold(0, |bits, &span| bits << SPAN | u64::from(span));
        let first = span * SPAN;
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

/// Gives `peaks` the marks that no valid neighbour hides, and returns the spans that have any.
#[inline(always)]
fn keep_highest<T: Score>(
    line: &MarkedRow<'_, T>,
    peaks: &mut [u16; ROW_PIXELS / SPAN],
    is_valid: impl Fn(T) -> bool + Copy,
) -> u64 {
    let len = line.rows[1].len();
    let [above, row, below] = [&line.rows[0][..len], line.rows[1], &line.rows[2][..len]];
    let mut with_peaks = 0;
    for span in set_bits(line.spans) {
        let (first, end) = (span * SPAN, span * SPAN + SPAN + 2);
        let highest = match end <= len {
            true => mark_highest(
                [&above[first..end], &row[first..end], &below[first..end]],
                SPAN,
                is_valid,
            ),
            false => mark_highest(
                [&above[first..], &row[first..], &below[first..]],
                len - first - 2,
                is_valid,
            ),
        };
        peaks[span] = line.marks[span] & highest as u16;
        with_peaks |= u64::from(peaks[span] != 0) << span;
    }
    with_peaks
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
            let raise = |most: T, neighbour: T| match (neighbour > most) & is_valid(neighbour) {
                true => neighbour,
                false => most,
            };
            // Each row has its own chain of comparisons, so that they overlap.
            let upper = raise(raise(raise(value, above[x]), above[x + 1]), above[x + 2]);
            let lower = raise(raise(raise(value, below[x]), below[x + 1]), below[x + 2]);
            let beside = raise(raise(value, row[x]), row[x + 2]);
            value == raise(raise(beside, upper), lower)
        },
    )
}
