//! `isokern sparsify`

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::csr::Keep;
use isokern::ndarray::{Array1, ArrayD};
use isokern::reduce::{Number, Numeric};
use isokern::{Device, with_array};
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
    let matrix = with_array!(&dense, dense => sparsify(&device, dense, args.above))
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
    dense: &ArrayD<T>,
    above: Option<Number>,
) -> Result<npz::Matrix> {
    let keep = above
        .map(threshold)
        .transpose()?
        .map_or(Keep::NonZero, Keep::Above);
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

/// An integer is above 2.5 exactly if it is above 2, so integer arrays take any number too.
fn threshold<T: Numeric>(above: Number) -> Result<T> {
    let above = match above {
        Number::F64(real) if !T::TYPE.is_float() => Number::F64(real.floor()),
        exact => exact,
    };
    above.to_element().context("--above")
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
