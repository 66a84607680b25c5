//! The calls, and their checks.

use super::spacing::Spacing;
use super::{
    Candidate, Corner, CornerOptions, CornersJob, Filter, Peak, PeakOptions, PeaksJob, ResponseJob,
    ResponseOptions, Score, Selection,
};
use crate::error::ensure;
use crate::mask::Mask;
use crate::stage::{Staged, check_shape, plane};
use crate::{AsInput, AsOutput, Buffer, Device, Element, Input, Item, Result};
use ndarray::Dimension;

impl Device {
    /// Finds the corners of a `u8`, `u16` or `f32` image, strongest first.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::corners::CornerOptions;
    /// use isokern_core::ndarray::{Array2, s};
    ///
    /// let mut image = Array2::<u8>::zeros((12, 12));
    /// image.slice_mut(s![3..9, 3..9]).fill(255);
    /// let corners = device.corners(&image, &CornerOptions::default().min_distance(1.0))?;
    /// let points: Vec<_> = corners.iter().map(|corner| (corner.x, corner.y)).collect();
    /// assert_eq!(points, [(8, 8), (3, 8), (8, 3), (3, 3)]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn corners<A>(&self, image: &A, options: &CornerOptions<'_>) -> Result<Vec<Corner>>
    where
        A: AsInput<Item: Element> + ?Sized,
    {
        let mut corners = Vec::new();
        self.corners_into(image, options, &mut corners)?;
        Ok(corners)
    }

    /// Like [`corners`](Self::corners), replacing the contents of `corners`. In a loop over frames,
    /// only the first call allocates memory that grows with the image.
    pub fn corners_into<A>(
        &self,
        image: &A,
        options: &CornerOptions<'_>,
        corners: &mut Vec<Corner>,
    ) -> Result<()>
    where
        A: AsInput<Item: Element> + ?Sized,
    {
        options.check()?;
        let filter = Filter::new(&options.response, A::Item::TYPE)?;
        let image = image.source();
        check_searchable("image", image.raw_dim().slice())?;
        self.run_corners(self.stage(image)?.input(), filter, options, corners)
    }

    fn run_corners(
        &self,
        image: Input<'_>,
        filter: Filter,
        options: &CornerOptions<'_>,
        corners: &mut Vec<Corner>,
    ) -> Result<()> {
        self.search(
            image.shape(),
            options.mask.as_ref(),
            corners,
            |mask, accept| {
                let spacing = Spacing::new(
                    self.pool(),
                    image.shape(),
                    options.min_distance,
                    options.existing,
                )?;
                self.backend().corners(CornersJob {
                    image,
                    mask,
                    options: options.response,
                    filter,
                    quality: (options.quality as f32).max(f32::MIN_POSITIVE),
                    selection: Selection::new(
                        self.pool(),
                        image.len(),
                        options.max_corners,
                        spacing,
                        accept,
                    ),
                })
            },
        )
    }

