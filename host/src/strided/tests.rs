use std::fmt::Debug;

use bytemuck::{Pod, cast_slice_mut};
use ndarray::{ArrayD, Axis, IxDyn, ShapeBuilder, Slice, array};

use super::{bytes, copy, pack};
use crate::Threads;

/// An array that takes `steps[0]` along its first axis and `steps[1]` along the others.
fn spread<T>(
    shape: &[usize],
    steps: [isize; 2],
    transposed: bool,
    item: fn(usize) -> T,
) -> ArrayD<T> {
    let step = |axis: usize| steps[axis.min(1)];
    let dim: Vec<_> = (0..shape.len())
        .map(|axis| shape[axis] * step(axis).unsigned_abs())
        .collect();
    let items = (0..dim.iter().product()).map(item).collect();
    let mut array = ArrayD::from_shape_vec(IxDyn(&dim).set_f(transposed), items).unwrap();
    for axis in 0..shape.len() {
        array.slice_axis_inplace(Axis(axis), Slice::new(0, None, step(axis)));
    }
    array
}

fn check<T: Pod + PartialEq + Debug>(shape: &[usize], item: fn(usize) -> T) {
    let all_steps = [
        [1, 1],
        [-1, 1],
        [1, -1],
        [2, 1],
        [1, 2],
        [3, 3],
        [4, 4],
        [-1, -5],
    ];
    for (steps, transposed) in all_steps
        .into_iter()
        .flat_map(|steps| [(steps, false), (steps, true)])
    {
        let from = spread(shape, steps, transposed, item);
        for steps in [[1, 1], [-2, -1], [1, 3]] {
            let mut to = spread(shape, steps, false, |_| T::zeroed());
            copy(Threads::CALLER, to.view_mut(), from.view());
            assert_eq!(to, from);
        }

        let expected: Vec<T> = from.iter().copied().take(from.len() - 2).skip(3).collect();
        let mut packed = vec![T::zeroed(); expected.len()];
        pack(
            Threads::CALLER,
            bytes(&from.view()),
            3 * size_of::<T>(),
            cast_slice_mut(&mut packed),
        );
        assert_eq!(packed, expected);
    }
}

#[test]
fn any_layouts_copy_and_pack_in_logical_order() {
    for shape in [
        &[600][..],
        &[67, 70],
        &[3, 530],
        &[530, 2],
        &[7, 150],
        &[150, 7],
        &[131, 41],
        &[3, 1, 4, 5],
    ] {
        check(shape, |index| (index % 251) as u8);
        check(shape, |index| index as u16);
        check(shape, |index| index as f32);
        check(shape, |index| index as u64);
        check(shape, |index| [index as i16, 1, 2]);
    }
}

#[test]
fn large_copies_are_shared_between_threads() {
    for shape in [&[700, 401][..], &[5, 60_000], &[30, 40, 250]] {
        let from = spread(shape, [-1, 1], true, |index| index as u32);
        let mut to = ArrayD::zeros(shape);
        copy(Threads::CURRENT, to.view_mut(), from.view());
        assert_eq!(to, from);
    }
}

#[test]
fn broadcast_and_empty_views_copy() {
    let (row, mut to) = (array![1u16, 2], ArrayD::zeros(IxDyn(&[2, 2])));
    copy(
        Threads::CALLER,
        to.view_mut(),
        row.broadcast(IxDyn(&[2, 2])).unwrap(),
    );
    assert_eq!(to, array![[1, 2], [1, 2]].into_dyn());

    let mut empty = ArrayD::<u16>::zeros(IxDyn(&[7, 0, 2]));
    copy(
        Threads::CALLER,
        empty.view_mut(),
        row.broadcast(IxDyn(&[7, 0, 2])).unwrap(),
    );
    assert!(bytes(&empty.view()).is_empty());
}
