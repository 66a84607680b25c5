//! Tests of the public API, on the CPU backend.

mod header;
mod peers;
mod reading;
mod samples;
mod writing;

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, thread};

use isokern_cbf::{Cbf, Header, WriteOptions, to_bytes};
use isokern_core::{AnyArray, Device, Result};
use isokern_cpu::Cpu;
use ndarray::Array2;

const CONTENTS: &str = "# Detector: PILATUS 100K, S/N 1-0001\r\n# Exposure_time 0.25 s";

fn cpu() -> Device {
    Device::new(Cpu::new())
}

/// The path in an environment variable. Without one, says that the test was skipped.
fn configured(variable: &str) -> Option<PathBuf> {
    let path = env::var_os(variable);
    if path.is_none() {
        let test = thread::current();
        let name = test.name().unwrap_or("a test");
        // The test harness would hide `eprintln!`.
        writeln!(io::stderr(), "skipped {name}: {variable} is not set").ok();
    }
    path.map(PathBuf::from)
}

/// A frame of low counts, with gaps, and with peaks that need 3- and 7-byte tokens.
fn frame(shape: (usize, usize), seed: usize) -> Array2<i32> {
    Array2::from_shape_fn(shape, |(row, column)| {
        let noise = ((row * 31 + column * 17 + seed * 7).pow(2) % 101) as i32;
        match (column % 5, noise) {
            (3, _) => -1,
            (_, 1) => 2_000_000_000,
            (_, 4) => 3000,
            _ => noise,
        }
    })
}

/// The file that a Pilatus would write for some pixels.
fn pilatus_file(pixels: &Array2<i32>) -> Vec<u8> {
    let options = WriteOptions::default().header(Header::from_contents(CONTENTS).unwrap());
    to_bytes(&cpu(), pixels, &options).unwrap()
}

/// A file with the given CIF text and MIME fields, and no MD5.
fn plain_file(text: &str, fields: &str, data: &[u8]) -> Vec<u8> {
    let size = data.len();
    let head =
        format!("{text}\n;\n--CIF-BINARY-FORMAT-SECTION--\nX-Binary-Size: {size}\n{fields}\n\n");
    [
        head.as_bytes(),
        MARKER,
        data,
        b"\n--CIF-BINARY-FORMAT-SECTION----\n;\n",
    ]
    .concat()
}

const MARKER: &[u8] = b"\x0c\x1a\x04\xd5";

fn decode(file: &[u8]) -> Result<AnyArray> {
    Cbf::from_bytes(file)?.array(0)?.read(&cpu())
}

/// Where the data of a file's first section is.
fn data_range(file: &[u8]) -> std::ops::Range<usize> {
    let start = memchr::memmem::find(file, MARKER).unwrap() + MARKER.len();
    let text = String::from_utf8_lossy(&file[..start]);
    let size = text
        .lines()
        .find_map(|line| line.strip_prefix("X-Binary-Size:"));
    start..start + size.unwrap().trim().parse::<usize>().unwrap()
}

/// A file with the text before its data changed. Each character stands for its Latin-1 byte.
fn edited(file: &[u8], edit: impl Fn(&str) -> String) -> Vec<u8> {
    let (head, rest) = file.split_at(data_range(file).start - MARKER.len());
    let (old, new) = (
        str::from_utf8(head).unwrap(),
        edit(str::from_utf8(head).unwrap()),
    );
    assert_ne!(old, new, "the edit changes nothing");
    new.chars()
        .map(|char| char as u8)
        .chain(rest.iter().copied())
        .collect()
}

/// Asserts that a result is an error of a kind, whose message has some text.
macro_rules! assert_error {
    ($result:expr, $kind:ident, $text:expr) => {
        match $result {
            Err(isokern_core::Error::$kind(message)) if message.contains($text) => {}
            other => panic!("expected {}({:?}), got {other:?}", stringify!($kind), $text),
        }
    };
}
use assert_error;
