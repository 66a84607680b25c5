//! The reductions along an axis.

use isokern_core::reduce::{BLOCK, Number, Numeric};
use isokern_core::{ElementType, Result};
use ndarray::{Array2, ArrayD, Axis, IxDyn, RemoveAxis, arr2};

use super::add_standard;
use crate::generate;
use crate::harness::{Case, Cases, Trial, Verdict};
use crate::reduce::inputs;

/// A call along one axis, which records its results.
type Function<T> = fn(&Trial, &ArrayD<T>, usize) -> Result<()>;

pub(super) fn register<T: Numeric>(cases: &mut Cases) {
    let functions: [(_, Function<T>); 2] = [("sum_axis", sum), ("min_max_axis", min_and_max)];
    for (name, function) in functions {
        add_standard(cases, name, T::TYPE, move |on, (rows, columns), seed| {
            every_axis(on, &summable(&[rows, columns], seed), function)
        });
        cases.add(name, T::TYPE, "short_and_long_axes", move |case| {
            short_and_long_axes(case, function)
        });
        cases.add(name, T::TYPE, "special_values", move |case| {
            special_values(case, function)
        });
        if T::TYPE.is_float() {
            cases.add(name, T::TYPE, "subnormals", move |case| {
                subnormals(case, function)
            });
        }
    }
}

fn sum<T: Numeric>(on: &Trial, array: &ArrayD<T>, axis: usize) -> Result<()> {
    let dim = array.raw_dim().remove_axis(Axis(axis));
    on.device
        .sum_axis_into(&on.input(array)?, axis, &mut on.output(dim)?)
}

fn min_and_max<T: Numeric>(on: &Trial, array: &ArrayD<T>, axis: usize) -> Result<()> {
    let (input, dim) = (on.input(array)?, array.raw_dim().remove_axis(Axis(axis)));
    if array.len_of(Axis(axis)) == 0 {
        return on.value("refused", &on.device.min_axis(&input, axis).is_err());
    }
    on.device
        .min_axis_into(&input, axis, &mut on.output(dim.clone())?)?;
    on.device.max_axis_into(&input, axis, &mut on.output(dim)?)
}

fn every_axis<T: Numeric>(on: &Trial, array: &ArrayD<T>, function: Function<T>) -> Result<()> {
    (0..array.ndim()).try_for_each(|axis| function(on, array, axis))
}

/// Random values with strict extremes, whose sums fit 64 bits.
fn summable<T: Numeric>(shape: &[usize], seed: u64) -> ArrayD<T> {
    let mut array = inputs::extremes::<T, _>(IxDyn(shape), seed);
    if size_of::<T>() == 8 {
        for item in &mut array {
            if let Number::Integer(value) = (*item).into() {
                *item = T::from_number(Number::Integer(value >> 26));
            }
        }
    }
    array
}

/// Pairs, small matrices and stacks, along each of their axes.
fn short_and_long_axes<T: Numeric>(case: &Case, function: Function<T>) -> Verdict {
    let long = case.scale.pick(BLOCK + 3, 5 * BLOCK + 3, 600 * BLOCK + 3);
    let wide = case.scale.pick(9, 1500, 20_000);
    let shapes = [&[long, 2][..], &[long, 2, 2], &[2, long, 3], &[11, 3, wide]];
    shapes[..case.scale.pick(1, 4, 4)]
        .iter()
        .try_for_each(|shape| {
            let array = summable(shape, case.seed);
            case.agree(&format!("shape {shape:?}"), &|on| {
                every_axis(on, &array, function)
            })
        })?;
    if T::TYPE == ElementType::F32 {
        // Less than a block of long rows, which many threads must share.
        let array = summable(&[case.scale.pick(5, 301, 1001), wide], case.seed);
        case.agree("long rows", &|on| function(on, &array, 0))?;
    }
    let array = summable(&[3, 4, 5], case.seed);
    case.agree_in_every_layout("shape [3, 4, 5]", &|on| every_axis(on, &array, function))
}

/// A lane for each pair of special values. Sums of 64-bit integers overflow.
fn special_values<T: Numeric>(case: &Case, function: Function<T>) -> Verdict {
    let values = generate::special_values::<T>();
    let count = values.len();
    let pick = |(pair, side)| values[[pair / count, pair % count][side]];
    let pairs: Array2<T> = Array2::from_shape_fn((count * count, 2), pick);
    let pairs = pairs.into_dyn();
    case.agree_or_refuse("every pair", &|on| every_axis(on, &pairs, function))
}

fn subnormals<T: Numeric>(case: &Case, function: Function<T>) -> Verdict {
    case.needs_subnormals()?;
    let array = generate::subnormal(IxDyn(&[9, 70]), case.seed);
    case.agree("half subnormal", &|on| every_axis(on, &array, function))
}

/// Every set of the axes of an array with four.
fn several_axes(case: &Case) -> Verdict {
    let shape = case
        .scale
        .pick([3, 2, 5, 2], [7, 3, 53, 5], [17, 13, 153, 11]);
    let array = summable::<f32>(&shape, case.seed);
    (0..16)
        .step_by(case.scale.pick(5, 1, 1))
        .try_for_each(|set| {
            let axes: Vec<isize> = (0..4).filter(|axis| set >> axis & 1 == 1).collect();
            case.agree_in_every_layout(&format!("axes {axes:?} of {shape:?}"), &|on| {
                on.array("sums", &on.device.sum_axes(&on.input(&array)?, &axes[..])?)
            })
        })
}

pub(super) fn register_single(cases: &mut Cases) {
    cases.add("sum_axis", ElementType::F32, "several_axes", several_axes);
    cases.add("sum_axis", ElementType::U64, "overflow", |case| {
        overflow(case, [u64::MAX - 1, 1, 0], [u64::MAX, 0, 1])
    });
    cases.add("sum_axis", ElementType::I64, "overflow", |case| {
        overflow(case, [i64::MAX, -i64::MAX, i64::MAX], [i64::MIN, 0, -1])
    });
}

/// Only the exact sum must fit, and a good call works after a bad one.
fn overflow<T: Numeric>(case: &Case, fits: [T; 3], overflows: [T; 3]) -> Verdict {
    case.refuse("one lane overflows", &|on| {
        sum(on, &arr2(&[fits, overflows]).into_dyn(), 1)
    })?;
    case.agree("every lane fits", &|on| {
        sum(on, &arr2(&[fits, fits]).into_dyn(), 1)
    })
}
