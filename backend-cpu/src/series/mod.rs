//! `series` on the CPU: decodes, measures and adds frames without ever storing one.
//!
//! A Pilatus 6M frame is 6 MB compressed and 25 MB decoded, and its totals are 100 MB. So each task
//! takes one strip of the image through all the frames, a short run at a time:
//!
//! ```text
//!              run 0    run 1    run 2
//! frame 0   →  ██████   ░░░░░░   ░░░░░░     each run of a frame is decoded into L1,
//! frame 1   →  ██████   ░░░░░░   ░░░░░░     measured, and added to narrow partial totals;
//!   ...          ↓
//! totals       ██████   ░░░░░░   ░░░░░░     those reach memory once for all the frames
//! ```
//!
//! 1. [`byte_offset::strips`] counts each stream's tokens, which finds where its strips start and
//!    keeps a bad frame out. A [`Reader`] walks a bitshuffle chunk's tokens for the same reason.
//! 2. [`strip`] decodes each run. [`small`] measures and adds it in 16 bits if its values allow,
//!    and [`run`] does otherwise.

mod run;
mod small;
mod strip;

use isokern_core::reduce::{Merge, Summary};
use isokern_core::series::{FusedFrame, FusedJob};
use isokern_core::{Error, Result, with_element};
use ndarray::Axis;

use crate::Cpu;
use crate::bitshuffle::{PLANES_BYTES, Reader};
use crate::byte_offset;
use crate::contiguous::slice;
use run::{Pixel, RUN};
use strip::{Frame, Strip};

/// Strips for each thread: enough to even out their work, and those of whatever else is running.
const STRIPS_PER_THREAD: usize = 8;

pub(crate) fn accumulate_fused(cpu: &Cpu, job: FusedJob<'_>) -> Result<()> {
    let element = job.layout().element;
    with_element!(element, T in [U8, I8, U16, I16, U32, I32] => accumulate::<T>(cpu, job),
        else Err(Error::unsupported(&cpu.info, format_args!("a fused series of {element}"))))
}

fn accumulate<T: Pixel>(cpu: &Cpu, mut job: FusedJob<'_>) -> Result<()> {
    let (pixels, layout, limits) = (job.pixels(), job.layout(), job.limits());
    let (include, cancel) = (job.include().map(slice::<u8>).transpose()?, job.cancel());
    let strip = pixels
        .div_ceil(cpu.threads.count() * STRIPS_PER_THREAD)
        .next_multiple_of(RUN);

    let frames = cpu.threads.map(job.frames().iter(), |frame| match *frame {
        _ if cancel.check().is_err() => None,
        FusedFrame::Pixels(input) => slice::<T>(input).ok().map(Frame::Pixels),
        FusedFrame::ByteOffset(bytes) => Some(Frame::Stream(
            bytes,
            byte_offset::strips(bytes, pixels, strip)?,
        )),
        FusedFrame::Bitshuffle(chunk) => Reader::new(chunk).map(Frame::Chunk),
        _ => None,
    });
    let (indices, frames): (Vec<_>, Vec<_>) = (frames.into_iter().enumerate())
        .filter_map(|(index, frame)| Some((index, frame?)))
        .unzip();
    if frames.is_empty() {
        return Ok(());
    }

    let mut totals = job
        .totals()
        .map(|totals| totals.host::<u64>())
        .transpose()?;
    let mut totals = totals
        .as_mut()
        .map(|totals| totals.axis_chunks_iter_mut(Axis(1), strip));
    let strips = (0..pixels.div_ceil(strip)).map(|index| Strip {
        index,
        pixels: index * strip..pixels.min((index + 1) * strip),
        totals: totals.as_mut().and_then(Iterator::next),
    });
    let strips = cpu.threads.map(strips, |strip| {
        let mut planes = cpu.pool.scratch(PLANES_BYTES)?;
        strip.add(&frames, include, layout, limits, &mut planes, cancel)
    });
    let strips = strips.into_iter().collect::<Result<Vec<_>>>()?;

    for (frame, index) in indices.into_iter().enumerate() {
        let summaries = strips.iter().map(|strip| strip[frame].summary());
        job.report(
            index,
            summaries.reduce(Summary::merge).expect("there is a strip"),
        );
    }
    Ok(())
}
