//! Pins the reference of `dwt` to known answers.

use isokern_conformance::dwt::inputs;
use isokern_conformance::generate;
use isokern_core::dwt::Parity::{Even, Odd};
use isokern_core::dwt::{Band, DwtOptions, FloatUpdate, IntegerUpdate, Step, Wavelet};
use isokern_core::ndarray::{Array, Array2, Array3, Dimension, array};
use isokern_core::{Element, Result};
use serde_json::Value;

use crate::known::{assert_invalid, json, reference, samples, vectors};

fn forward<T: Element, D: Dimension>(
    image: &Array<T, D>,
    wavelet: &Wavelet,
    options: &DwtOptions,
) -> Array<T, D> {
    reference()
        .dwt(image, wavelet, options)
        .unwrap()
        .into_array()
        .unwrap()
}

fn inverse<T: Element, D: Dimension>(
    coefficients: &Array<T, D>,
    wavelet: &Wavelet,
    options: &DwtOptions,
) -> Array<T, D> {
    reference()
        .idwt(coefficients, wavelet, options)
        .unwrap()
        .into_array()
        .unwrap()
}

/// One of a vector's arrays.
fn numbers<T: Element>(vector: &Value, name: &str) -> Array2<T> {
    let [rows, columns] = [0, 1].map(|axis| vector["shape"][axis].as_u64().unwrap() as usize);
    Array2::from_shape_fn((rows, columns), |(y, x)| {
        generate::cast(vector[name][y * columns + x].as_f64().unwrap())
    })
}

fn options_of(vector: &Value) -> DwtOptions {
    let [x, y] = ["origin_x", "origin_y"].map(|name| vector[name].as_u64().unwrap_or(0));
    DwtOptions::default()
        .levels(vector["levels"].as_u64().unwrap() as usize)
        .origin(x, y)
}

/// Both directions of CDF 9/7 are within a share of the full scale of the vector's answers.
fn assert_cdf97<T: Element + Into<f64>>(vector: &Value, share: f64) {
    let (wavelet, options) = (Wavelet::CDF97, options_of(vector));
    let coefficients = forward(&numbers::<T>(vector, "input"), &wavelet, &options);
    let image = inverse(&numbers::<T>(vector, "cdf97"), &wavelet, &options);
    let input = numbers::<f64>(vector, "input");
    let full_scale = input.fold(0.0, |most, pixel| pixel.abs().max(most));
    for (actual, expected) in [(coefficients, numbers(vector, "cdf97")), (image, input)] {
        let errors = actual.mapv(T::into) - expected;
        assert!(
            errors.iter().all(|error| error.abs() <= share * full_scale),
            "{errors} in {vector}"
        );
    }
}

#[test]
fn cdf53_gives_the_worked_answers() {
    let cdf53 = |image, options| forward(&image, &Wavelet::CDF53, &options);
    let once = DwtOptions::default();
    let row = array![[101, 103, 104, 105, 96, 97, 96, 102, 109]] - 128;
    assert_eq!(
        cdf53(row, once),
        array![[-26, -22, -30, -32, -19, 1, 5, 1, 0]]
    );
    assert_eq!(cdf53(array![[0, 1], [0, 0]], once), array![[1, 1], [0, -1]]);
    assert_eq!(cdf53(array![[-1, 0, 0]], once), array![[0, 1, 1]]);
    assert_eq!(cdf53(array![[5]], once.origin(1, 0)), array![[10]]);
    assert_eq!(cdf53(array![[5]], once.origin(2, 0)), array![[5]]);
}

#[test]
fn haar_gives_floored_means_and_differences() {
    let haar = |row, x| forward(&row, &Wavelet::HAAR, &DwtOptions::default().origin(x, 0));
    assert_eq!(haar(array![7, 2, -3, 4], 0), array![4, 0, -5, 7]);
    // The first sample has no neighbour before it, and the last none after it.
    assert_eq!(haar(array![7, 2, -3, 4], 1), array![-1, 1, 5, -5]);
}

#[test]
fn i16_sums_have_32_bits() {
    let row = forward(
        &array![30000i16, 30000, 30000],
        &Wavelet::CDF53,
        &DwtOptions::default(),
    );
    assert_eq!(row, array![30000, 30000, 0]);
}

#[test]
fn integer_round_trips_are_exact_even_after_an_overflow() {
    fn check<T: Element>(image: &Array2<T>, options: DwtOptions) {
        let own = inputs::wavelet::<T>(&[Even, Odd, Odd, Even, Odd], 1);
        for wavelet in [Wavelet::CDF53, Wavelet::HAAR, own] {
            let coefficients = forward(image, &wavelet, &options);
            assert_eq!(
                inverse(&coefficients, &wavelet, &options),
                image,
                "{wavelet:?}"
            );
        }
    }
    let options = DwtOptions::default().levels(4);
    check(&array![[9, -4]], options.origin(117, 0));
    check(&array![[1 << 30, -1, 1 << 30, 5]], options);
    check(
        &generate::random::<i32, _>((33, 40), 1),
        options.origin(3, 6),
    );
    check(
        &generate::random::<i16, _>((33, 40), 2),
        options.origin(3, 6),
    );
}

#[test]
fn cdf97_matches_pywavelets() {
    for vector in vectors("dwt").as_array().unwrap() {
        assert_cdf97::<f32>(vector, 1e-5);
        assert_cdf97::<f64>(vector, 1e-9);
    }
}

