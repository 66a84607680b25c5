//! Views of any strides, with their item type erased so that the code for them is compiled once.
//!
//! An erased view is a view of bytes with one more axis, which runs through each item.
#![allow(unsafe_code)]

mod copy;
#[cfg(test)]
mod tests;

use bytemuck::Pod;
use ndarray::{
    ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn, LayoutRef,
    ShapeBuilder, Slice, StrideShape,
};

pub(crate) use copy::copy_bytes;

/// Copies between arrays of one shape and any strides.
pub(crate) fn copy<T: Pod>(to: ArrayViewMutD<'_, T>, from: ArrayViewD<'_, T>) {
    copy_bytes(bytes_mut(to), bytes(&from));
}

/// Erases the item type of a view.
pub(crate) fn bytes<'a, T: Pod, D: Dimension>(view: &ArrayView<'a, T, D>) -> ArrayViewD<'a, u8> {
    let (shape, lowest) = byte_layout(view.shape(), view.strides(), size_of::<T>());
    // SAFETY: these are the bytes of the items, which are borrowed for 'a and have no padding.
    let mut erased = unsafe {
        ArrayView::from_shape_ptr(shape, view.as_ptr().cast::<u8>().wrapping_offset(lowest))
    };
    restore_directions(erased.as_mut(), view.strides());
    erased
}

/// Erases the item type of a mutable view.
pub(crate) fn bytes_mut<'a, T: Pod, D: Dimension>(
    mut view: ArrayViewMut<'a, T, D>,
) -> ArrayViewMutD<'a, u8> {
    let (shape, lowest) = byte_layout(view.shape(), view.strides(), size_of::<T>());
    let first = view.as_mut_ptr().cast::<u8>();
    // SAFETY: as in `bytes`. The view gives up its exclusive borrow, and any bits are a valid `T`.
    let mut erased = unsafe { ArrayViewMut::from_shape_ptr(shape, first.wrapping_offset(lowest)) };
    restore_directions(erased.as_mut(), view.strides());
    erased
}

/// A view's bytes as ndarray takes them: with no negative stride, from the offset of the lowest.
fn byte_layout(
    shape: &[usize],
    strides: &[isize],
    item_size: usize,
) -> (StrideShape<IxDyn>, isize) {
    let mut dim = IxDyn::zeros(shape.len() + 1);
    dim.slice_mut()[..shape.len()].copy_from_slice(shape);
    if shape.contains(&0) {
        return (dim.into(), 0);
    }
    let len: usize = shape.iter().product();
    assert!(
        len <= isize::MAX as usize / item_size,
        "a view of shape {shape:?} overflows the address space"
    );
    let (mut steps, mut lowest) = (IxDyn::zeros(dim.ndim()), 0);
    (dim[shape.len()], steps[shape.len()]) = (item_size, 1);
    // The stride of an axis that is never stepped along may be anything.
    for axis in (0..shape.len()).filter(|&axis| shape[axis] > 1) {
        steps[axis] = strides[axis].unsigned_abs() * item_size;
        lowest += strides[axis].min(0) * ((shape[axis] - 1) * item_size) as isize;
    }
    (dim.strides(steps), lowest)
}

fn restore_directions(erased: &mut LayoutRef<u8, IxDyn>, strides: &[isize]) {
    for axis in (0..strides.len()).filter(|&axis| strides[axis] < 0) {
        erased.invert_axis(Axis(axis));
    }
}

/// Fills `to` with the bytes of `view` from the row-major position `start` on.
///
/// They are the end of one subview, a run of whole ones and the start of another.
pub(crate) fn pack(view: ArrayViewD<'_, u8>, mut start: usize, mut to: &mut [u8]) {
    while !to.is_empty() {
        let subview_len = view.len() / view.len_of(Axis(0));
        let (first, skipped) = (start / subview_len, start % subview_len);
        let whole = if skipped == 0 {
            to.len() / subview_len
        } else {
            0
        };
        let len = (whole.max(1) * subview_len - skipped).min(to.len());
        let piece;
        (piece, to) = to.split_at_mut(len);
        if whole == 0 {
            pack(view.index_axis(Axis(0), first), skipped, piece);
        } else {
            let from = view.slice_axis(Axis(0), Slice::from(first..first + whole));
            let piece = ArrayViewMut::from_shape(from.raw_dim(), piece);
            copy_bytes(piece.expect("the piece has the size of its subviews"), from);
        }
        start += len;
    }
}

/// How many bytes of an erased view to [`pack`] at a time, so that it is read in long enough pieces.
pub(crate) fn shortest_pack(view: &ArrayViewD<'_, u8>) -> usize {
    /// Memory delivers shorter pieces at a fraction of its speed.
    const PIECE_BYTES: usize = 256;
    /// Stays in a thread's share of the last cache.
    const MOST_BYTES: usize = 4 << 20;

    let axes = view
        .axes()
        .take(view.ndim() - 1)
        .filter(|axis| axis.len > 1 && axis.stride != 0);
    axes.min_by_key(|axis| axis.stride.unsigned_abs())
        .map_or(1, |fastest| {
            let step: usize = view.shape()[fastest.axis.index() + 1..].iter().product();
            let steps = PIECE_BYTES
                .div_ceil(fastest.stride.unsigned_abs())
                .min(fastest.len);
            step * steps.min(MOST_BYTES / step)
        })
}

/// The axes of an erased view from the slowest in memory to the fastest, and then its item's axis.
pub(crate) fn memory_order(view: &ArrayViewD<'_, u8>) -> IxDyn {
    let mut axes = view.raw_dim();
    for (axis, slot) in axes.slice_mut().iter_mut().enumerate() {
        *slot = axis;
    }
    // A broadcast axis goes first, where it breaks no runs.
    let rank = |&axis: &usize| (!view.strides()[axis].unsigned_abs().wrapping_sub(1), axis);
    axes.slice_mut()[..view.ndim() - 1].sort_unstable_by_key(rank);
    axes
}
