//! The statistics of groups, in core's two passes over each strip.

mod labels;
mod passes;
mod results;
mod small;
mod table;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern_core::reduce::{BLOCK, CHAINS, Counted, GroupStatsJob, Groups, Merge, Statistic};
use isokern_core::{Result, Threads, with_element};

use super::output_bytes;
use super::strips::{MAX_WIDTH, NARROW, Results, RowBuffers, Rows, Strip, Strips, split_off};
use super::tiles::{Effort, Tiling};
use crate::Cpu;
use passes::{Pass, SpreadPass, TotalsPass};
use results::Finish;
use table::Table;

/// Where the order does not matter, a piece has this many elements: they stay in L1 if copied.
const ORDER_FREE_PIECE: usize = 4096;

/// Up to this many elements of up to 32 bits have a sum of at most 53 bits if they are alike. So their
/// mean never passes their extrema, which then need not be found.
const LONGEST_UNCLAMPED: usize = 1 << 21;

/// A strip of up to this many elements that must be copied is copied once for both passes.
const LONGEST_KEPT: usize = 1 << 17;

pub(super) fn group_stats(cpu: &Cpu, mut job: GroupStatsJob<'_>) -> Result<()> {
    let (counted, groups, overflow) = (job.counted(), job.groups(), job.overflow());
    let (mut statistics, mut outputs) = (Vec::new(), Vec::new());
    for (statistic, output) in job.outputs() {
        let size = output.item_size();
        statistics.push(statistic);
        outputs.push((output_bytes(output)?, size));
    }
    let is_extremum = |statistic| matches!(statistic, &Statistic::Min | &Statistic::Max);
    let wants_extrema = counted.input.item_size() == 8
        || statistics.iter().any(is_extremum)
        || !matches!(groups, Groups::Lanes(lanes) if lanes.shape[1] <= LONGEST_UNCLAMPED);
    let all_fit = with_element!(counted.input.element(), T => {
        let totals = TotalsPass::<T>::new(counted, wants_extrema);
        let kernels = Kernels { totals: &totals, spread: &SpreadPass(totals), finish: &totals, wants_extrema, statistics: &statistics };
        kernels.run(cpu, counted, groups, outputs)?
    });
    if all_fit { Ok(()) } else { Err(overflow) }
}

/// What is computed, for one type of element.
struct Kernels<'a> {
    totals: &'a dyn Pass,
    spread: &'a dyn Pass,
    finish: &'a dyn Finish,
    statistics: &'a [Statistic],
    wants_extrema: bool,
}

impl Kernels<'_> {
    /// Returns whether every result fits.
    fn run(
        &self,
        cpu: &Cpu,
        counted: Counted<'_>,
        groups: Groups<'_>,
        mut outputs: Vec<Results<'_>>,
    ) -> Result<bool> {
        if let Groups::Labels(labels) = groups
            && let Some(all) = labels::totals(cpu, counted, labels)?
        {
            let mut worker = Worker::default();
            let (_, [totals, centres, deviations]) = worker.parts();
            for groups in all.chunks(MAX_WIDTH) {
                labels::tabulate(groups, totals);
                self.finish
                    .centre(totals, centres, deviations, groups.len());
                self.write(
                    [totals, centres, deviations],
                    &mut split_off(&mut outputs, groups.len()),
                );
            }
            return Ok(true);
        }
        let (strips, all_fit) = (
            Strips::new(counted, groups, MAX_WIDTH)?,
            AtomicBool::new(true),
        );
        strips.for_each::<Worker>(cpu, outputs, &|worker, threads, strip, outputs| {
            if !self.write(self.both_passes(worker, threads, &strips, strip)?, outputs) {
                all_fit.store(false, Relaxed);
            }
            Ok(())
        })?;
        Ok(all_fit.into_inner())
    }

    /// A strip's totals, centres and deviations.
    fn both_passes<'w>(
        &self,
        worker: &'w mut Worker,
        threads: &Threads,
        strips: &Strips<'_>,
        strip: Strip,
    ) -> Result<[&'w Table; 3]> {
        let ((runner, kept), [totals, centres, deviations]) = worker.parts();
        let is_kept = strips.is_copied(strip) && strip.len * strip.width <= LONGEST_KEPT;
        let kept = is_kept.then(|| strips.read(strip, 0..strip.len, false, kept));
        let work = Work {
            strips,
            strip,
            kept,
            pass: self.totals,
            centres,
        };
        runner.run(threads, work, totals)?;
        if !self.wants_extrema {
            // With the type's limits as the extrema, or NaN for floats, clamping the mean does nothing.
            totals[3..]
                .iter_mut()
                .for_each(|column| column[..strip.width].fill(u64::MAX));
        }
        let is_settled = self.finish.centre(totals, centres, deviations, strip.width);
        let mut spare = RowBuffers::default();
        let is_spread = |statistic| matches!(statistic, &Statistic::Var | &Statistic::Std);
        if !is_settled && self.statistics.iter().any(is_spread) {
            // Short lanes are in cache by now.
            let is_short = strip.len <= CHAINS;
            let kept = kept
                .or_else(|| is_short.then(|| strips.read(strip, 0..strip.len, false, &mut spare)));
            if strip.width <= NARROW {
                table::repeat_columns(centres, strip.width, CHAINS);
            }
            runner.run(
                threads,
                Work {
                    strips,
                    strip,
                    kept,
                    pass: self.spread,
                    centres,
                },
                deviations,
            )?;
        }
        Ok([totals, centres, deviations])
    }

    fn write(&self, tables: [&Table; 3], outputs: &mut [Results<'_>]) -> bool {
        let mut outputs = self.statistics.iter().zip(outputs);
        outputs.all(|(&statistic, (output, _))| self.finish.write(statistic, tables, output))
    }
}

