//! Pins the reference of `reduce` to known answers.

mod counted;

use isokern_conformance::reduce::reductions::{Echo, FirstZero, MixedSum, Mode, XorSum};
use isokern_conformance::reduce::{check_forms, inputs};
use isokern_core::ndarray::{Array1, Array2, Array3, ArrayView1, arr0, array, s};
use isokern_core::reduce::{Number, Numeric, StatsOptions};
use isokern_core::{ElementType, Error, Result, f16, with_element};
use serde_json::Value;

use crate::known::{assert_invalid, reference, vectors};

fn number(value: &Value) -> Number {
    value.to_string().parse().unwrap()
}

fn list<T: Numeric>(values: &Value) -> Vec<T> {
    let values = values.as_array().unwrap().iter();
    values
        .map(|value| number(value).to_element().unwrap())
        .collect()
}

#[test]
fn every_type_gives_numpys_answers() {
    let vectors = vectors("reduce");
    for (vector, element) in vectors.as_array().unwrap().iter().zip(ElementType::ALL) {
        assert_eq!(vector["element"], element.name());
        with_element!(element, T => check_vector::<T>(vector)).unwrap();
    }
}

fn check_vector<T: Numeric>(vector: &Value) -> Result<()> {
    let (device, values) = (reference(), list::<T>(&vector["values"]));
    let is_sum = |sum: T::Sum, expected: &Value| Some(sum) == T::sum_from_number(number(expected));
    assert!(is_sum(device.sum(&values)?, &vector["sum"]));
    let extrema = device.min_max(&values)?.unwrap();
    assert_eq!(
        list::<u64>(&vector["extrema"]),
        [extrema.argmin as u64, extrema.argmax as u64]
    );
    assert_eq!(
        [extrema.min, extrema.max],
        [values[extrema.argmin], values[extrema.argmax]]
    );
    assert_eq!(
        vector["first_of_last"],
        device.find(&values, values[59])?.unwrap()
    );

    let (include, valid) = (list::<u8>(&vector["include"]), list::<T>(&vector["valid"]));
    let options = StatsOptions::default()
        .include(&include)
        .min_valid(valid[0])
        .max_valid(valid[1]);
    let (stats, expected) = (device.stats(&values, &options)?, &vector["stats"]);
    assert!(expected[0] == stats.count && is_sum(stats.sum, &expected[1]));
    for (actual, expected) in [(stats.mean, &expected[2]), (stats.std, &expected[3])] {
        assert!(
            (actual / expected.as_f64().unwrap() - 1.0).abs() < 1e-6,
            "{actual} is not {expected}"
        );
    }
    let extrema = stats.extrema.unwrap();
    assert_eq!(
        list::<u64>(&vector["stats_extrema"]),
        [extrema.argmin as u64, extrema.argmax as u64]
    );

    let (array, expected) = (
        Array3::from_shape_vec((3, 4, 5), values).unwrap(),
        &vector["along_axis_1"],
    );
    counted::check_vector(&array.view().into(), vector)?;
    assert_eq!(
        device.sum_axis(&array, 1)?.to_vec()?,
        list::<T::AxisSum>(&expected[0])
    );
    assert_eq!(
        device.min_axis(&array, 1)?.to_vec()?,
        list::<T>(&expected[1])
    );
    assert_eq!(
        device.max_axis(&array, 1)?.to_vec()?,
        list::<T>(&expected[2])
    );
    Ok(())
}

#[test]
fn extrema_skip_nan_and_the_first_wins_a_tie() -> Result<()> {
    let positions = |values: &[f32]| {
        Ok::<_, Error>(
            reference()
                .min_max(values)?
                .map(|found| (found.argmin, found.argmax)),
        )
    };
    assert_eq!(positions(&[f32::INFINITY; 10])?, Some((0, 0)));
    assert_eq!(positions(&[f32::NAN, f32::NAN])?, None);
    assert_eq!(
        positions(&[f32::NAN, f32::NAN, f32::INFINITY])?,
        Some((2, 2))
    );
    assert_eq!(positions(&[0.0, -0.0])?, Some((0, 0)));
    assert_eq!(positions(&[])?, None);
    Ok(())
}

#[test]
fn find_takes_either_zero_and_never_nan() -> Result<()> {
    let values = [f32::NAN, -0.0, 0.0];
    assert_eq!(reference().find(&values, 0.0)?, Some(1));
    assert_eq!(reference().find(&values, f32::NAN)?, None);
    Ok(())
}

