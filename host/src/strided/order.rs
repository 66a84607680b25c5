//! How an erased view lies in memory.

use std::cmp::Reverse;

use ndarray::{ArrayViewD, Axis, Dimension, IxDyn};

/// Memory delivers shorter pieces at a fraction of its speed.
pub const PIECE_BYTES: usize = 512;

/// The axes that are stepped along.
fn moving_axes(view: &ArrayViewD<'_, u8>) -> impl Iterator<Item = usize> {
    (0..view.ndim() - 1).filter(|&axis| view.shape()[axis] > 1 && view.strides()[axis] != 0)
}

/// The axis along which items are closest, unless there is only one item. The later of two wins, as
/// in [`memory_order`].
fn fastest_axis(view: &ArrayViewD<'_, u8>) -> Option<usize> {
    moving_axes(view).min_by_key(|&axis| (view.strides()[axis].unsigned_abs(), Reverse(axis)))
}

/// The axis along which items are closest, if it is not the last that is stepped along.
pub fn transposed_axis(view: &ArrayViewD<'_, u8>) -> Option<usize> {
    fastest_axis(view).filter(|&fastest| moving_axes(view).any(|axis| axis > fastest))
}

/// How many bytes to pack at a time, so that the view is read in long enough pieces.
pub fn shortest_pack(view: &ArrayViewD<'_, u8>) -> usize {
    transposed_axis(view).map_or(1, |axis| {
        let steps = PIECE_BYTES.div_ceil(view.strides()[axis].unsigned_abs());
        steps.min(view.shape()[axis]) * view.shape()[axis + 1..].iter().product::<usize>()
    })
}

/// The axes from the slowest in memory to the fastest, and then the item's axis.
pub fn memory_order(view: &ArrayViewD<'_, u8>) -> IxDyn {
    let mut axes = view.raw_dim();
    for (axis, slot) in axes.slice_mut().iter_mut().enumerate() {
        *slot = axis;
    }
    // A broadcast axis goes first, where it breaks no runs.
    let rank = |&axis: &usize| (!view.strides()[axis].unsigned_abs().wrapping_sub(1), axis);
    axes.slice_mut()[..view.ndim() - 1].sort_unstable_by_key(rank);
    axes
}

/// Finds the flips and the permutation that make `guide`'s strides positive and falling, and applies
/// them to `view`.
pub fn ordered_like<'a>(
    mut view: ArrayViewD<'a, u8>,
    guide: &ArrayViewD<'_, u8>,
) -> ArrayViewD<'a, u8> {
    for axis in (0..guide.ndim()).filter(|&axis| guide.strides()[axis] < 0) {
        view.invert_axis(Axis(axis));
    }
    view.permuted_axes(memory_order(guide))
}

/// Whether the strides show that no two indices share an element, as they do in a broadcast: each
/// axis steps over all that the axes of smaller strides reach.
pub fn has_distinct_elements(shape: &[usize], strides: &[isize]) -> bool {
    let axes = || {
        let steps = strides.iter().map(|stride| stride.unsigned_abs());
        steps
            .zip(shape)
            .enumerate()
            .filter(|&(_, (_, &len))| len > 1)
    };
    shape.contains(&0)
        || axes().all(|(axis, (step, _))| {
            let smaller = axes().filter(|&(other, (inner, _))| other != axis && inner <= step);
            step > smaller.map(|(_, (inner, len))| inner * (len - 1)).sum()
        })
}
