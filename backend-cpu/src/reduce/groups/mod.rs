//! The statistics of groups, in core's two passes over each strip.

mod passes;
mod results;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use isokern_core::reduce::{BLOCK, CHAINS, GroupStatsJob, Merge, Statistic};
use isokern_core::{Result, Threads, with_element};

use super::output_bytes;
use super::strips::{Copies, MAX_WIDTH, NARROW, Strip, Strips};
use super::tiles::{Effort, Tiling};
use crate::Cpu;
use passes::{Pass, SpreadPass, Table, TotalsPass};
use results::Finish;

/// Where the order does not matter, a piece has this many elements: they stay in L1 if copied.
const ORDER_FREE_PIECE: usize = 4096;

pub(super) fn group_stats(cpu: &Cpu, mut job: GroupStatsJob<'_>) -> Result<()> {
    let (counted, overflow) = (job.counted(), job.overflow());
    let strips = Strips::new(counted, job.groups(), MAX_WIDTH);
    let (mut statistics, mut outputs) = (Vec::new(), Vec::new());
    for (statistic, output) in job.outputs() {
        let size = output.item_size();
        statistics.push(statistic);
        outputs.push((output_bytes(output)?, size));
    }
    let wants_spread = statistics.contains(&Statistic::Var) || statistics.contains(&Statistic::Std);
    let overflowed = AtomicBool::new(false);
    let run = |totals: &dyn Pass, spread: &dyn Pass, finish: &dyn Finish| {
        strips.for_each::<Worker>(cpu, outputs, &|worker, threads, strip, outputs| {
            let Worker { folder, tables } = worker;
            tables.resize(3, passes::EMPTY);
            let [sums, centres, deviations] = &mut tables[..] else {
                unreachable!()
            };
            let work = |pass, centres| Work {
                strips: &strips,
                strip,
                pass,
                centres,
            };
            folder.run(threads, work(totals, &passes::EMPTY), sums)?;
            let is_settled = finish.centre(sums, centres, deviations, strip.width);
            if wants_spread && !is_settled {
                if strip.width <= NARROW {
                    passes::repeat_columns(centres, strip.width, CHAINS);
                }
                folder.run(threads, work(spread, centres), deviations)?;
            }
            for (&statistic, (output, _)) in statistics.iter().zip(outputs) {
                if !finish.write(statistic, [sums, centres, deviations], output) {
                    overflowed.store(true, Relaxed);
                }
            }
            Ok(())
        })
    };
    with_element!(counted.input.element(), T => {
        let totals = TotalsPass::<T>::new(counted);
        run(&totals, &SpreadPass(totals), &totals)
    })?;
    if overflowed.into_inner() {
        return Err(overflow);
    }
    Ok(())
}

/// One thread's scratch.
#[derive(Default)]
struct Worker {
    folder: Folder,
    /// A strip's totals, centres and deviations.
    tables: Vec<Table>,
}

/// One pass over one strip.
#[derive(Clone, Copy)]
struct Work<'a> {
    strips: &'a Strips<'a>,
    strip: Strip,
    pass: &'a dyn Pass,
    centres: &'a Table,
}

#[derive(Default)]
struct Folder {
    copies: Copies,
    /// A table for each level of the tree, and one for a chain.
    stack: Vec<Table>,
}

impl Folder {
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
            let mut sums = Box::new(passes::EMPTY);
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
        self.stack
            .resize(self.stack.len().max(levels + 1), passes::EMPTY);
        if work.pass.is_order_free() {
            work.fold_in_any_order(rows, &mut self.copies, sums, &mut self.stack[0]);
        } else {
            work.fold_in_tree(rows, &mut self.copies, sums, &mut self.stack);
        }
    }
}

impl Work<'_> {
    /// Adds blocks in neighbouring pairs, and within a block its chains one after another.
    fn fold_in_tree(
        self,
        rows: Range<usize>,
        copies: &mut Copies,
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
        passes::clear(sums, width);
        let rows = self.strips.read(self.strip, rows, false, copies);
        if len <= CHAINS {
            // Each chain is a single row.
            pass.add(rows, centres, sums);
        } else if let Some(chains) = rows.joined(CHAINS) {
            passes::clear(part, chains.width);
            pass.add(chains, centres, part);
            pass.merge(sums, part, width, CHAINS);
        } else {
            for chain in 0..CHAINS {
                passes::clear(part, width);
                pass.add(rows.every(CHAINS, chain), centres, part);
                pass.merge(sums, part, width, 1);
            }
        }
    }

    /// Adds rows as they come. Narrow ones are joined, and their columns merged at the end.
    fn fold_in_any_order(
        self,
        rows: Range<usize>,
        copies: &mut Copies,
        sums: &mut Table,
        wide: &mut Table,
    ) {
        let (Self { pass, centres, .. }, width) = (self, self.strip.width);
        let count = if width <= NARROW && rows.len() > CHAINS {
            CHAINS
        } else {
            1
        };
        passes::clear(sums, width);
        if count > 1 {
            passes::clear(wide, width * count);
        }
        let step = (ORDER_FREE_PIECE / width).max(BLOCK);
        for start in rows.clone().step_by(step) {
            let piece =
                self.strips
                    .read(self.strip, start..rows.end.min(start + step), false, copies);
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
