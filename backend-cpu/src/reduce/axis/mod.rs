//! Reductions along an axis.
//!
//! Whatever the shape, the work is arranged as rows of many lanes, so that one vertical loop serves:
//!
//! - Long rows are cut into strips.
//! - Short rows of a long axis are joined into long ones.
//! - Where both are short, a batch of the small matrices is first transposed into long rows.
//!
//! Only lanes that lie in one piece, along a last axis that is tiny or not short, are reduced one by one.

mod ops;
mod rows;
mod submatrix;

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern_core::reduce::{AxisJob, AxisOp, BLOCK, Merge, Sequence, pairwise};
use isokern_core::{ElementType, Error, Result, Scratch, f16, with_element};
use ndarray::ArrayView3;

use super::block::fold_order;
use super::output_bytes;
use super::tiles::{Effort, MAX_TASKS, TILE_BYTES, Tiling};
use crate::Cpu;
use ops::{Extreme, FloatSum, NarrowSum, WideSum};
use rows::{RowOp, Sizes, TUPLES};
use submatrix::{Reducer, Submatrix};

/// The size of a row of partial results: two stay in L1, and reads are long enough to prefetch.
const ROW_BYTES: usize = 16 << 10;

/// A matrix with fewer elements than this costs more to start than to transpose.
const SMALL_MATRIX: usize = 256;

/// Lanes along the last axis that are shorter than this are transposed in batches, not reduced one by one.
const SHORT_LANE_BYTES: usize = 32;

/// So are float lanes of fewer elements than this, which would have to be filled up to fold in the tree.
const SHORT_FLOAT_LANE: usize = 48;

/// A batch of short lanes stays in L1 or close to it, and pays for setting up its transposition.
const BATCH_BYTES: usize = 32 << 10;

/// With fewer strips than this, threads share each strip's rows instead of the strips.
const FEW_STRIPS: usize = 32;

/// The fewest rows in such a share, which keeps the merging of their results a small part.
const LEAST_TASK_ROWS: usize = 64;

pub(super) fn reduce_axis(cpu: &Cpu, job: AxisJob<'_>) -> Result<()> {
    let (element, len) = (job.input().element(), job.shape()[1]);
    let op: &dyn RowOp = match job.op() {
        AxisOp::Sum => sum_of(element, len),
        AxisOp::Min => with_element!(element, T => &Extreme::<T>::LEAST),
        AxisOp::Max => with_element!(element, T => &Extreme::<T>::GREATEST),
        _ => return Err(Error::unsupported(&cpu.info, "this axis reduction")),
    };
    run(cpu, op, job)
}

/// The sum of lanes of `len` elements, in partial sums that are no wider than they must be.
fn sum_of(element: ElementType, len: usize) -> &'static dyn RowOp {
    use ElementType::*;
    match element {
        U8 if len <= 1 << 23 => &NarrowSum::<u8, i32>(PhantomData),
        I8 if len <= 1 << 23 => &NarrowSum::<i8, i32>(PhantomData),
        U16 if len <= 1 << 15 => &NarrowSum::<u16, i32>(PhantomData),
        I16 if len <= 1 << 15 => &NarrowSum::<i16, i32>(PhantomData),
        U8 => &NarrowSum::<u8, i64>(PhantomData),
        I8 => &NarrowSum::<i8, i64>(PhantomData),
        U16 => &NarrowSum::<u16, i64>(PhantomData),
        I16 => &NarrowSum::<i16, i64>(PhantomData),
        U32 => &NarrowSum::<u32, i64>(PhantomData),
        I32 => &NarrowSum::<i32, i64>(PhantomData),
        U64 => &WideSum::<u64>(PhantomData),
        I64 => &WideSum::<i64>(PhantomData),
        F16 => &FloatSum::<f16>(PhantomData),
        F32 => &FloatSum::<f32>(PhantomData),
        F64 => &FloatSum::<f64>(PhantomData),
    }
}

fn run(cpu: &Cpu, op: &dyn RowOp, mut job: AxisJob<'_>) -> Result<()> {
    let (input, [outer, len, inner], sizes) = (job.input(), job.shape(), op.sizes());
    let width = (ROW_BYTES / sizes.partial).min(input.len().next_power_of_two());
    let plan = Plan {
        cpu,
        op,
        sizes,
        bytes: input.as_bytes(),
        len,
        inner,
        width,
        overflowed: AtomicBool::new(false),
    };
    let results = output_bytes(job.output())?;

    let threaded = Effort::Heavy.needs_threads(plan.bytes.len());
    if threaded && len > LEAST_TASK_ROWS && outer * inner.div_ceil(width) < FEW_STRIPS {
        plan.share_rows(results)?;
    } else {
        plan.share_lanes(results)?;
    }
    if plan.overflowed.into_inner() {
        Err(job.overflow())
    } else {
        Ok(())
    }
}

struct Plan<'a> {
    cpu: &'a Cpu,
    op: &'a dyn RowOp,
    sizes: Sizes,
    bytes: Sequence<'a>,
    len: usize,
    inner: usize,
    /// The most lanes in a strip.
    width: usize,
    overflowed: AtomicBool,
}

impl<'a> Plan<'a> {
    /// Each task takes a tile's worth of lanes: whole matrices, or else whole strips.
    fn share_lanes(&self, results: &mut [u8]) -> Result<()> {
        let lanes = (TILE_BYTES / (self.len * self.sizes.item)).max(1);
        let lanes = lanes.next_multiple_of(self.inner.min(self.width));
        let tasks = results.chunks_mut(lanes * self.sizes.result).enumerate();
        self.cpu.threads.try_for_each_with(
            tasks,
            || self.reducer(),
            |reducer, (task, results)| {
                if self.lanes_are_pieces() || self.len * self.inner < SMALL_MATRIX {
                    return self.batches(reducer, task * lanes, results);
                }
                self.for_strips(task * lanes, results, |strip, results| {
                    self.finish(reducer.fold(strip)?, results);
                    Ok(())
                })
            },
        )
    }

