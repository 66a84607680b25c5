//! The cases of `corners` for video and detectors: batches, colour, cells, scales and thresholds.

use isokern_core::corners::{
    Color, Corner, CornerOptions, Gradient, PeakOptions, ResponseOptions, ScalarOrArray,
};
use isokern_core::reduce::{Number, Numeric};
use isokern_core::valid::Valid;
use isokern_core::{AnySource, AsInput, Element, ElementType, Result, with_element};
use ndarray::{Array2, Array3, Axis, s};

use super::inputs::{chessboard, noise, scene};
use crate::csr::inputs::thresholds_near;
use crate::generate;
use crate::harness::{Case, Cases, Shape, Trial, Verdict};

pub(super) fn register(cases: &mut Cases) {
    use ElementType::{F32, F64, I32, U8, U16};
    cases.add_standard("corners_in_color", U8, in_color::<u8>);
    cases.add_standard("corners_in_color", U16, in_color::<u16>);
    cases.add("corners_in_cells", U8, "random_grids", random_grids);
    cases.add("corners_in_cells", U8, "batches", cells_in_batches);
    cases.add("corners", U8, "top_up", |case| top_up(case, (1, 1), 0));
    cases.add("corners_in_cells", U8, "top_up", |case| {
        top_up(case, (3, 4), 3)
    });
    cases.add("corners_in_cells", U8, "sharp_borders", sharp_borders);
    cases.add("corners", U8, "batches", batches::<u8>);
    cases.add("corners", F32, "batches", batches::<f32>);
    cases.add("corners", F32, "scales", scales);
    cases.add("corner_response", F32, "scales", response_scales);
    cases.add("find_peaks", I32, "batches", peaks_in_batches);
    for element in ElementType::ALL {
        cases.add(
            "find_peaks_above",
            element,
            "thresholds",
            with_element!(element, T => thresholds::<T>),
        );
    }
    cases.add("find_peaks_above", F64, "pixels_of_u16", f64_thresholds);
    cases.add("find_peaks_above", U16, "series", series_above);
    cases.add_standard("find_peaks_above", U16, batch_above);
}

fn corners(on: &Trial, image: AnySource<'_>, options: &CornerOptions<'_>) -> Result<()> {
    let frames = on.device.corners_any(image, options)?.into_frames();
    frames
        .iter()
        .try_for_each(|corners| on.list("corners", corners))
}

fn peaks(
    on: &Trial,
    map: AnySource<'_>,
    threshold: ScalarOrArray<'_, Number>,
    options: &PeakOptions<'_>,
) -> Result<()> {
    let frames = on
        .device
        .find_peaks_any(map, &threshold, options)?
        .into_frames();
    frames.iter().try_for_each(|peaks| on.list("peaks", peaks))
}

/// Unspaced corners, so that one wrong grey shows.
fn in_color<T: Element>(on: &Trial, (height, width): Shape, seed: u64) -> Result<()> {
    let (channels, color) = (
        3 + (seed % 2) as usize,
        [Color::Rgb, Color::Bgr][(seed / 2 % 2) as usize],
    );
    let image = generate::random::<T, _>((height, width, channels), seed);
    let response = ResponseOptions::default().block(if seed.is_multiple_of(3) { 2 } else { 3 });
    let options = CornerOptions::default()
        .min_distance(0.0)
        .color(color)
        .response(response);
    corners(on, on.input(&image)?.source().into(), &options)
}

/// A scene that fades from left to right, so that cells differ in their thresholds.
fn fading(shape: Shape, seed: u64) -> Array2<u8> {
    let mut image = scene(shape, seed);
    for ((_, x), grey) in image.indexed_iter_mut() {
        *grey >>= 5 * x / shape.1;
    }
    image
}

fn random_grids(case: &Case) -> Verdict {
    let (heights, widths) = case.scale.pick(
        (3..20_usize, 3..20_usize),
        (3..150, 3..900),
        (3..700, 3..1500),
    );
    let grid = (0.0..1.0_f64, 0.0..1.0_f64, 0..6_usize);
    let choosing = (0..3_usize, 0.01..0.5, 0.0..9.0, 0.5..1.5);
    case.property((heights, widths, grid, choosing), &|(
        height,
        width,
        (rows, columns, per_cell),
        (limit, quality, distance, kept),
    )| {
        let (image, mask) = (
            fading((height, width), case.seed),
            generate::mask((height, width), kept, case.seed),
        );
        let parts = |fraction: f64, len: usize| 1 + (fraction.powi(4) * len as f64) as usize;
        let options = CornerOptions::default()
            .cells(parts(rows, height), parts(columns, width))
            .per_cell(per_cell)
            .max_corners(30 * limit)
            .quality(quality)
            .min_distance(distance)
            .existing(&[[4.5, 7.25]]);
        case.agree("a fading scene", &|on| {
            corners(
                on,
                on.input(&image)?.source().into(),
                &options.clone().mask(&on.input(&mask)?),
            )
        })
    })
}

