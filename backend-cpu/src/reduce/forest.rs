//! Collects the subtrees of core's tree when they do not come in order.

use std::iter::from_fn;
use std::mem::take;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use isokern_core::reduce::Merge;
use isokern_core::{Result, Threads};

/// The results of some subtrees, each with its blocks, in order. Siblings merge as soon as they
/// meet, so a run of blocks leaves only a few.
pub(super) struct Forest<M>(Vec<(Range<usize>, M)>);

impl<M: Merge + Send> Forest<M> {
    /// Has each task push subtrees to a forest of its own. Together they must make the whole tree.
    pub(super) fn grow(
        threads: &Threads,
        tasks: usize,
        work: &(dyn Fn(usize, &mut Self) -> Result<()> + Sync),
    ) -> Result<M> {
        let all = Mutex::new(Self(Vec::new()));
        threads.try_for_each(0..tasks, |task| {
            let mut forest = Self(Vec::new());
            work(task, &mut forest)?;
            all.lock()
                .unwrap_or_else(PoisonError::into_inner)
                .join(forest);
            Ok(())
        })?;
        let Self(trees) = all.into_inner().unwrap_or_else(PoisonError::into_inner);
        let results = trees.into_iter().map(|(_, result)| result);
        Ok(results
            .rev()
            .reduce(|later, first| first.merge(later))
            .expect("a job is never empty"))
    }

    /// Adds a subtree that lies after all so far.
    pub(super) fn push(&mut self, mut blocks: Range<usize>, mut result: M) {
        while let Some((left, first)) = self.0.pop_if(|(left, _)| {
            let is_left_child = left.start & left.len() == 0;
            left.end == blocks.start && left.len() == blocks.len() && is_left_child
        }) {
            (blocks.start, result) = (left.start, first.merge(result));
        }
        self.0.push((blocks, result));
    }

    fn join(&mut self, other: Self) {
        let mut trees = take(&mut self.0);
        trees.extend(other.0);
        trees.sort_by_key(|(blocks, _)| blocks.start);
        for (blocks, result) in trees {
            self.push(blocks, result);
        }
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
