//! Adds a transposed matrix of floats in core's tree, without transposing it.
//!
//! Its columns lie in memory as vectors with a lane for each row, so they can fold like the terms of
//! one block. Each row's blocks start at other columns, but a fold in halves gives the same sum
//! however its terms are rotated. So the columns are cut into *windows* of a block's length, and a
//! lane takes each *slot* from the window in which its block starts, or else from the next.

use std::array::from_fn;
use std::borrow::Cow;
use std::ops::Range;

use isokern_core::reduce::{BLOCK, Float, Number, Sequence, Transposed};
use isokern_core::{Result, Scratch, Threads, with_element};
use isokern_host::multiversioned;

use super::block::{Block, Real, fold_halves, warm};
use super::forest::Forest;
use super::sum::float_sum;
use super::tiles::Effort;
use super::transposed::Grid;
use crate::Cpu;

/// How many slots fold in registers. With two vectors each, more would evict each other from L1.
const FAN: usize = 4;

/// With shorter rows, more would be read twice than transposing costs.
const LEAST_COLUMNS: usize = BLOCK + BLOCK / FAN + 1;

/// The most of a column that is read at once: memory is slower in shorter pieces.
const PIECE_BYTES: usize = 16 << 10;

/// The sums that a panel has at each level of the fold. The lowest levels stay in L2.
const PANEL_SUMS: usize = 32 << 10;

/// The most windows in a panel, which leaves tasks enough in a narrow matrix.
const MOST_WINDOWS: usize = 64;

/// With fewer panels for each thread, threads share the slots of each panel instead.
const FEW_PANELS: usize = 8;

/// The sum, if the input is such a matrix or a stack of them.
pub(super) fn try_sum(cpu: &Cpu, input: Sequence<'_>) -> Option<Result<Number>> {
    let matrices = input
        .transposed()
        .filter(|matrices| matrices.shape()[2] >= LEAST_COLUMNS)?;
    with_element!(input.element(), T in [F16, F32, F64] => {
        matrices.columns::<T>(0).map(|_| sum::<T>(cpu, input, &matrices))
    }, else None)
}

fn sum<T: Real>(cpu: &Cpu, input: Sequence<'_>, matrices: &Transposed<'_>) -> Result<Number> {
    let shape @ [_, height, width] = matrices.shape();
    let most_lanes = PIECE_BYTES / size_of::<T>();
    let rows = height.div_ceil(height.div_ceil(most_lanes));
    let joined = 1 << (most_lanes / height).clamp(1, BLOCK / FAN).ilog2();
    let windows = (PANEL_SUMS / (rows * joined)).min(MOST_WINDOWS);
    let grid = Grid {
        shape,
        cell: [rows, windows * BLOCK],
    };

    let (panels, shares) = (grid.len(), BLOCK / FAN / joined);
    let (outer, inner) = match Effort::Heavy
        .needs_threads(input.as_bytes().len())
        .then(|| cpu.threads.count())
    {
        None => (Threads::CALLER, Threads::CALLER),
        Some(threads) if panels < FEW_PANELS * threads && shares >= threads => {
            (Threads::CALLER, &cpu.threads)
        }
        Some(_) => (&cpu.threads, Threads::CALLER),
    };
    Forest::grow(outer, panels, &|task, forest| {
        let (matrix, rows, columns) = grid.cell(task);
        let origin = |row: usize| (matrix * height + row) * width;
        let phase = |row| (origin(row).wrapping_neg() % BLOCK) as i32;
        let panel = Panel::<T> {
            items: matrices.columns(matrix).expect("all matrices lie alike"),
            height,
            width,
            joined,
            phases: (0..joined as i32)
                .flat_map(|part| rows.clone().map(move |row| phase(row) - part))
                .collect(),
            rows: rows.clone(),
            columns: columns.clone(),
        };
        let sums = panel.sums(cpu, inner)?;
        for (lane, row) in rows.enumerate() {
            let blocks = (origin(row) + columns.start).div_ceil(BLOCK)
                ..(origin(row) + columns.end).div_ceil(BLOCK);
            for (block, sums) in blocks.zip(sums.chunks(panel.phases.len())) {
                let items = block * BLOCK..(block + 1) * BLOCK;
                let sum = if items.end <= origin(height) {
                    sums[lane].into()
                } else {
                    let items = input.read::<T>(items.start..items.end.min(input.len()))?;
                    float_sum(&items, false, &mut Block::new())
                };
                forest.push(block..block + 1, sum);
            }
        }
        Ok(())
    })
}

/// The blocks that start in some rows and columns of a matrix.
struct Panel<'a, T> {
    /// The whole matrix, a column after another.
    items: &'a [T],
    height: usize,
    width: usize,
    rows: Range<usize>,
    columns: Range<usize>,
    /// How many short columns make one vector. They fold last, which is the tree's own order.
    joined: usize,
    /// For each lane of a vector, the first slot that it takes from its own window.
    phases: Vec<i32>,
}

