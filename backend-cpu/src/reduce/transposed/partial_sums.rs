//! Collects the subtrees of core's tree when they do not come in order.

use std::iter::from_fn;
use std::mem::take;
use std::ops::Range;
use std::sync::Mutex;

use isokern_core::reduce::Merge;
use isokern_core::{Result, Threads};
use isokern_host::lock;

/// The fewest runs that tasks are shared out in, for the threads to finish together.
const LEAST_RUNS: usize = 16;

/// The results of some subtrees, each with its blocks. Siblings merge when they meet, so a range of
/// blocks leaves only a few.
pub(super) struct PartialSums<M> {
    trees: Vec<(Range<usize>, M)>,
    /// How many were left when they were last sorted.
    sorted: usize,
}

impl<M: Merge + Send> PartialSums<M> {
    const EMPTY: Self = Self {
        trees: Vec::new(),
        sorted: 0,
    };

    /// Runs tasks in parallel, each of which pushes the results of some subtrees, and merges those in
    /// tree order.
    pub(super) fn collect(
        threads: &Threads,
        tasks: usize,
        work: &(dyn Fn(usize, &mut Self) -> Result<()> + Sync),
    ) -> Result<M> {
        let runs = if tasks > LEAST_RUNS {
            LEAST_RUNS.max(2 * threads.count())
        } else {
            tasks
        };
        let all = Mutex::new(Self::EMPTY);
        threads.try_for_each(0..runs, |run| {
            let mut partials = Self::EMPTY;
            for task in run * tasks / runs..(run + 1) * tasks / runs {
                work(task, &mut partials)?;
                partials.sort_if_grown();
            }
            partials.sort();
            let mut all = lock(&all);
            all.trees.append(&mut partials.trees);
            all.sort_if_grown();
            Ok(())
        })?;
        let mut all = lock(&all);
        all.sort();
        let results = all.trees.drain(..).rev().map(|(_, result)| result);
        Ok(results
            .reduce(|later, first| first.merge(later))
            .expect("a job is never empty"))
    }

    pub(super) fn push(&mut self, mut blocks: Range<usize>, mut result: M) {
        while let Some((left, first)) = self.trees.pop_if(|(left, _)| {
            let is_left_child = left.start & left.len() == 0;
            left.end == blocks.start && left.len() == blocks.len() && is_left_child
        }) {
            (blocks.start, result) = (left.start, first.merge(result));
        }
        self.trees.push((blocks, result));
    }

    fn sort_if_grown(&mut self) {
        if self.trees.len() > 2 * self.sorted {
            self.sort();
        }
    }

    /// Sorts the subtrees by position, which lets siblings merge.
    fn sort(&mut self) {
        let mut trees = take(&mut self.trees);
        trees.sort_by_key(|(blocks, _)| blocks.start);
        for (blocks, result) in trees {
            self.push(blocks, result);
        }
        self.sorted = self.trees.len();
    }
}

/// Cuts a run of blocks into the fewest subtrees.
pub(super) fn subtrees(mut blocks: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    from_fn(move || {
        let height = blocks
            .len()
            .checked_ilog2()?
            .min(blocks.start.trailing_zeros());
        blocks.start += 1 << height;
        Some(blocks.start - (1 << height)..blocks.start)
    })
}
