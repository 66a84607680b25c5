//! Splits a level into its four bands.

use std::ops::Range;

use isokern_core::dwt::Parity;
use isokern_core::{Result, RowsMut};
use isokern_host::{multiversioned, stream};
use ndarray::{ArrayViewMut2, Axis};

use super::image::Image;
use super::places::{Bands, split_off};
use super::sample::Sample;
use super::tile::{Area, Tile, Tiling};
use super::traffic::Destination;
use crate::Cpu;

pub(super) fn split<T: Sample>(
    cpu: &Cpu,
    tiling: &Tiling<'_, T>,
    image: Image<'_, T>,
    mut bands: Bands<ArrayViewMut2<'_, T>>,
) -> Result<()> {
    let (axis, blocks) = tiling.blocks(cpu);
    let tasks = blocks.map(|block| {
        let (extent, part) = match axis {
            Axis(0) => (tiling.y.extent, &block.rows),
            _ => (tiling.x.extent, &block.columns),
        };
        let bands = Parity::BOTH.map(|y| {
            Parity::BOTH.map(|x| {
                let len = extent.in_band([y, x][axis.index()], part.clone()).len();
                split_off(&mut bands[y as usize][x as usize], axis, len)
            })
        });
        (block, bands)
    });
    cpu.threads.try_for_each_with(
        tasks,
        || cpu.pool.scratch(tiling.memory()),
        |memory, (block, mut bands)| {
            for tile in tiling.tiles(&block) {
                split_tile(tiling, &block, &tile, image, &mut bands, memory);
            }
            Ok(())
        },
    )
}

/// Transforms one tile of a block into that block's part of the bands.
#[multiversioned]
fn split_tile<T: Sample>(
    tiling: &Tiling<'_, T>,
    block: &Area,
    tile: &Tile,
    image: Image<'_, T>,
    bands: &mut Bands<ArrayViewMut2<'_, T>>,
    memory: &mut [T],
) {
    let Tiling { x, y, .. } = tiling;
    // For each parity: the tile's part of the block's band, and the window's samples before that.
    let count = |parity, columns| x.extent.in_band(parity, columns).len();
    let Range { start, end } = tile.columns;
    let parts = Parity::BOTH.map(|parity| {
        count(parity, block.columns.start..start)..count(parity, block.columns.start..end)
    });
    let margins = Parity::BOTH.map(|parity| count(parity, tile.window.columns.start..start));
    let (mut ring, mut halves) = tiling.stages(&tile.window, memory);
    let mut band_rows = (bands.each_mut()).map(|pair| {
        pair.each_mut()
            .map(|band| band.view_mut().into_row_slices())
    });
    stream::scope(|stream| {
        for turn in ring.turns() {
            let mut ahead =
                tiling.read_ahead(tile, turn, |row, columns| [image.bytes(row, columns), &[]]);
            if let Some(entering) = ring.enter(turn) {
                image.load(turn, tile.window.columns.clone(), entering);
            }
            let finishes = ring.finishes(turn, &block.rows);
            let samples = ring.lift(turn, &mut ahead);
            let Some(row) = finishes else { continue };
            let vertical = y.extent.parity(row) as usize;
            let mut destination = |parity: Parity| {
                let to = band_rows[vertical][parity as usize].next();
                let to = to.expect("a band has a row for each of its parity");
                Destination::new(to, parts[parity as usize].clone(), tiling.streamed)
            };
            let destinations = [destination(Parity::Even), destination(Parity::Odd)];
            halves.split(samples, y.gains[vertical]);
            halves.lift(&mut ahead);
            for (parity, destination) in Parity::BOTH.into_iter().zip(destinations) {
                let gain = x.gains[parity as usize];
                let from = &halves.band(parity)[margins[parity as usize]..];
                destination.write(stream, from, move |sample| sample.scale(gain));
            }
        }
    });
}
