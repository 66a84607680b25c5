//! Adds a transposed array of floats in core's tree, without transposing it.
//!
//! The array is a matrix whose columns lie in memory as vectors, with a lane for each row. Adding
//! vectors folds one block of every row at once. The difficulty is that each row's blocks start at
//! other columns. Drawn for blocks of 4, in a matrix 9 wide:
//!
//! ```text
//! column     0 1 2 3 | 4 5 6 7 | 8          term       0 1 2 3    comes from column
//! row 0      a a a a | b b b b | c          block a    0 1 2 3
//! row 1      c c c d | d d d e | e          block d    4 5 6 3
//! row 2      e e f f | f f g g | g          block f    4 5 2 3
//!            window 0  window 1
//! ```
//!
//! The columns are cut into *windows* of a block's length. Term t of the blocks that start in a window
//! is its column t in the rows whose block has started by then, and column t of the next window in
//! the others. That rotates each block's terms, and a fold in halves gives the same sum however they
//! are rotated. Past the last column, a row goes on in the next.

use std::ops::Range;

use isokern_core::reduce::{BLOCK, Columns, Float, Merge, Number, Numeric, Sequence, pairwise};
use isokern_core::{Result, Scratch, with_element};

use super::fold::{self, add};
use crate::Cpu;
use crate::reduce::block::{Block, Real, fold_order};
use crate::reduce::sum::float_sum;
use crate::reduce::tiles::Effort;

/// With fewer rows, a column is too short to pay for finding it.
const LEAST_ROWS: usize = 2 * fold::LANES;

/// The most of a column that a task reads. Memory is slower in shorter pieces.
const PIECE_BYTES: usize = 8 << 10;

/// The most threads that share a task's terms. Each one's sums must be added to the others'.
const MOST_SHARES: usize = 16;

/// The most blocks in a task, whose sums at the lowest levels of the fold stay in L1 or L2.
const TASK_BLOCKS: usize = 8192;

/// The most windows in a task, which reads one more.
const MOST_WINDOWS: usize = 16;

/// The sum, if the input is such a matrix or a stack of them, with rows of at least a block.
pub(in crate::reduce) fn try_sum(cpu: &Cpu, input: Sequence<'_>) -> Option<Result<Number>> {
    let columns = input.transposed()?.columns()?;
    let [_, height, width] = columns.shape();
    if height < LEAST_ROWS || width < BLOCK {
        return None;
    }
    with_element!(input.element(), T in [F16, F32, F64] => Some(sum::<T>(cpu, input, &columns)), else None)
}

fn sum<T: Real>(cpu: &Cpu, input: Sequence<'_>, columns: &Columns<'_>) -> Result<Number> {
    let threads = Effort::Heavy.threads(&cpu.threads, input.as_bytes().len());
    let tasks = Task::all(columns.shape(), size_of::<T>());
    let shares = (threads.count().div_ceil(tasks.len()).next_power_of_two()).min(MOST_SHARES);
    let mut found = (threads.map_in_shares(tasks.len() * shares, |number| {
        let first = fold_order(number % shares, shares);
        tasks[number / shares].block_sums::<T>(cpu, columns, first, shares)
    }))
    .into_iter();

    let [_, height, width] = columns.shape();
    let mut sums = cpu.pool.scratch::<T::Wide>(input.len().div_ceil(BLOCK))?;
    for task in &tasks {
        let BlockSums(found) = pairwise(0..shares, 1, &mut |_| {
            found.next().expect("each share has sums")
        })?;
        for (lane, row) in task.rows.clone().enumerate() {
            let origin = (task.matrix * height + row) * width;
            let blocks = (origin + task.columns.start).div_ceil(BLOCK)
                ..(origin + task.columns.end).div_ceil(BLOCK);
            for (sum, found) in sums[blocks]
                .iter_mut()
                .zip(found[lane..].iter().step_by(task.rows.len()))
            {
                *sum = *found;
            }
        }
    }
    // A matrix's last row has no next one to go on in.
    for end in (height * width..=input.len())
        .step_by(height * width)
        .filter(|end| end % BLOCK != 0)
    {
        let start = end / BLOCK * BLOCK;
        let items = input.read::<T>(start..input.len().min(start + BLOCK))?;
        sums[end / BLOCK] = Numeric::from_number(float_sum(&items, false, &mut Block::new()));
    }
    Ok(add_in_pairs(&mut sums).into())
}

