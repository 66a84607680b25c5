//! isokern on a driver that is missing, failing, wrong or small.

mod choice;
pub mod driver;
mod faults;
mod resources;
