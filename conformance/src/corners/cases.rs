//! The cases of `corners`.

use isokern_core::corners::{CornerOptions, Gradient, PeakOptions, ResponseOptions, Score};
use isokern_core::{Element, ElementType, Result, with_element};
use ndarray::{Array2, s};
use proptest::sample::select;

use super::inputs::{chessboard, noise, scene};
use crate::generate;
use crate::harness::{Case, Cases, Shape, Trial, Verdict};

pub(crate) fn register(cases: &mut Cases) {
    use ElementType::{F32, I32, U8, U16};

    for element in [U8, U16, F32] {
        with_element!(element, T in [U8, U16, F32] => {
            cases.add_standard("corner_response", element, default_response::<T>);
            cases.add("corner_response", element, "every_option", every_option::<T>);
            cases.add("corner_response", element, "large_blocks", large_blocks::<T>);
            cases.add_standard("corners", element, default_corners::<T>);
            cases.add("corners", element, "random_options", random_options::<T>);
        }, else unreachable!());
    }
    cases.add(
        "corner_response",
        U8,
        "steepest_gradients",
        steepest_gradients,
    );
    cases.add("corner_response", U16, "extremes", extreme_response);
    cases.add("corner_response", F32, "special_values", special_response);
    cases.add("corner_response", F32, "subnormals", subnormal_response);
    cases.add("corners", U8, "plateaus", plateaus);
    cases.add("corners", U8, "largest_response", largest_response);
    cases.add("corners", U8, "no_corners", no_corners);
    cases.add("corners", U8, "many_batches", many_batches);
    cases.add("corners", U8, "every_column_and_row", every_column_and_row);
    cases.add("corners", U8, "good_after_error", good_after_error);
    cases.add("find_peaks", F32, "subnormals", subnormal_peaks);
    cases.add("corners", F32, "special_values", special_corners);
    super::frames::register(cases);
    for element in [F32, I32] {
        with_element!(element, T in [F32, I32] => {
            cases.add_standard("find_peaks", element, random_peaks::<T>);
            cases.add("find_peaks", element, "ties", tied_peaks::<T>);
            cases.add("find_peaks", element, "every_column_and_row", flat_peaks::<T>);
            cases.add("find_peaks", element, "limits", limited_peaks::<T>);
            cases.add("find_peaks", element, "special_values", special_peaks::<T>);
        }, else unreachable!());
    }
}

fn response<T: Element>(on: &Trial, image: &Array2<T>, options: ResponseOptions) -> Result<()> {
    (on.device).corner_response_into(&on.input(image)?, &options, &mut on.output(image.dim())?)
}

fn corners<T: Element>(
    on: &Trial,
    image: &Array2<T>,
    mask: Option<&Array2<u8>>,
    options: &CornerOptions<'_>,
) -> Result<()> {
    let mask = mask.map(|mask| on.input(mask)).transpose()?;
    let options = mask.iter().fold(options.clone(), CornerOptions::mask);
    on.list("corners", &on.device.corners(&on.input(image)?, &options)?)
}

fn peaks<T: Score>(
    on: &Trial,
    map: &Array2<T>,
    mask: Option<&Array2<u8>>,
    threshold: T,
    limit: usize,
) -> Result<()> {
    let mask = mask.map(|mask| on.input(mask)).transpose()?;
    let options = mask
        .iter()
        .fold(PeakOptions::default().max_peaks(limit), PeakOptions::mask);
    on.list(
        "peaks",
        &on.device.find_peaks(&on.input(map)?, threshold, &options)?,
    )
}

/// Options under which every peak is returned, so that none hides behind a stronger one.
fn unspaced() -> CornerOptions<'static> {
    CornerOptions::default().min_distance(0.0)
}

fn default_response<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    response(
        on,
        &generate::random::<T, _>(shape, seed),
        ResponseOptions::default(),
    )
}

fn agree_on_response<T: Element>(
    case: &Case,
    image: &Array2<T>,
    options: ResponseOptions,
) -> Verdict {
    let label = format!("shape {:?}, {options:?}", image.dim());
    case.agree(&label, &|on| response(on, image, options))
}

