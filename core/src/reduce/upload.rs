//! Gives a device a host array in tiles, so that it needs no room for the whole.

use std::ops::Range;

use super::{BLOCK, Merge, Sequence, pairwise};
use crate::{AnyBuffer, AnyView, Device, Result};

/// The most that is uploaded for one job: enough to hide the cost of starting it.
pub(super) const UPLOAD_BYTES: usize = 32 << 20;

/// Runs a job on tiles in the backend's kind of memory, given the position at which they start.
type Run<'r, M> = dyn FnMut(usize, &[Sequence<'_>]) -> Result<M> + 'r;

impl Device {
    /// Calls `run` on tiles of equally long sequences, and merges the results in the tree. Empty
    /// sequences give `None`.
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

    /// Calls `run` on one tile of each sequence, uploaded if the backend needs that.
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
                Some(bytes) => sequence.uploaded(range.len(), bytes),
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
        let bytes = sequence.read_bytes(self.threads(), range.clone())?;
        self.upload_any(AnyView::from(ndarray::aview1(&bytes)).into())
            .map(Some)
    }
}
