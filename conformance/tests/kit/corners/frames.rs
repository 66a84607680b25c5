//! Pins colour, scales, cells and gaps, and what core does for a backend that knows none of them.

use isokern_conformance::Reference;
use isokern_conformance::corners::inputs::{noise, scene};
use isokern_core::corners::{
    Color, Corner, CornerOptions, CornersJob, Gradient, Peak, PeakOptions, RefineOptions,
    ResponseJob, ResponseOptions,
};
use isokern_core::{Backend, Device, Element, Error, Info, Result};
use ndarray::{Array2, Array3, Axis, array, s, stack};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{assert_invalid, away_from, parse, plane, points, unspaced};
use crate::known::{reference, vectors};

#[test]
fn colour_becomes_the_grey_of_opencv() {
    fn check<T: Element + DeserializeOwned>(answer: &Value) {
        let (grey, device) = (plane::<T>(&answer["grey"]), reference());
        let rgb = Array3::<T>::from_shape_vec((8, 16, 3), parse(&answer["rgb"])).unwrap();
        let options = unspaced()
            .quality(1e-6)
            .response(ResponseOptions::default().block(2));
        let expected = device.corners(&grey, &options).unwrap();
        assert!(expected.len() > 5);
        for (image, color) in [
            (rgb.view(), Color::Rgb),
            (rgb.slice(s![.., .., ..;-1]), Color::Bgr),
        ] {
            assert_eq!(
                device
                    .corners(&image, &options.clone().color(color))
                    .unwrap(),
                expected
            );
        }
    }
    let vectors = vectors("corners");
    check::<u8>(&vectors["colours"][0]);
    check::<u16>(&vectors["colours"][1]);
}

#[test]
fn a_power_of_two_changes_no_corner_and_no_digit() {
    let (device, image) = (
        reference(),
        scene((60, 90), 1).mapv(|grey| f32::from(grey) + 1.0),
    );
    let large = ResponseOptions::default()
        .gradient(Gradient::Sobel7)
        .block(7);
    for (response, degree) in [
        (ResponseOptions::default(), 2),
        (large, 2),
        (large.harris(0.04), 4),
    ] {
        let options = CornerOptions::default().response(response);
        let expected = device.corners(&image, &options).unwrap();
        let map = device
            .corner_response(&image, &response)
            .unwrap()
            .into_array()
            .unwrap();
        for exponent in [-126, -60, -20, 16, 33, 50, 119] {
            let scale = |score: f32| (f64::from(score) * 2f64.powi(degree * exponent)) as f32;
            let scaled = &image * 2f64.powi(exponent) as f32;
            let corners = expected.iter().map(|&corner| Peak {
                score: scale(corner.score),
                ..corner
            });
            assert_eq!(
                device.corners(&scaled, &options).unwrap(),
                Vec::from_iter(corners)
            );
            if (degree * exponent).abs() <= 100 {
                let response = device.corner_response(&scaled, &response).unwrap();
                assert_eq!(
                    response.into_array().unwrap(),
                    map.mapv(scale),
                    "2^{exponent}"
                );
            }
        }
        for exponent in [-1000, 1000] {
            let wide = image.mapv(|pixel| f64::from(pixel) * 2f64.powi(exponent));
            assert_eq!(points(&wide, &options), points(&image, &options));
        }
    }
}

#[test]
fn a_fill_value_costs_the_other_pixels_nothing() {
    let (device, image) = (reference(), scene((40, 50), 1).mapv(f32::from));
    let mut filled = image.clone();
    filled[[0, 0]] = 9.97e36;
    let mask = away_from(image.dim(), &[[0.0, 0.0]], 6.0);
    assert_eq!(
        points(&filled, &unspaced().mask(&mask)),
        points(&image, &unspaced().mask(&mask))
    );
    let [ours, clean] = [&filled, &image].map(|image| {
        let response = device
            .corner_response(image, &ResponseOptions::default())
            .unwrap();
        response.into_array().unwrap().slice_move(s![3.., ..])
    });
    assert_eq!(ours, clean);
}

#[test]
fn a_faint_image_is_refined_as_a_bright_one_is() {
    let board = Array2::from_shape_fn((20, 20), |(y, x)| f32::from((x < 10) == (y < 10)));
    let [bright, faint] = [1.0, 2f32.powi(-60)].map(|scale| {
        let mut points = [[9.0, 10.0]];
        reference()
            .refine_corners(&(&board * scale), &RefineOptions::default(), &mut points)
            .unwrap();
        points[0]
    });
    assert!(
        bright == faint && (faint[0] - 9.5).abs() < 0.01,
        "{faint:?}"
    );
}

