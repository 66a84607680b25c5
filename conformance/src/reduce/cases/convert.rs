//! Changes of type, which come before a reduction with a mask, and before other operations too.
//!
//! Core converts host arrays itself, so these cases hold a device's own kernel to that.

use isokern_core::Conversion::{Exact, Nearest, NonZero, Rounded};
use isokern_core::{
    AnyArray, AnySource, AsInput, Converted, ElementType, Error, Result, with_array, with_element,
};
use ndarray::{IxDyn, arr1};

use crate::generate::{self, cast};
use crate::harness::{Case, Cases, Trial, Verdict};

pub(super) fn register(cases: &mut Cases) {
    for from in ElementType::ALL {
        cases.add("convert", from, "random", move |case| {
            let (rows, columns) = case.scale.pick((11, 19), (37, 67), (301, 263));
            let shape = IxDyn(&[rows, columns]);
            let array = with_element!(from, T => generate::random::<T, _>(shape, case.seed).into());
            case.agree("random", &|on| to_every_type(on, &array))
        });
        cases.add("convert", from, "limits", move |case| limits(case, from));
    }
}

/// One value at a time, since the first that does not fit ends a call.
fn limits(case: &Case, from: ElementType) -> Verdict {
    let mut values = vec![-0.0, 0.5, 1.5, -2.5, 65519.0, 65520.0, 1e-7, 1e-40, 1e39];
    // Just past the middle of two `f16`, and of two `f32`.
    values.extend([2049.0f64.next_up(), 16_777_217.0f64.next_up()]);
    for bits in [7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64] {
        let power = (1u128 << bits) as f64;
        values.extend([
            power - 0.5,
            power - 1.0,
            power,
            power + 1.0,
            -power,
            -power - 1.0,
        ]);
    }
    case.needs_subnormals()?;
    let values = values.into_iter().step_by(case.scale.pick(19, 1, 1));
    let arrays: Vec<AnyArray> = with_element!(from, T => {
        let specials = generate::special_values::<T>().into_iter();
        (values.map(cast::<T>).chain(specials)).map(|value| arr1(&[value]).into_dyn().into()).collect()
    });
    (arrays.iter())
        .try_for_each(|array| case.agree(&format!("{array:?}"), &|on| to_every_type(on, array)))
}

fn to_every_type(on: &Trial, array: &AnyArray) -> Result<()> {
    with_array!(array, array => convert(on, on.input(array)?.source().into()))
}

fn convert(on: &Trial, input: AnySource<'_>) -> Result<()> {
    for to in ElementType::ALL
        .into_iter()
        .filter(|&to| to != input.element())
    {
        for rule in [Exact, Nearest, NonZero, Rounded] {
            match on.device.convert(input.clone(), to, rule) {
                Ok(Converted::Owned(copy)) => {
                    with_element!(to, U => on.array("converted", copy.as_typed::<U, IxDyn>()?))?;
                }
                Ok(_) => on.value("converted", &"the input itself")?,
                Err(Error::Invalid(misfit)) => on.value("misfit", &misfit)?,
                Err(error) => return Err(error),
            }
        }
    }
    let mask = on.device.convert(input, ElementType::U8, NonZero)?;
    on.value("sum as a mask", &on.device.sum_any(mask.source())?)
}
