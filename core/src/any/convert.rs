//! Changes the element type of an array, where it lies.
//!
//! On the host, a block of elements is widened to `f64` and narrowed again while it is in L1. That
//! takes 22 small loops where a loop for each pair of types would take 121. `f64` holds every value
//! but the largest 64-bit integers, and a block with one of those is converted one element at a time.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytemuck::{cast_slice, cast_slice_mut};

use isokern_host::strided::pack;
use isokern_host::{Cache, Threads, in_standard_float_mode, multiversioned};

use super::{AnyBuffer, AnySource, AnyTarget, AnyView, Converted, check_output};
use crate::error::ensure;
use crate::placement::Operand;
use crate::reduce::{Number, Numeric};
use crate::{Device, ElementType, Error, Input, Output, Result, with_element};

/// The elements that are widened at a time.
const BLOCK: usize = 1024;

/// The elements of one task: enough to outweigh handing it to a thread.
const TASK: usize = 64 * BLOCK;

/// From here on, `f64` lacks some integers.
const LARGE: f64 = (1u64 << 53) as f64;

/// What [`Device::convert`] does with a value that the new type does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conversion {
    /// It is an error.
    Exact,
    /// It becomes the nearest value: for an integer type, rounded half to even and clipped to its
    /// range. A NaN for an integer type is an error, as is a number too large for a float type.
    Nearest,
    /// Every value but zero becomes 1, as in a mask.
    NonZero,
    /// Like `Nearest`, but for an integer type a NaN becomes 0 and a number outside its range is an
    /// error.
    Rounded,
}

/// Convert the elements of an array in the device's own memory to the type of the output.
///
/// An integer becomes a float by way of the nearest `f64`.
#[derive(Debug)]
pub struct ConvertJob<'a> {
    input: Input<'a>,
    conversion: Conversion,
    output: Output<'a>,
}

impl<'a> ConvertJob<'a> {
    /// The elements.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// What becomes of a value that the new type does not have.
    pub fn conversion(&self) -> Conversion {
        self.conversion
    }

    /// The converted elements.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }
}

impl Device {
    /// An array as one of `element`: itself if it is one, and otherwise a copy in the same kind of
    /// memory.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::{AsInput, Conversion, ElementType};
    ///
    /// let convert = |rule| device.convert([2.5, 300.0].source().into(), ElementType::U8, rule);
    /// let nearest = convert(Conversion::Nearest)?;
    /// assert_eq!(nearest.view().unwrap().as_bytes().unwrap(), [2, 255]);
    /// let error = convert(Conversion::Exact).unwrap_err();
    /// assert_eq!(error.to_string(), "element [0] is 2.5, which u8 cannot hold");
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn convert<'a>(
        &self,
        source: AnySource<'a>,
        element: ElementType,
        conversion: Conversion,
    ) -> Result<Converted<'a>> {
        if source.element() == element {
            return Ok(Converted::Borrowed(source));
        }
        let mut copy = if source.is_in_device_memory() {
            self.allocate(element, source.shape())?
        } else {
            AnyBuffer::on_host(self, (element, element.size()), source.shape())?
        };
        self.convert_into(source, conversion, (&mut copy).into())?;
        Ok(Converted::Owned(copy))
    }

    /// Like [`convert`](Self::convert), into an array of the new type and of the same shape.
    pub fn convert_into(
        &self,
        source: AnySource<'_>,
        conversion: Conversion,
        mut out: AnyTarget<'_>,
    ) -> Result<()> {
        let element = out.element();
        check_output(&out, element, source.shape())?;
        ensure!(
            source.item_size() == source.element().size(),
            "an array of vectors cannot be converted"
        );
        if source.is_in_device_memory() {
            let staged = self.stage(source.clone())?;
            let all_fit = self.fill(out.reborrow(), |output| {
                let job = ConvertJob {
                    input: staged.input(),
                    conversion,
                    output,
                };
                in_standard_float_mode(|| self.backend().convert(job))
            });
            match all_fit {
                // The host finds the element that does not fit, and words the error.
                Ok(false) | Err(Error::Unsupported(_)) => {}
                done => return done.map(drop),
            }
        }
        self.read_on_host(source, |view| {
            let convert = |to: &mut [u8]| {
                in_standard_float_mode(|| self.convert_view(&view, to, element, conversion))
            };
            self.fill_on_host(out, |mut out| {
                if let Some(to) = out.reborrow().into_bytes().as_slice_mut() {
                    return convert(to);
                }
                let mut packed = AnyBuffer::on_host(self, (element, element.size()), view.shape())?;
                convert(packed.host_bytes_mut().expect("the copy is on the host"))?;
                packed.read(out)
            })
        })
    }

    fn convert_view(
        &self,
        view: &AnyView<'_>,
        to: &mut [u8],
        element: ElementType,
        conversion: Conversion,
    ) -> Result<()> {
        let (from, bytes) = (view.element(), view.bytes()?);
        let first_misfit = AtomicUsize::new(usize::MAX);
        let tasks = to.chunks_mut(TASK * element.size()).enumerate();
        self.threads().try_for_each(tasks, |(task, to)| {
            let start = task * TASK * from.size();
            let len = to.len() / element.size() * from.size();
            let mut scratch;
            let items = match view.as_bytes() {
                Some(all) => &all[start..][..len],
                None => {
                    scratch = self.pool().scratch::<u64>(len.div_ceil(8))?;
                    let packed = &mut cast_slice_mut(&mut scratch)[..len];
                    pack(Threads::CALLER, bytes.view(), start, packed);
                    packed
                }
            };
            if let Some(index) = convert_run((items, from), (to, element), conversion) {
                first_misfit.fetch_min(task * TASK + index, Relaxed);
            }
            Ok(())
        })?;
        match first_misfit.into_inner() {
            usize::MAX => Ok(()),
            position => Err(misfit(view, position, element)),
        }
    }
}

