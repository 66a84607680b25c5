//! Merges four bands into an image.

use std::array::from_fn;

use isokern_core::dwt::Thresholds;
use isokern_core::{Pool, Result, Threads};
use isokern_host::{multiversioned, stream};
use ndarray::Axis;

use super::arrays::{Arrays, Bands, View, ViewMut, split_off};
use super::line::Pairs;
use super::ring::{lift_across, lift_down};
use super::rows::{self, clear_padding, copy, packed};
use super::sample::{Sample, scale, shrink};
use super::tile::{Block, Tile, Tiling};
use super::traffic::{Destination, ReadAhead, Writer};

/// The rows of one half that hold a whole row of the image on its way out, and each band's
/// thresholds.
const SPARE_ROWS: usize = 2 + 4;

pub(super) fn merge<T: Sample>(
    threads: &Threads,
    pool: &Pool,
    tiling: &Tiling<'_, T>,
    arrays: Arrays<'_, T>,
    thresholds: Option<&Thresholds>,
) -> Result<()> {
    let (bands, mut image) = arrays.of_merge();
    let (axis, blocks) = tiling.blocks(threads);
    let tasks = blocks.map(|block| {
        let len = match axis {
            2 => tiling.y.samples(&block[axis]).len(),
            3 => tiling.x.samples(&block[axis]).len(),
            _ => block[axis].len(),
        };
        (block, split_off(&mut image, axis, len))
    });
    threads.try_for_each_with(
        tasks,
        || pool.scratch(tiling.memory(SPARE_ROWS)),
        |memory, (block, mut image)| {
            for tile in tiling.tiles(&block) {
                merge_tile(
                    tiling,
                    &block,
                    &tile,
                    &bands,
                    thresholds,
                    image.view_mut(),
                    memory,
                );
            }
            Ok(())
        },
    )
}

/// The thresholds of one band, laid out like a row of its ring.
struct Shrinker<'a, T> {
    thresholds: &'a Thresholds,
    row: &'a mut [T],
    /// The number of the threshold of the window's first sample in row 0.
    first: usize,
    /// How far apart the thresholds lie along `[y, x, channels]`.
    strides: [usize; 3],
    /// The window's pixels and channels.
    shape: [usize; 2],
    /// The number of the first threshold in `row`.
    filled: Option<usize>,
}

impl<T: Sample> Shrinker<'_, T> {
    fn shrink(&mut self, samples: &mut [T], y: usize) {
        let ([along_y, along_x, along_channels], [width, channels]) = (self.strides, self.shape);
        let first = self.first + y * along_y;
        if self.filled.replace(first) != Some(first) {
            let values = &self.thresholds.values[first..];
            self.row.fill(T::from_f64(values[0]));
            if along_x * (width - 1) + along_channels * (channels - 1) > 0 {
                for (x, pixel) in self.row.chunks_exact_mut(channels).take(width).enumerate() {
                    for (channel, threshold) in pixel.iter_mut().enumerate() {
                        *threshold = T::from_f64(values[x * along_x + channel * along_channels]);
                    }
                }
            }
        }
        shrink(
            samples.as_chunks_mut().0,
            self.row.as_chunks().0,
            self.thresholds.rule,
        );
    }
}

