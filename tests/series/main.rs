//! Tests of series, on the CPU backend. The conformance suite holds the other backends to it.
#![cfg(feature = "cbf")]

mod files;
mod live;
mod sources;

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use isokern::cbf::{Header, WriteOptions, to_bytes};
use isokern::cpu;
use isokern::ndarray::Array2;
use isokern::series::{Stack, StackOptions};
use tempfile::TempDir;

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

fn header(detector: &str) -> WriteOptions {
    WriteOptions::default()
        .header(Header::from_contents(&format!("# Detector: {detector}")).unwrap())
}

/// The file that a Pilatus would write for some pixels.
fn pilatus_file(pixels: &Array2<i32>) -> Vec<u8> {
    to_bytes(&cpu(), pixels, &header("PILATUS 100K")).unwrap()
}

fn saved(files: impl IntoIterator<Item = Vec<u8>>) -> (TempDir, Vec<PathBuf>) {
    let folder = tempfile::tempdir().unwrap();
    let save = |(index, file)| {
        let path = folder.path().join(format!("{index}.cbf"));
        fs::write(&path, file).unwrap();
        path
    };
    let paths = files.into_iter().enumerate().map(save).collect();
    (folder, paths)
}

fn new_stack(options: StackOptions) -> Stack {
    Stack::new(&cpu(), &options).unwrap()
}

const MARKER: &[u8] = b"\x0c\x1a\x04\xd5";

/// Where the data of a file's first section is.
fn data_range(file: &[u8]) -> Range<usize> {
    let start = file.windows(4).position(|bytes| bytes == MARKER).unwrap() + MARKER.len();
    let text = String::from_utf8_lossy(&file[..start]);
    let size = text
        .lines()
        .find_map(|line| line.strip_prefix("X-Binary-Size:"));
    start..start + size.unwrap().trim().parse::<usize>().unwrap()
}

/// A file with the text before its data changed.
fn edited(file: &[u8], edit: impl Fn(&str) -> String) -> Vec<u8> {
    let (head, rest) = file.split_at(data_range(file).start - MARKER.len());
    let changed = edit(str::from_utf8(head).unwrap());
    assert_ne!(changed.as_bytes(), head, "the edit changes nothing");
    [changed.as_bytes(), rest].concat()
}

/// Asserts that a result is an error of a kind, whose message has some text.
macro_rules! assert_error {
    ($result:expr, $kind:ident, $text:expr) => {
        match $result {
            Err(isokern::Error::$kind(message)) if message.contains($text) => {}
            other => panic!("expected {}({:?}), got {other:?}", stringify!($kind), $text),
        }
    };
}
use assert_error;
