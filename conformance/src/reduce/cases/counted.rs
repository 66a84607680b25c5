//! Quantiles, bins and the statistics of groups, which all take a mask and a valid range.
//!
//! Every function meets the same inputs. Those are made as `f64` and cast, so that the cases
//! themselves are compiled once.

use isokern_core::reduce::{AnyGroupStats, Axes, Statistic, StatsOptions};
use isokern_core::{
    AnyArray, AnyBuffer, AnySource, AsInput, ElementType, Result, with_array, with_element,
};
use ndarray::{Array2, ArrayD, IxDyn};

use crate::generate::{self, cast};
use crate::harness::{Case, Cases, Layout, Trial, Verdict};

/// A call on an array, which records its results. The seed varies its options.
type Function = fn(&Trial, AnySource<'_>, &StatsOptions<'_>, u64) -> Result<()>;

/// Out of order, with a repeat and both ends.
const FRACTIONS: [f64; 6] = [0.5, 0.0, 0.999, 0.25, 1.0, 0.5];

pub(super) fn register(cases: &mut Cases) {
    use ElementType::{F16, F32, F64, I8, I32, I64, U8, U16, U64};
    // Each type is another program for a GPU, so a function that shares its way of reading elements
    // with another meets only some.
    let functions: [(_, Function, &[ElementType]); 5] = [
        ("quantiles", quantiles, &ElementType::ALL),
        (
            "histogram_bins",
            histogram,
            &[I8, U16, I32, U64, F16, F32, F64],
        ),
        ("quantiles_axes", axis_quantiles, &[U8, I32, F32, F64]),
        ("stats_axes", axis_stats, &ElementType::ALL),
        ("stats_by_label", label_stats, &[U16, I32, I64, F32]),
    ];
    for (name, function, elements) in functions {
        let mut add = |element, behaviour, body: fn(&Case, ElementType, Function) -> Verdict| {
            cases.add(name, element, behaviour, move |case| {
                if name != "quantiles" {
                    case.needs_f64()?;
                }
                body(case, element, function)
            });
        };
        for &element in elements {
            add(element, "distributions", distributions);
            add(element, "special_values", special_values);
        }
        if name.ends_with("_axes") {
            for element in [U8, U16, I32] {
                add(element, "counts_at_many_levels", counts_at_many_levels);
            }
        }
        add(F32, "subnormals", subnormals);
        add(I32, "long_and_short", long_and_short);
        add(F32, "long_and_short", long_and_short);
        add(F32, "every_layout", every_layout);
        add(F32, "mask_of_a_frame", mask_of_a_frame);
    }
    cases.add_standard("quantiles", F32, |on, (rows, columns), seed| {
        let array = generate::random::<f32, _>(IxDyn(&[rows, columns]), seed).into();
        filtered(on, &array, quantiles, seed)
    });
    for element in [I32, F32] {
        cases.add("stats", element, "mask_of_a_frame", move |case| {
            mask_of_a_frame(case, element, stats)
        });
    }
    for element in [U8, U16, I32] {
        cases.add("stats_by_label", element, "photon_counts", move |case| {
            photon_counts(case, element)
        });
    }
    cases.add("quantiles", F32, "many_fractions", many_fractions);
    cases.add(
        "quantiles",
        I32,
        "in_a_gap_between_ties",
        in_a_gap_between_ties,
    );
    cases.add("histogram_bins", F64, "on_the_edges", on_the_edges);
    cases.add("stats_axes", F64, "extreme_magnitudes", extreme_magnitudes);
    cases.add("stats_axes", F32, "several_axes", several_axes);
    cases.add("stats_axes", I32, "squares_near_2_53", squares_near_2_53);
    cases.add("stats_axes", U64, "overflow", overflow);
    cases.add(
        "stats_axes",
        ElementType::U32,
        "a_sum_that_rounds",
        a_sum_that_rounds,
    );
}

fn quantiles(on: &Trial, input: AnySource<'_>, options: &StatsOptions<'_>, _: u64) -> Result<()> {
    on.array(
        "median",
        &on.device.quantiles_any(input.clone(), &[0.5], options)?,
    )?;
    on.array(
        "quantiles",
        &on.device.quantiles_any(input, &FRACTIONS, options)?,
    )
}

