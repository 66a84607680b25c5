//! Which elements count: the options, and the operands that they make.

use std::ops::RangeInclusive;

use ndarray::{ArrayD, IxDyn, aview0};

use super::{Number, Numeric, Sequence};
use crate::error::ensure;
use crate::placement::Operand;
use crate::shape::check_shape;
use crate::{
    AnySource, AnyView, AsInput, Conversion, Device, ElementType, Feature, Result, with_element,
    zeroed,
};

/// Which elements count in statistics, quantiles and histograms. By default, all but NaN.
///
/// The ends of the valid range are numbers of any type. For an integer array they round inwards,
/// so `min_valid(0.5)` means 1. For a float array they round to the nearest element.
#[derive(Clone, Debug, Default)]
#[must_use]
#[non_exhaustive]
pub struct StatsOptions<'a> {
    /// Only the elements where this array, of any type, is not zero.
    pub include: Option<AnySource<'a>>,
    /// Only the elements that are at least this.
    pub min_valid: Option<Number>,
    /// Only the elements that are at most this.
    pub max_valid: Option<Number>,
    /// Only the elements that differ from this. It costs a mask on the host, which a range does not.
    pub no_data: Option<Number>,
}

impl<'a> StatsOptions<'a> {
    /// Counts only the elements where `mask` is not zero. It has the array's shape, or that of its
    /// last axes, so that one frame's mask serves a series.
    pub fn include(mut self, mask: &'a (impl AsInput<Item = u8> + ?Sized)) -> Self {
        self.include = Some(mask.source().into());
        self
    }

    /// Counts only the elements that are at least `value`.
    pub fn min_valid(mut self, value: impl Into<Number>) -> Self {
        self.min_valid = Some(value.into());
        self
    }

    /// Counts only the elements that are at most `value`.
    pub fn max_valid(mut self, value: impl Into<Number>) -> Self {
        self.max_valid = Some(value.into());
        self
    }

    /// The valid range in an element type, or `None` if that has no value in it.
    ///
    /// A NaN end, or ends in the wrong order, are an error.
    pub fn valid_range<T: Numeric>(&self) -> Result<Option<RangeInclusive<T>>> {
        let ends = self.valid_ends(T::TYPE)?;
        Ok(ends.map(|[low, high]| T::from_number(low)..=T::from_number(high)))
    }

    /// [`valid_range`](Self::valid_range), for a type that is known only at run time.
    pub fn valid_ends(&self, element: ElementType) -> Result<Option<[Number; 2]>> {
        let mut low = self.min_valid.unwrap_or(f64::NEG_INFINITY.into());
        let mut high = self.max_valid.unwrap_or(f64::INFINITY.into());
        ensure!(
            !(low.is_nan() || high.is_nan() || high.is_below(low)),
            "the valid range from {low} to {high} holds no number"
        );
        let [least, greatest] = limits(element);
        if element.is_float() {
            // A finite end beyond the type's limits must not round outwards to an infinity.
            if low.to_f64().is_finite() && low.is_below(least) {
                low = least;
            }
            if high.to_f64().is_finite() && greatest.is_below(high) {
                high = greatest;
            }
        } else {
            (low, high) = (low.whole(f64::ceil), high.whole(f64::floor));
            if greatest.is_below(low) || high.is_below(least) {
                return Ok(None);
            }
        }
        let [low, high] =
            with_element!(element, T => [low, high].map(|end| Number::from(T::from_number(end))));
        Ok((!high.is_below(low)).then_some([low, high]))
    }
}

/// The least and the greatest finite value of a type.
pub(super) fn limits(element: ElementType) -> [Number; 2] {
    with_element!(element, T => T::LIMITS.map(Number::from))
}

/// A job's elements, and which of them count.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Counted<'a> {
    /// The elements.
    pub input: Sequence<'a>,
    /// A `u8` for each element, if only those where it is not zero count. With
    /// [`Feature::RepeatedMask`](crate::Feature::RepeatedMask) it may be shorter, and then repeats.
    pub include: Option<Sequence<'a>>,
    /// The least and the greatest value that counts: values of the element type, perhaps infinite.
    pub valid: [Number; 2],
}

impl<'a> Counted<'a> {
    /// The valid range as [ordinals](Number::ordinal). It holds both zeros or neither, and no NaN.
    pub fn ordinals(&self) -> [u64; 2] {
        let ordinal = |end: Number, zero: f32| {
            let end = if end.to_f64() == 0.0 {
                zero.into()
            } else {
                end
            };
            end.ordinal(self.input.element())
        };
        [ordinal(self.valid[0], -0.0), ordinal(self.valid[1], 0.0)]
    }

    /// The input, and the mask if there is one.
    pub(super) fn sequences(&self) -> Vec<Sequence<'a>> {
        [self.input].into_iter().chain(self.include).collect()
    }

    /// The same range over other [`sequences`](Self::sequences).
    pub(super) fn over<'b>(&self, sequences: &[Sequence<'b>]) -> Counted<'b> {
        Counted {
            input: sequences[0],
            include: sequences.get(1).copied(),
            valid: self.valid,
        }
    }
}

/// A call's array and its `u8` mask, before they become a job's [`Counted`]. The mask has the array's
/// shape, unless both are in the memory of a device that repeats masks.
#[derive(Clone)]
pub(super) struct Filtered<'a> {
    pub(super) input: AnySource<'a>,
    pub(super) include: Option<AnySource<'a>>,
    pub(super) valid: [Number; 2],
}

