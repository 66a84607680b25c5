//! Gives a device a host array in tiles, so that it needs no room for the whole.

use std::ops::Range;

use super::Tile;
use super::{BLOCK, Merge, Sequence, pairwise};
use crate::{AnyBuffer, AnyView, Device, Result};

/// The most that is uploaded for one job: enough to hide the cost of starting it.
pub(super) const UPLOAD_BYTES: usize = 32 << 20;

/// Runs a job on tiles in the backend's kind of memory, given the position at which they start.
type Run<'r, M> = dyn FnMut(usize, &[Sequence<'_>]) -> Result<M> + 'r;

impl Device {
    /// Calls `run` on [tiles](Self::with_tiles) of some sequences, and merges the results in the
    /// tree. Empty sequences give `None`.
    pub(super) fn in_tiles<M: Merge>(
        &self,
        sequences: &[Sequence<'_>],
        run: &mut Run<'_, M>,
    ) -> Result<Option<M>> {
        let mut failed = false;
        let mut tile = |range: Range<usize>| {
            if failed || range.is_empty() {
                return Ok(None);
            }
            let start = range.start;
            let result = self.with_tiles(sequences, range, |tiles| run(start, tiles));
            failed = result.is_err();
            result.map(Some)
        };
        pairwise(0..sequences[0].len(), self.tile_len(sequences), &mut tile)
    }

    /// The most items that go to the backend in one job: any number, or a whole subtree.
    pub(super) fn tile_len(&self, sequences: &[Sequence<'_>]) -> usize {
        // A resident array has no tiles, so whatever goes with it is uploaded whole.
        if self.is_host() || sequences.iter().any(Sequence::is_resident) {
            return isize::MAX as usize;
        }
        let limit = self.info().max_allocation.unwrap_or(u64::MAX);
        let item_size: usize = sequences.iter().map(Sequence::item_size).sum();
        let fitting = limit.min(UPLOAD_BYTES as u64) as usize / item_size;
        1 << fitting.max(BLOCK).ilog2()
    }

    /// Calls `run` on one tile of each sequence, uploaded if the backend needs that. A sequence
    /// that is shorter than the first is a mask that repeats, and so is its tile.
    pub(super) fn with_tiles<R>(
        &self,
        sequences: &[Sequence<'_>],
        range: Range<usize>,
        run: impl FnOnce(&[Sequence<'_>]) -> Result<R>,
    ) -> Result<R> {
        if self.is_host() {
            return run(sequences);
        }
        let uploads = sequences
            .iter()
            .map(|sequence| self.upload_tile(sequence, &range));
        let uploads: Vec<_> = uploads.collect::<Result<_>>()?;
        let tiles = sequences
            .iter()
            .zip(&uploads)
            .map(|(sequence, upload)| match upload {
                Some(bytes) => sequence.uploaded(bytes.len() / sequence.item_size(), bytes),
                None => *sequence,
            });
        run(&tiles.collect::<Vec<_>>())
    }

    fn upload_tile(
        &self,
        sequence: &Sequence<'_>,
        range: &Range<usize>,
    ) -> Result<Option<AnyBuffer>> {
        if sequence.is_resident() {
            return Ok(None);
        }
        let len = range.len().min(sequence.len());
        let bytes = sequence.fetch_repeating(self, range.start..range.start + len)?;
        self.upload_any(AnyView::from(ndarray::aview1(&bytes)).into())
            .map(Some)
    }
}

impl<'a> Sequence<'a> {
    /// Like [`fetch`](Self::fetch), for a range that may pass the end of a mask that repeats.
    pub(super) fn fetch_repeating(
        &self,
        device: &Device,
        range: Range<usize>,
    ) -> Result<Tile<'a, u8>> {
        let (period, start) = (self.len(), range.start % self.len().max(1));
        if start + range.len() <= period {
            return self.fetch(device, start..start + range.len());
        }
        let flags = self.fetch(device, 0..period)?;
        Tile::copied(device.pool(), range.len(), |to| {
            let (first, rest) = to.split_at_mut(period - start);
            first.copy_from_slice(&flags[start..]);
            for to in rest.chunks_mut(period) {
                to.copy_from_slice(&flags[..to.len()]);
            }
        })
    }
}
