//! The arithmetic of a lifting step, of a gain and of a threshold, for each type of coefficient.

use std::hint::black_box;
use std::ops::{Neg, Sub};

use bytemuck::cast_slice;
use isokern_core::dwt::{FloatUpdate, IntegerUpdate};
use isokern_core::{Element, ElementType, with_element};
use isokern_host::{multiversioned, stream};

/// The samples that are worked on together: one AVX-512 vector of `f32`.
pub(super) const LANES: usize = 16;

pub(super) type Lanes<T> = [T; LANES];

/// Converts the bytes of some pixels to as many coefficients.
pub(super) type Widen<T> = fn(&[u8], &mut [T]);

/// A coefficient.
pub(super) trait Sample: Element + Neg<Output = Self> + Sub<Output = Self> {
    type Update: Copy + Sync;

    /// Converts a threshold, or rounds a gain.
    fn from_f64(number: f64) -> Self;

    /// How pixels of another type become coefficients.
    fn widen_from(pixels: ElementType) -> Widen<Self>;

    /// Multiplies by a gain. That of an integer is 1, 2 or 0.5.
    fn scale(self, gain: f64) -> Self;

    /// Picks the cheapest loop that makes a step's update, and runs it.
    fn update(run: Run<'_, Self>, update: Self::Update, has_one_tap: bool);

    /// The larger of an integer's magnitude and another. That of the least integer is itself.
    #[inline(always)]
    fn larger_magnitude(self, other: Self) -> Self {
        other
    }
}

/// The samples that a step changes, and the two that it reads for each.
pub(super) struct Run<'a, T> {
    pub(super) target: &'a mut [Lanes<T>],
    pub(super) taps: [&'a [Lanes<T>]; 2],
}

impl<T: Copy> Run<'_, T> {
    #[inline(always)]
    fn for_each(self, lift: impl Fn(T, T, T) -> T) {
        #[inline(always)]
        fn each<T: Copy, const N: usize>(
            to: &mut [T; N],
            l: &[T; N],
            r: &[T; N],
            lift: impl Fn(T, T, T) -> T,
        ) {
            let (mut x, l, r) = (*to, *l, *r);
            for lane in 0..N {
                x[lane] = lift(x[lane], l[lane], r[lane]);
            }
            *to = x;
            keep_iterations_apart();
        }
        let len = self.target.len();
        let [left, right] = self.taps.map(|taps| &taps[..len]);
        if len % 2 == 1 {
            each(
                &mut self.target[len - 1],
                &left[len - 1],
                &right[len - 1],
                &lift,
            );
        }
        // Two runs of lanes at a time halve the loop's own cost.
        let [left, right] =
            [left, right].map(|taps| taps.as_flattened().as_chunks::<{ 2 * LANES }>().0);
        let target = self.target.as_flattened_mut().as_chunks_mut().0;
        for ((x, l), r) in target.iter_mut().zip(left).zip(right) {
            each(x, l, r, &lift);
        }
    }
}

/// Keeps the compiler from vectorising across the iterations of a loop over [`Lanes`], which would
/// take gathers.
#[inline(always)]
pub(super) fn keep_iterations_apart() {
    black_box(());
}

/// Multiplies whole vectors of samples by a gain.
#[inline(always)]
pub(super) fn scale<T: Sample>(samples: &mut [T], gain: f64) {
    if gain == 1.0 {
        return;
    }
    for lanes in samples.as_chunks_mut::<LANES>().0 {
        for sample in lanes {
            *sample = sample.scale(gain);
        }
        keep_iterations_apart();
    }
}

#[multiversioned]
fn convert<S: Element, T, F: Fn(S) -> T>(pixels: &[u8], samples: &mut [T], cast: F) {
    stream::map(samples, cast_slice(pixels), cast);
}

macro_rules! conversions {
    ($type:ty, from $($tag:ident)*) => {
        #[inline(always)]
        fn from_f64(number: f64) -> Self {
            number as Self
        }

        fn widen_from(pixels: ElementType) -> Widen<Self> {
            with_element!(pixels, S in [$($tag),*] => {
                |pixels, samples| convert(pixels, samples, |pixel: S| pixel as $type)
            }, else unreachable!("core converts {pixels} pixels"))
        }
    };
}

macro_rules! integer {
    ($type:ty, from $($tag:ident)*) => {
        impl Sample for $type {
            type Update = IntegerUpdate;

            conversions!($type, from $($tag)*);

            #[inline(always)]
            fn scale(self, gain: f64) -> Self {
                self << u32::from(gain > 1.0) >> u32::from(gain < 1.0)
            }

            #[inline(always)]
            fn larger_magnitude(self, other: Self) -> Self {
                self.unsigned_abs().max(other.cast_unsigned()).cast_signed()
            }

            #[inline(always)]
            fn update(mut run: Run<'_, Self>, update: IntegerUpdate, _: bool) {
                let IntegerUpdate { sign, left, right, offset, shift } = update;
                macro_rules! with_sum {
                    ($sum:expr) => {{
                        let term = |l: Self, r: Self| {
                            let sum: i32 = $sum(i32::from(l), i32::from(r));
                            sum.wrapping_add(offset).wrapping_shr(shift) as Self
                        };
                        match sign {
                            1 => run.for_each(|x, l, r| x.wrapping_add(term(l, r))),
                            _ => run.for_each(|x, l, r| x.wrapping_sub(term(l, r))),
                        }
                    }};
                }
                // A vector multiplication of integers costs as much as the rest of the step.
                match (left, right) {
                    (1, 1) => with_sum!(i32::wrapping_add),
                    (1, 0) | (0, 1) => {
                        run.taps = [run.taps[right as usize]; 2];
                        with_sum!(|l, _| l)
                    }
                    _ => with_sum!(|l, r| left.wrapping_mul(l).wrapping_add(right.wrapping_mul(r))),
                }
            }
        }
    };
}

macro_rules! float {
    ($type:ty, from $($tag:ident)*) => {
        impl Sample for $type {
            type Update = FloatUpdate;

            conversions!($type, from $($tag)*);

            #[inline(always)]
            fn scale(self, gain: f64) -> Self {
                self * gain as Self
            }

            #[inline(always)]
            fn update(run: Run<'_, Self>, update: FloatUpdate, has_one_tap: bool) {
                let [left, right] = update.weights().map(Self::from_f64);
                match update {
                    _ if has_one_tap => run.for_each(|x, l, _| x + left * l),
                    FloatUpdate::Symmetric(_) => run.for_each(|x, l, r| x + left * (l + r)),
                    _ => run.for_each(|x, l, r| x + (left * l + right * r)),
                }
            }
        }
    };
}

integer!(i16, from U8 I8);
integer!(i32, from U8 I8 U16 I16);
float!(f32, from U8 I8 U16 I16 U32 I32 U64 I64);
float!(f64, from U8 I8 U16 I16 U32 I32 U64 I64 F32);