#[test]
fn a_lane_of_nan_gives_nan_and_minus_zero_is_the_lesser() -> Result<()> {
    let lanes = array![
        [f32::NAN, f32::NAN],
        [0.0, -0.0],
        [-0.0, 0.0],
        [f32::NAN, 1.0]
    ];
    assert_eq!(
        format!("{:?}", reference().min_axis(&lanes, 1)?.to_vec()?),
        "[NaN, -0.0, -0.0, 1.0]"
    );
    assert_eq!(
        format!("{:?}", reference().max_axis(&lanes, 1)?.to_vec()?),
        "[NaN, 0.0, 0.0, 1.0]"
    );
    Ok(())
}

/// 2^24 + 1 is no `f32`, so a one is lost if it meets the large term alone.
#[test]
fn floats_add_in_the_documented_tree() -> Result<()> {
    let excess = |ones: [usize; 2]| {
        let mut values = vec![0.0f32; 4096];
        (values[0], values[ones[0]], values[ones[1]]) = (16777216.0, 1.0, 1.0);
        reference().sum(&values).map(|sum| sum - 16777216.0)
    };
    assert_eq!([excess([1, 513])?, excess([2048, 3072])?], [2.0, 2.0]);
    assert_eq!([excess([2, 3])?, excess([1024, 3072])?], [0.0, 0.0]);
    Ok(())
}

#[test]
fn sums_are_wide_enough() -> Result<()> {
    assert_eq!(
        reference().sum(&[u64::MAX, u64::MAX])?,
        36893488147419103230
    );
    assert_eq!(reference().sum(&[f16::MAX, f16::MAX])?, 131008.0);
    assert_eq!(reference().sum(&[0.0f64; 0])?.to_bits(), 0);
    assert_eq!(reference().sum(&arr0(7u8))?, 7);
    Ok(())
}

#[test]
fn the_standard_deviation_does_not_cancel() -> Result<()> {
    fn std<T: Numeric>(values: &[T]) -> f64 {
        reference()
            .stats(values, &StatsOptions::default())
            .unwrap()
            .std
    }
    assert_eq!(
        format!("{:.4}", std(&[1e6f32, 1e6 + 1.0, 1e6 + 2.0])),
        "0.8165"
    );
    assert_eq!(std(&[u64::MAX, u64::MAX - 2]), 1.0);
    assert_eq!(std(&[i64::MIN, i64::MAX]), 2f64.powi(63));
    assert_eq!(std(&[0.1f32; 5000]), 0.0);

    // Neither a large mean nor a first block far from it may cost digits.
    let mut values = inputs::clustered::<f32, _>(300_001, 1e6, 1);
    for outliers in [0, 1024] {
        values.slice_mut(s![..outliers]).fill(0.0);
        let exact = values.mapv(f64::from).std(0.0);
        assert!((std(values.as_slice().unwrap()) / exact - 1.0).abs() < 1e-6);
    }
    Ok(())
}

#[test]
fn the_valid_range_rounds_to_the_element_type() -> Result<()> {
    let range = |low: f64, high: f64| StatsOptions::default().min_valid(low).max_valid(high);
    assert_eq!(range(-7.0, 2.9).valid_range::<u8>()?, Some(0..=2));
    assert_eq!(range(0.5, 1e30).valid_range::<i64>()?, Some(1..=i64::MAX));
    assert_eq!(range(0.2, 0.8).valid_range::<u8>()?, None);
    assert_eq!(range(256.0, 300.0).valid_range::<u8>()?, None);
    assert_eq!(
        range(-1e300, 0.1).valid_range::<f32>()?,
        Some(f32::MIN..=0.1)
    );
    assert_eq!(range(1e6, 1e7).valid_range::<f16>()?, None);

    let nothing = reference().stats(&[1u8, 2], &range(3.0, 4.0))?;
    assert!(
        nothing.count == 0
            && nothing.sum == 0
            && nothing.mean.is_nan()
            && nothing.extrema.is_none()
    );
    Ok(())
}

