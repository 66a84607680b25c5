//! `isokern stack`

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use indicatif::ProgressBar;
use isokern::cbf::{FrameStats, Stack, StackOptions};
use isokern::reduce::Number;
use isokern::{AnyArray, Device};
use rayon::prelude::*;
use serde::Serialize;

use crate::Context;
use crate::files::{self, Output, Written};

/// The most frames that are read at once from files other than CBF, which bounds their memory.
const MOST_AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// The frames, of one shape and type: CBF, .npy, TIFF, PNG or JPEG
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Write each pixel's sum of valid values, in 64 bits
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    sum: Option<Output>,
    /// Write each pixel's maximum
    #[arg(long, value_name = "OUT", value_parser = Output::parser(files::ARRAY))]
    max: Option<Output>,
    /// Write each frame's statistics. With no output file, they are printed
    #[arg(long, value_name = "OUT.csv", value_parser = Output::parser(&["csv"]))]
    table: Option<Output>,
    /// Leave out values below this [default: 0 for a Pilatus or an Eiger]
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    min_valid: Option<Number>,
    /// Leave out values above this
    #[arg(long, value_name = "V", allow_hyphen_values = true)]
    max_valid: Option<Number>,
    /// Do not check the MD5s
    #[arg(long)]
    no_md5: bool,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let device = context.device()?;
    let mut options = StackOptions::default()
        .check_md5(!args.no_md5)
        .projections(args.sum.is_some() || args.max.is_some());
    (options.min_valid, options.max_valid) = (args.min_valid, args.max_valid);

    let bar = context.progress(args.files.len());
    let (stack, frames) = add_frames(&device, &options, &args.files, &bar)?;
    let mut report = Report {
        min_valid: stack.min_valid(),
        max_valid: args.max_valid,
        frames_per_second: frames_per_second(&bar),
        ..Report::default()
    };
    drop(bar);
    for (path, frame) in args.files.iter().zip(frames) {
        report.record(path, frame);
    }
    ensure!(report.frames > 0, "no frame could be read");

    // An output that fails must not cost the others, which may have taken minutes.
    let table = (args.table.as_ref())
        .map(|table| table.write_with(&mut |file| write_table(file, &report.table)));
    let max = args.max.map(|max| max.write_array(stack.max()?));
    let sum = args.sum.map(|sum| sum.write_array(stack.sum()?));
    report.table_file = table
        .transpose()?
        .and(args.table.as_deref().map(files::name));
    (report.sum, report.max) = (sum.transpose()?, max.transpose()?);

    context.print(&report)?;
    let (left_out, all) = (report.left_out.len(), args.files.len());
    ensure!(left_out == 0, "left out {left_out} of {all} frames");
    Ok(())
}

/// Adds the frames in order. Returns the stack, and each frame's statistics or error.
fn add_frames(
    device: &Device,
    options: &StackOptions,
    paths: &[PathBuf],
    bar: &ProgressBar,
) -> Result<(Stack, Vec<Result<FrameStats>>)> {
    let advance = || {
        bar.inc(1);
        bar.set_message(format!("{:.1} frames/s", frames_per_second(bar)));
    };
    let (mut stack, mut frames) = (Stack::new(device, options)?, Vec::new());
    for run in paths.chunk_by(|a, b| files::is_cbf(a) == files::is_cbf(b)) {
        if files::is_cbf(&run[0]) {
            let added = stack.add_files(run, |_, _| {
                advance();
                ControlFlow::Continue(())
            });
            for (path, frame) in run.iter().zip(added) {
                frames.push(frame.map_err(|error| files::in_file(path, error)));
            }
            continue;
        }
        for (path, frame) in read_frames(device, run) {
            // As among CBF files, the first good frame's detector gives the default range.
            if let Ok((_, Some(lowest))) = frame
                && options.min_valid.is_none()
                && frames.iter().all(Result::is_err)
            {
                stack = Stack::new(device, &options.min_valid(lowest))?;
            }
            let add = |(pixels, _)| stack.add_array(&pixels).with_context(|| files::name(path));
            frames.push(frame.and_then(add));
            advance();
        }
    }
    Ok((stack, frames))
}

