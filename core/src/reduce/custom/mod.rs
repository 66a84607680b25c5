//! Reductions that users define.

mod inputs;
mod job;
mod opencl;

use bytemuck::Pod;

pub use inputs::Inputs;
pub use job::{Accumulator, CustomJob};
pub use opencl::OpenClForm;

use super::ReduceJob;
use crate::error::ensure;
use crate::{Device, Result};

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

    /// The same `accumulate` and `combine` in OpenCL C. Without them, an OpenCL device answers
    /// [`Error::Unsupported`](crate::Error::Unsupported).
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
        let form = job::Typed::<R, I>::new(reduction);
        let total = inputs.with_sequences(self, |shape, sequences| {
            self.in_tiles(sequences, &mut |start, inputs| {
                let bytes = self.ask(|answer| {
                    let job = CustomJob {
                        form: &form,
                        shape,
                        start,
                        inputs,
                        answer,
                    };
                    self.backend().reduce(ReduceJob::Custom(job))
                })?;
                Ok(Accumulator::new(&form, bytes))
            })
        })?;
        Ok(reduction.finish(match total {
            Some(total) => bytemuck::pod_read_unaligned(total.as_bytes()),
            None => reduction.init(),
        }))
    }
}
