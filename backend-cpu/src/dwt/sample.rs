//! The arithmetic of a lifting step, for each type of coefficient.

use std::hint::black_box;

use isokern_core::Element;
use isokern_core::dwt::{Direction, FloatUpdate, IntegerUpdate};

/// The samples that are lifted together: one AVX-512 vector of `f32`.
pub(super) const LANES: usize = 16;

pub(super) type Lanes<T> = [T; LANES];

/// The neighbours before and after each run of samples.
pub(super) trait Neighbours<T>: Iterator<Item = [Lanes<T>; 2]> {}

impl<T, I: Iterator<Item = [Lanes<T>; 2]>> Neighbours<T> for I {}

/// A coefficient.
pub(super) trait Sample: Element + From<u8> {
    type Update: Copy + Sync;
    type Gain: Copy + Sync;

    /// The `[low, high]` gains of a line of one sample.
    fn lone_gains(direction: Direction) -> [Self::Gain; 2];

    fn from_u16(pixel: u16) -> Self;

    fn scale(self, gain: Self::Gain) -> Self;

    /// Applies one step to `samples`.
    fn lift(samples: &mut [Lanes<Self>], neighbours: impl Neighbours<Self>, update: Self::Update);
}

/// The gain of an integer: `x << up >> down`.
#[derive(Clone, Copy)]
pub(super) struct Shifts {
    up: u32,
    down: u32,
}

impl Shifts {
    pub(super) const NONE: Self = Self { up: 0, down: 0 };
}

#[inline(always)]
fn lift_each<T: Copy>(
    samples: &mut [Lanes<T>],
    neighbours: impl Neighbours<T>,
    lift: impl Fn(T, T, T) -> T,
) {
    for (lanes, [l, r]) in samples.iter_mut().zip(neighbours) {
        let mut x = *lanes;
        for lane in 0..LANES {
            x[lane] = lift(x[lane], l[lane], r[lane]);
        }
        *lanes = x;
        // Keeps the compiler from vectorising across iterations, which would take gathers.
        black_box(());
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            type Update = IntegerUpdate;
            type Gain = Shifts;

            fn lone_gains(direction: Direction) -> [Shifts; 2] {
                match direction {
                    Direction::Forward => [Shifts::NONE, Shifts { up: 1, down: 0 }],
                    Direction::Inverse => [Shifts::NONE, Shifts { up: 0, down: 1 }],
                }
            }

            #[inline(always)]
            fn from_u16(pixel: u16) -> Self {
                pixel as Self
            }

            #[inline(always)]
            fn scale(self, gain: Shifts) -> Self {
                self.wrapping_shl(gain.up).wrapping_shr(gain.down)
            }

            #[inline(always)]
            fn lift(
                samples: &mut [Lanes<Self>],
                neighbours: impl Neighbours<Self>,
                update: IntegerUpdate,
            ) {
                let IntegerUpdate { sign, left, right, offset, shift } = update;
                let term = |l: Self, r: Self| {
                    let (l, r) = (left.wrapping_mul(l.into()), right.wrapping_mul(r.into()));
                    l.wrapping_add(r).wrapping_add(offset).wrapping_shr(shift) as Self
                };
                if sign > 0 {
                    lift_each(samples, neighbours, |x, l, r| x.wrapping_add(term(l, r)));
                } else {
                    lift_each(samples, neighbours, |x, l, r| x.wrapping_sub(term(l, r)));
                }
            }
        }
    )*};
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            type Update = FloatUpdate;
            type Gain = f64;

            fn lone_gains(direction: Direction) -> [f64; 2] {
                match direction {
                    Direction::Forward => [1.0, 2.0],
                    Direction::Inverse => [1.0, 0.5],
                }
            }

            #[inline(always)]
            fn from_u16(pixel: u16) -> Self {
                pixel.into()
            }

            #[inline(always)]
            fn scale(self, gain: f64) -> Self {
                self * gain as Self
            }

            #[inline(always)]
            fn lift(
                samples: &mut [Lanes<Self>],
                neighbours: impl Neighbours<Self>,
                update: FloatUpdate,
            ) {
                let [left, right] = update.weights().map(|weight| weight as Self);
                match update {
                    FloatUpdate::Symmetric(_) => {
                        lift_each(samples, neighbours, |x, l, r| x + left * (l + r));
                    }
                    FloatUpdate::Asymmetric { .. } => {
                        lift_each(samples, neighbours, |x, l, r| x + (left * l + right * r));
                    }
                }
            }
        }
    )*};
}

integers!(i16, i32);
floats!(f32, f64);
