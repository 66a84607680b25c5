//! A custom reduction with its types erased.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{bytes_of, pod_read_unaligned};
use isokern_host::multiversioned;

use super::{DeviceForm, Inputs, Position, Reduction};
use crate::reduce::{BLOCK, Merge, Sequence, pairwise};
use crate::{Result, Threads};

/// What one accumulator takes in before it is combined: enough to hide the cost of a large one.
const RUN_BYTES: usize = 64 << 10;

/// Run a user's [`Reduction`].
///
/// On host memory, [`accumulate`](Self::accumulate) ranges that cover the inputs, and
/// [merge](Merge) the results. A device compiles the [`device_form`](Self::device_form) form, or declines.
pub struct CustomJob<'a> {
    pub(super) form: &'a dyn Form,
    pub(super) shape: &'a [usize],
    pub(super) start: usize,
    pub(super) inputs: &'a [Sequence<'a>],
    pub(super) answer: &'a mut Option<Vec<u8>>,
}

impl<'a> CustomJob<'a> {
    /// One to three sequences of the same length.
    pub fn inputs(&self) -> &'a [Sequence<'a>] {
        self.inputs
    }

    /// The shape of the caller's arrays, of which the inputs may be a tile.
    pub fn shape(&self) -> &'a [usize] {
        self.shape
    }

    /// The row-major position of the inputs' first item in the caller's arrays.
    pub fn start(&self) -> usize {
        self.start
    }

    /// Another name for [`device_form`](Self::device_form).
    pub fn opencl(&self) -> Option<DeviceForm<'a>> {
        self.device_form()
    }

    /// The reduction's source for a GPU, if it has one.
    pub fn device_form(&self) -> Option<DeviceForm<'a>> {
        self.form.device_form()
    }

    /// The accumulator of no items.
    pub fn init(&self) -> Accumulator<'a> {
        Accumulator::new(self.form, self.form.init())
    }

    /// The accumulator of a range of the inputs, which must be in host memory.
    ///
    /// Items go in runs of one length, merged in pairs. So even a reduction that rounds gives one
    /// result, however [subtrees](crate::reduce::pairwise) of 64 KiB or more are shared out.
    pub fn accumulate(&self, range: Range<usize>) -> Result<Accumulator<'a>> {
        let tiles = self
            .inputs
            .iter()
            .map(|input| input.read_bytes(Threads::CALLER, range.clone()));
        let tiles: Vec<_> = tiles.collect::<Result<_>>()?;
        let inputs: Vec<_> = (self.inputs.iter().zip(&tiles))
            .map(|(input, tile)| input.packed(tile))
            .collect();
        let items = PackedInputs {
            inputs: &inputs,
            start: self.start + range.start,
            shape: self.shape,
        };
        let item_size = inputs.iter().map(Sequence::item_size).fold(1, usize::max);
        pairwise(
            0..range.len(),
            (RUN_BYTES >> item_size.ilog2()).max(BLOCK),
            &mut |run| {
                Ok(Accumulator::new(
                    self.form,
                    self.form.accumulate(items, run)?,
                ))
            },
        )
    }

    /// Hands back the accumulator of all items.
    pub fn finish(self, total: Accumulator<'_>) -> Result<()> {
        *self.answer = Some(total.bytes);
        Ok(())
    }
}

impl fmt::Debug for CustomJob<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("CustomJob")
            .field(&self.inputs)
            .finish()
    }
}

/// An accumulator of a [`CustomJob`], which [merges](Merge) by the reduction's `combine`.
#[derive(Clone)]
pub struct Accumulator<'a> {
    form: &'a dyn Form,
    bytes: Vec<u8>,
}

impl<'a> Accumulator<'a> {
    pub(super) fn new(form: &'a dyn Form, bytes: Vec<u8>) -> Self {
        Self { form, bytes }
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Combines the bytes of another accumulator into this one. Panics if the sizes differ.
    pub fn combine(&mut self, other: &[u8]) {
        self.form.combine(&mut self.bytes, other);
    }
}

impl Merge for Accumulator<'_> {
    fn merge(mut self, later: Self) -> Self {
        self.combine(&later.bytes);
        self
    }
}

impl fmt::Debug for Accumulator<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Accumulator")
            .field(&self.bytes)
            .finish()
    }
}

/// Packed inputs, which begin at `start` in arrays of some shape.
#[derive(Clone, Copy)]
pub(super) struct PackedInputs<'a> {
    inputs: &'a [Sequence<'a>],
    start: usize,
    shape: &'a [usize],
}

/// A [`Reduction`] whose accumulators are bytes.
pub(super) trait Form: Sync {
    fn init(&self) -> Vec<u8>;
    fn accumulate(&self, items: PackedInputs<'_>, range: Range<usize>) -> Result<Vec<u8>>;
    fn combine(&self, accumulator: &mut [u8], other: &[u8]);
    fn device_form(&self) -> Option<DeviceForm<'_>>;
}

/// A reduction with the kind of inputs that it is given.
pub(super) struct Typed<'a, R: ?Sized, I>(&'a R, PhantomData<fn(I)>);

impl<'a, R: ?Sized, I> Typed<'a, R, I> {
    pub(super) fn new(reduction: &'a R) -> Self {
        Self(reduction, PhantomData)
    }
}

impl<R: Reduction + ?Sized, I: Inputs<Item = R::Item>> Form for Typed<'_, R, I> {
    fn init(&self) -> Vec<u8> {
        bytes_of(&self.0.init()).to_vec()
    }

    fn accumulate(&self, items: PackedInputs<'_>, range: Range<usize>) -> Result<Vec<u8>> {
        let accumulator = accumulate::<R, I>(self.0, items, range)?;
        Ok(bytes_of(&accumulator).to_vec())
    }

    fn combine(&self, accumulator: &mut [u8], other: &[u8]) {
        let mut combined = pod_read_unaligned(accumulator);
        self.0.combine(&mut combined, &pod_read_unaligned(other));
        accumulator.copy_from_slice(bytes_of(&combined));
    }

    fn device_form(&self) -> Option<DeviceForm<'_>> {
        self.0.device_form().map(DeviceForm::erased)
    }
}

#[multiversioned]
fn accumulate<R: Reduction + ?Sized, I: Inputs<Item = R::Item>>(
    reduction: &R,
    items: PackedInputs<'_>,
    range: Range<usize>,
) -> Result<R::Accumulator> {
    let PackedInputs {
        inputs,
        start,
        shape,
    } = items;
    let mut accumulator = reduction.init();
    I::for_each(
        inputs,
        range,
        #[inline(always)]
        |index, item| {
            reduction.accumulate(
                &mut accumulator,
                item,
                Position {
                    index: start + index,
                    shape,
                },
            )
        },
    )?;
    Ok(accumulator)
}
