//! Lifts along one row of a window, with its even and odd samples kept apart so that every step is
//! a vector loop.

use std::mem::replace;
use std::ops::Range;

use isokern_core::dwt::Parity;

use super::sample::{LANES, Lanes, Sample};
use super::tile::Line;
use super::traffic::ReadAhead;

/// The length in scratch of a row of `len` samples, with which no loop has a scalar tail.
#[inline(always)]
pub(super) fn padded(len: usize) -> usize {
    len.next_multiple_of(2 * LANES)
}

pub(super) struct Halves<'a, T: Sample> {
    line: Line<'a, T>,
    /// Samples 0, 2, 4… of the window, and samples 1, 3, 5….
    halves: [Half<'a, T>; 2],
    /// The parity of sample 0.
    first: Parity,
    /// Whether the window ends where the level does. Otherwise its end needs no mirror.
    reaches_end: bool,
}

struct Half<'a, T> {
    /// The samples, their padding, and one spare run of lanes.
    lanes: &'a mut [Lanes<T>],
    len: usize,
}

impl<'a, T: Sample> Halves<'a, T> {
    /// The memory needed for a window of `len` samples.
    pub(super) fn memory(len: usize) -> usize {
        padded(len) + 2 * LANES
    }

    #[inline(always)]
    pub(super) fn new(line: Line<'a, T>, window: Range<usize>, memory: &'a mut [T]) -> Self {
        let len = window.len();
        let lanes = memory[..Self::memory(len)].as_chunks_mut().0;
        let (first, second) = lanes.split_at_mut(lanes.len() / 2);
        Self {
            line,
            halves: [(first, len.div_ceil(2)), (second, len / 2)]
                .map(|(lanes, len)| Half { lanes, len }),
            first: line.extent.parity(window.start),
            reaches_end: window.end == line.extent.len,
        }
    }

    /// Takes a [`padded`] row apart, and scales it.
    #[inline(always)]
    pub(super) fn split(&mut self, row: &[T], gain: T::Gain) {
        let [first, second] = &mut self.halves;
        let pairs = first.samples().iter_mut().zip(second.samples());
        for ((first, second), [a, b]) in pairs.zip(row.as_chunks().0) {
            (*first, *second) = (a.scale(gain), b.scale(gain));
        }
    }

    /// Puts a [`padded`] row together, and scales it.
    #[inline(always)]
    pub(super) fn merge(&mut self, row: &mut [T], gain: T::Gain) {
        let [first, second] = &mut self.halves;
        let pairs = first.samples().iter().zip(second.samples());
        for ((first, second), pair) in pairs.zip(row.as_chunks_mut().0) {
            *pair = [first.scale(gain), second.scale(gain)];
        }
    }

    /// The window's samples of a parity, and their padding.
    #[inline(always)]
    pub(super) fn band(&mut self, parity: Parity) -> &mut [T] {
        self.halves[usize::from(parity != self.first)].samples()
    }

    /// Runs every step. Neighbours are shifted in registers, since unaligned loads cost double.
    #[inline(always)]
    pub(super) fn lift(&mut self, ahead: &mut ReadAhead) {
        let [first, second] = &mut self.halves;
        for step in self.line.steps {
            ahead.advance();
            if step.target == self.first {
                let (samples, others) = first.facing(second, self.reaches_end);
                let mut before = [others[0][0]; LANES];
                let neighbours = others.iter().map(|&after| {
                    [
                        straddle(replace(&mut before, after), after, LANES - 1),
                        after,
                    ]
                });
                T::lift(samples, neighbours, step.update);
            } else {
                let (samples, others) = second.facing(first, self.reaches_end);
                let mut before = others[0];
                let neighbours = others[1..].iter().map(|&next| {
                    let before = replace(&mut before, next);
                    [before, straddle(before, next, 1)]
                });
                T::lift(samples, neighbours, step.update);
            }
        }
    }
}

impl<T: Copy> Half<'_, T> {
    #[inline(always)]
    fn samples(&mut self) -> &mut [T] {
        self.lanes.as_flattened_mut()
    }

    /// The samples that a step updates, and those of the other half, mirrored at the end if asked.
    #[inline(always)]
    fn facing<'s>(
        &'s mut self,
        other: &'s mut Self,
        mirror: bool,
    ) -> (&'s mut [Lanes<T>], &'s [Lanes<T>]) {
        if mirror {
            let end = other.len;
            other.samples()[end] = other.samples()[end - 1];
        }
        let spare = self.lanes.len() - 1;
        (&mut self.lanes[..spare], other.lanes)
    }
}

/// The lanes that begin `skip` lanes into `first`, and run on into `second`.
#[inline(always)]
fn straddle<T: Copy>(first: Lanes<T>, second: Lanes<T>, skip: usize) -> Lanes<T> {
    let mut lanes = first;
    for (from, lane) in (skip..).zip(&mut lanes) {
        *lane = if from < LANES {
            first[from]
        } else {
            second[from - LANES]
        };
    }
    lanes
}
