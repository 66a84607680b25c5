//! Copies any range of an erased view's bytes, in row-major order.

use ndarray::{ArrayViewD, ArrayViewMut, Axis, Dimension, ShapeBuilder, Slice};

use super::copy_bytes;
use crate::Threads;

/// Fills `to` with the bytes of `view` from the position `start` on.
pub fn pack(threads: &Threads, view: ArrayViewD<'_, u8>, start: usize, to: &mut [u8]) {
    let len = to.len();
    Packer {
        threads,
        pitch: len,
    }
    .pack(view, 0, start, len, to);
}

/// Like [`pack`], for each subview along the first axis, into equal parts of `to`.
pub fn pack_each(view: ArrayViewD<'_, u8>, start: usize, to: &mut [u8]) {
    let (threads, pitch) = (Threads::CALLER, to.len() / view.len_of(Axis(0)));
    Packer { threads, pitch }.pack(view, 1, start, pitch, to);
}

struct Packer<'a> {
    threads: &'a Threads,
    /// The distance between the parts of the destination.
    pitch: usize,
}

impl Packer<'_> {
    /// Along `axis`, a range is the end of one subview, a run of whole ones and the start of another.
    fn pack(&self, view: ArrayViewD<'_, u8>, axis: usize, start: usize, len: usize, to: &mut [u8]) {
        let subview_len: usize = view.shape()[axis + 1..].iter().product();
        let mut done = 0;
        while done < len {
            let (first, skipped) = ((start + done) / subview_len, (start + done) % subview_len);
            let whole = if skipped == 0 {
                (len - done) / subview_len
            } else {
                0
            };
            let count = (whole.max(1) * subview_len - skipped).min(len - done);
            let from = view.slice_axis(Axis(axis), Slice::from(first..first + whole.max(1)));
            if whole == 0 {
                self.pack(from, axis + 1, skipped, count, &mut to[done..]);
            } else {
                let mut strides = from.raw_dim().default_strides();
                if axis > 0 {
                    strides[0] = self.pitch;
                }
                let piece =
                    ArrayViewMut::from_shape(from.raw_dim().strides(strides), &mut to[done..]);
                copy_bytes(self.threads, piece.expect("the subviews fit"), from);
            }
            done += count;
        }
    }
}
