//! The reductions that take NumPy's `axis`, `keepdims` and `out`.
//!
//! With none of the three, each returns a Python number.

use isokern::reduce::{self, AnyStats, AxisOp, Number, Statistic};
use numpy::{AllowTypeChange, PyArray, PyArrayLikeDyn, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::{IntoPyObjectExt, prelude::*};

use super::arguments::{Filter, axes};
use crate::Device;
use crate::array::Array;
use crate::convert::{Axes, Scalar, detached};
use crate::output::Destination;

/// `axis`, `keepdims` and `out`.
struct Form<'py>(Option<Axes>, bool, Option<Bound<'py, PyAny>>);

impl<'py> Form<'py> {
    fn is_number(&self) -> bool {
        matches!(self, Self(None, false, None))
    }

    fn destination(
        self,
        py: Python<'py>,
        a: &Array<'py>,
        include: Option<&Array<'py>>,
    ) -> PyResult<(reduce::Axes, Destination<'py>)> {
        let inputs: Vec<_> = [a].into_iter().chain(include).collect();
        Ok((axes(self.0, self.1), Destination::new(py, self.2, &inputs)?))
    }
}

impl Device {
    fn fold<'py>(
        &self,
        py: Python<'py>,
        op: AxisOp,
        a: Array<'py>,
        form: Form<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let input = a.any()?;
        if form.is_number() && (op == AxisOp::Sum || !input.is_empty()) {
            let device = self.on(py, &[&a])?;
            let number = detached(py, || match op {
                AxisOp::Sum => device.sum_any(input),
                _ => Ok(device
                    .min_max_any(input)?
                    .map_or(Number::F64(f64::NAN), |extrema| {
                        if op == AxisOp::Min {
                            extrema.min
                        } else {
                            extrema.max
                        }
                    })),
            })?;
            return Scalar(number).into_bound_py_any(py);
        }
        let (axes, out) = form.destination(py, &a, None)?;
        let device = self.on(py, &[&a, &out])?;
        out.run(|out| device.reduce_axes_any(op, input, &axes, out))
    }

    fn statistic<'py>(
        &self,
        py: Python<'py>,
        (statistic, of_whole): (Statistic, fn(AnyStats) -> f64),
        a: Array<'py>,
        form: Form<'py>,
        filter: Filter<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (input, options) = (a.any()?, filter.options()?);
        if form.is_number() {
            let device = self.on(py, &[&a, &filter.0])?;
            return of_whole(detached(py, || device.stats_any(input, &options))?)
                .into_bound_py_any(py);
        }
        let (axes, out) = form.destination(py, &a, filter.0.as_ref())?;
        let device = self.on(py, &[&a, &filter.0, &out])?;
        out.run(|out| device.statistic_axes_any(statistic, input, &axes, &options, out))
    }

    fn quantiles<'py>(
        &self,
        py: Python<'py>,
        (fractions, leading): (&[f64], &[usize]),
        a: Array<'py>,
        form: Form<'py>,
        filter: Filter<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (input, options) = (a.any()?, filter.options()?);
        if form.is_number() {
            let device = self.on(py, &[&a, &filter.0])?;
            let found = detached(py, || device.quantiles_any(input, fractions, &options))?;
            return match leading {
                [] => found[0].into_bound_py_any(py),
                _ => Ok(PyArray::from_vec(py, found).reshape(leading)?.into_any()),
            };
        }
        let (axes, out) = form.destination(py, &a, filter.0.as_ref())?;
        let device = self.on(py, &[&a, &filter.0, &out])?;
        out.run(|out| device.quantiles_axes_any(input, fractions, leading, &axes, &options, out))
    }
}

macro_rules! methods {
    (
        $($(#[$fold_doc:meta])* fold $fold:ident: $op:ident;)*
        ---
        $($(#[$doc:meta])* $name:ident: $method:ident($what:expr);)*
    ) => {
        #[pymethods]
        #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
        impl Device {
            $(
                $(#[$fold_doc])*
                #[pyo3(signature = (a, axis = None, keepdims = false, *, out = None))]
                fn $fold<'py>(
                    &self,
                    py: Python<'py>,
                    a: Array<'py>,
                    axis: Option<Axes>,
                    keepdims: bool,
                    out: Option<Bound<'py, PyAny>>,
                ) -> PyResult<Bound<'py, PyAny>> {
                    self.fold(py, AxisOp::$op, a, Form(axis, keepdims, out))
                }
            )*

            $(
                $(#[$doc])*
                ///
                /// An element counts as in `stats`. Where none does, the result is NaN.
                #[pyo3(signature = (
                    a, axis = None, keepdims = false, *,
                    include = None, min_valid = None, max_valid = None, out = None
                ))]
                fn $name<'py>(
                    &self,
                    py: Python<'py>,
                    a: Array<'py>,
                    axis: Option<Axes>,
                    keepdims: bool,
                    include: Option<Array<'py>>,
                    min_valid: Option<Scalar>,
                    max_valid: Option<Scalar>,
                    out: Option<Bound<'py, PyAny>>,
                ) -> PyResult<Bound<'py, PyAny>> {
                    let filter = Filter(include, min_valid, max_valid);
                    self.$method(py, $what, a, Form(axis, keepdims, out), filter)
                }
            )*

            /// The exact quantiles at `q`, from 0 to 1, as by `numpy.nanquantile`. The axes of `q`
            /// come first in the result.
            ///
            /// An element counts as in `stats`. Where none does, the result is NaN.
            #[pyo3(signature = (
                a, q, axis = None, keepdims = false, *,
                include = None, min_valid = None, max_valid = None, out = None
            ))]
            fn quantile<'py>(
                &self,
                py: Python<'py>,
                a: Array<'py>,
                q: PyArrayLikeDyn<'py, f64, AllowTypeChange>,
                axis: Option<Axes>,
                keepdims: bool,
                include: Option<Array<'py>>,
                min_valid: Option<Scalar>,
                max_valid: Option<Scalar>,
                out: Option<Bound<'py, PyAny>>,
            ) -> PyResult<Bound<'py, PyAny>> {
                crate::dtype::check_ndim(q.ndim() + a.any()?.shape().len())?;
                let fractions: Vec<f64> = q.call_method0("ravel")?.call_method0("tolist")?.extract()?;
                let filter = Filter(include, min_valid, max_valid);
                self.quantiles(py, (&fractions, q.shape()), a, Form(axis, keepdims, out), filter)
            }
        }
    };
}

methods! {
    /// Adds up an array, or each lane along `axis`: integers exactly, and floats pairwise.
    fold sum: Sum;
    /// The least element, or that of each lane along `axis`. NaN is skipped, as by `numpy.nanmin`.
    fold min: Min;
    /// The greatest element, or that of each lane along `axis`. NaN is skipped, as by `numpy.nanmax`.
    fold max: Max;
    ---
    /// The mean as `float64`, of an array or of each lane along `axis`.
    mean: statistic((Statistic::Mean, |stats| stats.mean));
    /// The population variance as `float64`, of an array or of each lane along `axis`.
    var: statistic((Statistic::Var, |stats| stats.var));
    /// The population standard deviation as `float64`, of an array or of each lane along `axis`.
    std: statistic((Statistic::Std, |stats| stats.std));
    /// The exact median as `float64`, of an array or of each lane along `axis`.
    median: quantiles((&[0.5], &[]));
}
