//! Pins the reference of `series`, and core's own steps, to known answers.

use isokern_conformance::{Options, Reference, Scale, generate, run};
use isokern_core::bitshuffle::BitshuffleJob;
use isokern_core::byte_offset::{DecodeJob, Decoded};
use isokern_core::ndarray::{Array1, array};
use isokern_core::reduce::{Number, Numeric, ReduceJob};
use isokern_core::series::{Accumulator, AccumulatorOptions, Frame, Projection, Projections};
use isokern_core::{
    AnyArray, Backend, Device, Error, Info, Result, Threads, with_array, with_element,
};
use serde_json::from_value;

use crate::known::{assert_invalid, element, reference, vectors};

const ALL: [Projection; 6] = [
    Projection::Sum,
    Projection::Max,
    Projection::Count,
    Projection::Min,
    Projection::Mean,
    Projection::Std,
];

fn series(
    frames: &[AnyArray],
    min_valid: Option<Number>,
    include: Option<&AnyArray>,
) -> Accumulator {
    let mut options = AccumulatorOptions::default();
    (options.moments, options.min_valid) = (true, min_valid);
    let mut series = Accumulator::new(&reference(), options).unwrap();
    if let Some(mask) = include {
        series.include(mask.into()).unwrap();
    }
    let frames: Vec<_> = frames.iter().map(Frame::pixels).collect();
    assert!(series.add(&frames).iter().all(Result::is_ok));
    series
}

/// The series of one pixel.
fn pixel<T: Numeric>(values: &[T]) -> Accumulator {
    series(
        &Vec::from_iter(values.iter().map(|&value| array![value].into())),
        None,
        None,
    )
}

fn figures(series: &Accumulator, which: Projection) -> Vec<f64> {
    with_array!(series.read(which).unwrap(), array => array.iter().map(|&value| Number::from(value).to_f64()).collect())
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    let is_close = |(a, b): (&f64, &f64)| {
        a == b || (a - b).abs() <= 1e-14 * b.abs() || (a.is_nan() && b.is_nan())
    };
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?} is not {expected:?}"
    );
}

#[test]
fn projections_are_numpys() {
    for vector in vectors("series").as_array().unwrap() {
        let frames: Vec<Vec<f64>> = from_value(vector["frames"].clone()).unwrap();
        let frame = |values: Vec<f64>| -> AnyArray {
            with_element!(element(&vector["element"]), T => Array1::from(values).mapv(generate::cast::<T>).into())
        };
        let series = series(
            &Vec::from_iter(frames.into_iter().map(frame)),
            Some(0.into()),
            None,
        );
        for name in ["sum", "max", "count", "mean", "std"] {
            let expected: Vec<Option<f64>> = from_value(vector[name].clone()).unwrap();
            let expected: Vec<_> = expected
                .iter()
                .map(|value| value.unwrap_or(f64::NAN))
                .collect();
            assert_close(&figures(&series, name.parse().unwrap()), &expected);
        }
    }
}

#[test]
fn a_pixel_that_the_mask_leaves_out_has_the_figures_of_no_frames() {
    let frames = [array![3_i16, 9, -1].into(), array![5_i16, 9, -2].into()];
    let series = series(
        &frames,
        Some(0.into()),
        Some(&array![0.5_f32, 0.0, 1.0].into()),
    );
    let nan = f64::NAN;
    let expected = [
        [8.0, 0.0, 0.0],
        [5.0, -32768.0, -1.0],
        [2.0, 0.0, 0.0],
        [3.0, 32767.0, 32767.0],
        [4.0, nan, nan],
        [1.0, nan, nan],
    ];
    for (which, expected) in ALL.into_iter().zip(expected) {
        assert_close(&figures(&series, which), &expected);
    }
}

#[test]
fn the_moments_of_the_largest_integers_are_exact() {
    let unsigned = pixel(&[u64::MAX, u64::MAX - 2]);
    assert_eq!(figures(&unsigned, Projection::Std), [1.0]);
    assert_invalid(unsigned.read(Projection::Sum), "does not fit u64");
    let signed = pixel(&[i64::MAX, i64::MAX, i64::MIN, i64::MIN]);
    assert_eq!(signed.read(Projection::Sum).unwrap(), array![-2_i64].into());
    assert_eq!(figures(&signed, Projection::Std), [2_f64.powi(63)]);
}

