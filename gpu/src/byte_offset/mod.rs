//! `byte_offset` on a GPU.
//!
//! Each work-group takes one span of the input. Spans are few, so a group adds up the spans before
//! it by itself, from what an earlier launch left, and no group waits for another.
//!
//! - Decoding finds the tokens with the two kernels of `survey.cl`, and sums them with
//!   `integrate.cl`. Both read the bytes through `stream.cl`.
//! - Encoding measures and then writes, with `differences.cl`.

use isokern_core::byte_offset::{DecodeJob, Decoded, Dialect, EncodeJob};
use isokern_core::{ElementType, Result};

use crate::{Defines, Gpu, Group};

const SURVEY: &str = concat!(include_str!("stream.cl"), include_str!("survey.cl"));
const INTEGRATE: &str = concat!(include_str!("stream.cl"), include_str!("integrate.cl"));
const DIFFERENCES: &str = include_str!("differences.cl");

const GROUP_SIZE: usize = 256;

/// As many groups as a GPU's compute unit runs at once.
const GROUPS_PER_UNIT: usize = 8;

/// The bytes that a work-item decodes at a time: one vector load. `stream.cl` depends on it.
const SEGMENT: usize = 16;

/// The pixels that a work-item encodes between two scans.
const RUN: usize = 8;

pub(crate) fn decode_byte_offset(gpu: &Gpu, mut job: DecodeJob<'_>) -> Result<Decoded> {
    let (bytes, element) = (job.bytes(), job.element());
    let (size, wide) = (bytes.len(), has_wide_tokens(job.dialect()));
    let (range, output) = (job.range(), job.output());
    let bits = element.unsigned();
    let (element, pixel) = match output.element() {
        ElementType::F32 => (element, ElementType::F32),
        _ => (bits, bits),
    };
    let defines = Defines::new()
        .set("T", element)
        .set("BITS", bits)
        .set("PIXEL", pixel);
    let survey = gpu.program(SURVEY, &Defines::new(), GROUP_SIZE)?;
    // A work-item has a tally, and a segment's pixels with their share of the padding.
    let item_bytes = 16 + (SEGMENT * bits.size() * 33).div_ceil(32);
    let group = Group::from(GROUP_SIZE).local_bytes(0, item_bytes);
    let integrate = gpu.program(INTEGRATE, &defines, group)?;

    let (groups, span) = spans(gpu, size.div_ceil(SEGMENT), GROUP_SIZE);
    let maps = gpu.scratch::<u64>(groups)?;
    let entries = gpu.scratch::<u8>(groups * span)?;
    let tallies = gpu.scratch::<[u64; 2]>(groups)?;
    let decoded = gpu.scratch::<u64>(2)?;
    survey.launch("map_spans", groups, &[&bytes, &size, &wide, &span, &maps])?;
    survey.launch(
        "tally_spans",
        groups,
        &[
            &bytes, &size, &wide, &span, &maps, &entries, &tallies, &decoded,
        ],
    )?;
    let (first, len) = (range.start, range.len());
    integrate.launch(
        "integrate",
        groups,
        &[
            &bytes, &size, &wide, &span, &entries, &tallies, &output, &first, &len, &decoded,
        ],
    )?;
    let [pixels, bytes] = gpu
        .read_array::<u64, 2>(&decoded, 0)?
        .map(|count| count as usize);
    Ok(Decoded { pixels, bytes })
}

pub(crate) fn encode_byte_offset(gpu: &Gpu, mut job: EncodeJob<'_>) -> Result<()> {
    let (pixels, wide) = (job.pixels(), has_wide_tokens(job.dialect()));
    let element = match pixels.item_size() {
        ..4 => pixels.element(),
        _ => pixels.element().unsigned(),
    };
    let defines = Defines::new().element("T", element).set("RUN", RUN);
    let program = gpu.program(DIFFERENCES, &defines, GROUP_SIZE)?;

    let len = pixels.len();
    let (groups, span) = spans(gpu, len, GROUP_SIZE * RUN);
    let measures = gpu.scratch::<[u64; 2]>(groups)?;
    program.launch("measure", groups, &[&pixels, &len, &wide, &span, &measures])?;
    let mut measured = vec![[0u64; 2]; groups];
    gpu.read(&measures, 0, &mut measured)?;

    let (mut offsets, mut size) = (Vec::with_capacity(groups), 0);
    for [bytes, ambiguous] in measured {
        offsets.push(size);
        size += bytes;
        if ambiguous != u64::MAX {
            job.report_ambiguous(ambiguous as usize);
        }
    }
    let offsets = gpu.upload(&offsets)?;
    let bytes = job.reserve(usize::try_from(size).unwrap_or(usize::MAX))?;
    program.launch(
        "write_tokens",
        groups,
        &[&pixels, &len, &wide, &span, &offsets, &bytes],
    )
}

/// Cuts `len` items into spans of whole tiles, and returns their number and their length.
fn spans(gpu: &Gpu, len: usize, tile: usize) -> (usize, usize) {
    let span = len
        .div_ceil(gpu.compute_units() * GROUPS_PER_UNIT)
        .next_multiple_of(tile);
    (len.div_ceil(span), span)
}

fn has_wide_tokens(dialect: Dialect) -> u32 {
    (dialect == Dialect::Specification).into()
}
