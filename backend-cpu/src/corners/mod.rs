//! `corners` on the CPU.
//!
//! Threads take strips of rows, and cross each in [`tiles`] narrow enough for every stage to stay in
//! L1. [`response`] streams a tile's rows from the [`image`] through the [`kernels`], and [`search`]
//! tests them for [`peaks`] as they come, so the map is never stored. [`find_peaks`](mod@find_peaks)
//! makes the same test of a given map.

mod columns;
mod edge;
mod find_peaks;
mod grey;
mod image;
mod kernels;
mod peaks;
mod response;
mod ring;
mod row_pairs;
mod search;
mod spans;
mod sum;
mod tiles;
mod vectors;

use isokern_core::corners::{CornersJob, ResponseJob};
use isokern_core::{Result, RowsMut};
use ndarray::Axis;

use crate::Cpu;
pub(crate) use find_peaks::find_peaks;
use image::Image;
use kernels::unscale;
use peaks::{CandidateList, Finder};
use response::responses;
use search::CornerSearch;
use spans::ResponseRow;
use tiles::{OVERLAP, TILE_COLUMNS, for_each_frame, frame_of, split, strips};

pub(crate) fn corner_response(cpu: &Cpu, mut job: ResponseJob<'_>) -> Result<()> {
    let (input, frames, filter) = (job.image(), job.frames(), job.filter());
    let mut output = job.output().host::<f32>()?;
    let outputs = output.axis_chunks_iter_mut(Axis(0), frames.height);
    for_each_frame(
        &cpu.threads,
        frames.pixels(),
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
                    let mut pair = [ResponseRow::ZEROS; 2];
                    let scale = filter.scaling.map_or(1.0, |_| image.scale);
                    for columns in split(frames.width, TILE_COLUMNS, 0) {
                        responses.start(index * rows, columns.clone());
                        for (y, output) in strip.view_mut().into_row_slices().enumerate() {
                            if y % 2 == 0 {
                                responses.next_rows(&mut pair);
                            }
                            unscale(
                                &filter,
                                scale,
                                pair[y % 2].columns(),
                                &mut output[columns.clone()],
                            );
                        }
                    }
                    Ok(())
                },
            )
        },
    )
}

pub(crate) fn corners(cpu: &Cpu, mut job: CornersJob<'_>) -> Result<()> {
    let (input, masks, frames, filter) = (job.image(), job.mask(), job.frames(), job.filter());
    let (quality, cells) = (job.quality(), job.cells());
    let selections = job.selections().iter_mut();
    for_each_frame(
        &cpu.threads,
        frames.pixels(),
        selections,
        |threads, frame, selection| {
            let mask = masks
                .map(|masks| frame_of(masks, frames, frame))
                .transpose()?;
            let image =
                Image::new(input, frames, frame, &filter)?.scaled(threads, filter.scaling, mask);
            let search = CornerSearch::new(frames.width, mask, quality, cells, selection.quotas())?;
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
