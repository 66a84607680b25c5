//! isokern on a driver that is missing, failing, wrong or small.

mod choice;
mod driver;
mod faults;
mod resources;
