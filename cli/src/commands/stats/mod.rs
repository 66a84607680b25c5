//! `isokern stats`

mod groups;
mod histogram;
mod whole;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use isokern::reduce::{Number, StatsOptions};

use crate::Context;
use crate::files::{self, ARRAY, Loaded, Output};
use groups::Figure;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("groups").args(["axis", "labels"]))]
#[command(group = clap::ArgGroup::new("counts").args(["histogram", "bins"]).multiple(true).conflicts_with("groups"))]
pub struct Args {
    /// An array: .npy, CBF, PNG, TIFF or JPEG
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Count only the elements where this array is not zero
    #[arg(long, value_name = "FILE")]
    include: Option<PathBuf>,
    /// Leave out values below this [default: what the file declares; -inf keeps all]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<Number>,
    /// Leave out values above this [default: what the file declares; inf keeps all]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    max_valid: Option<Number>,
    /// Also give the exact quantiles at these fractions from 0 to 1, such as 0.01,0.5,0.99
    #[arg(
        long,
        value_name = "Q,...",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    #[arg(conflicts_with_all = ["labels", "statistic"])]
    quantiles: Vec<f64>,
    /// Also give the count of each value, and the mode, of 8- or 16-bit integers
    #[arg(long)]
    histogram: bool,
    /// Also give a histogram of this many equal bins
    #[arg(long, value_name = "N")]
    bins: Option<usize>,
    /// The range of the bins [default: the extrema]
    #[arg(long, value_name = "LOW,HIGH", value_parser = histogram::parse_range, allow_hyphen_values = true)]
    #[arg(requires = "bins")]
    range: Option<[f64; 2]>,
    /// Write a statistic, or the quantiles, of each lane along these axes
    #[arg(
        long,
        value_name = "AXIS,...",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    #[arg(requires = "output")]
    axis: Vec<isize>,
    /// Give the statistics of each label in this array of integers; a negative one is left out
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The file for the result of --axis or --labels
    #[arg(short, long, value_name = "FILE", value_parser = Output::parser(ARRAY), requires = "groups")]
    output: Option<Output>,
    /// What to write to the output [default: mean]
    #[arg(long, value_name = "NAME", requires = "output")]
    statistic: Option<Figure>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let Loaded { array, header, .. } = files::read(&device, &args.file)?;
    let valid = header.valid().with_range(args.min_valid, args.max_valid);
    let include = files::read_mask(&device, args.include.as_deref())?;
    let mut options = StatsOptions::from(valid);
    if let Some(mask) = &include {
        options = options.include(mask);
    }
    let (input, name) = (array.source(), || files::name(&args.file));
    let figure = args.statistic.unwrap_or(Figure::Mean);
    if let Some(path) = &args.labels {
        let labels = files::read(&device, path)?.array;
        let labels = device
            .labels_any(labels.source())
            .with_context(|| files::name(path))?;
        let stats = device
            .stats_by_label_any(input, &labels, &options)
            .with_context(name)?;
        return match &args.output {
            Some(output) => context.print(&output.write_array(&groups::pick(stats, figure)?)?),
            None => context.print(&groups::Table::new(stats)?),
        };
    }
    if let Some(output) = &args.output {
        let found = groups::along(
            &device,
            input,
            &args.axis,
            figure,
            &args.quantiles,
            &options,
        );
        return context.print(&output.write_array(&found.with_context(name)?)?);
    }
    let report = whole::Report::new(&device, input.clone(), &options, &args.quantiles);
    let mut report = report.with_context(name)?;
    if args.histogram || args.bins.is_some() {
        let counts = histogram::Counts::new(&device, input, args.bins, args.range, &options);
        report.counts = Some(counts.with_context(name)?);
    }
    context.print(&report)
}
