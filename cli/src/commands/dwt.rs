//! `isokern dwt`

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Context;
use crate::files::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// An array: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The coefficients, or the image: .npy, .tif or .png
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// The wavelet
    #[arg(long, value_name = "NAME", value_parser = ["cdf53", "cdf97", "haar"])]
    wavelet: String,
    /// The number of levels
    #[arg(long, value_name = "N")]
    levels: u32,
    /// The first sample's coordinates
    #[arg(long, value_name = "X,Y")]
    origin: Option<String>,
    /// Rebuild the image from coefficients
    #[arg(long)]
    inverse: bool,
    /// Write a picture of the bands
    #[arg(long, value_name = "OUT.png", value_parser = Output::parser(&["png"]))]
    preview: Option<Output>,
}

pub fn run(_args: Args, _context: &Context) -> Result<()> {
    bail!("this build has no `dwt` command")
}
