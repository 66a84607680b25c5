//! The peers that are Rust crates.

use std::hint::black_box;
use std::sync::Arc;

use anyhow::{Result, ensure};
use argminmax::ArgMinMax;
use image::GrayImage;
use isokern::AnyArray;
use isokern::ndarray::{Array2, ArrayD, ArrayView2};
use isokern_benches::{Call, Layout, Problem, bytes};
use ndwt::boundarys::BoundaryCondition;
use ndwt::lwt::driver::WaveletTransform;
use optical_flow_lk::DetectorContext;
use osclet::{Dwt2DExecutor, FilterBank2D, Osclet};
use rayon::prelude::*;
use sprs::{CsMatI, CsMatViewI};

use crate::openjph::Transform;
use crate::race::Contender;

/// The versions that `Cargo.toml` asks for.
pub const VERSIONS: [(&str, &str); 6] = [
    ("argminmax", "0.7"),
    ("ndwt", "0.1"),
    ("openjph-core", "0.1"),
    ("optical-flow-lk", "0.6"),
    ("osclet", "0.4"),
    ("sprs", "0.11"),
];

/// A peer's call, once its answer has been checked.
type Run<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// The crates that have the problem's call, each ready or with the reason why not.
pub fn peers<'a>(
    problem: &'a Problem,
    expected: &AnyArray,
) -> Vec<(&'static str, Result<Contender<'a>>)> {
    let runs = match (problem.call, &problem.inputs[..], expected) {
        _ if problem.layout != Layout::Contiguous => vec![],
        (Call::MinMax, [array], AnyArray::F64(expected)) => {
            let run = match array {
                AnyArray::I32(array) => extrema(slice(array), slice(expected)),
                AnyArray::F16(array) => extrema(slice(array), slice(expected)),
                AnyArray::F32(array) => extrema(slice(array), slice(expected)),
                _ => return vec![],
            };
            vec![("argminmax", run)]
        }
        (
            Call::Densify {
                shape,
                allocating,
                rows: None,
            },
            [
                AnyArray::I32(pointers),
                AnyArray::I32(columns),
                AnyArray::F32(values),
            ],
            _,
        ) => {
            let matrix = CsMatViewI::new(shape, slice(pointers), slice(columns), slice(values));
            vec![("sprs", densify(matrix, allocating, expected))]
        }
        (Call::XorSum, [AnyArray::I32(a), AnyArray::I32(b)], AnyArray::I32(expected)) => {
            vec![("rayon fold", xor_sum(slice(a), slice(b), expected[0]))]
        }
        (Call::Sparsify, [AnyArray::F32(dense)], _) => vec![("sprs", sparsify(dense, expected))],
        (
            Call::Corners {
                distance,
                block: 3,
                harris: false,
                cells: 0,
                ..
            },
            [AnyArray::U8(image)],
            _,
        ) if image.ndim() == 2 => {
            vec![("optical-flow-lk", corners(image, distance))]
        }
        (
            Call::Dwt {
                wavelet,
                levels,
                axes,
                inverse,
            },
            [image],
            _,
        ) => {
            let samples = match image {
                AnyArray::F32(image) => image.clone(),
                // Neither crate has the integer transform in two dimensions.
                AnyArray::I32(image) => image.mapv(|x| x as f32),
                _ => return vec![],
            };
            let (wavelet, filter) = match wavelet {
                "cdf97" => (ndwt::Wavelet::CDF9_7, Some(Osclet::make_cdf97_f32())),
                "cdf53" => (ndwt::Wavelet::CDF5_3, Some(Osclet::make_cdf53_f32())),
                "db4" => (ndwt::Wavelet::Daubechies4, None),
                _ => return vec![],
            };
            let mut runs = vec![(
                "ndwt",
                lift(samples.clone(), wavelet, levels, axes, inverse),
            )];
            let is_deep = |len: &usize| len >> levels > 0;
            if filter.is_some()
                && !inverse
                && samples.ndim() == 2
                && samples.shape().iter().all(is_deep)
            {
                runs.push(("openjph-core", line_by_line(image, levels, expected)));
            }
            if let Some(filter) =
                filter.filter(|_| samples.ndim() == 2 && !samples.shape().contains(&1))
            {
                let transform = Osclet::make_2d_dwt_f32(filter);
                runs.push(("osclet", filter_bank(samples, transform, levels, inverse)));
            }
            runs
        }
        _ => vec![],
    };
    runs.into_iter()
        .map(|(name, run)| (name, run.map(|run| Contender::new(name, run))))
        .collect()
}

