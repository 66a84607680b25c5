//! `corners` on the CPU.
//!
//! Threads take strips of rows, and cross each in tiles narrow enough for every stage to stay in L1.
//! [`response`] streams a tile's rows through the [`kernels`], and [`peaks`] tests them as they come,
//! so the map is never stored.

mod edge;
mod kernels;
mod number;
mod peaks;
mod response;
mod ring;

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob, Score};
use isokern_core::{ElementType, Result, Rows, RowsMut};
use ndarray::{ArrayView2, Axis};

use crate::Cpu;
use kernels::LANES;
use peaks::{Finder, Found, Line, largest_bits};
use response::{Responses, responses};

/// The widest tile. The default filter keeps 20 rows of it, about the size of L1. With the margins of
/// a small filter it is a whole number of unrolled vector loops.
const TILE_COLUMNS: usize = 384 - 8;

/// The height of a strip under the default filter, whose margins are then an eighth more work.
const STRIP_ROWS: usize = 32;

/// The fewest pixels worth waking a thread for.
const STRIP_PIXELS: usize = 32 << 10;

/// A peak needs a neighbour on each side, so the pieces that are searched overlap by two.
const OVERLAP: usize = 2;

/// A row of a tile's responses, starting on a cache line and with room for whole [`LANES`].
#[derive(Clone, Copy)]
#[repr(align(64))]
struct TileRow([f32; TILE_COLUMNS.next_multiple_of(LANES) + OVERLAP]);

impl TileRow {
    fn new() -> Self {
        Self([0.0; _])
    }
}

pub(crate) fn corner_response(cpu: &Cpu, mut job: ResponseJob<'_>) -> Result<()> {
    let (image, filter) = (job.image(), job.filter());
    let width = image.shape().1;
    let rows = strip_rows(width, filter.block);
    let mut output = job.output().host::<f32>()?;
    cpu.threads.try_for_each_with(
        output.axis_chunks_iter_mut(Axis(0), rows).enumerate(),
        || responses(&cpu.pool, image, filter),
        |responses, (index, mut strip)| {
            let TileRow(row) = &mut TileRow::new();
            for columns in split(width, TILE_COLUMNS, 0) {
                responses.start(index * rows, columns.clone());
                for output in strip.view_mut().into_row_slices() {
                    responses.next_row(row);
                    output[columns.clone()].copy_from_slice(&row[..columns.len()]);
                }
            }
            Ok(())
        },
    )
}

pub(crate) fn find_peaks(cpu: &Cpu, job: PeaksJob<'_>) -> Result<()> {
    match job.map().element() {
        ElementType::I32 => find_peaks_of::<i32>(cpu, job),
        _ => find_peaks_of::<f32>(cpu, job),
    }
}

fn find_peaks_of<T: Score>(cpu: &Cpu, mut job: PeaksJob<'_>) -> Result<()> {
    let (map, threshold) = (job.map().host::<T>()?, job.threshold());
    let mask = job.mask().map(|mask| mask.host()).transpose()?;
    let (height, width) = map.dim();
    let mut found = Found::new(&cpu.pool, map.len())?;
    cpu.threads.try_for_each_with(
        split(height, strip_rows(width, 1), OVERLAP),
        || Finder::new(&found),
        |finder, strip| {
            for y in strip.start + 1..strip.end - 1 {
                for columns in split(width, TILE_COLUMNS, OVERLAP) {
                    let line = Line {
                        rows: [y - 1, y, y + 1].map(|y| &map.row_slice(y)[columns.start..]),
                        len: columns.len(),
                        mask: mask_row(mask, y, &columns),
                        index: y * width + columns.start,
                    };
                    finder.search(&line, threshold)?;
                }
            }
            finder.hand_in()
        },
    )?;
    job.selection().offer(found.as_mut_slice())
}

pub(crate) fn corners(cpu: &Cpu, mut job: CornersJob<'_>) -> Result<()> {
    let (image, filter) = (job.image(), job.filter());
    let (height, width) = image.shape();
    let search = Search {
        width,
        mask: job.mask().map(|mask| mask.host()).transpose()?,
        quality: job.quality(),
        largest: AtomicU32::new(0),
    };
    let mut found = Found::new(&cpu.pool, image.len())?;
    cpu.threads.try_for_each_with(
        split(height, strip_rows(width, filter.block), OVERLAP),
        || Ok((responses(&cpu.pool, image, filter)?, Finder::new(&found)?)),
        |(responses, finder), strip| {
            for columns in split(width, TILE_COLUMNS, OVERLAP) {
                search.tile(strip.clone(), columns, responses.as_mut(), finder)?;
            }
            finder.hand_in()
        },
    )?;
    job.selection().set_threshold(search.threshold());
    job.selection().offer(found.as_mut_slice())
}

/// A search for corners. The true threshold is known only at its end; until then, that of the largest
/// response so far drops most peaks, and none that count.
struct Search<'a> {
    width: usize,
    mask: Option<ArrayView2<'a, u8>>,
    quality: f32,
    /// The bits of that response.
    largest: AtomicU32,
}

impl Search<'_> {
    fn threshold(&self) -> f32 {
        self.quality * f32::from_bits(self.largest.load(Relaxed))
    }

    /// Collects the peaks of a tile, bar its outermost ring.
    fn tile(
        &self,
        rows: Range<usize>,
        columns: Range<usize>,
        responses: &mut dyn Responses,
        finder: &mut Finder<'_>,
    ) -> Result<()> {
        let mut ring = [TileRow::new(); 3];
        let mut largest_above = 0;
        responses.start(rows.start, columns.clone());
        for y in rows.clone() {
            responses.next_row(&mut ring[y % 3].0);
            let row = |y: usize| &ring[y % 3].0[..];
            let largest = largest_bits(&row(y)[..columns.len()], mask_row(self.mask, y, &columns));
            if largest > self.largest.load(Relaxed) {
                self.largest.fetch_max(largest, Relaxed);
            }
            let threshold = self.threshold();
            if y >= rows.start + 2 && f32::from_bits(largest_above) > threshold {
                let line = Line {
                    rows: [y - 2, y - 1, y].map(row),
                    len: columns.len(),
                    mask: mask_row(self.mask, y - 1, &columns),
                    index: (y - 1) * self.width + columns.start,
                };
                finder.search(&line, threshold)?;
            }
            largest_above = largest;
        }
        Ok(())
    }
}

/// Covers `0..len` with pieces of at most `size` that overlap by `overlap`.
fn split(
    len: usize,
    size: usize,
    overlap: usize,
) -> impl ExactSizeIterator<Item = Range<usize>> + Send {
    (0..len - overlap)
        .step_by(size - overlap)
        .map(move |start| start..len.min(start + size))
}

/// Neighbouring strips both compute the rows under their boxes, so larger boxes get taller strips.
fn strip_rows(width: usize, block: usize) -> usize {
    STRIP_ROWS.max(8 * block).max(STRIP_PIXELS / width)
}

fn mask_row<'a>(
    mask: Option<ArrayView2<'a, u8>>,
    y: usize,
    columns: &Range<usize>,
) -> Option<&'a [u8]> {
    mask.map(|mask| &mask.row_slice(y)[columns.clone()])
}
