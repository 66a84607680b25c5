//! The cases of `dwt`.
//!
//! The inverse is given random coefficients, rather than the forward transform's, so that two
//! faults cannot cancel.

use isokern_core::dwt::Direction::{self, Forward, Inverse};
use isokern_core::dwt::Parity::{self, Even, Odd};
use isokern_core::dwt::{DenoiseOptions, DwtOptions, MAX_LEVELS, MAX_STEPS, Shrink, Wavelet};
use isokern_core::{Element, ElementType, Result};
use ndarray::{Array2, ArrayD};
use rand::RngExt;

use super::inputs;
use crate::generate;
use crate::harness::{Case, Cases, Shape, Trial, Verdict};

/// Every pair of parities at the first level, different ones below it, and the largest coordinates.
const ORIGINS: [(u64, u64); 5] = [(0, 0), (117, 2), (6, 3), (1, 1), (u64::MAX, u64::MAX - 2)];

pub(crate) fn register(cases: &mut Cases) {
    register_type::<i16>(cases);
    register_type::<i32>(cases);
    register_type::<f32>(cases);
    register_type::<f64>(cases);
}

fn register_type<T: Element>(cases: &mut Cases) {
    for (function, direction) in [("dwt", Forward), ("idwt", Inverse)] {
        cases.add_standard(function, T::TYPE, move |on, shape, seed| {
            let options = DwtOptions::default()
                .levels(4)
                .origin(seed % 8, seed / 8 % 8);
            let input = generate::random::<T, _>(shape, seed);
            transform(on, direction, &input, &built_in::<T>(), &options)
        });
        let mut add = |behaviour, body: fn(&Case, Direction) -> Verdict| {
            cases.add(function, T::TYPE, behaviour, move |case| {
                body(case, direction)
            });
        };
        add("origins", origins::<T>);
        add("level_counts", level_counts::<T>);
        add("thin_images", thin_images::<T>);
        add("special_values", special_values::<T>);
        add("own_wavelets", own_wavelets::<T>);
        add("axes", axes::<T>);
        if T::TYPE.is_float() {
            add("subnormals", subnormals::<T>);
            add("periodic", periodic::<T>);
        } else {
            add("haar", haar::<T>);
            add("overflow", super::overflow::case::<T>);
        }
    }
    cases.add("dwt", T::TYPE, "from_u8", widening::<u8, T>);
    if size_of::<T>() > size_of::<u16>() {
        cases.add("dwt", T::TYPE, "from_u16", widening::<u16, T>);
    }
    if T::TYPE == ElementType::I32 {
        cases.add("dwt", T::TYPE, "from_i16", widening::<i16, T>);
    }
    if T::TYPE == ElementType::F32 {
        cases.add("dwt", T::TYPE, "from_i32", widening::<i32, T>);
    }
    if T::TYPE.is_float() {
        cases.add("denoise", T::TYPE, "batches", denoising::<T>);
    }
    cases.add("idwt", T::TYPE, "shrinking", shrinking::<T>);
    cases.add("dwt", T::TYPE, "good_after_error", good_after_error::<T>);
    cases.add(
        "idwt",
        T::TYPE,
        "reduced_resolution",
        reduced_resolution::<T>,
    );
}

fn built_in<T: Element>() -> Wavelet {
    if T::TYPE.is_float() {
        Wavelet::CDF97
    } else {
        Wavelet::CDF53
    }
}

fn transform<T: Element>(
    on: &Trial,
    direction: Direction,
    input: &Array2<T>,
    wavelet: &Wavelet,
    options: &DwtOptions,
) -> Result<()> {
    let (mut output, input) = (on.output::<T, _>(input.dim())?, on.input(input)?);
    match direction {
        Forward => on.device.dwt_into(&input, wavelet, options, &mut output),
        Inverse => on.device.idwt_into(&input, wavelet, options, &mut output),
    }
}

