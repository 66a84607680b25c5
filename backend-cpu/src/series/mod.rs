//! `series` on the CPU: decodes, measures and adds frames without ever storing one.
//!
//! A Pilatus 6M frame is 6 MB compressed and 25 MB decoded, and its totals are 100 MB. So each task
//! takes one strip of the image through all the frames, a short run at a time:
//!
//! ```text
//!              run 0    run 1    run 2
//! frame 0   →  ██████   ░░░░░░   ░░░░░░     each run of a frame is decoded into L1,
//! frame 1   →  ██████   ░░░░░░   ░░░░░░     measured, and added to 32-bit partial totals;
//!   ...          ↓
//! totals       ██████   ░░░░░░   ░░░░░░     those reach memory once for all the frames
//! ```
//!
//! 1. [`byte_offset::strips`] counts each stream's tokens, which finds where its strips start and
//!    keeps a bad frame out.
//! 2. [`run`] measures a run, and keeps the partial totals.

mod run;

use isokern_core::byte_offset::Dialect;
use isokern_core::reduce::{Merge, Summary};
use isokern_core::series::{FusedFrame, FusedJob, Layout, Limits};
use isokern_core::{Error, Result, RowsMut, with_element};
use isokern_host::stream::prefetch;
use ndarray::{ArrayViewMut2, Axis};

use crate::Cpu;
use crate::byte_offset::{self, Cursor};
use crate::contiguous::slice;
use run::{MOST_FRAMES, Measures, Partials, Pixel, RUN};

/// Strips for each thread: enough to even out their work, and those of whatever else is running.
const STRIPS_PER_THREAD: usize = 8;

/// A frame that is known to be good.
enum Frame<'a, T> {
    Pixels(&'a [T]),
    /// With a cursor at the start of each strip.
    Stream(&'a [u8], Vec<Cursor>),
}

pub(crate) fn accumulate_fused(cpu: &Cpu, job: FusedJob<'_>) -> Result<()> {
    let element = job.layout().element;
    with_element!(element, T in [U8, I8, U16, I16, U32, I32] => accumulate::<T>(cpu, job),
        else Err(Error::unsupported(&cpu.info, format_args!("a fused series of {element}"))))
}

fn accumulate<T: Pixel>(cpu: &Cpu, mut job: FusedJob<'_>) -> Result<()> {
    let (pixels, layout, limits) = (job.pixels(), job.layout(), job.limits());
    let include = job.include().map(slice::<u8>).transpose()?;
    let strip = pixels
        .div_ceil(cpu.threads.count() * STRIPS_PER_THREAD)
        .next_multiple_of(RUN);

    let frames = cpu.threads.map(job.frames().iter(), |frame| match *frame {
        FusedFrame::Pixels(input) => slice::<T>(input).ok().map(Frame::Pixels),
        FusedFrame::ByteOffset(bytes) => Some(Frame::Stream(
            bytes,
            byte_offset::strips(bytes, pixels, strip)?,
        )),
    });
    let (indices, frames): (Vec<_>, Vec<_>) = (frames.into_iter().enumerate())
        .filter_map(|(index, frame)| Some((index, frame?)))
        .unzip();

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
    let strips = cpu
        .threads
        .map(strips, |strip| strip.add(&frames, include, layout, limits));

    for (frame, index) in indices.into_iter().enumerate() {
        let summaries = strips.iter().map(|strip| strip[frame].summary());
        job.report(
            index,
            summaries.reduce(Summary::merge).expect("there is a strip"),
        );
    }
    Ok(())
}

/// One task.
struct Strip<'a> {
    index: usize,
    pixels: std::ops::Range<usize>,
    totals: Option<ArrayViewMut2<'a, u64>>,
}

impl Strip<'_> {
    /// Adds the strip of each frame, and returns its measures.
    fn add<T: Pixel>(
        self,
        frames: &[Frame<'_, T>],
        include: Option<&[u8]>,
        layout: Layout,
        limits: Limits,
    ) -> Vec<Measures<T>> {
        let cursor = |frame: &Frame<'_, T>| match frame {
            Frame::Pixels(_) => Cursor::default(),
            Frame::Stream(_, cursors) => cursors[self.index],
        };
        let mut cursors: Vec<_> = frames.iter().map(cursor).collect();
        let mut measures = vec![Measures::default(); frames.len()];
        let mut rows: Vec<_> = (self.totals.into_iter().flat_map(RowsMut::into_row_slices))
            .map(|row| row.chunks_mut(RUN))
            .collect();
        let (mut partials, mut totals) = (
            Partials::<T>::new(layout, limits, !rows.is_empty()),
            Vec::new(),
        );
        let mut decoded = run::Aligned([T::default(); RUN]);

        for start in self.pixels.clone().step_by(RUN) {
            let run = start..self.pixels.end.min(start + RUN);
            totals.clear();
            totals.extend(rows.iter_mut().filter_map(Iterator::next));
            if let Some(include) = include {
                partials.include(&include[run.clone()]);
            }
            for (index, frame) in frames.iter().enumerate() {
                // The processor cannot follow so many streams by itself.
                let next = (index + 1) % frames.len();
                if let Frame::Stream(bytes, _) = frames[next] {
                    let ahead = &bytes[cursors[next].byte..];
                    prefetch(&ahead[..ahead.len().min(RUN)]);
                }
                let pixels = match frame {
                    Frame::Pixels(pixels) => &pixels[run.clone()],
                    Frame::Stream(bytes, _) => {
                        let pixels = &mut decoded.0[..run.len()];
                        cursors[index] = byte_offset::to_integers(
                            bytes,
                            Dialect::Specification,
                            cursors[index],
                            pixels,
                        );
                        pixels
                    }
                };
                run::add(
                    &mut partials,
                    pixels,
                    start,
                    &mut measures[index],
                    &mut totals,
                );
                if index + 1 == frames.len() || (index + 1) % MOST_FRAMES == 0 {
                    run::flush(&mut partials, &mut totals);
                }
            }
        }
        measures
    }
}
