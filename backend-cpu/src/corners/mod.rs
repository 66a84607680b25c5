//! `corners` on the CPU.
//!
//! Threads take strips of rows, and cross each in [`tiles`] narrow enough for every stage to stay in
//! L1. [`response`] streams a tile's rows from the [`image`] through the [`kernels`], and [`search`]
//! tests them for [`peaks`] as they come, so the map is never stored.

mod columns;
mod edge;
mod grey;
mod image;
mod kernels;
mod peaks;
mod response;
mod ring;
mod row_pairs;
mod search;
mod sum;
mod tiles;

use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob, Score};
use isokern_core::{Result, Rows, RowsMut, with_element};
use ndarray::Axis;

use crate::Cpu;
use crate::threshold::{Marker, Real, WORD};
use image::Image;
use kernels::unscale;
use peaks::{CandidateList, Finder, MarkedRow, ROW_PIXELS, apply_mask};
use response::responses;
use search::CornerSearch;
use tiles::{LANES, OVERLAP, TILE_COLUMNS, for_each_frame, frame_of, split, strips};

/// A row of a tile's responses, starting on a cache line.
#[repr(align(64))]
struct TileRow([f32; TILE_COLUMNS.next_multiple_of(LANES)]);

pub(crate) fn corner_response(cpu: &Cpu, mut job: ResponseJob<'_>) -> Result<()> {
    let (input, frames, filter) = (job.image(), job.frames(), job.filter());
    let mut output = job.output().host::<f32>()?;
    let outputs = output.axis_chunks_iter_mut(Axis(0), frames.height);
    for_each_frame(
        &cpu.threads,
        frames,
        outputs,
        |threads, frame, mut output| {
            let image =
                Image::new(input, frames, frame, &filter)?.scaled(threads, filter.scaling, None);
            let first_strip = strips(threads, frames.shape(), filter.block, 0).next();
            let rows = first_strip.map_or(1, |rows| rows.len());
            threads.try_for_each_with(
                output.axis_chunks_iter_mut(Axis(0), rows).enumerate(),
                || responses(&cpu.pool, image, filter),
                |responses, (index, mut strip)| {
                    let TileRow(row) = &mut TileRow([0.0; _]);
                    for columns in split(frames.width, TILE_COLUMNS, 0) {
                        responses.start(index * rows, columns.clone());
                        for output in strip.view_mut().into_row_slices() {
                            responses.next_row(row);
                            let scale = filter.scaling.map_or(1.0, |_| image.scale);
                            unscale(&filter, scale, row, &mut output[columns.clone()]);
                        }
                    }
                    Ok(())
                },
            )
        },
    )
}

pub(crate) fn find_peaks(cpu: &Cpu, job: PeaksJob<'_>) -> Result<()> {
    with_element!(job.map().element(), T => find_peaks_of::<T>(cpu, job))
}

fn find_peaks_of<T: Score + Real>(cpu: &Cpu, mut job: PeaksJob<'_>) -> Result<()> {
    let (maps, masks, frames, test) = (job.map(), job.mask(), job.frames(), job.test());
    let marker = Marker::<T>::new(test)?;
    let not_valid = (test.valid().map(|[_, most]| most), test.no_data());
    let selections = job.selections().iter_mut();
    for_each_frame(
        &cpu.threads,
        frames,
        selections,
        |threads, frame, selection| {
            let map = frame_of::<T>(maps, frames, frame)?;
            let mask = masks
                .map(|masks| frame_of(masks, frames, frame))
                .transpose()?;
            let mut found = CandidateList::new(&cpu.pool, frames.pixels())?;
            threads.try_for_each_with(
                strips(threads, frames.shape(), 1, OVERLAP),
                || Finder::new(&found),
                |finder, strip| {
                    let mut marks = [0; ROW_PIXELS / WORD];
                    for y in strip.start + 1..strip.end - 1 {
                        for columns in split(frames.width, ROW_PIXELS + OVERLAP, OVERLAP) {
                            let inner = columns.start + 1..columns.end - 1;
                            let marks = &mut marks[..inner.len().div_ceil(WORD)];
                            let pixels = &map.row_slice(y)[inner.clone()];
                            if marker.mark(pixels, (frame * frames.height + y, inner.start), marks)
                                > 0
                            {
                                mask.inspect(|mask| {
                                    apply_mask(&mask.row_slice(y)[inner.clone()], marks)
                                });
                                finder.search(&MarkedRow {
                                    rows: [y - 1, y, y + 1]
                                        .map(|y| &map.row_slice(y)[columns.start..]),
                                    marks,
                                    index: y * frames.width + inner.start,
                                    not_valid,
                                })?;
                            }
                        }
                    }
                    finder.hand_in()
                },
            )?;
            selection.offer_all::<T>(found.as_mut_slice())
        },
    )
}

pub(crate) fn corners(cpu: &Cpu, mut job: CornersJob<'_>) -> Result<()> {
    let (input, masks, frames, filter) = (job.image(), job.mask(), job.frames(), job.filter());
    let (quality, cells) = (job.quality(), job.cells());
    let selections = job.selections().iter_mut();
    for_each_frame(
        &cpu.threads,
        frames,
        selections,
        |threads, frame, selection| {
            let mask = masks
                .map(|masks| frame_of(masks, frames, frame))
                .transpose()?;
            let image =
                Image::new(input, frames, frame, &filter)?.scaled(threads, filter.scaling, mask);
            let search = CornerSearch::new(frames.width, mask, quality, cells)?;
            let mut found = CandidateList::new(&cpu.pool, frames.pixels())?;
            threads.try_for_each_with(
                strips(threads, frames.shape(), filter.block, OVERLAP),
                || Ok((responses(&cpu.pool, image, filter)?, Finder::new(&found)?)),
                |(responses, finder), strip| {
                    for columns in split(frames.width, TILE_COLUMNS, OVERLAP) {
                        search.tile(strip.clone(), columns, responses.as_mut(), finder)?;
                    }
                    finder.hand_in()
                },
            )?;
            filter.scaling.inspect(|_| selection.set_scale(image.scale));
            selection.set_cell_thresholds(&|cell| search.threshold(cell))?;
            selection.offer_all::<f32>(found.as_mut_slice())
        },
    )
}
