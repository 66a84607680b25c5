//! isokern's C interface: each function translates its arguments and makes one call of the library.
//!
//! `include/isokern.h` is generated from these files, so their doc comments speak to C programmers.
//! All that trusts a caller's pointers is in [`argument`] and [`tensor`].
#![allow(unsafe_code)]

mod argument;
mod cbf;
mod codecs;
mod corners;
mod csr;
mod device;
mod dwt;
mod number;
mod reduce;
mod series;
mod status;
mod tensor;