#[test]
fn the_threshold_follows_what_existing_points_leave_free() {
    let mut image = Array2::<u8>::zeros((12, 24));
    image.slice_mut(s![3..9, 3..9]).fill(255);
    image.slice_mut(s![3..9, 15..21]).fill(10);
    let options = CornerOptions::default().min_distance(4.0);
    let tracked: Vec<_> = reference()
        .corners(&image, &options)
        .unwrap()
        .iter()
        .map(Corner::point)
        .collect();
    assert_eq!(tracked.len(), 4);
    assert_eq!(
        points(&image, &options.existing(&tracked)),
        [(20, 8), (15, 8), (20, 3), (15, 3)]
    );
}

/// Core fills the cells for the reference too, so the suite cannot see a fault there.
#[test]
fn neighbours_that_tie_are_all_corners_at_no_distance_with_cells_too() {
    let mut image = Array2::<u8>::zeros((12, 12));
    image.slice_mut(s![4..6, 4..6]).fill(255);
    let corners = |options| reference().corners(&image, &options).unwrap();
    assert_eq!(corners(unspaced()).len(), 4);
    assert_eq!(corners(unspaced().cells(2, 2)), corners(unspaced()));
    assert_eq!(corners(unspaced().per_cell(100)), corners(unspaced()));
}

#[test]
fn cells_fill_in_order_from_their_own_thresholds() {
    let (device, shape @ (height, width)) = (reference(), (151, 152));
    let mut image = scene(shape, 3) / 2 + noise(shape, 3) / 16;
    image
        .indexed_iter_mut()
        .for_each(|((_, x), grey)| *grey >>= x / 30);
    let existing = [[3.0, 3.0], [20.5, 12.0], [100.25, 60.0], [-1.0, 50.0]];
    let response = device.corner_response(&image, &ResponseOptions::default());
    let response = response.unwrap().into_array().unwrap();
    for (rows, columns, per_cell, limit, distance) in [
        (3, 5, 2, 0, 6.0),
        (4, 4, 5, 30, 0.0),
        (2, 7, 0, 0, 9.0),
        (1, 1, 7, 0, 3.0),
    ] {
        let cell = |[x, y]: [f32; 2]| {
            let (row, column) = (
                y * rows as f32 / height as f32,
                x * columns as f32 / width as f32,
            );
            (row.floor() as isize, column.floor() as isize)
        };
        let mask = away_from(shape, &existing, distance);
        let largest = |wanted: &dyn Fn([f32; 2]) -> bool| {
            let free = response
                .indexed_iter()
                .filter(|&((y, x), _)| mask[[y, x]] != 0 && wanted([x as f32, y as f32]));
            free.fold(0.0, |most, (_, value)| value.max(most))
        };
        let floor = 0.05 * largest(&|_| true);
        let (mut taken, mut expected) = (existing.to_vec(), Vec::new());
        for peak in device
            .find_peaks(&response, 0.05 * floor, &PeakOptions::default())
            .unwrap()
        {
            let point @ [x, y] = peak.point();
            let is_far = |&[px, py]: &[f32; 2]| f64::from((px - x).hypot(py - y)) >= distance;
            let neighbours = taken
                .iter()
                .filter(|&&other| cell(other) == cell(point))
                .count();
            if taken.iter().all(is_far)
                && (per_cell == 0 || neighbours < per_cell)
                && peak.score > 0.05 * largest(&|other| cell(other) == cell(point))
            {
                taken.push(point);
                expected.push(peak);
            }
        }
        expected.truncate(if limit == 0 { usize::MAX } else { limit });
        let options = unspaced()
            .quality(0.05)
            .min_distance(distance)
            .existing(&existing);
        let options = options
            .cells(rows, columns)
            .per_cell(per_cell)
            .max_corners(limit);
        assert_eq!(
            device.corners(&image, &options).unwrap(),
            expected,
            "{options:?}"
        );
    }
}

