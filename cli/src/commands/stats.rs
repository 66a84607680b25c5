//! `isokern stats`

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Context;

#[derive(clap::Args)]
pub struct Args {
    /// An array: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Count only the elements where this array is not zero
    #[arg(long, value_name = "FILE")]
    include: Option<PathBuf>,
    /// Leave out values below this
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<f64>,
    /// Leave out values above this
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    max_valid: Option<f64>,
}

pub fn run(_args: Args, _context: &Context) -> Result<()> {
    bail!("this build has no `stats` command")
}
