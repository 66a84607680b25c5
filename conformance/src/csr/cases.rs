//! The cases of `csr`.

use isokern_core::csr::{Csr, DensifyOptions, Index, Keep};
use isokern_core::{AsInput, Element, ElementType, Result, Source, with_element};
use ndarray::{Array1, Array2, Ix1};

use super::inputs::{self, Pattern};
use crate::harness::{Case, Cases, Layout, Shape, Trial, Verdict};
use crate::{Scale, generate};

pub(crate) fn register(cases: &mut Cases) {
    use ElementType::*;
    for element in ElementType::ALL {
        with_element!(element, T => {
            cases.add_standard("densify", element, densify_sorted::<T>);
            cases.add("densify", element, "duplicates", duplicates::<T>);
            cases.add("densify", element, "fill", fill::<T>);
            cases.add("densify", element, "special_values", densify_special::<T>);
            cases.add_standard("sparsify", element, sparsify_random::<T>);
            cases.add("sparsify", element, "special_values", sparsify_special::<T>);
            if element.is_float() {
                cases.add("densify", element, "subnormals", densify_subnormals::<T>);
                cases.add("sparsify", element, "subnormals", sparsify_subnormals::<T>);
            }
        });
    }
    // The structure of a matrix matters alike for every type, so two sizes of element stand for all.
    for element in [U8, F32] {
        with_element!(element, T in [U8, F32] => {
            cases.add_standard("densify_unsorted", element, densify_unsorted::<T>);
            cases.add("densify", element, "new_and_reused_memory", new_and_reused_memory::<T>);
            cases.add("densify", element, "row_ranges", row_ranges::<T>);
            cases.add("densify", element, "lopsided", densify_lopsided::<T>);
            cases.add("densify", element, "one_flaw_in_the_order", one_flaw_in_the_order::<T>);
            cases.add("densify", element, "beyond_the_cache", beyond_the_cache::<T>);
            cases.add("sparsify", element, "lopsided", sparsify_lopsided::<T>);
        }, else unreachable!());
    }
    for (name, case) in [
        ("u32_indices", round_trip::<u32> as fn(&Case) -> Verdict),
        ("i64_indices", round_trip::<i64>),
        ("u64_indices", round_trip::<u64>),
    ] {
        cases.add("round_trip", F32, name, case);
    }
    cases.add(
        "densify",
        F32,
        "slices_of_longer_arrays",
        slices_of_longer_arrays,
    );
    cases.add("densify", F32, "good_after_error", good_after_error);
    super::frames::register(cases);
}

fn densify<T: Element, I: Index>(
    on: &Trial,
    matrix: &Csr<'_, T, I>,
    options: &DensifyOptions<T>,
) -> Result<()> {
    let (height, width) = matrix.shape();
    let height = options.rows.as_ref().map_or(height, |rows| rows.len());
    on.device
        .densify_into(matrix, options, &mut on.output((height, width))?)
}

fn sevens<T: Element>() -> DensifyOptions<T> {
    DensifyOptions::default().fill(generate::cast(7.0))
}

fn densify_sorted<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    densify(
        on,
        &inputs::random_matrix::<T>(shape, 0.1, seed),
        &DensifyOptions::default(),
    )
}

fn densify_unsorted<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    densify(
        on,
        &inputs::unsorted_matrix::<T>(shape, 0.2, seed),
        &DensifyOptions::default(),
    )
}

/// Enough entries in each cell that floats show their order and integers wrap.
fn duplicates<T: Element>(case: &Case) -> Verdict {
    let many = case.scale.pick(70.0, 700.0, 20_000.0);
    for (shape, density) in [(case.scale.medium_shape(), 2.0), ((2, 3), many)] {
        let matrix = inputs::unsorted_matrix::<T>(shape, density, case.seed);
        case.agree(&format!("{matrix:?}"), &|on| {
            densify(on, &matrix, &DensifyOptions::default())
        })?;
    }
    Ok(())
}

/// The fill value reaches only cells without entries, in a matrix without any too.
fn fill<T: Element>(case: &Case) -> Verdict {
    let shape = case.scale.pick((5, 9), (37, 67), case.scale.medium_shape());
    let matrices = [
        inputs::random_matrix::<T>(shape, 0.3, case.seed),
        inputs::unsorted_matrix(shape, 0.5, case.seed),
        inputs::random_matrix(shape, 0.0, case.seed),
    ];
    let mut fills = vec![generate::cast::<T>(7.0)];
    if case.scale != Scale::Small {
        fills.extend(generate::special_values::<T>());
    }
    for matrix in &matrices {
        for &fill in &fills {
            let options = DensifyOptions::default().fill(fill);
            case.agree(&format!("{matrix:?}, fill {fill:?}"), &|on| {
                densify(on, matrix, &options)
            })?;
        }
    }
    Ok(())
}

