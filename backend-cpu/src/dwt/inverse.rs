//! Merges four bands into an image.

use std::array::from_fn;
use std::ops::Range;

use isokern_core::dwt::{Region, Rule, Thresholds};
use isokern_core::{Pool, Result, Threads};
use isokern_host::multiversioned;
use isokern_host::stream::{self, Stream};
use ndarray::{ArrayView3, Axis};

use super::arrays::{Arrays, Bands, View, frame_of, row_bytes, split_off};
use super::ring::{Layout, lift_across, lift_down};
use super::rows::{self, clear_padding, copy, packed, shrink};
use super::sample::Sample;
use super::tile::{Tile, Tiling};
use super::traffic::{Destination, ReadAhead, Writer};
use super::watch::Watch;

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
    // The finest level is the only one that fills most of its array.
    let Region { shape, within, .. } = tiling.sweep.image;
    let is_result = 2 * shape.iter().product::<usize>() > within.iter().product();
    let stores = tiling.stores(&tiling.sweep.image, is_result);
    let strip = tiling.layout.strip * tiling.y.halves;
    threads.try_for_each_with(
        tasks,
        || pool.scratch(tiling.memory(SPARE_ROWS)),
        |memory, (block, mut image)| {
            for (tile, next) in tiling.tiles(&block) {
                let (before, own) = (
                    tiling.x.samples(&block[3]).start,
                    tiling.x.samples(&tile.columns),
                );
                let frame = frame_of(image.view_mut(), tile.frame_in(&block));
                let writer =
                    Writer::new(frame, own.start - before..own.end - before, stores, strip);
                merge_tile(tiling, [&tile, &next], &bands, thresholds, writer, memory);
            }
            Ok(())
        },
    )
}

/// Transforms the first tile. The second comes after it.
#[multiversioned]
fn merge_tile<'a, T: Sample>(
    tiling: &Tiling<'_, T>,
    [tile, next]: [&Tile; 2],
    bands: &Bands<View<'_, T>>,
    thresholds: Option<&Thresholds>,
    mut writer: Writer<'a, T>,
    memory: &mut [T],
) {
    let (
        Tiling { y, x, .. },
        Layout {
            pitch, channels, ..
        },
    ) = (tiling, tiling.layout);
    let (mut rings, spare) = tiling.rings(tile, memory);
    let (buffer, threshold_rows) = spare.split_at_mut(2 * pitch);
    let mut threshold_rows = threshold_rows.chunks_exact_mut(pitch);
    let mut sources: Bands<_> = from_fn(|half_of_y| {
        from_fn(|half| {
            let shrinking = thresholds.zip(threshold_rows.next());
            Source::new(
                tiling,
                tile,
                bands[half_of_y][half],
                [half_of_y, half],
                shrinking,
            )
        })
    });
    let start = (tile.columns.start - tile.window.start) as usize * channels;
    let starts_odd = !x.is_in_image(tile.columns.start, 0);
    // The tile's samples, and those after them that a streaming writer may take.
    let written_len = x.samples(&(tile.columns.start..tile.window.end)).len() * channels;
    let mut ahead = ReadAhead::default();
    stream::scope(|stream: &Stream<'a>| {
        for turn in rings.turns() {
            rings.slide(&turn);
            if let Some((coming, pairs)) = tiling.coming([tile, next], &turn) {
                ahead.start(tiling.lifts_per_turn(), |rows| {
                    for (half_of_y, bands) in bands.iter().enumerate().take(y.halves) {
                        for (half, &band) in bands.iter().enumerate().take(x.halves) {
                            let pixels = x.in_band(&coming.window, half);
                            let bytes = |row| row_bytes(band, coming.frame, row, &pixels);
                            rows.extend(y.in_band(&pairs, half_of_y).map(bytes));
                        }
                    }
                });
            }
            for (half_of_y, sources) in sources.iter_mut().enumerate().take(y.halves) {
                let (entering, gains) =
                    (rings.entering(&turn, half_of_y), [1.0, y.gains[half_of_y]]);
                for (pair, slot) in rings.slots(entering.clone(), half_of_y) {
                    let row = (y.wrapped(pair) - y.half(half_of_y).start) as usize;
                    let halves = rings.row(slot, half_of_y);
                    for half in 0..x.halves {
                        sources[half].load(row, halves[half], buffer);
                    }
                }
                lift_across(&mut rings, entering, half_of_y, gains, &mut ahead);
            }
            lift_down(&mut rings, &turn, &mut ahead);
            for (pair, slot) in rings.slots(rings.leaving_pairs(&turn, 0), 0) {
                for half_of_y in (0..y.halves).filter(|&half| y.is_in_image(pair, half)) {
                    let ([even, odd], destination) = (rings.row(slot, half_of_y), writer.next());
                    if odd.is_empty() {
                        destination.write(stream, even, 1.0);
                        continue;
                    }
                    let halves: [&[T]; 2] = match starts_odd {
                        true => [&odd[start..], &even[start + channels..]],
                        false => [&even[start..], &odd[start..]],
                    };
                    let (to, later) = match destination {
                        Destination::Cached(to) => (to, None),
                        other => (&mut buffer[..written_len], Some(other)),
                    };
                    rows::merge(to, halves, channels);
                    if let Some(destination) = later {
                        destination.write(stream, to, 1.0);
                    }
                }
            }
        }
    });
}

