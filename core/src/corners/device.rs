//! The typed calls, which are thin over the run-time typed ones.

use isokern_host::in_standard_float_mode;

use super::frames::FrameAxes;
use super::options::{CornerOptions, PeakOptions, ResponseOptions};
use super::peak::{Corner, Peak, Score, try_extend};
use crate::error::ensure;
use crate::reduce::Number;
use crate::threshold::ScalarOrArray;
use crate::{AnySource, AsInput, AsOutput, Buffer, Device, Element, Result};

impl Device {
    /// Finds the corners of an image, strongest first.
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
        let image = AnySource::from(image.source());
        let axes = FrameAxes::of_image(image.shape(), image.element(), options.color)?;
        check_single(axes, "image", image.shape(), "corners_batch")?;
        corners.clear();
        self.find_corners(image, axes, options, std::slice::from_mut(corners))
    }

    /// Finds the [`corners`](Self::corners) of each frame of a batch, whose leading axes count them.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::corners::{Color, CornerOptions};
    /// use isokern_core::ndarray::{Array4, s};
    ///
    /// let mut video = Array4::<u8>::zeros((2, 40, 40, 3));
    /// video.slice_mut(s![1, 10..30, 10..30, 0]).fill(255);
    /// let corners = device.corners_batch(&video, &CornerOptions::default().color(Color::Rgb))?;
    /// assert_eq!((corners[0].len(), corners[1].len()), (0, 4));
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn corners_batch<A>(
        &self,
        frames: &A,
        options: &CornerOptions<'_>,
    ) -> Result<Vec<Vec<Corner>>>
    where
        A: AsInput<Item: Element> + ?Sized,
    {
        Ok(self
            .corners_any(frames.source().into(), options)?
            .into_frames())
    }

    /// Computes how much like a corner each pixel of a grey image, or of a batch of them, is, as
    /// OpenCV's `cornerMinEigenVal` and `cornerHarris` do.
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
        Buffer::made(self.corner_response_any(image.source().into(), options, None)?)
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
        let output = Some(output.target().into());
        self.corner_response_any(image.source().into(), options, output)
            .map(drop)
    }

    /// Finds the local maxima above `threshold` in a map of any type, strongest first.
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
        self.peaks_of_frame(
            map.source().into(),
            ScalarOrArray::Scalar(threshold),
            options,
            peaks,
        )
    }

    /// Like [`find_peaks`](Self::find_peaks), with a threshold for each pixel, of any type.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::corners::{Peak, PeakOptions};
    /// use isokern_core::ndarray::array;
    ///
    /// let frame = array![[0u16, 0, 0, 0, 0], [65535, 4, 1, 9, 0], [0, 0, 0, 0, 0]];
    /// let limits = array![[0.0, 2.5, 0.0, 9.5, 0.0]];
    /// let background = limits.broadcast((3, 5)).unwrap();
    /// let options = PeakOptions::default().max_valid(65534);
    /// let peaks = device.find_peaks_above(&frame, &background, &options)?;
    /// assert_eq!(peaks, [Peak { x: 1, y: 1, score: 4 }]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn find_peaks_above<A, B>(
        &self,
        map: &A,
        thresholds: &B,
        options: &PeakOptions<'_>,
    ) -> Result<Vec<Peak<A::Item>>>
    where
        A: AsInput<Item: Score> + ?Sized,
        B: AsInput<Item: Element> + ?Sized,
    {
        let (thresholds, mut peaks) = (ScalarOrArray::array(thresholds), Vec::new());
        self.peaks_of_frame(map.source().into(), thresholds, options, &mut peaks)?;
        Ok(peaks)
    }

    fn peaks_of_frame<T: Score>(
        &self,
        map: AnySource<'_>,
        threshold: ScalarOrArray<'_, T>,
        options: &PeakOptions<'_>,
        peaks: &mut Vec<Peak<T>>,
    ) -> Result<()> {
        check_single(
            FrameAxes::of_map("map", map.shape())?,
            "map",
            map.shape(),
            "find_peaks_batch",
        )?;
        let found = self.find_peaks_any(map, &threshold.erased(), options)?;
        peaks.clear();
        append_typed(peaks, &found.into_frames()[0])
    }

    /// [`find_peaks`](Self::find_peaks) in each frame of a batch, whose leading axes count them.
    /// `threshold` is a number, or an array with the shape of a frame or of the batch.
    pub fn find_peaks_batch<'t, A>(
        &self,
        maps: &A,
        threshold: impl Into<ScalarOrArray<'t, A::Item>>,
        options: &PeakOptions<'_>,
    ) -> Result<Vec<Vec<Peak<A::Item>>>>
    where
        A: AsInput<Item: Score> + ?Sized,
    {
        let found =
            self.find_peaks_any(maps.source().into(), &threshold.into().erased(), options)?;
        let (found, mut frames) = (found.into_frames(), Vec::new());
        try_extend(&mut frames, found.iter().map(|_| Vec::new()))?;
        for (peaks, found) in frames.iter_mut().zip(found) {
            append_typed(peaks, &found)?;
        }
        Ok(frames)
    }
}

fn append_typed<T: Score>(peaks: &mut Vec<Peak<T>>, found: &[Peak<Number>]) -> Result<()> {
    let typed = |&Peak { x, y, score }| Peak {
        x,
        y,
        score: T::from_number(score),
    };
    in_standard_float_mode(|| try_extend(peaks, found.iter().map(typed)))
}

fn check_single(axes: FrameAxes, role: &str, shape: &[usize], batch_call: &str) -> Result<()> {
    ensure!(
        axes.batch_ndim == 0,
        "the {role} has shape {shape:?}, which is a batch of frames: call `{batch_call}`"
    );
    Ok(())
}
