//! Pins the reference of `dwt` to known answers.
