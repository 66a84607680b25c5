//! Pins the reference of `csr` to known answers.

use std::fs::File;
use std::path::Path;

use isokern_core::csr::{AnyCsr, Csr, DensifyOptions, Index, Keep, SparsifyOptions};
use isokern_core::{AsInput, Element, Result, f16, with_element};
use ndarray::{Array2, array};
use npyz::{Deserialize, NpyFile};
use serde_json::{Value, from_value};
use zip::ZipArchive;

use crate::known::{element, hex, invalid, json, reference, samples, sha256, vectors};

fn dense<T: Element, I: Index>(matrix: Result<Csr<'_, T, I>>) -> Array2<T> {
    let dense = reference().densify(&matrix.unwrap(), &DensifyOptions::default());
    dense.unwrap().into_array().unwrap()
}

fn sparse<T: Element>(dense: &Array2<T>, keep: Keep<T>) -> (Vec<i32>, Vec<i32>, Vec<T>) {
    reference()
        .sparsify(dense, keep)
        .unwrap()
        .into_vecs()
        .unwrap()
}

#[test]
fn rows_may_have_any_width_and_a_matrix_may_have_none() {
    let small = dense(Csr::new((2, 5), &[0, 0, 1], &[3], &[9]));
    assert_eq!(small, array![[0, 0, 0, 0, 0], [0, 0, 0, 9, 0]]);
    let wide = dense(Csr::new((3, 200_000), &[0, 0, 0, 1], &[199_999], &[9]));
    assert_eq!((wide[[2, 199_999]], wide.sum()), (9, 9));
    assert_eq!(dense(Csr::<f32>::new((0, 7), &[0], &[], &[])).dim(), (0, 7));
}

#[test]
fn duplicates_add_in_storage_order_and_in_their_own_type() {
    fn sum<T: Element>(values: &[T]) -> T {
        let pointers = [0, values.len() as i32];
        dense(Csr::new((1, 1), &pointers, vec![0; values.len()], values))[[0, 0]]
    }
    assert_eq!(sum(&[1, 2]), 3);
    assert_eq!(sum(&[i8::MAX, 1]), i8::MIN);
    assert_eq!(
        (sum(&[1e8f32, 1.0, -1e8]), sum(&[1e8f32, -1e8, 1.0])),
        (0.0, 1.0)
    );
    assert_eq!(sum(&[2048.0, 1.0, 1.0].map(f16::from_f32)).to_f32(), 2048.0);
    assert!(sum(&[-0.0f64]).is_sign_positive());
}

#[test]
fn the_fill_value_goes_only_where_nothing_is_stored() {
    let sevens = DensifyOptions::default().fill(7);
    let densify = |matrix: Result<Csr<i32>>| reference().densify(&matrix?, &sevens)?.to_vec();
    assert_eq!(
        densify(Csr::new((3, 4), &[0; 4], &[], &[])).unwrap(),
        [7; 12]
    );
    assert_eq!(
        densify(Csr::new((1, 3), &[0, 2], &[2, 0], &[1, 0])).unwrap(),
        [0, 7, 1]
    );
}

#[test]
fn slices_of_longer_arrays_are_borrowed_and_act_as_their_copies() {
    let (pointers, columns, values) = ([9u64, 0, 1, 2, 9], [9u64, 1, 0, 9], [9, 4, 5, 9]);
    let matrix = Csr::new((2, 2), &pointers[1..4], &columns[1..3], &values[1..3]).unwrap();
    assert_eq!(matrix.values().unwrap().as_ptr(), values[1..].as_ptr());
    assert_eq!(dense(Ok(matrix)), array![[0, 4], [5, 0]]);
}

#[test]
fn sparsify_keeps_nan_unless_it_has_a_threshold() {
    let cells = array![[f32::NAN, -0.0, 1.0], [0.0, -2.0, 0.0]];
    let (pointers, columns, values) = sparse(&cells, Keep::NonZero);
    assert_eq!((pointers, columns), (vec![0, 2, 3], vec![0, 2, 1]));
    assert!(values[0].is_nan());
    assert_eq!(
        sparse(&cells, Keep::Above(1.0)),
        (vec![0; 3], vec![], vec![])
    );
    assert_eq!(sparse(&cells, Keep::Above(-2.0)).1, [1, 2, 0, 2]);
}

/// Backends trust this flag, and the reference does not look at it.
#[test]
fn a_matrix_is_sorted_exactly_if_each_row_strictly_rises() {
    for code in 0..3i32.pow(4) {
        let columns = [1, 3, 9, 27].map(|place| code / place % 3);
        for (a, b) in (0..=4).flat_map(|a| (a..=4).map(move |b| (a, b))) {
            let rows = [&columns[..a], &columns[a..b], &columns[b..]];
            let rises = rows
                .iter()
                .all(|row| row.is_sorted_by(|left, right| left < right));
            let matrix = Csr::new((3, 3), vec![0, a as i32, b as i32, 4], &columns, &[0; 4]);
            assert_eq!(matrix.unwrap().is_sorted(), rises, "{rows:?}");
        }
    }
}

