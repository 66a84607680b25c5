//! The cases of `csr` for series of frames: batches, valid ranges, and arrays as thresholds and fills.

use isokern_core::csr::{Csr, DensifyOptions, Keep, ScalarOrArray};
use isokern_core::reduce::{Number, Numeric};
use isokern_core::valid::Valid;
use isokern_core::{AnySource, AsInput, Element, ElementType, Result, with_element};
use ndarray::{Array2, Array3, Axis};

use super::inputs;
use crate::generate;
use crate::harness::{Case, Cases, Shape, Trial, Verdict};

pub(super) fn register(cases: &mut Cases) {
    use ElementType::{F32, F64, I32, U16, U32, U64};
    for element in ElementType::ALL {
        cases.add(
            "sparsify_above",
            element,
            "thresholds",
            with_element!(element, T => thresholds::<T>),
        );
    }
    for element in [U32, U64, F32] {
        let case = with_element!(element, T in [U32, U64, F32] => f64_thresholds::<T>, else unreachable!());
        cases.add("sparsify_above", F64, &format!("pixels_of_{element}"), case);
    }
    cases.add_standard("sparsify_above", U16, batch_above);
    cases.add("sparsify", I32, "batches", plain_batches);
    cases.add_standard("densify_over", U16, over_frames::<u16>);
    cases.add_standard("densify_over", F32, over_frames::<f32>);
    cases.add("densify_over", F32, "row_ranges", over_whole_matrix);
}

fn sparsify(
    on: &Trial,
    dense: AnySource<'_>,
    above: Option<ScalarOrArray<'_, Number>>,
    valid: Valid,
) -> Result<()> {
    let made = on.device.sparsify_any(dense, above.as_ref(), valid, None)?;
    on.value("shape", &made.shape)?;
    for (name, part) in [
        ("row pointers", made.row_pointers),
        ("columns", made.columns),
        ("values", made.values),
    ] {
        with_element!(part.element(), T => on.array(name, part.as_typed::<T, ndarray::Ix1>()?))?;
    }
    Ok(())
}

fn agree_above<T: Element, U: Element>(
    case: &Case,
    dense: &Array2<T>,
    above: &Array2<U>,
) -> Verdict {
    case.agree(&format!("thresholds of {}", U::TYPE), &|on| {
        let above = on.input(above)?;
        sparsify(
            on,
            on.input(dense)?.source().into(),
            Some(ScalarOrArray::array(&above)),
            Valid::default(),
        )
    })
}

/// Pixels of the type's whole range, with thresholds beside them, and then ranges that end on them.
fn thresholds<T: Numeric>(case: &Case) -> Verdict {
    let dense = generate::special::<T, _>(case.scale.medium_shape(), 0.3, case.seed);
    agree_above(
        case,
        &dense,
        &inputs::thresholds_near::<T, T>(&dense, case.seed),
    )?;
    if size_of::<T>() < 8 {
        agree_above(
            case,
            &dense,
            &inputs::thresholds_near::<T, f32>(&dense, case.seed),
        )?;
    }
    let (ties, mut dense) = (generate::ties::<T, _>(dense.dim(), case.seed), dense);
    dense.zip_mut_with(&ties, |cell, &tie| {
        *cell = if tie > T::default() { tie } else { *cell };
    });
    let ranges = [
        (Some(2), None, None),
        (None, Some(2), None),
        (Some(1), Some(3), Some(2)),
        (None, None, Some(1)),
    ];
    for (min, max, no_data) in ranges {
        let [min, max, no_data] = [min, max, no_data].map(|number| number.map(Number::Integer));
        let valid = Valid { min, max, no_data };
        for above in [None, Some(ScalarOrArray::Scalar(Number::Integer(1)))] {
            case.agree(&format!("{valid:?}, above {above:?}"), &|on| {
                sparsify(on, on.input(&dense)?.source().into(), above.clone(), valid)
            })?;
        }
    }
    Ok(())
}

fn f64_thresholds<T: Numeric>(case: &Case) -> Verdict {
    let dense = generate::special::<T, _>(case.scale.medium_shape(), 0.3, case.seed);
    agree_above(
        case,
        &dense,
        &inputs::thresholds_near::<T, f64>(&dense, case.seed),
    )
}

/// Every frame starts the thresholds again, wherever in a word or a tile that falls.
fn batch_above(on: &Trial, (height, width): Shape, seed: u64) -> Result<()> {
    let frames = generate::random::<u16, _>((3, height, width), seed);
    let above = on.input(&generate::random::<u16, _>((height, width), !seed).mapv(f32::from))?;
    let valid = Valid::default().with_range(None, Some(60_000.into()));
    sparsify(
        on,
        on.input(&frames)?.source().into(),
        Some(ScalarOrArray::array(&above)),
        valid,
    )
}

/// A batch needs nothing new of a backend, either way.
fn plain_batches(case: &Case) -> Verdict {
    let (height, width) = case.scale.medium_shape();
    let frames = inputs::random_dense::<i32>((3 * height, width), 0.1, case.seed);
    let frames: Array3<_> = frames
        .into_shape_with_order((3, height, width))
        .expect("the size is kept");
    case.agree_in_every_layout("three frames", &|on| {
        let matrix: Csr<i32> = on.device.sparsify(&on.input(&frames)?, Keep::NonZero)?;
        on.array("columns", &*matrix.columns()?)?;
        let (options, frames) = (DensifyOptions::default().rows(1..3), frames.len_of(Axis(0)));
        on.device.densify_into(
            &matrix,
            &options,
            &mut on.output((frames - 1, height, width))?,
        )
    })
}

fn over_frames<T: Element>(on: &Trial, (height, width): Shape, seed: u64) -> Result<()> {
    let fill = on.input(&generate::random::<T, _>((height, width), !seed))?;
    let matrix = match seed % 2 {
        0 => inputs::random_matrix::<T>((3, height * width), 0.1, seed),
        _ => inputs::unsorted_matrix((3, height * width), 0.1, seed),
    };
    on.device.densify_over_into(
        &matrix,
        &fill,
        Some(1..3),
        &mut on.output((2, height, width))?,
    )
}

/// A fill of the matrix's own shape gives up the same rows as the matrix.
fn over_whole_matrix(case: &Case) -> Verdict {
    let shape @ (height, _) = case.scale.medium_shape();
    let fill = generate::random::<f32, _>(shape, !case.seed);
    let matrix = inputs::unsorted_matrix::<f32>(shape, 0.2, case.seed);
    [None, Some(3..height - 2)]
        .into_iter()
        .try_for_each(|rows| {
            case.agree_in_every_layout(&format!("rows {rows:?}"), &|on| {
                on.array(
                    "result",
                    &on.device
                        .densify_over(&matrix, &on.input(&fill)?, rows.clone())?,
                )
            })
        })
}