#[test]
fn the_lowest_of_the_commonest_values_is_the_mode() -> Result<()> {
    let values = [9u16, 65535, 4, 9, 4];
    let counts = reference().histogram(&values)?;
    assert_eq!(
        (counts.len(), counts[65535], counts.iter().sum()),
        (65536, 1, 5u64)
    );
    assert_eq!(reference().mode(&values)?, Some((4, 2)));
    assert_eq!(reference().mode(&[0u8; 0])?, None);
    Ok(())
}

#[test]
fn a_view_gives_the_answer_of_its_copy() -> Result<()> {
    let array = isokern_conformance::generate::random::<f32, _>((5, 6, 70), 1);
    let row = ArrayView1::from(&[1.5, -2.0, 4.0]);
    let views = [
        array.t(),
        array.slice(s![..;-1, 1..;2, ..;-1]),
        array.view().permuted_axes([1, 2, 0]),
        row.broadcast((4, 2, 3)).unwrap(),
    ];
    for view in views {
        let (device, copy) = (reference(), view.as_standard_layout());
        assert_eq!(
            device.stats(&view, &StatsOptions::default())?,
            device.stats(&copy, &StatsOptions::default())?
        );
        for axis in 0..3 {
            assert_eq!(
                device.sum_axis(&view, axis)?.to_array()?,
                device.sum_axis(&copy, axis)?.to_array()?
            );
        }
    }
    Ok(())
}

#[test]
fn the_custom_reductions_give_their_worked_answers() -> Result<()> {
    let device = reference();
    assert_eq!(
        device.reduce(&XorSum, (&[i32::MAX, 6], &[0, 3]))?,
        i32::MIN + 4
    );
    assert_eq!(
        device.reduce(
            &MixedSum,
            (&[-1, 2], &[3.0, 0.5], &[[i32::MAX; 3], [1, 2, 3]])
        )?,
        3 * i64::from(i32::MAX) + 9
    );
    assert_eq!(device.reduce(&Mode, &[5, 3, 5, 3, 200])?, Some((3, 2)));
    assert_eq!(device.reduce(&FirstZero::<1>, &[1, 1])?, None);
    assert_eq!(
        device.reduce(&FirstZero::<3>, &inputs::needles((2, 3, 4), &[23, 18]))?,
        Some([1, 1, 2])
    );
    assert_eq!(
        device.reduce(&Echo::new([u64::MAX, 1 << 63]), &[0])?,
        [u64::MAX, 1 << 63]
    );
    Ok(())
}

#[test]
fn the_check_of_two_forms_cannot_pass_without_comparing_them() {
    assert_invalid(
        check_forms(&reference(), &XorSum, (&[1], &[2])),
        "runs the Rust form",
    );
    assert_invalid(
        check_forms(&reference(), &XorSum, (&[], &[])),
        "the inputs are empty",
    );
}

#[test]
fn bad_calls_name_their_cause() {
    let (device, array) = (reference(), Array2::<i32>::zeros((2, 3)));
    let mask = Array2::<u8>::ones((3, 2));
    let options = StatsOptions::default();
    assert_invalid(
        device.stats(&array, &options.clone().include(&mask)),
        "include mask has shape [3, 2], but shape [2, 3]",
    );
    assert_invalid(
        device.stats(&array, &options.min_valid(2).max_valid(1)),
        "range from 2 to 1",
    );
    assert_invalid(
        device.sum_axis(&array, 2),
        "axis 2 is out of range for an array of shape [2, 3]",
    );
    assert_invalid(
        device.max_axis_into(&array, 0, &mut Array1::zeros(2)),
        "output has shape [2], but shape [3]",
    );
    assert_invalid(device.min_axis(&Array2::<u8>::zeros((0, 3)), 0), "length 0");
    assert_invalid(device.sum_axis(&array![[u64::MAX, 1]], 1), "overflows u64");
    assert_invalid(device.histogram(&array), "of i32 needs a number of bins");
    assert_invalid(
        device.reduce(&XorSum, (&array, &array.t())),
        "second input has shape [3, 2]",
    );
    assert_invalid(
        device.reduce(&Echo::new([0u64; 513]), &[0]),
        "4104 bytes, but it must have 1 to 4096",
    );

    let one = arr0(1i32);
    assert_invalid(
        device.sum_axis(&one.broadcast((1 << 32) + 1).unwrap(), 0),
        "the limit is 4294967296",
    );
    assert_invalid(
        device.sum(&one.broadcast(1 << 62).unwrap()),
        "overflows the address space",
    );
}