fn agree<T: Element>(
    case: &Case,
    direction: Direction,
    input: &Array2<T>,
    wavelet: &Wavelet,
    options: DwtOptions,
) -> Verdict {
    let label = format!("shape {:?}, {options:?}, {wavelet:?}", input.dim());
    case.agree(&label, &|on| {
        transform(on, direction, input, wavelet, &options)
    })
}

/// Three levels of each shape, at each origin.
fn agree_at_origins<T: Element>(
    case: &Case,
    direction: Direction,
    wavelet: &Wavelet,
    shapes: &[Shape],
) -> Verdict {
    for &shape in shapes {
        let input = generate::random::<T, _>(shape, case.seed);
        for &(x, y) in case.scale.pick(&ORIGINS[3..4], &ORIGINS, &ORIGINS) {
            let options = DwtOptions::default().levels(3).origin(x, y);
            agree(case, direction, &input, wavelet, options)?;
        }
    }
    Ok(())
}

/// Lines so short that a step mirrors at both ends, a sample stands alone, or a band is empty.
fn origins<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let sides = 1..=case.scale.pick(2, 5, 12);
    let shapes: Vec<_> = (sides.clone())
        .flat_map(|rows| sides.clone().map(move |columns| (rows, columns)))
        .collect();
    agree_at_origins::<T>(case, direction, &built_in::<T>(), &shapes)
}

fn level_counts<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let shape = case.scale.pick((5, 9), (45, 70), (301, 258));
    let input = generate::random::<T, _>(shape, case.seed);
    [0, 1, 2, 7, MAX_LEVELS].into_iter().try_for_each(|levels| {
        let options = DwtOptions::default().levels(levels);
        agree(case, direction, &input, &built_in::<T>(), options)
    })
}

/// Long enough to be cut into many tiles, and shrinking so slowly that scratch memory is tight.
fn thin_images<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let samples = case.scale.pick(600, 140_003, 3_300_001);
    let shapes = [
        (1, samples),
        (2, samples / 8),
        (7, samples / 16),
        (samples / 64, 1),
    ];
    shapes
        .into_iter()
        .zip([5, 0, 3, 0])
        .try_for_each(|(shape, x)| {
            let options = DwtOptions::default().levels(5).origin(x, 0);
            let input = generate::random::<T, _>(shape, case.seed);
            agree(case, direction, &input, &built_in::<T>(), options)
        })
}

/// Integers overflow, and a NaN must spread exactly as far as the steps reach.
fn special_values<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let shape = case.scale.pick((9, 21), (150, 301), (700, 1601));
    [(0.002, 1), (0.3, 2)]
        .into_iter()
        .try_for_each(|(fraction, levels)| {
            let input = generate::special::<T, _>(shape, fraction, case.seed);
            let options = DwtOptions::default().levels(levels);
            agree(case, direction, &input, &built_in::<T>(), options)
        })
}

fn subnormals<T: Element>(case: &Case, direction: Direction) -> Verdict {
    case.needs_subnormals()?;
    let input = generate::subnormal::<T, _>((13, 35), case.seed);
    agree(
        case,
        direction,
        &input,
        &built_in::<T>(),
        DwtOptions::default().levels(2),
    )
}

/// Haar is lopsided: mirroring the line once, before all the steps, gives other answers.
fn haar<T: Element>(case: &Case, direction: Direction) -> Verdict {
    agree_at_origins::<T>(case, direction, &Wavelet::HAAR, &[(1, 7), (6, 5), (11, 20)])
}

/// Steps of any number and order. Each order may cost a compilation, so a quick run has few.
fn own_wavelets<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let longest: Vec<_> = Parity::BOTH.into_iter().cycle().take(MAX_STEPS).collect();
    let orders: [&[Parity]; 5] = [
        &[Even, Odd, Odd, Even, Odd],
        &[],
        &[Odd],
        &[Even; 3],
        &longest,
    ];
    let large = case.scale.pick((7, 19), (70, 261), (270, 1700));
    let shapes = [(1, 300), (2, 3), large];
    orders[..case.scale.pick(1, 1, orders.len())]
        .iter()
        .try_for_each(|targets| {
            let wavelet = inputs::wavelet::<T>(targets, case.seed);
            agree_at_origins::<T>(case, direction, &wavelet, &shapes)
        })
}