/// A frame's pixels, and the lowest value that its detector measures.
type Frame = (AnyArray, Option<i64>);

/// Reads frames a few at a time, in parallel.
fn read_frames<'a>(
    device: &Device,
    paths: &'a [PathBuf],
) -> impl Iterator<Item = (&'a PathBuf, Result<Frame>)> {
    let read = move |path: &PathBuf| {
        let file = files::read(device, path)?;
        Ok((file.array.into_owned()?, file.header.min_valid()))
    };
    let batches = paths.chunks(rayon::current_num_threads().min(MOST_AT_ONCE));
    let frames = batches.flat_map(move |batch| batch.par_iter().map(read).collect::<Vec<_>>());
    paths.iter().zip(frames)
}

fn frames_per_second(bar: &ProgressBar) -> f64 {
    bar.position() as f64 / bar.elapsed().as_secs_f64()
}

#[derive(Default, Serialize)]
struct Report {
    /// How many frames were added.
    frames: usize,
    left_out: Vec<LeftOut>,
    min_valid: Option<Number>,
    max_valid: Option<Number>,
    frames_per_second: f64,
    sum: Option<Written>,
    max: Option<Written>,
    table_file: Option<String>,
    table: Vec<Row>,
}

#[derive(Serialize)]
struct LeftOut {
    file: String,
    error: String,
}

#[derive(Serialize)]
struct Row {
    file: String,
    count: u64,
    sum: Number,
    mean: f64,
    std: f64,
    min: Option<Number>,
    max: Option<Number>,
}

impl Report {
    fn record(&mut self, path: &Path, frame: Result<FrameStats>) {
        match frame {
            Ok(stats) => {
                self.frames += 1;
                self.table.push(Row::new(path, &stats));
            }
            Err(error) => {
                let (file, error) = (files::name(path), format!("{error:#}"));
                writeln!(io::stderr(), "left out {error}").ok();
                self.left_out.push(LeftOut { file, error });
            }
        }
    }
}

impl Row {
    fn new(path: &Path, stats: &FrameStats) -> Self {
        let name = files::name(path);
        // A spreadsheet would run such a name as a formula.
        let folder = if name.starts_with(['=', '+', '-', '@', '\t', '\r']) {
            "./"
        } else {
            ""
        };
        Self {
            file: format!("{folder}{name}"),
            count: stats.count,
            sum: stats.sum,
            mean: stats.mean,
            std: stats.std,
            min: stats.extrema.as_ref().map(|extrema| extrema.min),
            max: stats.extrema.as_ref().map(|extrema| extrema.max),
        }
    }
}

fn write_table(out: impl Write, rows: &[Row]) -> Result<()> {
    let mut table = csv::Writer::from_writer(out);
    rows.iter().try_for_each(|row| table.serialize(row))?;
    Ok(table.flush()?)
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.table_file {
            writeln!(out, "wrote {file}: {} rows", self.frames)?;
        } else if self.sum.is_none() && self.max.is_none() {
            let mut table = Vec::new();
            write_table(&mut table, &self.table).map_err(|_| fmt::Error)?;
            writeln!(out, "{}", String::from_utf8_lossy(&table))?;
        }
        for written in self.sum.iter().chain(&self.max) {
            writeln!(out, "{written}")?;
        }
        let [low, high] = [(self.min_valid, "-inf"), (self.max_valid, "inf")]
            .map(|(end, open)| end.map_or(open.into(), |end| end.to_string()));
        writeln!(out, "valid range: {low} to {high}")?;
        write!(
            out,
            "frames: {}, at {:.1} a second",
            self.frames, self.frames_per_second
        )
    }
}