fn every_option<T: Element>(case: &Case) -> Verdict {
    let shapes = case.scale.pick(
        vec![(3, 7)],
        vec![(1, 1), (2, 3), (41, 397)],
        vec![(1, 1), (2, 3), (150, 900)],
    );
    let blocks = case.scale.pick(2..3, 1..8, 1..13);
    for shape in shapes {
        let image = generate::random::<T, _>(shape, case.seed);
        for (turn, gradient) in Gradient::ALL.into_iter().enumerate() {
            for block in blocks.clone() {
                let harris = ((turn + block) % 2 == 0).then_some(0.06);
                let options = ResponseOptions::default().gradient(gradient).block(block);
                agree_on_response(case, &image, options.harris(harris))?;
            }
        }
    }
    Ok(())
}

/// Blocks either side of half a work-group and of a whole one, and blocks that mirror many times.
fn large_blocks<T: Element>(case: &Case) -> Verdict {
    let mut sizes = vec![((3, 4), 19)];
    if case.scale.pick(false, true, true) {
        sizes.extend([8, 9, 17, 64, 65, 128, 129].map(|block| ((9, 401), block)));
        sizes.extend([((300, 130), 16), ((5, 7), 300), ((2, 1200), 790)]);
    }
    sizes.into_iter().try_for_each(|(shape, block)| {
        let image = generate::random::<T, _>(shape, case.seed);
        agree_on_response(case, &image, ResponseOptions::default().block(block))
    })
}

/// Stripes give the largest sums there are: here, either side of where they outgrow `f32` and `i32`.
fn steepest_gradients(case: &Case) -> Verdict {
    use Gradient::{Scharr, Sobel1, Sobel3, Sobel5, Sobel7};

    let shape = case.scale.pick((4, 9), (50, 53), (200, 203));
    let mut image = Array2::from_shape_fn(shape, |(_, x)| if x % 4 < 2 { 0_u8 } else { 255 });
    // Without a flaw the response would be 0 whatever the sums.
    image[[2, 2]] = 254;
    let edges = [
        (Sobel3, 4),
        (Sobel5, 3),
        (Sobel7, 1),
        (Scharr, 11),
        (Sobel1, 16),
        (Sobel3, 45),
    ];
    for (gradient, last) in edges.into_iter().take(case.scale.pick(2, 6, 6)) {
        for block in [last, last + 1] {
            let options = ResponseOptions::default().gradient(gradient).block(block);
            agree_on_response(case, &image, options.harris(ResponseOptions::HARRIS_K))?;
        }
    }
    Ok(())
}

fn extreme_response(case: &Case) -> Verdict {
    let image = chessboard(case.scale.medium_shape(), 4).mapv(|grey| u16::from(grey) * 257);
    let options = ResponseOptions::default().gradient(Gradient::Sobel7);
    let options = options.block(case.scale.pick(2, 120, 120));
    agree_on_response(case, &image, options.harris(ResponseOptions::HARRIS_K))
}

fn special_response(case: &Case) -> Verdict {
    let image = generate::special::<f32, _>(case.scale.medium_shape(), 0.01, case.seed);
    let options = ResponseOptions::default();
    [
        options,
        options.harris(0.04),
        options.gradient(Gradient::Sobel1),
    ]
    .into_iter()
    .try_for_each(|options| agree_on_response(case, &image, options))
}

/// Images so faint that the squares under the root, and then the products, are subnormal.
fn subnormal_response(case: &Case) -> Verdict {
    case.needs_subnormals()?;
    let image = generate::random::<f32, _>(case.scale.medium_shape(), case.seed);
    [1e-13, 1e-23].into_iter().try_for_each(|faintness| {
        agree_on_response(case, &(&image * faintness), ResponseOptions::default())
    })
}

fn default_corners<T: Element>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let (image, mask) = (
        generate::random::<T, _>(shape, seed),
        generate::mask(shape, 0.7, seed),
    );
    corners(on, &image, None, &unspaced())?;
    corners(
        on,
        &image,
        Some(&mask),
        &CornerOptions::default().max_corners(100),
    )
}

