//! MD5 (RFC 1321) of one message, or of many at once.
//!
//! Each step of MD5 needs the one before, so a single message cannot use SIMD or threads. Several
//! messages can: each takes one lane of every vector. The checksum is most of the time that
//! reading a file takes, which is why it is written here and not taken from a library.

use std::array::from_fn;
use std::sync::LazyLock;

use bytemuck::{cast, cast_ref};
use isokern_host::{Cache, multiversioned};

/// Messages hashed together: one AVX-512 vector, or two AVX2 vectors.
pub(crate) const LANES: usize = 16;

/// How far ahead each lane is loaded: about a microsecond of hashing.
const PREFETCH_BLOCKS: usize = 8;

pub(crate) type Digest = [u8; 16];

type Block = [u8; 64];

const START: [u32; 4] = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];

/// The constant of each step. The compiler adds a literal last, on the critical path, but adds a
/// loaded value while the step before is still running.
static SINES: LazyLock<[u32; 64]> =
    LazyLock::new(|| from_fn(|step| ((step as f64 + 1.0).sin().abs() * 2f64.powi(32)) as u32));

/// The digest of one message.
pub(crate) fn digest(message: &[u8]) -> Digest {
    Prefix::EMPTY.digest(message)
}

/// The first blocks of a message, already hashed.
#[derive(Clone, Copy)]
pub(crate) struct Prefix {
    state: [u32; 4],
    blocks: usize,
}

impl Prefix {
    pub(crate) const EMPTY: Self = Self {
        state: START,
        blocks: 0,
    };

    pub(crate) fn of(start: &[u8]) -> Self {
        let run = start.as_chunks().0;
        Self {
            state: compress_run(START, run, &SINES),
            blocks: run.len(),
        }
    }

    /// The digest of a message that starts with these blocks.
    pub(crate) fn digest(self, message: &[u8]) -> Digest {
        let state = compress_run(self.state, &message.as_chunks().0[self.blocks..], &SINES);
        cast(compress_run(state, ending(message).as_chunks().0, &SINES).map(u32::to_le_bytes))
    }
}

/// The digest of each of up to [`LANES`] messages, of any lengths.
pub(crate) fn digests(messages: &[&[u8]]) -> Vec<Digest> {
    match messages {
        [lone] => vec![digest(lone)],
        _ if messages.len() <= LANES / 2 => digests_in::<{ LANES / 2 }>(messages),
        _ => digests_in::<LANES>(messages),
    }
}

fn digests_in<const LANES: usize>(messages: &[&[u8]]) -> Vec<Digest> {
    let endings: Vec<_> = messages.iter().map(|message| ending(message)).collect();
    let mut unread: Vec<[&[Block]; 2]> = (messages.iter().zip(&endings))
        .map(|(message, ending)| [message.as_chunks().0, ending.as_chunks().0])
        .collect();
    let mut state = START.map(|word| [word; LANES]);
    let mut digests = vec![Digest::default(); messages.len()];

    // Each turn takes all lanes to the nearest end of a run. Idle lanes repeat that run.
    while let Some(shortest) = unread
        .iter()
        .filter_map(current)
        .min_by_key(|run| run.len())
    {
        let run_of = |lane| unread.get(lane).and_then(current).unwrap_or(shortest);
        compress_lanes(&mut state, from_fn(run_of), shortest.len(), &SINES);
        for (lane, runs) in unread.iter_mut().enumerate() {
            if let Some(run) = runs.iter_mut().find(|run| !run.is_empty()) {
                *run = &run[shortest.len()..];
                digests[lane] = cast(state.map(|word| word[lane].to_le_bytes()));
            }
        }
    }
    digests
}

fn current<'a>(runs: &[&'a [Block]; 2]) -> Option<&'a [Block]> {
    runs.iter().copied().find(|run| !run.is_empty())
}

/// What follows a message's whole blocks: its other bytes, the padding and its length in bits.
fn ending(message: &[u8]) -> Vec<u8> {
    let mut ending = [message.as_chunks::<64>().1, &[0x80]].concat();
    ending.resize((ending.len() + 8).next_multiple_of(64) - 8, 0);
    ending.extend((message.len() as u64 * 8).to_le_bytes());
    ending
}

fn compress_run(mut state: [u32; 4], run: &[Block], sines: &[u32; 64]) -> [u32; 4] {
    for block in run {
        let words: &[[u8; 4]; 16] = cast_ref(block);
        [state] = compress([state], |_, word| u32::from_le_bytes(words[word]), sines);
    }
    state
}

/// Mixes the first `count` blocks of each lane's run into the state.
#[multiversioned]
fn compress_lanes<const LANES: usize>(
    state: &mut [[u32; LANES]; 4],
    runs: [&[Block]; LANES],
    count: usize,
    sines: &[u32; 64],
) {
    for index in 0..count {
        let mut blocks = [[0u32; 16]; LANES];
        for (block, run) in blocks.iter_mut().zip(runs) {
            *block = cast(run[index]);
            // The processor follows so many streams poorly by itself.
            if let Some(ahead) = run.get(index + PREFETCH_BLOCKS) {
                Cache::L2.prefetch(ahead, 0);
            }
        }
        // Each riffle moves one bit of an index from the lane to the word, which transposes.
        let mut words = riffle(riffle(riffle(blocks)));
        if LANES == 16 {
            words = riffle(words);
        }
        let words = words
            .as_flattened()
            .as_chunks()
            .0
            .try_into()
            .expect("a block has 16 words");
        match LANES / per_instruction_set! { avx512 => 16, avx2 => 8, baseline => 4 } {
            ..=1 => compress_words::<LANES, 1>(state, words, sines),
            2 => compress_words::<LANES, 2>(state, words, sines),
            _ => compress_words::<LANES, 4>(state, words, sines),
        }
    }
}

