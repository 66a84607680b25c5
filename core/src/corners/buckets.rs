//! Puts candidates roughly in order, with one counting sort.

use super::peak::Candidate;

/// The most ranges that scores are counted in: few enough that each one's write position stays in L1.
const RANGES: usize = 512;

/// Neighbouring ranges join until they have this many candidates, which a sorting network takes.
const LEAST: usize = 24;

/// Copies some candidates into `copy`, and cuts that into buckets. Each is stronger than the next.
pub(super) fn buckets<'a>(
    candidates: &[Candidate],
    mut copy: &'a mut [Candidate],
) -> impl Iterator<Item = &'a mut [Candidate]> + use<'a> {
    let (least, most) = (candidates.iter()).fold((u32::MAX, 0), |(least, most), candidate| {
        (candidate.rank().min(least), candidate.rank().max(most))
    });
    let shift = u32::BITS - (most.saturating_sub(least) / RANGES as u32).leading_zeros();
    let range = |candidate: &Candidate| ((most - candidate.rank()) >> shift) as usize % RANGES;
    let mut places = [0; RANGES];
    for candidate in candidates {
        places[range(candidate)] += 1;
    }
    let mut total = 0;
    for place in &mut places {
        (*place, total) = (total, total + *place);
    }
    for candidate in candidates {
        copy[places[range(candidate)]] = *candidate;
        places[range(candidate)] += 1;
    }
    let mut start = 0;
    places.into_iter().filter_map(move |end| {
        let is_cut = end >= start + LEAST || (end == total && end > start);
        let bucket = copy.split_off_mut(..is_cut.then_some(end - start)?);
        start = end;
        bucket
    })
}
