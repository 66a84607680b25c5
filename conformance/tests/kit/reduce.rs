//! Pins the reference of `reduce` to known answers.
