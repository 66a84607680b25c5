//! Lifts down the columns of a window, whose rows pass through a ring.
//!
//! When row `y` enters, step 0 runs on row `y − 1`, step 1 on row `y − 2`, and so on: each finds
//! its neighbours just as the earlier steps left them. So a row is finished as many turns after it
//! entered as there are steps, and the ring needs only two rows more than that.

use std::mem::take;
use std::ops::Range;

use isokern_core::dwt::MAX_STEPS;

use super::sample::Sample;
use super::tile::Line;
use super::traffic::ReadAhead;

pub(super) struct Ring<'a, T: Sample> {
    line: Line<'a, T>,
    window: Range<usize>,
    rows: [&'a mut [T]; MAX_STEPS + 2],
    newest: usize,
}

impl<'a, T: Sample> Ring<'a, T> {
    /// The number of rows in the ring.
    pub(super) fn depth(line: Line<'_, T>) -> usize {
        line.steps.len() + 2
    }

    /// Lifts the rows in `window`, kept in `memory`, which holds [`depth`](Self::depth) of them.
    #[inline(always)]
    pub(super) fn new(line: Line<'a, T>, window: Range<usize>, memory: &'a mut [T]) -> Self {
        let mut rows = memory.chunks_exact_mut(memory.len() / Self::depth(line));
        Self {
            line,
            window,
            rows: std::array::from_fn(|_| rows.next().unwrap_or_default()),
            newest: 0,
        }
    }

    /// The turns that bring every row in and out. A row enters on the turn of its own number.
    #[inline(always)]
    pub(super) fn turns(&self) -> Range<usize> {
        self.window.start..self.window.end + self.line.steps.len()
    }

    /// Starts a turn, and gives the place for the row that enters, if one is left.
    #[inline(always)]
    pub(super) fn enter(&mut self, turn: usize) -> Option<&mut [T]> {
        self.newest = self.slot(Self::depth(self.line) - 1);
        (turn < self.window.end).then_some(self.rows[self.newest])
    }

    /// The number of the row that a turn finishes, if it is one of `wanted`.
    #[inline(always)]
    pub(super) fn finishes(&self, turn: usize, wanted: &Range<usize>) -> Option<usize> {
        Some(turn.wrapping_sub(self.line.steps.len())).filter(|row| wanted.contains(row))
    }

    /// Runs a turn's steps, and gives the row that it [`finishes`](Self::finishes).
    #[inline(always)]
    pub(super) fn lift(&mut self, turn: usize, ahead: &mut ReadAhead) -> &[T] {
        for (age, step) in (1..).zip(self.line.steps) {
            let y = turn.wrapping_sub(age);
            if !self.window.contains(&y) || self.line.extent.parity(y) != step.target {
                continue;
            }
            let above = if y == self.window.start {
                age - 1
            } else {
                age + 1
            };
            let below = if y + 1 == self.window.end {
                age + 1
            } else {
                age - 1
            };
            let [above, middle, below] = [self.slot(above), self.slot(age), self.slot(below)];
            let row = take(&mut self.rows[middle]);
            ahead.advance();
            let [above, below] = [above, below].map(|slot| self.rows[slot].as_chunks().0);
            let neighbours = above
                .iter()
                .zip(below)
                .map(|(&above, &below)| [above, below]);
            T::lift(row.as_chunks_mut().0, neighbours, step.update);
            self.rows[middle] = row;
        }
        self.rows[self.slot(self.line.steps.len())]
    }

    /// Where the row is that entered `age` turns ago.
    #[inline(always)]
    fn slot(&self, age: usize) -> usize {
        let slot = self.newest + age;
        slot.checked_sub(Self::depth(self.line)).unwrap_or(slot)
    }
}