#[test]
fn a_bad_structure_is_refused_with_its_numbers() {
    for (pointers, columns, message) in [
        (
            &[0, 1, 2][..],
            &[0, 2][..],
            "row 1 has column 2, but the matrix has 2 columns",
        ),
        (
            &[0, 0, 2],
            &[-1, 0],
            "row 1 has column -1, but the matrix has 2 columns",
        ),
        (
            &[0, 2],
            &[0, 1],
            "a matrix of 2 rows needs 3 row pointers, but there are 2",
        ),
        (
            &[],
            &[0, 1],
            "a matrix of 2 rows needs 3 row pointers, but there are 0",
        ),
        (&[1, 1, 2], &[0, 1], "the row pointers start at 1, not at 0"),
        (
            &[0, 3, 2],
            &[0, 1],
            "the row pointers fall from 3 to 2 at row 1",
        ),
        (
            &[0, 1, 1],
            &[0, 1],
            "the row pointers end at 1, but there are 2 entries",
        ),
        (&[0, 1, 1], &[0], "there are 1 column indices, but 2 values"),
    ] {
        assert_eq!(
            invalid(Csr::new((2, 2), pointers, columns, &[1, 2])),
            message
        );
    }
}

#[test]
fn a_bad_column_is_found_anywhere_in_a_long_row() {
    const LEN: usize = 70_000;
    for entry in [0, 1, 65_535, 65_536, 65_537, LEN - 1] {
        let mut columns = vec![0; LEN];
        columns[entry] = u64::MAX;
        let matrix = Csr::new((1, 5), &[0, LEN as u64], columns, vec![0u8; LEN]);
        assert_eq!(
            invalid(matrix),
            "row 0 has column 18446744073709551615, but the matrix has 5 columns"
        );
    }
}

#[test]
fn bad_calls_are_refused_with_their_numbers() {
    let (device, options) = (reference(), DensifyOptions::default());
    let matrix = Csr::new((2, 3), &[0, 0, 1], &[1], &[1u8]).unwrap();
    assert_eq!(
        invalid(device.densify_into(&matrix, &options, &mut Array2::zeros((3, 2)))),
        "the output has shape [3, 2], but shape [2, 3] is needed"
    );
    assert_eq!(
        invalid(device.densify(&matrix, &options.rows(1..3))),
        "cannot take rows 1..3 of a matrix with 2 rows"
    );
    assert_eq!(
        invalid(device.sparsify::<i32, _>(&array![[1.0]], Keep::Above(f64::NAN))),
        "the threshold is NaN, but must be a number"
    );
    assert_eq!(
        invalid(device.sparsify::<i32, _>(&Array2::<u8>::zeros((0, 1 << 31)), Keep::NonZero)),
        "2147483648 columns are too many for i32 indices: use 64-bit ones"
    );
}

#[test]
fn scipy_gives_the_same_bits_both_ways() {
    fn check<T: Element>(vector: &Value) {
        let digits = vector["matrix"]["values"].as_str().unwrap();
        let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
        let bytes = Vec::from_iter((0..digits.len()).step_by(2).map(byte));
        let indices = |key: &str| from_value::<Vec<i32>>(vector["matrix"][key].clone()).unwrap();
        let shape = from_value(vector["shape"].clone()).unwrap();
        let values = bytemuck::pod_collect_to_vec::<u8, T>(&bytes);

        let cells = dense(Csr::new(
            shape,
            indices("row_pointers"),
            indices("columns"),
            values,
        ));
        assert_eq!(
            hex(cells.as_slice().unwrap()),
            vector["dense"],
            "{}",
            T::TYPE
        );
        let (pointers, columns, values) = sparse(&cells, Keep::NonZero);
        let arrays = serde_json::json!({ "row_pointers": pointers, "columns": columns, "values": hex(&values) });
        assert_eq!(arrays, vector["sparsified"], "{}", T::TYPE);
    }
    let vectors = vectors("csr")["vectors"].as_array().unwrap().clone();
    assert_eq!(vectors.len(), 10);
    for vector in &vectors {
        with_element!(element(&vector["type"]), T => check::<T>(vector));
    }
}

#[test]
fn the_samples_give_scipys_hashes() {
    fn member<T: Deserialize>(file: &Path, key: &str) -> Vec<T> {
        let mut archive = ZipArchive::new(File::open(file).unwrap()).unwrap();
        let member = archive.by_name(&format!("{key}.npy")).unwrap();
        NpyFile::new(member).unwrap().into_vec().unwrap()
    }
    let Some(folder) = samples().map(|samples| samples.join("sparse")) else {
        return;
    };
    for sample in json(&folder.join("expected.json")).as_array().unwrap() {
        let file = folder.join(sample["file"].as_str().unwrap());
        let shape = from_value(sample["shape"].clone()).unwrap();
        let (pointers, columns) = (member::<i32>(&file, "indptr"), member(&file, "indices"));
        let hash = with_element!(element(&sample["dtype"]), T in [I32, F32, F64] => {
            let cells = dense(Csr::new(shape, pointers, columns, member::<T>(&file, "data")));
            sha256(cells.as_slice().unwrap())
        }, else panic!("{sample} has a new type"));
        assert_eq!(hash, sample["sha256"], "{file:?}");
    }
}

