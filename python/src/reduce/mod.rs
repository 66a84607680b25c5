//! Reductions.

mod arguments;
mod axes;

use isokern::ndarray::{IxDyn, aview1};
use isokern::reduce::{AnyStats, Extrema, Number};
use isokern::{AnyTarget, AnyView};
use numpy::IntoPyArray;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use arguments::Filter;
pub use arguments::Labels;

use crate::Device;
use crate::array::Array;
use crate::convert::{Axes, Count, Position, Scalar, detached, record};
use crate::output::{Destination, hand_over};

#[pymethods]
#[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
impl Device {
    /// Both extrema and their first positions. NaN is skipped; `None` if nothing is left.
    fn min_max<'py>(&self, py: Python<'py>, a: Array<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (device, a) = (self.on(py, &[&a])?, a.any()?);
        let found = detached(py, || device.min_max_any(a))?;
        found
            .map(|extrema| record!(py, "Extrema", fields(extrema)))
            .transpose()
    }

    /// The count, sum, mean, population standard deviation and extrema, in one pass.
    ///
    /// An element counts if it is not NaN, `include` is non-zero there, and it lies between
    /// `min_valid` and `max_valid`, both inclusive. `include` has the shape of `a`, or of its last axes.
    ///
    /// With `axis`, each field is an array with a value for each lane. With `labels`, an array of
    /// integers or a `Labels` that has the shape of the last axes, each field has the other axes and
    /// then one for the labels.
    #[pyo3(signature = (
        a, include = None, min_valid = None, max_valid = None, *,
        axis = None, keepdims = false, labels = None
    ))]
    fn stats<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        include: Option<Array<'py>>,
        min_valid: Option<Scalar>,
        max_valid: Option<Scalar>,
        axis: Option<Axes>,
        keepdims: bool,
        labels: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let filter = Filter(include, min_valid, max_valid);
        let (device, input, options) =
            (self.on(py, &[&a, &filter.0])?, a.any()?, filter.options()?);
        let found = match (labels, axis.is_some() || keepdims) {
            (None, false) => {
                return stats_record(py, detached(py, || device.stats_any(input, &options))?);
            }
            (None, true) => {
                let axes = arguments::axes(axis, keepdims);
                detached(py, || device.stats_axes_any(input, &axes, &options))?
            }
            (Some(labels), false) => {
                let labels = match labels.cast::<Labels>() {
                    Ok(prepared) => prepared.clone(),
                    Err(_) => Bound::new(py, Labels::new(py, labels.extract()?)?)?,
                };
                let labels = labels.get().prepared()?;
                detached(py, || device.stats_by_label_any(input, labels, &options))?
            }
            (Some(_), true) => {
                return Err(PyValueError::new_err(
                    "`labels` cannot be combined with `axis` or `keepdims`",
                ));
            }
        };
        let [count, sum, mean, std, min, max] = [
            found.count,
            found.sum,
            found.mean,
            found.std,
            found.min,
            found.max,
        ]
        .map(|buffer| hand_over(py, buffer, a.is_resident()));
        record!(py, "GroupStats", (count?, sum?, mean?, std?, min?, max?))
    }

    /// The first position of `value`, or `None`. NaN is never found.
    fn find(&self, py: Python<'_>, a: Array<'_>, value: Scalar) -> PyResult<Option<Position>> {
        let (device, a) = (self.on(py, &[&a])?, a.any()?);
        Ok(detached(py, || device.find_any(a, value.0))?.map(Position))
    }

    /// The `uint64` counts and the edges of `bins` equal bins over `range`, as by `numpy.histogram`.
    /// The range defaults to the extrema. An element counts as in `stats`.
    ///
    /// Without `bins`, the result is the counts alone of each value of 8- or 16-bit integers: 256 or
    /// 65536, from the type's least value.
    #[pyo3(signature = (
        a, bins = None, range = None, *, include = None, min_valid = None, max_valid = None, out = None
    ))]
    fn histogram<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        bins: Option<Count>,
        range: Option<[f64; 2]>,
        include: Option<Array<'py>>,
        min_valid: Option<Scalar>,
        max_valid: Option<Scalar>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let out = out
            .map(|out| Destination::new(py, Some(out), &[&a]))
            .transpose()?;
        let (filter, bins) = (
            Filter(include, min_valid, max_valid),
            bins.map(|bins| bins.0),
        );
        let (device, input, options) =
            (self.on(py, &[&a, &filter.0])?, a.any()?, filter.options()?);
        let found = detached(py, || device.histogram_any(input, bins, range, &options))?;
        let counts = match out {
            None => found.counts.into_pyarray(py).into_any(),
            Some(out) => out.run(|out| {
                let counts = AnyView::from(aview1(&found.counts));
                match out.expect("there is an output") {
                    AnyTarget::Host(out) => device.upload_any(counts.into())?.read(out)?,
                    AnyTarget::Resident(out) => out.write(&counts)?,
                }
                Ok(None)
            })?,
        };
        match bins {
            Some(_) => record!(
                py,
                "Histogram",
                (counts, found.bins.edges().into_pyarray(py))
            ),
            None => Ok(counts),
        }
    }

    /// The commonest value of 8- or 16-bit integers, the lowest on a tie, and its count. `None` if
    /// the array is empty.
    fn mode<'py>(&self, py: Python<'py>, a: Array<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (device, a) = (self.on(py, &[&a])?, a.any()?);
        let found = detached(py, || device.mode_any(a))?;
        found
            .map(|(value, count)| record!(py, "Mode", (Scalar(value), count)))
            .transpose()
    }
}

/// Makes a `Stats` record.
pub fn stats_record(py: Python<'_>, stats: AnyStats) -> PyResult<Bound<'_, PyAny>> {
    let (count, sum, mean, std) = (stats.count, Scalar(stats.sum), stats.mean, stats.std);
    match stats.extrema.map(fields) {
        Some((min, max, argmin, argmax)) => record!(
            py,
            "Stats",
            (count, sum, mean, std, min, max, argmin, argmax)
        ),
        None => record!(py, "Stats", (count, sum, mean, std)),
    }
}

fn fields(extrema: Extrema<Number, IxDyn>) -> (Scalar, Scalar, Position, Position) {
    (
        Scalar(extrema.min),
        Scalar(extrema.max),
        Position(extrema.argmin),
        Position(extrema.argmax),
    )
}
