//! A few quantiles of a long lane in one pass, with no scalar work for most elements.
//!
//! A sample gives two values that almost surely enclose each quantile. The pass counts the elements up
//! to each of them, and copies the few that lie strictly between. Photon counts have so many ties
//! that usually none does.
//!
//! ```text
//! sorted    | below low | equal to low | between | equal to high | above high |
//!             counted     counted        copied    counted
//! ```
//!
//! If a quantile turns out to lie outside its bracket, the caller finds it by counting.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{Zeroable, cast_slice};
use isokern_core::reduce::{BLOCK, Number, Rank};
use isokern_core::{Threads, with_element};
use isokern_host::{Cache, multiversioned};

use crate::reduce::ordinal::{Ordered, Word};
use crate::reduce::sample::sample;
use crate::reduce::strips::{RowBuffers, Strip, Strips};
use crate::reduce::tiles::{Effort, Tiling};
use crate::threshold::{WORD, mark_word};

/// Each quantile adds three comparisons for every element, so counting is faster for more.
const MOST_QUANTILES: usize = 4;

/// A bracket reaches this many standard deviations to each side, and misses once in a thousand.
const REACH: f64 = 3.3;

/// The most elements that are copied. The median of 2²⁸ elements takes two thirds of this.
const MOST_COPIED: usize = 1 << 22;

/// The elements that are read at a time. They stay in cache if the lane must be copied.
const READ: usize = 8 * BLOCK;

/// The quantiles of a strip of one lane, if this method finds them.
pub(super) fn quantiles(
    threads: &Threads,
    strips: &Strips<'_>,
    lane: Strip,
    fractions: &[f64],
) -> Option<Vec<f64>> {
    if fractions.len() > MOST_QUANTILES {
        return None;
    }
    let counted = strips.counted;
    // The sample's cost grows with its size, and what is copied falls with its square root.
    let parts = (lane.len as f64).cbrt().powi(2) as usize / 4;
    let mut sample = sample(counted, strips.positions(lane)?, parts)?;
    let bracket = |&fraction: &f64| bracket(&mut sample, fraction, counted.ordinals());
    let brackets: Vec<_> = fractions.iter().map(bracket).collect();
    with_element!(counted.input.element(), T => {
        BracketSearch::new(*strips, &brackets, to_keys::<T>).quantiles(threads, lane, fractions)
    })
}

/// Two ordinals that enclose a quantile of the elements that were sampled.
fn bracket(sample: &mut [u64], fraction: f64, valid: [u64; 2]) -> [u64; 2] {
    let len = sample.len() as f64;
    let reach = REACH * (len * fraction * (1.0 - fraction)).sqrt() + 2.0;
    let mut at = |rank: f64, end: u64| match (0.0..len).contains(&rank) {
        true => *sample.select_nth_unstable(rank as usize).1,
        false => end,
    };
    let middle = len * fraction;
    [at(middle - reach, valid[0]), at(middle + reach, valid[1])]
}

/// Writes the [signed](Word::signed) ordinal of each element, or the greatest one if it does not
/// count. Returns how many count.
type ToKeys<O> = fn(&[u8], Option<&[u8]>, [O; 2], &mut [<O as Word>::Signed]) -> u32;

struct BracketSearch<'a, O: Word> {
    strips: Strips<'a>,
    brackets: &'a [[u64; 2]],
    /// The rising, valid ordinals below which the elements are counted.
    cuts: Vec<u64>,
    to_keys: ToKeys<O>,
}

/// What a pass finds in some of the elements.
struct Found<K> {
    count: u64,
    /// A count for each cut.
    below: Vec<u64>,
    /// The keys within each bracket.
    between: Vec<Vec<K>>,
}

impl<'a, O: Word> BracketSearch<'a, O> {
    fn new(strips: Strips<'a>, brackets: &'a [[u64; 2]], to_keys: ToKeys<O>) -> Self {
        let [least, greatest] = strips.counted.ordinals();
        let cuts = (brackets.iter())
            .flat_map(|&[low, high]| [Some(low), low.checked_add(1), high.checked_add(1)]);
        let mut cuts: Vec<_> = (cuts.flatten())
            .filter(|&cut| least < cut && cut <= greatest)
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        Self {
            strips,
            brackets,
            cuts,
            to_keys,
        }
    }

