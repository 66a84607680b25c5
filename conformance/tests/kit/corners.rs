//! Pins the reference of `corners`, and the steps that core does for every backend, to known answers.

mod frames;

use std::path::Path;

use isokern_conformance::corners::inputs::{chessboard, noise, scene};
use isokern_conformance::generate;
use isokern_core::corners::{
    Corner, CornerOptions, Peak, PeakOptions, RefineOptions, ResponseOptions,
};
use isokern_core::{Element, Result};
use ndarray::{Array2, Array3, array, s};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::known::{invalid, json, reference, samples, vectors};

fn points<T: Element>(image: &Array2<T>, options: &CornerOptions<'_>) -> Vec<(u32, u32)> {
    let corners = reference().corners(image, options).unwrap();
    corners.iter().map(|corner| (corner.x, corner.y)).collect()
}

fn unspaced() -> CornerOptions<'static> {
    CornerOptions::default().min_distance(0.0)
}

fn parse<T: DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

fn plane<T: DeserializeOwned + Copy>(rows: &Value) -> Array2<T> {
    let rows: Vec<Vec<T>> = parse(rows);
    Array2::from_shape_vec((rows.len(), rows[0].len()), rows.concat()).unwrap()
}

fn read_image(path: &Path) -> Array2<u8> {
    let image = image::open(path).unwrap().into_luma8();
    let shape = (image.height() as usize, image.width() as usize);
    Array2::from_shape_vec(shape, image.into_raw()).unwrap()
}

fn response_options(answer: &Value) -> ResponseOptions {
    ResponseOptions::default()
        .block(parse(&answer["block"]))
        .gradient(answer["gradient"].to_string().parse().unwrap())
        .harris(parse::<bool>(&answer["harris"]).then_some(ResponseOptions::HARRIS_K))
}

/// The order of near ties differs between OpenCV's own builds, so only the sets are compared.
fn assert_finds_the_set<T: Element>(image: &Array2<T>, answer: &Value) {
    let options = CornerOptions::default()
        .max_corners(parse(&answer["max_corners"]))
        .quality(parse(&answer["quality"]))
        .min_distance(parse(&answer["min_distance"]))
        .response(response_options(answer));
    let (mut found, mut expected) = (
        points(image, &options),
        parse::<Vec<(u32, u32)>>(&answer["xy"]),
    );
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected, "{} {options:?}", T::TYPE);
}

#[track_caller]
fn assert_invalid<T>(result: Result<T>, start: &str) {
    let message = invalid(result);
    assert!(message.starts_with(start), "{message}");
}

#[test]
fn a_square_has_four_corners_from_the_bottom_right() {
    let mut image = Array2::<u8>::zeros((12, 12));
    image.slice_mut(s![3..9, 3..9]).fill(255);
    for distance in [0.0, 1.0] {
        let options = unspaced().min_distance(distance);
        assert_eq!(points(&image, &options), [(8, 8), (3, 8), (8, 3), (3, 3)]);
    }
}

#[test]
fn the_threshold_comes_from_inside_the_mask() {
    let mut image = Array2::<u8>::zeros((12, 24));
    image.slice_mut(s![3..9, 3..9]).fill(255);
    image.slice_mut(s![3..9, 15..21]).fill(10);
    let mask = Array2::from_shape_fn((12, 24), |(_, x)| u8::from(x >= 12));
    assert_eq!(
        points(&image, &unspaced().mask(&mask)),
        [(20, 8), (15, 8), (20, 3), (15, 3)]
    );
}

#[test]
fn plateaus_survive() {
    assert_eq!(points(&chessboard((64, 64), 2), &unspaced()).len(), 3600);
}

#[test]
fn edges_and_flat_or_narrow_images_have_no_corners() {
    let edge = Array2::from_shape_fn((40, 40), |(y, x)| 255 * u8::from(x > y));
    let mut mask = Array2::zeros((40, 40));
    mask.slice_mut(s![8..32, 8..32]).fill(1);
    assert_eq!(points(&edge, &unspaced().mask(&mask)), []);
    assert_eq!(points(&Array2::from_elem((9, 9), 0.3_f32), &unspaced()), []);
    for shape in [(9, 2), (2, 9), (0, 5)] {
        assert_eq!(points(&noise(shape, 1), &unspaced()), []);
    }
}

#[test]
fn nan_is_no_peak_and_suppresses_none() {
    let nan = f32::NAN;
    let map = array![
        [0.0, nan, 0.0, 0.0],
        [0.0, -0.0, nan, 0.0],
        [0.0, 0.0, 0.0, 0.0]
    ];
    let peaks = reference()
        .find_peaks(&map, -1.0, &PeakOptions::default())
        .unwrap();
    assert_eq!(format!("{peaks:?}"), "[Peak { x: 1, y: 1, score: 0.0 }]");
}