fn random_options<T: Element>(case: &Case) -> Verdict {
    let sides = 3..case.scale.pick(16_usize, 120, 500);
    let scoring = (
        1..9_usize,
        select(&Gradient::ALL[..]),
        select(&[None, Some(0.04)][..]),
    );
    let choosing = (0..40_usize, 0.001..0.5, 0.0..12.0, 0.3..1.5);
    case.property((sides.clone(), sides, scoring, choosing), &|(
        height,
        width,
        (block, gradient, harris),
        (limit, quality, distance, kept),
    )| {
        let image = scene((height, width), case.seed).mapv(|grey| generate::cast::<T>(grey.into()));
        let mask = generate::mask(image.dim(), kept, case.seed);
        let options = CornerOptions::default()
            .max_corners(limit)
            .quality(quality)
            .min_distance(distance)
            .existing(&[[4.5, 7.25]])
            .response(
                ResponseOptions::default()
                    .block(block)
                    .gradient(gradient)
                    .harris(harris),
            );
        case.agree("a scene", &|on| corners(on, &image, Some(&mask), &options))
    })
}

/// Nearly every pixel of the finest board is a corner, and they all tie.
fn plateaus(case: &Case) -> Verdict {
    for square in [2, 5] {
        let board = chessboard(case.scale.medium_shape(), square);
        for options in [
            unspaced(),
            unspaced().max_corners(30),
            CornerOptions::default(),
        ] {
            let label = format!("squares of {square}, {options:?}");
            case.agree(&label, &|on| corners(on, &board, None, &options))?;
        }
    }
    Ok(())
}

/// One bright pixel in faint noise raises the threshold from wherever it is, unless it is masked.
fn largest_response(case: &Case) -> Verdict {
    let (height, width) = case.scale.pick((9, 17), (211, 401), (769, 1031));
    let mut mask = Array2::ones((height, width));
    mask.slice_mut(s![height / 2 - 2..height / 2 + 3, ..])
        .fill(0);
    for at in [(0, 0), (height / 2, width / 2), (height - 1, width - 1)] {
        let mut image = noise((height, width), case.seed) / 16;
        image[at] = 255;
        case.agree(&format!("a bright pixel at {at:?}"), &|on| {
            corners(on, &image, Some(&mask), &unspaced().quality(0.02))
        })?;
    }
    Ok(())
}

fn no_corners(case: &Case) -> Verdict {
    let shape = case.scale.medium_shape();
    let (flat, busy) = (Array2::from_elem(shape, 77_u8), noise(shape, case.seed));
    let edge = Array2::from_shape_fn(shape, |(_, x)| 255 * u8::from(x > 5));
    let harris = unspaced().response(ResponseOptions::default().harris(0.04));
    case.agree("a flat image", &|on| corners(on, &flat, None, &unspaced()))?;
    case.agree("no positive response", &|on| {
        corners(on, &edge, None, &harris)
    })?;
    case.agree("quality 1", &|on| {
        corners(on, &busy, None, &unspaced().quality(1.0))
    })?;
    case.agree("an empty mask", &|on| {
        corners(on, &busy, Some(&Array2::zeros(shape)), &unspaced())
    })
}

/// The strong candidates crowd into a patch, so spacing gets to its limit only among the weak ones.
fn many_batches(case: &Case) -> Verdict {
    let (height, width) = case.scale.pick((37, 131), (301, 401), (1500, 2000));
    let mut image = noise((height, width), case.seed) / 8;
    let patch = chessboard((height, width / 3), 2) / 4;
    image.slice_mut(s![.., ..width / 3]).assign(&patch);
    let spaced = CornerOptions::default()
        .quality(0.0001)
        .min_distance(height as f64 / 4.0);
    [24, 0].into_iter().try_for_each(|limit| {
        let options = spaced.clone().max_corners(limit);
        case.agree(&format!("limit {limit}"), &|on| {
            corners(on, &image, None, &options)
        })
    })
}

/// Shapes that cross many edges of tiles, one way and both.
fn tiled_shapes(case: &Case) -> Vec<Shape> {
    let long = case.scale.pick(0, 1500, 20_000);
    let shapes = vec![(7, long), (long, 7), (long / 12, 400)];
    case.scale
        .pick(vec![(7, 140), (40, 7)], shapes.clone(), shapes)
}

/// Every inner pixel of a fine board is a corner, so none can be lost or doubled at a tile's edge.
fn every_column_and_row(case: &Case) -> Verdict {
    tiled_shapes(case).into_iter().try_for_each(|shape| {
        let board = chessboard(shape, 2);
        case.agree(&format!("shape {shape:?}"), &|on| {
            corners(on, &board, None, &unspaced())
        })
    })
}

