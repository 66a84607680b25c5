//! `corners` on a GPU.
//!
//! [`response`] writes the map and finds its largest value, [`peaks`] lists the map's peaks, and
//! [`select`] downloads only as many of the strongest as core's spacing needs. Unlike the CPU, a GPU
//! loses little by storing the map, and then knows the threshold before it lists a peak.

mod peaks;
mod response;
mod select;

use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob, Score};
use isokern_core::{ElementType, Result};

use crate::Gpu;
use peaks::Search;
use response::respond;

pub(crate) fn corner_response(gpu: &Gpu, mut job: ResponseJob<'_>) -> Result<()> {
    respond(gpu, job.image(), &job.filter(), &job.output(), None, None)
}

pub(crate) fn find_peaks(gpu: &Gpu, job: PeaksJob<'_>) -> Result<()> {
    match job.map().element() {
        ElementType::I32 => find_peaks_of::<i32>(gpu, job),
        _ => find_peaks_of::<f32>(gpu, job),
    }
}

fn find_peaks_of<T: Score>(gpu: &Gpu, mut job: PeaksJob<'_>) -> Result<()> {
    let map = job.map();
    let search = Search {
        map: &map,
        shape: map.shape(),
        mask: job.mask(),
        threshold: job.threshold::<T>(),
        unit: None,
    };
    select::offer(gpu, &search.run(gpu)?, job.selection())
}

pub(crate) fn corners(gpu: &Gpu, mut job: CornersJob<'_>) -> Result<()> {
    let (image, mask) = (job.image(), job.mask());
    let (map, largest) = (gpu.scratch::<f32>(image.len())?, gpu.zeroed::<f32>(1)?);
    respond(gpu, image, &job.filter(), &map, mask, Some(&largest))?;
    let search = Search {
        map: &map,
        shape: image.shape(),
        mask,
        threshold: job.quality(),
        unit: Some(&largest),
    };
    select::offer(gpu, &search.run(gpu)?, job.selection())
}
