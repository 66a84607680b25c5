//! Views of any strides, with their item type erased so that the code for them is compiled once.
//!
//! An erased view is a view of bytes with one more axis, which runs through each item.
#![allow(unsafe_code)]

mod copy;
mod order;
mod pack;
#[cfg(test)]
mod tests;
mod transpose;
mod walk;

use bytemuck::Pod;
use ndarray::{
    ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Dimension, IxDyn, LayoutRef,
    ShapeBuilder, StrideShape,
};

use crate::Threads;
pub use copy::copy_bytes;
pub use order::{
    PIECE_BYTES, has_distinct_elements, memory_order, ordered_like, shortest_pack, transposed_axis,
};
pub use pack::{pack, pack_each};

/// Copies between arrays of one shape and any strides.
pub fn copy<T: Pod>(threads: &Threads, to: ArrayViewMutD<'_, T>, from: ArrayViewD<'_, T>) {
    copy_bytes(threads, bytes_mut(to), bytes(&from));
}

/// Erases the item type of a view.
pub fn bytes<'a, T: Pod, D: Dimension>(view: &ArrayView<'a, T, D>) -> ArrayViewD<'a, u8> {
    // SAFETY: these are the bytes of the items, which are borrowed for 'a and have no padding.
    unsafe {
        view_at(
            view.as_ptr().cast(),
            view.shape(),
            view.strides(),
            size_of::<T>(),
        )
    }
}

/// Erases the item type of a mutable view.
pub fn bytes_mut<'a, T: Pod, D: Dimension>(
    mut view: ArrayViewMut<'a, T, D>,
) -> ArrayViewMutD<'a, u8> {
    // SAFETY: as in `bytes`. The view gives up its exclusive borrow, and any bits are a valid `T`.
    unsafe {
        view_at_mut(
            view.as_mut_ptr().cast(),
            view.shape(),
            view.strides(),
            size_of::<T>(),
        )
    }
}

/// Views items of `item_size` `T`s each, with one more axis that runs through each item. The strides
/// count items, and may be negative.
///
/// # Safety
///
/// `first` must be aligned and not null. Every item must be valid to read for `'a`.
pub unsafe fn view_at<'a, T>(
    first: *const T,
    shape: &[usize],
    strides: &[isize],
    item_size: usize,
) -> ArrayViewD<'a, T> {
    let (layout, lowest) = forward_layout(shape, strides, item_size);
    // SAFETY: the caller's items, from the lowest on.
    let mut view = unsafe { ArrayView::from_shape_ptr(layout, first.wrapping_offset(lowest)) };
    restore_directions(view.as_mut(), strides);
    view
}

/// A mutable [`view_at`].
///
/// # Safety
///
/// As for [`view_at`]. Every item must also be borrowed exclusively for `'a`, and have one index.
pub unsafe fn view_at_mut<'a, T>(
    first: *mut T,
    shape: &[usize],
    strides: &[isize],
    item_size: usize,
) -> ArrayViewMutD<'a, T> {
    let (layout, lowest) = forward_layout(shape, strides, item_size);
    // SAFETY: the caller's items, from the lowest on.
    let mut view = unsafe { ArrayViewMut::from_shape_ptr(layout, first.wrapping_offset(lowest)) };
    restore_directions(view.as_mut(), strides);
    view
}

/// A layout as ndarray takes it: with no negative stride, from the offset of the lowest item.
fn forward_layout(
    shape: &[usize],
    strides: &[isize],
    item_size: usize,
) -> (StrideShape<IxDyn>, isize) {
    let mut dim = IxDyn::zeros(shape.len() + 1);
    dim.slice_mut()[..shape.len()].copy_from_slice(shape);
    if shape.contains(&0) {
        // A broadcast view may be empty and yet too long to take another axis.
        dim[shape.len()] = 1;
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

fn restore_directions<T>(view: &mut LayoutRef<T, IxDyn>, strides: &[isize]) {
    for axis in (0..strides.len()).filter(|&axis| strides[axis] < 0) {
        view.invert_axis(Axis(axis));
    }
}
