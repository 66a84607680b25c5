//! The run-time typed calls, with their checks and their rules of conversion.

use bytemuck::cast_slice_mut;

use super::cells::Cells;
use super::filter::Filter;
use super::frames::FrameAxes;
use super::job::{CornersJob, PeaksJob, ResponseJob};
use super::options::{CornerOptions, PeakOptions, ResponseOptions};
use super::peak::{Corner, Found, Peak, try_extend};

use super::selection::{PeakList, Selection};
use super::spacing::mask_out;
use super::spread::SpreadRules;
use crate::any::Staged;
use crate::exponent::power_of_two;
use crate::reduce::Number;
use crate::threshold::{ScalarOrArray, StagedTest};
use crate::{
    AnyBuffer, AnySource, AnyTarget, AnyView, Conversion, Converted, Device, ElementType, Feature,
    Result,
};

const ON_HOST: &str = "the copy is on the host";

impl Device {
    /// [`corners`](Self::corners) of an image or of a batch, of any element type.
    pub fn corners_any(
        &self,
        image: AnySource<'_>,
        options: &CornerOptions<'_>,
    ) -> Result<Found<f32>> {
        let axes = FrameAxes::of_image(image.shape(), image.element(), options.color)?;
        collect(axes, |lists| self.find_corners(image, axes, options, lists))
    }

    /// Fills an empty list for each frame.
    pub(super) fn find_corners(
        &self,
        image: AnySource<'_>,
        axes: FrameAxes,
        options: &CornerOptions<'_>,
        lists: &mut [Vec<Corner>],
    ) -> Result<()> {
        let pixels = axes.frames.count.saturating_mul(axes.frames.pixels());
        self.heavy_call(pixels, &[&image, &options.mask])
            .run(|device| {
                options.check()?;
                let (shape, element) = (axes.frames.shape(), image.element());
                let mut filter = Filter::for_corners(&options.response, element, axes.channels)?;
                axes.check_searchable("image")?;
                let cells = Cells::new(options.cells, shape)?;
                let mask = device.checked_mask(&options.mask, axes, image.shape())?;
                let image = device.locate(image)?;
                if has_no_peaks(axes) {
                    return Ok(());
                }
                device.require_if(axes.channels.is_some(), Feature::Color, "corners in colour")?;
                device.require_if(cells.count() > 1, Feature::Cells, "corners in cells")?;
                let mask = device.without_existing(mask, options, shape)?;
                let mask = mask.as_ref().map(Converted::source);
                let rules = SpreadRules::new(options, cells, shape)?;

                // An `f64` frame may lie outside the range of `f32`, so it is scaled before it is rounded.
                let is_f64 = element == ElementType::F64;
                let on_host = filter
                    .scaling
                    .take_if(|_| is_f64 || !device.backend().supports(Feature::ScaledImages));
                let run = |image: AnySource<'_>,
                           mask: Option<AnySource<'_>>,
                           axes: FrameAxes,
                           exponent,
                           lists: &mut [Vec<Corner>]| {
                    let image = device.stage_rows(image, axes.frame_ndim - 1)?;
                    let mask = mask.map(|mask| device.stage(mask)).transpose()?;
                    let degree = filter.degree();
                    let lists = lists.iter_mut().map(|list| PeakList::Corners {
                        list,
                        degree,
                        exponent,
                    });
                    device.backend().corners(CornersJob {
                        image: image.input(),
                        frames: axes.frames,
                        mask: mask.as_ref().map(Staged::input),
                        options: options.response,
                        filter,
                        quality: (options.quality as f32).max(f32::MIN_POSITIVE),
                        cells,
                        selections: device.selections(
                            axes,
                            options.max_corners,
                            rules.as_ref(),
                            lists,
                        )?,
                    })
                };
                let image = if is_f64 {
                    Converted::Borrowed(image)
                } else {
                    device.as_pixels(image)?
                };
                if on_host.is_none() && device.takes_whole(axes) {
                    return run(image.source(), mask, axes, 0, lists);
                }
                device.each_frame(image.source(), mask, axes, &mut |index, frame, mask| {
                    let scaled =
                        on_host.map(|scaling| scaling.apply_on_host(device, &frame, mask.as_ref()));
                    let (list, mask) = (&mut lists[index..=index], mask.map(Into::into));
                    match scaled.transpose()? {
                        Some((frame, exponent)) => {
                            let axes = FrameAxes::of_map("image", frame.shape())?;
                            run(
                                frame.view().expect(ON_HOST).into(),
                                mask,
                                axes,
                                exponent,
                                list,
                            )
                        }
                        None => run(frame.into(), mask, axes.single(), 0, list),
                    }
                })
            })
    }

