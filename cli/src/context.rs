//! The options that every command shares, and how a command shows its result.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use isokern::Device;
use rayon::prelude::*;
use serde::Serialize;

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Context {
    /// Where to compute: cpu, cuda, cuda:N, opencl, opencl:N or auto
    #[arg(
        long = "device",
        global = true,
        value_name = "NAME",
        default_value = "cpu"
    )]
    pub device_name: String,
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    pub json: bool,
}

impl Context {
    /// Opens the device that `--device` names.
    pub fn device(&self) -> Result<Device> {
        Ok(isokern::open(&self.device_name)?)
    }

    /// Prints a command's result as text or as JSON, and ends the line.
    ///
    /// A reader that has seen enough, such as `head`, is not an error.
    pub fn print(&self, result: &(impl Serialize + Display)) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let written = if self.json {
            serde_json::to_writer(&mut out, result).map_err(io::Error::from)
        } else {
            write!(out, "{result}")
        };
        match written
            .and_then(|()| writeln!(out))
            .and_then(|()| out.flush())
        {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.context("cannot write to standard output"),
        }
    }

    /// Runs `work` on the files in parallel, since decoding one takes longer than computing on it.
    pub fn map_files<R: Send>(
        &self,
        paths: &[PathBuf],
        work: impl Fn(&Path) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        if let [path] = paths {
            return Ok(vec![work(path)?]);
        }
        let progress = self.progress(paths.len());
        let each = |path: &PathBuf| work(path).inspect(|_| progress.inc(1));
        paths.par_iter().map(each).collect()
    }

    /// A bar of `steps` steps on standard error, if that is a terminal. It goes when dropped.
    pub fn progress(&self, steps: usize) -> ProgressBar {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
        ProgressBar::new(steps as u64)
            .with_style(style.expect("the template is valid"))
            .with_finish(ProgressFinish::AndClear)
    }
}
