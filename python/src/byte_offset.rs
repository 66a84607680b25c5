//! Byte-offset streams.

use isokern::byte_offset::{DecodeOptions, Dialect, EncodeOptions};
use isokern::ndarray::Dimension;
use isokern::{AsInput, ElementType, Error, with_element};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::Device;
use crate::array::{Array, Dtype};
use crate::convert::{Shape, call, detached, exception};
use crate::output::{Destination, hand_over};

pub fn dialect_named(name: &str) -> PyResult<Dialect> {
    name.parse().map_err(exception)
}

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
        match object.extract()? {
            Array::Host(array, ElementType::I8) => {
                array.call_method1("view", ("u1",))?.extract().map(Self)
            }
            array => Ok(Self(array)),
        }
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
        let (device, out) = (self.get(py)?, Destination::new(py, out, &[&data.0])?);
        let (bytes, options) = (
            data.0.source::<u8>()?,
            DecodeOptions::default().dialect(dialect_named(dialect)?),
        );
        let element = dtype
            .map(|dtype| dtype.0)
            .or(out.element())
            .unwrap_or(ElementType::I32);
        with_element!(element, T => out.produce(
            || device.decode_byte_offset_with::<T, _>(&bytes, shape.0.clone(), &options),
            |out| match out.source().raw_dim() {
                dim if dim == shape.0 => device.decode_byte_offset_into(&bytes, &options, out),
                dim => Err(Error::Invalid(format!("`out` has shape {:?}, not {:?}", dim.slice(), shape.0.slice()))),
            },
        ))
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
            self.get(py)?,
            EncodeOptions::default().dialect(dialect_named(dialect)?),
        );
        let stream = with_element!(a.element(), T => {
            let a = a.source::<T>()?;
            detached(py, || device.encode_byte_offset_with(&a, &options))?
        });
        hand_over(py, stream, a.is_resident())
    }
}