#[test]
fn the_moments_of_floats_hold_at_any_scale_and_offset() {
    for (offset, step) in [
        (0.0, 1e-300),
        (0.0, 1e-200),
        (0.0, 1e200),
        (0.0, 5e307),
        (1e15, 1.0),
    ] {
        let series = pixel(&[offset + step, offset + 3.0 * step]);
        assert_close(&figures(&series, Projection::Mean), &[offset + 2.0 * step]);
        assert_close(&figures(&series, Projection::Std), &[step]);
    }
    assert_close(
        &figures(&pixel(&[1e-200, 1.0, 3e200]), Projection::Std),
        &[2_f64.sqrt() * 1e200],
    );
    let infinite = pixel(&[1.0, f64::INFINITY]);
    assert_close(
        &[Projection::Mean, Projection::Std].map(|which| figures(&infinite, which)[0]),
        &[f64::INFINITY, f64::NAN],
    );
}

#[test]
fn saved_halves_merge_to_the_whole() -> Result<()> {
    let mask = generate::mask(40, 0.8, 0).into();
    for element in isokern_core::ElementType::ALL {
        let frame = |seed| with_element!(element, T => generate::random::<T, _>(40, seed).into());
        let frames: Vec<AnyArray> = (0..6).map(frame).collect();
        let [whole, mut earlier, later] = [&frames[..], &frames[..2], &frames[2..]]
            .map(|frames| series(frames, Some(0.into()), Some(&mask)));
        earlier.merge(&Projections::from_bytes(
            &reference(),
            &later.projections()?.to_bytes()?,
        )?)?;
        assert_eq!(earlier.projections()?.frames(), 6);
        for which in ALL {
            let [merged, whole] = [&earlier, &whole].map(|series| {
                format!(
                    "{:?}",
                    series.read(which).map(
                        |array| with_array!(array, array => format!("{:.9?}", array.as_slice()))
                    )
                )
            });
            assert_eq!(merged, whole, "{which:?} of {element}");
        }
    }
    Ok(())
}

#[test]
fn unlike_series_do_not_merge() -> Result<()> {
    let (frames, mask) = ([array![1_u8].into()], array![1_u8].into());
    let mut plain = series(&frames, None, None);
    assert_invalid(
        plain.merge(pixel(&[1_i8]).projections()?),
        "with one of i8 of shape [1]",
    );
    assert_invalid(
        plain.merge(series(&frames, Some(1.into()), None).projections()?),
        "min_valid 1",
    );
    assert_invalid(
        plain.merge(series(&frames, None, Some(&mask)).projections()?),
        "different masks",
    );
    Ok(())
}

#[test]
fn saved_projections_that_are_cut_or_changed_never_panic() -> Result<()> {
    let saved = pixel(&[1_i64, 2]).projections()?.to_bytes()?;
    for at in 0..saved.len() {
        assert!(matches!(
            Projections::from_bytes(&reference(), &saved[..at]),
            Err(Error::Corrupt(_))
        ));
        let mut changed = saved.clone();
        changed[at] = 0xff;
        if let Ok(projections) = Projections::from_bytes(&reference(), &changed) {
            assert!(projections.read(Projection::Std, Threads::CALLER).is_ok());
        }
    }
    Ok(())
}

/// Knows nothing of series.
struct Plain(Reference);

impl Backend for Plain {
    fn info(&self) -> &Info {
        self.0.info()
    }

    fn reduce(&self, job: ReduceJob<'_>) -> Result<()> {
        self.0.reduce(job)
    }

    fn decode_byte_offset(&self, job: DecodeJob<'_>) -> Result<Decoded> {
        self.0.decode_byte_offset(job)
    }

    fn decode_bitshuffle(&self, job: BitshuffleJob<'_>) -> Result<()> {
        self.0.decode_bitshuffle(job)
    }
}

#[test]
fn core_accumulates_for_a_backend_that_only_decodes_and_reduces() -> Result<()> {
    for cases in ["series/u16", "series/streams"] {
        let report = run(
            &Device::new(Plain(Reference::new())),
            &Options::default().scale(Scale::Small).filter(cases),
        )?;
        assert!(report.passed, "{report}");
    }
    Ok(())
}