/// Converts packed elements, and returns the position of the first that does not fit.
fn convert_run(
    (items, from): (&[u8], ElementType),
    (converted, to): (&mut [u8], ElementType),
    conversion: Conversion,
) -> Option<usize> {
    let is_wide_integer = |element: ElementType| element.size() == 8 && !element.is_float();
    let may_be_large = is_wide_integer(from) || is_wide_integer(to);
    let mut wide = [0.0; BLOCK];
    let blocks = (items.chunks(BLOCK * from.size())).zip(converted.chunks_mut(BLOCK * to.size()));
    for (block, (items, converted)) in blocks.enumerate() {
        if (from, conversion) == (ElementType::F32, Conversion::Nearest)
            && with_element!(to, U in [U8, U16] => {
                round_pixels::<U>(cast_slice(items), cast_slice_mut(converted))
            }, else false)
        {
            continue;
        }
        let wide = &mut wide[..items.len() / from.size()];
        with_element!(from, T => widen::<T>(cast_slice(items), wide));
        if !(may_be_large && wide.iter().any(|value| value.abs() >= LARGE))
            && with_element!(to, U => narrow::<U>(wide, cast_slice_mut(converted), conversion))
        {
            continue;
        }
        let one_by_one = |index| {
            let value = number_at(items, from, index);
            with_element!(to, U => {
                let (narrowed, fits) = narrow_number::<U>(value, conversion);
                cast_slice_mut::<u8, U>(converted)[index] = narrowed;
                !fits
            })
        };
        if let Some(index) = (0..wide.len()).position(one_by_one) {
            return Some(block * BLOCK + index);
        }
    }
    None
}

/// Rounds and clips a processed image to pixels, without going through `f64`. Tells whether it had
/// no NaN.
#[multiversioned]
fn round_pixels<U: Numeric>(values: &[f32], pixels: &mut [U]) -> bool {
    /// Added to a small number, this leaves the nearest integer in the low bits.
    const SHIFT: f32 = (3 << 22) as f32;
    /// The values that are prefetched at a time: a few cache lines.
    const PREFETCHED: usize = 128;

    let (most, mut has_nan) = (U::LIMITS[1].into().to_f64() as f32, false);
    for (pixels, values) in pixels.chunks_mut(PREFETCHED).zip(values.chunks(PREFETCHED)) {
        Cache::L1.prefetch_ahead(values);
        for (pixel, &value) in pixels.iter_mut().zip(values) {
            has_nan |= value.is_nan();
            let value = if value > 0.0 { value } else { 0.0 };
            *pixel = low_bits((if value < most { value } else { most } + SHIFT).to_bits());
        }
    }
    !has_nan
}

#[multiversioned]
fn widen<T: Numeric>(items: &[T], wide: &mut [f64]) {
    for (wide, &item) in wide.iter_mut().zip(items) {
        *wide = item.into().to_f64();
    }
}

/// Tells whether every value fits.
#[multiversioned]
fn narrow<U: Numeric>(wide: &[f64], converted: &mut [U], conversion: Conversion) -> bool {
    // The loop vectorises only for a constant rule, and these are the usual ones.
    match conversion {
        Conversion::Exact => narrow_each(wide, converted, Conversion::Exact),
        Conversion::Nearest => narrow_each(wide, converted, Conversion::Nearest),
        _ => narrow_each(wide, converted, conversion),
    }
}

