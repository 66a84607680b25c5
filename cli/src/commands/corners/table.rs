//! The points of many files, as `corners` and `peaks` print them.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use anyhow::Result;
use isokern::reduce::Number;

use serde::{Serialize, Serializer};

use crate::{Context, files};

/// `[x, y]` and a score.
pub type Point = ([f32; 2], Number);

/// Tells whether a file holds a batch, and finds the points of each of its frames.
type FindPoints<'a> = dyn Fn(&Path) -> Result<(bool, Vec<Vec<Point>>)> + Sync + 'a;

/// Prints as CSV, or as a list of objects. Unless there is just one frame, each point has its file
/// and its frame in that.
pub struct Table {
    is_labelled: bool,
    files: Vec<(String, Vec<Vec<Point>>)>,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frame: Option<usize>,
    #[serde(serialize_with = "coordinate")]
    x: f32,
    #[serde(serialize_with = "coordinate")]
    y: f32,
    #[serde(serialize_with = "score")]
    score: Number,
}

impl Table {
    pub fn of(context: &Context, paths: &[PathBuf], search: &FindPoints<'_>) -> Result<Self> {
        let found = context.map_files(paths, search)?;
        let is_labelled = found.len() > 1 || found[0].0;
        let files = paths
            .iter()
            .zip(found)
            .map(|(path, (_, frames))| (files::name(path), frames));
        Ok(Self {
            is_labelled,
            files: files.collect(),
        })
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let frames = (self.files.iter())
            .flat_map(|(file, frames)| frames.iter().enumerate().map(move |frame| (file, frame)));
        frames.flat_map(move |(file, (frame, points))| {
            let (file, frame) = self.is_labelled.then_some((file.as_str(), frame)).unzip();
            points.iter().map(move |&([x, y], score)| Row {
                file,
                frame,
                x,
                y,
                score,
            })
        })
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows())
    }
}

/// A whole coordinate stays an integer in JSON, so that it can index an array.
fn coordinate<S: Serializer>(&at: &f32, serializer: S) -> Result<S::Ok, S::Error> {
    if at.fract() == 0.0 {
        serializer.serialize_u32(at as u32)
    } else {
        serializer.serialize_f32(at)
    }
}

/// An `f32` gets no more digits than it has, as in the CSV.
fn score<S: Serializer>(&score: &Number, serializer: S) -> Result<S::Ok, S::Error> {
    match score {
        Number::F32(score) if score.is_finite() => serializer.serialize_f32(score),
        _ => score.serialize(serializer),
    }
}

impl Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}x,y,score",
            if self.is_labelled { "file,frame," } else { "" }
        )?;
        self.rows().try_for_each(
            |Row {
                 file,
                 frame,
                 x,
                 y,
                 score,
             }| {
                match file.zip(frame) {
                    None => writeln!(out),
                    Some((file, frame)) if file.contains([',', '"', '\n', '\r']) => {
                        write!(out, "\n\"{}\",{frame},", file.replace('"', "\"\""))
                    }
                    Some((file, frame)) => write!(out, "\n{file},{frame},"),
                }?;
                write!(out, "{x},{y},{score}")
            },
        )
    }
}
