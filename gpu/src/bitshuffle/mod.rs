//! `bitshuffle` on a GPU.
//!
//! Core has found the blocks, so the chunks go up with a table of them, and one launch of
//! `blocks.cl` decodes each in a work-group of its own.

use bytemuck::{Pod, Zeroable};
use isokern_core::bitshuffle::{BitshuffleJob, Chunk};
use isokern_core::{Memory, Output, Result};

use crate::{Defines, Gpu, Scratch};

/// LZ4's copies are short, so more work-items would mostly wait.
const GROUP_SIZE: usize = 64;

/// The usual size of a block. The planes of larger ones are kept in global memory.
const LOCAL_BYTES: usize = 8 << 10;

/// The decoded bytes of one launch: enough to fill any GPU, and a bound on its scratch.
const LAUNCH_BYTES: usize = 128 << 20;

/// A block or a tail, as `blocks.cl` declares it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Block {
    first_byte: u64,
    first_element: u64,
    bytes: u32,
    elements: u32,
}

pub(crate) fn decode_bitshuffle(gpu: &Gpu, mut job: BitshuffleJob<'_>) -> Result<()> {
    let (chunks, range) = (job.chunks(), job.range());
    let len = range.len() / chunks.len();
    let at_once = (LAUNCH_BYTES / (len * job.output().item_size())).max(1);
    for (first, chunks) in (0..).step_by(at_once).zip(chunks.chunks(at_once)) {
        let is_corrupt = decode(gpu, chunks, len, &job.output(), range.start + first * len)?;
        let mut is_corrupt = &is_corrupt[..];
        for (index, chunk) in (first..).zip(chunks) {
            let own;
            (own, is_corrupt) = is_corrupt.split_at(chunk.block_count() + 1);
            if let Some(block) = own.iter().position(|&flag| flag != 0) {
                job.report_corrupt(index, block);
            }
        }
    }
    Ok(())
}

/// Decodes frames of `len` elements to `output` from `first` on. Returns a flag for each block
/// and tail, which is set if it is corrupt.
fn decode(
    gpu: &Gpu,
    chunks: &[Chunk<'_>],
    len: usize,
    output: &Output<'_>,
    first: usize,
) -> Result<Vec<u8>> {
    let size = output.item_size();
    let spills = (chunks.iter()).any(|chunk| chunk.block_bytes().min(len * size) > LOCAL_BYTES);
    let defines = Defines::new()
        .set("T", output.element().unsigned())
        .set("LOCAL_BYTES", if spills { 0 } else { LOCAL_BYTES });
    let program = gpu.program(include_str!("blocks.cl"), &defines, GROUP_SIZE)?;

    let mut bytes = gpu.allocate(chunks.iter().map(|chunk| chunk.bytes().len()).sum())?;
    let (mut blocks, mut first_byte) = (Vec::new(), 0);
    for (chunk, first) in chunks.iter().zip((first..).step_by(len)) {
        Memory::write(gpu, &mut bytes, first_byte, chunk.bytes())?;
        let (block_len, shuffled, end) =
            (chunk.block_bytes() / size, len / 8 * 8, chunk.bytes().len());
        let places = (0..chunk.block_count()).map(|index| {
            let start = index * block_len;
            (chunk.block(index), start..shuffled.min(start + block_len))
        });
        let tail = (end - chunk.tail().len()..end, shuffled..len);
        blocks.extend(places.chain([tail]).map(|(bytes, elements)| Block {
            first_byte: (first_byte + bytes.start) as u64,
            first_element: (first + elements.start) as u64,
            bytes: bytes.len() as u32,
            elements: elements.len() as u32,
        }));
        first_byte += end;
    }

    let bytes: &Scratch = bytes.get()?;
    let spill = spills
        .then(|| gpu.scratch::<u8>(chunks.len() * len * size))
        .transpose()?;
    let (table, flags) = (gpu.upload(&blocks)?, gpu.scratch::<u8>(blocks.len())?);
    program.launch(
        "decode_blocks",
        blocks.len(),
        &[bytes, &table, &spill, output, &flags],
    )?;
    let mut is_corrupt = vec![0; blocks.len()];
    gpu.read(&flags, 0, &mut is_corrupt)?;
    Ok(is_corrupt)
}
