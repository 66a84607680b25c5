//! Splits an image into its four bands.

use std::array::from_fn;

use isokern_core::{Pool, Result, Threads};
use isokern_host::{multiversioned, stream};
use ndarray::{ArrayView3, Axis};

use super::arrays::{Arrays, Bands, Input, ViewMut, split_off};
use super::line::Pairs;
use super::ring::{lift_across, lift_down};
use super::rows::{self, clear_padding, copy, packed};
use super::sample::Sample;
use super::tile::{Block, Tile, Tiling};
use super::traffic::{ReadAhead, Writer};

/// The rows of one half that hold a whole row of the image, on its way in.
const SPARE_ROWS: usize = 2;

pub(super) fn split<T: Sample>(
    threads: &Threads,
    pool: &Pool,
    tiling: &Tiling<'_, T>,
    arrays: Arrays<'_, T>,
) -> Result<()> {
    let (image, mut bands) = arrays.of_split();
    let (axis, blocks) = tiling.blocks(threads);
    let tasks = blocks.map(|block| {
        let parts: Bands<_> = from_fn(|y| {
            from_fn(|x| {
                let len = match axis {
                    2 => tiling.y.in_band(&block[axis], y).len(),
                    3 => tiling.x.in_band(&block[axis], x).len(),
                    _ => block[axis].len(),
                };
                split_off(&mut bands[y][x], axis, len)
            })
        });
        (block, parts)
    });
    let pixels_len = match image {
        Input::Pixels(..) => SPARE_ROWS * tiling.layout.pitch,
        Input::Coefficients(_) => 0,
    };
    threads.try_for_each_with(
        tasks,
        || {
            Ok((
                pool.scratch(tiling.memory(SPARE_ROWS))?,
                pool.scratch(pixels_len)?,
            ))
        },
        |(memory, pixels), (block, mut bands)| {
            for tile in tiling.tiles(&block) {
                split_tile(tiling, &block, &tile, &image, &mut bands, memory, pixels);
            }
            Ok(())
        },
    )
}

/// Transforms one tile of a block into that block's part of the bands.
#[multiversioned]
fn split_tile<T: Sample>(
    tiling: &Tiling<'_, T>,
    block: &Block,
    tile: &Tile,
    image: &Input<'_, T>,
    bands: &mut Bands<ViewMut<'_, T>>,
    memory: &mut [T],
    pixel_buffer: &mut [u64],
) {
    let (Tiling { y, x, .. }, channels) = (tiling, tiling.layout.channels);
    let [a, b] = tile.frame;
    let (mut rings, buffer) = tiling.rings(tile, memory);
    let frame = match image {
        Input::Coefficients(view) => view.index_axis_move(Axis(0), a).index_axis_move(Axis(0), b),
        Input::Pixels(..) => ArrayView3::from_shape([0; 3], &[]).expect("it is empty"),
    };
    let runs: Vec<_> = x.runs(&tile.window).collect();
    let mut bands = bands.as_flattened_mut().iter_mut();
    let mut writers: Bands<_> = from_fn(|half_of_y| {
        from_fn(|half| {
            let band = bands.next().expect("there are four").view_mut();
            let band = band.index_axis_move(Axis(0), a - block[0].start as usize);
            let band = band.index_axis_move(Axis(0), b - block[1].start as usize);
            let (before, own) = (
                x.in_band(&block[3], half).start,
                x.in_band(&tile.columns, half),
            );
            let streams = tiling.streams(&tiling.sweep.bands[half_of_y][half], true);
            Writer::new(band, own.start - before..own.end - before, streams)
        })
    });
    // Where the tile's own samples start in each half of the window.
    let starts = [0, 1].map(|half| {
        (tile.columns.start.max(x.half(half).start) - tile.window.start) as usize * channels
    });
    let inside = x.samples(&tile.window);
    let mut ahead = ReadAhead::default();

    stream::scope(|stream| {
        for turn in rings.turns() {
            for half in 0..y.halves {
                rings.for_each_row(
                    rings.entering(&turn, half),
                    half,
                    #[inline(always)]
                    |pair, [even, odd]| {
                        let row = y.sample(y.wrapped(pair), half);
                        clear_padding(even);
                        clear_padding(odd);
                        for (distance, run) in &runs {
                            let from = match image {
                                Input::Coefficients(_) => packed(
                                    frame.index_axis_move(Axis(0), row),
                                    x.samples(run),
                                    buffer,
                                ),
                                Input::Pixels(pixels, widen) => {
                                    widen(
                                        pixels.bytes([a, b, row], x.samples(run), pixel_buffer),
                                        buffer,
                                    );
                                    &buffer[..x.samples(run).len() * channels]
                                }
                            };
                            let at = distance * channels;
                            if x.halves == 1 {
                                copy(even, from, 1.0);
                            } else {
                                let halves = match x.starts_odd(run) {
                                    true => [&mut odd[..], &mut even[channels..]],
                                    false => [&mut even[at..], &mut odd[at..]],
                                };
                                rows::split(halves, from, channels);
                            }
                        }
                    },
                );
            }
            if tiling.is_large && !frame.is_empty() && super::tile::knob(4) > 0 {
                let strip = turn.len() as isize * super::tile::knob(4) as isize;
                let next: Pairs = turn.start + strip..turn.end + strip;
                let rows = y
                    .samples(&next)
                    .filter_map(|row| frame.index_axis_move(Axis(0), row).to_slice());
                ahead.start(
                    rows.map(|row| &row[inside.start * channels..inside.end * channels]),
                    tiling.lifts_per_turn(),
                );
            }
            lift_down(&mut rings, &turn, &mut ahead);
            for (half, writers) in writers.iter_mut().enumerate().take(y.halves) {
                let finished = rings.leaving(&turn, half);
                lift_across(
                    &mut rings,
                    finished.clone(),
                    half,
                    [y.gains[half], 1.0],
                    &mut ahead,
                );
                rings.for_each_row(
                    finished,
                    half,
                    #[inline(always)]
                    |_, halves| {
                        for (half, (writer, samples)) in
                            writers.iter_mut().zip(halves).enumerate().take(x.halves)
                        {
                            writer.next().write(
                                stream,
                                &mut samples[starts[half]..],
                                x.gains[half],
                            );
                        }
                    },
                );
            }
        }
    });
}