/// Compares a sorted and an unsorted matrix whose values come from `values`.
fn densify_values<T: Element>(case: &Case, values: &dyn Fn(usize) -> Array1<T>) -> Verdict {
    let shape = case.scale.medium_shape();
    for pattern in [
        Pattern::sorted(shape, 0.5, case.seed),
        Pattern::unsorted(shape, 1.0, case.seed),
    ] {
        let matrix: Csr<T> = pattern.with_values(values(pattern.cells.len()));
        case.agree(&format!("{matrix:?}"), &|on| {
            densify(on, &matrix, &sevens())
        })?;
    }
    Ok(())
}

fn densify_special<T: Element>(case: &Case) -> Verdict {
    densify_values(case, &|len| generate::special::<T, _>(len, 0.7, case.seed))
}

fn densify_subnormals<T: Element>(case: &Case) -> Verdict {
    case.needs_subnormals()?;
    densify_values(case, &|len| generate::subnormal::<T, _>(len, case.seed))
}

/// Compares a sorted and an unsorted matrix of one shape.
fn in_both_orders<T: Element>(
    case: &Case,
    shape: Shape,
    density: f64,
    test: &dyn Fn(&str, &Csr<'_, T>) -> Verdict,
) -> Verdict {
    test(
        &format!("sorted {shape:?}"),
        &inputs::random_matrix(shape, density, case.seed),
    )?;
    test(
        &format!("unsorted {shape:?}"),
        &inputs::unsorted_matrix(shape, density, case.seed),
    )
}

fn row_ranges<T: Element>(case: &Case) -> Verdict {
    let shape @ (height, _) = case.scale.medium_shape();
    in_both_orders::<T>(case, shape, 0.2, &|label, matrix| {
        [0..1, 3..height - 2, height - 1..height, 4..4]
            .into_iter()
            .try_for_each(|rows| {
                let options = sevens().rows(rows.clone());
                case.agree(&format!("{label}, rows {rows:?}"), &|on| {
                    densify(on, matrix, &options)
                })
            })
    })
}

/// A result lies in new memory, which is zeros, or in that of the result before it.
fn new_and_reused_memory<T: Element>(case: &Case) -> Verdict {
    in_both_orders::<T>(case, case.scale.medium_shape(), 0.2, &|label, matrix| {
        case.agree(label, &|on| {
            for fills in [[7.0, 0.0], [-0.0, 7.0], [0.0, 0.0]] {
                on.device.release_scratch();
                for fill in fills {
                    let options = DensifyOptions::default().fill(generate::cast(fill));
                    on.array("result", &on.device.densify(matrix, &options)?)?;
                }
            }
            Ok(())
        })
    })
}

/// Rows far wider than any tile, and far narrower than any vector.
fn lopsided_shapes(case: &Case) -> [Shape; 3] {
    let long = case.scale.pick(5003, 200_000, 5_000_011);
    [(case.scale.pick(1, 3, 3), long), (long / 2, 3), (long, 1)]
}

fn densify_lopsided<T: Element>(case: &Case) -> Verdict {
    let agree =
        |label: &str, matrix: &Csr<'_, T>| case.agree(label, &|on| densify(on, matrix, &sevens()));
    for shape in lopsided_shapes(case) {
        in_both_orders(case, shape, 0.05, &agree)?;
        agree(
            &format!("one dense row of {shape:?}"),
            &inputs::one_dense_row(shape, case.seed),
        )?;
    }
    Ok(())
}

/// A full matrix but for one duplicate or one swap, which must keep it off any path for sorted rows.
fn one_flaw_in_the_order<T: Element>(case: &Case) -> Verdict {
    let shape @ (height, width) = (3, case.scale.pick(9, 20_011, 70_001));
    for first in [0, width, height * width - 2] {
        let mut duplicate = Pattern::sorted(shape, 1.0, case.seed);
        duplicate.cells[first + 1] = duplicate.cells[first];
        let mut swapped = Pattern::sorted(shape, 1.0, case.seed);
        swapped.cells.swap(first, first / width * width + width / 2);
        for (flaw, pattern) in [("duplicate", duplicate), ("swap", swapped)] {
            let matrix: Csr<T> = pattern.with_random_values(case.seed);
            case.agree(&format!("a {flaw} at entry {first}"), &|on| {
                densify(on, &matrix, &sevens())
            })?;
        }
    }
    Ok(())
}

/// Backends may write an output differently once it is too large for their cache.
fn beyond_the_cache<T: Element>(case: &Case) -> Verdict {
    let cells = case.scale.pick(4 << 10, 17 << 20, 130 << 20) / size_of::<T>();
    let (narrow, wide) = case.scale.pick((31, 509), (1031, 40_009), (1031, 400_009));
    for (width, layout) in [(narrow, Layout::Contiguous), (wide, Layout::Padded)] {
        in_both_orders::<T>(case, (cells / width, width), 0.003, &|label, matrix| {
            case.agree_in(layout, label, &|on| densify(on, matrix, &sevens()))
        })?;
    }
    Ok(())
}

/// The three arrays lie unaligned in poisoned memory, and must come back unchanged.
fn slices_of_longer_arrays(case: &Case) -> Verdict {
    fn slice<T: Element>(array: &impl AsInput<Item = T, Dim = Ix1>) -> &[T] {
        match array.source() {
            Source::Host(view) => view.to_slice(),
            Source::Resident(_) => None,
        }
        .expect("a contiguous operand is a slice")
    }
    in_both_orders::<f32>(case, case.scale.medium_shape(), 0.2, &|label, matrix| {
        case.agree_in(Layout::Contiguous, label, &|on| {
            let row_pointers = on.input(&*matrix.row_pointers()?)?;
            let (columns, values) = (
                on.input(&*matrix.columns()?)?,
                on.input(&*matrix.values()?)?,
            );
            let (row_pointers, columns, values) =
                (slice(&row_pointers), slice(&columns), slice(&values));
            densify(
                on,
                &Csr::new(matrix.shape(), row_pointers, columns, values)?,
                &sevens(),
            )
        })
    })
}

fn good_after_error(case: &Case) -> Verdict {
    let matrix = inputs::random_matrix::<f32>((5, 9), 0.3, case.seed);
    case.refuse("rows past the end", &|on| {
        densify(on, &matrix, &sevens().rows(2..6))
    })?;
    case.agree("after an error", &|on| densify(on, &matrix, &sevens()))
}

fn record<T: Element, I: Index>(on: &Trial, matrix: &Csr<'_, T, I>) -> Result<()> {
    on.array("row pointers", &*matrix.row_pointers()?)?;
    on.array("columns", &*matrix.columns()?)?;
    on.array("values", &*matrix.values()?)
}

fn sparsify<T: Element>(on: &Trial, dense: &Array2<T>, keep: Keep<T>) -> Result<()> {
    record(on, &on.device.sparsify::<i32, _>(&on.input(dense)?, keep)?)
}

fn sparsify_random<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    sparsify(
        on,
        &inputs::random_dense::<T>(shape, 0.1, seed),
        Keep::NonZero,
    )
}