const WRONG: &str = "its answer is wrong";

fn slice<T>(array: &ArrayD<T>) -> &[T] {
    array.as_slice().expect("arrays are made row-major")
}

fn timed<'a, R>(mut call: impl FnMut() -> R + 'a) -> Result<Run<'a>> {
    Ok(Box::new(move || {
        black_box(call());
        Ok(())
    }))
}

fn extrema<'a, T>(values: &'a [T], expected: &[f64]) -> Result<Run<'a>>
where
    &'a [T]: ArgMinMax,
{
    ensure!(
        values.argminmax() == (expected[2] as usize, expected[3] as usize),
        WRONG
    );
    timed(move || black_box(values).argminmax())
}

fn xor_sum<'a>(a: &'a [i32], b: &'a [i32], expected: i32) -> Result<Run<'a>> {
    let call = move || {
        let sums = a
            .par_iter()
            .zip(b)
            .fold(|| 0i32, |sum, (a, b)| sum.wrapping_add(a ^ b));
        sums.reduce(|| 0, i32::wrapping_add)
    };
    ensure!(call() == expected, WRONG);
    timed(call)
}

fn densify<'a>(
    matrix: CsMatViewI<'a, f32, i32>,
    allocating: bool,
    expected: &AnyArray,
) -> Result<Run<'a>> {
    ensure!(bytes(&matrix.to_dense().into()) == bytes(expected), WRONG);
    if allocating {
        return timed(move || matrix.to_dense());
    }
    let mut dense = Array2::zeros(matrix.shape());
    timed(move || {
        dense.fill(0.0);
        sprs::assign_to_dense(black_box(dense.view_mut()), matrix);
    })
}

fn sparsify<'a>(dense: &'a ArrayD<f32>, expected: &AnyArray) -> Result<Run<'a>> {
    let dense = dense.view().into_dimensionality()?;
    let call = move || CsMatI::<f32, i32>::csr_from_dense(dense, 0.0);
    ensure!(
        bytemuck::cast_slice::<_, u8>(call().data()) == bytes(expected),
        WRONG
    );
    timed(call)
}

/// It has its own gradient and no limit on the count, so it is only checked to find corners.
fn corners<'a>(image: &ArrayD<u8>, distance: f64) -> Result<Run<'a>> {
    let (height, width) = (image.shape()[0] as u32, image.shape()[1] as u32);
    let image = GrayImage::from_raw(width, height, slice(image).to_vec()).expect("a pixel each");
    let mut context = DetectorContext::new();
    let mut call = move || context.detect(&image, 0.01, distance as u32).len();
    ensure!(call() > 0, WRONG);
    timed(call)
}

/// The wavelet crates scale their bands in their own ways, so they are checked by a round trip.
fn check_round_trip(original: &[f32], restored: &[f32]) -> Result<()> {
    let scale = original.iter().fold(0.0f32, |most, x| most.max(x.abs()));
    ensure!(
        original
            .iter()
            .zip(restored)
            .all(|(a, b)| (a - b).abs() <= 1e-3 * scale),
        WRONG
    );
    Ok(())
}