    /// [`corner_response`](Self::corner_response) of an image or of a batch, of any element type.
    pub fn corner_response_any(
        &self,
        image: AnySource<'_>,
        options: &ResponseOptions,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        self.call(&[&image, &out]).run(|device| {
            let mut filter = Filter::for_response(options, image.element())?;
            let axes = FrameAxes::of_image(image.shape(), image.element(), None)?;
            let on_host = filter
                .scaling
                .take_if(|_| !device.backend().supports(Feature::ScaledImages));
            let run = |image: AnySource<'_>, axes: FrameAxes, target: AnyTarget<'_>| {
                let image = device.stage(image)?;
                device.fill(target, |output| {
                    device.backend().corner_response(ResponseJob {
                        image: image.input(),
                        frames: axes.frames,
                        options: *options,
                        filter,
                        output,
                    })
                })
            };
            device.produce(out, ElementType::F32, image.shape(), |target| {
                if image.is_empty() {
                    return Ok(());
                }
                let image = device.as_pixels(image.clone())?;
                if on_host.is_none() && device.takes_whole(axes) {
                    return run(image.source(), axes, target);
                }
                device.map_frames(image.source(), 2, target, &mut |frame, target| {
                    let Some(scaling) = on_host else {
                        return run(frame, axes.single(), target);
                    };
                    let (frame, exponent) = device
                        .read_on_host(frame, |frame| scaling.apply_on_host(device, &frame, None))?;
                    let mut response =
                        AnyBuffer::on_host(device, (ElementType::F32, 4), frame.shape())?;
                    run((&frame).into(), axes.single(), (&mut response).into())?;
                    for value in cast_slice_mut(response.host_bytes_mut().expect(ON_HOST)) {
                        *value = filter.unscale(*value, power_of_two(exponent) as f32);
                    }
                    device.fill_on_host(target, |target| response.read(target))
                })
            })
        })
    }

    /// [`find_peaks`](Self::find_peaks) in a map or in a batch, of any element type.
    pub fn find_peaks_any(
        &self,
        map: AnySource<'_>,
        threshold: &ScalarOrArray<'_, Number>,
        options: &PeakOptions<'_>,
    ) -> Result<Found<Number>> {
        let axes = FrameAxes::of_map("map", map.shape())?.check_searchable("map")?;
        let thresholds = threshold.as_array().cloned();
        self.call(&[&map, &options.mask, &thresholds])
            .run(|device| {
                let element = map.element();
                if let Some(thresholds) = &thresholds {
                    axes.check_per_pixel("threshold", thresholds.shape(), map.shape())?;
                }
                let mask = device.checked_mask(&options.mask, axes, map.shape())?;
                let mask = mask.as_ref().map(Converted::source);
                let is_basic = matches!(element, ElementType::I32 | ElementType::F32);
                device.require_if(
                    !is_basic,
                    Feature::PeakTypes,
                    format_args!("peaks of {element}"),
                )?;
                let test = StagedTest::new(device, element, Some(threshold), options.valid, 1)?;
                let run = |map: AnySource<'_>,
                           mask: Option<AnySource<'_>>,
                           axes: FrameAxes,
                           lists: &mut [Vec<Peak<Number>>]| {
                    let map = device.stage(map)?;
                    let mask = mask.map(|mask| device.stage(mask)).transpose()?;
                    let lists = lists.iter_mut().map(|list| PeakList::Peaks(list, element));
                    device.backend().find_peaks(PeaksJob {
                        map: map.input(),
                        frames: axes.frames,
                        mask: mask.as_ref().map(Staged::input),
                        test: test.test(),
                        selections: device.selections(axes, options.max_peaks, None, lists)?,
                    })
                };
                let map = device.locate(map)?;
                collect(axes, |lists| {
                    if has_no_peaks(axes) {
                        return Ok(());
                    }
                    if device.takes_whole(axes) {
                        return run(map, mask, axes, lists);
                    }
                    let is_per_frame = thresholds.is_some_and(|each| each.shape().len() > 2);
                    device.require_if(
                        is_per_frame,
                        Feature::Batches,
                        "thresholds for each frame",
                    )?;
                    device.each_frame(map, mask, axes, &mut |index, frame, mask| {
                        run(
                            frame.into(),
                            mask.map(Into::into),
                            axes.single(),
                            &mut lists[index..=index],
                        )
                    })
                })
            })
    }

