//! A series of frames, from files, arrays or compressed chunks.
//!
//! A [`Stack`] gives each frame's statistics and each pixel's sum, maximum and moments, and
//! [`read_frames`] loads frames into one array. `isokern_core::series` defines the results to the
//! bit. Three stages work at once, each on its own batch of frames:
//!
//! | Stage | File | Threads |
//! | --- | --- | --- |
//! | Take the sources in order, and read their files | `queue`, `source` | Its own, so that a slow disk never blocks a computation |
//! | Unpack and parse the files, and check their MD5s together | `check` | The device's |
//! | Decode, measure and add the frames | `stack`, or core's [`Collector`] | The device's |
//!
//! A [`Loader`] runs the first two. No stage waits to fill a batch, so a source may be live.

#[cfg(feature = "cbf")]
mod check;
#[cfg(feature = "cbf")]
mod loader;
#[cfg(feature = "cbf")]
mod queue;
#[cfg(feature = "cbf")]
mod source;
#[cfg(feature = "cbf")]
mod stack;

pub use isokern_core::series::{
    Accumulator, AccumulatorOptions, Cancel, Collector, Frame, FrameStats, Projection, Projections,
};
#[cfg(feature = "cbf")]
pub use {
    loader::{Loader, read_frames},
    source::FrameSource,
    stack::{Stack, StackOptions},
};
