//! `isokern stack`

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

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

#[test]
fn moments_follow_the_mask_on_each_device() {
    let folder = Folder::new();
    folder.cbf("a.cbf", &array![[1, -1, 7]], PILATUS);
    folder.cbf("b.cbf", &array![[5, 2, 7]], PILATUS);
    folder.save("mask.npy", &array![[1_u8, 1, 0]]);
    for device in device_names() {
        let arguments = "stack a.cbf b.cbf --include mask.npy --count n.npy --min min.npy --mean mean.npy --std std.npy --device";
        folder.ok(&Vec::from_iter(arguments.split(' ').chain([device])));
        assert_eq!(folder.load::<u64>("n.npy"), array![[2, 1, 0]].into_dyn());
        assert_eq!(
            folder.load::<i32>("min.npy"),
            array![[1, 2, i32::MAX]].into_dyn()
        );
        assert_eq!(folder.load::<f64>("mean.npy").to_string(), "[[3, 2, NaN]]");
        assert_eq!(folder.load::<f64>("std.npy").to_string(), "[[2, 0, NaN]]");
    }
}

#[test]
fn a_folder_gives_its_frames_in_the_order_of_their_numbers() {
    let folder = Folder::new();
    for number in [10, 9, 100] {
        folder.cbf(&format!("scan_{number}.cbf"), &array![[number]], PILATUS);
    }
    folder.save("mask.npy", &array![[1_u8]]);
    let report = folder.json(&["stack", "."]);
    let sums: Vec<_> = report["table"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["sum"].clone())
        .collect();
    assert_eq!(sums, [9, 10, 100]);
    fs::create_dir(folder.path("empty")).unwrap();
    folder.fails(&["stack", "empty"], "empty: the folder has no CBF");
}

#[test]
fn a_list_names_the_frames_and_never_an_output() {
    let folder = two_frames();
    folder.save("c.npy", &array![[1, 2, 3]]);
    fs::write(folder.path("list.txt"), "a.cbf\r\n\nc.npy").unwrap();
    assert_eq!(folder.json(&["stack", "--list", "list.txt"])["frames"], 2);
    folder.fails(
        &["stack", "--list", "list.txt", "--sum", "c.npy"],
        "both an input and an output",
    );
    folder.fails(&["stack", "--list", "c.npy"], "not text");
}

#[test]
fn a_row_is_printed_before_the_next_path_arrives() {
    let folder = two_frames();
    let mut command = folder.command(&["stack", "-"]);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut paths, mut rows) = (
        child.stdin.take().unwrap(),
        BufReader::new(child.stdout.take().unwrap()).lines(),
    );
    for _ in 0..3 {
        writeln!(paths, "a.cbf").unwrap();
        assert!(rows.any(|row| row.unwrap().starts_with("a.cbf,2,")));
    }
    drop(paths);
    assert!(rows.any(|row| row.unwrap().starts_with("frames: 3,")));
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_maximum_of_a_pilatus_still_has_its_gaps_when_read_again() {
    let folder = two_frames();
    folder.ok(&["stack", "a.cbf", "--max", "max.tif"]);
    assert_eq!(folder.json(&["stack", "max.tif"])["table"][0]["count"], 2);
}

#[test]
fn a_mask_of_the_wrong_shape_ends_the_run_with_its_own_message() {
    let folder = two_frames();
    folder.save("mask.npy", &array![[1_u8, 1]]);
    let arguments = ["stack", "a.cbf", "=b,.cbf", "--include", "mask.npy"];
    let output = folder.command(&arguments).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(errors.lines().count(), 1, "{errors}");
    assert!(errors.contains("include mask has shape [1, 2]"), "{errors}");
}