#[inline(always)]
fn narrow_each<U: Numeric>(wide: &[f64], converted: &mut [U], conversion: Conversion) -> bool {
    let mut all_fit = true;
    for (converted, &value) in converted.iter_mut().zip(wide) {
        let fits;
        (*converted, fits) = narrow_float(value, conversion);
        all_fit &= fits;
    }
    all_fit
}

/// The converted value, and whether the conversion allows it.
#[inline(always)]
fn narrow_float<U: Numeric>(value: f64, conversion: Conversion) -> (U, bool) {
    let value = match conversion {
        Conversion::NonZero => f64::from(u8::from(value != 0.0)),
        Conversion::Nearest if !U::TYPE.is_float() => value.round_ties_even(),
        Conversion::Rounded if !U::TYPE.is_float() && value.is_nan() => 0.0,
        Conversion::Rounded if !U::TYPE.is_float() => value.round_ties_even(),
        _ => value,
    };
    let narrowed = match U::TYPE {
        ElementType::F16 => U::from_number(Number::F64(rounded_to_odd(value))),
        element if element.is_float() || element.size() == 8 => U::from_number(Number::F64(value)),
        _ => clipped::<U>(value),
    };
    let back = narrowed.into().to_f64();
    let fits = match (must_be_equal::<U>(conversion), U::TYPE.is_float()) {
        (true, is_float) => back == value || (is_float && value.is_nan()),
        (false, true) => back.is_finite() == value.is_finite(),
        (false, false) => !value.is_nan(),
    };
    (narrowed, fits)
}

/// The nearest integer of up to 32 bits. A cast gives the same for a whole number, but not in vectors.
#[inline(always)]
fn clipped<U: Numeric>(value: f64) -> U {
    /// Added to a small number, this leaves the nearest integer in the low bits.
    const SHIFT: f64 = (3u64 << 51) as f64;

    let (least, most) = (U::LIMITS[0].into().to_f64(), U::LIMITS[1].into().to_f64());
    let value = if value > least { value } else { least };
    low_bits((if value < most { value } else { most } + SHIFT).to_bits() as u32)
}

/// As many of the low bits as an integer of up to 32 has.
#[inline(always)]
fn low_bits<U: Numeric>(bits: u32) -> U {
    match size_of::<U>() {
        1 => bytemuck::cast(bits as u8),
        2 => bytemuck::cast(bits as u16),
        _ => bytemuck::cast(bits),
    }
}

/// Whether the new type must have the value, once that is rounded if the conversion rounds.
#[inline(always)]
fn must_be_equal<U: Numeric>(conversion: Conversion) -> bool {
    conversion == Conversion::Exact || (conversion == Conversion::Rounded && !U::TYPE.is_float())
}

/// Keeps a trace of the lower half of a number in its upper half, since `half` reads only that, and
/// would take a number just past a tie for the tie.
#[inline(always)]
fn rounded_to_odd(value: f64) -> f64 {
    let bits = value.to_bits();
    f64::from_bits((bits >> 32 | u64::from(bits as u32 != 0)) << 32)
}

/// Like [`narrow_float`], and exact for the integers that `f64` lacks.
fn narrow_number<U: Numeric>(value: Number, conversion: Conversion) -> (U, bool) {
    let whole = |number: Number| match number {
        Number::Integer(value) => value,
        float => float.to_f64() as i128,
    };
    let (mut narrowed, mut fits) = narrow_float::<U>(value.to_f64(), conversion);
    if value.to_f64().abs() >= LARGE && conversion != Conversion::NonZero {
        narrowed = U::from_number(value);
        fits &= !must_be_equal::<U>(conversion) || whole(narrowed.into()) == whole(value);
    }
    (narrowed, fits)
}

fn number_at(items: &[u8], element: ElementType, index: usize) -> Number {
    with_element!(element, T => cast_slice::<u8, T>(items)[index].into())
}

fn misfit(view: &AnyView<'_>, mut position: usize, element: ElementType) -> Error {
    let (mut index, item) = (view.shape().to_vec(), view.clone().frame(0, position));
    for len in index.iter_mut().rev() {
        (*len, position) = (position % *len, position / *len);
    }
    let value = number_at(
        item.as_bytes().expect("one item is packed"),
        view.element(),
        0,
    );
    Error::Invalid(format!(
        "element {index:?} is {value}, which {element} cannot hold"
    ))
}
