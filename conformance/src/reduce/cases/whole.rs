//! The built-in reductions of a whole array.

use isokern_core::reduce::{BLOCK, Numeric, StatsOptions};
use isokern_core::{ElementType, Result};
use ndarray::{Array1, Array2};

use super::add_standard;
use crate::generate::{self, cast};
use crate::harness::{Case, Cases, Layout, Shape, Trial, Verdict};
use crate::reduce::inputs;

/// A call on one array, which records its results.
type Function<T> = fn(&Trial, &Array2<T>) -> Result<()>;

pub(super) fn register<T: Numeric>(cases: &mut Cases) {
    let functions: [(_, Function<T>); 3] = [("sum", sum), ("min_max", min_max), ("stats", stats)];
    for (name, function) in functions {
        add_standard(cases, name, T::TYPE, move |on, shape, seed| {
            function(on, &inputs::extremes(shape, seed))
        });
        cases.add(name, T::TYPE, "block_edges", move |case| {
            block_edges(case, function)
        });
        cases.add(name, T::TYPE, "ties", move |case| ties(case, function));
        cases.add(name, T::TYPE, "special_values", move |case| {
            special_values(case, function)
        });
        if T::TYPE.is_float() {
            cases.add(name, T::TYPE, "subnormals", move |case| {
                subnormals(case, function)
            });
        }
    }
    cases.add(
        "stats",
        T::TYPE,
        "include_and_range",
        include_and_range::<T>,
    );
    cases.add("stats", T::TYPE, "large_mean", large_mean::<T>);
    if matches!(T::TYPE, ElementType::F32 | ElementType::F64) {
        cases.add(
            "stats",
            T::TYPE,
            "extreme_magnitudes",
            extreme_magnitudes::<T>,
        );
    }
    add_standard(cases, "find", T::TYPE, find::<T>);
    cases.add("find", T::TYPE, "first_of_many", find_first_of_many::<T>);
    cases.add("find", T::TYPE, "special_values", find_special_values::<T>);
}

fn sum<T: Numeric>(on: &Trial, array: &Array2<T>) -> Result<()> {
    on.value("sum", &on.device.sum(&on.input(array)?)?)
}

fn min_max<T: Numeric>(on: &Trial, array: &Array2<T>) -> Result<()> {
    on.value("extrema", &on.device.min_max(&on.input(array)?)?)
}

fn stats<T: Numeric>(on: &Trial, array: &Array2<T>) -> Result<()> {
    on.value(
        "stats",
        &on.device
            .stats(&on.input(array)?, &StatsOptions::default())?,
    )
}

/// Block counts that leave a node of the tree with no partner, at one level or at several.
fn block_edges<T: Numeric>(case: &Case, function: Function<T>) -> Verdict {
    let counts = case
        .scale
        .pick(&[1, 3][..], &[1, 2, 3, 7, 21], &[1, 2, 3, 7, 21, 255, 2049]);
    let lengths = counts
        .iter()
        .flat_map(|blocks| [blocks * BLOCK, blocks * BLOCK + 1]);
    lengths.into_iter().try_for_each(|len| {
        let array = inputs::extremes((1, len), case.seed ^ len as u64);
        case.agree(&format!("{len} elements"), &|on| function(on, &array))
    })
}

fn ties<T: Numeric>(case: &Case, function: Function<T>) -> Verdict {
    let shape = case.scale.large_shape();
    let array = generate::ties(shape, case.seed);
    case.agree("values from 0 to 3", &|on| function(on, &array))?;
    let late = inputs::needles(
        shape,
        &[3, 4, 5, 6].map(|sevenths| array.len() * sevenths / 7),
    );
    case.agree("a few late zeros", &|on| function(on, &late))
}

fn special_values<T: Numeric>(case: &Case, function: Function<T>) -> Verdict {
    let shape = case.scale.pick((3, 11), (3, 1111), (300, 1111));
    let array = generate::special(shape, 0.01, case.seed);
    case.agree("1 % special", &|on| function(on, &array))?;
    let values = generate::special_values::<T>();
    for (&most, &last) in values.iter().zip(values.iter().cycle().skip(1)) {
        for (most, last) in [(most, most), (most, last), (last, most)] {
            let mut array = Array2::from_elem(shape, most);
            array[[shape.0 - 1, shape.1 - 1]] = last;
            case.agree(&format!("all {most:?}, then {last:?}"), &|on| {
                function(on, &array)
            })?;
        }
    }
    Ok(())
}

fn subnormals<T: Numeric>(case: &Case, function: Function<T>) -> Verdict {
    case.needs_subnormals()?;
    let array = generate::subnormal(case.scale.medium_shape(), case.seed);
    case.agree("half subnormal", &|on| function(on, &array))
}

