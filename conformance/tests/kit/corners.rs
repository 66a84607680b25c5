//! Pins the reference of `corners` to known answers.
