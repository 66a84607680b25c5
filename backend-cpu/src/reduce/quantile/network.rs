//! Sorts many short lanes at once, with no branch that depends on the data.

use isokern_core::reduce::sorting_network;
use isokern_host::multiversioned;

use crate::reduce::ordinal::Word;

/// How many lanes are sorted together: a few vectors, which hides the cost of looking a pair up.
pub(super) const LANES: usize = 32;

/// The pairs of rows to put in order, one pair after another.
pub(super) struct Network(Vec<[u16; 2]>);

impl Network {
    pub(super) fn new(len: usize) -> Self {
        let mut pairs = Vec::new();
        sorting_network(len, &mut |low, high| pairs.push([low as u16, high as u16]));
        Self(pairs)
    }

    /// Sorts the first `width` columns of rows that are `pitch` apart, into rows of [`LANES`].
    pub(super) fn sort<O: Word>(&self, rows: &[O], pitch: usize, width: usize, sorted: &mut [O]) {
        sort(&self.0, rows, pitch, width, sorted.as_chunks_mut().0);
    }
}

#[multiversioned]
fn sort<O: Word>(
    pairs: &[[u16; 2]],
    rows: &[O],
    pitch: usize,
    width: usize,
    sorted: &mut [[O; LANES]],
) {
    for (to, row) in sorted.iter_mut().zip(rows.chunks(pitch)) {
        match row.first_chunk() {
            Some(whole) => *to = *whole,
            None => to[..width].copy_from_slice(&row[..width]),
        }
    }
    for &[low, high] in pairs {
        let (mut least, mut greatest) = (sorted[usize::from(low)], sorted[usize::from(high)]);
        for (a, b) in least.iter_mut().zip(&mut greatest) {
            (*a, *b) = ((*a).min(*b), (*a).max(*b));
        }
        (sorted[usize::from(low)], sorted[usize::from(high)]) = (least, greatest);
    }
}
