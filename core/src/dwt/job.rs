//! What a backend is asked to do.

use std::ops::Neg;

use super::{FloatUpdate, IntegerUpdate, Level, Plan, Step, Wavelet};
use crate::{Input, Output};

/// Which way a transform goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From pixels to coefficients.
    Forward,
    /// From coefficients to pixels.
    Inverse,
}

/// A wavelet transform, as the [module](super) defines it.
///
/// A simple backend copies the input's top left corner to the output, and there transforms
/// [`levels`](Self::levels) levels of [`image`](Self::image) in place. A fast one follows
/// [`plan`](Self::plan) with the steps of [`lifting`](Self::lifting).
#[derive(Debug)]
pub struct DwtJob<'a> {
    pub(super) input: Input<'a>,
    pub(super) output: Output<'a>,
    pub(super) wavelet: &'a Wavelet,
    pub(super) direction: Direction,
    pub(super) image: Level,
    pub(super) levels: usize,
}

impl<'a> DwtJob<'a> {
    /// The pixels or the coefficients.
    ///
    /// Pixels have the output's shape, and its type or else `u8` or `u16`. Coefficients have the
    /// output's type. For a reduced resolution they outnumber it, and only their top left counts.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The result: `i16` or `i32` for an integer wavelet, `f32` or `f64` for a float one.
    pub fn output(&mut self) -> Output<'_> {
        self.output.reborrow()
    }

    /// The wavelet, as the caller gave it.
    pub fn wavelet(&self) -> &'a Wavelet {
        self.wavelet
    }

    /// Which way the transform goes.
    pub fn direction(&self) -> Direction {
        self.direction
    }

    /// The shape and the origin of the image, whose shape is also the output's.
    pub fn image(&self) -> Level {
        self.image
    }

    /// The number of levels, which may be 0.
    pub fn levels(&self) -> usize {
        self.levels
    }

    /// The wavelet as this job's direction runs it.
    pub fn lifting(&self) -> Lifting {
        match self.wavelet {
            Wavelet::Integer { steps } => Lifting::Integer {
                steps: self.directed(steps),
            },
            Wavelet::Float {
                steps,
                forward,
                inverse,
            } => Lifting::Float {
                steps: self.directed(steps),
                gains: match self.direction {
                    Direction::Forward => *forward,
                    Direction::Inverse => *inverse,
                },
            },
        }
    }

    /// The transform as one pass over memory for each level.
    pub fn plan(&self) -> Plan {
        Plan::new(self.image, self.levels, self.direction)
    }

    fn directed<U: Copy + Neg<Output = U>>(&self, steps: &[Step<U>]) -> Vec<Step<U>> {
        let undo = |&Step { target, update }: &Step<U>| Step {
            target,
            update: -update,
        };
        match self.direction {
            Direction::Forward => steps.to_vec(),
            Direction::Inverse => steps.iter().rev().map(undo).collect(),
        }
    }
}

/// One direction of a [`Wavelet`]. For the inverse, the steps are already reversed and negated.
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