impl<'a> Filtered<'a> {
    pub(super) fn counted<'s>(&'s self, device: &'s Device) -> Result<Counted<'s>> {
        let sequence = |mask| match one_period(mask).filter(|_| device.repeats_masks()) {
            Some(flags) => Ok(Sequence::from_slice(flags)),
            None => device.sequence(mask),
        };
        Ok(Counted {
            input: device.sequence(&self.input)?,
            include: self.include.as_ref().map(sequence).transpose()?,
            valid: self.valid,
        })
    }

    /// The array, if neither it nor its mask is in a device's own memory.
    pub(super) fn host_view(&self) -> Option<&AnyView<'a>> {
        match (&self.input, &self.include) {
            (AnySource::Host(view), None | Some(AnySource::Host(_))) => Some(view),
            _ => None,
        }
    }

    /// Changes the views of a host array and of its mask alike.
    pub(super) fn map_views(&self, change: impl Fn(AnyView<'a>) -> AnyView<'a>) -> Self {
        let change = |source: &AnySource<'a>| match source {
            AnySource::Host(view) => change(view.clone()).into(),
            AnySource::Resident(_) => unreachable!("only host arrays are rearranged"),
        };
        Self {
            input: change(&self.input),
            include: self.include.as_ref().map(change),
            valid: self.valid,
        }
    }
}

/// The flags that a host mask repeats along its leading axes, if they are packed.
fn one_period<'a>(mask: &AnySource<'a>) -> Option<&'a [u8]> {
    let AnySource::Host(view) = mask else {
        return None;
    };
    let axes = view.shape().iter().zip(view.strides());
    let repeats = axes.take_while(|&(&len, &stride)| len == 1 || (len > 1 && stride == 0));
    repeats
        .fold(view.clone(), |view, _| view.index_axis(0, 0))
        .as_bytes()
}

impl Device {
    fn repeats_masks(&self) -> bool {
        !self.is_host() && self.backend().supports(Feature::RepeatedMask)
    }

    /// Checks the options against an array, and gives `run` the operands.
    pub(super) fn with_filter<R>(
        &self,
        input: &AnySource<'_>,
        options: &StatsOptions<'_>,
        run: impl FnOnce(&Filtered<'_>) -> Result<R>,
    ) -> Result<R> {
        let (element, shape) = (input.element(), input.shape());
        check_numbers(input)?;
        let valid = options.valid_ends(element)?;
        let mut mask = None;
        if let Some(include) = &options.include {
            if !shape.ends_with(include.shape()) {
                check_shape("include mask", include.shape(), shape)?;
            }
            mask = Some(self.convert(include.clone(), ElementType::U8, Conversion::NonZero)?);
        }
        let mask = mask.as_ref().map(|mask| mask.source());
        let narrowed = (options.no_data)
            .map(|value| self.mask_without(value, input, mask.clone()))
            .transpose()?;
        let mask = narrowed.as_ref().map(|mask| mask.source().into()).or(mask);
        let mask = match valid {
            Some(_) => mask.map(|mask| self.locate(mask)).transpose()?,
            // A job's range is never empty, so a mask leaves everything out instead.
            None => Some(AnyView::from(aview0(&0u8)).into()),
        };
        let (input, valid) = (
            self.locate(input.clone())?,
            valid.unwrap_or_else(|| limits(element)),
        );
        let stays =
            self.repeats_masks() && input.is_in_device_memory() && mask.is_in_device_memory();
        match mask {
            Some(mask) if mask.shape() != shape && !stays => self.read_on_host(mask, |mask| {
                let mask = mask.typed::<u8>()?;
                let mask = mask.as_standard_layout();
                let repeated = mask.broadcast(IxDyn(shape)).expect("the last axes match");
                let include = Some(AnyView::from(repeated).into());
                run(&Filtered {
                    input,
                    include,
                    valid,
                })
            }),
            include => run(&Filtered {
                input,
                include,
                valid,
            }),
        }
    }

    /// A mask of the array's shape, which also leaves out the elements that hold a value.
    fn mask_without(
        &self,
        value: Number,
        input: &AnySource<'_>,
        include: Option<AnySource<'_>>,
    ) -> Result<ArrayD<u8>> {
        let mut mask = ArrayD::from_shape_vec(input.shape(), zeroed(input.len())?)
            .expect("there is a flag for each element");
        self.read_on_host(input.clone(), |view| {
            with_element!(view.element(), T => {
                let value = value.to_element::<T>().ok();
                mask.zip_mut_with(&view.typed::<T>()?, |flag, &item| *flag = u8::from(Some(item) != value));
            });
            Ok(())
        })?;
        if let Some(include) = include {
            self.read_on_host(include, |view| {
                mask.zip_mut_with(&view.typed::<u8>()?, |flag, &other| {
                    *flag &= u8::from(other != 0)
                });
                Ok(())
            })?;
        }
        Ok(mask)
    }
}

/// Only a custom reduction takes items that are vectors.
pub(super) fn check_numbers(input: &AnySource<'_>) -> Result<()> {
    ensure!(
        input.item_size() == input.element().size(),
        "this reduction takes an array of numbers, not of vectors"
    );
    Ok(())
}