/// One thread's scratch.
#[derive(Default)]
struct Worker {
    runner: PassRunner,
    kept: RowBuffers,
    tables: Vec<Table>,
}

impl Worker {
    fn parts(&mut self) -> ((&mut PassRunner, &mut RowBuffers), &mut [Table; 3]) {
        grow(&mut self.tables, 3);
        (
            (&mut self.runner, &mut self.kept),
            self.tables.first_chunk_mut().expect("there are three"),
        )
    }
}

fn grow(tables: &mut Vec<Table>, len: usize) {
    tables.resize_with(tables.len().max(len), || table::EMPTY);
}

/// One pass over one strip.
#[derive(Clone, Copy)]
struct Work<'a> {
    strips: &'a Strips<'a>,
    strip: Strip,
    /// All its rows, if they have been copied.
    kept: Option<Rows<'a>>,
    pass: &'a dyn Pass,
    centres: &'a Table,
}

#[derive(Default)]
struct PassRunner {
    copies: RowBuffers,
    /// A table for each level of the tree, and one for a chain.
    stack: Vec<Table>,
}

impl PassRunner {
    /// Leaves the sums of all rows in `sums`.
    fn run(&mut self, threads: &Threads, work: Work<'_>, sums: &mut Table) -> Result<()> {
        let Strip { width, len, .. } = work.strip;
        let row_bytes = width * work.strips.counted.input.item_size();
        let tiling = Tiling::new(len, row_bytes, Effort::Heavy);
        if len <= tiling.step || threads.count() == 1 {
            self.fold(work, 0..len, sums);
            return Ok(());
        }
        let total = tiling.reduce(threads, &|rows| {
            let mut sums = Box::new(table::EMPTY);
            Self::default().fold(work, rows, &mut sums);
            Ok(Subtree { work, sums })
        })?;
        *sums = *total.sums;
        Ok(())
    }

    fn fold(&mut self, work: Work<'_>, rows: Range<usize>, sums: &mut Table) {
        let pieces = rows.len().div_ceil(BLOCK).next_power_of_two();
        let levels = if work.pass.is_order_free() {
            0
        } else {
            pieces.ilog2() as usize
        };
        grow(&mut self.stack, levels + 1);
        if work.pass.is_order_free() {
            work.fold_in_any_order(rows, &mut self.copies, sums, &mut self.stack[0]);
        } else {
            work.fold_in_tree(rows, &mut self.copies, sums, &mut self.stack);
        }
    }
}

impl<'a> Work<'a> {
    fn read<'c>(self, rows: Range<usize>, copies: &'c mut RowBuffers) -> Rows<'c>
    where
        'a: 'c,
    {
        match self.kept {
            Some(all) => all.slice(rows),
            None => self.strips.read(self.strip, rows, false, copies),
        }
    }

    /// Adds blocks in neighbouring pairs, and within a block its chains one after another.
    fn fold_in_tree(
        self,
        rows: Range<usize>,
        copies: &mut RowBuffers,
        sums: &mut Table,
        stack: &mut [Table],
    ) {
        let (Self { pass, centres, .. }, width, len) = (self, self.strip.width, rows.len());
        let (part, deeper) = stack.split_first_mut().expect("a table for each level");
        if len > BLOCK {
            let middle = rows.start + len.next_power_of_two() / 2;
            self.fold_in_tree(rows.start..middle, copies, sums, deeper);
            self.fold_in_tree(middle..rows.end, copies, part, deeper);
            return pass.merge(sums, part, width, 1);
        }
        table::clear(sums, width);
        if len == 0 {
            return;
        }
        let rows = self.read(rows, copies);
        if len <= CHAINS {
            // Each chain is a single row.
            pass.add(rows, centres, sums);
        } else if let Some(chains) = rows.joined(CHAINS) {
            table::clear(part, chains.width);
            pass.add(chains, centres, part);
            pass.merge(sums, part, width, CHAINS);
        } else {
            for chain in 0..CHAINS {
                table::clear(part, width);
                pass.add(rows.every(CHAINS, chain), centres, part);
                pass.merge(sums, part, width, 1);
            }
        }
    }

    /// Adds rows as they come. Narrow ones are joined, and their columns merged at the end.
    fn fold_in_any_order(
        self,
        rows: Range<usize>,
        copies: &mut RowBuffers,
        sums: &mut Table,
        wide: &mut Table,
    ) {
        let (Self { pass, centres, .. }, width) = (self, self.strip.width);
        let count = match rows.len() {
            len if width > NARROW || len <= CHAINS => 1,
            ..=ORDER_FREE_PIECE => CHAINS,
            _ => 1 << (MAX_WIDTH / width).ilog2(),
        };
        table::clear(sums, width);
        if count > 1 {
            table::clear(wide, width * count);
        }
        let step = ORDER_FREE_PIECE / width.next_power_of_two().min(ORDER_FREE_PIECE / BLOCK);
        for start in rows.clone().step_by(step) {
            let piece = self.read(start..rows.end.min(start + step), copies);
            match piece.joined(count).filter(|_| count > 1) {
                Some(joined) => pass.add(joined, centres, wide),
                None => pass.add(piece, centres, sums),
            }
        }
        if count > 1 {
            pass.merge(sums, wide, width, count);
        }
    }
}

/// The sums of some of a strip's rows.
struct Subtree<'a> {
    work: Work<'a>,
    sums: Box<Table>,
}

impl Merge for Subtree<'_> {
    fn merge(mut self, later: Self) -> Self {
        (self.work.pass).merge(&mut self.sums, &later.sums, self.work.strip.width, 1);
        self
    }
}
