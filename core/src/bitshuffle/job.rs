//! What a backend is asked to do.

use std::ops::Range;

use super::Chunk;
use crate::Output;

/// Decodes each chunk to one frame. The frames follow each other in the output.
///
/// The chunks are in host memory on every backend, since core has read their framing there. A
/// backend with its own memory uploads them as it sees fit. A block that is not the LZ4 of its
/// decoded size is no error here: the backend reports it and goes on with the other chunks.
#[derive(Debug)]
pub struct BitshuffleJob<'a> {
    pub(super) chunks: &'a [Chunk<'a>],
    pub(super) output: Output<'a>,
    pub(super) range: Range<usize>,
    pub(super) first_corrupt: &'a mut [Option<usize>],
}

impl<'a> BitshuffleJob<'a> {
    /// The chunks: at least one.
    pub fn chunks(&self) -> &'a [Chunk<'a>] {
        self.chunks
    }

    /// The elements of the output to fill: at least one, and as many for each chunk.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The output, which is contiguous. Only the size of its element type matters.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }

    /// Notes a corrupt block by its index in its chunk. That chunk's frame may then hold anything.
    ///
    /// The backend must report the first of each chunk, and may report later ones, in any order.
    pub fn report_corrupt(&mut self, chunk: usize, block: usize) {
        let first = self.first_corrupt[chunk].get_or_insert(block);
        *first = block.min(*first);
    }
}
