//! What a benchmark computes, as plain data that isokern and each peer read in their own way.

use std::path::PathBuf;

use isokern::ndarray::{Axis, Slice};
use isokern::{AnyArray, AnyBuffer, AnyView, ElementType, cpu, with_array};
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
    /// An array to its maxima along an axis.
    MaxAxis { axis: usize },
    /// An array to its standard deviations along an axis.
    StdAxis { axis: usize },
    /// An array to its medians along an axis.
    MedianAxis { axis: usize },
    /// An array to its quantiles.
    Quantiles {
        q: &'static [f64],
        min_valid: Option<i32>,
    },
    /// An array to its counts in equal bins.
    Bins { bins: usize, range: [f64; 2] },
    /// A frame and its labels to each label's statistics. The answer is the sums.
    Labels,
    /// An array to its commonest value.
    Mode,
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
    /// A bitshuffle-LZ4 chunk to its pixels.
    Bitshuffle {
        shape: (usize, usize),
        #[serde(serialize_with = "numpy_type")]
        dtype: ElementType,
    },
    /// A CBF file to its pixels.
    ReadCbf { md5: bool },
    /// CBF files to the sum of their pixels that are not negative, with the maximum and statistics.
    Series,
    /// i32 row pointers, i32 columns and values to the dense array.
    Densify {
        shape: (usize, usize),
        allocating: bool,
        rows: Option<(usize, usize)>,
    },
    /// A dense array to the values of its CSR form.
    Sparsify,
    /// An image or a batch, and perhaps a mask, to the x and y of each corner.
    Corners {
        limit: usize,
        distance: f64,
        block: usize,
        harris: bool,
        color: bool,
        /// How many cells each way, if not 0.
        cells: usize,
    },
    /// An image to its minimum eigenvalues.
    CornerResponse { block: usize },
    /// An array to its transform along its last `axes` axes.
    Dwt {
        wavelet: &'static str,
        levels: usize,
        axes: usize,
        inverse: bool,
    },
    /// An image to itself with less noise.
    Denoise {
        wavelet: &'static str,
        levels: usize,
    },
}

/// NumPy's name for an element type.
pub fn dtype(element: ElementType) -> String {
    format!("{}{}", &element.name()[..1], element.size())
}

fn numpy_type<S: serde::Serializer>(
    element: &ElementType,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&dtype(*element))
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
    pub fn of(self, array: &AnyArray) -> AnyView<'_> {
        with_array!(array, array => match self {
            Self::Contiguous => array.view(),
            Self::Transposed => array.t(),
            Self::EveryOtherColumn => array.slice_axis(Axis(1), Slice::new(0, None, 2)),
        }.into())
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
    /// The files that the call names, which hold the frames of `inputs` in turn.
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
            Call::Bitshuffle { shape, dtype } => Traffic::Fill(shape.0 * shape.1 * dtype.size()),
            Call::Densify { shape, rows, .. } => {
                let rows = rows.map_or(shape.0, |(start, end)| end - start);
                Traffic::Fill(rows * shape.1 * self.inputs[2].element().size())
            }
            Call::ReadCbf { .. } => Traffic::Fill(first),
            // No frame is stored, and a file has about one byte for each pixel.
            Call::Series => Traffic::Read(self.inputs[0].view().len() * self.files.len()),
            Call::XorSum => Traffic::Read(2 * first),
            Call::Dwt { .. } | Call::Denoise { .. } => Traffic::Copy(first),
            _ => Traffic::Read(first),
        }
    }
}

/// Moves an array to the kind of memory in which NumPy gives it to the Python peers.
fn on_huge_pages(array: AnyArray) -> AnyArray {
    (cpu()
        .upload_any((&array).into())
        .and_then(AnyBuffer::into_array))
    .expect("an input fits twice")
}

/// The bytes of an array in standard layout.
pub fn bytes(array: &AnyArray) -> &[u8] {
    array.view().as_bytes().expect("arrays are made row-major")
}
