//! Orders and spaces the candidates that a backend finds.

use std::cmp::Reverse;

use super::spacing::Spacing;
use super::{Candidate, Score, plateau};
use crate::{Pool, Result};

/// The bounds of the first batch under spacing. Within them it is twice the limit, which is
/// usually enough on a photograph.
const FIRST_BATCH: (usize, usize) = (256, 8192);

/// Each batch is this many times the one before, so that their number is logarithmic.
const GROWTH: usize = 4;

/// Steps 5 and 6 of the [meaning](super#meaning): takes candidates until the result is complete.
///
/// The simplest backend calls [`offer`](Self::offer) once, with every peak. One for which fetching
/// them is costly offers about [`wanted`](Self::wanted) of the strongest at a time, until that is 0
/// or it has none left.
pub struct Selection<'a> {
    pool: &'a Pool,
    pixels: usize,
    accept: &'a mut dyn FnMut(&[Candidate]),
    spacing: Option<Spacing>,
    /// How many more the result may hold.
    room: usize,
    batch: usize,
    floor: Candidate,
}

impl<'a> Selection<'a> {
    /// A selection that passes at most `limit` candidates, or any number for 0, to `accept`.
    pub(super) fn new(
        pool: &'a Pool,
        pixels: usize,
        limit: usize,
        spacing: Option<Spacing>,
        accept: &'a mut dyn FnMut(&[Candidate]),
    ) -> Self {
        let room = if limit == 0 { usize::MAX } else { limit };
        Self {
            pool,
            pixels,
            accept,
            spacing,
            room,
            batch: room.saturating_mul(2).clamp(FIRST_BATCH.0, FIRST_BATCH.1),
            floor: Candidate(0),
        }
    }

    /// How many candidates are worth offering next. 0 means that the result is complete.
    pub fn wanted(&self) -> usize {
        match self.spacing {
            Some(_) if self.room > 0 => self.batch,
            _ => self.room,
        }
    }

    /// Ignores from now on the candidates whose score is not above `threshold`, for a backend that
    /// had to collect them before it knew the threshold.
    pub fn set_threshold<T: Score>(&mut self, threshold: T) {
        self.floor = Candidate::new(threshold, u32::MAX as usize);
    }

    /// Takes any number of candidates in any order, and leaves the slice with arbitrary contents.
    /// Each must be greater than all that later calls offer.
    ///
    /// Only as many as the result needs are sorted.
    pub fn offer(&mut self, mut candidates: &mut [Candidate]) -> Result<()> {
        while self.room > 0 && !candidates.is_empty() {
            let eligible = self.eligible(candidates);
            let (strongest, weaker) = match plateau::common_rank(eligible, self.pixels) {
                Some(rank) => {
                    let [stronger, tied, weaker] =
                        plateau::split(self.pool, eligible, self.pixels, rank)?;
                    self.offer(stronger)?;
                    (tied, weaker)
                }
                None => split_strongest(eligible, self.wanted()),
            };
            self.take(strongest);
            candidates = weaker;
        }
        Ok(())
    }

    /// Has `download` fill pooled host memory with `count` candidates, and [`offer`](Self::offer)s them.
    pub fn offer_with(
        &mut self,
        count: usize,
        download: impl FnOnce(&mut [Candidate]) -> Result<()>,
    ) -> Result<()> {
        let mut candidates = self.pool.scratch(count)?;
        download(&mut candidates)?;
        self.offer(&mut candidates)
    }

    /// Drops the candidates that are too weak or already too close, which spares sorting them.
    fn eligible<'c>(&self, candidates: &'c mut [Candidate]) -> &'c mut [Candidate] {
        let floor = self.floor;
        match &self.spacing {
            Some(spacing) => retain(candidates, |candidate| {
                (candidate > floor) & spacing.is_free(candidate.index())
            }),
            None => retain(candidates, |candidate| candidate > floor),
        }
    }

    /// Accepts what spacing and the limit allow of a sorted batch.
    fn take(&mut self, batch: &mut [Candidate]) {
        let count = match &mut self.spacing {
            Some(spacing) => spacing.claim_in_order(batch, self.room),
            None => batch.len().min(self.room),
        };
        (self.accept)(&batch[..count]);
        self.room -= count;
        self.batch = self.batch.saturating_mul(GROWTH);
    }
}

/// Splits candidates into the strongest `count`, which it sorts, and the rest.
fn split_strongest(
    candidates: &mut [Candidate],
    count: usize,
) -> (&mut [Candidate], &mut [Candidate]) {
    if count < candidates.len() {
        candidates.select_nth_unstable_by_key(count, |&candidate| Reverse(candidate));
    }
    let (strongest, weaker) = candidates.split_at_mut(count.min(candidates.len()));
    strongest.sort_unstable_by_key(|&candidate| Reverse(candidate));
    (strongest, weaker)
}

/// Moves the candidates to `keep` to the front, in order and without a branch to mispredict.
pub(super) fn retain(
    candidates: &mut [Candidate],
    mut keep: impl FnMut(Candidate) -> bool,
) -> &mut [Candidate] {
    let mut kept = 0;
    for index in 0..candidates.len() {
        let candidate = candidates[index];
        candidates[kept] = candidate;
        kept += usize::from(keep(candidate));
    }
    &mut candidates[..kept]
}
