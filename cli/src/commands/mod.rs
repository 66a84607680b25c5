//! The commands. Each is a file with its `Args` and its `run`, and they share `arguments` and `gaps`.

mod arguments;
mod gaps;

mod check;
mod corners;
mod decode;
mod denoise;
mod densify;
mod devices;
mod dwt;
mod encode;
mod sparsify;
mod stack;
mod stats;

use anyhow::Result;

use crate::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the devices and their limits, or say why there is no GPU
    Devices,
    /// Hold a device to the reference backend, bit for bit
    Check(check::Args),
    /// Count, sum, mean, standard deviation and extrema of an array
    Stats(stats::Args),
    /// Extract the pixels of a CBF file
    Decode(decode::Args),
    /// Write an integer array as a CBF file
    Encode(encode::Args),
    /// Sum, maximum and per-frame statistics of a series of frames
    Stack(stack::Args),
    /// Expand a SciPy CSR file to a dense array
    Densify(densify::Args),
    /// Write an array, or a series of frames, as a SciPy CSR file
    Sparsify(sparsify::Args),
    /// Find the strongest corners of images
    Corners(corners::Args),
    /// Find the local maxima of a frame above a threshold
    Peaks(corners::peaks::Args),
    /// Forward or inverse wavelet transform: JPEG 2000's, or one of PyWavelets'
    Dwt(dwt::Args),
    /// Remove noise from a picture or a volume, with wavelets
    Denoise(denoise::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Devices => devices::run(context),
            Self::Check(args) => check::run(args, context),
            Self::Stats(args) => stats::run(args, context),
            Self::Decode(args) => decode::run(args, context),
            Self::Encode(args) => encode::run(args, context),
            Self::Stack(args) => stack::run(args, context),
            Self::Densify(args) => densify::run(args, context),
            Self::Sparsify(args) => sparsify::run(args, context),
            Self::Corners(args) => corners::run(args, context),
            Self::Peaks(args) => corners::peaks::run(args, context),
            Self::Dwt(args) => dwt::run(args, context),
            Self::Denoise(args) => denoise::run(args, context),
        }
    }
}
