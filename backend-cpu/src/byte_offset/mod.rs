//! `byte_offset` on the CPU.
//!
//! Each thread takes one share of the input. Tokens vary in length, so both directions count first,
//! and then fill disjoint slices:
//!
//! - Decoding has [`survey`] find the place and the running value at the start of each share, and
//!   [`integrate`] sum its deltas into pixels. Both find the tokens with [`parse`].
//! - Encoding has [`differences`] measure each share, and then write it.

mod block;
mod differences;
mod integrate;
mod parse;
mod shorts;
mod survey;
mod token;

use std::iter;

use bytemuck::Pod;
use isokern_core::byte_offset::{DecodeJob, Decoded, Dialect, EncodeJob};
use isokern_core::{ElementType, Error, Result, Threads, with_element};

use crate::Cpu;
use crate::contiguous::{slice, slice_mut, take};
use differences::Pixel;
pub(crate) use integrate::{Integer, to_integers, to_low_bits};
pub(crate) use survey::{Cursor, strips};

/// Up to this many pixels take less time than waking another thread twice.
const SMALL_PIXELS: usize = 128 << 10;

/// The least that is worth a task, in bytes to decode or pixels to encode: some 10 µs of work.
const CHUNK: usize = 64 << 10;

/// Decodes from a cursor until the pixels are full or the tokens end.
type Kernel<P> = fn(&[u8], Dialect, Cursor, &mut [P]) -> Cursor;

pub(crate) fn decode_byte_offset(cpu: &Cpu, mut job: DecodeJob<'_>) -> Result<Decoded> {
    let element = job.element();
    let to_float = job.output().element() == ElementType::F32;
    with_element!(element, T in integers => if to_float {
        decode(cpu, job, integrate::to_floats::<T>)
    } else {
        decode(cpu, job, integrate::to_integers::<<T as integrate::Integer>::Bits>)
    }, else Err(Error::unsupported(&cpu.info, format_args!("decoding {element}"))))
}

fn decode<P: Pod + Send>(cpu: &Cpu, mut job: DecodeJob<'_>, kernel: Kernel<P>) -> Result<Decoded> {
    let (bytes, dialect) = (slice(job.bytes())?, job.dialect());
    let range = job.range();
    let mut pixels = &mut slice_mut(job.output())?[range];
    let (threads, share) = share_out(cpu, pixels.len(), bytes.len());
    let end = if share >= bytes.len() {
        kernel(bytes, dialect, Cursor::default(), pixels)
    } else {
        let mut cursors = survey::survey(threads, bytes, dialect, share);
        cursors.retain(|cursor| cursor.pixel < pixels.len());
        let tasks = cursors.iter().enumerate().map(|(i, &from)| {
            let len = (cursors.get(i + 1)).map_or(pixels.len(), |next| next.pixel - from.pixel);
            (from, take(&mut pixels, len))
        });
        let ends = threads.map(tasks, |(from, pixels)| kernel(bytes, dialect, from, pixels));
        ends[ends.len() - 1]
    };
    Ok(Decoded {
        pixels: end.pixel,
        bytes: end.byte,
    })
}

pub(crate) fn encode_byte_offset(cpu: &Cpu, job: EncodeJob<'_>) -> Result<()> {
    match job.pixels().element() {
        ElementType::U32 => encode::<i32>(cpu, job),
        ElementType::U64 => encode::<i64>(cpu, job),
        element => {
            with_element!(element, T in [U8, I8, U16, I16, I32, I64] => encode::<T>(cpu, job),
            else Err(Error::unsupported(&cpu.info, format_args!("encoding {element}"))))
        }
    }
}

fn encode<T: Pixel>(cpu: &Cpu, mut job: EncodeJob<'_>) -> Result<()> {
    let (pixels, dialect) = (slice::<T>(job.pixels())?, job.dialect());
    let (threads, share) = share_out(cpu, pixels.len(), pixels.len());
    let mut heads = cpu.pool.scratch(pixels.len())?;
    let (first_head, heads) = heads.split_at_mut(1);

    // A run starts with the pixel before it, so the first pixel is a run of its own after a zero.
    let opening = [T::default(), pixels[0]];
    let mut runs = vec![differences::measure(&opening, dialect, first_head)];
    runs.extend(
        threads.map(heads.chunks_mut(share).enumerate(), |(i, heads)| {
            differences::measure(&pixels[i * share..][..heads.len() + 1], dialect, heads)
        }),
    );
    let firsts = iter::once(0).chain((1..).step_by(share));
    if let Some(pixel) = firsts
        .zip(&runs)
        .find_map(|(first, run)| Some(first + run.ambiguous?))
    {
        job.report_ambiguous(pixel);
    }

    let mut bytes = slice_mut(job.reserve(runs.iter().map(|run| run.bytes).sum())?)?;
    differences::write(&runs[0], dialect, take(&mut bytes, runs[0].bytes));
    let tasks = runs[1..]
        .iter()
        .map(|run| (run, take(&mut bytes, run.bytes)));
    threads.for_each(tasks, |(run, bytes)| {
        differences::write(run, dialect, bytes)
    });
    Ok(())
}

/// The threads for a frame of `pixels`, and how many of `len` items each takes, in whole chunks.
///
/// One long share for each thread beats many short ones: a reused buffer then stays in the cache
/// of the core that last wrote it, and the last share needs no survey.
fn share_out(cpu: &Cpu, pixels: usize, len: usize) -> (&Threads, usize) {
    let threads = match pixels {
        ..=SMALL_PIXELS => Threads::CALLER,
        _ => &cpu.threads,
    };
    (
        threads,
        len.div_ceil(threads.count()).next_multiple_of(CHUNK),
    )
}
