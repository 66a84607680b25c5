//! Pins the reference of `byte_offset` to known answers.
