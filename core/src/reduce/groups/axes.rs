//! Turns a reduction along any axes of any view into jobs of `[outer, len, inner]`.
//!
//! The axes are put in the order of the array's memory, with the reduced ones brought together where
//! the fastest of them is. The array is then read in order, and only the smaller output is permuted.

use isokern_host::strided::memory_order;
use ndarray::Dimension;

use super::Lanes;
use super::stage::{Tiles, fill_all, fill_all_on_host};
use crate::error::ensure;
use crate::reduce::Counted;
use crate::reduce::filter::Filtered;
use crate::{AnyTarget, Device, Error, Output, Result};

/// The axes that a reduction runs along: one, several or all. A negative axis counts from the end.
///
/// ```
/// use isokern_core::reduce::Axes;
///
/// let (frames, pixels) = (Axes::from(0), Axes::from([-2, -1]));
/// let everything = Axes::ALL.keepdims(true);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Axes {
    named: Option<Vec<isize>>,
    keepdims: bool,
}

impl Axes {
    /// Every axis.
    pub const ALL: Self = Self {
        named: None,
        keepdims: false,
    };

    /// Whether the result keeps the reduced axes, with length 1.
    pub fn keepdims(self, keepdims: bool) -> Self {
        Self { keepdims, ..self }
    }

    pub(super) fn is_all(&self) -> bool {
        self.named.is_none()
    }
}

impl From<&[isize]> for Axes {
    fn from(axes: &[isize]) -> Self {
        Self {
            named: Some(axes.to_vec()),
            keepdims: false,
        }
    }
}

impl<const N: usize> From<[isize; N]> for Axes {
    fn from(axes: [isize; N]) -> Self {
        axes[..].into()
    }
}

impl From<isize> for Axes {
    fn from(axis: isize) -> Self {
        [axis].into()
    }
}

/// Runs one job on operands in the backend's kind of memory.
type Run<'r> = dyn Fn(Counted<'_>, Lanes<'_>, Vec<Output<'_>>) -> Result<()> + 'r;

/// Axes that have been checked against an array's shape.
pub(in crate::reduce) struct Along<'a> {
    shape: &'a [usize],
    is_reduced: Vec<bool>,
    keepdims: bool,
}

impl<'a> Along<'a> {
    pub(in crate::reduce) fn new(axes: &Axes, shape: &'a [usize]) -> Result<Self> {
        let mut is_reduced = vec![axes.is_all(); shape.len()];
        for &axis in axes.named.iter().flatten() {
            let index = usize::try_from(axis)
                .ok()
                .or(shape.len().checked_add_signed(axis));
            let Some(is_reduced) = index.and_then(|index| is_reduced.get_mut(index)) else {
                return Err(Error::Invalid(format!(
                    "axis {axis} is out of range for an array of shape {shape:?}"
                )));
            };
            ensure!(!*is_reduced, "axis {axis} is repeated");
            *is_reduced = true;
        }
        Ok(Self {
            shape,
            is_reduced,
            keepdims: axes.keepdims,
        })
    }

    pub(in crate::reduce) fn output_shape(&self) -> Vec<usize> {
        let axes = self.shape.iter().zip(&self.is_reduced);
        axes.filter_map(|(&len, &is_reduced)| {
            if is_reduced {
                self.keepdims.then_some(1)
            } else {
                Some(len)
            }
        })
        .collect()
    }

    /// The number of elements in a lane.
    pub(super) fn len(&self) -> usize {
        self.reduced(0..self.shape.len())
            .map(|axis| self.shape[axis])
            .product()
    }

    fn reduced(&self, axes: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        axes.filter(|&axis| self.is_reduced[axis])
    }

    /// Whether a kept axis lies between two reduced ones.
    pub(super) fn is_scattered(&self) -> bool {
        let long = (0..self.shape.len()).filter(|&axis| self.shape[axis] > 1);
        let rest = long.skip_while(|&axis| !self.is_reduced[axis]);
        self.reduced(rest.skip_while(|&axis| self.is_reduced[axis]))
            .next()
            .is_some()
    }

