//! Backends with one defect in `dwt`, and the case that catches each.

use isokern_conformance::generate;
use isokern_core::dwt::{Direction, DwtJob, DwtOptions, FloatUpdate, Rule, Wavelet};
use isokern_core::ndarray::{Array2, ArrayD, ArrayView2};
use isokern_core::{Backend, Element, Result};

use super::Defect;
use crate::known::reference;

/// A job that a defect may change before it runs.
struct Transform {
    wavelet: Wavelet,
    options: DwtOptions,
    direction: Direction,
}

impl Transform {
    fn run<T: Element>(&self, input: ArrayView2<'_, T>) -> Array2<T> {
        let result = match self.direction {
            Direction::Forward => reference().dwt(&input, &self.wavelet, &self.options),
            Direction::Inverse => reference().idwt(&input, &self.wavelet, &self.options),
        };
        result.unwrap().into_array().unwrap()
    }

    fn change_weights(&mut self, change: fn(f64) -> FloatUpdate) {
        if let Wavelet::Float { steps, .. } = &mut self.wavelet {
            for step in steps.to_mut() {
                step.update = change(step.update.weights()[0]);
            }
        }
    }
}

/// A backend that has `compute` answer for inputs of type `T`.
fn defect<T: Element>(compute: fn(Transform, ArrayView2<'_, T>) -> Array2<T>) -> Defect {
    Defect::dwt(move |_, mut job| {
        let image = job.image();
        let transform = Transform {
            wavelet: job.wavelet().clone(),
            options: DwtOptions::default()
                .levels(job.levels())
                .origin(image.x.origin, image.y.origin),
            direction: job.direction(),
        };
        let result = compute(transform, job.input().host()?);
        job.output().host()?.assign(&result);
        Ok(())
    })
}

/// A round trip would still succeed.
#[test]
fn the_same_wrong_constants_in_both_directions() {
    for case in ["dwt/dwt/f32/edge_sizes", "dwt/idwt/f32/edge_sizes"] {
        let six_digits = defect::<f32>(|mut transform, input| {
            transform.change_weights(|c| FloatUpdate::Symmetric((c * 1e6).round() / 1e6));
            transform.run(input)
        });
        six_digits.caught_by(case);
    }
}

#[test]
fn headroom_that_is_reported_without_looking() {
    for case in ["dwt/dwt/i32/overflow", "dwt/idwt/i16/overflow"] {
        Defect::dwt(|reference, job| {
            job.headroom().inspect(|headroom| headroom.report(true));
            reference.dwt(job)
        })
        .caught_by(case);
    }
}

#[test]
fn a_weight_applied_to_each_neighbour() {
    defect::<f64>(|mut transform, input| {
        transform.change_weights(|c| FloatUpdate::Asymmetric { left: c, right: c });
        transform.run(input)
    })
    .caught_by("dwt/dwt/f64/edge_sizes");
}

/// The forward CDF 9/7, in which `lift` updates sample `i` of a row, given the step's weight.
/// Only single rows at origin 0 take this path.
fn with_own_step(
    transform: Transform,
    input: ArrayView2<'_, f32>,
    lift: fn(&[f32], usize, f32) -> f32,
) -> Array2<f32> {
    let (Wavelet::Float { steps, forward, .. }, 1, [0, 0]) =
        (&transform.wavelet, input.nrows(), transform.options.origin)
    else {
        return transform.run(input);
    };
    let mut all = input.row(0).to_vec();
    let lens = (0..transform.options.levels).map(|level| input.len().div_ceil(1 << level));
    for len in lens.filter(|&len| len > 1) {
        let mut row = all[..len].to_vec();
        for step in steps.iter() {
            for i in (step.target as usize..len).step_by(2) {
                row[i] = lift(&row, i, step.update.weights()[0] as f32);
            }
        }
        for (i, sample) in row.into_iter().enumerate() {
            all[i / 2 + i % 2 * len.div_ceil(2)] = sample * forward[i % 2] as f32;
        }
    }
    Array2::from_shape_vec(input.dim(), all).unwrap()
}

fn mirrored_sum(row: &[f32], i: usize) -> f32 {
    row[i.abs_diff(1)] + row.get(i + 1).unwrap_or_else(|| &row[i - 1])
}

#[test]
fn an_own_step_with_no_defect_agrees() {
    let row = generate::random::<f32, _>((1, 13), 1);
    let transform = Transform {
        wavelet: Wavelet::CDF97,
        options: DwtOptions::default().levels(3),
        direction: Direction::Forward,
    };
    let expected = transform.run(row.view());
    let lift = |row: &[f32], i: usize, c| row[i] + c * mirrored_sum(row, i);
    assert_eq!(with_own_step(transform, row.view(), lift), expected);
}

#[test]
fn a_fused_multiply_add() {
    defect(|transform, input| {
        with_own_step(transform, input, |row, i, c| {
            c.mul_add(mirrored_sum(row, i), row[i])
        })
    })
    .caught_by("dwt/dwt/f32/origins");
}

#[test]
fn a_mirror_that_repeats_the_end_sample() {
    defect(|transform, input| {
        with_own_step(transform, input, |row, i, c| {
            row[i] + c * (row[i.saturating_sub(1)] + row[(i + 1).min(row.len() - 1)])
        })
    })
    .caught_by("dwt/dwt/f32/origins");
}

#[test]
fn rows_before_columns() {
    defect::<i32>(|mut transform, input| {
        let [x, y] = transform.options.origin;
        transform.options.origin = [y, x];
        transform.run(input.t()).reversed_axes()
    })
    .caught_by("dwt/dwt/i32/edge_sizes");
}

#[test]
fn only_the_parity_of_the_origin_is_kept() {
    defect::<i32>(|mut transform, input| {
        let [x, y] = transform.options.origin;
        transform.options.origin = [x % 2, y % 2];
        transform.run(input)
    })
    .caught_by("dwt/idwt/i32/origins");
}

#[test]
fn a_lone_sample_is_not_doubled() {
    defect::<i32>(|transform, input| match input.len() {
        1 => input.to_owned(),
        _ => transform.run(input),
    })
    .caught_by("dwt/dwt/i32/origins");
}

#[test]
fn i16_is_cut_only_at_the_end() {
    defect::<i16>(|transform, input| {
        transform
            .run(input.mapv(i32::from).view())
            .mapv(|x| x as i16)
    })
    .caught_by("dwt/dwt/i16/special_values");
}

#[test]
fn the_inverse_gains_are_derived_from_the_forward_ones() {
    defect::<f32>(|mut transform, input| {
        if let Wavelet::Float {
            forward, inverse, ..
        } = &mut transform.wavelet
        {
            *inverse = forward.map(f64::recip);
        }
        transform.run(input)
    })
    .caught_by("dwt/idwt/f32/own_wavelets");
}

#[test]
fn a_periodic_wavelet_reads_only_neighbours() {
    defect::<f32>(|mut transform, input| {
        if let Wavelet::Float { steps, .. } = &mut transform.wavelet {
            *steps = steps.to_vec().into();
        }
        transform.run(input)
    })
    .caught_by("dwt/dwt/f32/periodic");
}

#[test]
fn a_stack_is_taken_for_one_tall_image() {
    defect::<i32>(|transform, input| transform.run(input)).caught_by("dwt/dwt/i32/axes");
}

/// Runs an inverse of `f32` along the frames' axes, with no thresholds.
fn without_thresholds(mut job: DwtJob<'_>) -> Result<()> {
    let samples = job.input().host::<f32>()?.iter().copied().collect();
    let input = ArrayD::from_shape_vec(&job.shapes()[0][..], samples).unwrap();
    let options = DwtOptions::default().levels(job.levels()).axes([1, 3, 5]);
    let image = reference()
        .idwt(&input, job.wavelet(), &options)?
        .to_vec()?;
    job.output()
        .host()?
        .iter_mut()
        .zip(image)
        .for_each(|(to, from)| *to = from);
    Ok(())
}

#[test]
fn thresholds_are_ignored() {
    Defect::dwt(|_, job| without_thresholds(job)).caught_by("dwt/idwt/f32/shrinking");
}

#[test]
fn a_band_is_measured_with_its_signs() {
    Defect::dwt(|reference, mut job| {
        if job
            .thresholds()
            .is_none_or(|thresholds| thresholds.rule != Rule::Magnitude)
        {
            return reference.dwt(job);
        }
        let (corner, [input, output]) = (job.corner(), job.shapes());
        let all = job
            .input()
            .host::<f32>()?
            .into_shape_with_order(&input[..])
            .unwrap();
        let band = all.slice_each_axis(|axis| {
            let axis = axis.axis.index();
            let start = if axis % 2 == 1 { corner[axis / 2] } else { 0 };
            (start..start + output[axis]).into()
        });
        job.output()
            .host()?
            .iter_mut()
            .zip(band)
            .for_each(|(to, from)| *to = *from);
        Ok(())
    })
    .caught_by("dwt/denoise/f32/batches");
}
