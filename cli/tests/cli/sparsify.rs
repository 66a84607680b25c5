//! `isokern sparsify`

use isokern::f16;
use isokern::ndarray::{Array2, array};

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
