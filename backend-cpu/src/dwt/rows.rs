//! Lifts along one row of a window, with its even and odd samples kept apart so that every step is
//! a plain vector loop.

use std::ops::Range;

use isokern_core::dwt::{Extent, Parity};

use super::sample::Sample;
use super::tile::{Line, ReadAhead};

/// Rows in scratch are padded to a multiple of this many pairs, so that no loop has a scalar tail.
const LANES: usize = 16;

/// The length in scratch of a row of `len` samples.
#[inline(always)]
pub(super) fn padded(len: usize) -> usize {
    len.next_multiple_of(2 * LANES)
}

pub(super) struct Halves<'a, T: Sample> {
    line: Line<'a, T>,
    window: Range<usize>,
    /// The window as a line of its own.
    own: Extent,
    /// Samples 0, 2, 4… and 1, 3, 5… of the window, each between margins of `LANES`.
    halves: [&'a mut [T]; 2],
}

impl<'a, T: Sample> Halves<'a, T> {
    /// The memory needed for a window of `len` samples.
    pub(super) fn memory(len: usize) -> usize {
        padded(len) + 4 * LANES
    }

    #[inline(always)]
    pub(super) fn new(line: Line<'a, T>, window: Range<usize>, memory: &'a mut [T]) -> Self {
        let own = Extent {
            origin: line.extent.parity(window.start) as u64,
            len: window.len(),
        };
        let half = Self::memory(window.len()) / 2;
        let (first, second) = memory[..2 * half].split_at_mut(half);
        Self {
            line,
            window,
            own,
            halves: [first, second],
        }
    }

    /// Takes a [`padded`] row apart, and scales it.
    #[inline(always)]
    pub(super) fn split(&mut self, row: &[T], gain: T::Gain) {
        let [first, second] = &mut self.halves;
        let pairs = first[LANES..].iter_mut().zip(&mut second[LANES..]);
        for ((first, second), [a, b]) in pairs.zip(row.as_chunks().0) {
            (*first, *second) = (a.scale(gain), b.scale(gain));
        }
    }

    /// Puts a [`padded`] row together, and scales it.
    #[inline(always)]
    pub(super) fn merge(&self, row: &mut [T], gain: T::Gain) {
        let [first, second] = &self.halves;
        let pairs = first[LANES..].iter().zip(&second[LANES..]);
        for ((first, second), pair) in pairs.zip(row.as_chunks_mut().0) {
            *pair = [first.scale(gain), second.scale(gain)];
        }
    }

    /// Which samples of the level's band of a parity the window holds.
    #[inline(always)]
    pub(super) fn held(&self, parity: Parity) -> Range<usize> {
        self.line.extent.in_band(parity, self.window.clone())
    }

    /// The samples that are [`held`](Self::held).
    #[inline(always)]
    pub(super) fn band(&mut self, parity: Parity) -> &mut [T] {
        let len = self.own.count(parity, self.own.len);
        &mut self.halves[usize::from(parity != self.own.parity(0))][LANES..][..len]
    }

    /// Runs every step.
    #[inline(always)]
    pub(super) fn lift(&mut self, ahead: &mut ReadAhead) {
        let [first, second] = &mut self.halves;
        let pairs = padded(self.own.len) / 2;
        for step in self.line.steps {
            let (samples, others, before) = if step.target == self.own.parity(0) {
                (&mut **first, &mut **second, LANES - 1)
            } else {
                (&mut **second, &mut **first, LANES)
            };
            // Inside the image, a window's ends are thrown away and need no mirror.
            if self.window.start == 0 {
                others[LANES - 1] = others[LANES];
            }
            if self.window.end == self.line.extent.len {
                let end = LANES + self.own.count(!step.target, self.own.len);
                others[end] = others[end - 1];
            }
            ahead.advance();
            let samples = &mut samples[LANES..][..pairs];
            T::lift(
                samples,
                &others[before..],
                &others[before + 1..],
                step.update,
            );
        }
    }
}
