//! The wavelet transform.

use isokern::dwt::{DwtOptions, Wavelet};
use isokern::with_element;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::Device;
use crate::array::{Array, Dtype};
use crate::convert::{Count, exception};
use crate::output::Destination;

const ZERO: Count = Count(0);

fn transform(wavelet: &str, levels: Count, [x, y]: [Count; 2]) -> PyResult<(Wavelet, DwtOptions)> {
    let options = DwtOptions::default()
        .levels(levels.0)
        .origin(x.0 as u64, y.0 as u64);
    Ok((wavelet.parse().map_err(exception)?, options))
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
impl Device {
    /// JPEG 2000's wavelet transform of a 1-D or 2-D array, in Mallat's layout.
    ///
    /// `wavelet` is "cdf53" or "haar" for integers, or "cdf97" for floats. `origin` is the (x, y)
    /// of the first sample. `uint8` and `uint16` widen to `dtype`: by default that of `out`, or
    /// else `int32` or `float32`.
    #[pyo3(
        signature = (a, wavelet, levels = Count(1), origin = [ZERO; 2], *, dtype = None, out = None),
        text_signature = "($self, a, wavelet, levels=1, origin=(0, 0), *, dtype=None, out=None)"
    )]
    fn dwt<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        wavelet: &str,
        levels: Count,
        origin: [Count; 2],
        dtype: Option<Dtype>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, out) = (self.get(py)?, Destination::new(py, out, &[&a])?);
        let (wavelet, options) = transform(wavelet, levels, origin)?;
        let usual = wavelet.coefficient_type(a.element()).map_err(exception)?;
        let element = dtype
            .map(|dtype| dtype.0)
            .or(out.element())
            .unwrap_or(usual);
        let unsuited = || {
            Err(PyValueError::new_err(format!(
                "dwt cannot turn {} into {element}",
                a.element()
            )))
        };
        with_element!(a.element(), S in [U8, U16, I16, I32, F32, F64] => {
            let a = a.source::<S>()?;
            with_element!(element, T in [I16, I32, F32, F64] => out.produce(
                || device.dwt::<T, _>(&a, &wavelet, &options),
                |out| device.dwt_into(&a, &wavelet, &options, out),
            ), else unsuited())
        }, else unsuited())
    }

    /// Inverts `dwt`, given the same wavelet, levels and origin.
    ///
    /// With `reduce`, it stops that many levels short, at a lower resolution.
    #[pyo3(
        signature = (c, wavelet, levels = Count(1), origin = [ZERO; 2], *, reduce = ZERO, out = None),
        text_signature = "($self, c, wavelet, levels=1, origin=(0, 0), *, reduce=0, out=None)"
    )]
    fn idwt<'py>(
        &self,
        py: Python<'py>,
        c: Array<'py>,
        wavelet: &str,
        levels: Count,
        origin: [Count; 2],
        reduce: Count,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, out) = (self.get(py)?, Destination::new(py, out, &[&c])?);
        let (wavelet, options) = transform(wavelet, levels, origin)?;
        with_element!(c.element(), T => {
            let c = c.source::<T>()?;
            out.produce(
                || device.idwt_reduced(&c, &wavelet, &options, reduce.0),
                |out| device.idwt_reduced_into(&c, &wavelet, &options, reduce.0, out),
            )
        })
    }
}
