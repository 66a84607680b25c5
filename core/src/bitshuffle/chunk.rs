//! A chunk's framing: its header, where its blocks are, and its tail.

use std::ops::Range;

use crate::{Error, Result};

/// The decoded size as a `u64`, and the block size as a `u32`.
const HEADER_BYTES: usize = 12;

/// The block size that Eigers and the HDF5 filter use, and that a block size of 0 stands for.
pub(super) const USUAL_BLOCK_BYTES: usize = 8 << 10;

/// No byte of an LZ4 block gives more bytes than this.
const LARGEST_RATIO: usize = 255;

/// A chunk whose framing is right for its frame. Its blocks' bytes are still arbitrary.
#[derive(Clone, Debug)]
pub struct Chunk<'a> {
    bytes: &'a [u8],
    block_bytes: usize,
    /// The decoded size of all blocks together.
    shuffled_bytes: usize,
    /// Where each block's size field is, and then where the tail is.
    starts: Vec<usize>,
}

impl<'a> Chunk<'a> {
    /// Walks the blocks of a chunk that should hold `len` elements of `size` bytes.
    pub(crate) fn parse(bytes: &'a [u8], len: usize, size: usize) -> Result<Self> {
        let total = bytes.len();
        let cut = |place: &str| {
            Error::Truncated(format!(
                "the bitshuffle chunk of {total} bytes is cut inside {place}"
            ))
        };
        let claimed = u64::from_be_bytes(field(bytes, 0).ok_or_else(|| cut("its header"))?);
        let block_bytes =
            match u32::from_be_bytes(field(bytes, 8).ok_or_else(|| cut("its header"))?) {
                0 => USUAL_BLOCK_BYTES,
                stated => stated as usize,
            };
        let needed = len as u128 * size as u128;
        let frame_bytes = usize::try_from(claimed)
            .ok()
            .filter(|_| u128::from(claimed) == needed);
        let frame_bytes = frame_bytes.ok_or_else(|| {
            Error::Corrupt(format!(
                "the bitshuffle chunk says that it holds {claimed} bytes, but {len} elements of {size} bytes are {needed}"
            ))
        })?;
        if block_bytes % (8 * size) != 0 {
            return Err(Error::Corrupt(format!(
                "the bitshuffle chunk has blocks of {block_bytes} bytes, which is no multiple of 8 elements of {size} bytes"
            )));
        }

        let tail_bytes = len % 8 * size;
        let shuffled_bytes = frame_bytes - tail_bytes;
        let count = shuffled_bytes.div_ceil(block_bytes);
        let mut chunk = Self {
            bytes,
            block_bytes,
            shuffled_bytes,
            starts: Vec::new(),
        };
        // Each block takes at least five bytes, so the header cannot make this large.
        (chunk.starts.try_reserve_exact(count.min(total / 5) + 1))
            .map_err(|_| Error::OutOfMemory(format!("cannot list {count} blocks")))?;
        let mut at = HEADER_BYTES;
        for index in 0..count {
            let packed = field(bytes, at).map(|field| u32::from_be_bytes(field) as usize);
            let packed = (packed.filter(|&packed| packed <= total - at - 4))
                .ok_or_else(|| cut(&format!("block {index} of {count}")))?;
            if packed.saturating_mul(LARGEST_RATIO) < chunk.decoded_bytes(index) {
                return Err(chunk.corrupt_block(index));
            }
            chunk.starts.push(at);
            at += 4 + packed;
        }
        chunk.starts.push(at);
        match at + tail_bytes {
            end if end > total => Err(cut(&format!("its last {} elements", len % 8))),
            end if end < total => Err(Error::Corrupt(format!(
                "the bitshuffle chunk has {total} bytes, but its {len} elements end after {end}"
            ))),
            _ => Ok(chunk),
        }
    }

    /// The whole chunk, in host memory.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The decoded size of each block but the last, which may have less: a positive multiple of
    /// eight elements.
    pub fn block_bytes(&self) -> usize {
        self.block_bytes
    }

    /// The number of blocks, which is 0 for a frame of under eight elements.
    pub fn block_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where the LZ4 of a block is in [`bytes`](Self::bytes). It has at least one byte.
    pub fn block(&self, index: usize) -> Range<usize> {
        self.starts[index] + 4..self.starts[index + 1]
    }

    /// The frame's last 0 to 7 elements, which end the chunk as they are.
    pub fn tail(&self) -> &'a [u8] {
        &self.bytes[self.starts[self.block_count()]..]
    }

    pub(super) fn corrupt_block(&self, index: usize) -> Error {
        Error::Corrupt(format!(
            "block {index} of the bitshuffle chunk is corrupt: it is not the LZ4 of {} bytes",
            self.decoded_bytes(index)
        ))
    }

    /// The decoded size of a block.
    pub fn decoded_bytes(&self, index: usize) -> usize {
        (self.shuffled_bytes - index * self.block_bytes).min(self.block_bytes)
    }
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}
