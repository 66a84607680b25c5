//! The cases of `reduce`.

mod axis;
mod convert;
mod counted;
mod custom;
mod whole;

use isokern_core::{ElementType, Result, with_element};

use crate::harness::{Cases, Shape, Trial};

pub(crate) fn register(cases: &mut Cases) {
    for element in ElementType::ALL {
        with_element!(element, T => {
            whole::register::<T>(cases);
            axis::register::<T>(cases);
        });
    }
    whole::register_histogram::<u8>(cases);
    whole::register_histogram::<u16>(cases);
    counted::register(cases);
    convert::register(cases);
    whole::register_long(cases);
    axis::register_single(cases);
    custom::register(cases);
}

/// Sizes and layouts do not depend on a sign, so one integer type of each width gets these cases.
fn add_standard(
    cases: &mut Cases,
    function: &str,
    element: ElementType,
    call: impl Fn(&Trial, Shape, u64) -> Result<()> + Send + Sync + 'static,
) {
    use ElementType::{I8, I64, U16, U32};
    if ![I8, U16, U32, I64].contains(&element) {
        cases.add_standard(function, element, call);
    }
}
