//! The power of two that keeps a float image's squares, and their squares, inside `f32`'s range.
//!
//! Such a factor changes no digit of any result that neither overflows nor underflows.

use bytemuck::cast_slice_mut;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, Zip};

use crate::exponent::{exponent_of, power_of_two};
use crate::{AnyBuffer, AnyView, Device, ElementType, Item, Result};

/// The pixels of one task on the host: enough to outweigh handing it to a thread.
const TASK_PIXELS: usize = 1 << 16;

/// How the factor of an `f32` frame follows from its largest magnitude.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scaling {
    /// Only magnitudes below this count, and only those in the job's mask.
    pub limit: f32,
    /// The exponent that the largest is brought to.
    pub target: i32,
    /// The factor's exponent is at most this, and at least −126.
    pub max_exponent: i32,
}

impl Scaling {
    /// For corners. Only with this target does every normal number have a normal factor.
    pub(super) const CORNERS: Self = Self {
        limit: f32::INFINITY,
        target: 1,
        max_exponent: 127,
    };

    /// For a response, whose weak parts matter too, so the largest goes as high as is safe. A pixel
    /// whose square overflows is taken for a fill value, and costs the others no range.
    pub(super) fn for_response(target: i32) -> Self {
        Self {
            limit: power_of_two(64) as f32,
            target,
            max_exponent: 126,
        }
    }

    /// The factor of a frame whose largest magnitude is `largest`.
    pub fn factor(self, largest: f32) -> f32 {
        power_of_two(self.exponent(largest.into(), ElementType::F32)) as f32
    }

    fn exponent(self, largest: f64, element: ElementType) -> i32 {
        let wanted = self.target - exponent_of(largest);
        match element {
            _ if largest == 0.0 => 0,
            ElementType::F64 => wanted,
            _ => wanted.clamp(-126, self.max_exponent),
        }
    }

    /// Scales one `f32` or `f64` frame on the host, and rounds it to `f32`. Returns the copy, and
    /// the exponent of the factor.
    pub(super) fn apply_on_host(
        self,
        device: &Device,
        frame: &AnyView<'_>,
        mask: Option<&AnyView<'_>>,
    ) -> Result<(AnyBuffer, i32)> {
        let (height, width) = (frame.shape()[0], frame.shape()[1]);
        let mut copy = AnyBuffer::on_host(device, (ElementType::F32, 4), &[height, width])?;
        let to = cast_slice_mut(copy.host_bytes_mut().expect("the copy is on the host"));
        let to = ArrayViewMut2::from_shape((height, width), to).expect("the copy is packed");
        let mask = match mask {
            Some(mask) => plane(mask)?,
            None => ArrayView2::from_shape((1, 1), &[1u8]).expect("one element fits"),
        };
        let mask = mask
            .broadcast((height, width))
            .expect("the mask was checked");
        let exponent = match frame.element() {
            ElementType::F64 => self.apply::<f64>(device, plane(frame)?, mask, to),
            _ => self.apply::<f32>(device, plane(frame)?, mask, to),
        };
        Ok((copy, exponent))
    }

    fn apply<T: Item + Into<f64>>(
        self,
        device: &Device,
        frame: ArrayView2<'_, T>,
        mask: ArrayView2<'_, u8>,
        mut to: ArrayViewMut2<'_, f32>,
    ) -> i32 {
        let rows = TASK_PIXELS.div_ceil(frame.ncols());
        let strips = || frame.axis_chunks_iter(Axis(0), rows);
        let masked = strips().zip(mask.axis_chunks_iter(Axis(0), rows));
        let largest = device.threads().map(masked, |(strip, mask)| {
            // Magnitudes order like their bits, whose maximum has a far shorter latency.
            Zip::from(strip).and(mask).fold(0, |most, &pixel, &wanted| {
                let magnitude = pixel.into().abs();
                let counts = (wanted != 0) & (magnitude < self.limit.into());
                most.max(if counts { magnitude.to_bits() } else { 0 })
            })
        });
        let largest = f64::from_bits(largest.into_iter().max().unwrap_or(0));
        let exponent = self.exponent(largest, T::TYPE);
        let factor = power_of_two(exponent);
        let tasks = to.axis_chunks_iter_mut(Axis(0), rows).zip(strips());
        device.threads().for_each(tasks, |(mut to, strip)| {
            to.zip_mut_with(&strip, |to, &pixel| *to = (pixel.into() * factor) as f32);
        });
        exponent
    }
}

/// A frame as rows and columns, without any axis for its one channel.
fn plane<'a, T: Item>(frame: &AnyView<'a>) -> Result<ArrayView2<'a, T>> {
    let mut view = frame.typed::<T>()?;
    if view.ndim() == 3 {
        view = view.index_axis_move(Axis(2), 0);
    }
    Ok(view.into_dimensionality().expect("a frame has two axes"))
}