    /// Each task takes a subtree of one strip's rows, so that threads wake once for all strips.
    fn share_rows(&self, results: &mut [u8]) -> Result<()> {
        let mut strips = Vec::new();
        self.for_strips(0, results, |strip, results| {
            strips.push((strip, results));
            Ok(())
        })?;
        let row_bytes = self.inner.min(self.width) * self.sizes.item;
        let step = (self.len * strips.len())
            .div_ceil(MAX_TASKS)
            .next_power_of_two();
        let step = step.max(Tiling::new(self.len, row_bytes, Effort::Heavy).step);
        let (blocks, classes) = (self.len.div_ceil(step), self.classes(step, strips.len()));
        let parts = blocks * classes;
        let task = |task: usize| {
            let first = task % parts / classes * step;
            let strip = (strips[task / parts].0).slice(first..self.len.min(first + step));
            let class = fold_order(task % classes, classes);
            (class < strip.rows).then(|| {
                let mut partials = self.cpu.pool.scratch(strip.width * self.sizes.partial)?;
                partials.copy_from_slice(self.reducer()?.fold(strip.every(classes, class))?);
                Ok(Partials {
                    op: self.op,
                    partials,
                })
            })
        };
        let rows = self.cpu.threads.map_in_shares(strips.len() * parts, task);
        let mut rows = rows.into_iter();
        strips.into_iter().try_for_each(|(_, results)| {
            let row: Option<Result<Partials<'_>>> = pairwise(0..parts, 1, &mut |_| rows.next()?);
            self.finish(&row.expect("a lane is never empty")?.partials, results);
            Ok(())
        })
    }

    /// How many tasks share one block of long rows, so that each thread has two. With n of them, each takes
    /// every n-th row, which keeps the tree's order.
    fn classes(&self, step: usize, strips: usize) -> usize {
        if step > BLOCK {
            return 1;
        }
        let wanted = (2 * self.cpu.threads.count()).div_ceil(strips * self.len.div_ceil(BLOCK));
        let most = (self.len.min(BLOCK) / LEAST_TASK_ROWS).max(1);
        wanted.min(most).next_power_of_two()
    }

    /// Visits the strips of the lanes from `lane` on, each with its share of `results`.
    fn for_strips<'r>(
        &self,
        mut lane: usize,
        mut results: &'r mut [u8],
        mut visit: impl FnMut(Submatrix<'a>, &'r mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let end = lane + results.len() / self.sizes.result;
        while lane < end {
            let (matrix, column) = (lane / self.inner, lane % self.inner);
            let width = self.width.min(self.inner - column).min(end - lane);
            let start = matrix * self.len * self.inner + column;
            let share;
            (share, results) = results.split_at_mut(width * self.sizes.result);
            visit(
                Submatrix {
                    bytes: self.bytes,
                    start,
                    rows: self.len,
                    width,
                    pitch: self.inner,
                },
                share,
            )?;
            lane += width;
        }
        Ok(())
    }

    /// Reduces the whole matrices from `lane` on, a batch at a time.
    fn batches(&self, reducer: &mut Reducer<'_>, lane: usize, results: &mut [u8]) -> Result<()> {
        let Self {
            len, inner, sizes, ..
        } = *self;
        let lane_bytes = len * sizes.item;
        let end = lane + results.len() / sizes.result;
        let tile = self.bytes.read::<u8>(lane * lane_bytes..end * lane_bytes)?;
        if inner == 1 && TUPLES.contains(&len) {
            self.note(self.op.reduce_tuples(&tile, results));
            return Ok(());
        }
        let lanes = (BATCH_BYTES / lane_bytes).clamp(inner, self.width) / inner * inner;
        for (batch, results) in tile
            .chunks(lanes * lane_bytes)
            .zip(results.chunks_mut(lanes * sizes.result))
        {
            let width = batch.len() / lane_bytes;
            if self.lanes_are_pieces() {
                self.finish(reducer.fold_lanes(batch, width), results);
                continue;
            }
            let batch = ArrayView3::from_shape((width / inner, len, inner * sizes.item), batch);
            let transposed = batch
                .expect("a batch has whole matrices")
                .permuted_axes([1, 0, 2]);
            let rows = Sequence::new(&transposed, &self.cpu.pool);
            self.finish(reducer.fold(Submatrix::packed(rows, len, width))?, results);
        }
        Ok(())
    }

    fn lanes_are_pieces(&self) -> bool {
        let short = if self.op.is_order_free() {
            (SHORT_LANE_BYTES / self.sizes.partial).max(TUPLES.end() + 1)
        } else {
            SHORT_FLOAT_LANE
        };
        self.inner == 1 && self.len >= short && self.len * self.sizes.item <= TILE_BYTES
    }

    fn reducer(&self) -> Result<Reducer<'a>> {
        Reducer::new(self.op, &self.cpu.pool, self.len, self.width)
    }

    fn finish(&self, partials: &[u8], results: &mut [u8]) {
        self.note(self.op.finish(partials, results));
    }

    fn note(&self, all_fit: bool) {
        if !all_fit {
            self.overflowed.store(true, Relaxed);
        }
    }
}

/// The partial results of a strip's lanes.
struct Partials<'a> {
    op: &'a dyn RowOp,
    partials: Scratch<u8>,
}

impl Merge for Partials<'_> {
    fn merge(mut self, later: Self) -> Self {
        self.op.merge(&mut self.partials, &later.partials);
        self
    }
}
