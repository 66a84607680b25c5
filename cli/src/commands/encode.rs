//! `isokern encode`

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Context;
use crate::files::Output;

#[derive(clap::Args)]
pub struct Args {
    /// An array: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The CBF file
    #[arg(short, long, value_name = "OUT.cbf", value_parser = Output::parser(&["cbf"]))]
    output: Output,
}

pub fn run(_args: Args, _context: &Context) -> Result<()> {
    bail!("this build has no `encode` command")
}
