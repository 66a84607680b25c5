//! Orders and spaces the candidates that a backend finds.

use std::cmp::Reverse;

use bytemuck::{Pod, cast_slice_mut};
use isokern_host::{Pool, Scratch};

use super::buckets::buckets;
use super::frames::Frames;
use super::peak::sealed::Ranked;
use super::peak::{Candidate, Corner, Peak, Score, WideCandidate, retain, try_extend};
use super::plateau;
use super::spread::{Spread, SpreadRules};
use crate::exponent::{exponent_of, power_of_two};
use crate::reduce::Number;
use crate::{ElementType, Result, with_element};

/// The fewest and the most candidates that the first round asks for when corners are spaced. In
/// between it asks for twice the limit on corners, which is usually enough on a photograph.
const FIRST_ROUND: (usize, usize) = (256, 8192);

/// Each round asks for this many times more candidates than the last, so that there are few rounds.
/// A list that is shorter than this many rounds is sorted without first selecting its strongest.
const GROWTH: usize = 4;

/// Steps 5 and 6 of the [meaning](super#meaning) for one frame: takes candidates until the result
/// is complete.
///
/// The simplest backend calls [`offer_all`](Self::offer_all) with every peak. One for which fetching
/// them is costly [`offer`](Self::offer)s about [`wanted`](Self::wanted) of the strongest at a time,
/// until that is 0 or it has none left.
pub struct Selection<'a> {
    pool: &'a Pool,
    frames: Frames,
    result: PeakList<'a>,
    rules: Option<&'a SpreadRules>,
    /// Made when it is first needed, so that the frames of a batch can reuse each other's memory.
    spread: Option<Spread<'a>>,
    /// How many more the result may hold.
    room: usize,
    /// How many are worth picking from the next offer.
    round: usize,
    floor: Candidate,
}

/// Where accepted candidates go.
pub(super) enum PeakList<'a> {
    Corners {
        list: &'a mut Vec<Corner>,
        /// The response grows with this power of the image's scale.
        degree: i32,
        /// The image was multiplied by 2 to this power.
        exponent: i32,
    },
    Peaks(&'a mut Vec<Peak<Number>>, ElementType),
}

impl<'a> Selection<'a> {
    /// A selection that appends at most `limit` candidates, or any number for 0, to `result`.
    pub(super) fn new(
        pool: &'a Pool,
        frames: Frames,
        limit: usize,
        rules: Option<&'a SpreadRules>,
        result: PeakList<'a>,
    ) -> Self {
        let room = if limit == 0 { usize::MAX } else { limit };
        let room = rules.map_or(room, |rules| room.min(rules.total_quota()));
        Self {
            pool,
            frames,
            result,
            rules,
            spread: None,
            room,
            round: room.saturating_mul(2).clamp(FIRST_ROUND.0, FIRST_ROUND.1),
            floor: Candidate(0),
        }
    }

    /// How many candidates are worth offering next. 0 means that the result is complete.
    pub fn wanted(&self) -> usize {
        match self.rules {
            Some(_) if (1..self.frames.pixels()).contains(&self.room) => self.round,
            _ => self.room,
        }
    }

