//! Reductions along an axis.
//!
//! Whatever the shape, the work is arranged as rows of many lanes, so that one vertical loop serves:
//!
//! - Long rows are cut into strips.
//! - Short rows of a long axis are joined, as [`strip`] describes.
//! - Where both are short, a batch of the small matrices is first transposed into long rows.

mod ops;
mod strip;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern_core::reduce::{AxisJob, AxisOp, BLOCK, Merge, Sequence};
use isokern_core::{Error, Result, with_element};
use ndarray::ArrayView3;

use super::tiles::{Effort, TILE_BYTES, Tiling};
use crate::Cpu;
use ops::{Extreme, FloatSum, NarrowSum, Op, WideSum, combine_row, lower_row};
use strip::{Folder, Strip};

/// The size of a row of partial results: two stay in L1, and reads are long enough to prefetch.
const ROW_BYTES: usize = 16 << 10;

/// A matrix with fewer elements than this costs more to start than to transpose.
const SMALL_MATRIX: usize = 256;

/// With fewer strips than this, threads share each strip's rows instead of the strips.
const FEW_STRIPS: usize = 32;

pub(super) fn reduce_axis(cpu: &Cpu, job: AxisJob<'_>) -> Result<()> {
    let element = job.input().element();
    match job.op() {
        AxisOp::Sum if element.is_float() => {
            with_element!(element, T in [F16, F32, F64] => run(cpu, FloatSum::<T>::default(), job), else unreachable!())
        }
        AxisOp::Sum => with_element!(
            element,
            T in [U64, I64] => run(cpu, WideSum::<T>::default(), job),
            else with_element!(element, T in [U8, I8, U16, I16, U32, I32] => run(cpu, NarrowSum::<T>::default(), job), else unreachable!())
        ),
        op @ (AxisOp::Min | AxisOp::Max) => {
            with_element!(element, T => run(cpu, Extreme::<T>::new(op == AxisOp::Max), job))
        }
        _ => Err(Error::unsupported(&cpu.info, "this axis reduction")),
    }
}

fn run<O: Op>(cpu: &Cpu, op: O, mut job: AxisJob<'_>) -> Result<()> {
    let (input, [outer, len, inner]) = (job.input(), job.shape());
    let width = (ROW_BYTES / size_of::<O::Partial>()).min(input.len().next_power_of_two());
    let plan = Plan {
        cpu,
        op,
        input,
        len,
        inner,
        width,
        overflowed: AtomicBool::new(false),
    };
    let output = job
        .output()
        .host()?
        .into_slice()
        .expect("the output has no gaps");

    let threaded = Effort::Heavy.needs_threads(input.len() * input.item_size());
    if threaded && len > BLOCK && outer * inner.div_ceil(width) < FEW_STRIPS {
        plan.share_rows(output)?;
    } else {
        plan.share_lanes(output)?;
    }
    if plan.overflowed.into_inner() {
        Err(job.overflow())
    } else {
        Ok(())
    }
}

struct Plan<'a, O> {
    cpu: &'a Cpu,
    op: O,
    input: Sequence<'a>,
    len: usize,
    inner: usize,
    /// The most lanes in a strip.
    width: usize,
    overflowed: AtomicBool,
}

impl<'a, O: Op> Plan<'a, O> {
    /// Each task takes a tile's worth of lanes: whole matrices, or else one strip.
    fn share_lanes(&self, output: &mut [O::Out]) -> Result<()> {
        let lanes = (TILE_BYTES / (self.len * self.input.item_size())).max(1);
        let unit = self.inner.min(self.width);
        let lanes = lanes.next_multiple_of(unit);
        let tasks = output.chunks_mut(lanes).enumerate();
        self.cpu.threads.try_for_each_with(
            tasks,
            || self.folder(),
            |folder, (task, results)| {
                if self.len * self.inner < SMALL_MATRIX {
                    self.small_matrices(folder, task * lanes, results)
                } else {
                    self.for_strips(task * lanes, results, &mut |strip, results| {
                        self.finish(folder.fold(strip)?, results);
                        Ok(())
                    })
                }
            },
        )
    }

    /// Takes the strips in turn, each in tiles of rows.
    fn share_rows(&self, output: &mut [O::Out]) -> Result<()> {
        self.for_strips(0, output, &mut |strip, results| {
            let tiling = Tiling::new(
                self.len,
                strip.width * self.input.item_size(),
                Effort::Heavy,
            );
            let row = tiling.reduce(self.cpu, &|rows| {
                Ok(Row::<O>(self.folder()?.fold(strip.slice(rows))?.to_vec()))
            })?;
            self.finish(&row.0, results);
            Ok(())
        })
    }

    /// Visits the strips of the lanes from `lane` on, each with its share of `results`.
    fn for_strips(
        &self,
        mut lane: usize,
        mut results: &mut [O::Out],
        visit: &mut Visit<'_, 'a, O::Out>,
    ) -> Result<()> {
        while !results.is_empty() {
            let (matrix, column) = (lane / self.inner, lane % self.inner);
            let width = self.width.min(self.inner - column).min(results.len());
            let start = matrix * self.len * self.inner + column;
            let share;
            (share, results) = results.split_at_mut(width);
            visit(
                Strip {
                    items: self.input,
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
    fn small_matrices(
        &self,
        folder: &mut Folder<O>,
        lane: usize,
        results: &mut [O::Out],
    ) -> Result<()> {
        let (len, inner) = (self.len, self.inner);
        let items = self
            .input
            .read::<O::In>(lane * len..(lane + results.len()) * len)?;
        let lanes = self.width / inner * inner;
        for (items, results) in items.chunks(lanes * len).zip(results.chunks_mut(lanes)) {
            let width = results.len();
            let batch = ArrayView3::from_shape((width / inner, len, inner), items);
            let transposed = batch
                .expect("a batch has whole matrices")
                .permuted_axes([1, 0, 2]);
            let rows = Sequence::new(&transposed, &self.cpu.pool);
            let strip = Strip {
                items: rows,
                start: 0,
                rows: len,
                width,
                pitch: width,
            };
            self.finish(folder.fold(strip)?, results);
        }
        Ok(())
    }

    fn folder(&self) -> Result<Folder<O>> {
        Folder::new(self.op, &self.cpu.pool, self.len, self.width)
    }

    fn finish(&self, row: &[O::Partial], results: &mut [O::Out]) {
        if !lower_row(self.op, row, results) {
            self.overflowed.store(true, Relaxed);
        }
    }
}

type Visit<'f, 'a, R> = dyn FnMut(Strip<'a>, &mut [R]) -> Result<()> + 'f;

/// The partial results of a strip's lanes.
struct Row<O: Op>(Vec<O::Partial>);

impl<O: Op> Merge for Row<O> {
    fn merge(mut self, later: Self) -> Self {
        combine_row::<O>(&mut self.0, &later.0);
        self
    }
}
