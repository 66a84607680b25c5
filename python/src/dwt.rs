//! The wavelet transform.

use isokern::dwt::{self, DenoiseOptions, DwtOptions, Parity, Shrink, Step, Subband, Taps};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PySlice, PyTuple};

use crate::Device;
use crate::array::Array;
use crate::convert::{Axes, Count, exception, named};
use crate::dtype::Dtype;
use crate::output::Destination;

const ZERO: Count = Count(0);

/// A step's target, the distance to its first tap, and its weights.
type StepArgument = (String, i32, Vec<f64>);

/// A wavelet of your own, with periodic edges, for `float32` and `float64` coefficients.
///
/// Each of the forward `steps` is `(target, first, weights)`. To every "even" or "odd" sample `x[i]`
/// it adds `weights[0] * x[i + first] + weights[1] * x[i + first + 2] + ...`, where `first` is odd.
/// The even samples then become the low band and the odd ones the high band, times `gains`.
#[pyclass(frozen, module = "isokern")]
pub struct Wavelet {
    wavelet: dwt::Wavelet,
    arguments: (Vec<StepArgument>, [f64; 2]),
}

#[pymethods]
impl Wavelet {
    #[new]
    #[pyo3(signature = (steps, gains = [1.0; 2]), text_signature = "(steps, gains=(1.0, 1.0))")]
    fn new(steps: Vec<StepArgument>, gains: [f64; 2]) -> PyResult<Self> {
        let step = |(target, first, weights): &StepArgument| {
            let target = match target.as_str() {
                "even" => Parity::Even,
                "odd" => Parity::Odd,
                _ => {
                    return Err(PyValueError::new_err(format!(
                        "a step changes \"even\" or \"odd\" samples, not {target:?}"
                    )));
                }
            };
            Ok(Step {
                target,
                update: Taps::new(*first, &weights[..]),
            })
        };
        let wavelet =
            dwt::Wavelet::periodic(steps.iter().map(step).collect::<PyResult<_>>()?, gains);
        Ok(Self {
            wavelet,
            arguments: (steps, gains),
        })
    }

    /// The names of the built-in wavelets.
    #[staticmethod]
    fn names() -> Vec<&'static str> {
        dwt::Wavelet::names().collect()
    }

    fn __getnewargs__(&self) -> (Vec<StepArgument>, [f64; 2]) {
        self.arguments.clone()
    }

    fn __repr__(&self) -> String {
        format!("Wavelet{:?}", self.arguments)
    }
}

/// A built-in wavelet's name, or a `Wavelet`.
struct AnyWavelet(dwt::Wavelet);

impl FromPyObject<'_, '_> for AnyWavelet {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(own) = object.cast::<Wavelet>() {
            return Ok(Self(own.get().wavelet.clone()));
        }
        named(&object.extract::<String>()?).map(Self)
    }
}

fn options(levels: Count, [x, y]: [Count; 2], axes: Option<Axes>) -> DwtOptions {
    let options = DwtOptions::default()
        .levels(levels.0)
        .origin(x.0 as u64, y.0 as u64);
    axes.map_or(options, |axes| options.axes(axes.0))
}

/// Reads one threshold, or an entry for each level from the coarsest: a threshold or a dict of them.
fn thresholds(shrink: &Bound<'_, PyAny>, mode: &str, levels: usize) -> PyResult<Shrink> {
    let new = match mode {
        "soft" => Shrink::soft,
        "hard" => Shrink::hard,
        _ => {
            return Err(PyValueError::new_err(format!(
                "mode is \"soft\" or \"hard\", not {mode:?}"
            )));
        }
    };
    let Ok(entries) = shrink.extract::<Vec<Bound<'_, PyAny>>>() else {
        return shrink.extract().map(new);
    };
    if entries.len() != levels {
        let count = entries.len();
        return Err(PyValueError::new_err(format!(
            "shrink has {count} entries, but there are {levels} levels"
        )));
    }
    (1..)
        .zip(entries.iter().rev())
        .try_fold(new(0.0), |all, (level, entry)| {
            match entry.cast::<PyDict>() {
                Ok(bands) => bands.iter().try_fold(all, |all, (key, threshold)| {
                    Ok(all.band(level, &key.extract::<String>()?, threshold.extract()?))
                }),
                Err(_) => Ok(all.level(level, entry.extract()?)),
            }
        })
}

