//! `isokern stack`

use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::Context;
use crate::files::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// The frames
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write the sum of the frames
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    sum: Option<Output>,
    /// Write the maximum of the frames
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    max: Option<Output>,
    /// Write each frame's statistics
    #[arg(long, value_name = "OUT.csv", value_parser = Output::parser(&["csv"]))]
    table: Option<Output>,
    /// Leave out values below this
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<f64>,
}

pub fn run(_args: Args, _context: &Context) -> Result<()> {
    bail!("this build has no `stack` command")
}