#[test]
fn responses_match_opencv_for_every_pixel_type() {
    fn assert_close<T: Element>(patch: &Array2<T>, answer: &Value) {
        let (options, expected) = (response_options(answer), plane::<f32>(&answer["response"]));
        let response = reference().corner_response(patch, &options).unwrap();
        let largest = |values: &Array2<f32>| values.fold(0.0, |most, value| value.abs().max(most));
        let error = largest(&(response.into_array().unwrap() - &expected));
        assert!(
            error < 1e-4 * largest(&expected),
            "{} {options:?}: {error}",
            T::TYPE
        );
    }
    let vectors = vectors("corners");
    let patch = plane::<u8>(&vectors["patch"]);
    for answer in vectors["responses"].as_array().unwrap() {
        assert_close(&patch, answer);
        assert_close(&patch.mapv(|grey| u16::from(grey) * 257), answer);
        assert_close(&patch.mapv(|grey| f32::from(grey) / 255.0), answer);
    }
}

#[test]
fn corners_match_opencv() {
    let vectors = vectors("corners");
    let image = plane::<u8>(&vectors["image"]);
    for answer in vectors["corners"].as_array().unwrap() {
        assert_finds_the_set(&image, answer);
        assert_finds_the_set(&image.mapv(f32::from), answer);
    }
}

#[test]
fn samples_match_opencv() {
    let Some(samples) = samples() else { return };
    let image = |name: &str| read_image(&samples.join("images").join(name));
    for answer in json(&samples.join("corners/opencv.json"))
        .as_array()
        .unwrap()
    {
        assert_finds_the_set(&image(answer["image"].as_str().unwrap()), answer);
    }
    assert_eq!(points(&image("chessboard.png"), &unspaced()).len(), 196);
}

#[test]
fn refinement_is_within_a_hundredth_of_a_pixel_of_opencv() {
    let vectors = vectors("corners");
    let image = plane::<u8>(&vectors["image"]);
    for answer in vectors["refined"].as_array().unwrap() {
        let mut options = RefineOptions::default();
        options.half_window = parse(&answer["half_window"]);
        options.zero_zone = parse(&answer["zero_zone"]);
        let mut points: Vec<[f32; 2]> = parse(&answer["start"]);
        reference()
            .refine_corners(&image, &options, &mut points)
            .unwrap();
        for (found, expected) in points.iter().zip(parse::<Vec<[f32; 2]>>(&answer["end"])) {
            let error = (found[0] - expected[0]).hypot(found[1] - expected[1]);
            assert!(error < 0.01, "{found:?} is not {expected:?}");
        }
    }
}

/// Core orders for the reference too, so the suite cannot see a fault there.
#[test]
fn peaks_fall_by_score_then_row_then_column() {
    let ties = generate::ties::<i32, _>((90, 110), 1);
    let terraces = Array2::from_shape_fn(ties.dim(), |(y, x)| match y {
        0..30 => ties[[y, x]] * 7 - 16,
        30..55 => 2,
        _ => -(x as i32 / 50),
    });
    for map in [generate::random((90, 110), 1), ties, terraces] {
        let mut expected = Vec::new();
        for ((y, x), window) in ndarray::indices((88, 108))
            .into_iter()
            .zip(map.windows((3, 3)))
        {
            let (x, y, score) = (x as u32 + 1, y as u32 + 1, window[[1, 1]]);
            if window.iter().all(|&other| other <= score) {
                expected.push(Peak { x, y, score });
            }
        }
        expected.sort_by_key(|peak| std::cmp::Reverse((peak.score, peak.y, peak.x)));
        for limit in [1, 500, expected.len()] {
            let peaks =
                reference().find_peaks(&map, i32::MIN, &PeakOptions::default().max_peaks(limit));
            assert_eq!(peaks.unwrap(), expected[..limit]);
        }
    }
}

/// Likewise for spacing.
#[test]
fn spacing_is_greedy_and_the_limit_applies_last() {
    let existing = [
        [40.0, 40.0],
        [63.5, 10.25],
        [-2.7, 50.1],
        [151.0, 91.5],
        [100.9, 60.0],
        [-1e30, 3.0],
    ];
    for image in [
        noise((90, 150), 2),
        noise((170, 250), 2),
        chessboard((90, 150), 2),
        scene((90, 150), 2),
    ] {
        for distance in [0.5, 1.0, 1.5, 5.0, 7.3, 70.0, f64::INFINITY] {
            for (existing, limit) in [(&[][..], 300), (&existing, 20)] {
                let options = unspaced()
                    .min_distance(distance)
                    .existing(existing)
                    .max_corners(limit);
                let mask = away_from(image.dim(), existing, distance);
                let all = reference()
                    .corners(&image, &unspaced().mask(&mask))
                    .unwrap();
                let expected = space_by_brute_force(&all, &options);
                assert_eq!(
                    reference().corners(&image, &options).unwrap(),
                    expected,
                    "{options:?}"
                );
            }
        }
    }
}

