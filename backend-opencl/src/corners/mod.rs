//! `corners` on OpenCL.
//!
//! [`response`] writes the map and finds its largest value, [`peaks`] lists the map's peaks, and
//! [`select`] downloads only as many of the strongest as core's spacing needs. Unlike the CPU, a GPU
//! loses little by storing the map, and then knows the threshold before it lists a peak.

mod peaks;
mod response;
mod select;

use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob, Score};
use isokern_core::{ElementType, Result};

use crate::OpenCl;
use peaks::Search;
use response::respond;

pub(crate) fn corner_response(cl: &OpenCl, mut job: ResponseJob<'_>) -> Result<()> {
    respond(cl, job.image(), &job.filter(), &job.output(), None, None)
}

pub(crate) fn find_peaks(cl: &OpenCl, job: PeaksJob<'_>) -> Result<()> {
    match job.map().element() {
        ElementType::I32 => find_peaks_of::<i32>(cl, job),
        _ => find_peaks_of::<f32>(cl, job),
    }
}

fn find_peaks_of<T: Score>(cl: &OpenCl, mut job: PeaksJob<'_>) -> Result<()> {
    let map = job.map();
    let search = Search {
        map: &map,
        shape: map.shape(),
        mask: job.mask(),
        threshold: job.threshold::<T>(),
        unit: None,
    };
    select::offer(cl, &search.run(cl)?, job.selection())
}

pub(crate) fn corners(cl: &OpenCl, mut job: CornersJob<'_>) -> Result<()> {
    let (image, mask) = (job.image(), job.mask());
    let (map, largest) = (cl.scratch::<f32>(image.len())?, cl.zeroed::<f32>(1)?);
    respond(cl, image, &job.filter(), &map, mask, Some(&largest))?;
    let search = Search {
        map: &map,
        shape: image.shape(),
        mask,
        threshold: job.quality(),
        unit: Some(&largest),
    };
    select::offer(cl, &search.run(cl)?, job.selection())
}
