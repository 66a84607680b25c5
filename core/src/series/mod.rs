//! A series of frames: each frame's statistics, and each pixel's projections along the series.
//!
//! An [`Accumulator`] takes [`Frame`]s, as pixels or still compressed, and keeps its
//! [`Projections`] on the device until they are asked for. A [`Collector`] decodes frames into one
//! array instead. Neither knows where frames come from: `isokern::series` adds files and threads.
//!
//! ```
//! # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
//! use isokern_core::series::{Accumulator, AccumulatorOptions, Frame, Projection};
//! use isokern_core::{ElementType, ndarray::array};
//!
//! let mut series = Accumulator::new(&device, AccumulatorOptions::default())?;
//! let frames = [[1, 1], [5, 0xff]];
//! let frames = frames.each_ref().map(|bytes| Frame::byte_offset(bytes, ElementType::I32, &[2]));
//! assert_eq!(series.add(&frames).remove(1)?.sum, 9.into());
//! assert_eq!(series.read(Projection::Sum)?, array![6i64, 6].into());
//! # Ok::<(), isokern_core::Error>(())
//! ```
//!
//! # What counts
//!
//! The first good frame sets the element type, the shape and the default [`Valid`](crate::valid::Valid)
//! values. A frame that is bad or differs from it leaves no trace. A value counts if it is valid,
//! is not NaN, and belongs to a pixel that the mask includes. A frame's statistics are the
//! [`stats`](crate::Device::stats) of its values that count.
//!
//! # Projections
//!
//! | [`Projection`] | Of a pixel's values that count | With none |
//! | --- | --- | --- |
//! | `Sum` | Exact, as `i64` or `u64`. Floats add as `f64` from 0, in the frames' order | 0 |
//! | `Max` | The greatest, with those below the valid range too, so that a gap keeps its marker | NaN, or the type's highest if that is above the valid range, or else its lowest |
//! | `Count` | Their number n, as `u64` | 0 |
//! | `Min` | The least | The type's highest, or NaN |
//! | `Mean`, `Std` | As below, in `f64` | NaN |
//!
//! Of −0 and +0, an extremum is the one that came first.
//!
//! For integers, the sum S and the sum of squares Q are exact. The mean is S / n and the standard
//! deviation is √(nQ − S²) / n, where each integer is first rounded to the nearest `f64`.
//!
//! For floats, a pixel keeps its first value c, and sums D and Q of d and d², where d = sx − sc. The
//! scale s keeps the squares of any `f64` in range. It starts at 2⁶⁰⁰, and is 1 from the first value
//! of magnitude 2⁻³⁰⁰ or more, and 2⁻⁶⁰⁰ from the first of 2³⁰⁰ or more. At each such step, before
//! the value is added, D is multiplied by 2⁻⁶⁰⁰ once and Q twice. The mean is (sc + D / n) / s, and
//! the standard deviation is √(max(Q − D² / n, 0) / n) / s. After an infinite value, the mean is that
//! infinity, or NaN after both, and the standard deviation is NaN.
//!
//! [`Projections::merge`] of integer series gives exactly the projections of the joined series. For
//! floats it agrees with them to rounding.
//!
//! # What a backend implements
//!
//! | Method | Job | Without it |
//! | --- | --- | --- |
//! | [`accumulate`](crate::Backend::accumulate) | Adds decoded frames to the totals of a [`Layout`] | Core downloads each frame, and keeps the totals on the host |
//! | [`accumulate_fused`](crate::Backend::accumulate_fused) | Decodes, measures and adds integer frames in one pass | Core decodes, then calls `reduce` and `accumulate` |
//! | [`copy_frame`](crate::Backend::copy_frame) | Moves a frame out of a resident batch, or into one | The frame goes through the host |

mod accumulator;
mod adder;
mod cancel;
mod collector;
mod frame;
mod job;
mod layout;
mod merge;
mod on_host;
mod projections;
mod saved;

pub use accumulator::{Accumulator, AccumulatorOptions, FrameStats};
pub use cancel::Cancel;
pub use collector::Collector;
pub use frame::Frame;
pub use job::{AccumulateJob, CopyJob, FusedFrame, FusedJob};
pub use layout::{Layout, Limits};
pub use projections::{Projection, Projections};
