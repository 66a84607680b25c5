//! Turns a reduction of a host array along an axis into jobs, whatever the layouts.

use bytemuck::cast_slice_mut;
use isokern_host::strided::{copy_bytes, memory_order};
use ndarray::{ArrayViewD, ArrayViewMutD, Axis, Dimension, Ix1};

use super::{AxisJob, AxisOp};
use crate::reduce::sequence::Erased;
use crate::reduce::{ReduceJob, Sequence};
use crate::{AsOutput, Device, ElementType, Output, Result, with_element};

/// A reduction along an axis, with its types erased.
pub(super) struct Lanes<'a> {
    pub(super) device: &'a Device,
    pub(super) op: AxisOp,
    /// Of the input and of the output.
    pub(super) elements: (ElementType, ElementType),
}

impl Lanes<'_> {
    /// Reads the input in its memory's order, which permutes the smaller output instead.
    pub(super) fn reduce(
        &self,
        input: ArrayViewD<'_, u8>,
        axis: usize,
        mut output: ArrayViewMutD<'_, u8>,
    ) -> Result<()> {
        if input.is_empty() {
            output.fill(0);
            return Ok(());
        }
        let order = memory_order(&input);
        let before = order
            .slice()
            .iter()
            .take_while(|&&other| other != axis)
            .count();
        let output = output.insert_axis(Axis(axis)).permuted_axes(order.clone());
        self.in_tiles(input.permuted_axes(order), before, output)
    }

    /// Halves the lanes until they are few enough to upload. The output has the axis, with length 1.
    fn in_tiles(
        &self,
        input: ArrayViewD<'_, u8>,
        axis: usize,
        mut output: ArrayViewMutD<'_, u8>,
    ) -> Result<()> {
        let (device, shape) = (self.device, &input.shape()[..input.ndim() - 1]);
        let view = Erased(input.view());
        let sequence = Sequence::from_bytes(self.elements.0, &view, device.pool());
        if sequence.len() > device.tile_len(&[sequence])
            && let Some(other) = (0..shape.len()).find(|&other| other != axis && shape[other] > 1)
        {
            let (other, half) = (Axis(other), shape[other] / 2);
            let (inputs, outputs) = (
                input.view().split_at(other, half),
                output.split_at(other, half),
            );
            self.in_tiles(inputs.0, axis, outputs.0)?;
            return self.in_tiles(inputs.1, axis, outputs.1);
        }
        let run = |output: Output<'_>| self.run(sequence, shape, axis, output);
        if let Some(bytes) = output.as_slice_mut() {
            return self.fill(bytes, &run);
        }
        let mut packed = device.pool().scratch::<u8>(output.len())?;
        self.fill(&mut packed, &run)?;
        let packed = ArrayViewD::from_shape(output.raw_dim(), &packed);
        copy_bytes(
            device.threads(),
            output,
            packed.expect("the scratch has the output's size"),
        );
        Ok(())
    }

    fn fill(&self, bytes: &mut [u8], run: &dyn Fn(Output<'_>) -> Result<()>) -> Result<()> {
        with_element!(self.elements.1, R => {
            self.device.fill::<R, Ix1, ()>(cast_slice_mut(bytes).target(), run)
        })
    }

    /// Runs one job.
    pub(super) fn run(
        &self,
        input: Sequence<'_>,
        shape: &[usize],
        axis: usize,
        output: Output<'_>,
    ) -> Result<()> {
        let (outer, inner) = (&shape[..axis], &shape[axis + 1..]);
        let shape = [outer.iter().product(), shape[axis], inner.iter().product()];
        self.device.with_tiles(&[input], 0..input.len(), |tiles| {
            let job = AxisJob {
                op: self.op,
                shape,
                input: tiles[0],
                output,
            };
            self.device.backend().reduce(ReduceJob::Axis(job))
        })
    }
}
