//! Pins quantiles, bins, the statistics of groups, and floats of extreme size.

use isokern_core::ndarray::{Array1, Array2, Array3, arr0, array};
use isokern_core::reduce::{Axes, MAX_BINS, MAX_LABELS, Numeric, Statistic, StatsOptions};
use isokern_core::{AnyBuffer, AnyView, Result};
use serde_json::Value;

use super::{list, number};
use crate::known::{assert_invalid, reference};

const FRACTIONS: [f64; 5] = [0.0, 0.1, 0.5, 0.77, 1.0];

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    let is_close = |(a, b): (&f64, &f64)| a == b || (a / b - 1.0).abs() < tolerance;
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?} is not {expected:?}"
    );
}

fn floats(buffer: AnyBuffer) -> Result<Vec<f64>> {
    buffer
        .into_typed::<f64, isokern_core::ndarray::IxDyn>()?
        .to_vec()
}

pub(super) fn check_vector(array: &AnyView<'_>, vector: &Value) -> Result<()> {
    let (device, input) = (reference(), || array.clone().into());
    let include = Array3::from_shape_vec((3, 4, 5), list::<u8>(&vector["include"])).unwrap();
    let [low, high] = [0, 1].map(|end| number(&vector["valid"][end]));
    let options = StatsOptions::default()
        .include(&include)
        .min_valid(low)
        .max_valid(high);
    // Reading a float from JSON may change its last bit.
    let check =
        |actual: &[f64], expected: &Value| assert_close(actual, &list::<f64>(expected), 1e-13);

    check(
        &device.quantiles_any(input(), &FRACTIONS, &options)?,
        &vector["quantiles"],
    );
    let histogram = device.histogram_any(input(), Some(7), None, &options)?;
    assert_eq!(histogram.counts, list::<u64>(&vector["bins"][0]));
    check(&histogram.bins.edges(), &vector["bins"][1]);

    let (axes, expected) = (Axes::from([0, 2]), &vector["along_axes_0_2"]);
    let quantiles = device.quantiles_axes_any(input(), &FRACTIONS, &[5], &axes, &options, None)?;
    check(&floats(quantiles.unwrap())?, &expected[0]);
    for (index, statistic) in (1..).zip([Statistic::Mean, Statistic::Std, Statistic::Var]) {
        let found = device.statistic_axes_any(statistic, input(), &axes, &options, None)?;
        check(&floats(found.unwrap())?, &expected[index]);
    }

    let labels = Array3::from_shape_vec((3, 4, 5), list::<i8>(&vector["labels"])).unwrap();
    let stats = device.stats_by_label_any(input(), &device.labels(&labels)?, &options)?;
    check(&floats(stats.mean)?, &vector["by_label"][0]);
    check(&floats(stats.std)?, &vector["by_label"][1]);
    Ok(())
}

#[test]
fn quantiles_interpolate_even_beside_an_infinity() -> Result<()> {
    let quantiles = |values: &[f64], fractions: &[f64]| {
        reference().quantiles(values, fractions, &Default::default())
    };
    assert_close(
        &quantiles(&[1.0, 2.0, 3.0, 10.0], &[0.0, 0.5, 0.9])?,
        &[1.0, 2.5, 7.9],
        1e-15,
    );
    assert_eq!(quantiles(&[f64::MIN, f64::MAX], &[0.5])?, [0.0]);
    assert_eq!(
        quantiles(&[1.0, f64::INFINITY], &[0.0, 0.5, 1.0])?,
        [1.0, f64::INFINITY, f64::INFINITY]
    );
    assert!(quantiles(&[f64::NAN], &[0.5])?[0].is_nan() && quantiles(&[], &[0.5])?[0].is_nan());
    Ok(())
}

#[test]
fn a_group_in_which_nothing_counts_has_no_mean() -> Result<()> {
    let (device, all) = (reference(), StatsOptions::default());
    let by_label = device.stats_by_label(&[1, 2, 3, 4], &device.labels(&[2, 0, 2, -1])?, &all)?;
    assert_eq!(by_label.count.to_vec()?, [1, 0, 2]);
    assert_eq!(format!("{:?}", by_label.mean.to_vec()?), "[2.0, NaN, 2.0]");
    assert_eq!(
        device
            .stats_by_label(&[1], &device.labels(&[-1])?, &all)?
            .mean
            .shape(),
        [0]
    );

    let none_valid = all.clone().min_valid(300);
    for (rows, options) in [(0, &all), (2, &none_valid)] {
        let stats = device.stats_axes(&Array2::<u8>::ones((rows, 1)), 0, options)?;
        let figures = (
            stats.count.to_vec()?,
            stats.sum.to_vec()?,
            stats.std.to_vec()?,
            stats.max.to_vec()?,
        );
        assert_eq!(format!("{figures:?}"), "([0], [0], [NaN], [0])");
    }
    Ok(())
}