    /// Computes how much like a corner each pixel of a `u8`, `u16` or `f32` image is, as OpenCV's
    /// `cornerMinEigenVal` and `cornerHarris` do.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::corners::ResponseOptions;
    /// use isokern_core::ndarray::{Array2, s};
    ///
    /// let mut image = Array2::<u8>::zeros((12, 12));
    /// image.slice_mut(s![6.., 6..]).fill(255);
    /// let response = device.corner_response(&image, &ResponseOptions::default())?.into_array()?;
    /// let (corner, edge) = (response[[6, 6]], response[[6, 10]]);
    /// assert!(corner > 0.2 && edge == 0.0);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn corner_response<A>(
        &self,
        image: &A,
        options: &ResponseOptions,
    ) -> Result<Buffer<f32, A::Dim>>
    where
        A: AsInput<Item: Element> + ?Sized,
    {
        let mut response = self.allocate(image.source().raw_dim())?;
        self.corner_response_into(image, options, &mut response)?;
        Ok(response)
    }

    /// Like [`corner_response`](Self::corner_response), into an array of the image's shape.
    pub fn corner_response_into<A, O>(
        &self,
        image: &A,
        options: &ResponseOptions,
        output: &mut O,
    ) -> Result<()>
    where
        A: AsInput<Item: Element> + ?Sized,
        O: AsOutput<Item = f32> + ?Sized,
    {
        let filter = Filter::new(options, A::Item::TYPE)?;
        let (image, output) = (image.source(), output.target());
        let dim = image.raw_dim();
        plane("image", dim.slice())?;
        check_shape("output", output.source().raw_dim().slice(), dim.slice())?;
        if dim.size() == 0 {
            return Ok(());
        }
        let image = self.stage(image)?;
        self.fill(output, |output| {
            self.backend().corner_response(ResponseJob {
                image: image.input(),
                options: *options,
                filter,
                output,
            })
        })
    }

    /// Finds the local maxima above `threshold` in an `f32` or `i32` map, strongest first.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::corners::{Peak, PeakOptions};
    /// use isokern_core::ndarray::array;
    ///
    /// let frame = array![[0, 0, 0, 0, 0], [0, 4, 1, 9, 0], [0, 0, 0, 0, 0]];
    /// let peaks = device.find_peaks(&frame, 5, &PeakOptions::default())?;
    /// assert_eq!(peaks, [Peak { x: 3, y: 1, score: 9 }]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn find_peaks<A>(
        &self,
        map: &A,
        threshold: A::Item,
        options: &PeakOptions<'_>,
    ) -> Result<Vec<Peak<A::Item>>>
    where
        A: AsInput<Item: Score> + ?Sized,
    {
        let mut peaks = Vec::new();
        self.find_peaks_into(map, threshold, options, &mut peaks)?;
        Ok(peaks)
    }

    /// Like [`find_peaks`](Self::find_peaks), replacing the contents of `peaks`.
    pub fn find_peaks_into<A>(
        &self,
        map: &A,
        threshold: A::Item,
        options: &PeakOptions<'_>,
        peaks: &mut Vec<Peak<A::Item>>,
    ) -> Result<()>
    where
        A: AsInput<Item: Score> + ?Sized,
    {
        ensure!(
            threshold.partial_cmp(&threshold).is_some(),
            "the threshold is NaN, but must be a number"
        );
        let map = map.source();
        let shape = check_searchable("map", map.raw_dim().slice())?;
        let map = self.stage(map)?;
        self.search(shape, options.mask.as_ref(), peaks, |mask, accept| {
            self.backend().find_peaks(PeaksJob {
                map: map.input(),
                mask,
                threshold: bytemuck::cast(threshold),
                selection: Selection::new(
                    self.pool(),
                    map.input().len(),
                    options.max_peaks,
                    None,
                    accept,
                ),
            })
        })
    }

    /// Stages the mask, and fills `peaks` with what `run` accepts if there is room for any.
    fn search<T: Score>(
        &self,
        (height, width): (usize, usize),
        mask: Option<&Mask<'_>>,
        peaks: &mut Vec<Peak<T>>,
        run: impl FnOnce(Option<Input<'_>>, &mut dyn FnMut(&[Candidate])) -> Result<()>,
    ) -> Result<()> {
        let mask = mask
            .map(|mask| mask.stage(self, (height, width)))
            .transpose()?;
        peaks.clear();
        if height < 3 || width < 3 {
            return Ok(());
        }
        run(mask.as_ref().map(Staged::input), &mut |accepted| {
            peaks.extend(accepted.iter().map(|candidate| candidate.to_peak(width)));
        })
    }
}

/// Like [`plane`], for an array whose pixels become candidates.
fn check_searchable(role: &str, shape: &[usize]) -> Result<(usize, usize)> {
    let (height, width) = plane(role, shape)?;
    let most = Candidate::MAX_PIXELS;
    ensure!(
        (height * width) as u64 <= most,
        "the {role} has {height} × {width} pixels, but peaks can be found in at most {most}"
    );
    Ok((height, width))
}
