//! The custom reductions that the suite runs, each in Rust and in OpenCL C.
#![allow(unsafe_code)]

use bytemuck::{cast_slice, cast_slice_mut};
use isokern_core::Item;
use isokern_core::reduce::{OpenClForm, Position, Reduction, mode_of};

/// The wrapping sum of `a ^ b` over two inputs.
#[derive(Clone, Copy, Debug)]
pub struct XorSum;

impl Reduction for XorSum {
    type Item = (i32, i32);
    type Accumulator = i32;
    type Output = i32;

    fn init(&self) -> i32 {
        0
    }

    #[inline]
    fn accumulate(&self, sum: &mut i32, (a, b): (i32, i32), _: Position<'_>) {
        *sum = sum.wrapping_add(a ^ b);
    }

    fn combine(&self, sum: &mut i32, other: &i32) {
        *sum = sum.wrapping_add(*other);
    }

    fn finish(&self, sum: i32) -> i32 {
        sum
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        let source = "
            typedef u32 Accumulator;
            void accumulate(Accumulator *sum, i32 a, i32 b, Position position) { *sum += a ^ b; }
            void combine(Accumulator *sum, const Accumulator *other) { *sum += *other; }";
        // SAFETY: the source touches only its accumulators, whose arithmetic is unsigned.
        Some(unsafe { OpenClForm::new(source) })
    }
}

/// The sum of `c + ceil(ln f) + x + y + z` over three inputs of different types.
#[derive(Clone, Copy, Debug)]
pub struct MixedSum;

impl Reduction for MixedSum {
    type Item = (i8, f32, [i32; 3]);
    type Accumulator = i64;
    type Output = i64;

    fn init(&self) -> i64 {
        0
    }

    #[inline]
    fn accumulate(&self, sum: &mut i64, (c, f, vector): Self::Item, _: Position<'_>) {
        let [x, y, z] = vector.map(i64::from);
        *sum = sum.wrapping_add(i64::from(c) + f.ln().ceil() as i32 as i64 + x + y + z);
    }

    fn combine(&self, sum: &mut i64, other: &i64) {
        *sum = sum.wrapping_add(*other);
    }

    fn finish(&self, sum: i64) -> i64 {
        sum
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        let source = "
            typedef u64 Accumulator;
            void accumulate(Accumulator *sum, i8 c, f32 f, __global const i32 *v, Position position) {
                *sum += (i64)c + convert_int_sat(ceil(log(f))) + v[0] + v[1] + v[2];
            }
            void combine(Accumulator *sum, const Accumulator *other) { *sum += *other; }";
        // SAFETY: `v` has three elements, the conversion saturates, and five terms fit 64 bits.
        Some(unsafe { OpenClForm::new(source) })
    }
}

/// A histogram of 256 bins, finished as its mode and that value's count.
#[derive(Clone, Copy, Debug)]
pub struct Mode;

impl Reduction for Mode {
    type Item = u8;
    type Accumulator = [u64; 256];
    type Output = Option<(usize, u64)>;

    fn init(&self) -> [u64; 256] {
        [0; 256]
    }

    #[inline]
    fn accumulate(&self, counts: &mut [u64; 256], item: u8, _: Position<'_>) {
        counts[usize::from(item)] += 1;
    }

    fn combine(&self, counts: &mut [u64; 256], other: &[u64; 256]) {
        counts
            .iter_mut()
            .zip(other)
            .for_each(|(count, more)| *count += more);
    }

    fn finish(&self, counts: [u64; 256]) -> Self::Output {
        mode_of(&counts)
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        let source = "
            typedef struct { u64 counts[256]; } Accumulator;
            void accumulate(Accumulator *all, u8 item, Position position) { all->counts[item]++; }
            void combine(Accumulator *all, const Accumulator *other) {
                for (int bin = 0; bin < 256; bin++) all->counts[bin] += other->counts[bin];
            }";
        // SAFETY: a byte and the loop both stay within the 256 bins.
        Some(unsafe { OpenClForm::new(source) })
    }
}

