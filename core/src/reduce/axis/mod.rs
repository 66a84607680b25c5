//! Reductions along one axis.

mod job;
mod lanes;

use isokern_host::strided::{bytes, bytes_mut};
use ndarray::{ArrayViewMut, Axis, Dimension, RemoveAxis};

pub use job::{AxisJob, AxisOp};

use super::{Numeric, Sequence};
use crate::error::ensure;
use crate::stage::check_shape;
use crate::{AsInput, AsOutput, Buffer, Device, Element, Result, Source, Target};
use lanes::Lanes;

macro_rules! axis_methods {
    ($($(#[$doc:meta])* $name:ident, $into:ident: $op:ident -> $result:ty;)*) => {
        impl Device {$(
            $(#[$doc])*
            pub fn $name<T: Numeric, D: RemoveAxis>(
                &self,
                input: &(impl AsInput<Item = T, Dim = D> + ?Sized),
                axis: usize,
            ) -> Result<Buffer<$result, D::Smaller>> {
                let mut output = self.allocate(without(input.source().raw_dim(), axis)?)?;
                self.$into(input, axis, &mut output)?;
                Ok(output)
            }

            #[doc = concat!("Like [`", stringify!($name), "`](Self::", stringify!($name), "),")]
            /// into an output of the input's shape without that axis.
            pub fn $into<T: Numeric, D: RemoveAxis>(
                &self,
                input: &(impl AsInput<Item = T, Dim = D> + ?Sized),
                axis: usize,
                output: &mut (impl AsOutput<Item = $result> + ?Sized),
            ) -> Result<()> {
                let (source, target) = (input.source(), output.target());
                let dim = without(source.raw_dim(), axis)?;
                check_shape("output", target.source().raw_dim().slice(), dim.slice())?;
                self.reduce_axis(AxisOp::$op, source, axis, target)
            }
        )*}
    };
}

axis_methods! {
    /// Adds up each lane along an axis, as [`sum`](Self::sum) would. Integer sums have 64 bits, and
    /// one that does not fit is an error.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// let frames = array![[200u8, 1], [100, 2]];
    /// assert_eq!(device.sum_axis(&frames, 0)?.into_array()?, array![300, 3]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    sum_axis, sum_axis_into: Sum -> T::AxisSum;

    /// Finds the least element of each lane along an axis. NaN is skipped, unless a lane has nothing
    /// else.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// let points = array![[1.0, f32::NAN], [4.0, -2.0]];
    /// assert_eq!(device.min_axis(&points, 0)?.into_array()?, array![1.0, -2.0]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    min_axis, min_axis_into: Min -> T;

    /// Finds the greatest element of each lane along an axis. NaN is skipped, unless a lane has
    /// nothing else.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::ndarray::array;
    ///
    /// assert_eq!(device.max_axis(&array![[1, 5], [4, 2]], 1)?.into_array()?, array![5, 4]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    max_axis, max_axis_into: Max -> T;
}

fn without<D: RemoveAxis>(dim: D, axis: usize) -> Result<D::Smaller> {
    ensure!(
        axis < dim.ndim(),
        "axis {axis} is out of range for an array of shape {:?}",
        dim.slice()
    );
    Ok(dim.remove_axis(Axis(axis)))
}

fn check_len(op: AxisOp, len: usize, input: Sequence<'_>) -> Result<()> {
    let element = input.element();
    if op != AxisOp::Sum {
        ensure!(
            len > 0,
            "an axis of length 0 has no least or greatest element"
        );
    } else if !element.is_float() && element.size() < 8 {
        let limit = 1u64 << (64 - 8 * element.size());
        ensure!(
            len as u64 <= limit,
            "a sum of {len} {element} elements along an axis may overflow 64 bits: the limit is {limit}"
        );
    }
    Ok(())
}

impl Device {
    fn reduce_axis<T: Element, R: Element, D: Dimension, E: Dimension>(
        &self,
        op: AxisOp,
        source: Source<'_, T, D>,
        axis: usize,
        target: Target<'_, R, E>,
    ) -> Result<()> {
        let (input, dim) = (self.sequence(&source)?, source.raw_dim());
        check_len(op, dim[axis], input)?;
        let lanes = Lanes {
            device: self,
            op,
            elements: (T::TYPE, R::TYPE),
        };
        let view = match &source {
            Source::Host(view) => Some(bytes(view)),
            Source::Resident(buffer) => buffer.view().map(|view| bytes(&view)),
        };
        match (view, target) {
            (None, target) => {
                self.fill(target, |output| lanes.run(input, dim.slice(), axis, output))
            }
            (Some(view), Target::Host(output)) => lanes.reduce(view, axis, bytes_mut(output)),
            (Some(view), Target::Resident(buffer)) => {
                self.check_owns(buffer)?;
                if let Some(output) = buffer.view_mut() {
                    return lanes.reduce(view, axis, bytes_mut(output));
                }
                let mut results = self.pool().scratch::<R>(buffer.len())?;
                let output = ArrayViewMut::from_shape(buffer.raw_dim(), &mut results);
                lanes.reduce(
                    view,
                    axis,
                    bytes_mut(output.expect("there is a result for each lane")),
                )?;
                buffer.write_at(0, &results)
            }
        }
    }
}