    fn quantiles(&self, threads: &Threads, lane: Strip, fractions: &[f64]) -> Option<Vec<f64>> {
        let Found {
            count,
            below,
            between,
        } = self.run(threads, lane)?;
        let [least, _] = self.strips.counted.ordinals();
        let count_below = |ordinal: Option<u64>| match ordinal
            .and_then(|ordinal| self.cuts.binary_search(&ordinal).ok())
        {
            Some(cut) => below[cut],
            None if ordinal == Some(least) => 0,
            None => count,
        };
        let quantile = |((&fraction, &[low, high]), mut between): ((_, &[u64; 2]), Vec<_>)| {
            let [start, first_between, end] =
                [Some(low), low.checked_add(1), high.checked_add(1)].map(count_below);
            let (rank, mut placed) = (Rank::of(fraction, count), 0);
            let [lower, upper] = rank.neighbours.map(|rank| {
                let ordinal = match rank.checked_sub(first_between).map(|index| index as usize) {
                    _ if !(start..end).contains(&rank) => return None,
                    None => low,
                    Some(index) if index >= between.len() => high,
                    Some(index) => {
                        if let Some(offset) = index.checked_sub(placed) {
                            between[placed..].select_nth_unstable(offset);
                            placed = index + 1;
                        }
                        O::from_signed(between[index]).into()
                    }
                };
                Some(Number::from_ordinal(ordinal, self.strips.counted.input.element()).to_f64())
            });
            Some(rank.between(lower?, upper?))
        };
        let all = fractions.iter().zip(self.brackets).zip(between);
        all.map(quantile).collect()
    }

    /// Gives up if it would copy too much.
    fn run(&self, threads: &Threads, lane: Strip) -> Option<Found<O::Signed>> {
        let size = self.strips.counted.input.item_size();
        let tiling = Tiling::new(lane.len, size, Effort::Heavy);
        let threads = Effort::Heavy.threads(threads, lane.len * size);
        let copied = AtomicUsize::new(0);
        let parts = threads.map(tiling.ranges(), |tile| {
            (copied.load(Relaxed) <= MOST_COPIED).then(|| {
                let found = self.search(lane, tile);
                copied.fetch_add(found.between.iter().map(Vec::len).sum(), Relaxed);
                found
            })
        });
        let parts: Vec<_> = parts.into_iter().collect::<Option<_>>()?;
        let between = |index: usize| {
            let pieces = parts.iter().map(|part| &part.between[index][..]);
            pieces.collect::<Vec<_>>().concat()
        };
        Some(Found {
            count: parts.iter().map(|part| part.count).sum(),
            below: (0..self.cuts.len())
                .map(|cut| parts.iter().map(|part| part.below[cut]).sum())
                .collect(),
            between: (0..self.brackets.len()).map(between).collect(),
        })
    }

    fn search(&self, lane: Strip, tile: Range<usize>) -> Found<O::Signed> {
        let valid = self.strips.counted.ordinals().map(O::of);
        let mut found = Found {
            count: 0,
            below: vec![0; self.cuts.len()],
            between: vec![Vec::new(); self.brackets.len()],
        };
        let mut keys = Keys([O::Signed::zeroed(); BLOCK]);
        let (mut copies, size) = (RowBuffers::default(), self.strips.counted.input.item_size());
        for start in tile.clone().step_by(READ) {
            let rows = start..tile.end.min(start + READ);
            let (items, flags) = self.strips.read(lane, rows, true, &mut copies).as_slices();
            for (index, items) in items.chunks(BLOCK * size).enumerate() {
                let flags = flags.map(|all| &all[index * BLOCK..]);
                found.count += u64::from((self.to_keys)(items, flags, valid, &mut keys.0));
                keys.0[items.len() / size..].fill(O::MAX.signed());
                search_block::<O>(&keys.0, items, &self.cuts, self.brackets, &mut found);
            }
        }
        found
    }
}

/// Loads that straddle cache lines are slower.
#[repr(align(64))]
struct Keys<K>([K; BLOCK]);