/// Writable views of the bands of the coefficients `c`, in the form that `pywt.wavedecn` gives.
///
/// The list starts with the lowest resolution. A dict of details follows for each level, from the
/// coarsest, whose keys have a letter for each axis: "a" for low-pass and "d" for high-pass.
#[pyfunction]
#[pyo3(
    signature = (c, levels = Count(1), origin = [ZERO; 2], *, axes = None),
    text_signature = "(c, levels=1, origin=(0, 0), *, axes=None)"
)]
pub fn bands<'py>(
    c: &Bound<'py, PyAny>,
    levels: Count,
    origin: [Count; 2],
    axes: Option<Axes>,
) -> PyResult<Bound<'py, PyList>> {
    let py = c.py();
    if !(c.hasattr("shape")? && c.hasattr("__getitem__")?) {
        return Err(PyTypeError::new_err(format!(
            "bands takes an array that can be sliced, such as NumPy's or a tensor, not a {}",
            c.get_type().name()?
        )));
    }
    let shape: Vec<usize> = c.getattr("shape")?.extract()?;
    let bands = options(levels, origin, axes)
        .subbands(&shape)
        .map_err(exception)?;
    let view = |band: &Subband| {
        let ranges = band.ranges.iter();
        let slices =
            ranges.map(|range| PySlice::new(py, range.start as isize, range.end as isize, 1));
        c.get_item(PyTuple::new(py, slices)?)
    };
    let list = PyList::new(py, [view(&bands[0])?])?;
    for level in bands[1..].chunk_by(|a, b| a.level == b.level) {
        let details = PyDict::new(py);
        level
            .iter()
            .try_for_each(|band| details.set_item(&band.key, view(band)?))?;
        list.append(details)?;
    }
    Ok(list)
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
impl Device {
    /// The wavelet transform along one to three `axes`, as one array in Mallat's layout.
    ///
    /// `wavelet` is a `Wavelet`, or a name: JPEG 2000's "cdf53" and "cdf97", the integer "haar", or
    /// PyWavelets' "db4", "sym8" and so on, with its "periodization". An array of over two dimensions
    /// must name its `axes`, and the others are a batch. `origin` is the (x, y) of the first sample.
    /// The coefficients have the type `dtype`, or that of `out`, or else one that holds the pixels.
    /// An integer that overflows it is an error, or with `wrap` wraps round, which `idwt` undoes.
    #[pyo3(
        signature = (a, wavelet, levels = Count(1), origin = [ZERO; 2], *, axes = None, dtype = None, wrap = false, out = None),
        text_signature = "($self, a, wavelet, levels=1, origin=(0, 0), *, axes=None, dtype=None, wrap=False, out=None)"
    )]
    fn dwt<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        wavelet: AnyWavelet,
        levels: Count,
        origin: [Count; 2],
        axes: Option<Axes>,
        dtype: Option<Dtype>,
        wrap: bool,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let out = Destination::new(py, out, &[&a])?;
        let (device, a) = (self.on(py, &[&a, &out])?, a.any()?);
        let options = options(levels, origin, axes).checked(!wrap);
        let element = dtype.map(|dtype| dtype.0);
        out.run(|out| device.dwt_any(a, &wavelet.0, &options, element, out))
    }

    /// Inverts `dwt`, given the same wavelet, levels, origin and axes.
    ///
    /// With `reduce`, it stops that many levels short, at a lower resolution. With `shrink`, it
    /// thresholds the details as it reads them, in the `mode` "soft" or "hard". That is one number, or
    /// a list like `bands(c)[1:]`: for each level from the coarsest, a number or a dict of them.
    #[pyo3(
        signature = (c, wavelet, levels = Count(1), origin = [ZERO; 2], *, axes = None, reduce = ZERO, shrink = None, mode = "soft", out = None),
        text_signature = "($self, c, wavelet, levels=1, origin=(0, 0), *, axes=None, reduce=0, shrink=None, mode='soft', out=None)"
    )]
    fn idwt<'py>(
        &self,
        py: Python<'py>,
        c: Array<'py>,
        wavelet: AnyWavelet,
        levels: Count,
        origin: [Count; 2],
        axes: Option<Axes>,
        reduce: Count,
        shrink: Option<Bound<'py, PyAny>>,
        mode: &str,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let shrink = shrink
            .map(|shrink| thresholds(&shrink, mode, levels.0))
            .transpose()?;
        let out = Destination::new(py, out, &[&c])?;
        let (device, c) = (self.on(py, &[&c, &out])?, c.any()?);
        let options = options(levels, origin, axes);
        out.run(|out| device.idwt_any(c, &wavelet.0, &options, reduce.0, shrink.as_ref(), out))
    }

    /// Removes white noise with a float wavelet, by BayesShrink, as scikit-image's `denoise_wavelet`.
    ///
    /// `levels` defaults by the array's size. Each frame and each channel outside `axes` is denoised
    /// by itself, with the noise's standard deviation `sigma`, or else an estimate. The result has the
    /// input's scale, in floats. With an integer `dtype` or `out`, it is rounded and clipped.
    #[pyo3(
        signature = (a, wavelet = None, levels = None, *, axes = None, sigma = None, dtype = None, out = None),
        text_signature = "($self, a, wavelet='sym4', levels=None, *, axes=None, sigma=None, dtype=None, out=None)"
    )]
    fn denoise<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        wavelet: Option<AnyWavelet>,
        levels: Option<Count>,
        axes: Option<Axes>,
        sigma: Option<f64>,
        dtype: Option<Dtype>,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let wavelet = wavelet.map_or_else(DenoiseOptions::usual_wavelet, |wavelet| wavelet.0);
        let mut options = axes.map_or_else(DenoiseOptions::default, |axes| {
            DenoiseOptions::default().axes(axes.0)
        });
        (options.levels, options.sigma) = (levels.map(|levels| levels.0), sigma);
        let out = Destination::new(py, out, &[&a])?;
        let (device, a) = (self.on(py, &[&a, &out])?, a.any()?);
        out.run(|out| device.denoise_any(a, &wavelet, &options, dtype.map(|dtype| dtype.0), out))
    }
}
