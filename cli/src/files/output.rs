//! Files to write. One appears whole or not at all, and never in place of an input.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{BufWriter, Cursor, Seek, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ArgMatches;
use clap::builder::{PathBufValueParser, TypedValueParser};
use isokern::cbf::Header;
use isokern::cbf::disk::{NewFile, destination};
use isokern::{AnyArray, ElementType};
use serde::Serialize;

use super::{extension, interrupt, name, npy, picture, tiff};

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
        self.write(array, false, &Header::default())
    }

    /// Like [`write_array`](Self::write_array), with as much of a header as the format can hold.
    pub fn write_frame(&self, array: &AnyArray, header: &Header) -> Result<Written> {
        self.write(array, false, header)
    }

    /// Like [`write_array`](Self::write_array), for an array whose last axis is RGB or RGBA.
    pub fn write_colour(&self, array: &AnyArray) -> Result<Written> {
        self.write(array, true, &Header::default())
    }

    fn write(&self, array: &AnyArray, colour: bool, header: &Header) -> Result<Written> {
        let mut element = array.element();
        self.write_with(&mut |file| {
            match extension(self).as_str() {
                "png" => element = picture::write(file, array, colour)?,
                "tif" | "tiff" if file.stream_position().is_ok() => {
                    element = tiff::write(file, array, colour, header)?;
                }
                // A pipe cannot go back to link the pages.
                "tif" | "tiff" => {
                    let mut whole = Cursor::new(Vec::new());
                    element = tiff::write(&mut whole, array, colour, header)?;
                    file.write_all(whole.get_ref())?;
                }
                _ => npy::write(file, array)?,
            }
            Ok(())
        })?;
        Ok(Written::new(self, array.shape(), element))
    }

    /// Passes a temporary file to `write`, and then renames it to this path.
    pub fn write_with(
        &self,
        write: &mut dyn FnMut(&mut BufWriter<&mut File>) -> Result<()>,
    ) -> Result<()> {
        let mut new = self.create()?;
        let mut file = BufWriter::new(new.file());
        // The encoders' errors repeat their causes.
        (write(&mut file).and_then(|()| Ok(file.flush()?)))
            .map_err(|error| anyhow!("{}: {error}", name(self)))?;
        drop(file);
        Ok(new.finish()?)
    }

    /// Starts the temporary file, which a signal will remove.
    pub fn create(&self) -> Result<NewFile> {
        let new = NewFile::create(self)?;
        if let Some(path) = new.temporary_path() {
            interrupt::remove_on_signal(path);
        }
        Ok(new)
    }

    /// The file that will be written, past links and dots.
    fn resolve(&self) -> Result<PathBuf> {
        ensure!(!self.is_dir(), "this is a folder, not a file");
        destination(self).context("cannot use its folder")
    }
}

impl Deref for Output {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

/// Refuses, before any work, an output that cannot be written or is another of the command's files.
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
    for output in values::<Output>(arguments) {
        // The reader of a pipe would take a trial for the whole file.
        if output.is_file() || !output.exists() {
            output.create()?;
        }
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
