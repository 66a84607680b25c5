//! Writes a chunk, on the host.

use isokern_host::{Threads, zeroed};
use lz4_flex::block::{CompressTable, compress_into_with_table, get_maximum_output_size};

use super::chunk::USUAL_BLOCK_BYTES;
use super::planes::split_planes;
use crate::Result;

/// The blocks of one task: some 100 µs of work.
const TASK_BLOCKS: usize = 32;

/// The most bytes that a block takes in a chunk.
const BLOCK_ROOM: usize = 4 + get_maximum_output_size(USUAL_BLOCK_BYTES);

/// The chunk for some elements of `size` bytes.
pub(super) fn encode(threads: &Threads, elements: &[u8], size: usize) -> Result<Vec<u8>> {
    let (shuffled, tail) = elements.split_at(elements.len() / (8 * size) * (8 * size));
    let tasks = shuffled.chunks(TASK_BLOCKS * USUAL_BLOCK_BYTES);
    let runs = threads.map(tasks, |elements| encode_blocks(elements, size));
    let runs = runs.into_iter().collect::<Result<Vec<_>>>()?;

    let sizes = (
        (elements.len() as u64).to_be_bytes(),
        (USUAL_BLOCK_BYTES as u32).to_be_bytes(),
    );
    let runs = runs.iter().map(Vec::as_slice);
    let pieces = [&sizes.0[..], &sizes.1]
        .into_iter()
        .chain(runs)
        .chain([tail]);
    let mut chunk = zeroed(pieces.clone().map(<[u8]>::len).sum())?;
    chunk.clear();
    pieces.for_each(|piece| chunk.extend_from_slice(piece));
    Ok(chunk)
}

fn encode_blocks(elements: &[u8], size: usize) -> Result<Vec<u8>> {
    let blocks = elements.chunks(USUAL_BLOCK_BYTES);
    let mut bytes = zeroed(blocks.len() * BLOCK_ROOM)?;
    let (mut planes, mut table, mut end) = ([0; USUAL_BLOCK_BYTES], CompressTable::small(), 0);
    for block in blocks {
        let planes = &mut planes[..block.len()];
        split_planes(block, size, planes);
        let (field, room) = bytes[end..].split_at_mut(4);
        let len = compress_into_with_table(planes, room, &mut table).expect("there is room");
        field.copy_from_slice(&(len as u32).to_be_bytes());
        end += 4 + len;
    }
    bytes.truncate(end);
    bytes.shrink_to_fit();
    Ok(bytes)
}
