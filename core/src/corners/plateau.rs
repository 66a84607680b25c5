//! Orders a mass of tied candidates without comparing them.
//!
//! On a test chart, or a frame that is flat in places, most pixels can be peaks of one score. Only
//! their indices order them, so a bitmap of the pixels sorts them in linear time.

use std::cmp::Reverse;

use super::peak::{Candidate, retain};
use crate::{Pool, Result};

const WORD: usize = u64::BITS as usize;

/// How many candidates are polled for a common score.
const SAMPLES: usize = 16;

/// Splits candidates into those stronger than `rank`, those that have it, which it sorts, and the weaker.
pub(super) fn split<'a>(
    pool: &Pool,
    candidates: &'a mut [Candidate],
    pixels: usize,
    rank: u32,
) -> Result<[&'a mut [Candidate]; 3]> {
    let mut tied = pool.scratch::<u64>(pixels.div_ceil(WORD))?;
    tied.fill(0);
    let tied = &mut *tied;
    let others = retain(candidates, |candidate| {
        let (index, is_tied) = (candidate.index(), candidate.rank() == rank);
        tied[index / WORD] |= u64::from(is_tied) << (index % WORD);
        !is_tied
    });
    let stronger = others
        .iter()
        .filter(|candidate| candidate.rank() > rank)
        .count();
    if stronger < others.len() {
        others.select_nth_unstable_by_key(stronger, |&candidate| Reverse(candidate));
    }
    let others = others.len();
    let (others, plateau) = candidates.split_at_mut(others);
    let mut end = plateau.len();
    for (word, mut bits) in tied.iter().copied().enumerate() {
        while bits != 0 {
            end -= 1;
            plateau[end] = Candidate::from_rank(rank, word * WORD + bits.trailing_zeros() as usize);
            bits &= bits - 1;
        }
    }
    let (stronger, weaker) = others.split_at_mut(stronger);
    Ok([stronger, plateau, weaker])
}

/// The rank of a score that seems to fill a quarter of a list long enough to repay a bitmap.
pub(super) fn common_rank(candidates: &[Candidate], pixels: usize) -> Option<u32> {
    if candidates.len() < (pixels / WORD).max(SAMPLES * SAMPLES) {
        return None;
    }
    let ranks: [_; SAMPLES] =
        std::array::from_fn(|sample| candidates[candidates.len() / SAMPLES * sample].rank());
    let votes = |rank| ranks.iter().filter(|&&other| other == rank).count();
    ranks.into_iter().find(|&rank| votes(rank) >= SAMPLES / 4)
}
