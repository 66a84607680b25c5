//! `bitshuffle` in plain scalar code.

use isokern_core::bitshuffle::{BitshuffleJob, Chunk};
use isokern_core::{Result, with_element};

pub(crate) fn decode_bitshuffle(mut job: BitshuffleJob<'_>) -> Result<()> {
    let (chunks, range, size) = (job.chunks(), job.range(), job.output().item_size());
    let len = range.len() / chunks.len();
    for (index, chunk) in chunks.iter().enumerate() {
        match frame(chunk, len, size) {
            Err(block) => job.report_corrupt(index, block),
            Ok(bytes) => with_element!(job.output().element(), T => {
                let mut output = job.output().host::<T>()?;
                let elements = output.iter_mut().skip(range.start + index * len);
                for (element, bytes) in elements.zip(bytes.chunks(size)) {
                    *element = bytemuck::pod_read_unaligned(bytes);
                }
            }),
        }
    }
    Ok(())
}

/// The bytes of a chunk's `len` elements, or the index of its first corrupt block.
fn frame(chunk: &Chunk<'_>, len: usize, size: usize) -> Result<Vec<u8>, usize> {
    let mut frame = Vec::new();
    for index in 0..chunk.block_count() {
        let bytes = chunk.block_bytes().min(len / 8 * 8 * size - frame.len());
        let planes = expand(&chunk.bytes()[chunk.block(index)], bytes).ok_or(index)?;
        let count = bytes / size;
        for element in 0..count {
            let bit = |plane: usize| planes[plane * count / 8 + element / 8] >> (element % 8) & 1;
            for byte in 0..size {
                frame.push((0..8).map(|place| bit(8 * byte + place) << place).sum());
            }
        }
    }
    frame.extend(chunk.tail());
    Ok(frame)
}

/// What an LZ4 block holds, if that is exactly `size` bytes.
fn expand(block: &[u8], size: usize) -> Option<Vec<u8>> {
    let (mut block, mut bytes) = (block.iter().copied(), Vec::new());
    loop {
        let token = block.next()?;
        for _ in 0..length(token / 16, &mut block)? {
            bytes.push(block.next()?);
        }
        let Some(low) = block.next() else {
            return (bytes.len() == size).then_some(bytes);
        };
        let offset = usize::from(low) + 256 * usize::from(block.next()?);
        for _ in 0..4 + length(token % 16, &mut block)? {
            let earlier = *bytes.get(bytes.len().checked_sub(offset)?)?;
            bytes.push(earlier);
        }
        if bytes.len() > size {
            return None;
        }
    }
}

fn length(half_token: u8, block: &mut impl Iterator<Item = u8>) -> Option<usize> {
    let (mut length, mut goes_on) = (usize::from(half_token), half_token == 15);
    while goes_on {
        let more = block.next()?;
        (length, goes_on) = (length + usize::from(more), more == 255);
    }
    Some(length)
}