#[test]
fn one_frames_mask_serves_a_series() -> Result<()> {
    let options = StatsOptions::default().include(&[1, 0]);
    let means = reference().mean_axes(
        &array![[1, 9], [2, 9]],
        Axes::from(1).keepdims(true),
        &options,
    )?;
    assert_eq!(means.to_array()?, array![[1.0], [2.0]].into_dyn());
    Ok(())
}

/// Scaling by a power of two is exact, so it must scale the results and change nothing else.
#[test]
fn floats_of_any_size_have_their_mean_and_deviation() -> Result<()> {
    fn check<T: Numeric>(exponents: &[i32]) -> Result<()> {
        let figures = |scale: f64| -> Result<[f64; 4]> {
            let values = Array1::from_shape_fn(5000, |index| {
                T::from_number((((index * index) % 251) as f64 * scale).into())
            });
            let whole = reference().stats(&values, &Default::default())?;
            let lane = reference().stats_axes(&values, 0, &Default::default())?;
            Ok([
                whole.mean,
                whole.std,
                lane.mean.to_vec()?[0],
                lane.std.to_vec()?[0],
            ])
        };
        for &exponent in exponents {
            let scale = 2f64.powi(exponent);
            assert_eq!(
                figures(scale)?,
                figures(1.0)?.map(|figure| figure * scale),
                "2^{exponent}"
            );
        }
        Ok(())
    }
    check::<f32>(&[56, 110, 120, -76, -149])?;
    check::<f64>(&[664, 1015, -664, -1000])
}

#[test]
fn one_fill_value_does_not_make_the_deviation_infinite() -> Result<()> {
    let mut values = vec![1.5f32; 10_000];
    values[77] = 9.97e36;
    let stats = reference().stats(&values, &Default::default())?;
    assert_close(
        &[stats.mean, stats.std],
        &[9.97e32, 9.97e32 * 9999f64.sqrt()],
        1e-6,
    );
    Ok(())
}

#[test]
fn a_mean_is_never_outside_the_extrema() -> Result<()> {
    for value in [0.1f32, 1e33, f32::MAX] {
        let stats = reference().stats(&vec![value; 100_003], &Default::default())?;
        assert_eq!((stats.mean, stats.std), (value.into(), 0.0));
    }
    assert_eq!(
        reference()
            .mean_axes(&[0.1; 3], 0, &Default::default())?
            .to_vec()?,
        [0.1]
    );
    let stats = reference().stats(&[f32::MIN, f32::INFINITY, f32::MIN], &Default::default())?;
    assert_eq!(stats.mean, f64::INFINITY);
    Ok(())
}

#[test]
fn large_integers_keep_their_deviation_in_a_lane() -> Result<()> {
    let std = reference().std_axes(&[u64::MAX, u64::MAX - 2], 0, &Default::default())?;
    assert_eq!(std.to_vec()?, [1.0]);
    Ok(())
}

#[test]
fn signed_values_count_from_the_least() -> Result<()> {
    let counts = reference().histogram(&[-128i8, 0, 0, 127])?;
    assert_eq!([counts[0], counts[128], counts[255]], [1, 2, 1]);
    for len in [4, 40_000] {
        let values: Vec<i16> = [7, -3].into_iter().cycle().take(len).collect();
        assert_eq!(reference().mode(&values)?, Some((-3, len as u64 / 2)));
    }
    Ok(())
}

#[test]
fn bad_calls_name_their_cause() -> Result<()> {
    let (device, array, all) = (
        reference(),
        Array2::<f32>::zeros((2, 3)),
        StatsOptions::default(),
    );
    assert_invalid(
        device.quantiles(&array, &[1.5], &all),
        "from 0 to 1, not 1.5",
    );
    assert_invalid(
        device.quantiles_axes(&array, &[f64::NAN], 0, &all),
        "not NaN",
    );
    assert_invalid(device.sum_axes(&array, [1, -1]), "axis -1 is repeated");
    assert_invalid(device.std_axes(&array, -3, &all), "axis -3 is out of range");
    for (bins, range, cause) in [
        (0, [0.0, 1.0], "bins, not 0"),
        (MAX_BINS + 1, [0.0, 1.0], "1 to 16777216 bins"),
        (3, [1.0, 1.0], "from 1.0 to 1.0"),
        (3, [0.0, f64::INFINITY], "from 0.0 to inf"),
        (99, [1e16, 1e16 + 2.0], "too narrow"),
    ] {
        assert_invalid(
            device.histogram_bins(&array, bins, Some(range), &all),
            cause,
        );
    }
    assert_invalid(device.labels(&array), "integers, not f32");
    assert_invalid(
        device.labels(&[MAX_LABELS as u64]),
        "16777216 is past the limit of 16777215",
    );
    assert_invalid(
        device.stats_by_label(&array, &device.labels(&[0, 1])?, &all),
        "the labels have shape [2]",
    );
    let one = arr0(1u8);
    assert_invalid(
        device.mean_axes(&one.broadcast((1 << 31) + 1).unwrap(), 0, &all),
        "at most 2147483648",
    );
    Ok(())
}
