//! The calls, their checks and their rules of conversion.

use super::lifting::Direction;
use super::options::DwtOptions;
use super::shrink::Shrink;
use super::transform::Transform;
use super::wavelet::Wavelet;
use crate::{
    AnyBuffer, AnySource, AnyTarget, AsInput, AsOutput, Buffer, Device, Element, ElementType,
    Result,
};

impl Device {
    /// Transforms an array to wavelet coefficients of type `T`.
    ///
    /// `T` is `i16` or `i32` for an integer wavelet, and `f32` or `f64` for a float one. The pixels
    /// are converted to it. [`dwt`](crate::dwt) defines the result, and [`DwtOptions::bands`] finds
    /// its bands.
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
        Buffer::made(self.dwt_any(image.source().into(), wavelet, options, Some(T::TYPE), None)?)
    }

    /// Like [`dwt`](Self::dwt), into an array of the image's shape.
    pub fn dwt_into<A: AsInput<Item: Element> + ?Sized, O: AsOutput<Item: Element> + ?Sized>(
        &self,
        image: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
        output: &mut O,
    ) -> Result<()> {
        let out = Some(output.target().into());
        self.dwt_any(image.source().into(), wavelet, options, None, out)
            .map(drop)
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
        let source = coefficients.source().into();
        Buffer::made(self.idwt_any(source, wavelet, options, level, None, None)?)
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
        let (source, out) = (coefficients.source().into(), Some(output.target().into()));
        self.idwt_any(source, wavelet, options, level, None, out)
            .map(drop)
    }

    /// Like [`idwt`](Self::idwt), but shrinks each detail as it reads it. The coefficients stay as
    /// they are.
    pub fn idwt_shrunk<A: AsInput<Item: Element> + ?Sized>(
        &self,
        coefficients: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
        shrink: &Shrink,
    ) -> Result<Buffer<A::Item, A::Dim>> {
        let source = coefficients.source().into();
        Buffer::made(self.idwt_any(source, wavelet, options, 0, Some(shrink), None)?)
    }

    /// Like [`idwt_shrunk`](Self::idwt_shrunk), into an array of the coefficients' shape.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::dwt::{DwtOptions, Shrink, Wavelet};
    ///
    /// // The means 10 and 20, and then the differences 1 and 8, which shrink to 0 and 6.
    /// let (coefficients, mut row) = ([10, 20, 1, 8], [0; 4]);
    /// let (options, shrink) = (DwtOptions::default(), Shrink::soft(2.0));
    /// device.idwt_shrunk_into(&coefficients, &Wavelet::HAAR, &options, &shrink, &mut row)?;
    /// assert_eq!(row, [10, 10, 17, 23]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn idwt_shrunk_into<A, O>(
        &self,
        coefficients: &A,
        wavelet: &Wavelet,
        options: &DwtOptions,
        shrink: &Shrink,
        output: &mut O,
    ) -> Result<()>
    where
        A: AsInput<Item: Element> + ?Sized,
        O: AsOutput<Item = A::Item> + ?Sized,
    {
        let (source, out) = (coefficients.source().into(), Some(output.target().into()));
        self.idwt_any(source, wavelet, options, 0, Some(shrink), out)
            .map(drop)
    }

    /// [`dwt`](Self::dwt) with types that are known at run time. The coefficients have the type
    /// `element`, or else that of `out`, or else the [usual one](Wavelet::coefficient_type).
    pub fn dwt_any(
        &self,
        image: AnySource<'_>,
        wavelet: &Wavelet,
        options: &DwtOptions,
        element: Option<ElementType>,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        self.call(&[&image, &out]).run(|device| {
            let usual = wavelet.coefficient_type(image.element())?;
            let element = element
                .or(out.as_ref().map(AnyTarget::element))
                .unwrap_or(usual);
            wavelet.check_pixels(image.element(), element)?;
            Transform::new(image.shape(), wavelet, options, Direction::Forward, 0)?
                .produce(device, image, element, out)
        })
    }

    /// Every form of [`idwt`](Self::idwt), with types that are known at run time. It stops at the low
    /// band of level `reduce`.
    pub fn idwt_any(
        &self,
        coefficients: AnySource<'_>,
        wavelet: &Wavelet,
        options: &DwtOptions,
        reduce: usize,
        shrink: Option<&Shrink>,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        self.call(&[&coefficients, &out]).run(|device| {
            let (element, shape) = (coefficients.element(), coefficients.shape());
            wavelet.check_coefficients(element)?;
            let transform = Transform::new(shape, wavelet, options, Direction::Inverse, reduce)?;
            let thresholds = shrink
                .map(|shrink| shrink.thresholds(&options.subbands(shape)?, reduce, element))
                .transpose()?;
            transform
                .shrinking(thresholds.as_ref())
                .produce(device, coefficients, element, out)
        })
    }
}
