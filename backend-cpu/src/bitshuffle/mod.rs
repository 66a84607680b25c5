//! `bitshuffle` on the CPU.
//!
//! Blocks are independent, so a task takes a run of them. [`lz4`] expands each to its bit planes,
//! which are still in L1 when core's [`join_planes`] makes elements of them.

mod lz4;
mod reader;

use isokern_core::bitshuffle::{BitshuffleJob, Chunk, join_planes};
use isokern_core::{Result, with_element};
use isokern_host::{Scratch, Threads, lock, stream};

use crate::Cpu;
use crate::contiguous::{slice_mut, take};
pub(crate) use reader::{PLANES_BYTES, Reader};

/// The decoded bytes of a task: some 15 µs of work.
const TASK_BYTES: usize = 128 << 10;

/// Up to this many decoded bytes take less time than waking another thread.
const SMALL_BYTES: usize = 256 << 10;

/// A larger output would not stay in the cache, so it gets streaming stores.
const CACHED_BYTES: usize = 16 << 20;

/// Consecutive blocks of one chunk, and the bytes that they decode to.
struct Task<'a> {
    chunk: usize,
    first_block: usize,
    output: &'a mut [u8],
}

pub(crate) fn decode_bitshuffle(cpu: &Cpu, mut job: BitshuffleJob<'_>) -> Result<()> {
    let (chunks, range, output) = (job.chunks(), job.range(), job.output());
    let size = output.item_size();
    let mut output: &mut [u8] = with_element!(output.element().unsigned(), T in [U8, U16, U32, U64] => {
        bytemuck::cast_slice_mut(&mut slice_mut::<T>(output)?[range])
    }, else unreachable!("these are all the unsigned types"));
    let (total, frame_bytes) = (output.len(), output.len() / chunks.len());

    let (mut tasks, mut largest) = (Vec::new(), 0);
    for (index, chunk) in chunks.iter().enumerate() {
        let frame = take(&mut output, frame_bytes);
        let (shuffled, tail) = frame.split_at_mut(frame_bytes - chunk.tail().len());
        tail.copy_from_slice(chunk.tail());
        let block_bytes = chunk.block_bytes();
        let blocks = TASK_BYTES.div_ceil(block_bytes);
        largest = largest.max(block_bytes.min(shuffled.len()));
        let runs = shuffled.chunks_mut(blocks * block_bytes).enumerate();
        tasks.extend(runs.map(|(run, output)| Task {
            chunk: index,
            first_block: run * blocks,
            output,
        }));
    }

    let threads = if total <= SMALL_BYTES {
        Threads::CALLER
    } else {
        &cpu.threads
    };
    let corrupt = std::sync::Mutex::new(Vec::new());
    threads.try_for_each_with(
        tasks.into_iter(),
        || {
            cpu.pool
                .scratch(2 * largest.next_multiple_of(stream::LINE) + lz4::STEP)
        },
        |scratch: &mut Scratch<u8>, task| {
            let (elements, planes) = scratch.split_at_mut(largest.next_multiple_of(stream::LINE));
            let staging = (total > CACHED_BYTES).then_some(elements);
            let index = task.chunk;
            if let Err(block) = decode_blocks(&chunks[index], task, size, planes, staging) {
                lock(&corrupt).push((index, block));
            }
            Ok(())
        },
    )?;
    for &(chunk, block) in lock(&corrupt).iter() {
        job.report_corrupt(chunk, block);
    }
    Ok(())
}

/// Stops at a corrupt block, and returns its index. With `staging`, the output is streamed from it.
fn decode_blocks(
    chunk: &Chunk<'_>,
    task: Task<'_>,
    size: usize,
    planes: &mut [u8],
    mut staging: Option<&mut [u8]>,
) -> Result<(), usize> {
    stream::scope(|stream| {
        for (index, output) in (task.first_block..).zip(task.output.chunks_mut(chunk.block_bytes()))
        {
            let is_valid = match &mut staging {
                Some(staging) => {
                    let staging = &mut staging[..output.len()];
                    let is_valid = decode_block(chunk, index, size, planes, staging);
                    stream.copy(output, staging);
                    is_valid
                }
                None => decode_block(chunk, index, size, planes, output),
            };
            if !is_valid {
                return Err(index);
            }
        }
        Ok(())
    })
}

/// Fills `output` with a block's elements of `size` bytes, and tells whether the block was valid.
fn decode_block(
    chunk: &Chunk<'_>,
    index: usize,
    size: usize,
    planes: &mut [u8],
    output: &mut [u8],
) -> bool {
    let block = &chunk.bytes()[chunk.block(index)];
    let is_valid = lz4::expand(block, &mut planes[..output.len() + lz4::STEP]);
    join_planes(&planes[..output.len()], size, output);
    is_valid
}