fn stats(on: &Trial, input: AnySource<'_>, options: &StatsOptions<'_>, _: u64) -> Result<()> {
    on.value("stats", &on.device.stats_any(input, options)?)
}

fn histogram(on: &Trial, input: AnySource<'_>, options: &StatsOptions<'_>, _: u64) -> Result<()> {
    for (bins, range) in [(1, [0.0, 1.0]), (30, [-3.0, 12.0]), (5000, [-100.1, 3e4])] {
        let histogram = on
            .device
            .histogram_any(input.clone(), Some(bins), Some(range), options)?;
        on.array("counts", &histogram.counts)?;
    }
    Ok(())
}

fn each_axis(input: &AnySource<'_>) -> impl Iterator<Item = Axes> + use<> {
    (0..input.shape().len() as isize).map(Axes::from)
}

fn axis_quantiles(
    on: &Trial,
    input: AnySource<'_>,
    options: &StatsOptions<'_>,
    _: u64,
) -> Result<()> {
    each_axis(&input).try_for_each(|axes| quantiles_along(on, &input, &axes, options))
}

fn quantiles_along(
    on: &Trial,
    input: &AnySource<'_>,
    axes: &Axes,
    options: &StatsOptions<'_>,
) -> Result<()> {
    // A median alone may take a short cut that the least and the greatest element rule out.
    [1, 3].into_iter().try_for_each(|count| {
        let found = on.device.quantiles_axes_any(
            input.clone(),
            &FRACTIONS[..count],
            &[count],
            axes,
            options,
            None,
        )?;
        record(on, "quantiles", &found.expect("there was no output"))
    })
}

fn axis_stats(on: &Trial, input: AnySource<'_>, options: &StatsOptions<'_>, _: u64) -> Result<()> {
    each_axis(&input).try_for_each(|axes| stats_along(on, &input, &axes, options))
}

fn stats_along(
    on: &Trial,
    input: &AnySource<'_>,
    axes: &Axes,
    options: &StatsOptions<'_>,
) -> Result<()> {
    for statistic in [Statistic::Mean, Statistic::Var] {
        let found = on
            .device
            .statistic_axes_any(statistic, input.clone(), axes, options, None)?;
        record(on, "one statistic", &found.expect("there was no output"))?;
    }
    record_stats(on, on.device.stats_axes_any(input.clone(), axes, options))
}

/// Two labels; many small ones beside two large ones, with some left out; and a batch of frames.
fn label_stats(
    on: &Trial,
    input: AnySource<'_>,
    options: &StatsOptions<'_>,
    seed: u64,
) -> Result<()> {
    let shape = input.shape();
    let image = &shape[shape.len().saturating_sub(2)..];
    let many = image.iter().product::<usize>() / 9 + 3;
    for (frame, groups) in [(shape, 2), (image, many), (&shape[1..], 7)] {
        let labels = generate::random::<u32, _>(IxDyn(frame), seed).mapv(|bits| match bits % 8 {
            0 => -1,
            1 | 2 => 1,
            3 => groups as i32 - 1,
            _ => (bits as usize / 8 % groups) as i32,
        });
        let labels = on.device.labels(&labels)?;
        record_stats(
            on,
            on.device
                .stats_by_label_any(input.clone(), &labels, options),
        )?;
    }
    Ok(())
}

fn record(on: &Trial, name: &'static str, buffer: &AnyBuffer) -> Result<()> {
    with_element!(buffer.element(), T => on.array(name, buffer.as_typed::<T, IxDyn>()?))
}

/// Sums of 64-bit integers may overflow, which is a result too.
fn record_stats(on: &Trial, stats: Result<AnyGroupStats>) -> Result<()> {
    let stats = match stats {
        Err(error) if error.to_string().contains("overflows") => return on.value("error", &error),
        stats => stats?,
    };
    record(on, "count", &stats.count)?;
    record(on, "sum", &stats.sum)?;
    record(on, "mean", &stats.mean)?;
    record(on, "std", &stats.std)?;
    record(on, "min", &stats.min)?;
    record(on, "max", &stats.max)
}

