//! Reductions along one axis.

use ndarray::{ArrayViewD, Axis, Dimension, IxDyn, RemoveAxis};

use super::sequence::memory_order;
use super::{Numeric, ReduceJob, Sequence};
use crate::error::ensure;
use crate::stage::{check_shape, copy};
use crate::{AsInput, AsOutput, Buffer, Device, Element, Error, Output, Result, Source, Target};

/// What is computed for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AxisOp {
    /// The sum, as a [`Numeric::AxisSum`]. Only that of 64-bit integers can overflow.
    Sum,
    /// The least element.
    Min,
    /// The greatest element.
    Max,
}

/// Reduce an array of shape `[outer, len, inner]` along its middle axis.
///
/// Lane `o × inner + i` holds the elements `(o × len + k) × inner + i` for each `k` below `len`. Its
/// result goes to the same position of the output.
#[derive(Debug)]
pub struct AxisJob<'a> {
    op: AxisOp,
    shape: [usize; 3],
    input: Sequence<'a>,
    output: Output<'a>,
}

impl<'a> AxisJob<'a> {
    /// What to compute.
    pub fn op(&self) -> AxisOp {
        self.op
    }

    /// `[outer, len, inner]`, none of which is zero.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The elements.
    pub fn input(&self) -> Sequence<'a> {
        self.input
    }

    /// A result for each lane. Its rows follow each other with no gap.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }

    /// The error to return if the exact sum of a lane does not fit the output's type.
    pub fn overflow(&self) -> Error {
        Error::Invalid(format!(
            "a sum of {} elements along the axis overflows {}",
            self.shape[1],
            self.output.element()
        ))
    }
}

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
                output: &mut (impl AsOutput<Item = $result, Dim = D::Smaller> + ?Sized),
            ) -> Result<()> {
                let dim = without(input.source().raw_dim(), axis)?;
                check_shape("output", output.source().raw_dim().slice(), dim.slice())?;
                self.reduce_axis(AxisOp::$op, input.source(), axis, output.target())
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

impl Device {
    fn reduce_axis<T: Element, R: Element, D: Dimension, E: Dimension>(
        &self,
        op: AxisOp,
        source: Source<'_, T, D>,
        axis: usize,
        mut target: Target<'_, R, E>,
    ) -> Result<()> {
        if let Source::Host(view) = &source
            && !view.is_standard_layout()
        {
            let view = view.view().into_dyn();
            return self.reduce_strided_axis(op, view, axis, target);
        }
        let input = self.sequence(&source)?;
        let shape = around(source.raw_dim().slice(), axis);
        match &mut target {
            Target::Host(view) if !view.is_standard_layout() => {
                let mut packed = self.allocate(view.raw_dim())?;
                self.run_axis(op, shape, input, packed.target())?;
                packed.read(view)
            }
            _ => self.run_axis(op, shape, input, target),
        }
    }

    /// Reads the view in its memory's order, and then puts the smaller result in the right one.
    fn reduce_strided_axis<T: Element, R: Element, E: Dimension>(
        &self,
        op: AxisOp,
        view: ArrayViewD<'_, T>,
        axis: usize,
        target: Target<'_, R, E>,
    ) -> Result<()> {
        let order = memory_order(&view);
        let view = view.permuted_axes(order.clone());
        let moved = order
            .slice()
            .iter()
            .take_while(|&&other| other != axis)
            .count();
        let mut permuted = self.allocate(view.raw_dim().remove_axis(Axis(moved)))?;
        let shape = around(view.shape(), moved);
        self.run_axis(op, shape, self.sequence(&view.source())?, permuted.target())?;

        let kept = order.remove_axis(Axis(moved));
        let mut inverse: Vec<usize> = (0..kept.ndim()).collect();
        inverse.sort_by_key(|&place| kept[place]);
        let downloaded;
        let result = match permuted.view() {
            Some(result) => result,
            None => {
                downloaded = permuted.to_array()?;
                downloaded.view()
            }
        };
        let result = result.permuted_axes(IxDyn(&inverse));
        match target {
            Target::Host(view) => {
                copy(view.into_dyn(), result);
                Ok(())
            }
            Target::Resident(buffer) => {
                self.check_owns(buffer)?;
                let result = result.into_dimensionality();
                buffer.write(&result.expect("the output's shape was checked"))
            }
        }
    }

    fn run_axis<R: Element, E: Dimension>(
        &self,
        op: AxisOp,
        shape @ [outer, len, inner]: [usize; 3],
        input: Sequence<'_>,
        mut target: Target<'_, R, E>,
    ) -> Result<()> {
        check_len(op, len, input)?;
        if outer * inner == 0 || len == 0 {
            return match &mut target {
                Target::Host(view) => {
                    view.fill(R::default());
                    Ok(())
                }
                Target::Resident(buffer) => self.check_owns(buffer).and_then(|()| buffer.clear()),
            };
        }
        self.with_tiles(&[input], 0..input.len(), |tiles| {
            self.fill(target, |output| {
                let input = tiles[0];
                self.backend().reduce(ReduceJob::Axis(AxisJob {
                    op,
                    shape,
                    input,
                    output,
                }))
            })
        })
    }
}

/// A shape as `[outer, len, inner]`.
fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    let (outer, inner) = (&shape[..axis], &shape[axis + 1..]);
    [outer.iter().product(), shape[axis], inner.iter().product()]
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
