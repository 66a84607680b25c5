//! `isokern densify`

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::csr::{Csr, DensifyOptions};
use isokern::ndarray::ArrayD;
use isokern::reduce::{Number, Numeric};
use isokern::{AnyArray, Device, with_array};

use crate::Context;
use crate::files::npz::{self, Indices};
use crate::files::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// A CSR matrix from scipy.sparse.save_npz
    #[arg(value_name = "IN.npz")]
    input: PathBuf,
    /// The dense array: .npy, .tif or .png
    #[arg(short, long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    output: Output,
    /// The value of cells that have no entry
    #[arg(
        long,
        value_name = "V",
        default_value = "0",
        allow_hyphen_values = true
    )]
    fill: Number,
    /// Expand only these rows, counted from 0; END is left out
    #[arg(long, value_name = "START:END", value_parser = parse_rows)]
    rows: Option<Range<usize>>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let npz::Matrix {
        shape,
        indices,
        values,
    } = npz::read(&args.input)?;
    let dense = with_array!(values, values => densify(&device, shape, indices, values, &args))
        .with_context(|| files::name(&args.input))?;
    context.print(&args.output.write_array(&dense)?)
}

fn densify<T: Numeric>(
    device: &Device,
    shape: (usize, usize),
    indices: Indices,
    values: ArrayD<T>,
    args: &Args,
) -> Result<AnyArray> {
    let mut options = DensifyOptions::default().fill(args.fill.to_element().context("--fill")?);
    options.rows = args.rows.clone();
    let (values, _) = values.into_raw_vec_and_offset();
    let dense = match indices {
        Indices::Narrow(pointers, columns) => {
            device.densify(&Csr::new(shape, pointers, columns, values)?, &options)
        }
        Indices::Wide(pointers, columns) => {
            device.densify(&Csr::new(shape, pointers, columns, values)?, &options)
        }
    };
    Ok(dense?.into_array()?.into())
}

fn parse_rows(text: &str) -> Result<Range<usize>> {
    let (start, end) = text
        .split_once(':')
        .context("expected START:END, such as 100:200")?;
    Ok(start.parse()?..end.parse()?)
}
