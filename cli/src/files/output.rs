//! Files to write. One appears whole or not at all, and never in place of an input.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ArgMatches;
use clap::builder::{PathBufValueParser, TypedValueParser};
use isokern::{AnyArray, ElementType, cbf};
use serde::Serialize;

use super::{extension, name, npy, picture, tiff};

/// The extensions that [`Output::write_array`] knows.
pub const ARRAY: &[&str] = &["npy", "tif", "tiff", "png"];

/// The argument that names an output file. Arguments of type `PathBuf` are inputs.
#[derive(Clone, Debug)]
pub struct Output(PathBuf);

impl Output {
    /// Accepts a path with one of these extensions, in any letter case.
    pub fn parser(extensions: &'static [&str]) -> impl TypedValueParser<Value = Self> {
        PathBufValueParser::new().try_map(move |path| {
            let known = extensions.contains(&extension(&path).as_str());
            ensure!(known, "the name must end in .{}", extensions.join(" or ."));
            Ok(Self(path))
        })
    }

    /// Writes an array in the format of the extension, if that can hold every value exactly.
    pub fn write_array(&self, array: &AnyArray) -> Result<Written> {
        let mut element = array.element();
        self.write_with(&mut |file| {
            element = match extension(self).as_str() {
                "png" => picture::write(file, array)?,
                "tif" | "tiff" => tiff::write(file, array)?,
                _ => npy::write(file, array).map(|()| element)?,
            };
            Ok(())
        })?;
        Ok(Written::new(self, array.shape(), element))
    }

    /// Has `write` fill a temporary file, which then takes this name.
    pub fn write_with(
        &self,
        write: &mut dyn FnMut(&mut BufWriter<&mut File>) -> Result<()>,
    ) -> Result<()> {
        Ok(cbf::replace_file(&self.0, |file| {
            let mut file = BufWriter::new(file);
            write(&mut file).map_err(|error| io::Error::other(error.to_string()))?;
            file.flush()
        })?)
    }

    /// The file that will be written, past links and dots. Its folder must exist.
    fn resolve(&self) -> Result<PathBuf> {
        ensure!(!self.is_dir(), "this is a folder, not a file");
        self.canonicalize().or_else(|_| {
            let folder = self
                .with_file_name(".")
                .canonicalize()
                .context("cannot use its folder")?;
            Ok(folder.join(self.file_name().unwrap_or_default()))
        })
    }
}

impl Deref for Output {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

/// Refuses, before any work, an output that has no folder or is another of the command's files.
pub fn check_outputs(arguments: &ArgMatches) -> Result<()> {
    let mut outputs = Vec::new();
    for output in values::<Output>(arguments) {
        let file = output.resolve().with_context(|| name(output))?;
        ensure!(
            !outputs.contains(&file),
            "{} is given for two outputs",
            name(output)
        );
        outputs.push(file);
    }
    for input in values::<PathBuf>(arguments) {
        ensure!(
            !input
                .canonicalize()
                .is_ok_and(|file| outputs.contains(&file)),
            "{} is both an input and an output; give the output another name",
            name(input)
        );
    }
    Ok(())
}

/// The values of every argument of type `T`.
fn values<T: Clone + Send + Sync + 'static>(arguments: &ArgMatches) -> impl Iterator<Item = &T> {
    (arguments.ids())
        .filter_map(|id| arguments.try_get_many(id.as_str()).ok()?)
        .flatten()
}

/// Describes an array that was written, as a command's result.
#[derive(Serialize)]
pub struct Written {
    output: String,
    shape: Vec<usize>,
    dtype: &'static str,
}

impl Written {
    pub fn new(path: &Path, shape: &[usize], element: ElementType) -> Self {
        Self {
            output: name(path),
            shape: shape.to_vec(),
            dtype: element.name(),
        }
    }
}

impl Display for Written {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "wrote {}: {} {:?}",
            self.output, self.dtype, self.shape
        )
    }
}
