//! `corners` on a GPU.
//!
//! [`response`] writes the map and finds its largest values, [`peaks`] lists the map's peaks, and
//! [`select`] downloads only as many of the strongest as core's spacing needs. Unlike the CPU, a GPU
//! loses little by storing the map, and then knows the thresholds before it lists a peak. Each stage
//! takes many frames in one launch, as the [`layout`] describes them.

mod layout;
mod peaks;
mod response;
mod select;

use isokern_core::corners::{CornersJob, PeaksJob, ResponseJob};
use isokern_core::{ElementType, Result};

use crate::Gpu;
use crate::threshold::Test;
use layout::Layout;
use peaks::PeakSearch;
use response::{Map, Response};

pub(crate) fn corner_response(gpu: &Gpu, mut job: ResponseJob<'_>) -> Result<()> {
    let response = Response::new(gpu, job.image(), job.frames(), job.filter(), None)?;
    for layout in Layout::launches(job.frames(), None, (1, 1)) {
        let tallies = job
            .filter()
            .scaling
            .map(|_| layout.tallies(gpu))
            .transpose()?;
        response.write(layout, tallies.as_ref(), Map::Result(&job.output()))?;
    }
    Ok(())
}

pub(crate) fn find_peaks(gpu: &Gpu, mut job: PeaksJob<'_>) -> Result<()> {
    let (maps, mask) = (job.map(), job.mask());
    let test = Test::new(maps.element(), job.test());
    for layout in Layout::launches(job.frames(), mask, (1, 1)) {
        let search = PeakSearch {
            maps: &maps,
            element: maps.element(),
            layout,
            mask,
            test: &test,
            quality: 0.0,
            tallies: layout.tallies(gpu)?,
        };
        let (candidates, _) = search.run(gpu)?;
        select::offer(
            gpu,
            &candidates,
            layout,
            &mut job.selections()[layout.range()],
        )?;
    }
    Ok(())
}

pub(crate) fn corners(gpu: &Gpu, mut job: CornersJob<'_>) -> Result<()> {
    let (mask, filter, test) = (job.mask(), job.filter(), Test::positive());
    let response = Response::new(gpu, job.image(), job.frames(), filter, mask)?;
    for layout in Layout::launches(job.frames(), mask, job.cells().shape()) {
        let maps = gpu.scratch::<f32>(layout.range().len() * layout.pixels())?;
        let tallies = layout.tallies(gpu)?;
        response.write(layout, Some(&tallies), Map::Scratch(&maps))?;
        let search = PeakSearch {
            maps: &maps,
            element: ElementType::F32,
            layout,
            mask,
            test: &test,
            quality: job.quality(),
            tallies,
        };
        let (candidates, largest_pixels) = search.run(gpu)?;
        let selections = &mut job.selections()[layout.range()];
        if let Some(scaling) = filter.scaling {
            for (selection, bits) in selections.iter_mut().zip(largest_pixels) {
                selection.set_scale(scaling.factor(f32::from_bits(bits)));
            }
        }
        select::offer(gpu, &candidates, layout, selections)?;
    }
    Ok(())
}
