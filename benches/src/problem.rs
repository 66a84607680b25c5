//! What a benchmark computes, as plain data that isokern and each peer read in their own way.

use std::path::PathBuf;

use isokern::ndarray::{ArrayD, ArrayViewD, Axis, Slice};
use isokern::{AnyArray, Buffer, cpu, with_array};
use serde::Serialize;
use tempfile::TempDir;

/// A call and its options. Each variant names its inputs and its answer.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "name")]
#[allow(missing_docs, reason = "the fields are the options of the same name")]
pub enum Call {
    /// An array to its sum.
    Sum,
    /// An array to its sums along an axis.
    SumAxis { axis: usize },
    /// An array to its minimum and maximum, then their flat indices.
    MinMax,
    /// An array to the flat index at which its last value first stands.
    Find,
    /// An i32 frame to the count, sum, mean, deviation, minimum and maximum of what is not negative.
    Stats,
    /// A u8 or u16 array to its counts.
    Histogram,
    /// Two i32 arrays to the wrapping sum of `a ^ b`, through a user-defined reduction.
    XorSum,
    /// A byte-offset stream to i32 pixels.
    Decode { shape: (usize, usize) },
    /// i32 pixels to their stream.
    Encode,
    /// A CBF file to its pixels.
    ReadCbf { md5: bool },
    /// CBF files to the sum of their pixels that are not negative, with the maximum and statistics.
    Series,
    /// i32 row pointers, i32 columns and values to the dense array.
    Densify {
        shape: (usize, usize),
        allocating: bool,
    },
    /// A dense array to the values of its CSR form.
    Sparsify,
    /// An image, and perhaps a mask, to the x and y of each corner.
    Corners {
        limit: usize,
        distance: f64,
        block: usize,
        harris: bool,
    },
    /// An array to its transform: CDF 9/7 for floats and CDF 5/3 for integers.
    Dwt { levels: usize, inverse: bool },
}

/// The view of the first input that the call is given.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Layout {
    /// The array itself.
    Contiguous,
    /// Its transpose.
    Transposed,
    /// Its even columns.
    EveryOtherColumn,
}

impl Layout {
    /// This view of an array.
    pub fn of<T>(self, array: &ArrayD<T>) -> ArrayViewD<'_, T> {
        match self {
            Self::Contiguous => array.view(),
            Self::Transposed => array.t(),
            Self::EveryOtherColumn => array.slice_axis(Axis(1), Slice::new(0, None, 2)),
        }
    }
}

/// The least memory traffic that can solve a problem, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Traffic {
    /// Reading so many bytes.
    Read(usize),
    /// Writing so many bytes.
    Fill(usize),
    /// Reading so many bytes and writing as many.
    Copy(usize),
}

impl Traffic {
    /// The size of the array that is read, filled or copied.
    pub fn bytes(self) -> usize {
        let (Self::Read(bytes) | Self::Fill(bytes) | Self::Copy(bytes)) = self;
        bytes
    }
}

/// A call with its inputs.
#[derive(Debug)]
pub struct Problem {
    /// What to compute.
    pub call: Call,
    /// The arrays that the call names.
    pub inputs: Vec<AnyArray>,
    /// How the first of them is viewed.
    pub layout: Layout,
    /// The files that the call names, for which `inputs` holds one of the frames.
    pub files: Vec<PathBuf>,
    /// Deletes the files when dropped.
    pub(crate) _folder: Option<TempDir>,
}

impl Problem {
    pub(crate) fn new(call: Call, input: impl Into<AnyArray>) -> Self {
        Self {
            call,
            inputs: vec![on_huge_pages(input.into())],
            layout: Layout::Contiguous,
            files: Vec::new(),
            _folder: None,
        }
    }

    pub(crate) fn and(mut self, input: impl Into<AnyArray>) -> Self {
        self.inputs.push(on_huge_pages(input.into()));
        self
    }

    pub(crate) fn viewed(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// The traffic of the problem's dense array, which outweighs the rest.
    pub fn traffic(&self) -> Traffic {
        let first = bytes(&self.inputs[0]).len();
        match self.call {
            Call::Decode { shape } => Traffic::Fill(shape.0 * shape.1 * size_of::<i32>()),
            Call::Densify { shape, .. } => {
                Traffic::Fill(shape.0 * shape.1 * self.inputs[2].element().size())
            }
            Call::ReadCbf { .. } | Call::Series => Traffic::Fill(first * self.files.len()),
            Call::XorSum => Traffic::Read(2 * first),
            Call::Dwt { .. } => Traffic::Copy(first),
            _ => Traffic::Read(first),
        }
    }
}

/// Moves an array to the kind of memory in which NumPy gives it to the Python peers.
fn on_huge_pages(array: AnyArray) -> AnyArray {
    with_array!(array, array => cpu().upload(&array).and_then(Buffer::into_array).expect("an input fits twice").into())
}

/// The bytes of an array in standard layout.
pub fn bytes(array: &AnyArray) -> &[u8] {
    with_array!(array, array => bytemuck::cast_slice(array.as_slice().expect("arrays are made row-major")))
}
