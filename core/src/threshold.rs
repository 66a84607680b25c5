//! Which pixels count: those above a threshold and inside a valid range. `sparsify` and `find_peaks`
//! share these rules.
//!
//! A pixel passes if it is strictly above its threshold, so NaN on either side never does.
//!
//! - One number becomes a value of the pixels' type: the nearest for a float type, and rounded down
//!   for an integer type, whose range it must lie in.
//! - An array may have any type. If that is not the pixels' type, both sides are compared as `f64`,
//!   which is exact for all but 64-bit integers.
//! - A valid range includes its ends, which round as those of [`stats`](crate::Device::stats) do.
//!   NaN is in no range.

use bytemuck::{Pod, bytes_of, pod_read_unaligned};
use isokern_host::in_standard_float_mode;
use ndarray::{ArrayBase, Data, Dimension};

use crate::any::Staged;
use crate::error::ensure;
use crate::reduce::{Number, Numeric};
use crate::valid::Valid;
use crate::{
    AnySource, AsInput, Buffer, Conversion, Device, Element, ElementType, Error, Feature, Input,
    Result, with_element,
};

/// A threshold or a fill: one number, or an array of any element type with one for each pixel.
///
/// A number, a reference to an ndarray array and a reference to a [`Buffer`] each convert to it.
#[derive(Clone, Debug)]
pub enum ScalarOrArray<'a, T> {
    /// The same for every pixel.
    Scalar(T),
    /// Each pixel's own.
    Array(AnySource<'a>),
}

impl<'a, T> ScalarOrArray<'a, T> {
    /// Borrows any kind of array.
    pub fn array<A: AsInput<Item: Element> + ?Sized>(array: &'a A) -> Self {
        Self::Array(array.source().into())
    }

    pub(crate) fn as_array(&self) -> Option<&AnySource<'a>> {
        match self {
            Self::Scalar(_) => None,
            Self::Array(array) => Some(array),
        }
    }
}

impl<'a, T: Element> ScalarOrArray<'a, T> {
    pub(crate) fn erased(self) -> ScalarOrArray<'a, Number> {
        match self {
            Self::Scalar(value) => ScalarOrArray::Scalar(number(value)),
            Self::Array(array) => ScalarOrArray::Array(array),
        }
    }
}

fn number<T: Element>(value: T) -> Number {
    let bytes = bytes_of(&value);
    in_standard_float_mode(|| with_element!(T::TYPE, U => pod_read_unaligned::<U>(bytes).into()))
}

impl<T: Element> From<T> for ScalarOrArray<'_, T> {
    fn from(value: T) -> Self {
        Self::Scalar(value)
    }
}

impl<'a, T, U: Element, S: Data<Elem = U>, D: Dimension> From<&'a ArrayBase<S, D, U>>
    for ScalarOrArray<'a, T>
{
    fn from(array: &'a ArrayBase<S, D, U>) -> Self {
        Self::array(array)
    }
}

impl<'a, T, U: Element, D: Dimension> From<&'a Buffer<U, D>> for ScalarOrArray<'a, T> {
    fn from(buffer: &'a Buffer<U, D>) -> Self {
        Self::array(buffer)
    }
}

/// The bytes of one element of any type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ElementBytes([u8; 8], usize);

impl ElementBytes {
    pub(crate) fn of<T: Pod>(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytes_of(&value));
        Self(bytes, size_of::<T>())
    }

    pub(crate) fn get(&self) -> &[u8] {
        &self.0[..self.1]
    }
}

/// The numbers of a test, in the type of the pixels.
#[derive(Debug)]
struct TestValues {
    threshold: Option<ElementBytes>,
    valid: Option<[ElementBytes; 2]>,
    no_data: Option<ElementBytes>,
}

impl TestValues {
    fn new<T: Numeric>(threshold: Option<Number>, valid: Valid) -> Result<Self> {
        ensure!(
            !(T::TYPE.is_float() && threshold.is_some_and(|threshold| threshold.to_f64().is_nan())),
            "the threshold is NaN, but must be a number"
        );
        let range = valid.ends(T::TYPE)?.map(T::from_number);
        let no_data = valid.no_data.and_then(|value| value.to_element::<T>().ok());
        let threshold = threshold.map(Number::to_threshold::<T>).transpose();
        Ok(Self {
            threshold: (threshold
                .map_err(|error| Error::Invalid(format!("the threshold {error}")))?)
            .map(ElementBytes::of),
            valid: (valid.min.or(valid.max)).map(|_| range.map(ElementBytes::of)),
            no_data: no_data.map(ElementBytes::of),
        })
    }
}