#[multiversioned]
fn to_keys<T: Ordered>(
    bytes: &[u8],
    flags: Option<&[u8]>,
    valid: [T::Ordinal; 2],
    keys: &mut [<T::Ordinal as Word>::Signed],
) -> u32 {
    let items: &[T] = cast_slice(bytes);
    let (keys, flags) = (
        &mut keys[..items.len()],
        flags.map(|flags| &flags[..items.len()]),
    );
    let mut count = 0u32;
    for index in 0..items.len() {
        let is_included = flags.is_none_or(|flags| flags[index] != 0);
        let (ordinal, counts) = items[index].ordinal_or_greatest(valid, is_included);
        keys[index] = ordinal.signed();
        count = count.wrapping_add(counts.into());
    }
    count
}

/// Counts the keys below each cut, and collects those inside each bracket. Between its loops it
/// prefetches what follows the block's `items`.
#[multiversioned]
fn search_block<O: Word>(
    keys: &[O::Signed; BLOCK],
    items: &[u8],
    cuts: &[u64],
    brackets: &[[u64; 2]],
    found: &mut Found<O::Signed>,
) {
    let mut pieces = items.chunks(items.len().div_ceil(cuts.len().max(1)));
    for (&cut, below) in cuts.iter().zip(&mut found.below) {
        let piece = pieces.next().unwrap_or_default();
        Cache::L1.prefetch_ahead(piece);
        let (cut, mut count) = (O::of(cut).signed(), 0u32);
        for &key in keys {
            count = count.wrapping_add((key < cut).into());
        }
        *below += u64::from(count);
    }
    for (&[low, high], between) in brackets.iter().zip(&mut found.between) {
        if high - low <= 1 {
            continue;
        }
        let [low, high] = [low, high].map(|end| O::of(end).signed());
        for keys in keys.as_chunks::<WORD>().0 {
            let mut marks = mark_word(WORD, |index| (low < keys[index]) & (keys[index] < high));
            while marks != 0 {
                between.push(keys[marks.trailing_zeros() as usize % WORD]);
                marks &= marks - 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use isokern_core::reduce::{Groups, Lanes, QuantileJob, ReduceJob};
    use isokern_core::{Backend, Device, Info, Result};

    use super::*;

    /// Finds the quantiles of the second of three channels with a given bracket, and answers NaN
    /// where that misses.
    #[derive(Debug)]
    struct WithBracket(crate::Cpu, [u64; 2]);

    impl WithBracket {
        fn answer(&self, job: QuantileJob<'_>) -> Result<()> {
            let (counted, brackets) = (job.counted(), [self.1]);
            let mut lanes = Lanes::whole(counted.input.len());
            lanes.shape = [1, counted.input.len() / 3, 3];
            let strips = Strips::new(counted, Groups::Lanes(lanes), 1)?;
            let lane = Strip {
                first: 1,
                width: 1,
                len: lanes.shape[1],
            };
            let pass = BracketSearch::new(strips, &brackets, to_keys::<u32>);
            let found = pass.quantiles(Threads::CALLER, lane, job.fractions());
            job.finish(found.unwrap_or(vec![f64::NAN]))
        }
    }

    impl Backend for WithBracket {
        fn info(&self) -> &Info {
            self.0.info()
        }

        fn reduce(&self, job: ReduceJob<'_>) -> Result<()> {
            match job {
                ReduceJob::Quantile(job) => self.answer(job),
                job => self.0.reduce(job),
            }
        }
    }

    #[test]
    fn a_bracket_gives_the_median_if_it_encloses_both_neighbours_and_nothing_otherwise() {
        let pixels = [9u32, 1, 1, 3, 6, 6, 6, 0].map(|value| [2, value, 7]);
        for (low, high) in (0..11).flat_map(|low| (low..11).map(move |high| (low, high))) {
            let device = Device::new(WithBracket(crate::Cpu::new(), [low, high]));
            let median = device
                .median(pixels.as_flattened(), &Default::default())
                .unwrap();
            let expected = (low <= 3 && 6 <= high).then_some(4.5);
            assert_eq!(
                Some(median).filter(|median| !median.is_nan()),
                expected,
                "{low} to {high}"
            );
        }
    }
}
