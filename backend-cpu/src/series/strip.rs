//! Takes one strip of the image through all the frames, a run at a time.

use std::ops::Range;

use bytemuck::cast_slice_mut;
use isokern_core::byte_offset::Dialect;
use isokern_core::series::{Cancel, Layout, Limits};
use isokern_core::{Result, RowsMut};
use isokern_host::Cache;
use ndarray::ArrayViewMut2;

use super::run::{self, Aligned, MOST_FRAMES, Measures, Partials, Pixel, RUN};
use super::small::{self, SmallPartials};
use crate::bitshuffle::Reader;
use crate::byte_offset::{self, Cursor};

/// A run that is bright in one frame tends to be so in all. Once it has turned out large this many
/// times more often than small, the other frames do not try it in 16 bits first.
const MISSES: u32 = 2;

/// A frame that is known to be good.
pub(super) enum Frame<'a, T> {
    Pixels(&'a [T]),
    /// With a cursor at the start of each strip.
    Stream(&'a [u8], Vec<Cursor>),
    Chunk(Reader<'a>),
}

/// A frame on its way through one strip.
enum Source<'a, T> {
    Pixels(&'a [T]),
    Stream(&'a [u8], Cursor),
    Chunk(Reader<'a>),
}

impl<'a, T: Pixel> Source<'a, T> {
    fn new(frame: &Frame<'a, T>, strip: usize) -> Self {
        match frame {
            Frame::Pixels(pixels) => Self::Pixels(pixels),
            Frame::Stream(bytes, cursors) => Self::Stream(bytes, cursors[strip]),
            Frame::Chunk(reader) => Self::Chunk(reader.clone()),
        }
    }

    /// Starts loading a chunk's run at pixel `start`. A stream is loaded ahead as it is parsed.
    fn prefetch(&self, start: usize) {
        if let Self::Chunk(reader) = self {
            Cache::L2.prefetch(reader.block_at(start * size_of::<T>()), 0);
        }
    }

    /// The next run, which starts at pixel `start`. If it must be decoded, it fills `room`.
    fn read<'r>(&'r mut self, start: usize, planes: &mut [u8], room: &'r mut [T]) -> &'r [T] {
        match self {
            Self::Pixels(pixels) => return &pixels[start..][..room.len()],
            Self::Stream(bytes, cursor) => {
                *cursor = byte_offset::to_integers(bytes, Dialect::Specification, *cursor, room)
            }
            Self::Chunk(reader) => {
                let size = size_of::<T>();
                reader.read(start * size, size, planes, cast_slice_mut(room))
            }
        }
        room
    }
}

/// One task.
pub(super) struct Strip<'a> {
    pub(super) index: usize,
    pub(super) pixels: Range<usize>,
    pub(super) totals: Option<ArrayViewMut2<'a, u64>>,
}

impl Strip<'_> {
    /// Adds the strip of each frame, and returns its measures.
    pub(super) fn add<T: Pixel>(
        self,
        frames: &[Frame<'_, T>],
        include: Option<&[u8]>,
        layout: Layout,
        limits: Limits,
        planes: &mut [u8],
        cancel: &Cancel,
    ) -> Result<Vec<Measures<T>>> {
        let mut sources: Vec<_> =
            (frames.iter().map(|frame| Source::new(frame, self.index))).collect();
        let mut measures = vec![Measures::default(); frames.len()];
        let mut rows: Vec<_> = (self.totals.into_iter().flat_map(RowsMut::into_row_slices))
            .map(|row| row.chunks_mut(RUN))
            .collect();
        let has_moments = layout.moments && !rows.is_empty();
        let mut work = Work {
            run: 0..0,
            partials: Partials::new(layout, limits, has_moments),
            small: SmallPartials::new::<T>(limits),
            misses_left: 0,
            decoded: Aligned([T::default(); RUN]),
            numbers: Aligned([0; RUN]),
            planes,
            totals: Vec::new(),
        };

        // Each frame starts loading its share of the run's totals.
        let share = RUN.div_ceil(frames.len().min(MOST_FRAMES));
        for start in self.pixels.clone().step_by(RUN) {
            cancel.check()?;
            let run = start..self.pixels.end.min(start + RUN);
            work.run = run.clone();
            work.misses_left = if run.len() % small::LANES != 0 || has_moments {
                0
            } else {
                MISSES
            };
            work.totals.clear();
            work.totals
                .extend(rows.iter_mut().filter_map(Iterator::next));
            if let Some(include) = include {
                work.partials.include(&include[run.clone()]);
                work.small.include(&include[run.clone()]);
            }
            for (index, measures) in measures.iter_mut().enumerate() {
                match sources.get(index + 1) {
                    Some(next) => next.prefetch(start),
                    None => sources[0].prefetch(run.end),
                }
                for row in &work.totals {
                    Cache::L2.prefetch(row.chunks(share).nth(index).unwrap_or_default(), 0);
                }
                work.add(&mut sources[index], measures);
                let is_due = index + 1 == frames.len() || (index + 1) % MOST_FRAMES == 0;
                if is_due && !work.totals.is_empty() {
                    small::flush(&mut work.small, &mut work.partials);
                    run::flush(&mut work.partials, &mut work.totals);
                }
            }
        }
        Ok(measures)
    }
}

/// The run in hand.
struct Work<'a, 't, T> {
    run: Range<usize>,
    partials: Partials<T>,
    small: SmallPartials,
    misses_left: u32,
    decoded: Aligned<T>,
    numbers: Aligned<i16>,
    planes: &'a mut [u8],
    /// The run's part of each row, if there are totals.
    totals: Vec<&'t mut [u64]>,
}

impl<T: Pixel> Work<'_, '_, T> {
    /// Measures and adds a frame's run, in 16 bits if it can.
    fn add(&mut self, source: &mut Source<'_, T>, measures: &mut Measures<T>) {
        self.misses_left = match self.add_run(source, measures) {
            true => self.misses_left + 1,
            false => self.misses_left.saturating_sub(1),
        };
    }

    /// Returns whether the run was small.
    fn add_run(&mut self, source: &mut Source<'_, T>, measures: &mut Measures<T>) -> bool {
        let (start, numbers) = (self.run.start, &mut self.numbers.0[..self.run.len()]);
        let mut may_be_small = self.misses_left > 0;
        if may_be_small && let Source::Stream(bytes, cursor) = source {
            if let Some(value) = self.small.number(T::cut(cursor.value))
                && let Some(end) = byte_offset::to_low_bits(bytes, *cursor, value, numbers)
                && small::add(&mut self.small, numbers, start, measures)
            {
                *cursor = end;
                return true;
            }
            may_be_small = false;
        }
        let pixels = source.read(start, self.planes, &mut self.decoded.0[..self.run.len()]);
        if may_be_small {
            small::narrow(pixels, numbers);
            if small::add(&mut self.small, numbers, start, measures) {
                return true;
            }
        }
        run::add(
            &mut self.partials,
            pixels,
            start,
            measures,
            &mut self.totals,
        );
        false
    }
}