#[test]
fn both_wavelets_match_openjpeg() {
    let Some(samples) = samples() else { return };
    for vector in json(&samples.join("dwt/openjpeg_small.json"))
        .as_array()
        .unwrap()
    {
        let [image, coefficients] = ["input", "cdf53"].map(|name| numbers::<i32>(vector, name));
        let options = options_of(vector);
        assert_eq!(forward(&image, &Wavelet::CDF53, &options), coefficients);
        assert_eq!(inverse(&coefficients, &Wavelet::CDF53, &options), image);
        assert_cdf97::<f32>(vector, 1e-5);
        assert_cdf97::<f64>(vector, 1e-5);
    }
}

#[test]
fn a_reduced_inverse_is_the_low_band_of_a_shallower_transform() -> Result<()> {
    let image = inputs::image::<i32>((21, 30), 1);
    let options = DwtOptions::default().levels(3).origin(5, 2);
    let coefficients = forward(&image, &Wavelet::CDF53, &options);
    for level in 0..=3 {
        let shallower = forward(&image, &Wavelet::CDF53, &options.levels(level));
        let reduced = reference().idwt_reduced(&coefficients, &Wavelet::CDF53, &options, level)?;
        assert_eq!(
            reduced.into_array()?,
            options.band(shallower, level, Band::LL)?
        );
    }
    Ok(())
}

#[test]
fn the_bands_cover_every_coefficient_once() -> Result<()> {
    for (shape, x, y) in [
        (&[7, 10][..], 0, 0),
        (&[5, 2], 117, 3),
        (&[9], 1, 0),
        (&[9], 0, 1),
    ] {
        let options = DwtOptions::default().levels(4).origin(x, y);
        let mut counts = Array::<u8, _>::zeros(shape);
        let details = (1..=4).flat_map(|level| Band::DETAILS.map(|band| (level, band)));
        for (level, band) in details.chain([(4, Band::LL)]) {
            options
                .band(counts.view_mut(), level, band)?
                .mapv_inplace(|count| count + 1);
        }
        assert_eq!(counts, Array::<u8, _>::ones(shape), "{options:?}");
    }
    Ok(())
}

#[test]
fn vertical_stripes_reach_only_the_hl_band() -> Result<()> {
    let options = DwtOptions::default();
    let stripes = Array2::from_shape_fn((6, 8), |(_, x)| x as i32 % 2 * 10);
    let coefficients = forward(&stripes, &Wavelet::CDF53, &options);
    for (band, value) in [(Band::LL, 5), (Band::HL, 10), (Band::LH, 0), (Band::HH, 0)] {
        assert_eq!(
            options.band(coefficients.view(), 1, band)?,
            Array2::from_elem((3, 4), value)
        );
    }
    Ok(())
}

#[test]
fn a_wavelet_that_does_not_suit_the_type_is_refused() {
    let (device, once) = (reference(), &DwtOptions::default());
    let (cdf53, cdf97) = (&Wavelet::CDF53, &Wavelet::CDF97);
    assert_invalid(
        device.dwt::<i32, _>(&[1], cdf97, once),
        "f32 or f64 coefficients, not i32",
    );
    assert_invalid(
        device.dwt::<i32, _>(&[1f32], cdf53, once),
        "pixels, not f32",
    );
    assert_invalid(
        device.dwt::<i16, _>(&[1u16], cdf53, once),
        "u16 pixels do not widen to i16",
    );
    assert_invalid(
        device.idwt(&[1u8], cdf53, once),
        "i32 or i16 coefficients, not u8",
    );
}

#[test]
fn a_malformed_wavelet_is_refused() {
    let (device, once) = (reference(), &DwtOptions::default());
    let integer = |update, count| {
        device.idwt(
            &[1],
            &Wavelet::integer(vec![Step::odd(update); count]),
            once,
        )
    };
    let update = IntegerUpdate::add(1, 1, 0, 1);
    assert_invalid(integer(update, 17), "17 steps, but the limit is 16");
    assert_invalid(
        integer(
            IntegerUpdate {
                shift: 32,
                ..update
            },
            1,
        ),
        "shifts by 32",
    );
    assert_invalid(integer(IntegerUpdate { sign: 0, ..update }, 1), "sign 0");
    for (weight, gain) in [(f64::NAN, 1.0), (1.0, 1e39)] {
        let steps = vec![Step::odd(FloatUpdate::Symmetric(weight))];
        let wavelet = Wavelet::float(steps, [1.0; 2], [1.0, gain]);
        assert_invalid(device.idwt(&[1f32], &wavelet, once), "not a finite f32");
    }
}

#[test]
fn a_wrong_shape_or_level_is_refused() {
    let (device, haar, once) = (reference(), &Wavelet::HAAR, DwtOptions::default());
    assert_invalid(device.idwt(&[1], haar, &once.levels(33)), "33 levels");
    assert_invalid(
        device.idwt(&Array3::<i32>::zeros((2, 3, 4)), haar, &once),
        "shape [2, 3, 4]",
    );
    assert_invalid(
        device.dwt_into(&[1, 2], haar, &once, &mut [0; 3]),
        "shape [3], but shape [2]",
    );
    assert_invalid(device.idwt_reduced(&[1, 2], haar, &once, 2), "no level 2");
    assert_invalid(once.region(&[4, 4], 0, Band::HH), "no HH band at level 0");
}
