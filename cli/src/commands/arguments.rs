//! The arguments that several commands take.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context as _, Result, ensure};
use isokern::Device;
use isokern::csr::ScalarOrArray;
use isokern::reduce::Number;

use crate::files::{self, Array};

/// The rows and the columns of a colour picture.
pub const COLOUR_AXES: [isize; 2] = [-3, -2];

/// A threshold or a fill: a number, or a file's name and later its array.
#[derive(Clone)]
pub enum NumberOrFile<F = PathBuf> {
    Number(Number),
    File(F),
}

impl FromStr for NumberOrFile {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text
            .parse()
            .map_or_else(|_| Self::File(text.into()), Self::Number))
    }
}

impl NumberOrFile {
    pub fn read(&self, device: &Device) -> Result<NumberOrFile<Array>> {
        Ok(match self {
            Self::Number(number) => NumberOrFile::Number(*number),
            Self::File(path) => {
                ensure!(
                    path.exists(),
                    "{path:?} is not a number, and there is no such file"
                );
                NumberOrFile::File(files::read(device, path)?.array)
            }
        })
    }
}

impl NumberOrFile<Array> {
    pub fn any(&self) -> ScalarOrArray<'_, Number> {
        match self {
            Self::Number(number) => ScalarOrArray::Scalar(*number),
            Self::File(array) => ScalarOrArray::Array(array.source()),
        }
    }
}

/// Reads two lengths, as in `480x640`.
pub fn parse_shape(text: &str) -> Result<(usize, usize)> {
    let (rows, columns) = text
        .split_once(['x', ','])
        .context("expected two numbers, such as 4x5")?;
    Ok((rows.parse()?, columns.parse()?))
}