#[test]
fn a_batch_is_a_row_for_each_frame_above_its_background_and_without_gaps() {
    let frames = array![[[3u16, 65535], [9, 0]], [[4, 65535], [2, 0]]];
    let background = array![[3.5, 0.0], [8.9, -0.5]];
    let options = SparsifyOptions::default()
        .above(&background)
        .max_valid(65534);
    let matrix: Csr<u16> = reference().sparsify(&frames, options).unwrap();
    assert_eq!(matrix.shape(), (2, 4));
    let (pointers, columns, values) = matrix.into_vecs().unwrap();
    assert_eq!([&pointers[..], &columns], [&[0, 2, 4][..], &[2, 3, 0, 3]]);
    assert_eq!(values, [9, 0, 4, 0]);

    let matrix = Csr::new((2, 4), pointers, columns, values).unwrap();
    let dense = reference().densify_over(&matrix, &array![[3.0, 1.0], [2.0, 7.0]], None);
    let expected = array![[[3, 1], [9, 0]], [[4, 1], [2, 0]]];
    assert_eq!(dense.unwrap().into_array().unwrap(), expected.into_dyn());
}

#[test]
fn thresholds_of_another_type_are_compared_exactly() {
    let (counts, limit) = (array![[16_777_217, 16_777_216, 5]], 16_777_216f32);
    let above = array![[limit, limit, f32::NAN]];
    let matrix: Csr<i32> = reference()
        .sparsify(&counts, SparsifyOptions::default().above(&above))
        .unwrap();
    assert_eq!(*matrix.values().unwrap(), [16_777_217]);
}

#[test]
fn a_threshold_or_a_fill_that_does_not_suit_is_named() {
    let (device, wrong) = (reference(), Array2::<f32>::from_elem((3, 2), 255.5));
    let sparse = device.sparsify::<i32, _>(
        &Array2::<u8>::zeros((2, 3)),
        SparsifyOptions::default().above(&wrong),
    );
    assert_eq!(
        invalid(sparse),
        "the threshold has shape [3, 2], but shape [2, 3] is needed"
    );
    let empty = |width| Csr::<u8>::new((1, width), vec![0, 0], vec![], vec![]).unwrap();
    assert!(
        invalid(device.densify_over(&empty(5), &wrong, None))
            .starts_with("the fill has shape [3, 2],")
    );
    let too_large = invalid(device.densify_over(&empty(6), &wrong, None));
    assert!(
        too_large.starts_with("the fill's element [0, 0] is 255.5,")
            && too_large.ends_with("which u8 cannot hold"),
        "{too_large}"
    );
}

fn dense_rows(matrix: &AnyCsr<'_>, rows: std::ops::Range<usize>) -> Result<Vec<u8>> {
    let made = reference().densify_any(matrix, None, Some(rows), None)?;
    made.unwrap().into_typed::<u8, ndarray::Ix2>()?.to_vec()
}

#[test]
fn an_unchecked_matrix_is_checked_in_the_rows_that_are_read() {
    let (pointers, columns, values) = ([0, 1, 2, 3, 9, 4], [0, 7, 1, 0], [1u8, 2, 3, 4]);
    let matrix = AnyCsr::new(
        (5, 2),
        pointers.source().into(),
        columns.source().into(),
        values.source().into(),
    );
    assert_eq!(dense_rows(&matrix, 2..3).unwrap(), [0, 3]);
    for (rows, message) in [
        (1..3, "row 1 has column 7, but the matrix has 2 columns"),
        (3..4, "rows 3..4 have entries 3..9, but there are 4 entries"),
        (2..5, "the row pointers fall from 9 to 4 at row 4"),
    ] {
        assert_eq!(invalid(dense_rows(&matrix, rows)), message);
    }
}

#[test]
fn any_number_of_true_entries_is_true() {
    let (pointers, mut columns, mut values) = ([0, 258], [1; 258], [1u8; 258]);
    (columns[100], columns[200], values[200]) = (0, 2, 0);
    let matrix = AnyCsr::new(
        (1, 3),
        pointers.source().into(),
        columns.source().into(),
        values.source().into(),
    );
    assert_eq!(dense_rows(&matrix, 0..1).unwrap(), [1, 0, 0]);
    assert_eq!(dense_rows(&matrix.boolean(true), 0..1).unwrap(), [1, 1, 0]);
}
