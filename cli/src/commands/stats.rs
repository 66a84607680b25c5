//! `isokern stats`

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use bytemuck::cast_slice;
use isokern::ndarray::{ArrayD, ArrayRefD, Dimension};
use isokern::reduce::{Number, Numeric, StatsOptions, mode_of};
use isokern::{Device, with_element};
use serde::Serialize;

use crate::Context;
use crate::convert::row_major;
use crate::files::{self, Loaded};

#[derive(clap::Args)]
pub struct Args {
    /// An array: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Count only the elements where this array is not zero
    #[arg(long, value_name = "FILE")]
    include: Option<PathBuf>,
    /// Leave out values below this [default: 0 for Pilatus and Eiger frames; -inf keeps all]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<Number>,
    /// Leave out values above this
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    max_valid: Option<Number>,
    /// Also give the count of each value, and the mode, of 8- or 16-bit integers
    #[arg(long)]
    histogram: bool,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let Loaded { array, header } = files::read(&device, &args.file)?;
    let include = files::read_mask(&device, args.include.as_deref())?;
    let mut options = StatsOptions::default();
    options.min_valid = args.min_valid.or(header.min_valid().map(Number::from));
    options.max_valid = args.max_valid;
    if let Some(mask) = &include {
        options = options.include(mask);
    }
    let report = with_element!(array.element(), T => {
        let array = &array.view::<T>();
        report(&device, array, &options).and_then(|mut report| {
            if args.histogram {
                report.distribution = Some(distribution(&device, array, include.as_ref(), &options)?);
            }
            Ok(report)
        })
    });
    context.print(&report.with_context(|| files::name(&args.file))?)
}

/// What has no value, because nothing counts or no limit was set, is `null`.
#[derive(Serialize)]
struct Report {
    shape: Vec<usize>,
    dtype: &'static str,
    min_valid: Option<Number>,
    max_valid: Option<Number>,
    count: u64,
    sum: Number,
    mean: Option<Number>,
    std: Option<Number>,
    min: Option<Number>,
    max: Option<Number>,
    argmin: Option<Vec<usize>>,
    argmax: Option<Vec<usize>>,
    #[serde(flatten)]
    distribution: Option<Distribution>,
}

#[derive(Serialize)]
struct Distribution {
    mode: Option<Bin>,
    /// The values that occur, from the least.
    histogram: Vec<Bin>,
}

#[derive(Serialize)]
struct Bin {
    value: i64,
    count: u64,
}

fn report<T: Numeric>(
    device: &Device,
    array: &ArrayRefD<T>,
    options: &StatsOptions<'_>,
) -> Result<Report> {
    let stats = device.stats(array, options)?;
    let extrema = stats.extrema.as_ref();
    Ok(Report {
        shape: array.shape().to_vec(),
        dtype: T::TYPE.name(),
        min_valid: options.min_valid,
        max_valid: options.max_valid,
        count: stats.count,
        sum: stats.sum.into(),
        mean: extrema.map(|_| stats.mean.into()),
        std: extrema.map(|_| stats.std.into()),
        min: extrema.map(|extrema| extrema.min.into()),
        max: extrema.map(|extrema| extrema.max.into()),
        argmin: extrema.map(|extrema| extrema.argmin.slice().to_vec()),
        argmax: extrema.map(|extrema| extrema.argmax.slice().to_vec()),
        distribution: None,
    })
}

/// The histogram of the elements that the statistics count, binned from the type's least value.
fn distribution<T: Numeric>(
    device: &Device,
    array: &ArrayRefD<T>,
    include: Option<&ArrayD<u8>>,
    options: &StatsOptions<'_>,
) -> Result<Distribution> {
    ensure!(
        !T::TYPE.is_float() && size_of::<T>() <= 2,
        "--histogram needs 8- or 16-bit integers, but the elements are {}",
        T::TYPE
    );
    let mut elements = row_major(array)?;
    if let Some(mask) = include {
        let flags = row_major(mask)?;
        let included = elements.iter().zip(&*flags).filter(|&(_, &flag)| flag != 0);
        elements = included.map(|(&element, _)| element).collect();
    }
    let mut counts = match size_of::<T>() {
        1 => device.histogram(cast_slice::<T, u8>(&elements))?,
        _ => device.histogram(cast_slice::<T, u16>(&elements))?,
    };
    // Read as unsigned, the negative values came last.
    let least = i64::from_number(T::LIMITS[0].into());
    counts.rotate_right(least.unsigned_abs() as usize);
    let valid = options.valid_range::<T>()?;
    for (value, count) in (least..).zip(&mut counts) {
        let value = T::from_number(value.into());
        *count *= u64::from(valid.as_ref().is_some_and(|valid| valid.contains(&value)));
    }
    let bin = |(index, count)| Bin {
        value: least + index as i64,
        count,
    };
    let occurring = counts
        .iter()
        .copied()
        .enumerate()
        .filter(|&(_, count)| count > 0);
    Ok(Distribution {
        mode: mode_of(&counts).map(bin),
        histogram: occurring.map(bin).collect(),
    })
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let low = self.min_valid.unwrap_or(f64::NEG_INFINITY.into());
        let high = self.max_valid.unwrap_or(f64::INFINITY.into());
        writeln!(out, "array        {:?} {}", self.shape, self.dtype)?;
        writeln!(out, "valid range  {low} to {high}")?;
        write!(
            out,
            "count        {}\nsum          {}",
            self.count, self.sum
        )?;
        let figures = [
            ("mean", self.mean, &None),
            ("std", self.std, &None),
            ("min", self.min, &self.argmin),
            ("max", self.max, &self.argmax),
        ];
        for (name, value, index) in figures {
            match (value, index) {
                (Some(value), Some(index)) => write!(out, "\n{name:13}{value} at {index:?}")?,
                (Some(value), None) => write!(out, "\n{name:13}{value}")?,
                (None, _) => write!(out, "\n{name:13}none")?,
            }
        }
        if let Some(Distribution {
            mode: Some(mode),
            histogram,
        }) = &self.distribution
        {
            write!(
                out,
                "\nmode         {} (count {})\n\n value  count",
                mode.value, mode.count
            )?;
            for Bin { value, count } in histogram {
                write!(out, "\n{value:6}  {count}")?;
            }
        }
        Ok(())
    }
}
