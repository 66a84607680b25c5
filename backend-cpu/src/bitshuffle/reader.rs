//! Decodes a chunk a short run at a time, for a caller that never stores the frame.

use isokern_core::bitshuffle::Chunk;

use super::{decode_block, lz4};
use crate::contiguous::take;

/// The largest block that is read in runs. Eight times the usual size, it still fits L2.
const LARGEST_BLOCK: usize = 64 << 10;

/// Room for the bit planes of any block that a [`Reader`] takes.
pub(crate) const PLANES_BYTES: usize = LARGEST_BLOCK + lz4::STEP;

/// A chunk that is known to decode.
#[derive(Clone)]
pub(crate) struct Reader<'a> {
    chunk: &'a Chunk<'a>,
    /// The last block that was not read whole, and its elements.
    held_block: Option<usize>,
    held: Vec<u8>,
}

impl<'a> Reader<'a> {
    /// `None` if a block is corrupt or too large.
    pub(crate) fn new(chunk: &'a Chunk<'a>) -> Option<Self> {
        let is_readable = |index| {
            let len = chunk.decoded_bytes(index);
            len <= LARGEST_BLOCK && lz4::is_valid(&chunk.bytes()[chunk.block(index)], len)
        };
        (0..chunk.block_count()).all(is_readable).then(|| Self {
            chunk,
            held_block: None,
            held: Vec::new(),
        })
    }

    /// The compressed bytes of the block that starts at a byte of the frame, if one does.
    pub(crate) fn block_at(&self, byte: usize) -> &'a [u8] {
        let (chunk, index) = (self.chunk, byte / self.chunk.block_bytes());
        match index < chunk.block_count() && self.held_block != Some(index) {
            true => &chunk.bytes()[chunk.block(index)],
            false => &[],
        }
    }

    /// Fills `output` with elements of `size` bytes, from byte `at` of the frame on. A run starts at
    /// a multiple of eight elements, and ends at one or with the frame.
    pub(crate) fn read(
        &mut self,
        mut at: usize,
        size: usize,
        planes: &mut [u8],
        output: &mut [u8],
    ) {
        let chunk = self.chunk;
        let (mut output, tail) = output.split_at_mut(output.len() / (8 * size) * (8 * size));
        tail.copy_from_slice(&chunk.tail()[..tail.len()]);
        while !output.is_empty() {
            let (index, skipped) = (at / chunk.block_bytes(), at % chunk.block_bytes());
            let whole = chunk.decoded_bytes(index);
            let len = (whole - skipped).min(output.len());
            if len == whole {
                decode_block(chunk, index, size, planes, take(&mut output, len));
            } else {
                if self.held_block.replace(index) != Some(index) {
                    self.held.resize(whole, 0);
                    decode_block(chunk, index, size, planes, &mut self.held);
                }
                take(&mut output, len).copy_from_slice(&self.held[skipped..][..len]);
            }
            at += len;
        }
    }
}
