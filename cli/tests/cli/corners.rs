//! `isokern corners`

use image::{Rgb, RgbImage};
use isokern::ndarray::{Array2, Array3, s};
use serde_json::{Value, json};

use crate::{Folder, device_names, sample, sample_json};

/// A white square on black, 24 pixels wide with its corners at 6 and 17.
fn square() -> Array2<u8> {
    let mut image = Array2::zeros((24, 24));
    image.slice_mut(s![6..18, 6..18]).fill(255);
    image
}

const CORNERS: [[u64; 2]; 4] = [[17, 17], [6, 17], [17, 6], [6, 6]];

fn points(found: &Value) -> Vec<[u64; 2]> {
    let point = |corner: &Value| ["x", "y"].map(|axis| corner[axis].as_u64().unwrap());
    found.as_array().unwrap().iter().map(point).collect()
}

#[test]
fn prints_csv_or_json_strongest_first() {
    let folder = Folder::new();
    folder.save("a.npy", &square().mapv(|grey| f32::from(grey / 255)));
    let arguments = [
        "corners",
        "a.npy",
        "--max",
        "2",
        "--block",
        "2",
        "--gradient",
        "1",
        "--min-distance",
        "11",
    ];
    assert_eq!(folder.ok(&arguments), "x,y,score\n18,18,0.25\n6,18,0.25\n");
    assert_eq!(
        folder.json(&arguments)[0],
        json!({"x": 18, "y": 18, "score": 0.25})
    );
}

#[test]
fn reads_colour_sixteen_bit_and_other_types() {
    let (folder, square) = (Folder::new(), square());
    let grey = |x: u32, y: u32| square[[y as usize, x as usize]];
    let colour = RgbImage::from_fn(24, 24, |x, y| Rgb([0, grey(x, y), 90]));
    let deep =
        image::ImageBuffer::from_fn(24, 24, |x, y| image::Luma([u16::from(grey(x, y) / 255)]));
    colour.save(folder.path("colour.png")).unwrap();
    deep.save(folder.path("deep.png")).unwrap();
    folder.save("signed.npy", &square.mapv(|grey| -i32::from(grey)));
    folder.save("double.npy", &square.mapv(f64::from));
    for name in ["colour.png", "deep.png", "signed.npy", "double.npy"] {
        assert_eq!(points(&folder.json(&["corners", name])), CORNERS, "{name}");
    }
}

#[test]
fn a_mask_keeps_its_non_zero_part() {
    let folder = Folder::new();
    folder.save("a.npy", &square());
    folder.save(
        "mask.npy",
        &Array2::from_shape_fn((24, 24), |(y, _)| i32::from(y < 12) * 256),
    );
    assert_eq!(
        points(&folder.json(&["corners", "a.npy", "--mask", "mask.npy"])),
        CORNERS[2..]
    );
}

#[test]
fn subpixel_positions_lie_between_the_pixels() {
    let folder = Folder::new();
    folder.save("a.npy", &square());
    let found = folder.json(&["corners", "a.npy", "--subpixel"]);
    assert!(
        (found[0]["x"].as_f64().unwrap() - 17.5).abs() < 0.15,
        "{found}"
    );
}

#[test]
fn draws_a_ring_around_each_corner() {
    let folder = Folder::new();
    folder.save("a.npy", &square());
    folder.ok(&["corners", "a.npy", "--max", "1", "--draw", "marked.png"]);
    let picture = image::open(folder.path("marked.png")).unwrap().into_rgb8();
    let colours = [(21, 17), (17, 17), (2, 6)].map(|at| picture[at].0);
    assert_eq!(colours, [[255, 32, 32], [255; 3], [0; 3]]);
}

#[test]
fn bad_arguments_name_their_cause() {
    let folder = Folder::new();
    folder.save("a.npy", &square());
    folder.save("small.npy", &square().slice(s![1.., ..]));
    for (option, value, cause) in [
        ("--quality", "0", "the quality is 0"),
        ("--min-distance", "-2", "the minimum distance is -2"),
        ("--block", "0", "the block is 0"),
        ("--gradient", "4", "choose 1, 3, 5, 7 or scharr"),
        ("--mask", "small.npy", "the mask has shape [23, 24]"),
    ] {
        folder.fails(
            &["corners", "a.npy", option, value, "--draw", "marked.png"],
            cause,
        );
    }
}

#[test]
fn every_device_finds_opencvs_sets_in_the_samples() {
    let Some(answers) = sample_json("corners/opencv.json") else {
        return;
    };
    let folder = Folder::new();
    for device in device_names() {
        for answer in answers.as_array().unwrap() {
            let image = sample(&format!("images/{}", answer["image"].as_str().unwrap())).unwrap();
            let [max, quality, distance, block, gradient] = [
                "max_corners",
                "quality",
                "min_distance",
                "block",
                "gradient",
            ]
            .map(|key| answer[key].to_string());
            let mut arguments = vec!["corners", &image, "--device", device, "--max", &max];
            arguments.extend(["--quality", &quality, "--min-distance", &distance]);
            arguments.extend(["--block", &block, "--gradient", &gradient]);
            arguments.extend((answer["harris"] == true).then_some("--harris"));
            let mut found = points(&folder.json(&arguments));
            let mut expected: Vec<[u64; 2]> = serde_json::from_value(answer["xy"].clone()).unwrap();
            found.sort_unstable();
            expected.sort_unstable();
            assert_eq!(found, expected, "{arguments:?}");
        }
    }
}

