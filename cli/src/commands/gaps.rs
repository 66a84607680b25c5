//! The pixels that are no measurements: a detector's gaps, a raster's no-data value and NaN.

use anyhow::Result;
use isokern::corners::{Gradient, ResponseOptions};
use isokern::ndarray::{ArrayD, Axis, Zip};
use isokern::reduce::{Numeric, StatsOptions};
use isokern::valid::Valid;
use isokern::{AnyArray, Device, with_element};

use crate::files::Array;

/// Where an array has gaps, and the array without them.
pub struct Gaps {
    /// 1 for each element that is a measurement, and 0 for the others.
    pub measured: ArrayD<u8>,
    /// The array with the median of its measurements in the gaps.
    pub filled: Array,
}

/// The valid values of one type.
pub struct ValidValues<T> {
    pub low: T,
    pub high: T,
    no_data: Option<T>,
}

impl<T: Numeric + PartialOrd> ValidValues<T> {
    pub fn of(valid: &Valid) -> Result<Self> {
        let [low, high] = valid.ends(T::TYPE)?.map(T::from_number);
        let no_data = valid.no_data.map(T::from_number);
        Ok(Self { low, high, no_data })
    }

    pub fn contains(&self, value: T) -> bool {
        self.low <= value && value <= self.high && Some(value) != self.no_data
    }
}

impl Gaps {
    /// `None` if there are none. A `colour` pixel is a gap only if its red, green and blue all are.
    pub fn of(device: &Device, array: &Array, valid: &Valid, colour: bool) -> Result<Option<Self>> {
        if *valid == Valid::default() && !array.element().is_float() {
            return Ok(None);
        }
        let view = array.any();
        let mut measured = with_element!(array.element(), T => {
            let limits = ValidValues::<T>::of(valid)?;
            view.typed::<T>()?.mapv(|value| u8::from(limits.contains(value)))
        });
        if colour {
            for mut pixel in measured.rows_mut() {
                let is_measured = pixel.iter().take(3).any(|&flag| flag != 0);
                pixel.fill(is_measured.into());
            }
        }
        if measured.iter().all(|&flag| flag != 0) {
            return Ok(None);
        }
        let mut median = 0.0;
        if measured.iter().any(|&flag| flag != 0) {
            let options = StatsOptions::default().include(&measured);
            median = device.quantiles_any(array.source(), &[0.5], &options)?[0];
        }
        let filled: AnyArray = with_element!(array.element(), T => {
            let (median, values) = (T::from_number(median.into()), view.typed::<T>()?);
            let pixels = Zip::from(&values).and(&measured);
            pixels.map_collect(|&value, &flag| if flag == 0 { median } else { value }).into()
        });
        let filled = Array::Owned(filled);
        Ok(Some(Self { measured, filled }))
    }

    /// 1 for each pixel whose corner response reads no gap.
    pub fn out_of_reach(&self, response: &ResponseOptions, colour: bool) -> ArrayD<u8> {
        let radius = match response.gradient {
            Gradient::Sobel7 => 3,
            Gradient::Sobel5 => 2,
            _ => 1,
        };
        let reach = response.block / 2 + radius;
        let mut clear = match self.measured.ndim() {
            channels @ 1.. if colour => {
                self.measured.map_axis(Axis(channels - 1), |pixel| pixel[0])
            }
            _ => self.measured.clone(),
        };
        for axis in clear.ndim().saturating_sub(2)..clear.ndim() {
            for mut lane in clear.lanes_mut(Axis(axis)) {
                // Each pass widens the gaps on one side.
                for _ in 0..2 {
                    let mut left = 0;
                    for flag in lane.iter_mut() {
                        left = if *flag == 0 {
                            reach + 1
                        } else {
                            left.max(1) - 1
                        };
                        *flag = u8::from(left == 0);
                    }
                    lane.invert_axis(Axis(0));
                }
            }
        }
        clear
    }
}
