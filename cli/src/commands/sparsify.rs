//! `isokern sparsify`

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::csr::Keep;
use isokern::ndarray::{Array1, ArrayRefD};
use isokern::reduce::{Number, Numeric};
use isokern::{Device, with_element};
use serde::Serialize;

use crate::Context;
use crate::files::npz::{self, Indices};
use crate::files::{self, Output, Written};

#[derive(clap::Args)]
pub struct Args {
    /// A 2-D array: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The CSR matrix, for scipy.sparse.load_npz
    #[arg(short, long, value_name = "OUT.npz", value_parser = Output::parser(&["npz"]))]
    output: Output,
    /// Keep the cells above this value, in place of those that are not zero
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    above: Option<Number>,
    /// Write a larger file, faster
    #[arg(long)]
    uncompressed: bool,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let dense = files::read(&device, &args.input)?.array;
    let matrix =
        with_element!(dense.element(), T => sparsify(&device, &dense.view::<T>(), args.above))
            .with_context(|| files::name(&args.input))?;
    let (shape, entries) = (dense.shape(), matrix.values.shape()[0]);
    let element = npz::write(&args.output, matrix, !args.uncompressed)?;
    context.print(&Summary {
        file: Written::new(&args.output, shape, element),
        entries,
    })
}

fn sparsify<T: Numeric>(
    device: &Device,
    dense: &ArrayRefD<T>,
    above: Option<Number>,
) -> Result<npz::Matrix> {
    let keep = match above {
        Some(above) => Keep::Above(above.to_threshold().context("--above")?),
        None => Keep::NonZero,
    };
    let (indices, values) = if i32::try_from(dense.len()).is_ok() {
        let (pointers, columns, values) = device.sparsify(dense, keep)?.into_vecs()?;
        (Indices::Narrow(pointers, columns), values)
    } else {
        let (pointers, columns, values) = device.sparsify(dense, keep)?.into_vecs()?;
        (Indices::Wide(pointers, columns), values)
    };
    let shape = (dense.shape()[0], dense.shape()[1]);
    Ok(npz::Matrix {
        shape,
        indices,
        values: Array1::from(values).into(),
    })
}

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    file: Written,
    entries: usize,
}

impl Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, {} entries", self.file, self.entries)
    }
}