fn with_input(
    on: &Trial,
    array: &AnyArray,
    run: &dyn Fn(AnySource<'_>) -> Result<()>,
) -> Result<()> {
    with_array!(array, array => run(on.input(array)?.source().into()))
}

/// Runs a function on everything, and then with a mask and a range.
fn filtered(on: &Trial, array: &AnyArray, function: Function, seed: u64) -> Result<()> {
    let mask = on.input(&generate::mask(IxDyn(array.shape()), 0.7, seed))?;
    let options = StatsOptions::default()
        .include(&mask)
        .min_valid(-0.0)
        .max_valid(1e9);
    with_input(on, array, &|input| {
        function(on, input.clone(), &StatsOptions::default(), seed)?;
        function(on, input, &options, seed)
    })
}

fn agree(case: &Case, label: &str, array: &AnyArray, function: Function) -> Verdict {
    let label = format!("{label}, shape {:?}", array.shape());
    case.agree(&label, &|on| filtered(on, array, function, case.seed))
}

fn cast_to(element: ElementType, values: &ArrayD<f64>) -> AnyArray {
    with_element!(element, T => values.mapv(cast::<T>).into())
}

/// One axis short enough to sort in registers, and one of several chains.
fn usual_shape(case: &Case) -> IxDyn {
    IxDyn(&case.scale.pick([3, 70], [19, 141], [19, 3601]))
}

fn distributions(case: &Case, element: ElementType, function: Function) -> Verdict {
    let shape = usual_shape(case);
    let random =
        with_element!(element, T => generate::random::<T, _>(shape.clone(), case.seed).into());
    agree(case, "random", &random, function)?;
    let values = generate::random::<f64, _>(shape, case.seed);
    let mut next = -9.0;
    let rising = values.mapv(|_| {
        next += 0.03;
        next
    });
    let others = [
        ("heavy tails", values.mapv(|value| value.powi(5) / 1e3)),
        ("a large mean", values.mapv(|value| value + 1e15)),
        ("constant", values.mapv(|_| 7.1)),
        ("rising", rising),
    ];
    (others[..case.scale.pick(1, 4, 4)].iter())
        .try_for_each(|(label, values)| agree(case, label, &cast_to(element, values), function))
}

fn special_values(case: &Case, element: ElementType, function: Function) -> Verdict {
    [0.02, 1.0].into_iter().try_for_each(|share| {
        let array = with_element!(element, T => generate::special::<T, _>(usual_shape(case), share, case.seed).into());
        agree(case, &format!("{share} special"), &array, function)
    })
}

/// Series of counts on either side of the sizes that fit 8 bits, and whose squares add up in 32. Some
/// lanes are dim, some are gaps, and the last ones have peaks.
fn counts_at_many_levels(case: &Case, element: ElementType, function: Function) -> Verdict {
    // Below and above what a byte holds, and then the most whose squares might add up in so many frames.
    let levels = [
        (-10, 4),
        (244, 19),
        (-2, 19),
        (252, 70),
        (8188, 32),
        (16_380, 19),
        (23_168, 15),
        (32_764, 7),
    ];
    let lanes = case.scale.pick(20, 555, 2701);
    for (level, frames) in levels.into_iter().take(case.scale.pick(2, 8, 8)) {
        let shape = (frames, lanes);
        let bits = generate::random::<u32, _>(shape, case.seed);
        let counts = Array2::from_shape_fn(shape, |(frame, lane)| {
            let bits = bits[[frame, lane]];
            f64::from(match bits % 97 {
                _ if lane % 211 > 205 => -1,
                0..9 if lane > lanes - 19 => 90_000,
                _ => [level, 0][lane / 100 % 2] + (bits >> 30) as i32,
            })
        });
        let array = cast_to(element, &counts.into_dyn());
        agree(case, &format!("counts from {level}"), &array, function)?;
    }
    Ok(())
}

fn subnormals(case: &Case, _: ElementType, function: Function) -> Verdict {
    case.needs_subnormals()?;
    let array = generate::subnormal::<f32, _>(usual_shape(case), case.seed);
    agree(case, "half subnormal", &array.into(), function)
}

/// Lanes of one element, of several blocks and too long to copy, with few neighbours and many.
fn long_and_short(case: &Case, element: ElementType, function: Function) -> Verdict {
    let long = case.scale.pick(1100, 140_001, 2_200_001);
    let wide = case.scale.pick(2, 67, 1100);
    let shapes = [
        &[long, 2][..],
        &[1, 67, 3],
        &[2, 2100, wide],
        &[2, long / 4],
        &[67, long / 140],
    ];
    shapes[..case.scale.pick(2, 5, 5)]
        .iter()
        .try_for_each(|shape| {
            let values = generate::random::<f64, _>(IxDyn(shape), case.seed)
                .mapv(|value| value.powi(3) * 9.0);
            agree(case, "heavy tails", &cast_to(element, &values), function)
        })
}

fn every_layout(case: &Case, _: ElementType, function: Function) -> Verdict {
    let shape = case.scale.pick([3, 2, 4], [3, 101, 19], [3, 141, 67]);
    let array = generate::random::<f32, _>(IxDyn(&shape), case.seed).into();
    case.agree_in_every_layout(&format!("shape {shape:?}"), &|on| {
        filtered(on, &array, function, case.seed)
    })
}

/// A mask of the last axes repeats. Some floats are so large that the moments take a second try,
/// and the long series comes to a GPU in tiles that start within a frame.
fn mask_of_a_frame(case: &Case, element: ElementType, function: Function) -> Verdict {
    let series = |shape: [usize; 3], mask_axes: usize| {
        let values = generate::random::<f64, _>(IxDyn(&shape), case.seed);
        let scale = |value: f64| if value > 99.0 { 1e30 } else { value };
        let array = cast_to(element, &values.mapv(scale));
        let mask = generate::mask(IxDyn(&shape[3 - mask_axes..]), 0.7, case.seed);
        move |on: &Trial| {
            let mask = on.input(&mask)?;
            let options = StatsOptions::default().include(&mask);
            with_input(on, &array, &|input| {
                function(on, input, &options, case.seed)
            })
        }
    };
    let shape = case.scale.pick([3, 2, 5], [3, 71, 19], [3, 141, 67]);
    case.agree_in_every_layout("a mask of a frame", &series(shape, 2))?;
    case.agree("a mask of a row", &series(shape, 1))?;
    let long = series(case.scale.pick([70, 3, 7], [70, 31, 33], [9, 701, 733]), 2);
    case.agree("a long series", &long)?;
    case.agree_in(Layout::Contiguous, "a long series", &long)
}

fn several_axes(case: &Case) -> Verdict {
    case.needs_f64()?;
    let shape = case
        .scale
        .pick([3, 2, 5, 2], [7, 3, 29, 5], [17, 13, 153, 11]);
    let array = generate::random::<f32, _>(IxDyn(&shape), case.seed).into();
    let function: Function = |on, input, options, _| {
        for axes in [
            Axes::from([2, 0]),
            Axes::from([1, 2]),
            Axes::from([0, 2, -1]).keepdims(true),
        ] {
            stats_along(on, &input, &axes, options)?;
            quantiles_along(on, &input, &axes, options)?;
        }
        Ok(())
    };
    case.agree_in_every_layout(&format!("shape {shape:?}"), &|on| {
        filtered(on, &array, function, case.seed)
    })
}

/// Frames of small counts with gaps and a few bright peaks, by rings that leave the corners out.
fn photon_counts(case: &Case, element: ElementType) -> Verdict {
    case.needs_f64()?;
    let shape = case.scale.pick([1, 40, 51], [2, 331, 457], [9, 1043, 981]);
    let counts =
        generate::random::<u32, _>(IxDyn(&shape), case.seed).mapv(|bits| match bits % 1009 {
            0 => f64::from(bits >> 18),
            1..50 => -1.0,
            _ => f64::from((bits >> 20).count_ones()),
        });
    let function: Function = |on, input, options, _| {
        let [height, width] = [1, 2].map(|axis| input.shape()[axis]);
        let rings = ndarray::Array2::from_shape_fn((height, width), |(y, x)| {
            match (y.abs_diff(height / 2).pow(2) + x.abs_diff(width / 2).pow(2)).isqrt() {
                radius if radius > height / 2 => -1,
                radius => radius as i32 / 5,
            }
        });
        let rings = on.device.labels(&rings)?;
        record_stats(
            on,
            on.device.stats_by_label_any(input.clone(), &rings, options),
        )?;
        let found = (on.device).quantiles_axes_any(
            input,
            &[0.01, 0.5, 0.999],
            &[3],
            &[1, 2].into(),
            options,
            None,
        )?;
        record(on, "quantiles", &found.expect("there was no output"))
    };
    agree(case, "counts", &cast_to(element, &counts), function)
}

/// Half the elements are the least of their type and half the greatest, but for a few between.
fn in_a_gap_between_ties(case: &Case) -> Verdict {
    let half = case.scale.pick(300, 40_000, 1_500_000);
    [0, 1, 2, 3].into_iter().try_for_each(|between| {
        let ends = [i32::MAX, i32::MIN].into_iter().cycle().take(2 * half);
        let array = ndarray::Array1::from_iter(ends.chain(0..between)).into_dyn();
        agree(
            case,
            &format!("{between} between"),
            &array.into(),
            quantiles,
        )
    })
}

fn many_fractions(case: &Case) -> Verdict {
    let fractions: Vec<_> = (0..=100)
        .map(|percent| f64::from(percent) / 100.0)
        .collect();
    [50, case.scale.pick(500, 70_000, 3_000_000)]
        .into_iter()
        .try_for_each(|len| {
            let array = generate::random::<f32, _>(len, case.seed);
            case.agree(&format!("{len} elements"), &|on| {
                on.array(
                    "percentiles",
                    &on.device
                        .quantiles(&on.input(&array)?, &fractions, &Default::default())?,
                )
            })
        })
}

/// Each edge and its two neighbours, over the range that they span themselves and over a given one.
fn on_the_edges(case: &Case) -> Verdict {
    let (bins, [low, high]) = (case.scale.pick(49, 1000, 100_000), [-0.3, 1.1]);
    let edges = (0..=bins).map(|bin| bin as f64 * ((high - low) / bins as f64) + low);
    let array: Vec<_> = edges
        .flat_map(|edge| [edge.next_down(), edge, edge.next_up()])
        .collect();
    [None, Some([low, high])].into_iter().try_for_each(|range| {
        case.agree(&format!("range {range:?}"), &|on| {
            let histogram =
                on.device
                    .histogram_bins(&on.input(&array)?, bins, range, &Default::default())?;
            on.array("counts", &histogram.counts)
        })
    })
}

fn extreme_magnitudes(case: &Case) -> Verdict {
    case.needs_subnormals()?;
    let values = generate::random::<f64, _>(usual_shape(case), case.seed);
    [1e200, 1e306, 1e-200, 1e-320]
        .into_iter()
        .try_for_each(|scale| {
            let array = values.mapv(|value| value.abs() * scale).into();
            agree(case, &format!("values near {scale:e}"), &array, axis_stats)
        })
}

/// Short lanes on either side of the size up to which squares add up exactly.
fn squares_near_2_53(case: &Case) -> Verdict {
    case.needs_f64()?;
    let noise = generate::ties::<i32, _>((32, 40), case.seed);
    let array = Array2::from_shape_fn((32, 40), |(k, lane)| {
        let size = [1 << 24, 1 << 25, 1 << 27, 1 << 30][lane / 10] + lane as i32 % 5 - 5;
        (size + noise[[k, lane]]) * [1, -1][lane % 2]
    });
    agree(case, "a large mean", &array.into_dyn().into(), axis_stats)
}

/// The sum has over 53 bits, so only its extrema keep the mean of a constant lane right.
fn a_sum_that_rounds(case: &Case) -> Verdict {
    case.needs_f64()?;
    let len = case.scale.pick(5, 1 << 21, 1 << 21) + 3;
    let array = ndarray::Array2::from_elem((2, len), u32::MAX);
    case.agree(&format!("a lane of {len}"), &|on| {
        on.array(
            "mean",
            &on.device
                .mean_axes(&on.input(&array)?, 1, &Default::default())?,
        )
    })
}

/// Only a sum that is asked for must fit.
fn overflow(case: &Case) -> Verdict {
    case.needs_f64()?;
    let array = [u64::MAX - 9; 2];
    case.refuse("the sum", &|on| {
        on.device
            .stats_axes(&on.input(&array)?, 0, &Default::default())
            .map(drop)
    })?;
    case.agree("the mean", &|on| {
        on.array(
            "mean",
            &on.device
                .mean_axes(&on.input(&array)?, 0, &Default::default())?,
        )
    })
}
