//! `isokern corners`

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Context;
use crate::files::Output;

#[derive(clap::Args)]
pub struct Args {
    /// An image: PNG, TIFF, JPEG, .npy or CBF
    #[arg(value_name = "IMAGE")]
    image: PathBuf,
    /// Keep the strongest N
    #[arg(long, value_name = "N")]
    max: Option<usize>,
    /// The weakest response kept, as a fraction of the strongest
    #[arg(long, value_name = "Q", default_value_t = 0.01)]
    quality: f64,
    /// The least distance between corners, in pixels
    #[arg(long, value_name = "D", default_value_t = 10.0)]
    min_distance: f64,
    /// The side of the window that gradients are summed over
    #[arg(long, value_name = "B", default_value_t = 3)]
    block: usize,
    /// The size of the gradient filter
    #[arg(long, value_name = "G", default_value = "3")]
    gradient: String,
    /// Use the Harris response
    #[arg(long)]
    harris: bool,
    /// Look only where this array is not zero
    #[arg(long, value_name = "FILE")]
    mask: Option<PathBuf>,
    /// Write the image with the corners marked
    #[arg(long, value_name = "OUT.png", value_parser = Output::parser(&["png"]))]
    draw: Option<Output>,
}

pub fn run(_args: Args, _context: &Context) -> Result<()> {
    bail!("this build has no `corners` command")
}