    /// An image as `u8`, `u16` or `f32`. Other types are rounded to `f32`.
    pub(super) fn as_pixels<'a>(&self, image: AnySource<'a>) -> Result<Converted<'a>> {
        let element = Filter::pixel_type(image.element());
        self.convert(image, element, Conversion::Nearest)
    }

    /// A mask of any type as `u8`, if it suits a frame or the whole batch of `shape`.
    fn checked_mask<'a>(
        &self,
        mask: &Option<AnySource<'a>>,
        axes: FrameAxes,
        shape: &[usize],
    ) -> Result<Option<Converted<'a>>> {
        let check = |mask: AnySource<'a>| {
            axes.check_per_pixel("mask", mask.shape(), shape)?;
            self.convert(self.locate(mask)?, ElementType::U8, Conversion::NonZero)
        };
        mask.clone().map(check).transpose()
    }

    /// A mask that also leaves out the surroundings of the existing points.
    fn without_existing<'a>(
        &self,
        mask: Option<Converted<'a>>,
        options: &CornerOptions<'_>,
        (height, width): (usize, usize),
    ) -> Result<Option<Converted<'a>>> {
        if options.existing.is_empty() {
            return Ok(mask);
        }
        let (mask, frame) = (mask.as_ref().map(Converted::source), [height, width]);
        let shape = mask.as_ref().map_or(&frame[..], AnySource::shape);
        let mut free = AnyBuffer::on_host(self, (ElementType::U8, 1), shape)?;
        match mask {
            Some(mask) => self.read_on_host(mask, |mask| free.write(&mask))?,
            None => free.host_bytes_mut().expect(ON_HOST).fill(1),
        }
        for frame in free
            .host_bytes_mut()
            .expect(ON_HOST)
            .chunks_mut(height * width)
        {
            mask_out(frame, width, options.existing, options.min_distance);
        }
        Ok(Some(Converted::Owned(free)))
    }

    /// Whether the backend takes all the frames in one job.
    fn takes_whole(&self, axes: FrameAxes) -> bool {
        axes.frames.count == 1 || self.backend().supports(Feature::Batches)
    }

    /// Calls `run` on each frame and its mask, in host memory.
    fn each_frame(
        &self,
        batch: AnySource<'_>,
        mask: Option<AnySource<'_>>,
        axes: FrameAxes,
        run: &mut FrameCall<'_>,
    ) -> Result<()> {
        let run_all = |mask: Option<AnyView<'_>>| {
            self.read_on_host(batch, |batch| {
                (0..axes.frames.count).try_for_each(|index| {
                    let mask = mask.clone().map(|mask| match mask.shape().len() {
                        2 => mask,
                        _ => mask.frame(2, index),
                    });
                    run(index, batch.clone().frame(axes.frame_ndim, index), mask)
                })
            })
        };
        match mask {
            Some(mask) => self.read_on_host(mask, |mask| run_all(Some(mask))),
            None => run_all(None),
        }
    }

    fn selections<'a>(
        &'a self,
        axes: FrameAxes,
        limit: usize,
        rules: Option<&'a SpreadRules>,
        lists: impl ExactSizeIterator<Item = PeakList<'a>>,
    ) -> Result<Vec<Selection<'a>>> {
        let mut selections = Vec::new();
        let select = |list| Selection::new(self.pool(), axes.frames, limit, rules, list);
        try_extend(&mut selections, lists.map(select))?;
        Ok(selections)
    }
}

/// Takes a frame's number, the frame and its mask.
type FrameCall<'f> = dyn FnMut(usize, AnyView<'_>, Option<AnyView<'_>>) -> Result<()> + 'f;

fn has_no_peaks(FrameAxes { frames, .. }: FrameAxes) -> bool {
    frames.count == 0 || frames.height < 3 || frames.width < 3
}

/// Passes `fill` an empty list for each frame, and returns the lists.
fn collect<T>(
    axes: FrameAxes,
    fill: impl FnOnce(&mut [Vec<Peak<T>>]) -> Result<()>,
) -> Result<Found<T>> {
    let mut lists = Vec::new();
    try_extend(&mut lists, (0..axes.frames.count).map(|_| Vec::new()))?;
    fill(&mut lists)?;
    Ok(match axes.batch_ndim {
        0 => Found::Frame(lists.remove(0)),
        _ => Found::Batch(lists),
    })
}
