//! `byte_offset` on the CPU.
//!
//! Tokens vary in length, so both directions count first and then fill disjoint slices in parallel:
//!
//! - Decoding has [`survey`] find the place and the running value at the start of each chunk of
//!   bytes, and [`integrate`] sum the chunk's deltas into pixels. Both read tokens with [`parse`].
//!   A single thread needs no survey.
//! - Encoding has [`differences`] measure each run of pixels, and then write it.

mod block;
mod differences;
mod integrate;
mod parse;
mod survey;
mod token;

use bytemuck::Pod;
use isokern_core::byte_offset::{DecodeJob, Decoded, Dialect, EncodeJob};
use isokern_core::{ElementType, Error, Input, Output, Result, with_element};

use crate::Cpu;
use crate::threads::Threads;
use differences::Pixel;
use survey::Cursor;

/// Up to this many pixels take less time than waking another thread twice.
const SMALL_PIXELS: usize = 128 << 10;

/// The bytes that a task decodes, or the pixels that it encodes: some tens of microseconds of work.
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
    let start = Cursor {
        value: job.initial() as i64,
        ..Cursor::default()
    };
    let mut pixels = slice_mut(job.output())?;
    let end = if pixels.len() <= SMALL_PIXELS || cpu.threads.count() == 1 {
        kernel(bytes, dialect, start, pixels)
    } else {
        let mut cursors = survey::survey(cpu, bytes, dialect, start);
        cursors.retain(|cursor| cursor.pixel < pixels.len());
        let tasks = cursors.iter().enumerate().map(|(i, &from)| {
            let len = (cursors.get(i + 1)).map_or(pixels.len(), |next| next.pixel - from.pixel);
            (from, take(&mut pixels, len))
        });
        let ends = (cpu.threads).map(tasks, |(from, pixels)| kernel(bytes, dialect, from, pixels));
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
    let small = pixels.len() <= SMALL_PIXELS;
    let threads = if small {
        &Threads::Caller
    } else {
        &cpu.threads
    };

    // A run starts with the pixel before it, so the first pixel is a run of its own after a zero.
    let opening = [T::default(), pixels[0]];
    let mut heads = cpu.pool.scratch(pixels.len())?;
    let (first_head, heads) = heads.split_at_mut(1);
    let mut runs = vec![(0, &opening[..], first_head)];
    for (first, heads) in (1..).step_by(CHUNK).zip(heads.chunks_mut(CHUNK)) {
        runs.push((first, &pixels[first - 1..first + heads.len()], heads));
    }

    let measures = threads.map(runs.iter_mut(), |(_, run, heads)| {
        differences::measure(run, dialect, heads)
    });
    for ((first, ..), measure) in runs.iter().zip(&measures) {
        if let Some(offset) = measure.ambiguous {
            job.report_ambiguous(first + offset);
        }
    }
    let mut bytes = slice_mut(job.reserve(measures.iter().map(|measure| measure.bytes).sum())?)?;
    let slices = measures
        .iter()
        .map(|measure| take(&mut bytes, measure.bytes));
    threads.for_each(runs.iter().zip(slices), |((_, run, heads), bytes)| {
        differences::write(run, dialect, heads, bytes);
    });
    Ok(())
}

const CONTIGUOUS: &str = "the operands of a byte-offset job are contiguous";

fn slice<'a, T: Pod>(input: Input<'a>) -> Result<&'a [T]> {
    Ok(input.host()?.to_slice().expect(CONTIGUOUS))
}

fn slice_mut<'a, T: Pod>(output: Output<'a>) -> Result<&'a mut [T]> {
    Ok(output.host()?.into_slice().expect(CONTIGUOUS))
}

/// Splits the first `len` elements off `rest`.
fn take<'a, T>(rest: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    rest.split_off_mut(..len).expect("the lengths were counted")
}
