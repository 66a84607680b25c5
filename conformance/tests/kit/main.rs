//! Tests of the kit itself: the reference gives known answers, and the suite catches defects.

mod bitshuffle;
mod byte_offset;
mod corners;
mod csr;
mod defects;
mod dwt;
mod known;
mod names;
mod reduce;
mod series;
mod suite;
