//! Compressed frames: byte-offset streams and bitshuffle chunks.

use isokern::ElementType;
use isokern::byte_offset::{DecodeOptions, EncodeOptions};
use isokern::ndarray::Dimension;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyTuple};

use crate::Device;
use crate::array::Array;
use crate::convert::{Shape, call, detached, named, to_bytes};
use crate::dtype::Dtype;
use crate::output::{Destination, hand_over};

/// A stream: `bytes`, or an array of `uint8`, or of `int8` as fabio and silx have them.
struct Stream<'py>(Array<'py>);

impl<'py> FromPyObject<'_, 'py> for Stream<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyBytes>() {
            return call!(object.py(), "numpy", "frombuffer", (object, "u1"))?
                .extract()
                .map(Self);
        }
        object.extract().map(Self)
    }
}

#[pymethods]
impl Device {
    /// Decodes a CBF byte-offset stream to pixels of `shape`.
    ///
    /// `dtype` is an integer type, or `float32` for `int32` pixels converted. The default is that
    /// of `out`, or else `int32`. `dialect` is "specification" or "cbflib": they differ only in a
    /// 32-bit delta of -2**31. A stream with too few or too many bytes is a `ValueError`.
    #[pyo3(signature = (data, shape, dtype = None, *, dialect = "specification", out = None))]
    fn decode_byte_offset<'py>(
        &self,
        py: Python<'py>,
        data: Stream<'py>,
        shape: Shape,
        dtype: Option<Dtype>,
        dialect: &str,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let out = Destination::new(py, out, &[&data.0])?;
        let device = self.on(py, &[&data.0, &out])?;
        let (bytes, element) = (data.0.any()?, dtype.map(|dtype| dtype.0).or(out.element()));
        let element = element.unwrap_or(ElementType::I32);
        let options = DecodeOptions::default().dialect(named(dialect)?);
        out.run(|out| device.decode_byte_offset_any(bytes, element, shape.0.slice(), &options, out))
    }

    /// Encodes integers as a CBF byte-offset stream, an array of `uint8`.
    #[pyo3(signature = (a, *, dialect = "specification"))]
    fn encode_byte_offset<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        dialect: &str,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, options) = (
            self.on(py, &[&a])?,
            EncodeOptions::default().dialect(named(dialect)?),
        );
        let pixels = a.any()?;
        let stream = detached(py, || device.encode_byte_offset_any(pixels, &options))?;
        hand_over(py, stream, a.is_resident())
    }

    /// Decodes a bitshuffle-LZ4 chunk, as an Eiger or HDF5's filter 32008 writes it, to a frame of
    /// `shape` and `dtype`.
    ///
    /// A list of chunks gives their frames along a new first axis. To keep the pixels on a GPU, pass
    /// a buffer as `out`. A cut chunk is a `TruncatedError`, and a corrupt one a `ValueError`.
    #[pyo3(signature = (data, shape, dtype, *, out = None))]
    fn decode_bitshuffle<'py>(
        &self,
        py: Python<'py>,
        data: Bound<'py, PyAny>,
        shape: Shape,
        dtype: Dtype,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let mut shape = shape.0.slice().to_vec();
        let chunks: Vec<Stream<'_>> =
            if data.is_instance_of::<PyList>() || data.is_instance_of::<PyTuple>() {
                shape.insert(0, data.len()?);
                data.extract()?
            } else {
                vec![data.extract()?]
            };
        let chunks: Vec<_> = chunks.iter().map(|chunk| &chunk.0).collect();
        let out = Destination::new(py, out, &chunks)?;
        let resident = chunks.iter().copied().find(|chunk| chunk.is_resident());
        let device = match resident {
            Some(chunk) => self.on(py, &[chunk])?,
            None => self.on(py, &[&out])?,
        };
        let chunks = chunks
            .into_iter()
            .map(Array::any)
            .collect::<PyResult<Vec<_>>>()?;
        out.run(|out| device.decode_bitshuffle_any(&chunks, dtype.0, &shape, out))
    }

    /// Encodes an array as a bitshuffle-LZ4 chunk, for h5py's `write_direct_chunk`.
    fn encode_bitshuffle<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
    ) -> PyResult<Bound<'py, PyBytes>> {
        let (device, frame) = (self.on(py, &[&a])?, a.any()?);
        to_bytes(py, &detached(py, || device.encode_bitshuffle_any(frame))?)
    }
}