/// What a pixel must pass, as the [module](self) specifies. With neither kind of
/// threshold, it must not be zero.
///
/// Only a backend that supports [`Thresholds`](Feature::Thresholds) gets more than
/// [`threshold`](Self::threshold). In each method, `T` is any type of the pixels' size.
#[derive(Clone, Copy, Debug)]
pub struct PixelTest<'a> {
    limits: &'a TestValues,
    thresholds: Option<Input<'a>>,
}

impl<'a> PixelTest<'a> {
    /// The threshold of every pixel. It is never NaN.
    pub fn threshold<T: Pod>(&self) -> Option<T> {
        self.threshold_bytes().map(pod_read_unaligned)
    }

    /// The bytes of [`threshold`](Self::threshold), for a kernel's argument.
    pub fn threshold_bytes(&self) -> Option<&'a [u8]> {
        self.limits.threshold.as_ref().map(ElementBytes::get)
    }

    /// Each pixel's own threshold. The operand is packed and as wide as the pixels', and its rows
    /// repeat down them. It holds their type, `f64`, or for pixels of up to 32 bits `f32`.
    pub fn thresholds(&self) -> Option<Input<'a>> {
        self.thresholds
    }

    /// The least and the greatest valid value. NaN is not between them.
    pub fn valid<T: Pod>(&self) -> Option<[T; 2]> {
        self.valid_bytes().map(|ends| ends.map(pod_read_unaligned))
    }

    /// The bytes of [`valid`](Self::valid).
    pub fn valid_bytes(&self) -> Option<[&'a [u8]; 2]> {
        (self.limits.valid.as_ref()).map(|ends| ends.each_ref().map(ElementBytes::get))
    }

    /// One more value that is not valid.
    pub fn no_data<T: Pod>(&self) -> Option<T> {
        self.no_data_bytes().map(pod_read_unaligned)
    }

    /// The bytes of [`no_data`](Self::no_data).
    pub fn no_data_bytes(&self) -> Option<&'a [u8]> {
        self.limits.no_data.as_ref().map(ElementBytes::get)
    }
}

/// Owns what a [`PixelTest`] borrows.
pub(crate) struct StagedTest<'a> {
    limits: TestValues,
    thresholds: Option<Staged<'a>>,
}

impl<'a> StagedTest<'a> {
    /// Prepares a test for pixels of `element`. The last `row_ndim` axes of an array of thresholds,
    /// whose shape the caller has checked, make one row.
    pub(crate) fn new(
        device: &Device,
        element: ElementType,
        threshold: Option<&ScalarOrArray<'a, Number>>,
        valid: Valid,
        row_ndim: usize,
    ) -> Result<Self> {
        let (scalar, array) = match threshold {
            Some(ScalarOrArray::Scalar(value)) => (Some(*value), None),
            Some(ScalarOrArray::Array(array)) => (None, Some(array.clone())),
            None => (None, None),
        };
        let limits = with_element!(element, T => TestValues::new::<T>(scalar, valid))?;
        let is_basic = array.is_none() && limits.valid.is_none() && limits.no_data.is_none();
        let what = "a threshold for each pixel, or a valid range";
        device.require_if(!is_basic, Feature::Thresholds, what)?;
        let stage = |array: AnySource<'a>| {
            let compared = compared_as(element, array.element());
            let converted = device.convert(array, compared, Conversion::Nearest)?;
            device.stage_packed_rows(converted, row_ndim)
        };
        let thresholds = array.map(stage).transpose()?;
        Ok(Self { limits, thresholds })
    }

    pub(crate) fn test(&self) -> PixelTest<'_> {
        PixelTest {
            limits: &self.limits,
            thresholds: self.thresholds.as_ref().map(Staged::input),
        }
    }
}

/// The type in which backends get an array of thresholds. The usual ones are never converted.
fn compared_as(pixels: ElementType, thresholds: ElementType) -> ElementType {
    let fits_f32 = thresholds.size() < 4 || thresholds == ElementType::F32;
    match () {
        () if thresholds == pixels => pixels,
        () if fits_f32 && pixels.size() <= 4 => ElementType::F32,
        () => ElementType::F64,
    }
}
