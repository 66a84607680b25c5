//! The calls, and their checks.

use ndarray::Dimension;

use super::{Direction, DwtJob, DwtOptions, Level, Wavelet};
use crate::stage::check_shape;
use crate::{AsInput, AsOutput, Buffer, Device, Element, Item, Result, Source, Target};

impl Device {
    /// Transforms an image, or a single row, to wavelet coefficients of type `T`.
    ///
    /// `T` is `i16` or `i32` for an integer wavelet, and `f32` or `f64` for a float one. The pixels
    /// are `T` too, or `u8` or `u16` if `T` is wider. [`dwt`](crate::dwt) defines the result, and
    /// [`DwtOptions::band`] finds its bands.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::dwt::{DwtOptions, Wavelet};
    /// use isokern_core::ndarray::array;
    ///
    /// let image = array![[0u8, 1], [0, 0]];
    /// let coefficients = device.dwt::<i32, _>(&image, &Wavelet::CDF53, &DwtOptions::default())?;
    /// assert_eq!(coefficients.into_array()?, array![[1, 1], [0, -1]]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn dwt<T: Element, A: AsInput<Item: Element> + ?Sized>(
        &self,
        image: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
    ) -> Result<Buffer<T, A::Dim>> {
        Call::new::<T>(image.source(), wavelet, options, Direction::Forward, 0)?.run(self)
    }

    /// Like [`dwt`](Self::dwt), into an array of the image's shape.
    pub fn dwt_into<A: AsInput<Item: Element> + ?Sized, O: AsOutput<Item: Element> + ?Sized>(
        &self,
        image: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
        output: &mut O,
    ) -> Result<()> {
        Call::new::<O::Item>(image.source(), wavelet, options, Direction::Forward, 0)?
            .run_into(self, output.target())
    }

    /// Undoes [`dwt`](Self::dwt), given the same wavelet and options. The pixels have the
    /// coefficients' type.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::dwt::{DwtOptions, Wavelet};
    ///
    /// let options = DwtOptions::default().levels(2).origin(117, 0);
    /// let coefficients = device.dwt::<i32, _>(&[3, 1, 4, 1, 5], &Wavelet::CDF53, &options)?;
    /// let row = device.idwt(&coefficients, &Wavelet::CDF53, &options)?;
    /// assert_eq!(row.to_vec()?, [3, 1, 4, 1, 5]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn idwt<A: AsInput<Item: Element> + ?Sized>(
        &self,
        coefficients: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
    ) -> Result<Buffer<A::Item, A::Dim>> {
        self.idwt_reduced(coefficients, wavelet, options, 0)
    }

    /// Like [`idwt`](Self::idwt), into an array of the coefficients' shape.
    pub fn idwt_into<A: AsInput<Item: Element> + ?Sized, O: AsOutput<Item = A::Item> + ?Sized>(
        &self,
        coefficients: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
        output: &mut O,
    ) -> Result<()> {
        self.idwt_reduced_into(coefficients, wavelet, options, 0, output)
    }

    /// Like [`idwt`](Self::idwt), but stops at the LL band of `level`: the image halved that many
    /// times. The finer bands play no part.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::dwt::{DwtOptions, Wavelet};
    ///
    /// let options = DwtOptions::default().levels(2);
    /// let coefficients = device.dwt::<i32, _>(&[2, 4, 10, 20], &Wavelet::HAAR, &options)?;
    /// let half = device.idwt_reduced(&coefficients, &Wavelet::HAAR, &options, 1)?;
    /// assert_eq!(half.to_vec()?, [3, 15]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn idwt_reduced<A: AsInput<Item: Element> + ?Sized>(
        &self,
        coefficients: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
        level: usize,
    ) -> Result<Buffer<A::Item, A::Dim>> {
        let source = coefficients.source();
        Call::new::<A::Item>(source, wavelet, options, Direction::Inverse, level)?.run(self)
    }

    /// Like [`idwt_reduced`](Self::idwt_reduced), into an array of the shape that
    /// [`DwtOptions::region`] gives for the LL band of `level`.
    pub fn idwt_reduced_into<A, O>(
        &self,
        coefficients: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
        level: usize,
        output: &mut O,
    ) -> Result<()>
    where
        A: AsInput<Item: Element> + ?Sized,
        O: AsOutput<Item = A::Item> + ?Sized,
    {
        let source = coefficients.source();
        Call::new::<A::Item>(source, wavelet, options, Direction::Inverse, level)?
            .run_into(self, output.target())
    }
}

/// A checked transform that only lacks its output.
struct Call<'a, S: Item, D: Dimension> {
    source: Source<'a, S, D>,
    wavelet: &'a Wavelet,
    direction: Direction,
    image: Level,
    levels: usize,
}

impl<'a, S: Item, D: Dimension> Call<'a, S, D> {
    /// Checks a transform to elements of type `T` that leaves out the `skipped` finest levels.
    fn new<T: Item>(
        source: Source<'a, S, D>,
        wavelet: &'a Wavelet,
        options: &DwtOptions,
        direction: Direction,
        skipped: usize,
    ) -> Result<Self> {
        wavelet.check(S::TYPE, T::TYPE)?;
        Ok(Self {
            image: options.level(source.raw_dim().slice(), skipped)?,
            levels: options.levels - skipped,
            source,
            wavelet,
            direction,
        })
    }

    fn output_dim(&self) -> D {
        let mut dim = self.source.raw_dim();
        match dim.slice_mut() {
            [rows, columns] => (*rows, *columns) = self.image.shape(),
            row => row.fill(self.image.area()),
        }
        dim
    }

    fn run<T: Item>(self, device: &Device) -> Result<Buffer<T, D>> {
        let mut output = device.allocate(self.output_dim())?;
        self.run_into(device, output.target())?;
        Ok(output)
    }

    fn run_into<T: Item, E: Dimension>(
        self,
        device: &Device,
        target: Target<'_, T, E>,
    ) -> Result<()> {
        let dim = target.source().raw_dim();
        check_shape("output", dim.slice(), self.output_dim().slice())?;
        let staged = device.stage(self.source)?;
        device.fill(target, |output| {
            if self.image.area() == 0 {
                return Ok(());
            }
            device.backend().dwt(DwtJob {
                input: staged.input(),
                output,
                wavelet: self.wavelet,
                direction: self.direction,
                image: self.image,
                levels: self.levels,
            })
        })
    }
}