    /// How many corners each cell may take, once the existing points are counted. It is empty if
    /// every peak is accepted. A backend need not offer the peaks of a cell that takes none.
    pub fn quotas(&self) -> &'a [usize] {
        self.rules.map_or(&[], |rules| &rules.quotas)
    }

    /// Ignores from now on the candidates whose score is not above `threshold`, for a backend that
    /// had to collect them before it knew the threshold. The score has at most 32 bits.
    pub fn set_threshold<T: Score>(&mut self, threshold: T) {
        self.floor = floor_of(threshold);
    }

    /// Like [`set_threshold`](Self::set_threshold), given the threshold of each cell of a job's
    /// [`Cells`](super::Cells).
    pub fn set_cell_thresholds(&mut self, threshold: &dyn Fn(usize) -> f32) -> Result<()> {
        let cells = 0..self.rules.map_or(1, |rules| rules.cells.count());
        self.set_threshold(cells.map(threshold).fold(f32::INFINITY, f32::min));
        if let Some(spread) = self.spread()? {
            spread.raise_floors(&|cell| floor_of(threshold(cell)));
        }
        Ok(())
    }

    /// Says by which [`factor`](super::Scaling::factor) the frame was multiplied, before any
    /// candidate is offered. The scores in the result are those of the frame as it was.
    pub fn set_scale(&mut self, factor: f32) {
        if let PeakList::Corners { exponent, .. } = &mut self.result {
            *exponent = exponent_of(factor.into());
        }
    }

    /// Takes any number of candidates in any order, and leaves the slice with arbitrary contents.
    /// Each must be greater than all that later calls offer.
    ///
    /// Only as many as the result needs are sorted.
    pub fn offer(&mut self, candidates: &mut [Candidate]) -> Result<()> {
        let round = self.round;
        self.round = round.saturating_mul(GROWTH);
        if self.room == 0 {
            return Ok(());
        }
        // With one cell, the strongest few usually complete the result. Dim cells wait for the weakest.
        let (eligible, first) = match self.rules {
            Some(rules) if rules.cells.count() > 1 => (candidates, 0),
            Some(_) => (self.eligible(candidates)?, round),
            None => (self.eligible(candidates)?, self.room),
        };
        let pixels = self.frames.pixels();
        if let Some(rank) = plateau::common_rank(eligible, pixels) {
            let [stronger, tied, weaker] = plateau::split(self.pool, eligible, pixels, rank)?;
            self.offer(stronger)?;
            self.take(tied)?;
            return self.offer(weaker);
        }
        if self.rules.is_some() && (first == 0 || eligible.len() < GROWTH.saturating_mul(first)) {
            return self.take_by_buckets(eligible);
        }
        let (strongest, weaker) = split_strongest(eligible, first);
        self.take(strongest)?;
        match self.rules {
            Some(_) => self.take_by_buckets(weaker),
            None => Ok(()),
        }
    }

    /// Like [`offer`](Self::offer) for scores of any type, when no more will follow. It frees the
    /// selection's scratch for the next frame.
    pub fn offer_all<T: Score>(&mut self, candidates: &mut [T::Candidate]) -> Result<()> {
        if size_of::<T::Candidate>() == size_of::<Candidate>() {
            self.offer(cast_slice_mut(candidates))?;
        } else {
            self.offer_wide(cast_slice_mut(candidates))?;
        }
        (self.room, self.spread) = (0, None);
        Ok(())
    }

    /// Lends pooled host memory with arbitrary contents, to download candidates into.
    pub fn scratch<T: Pod + Send + Sync>(&self, len: usize) -> Result<Scratch<T>> {
        self.pool.scratch(len)
    }

    /// Passes `download` pooled host memory for `count` candidates, and [`offer`](Self::offer)s them.
    pub fn offer_with(
        &mut self,
        count: usize,
        download: impl FnOnce(&mut [Candidate]) -> Result<()>,
    ) -> Result<()> {
        let mut candidates = self.pool.scratch(count)?;
        download(&mut candidates)?;
        self.offer(&mut candidates)
    }

    /// Only peaks have 64-bit scores, and those are never spaced.
    fn offer_wide(&mut self, candidates: &mut [WideCandidate]) -> Result<()> {
        let (strongest, _) = split_strongest(candidates, self.room);
        let peaks = strongest
            .iter()
            .map(|peak| (peak.rank, peak.index as usize));
        self.result.extend(self.frames.width, peaks)
    }

    fn spread(&mut self) -> Result<Option<&mut Spread<'a>>> {
        if let (Some(rules), None) = (self.rules, &self.spread) {
            self.spread = Some(Spread::new(self.pool, rules)?);
        }
        Ok(self.spread.as_mut())
    }

    /// Drops the candidates that are too weak or already too close, which spares sorting them.
    fn eligible<'c>(&mut self, candidates: &'c mut [Candidate]) -> Result<&'c mut [Candidate]> {
        let floor = self.floor;
        Ok(match self.spread()? {
            Some(spread) => spread.eligible(candidates, floor),
            None => retain(candidates, |candidate| candidate > floor),
        })
    }

    /// Takes candidates a narrow range of scores at a time. By its turn, most of a range is no longer
    /// eligible, and so is never sorted.
    fn take_by_buckets(&mut self, candidates: &mut [Candidate]) -> Result<()> {
        // Every frame takes the same block, needed or not, so that only the first allocates it.
        let (usual, pixels) = (self.frames.pixels() / 4, self.frames.pixels());
        let len = if candidates.len() <= usual {
            usual
        } else {
            pixels.max(candidates.len())
        };
        let mut copy = self.pool.scratch(len)?;
        if self.room == 0 {
            return Ok(());
        }
        for bucket in buckets(candidates, &mut copy) {
            let eligible = self.eligible(bucket)?;
            eligible.sort_unstable_by_key(|&candidate| Reverse(candidate));
            self.take(eligible)?;
            if self.room == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Accepts what spacing and the limits allow of some sorted candidates.
    fn take(&mut self, sorted: &mut [Candidate]) -> Result<()> {
        let (floor, room) = (self.floor, self.room);
        let count = match self.spread()? {
            Some(spread) => spread.accept_in_order(sorted, floor, room),
            None => sorted.len().min(room),
        };
        self.room -= count;
        let peaks = sorted[..count]
            .iter()
            .map(|peak| (peak.rank().into(), peak.index()));
        self.result.extend(self.frames.width, peaks)
    }
}

impl PeakList<'_> {
    /// Appends peaks, each given as its rank and its index.
    fn extend(
        &mut self,
        width: usize,
        peaks: impl ExactSizeIterator<Item = (u64, usize)>,
    ) -> Result<()> {
        match self {
            Self::Corners {
                list,
                degree,
                exponent,
            } => {
                let unscale = power_of_two(-*degree * *exponent);
                let score = |rank| (f64::from(f32::from_rank(rank)) * unscale) as f32;
                try_extend(
                    list,
                    peaks.map(|(rank, index)| Peak::at(index, width, score(rank))),
                )
            }
            Self::Peaks(list, element) => {
                let score = |rank| with_element!(*element, T => T::from_rank(rank).into());
                try_extend(
                    list,
                    peaks.map(|(rank, index)| Peak::at(index, width, score(rank))),
                )
            }
        }
    }
}

/// The greatest candidate that is not above `threshold`.
fn floor_of<T: Score>(threshold: T) -> Candidate {
    Candidate::new(threshold, u32::MAX as usize)
}

/// Splits candidates into the strongest `count`, which it sorts, and the rest.
fn split_strongest<C: Copy + Ord>(candidates: &mut [C], count: usize) -> (&mut [C], &mut [C]) {
    if count < candidates.len() {
        candidates.select_nth_unstable_by_key(count, |&candidate| Reverse(candidate));
    }
    let (strongest, weaker) = candidates.split_at_mut(count.min(candidates.len()));
    strongest.sort_unstable_by_key(|&candidate| Reverse(candidate));
    (strongest, weaker)
}
