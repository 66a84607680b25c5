//! Seeded arrays of any element type and shape.
//!
//! The same seed and shape give the same array on every platform.
//!
//! ```
//! use isokern_conformance::generate;
//!
//! let image = generate::random::<u16, _>((480, 640), 7);
//! assert_eq!(image, generate::random::<u16, _>((480, 640), 7));
//! assert_ne!(image, generate::random::<u16, _>((480, 640), 8));
//! ```

use isokern_core::{Element, ElementType, f16, with_element};
use ndarray::{Array, Dimension, IntoDimension};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

/// The random number generator behind every input.
pub(crate) type Generator = Xoshiro256PlusPlus;

pub(crate) fn rng(seed: u64) -> Generator {
    Generator::seed_from_u64(seed)
}

/// Integers over their whole range, or floats of both signs and of sizes up to 128.
///
/// The floats' exponents vary, so that a sum depends on its order. None is subnormal.
pub fn random<T: Element, S: IntoDimension>(shape: S, seed: u64) -> Array<T, S::Dim> {
    array(shape, seed, &|rng| ordinary_bits(T::TYPE, rng))
}

/// The whole numbers from 0 to 3, so that most values tie.
pub fn ties<T: Element, S: IntoDimension>(shape: S, seed: u64) -> Array<T, S::Dim> {
    let values = [0.0, 1.0, 2.0, 3.0].map(|value| bits_of(T::TYPE, value));
    array(shape, seed, &|rng| one_of(&values, rng))
}

/// [`random`] values, of which about the given fraction are replaced by [`special_values`].
pub fn special<T: Element, S: IntoDimension>(
    shape: S,
    fraction: f64,
    seed: u64,
) -> Array<T, S::Dim> {
    let values = special_bits(T::TYPE);
    array(shape, seed, &|rng| {
        if rng.random::<f64>() < fraction {
            one_of(&values, rng)
        } else {
            ordinary_bits(T::TYPE, rng)
        }
    })
}

/// Zero, one and the ends of the range; for floats also −0, the infinities and NaN of both signs.
pub fn special_values<T: Element>() -> Vec<T> {
    special_bits(T::TYPE).into_iter().map(from_bits).collect()
}

/// Floats of both signs, half of them subnormal and half just above. Integers are [`random`].
pub fn subnormal<T: Element, S: IntoDimension>(shape: S, seed: u64) -> Array<T, S::Dim> {
    let sign_and_fraction = match T::TYPE {
        ElementType::F16 => 1 << 15 | ((1 << f16::MANTISSA_DIGITS) - 1),
        ElementType::F32 => 1 << 31 | ((1 << f32::MANTISSA_DIGITS) - 1),
        ElementType::F64 => 1 << 63 | ((1 << f64::MANTISSA_DIGITS) - 1),
        _ => u64::MAX,
    };
    array(shape, seed, &|rng| rng.next_u64() & sign_and_fraction)
}

/// A mask that keeps about the given fraction of the elements, with any non-zero byte.
pub fn mask<S: IntoDimension>(shape: S, fraction: f64, seed: u64) -> Array<u8, S::Dim> {
    array(shape, seed, &|rng| {
        u64::from(rng.random::<f64>() < fraction) * rng.random_range(1..=255)
    })
}

/// Converts a number as `as` does: to the nearest float, or towards zero within an integer's range.
pub fn cast<T: Element>(value: f64) -> T {
    from_bits(bits_of(T::TYPE, value))
}

/// An array of drawn bit patterns. Its size joins the seed, so that one seed serves many sizes.
fn array<T: Element, S: IntoDimension>(
    shape: S,
    seed: u64,
    draw: &dyn Fn(&mut Generator) -> u64,
) -> Array<T, S::Dim> {
    let dim = shape.into_dimension();
    let mut rng = rng(seed ^ (dim.size() as u64).reverse_bits());
    let values = (0..dim.size()).map(|_| from_bits(draw(&mut rng))).collect();
    Array::from_shape_vec(dim, values).expect("there is a value per element")
}

fn from_bits<T: Element>(bits: u64) -> T {
    bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
}

fn bits_of(element: ElementType, value: f64) -> u64 {
    match element {
        // Through f32, since `half` rounds an f64 once or twice depending on the processor.
        ElementType::F16 => f16::from_f32(value as f32).to_bits().into(),
        ElementType::F32 => (value as f32).to_bits().into(),
        _ => {
            with_element!(element, T in integers => i128::from(value as T) as u64, else value.to_bits())
        }
    }
}

fn one_of(values: &[u64], rng: &mut Generator) -> u64 {
    *values.choose(rng).expect("there are values to choose from")
}

fn ordinary_bits(element: ElementType, rng: &mut Generator) -> u64 {
    if !element.is_float() {
        return rng.next_u64();
    }
    let magnitude = rng.random_range(1.0..2.0) * f64::from(1 << rng.random_range(0..14)) / 128.0;
    bits_of(element, if rng.random() { magnitude } else { -magnitude })
}

fn special_bits(element: ElementType) -> Vec<u64> {
    let largest = match element {
        ElementType::F16 => f16::MAX.into(),
        ElementType::F32 => f32::MAX.into(),
        ElementType::F64 => f64::MAX,
        _ => {
            // Read as signed or as unsigned, these are the extremes and their neighbours.
            let top = 1 << (8 * element.size() - 1);
            return vec![0, 1, top - 2, top - 1, top, top + 1, u64::MAX - 1, u64::MAX];
        }
    };
    [0.0, 1.0, largest, f64::INFINITY, f64::NAN]
        .into_iter()
        .flat_map(|value| [value, -value])
        .map(|value| bits_of(element, value))
        .collect()
}
