//! Corner detection, as OpenCV's `goodFeaturesToTrack`, and its steps on their own.
//!
//! | Call | Steps | Result |
//! | --- | --- | --- |
//! | [`Device::corners`] | 1 to 6 | The strongest corners of an image, or of each frame of a batch |
//! | [`Device::corner_response`] | 1 to 3 | Every pixel's response |
//! | [`Device::find_peaks`] | 4 and 5 | The local maxima of a map of any type |
//! | [`Device::refine_corners`] | | Positions finer than a pixel, computed on the host |
//!
//! # Meaning
//!
//! Each `+`, `−`, `×` and `√` below is one correctly rounded `f32` operation, from left to right
//! and never fused, unless another type is named. Beyond an edge, samples mirror without repeating
//! the end one (`c b | a b c | b a`), as many times as it takes.
//!
//! Leading axes count the frames of a batch, and each frame gets the result of its own call.
//!
//! **0. Pixels.** A [`Color`] pixel becomes `(9798 × red + 19235 × green + 3735 × blue + 2¹⁴) / 2¹⁵`,
//! rounded down, as in OpenCV's `cvtColor`. A `u8` image is worked in exact integers until step 3. A
//! `u16` pixel becomes the `f32` of its value / 256, which is exact and keeps step 3 finite.
//!
//! Any other image is rounded to `f32` and multiplied by `p`, a power of two that follows from its
//! largest magnitude `M`. If `M` is 0, `p` is 1.
//!
//! | Call | `M` is the largest of | `p` brings `M` into | `p` is from 2⁻¹²⁶ to |
//! | --- | --- | --- | --- |
//! | `corners` | The finite pixels in the mask | [2, 4) | 2¹²⁷ |
//! | `corner_response` | The pixels below 2⁶⁴ | [2ᵗ, 2ᵗ⁺¹) | 2¹²⁶ |
//!
//! Here `t = 28 − ⌈log₂(g × block)⌉ − ⌊log₂(max(|k|, 1)) / 4⌋`, where `g` is the sum of the gradient's
//! positive weights: 1, 4, 48, 640, or 16 for Scharr. For `corners`, an `f64` image is multiplied
//! before it is rounded, by any normal `p`.
//!
//! **1. Gradients.** With `v[0]` the sample under a filter's centre, and as many terms as the
//! [`Gradient`] has weights,
//!
//! ```text
//! smooth(v) = s0 × v[0] + s1 × (v[1] + v[−1]) + s2 × (v[2] + v[−2]) + s3 × (v[3] + v[−3])
//! derive(v) =             d1 × (v[1] − v[−1]) + d2 × (v[2] − v[−2]) + d3 × (v[3] − v[−3])
//! ```
//!
//! | Gradient | s0, s1, … | d1, … | gain |
//! | --- | --- | --- | --- |
//! | `Sobel1` | 1, 0 | 1 | 1 |
//! | `Sobel3` | 2, 1 | 1 | 4 |
//! | `Sobel5` | 6, 4, 1 | 2, 1 | 16 |
//! | `Sobel7` | 20, 15, 6, 1 | 5, 4, 1 | 64 |
//! | `Scharr` | 10, 3 | 1 | 8 |
//!
//! Columns are filtered first. `dx` smooths each column, then derives along the row; `dy` derives
//! each column, then smooths along the row.
//!
//! **2. Box sums.** `A`, `B` and `C` add `dx × dx`, `dx × dy` and `dy × dy` over `block` × `block`
//! pixels, from offset −⌊`block` / 2⌋. It is the products that mirror here. Each column of the box
//! is added from the top, and those sums are added from the left. Exact sums are then rounded to the
//! nearest `f32`.
//!
//! **3. Response.** In `f64`, let `s = 1 / (gain × block × m)`, where `m` is 255 for `u8`,
//! 65535 / 256 for `u16` and 1 for `f32`, and let `s2 = s × s`. Then
//!
//! ```text
//! half = (A − C) × 0.5
//! minimum eigenvalue = ((A + C) × 0.5 − √(half × half + B × B)) × f32(s2)
//! Harris             = (A × C − B × B − f32(k) × ((A + C) × (A + C))) × f32(s2 × s2)
//! ```
//!
//! `corner_response` then multiplies by `1 / p` twice, or for Harris four times. `corners` divides
//! its scores by that power of `p` only at the end, with one rounding, so a score that `f32` cannot
//! hold changes no corner.
//!
//! **4. Peaks.** A peak is valid, above its threshold, where the mask is not zero, off the outermost
//! ring of pixels, and below none of its eight neighbours that are valid, masked or not. So plateaus
//! survive, and NaN is never a peak and suppresses none. `find_peaks` compares by
//! the rules of [`threshold`](crate::threshold).
//!
//! For `corners`, the mask also leaves out each pixel with `Δx² + Δy² < min_distance²`, in `f64`, for
//! an existing point. With `q = f32(quality)`, the threshold in one of the [`Cells`] is
//! `q × max(largest in the cell, q × largest in the image)`. A largest is the greatest of 0 and the
//! responses in the mask, outermost ring included. A quality below the smallest normal `f32` counts
//! as that.
//!
//! **5. Order.** By falling score, then falling `y`, then falling `x`. A score of −0 is given as +0.
//!
//! **6. Spacing.** In that order, a peak is accepted unless `Δx² + Δy² < min_distance²`, in `f64`, for
//! an accepted peak, or its cell already has `per_cell` points. An existing point inside the image
//! counts for the cell in column ⌊`x` × columns / width⌋ and row ⌊`y` × rows / height⌋. The limit on
//! the count applies last, so the result is the strongest, never the first found.
//!
//! # For backends
//!
//! A backend does steps 0 to 4, with the numbers that a [`Filter`] works out, and offers each peak
//! as a [`Candidate`] to its frame's [`Selection`], which does steps 5 and 6.
//!
//! [`Device::corners`]: crate::Device::corners
//! [`Device::corner_response`]: crate::Device::corner_response
//! [`Device::find_peaks`]: crate::Device::find_peaks
//! [`Device::refine_corners`]: crate::Device::refine_corners

mod buckets;
mod calls;
mod cells;
mod device;
mod filter;
mod frames;
mod job;
mod options;
mod peak;
mod plateau;
mod refine;
mod scale;
mod selection;
mod spacing;
mod spread;
mod window;

pub use cells::Cells;
pub use filter::Filter;
pub use frames::{Channels, Color, Frames};
pub use job::{CornersJob, PeaksJob, ResponseJob};
pub use options::{CornerOptions, Gradient, PeakOptions, ResponseOptions};
pub use peak::{Candidate, Corner, Found, Peak, Score, WideCandidate};
pub use refine::RefineOptions;
pub use scale::Scaling;
pub use selection::Selection;

pub use crate::threshold::ScalarOrArray;