/// The blocks that start in some rows and columns of a matrix.
struct Task {
    matrix: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Task {
    fn all([matrices, height, width]: [usize; 3], item_size: usize) -> Vec<Self> {
        let pieces = (height * item_size).div_ceil(PIECE_BYTES);
        let rows = height.div_ceil(pieces);
        let span = BLOCK * (TASK_BLOCKS / rows).min(MOST_WINDOWS);
        let cut = |len: usize, step| {
            (0..len)
                .step_by(step)
                .map(move |start| start..len.min(start + step))
        };
        let mut tasks = Vec::new();
        for matrix in 0..matrices {
            for rows in
                (0..pieces).map(|piece| piece * height / pieces..(piece + 1) * height / pieces)
            {
                tasks.extend(cut(width, span).map(|columns| Self {
                    matrix,
                    rows: rows.clone(),
                    columns,
                }));
            }
        }
        tasks
    }

    /// Folds term `first` and every `step`-th after it, of each block.
    fn block_sums<T: Real>(
        &self,
        cpu: &Cpu,
        columns: &Columns<'_>,
        first: usize,
        step: usize,
    ) -> Result<BlockSums<T::Wide>> {
        let [_, height, width] = columns.shape();
        let (windows, lanes) = (self.columns.len().div_ceil(BLOCK), self.rows.len());
        let starts: Vec<_> = (self.rows.clone())
            .map(|row| (((self.matrix * height + row) * width).wrapping_neg() % BLOCK) as u32)
            .collect();
        let latest_start = starts.iter().fold(0, |latest, &start| start.max(latest)) as usize;
        let end = (self.columns.start + windows * BLOCK + latest_start).min(width + BLOCK);

        // A block that passes the end of a row goes on in the next. The last row has no next and reads
        // junk, so `sum` adds that block again.
        let past_end = end.saturating_sub(width);
        let mut copies = Vec::new();
        let items: &[T] = bytemuck::cast_slice(columns.memory());
        let mut vectors: Vec<&[T]> = Vec::with_capacity(end - self.columns.start);
        let offsets = columns.offsets(self.matrix, self.columns.start..end.min(width));
        vectors.extend(offsets.map(|offset| &items[offset + self.rows.start..][..lanes]));
        for offset in columns.offsets(self.matrix, 0..past_end) {
            let rest = &items[offset + self.rows.start + 1..];
            if rest.len() < lanes {
                copies = rest.to_vec();
                copies.resize(lanes, T::default());
            }
        }
        let wrapped = columns.offsets(self.matrix, 0..past_end);
        vectors.extend(wrapped.map(|offset| {
            items[offset + self.rows.start + 1..]
                .get(..lanes)
                .unwrap_or(&copies)
        }));

        fold::block_sums(&cpu.pool, &vectors, &starts, windows, [first, step]).map(BlockSums)
    }
}

/// A vector of sums for each window.
struct BlockSums<F: Float>(Scratch<F>);

impl<F: Float> Merge for BlockSums<F> {
    fn merge(mut self, later: Self) -> Self {
        add(&mut self.0, &later.0);
        self
    }
}

/// The top of the tree: adds neighbours until one sum is left.
fn add_in_pairs<F: Float>(sums: &mut [F]) -> F {
    let mut len = sums.len();
    while len > 1 {
        for index in 0..len / 2 {
            sums[index] = sums[2 * index] + sums[2 * index + 1];
        }
        sums[len / 2] = sums[len - 1];
        len = len.div_ceil(2);
    }
    sums[0]
}
