//! Stages a job that has several outputs, in tiles of whole groups if the array is large.

use crate::reduce::filter::Filtered;
use crate::reduce::{Counted, Number, Numeric};
use crate::{AnyTarget, AnyViewMut, Device, Output, Result, with_element};

/// Sets every element of an output to one value.
pub(in crate::reduce) fn fill_with(
    device: &Device,
    target: AnyTarget<'_>,
    value: Number,
) -> Result<()> {
    device.fill_on_host(target, |view| {
        with_element!(view.element(), T => view.into_typed()?.fill(T::from_number(value)));
        Ok(())
    })
}

type Fill<'f> = dyn Fn(Counted<'_>, Vec<Output<'_>>) -> Result<()> + 'f;

/// Has `run` fill the targets, with all operands whole and in the backend's kind of memory.
pub(super) fn fill_all(
    device: &Device,
    operands: &Filtered<'_>,
    targets: Vec<AnyTarget<'_>>,
    run: &Fill<'_>,
) -> Result<()> {
    fn stage(
        device: &Device,
        counted: Counted<'_>,
        mut targets: Vec<AnyTarget<'_>>,
        staged: Vec<Output<'_>>,
        run: &Fill<'_>,
    ) -> Result<()> {
        let Some(target) = targets.pop() else {
            return run(counted, staged);
        };
        device.fill_packed(target, |output| {
            let mut staged = staged;
            staged.insert(0, output);
            stage(device, counted, targets, staged, run)
        })
    }
    let counted = operands.counted(device)?;
    device.with_tiles(&counted.sequences(), 0..counted.input.len(), |whole| {
        stage(device, counted.over(whole), targets, Vec::new(), run)
    })
}

/// Has `run` fill the targets in host memory. It gets them before those that are `staged` already.
pub(super) fn fill_all_on_host(
    device: &Device,
    mut targets: Vec<AnyTarget<'_>>,
    staged: Vec<AnyViewMut<'_>>,
    run: &dyn Fn(Vec<AnyViewMut<'_>>) -> Result<()>,
) -> Result<()> {
    let Some(target) = targets.pop() else {
        return run(staged);
    };
    device.fill_on_host(target, |view| {
        let mut staged = staged;
        staged.insert(0, view);
        fill_all_on_host(device, targets, staged, run)
    })
}

type RunTile<'r> = dyn Fn(&Filtered<'_>, Vec<AnyTarget<'_>>) -> Result<()> + 'r;

/// How a host array is cut into tiles of whole groups.
pub(super) struct Tiles<'a> {
    /// How many axes an output has before those that match the array's.
    pub(super) leading: usize,
    /// Whether no group runs along an axis.
    pub(super) may_split: &'a dyn Fn(usize) -> bool,
    /// The most elements in a tile, unless it cannot be split.
    pub(super) limit: usize,
    pub(super) run: &'a RunTile<'a>,
}

impl Tiles<'_> {
    /// Halves the array and the outputs until they are small enough to run.
    pub(super) fn split(
        &self,
        operands: &Filtered<'_>,
        mut outputs: Vec<AnyViewMut<'_>>,
    ) -> Result<()> {
        let shape = operands.input.shape();
        let axis = (0..shape.len()).find(|&axis| shape[axis] > 1 && (self.may_split)(axis));
        let Some(axis) = axis.filter(|_| operands.input.len() > self.limit) else {
            return (self.run)(operands, outputs.into_iter().map(AnyTarget::Host).collect());
        };
        [0..shape[axis] / 2, shape[axis] / 2..shape[axis]]
            .into_iter()
            .try_for_each(|half| {
                let outputs = (outputs.iter_mut()).map(|output| {
                    output
                        .reborrow()
                        .slice_axis(self.leading + axis, half.clone())
                });
                self.split(
                    &operands.map_views(|view| view.slice_axis(axis, half.clone())),
                    outputs.collect(),
                )
            })
    }
}