impl<T: Real> Panel<'_, T> {
    /// A vector for each window, which starts with the sum of each row's block.
    fn sums(&self, cpu: &Cpu, threads: &Threads) -> Result<Scratch<T::Wide>> {
        let len = self.columns.len().div_ceil(BLOCK) * self.phases.len();
        let step = match threads.count() {
            1 => self.joined,
            count => (self.joined * 4 * count.next_power_of_two()).min(BLOCK / FAN),
        };
        let parts = threads.map((0..step).step_by(self.joined), |first| {
            let mut stack = cpu
                .pool
                .scratch(len * ((BLOCK / FAN / step).ilog2() as usize + 1))?;
            self.fold(first, step, len, &mut stack);
            Ok(stack)
        });
        let mut parts = parts.into_iter().collect::<Result<Vec<_>>>()?;
        while parts.len() > 1 {
            let later = parts.split_off(parts.len() / 2);
            threads.for_each(parts.iter_mut().zip(later), |(sums, later)| {
                add(&mut sums[..len], &later)
            });
        }
        let mut sums = parts.remove(0);
        for sums in sums[..len].chunks_mut(self.phases.len()) {
            for level in (0..self.joined.ilog2()).rev() {
                let (sums, later) = sums.split_at_mut(self.rows.len() << level);
                add(sums, later);
            }
        }
        Ok(sums)
    }

    /// Folds every `step`-th slot from `first` on, into the first `len` sums of `stack`.
    fn fold(&self, first: usize, step: usize, len: usize, stack: &mut [T::Wide]) {
        if step * FAN < BLOCK {
            self.fold(first, 2 * step, len, stack);
            let (sums, later) = stack.split_at_mut(len);
            self.fold(first + step, 2 * step, len, later);
            return add(sums, later);
        }
        let slots: [usize; FAN] = from_fn(|index| first + index * step);
        let vectors = |window: usize| slots.map(|slot| self.vector(window + slot));
        let mut own = vectors(self.columns.start);
        for (window, sums) in self
            .columns
            .clone()
            .step_by(BLOCK)
            .zip(stack.chunks_mut(self.phases.len()))
        {
            let next = vectors(window + BLOCK);
            if self.joined * FAN == BLOCK {
                next.iter()
                    .for_each(|vector| warm(bytemuck::cast_slice(vector)));
            }
            let from_own = own.each_ref().map(|vector| &**vector);
            // Where no lane wants the next window, it is not loaded yet.
            let wanted = |index: usize| slots[index] + self.alignment() < BLOCK;
            let from_next = from_fn(|index| {
                if wanted(index) {
                    &*next[index]
                } else {
                    from_own[index]
                }
            });
            fold_slots(
                from_own,
                from_next,
                slots.map(|slot| slot as i32),
                &self.phases,
                sums,
            );
            own = next;
        }
    }

    /// Every block starts at a column that is a multiple of this.
    fn alignment(&self) -> usize {
        1 << (self.width | BLOCK).trailing_zeros()
    }

    /// The vector that starts with a column. Past the matrix's end, each row goes on in the next.
    fn vector(&self, column: usize) -> Cow<'_, [T]> {
        let (len, start) = (self.phases.len(), column * self.height + self.rows.start);
        match start.checked_sub(self.items.len()) {
            _ if column + self.alignment() >= self.width + BLOCK => self.items[..len].into(),
            Some(wrapped) => self.items[wrapped + 1..][..len].into(),
            None if start + len <= self.items.len() => self.items[start..][..len].into(),
            None => self.items[start..]
                .iter()
                .chain(&self.items[1..])
                .copied()
                .take(len)
                .collect(),
        }
    }
}

#[multiversioned]
fn fold_slots<T: Real>(
    mut own: [&[T]; FAN],
    mut next: [&[T]; FAN],
    slots: [i32; FAN],
    phases: &[i32],
    sums: &mut [T::Wide],
) {
    let len = phases.len();
    let sums = &mut sums[..len];
    for index in 0..FAN {
        (own[index], next[index]) = (&own[index][..len], &next[index][..len]);
    }
    for lane in 0..len {
        let mut terms = [T::Wide::default(); FAN];
        for index in 0..FAN {
            let (own, next) = (own[index][lane], next[index][lane]);
            terms[index] =
                std::hint::select_unpredictable(slots[index] >= phases[lane], own, next).widen();
        }
        sums[lane] = fold_halves(terms, |a, b| a + b);
    }
}

#[multiversioned]
fn add<F: Float>(sums: &mut [F], later: &[F]) {
    for (sum, &later) in sums.iter_mut().zip(later) {
        *sum = *sum + later;
    }
}
