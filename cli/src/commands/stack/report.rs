//! What `stack` prints, and its table of frames.

use std::fmt::{self, Display};
use std::io::{self, Stdout, Write};
use std::path::Path;

use anyhow::Result;
use indicatif::ProgressBar;
use isokern::reduce::Number;
use isokern::series::FrameStats;
use isokern::valid::Valid;
use serde::Serialize;

use crate::files::{self, Written};

#[derive(Default, Serialize)]
pub struct Report {
    /// How many frames were added.
    pub frames: usize,
    pub left_out: Vec<LeftOut>,
    min_valid: Option<Number>,
    max_valid: Option<Number>,
    no_data: Option<Number>,
    pub frames_per_second: f64,
    pub sum: Option<Written>,
    pub max: Option<Written>,
    pub count: Option<Written>,
    pub min: Option<Written>,
    pub mean: Option<Written>,
    pub std: Option<Written>,
    pub table_file: Option<String>,
    table: Vec<Row>,
    /// Gets the rows in place of `table`, as they come.
    #[serde(skip)]
    printer: Option<csv::Writer<Stdout>>,
}

#[derive(Serialize)]
pub struct LeftOut {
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
    pub fn new(prints_rows: bool) -> Self {
        Self {
            printer: prints_rows.then(|| csv::Writer::from_writer(io::stdout())),
            ..Self::default()
        }
    }

    /// Takes a frame's result. Returns false if nobody reads the rows any more.
    pub fn record(&mut self, path: &Path, frame: Result<FrameStats>, bar: &ProgressBar) -> bool {
        let row = match frame {
            Ok(stats) => Row::new(path, &stats),
            Err(error) => {
                let (file, error) = (files::name(path), format!("{error:#}"));
                bar.suspend(|| writeln!(io::stderr(), "left out {error}").ok());
                self.left_out.push(LeftOut { file, error });
                return true;
            }
        };
        self.frames += 1;
        match &mut self.printer {
            Some(printer) => return printer.serialize(row).is_ok() && printer.flush().is_ok(),
            None => self.table.push(row),
        }
        true
    }

    pub fn set_valid(&mut self, valid: Valid) {
        (self.min_valid, self.max_valid, self.no_data) = (valid.min, valid.max, valid.no_data);
    }

    pub fn write_table(&self, out: impl Write) -> Result<()> {
        let mut table = csv::Writer::from_writer(out);
        self.table.iter().try_for_each(|row| table.serialize(row))?;
        Ok(table.flush()?)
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

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.table_file {
            writeln!(out, "wrote {file}: {} rows", self.frames)?;
        } else if self.printer.is_some() {
            writeln!(out)?;
        }
        for written in [
            &self.sum,
            &self.max,
            &self.count,
            &self.min,
            &self.mean,
            &self.std,
        ]
        .into_iter()
        .flatten()
        {
            writeln!(out, "{written}")?;
        }
        let [low, high] = [(self.min_valid, "-inf"), (self.max_valid, "inf")]
            .map(|(end, open)| end.map_or(open.into(), |end| end.to_string()));
        let no_data = self
            .no_data
            .map_or(String::new(), |value| format!(", except {value}"));
        writeln!(out, "valid range: {low} to {high}{no_data}")?;
        write!(
            out,
            "frames: {}, at {:.1} a second",
            self.frames, self.frames_per_second
        )
    }
}