/// Bright and dim cells in turn, with nothing spaced. A response that is too weak for a bright cell
/// must still hide its neighbour in a dim one, so a backend may not skip it.
fn sharp_borders(case: &Case) -> Verdict {
    let (rows, columns) = case.scale.pick((2, 3), (9, 48), (20, 100));
    let mut image = noise((rows * 19, columns * 16), case.seed) / 16;
    for cell in (0..rows * columns).filter(|cell| (cell / columns + cell % columns) % 2 == 0) {
        let (y, x) = (cell / columns * 19 + 8, cell % columns * 16 + 6);
        image.slice_mut(s![y..y + 3, x..x + 3]).fill(255);
    }
    let options = CornerOptions::default()
        .cells(rows, columns)
        .min_distance(0.0);
    case.agree("spots in every second cell", &|on| {
        corners(on, on.input(&image)?.source().into(), &options)
    })
}

/// A tracker's calls: each has the strongest corners of those before as existing points, a little
/// moved. The threshold falls as they hide more, and cells fill up.
fn top_up(case: &Case, (rows, columns): Shape, per_cell: usize) -> Verdict {
    let image = fading(case.scale.medium_shape(), case.seed);
    let options = CornerOptions::default().quality(0.3).min_distance(4.5);
    let options = options.cells(rows, columns).per_cell(per_cell);
    case.agree("a fading scene", &|on| {
        let (image, mut points) = (on.input(&image)?, Vec::new());
        for _ in 0..5 {
            let found = on
                .device
                .corners(&image, &options.clone().existing(&points))?;
            on.list("corners", &found)?;
            let kept = found[..found.len().div_ceil(2)].iter().map(Corner::point);
            points.extend(kept.map(|[x, y]| [x + 0.25, y - 0.5]));
        }
        Ok(())
    })
}

/// Frames of very different brightness and numbers of candidates. A backend may treat a short batch
/// and a long one differently.
fn mixed_batches(case: &Case) -> Vec<Array3<u8>> {
    let sizes = case.scale.pick(
        vec![(4, (9, 17))],
        vec![(4, (151, 263)), (70, (19, 37))],
        vec![(4, (769, 1031)), (150, (480, 640))],
    );
    let batch = |(count, shape @ (height, width)): (usize, Shape)| {
        let mut frames = Array3::zeros((count, height, width));
        for (mut frame, turn) in frames.outer_iter_mut().zip(0..) {
            match turn % 4 {
                0 => frame.assign(&fading(shape, case.seed ^ turn)),
                1 => frame.assign(&(noise(shape, case.seed ^ turn) / 16)),
                2 if turn < 4 => frame.assign(&chessboard(shape, 2)),
                _ => {}
            }
        }
        frames
    };
    sizes.into_iter().map(batch).collect()
}

fn batches<T: Element>(case: &Case) -> Verdict {
    for frames in mixed_batches(case) {
        let (masks, label) = (
            generate::mask(frames.dim(), 0.8, case.seed),
            format!("{:?}", frames.dim()),
        );
        let frames = frames.mapv(|grey| generate::cast::<T>(grey.into()));
        case.agree(&label, &|on| {
            let (frames, options) = (on.input(&frames)?, CornerOptions::default().max_corners(50));
            corners(on, frames.source().into(), &options)?;
            let shared = on.input(&masks.index_axis(Axis(0), 0))?;
            corners(on, frames.source().into(), &options.clone().mask(&shared))?;
            corners(
                on,
                frames.source().into(),
                &options.mask(&on.input(&masks)?).existing(&[[5.0, 5.0]]),
            )?;
            on.array(
                "response",
                &on.device
                    .corner_response(&frames, &ResponseOptions::default())?,
            )
        })?;
    }
    Ok(())
}

fn cells_in_batches(case: &Case) -> Verdict {
    let options = CornerOptions::default()
        .cells(3, 4)
        .per_cell(5)
        .min_distance(3.0);
    mixed_batches(case).iter().try_for_each(|frames| {
        case.agree(&format!("{:?}", frames.dim()), &|on| {
            corners(on, on.input(frames)?.source().into(), &options)
        })
    })
}

fn peaks_in_batches(case: &Case) -> Verdict {
    mixed_batches(case).iter().try_for_each(|frames| {
        let (maps, masks) = (
            frames.mapv(i32::from),
            generate::mask(frames.dim(), 0.8, case.seed),
        );
        case.agree(&format!("{:?}", frames.dim()), &|on| {
            let masks = on.input(&masks)?;
            let options = PeakOptions::default().max_peaks(40).mask(&masks);
            peaks(
                on,
                on.input(&maps)?.source().into(),
                ScalarOrArray::Scalar((-1).into()),
                &options,
            )
        })
    })
}

