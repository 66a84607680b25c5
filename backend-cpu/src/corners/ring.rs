//! The latest rows of products, which are those under the box.

use isokern_core::Result;
use isokern_host::{Pool, Scratch};

use super::edge::mirror;
use super::sum::Sum;

/// Enough rows for a window that extends `reach` rows each way.
pub(super) struct Ring<S: Sum> {
    rows: Scratch<S>,
    pitch: usize,
    reach: usize,
    /// The image's height.
    height: usize,
    /// The row to add next, and where it will start.
    next: usize,
    head: usize,
    /// Where each row of the latest window starts.
    starts: Vec<usize>,
}

impl<S: Sum> Ring<S> {
    pub(super) fn new(pool: &Pool, reach: usize, height: usize, pitch: usize) -> Result<Self> {
        let slots = height.min(2 * reach + 1);
        Ok(Self {
            rows: pool.scratch(slots * pitch)?,
            pitch,
            reach,
            height,
            next: 0,
            head: 0,
            starts: vec![0; 2 * reach + 1],
        })
    }

    /// Empties the ring, ready for the window around row `y`.
    pub(super) fn restart(&mut self, y: usize) {
        self.next = y.saturating_sub(self.reach);
    }

    /// The next row that the window around row `y` lacks.
    #[inline]
    pub(super) fn lacking(&self, y: usize) -> Option<usize> {
        (self.next < self.height.min(y + self.reach + 1)).then_some(self.next)
    }

    /// The place for that row, which was the oldest one's.
    #[inline]
    pub(super) fn push(&mut self) -> &mut [S] {
        let row = self.head..self.head + self.pitch;
        self.head = if row.end == self.rows.len() {
            0
        } else {
            row.end
        };
        self.next += 1;
        &mut self.rows[row]
    }

    /// The ring, and where each row of the window around row `y` starts in it.
    #[inline]
    pub(super) fn window(&mut self, y: usize) -> (&[S], &[usize]) {
        let rows = &*self.rows;
        for (at, start) in (y..).zip(&mut self.starts) {
            let back = (self.next - mirror(at, self.reach, self.height)) * self.pitch;
            *start = if back > self.head {
                self.head + rows.len() - back
            } else {
                self.head - back
            };
        }
        (rows, &self.starts)
    }
}