fn include_and_range<T: Numeric>(case: &Case) -> Verdict {
    let call = |on: &Trial, array: &Array2<T>, kept: f64, low: f64, high: f64| {
        let include = on.input(&generate::mask(array.dim(), kept, case.seed))?;
        let range = StatsOptions::default().min_valid(low).max_valid(high);
        let array = on.input(array)?;
        on.value("in range", &on.device.stats(&array, &range)?)?;
        on.value(
            "included",
            &on.device.stats(&array, &range.include(&include))?,
        )
    };
    let small = generate::ties(case.scale.pick((5, 9), (37, 67), (137, 167)), case.seed);
    case.agree_in_every_layout("half included, 1 to 2", &|on| {
        call(on, &small, 0.5, 1.0, 2.0)
    })?;
    let special = generate::special(case.scale.medium_shape(), 0.1, case.seed);
    for (kept, low, high) in [
        (0.9, 0.0, 1e4),
        (0.5, -1e4, -0.0),
        (0.001, -1e9, 1e9),
        (0.0, 0.0, 9.0),
    ] {
        let label = format!("{kept} included, {low} to {high}");
        case.agree(&label, &|on| call(on, &special, kept, low, high))?;
    }
    Ok(())
}

fn large_mean<T: Numeric>(case: &Case) -> Verdict {
    let mean = if size_of::<T>() > 2 { 1e7 } else { 2e3 };
    let array = inputs::clustered::<T, _>(case.scale.medium_shape(), mean, case.seed);
    case.agree(&format!("values near {mean}"), &|on| stats(on, &array))?;
    // The squares of a block of these just fit 32 bits, or just do not.
    [2047.0, -2047.0, 2048.0, -2048.0]
        .into_iter()
        .try_for_each(|value| {
            let mut array = Array2::from_elem((1, BLOCK + 1), cast::<T>(value));
            array[[0, BLOCK]] = T::default();
            case.agree(&format!("a block of {value}"), &|on| stats(on, &array))
        })
}

/// Sums or squares that leave the range of the type.
fn extreme_magnitudes<T: Numeric>(case: &Case) -> Verdict {
    case.needs_subnormals()?;
    let scales = if size_of::<T>() == 4 {
        [1e17, 1e36, 1e-23]
    } else {
        [1e200, 1e306, 1e-200]
    };
    let values = generate::random::<f64, _>(case.scale.medium_shape(), case.seed);
    scales.into_iter().try_for_each(|scale| {
        let array = values.mapv(|value| cast::<T>(value.abs() * scale));
        case.agree(&format!("values near {scale:e}"), &|on| stats(on, &array))
    })
}

fn find<T: Numeric>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let len = shape.0 * shape.1;
    for position in [seed as usize % len.max(1), len.saturating_sub(1), len] {
        let array = on.input(&inputs::needles::<T, _>(shape, &[position]))?;
        on.value("index", &on.device.find(&array, T::default())?)?;
    }
    Ok(())
}

/// Later parts, which other threads search, have their hits at once.
fn find_first_of_many<T: Numeric>(case: &Case) -> Verdict {
    let (rows, columns) = case.scale.large_shape();
    let first = rows * columns * 3 / 5;
    let array = Array1::from_shape_fn(rows * columns, |index| cast::<T>(f64::from(index >= first)));
    case.agree(&format!("ones from {first} on"), &|on| {
        on.value("index", &on.device.find(&on.input(&array)?, cast(1.0))?)
    })
}

fn find_special_values<T: Numeric>(case: &Case) -> Verdict {
    let array = generate::special::<T, _>((3, 5, 41), 0.1, case.seed);
    generate::special_values::<T>()
        .into_iter()
        .try_for_each(|value| {
            case.agree(&format!("{value:?}"), &|on| {
                on.value("index", &on.device.find(&on.input(&array)?, value)?)
            })
        })
}

pub(super) fn register_histogram<T: Numeric>(cases: &mut Cases) {
    cases.add_standard("histogram", T::TYPE, |on, shape, seed| {
        histogram::<T>(on, &generate::random(shape, seed))
    });
    cases.add("histogram", T::TYPE, "ties", |case| {
        ties::<T>(case, histogram)
    });
    cases.add("histogram", T::TYPE, "special_values", |case| {
        special_values::<T>(case, histogram)
    });
}

fn histogram<T: Numeric>(on: &Trial, array: &Array2<T>) -> Result<()> {
    on.array("counts", &on.device.histogram(&on.input(array)?)?)
}

pub(super) fn register_long(cases: &mut Cases) {
    cases.add(
        "stats",
        ElementType::F64,
        "several_uploads",
        several_uploads,
    );
}

/// A host array that a device gets as more than one job.
fn several_uploads(case: &Case) -> Verdict {
    let len = case.scale.pick(3 << 10, 5 << 19, 21 << 19) + 77;
    let mut array = generate::random::<f64, _>(len, case.seed);
    array[len - 5] = 1e3;
    let include = generate::mask(len, 0.99, case.seed);
    case.agree_in(Layout::Contiguous, &format!("{len} elements"), &|on| {
        let options = StatsOptions::default().include(&include);
        on.value("stats", &on.device.stats(&array, &options)?)
    })
}
