//! `isokern sparsify`

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use isokern::ndarray::Array1;
use isokern::reduce::Number;
use isokern::valid::Valid;
use isokern::{AnyArray, AnyView, Conversion, ElementType};

use serde::Serialize;

use super::arguments::NumberOrFile;
use crate::Context;
use crate::files::{self, Output, Written, npz};

#[derive(clap::Args)]
pub struct Args {
    /// A 2-D array: .npy, CBF, PNG, TIFF or JPEG. A stack, or several files, give a row for each frame
    #[arg(value_name = "IN", required = true)]
    inputs: Vec<PathBuf>,
    /// The CSR matrix, for scipy.sparse.load_npz
    #[arg(short, long, value_name = "OUT.npz", value_parser = Output::parser(&["npz"]))]
    output: Output,
    /// Keep the cells above this value, or this array, in place of those that are not zero
    #[arg(long, value_name = "V|FILE", allow_hyphen_values = true)]
    above: Option<NumberOrFile>,
    /// Keep no cell below this [default: what the file says]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<Number>,
    /// Keep no cell above this [default: what the file says]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    max_valid: Option<Number>,
    /// Write a larger file, faster
    #[arg(long)]
    uncompressed: bool,
}

/// One file's part of the matrix.
struct Part {
    matrix: npz::Matrix,
    frame: Vec<usize>,
    valid: Valid,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let above = args
        .above
        .as_ref()
        .map(|above| above.read(&device))
        .transpose()?;
    let above = above.as_ref().map(NumberOrFile::any);
    let sparsify = |path: &Path| {
        let files::Loaded { array, header, .. } = files::read(&device, path)?;
        let valid = header.valid().with_range(args.min_valid, args.max_valid);
        let mut dense = array.any();
        let frame = dense.shape()[dense.shape().len().saturating_sub(2)..].to_vec();
        if args.inputs.len() > 1 && dense.shape().len() == 2 {
            dense = dense.insert_axis(0);
        }
        let made = device.sparsify_any(dense.into(), above.as_ref(), valid, None);
        let made = made.with_context(|| files::name(path))?;
        let matrix = npz::Matrix {
            shape: made.shape,
            row_pointers: made.row_pointers.into_array()?,
            columns: made.columns.into_array()?,
            values: made.values.into_array()?,
            boolean: false,
        };
        Ok(Part {
            matrix,
            frame,
            valid,
        })
    };
    let parts = context.map_files(&args.inputs, sparsify)?;
    let Part { matrix, valid, .. } = stacked(&args.inputs, parts)?;
    let (shape, entries) = ([matrix.shape.0, matrix.shape.1], matrix.values.shape()[0]);
    let element = npz::write(&args.output, matrix, !args.uncompressed)?;
    context.print(&Summary {
        file: Written::new(&args.output, &shape, element),
        entries,
        min_valid: valid.min,
        max_valid: valid.max,
        no_data: valid.no_data,
    })
}

/// The first part, with the rows of all of them.
fn stacked(paths: &[PathBuf], mut parts: Vec<Part>) -> Result<Part> {
    if parts.len() == 1 {
        return Ok(parts.remove(0));
    }
    let describe =
        |part: &Part| format!("{} of shape {:?}", part.matrix.values.element(), part.frame);
    let mut pointers = vec![0i64];
    for (path, part) in paths.iter().zip(&parts) {
        let (own, first) = (describe(part), describe(&parts[0]));
        ensure!(
            own == first,
            "{} holds {own}, but the first file holds {first}",
            files::name(path)
        );
        let earlier = pointers[pointers.len() - 1];
        let ends = joined([&part.matrix.row_pointers], ElementType::I64)?;
        pointers.extend(
            ends.view()
                .typed::<i64>()?
                .iter()
                .skip(1)
                .map(|end| earlier + end),
        );
    }
    let (rows, width) = (pointers.len() - 1, parts[0].matrix.shape.1);
    let fits_i32 = i32::try_from(pointers[rows].max(width as i64)).is_ok();
    let index = if fits_i32 {
        ElementType::I32
    } else {
        ElementType::I64
    };
    let matrices = || parts.iter().map(|part| &part.matrix);
    let matrix = npz::Matrix {
        shape: (rows, width),
        row_pointers: joined([&Array1::from(pointers).into()], index)?,
        columns: joined(matrices().map(|matrix| &matrix.columns), index)?,
        values: joined(
            matrices().map(|matrix| &matrix.values),
            parts[0].matrix.values.element(),
        )?,
        boolean: false,
    };
    Ok(Part {
        matrix,
        ..parts.swap_remove(0)
    })
}

/// 1-D arrays one after another, as one of `element`.
fn joined<'a>(
    arrays: impl IntoIterator<Item = &'a AnyArray, IntoIter: Clone>,
    element: ElementType,
) -> Result<AnyArray> {
    let (cpu, arrays) = (isokern::cpu(), arrays.into_iter());
    let mut all = cpu.zeros_any(
        element,
        &[arrays.clone().map(|array| array.shape()[0]).sum()],
    )?;
    let mut start = 0;
    for array in arrays {
        let converted = cpu.convert(array.into(), element, Conversion::Exact)?;
        let from: AnyView<'_> = converted.view().expect("it is on the host");
        let to = all
            .view_mut()
            .expect("it is on the host")
            .slice_axis(0, start..start + from.len());
        to.into_bytes().assign(&from.bytes()?);
        start += from.len();
    }
    Ok(all.into_array()?)
}

#[derive(Serialize)]
struct Summary {
    #[serde(flatten)]
    file: Written,
    entries: usize,
    min_valid: Option<Number>,
    max_valid: Option<Number>,
    no_data: Option<Number>,
}

impl Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}, {} entries", self.file, self.entries)?;
        let limits = [
            ("below", self.min_valid),
            ("above", self.max_valid),
            ("equal to", self.no_data),
        ];
        for (relation, limit) in limits {
            limit.map_or(Ok(()), |limit| write!(out, ", none {relation} {limit}"))?;
        }
        Ok(())
    }
}
