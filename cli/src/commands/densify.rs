//! `isokern densify`

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::csr::AnyCsr;

use super::arguments::{NumberOrFile, parse_shape};
use crate::Context;
use crate::files::{self, Output, npz};

#[derive(clap::Args)]
pub struct Args {
    /// A CSR matrix from scipy.sparse.save_npz
    #[arg(value_name = "IN.npz")]
    input: PathBuf,
    /// The dense array: .npy, .tif or .png
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// The value of cells that have no entry, or an array of the matrix's shape or of a frame's
    #[arg(long, value_name = "V|FILE", allow_hyphen_values = true)]
    fill: Option<NumberOrFile>,
    /// Make each row a frame of this shape
    #[arg(long, value_name = "HEIGHTxWIDTH", value_parser = parse_shape)]
    frame: Option<(usize, usize)>,
    /// Expand only these rows, counted from 0; END is left out
    #[arg(long, value_name = "START:END", value_parser = parse_rows)]
    rows: Option<Range<usize>>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let file = npz::read(&args.input)?;
    let fill = args.fill.map(|fill| fill.read(&device)).transpose()?;
    let [row_pointers, columns, values] =
        [&file.row_pointers, &file.columns, &file.values].map(Into::into);
    let matrix = AnyCsr::new(file.shape, row_pointers, columns, values).boolean(file.boolean);
    let mut dense = device
        .densify_any(
            &matrix,
            fill.as_ref().map(|fill| fill.any()).as_ref(),
            args.rows,
            None,
        )
        .with_context(|| files::name(&args.input))?
        .expect("a call with no output makes one");
    if let Some((height, width)) = args.frame {
        let frames = dense.shape()[0];
        dense = dense
            .into_shape(&[frames, height, width])
            .context("--frame")?;
    }
    context.print(&args.output.write_array(&dense.into_array()?)?)
}

fn parse_rows(text: &str) -> Result<Range<usize>> {
    let (start, end) = text
        .split_once(':')
        .context("expected START:END, such as 100:200")?;
    Ok(start.parse()?..end.parse()?)
}
