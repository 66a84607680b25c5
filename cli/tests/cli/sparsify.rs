//! `isokern sparsify`

use isokern::cbf::{self, Header, WriteOptions};
use isokern::f16;
use isokern::ndarray::{Array2, array};
use serde_json::json;

use crate::{Folder, device_names};

/// Sparsifies `in.npy` and densifies the result to `out.npy`. Returns the number of entries.
fn round_trip(folder: &Folder, options: &[&str]) -> u64 {
    let result = folder.json(&[&["sparsify", "in.npy", "-o", "m.npz"], options].concat());
    folder.ok(&["densify", "m.npz", "-o", "out.npy"]);
    result["entries"].as_u64().unwrap()
}

#[test]
fn what_is_not_zero_is_kept_on_each_device_compressed_or_not() {
    let folder = Folder::new();
    let dense = array![[0, -3, 0], [0, 0, 0], [i64::MAX, 0, 1]];
    folder.save("in.npy", &dense);
    for device in device_names() {
        for options in [
            &["--device", device][..],
            &["--device", device, "--uncompressed"],
        ] {
            assert_eq!(round_trip(&folder, options), 3);
            assert_eq!(folder.load::<i64>("out.npy"), dense.view().into_dyn());
        }
    }
}

#[test]
fn a_threshold_on_integers_may_be_any_number_in_their_range() {
    let folder = Folder::new();
    folder.save("in.npy", &array![[-2i8, -1, 0], [1, 2, 3]]);
    for (above, entries) in [("2", 1), ("1.5", 2), ("-1.5", 5), ("1e2", 0)] {
        assert_eq!(
            round_trip(&folder, &["--above", above]),
            entries,
            "above {above}"
        );
    }
    for above in ["300", "-129", "nan"] {
        folder.fails(
            &["sparsify", "in.npy", "-o", "x.npz", "--above", above],
            "not a value of type i8",
        );
    }
}

#[test]
fn f16_widens_because_scipy_has_none() {
    let folder = Folder::new();
    folder.save("in.npy", &array![[f16::ZERO, f16::MAX]]);
    folder.fails(
        &["sparsify", "in.npy", "-o", "x.npz", "--above", "1e6"],
        "not a value of type f16",
    );
    round_trip(&folder, &[]);
    assert_eq!(
        folder.load::<f32>("out.npy"),
        array![[0.0, 65504.0]].into_dyn()
    );
}

#[test]
fn an_empty_array_keeps_its_shape() {
    let folder = Folder::new();
    folder.save("in.npy", &Array2::<f32>::zeros((0, 7)));
    assert_eq!(round_trip(&folder, &[]), 0);
    assert_eq!(folder.load::<f32>("out.npy").shape(), [0, 7]);
}

#[test]
fn an_array_that_is_not_a_matrix_is_refused() {
    let folder = Folder::new();
    folder.save("in.npy", &array![1, 2, 3]);
    folder.fails(
        &["sparsify", "in.npy", "-o", "m.npz"],
        "has shape [3], but must have 2 dimensions",
    );
}

pub fn save_as_eiger(folder: &Folder, name: &str, frame: &Array2<u32>) {
    let header = Header::from_contents("# Detector: Dectris Eiger 9M").unwrap();
    let options = WriteOptions::default().header(header);
    cbf::write(&isokern::cpu(), folder.path(name), frame, &options).unwrap();
}

#[test]
fn a_series_is_stored_above_its_background_without_gaps_and_comes_back_over_it() {
    let folder = Folder::new();
    save_as_eiger(&folder, "1.cbf", &array![[3, u32::MAX], [9, 2]]);
    save_as_eiger(&folder, "2.cbf", &array![[7, u32::MAX], [1, 2]]);
    folder.save("background.npy", &array![[4.0, 0.0], [2.0, 2.0]]);
    let result = folder.json(&[
        "sparsify",
        "1.cbf",
        "2.cbf",
        "--above",
        "background.npy",
        "-o",
        "m.npz",
    ]);
    assert_eq!(
        (&result["shape"], &result["max_valid"]),
        (&json!([2, 4]), &json!(u32::MAX - 1))
    );

    folder.ok(&[
        "densify",
        "m.npz",
        "--fill",
        "background.npy",
        "-o",
        "out.npy",
    ]);
    let expected = array![[[4, 0], [9, 2]], [[7, 0], [2, 2]]];
    assert_eq!(folder.load::<u32>("out.npy"), expected.into_dyn());
    folder.ok(&[
        "densify", "m.npz", "--frame", "2x2", "--rows", "1:2", "-o", "out.npy",
    ]);
    assert_eq!(
        folder.load::<u32>("out.npy"),
        array![[[7, 0], [0, 0]]].into_dyn()
    );

    let everything = folder.json(&["sparsify", "1.cbf", "--max-valid", "inf", "-o", "m.npz"]);
    assert_eq!(everything["entries"], 4);
    folder.fails(
        &["sparsify", "1.cbf", "background.npy", "-o", "x.npz"],
        "the first file holds u32",
    );
}
