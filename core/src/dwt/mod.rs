//! The discrete wavelet transform by lifting, as JPEG 2000 defines it, for any [`Wavelet`].
//!
//! Start at [`Device::dwt`](crate::Device::dwt) and [`Device::idwt`](crate::Device::idwt).
//!
//! # One line
//!
//! Sample `i` of a row or a column lies at coordinate `origin + i`. Samples at even coordinates
//! become the low band and the others the high band, so a line of `n` samples has
//! `(n + 1 − origin % 2) / 2` low ones. A line of two or more samples is transformed like this:
//!
//! 1. Each [`Step`] in turn updates every even or every odd sample `x` from the current values of
//!    its neighbours, `l` before it and `r` after it. At either end of the line, the one neighbour
//!    that exists stands for both.
//! 2. A float wavelet multiplies each sample by its band's `forward` gain.
//! 3. The low samples move to the front and the high ones behind them, each in order.
//!
//! The inverse puts the samples back, multiplies by the `inverse` gains, and runs the steps from
//! last to first: an integer step with the other sign, a float step with negated weights.
//!
//! A line of one sample takes no step and no gain. At an even coordinate it is left alone. At an
//! odd one it is doubled (`x << 1`, `x · 2`), and the inverse halves it (`x >> 1`, `x · 0.5`).
//!
//! # Arithmetic
//!
//! An [`IntegerUpdate`] is `x ± ((left · l + right · r + offset) >> shift)` in wrapping `i32`, with
//! a shift that floors. For `i16` the result is cut to 16 bits after every step. The inverse is
//! therefore exact even after an overflow; only the doubling needs a spare bit.
//!
//! A [`FloatUpdate`] is `x + c · (l + r)` or `x + (left · l + right · r)`. Weights and gains are
//! first rounded to the coefficients' type, and every product and sum is rounded on its own.
//!
//! # Levels
//!
//! A level transforms every column and then every row, and its inverse every row and then every
//! column. That leaves four bands in Mallat's layout:
//!
//! ```text
//! LL HL
//! LH HH
//! ```
//!
//! The next level transforms LL in place, with the origin `⌈origin / 2⌉` on each axis. Bands may be
//! empty. A 1-D array is a single row, and zero levels copy the input.

mod device;
mod job;
mod layout;
mod options;
mod plan;
mod wavelet;

pub use job::{Direction, DwtJob, Lifting};
pub use layout::{Band, Extent, Level, Parity};
pub use options::{DwtOptions, MAX_LEVELS};
pub use plan::{Pass, Place, Plan};
pub use wavelet::{FloatUpdate, IntegerUpdate, MAX_STEPS, Step, Wavelet};