fn lift<'a>(
    image: ArrayD<f32>,
    wavelet: ndwt::Wavelet,
    levels: usize,
    axes: usize,
    inverse: bool,
) -> Result<Run<'a>> {
    let transform = WaveletTransform::new(wavelet, BoundaryCondition::Symmetric);
    let shape: Vec<_> = image
        .shape()
        .iter()
        .copied()
        .filter(|&len| len > 1)
        .collect();
    let axes: Vec<_> = (shape.len().saturating_sub(axes)..shape.len()).collect();
    let call = move |inverse, from: &[f32], to: &mut [f32]| match inverse {
        false => transform.par_forward_multilevel_nd(from, to, &shape, &axes, levels),
        true => transform.par_inverse_multilevel_nd(from, to, &shape, &axes, levels),
    };
    let (mut bands, mut output) = (isokern::zeroed(image.len())?, isokern::zeroed(image.len())?);
    call(false, slice(&image), &mut bands);
    call(true, &bands, &mut output);
    check_round_trip(slice(&image), &output)?;
    timed(move || {
        call(
            inverse,
            if inverse { &bands } else { slice(&image) },
            &mut output,
        )
    })
}

/// OpenJPH's kernels give JPEG 2000's coefficients: those of 5/3 for integers, and of 9/7 for floats.
fn line_by_line<'a>(image: &'a AnyArray, levels: usize, expected: &AnyArray) -> Result<Run<'a>> {
    let (is_float, shape) = (matches!(image, AnyArray::F32(_)), image.shape());
    let image = ArrayView2::from_shape((shape[0], shape[1]), bytemuck::cast_slice(bytes(image)))?;
    let (mut transform, mut output) = (
        Transform::new(is_float, shape[1]),
        Array2::zeros(image.dim()),
    );
    let mut lows = [(); 2].map(|()| Array2::zeros((shape[0].div_ceil(2), shape[1].div_ceil(2))));
    transform.run(image, levels, &mut lows, &mut output);
    let coefficients = output.as_slice().expect("it is row-major");
    match expected {
        AnyArray::F32(expected) => {
            check_round_trip(slice(expected), bytemuck::cast_slice(coefficients))?
        }
        _ => ensure!(
            bytemuck::cast_slice::<_, u8>(coefficients) == bytes(expected),
            WRONG
        ),
    }
    timed(move || transform.run(image, levels, &mut lows, black_box(&mut output)))
}

/// osclet transforms one level a call, into four arrays.
fn filter_bank<'a>(
    image: ArrayD<f32>,
    transform: Arc<dyn Dwt2DExecutor<f32> + Send + Sync>,
    levels: usize,
    inverse: bool,
) -> Result<Run<'a>> {
    let (height, width) = (image.shape()[0], image.shape()[1]);
    let size = move |level: usize| (width.div_ceil(1 << level), height.div_ceil(1 << level));
    let mut scratch = isokern::zeroed(transform.required_scratch_size(width, height))?;
    // The image, then each level's low band; and each level's three other bands.
    let (mut lows, mut highs) = (vec![slice(&image).to_vec()], Vec::new());
    for level in 0..levels {
        let bank = transform.dwt(&lows[level], size(level).0, size(level).1)?;
        lows.push(bank.ll_band);
        highs.push([bank.lh_band, bank.hl_band, bank.hh_band]);
    }
    let mut call = move |inverse: bool, lows: &mut [Vec<f32>]| {
        (0..levels).try_for_each(|step| {
            let level = if inverse { levels - 1 - step } else { step };
            let ((width, height), [lh, hl, hh]) = (size(level), &mut highs[level]);
            let [fine, ll] = lows.get_disjoint_mut([level, level + 1])?;
            if inverse {
                let bank = FilterBank2D {
                    ll_band: ll,
                    lh_band: lh,
                    hl_band: hl,
                    hh_band: hh,
                };
                anyhow::Ok(transform.execute_inverse(fine, &bank, width, height, &mut scratch)?)
            } else {
                Ok(transform.execute_forward(fine, width, height, ll, lh, hl, hh, &mut scratch)?)
            }
        })
    };
    lows[0].fill(0.0);
    call(true, &mut lows)?;
    check_round_trip(slice(&image), &lows[0])?;
    Ok(Box::new(move || call(inverse, &mut lows)))
}
