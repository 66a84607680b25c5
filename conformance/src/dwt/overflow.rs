//! The case of integer transforms that must not wrap.

use isokern_core::Element;
use isokern_core::dwt::Direction::{self, Forward, Inverse};
use isokern_core::dwt::{DwtOptions, Shrink, Wavelet};
use ndarray::Array2;
use rand::RngExt;

use super::inputs;
use crate::generate;
use crate::harness::{Case, Trial, Verdict};

/// An overflow is refused wherever it is, but values that only come close are not. Of the inverses,
/// only one that shrinks refuses.
pub(super) fn case<T: Element>(case: &Case, direction: Direction) -> Verdict {
    let largest = f64::from(i32::MAX >> (32 - 8 * size_of::<T>()));
    let (rows, columns) = case.scale.pick((9, 21), (150, 301), (700, 1601));
    let options = DwtOptions::default().levels(3).checked(true);
    let call = |input: &Array2<T>, on: &Trial| {
        let (input, wavelet) = (on.input(input)?, Wavelet::CDF53);
        let result = match direction {
            Forward => on.device.dwt::<T, _>(&input, &wavelet, &options),
            Inverse => (on.device).idwt_shrunk(&input, &wavelet, &options, &Shrink::soft(1.0)),
        };
        on.array("result", &result?)
    };
    let mut rng = generate::rng(case.seed);
    for shape in [(rows, columns), (1, rows * columns), (rows * columns, 1)] {
        let input = inputs::image::<T>(shape, case.seed);
        case.agree(&format!("shape {shape:?}"), &|on| call(&input, on))?;
        // These are among the finest details of an inverse.
        let at = rng.random_range(input.len() * 3 / 4..input.len() - 3);
        let planted = |values: [f64; 3]| {
            let mut input = input.clone();
            for (sample, value) in input.iter_mut().skip(at).zip(values) {
                *sample = generate::cast(value * largest);
            }
            input
        };
        let close = planted([0.0, 0.3, 0.0]);
        case.agree(&format!("shape {shape:?}, close at {at}"), &|on| {
            call(&close, on)
        })?;
        let beyond = match direction {
            Forward => planted([-1.0, 1.0, -1.0]),
            Inverse => input.mapv(|_| generate::cast(largest)),
        };
        case.refuse(&format!("shape {shape:?}, beyond at {at}"), &|on| {
            call(&beyond, on)
        })?;
    }
    Ok(())
}
