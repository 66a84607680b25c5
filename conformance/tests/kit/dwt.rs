//! Pins the reference of `dwt` to known answers.

mod overflow;

use isokern_conformance::dwt::inputs;
use isokern_conformance::generate;
use isokern_core::dwt::Parity::{Even, Odd};
use isokern_core::dwt::{
    Band, DenoiseOptions, DwtOptions, FloatUpdate, IntegerUpdate, Shrink, Step, Taps, Wavelet,
};
use isokern_core::ndarray::{Array, Array2, Array3, ArrayD, Axis, Dimension, array, s};
use isokern_core::{AnyArray, Element, Result};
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

fn list<T>(vector: &Value, name: &str, convert: impl Fn(f64) -> T) -> Vec<T> {
    let numbers = vector[name].as_array().unwrap().iter();
    numbers
        .map(|number| convert(number.as_f64().unwrap()))
        .collect()
}

/// One of a vector's arrays.
fn numbers<T: Element>(vector: &Value, name: &str) -> ArrayD<T> {
    let shape = list(vector, "shape", |len| len as usize);
    ArrayD::from_shape_vec(shape, list(vector, name, generate::cast)).unwrap()
}

/// The vectors that have an answer of some name.
fn vectors_with(answer: &str) -> Vec<Value> {
    let mut all = vectors("dwt").as_array().unwrap().clone();
    all.retain(|vector| vector.get(answer).is_some());
    assert!(!all.is_empty());
    all
}

fn options_of(vector: &Value) -> DwtOptions {
    let [x, y] = ["origin_x", "origin_y"].map(|name| vector[name].as_u64().unwrap_or(0));
    let options = DwtOptions::default()
        .levels(vector["levels"].as_u64().unwrap() as usize)
        .origin(x, y);
    match vector.get("axes") {
        Some(_) => options.axes(list(vector, "axes", |axis| axis as isize)),
        None => options,
    }
}

