//! How sparsify cuts a dense array into words of 64 cells, and the words into tasks.

use isokern_core::Rows;
use ndarray::ArrayView2;

use crate::threshold::WORD;

/// The dense bytes in one task: some 15 µs of work, which pays for waking a thread.
pub(super) const TASK_BYTES: usize = 512 << 10;

/// A dense array as lines that are slices: one if it is contiguous and may be `joined`, or else its
/// rows. Each line starts a new word.
pub(super) struct Grid<'a, T> {
    lines: ArrayView2<'a, T>,
    line_words: usize,
}

impl<'a, T> Grid<'a, T> {
    pub(super) const TASK_WORDS: usize = TASK_BYTES / size_of::<T>() / WORD;

    pub(super) fn new(dense: ArrayView2<'a, T>, joined: bool) -> Self {
        let line = dense.into_shape_with_order((1, dense.len())).ok();
        let lines = line.filter(|_| joined).unwrap_or(dense);
        Self {
            lines,
            line_words: lines.ncols().div_ceil(WORD),
        }
    }

    pub(super) fn words(&self) -> usize {
        self.lines.nrows() * self.line_words
    }

    /// The row-major number of a task's first cell; the number of cells for a task past the last.
    pub(super) fn first_cell(&self, task: usize) -> usize {
        let word = (task * Self::TASK_WORDS).min(self.words());
        word / self.line_words * self.lines.ncols() + word % self.line_words * WORD
    }

    /// A task's cells, a slice for each line that it touches, after that line and where in it the
    /// slice starts.
    pub(super) fn runs(&self, task: usize) -> impl Iterator<Item = ((usize, usize), &'a [T])> {
        let (start, end) = (self.first_cell(task), self.first_cell(task + 1));
        let len = self.lines.ncols();
        (start / len..end.div_ceil(len)).map(move |line| {
            let cells = start.saturating_sub(line * len)..len.min(end - line * len);
            ((line, cells.start), &self.lines.row_slice(line)[cells])
        })
    }
}
