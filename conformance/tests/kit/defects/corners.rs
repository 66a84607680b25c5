//! Backends with one defect in `corners`, and the case that catches each.

use isokern_core::Result;
use isokern_core::corners::{Candidate, CornersJob, PeakOptions, PeaksJob, Score};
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
    let response = reference()
        .corner_response(&job.image().host::<u8>()?, &job.options())?
        .into_array()?;
    let mask = job.mask().map(|mask| mask.host::<u8>()).transpose()?;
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
