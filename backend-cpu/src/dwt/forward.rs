//! Splits an image into its four bands.

use std::array::from_fn;
use std::ops::Range;

use isokern_core::{Pool, Result, Threads};
use isokern_host::multiversioned;
use isokern_host::stream::{self, Stream};
use ndarray::{ArrayView3, Axis};

use super::arrays::{Arrays, Bands, Input, ViewMut, frame_of, split_off};
use super::ring::{lift_across, lift_down};
use super::rows::{self, clear_padding, copy, packed};
use super::sample::Sample;
use super::tile::{Block, Tile, Tiling};
use super::traffic::{ReadAhead, Writer};
use super::watch::Watch;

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
            for (tile, next) in tiling.tiles(&block) {
                let source = Source::new(tiling, &tile, &image, pixels);
                split_tile(
                    tiling,
                    [&tile, &next],
                    source,
                    writers(tiling, &block, &tile, &mut bands),
                    memory,
                );
            }
            Ok(())
        },
    )
}

/// Transforms the first tile. The second comes after it.
#[multiversioned]
fn split_tile<'a, T: Sample>(
    tiling: &Tiling<'_, T>,
    [tile, next]: [&Tile; 2],
    mut source: Source<'_, '_, T>,
    mut writers: Bands<Writer<'a, T>>,
    memory: &mut [T],
) {
    let (Tiling { y, x, .. }, channels) = (tiling, tiling.layout.channels);
    let (mut rings, buffer) = tiling.rings(tile, memory);
    // Where the tile's own samples start in each half of the window.
    let starts = [0, 1].map(|half| {
        (tile.columns.start.max(x.half(half).start) - tile.window.start) as usize * channels
    });
    let mut ahead = ReadAhead::default();
    stream::scope(|stream: &Stream<'a>| {
        for turn in rings.turns() {
            rings.slide(&turn);
            for half in 0..y.halves {
                for (pair, slot) in rings.slots(rings.entering(&turn, half), half) {
                    source.load(
                        y.sample(y.wrapped(pair), half),
                        rings.row(slot, half),
                        buffer,
                    );
                }
            }
            if let Some((coming, pairs)) = tiling.coming([tile, next], &turn) {
                let (image, pixels) = (source.image, x.samples(&coming.window));
                ahead.start(tiling.lifts_per_turn(), |rows| {
                    for pair in pairs {
                        let of_pair = (0..y.halves).map(|half| y.sample(y.wrapped(pair), half));
                        rows.extend(of_pair.map(|row| image.bytes(coming.frame, row, &pixels)));
                    }
                });
            }
            lift_down(&mut rings, &turn, &mut ahead);
            for (half_of_y, writers) in writers.iter_mut().enumerate().take(y.halves) {
                let (finished, gains) =
                    (rings.leaving(&turn, half_of_y), [y.gains[half_of_y], 1.0]);
                lift_across(&mut rings, finished.clone(), half_of_y, gains, &mut ahead);
                for (_, slot) in rings.slots(finished, half_of_y) {
                    let halves = rings.row(slot, half_of_y);
                    for half in 0..x.halves {
                        let samples = &mut halves[half][starts[half]..];
                        writers[half].next().write(stream, samples, x.gains[half]);
                    }
                }
            }
        }
    });
}

/// Writes a tile's part of its block's bands.
fn writers<'a, T: Sample>(
    tiling: &Tiling<'_, T>,
    block: &Block,
    tile: &Tile,
    bands: &'a mut Bands<ViewMut<'_, T>>,
) -> Bands<Writer<'a, T>> {
    let mut bands = bands.as_flattened_mut().iter_mut();
    from_fn(|half_of_y| {
        from_fn(|half| {
            let band = frame_of(
                bands.next().expect("there are four").view_mut(),
                tile.frame_in(block),
            );
            let (before, own) = (
                tiling.x.in_band(&block[3], half).start,
                tiling.x.in_band(&tile.columns, half),
            );
            let stores = tiling.stores(&tiling.sweep.bands[half_of_y][half], true);
            Writer::new(
                band,
                own.start - before..own.end - before,
                stores,
                tiling.layout.strip,
            )
        })
    })
}

/// Loads the rows of a tile's window.
struct Source<'a, 'i, T: Sample> {
    image: &'a Input<'i, T>,
    frame: [usize; 2],
    /// That frame, if it holds coefficients.
    rows: ArrayView3<'i, T>,
    /// Each run of pixels in the window, whether it is mirrored, and how many pixels come before it.
    runs: Vec<(Range<usize>, bool, usize)>,
    channels: usize,
    watch: Option<Watch<'a, T>>,
    /// For pixels that have gaps.
    packed_pixels: &'a mut [u64],
}

impl<'a, 'i, T: Sample> Source<'a, 'i, T> {
    fn new(
        tiling: &Tiling<'a, T>,
        tile: &Tile,
        image: &'a Input<'i, T>,
        packed_pixels: &'a mut [u64],
    ) -> Self {
        let x = &tiling.x;
        let mut before = usize::from(!x.periodic && x.starts_odd(&tile.window));
        let runs = x.runs(&tile.window).flat_map(|(_, run)| x.padded(&run));
        let runs = runs.map(|(pixels, is_mirrored)| {
            before += pixels.len();
            (pixels.clone(), is_mirrored, before - pixels.len())
        });
        let rows = match image {
            Input::Coefficients(view) => frame_of(*view, tile.frame),
            Input::Pixels(..) => ArrayView3::from_shape([0; 3], &[]).expect("it is empty"),
        };
        Self {
            image,
            frame: tile.frame,
            rows,
            runs: runs.collect(),
            channels: tiling.layout.channels,
            watch: Watch::new(tiling.headroom),
            packed_pixels,
        }
    }

    /// Deals a row out to its halves, of which the second is empty unless x is lifted.
    #[inline(always)]
    fn load(&mut self, row: usize, [even, odd]: [&mut [T]; 2], buffer: &mut [T]) {
        clear_padding(even);
        clear_padding(odd);
        for (pixels, is_mirrored, before) in &self.runs {
            let from = match self.image {
                Input::Coefficients(_) => packed(
                    self.rows.index_axis_move(Axis(0), row),
                    pixels.clone(),
                    buffer,
                ),
                Input::Pixels(all, widen) => {
                    widen(
                        all.packed(self.frame, row, pixels.clone(), self.packed_pixels),
                        buffer,
                    );
                    &buffer[..pixels.len() * self.channels]
                }
            };
            if odd.is_empty() {
                self.watch.iter_mut().for_each(|watch| watch.see(from));
                return copy(even, from, 1.0);
            }
            let even = &mut even[before.div_ceil(2) * self.channels..];
            let odd = &mut odd[before / 2 * self.channels..];
            let halves = if before % 2 == 0 {
                [even, odd]
            } else {
                [odd, even]
            };
            if *is_mirrored {
                rows::split_mirrored(halves, from, self.channels);
            } else {
                rows::split(halves, from, self.channels, self.watch.as_mut());
            }
        }
    }
}
