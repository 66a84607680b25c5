//! Merges a level's four bands.

use bytemuck::cast_slice;
use isokern_core::dwt::Parity;
use isokern_core::{Result, Rows, RowsMut};
use isokern_host::{multiversioned, stream};
use ndarray::{ArrayView2, ArrayViewMut2};

use super::places::Bands;
use super::sample::Sample;
use super::tile::{Area, Tile, Tiling};
use super::traffic::Destination;
use crate::Cpu;

pub(super) fn merge<T: Sample>(
    cpu: &Cpu,
    tiling: &Tiling<'_, T>,
    bands: Bands<ArrayView2<'_, T>>,
    image: ArrayViewMut2<'_, T>,
) -> Result<()> {
    cpu.threads.try_for_each_with(
        tiling.blocks_of(cpu, image),
        || cpu.pool.scratch(tiling.memory()),
        |memory, (block, mut image)| {
            for tile in tiling.tiles(&block) {
                merge_tile(tiling, &block, &tile, &bands, image.view_mut(), memory);
            }
            Ok(())
        },
    )
}

/// Transforms one tile of a block into that block's part of the image.
#[multiversioned]
fn merge_tile<T: Sample>(
    tiling: &Tiling<'_, T>,
    block: &Area,
    tile: &Tile,
    bands: &Bands<ArrayView2<'_, T>>,
    image: ArrayViewMut2<'_, T>,
    memory: &mut [T],
) {
    let Tiling { x, y, .. } = tiling;
    let part = tile.columns.start - block.columns.start..tile.columns.end - block.columns.start;
    let margin = tile.columns.start - tile.window.columns.start;
    let (mut ring, mut halves) = tiling.stages(&tile.window, memory);
    let mut image_rows = image.into_row_slices();
    let band_row = |row: usize, parity: Parity, columns| {
        let band = &bands[y.extent.parity(row) as usize][parity as usize];
        &band.row_slice(row / 2)[x.extent.in_band(parity, columns)]
    };
    stream::scope(|stream| {
        for turn in ring.turns() {
            let mut ahead = tiling.read_ahead(tile, turn, |row, columns| {
                Parity::BOTH.map(|parity| cast_slice(band_row(row, parity, columns.clone())))
            });
            let destination = ring.finishes(turn, &block.rows).map(|_| {
                let to = image_rows.next().expect("the image has the block's rows");
                Destination::new(to, part.clone(), tiling.streamed)
            });
            if let Some(entering) = ring.enter(turn) {
                for parity in Parity::BOTH {
                    let from = band_row(turn, parity, tile.window.columns.clone());
                    let gain = x.gains[parity as usize];
                    stream::map(halves.band(parity), from, |sample| sample.scale(gain));
                }
                halves.lift(&mut ahead);
                halves.merge(entering, y.gains[y.extent.parity(turn) as usize]);
            }
            let finished = ring.lift(turn, &mut ahead);
            if let Some(destination) = destination {
                destination.write(stream, &finished[margin..], |sample| sample);
            }
        }
    });
}