/// The arrays that have a batch or a third axis, with their axes.
fn batches(case: &Case) -> Vec<(Vec<usize>, Vec<isize>)> {
    let (side, many) = case.scale.pick((9, 40), (37, 700), (301, 9001));
    let mut arrays = vec![
        (vec![3, side, side + 1], vec![1, 2]),
        (vec![side + 1, side + 2, 3], vec![0, 1]),
        (vec![5, side + 1, side], vec![2, 0, 1]),
        (vec![many, 12], vec![-1]),
        (vec![13, many], vec![0]),
        (vec![2, 6, 3, 5, 2, 7, 2], vec![1, 3, 5]),
    ];
    if case.scale.pick(false, true, true) {
        arrays.extend([
            (vec![many, 10, 11], vec![1, 2]),
            (vec![9, 14, many], vec![0, 1]),
            (vec![2, many * 9, 4], vec![1]),
            (vec![side * 3, 5, side * 9], vec![0, 2]),
            (vec![many, 1, 1], vec![0, 1, 2]),
            (vec![side + 3, 66, 70], vec![0, 1, 2]),
        ]);
        let mut rng = generate::rng(case.seed);
        arrays.extend((0..40).map(|_| {
            let shape: Vec<_> = (0..4)
                .map(|_| [1, 2, 3, 4, 7, 18][rng.random_range(0..6)])
                .collect();
            let chosen = rng.random_range(1..15);
            (
                shape,
                (0..4).filter(|axis| chosen >> axis & 1 == 1).collect(),
            )
        }));
    }
    arrays
}

fn agree_on_batches<T: Element>(
    case: &Case,
    direction: Direction,
    wavelet: &Wavelet,
    origin: u64,
) -> Verdict {
    batches(case).into_iter().try_for_each(|(shape, axes)| {
        let y = if axes.len() > 1 { origin / 2 } else { 0 };
        let options = DwtOptions::default().levels(3).axes(axes).origin(origin, y);
        let input: ArrayD<T> = generate::random(shape, case.seed);
        case.agree(
            &format!("shape {:?}, {options:?}, {wavelet:?}", input.shape()),
            &|on| {
                let (mut output, input) = (on.output::<T, _>(input.raw_dim())?, on.input(&input)?);
                match direction {
                    Forward => on.device.dwt_into(&input, wavelet, &options, &mut output),
                    Inverse => on.device.idwt_into(&input, wavelet, &options, &mut output),
                }
            },
        )
    })
}

/// Stacks, colour, volumes, many short signals, and axes with others between them.
fn axes<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let origins = case.scale.pick(&[6][..], &[0, 6], &[0, 3, 6]);
    origins
        .iter()
        .try_for_each(|&origin| agree_on_batches::<T>(case, direction, &built_in::<T>(), origin))
}

/// Odd and even lines, down to those that the steps wrap round several times. Each wavelet may cost
/// a compilation, so a quick run has one.
fn periodic<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let mut wavelets = vec![inputs::periodic_wavelet(0)];
    let names = case.scale.pick(&[][..], &[], &["db1", "db4", "sym8"]);
    wavelets.extend(
        names
            .iter()
            .map(|name| name.parse().expect("it is built in")),
    );
    let (rows, columns) = case.scale.pick((20, 37), (150, 1301), (1100, 1701));
    let shapes = [
        (1, 2),
        (3, 3),
        (4, 9),
        (1, rows * columns),
        (columns, 1),
        (rows, columns),
    ];
    wavelets.iter().try_for_each(|wavelet| {
        for shape in shapes {
            let input = generate::special::<T, _>(shape, 0.0002, case.seed);
            agree(
                case,
                direction,
                &input,
                wavelet,
                DwtOptions::default().levels(2),
            )?;
        }
        agree_on_batches::<T>(case, direction, wavelet, 0)
    })
}

