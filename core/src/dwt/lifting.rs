//! A wavelet as a backend runs it: its steps in one direction's order, and where each reads.

use std::ops::Neg;

use super::layout::Parity;
use super::step::{FloatUpdate, IntegerUpdate, Step};
use crate::Result;
use crate::error::ensure;

/// The furthest that a wavelet's steps may reach together, in samples to either side.
pub const MAX_REACH: usize = 16;

/// Which way a transform goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From pixels to coefficients.
    Forward,
    /// From coefficients to pixels.
    Inverse,
}

impl Direction {
    /// Turns forward steps into this direction's. Those of a periodic wavelet have `distances`.
    pub(super) fn order<U: Copy + Neg<Output = U>>(
        self,
        steps: &[Step<U>],
        distances: Option<&[[isize; 2]]>,
    ) -> (Vec<Step<U>>, Stencil) {
        let (mut steps, periodic) = (steps.to_vec(), distances.is_some());
        let mut distances = distances.map_or_else(|| vec![[-1, 1]; steps.len()], <[_]>::to_vec);
        if self == Self::Inverse {
            steps.reverse();
            distances.reverse();
            steps.iter_mut().for_each(|step| step.update = -step.update);
        }
        let targets = steps.iter().map(|step| step.target);
        let stencil = Stencil::new(targets.zip(distances), periodic);
        (steps, stencil)
    }
}

/// One direction of a [`Wavelet`](super::Wavelet). For the inverse, the steps are already reversed
/// and negated.
#[derive(Clone, Debug, PartialEq)]
pub enum Lifting {
    /// Of an integer wavelet.
    Integer {
        /// The steps to run, in order.
        steps: Vec<Step<IntegerUpdate>>,
    },
    /// Of a float wavelet.
    Float {
        /// The steps to run, in order.
        steps: Vec<Step<FloatUpdate>>,
        /// The `[low, high]` gains, which follow forward steps and precede inverse ones.
        gains: [f64; 2],
    },
}

impl Lifting {
    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Integer { steps } => steps.iter().try_for_each(|step| step.update.check()),
            Self::Float { steps, gains } => {
                let weights = steps.iter().flat_map(|step| step.update.weights());
                weights.chain(*gains).try_for_each(|factor| {
                    ensure!(
                        factor.abs() <= f32::MAX.into(),
                        "the wavelet has a weight or gain of {factor:e}, which is not a finite f32"
                    );
                    Ok(())
                })
            }
        }
    }
}

/// Where the steps of a [`Lifting`] read.
///
/// Distances are counted in pairs: pair `k` is the samples at coordinates `2k` and `2k + 1`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stencil {
    /// Whether a line wraps round. Otherwise it is mirrored, and steps read only neighbours.
    pub periodic: bool,
    /// An entry for each step.
    pub steps: Vec<Reads>,
    /// How many pairs before and after a run of pairs its results depend on.
    pub margin: [usize; 2],
}

/// Where one step reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reads {
    /// The samples that it changes.
    pub target: Parity,
    /// How many pairs further on its `l` and its `r` lie. If they are the same, the step has one
    /// tap, and is `x + left · l`.
    pub offsets: [isize; 2],
    /// How many pairs before and after a run of pairs it must also change, for the later steps.
    pub margin: [usize; 2],
}

impl Stencil {
    fn new(steps: impl Iterator<Item = (Parity, [isize; 2])>, periodic: bool) -> Self {
        let mut steps: Vec<_> = steps
            .map(|(target, distances)| Reads {
                target,
                offsets: distances.map(|distance| (distance + target as isize).div_euclid(2)),
                margin: [0; 2],
            })
            .collect();
        let mut needed = [[0; 2]; 2];
        for step in steps.iter_mut().rev() {
            step.margin = needed[step.target as usize];
            let [before, after] = &mut needed[!step.target as usize];
            *before = step.margin[0]
                .saturating_add_signed(-step.offsets[0])
                .max(*before);
            *after = step.margin[1]
                .saturating_add_signed(step.offsets[1])
                .max(*after);
        }
        Self {
            periodic,
            steps,
            margin: [0, 1].map(|side| needed[0][side].max(needed[1][side])),
        }
    }

    /// The wider [`margin`](Self::margin), in samples.
    pub fn reach(&self) -> usize {
        2 * self.margin[0].max(self.margin[1])
    }
}