/// The index of the first zero in an array of `N` dimensions, for `N` from 1 to 3.
#[derive(Clone, Copy, Debug)]
pub struct FirstZero<const N: usize>;

impl<const N: usize> Reduction for FirstZero<N> {
    type Item = i32;
    /// An index padded with zeros. Indices sort as arrays do.
    type Accumulator = [u64; 3];
    type Output = Option<[u64; N]>;

    fn init(&self) -> [u64; 3] {
        [u64::MAX; 3]
    }

    #[inline]
    fn accumulate(&self, first: &mut [u64; 3], item: i32, position: Position<'_>) {
        if item == 0 {
            let along = |axis| {
                if axis < N {
                    position.coordinate(axis) as u64
                } else {
                    0
                }
            };
            self.combine(first, &std::array::from_fn(along));
        }
    }

    fn combine(&self, first: &mut [u64; 3], other: &[u64; 3]) {
        *first = *other.min(first);
    }

    fn finish(&self, first: [u64; 3]) -> Self::Output {
        first
            .first_chunk()
            .copied()
            .filter(|_| first != self.init())
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        let source = "
            typedef struct { u64 index[3]; } Accumulator;
            typedef u32 Parameters;
            void combine(Accumulator *first, const Accumulator *other, __global const Parameters *n) {
                int axis = 0;
                while (axis < 2 && other->index[axis] == first->index[axis]) axis++;
                if (other->index[axis] < first->index[axis]) *first = *other;
            }
            void accumulate(Accumulator *first, i32 item, Position at, __global const Parameters *n) {
                if (item != 0) return;
                Accumulator here;
                for (u32 axis = 0; axis < 3; axis++) {
                    here.index[axis] = axis < *n ? coordinate(at, axis) : 0;
                }
                combine(first, &here, n);
            }";
        // SAFETY: every axis is below 3, and `coordinate` accepts any.
        Some(unsafe { OpenClForm::with_parameters(source, const { &(N as u32) }) })
    }
}

/// Gives back its parameter, an array of `u64` of any nesting, if the input has any items.
#[derive(Clone, Debug)]
pub struct Echo<A> {
    value: A,
    source: String,
}

impl<A: Item> Echo<A> {
    /// The reduction that gives `value`.
    pub fn new(value: A) -> Self {
        let words = cast_slice::<A, u64>(&[value]).len();
        let source = format!(
            "typedef struct {{ u64 words[{words}]; }} Accumulator, Parameters;
            void combine(Accumulator *all, const Accumulator *other, __global const Parameters *value) {{
                for (int i = 0; i < {words}; i++) all->words[i] = max(all->words[i], other->words[i]);
            }}
            void accumulate(Accumulator *all, u8 item, Position at, __global const Parameters *value) {{
                *all = *value;
            }}"
        );
        Self { value, source }
    }
}

impl<A: Item> Reduction for Echo<A> {
    type Item = u8;
    type Accumulator = A;
    type Output = A;

    fn init(&self) -> A {
        A::zeroed()
    }

    #[inline]
    fn accumulate(&self, all: &mut A, _: u8, _: Position<'_>) {
        *all = self.value;
    }

    fn combine(&self, all: &mut A, other: &A) {
        let words = cast_slice_mut::<A, u64>(std::slice::from_mut(all));
        for (word, &other) in words.iter_mut().zip(cast_slice::<A, u64>(&[*other])) {
            *word = other.max(*word);
        }
    }

    fn finish(&self, all: A) -> A {
        all
    }

    fn opencl(&self) -> Option<OpenClForm<'_, Self>> {
        // SAFETY: the loop stays within the words, of which the parameters have as many.
        Some(unsafe { OpenClForm::with_parameters(&self.source, &self.value) })
    }
}
