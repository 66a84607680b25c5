//! `isokern decode`

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Context;
use crate::files::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// A CBF file
    #[arg(value_name = "IN.cbf")]
    input: PathBuf,
    /// The pixels: .npy, .tif or .png
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// Which of the file's arrays, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    array: usize,
}

pub fn run(_args: Args, _context: &Context) -> Result<()> {
    bail!("this build has no `decode` command")
}