/// Transforms one tile of a block into that block's part of the image.
#[multiversioned]
fn merge_tile<T: Sample>(
    tiling: &Tiling<'_, T>,
    block: &Block,
    tile: &Tile,
    bands: &Bands<View<'_, T>>,
    thresholds: Option<&Thresholds>,
    image: ViewMut<'_, T>,
    memory: &mut [T],
) {
    let (Tiling { sweep, y, x, .. }, channels) = (tiling, tiling.layout.channels);
    let ([a, b], pitch) = (tile.frame, tiling.layout.pitch);
    let (mut rings, spare) = tiling.rings(tile, memory);
    let (buffer, threshold_rows) = spare.split_at_mut(2 * pitch);
    let frames = bands
        .map(|pair| pair.map(|band| band.index_axis_move(Axis(0), a).index_axis_move(Axis(0), b)));
    let mut threshold_rows = threshold_rows.chunks_exact_mut(pitch);
    let mut shrinkers: Bands<_> = from_fn(|half_of_y| {
        from_fn(|half| {
            let [along_a, along_b, strides @ ..] = sweep.threshold_strides;
            let first = sweep.bands[half_of_y][half].threshold? + a * along_a + b * along_b;
            Some(Shrinker {
                thresholds: thresholds?,
                row: threshold_rows.next()?,
                first: first + tile.window.start.max(0) as usize * strides[1],
                strides,
                shape: [tile.window.len(), channels],
                filled: None,
            })
        })
    });
    // For each half: where each run of the window starts in a ring's row, and its pixels in the band.
    let runs = [0, 1].map(|half| {
        let run = |(distance, run): (usize, Pairs)| {
            let late = usize::from(half == 0 && x.starts_odd(&run));
            ((distance + late) * channels, x.in_band(&run, half))
        };
        x.runs(&tile.window).map(run).collect::<Vec<_>>()
    });
    let image = image.index_axis_move(Axis(0), a - block[0].start as usize);
    let image = image.index_axis_move(Axis(0), b - block[1].start as usize);
    let (before, own) = (x.samples(&block[3]).start, x.samples(&tile.columns));
    // The finest level is the only one that fills most of its array.
    let is_result =
        sweep.image.shape.iter().product::<usize>() * 2 > sweep.image.within.iter().product();
    let mut writer = Writer::new(
        image,
        own.start - before..own.end - before,
        tiling.streams(&sweep.image, is_result),
    );
    let start = (tile.columns.start - tile.window.start) as usize * channels;
    // The tile's samples, and those after them that a streaming writer may take.
    let written_len = (x.samples(&(tile.columns.start..tile.window.end)).len()) * channels;
    let mut ahead = ReadAhead::default();

    stream::scope(|stream| {
        for turn in rings.turns() {
            if tiling.is_large && super::tile::knob(4) > 0 {
                let strip = turn.len() as isize * super::tile::knob(4) as isize;
                let next: Pairs = turn.start + strip..turn.end + strip;
                let rows = (0..y.halves * x.halves).flat_map(|band| {
                    let (half_of_y, half) = (band / x.halves, band % x.halves);
                    let (frame, pixels) = (frames[half_of_y][half], x.in_band(&tile.window, half));
                    let rows = y
                        .in_band(&next, half_of_y)
                        .filter_map(move |row| frame.index_axis_move(Axis(0), row).to_slice());
                    rows.map(move |row| &row[pixels.start * channels..pixels.end * channels])
                });
                ahead.start(rows, tiling.lifts_per_turn());
            }
            for half_of_y in 0..y.halves {
                let entering = rings.entering(&turn, half_of_y);
                rings.for_each_row(
                    entering.clone(),
                    half_of_y,
                    #[inline(always)]
                    |pair, halves| {
                        let row = (y.wrapped(pair) - y.half(half_of_y).start) as usize;
                        for (half, samples) in halves.into_iter().enumerate().take(x.halves) {
                            clear_padding(samples);
                            let (from, gain) = (
                                frames[half_of_y][half].index_axis_move(Axis(0), row),
                                x.gains[half],
                            );
                            let shrinker = shrinkers[half_of_y][half].as_mut();
                            for (at, pixels) in &runs[half] {
                                let gain = if shrinker.is_some() { 1.0 } else { gain };
                                copy(
                                    &mut samples[*at..],
                                    packed(from, pixels.clone(), buffer),
                                    gain,
                                );
                            }
                            if let Some(shrinker) = shrinker {
                                shrinker.shrink(samples, row);
                                scale(samples, gain);
                            }
                        }
                    },
                );
                lift_across(
                    &mut rings,
                    entering,
                    half_of_y,
                    [1.0, y.gains[half_of_y]],
                    &mut ahead,
                );
            }
            lift_down(&mut rings, &turn, &mut ahead);
            rings.for_each_finished_row(
                &turn,
                #[inline(always)]
                |[even, odd]| {
                    let destination = writer.next();
                    if x.halves == 1 {
                        return destination.write(stream, even, 1.0);
                    }
                    let halves: [&[T]; 2] = match x.starts_odd(&tile.columns) {
                        true => [odd, &even[channels..]],
                        false => [&even[start..], &odd[start..]],
                    };
                    let (to, staged) = match destination {
                        Destination::Cached(to) => (to, None),
                        other => (&mut buffer[..written_len], Some(other)),
                    };
                    rows::merge(to, halves, channels);
                    if let Some(destination) = staged {
                        destination.write(stream, to, 1.0);
                    }
                },
            );
        }
    });
}
