//! Chunks that no encoder would write, with every kind of LZ4 sequence.

use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::generate::{Generator, rng};

/// A chunk of `bytes` bytes, in elements of `size`, whose blocks come from `block(index, bytes)`.
pub(super) fn framed(
    bytes: usize,
    size: usize,
    block_bytes: usize,
    block: &mut dyn FnMut(usize, usize) -> Vec<u8>,
) -> Vec<u8> {
    let mut chunk = [
        &(bytes as u64).to_be_bytes()[..],
        &(block_bytes as u32).to_be_bytes(),
    ]
    .concat();
    let tail = bytes % (8 * size);
    for (index, start) in (0..bytes - tail).step_by(block_bytes).enumerate() {
        let packed = block(index, block_bytes.min(bytes - tail - start));
        chunk.extend((packed.len() as u32).to_be_bytes());
        chunk.extend(packed);
    }
    chunk.extend((1..=tail).map(|byte| byte as u8));
    chunk
}

/// A valid chunk of random sequences.
pub(crate) fn chunk(len: usize, size: usize, block_bytes: usize, seed: u64) -> Vec<u8> {
    let mut rng = rng(seed);
    framed(len * size, size, block_bytes, &mut |_, bytes| {
        random_block(bytes, &mut rng)
    })
}

/// Lengths and offsets lie around the limits of a token, of its extension and of a vector.
pub(super) fn random_block(size: usize, rng: &mut Generator) -> Vec<u8> {
    const EDGES: [usize; 16] = [0, 0, 1, 2, 3, 7, 12, 14, 15, 16, 17, 33, 64, 269, 270, 600];

    let edge = |rng: &mut Generator| *EDGES.choose(rng).expect("there are edges");
    let (mut block, mut filled) = (Vec::new(), 0);
    loop {
        let (literals, matched) = (edge(rng).max(usize::from(filled == 0)), 4 + edge(rng));
        let is_last = filled + literals + matched > size;
        let literals = if is_last { size - filled } else { literals };
        let literals: Vec<u8> = (0..literals).map(|_| rng.random()).collect();
        filled += literals.len();
        if is_last {
            return [block, sequence(&literals, None)].concat();
        }
        let farthest = filled.min(u16::MAX.into());
        let offset = Some(edge(rng))
            .filter(|near| (1..farthest).contains(near))
            .unwrap_or(farthest);
        block.extend(sequence(&literals, Some((offset, matched))));
        filled += matched;
    }
}

/// Literals, and then a match's offset and length, unless this is the last sequence.
pub(super) fn sequence(literals: &[u8], matched: Option<(usize, usize)>) -> Vec<u8> {
    let extension = |length: usize| match length.checked_sub(15) {
        Some(more) => [vec![255; more / 255], vec![(more % 255) as u8]].concat(),
        None => Vec::new(),
    };
    let length = matched.map_or(0, |(_, length)| length - 4);
    let mut bytes = vec![(literals.len().min(15) * 16 + length.min(15)) as u8];
    bytes.extend(extension(literals.len()));
    bytes.extend(literals);
    if let Some((offset, _)) = matched {
        bytes.extend((offset as u16).to_le_bytes());
        bytes.extend(extension(length));
    }
    bytes
}