/// Loads one band's rows of a tile's window.
struct Source<'a, T: Sample> {
    rows: ArrayView3<'a, T>,
    /// The pixels of each run of the window, and where it starts in a ring's row.
    runs: Vec<(Range<usize>, usize)>,
    gain: f64,
    watch: Option<Watch<'a, T>>,
    shrinker: Option<Shrinker<'a, T>>,
}

impl<'a, T: Sample> Source<'a, T> {
    /// `shrinking` has the job's thresholds, and a row of memory for the band's.
    fn new(
        tiling: &Tiling<'a, T>,
        tile: &Tile,
        band: View<'a, T>,
        [half_of_y, half]: [usize; 2],
        shrinking: Option<(&'a Thresholds, &'a mut [T])>,
    ) -> Self {
        let (Tiling { sweep, x, .. }, channels) = (tiling, tiling.layout.channels);
        let run = |(distance, run)| {
            let late = usize::from(half == 0 && x.starts_odd(&run));
            (x.in_band(&run, half), (distance + late) * channels)
        };
        let ([a, b], [along_a, along_b, strides @ ..]) = (tile.frame, sweep.threshold_strides);
        let first = sweep.bands[half_of_y][half].threshold;
        let shrinker = shrinking
            .zip(first)
            .map(|((thresholds, row), first)| Shrinker {
                thresholds,
                row,
                first: first
                    + a * along_a
                    + b * along_b
                    + tile.window.start.max(0) as usize * strides[1],
                strides,
                shape: [tile.window.len(), channels],
                filled: None,
            });
        Self {
            rows: frame_of(band, tile.frame),
            runs: x.runs(&tile.window).map(run).collect(),
            gain: x.gains[half],
            watch: Watch::new(tiling.headroom),
            shrinker,
        }
    }

    #[inline(always)]
    fn load(&mut self, row: usize, samples: &mut [T], buffer: &mut [T]) {
        clear_padding(samples);
        let from = self.rows.index_axis_move(Axis(0), row);
        let thresholds = self.shrinker.as_mut().map(|shrinker| shrinker.row(row));
        for (pixels, start) in &self.runs {
            let (to, from) = (&mut samples[*start..], packed(from, pixels.clone(), buffer));
            if let Some(watch) = &mut self.watch {
                watch.see(from);
            }
            match thresholds {
                Some((rule, row)) => shrink(to, from, &row[*start..], rule, self.gain),
                None => copy(to, from, self.gain),
            }
        }
    }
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
    /// The rule, and the thresholds of row `y`.
    #[inline(always)]
    fn row(&mut self, y: usize) -> (Rule, &[T]) {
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
        (self.thresholds.rule, self.row)
    }
}