#[test]
fn a_gap_is_no_peak_and_hides_none() {
    let frame = array![
        [0, 0, 0, 0, 0],
        [0, 7, u64::MAX, u64::MAX - 1, 0],
        [0, 0, 0, 0, 0]
    ];
    let peaks = reference().find_peaks(&frame, 0, &PeakOptions::default().max_valid(u64::MAX - 1));
    let peaks: Vec<_> = peaks
        .unwrap()
        .iter()
        .map(|peak| (peak.x, peak.score))
        .collect();
    assert_eq!(peaks, [(3, u64::MAX - 1), (1, 7)]);
}

/// Core ranks the scores for the reference too.
#[test]
fn scores_of_every_type_keep_their_values_and_their_order() {
    for element in isokern_core::ElementType::ALL {
        isokern_core::with_element!(element, T => {
            let mut values = isokern_conformance::generate::special_values::<T>();
            values.extend(isokern_conformance::generate::random::<T, _>(40, 1));
            values.retain(|value| value.partial_cmp(value).is_some());
            values.sort_by(|a, b| b.partial_cmp(a).unwrap());
            let lowest = values[values.len() - 1];
            let mut map = Array2::from_elem((3, 2 * values.len() + 1), lowest);
            map.slice_mut(s![1, 1..;2]).assign(&ndarray::aview1(&values));
            values.retain(|&value| value > lowest);
            let peaks = reference().find_peaks(&map, lowest, &PeakOptions::default()).unwrap();
            assert_eq!(Vec::from_iter(peaks.iter().map(|peak| peak.score)), values);
        });
    }
}

/// A backend that knows of no feature, and so gets single grey frames that core has scaled.
struct Basic(Reference);

impl Backend for Basic {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn corners(&self, job: CornersJob<'_>) -> Result<()> {
        assert_eq!((job.frames().count, job.filter().scaling), (1, None));
        self.0.corners(job)
    }

    fn corner_response(&self, job: ResponseJob<'_>) -> Result<()> {
        assert_eq!((job.frames().count, job.filter().scaling), (1, None));
        self.0.corner_response(job)
    }
}

#[test]
fn a_batch_has_the_bits_of_single_calls_also_on_a_basic_backend() {
    let frames =
        [(1, 1e12), (2, 1e-12)].map(|(seed, scale)| scene((40, 50), seed).mapv(f32::from) * scale);
    let (batch, options) = (
        stack![Axis(0), frames[0], frames[1]],
        CornerOptions::default(),
    );
    let response = |device: &Device, frames: ndarray::ArrayViewD<'_, f32>| {
        device
            .corner_response(&frames, &options.response)
            .unwrap()
            .to_vec()
            .unwrap()
    };
    let basic = Device::new(Basic(Reference::new()));
    for device in [&reference(), &basic] {
        let singles = frames
            .each_ref()
            .map(|frame| reference().corners(frame, &options).unwrap());
        assert_eq!(device.corners_batch(&batch, &options).unwrap(), singles);
        let singles = frames
            .each_ref()
            .map(|frame| response(&reference(), frame.view().into_dyn()));
        assert_eq!(response(device, batch.view().into_dyn()), singles.concat());
    }
    let in_cells = basic.corners(&frames[0], &options.cells(2, 2));
    assert!(matches!(in_cells, Err(Error::Unsupported(_))));
}

#[test]
fn bad_axes_and_cells_are_named() {
    let (device, colour) = (reference(), unspaced().color(Color::Rgb));
    let zeros = |channels| Array3::<u8>::zeros((9, 8, channels));
    assert_invalid(
        device.corners_batch(&zeros(4), &unspaced()),
        "the image has shape [9, 8, 4], whose last axis",
    );
    assert_invalid(
        device.corners(&zeros(5), &unspaced()),
        "the image has shape [9, 8, 5], which is a batch",
    );
    assert_invalid(
        device.corners(&zeros(5), &colour),
        "the image has shape [9, 8, 5], but one in colour",
    );
    assert_invalid(
        device.corners(&zeros(3).mapv(f32::from), &colour),
        "the image holds f32,",
    );
    assert_invalid(
        device.corners(&zeros(3), &colour.clone().cells(0, 2)),
        "there are 0 × 2 cells,",
    );
    assert_invalid(
        device.corners(&zeros(3), &colour.cells(2, 9)),
        "there are 2 × 9 cells,",
    );
    let peaks = device.find_peaks_batch(
        &zeros(5),
        &Array2::<f32>::zeros((9, 8)),
        &PeakOptions::default(),
    );
    assert_invalid(peaks, "the threshold has shape [9, 8], but shape [8, 5]");
}