/// Each band has a threshold of its own, which some of its coefficients equal.
fn shrinking<T: Element>(case: &Case) -> Verdict {
    for (shape, axes) in batches(case).into_iter().take(12) {
        let options = DwtOptions::default().levels(2).axes(axes);
        let input =
            generate::random::<i8, _>(shape, case.seed).mapv(|x| generate::cast::<T>(x.into()));
        let bands = options
            .subbands(input.shape())
            .expect("the axes are the array's");
        for usual in [Shrink::soft(0.0), Shrink::hard(0.0)] {
            let shrink = (1..)
                .zip(&bands[1..])
                .fold(usual, |shrink, (number, band)| {
                    shrink.band(band.level, &band.key, 7.5 * f64::from(number))
                });
            case.agree(
                &format!("shape {:?}, {options:?}, {shrink:?}", input.shape()),
                &|on| {
                    let input = on.input(&input)?;
                    on.array(
                        "image",
                        &on.device
                            .idwt_shrunk(&input, &built_in::<T>(), &options, &shrink)?,
                    )
                },
            )?;
        }
    }
    Ok(())
}

/// Each frame is padded, and has thresholds of its own.
fn denoising<T: Element>(case: &Case) -> Verdict {
    let wavelet = inputs::periodic_wavelet(0);
    batches(case)
        .into_iter()
        .take(12)
        .try_for_each(|(shape, axes)| {
            let options = DenoiseOptions::default().levels(2).axes(axes);
            let image = inputs::image::<T>(
                (shape.iter().product::<usize>() / shape[0], shape[0]),
                case.seed,
            );
            let image = image
                .into_shape_with_order(shape)
                .expect("it has as many pixels");
            case.agree(&format!("shape {:?}, {options:?}", image.shape()), &|on| {
                let clean = on
                    .device
                    .denoise::<T, _>(&on.input(&image)?, &wavelet, &options)?;
                on.array("image", &clean)
            })
        })
}

fn widening<S: Element, T: Element>(case: &Case) -> Verdict {
    let large = case.scale.pick((6, 11), (37, 301), (301, 3333));
    for (shape, levels) in [((1, 67), 2), (large, 0), (large, 2)] {
        let image = generate::random::<S, _>(shape, case.seed);
        let (wavelet, options) = (built_in::<T>(), DwtOptions::default().levels(levels));
        case.agree(&format!("shape {shape:?}, {options:?}"), &|on| {
            let coefficients = on
                .device
                .dwt::<T, _>(&on.input(&image)?, &wavelet, &options)?;
            on.array("coefficients", &coefficients)
        })?;
    }
    Ok(())
}

fn reduced_resolution<T: Element>(case: &Case) -> Verdict {
    let options = DwtOptions::default().levels(3).origin(5, 8);
    for shape in [(1, 99), case.scale.pick((11, 14), (75, 131), (600, 901))] {
        let input = generate::random::<T, _>(shape, case.seed);
        for level in 1..=options.levels {
            case.agree(&format!("shape {shape:?}, level {level}"), &|on| {
                let input = on.input(&input)?;
                on.array(
                    "image",
                    &on.device
                        .idwt_reduced(&input, &built_in::<T>(), &options, level)?,
                )
            })?;
        }
    }
    Ok(())
}

fn good_after_error<T: Element>(case: &Case) -> Verdict {
    let input = generate::random::<T, _>((9, 12), case.seed);
    let too_deep = DwtOptions::default().levels(MAX_LEVELS + 1);
    case.refuse("too many levels", &|on| {
        transform(on, Forward, &input, &built_in::<T>(), &too_deep)
    })?;
    agree(
        case,
        Forward,
        &input,
        &built_in::<T>(),
        DwtOptions::default(),
    )
}
