//! Backends with one defect in `corners`, and the case that catches each.

use std::sync::OnceLock;

use isokern_core::corners::{
    Candidate, Corner, CornerOptions, CornersJob, Frames, PeakOptions, PeaksJob, Score,
};
use isokern_core::{Backend, Result};
use ndarray::{Array2, ArrayView2, s};

use super::Defect;
use crate::known::reference;

/// The true peaks of a map, strongest first.
fn peaks<T: Score>(
    map: ArrayView2<'_, T>,
    mask: Option<ArrayView2<'_, u8>>,
    threshold: T,
) -> Result<Vec<Candidate>> {
    let options = mask.iter().fold(PeakOptions::default(), PeakOptions::mask);
    let peaks = reference().find_peaks(&map, threshold, &options)?;
    let index = |x, y| y as usize * map.ncols() + x as usize;
    Ok(peaks
        .iter()
        .map(|peak| Candidate::new(peak.score, index(peak.x, peak.y)))
        .collect())
}

/// A `find_peaks` of `i32` that offers the true peaks after `tamper` has had them.
fn peaks_defect(tamper: fn(&mut PeaksJob<'_>, &mut Vec<Candidate>)) -> Defect {
    Defect::find_peaks(move |_, mut job| {
        let mask = job.mask().map(|mask| mask.host()).transpose()?;
        let mut peaks = peaks::<i32>(job.map().host()?, mask, job.threshold())?;
        tamper(&mut job, &mut peaks);
        job.selection().offer(&mut peaks)
    })
}

/// The true corners of a `u8` image, unless the largest response ignores the mask.
fn corners(job: &CornersJob<'_>, masks_largest: bool) -> Result<Vec<Candidate>> {
    corners_in(
        job,
        job.mask().map(|mask| mask.host()).transpose()?,
        masks_largest,
    )
}

/// The same in a mask that need not be the job's.
fn corners_in(
    job: &CornersJob<'_>,
    mask: Option<ArrayView2<'_, u8>>,
    masks_largest: bool,
) -> Result<Vec<Candidate>> {
    let response = reference()
        .corner_response(&job.image().host::<u8>()?, &job.options())?
        .into_array()?;
    let counts = |at| !masks_largest || mask.is_none_or(|mask| mask[at] != 0);
    let counted = response.indexed_iter().filter(|&(at, _)| counts(at));
    let largest = counted.fold(0.0, |most, (_, value)| value.max(most));
    peaks(response.view(), mask, job.quality() * largest)
}

#[test]
fn cutting_before_sorting() {
    peaks_defect(|job, peaks| {
        peaks.sort_by_key(|peak| peak.0 as u32);
        peaks.truncate(job.selection().wanted());
    })
    .caught_by("corners/find_peaks/i32/limits");
}

#[test]
fn a_hidden_cap_on_candidates() {
    peaks_defect(|_, peaks| peaks.truncate(1 << 16)).caught_by("corners/find_peaks/i32/large");
}

#[test]
fn one_peak_for_a_plateau() {
    peaks_defect(|_, peaks| peaks.dedup_by(|later, earlier| later.0 + 1 == earlier.0))
        .caught_by("corners/find_peaks/i32/ties");
}

#[test]
fn a_threshold_that_may_be_equalled() {
    Defect::find_peaks(|_, mut job| {
        let mut peaks = peaks(job.map().host()?, None, job.threshold::<i32>() - 1)?;
        job.selection().offer(&mut peaks)
    })
    .caught_by("corners/find_peaks/i32/ties");
}

#[test]
fn a_threshold_from_outside_the_mask() {
    Defect::corners(|_, mut job| {
        let mut corners = corners(&job, false)?;
        job.selection().offer(&mut corners)
    })
    .caught_by("corners/corners/u8/largest_response");
}

#[test]
fn a_threshold_from_under_the_existing_points() {
    Defect::corners(|_, mut job| {
        let mut corners = corners(&job, false)?;
        job.selection().offer(&mut corners)
    })
    .caught_by("corners/corners/u8/top_up");
}

#[test]
fn a_mask_that_is_kept_from_the_call_before() {
    static FIRST: OnceLock<Array2<u8>> = OnceLock::new();
    Defect::corners(|real, mut job| {
        let Some(mask) = job.mask() else {
            return real.corners(job);
        };
        let mask = mask.host::<u8>()?;
        let mask = FIRST.get_or_init(|| mask.to_owned());
        let mut corners = corners_in(&job, Some(mask.view()), true)?;
        job.selection().offer(&mut corners)
    })
    .caught_by("corners/corners/u8/top_up");
}

#[test]
fn only_the_first_batch() {
    Defect::corners(|_, mut job| {
        let mut corners = corners(&job, true)?;
        corners.truncate(job.selection().wanted());
        job.selection().offer(&mut corners)
    })
    .caught_by("corners/corners/u8/many_batches");
}

#[test]
fn mirroring_the_image_but_not_the_products() {
    Defect::corner_response(|_, mut job| {
        let image = job.image().host::<u8>()?;
        let (height, width) = image.dim();
        let wider = Array2::from_shape_fn((height, width + 2), |(y, x)| {
            image[[y, x.abs_diff(2).min(width - 1)]]
        });
        let response = reference()
            .corner_response(&wider, &job.options())?
            .into_array()?;
        job.output()
            .host::<f32>()?
            .assign(&response.slice(s![.., 2..]));
        Ok(())
    })
    .caught_by("corners/corner_response/u8/random_shapes");
}

#[test]
fn filtering_rows_before_columns() {
    Defect::corner_response(|_, mut job| {
        let turned =
            reference().corner_response(&job.image().host::<f32>()?.t(), &job.options())?;
        job.output()
            .host::<f32>()?
            .assign(&turned.into_array()?.t());
        Ok(())
    })
    .caught_by("corners/corner_response/f32/random_shapes");
}

#[test]
fn a_gap_that_hides_its_neighbours() {
    Defect::find_peaks(|real, mut job| {
        let (Some([least, most]), Some(threshold)) =
            (job.test().valid::<u16>(), job.test().threshold())
        else {
            return real.find_peaks(job);
        };
        let map = job.map().host::<u16>()?;
        let valid = map.mapv(|pixel| u8::from((least..=most).contains(&pixel)));
        let mut peaks = peaks(map, Some(valid.view()), threshold)?;
        job.selection().offer(&mut peaks)
    })
    .caught_by("corners/find_peaks_above/u16/thresholds");
}

#[test]
fn one_threshold_for_all_the_cells() {
    Defect::corners(|_, mut job| {
        let mut corners = corners(&job, true)?;
        job.selection().offer(&mut corners)
    })
    .caught_by("corners/corners_in_cells/u8/random_grids");
}

#[test]
fn grey_from_weights_of_14_bits() {
    Defect::corners(|_, mut job| {
        let (samples, channels) = (job.image().host::<u8>()?, job.filter().channels.unwrap());
        let grey = Array2::from_shape_fn(job.frames().shape(), |(y, x)| {
            let weight = |at: usize| u32::from(channels.weights[at]).div_ceil(2);
            let terms =
                (0..3).map(|at| weight(at) * u32::from(samples[[y, x * channels.count + at]]));
            ((terms.sum::<u32>() + (1 << 13)) >> 14) as u8
        });
        let response = reference()
            .corner_response(&grey, &job.options())?
            .into_array()?;
        let largest = response.fold(0.0, |most, value| value.max(most));
        let mut corners = peaks(response.view(), None, job.quality() * largest)?;
        job.selection().offer(&mut corners)
    })
    .caught_by("corners/corners_in_color/u8/large");
}

#[test]
fn a_threshold_from_the_whole_batch() {
    Defect::corners(|_, mut job| {
        let (
            Frames {
                count,
                height,
                width,
                ..
            },
            quality,
        ) = (job.frames(), job.quality());
        let frames = job
            .image()
            .host::<u8>()?
            .into_shape_with_order((count, height, width));
        let responses = reference()
            .corner_response(&frames.unwrap(), &job.options())?
            .into_array()?;
        let largest = responses.fold(0.0, |most, value| value.max(most));
        let mask = job.mask().map(|mask| mask.host::<u8>()).transpose()?;
        for (index, selection) in job.selections().iter_mut().enumerate() {
            let top = |mask: &ArrayView2<'_, u8>| index * height % mask.nrows();
            let mask = mask.map(|mask| mask.slice_move(s![top(&mask)..top(&mask) + height, ..]));
            let response = responses.slice(s![index, .., ..]);
            selection.offer(&mut peaks(response, mask, quality * largest)?)?;
        }
        Ok(())
    })
    .caught_by("corners/corners/u8/batches");
}

#[test]
fn scores_of_the_scaled_image() {
    Defect::corners(|_, mut job| {
        let (image, mask) = (
            job.image().host::<f32>()?,
            job.mask().unwrap().host::<u8>()?,
        );
        let wanted = image.iter().zip(mask).filter(|(_, wanted)| **wanted != 0);
        let largest = wanted.fold(0.0, |most, (pixel, _)| pixel.abs().max(most));
        let scaled = &image * job.filter().scaling.unwrap().factor(largest);
        let options = CornerOptions::default()
            .min_distance(0.0)
            .response(job.options());
        let corners = reference().corners(&scaled, &options.mask(&mask))?;
        let index = |corner: &Corner| corner.y as usize * image.ncols() + corner.x as usize;
        let corners = corners
            .iter()
            .map(|corner| Candidate::new(corner.score, index(corner)));
        job.selection().offer(&mut Vec::from_iter(corners))
    })
    .caught_by("corners/corners/f32/scales");
}