/// Both directions are within a share of the input's full scale of the vector's `answer`.
fn assert_near<T: Element + Into<f64>>(
    vector: &Value,
    wavelet: &Wavelet,
    answer: &str,
    share: f64,
) {
    let options = options_of(vector);
    let coefficients = forward(&numbers::<T>(vector, "input"), wavelet, &options);
    let image = inverse(&numbers::<T>(vector, answer), wavelet, &options);
    let input = numbers::<f64>(vector, "input");
    let full_scale = input.fold(0.0, |most, pixel| pixel.abs().max(most));
    for (actual, expected) in [(coefficients, numbers(vector, answer)), (image, input)] {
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
fn the_float_wavelets_match_pywavelets() {
    for vector in &vectors_with("output") {
        let wavelet = vector["wavelet"].as_str().unwrap().parse().unwrap();
        assert_near::<f32>(vector, &wavelet, "output", 1e-5);
        assert_near::<f64>(vector, &wavelet, "output", 1e-9);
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
        assert_near::<f32>(vector, &Wavelet::CDF97, "cdf97", 1e-5);
        assert_near::<f64>(vector, &Wavelet::CDF97, "cdf97", 1e-5);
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
fn a_periodic_wavelet_inverts_at_any_size_and_keeps_a_constant_out_of_the_details() -> Result<()> {
    let options = DwtOptions::default().levels(4);
    for wavelet in Wavelet::names().skip(3).map(|name| name.parse().unwrap()) {
        for shape in [(1, 1), (1, 2), (3, 1), (5, 7), (22, 45)] {
            let image = inputs::image::<f64>(shape, 1);
            let errors = inverse(&forward(&image, &wavelet, &options), &wavelet, &options) - image;
            assert!(errors.iter().all(|error| error.abs() < 1e-9), "{errors}");

            let mut flat = forward(&Array2::<f64>::ones(shape), &wavelet, &options);
            for (_, details) in &options.bands(flat.view_mut())?[1..] {
                assert!(
                    details.iter().all(|detail| detail.abs() < 1e-9),
                    "{details}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn each_frame_of_a_batch_is_transformed_alone() {
    let stack = generate::random::<i32, _>((5, 3, 6), 1);
    let options = DwtOptions::default().levels(2).origin(1, 2);
    let all = forward(&stack, &Wavelet::CDF53, &options.axes([-1, 0]));
    for index in 0..3 {
        let frame = stack.slice(s![.., index, ..]).to_owned();
        assert_eq!(
            all.slice(s![.., index, ..]),
            forward(&frame, &Wavelet::CDF53, &options)
        );
    }
}

#[test]
fn the_views_of_a_volumes_bands_are_where_their_ranges_say() -> Result<()> {
    let mut all = generate::random::<i32, _>((5, 2, 6, 7), 1).into_dyn();
    let (copy, options) = (all.clone(), DwtOptions::default().levels(2).axes([3, 0, 2]));
    let bands = options.bands(all.view_mut())?;
    assert_eq!(
        bands.iter().map(|(_, view)| view.len()).sum::<usize>(),
        copy.len()
    );
    assert!(
        bands
            .iter()
            .all(|(band, view)| *view == band.of(copy.view()))
    );
    let (band, _) = &bands[11];
    assert_eq!((band.level, &band.key[..]), (1, "daa"));
    assert_eq!(band.ranges, [0..3, 0..2, 0..3, 4..7]);
    Ok(())
}

#[test]
fn shrinking_equals_changing_the_bands_first() -> Result<()> {
    let (wavelet, options) = (Wavelet::CDF97, DwtOptions::default().levels(2));
    let coefficients = generate::random::<i8, _>((13, 10), 1).mapv(f32::from);
    let soft = |x: f32, t: f32| x.signum() * (x.abs() - t).max(0.0);
    let hard = |x: f32, t: f32| if x.abs() < t { 0.0 } else { x };
    for (usual, rule) in [
        (Shrink::soft(9.0), soft as fn(_, _) -> _),
        (Shrink::hard(9.0), hard),
    ] {
        let mut changed = coefficients.clone();
        for (band, mut view) in options.bands(changed.view_mut())?.into_iter().skip(1) {
            let threshold = match (band.level, &band.key[..]) {
                (2, "ad") => 70.0,
                (2, _) => 40.0,
                _ => 9.0,
            };
            view.mapv_inplace(|x| rule(x, threshold));
        }
        let shrink = usual.level(2, 40.0).band(2, "ad", 70.0);
        let shrunk = reference().idwt_shrunk(&coefficients, &wavelet, &options, &shrink)?;
        assert_eq!(shrunk.into_array()?, inverse(&changed, &wavelet, &options));
    }
    Ok(())
}

#[test]
fn denoising_matches_pywavelets_in_each_channel_at_any_scale() -> Result<()> {
    let vector = &vectors_with("denoised")[0];
    let scales = array![1.0, 1e-200, 1e200];
    let channels = |name| numbers::<f64>(vector, name).insert_axis(Axis(2)) * &scales;
    let options = DenoiseOptions::default().levels(2).axes([0, 1]);
    let clean = reference().denoise::<f64, _>(&channels("input"), &"db2".parse()?, &options)?;
    let errors = (clean.into_array()? - channels("denoised")) / &scales;
    assert!(errors.iter().all(|error| error.abs() < 1e-6), "{errors}");
    Ok(())
}

#[test]
fn denoising_allows_for_the_gains_of_the_bands() -> Result<()> {
    let Wavelet::Float { steps, .. } = Wavelet::CDF97 else {
        panic!("it has floats")
    };
    let rescaled = Wavelet::float(steps.to_vec(), [4.0, 0.5], [0.25, 2.0]);
    let (image, options) = (
        inputs::image::<f64>((40, 56), 1),
        DenoiseOptions::default().levels(3),
    );
    for options in [options, options.sigma(9.0)] {
        let denoise = |wavelet| {
            reference()
                .denoise::<f64, _>(&image, wavelet, &options)?
                .into_array()
        };
        let (usual, other) = (denoise(&Wavelet::CDF97)?, denoise(&rescaled)?);
        assert!((&usual - other).iter().all(|error| error.abs() < 1e-9));
        assert!((usual - &image).std(0.0) > 5.0);
    }
    Ok(())
}

#[test]
fn denoising_leaves_alone_what_has_no_noise_and_refuses_what_it_cannot_do() -> Result<()> {
    let (device, db1, usual) = (reference(), "db1".parse()?, DenoiseOptions::default());
    for shape in [(0, 4), (1, 1), (1, 9), (8, 8)] {
        let flat = Array2::from_elem(shape, 7u8);
        assert_eq!(
            device.denoise::<u8, _>(&flat, &db1, &usual)?.into_array()?,
            flat
        );
    }
    let clipped = device.denoise::<u8, _>(&[-3.0, 1.6, 300.0], &db1, &usual.sigma(0.0))?;
    assert_eq!(clipped.to_vec()?, [0, 2, 255]);
    assert_invalid(
        device.denoise::<f32, _>(&[1], &Wavelet::HAAR, &usual),
        "float wavelet: db1",
    );
    assert_invalid(
        device.denoise::<f32, _>(&[1], &db1, &usual.sigma(-1.0)),
        "not -1",
    );
    Ok(())
}

#[test]
fn pixels_become_a_type_that_holds_them() -> Result<()> {
    let usual = |pixels: AnyArray, wavelet, levels| {
        let options = DwtOptions::default().levels(levels);
        let made = reference().dwt_any(pixels.view().into(), wavelet, &options, None, None)?;
        made.unwrap().into_array()
    };
    let (haar, cdf97) = (&Wavelet::HAAR, &Wavelet::CDF97);
    assert_eq!(
        usual(array![-20000i16, 20000].into(), haar, 1)?,
        array![0, 40000].into()
    );
    assert_eq!(
        usual(array![i32::MAX].into(), cdf97, 0)?,
        array![2147483647.0].into()
    );
    assert_eq!(usual(array![-3i16].into(), cdf97, 0)?, array![-3f32].into());
    assert_eq!(usual(array![7u64].into(), haar, 0)?, array![7].into());
    assert_invalid(
        usual(array![1, u32::MAX].into(), haar, 1),
        "[1] is 4294967295",
    );
    assert_invalid(usual(array![1f32].into(), haar, 1), "db1");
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
    let periodic = |first, count| {
        let step = |target| Step {
            target,
            update: Taps::new(first, [0.5; 2]),
        };
        let steps = [Odd, Even].into_iter().cycle().take(count).map(step);
        device.idwt(&[1f32], &Wavelet::periodic(steps.collect(), [1.0; 2]), once)
    };
    assert_invalid(periodic(2, 1), "distance 2");
    assert_invalid(periodic(i32::MAX, 1), "distance 2147483647");
    assert_invalid(periodic(7, 3), "but the limit is 16");
    assert_invalid("db9".parse::<Wavelet>(), "haar, db1, db2");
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

    let along = |axes: &[isize]| device.idwt(&array![[1]], haar, &once.axes(axes.to_vec()));
    assert_invalid(along(&[1, -1]), "axis 1 is named twice");
    assert_invalid(along(&[-3]), "no axis -3");
    assert_invalid(along(&[]), "0 axes");
    assert_invalid(along(&[0; 4]), "4 axes");
    let db1 = "db1".parse().unwrap();
    assert_invalid(
        device.idwt(&[1f32], &db1, &once.origin(2, 0)),
        "periodic wavelet has none",
    );

    let shrunk = |shrink| device.idwt_shrunk(&[1, 2], haar, &once, &shrink);
    assert_invalid(shrunk(Shrink::soft(f64::NAN)), "not NaN");
    assert_invalid(
        shrunk(Shrink::soft(1.0).level(2, 1.0)),
        "no detail band at level 2",
    );
    assert_invalid(
        shrunk(Shrink::hard(1.0).band(1, "dd", 1.0)),
        "no detail band \"dd\"",
    );
}