/// The default filter, and one whose sums are far larger.
fn two_filters() -> [ResponseOptions; 2] {
    let large = ResponseOptions::default()
        .gradient(Gradient::Sobel7)
        .block(7);
    [
        ResponseOptions::default(),
        large.harris(ResponseOptions::HARRIS_K),
    ]
}

/// Frames whose squares overflow or vanish in `f32`, and a fill value that the mask leaves out.
fn scales(case: &Case) -> Verdict {
    let image = scene(case.scale.medium_shape(), case.seed).mapv(f32::from);
    let mut mask = Array2::<u8>::ones(image.dim());
    mask[[1, 1]] = 0;
    for scale in [1e-37, 1e-15, 65536.0, 1e10, -1e36] {
        let mut image = &image * scale;
        image[[1, 1]] = f32::MAX;
        for response in two_filters() {
            case.agree(&format!("scale {scale:e}, {response:?}"), &|on| {
                let mask = on.input(&mask)?;
                let options = CornerOptions::default().response(response).mask(&mask);
                corners(on, on.input(&image)?.source().into(), &options)
            })?;
        }
    }
    Ok(())
}

fn response_scales(case: &Case) -> Verdict {
    let image = scene(case.scale.medium_shape(), case.seed).mapv(f32::from);
    for (scale, options) in [1e13, 65536.0].into_iter().zip(two_filters()) {
        let mut image = &image * scale;
        image.slice_mut(s![..2, ..2]).fill(9.97e36);
        case.agree(&format!("scale {scale:e}, {options:?}"), &|on| {
            (on.device).corner_response_into(
                &on.input(&image)?,
                &options,
                &mut on.output(image.dim())?,
            )
        })?;
    }
    Ok(())
}

fn agree_above<T: Element, U: Element>(case: &Case, map: &Array2<T>, above: &Array2<U>) -> Verdict {
    case.agree(&format!("thresholds of {}", U::TYPE), &|on| {
        let above = on.input(above)?;
        peaks(
            on,
            on.input(map)?.source().into(),
            ScalarOrArray::array(&above),
            &PeakOptions::default(),
        )
    })
}

/// Scores of the type's whole range, and then gaps beside peaks and on them.
fn thresholds<T: Numeric>(case: &Case) -> Verdict {
    let map = generate::special::<T, _>(case.scale.medium_shape(), 0.1, case.seed);
    agree_above(case, &map, &thresholds_near::<T, T>(&map, case.seed))?;
    if size_of::<T>() < 8 {
        agree_above(case, &map, &thresholds_near::<T, f32>(&map, case.seed))?;
    }
    let ties = generate::ties::<T, _>(map.dim(), case.seed);
    for (min, max, no_data) in [
        (Some(2), Some(2), None),
        (None, Some(1), None),
        (None, None, Some(3)),
    ] {
        let [min, max, no_data] = [min, max, no_data].map(|number| number.map(Number::Integer));
        let mut options = PeakOptions::default().max_peaks(500);
        options.valid = Valid { min, max, no_data };
        case.agree(&format!("{options:?}"), &|on| {
            peaks(
                on,
                on.input(&ties)?.source().into(),
                ScalarOrArray::Scalar(0.into()),
                &options,
            )
        })?;
    }
    Ok(())
}

fn f64_thresholds(case: &Case) -> Verdict {
    let map = generate::random::<u16, _>(case.scale.medium_shape(), case.seed);
    agree_above(case, &map, &thresholds_near::<u16, f64>(&map, case.seed))
}

/// Two frames, with the same thresholds or each with its own.
fn batch_above(on: &Trial, (height, width): Shape, seed: u64) -> Result<()> {
    let maps = generate::random::<u16, _>((2, height, width), seed);
    let shape = &maps.shape()[(seed % 2) as usize..];
    let above = on.input(&generate::random::<u16, _>(shape, !seed).mapv(f32::from))?;
    let options = PeakOptions::default().max_valid(60_000).max_peaks(2000);
    peaks(
        on,
        on.input(&maps)?.source().into(),
        ScalarOrArray::array(&above),
        &options,
    )
}

/// Enough large frames that a backend may take them in groups, a strip of their thresholds at a time.
fn series_above(case: &Case) -> Verdict {
    let shape @ (_, height, width) = case.scale.pick((3, 9, 20), (12, 70, 1100), (23, 600, 1100));
    let maps = generate::random::<u16, _>(shape, case.seed);
    let above = generate::random::<u16, _>((height, width), !case.seed) | 0xf000;
    case.agree(&format!("{shape:?}"), &|on| {
        let (maps, above) = (on.input(&maps)?, on.input(&above)?);
        peaks(
            on,
            maps.source().into(),
            ScalarOrArray::array(&above),
            &PeakOptions::default(),
        )
    })
}
