//! `isokern stack`

use std::fs;

use isokern::ndarray::array;

use crate::{Folder, device_names, sample};

const PILATUS: &str = "# Detector: PILATUS 6M";

fn two_frames() -> Folder {
    let folder = Folder::new();
    folder.cbf("a.cbf", &array![[i32::MAX, -2, 1]], PILATUS);
    folder.cbf("=b,.cbf", &array![[i32::MAX, -2, i32::MAX]], PILATUS);
    folder
}

#[test]
fn the_projections_and_the_table_leave_gaps_out_on_each_device() {
    let folder = two_frames();
    for device in device_names() {
        let outputs = ["--sum", "sum.npy", "--max", "max.npy", "--table", "t.csv"];
        let text = folder.ok(&[
            &["stack", "a.cbf", "=b,.cbf", "--device", device],
            &outputs[..],
        ]
        .concat());
        assert!(text.contains("valid range: 0 to inf"), "{text}");
        assert_eq!(
            folder.load::<i64>("sum.npy"),
            array![[(1 << 32) - 2, 0, 1 << 31]].into_dyn()
        );
        assert_eq!(
            folder.load::<i32>("max.npy"),
            array![[i32::MAX, -2, i32::MAX]].into_dyn()
        );
        assert_eq!(
            fs::read_to_string(folder.path("t.csv")).unwrap(),
            "file,count,sum,mean,std,min,max\n\
             a.cbf,2,2147483648,1073741824.0,1073741823.0,1,2147483647\n\
             \"./=b,.cbf\",2,4294967294,2147483647.0,0.0,2147483647,2147483647\n"
        );
    }
}

#[test]
fn bad_frames_are_named_and_fail_the_run_while_the_rest_finish() {
    let folder = two_frames();
    folder.cbf("tall.cbf", &array![[1], [2], [3]], PILATUS);
    folder.save("c.npy", &array![[-5, 7, 9]]);
    let arguments = [
        "stack", "gone.cbf", "a.cbf", "tall.cbf", "c.npy", "gone.npy", "--sum", "sum.npy",
    ];
    let output = folder.command(&arguments).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    for part in [
        "left out gone.cbf: ",
        "left out tall.cbf: ",
        "left out gone.npy: ",
        "3 of 5",
    ] {
        assert!(errors.contains(part), "{errors}");
    }
    assert_eq!(
        folder.load::<i64>("sum.npy"),
        array![[i32::MAX.into(), 7, 10]].into_dyn()
    );
    folder.fails(
        &["stack", "gone.cbf", "--sum", "none.npy"],
        "no frame could be read",
    );
}

#[test]
fn an_output_that_cannot_hold_its_values_does_not_cost_the_others() {
    let folder = two_frames();
    let arguments = ["stack", "a.cbf", "--max", "max.png", "--sum", "sum.npy"];
    assert!(
        !folder
            .command(&arguments)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(folder.names(), ["=b,.cbf", "a.cbf", "sum.npy"]);
}

#[test]
fn the_default_range_of_a_real_pilatus_can_be_overridden() {
    let Some(path) = sample("cbf/dls_i19_lcyst_0001.cbf") else {
        return;
    };
    let sum = |range: &[&str]| {
        Folder::new().json(&[&["stack", &path], range].concat())["table"][0]["sum"].clone()
    };
    assert_eq!(sum(&[]), 55192);
    assert_eq!(sum(&["--min-valid", "-inf"]), -142_707);
}