    /// Moves the reduced axes of `order` together. Returns the new order, and where they are in it.
    /// They stay in the array's own order, unless the job takes a lane's elements in `any_order`.
    fn gathered(&self, order: &[usize], any_order: bool) -> (Vec<usize>, std::ops::Range<usize>) {
        let fastest = order
            .iter()
            .rposition(|&axis| self.is_reduced[axis] && self.shape[axis] > 1);
        let is_kept = |axis: &usize| !self.is_reduced[*axis];
        let first = order[..fastest.unwrap_or(0)]
            .iter()
            .copied()
            .filter(is_kept)
            .count();
        let mut reduced: Vec<_> = self.reduced(order.iter().copied()).collect();
        if !any_order {
            reduced.sort_unstable();
        }
        let (mut axes, place) = (
            order.iter().copied().filter(is_kept).collect::<Vec<_>>(),
            first..first + reduced.len(),
        );
        axes.splice(first..first, reduced);
        (axes, place)
    }

    /// Has `run` fill the targets from a non-empty array. Each target has the output's shape, perhaps
    /// after some leading axes.
    pub(in crate::reduce) fn run(
        &self,
        device: &Device,
        operands: &Filtered<'_>,
        any_order: bool,
        targets: Vec<AnyTarget<'_>>,
        run: &Run<'_>,
    ) -> Result<()> {
        let ndim = self.shape.len();
        let order = match operands.host_view().filter(|view| !view.is_packed()) {
            Some(view) => memory_order(&view.bytes()?).slice()[..ndim].to_vec(),
            None => (0..ndim).collect(),
        };
        let (order, place) = self.gathered(&order, any_order);
        let lanes_of = |shape: &[usize]| {
            [
                &shape[..place.start],
                &shape[place.clone()],
                &shape[place.end..],
            ]
            .map(|axes| axes.iter().product())
        };
        if operands.host_view().is_none() {
            let stride = |axis: usize| self.shape[axis + 1..].iter().product();
            let axes: Vec<_> = order
                .iter()
                .map(|&axis| [self.shape[axis], stride(axis)])
                .collect();
            let lanes = Lanes {
                shape: lanes_of(&axes.iter().map(|axis| axis[0]).collect::<Vec<_>>()),
                permutation: if self.is_scattered() { &axes } else { &[] },
            };
            return fill_all(device, operands, targets, &|counted, outputs| {
                run(counted, lanes, outputs)
            });
        }

        let operands = operands.map_views(|view| view.permuted_axes(&order));
        let leading = targets[0].shape().len() - self.output_shape().len();
        let tiles = Tiles {
            leading,
            may_split: &|axis| !place.contains(&axis),
            limit: device.tile_len(&operands.counted(device)?.sequences()),
            run: &|tile: &Filtered<'_>, targets| {
                let lanes = Lanes {
                    shape: lanes_of(tile.input.shape()),
                    permutation: &[],
                };
                fill_all(device, tile, targets, &|counted, outputs| {
                    run(counted, lanes, outputs)
                })
            },
        };
        let is_moved = !order
            .iter()
            .filter(|&&axis| !self.is_reduced[axis])
            .is_sorted();
        if !is_moved && operands.input.len() <= tiles.limit {
            return (tiles.run)(&operands, targets);
        }
        let output_order: Vec<_> = (0..leading)
            .chain(order.iter().map(|axis| leading + axis))
            .collect();
        fill_all_on_host(device, targets, Vec::new(), &|outputs| {
            let outputs = outputs.into_iter().map(|mut output| {
                for axis in self.reduced(0..ndim).filter(|_| !self.keepdims) {
                    output = output.insert_axis(leading + axis);
                }
                output.permuted_axes(&output_order)
            });
            tiles.split(&operands, outputs.collect())
        })
    }
}
