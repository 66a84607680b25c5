//! The discrete wavelet transform by lifting, for any [`Wavelet`]: JPEG 2000's, PyWavelets' or your
//! own.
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
//! # A periodic line
//!
//! A [periodic](Wavelet::periodic) wavelet has the origin 0, and its steps read the line as a ring. If the line's
//! length is odd, its last sample is not part of the ring: it is multiplied by √2 (√½ in the
//! inverse) and ends the low band. A line of one sample is left alone.
//!
//! # Arithmetic
//!
//! An [`IntegerUpdate`] is `x ± ((left · l + right · r + offset) >> shift)` in wrapping `i32`, with
//! a shift that floors. For `i16` the result is cut to 16 bits after every step. If a sum or a result
//! wraps in a [`checked`](DwtOptions::checked) forward transform, or in an inverse that shrinks, the
//! call is an error. The plain inverse always wraps, and so is exact even after an overflow; only the
//! doubling needs a spare bit.
//!
//! A [`FloatUpdate`] is `x + c · (l + r)` or `x + (left · l + right · r)`. [`Taps`] are added two
//! at a time in the second form, a last one alone as `x + weight · l`, and the inverse takes them
//! away in the other order. Weights and gains are first rounded to the coefficients' type, and every
//! product and sum is rounded on its own.
//!
//! Pixels are first converted to the coefficients' type: to the nearest float, or exactly to an
//! integer, where a value that does not fit is an error.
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
//!
//! # Axes
//!
//! With one to three [`axes`](DwtOptions::axes), a level transforms every line along each of them in
//! the array's order, and its inverse in the other order. The next level transforms the box that is
//! low along all of them. Each index of the other axes is a frame of its own.
//!
//! # Shrinking
//!
//! The inverse first applies a [`Rule`] to each detail, with its band's threshold rounded to the
//! coefficients' type: to the nearest finite float, or upwards to an integer that the type has.
//!
//! # Denoising
//!
//! [`Device::denoise`](crate::Device::denoise) transforms each frame, and inverts it with soft
//! thresholds that it computes in `f64`:
//!
//! 1. For a periodic wavelet of over two taps, the frame is first mirrored past its edges, as
//!    far as nearly all of the wavelet reaches. The padding is not measured below, and is cut off at the end.
//! 2. A band's gain `g` is the standard deviation that white noise of 1 has in it.
//! 3. Unless it is given, `σ` is the median of the finest diagonal band's magnitudes, over 0.67449
//!    and over that band's `g`. Zeros, subnormals, infinities and NaNs do not count.
//! 4. With `s = σ · g`, and the mean `m` and standard deviation `d` of a band's finite magnitudes, its
//!    threshold is `s / √max((m / s)² + (d / s)² − 1, 2⁻⁵²)`. It is 0 if there is no noise.

mod bands;
mod denoise;
mod device;
mod families;
mod filters;
mod frames;
mod job;
mod layout;
mod lifting;
mod options;
mod overflow;
mod plan;
mod schedule;
mod shrink;
mod squares;
mod step;
mod sweep;
mod transform;
mod types;
mod wavelet;

pub use bands::Subband;
pub use denoise::DenoiseOptions;
pub use frames::{FRAME_AXES, Group, Shape};
pub use job::DwtJob;
pub use layout::{Band, Extent, Level, Parity};
pub use lifting::{Direction, Lifting, MAX_REACH, Reads, Stencil};
pub use options::{DwtOptions, MAX_LEVELS};
pub use overflow::Headroom;
pub use plan::{Pass, Place, Plan};
pub use schedule::Schedule;
pub use shrink::{Rule, Shrink, Thresholds};
pub use step::{FloatSteps, FloatUpdate, IntegerUpdate, Step, Taps};
pub use sweep::{Line, Region, Sweep};
pub use wavelet::{MAX_STEPS, Wavelet};
