//! `isokern stats`

use isokern::ndarray::{Array2, array};
use serde_json::json;

use crate::{Folder, device_names, sample};

#[test]
fn the_mask_and_the_range_select_what_counts_on_each_device() {
    let folder = Folder::new();
    folder.save("frame.npy", &array![[2, -1, 4], [900, 3, 3]]);
    folder.save("mask.npy", &array![[0.5, 1.0, 1.0], [1.0, 0.0, 0.0]]);
    let options = [
        "--include",
        "mask.npy",
        "--min-valid",
        "-0.5",
        "--max-valid",
        "899",
    ];
    for device in device_names() {
        assert_eq!(
            folder.json(&[&["stats", "frame.npy", "--device", device], &options[..]].concat()),
            json!({
                "shape": [2, 3], "dtype": "i32", "min_valid": -0.5, "max_valid": 899,
                "count": 2, "sum": 6, "mean": 3.0, "std": 1.0,
                "min": 2, "max": 4, "argmin": [0, 0], "argmax": [0, 2],
            })
        );
    }
    let text = folder.ok(&["stats", "frame.npy"]);
    assert!(
        text.contains("-inf to inf") && text.contains("900 at [1, 0]"),
        "{text}"
    );
}

#[test]
fn large_integers_stay_exact() {
    let folder = Folder::new();
    folder.save("in.npy", &array![u64::MAX, u64::MAX - 1, u64::MAX]);
    let text = folder.ok(&[
        "stats",
        "in.npy",
        "--json",
        "--min-valid",
        "18446744073709551615",
    ]);
    assert!(text.contains(r#""sum":36893488147419103230,"#), "{text}");
    assert!(text.contains(r#""min":18446744073709551615,"#), "{text}");
}

#[test]
fn infinities_are_text_and_what_has_no_value_is_null() {
    let folder = Folder::new();
    folder.save("inf.npy", &array![f32::NAN, 1.0, f32::INFINITY]);
    let report = folder.json(&["stats", "inf.npy"]);
    assert_eq!(
        (&report["count"], &report["max"]),
        (&json!(2), &json!("inf"))
    );

    folder.save("empty.npy", &Array2::<u8>::zeros((0, 7)));
    let report = folder.json(&["stats", "empty.npy", "--histogram"]);
    assert_eq!(
        (&report["count"], &report["histogram"]),
        (&json!(0), &json!([]))
    );
    assert!(
        ["mean", "std", "min", "argmax", "mode"]
            .iter()
            .all(|key| report[key].is_null())
    );
}

#[test]
fn the_histogram_has_the_elements_that_count() {
    let folder = Folder::new();
    folder.save("in.npy", &array![7i16, -300, 7, 9, 9, 9, -300, 100]);
    folder.save("mask.npy", &array![1u8, 1, 1, 0, 0, 1, 1, 1]);
    let report = folder.json(&[
        "stats",
        "in.npy",
        "--histogram",
        "--include",
        "mask.npy",
        "--max-valid",
        "99",
    ]);
    let bins =
        [(-300, 2), (7, 2), (9, 1)].map(|(value, count)| json!({"value": value, "count": count}));
    assert_eq!(
        (&report["mode"], &report["histogram"]),
        (&bins[0], &json!(bins))
    );
}

#[test]
fn a_histogram_of_signed_bytes_starts_at_the_least() {
    let folder = Folder::new();
    folder.save("in.npy", &array![127i8, -128, -1, 127]);
    let bins = [(-128, 1), (-1, 1), (127, 2)]
        .map(|(value, count)| json!({"value": value, "count": count}));
    let report = folder.json(&["stats", "in.npy", "--histogram"]);
    assert_eq!(report["histogram"], json!(bins));
}

#[test]
fn quantiles_and_bins_are_of_the_elements_that_count() {
    let folder = Folder::new();
    folder.save("in.npy", &array![-1, 1, 2, 3, 10]);
    let options = ["--min-valid", "0", "--quantiles", "0,0.5", "--bins", "3"];
    for device in device_names() {
        let report =
            folder.json(&[&["stats", "in.npy", "--device", device], &options[..]].concat());
        assert_eq!(
            report["quantiles"],
            json!([{"q": 0.0, "value": 1.0}, {"q": 0.5, "value": 2.5}])
        );
        let bins = [(1.0, 3), (4.0, 0), (7.0, 1)]
            .map(|(low, count)| json!({"low": low, "high": low + 3.0, "count": count}));
        assert_eq!(report["histogram"], json!(bins));
    }
    let text = folder.ok(&[&["stats", "in.npy", "--range", "-3,3"], &options[..]].concat());
    assert!(
        text.contains("q = 0.5      2.5") && text.contains("1.00          3.00  3"),
        "{text}"
    );
}

#[test]
fn a_statistic_along_axes_goes_to_a_file() {
    let folder = Folder::new();
    folder.save("in.npy", &array![[1, -1], [3, 5], [8, 7]]);
    let written = |options: &[&str]| {
        folder.ok(&[
            &["stats", "in.npy", "--min-valid", "0", "-o", "out.npy"],
            options,
        ]
        .concat());
        folder.load::<f64>("out.npy")
    };
    assert_eq!(written(&["--axis", "0"]), array![4.0, 6.0].into_dyn());
    assert_eq!(
        written(&["--axis", "-1", "--statistic", "std"]),
        array![0.0, 1.0, 0.5].into_dyn()
    );
    assert_eq!(
        written(&["--axis", "0", "--quantiles", "0.5,1"]),
        array![[3.0, 6.0], [8.0, 7.0]].into_dyn()
    );
}

#[test]
fn each_label_has_a_row() {
    let folder = Folder::new();
    folder.save("in.npy", &array![1u8, 2, 3, 4]);
    folder.save("labels.npy", &array![2i64, 0, 2, -1]);
    let arguments = ["stats", "in.npy", "--labels", "labels.npy"];
    let rows = &folder.json(&arguments)["labels"];
    assert!(rows[1]["count"] == 0 && rows[1]["min"].is_null());
    assert_eq!(
        rows[2],
        json!({"label": 2, "count": 2, "sum": 4, "mean": 2.0, "std": 1.0, "min": 1, "max": 3})
    );
    assert!(
        folder
            .ok(&arguments)
            .starts_with("label  count  sum  mean   std   min   max\n")
    );
    folder.ok(&[&arguments[..], &["-o", "out.npy", "--statistic", "count"]].concat());
    assert_eq!(folder.load::<u64>("out.npy"), array![1, 0, 2].into_dyn());
}

#[test]
fn bad_options_name_their_cause() {
    let folder = Folder::new();
    folder.save("in.npy", &array![[1.0f32, 2.0]]);
    folder.save("mask.npy", &array![[1u8], [1]]);
    for (options, cause) in [
        (
            &["--include", "mask.npy"][..],
            "mask has shape [2, 1], but shape [1, 2]",
        ),
        (
            &["--min-valid", "5", "--max-valid", "4"],
            "range from 5 to 4",
        ),
        (&["--min-valid", "nan"], "range from NaN"),
        (&["--max-valid", "high"], "is not a number"),
        (&["--histogram"], "the elements are f32: give --bins"),
        (&["--quantiles", "0.5,-0.1"], "from 0 to 1, not -0.1"),
        (&["--bins", "0"], "bins, not 0"),
        (&["--bins", "3", "--range", "2,2"], "from 2.0 to 2.0"),
        (&["--axis", "1,-1", "-o", "out.npy"], "axis -1 is repeated"),
        (&["--axis", "0"], "--output"),
        (&["--labels", "mask.npy"], "the labels have shape [2, 1]"),
        (&["--labels", "in.npy"], "labels are integers, not f32"),
    ] {
        folder.fails(&[&["stats", "in.npy"], options].concat(), cause);
    }
}

#[test]
fn only_a_pilatus_or_eiger_frame_drops_negative_pixels_by_default() {
    let (Some(pilatus), Some(bruker)) = (
        sample("cbf/dls_i19_lcyst_0001.cbf"),
        sample("cbf/bruker_photon_2022_omega.cbf"),
    ) else {
        return;
    };
    let folder = Folder::new();
    for device in device_names() {
        let report = folder.json(&["stats", &pilatus, "--device", device]);
        assert_eq!(
            (&report["min_valid"], &report["sum"]),
            (&json!(0), &json!(55192))
        );
    }
    assert_eq!(
        folder.json(&["stats", &pilatus, "--min-valid", "-inf"])["count"],
        1679 * 1475
    );
    assert_eq!(folder.json(&["stats", &bruker])["count"], 1024 * 1536);
}