#[test]
fn several_files_and_stacks_label_each_point() {
    let folder = Folder::new();
    let mut stack = Array3::zeros((2, 24, 24));
    stack.slice_mut(s![1, .., ..]).assign(&square());
    folder.save("a,1.npy", &square());
    folder.save("b.npy", &stack);
    let arguments = ["corners", "a,1.npy", "b.npy", "--max", "1"];
    let text = folder.ok(&arguments);
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.rsplit_once(',').unwrap().0)
        .collect();
    assert_eq!(
        lines,
        ["file,frame,x,y", "\"a,1.npy\",0,17,17", "b.npy,1,17,17"]
    );
    let last = &folder.json(&arguments)[1];
    assert_eq!(
        (&last["file"], &last["frame"]),
        (&json!("b.npy"), &json!(1))
    );
    folder.fails(&["corners", "b.npy", "missing.png"], "missing.png");
    folder.fails(&["corners", "b.npy", "--draw", "x.png"], "one image");
}

#[test]
fn an_array_in_colour_must_say_so() {
    let (folder, square) = (Folder::new(), square());
    folder.save(
        "a.npy",
        &Array3::from_shape_fn((24, 24, 3), |(y, x, _)| square[[y, x]]),
    );
    folder.fails(&["corners", "a.npy"], "`color`");
    assert_eq!(
        points(&folder.json(&["corners", "a.npy", "--color", "bgr"])),
        CORNERS
    );
}

#[test]
fn cells_are_topped_up_around_existing_points() {
    let folder = Folder::new();
    folder.save("a.npy", &square());
    let first = folder.ok(&["corners", "a.npy", "--max", "1"]);
    std::fs::write(folder.path("tracked.csv"), first).unwrap();
    let arguments = [
        "corners",
        "a.npy",
        "--cells",
        "2x1",
        "--per-cell",
        "1",
        "--existing",
        "tracked.csv",
    ];
    assert_eq!(points(&folder.json(&arguments)), [[17, 6]]);
    folder.fails(&["corners", "a.npy", "--cells", "0x3"], "0 × 3 cells");
}

#[test]
fn counts_of_any_size_have_the_same_corners() {
    let folder = Folder::new();
    folder.save("a.npy", &square().mapv(|grey| i32::from(grey) << 23));
    assert_eq!(points(&folder.json(&["corners", "a.npy"])), CORNERS);
}

#[test]
fn peaks_follow_a_background_and_ignore_the_files_gaps() {
    let folder = Folder::new();
    let mut frame = Array2::<u32>::from_elem((5, 9), 3);
    (frame[[2, 2]], frame[[2, 3]], frame[[2, 6]]) = (20, u32::MAX, 30);
    crate::sparsify::save_as_eiger(&folder, "a.cbf", &frame);
    folder.save(
        "above.npy",
        &Array2::from_shape_fn((5, 9), |(_, x)| 5.0 * x as f32 + 3.0),
    );
    for device in device_names() {
        let found = folder.ok(&["peaks", "a.cbf", "--above", "above.npy", "--device", device]);
        assert_eq!(found, "x,y,score\n2,2,20\n");
    }
    assert_eq!(
        points(&folder.json(&["peaks", "a.cbf", "--above", "5"])),
        [[6, 2], [2, 2]]
    );
    folder.fails(&["peaks", "a.cbf", "--above", "fiv"], "not a number");
}

#[test]
fn the_corners_of_gaps_are_left_out() {
    let (folder, mut frame) = (Folder::new(), Array2::from_elem((24, 48), 1000));
    frame.slice_mut(s![6..18, 6..18]).fill(1255);
    frame.slice_mut(s![6..18, 30..42]).fill(-1);
    folder.cbf("a.cbf", &frame, "# Detector: PILATUS 6M");
    let sorted = |arguments: &[&str]| {
        let mut found = points(&folder.json(arguments));
        found.sort_unstable();
        found
    };
    assert_eq!(
        sorted(&["corners", "a.cbf"]),
        [[6, 6], [6, 17], [17, 6], [17, 17]]
    );

    let top = Array2::from_shape_fn((24, 48), |(y, _)| u8::from(y < 12));
    folder.save("top.npy", &top);
    assert_eq!(
        sorted(&["corners", "a.cbf", "--mask", "top.npy"]),
        [[6, 6], [17, 6]]
    );

    // Where a gap cuts the square's edges, they seem to end in corners.
    frame.slice_mut(s![12.., ..]).fill(-1);
    folder.cbf("cut.cbf", &frame, "# Detector: PILATUS 6M");
    assert_eq!(
        sorted(&["corners", "cut.cbf", "--min-distance", "1"]),
        [[6, 6], [17, 6]]
    );
}
