//! Pins the reference of `csr` to known answers.
