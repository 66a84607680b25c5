//! Seeded inputs for `reduce`, beyond those of [`generate`].

use isokern_core::Element;
use isokern_core::reduce::Numeric;
use ndarray::{Array, IntoDimension};

use crate::generate;

/// Values within 128 of `mean`. With a large mean, the textbook formula for the variance cancels.
pub fn clustered<T: Element, S: IntoDimension>(shape: S, mean: f64, seed: u64) -> Array<T, S::Dim> {
    generate::random::<f64, S>(shape, seed).mapv(|offset| generate::cast(mean + offset))
}

/// Random values with one strict least and one strict greatest. The seed decides which of them comes
/// last, and where the other is.
pub fn extremes<T: Numeric, S: IntoDimension>(shape: S, seed: u64) -> Array<T, S::Dim> {
    let mut array = generate::random::<T, S>(shape, seed);
    let ends = if T::TYPE.is_float() {
        [-1e3, 1e3].map(generate::cast)
    } else {
        T::LIMITS
    };
    plant(
        array.as_slice_mut().expect("a new array is packed"),
        ends,
        seed,
    );
    array
}

fn plant<T: Element>(items: &mut [T], ends: [T; 2], seed: u64) {
    for item in items.iter_mut().filter(|item| ends.contains(item)) {
        *item = generate::cast(1.0);
    }
    if let Some(last) = items.len().checked_sub(1) {
        let (turn, place) = (
            (seed % 2) as usize,
            (seed / 2 % items.len() as u64) as usize,
        );
        (items[place], items[last]) = (ends[turn], ends[1 - turn]);
    }
}

/// Ones, with a zero at each of the given row-major positions that exists.
pub fn needles<T: Element, S: IntoDimension>(shape: S, positions: &[usize]) -> Array<T, S::Dim> {
    let mut array = Array::from_elem(shape.into_dimension(), generate::cast(1.0));
    let items = array.as_slice_mut().expect("a new array is packed");
    for &position in positions {
        if let Some(item) = items.get_mut(position) {
            *item = T::default();
        }
    }
    array
}

/// Positive floats whose logarithms are at least 0.1 from any integer, so that every device rounds
/// them up alike.
pub fn safe_logarithms<S: IntoDimension>(shape: S, seed: u64) -> Array<f32, S::Dim> {
    generate::random::<u8, S>(shape, seed).mapv(|bits| {
        let (whole, sixteenths) = (f32::from(bits >> 4) - 8.0, f32::from(bits & 15) / 16.0);
        (whole + 0.1 + 0.8 * sixteenths).exp()
    })
}