/// Compares the rule for non-zeros, and each threshold that is not NaN.
fn sparsify_by_each<T: Element>(case: &Case, dense: &Array2<T>, thresholds: Vec<T>) -> Verdict {
    let numbers = thresholds
        .into_iter()
        .filter(|value| value.partial_cmp(value).is_some());
    (numbers.map(Keep::Above).chain([Keep::NonZero]))
        .try_for_each(|keep| case.agree(&format!("{keep:?}"), &|on| sparsify(on, dense, keep)))
}

fn sparsify_special<T: Element>(case: &Case) -> Verdict {
    let dense = generate::special::<T, _>(
        case.scale.pick((5, 19), (37, 67), (101, 263)),
        0.7,
        case.seed,
    );
    sparsify_by_each(case, &dense, generate::special_values())
}

fn sparsify_subnormals<T: Element>(case: &Case) -> Verdict {
    case.needs_subnormals()?;
    let dense = generate::subnormal::<T, _>(case.scale.medium_shape(), case.seed);
    sparsify_by_each(case, &dense, vec![T::default(), dense[[0, 0]]])
}

fn sparsify_lopsided<T: Element>(case: &Case) -> Verdict {
    for shape in lopsided_shapes(case) {
        for (density, layout) in [
            (0.0, Layout::Resident),
            (0.002, Layout::Padded),
            (1.0, Layout::Resident),
        ] {
            let dense = inputs::random_dense::<T>(shape, density, case.seed);
            let label = format!("shape {shape:?}, density {density}");
            case.agree_in(layout, &label, &|on| sparsify(on, &dense, Keep::NonZero))?;
        }
    }
    Ok(())
}

/// An uploaded matrix goes to dense, back, and to dense again without leaving the device.
fn round_trip<I: Index>(case: &Case) -> Verdict {
    let pattern = Pattern::unsorted(case.scale.medium_shape(), 0.3, case.seed);
    let matrix = pattern.with_random_values::<f32, I>(case.seed);
    case.agree(&format!("{matrix:?}"), &|on| {
        let resident = on.device.upload_csr(&matrix)?;
        let dense = on.device.densify(&resident, &DensifyOptions::default())?;
        let sorted = on.device.sparsify::<I, _>(&dense, Keep::NonZero)?;
        densify(on, &sorted, &sevens())?;
        record(on, &resident)?;
        record(on, &sorted)
    })
}
