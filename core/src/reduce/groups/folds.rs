//! The sum, the least and the greatest element of each lane along some axes.

use ndarray::{IxDyn, RemoveAxis};

use super::{Along, Axes, AxisJob, AxisOp, fill_with};
use crate::error::ensure;
use crate::reduce::{Numeric, ReduceJob, StatsOptions};
use crate::{
    AnyBuffer, AnySource, AnyTarget, AsInput, AsOutput, Buffer, Device, ElementType, Feature, Item,
    Result, with_element,
};

macro_rules! axis_methods {
    ($($(#[$doc:meta])* $name:ident, $into:ident, $several:ident: $op:ident -> $result:ty;)*) => {
        impl Device {$(
            $(#[$doc])*
            pub fn $name<T: Numeric, D: RemoveAxis>(
                &self,
                input: &(impl AsInput<Item = T, Dim = D> + ?Sized),
                axis: usize,
            ) -> Result<Buffer<$result, D::Smaller>> {
                Buffer::made(self.reduce_axes_any(AxisOp::$op, input.source().into(), &one(axis), None)?)
            }

            #[doc = concat!("Like [`", stringify!($name), "`](Self::", stringify!($name), "),")]
            /// into an output of the input's shape without that axis.
            pub fn $into<T: Numeric, D: RemoveAxis>(
                &self,
                input: &(impl AsInput<Item = T, Dim = D> + ?Sized),
                axis: usize,
                output: &mut (impl AsOutput<Item = $result> + ?Sized),
            ) -> Result<()> {
                let (input, out) = (input.source().into(), Some(output.target().into()));
                self.reduce_axes_any(AxisOp::$op, input, &one(axis), out).map(drop)
            }

            #[doc = concat!("Like [`", stringify!($name), "`](Self::", stringify!($name), "),")]
            /// along any number of axes.
            pub fn $several<T: Numeric>(
                &self,
                input: &(impl AsInput<Item = T> + ?Sized),
                axes: impl Into<Axes>,
            ) -> Result<Buffer<$result, IxDyn>> {
                Buffer::made(self.reduce_axes_any(AxisOp::$op, input.source().into(), &axes.into(), None)?)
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
    sum_axis, sum_axis_into, sum_axes: Sum -> T::AxisSum;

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
    min_axis, min_axis_into, min_axes: Min -> T;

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
    max_axis, max_axis_into, max_axes: Max -> T;
}

fn one(axis: usize) -> Axes {
    isize::try_from(axis).unwrap_or(isize::MAX).into()
}

fn check_len(op: AxisOp, len: usize, element: ElementType) -> Result<()> {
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
    /// [`sum_axes`](Self::sum_axes), [`min_axes`](Self::min_axes) or [`max_axes`](Self::max_axes), for
    /// a type that is known only at run time.
    pub fn reduce_axes_any(
        &self,
        op: AxisOp,
        input: AnySource<'_>,
        axes: &Axes,
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        let (along, element) = (Along::new(axes, input.shape())?, input.element());
        check_len(op, along.len(), element)?;
        let (result, any_order) = match op {
            AxisOp::Sum => (
                with_element!(element, T => <T as Numeric>::AxisSum::TYPE),
                !element.is_float(),
            ),
            _ => (element, true),
        };
        self.call(&[&input, &out]).run(|device| {
            device.produce(out, result, &along.output_shape(), |target| {
                let run = |input: AnySource<'_>| {
                    device.with_filter(&input, &StatsOptions::default(), |operands| {
                        if input.is_empty() {
                            return fill_with(device, target, 0.into());
                        }
                        along.run(
                            device,
                            operands,
                            any_order,
                            vec![target],
                            &|counted, lanes, mut outputs| {
                                let job = AxisJob {
                                    op,
                                    lanes,
                                    input: counted.input,
                                    output: outputs.remove(0),
                                };
                                device.backend().reduce(ReduceJob::Axis(job))
                            },
                        )
                    })
                };
                if along.is_scattered() && !device.backend().supports(Feature::ScatteredAxes) {
                    return device.read_on_host(input.clone(), |view| run(view.into()));
                }
                run(input.clone())
            })
        })
    }
}
