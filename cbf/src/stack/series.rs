//! Decodes and measures frames of one shape and type, and hands the good ones to the projections.

use std::mem;

use isokern_core::reduce::{Extrema, Number, StatsOptions};
use isokern_core::{AsInput, Device, ElementType, Error, Result, with_element};
use ndarray::{ArrayD, IxDyn};
use rayon::prelude::*;

use super::StackOptions;
use super::frame::{Frame, Landing};
use super::projections::{Pixel, Projections};
use crate::Cbf;

/// The decoded frames of a group. More of them share one pass over the projections, but they must
/// fit the memory that a [`Device`] keeps for reuse.
const GROUP_BYTES: usize = 200 << 20;

/// The [`stats`](Device::stats) of a frame's valid pixels, whatever their type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FrameStats {
    /// How many pixels are valid.
    pub count: u64,
    /// Their sum.
    pub sum: Number,
    /// Their mean, or NaN if there are none.
    pub mean: f64,
    /// Their population standard deviation, or NaN if there are none.
    pub std: f64,
    /// Their extrema, if there are any.
    pub extrema: Option<Extrema<Number, IxDyn>>,
}

#[derive(Debug)]
pub(super) struct Series {
    device: Device,
    element: ElementType,
    shape: Vec<usize>,
    pub(super) range: StatsOptions<'static>,
    pub(super) projections: Option<Projections>,
    /// One for each frame of a group.
    landings: Vec<Landing>,
}

impl Series {
    pub(super) fn new(
        device: &Device,
        element: ElementType,
        shape: &[usize],
        options: &StackOptions,
        default_min: Option<i64>,
    ) -> Result<Self> {
        let range = options.range(default_min);
        let projections = || with_element!(element, T => Projections::new::<T>(shape, &range));
        Ok(Self {
            device: device.clone(),
            element,
            shape: shape.to_vec(),
            projections: options.projections.then(projections).transpose()?,
            range,
            landings: Vec::new(),
        })
    }

    pub(super) fn add_array<T: Pixel>(&mut self, frame: &ArrayD<T>) -> Result<FrameStats> {
        self.check_like_first(T::TYPE, frame.shape())?;
        let stats = self.measure(frame)?;
        self.project(&[frame.as_standard_layout().as_slice().expect(ROW_MAJOR)]);
        Ok(stats)
    }

    pub(super) fn add_files(&mut self, files: &[&Cbf<'_>]) -> Vec<Result<FrameStats>> {
        let frame_bytes = self.shape.iter().product::<usize>() * self.element.size();
        let groups = files.chunks((GROUP_BYTES / frame_bytes.max(1)).max(1));
        groups
            .flat_map(|group| with_element!(self.element, T => self.add_group::<T>(group)))
            .collect()
    }

    fn add_group<T: Pixel>(&mut self, files: &[&Cbf<'_>]) -> Vec<Result<FrameStats>> {
        let mut landings = mem::take(&mut self.landings);
        landings.resize_with(landings.len().max(files.len()), Landing::default);
        let frames: Vec<_> = (files.par_iter().zip(&mut landings))
            .map(|(file, landing)| self.decode::<T>(file, landing))
            .collect();
        let good: Vec<_> = frames
            .iter()
            .flatten()
            .map(|(frame, _)| frame.pixels())
            .collect();
        self.project(&good);
        let results = frames.into_iter().map(|frame| Ok(frame?.1)).collect();
        self.landings = landings;
        results
    }

    fn decode<'l, T: Pixel>(
        &self,
        file: &Cbf<'_>,
        landing: &'l mut Landing,
    ) -> Result<(Frame<'l, T>, FrameStats)> {
        let array = file.array(0)?;
        self.check_like_first(array.element(), array.shape())?;
        let buffer = array.decode::<T>(&self.device)?;
        let stats = self.measure(&buffer)?;
        let frame = match buffer.view() {
            None if self.projections.is_some() => Frame::Downloaded(landing.download(&buffer)?),
            _ => Frame::Resident(buffer),
        };
        Ok((frame, stats))
    }

    fn measure<T: Pixel>(&self, frame: &impl AsInput<Item = T, Dim = IxDyn>) -> Result<FrameStats> {
        let stats = self.device.stats(&frame.source(), &self.range)?;
        Ok(FrameStats {
            count: stats.count,
            sum: stats.sum.into(),
            mean: stats.mean,
            std: stats.std,
            extrema: stats.extrema.map(|extrema| Extrema {
                min: extrema.min.into(),
                max: extrema.max.into(),
                argmin: extrema.argmin,
                argmax: extrema.argmax,
            }),
        })
    }

    fn project<T: Pixel>(&mut self, frames: &[&[T]]) {
        if let Some(projections) = &mut self.projections {
            projections.add(frames);
        }
    }

    fn check_like_first(&self, element: ElementType, shape: &[usize]) -> Result<()> {
        if element != self.element || shape != self.shape {
            return Err(Error::Invalid(format!(
                "the frame is {element} of shape {shape:?}, but the first one is {} of shape {:?}",
                self.element, self.shape
            )));
        }
        Ok(())
    }
}

const ROW_MAJOR: &str = "the standard layout is one slice";
