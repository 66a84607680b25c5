//! Backends with one defect in `byte_offset`, and the case that catches each.

use isokern_conformance::Reference;
use isokern_core::byte_offset::{DecodeJob, Decoded, EncodeJob};
use isokern_core::ndarray::ArrayView1;
use isokern_core::{Backend, Device, Element, Result};

use super::Defect;

/// Decodes to `i32` in the specification's dialect, after `damage` has changed the stream.
fn decode_instead(
    reference: &Reference,
    mut job: DecodeJob<'_>,
    damage: impl Fn(&mut [u8]),
) -> Result<Decoded> {
    let mut bytes = Vec::from_iter(job.bytes().host::<u8>()?.iter().copied());
    damage(&mut bytes);
    let mut output = job.output().host::<i32>()?;
    Device::new(reference.clone()).decode_byte_offset_into(
        &bytes,
        &Default::default(),
        &mut output,
    )?;
    Ok(Decoded {
        pixels: output.len(),
        bytes: bytes.len(),
    })
}

/// Encodes `pixels` in place of the job's own, and reports none of them.
fn encode_instead(reference: &Reference, mut job: EncodeJob<'_>, pixels: &[i32]) -> Result<()> {
    let device = Device::new(reference.clone());
    let bytes = device.encode_byte_offset(pixels)?.to_vec()?;
    job.reserve(bytes.len())?
        .host()?
        .assign(&ArrayView1::from(&bytes));
    Ok(())
}

fn pixels<T: bytemuck::Pod + Into<i32>>(job: &EncodeJob<'_>) -> Result<Vec<i32>> {
    Ok(job
        .pixels()
        .host::<T>()?
        .iter()
        .map(|&pixel| pixel.into())
        .collect())
}

/// Decodes to `T`, and stores what `spoil` makes of each pixel and the ones before it.
fn decode_and_spoil<T: Element, P: Element>(
    reference: &Reference,
    mut job: DecodeJob<'_>,
    spoil: fn(&[T], T) -> P,
) -> Result<Decoded> {
    let (bytes, mut output) = (job.bytes().host::<u8>()?, job.output().host::<P>()?);
    let pixels = Device::new(reference.clone())
        .decode_byte_offset(&bytes, output.len())?
        .to_vec()?;
    for (index, to) in output.iter_mut().enumerate() {
        *to = spoil(&pixels[..index], pixels[index]);
    }
    Ok(Decoded {
        pixels: pixels.len(),
        bytes: bytes.len(),
    })
}

#[test]
fn a_carry_lost_between_chunks() {
    Defect::decode_byte_offset(|reference, job| {
        decode_and_spoil(reference, job, |before: &[i32], pixel| {
            let earlier_chunks = &before[..before.len() >> 16 << 16];
            pixel.wrapping_sub(*earlier_chunks.last().unwrap_or(&0))
        })
    })
    .caught_by("byte_offset/decode/i32/large");
}

#[test]
fn a_float_made_before_the_cut() {
    Defect::decode_byte_offset(|reference, job| {
        decode_and_spoil(reference, job, |_, pixel: i32| pixel as f32)
    })
    .caught_by("byte_offset/decode/u16/to_f32");
}

#[test]
fn a_float_rounded_twice() {
    Defect::decode_byte_offset(|reference, job| {
        decode_and_spoil(reference, job, |_, pixel: i64| pixel as f64 as f32)
    })
    .caught_by("byte_offset/decode/i64/to_f32");
}

#[test]
fn a_payload_that_stops_at_the_edge_of_a_chunk() {
    Defect::decode_byte_offset(|reference, job| {
        decode_instead(reference, job, |bytes| {
            for edge in (4096..bytes.len()).step_by(4096) {
                if bytes[edge - 2..edge] == [0x80, 0x80] {
                    bytes[edge] = 0;
                }
            }
        })
    })
    .caught_by("byte_offset/decode/i32/escapes_across_edges");
}

#[test]
fn a_decoder_that_ignores_the_dialect() {
    Defect::decode_byte_offset(|reference, job| decode_instead(reference, job, |_| ()))
        .caught_by("byte_offset/decode/i32/dialects");
}

#[test]
fn a_cut_token_counted_as_read() {
    Defect::decode_byte_offset(|reference, mut job| {
        let (bytes, pixels) = (job.bytes().len(), job.output().len());
        let decoded = reference.decode_byte_offset(job)?;
        Ok(if decoded.pixels < pixels {
            Decoded { bytes, ..decoded }
        } else {
            decoded
        })
    })
    .caught_by("byte_offset/decode/i32/every_truncation");
}

#[test]
fn spare_bytes_counted_as_read() {
    Defect::decode_byte_offset(|reference, job| {
        let bytes = job.bytes().len();
        Ok(Decoded {
            bytes,
            ..reference.decode_byte_offset(job)?
        })
    })
    .caught_by("byte_offset/decode/i32/bytes_left_over");
}

#[test]
fn unsigned_pixels_encoded_as_signed() {
    Defect::encode_byte_offset(|reference, job| {
        let pixels = pixels::<i16>(&job)?;
        encode_instead(reference, job, &pixels)
    })
    .caught_by("byte_offset/encode/u16/token_limits");
}

/// An encoder of `i32` that knows one dialect, and so has nothing to report.
fn one_dialect() -> Defect {
    Defect::encode_byte_offset(|reference, job| {
        let pixels = pixels::<i32>(&job)?;
        encode_instead(reference, job, &pixels)
    })
}

#[test]
fn an_encoder_that_ignores_the_dialect() {
    one_dialect().caught_by("byte_offset/encode/i32/token_limits");
    one_dialect().caught_by("byte_offset/encode/i32/first_ambiguous_pixel");
}
