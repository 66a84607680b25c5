//! Reductions that users define.

mod device_form;
mod inputs;
mod job;

use bytemuck::Pod;

pub use device_form::{DeviceForm, OpenClForm};
pub use inputs::Inputs;
pub use job::{Accumulator, CustomJob};

use super::job::ask;
use crate::error::ensure;
use crate::placement::Operand;
use crate::shape::check_shape;
use crate::{AnySource, Device, Result};

/// The size of the largest accumulator that a [`Reduction`] may have.
pub const MAX_ACCUMULATOR_BYTES: usize = 4096;

/// A reduction of your own, for [`Device::reduce`]. Its fields are its run-time parameters.
///
/// A backend starts any number of accumulators, gives each item to one of them, and combines them
/// all. So [`combine`](Self::combine) must be associative and commutative, with
/// [`init`](Self::init) as its identity, and the order of items must not matter. Float addition is
/// not associative: with it, devices differ in rounding, though the CPU's result never depends on
/// its number of threads.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::reduce::{Position, Reduction};
///
/// /// Counts the pairs that differ by more than a tolerance.
/// struct Mismatches(f32);
///
/// impl Reduction for Mismatches {
///     type Item = (f32, f32);
///     type Accumulator = u64;
///     type Output = u64;
///
///     fn init(&self) -> u64 {
///         0
///     }
///
///     fn accumulate(&self, count: &mut u64, (a, b): (f32, f32), _: Position<'_>) {
///         *count += u64::from((a - b).abs() > self.0);
///     }
///
///     fn combine(&self, count: &mut u64, other: &u64) {
///         *count += other;
///     }
///
///     fn finish(&self, count: u64) -> u64 {
///         count
///     }
/// }
///
/// assert_eq!(device.reduce(&Mismatches(0.5), (&[1.0, 2.0], &[1.25, 3.0]))?, 1);
/// # Ok::<(), isokern_core::Error>(())
/// ```
pub trait Reduction: Sync {
    /// What one position holds: an [`Item`](crate::Item), or a tuple of two or three, one from each
    /// input.
    type Item;
    /// The running state: plain data of 1 to [`MAX_ACCUMULATOR_BYTES`] bytes.
    type Accumulator: Pod;
    /// The result.
    type Output;

    /// The accumulator of no items.
    fn init(&self) -> Self::Accumulator;

    /// Takes one item in. The CPU backend vectorises the loop around this where it is inlined.
    fn accumulate(
        &self,
        accumulator: &mut Self::Accumulator,
        item: Self::Item,
        position: Position<'_>,
    );

    /// Takes another accumulator's items in.
    fn combine(&self, accumulator: &mut Self::Accumulator, other: &Self::Accumulator);

    /// Turns the accumulator of all items into the result. This runs on the host.
    fn finish(&self, accumulator: Self::Accumulator) -> Self::Output;

    /// The same `accumulate` and `combine` as source for a GPU. Without them, a GPU answers
    /// [`Error::Unsupported`](crate::Error::Unsupported).
    fn device_form(&self) -> Option<DeviceForm<'_, Self>> {
        self.opencl()
    }

    /// Another name under which to give the [`device_form`](Self::device_form).
    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        None
    }
}

/// Where an item is in its array.
#[derive(Clone, Copy, Debug)]
pub struct Position<'a> {
    index: usize,
    shape: &'a [usize],
}

impl Position<'_> {
    /// The number of items before this one, in logical row-major order.
    #[inline(always)]
    pub fn index(&self) -> usize {
        self.index
    }

    /// The item's index along an axis, which costs two divisions. Panics if there is no such axis.
    #[inline]
    pub fn coordinate(&self, axis: usize) -> usize {
        self.index / self.shape[axis + 1..].iter().product::<usize>() % self.shape[axis]
    }
}

impl Device {
    /// Runs a [`Reduction`] over `&a`, `(&a, &b)` or `(&a, &b, &c)`: arrays of one shape and any
    /// types. A panic in the reduction reaches the caller.
    pub fn reduce<R, I>(&self, reduction: &R, inputs: I) -> Result<R::Output>
    where
        R: Reduction + ?Sized,
        I: Inputs<Item = R::Item>,
    {
        let size = size_of::<R::Accumulator>();
        ensure!(
            (1..=MAX_ACCUMULATOR_BYTES).contains(&size),
            "the accumulator has {size} bytes, but it must have 1 to {MAX_ACCUMULATOR_BYTES}"
        );
        let total = self.reduce_erased(&job::Typed::<R, I>::new(reduction), &inputs.sources())?;
        Ok(reduction.finish(bytemuck::pod_read_unaligned(&total)))
    }

    /// The bytes of the accumulator of all items.
    fn reduce_erased(&self, form: &dyn job::Form, sources: &[AnySource<'_>]) -> Result<Vec<u8>> {
        let shape = sources[0].shape();
        for (role, source) in ["second input", "third input"].iter().zip(&sources[1..]) {
            check_shape(role, source.shape(), shape)?;
        }
        let operands: Vec<&dyn Operand> = sources.iter().map(|source| source as _).collect();
        self.call(&operands).run(|device| {
            let sequences = sources.iter().map(|source| device.sequence(source));
            let total = device.in_tiles(
                &sequences.collect::<Result<Vec<_>>>()?,
                &mut |start, inputs| {
                    let bytes = ask!(
                        device,
                        Custom(CustomJob {
                            form,
                            shape,
                            start,
                            inputs
                        })
                    )?;
                    Ok(Accumulator::new(form, bytes))
                },
            )?;
            Ok(total.map_or_else(|| form.init(), |total| total.as_bytes().to_vec()))
        })
    }
}
