//! The cases of `reduce`.

mod axis;
mod custom;
mod whole;

use isokern_core::{ElementType, with_element};

use crate::harness::Cases;

pub(crate) fn register(cases: &mut Cases) {
    for element in ElementType::ALL {
        with_element!(element, T => {
            whole::register::<T>(cases);
            axis::register::<T>(cases);
        });
    }
    whole::register_histogram::<u8>(cases);
    whole::register_histogram::<u16>(cases);
    whole::register_long(cases);
    axis::register_overflow(cases);
    custom::register(cases);
}
