//! Backends with one defect in `bitshuffle`, and the case that catches each.

use isokern_conformance::Reference;
use isokern_core::bitshuffle::BitshuffleJob;
use isokern_core::{Backend, Device, Result};

use super::Defect;

/// Decodes each chunk to `u16`, lets `spoil` change its frame, and reports nothing.
fn decode_and_spoil(
    reference: &Reference,
    mut job: BitshuffleJob<'_>,
    spoil: fn(&mut [u16], usize),
) -> Result<()> {
    let chunks = job.chunks();
    let output = job.output().host::<u16>()?.into_slice().unwrap();
    let len = output.len() / chunks.len();
    for (chunk, frame) in chunks.iter().zip(output.chunks_mut(len)) {
        _ = Device::new(reference.clone()).decode_bitshuffle_into(&[chunk.bytes()], frame);
        spoil(frame, chunk.block_bytes() / 2);
    }
    Ok(())
}

#[test]
fn a_tail_that_is_not_copied() {
    Defect::decode_bitshuffle(|reference, job| {
        decode_and_spoil(reference, job, |frame, _| {
            frame.as_chunks_mut::<8>().1.fill(0)
        })
    })
    .caught_by("bitshuffle/decode/u16/edge_sizes");
}

#[test]
fn high_planes_taken_for_the_sign_after_a_look_at_their_start() {
    Defect::decode_bitshuffle(|reference, job| {
        decode_and_spoil(reference, job, |frame, _| {
            let narrow = |pixel: u16| pixel as i8 as u16;
            if frame.iter().take(64).all(|&pixel| pixel == narrow(pixel)) {
                frame.iter_mut().for_each(|pixel| *pixel = narrow(*pixel));
            }
        })
    })
    .caught_by("bitshuffle/decode/u16/repeated_planes");
}

#[test]
fn a_block_that_does_not_fit_local_memory() {
    Defect::decode_bitshuffle(|reference, job| {
        decode_and_spoil(reference, job, |frame, block| {
            let beyond = frame
                .chunks_mut(block)
                .flat_map(|block| block.iter_mut().skip(32 << 10));
            beyond.for_each(|pixel| *pixel = 0);
        })
    })
    .caught_by("bitshuffle/decode/u16/block_sizes");
}

#[test]
fn a_corrupt_block_that_is_not_reported() {
    Defect::decode_bitshuffle(|reference, job| decode_and_spoil(reference, job, |_, _| ()))
        .caught_by("bitshuffle/decode/u16/corrupt_blocks");
}

#[test]
fn a_corrupt_block_blamed_on_the_first_chunk() {
    Defect::decode_bitshuffle(|reference, mut job| {
        job.report_corrupt(0, 0);
        reference.decode_bitshuffle(job)
    })
    .caught_by("bitshuffle/decode/u16/first_corrupt_block");
}
