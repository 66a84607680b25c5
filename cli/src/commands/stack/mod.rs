//! `isokern stack`

mod inputs;
mod report;

use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use indicatif::ProgressBar;
use isokern::AnyArray;
use isokern::reduce::Number;
use isokern::series::{Projection, Stack, StackOptions};

use crate::Context;
use crate::files::{self, Output, Written};
use inputs::Inputs;
use report::Report;

#[derive(clap::Args)]
pub struct Args {
    /// The frames, of one shape and type: CBF, .npy, TIFF, PNG or JPEG. A folder stands for its
    /// frames in the order of their names, and - for a list on standard input
    #[arg(value_name = "FILE", required_unless_present = "list")]
    files: Vec<PathBuf>,
    /// Also take the files that this lists, one on each line, as they arrive; - is standard input
    #[arg(long, value_name = "LIST", visible_alias = "files-from")]
    list: Option<PathBuf>,
    /// Write each pixel's sum of valid values, in 64 bits
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    sum: Option<Output>,
    /// Write each pixel's maximum
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    max: Option<Output>,
    /// Write each pixel's number of valid values
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    count: Option<Output>,
    /// Write each pixel's least valid value
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    min: Option<Output>,
    /// Write each pixel's mean
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    mean: Option<Output>,
    /// Write each pixel's population standard deviation
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    std: Option<Output>,
    /// Write each frame's statistics. With no output file, each is printed as it is ready
    #[arg(long, value_name = "OUT.csv", value_parser = Output::parser(&["csv"]))]
    table: Option<Output>,
    /// Count only the pixels where this array is not zero
    #[arg(long, value_name = "MASK")]
    include: Option<PathBuf>,
    /// Leave out values below this [default: the gaps of a Pilatus or an Eiger]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<Number>,
    /// Leave out values above this [default: the gaps of an unsigned Eiger]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    max_valid: Option<Number>,
    /// Do not check the MD5s
    #[arg(long)]
    no_md5: bool,
}

impl Args {
    fn projections(&self) -> [(Projection, Option<&Output>); 6] {
        [
            (Projection::Sum, self.sum.as_ref()),
            (Projection::Max, self.max.as_ref()),
            (Projection::Count, self.count.as_ref()),
            (Projection::Min, self.min.as_ref()),
            (Projection::Mean, self.mean.as_ref()),
            (Projection::Std, self.std.as_ref()),
        ]
    }
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let (device, projections) = (context.device()?, args.projections());
    let is_wanted = projections.map(|(_, output)| output.is_some());
    let mut options = StackOptions::default()
        .check_md5(!args.no_md5)
        .projections(is_wanted.contains(&true))
        .moments(is_wanted[2..].contains(&true));
    (options.min_valid, options.max_valid) = (args.min_valid, args.max_valid);
    let mut stack = Stack::new(&device, &options)?;
    if let Some(mask) = files::read_mask(&device, args.include.as_deref())? {
        stack.include(&AnyArray::from(mask))?;
    }

    let outputs: Vec<_> = projections
        .iter()
        .filter_map(|(_, output)| *output)
        .chain(&args.table)
        .collect();
    let inputs = Inputs::new(&args.files, args.list.as_deref(), &outputs)?;
    let prints_rows = outputs.is_empty() && !context.json;
    let bar = match inputs.count() {
        _ if prints_rows => ProgressBar::hidden(),
        Some(count) => context.progress(count),
        None => ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear),
    };
    let (sources, paths) = inputs.into_sources(&stack.device());
    let (mut report, mut first, mut bad_list) = (Report::new(prints_rows), None, None);
    stack.add_sources(sources, |_, frame| {
        let path = match paths.recv().expect("a path comes before its frame") {
            Ok(path) => path,
            Err(error) => {
                bad_list = Some(error);
                return ControlFlow::Break(());
            }
        };
        if frame.is_ok() {
            first.get_or_insert_with(|| path.clone());
        }
        bar.inc(1);
        report.frames_per_second = bar.position() as f64 / bar.elapsed().as_secs_f64();
        bar.set_message(format!("{:.1} frames/s", report.frames_per_second));
        match report.record(
            &path,
            frame.map_err(|error| inputs::named(&path, error)),
            &bar,
        ) {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    });
    drop(bar);
    bad_list.map_or(Ok(()), Err)?;
    stack.check_mask()?;
    let first = first.context("no frame could be read")?;
    report.set_valid(stack.valid());

    // An output that fails must not cost the others, which may have taken minutes.
    let table =
        (args.table.as_ref()).map(|table| table.write_with(&mut |file| report.write_table(file)));
    let write = |which, output: &Output| -> Result<Written> {
        let array = stack.read(which)?;
        match which {
            // The maximum keeps the markers of gaps, so its file must say what they are.
            Projection::Max => output.write_frame(&array, &inputs::header(&device, &first)),
            _ => output.write_array(&array),
        }
    };
    let written =
        projections.map(|(which, output)| output.map(|output| write(which, output)).transpose());
    report.table_file = table
        .transpose()?
        .and(args.table.as_deref().map(files::name));
    let [sum, max, count, min, mean, std] = written;
    (report.sum, report.max, report.count) = (sum?, max?, count?);
    (report.min, report.mean, report.std) = (min?, mean?, std?);

    context.print(&report)?;
    let (left_out, all) = (report.left_out.len(), report.left_out.len() + report.frames);
    ensure!(left_out == 0, "left out {left_out} of {all} frames");
    Ok(())
}