/// Mixes a word for each lane into the state. The lanes fill `VECTORS` vectors, whose steps
/// alternate, so that each runs while the others wait for their last result.
#[inline(always)]
fn compress_words<const LANES: usize, const VECTORS: usize>(
    state: &mut [[u32; LANES]; 4],
    words: &[[u32; LANES]; 16],
    sines: &[u32; 64],
) {
    let width = LANES / VECTORS;
    for first in 0..width {
        let lane = |vector: usize| first + vector * width;
        let before = from_fn(|vector| from_fn(|word| state[word][lane(vector)]));
        let word = |vector, word: usize| u32::from_le(words[word][lane(vector)]);
        let after = compress::<VECTORS>(before, word, sines);
        for (vector, after) in after.into_iter().enumerate() {
            for (row, word) in state.iter_mut().zip(after) {
                row[lane(vector)] = word;
            }
        }
    }
}

/// Interleaves the two halves of a matrix.
#[inline(always)]
fn riffle<const ROWS: usize>(matrix: [[u32; 16]; ROWS]) -> [[u32; 16]; ROWS] {
    let (first, second) = matrix.as_flattened().split_at(8 * ROWS);
    let mut riffled = [[0; 16]; ROWS];
    let pairs = riffled.as_flattened_mut().as_chunks_mut().0;
    for ((pair, a), b) in pairs.iter_mut().zip(first).zip(second) {
        *pair = [*a, *b];
    }
    riffled
}

/// Mixes one block of each of `N` messages into its state. `word` gets a message's and a word's index.
///
/// A step must wait only for `b`, so each mixing function does as little as it can after that.
#[inline(always)]
fn compress<const N: usize>(
    before: [[u32; 4]; N],
    word: impl Fn(usize, usize) -> u32,
    sines: &[u32; 64],
) -> [[u32; 4]; N] {
    let mut states = before;
    // Written out, since the loop over the lanes is vectorised only if it holds no other loop.
    macro_rules! round {
        ($round:literal, $shifts:expr, $order:expr, $mix:expr) => {
            round!($round, $shifts, $order, $mix, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
        };
        ($round:literal, $shifts:expr, $order:expr, $mix:expr, $($step:literal)*) => {
            let (order, mix): (fn(usize) -> usize, fn([u32; 4]) -> u32) = ($order, $mix);
            $(for message in 0..N {
                let [a, b, c, d] = states[message];
                let input = word(message, order($step) % 16).wrapping_add(sines[16 * $round + $step]);
                let sum = mix([a.wrapping_add(input), b, c, d]);
                states[message] = [d, b.wrapping_add(sum.rotate_left($shifts[$step % 4])), b, c];
            })*
        };
    }
    round!(0, [7, 12, 17, 22], |i| i, |[a, b, c, d]| a
        .wrapping_add(d ^ (b & (c ^ d))));
    round!(1, [5, 9, 14, 20], |i| 5 * i + 1, |[a, b, c, d]| a
        .wrapping_add(c & !d)
        .wrapping_add(b & d));
    round!(2, [4, 11, 16, 23], |i| 3 * i + 5, |[a, b, c, d]| a
        .wrapping_add(b ^ (c ^ d)));
    round!(3, [6, 10, 15, 21], |i| 7 * i, |[a, b, c, d]| a
        .wrapping_add(c ^ (b | !d)));
    for (state, before) in states
        .as_flattened_mut()
        .iter_mut()
        .zip(before.as_flattened())
    {
        *state = state.wrapping_add(*before);
    }
    states
}

#[cfg(test)]
mod tests {
    use ::md5::{Digest as _, Md5};

    use super::*;

    fn noise(len: usize) -> Vec<u8> {
        (0..len)
            .map(|index| ((index + len).pow(3) >> 3) as u8)
            .collect()
    }

    fn expected(message: &[u8]) -> Digest {
        Md5::digest(message).into()
    }

    #[test]
    fn one_message_of_any_length_has_the_digest_of_the_md5_crate() {
        for message in (0..200).map(noise) {
            assert_eq!(digest(&message), expected(&message), "{}", message.len());
        }
    }

    #[test]
    fn a_prefix_of_any_length_changes_no_digest() {
        let message = noise(200);
        for len in 0..=message.len() {
            assert_eq!(
                Prefix::of(&message[..len]).digest(&message),
                expected(&message),
                "{len}"
            );
        }
    }

    #[test]
    fn lanes_of_unequal_lengths_keep_their_own_digests() {
        for count in 0..=LANES {
            for step in [0, 1, 7, 8, 64, 333] {
                let messages: Vec<_> = (0..count).map(|lane| noise(lane * 5 % 16 * step)).collect();
                let messages: Vec<_> = messages.iter().map(Vec::as_slice).collect();
                let one_by_one: Vec<_> = messages.iter().copied().map(expected).collect();
                assert_eq!(digests(&messages), one_by_one, "{count} lanes, step {step}");
            }
        }
    }
}
