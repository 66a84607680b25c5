//! Views of any strides, with their item type erased so that the code for them is compiled once.
//!
//! An erased view is a view of bytes with one more axis, which runs through each item.
#![allow(unsafe_code)]

mod copy;
#[cfg(test)]
mod tests;

use bytemuck::Pod;
use ndarray::{
    ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn, RawArrayViewMut,
    ShapeBuilder, Slice,
};

pub(crate) use copy::copy_bytes;

/// Copies between arrays of one shape and any strides.
pub(crate) fn copy<T: Pod>(to: ArrayViewMutD<'_, T>, from: ArrayViewD<'_, T>) {
    copy_bytes(bytes_mut(to), bytes(&from));
}

/// Erases the item type of a view.
pub(crate) fn bytes<'a, T: Pod, D: Dimension>(view: &ArrayView<'a, T, D>) -> ArrayViewD<'a, u8> {
    let first = view.as_ptr().cast_mut().cast();
    // SAFETY: the parts are those of a view. Its items are borrowed for 'a and have no padding.
    unsafe { raw_bytes(first, view.shape(), view.strides(), size_of::<T>()).deref_into_view() }
}

/// Erases the item type of a mutable view.
pub(crate) fn bytes_mut<'a, T: Pod, D: Dimension>(
    mut view: ArrayViewMut<'a, T, D>,
) -> ArrayViewMutD<'a, u8> {
    let first = view.as_mut_ptr().cast();
    // SAFETY: as in `bytes`. The view gives up its exclusive borrow, and any bits are a valid `T`.
    unsafe { raw_bytes(first, view.shape(), view.strides(), size_of::<T>()).deref_into_view_mut() }
}

/// # Safety
///
/// The arguments must describe a valid view of items of `item_size` bytes.
unsafe fn raw_bytes(
    first: *mut u8,
    shape: &[usize],
    strides: &[isize],
    item_size: usize,
) -> RawArrayViewMut<u8, IxDyn> {
    let (mut dim, mut steps) = (IxDyn::zeros(shape.len() + 1), IxDyn::zeros(shape.len() + 1));
    (dim[shape.len()], steps[shape.len()]) = (item_size, 1);
    let mut lowest = first;
    for (axis, (&len, &stride)) in shape.iter().zip(strides).enumerate() {
        // The stride of an axis that is never stepped along may be anything.
        let stride = if len > 1 {
            stride * item_size as isize
        } else {
            0
        };
        (dim[axis], steps[axis]) = (len, stride.unsigned_abs());
        lowest = lowest.wrapping_offset(stride.min(0) * (len as isize - 1));
    }
    assert!(
        dim.size_checked()
            .is_some_and(|len| isize::try_from(len).is_ok()),
        "a view of shape {shape:?} overflows the address space"
    );
    // SAFETY: these are the same bytes, from the lowest address, which is how ndarray takes them.
    let mut view = unsafe { RawArrayViewMut::from_shape_ptr(dim.strides(steps), lowest) };
    for axis in (0..shape.len()).filter(|&axis| strides[axis] < 0) {
        view.invert_axis(Axis(axis));
    }
    view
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
