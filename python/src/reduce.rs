//! Reductions.

use isokern::ndarray::{Dimension, IxDyn, aview1};
use isokern::reduce::{Extrema, Number, StatsOptions};
use isokern::{Target, with_element};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::{IntoPyObjectExt, prelude::*};

use crate::Device;
use crate::array::{Array, Mask};
use crate::convert::{Position, Scalar, detached, record};
use crate::output::Destination;

/// Runs one of the reductions along an axis, whose forms share their arguments.
macro_rules! along {
    ($device:expr, $py:expr, $a:expr, $axis:expr, $out:expr, $make:ident, $fill:ident) => {{
        let (device, out) = ($device.get($py)?, Destination::new($py, $out, &[&$a])?);
        with_element!($a.element(), T => {
            let a = $a.source::<T>()?;
            let axis = counted_from_the_start($axis, a.raw_dim().ndim())?;
            out.produce(|| device.$make(&a, axis), |out| device.$fill(&a, axis, out))
        })
    }};
}

#[pymethods]
impl Device {
    /// Adds up an array, or each lane along `axis`: integers exactly, and floats pairwise.
    #[pyo3(signature = (a, axis = None, *, out = None))]
    fn sum<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        axis: Option<isize>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(axis) = axis {
            return along!(self, py, a, axis, out, sum_axis, sum_axis_into);
        }
        if out.is_some() {
            return Err(PyValueError::new_err(
                "`out` needs an `axis`: without one the sum is a number",
            ));
        }
        let device = self.get(py)?;
        with_element!(a.element(), T => {
            let a = a.source::<T>()?;
            detached(py, || device.sum(&a).map(Scalar::of))?.into_bound_py_any(py)
        })
    }

    /// The least element of each lane along `axis`. NaN is skipped, as by `numpy.nanmin`.
    #[pyo3(signature = (a, axis, *, out = None))]
    fn min<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        axis: isize,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        along!(self, py, a, axis, out, min_axis, min_axis_into)
    }

    /// The greatest element of each lane along `axis`. NaN is skipped, as by `numpy.nanmax`.
    #[pyo3(signature = (a, axis, *, out = None))]
    fn max<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        axis: isize,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        along!(self, py, a, axis, out, max_axis, max_axis_into)
    }

    /// Both extrema and their first positions. NaN is skipped; `None` if nothing is left.
    fn min_max<'py>(&self, py: Python<'py>, a: Array<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let device = self.get(py)?;
        let found = with_element!(a.element(), T => {
            let a = a.source::<T>()?;
            detached(py, || device.min_max(&a))?.map(fields)
        });
        found
            .map(|fields| record!(py, "Extrema", fields))
            .transpose()
    }

    /// The count, sum, mean, population standard deviation and extrema, in one pass.
    ///
    /// An element counts if it is not NaN, `include` is non-zero there, and it lies between
    /// `min_valid` and `max_valid`, both inclusive.
    #[pyo3(signature = (a, include = None, min_valid = None, max_valid = None))]
    fn stats<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        include: Option<Mask<'py>>,
        min_valid: Option<Scalar>,
        max_valid: Option<Scalar>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, mut options) = (self.get(py)?, StatsOptions::default());
        let include = include.as_ref().map(Mask::source).transpose()?;
        if let Some(include) = &include {
            options = options.include(include);
        }
        (options.min_valid, options.max_valid) =
            (min_valid.map(|end| end.0), max_valid.map(|end| end.0));
        with_element!(a.element(), T => {
            let a = a.source::<T>()?;
            let found = detached(py, || device.stats(&a, &options))?;
            stats(py, (found.count, found.sum.into(), found.mean, found.std), found.extrema.map(fields))
        })
    }

    /// The first position of `value`, or `None`. NaN is never found.
    fn find(&self, py: Python<'_>, a: Array<'_>, value: Scalar) -> PyResult<Option<Position>> {
        let device = self.get(py)?;
        with_element!(a.element(), T => {
            let (a, Ok(value)) = (a.source::<T>()?, value.0.to_element()) else {
                return Ok(None);
            };
            Ok(detached(py, || device.find(&a, value))?.map(Position))
        })
    }

    /// Counts each value of a `uint8` or `uint16` array, in 256 or 65536 `uint64` bins.
    #[pyo3(signature = (a, *, out = None))]
    fn histogram<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let device = self.get(py)?;
        let out = out
            .map(|out| Destination::new(py, Some(out), &[&a]))
            .transpose()?;
        let counts = with_element!(a.element(), T => {
            let a = a.source::<T>()?;
            detached(py, || device.histogram(&a))?
        });
        let Some(out) = out else {
            return Ok(counts.into_pyarray(py).into_any());
        };
        let view = aview1(&counts).into_dyn();
        out.produce(
            || device.upload(&view),
            |out| match out {
                Target::Host(out) => device.upload(&view)?.read(out),
                Target::Resident(out) => out.write(&view),
            },
        )
    }

    /// The commonest value of a `uint8` or `uint16` array, the lowest on a tie, and its count.
    /// `None` if the array is empty.
    fn mode<'py>(&self, py: Python<'py>, a: Array<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let device = self.get(py)?;
        let found = with_element!(a.element(), T => {
            let a = a.source::<T>()?;
            detached(py, || device.mode(&a))?.map(|(value, count)| (Scalar::of(value), count))
        });
        found.map(|fields| record!(py, "Mode", fields)).transpose()
    }
}

/// Resolves NumPy's negative axes.
fn counted_from_the_start(axis: isize, ndim: usize) -> PyResult<usize> {
    let resolved = usize::try_from(axis).ok().or(ndim.checked_add_signed(axis));
    resolved.ok_or_else(|| {
        PyValueError::new_err(format!("axis {axis} is out of range for {ndim} dimensions"))
    })
}

type ExtremaFields = (Scalar, Scalar, Position, Position);

pub fn fields(extrema: Extrema<impl Into<Number>, IxDyn>) -> ExtremaFields {
    let Extrema {
        min,
        max,
        argmin,
        argmax,
    } = extrema;
    (
        Scalar::of(min),
        Scalar::of(max),
        Position(argmin),
        Position(argmax),
    )
}

/// Makes a `Stats` record.
pub fn stats(
    py: Python<'_>,
    (count, sum, mean, std): (u64, Number, f64, f64),
    extrema: Option<ExtremaFields>,
) -> PyResult<Bound<'_, PyAny>> {
    match extrema {
        Some((min, max, argmin, argmax)) => record!(
            py,
            "Stats",
            (count, Scalar(sum), mean, std, min, max, argmin, argmax)
        ),
        None => record!(py, "Stats", (count, Scalar(sum), mean, std)),
    }
}