/// A mask of circles around some points.
fn away_from(shape: (usize, usize), points: &[[f32; 2]], distance: f64) -> Array2<u8> {
    Array2::from_shape_fn(shape, |(y, x)| {
        let square = |&[px, py]: &[f32; 2]| {
            (x as f64 - f64::from(px)).powi(2) + (y as f64 - f64::from(py)).powi(2)
        };
        u8::from(
            points
                .iter()
                .all(|point| square(point) >= distance * distance),
        )
    })
}

fn space_by_brute_force(corners: &[Corner], options: &CornerOptions<'_>) -> Vec<Corner> {
    let mut taken = options.existing.to_vec();
    let spaced = corners.iter().copied().filter(|corner| {
        let is_far = taken.iter().all(|&[x, y]| {
            let (dx, dy) = (
                f64::from(corner.x) - f64::from(x),
                f64::from(corner.y) - f64::from(y),
            );
            dx * dx + dy * dy >= options.min_distance.powi(2)
        });
        taken.extend(is_far.then(|| corner.point()));
        is_far
    });
    spaced.take(options.max_corners).collect()
}

#[test]
fn bad_options_are_named_with_their_values() {
    let (image, narrow) = (noise((8, 9), 0), noise((8, 7), 0));
    let scoring = |response| unspaced().response(response);
    for (options, message) in [
        (unspaced().quality(0.0), "the quality is 0,"),
        (unspaced().quality(1.5), "the quality is 1.5,"),
        (unspaced().quality(f64::NAN), "the quality is NaN,"),
        (unspaced().min_distance(-1.0), "the minimum distance is -1,"),
        (
            unspaced().min_distance(f64::NAN),
            "the minimum distance is NaN,",
        ),
        (
            unspaced().existing(&[[1.0, f32::NAN]]),
            "existing point 0 is (1, NaN),",
        ),
        (
            unspaced().mask(&narrow),
            "the mask has shape [8, 7], but shape [8, 9]",
        ),
        (
            scoring(ResponseOptions::default().block(0)),
            "the block is 0,",
        ),
        (
            scoring(ResponseOptions::default().block(16385)),
            "the block is 16385,",
        ),
        (
            scoring(ResponseOptions::default().harris(1e300)),
            "Harris's k is 1e300,",
        ),
    ] {
        assert_invalid(reference().corners(&image, &options), message);
    }
}

#[test]
fn bad_arrays_are_named_with_their_shapes() {
    let (device, image, response) = (reference(), noise((8, 9), 0), ResponseOptions::default());
    let (colour, pixel) = (Array3::<u8>::zeros((4, 4, 3)), array![[0_u8]]);
    assert_invalid(
        device.corners(&colour, &unspaced()),
        "the image has shape [4, 4, 3],",
    );
    let huge = pixel.broadcast((1 << 16, 1 << 16)).unwrap();
    assert_invalid(
        device.corners(&huge, &unspaced()),
        "the image has 65536 × 65536 pixels,",
    );
    let foreign = reference().upload(&image).unwrap();
    assert_invalid(
        device.corners(&image, &unspaced().mask(&foreign)),
        "the buffer belongs to another",
    );
    let into = device.corner_response_into(&image, &response, &mut Array2::zeros((9, 8)));
    assert_invalid(into, "the output has shape [9, 8],");
    let peaks = device.find_peaks(&image.mapv(f32::from), f32::NAN, &PeakOptions::default());
    assert_invalid(peaks, "the threshold is NaN,");
}

#[test]
fn a_refused_refinement_moves_no_point() {
    let (image, usual) = (scene((20, 30), 0), RefineOptions::default());
    for (options, message) in [
        (usual, "point 1 is (30, 2), outside"),
        (usual.half_window(0, 3), "the half window is 0 × 3,"),
        (usual.half_window(5, 8), "the image is 30 wide and 20 high,"),
        (usual.zero_zone(5, 1), "the zero zone is 5 × 1,"),
        (usual.max_iterations(0), "the most iterations is 0,"),
        (usual.epsilon(f64::NAN), "epsilon is NaN,"),
    ] {
        let mut points = [[9.0, 9.0], [30.0, 2.0]];
        assert_invalid(
            reference().refine_corners(&image, &options, &mut points),
            message,
        );
        assert_eq!(points, [[9.0, 9.0], [30.0, 2.0]]);
    }
}