/// Likewise for the peaks of a flat map.
fn flat_peaks<T: Score>(case: &Case) -> Verdict {
    tiled_shapes(case).into_iter().try_for_each(|shape| {
        case.agree(&format!("shape {shape:?}"), &|on| {
            peaks::<T>(on, &Array2::default(shape), None, generate::cast(-1.0), 0)
        })
    })
}

fn good_after_error(case: &Case) -> Verdict {
    let (image, mask) = (
        noise(case.scale.medium_shape(), case.seed),
        noise((3, 3), case.seed),
    );
    case.refuse("a mask of another shape", &|on| {
        corners(on, &image, Some(&mask), &unspaced())
    })?;
    case.agree("the next call", &|on| {
        corners(on, &image, None, &unspaced())
    })
}

fn subnormal_peaks(case: &Case) -> Verdict {
    case.needs_subnormals()?;
    let map = generate::subnormal::<f32, _>(case.scale.medium_shape(), case.seed) * 0.25;
    case.agree("threshold 1e-40", &|on| peaks(on, &map, None, 1e-40, 0))
}

fn special_corners(case: &Case) -> Verdict {
    let shape = case.scale.medium_shape();
    let mut holed = generate::random::<f32, _>(shape, case.seed);
    holed.slice_mut(s![..;9, ..;13]).fill(f32::NAN);
    case.agree("holes of NaN", &|on| corners(on, &holed, None, &unspaced()))?;
    let special = generate::special::<f32, _>(shape, 0.01, case.seed);
    case.agree("1 % special", &|on| {
        corners(on, &special, None, &unspaced())
    })
}

fn random_peaks<T: Score>(on: &Trial, shape: Shape, seed: u64) -> Result<()> {
    let (map, mask) = (
        generate::random::<T, _>(shape, seed),
        generate::mask(shape, 0.7, seed),
    );
    peaks(on, &map, None, generate::cast(-1e9), 0)?;
    peaks(on, &map, Some(&mask), generate::cast(50.0), 100)
}

/// Scores that equal each other and the threshold, and integers that only a float would confuse.
fn tied_peaks<T: Score>(case: &Case) -> Verdict {
    let ties = generate::ties::<u8, _>(case.scale.medium_shape(), case.seed);
    for base in [0.0, -2.0, 1e9] {
        let map = ties.mapv(|value| generate::cast::<T>(base + f64::from(value)));
        for (threshold, limit) in [(-100.0, 0), (2.0, 0), (0.0, 9)] {
            let threshold = generate::cast(base + threshold);
            let label = format!("values from {base}, threshold {threshold}, limit {limit}");
            case.agree(&label, &|on| peaks(on, &map, None, threshold, limit))?;
        }
    }
    Ok(())
}

fn limited_peaks<T: Score>(case: &Case) -> Verdict {
    let shape = case.scale.medium_shape();
    let maps = [
        ("random", generate::random::<T, _>(shape, case.seed)),
        ("flat", Array2::default(shape)),
    ];
    for (name, map) in &maps {
        for limit in case.scale.pick(
            vec![1, 7],
            vec![1, 2, 7, 1000, usize::MAX],
            vec![1, 2, 7, 1000, 50_000, usize::MAX],
        ) {
            case.agree(&format!("a {name} map, limit {limit}"), &|on| {
                peaks(on, map, None, generate::cast(-1.0), limit)
            })?;
        }
    }
    Ok(())
}

fn special_peaks<T: Score>(case: &Case) -> Verdict {
    let shape = case.scale.medium_shape();
    let map = generate::special::<T, _>(shape, 0.5, case.seed);
    for threshold in [f64::NEG_INFINITY, 0.0, f64::INFINITY].map(generate::cast) {
        case.agree(&format!("threshold {threshold}"), &|on| {
            peaks(on, &map, None, threshold, 0)
        })?;
    }
    let zeros = generate::ties::<u8, _>(shape, case.seed)
        .mapv(|turn| generate::cast::<T>([0.0, -0.0, -1.0, -1.0][usize::from(turn)]));
    case.agree("zeros of both signs", &|on| {
        peaks(on, &zeros, None, generate::cast(-2.0), 0)
    })
}
