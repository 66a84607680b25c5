//! Corners and peaks.

use isokern::corners::{CornerOptions, Peak, PeakOptions, RefineOptions, ResponseOptions, Score};
use isokern::ndarray::Array2;
use isokern::reduce::Number;
use isokern::with_element;
use numpy::{AllowTypeChange, IntoPyArray, PyArray2, PyArrayLikeDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::Device;
use crate::array::{Array, Mask};
use crate::convert::{Count, Scalar, call, detached, exception};
use crate::output::Destination;

/// Points as rows that start with x and y: those of `corners`, or OpenCV's of shape (n, 1, 2).
struct Points(Vec<[f32; 2]>);

impl FromPyObject<'_, '_> for Points {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let array: PyArrayLikeDyn<'_, f32, AllowTypeChange> =
            call!(object.py(), "numpy", "array", (object, "f4"))?.extract()?;
        let array = array.as_array();
        match array.shape() {
            [0, ..] => Ok(Self(Vec::new())),
            [_, 2 | 3] | [_, 1, 2] => Ok(Self(
                array
                    .rows()
                    .into_iter()
                    .map(|row| [row[0], row[1]])
                    .collect(),
            )),
            shape => Err(PyValueError::new_err(format!(
                "points are rows of x and y, not an array of shape {shape:?}"
            ))),
        }
    }
}

fn response(
    block: Count,
    gradient: Option<Bound<'_, PyAny>>,
    harris: bool,
    k: f64,
) -> PyResult<ResponseOptions> {
    let mut options = ResponseOptions::default()
        .block(block.0)
        .harris(harris.then_some(k));
    if let Some(gradient) = gradient {
        options.gradient = gradient.str()?.to_cow()?.parse().map_err(exception)?;
    }
    Ok(options)
}

fn rows<T: Score + Into<Number>>(peaks: &[Peak<T>]) -> Array2<f64> {
    let row = |peak: &Peak<T>| {
        [
            peak.x.into(),
            peak.y.into(),
            Into::<Number>::into(peak.score).to_f64(),
        ]
    };
    peaks.iter().map(row).collect::<Vec<_>>().into()
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
impl Device {
    /// OpenCV's `goodFeaturesToTrack` for a `uint8`, `uint16` or `float32` image.
    ///
    /// Returns `float32` rows of x, y and score, strongest first. `max_corners` 0 is no limit.
    /// Corners lie where `mask` is non-zero, and keep `min_distance` from each other and from the
    /// `existing` points. `gradient` is 1, 3 (the default), 5, 7 or "scharr".
    #[pyo3(
        signature = (image, max_corners = Count(0), quality = 0.01, min_distance = 10.0, *, mask = None, existing = None, block = Count(3), gradient = None, harris = false, k = 0.04),
        text_signature = "($self, image, max_corners=0, quality=0.01, min_distance=10.0, *, mask=None, existing=None, block=3, gradient=None, harris=False, k=0.04)"
    )]
    fn corners<'py>(
        &self,
        py: Python<'py>,
        image: Array<'py>,
        max_corners: Count,
        quality: f64,
        min_distance: f64,
        mask: Option<Mask<'py>>,
        existing: Option<Points>,
        block: Count,
        gradient: Option<Bound<'py, PyAny>>,
        harris: bool,
        k: f64,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (device, mask) = (self.get(py)?, mask.as_ref().map(Mask::source).transpose()?);
        let mut options = CornerOptions::default()
            .max_corners(max_corners.0)
            .quality(quality)
            .min_distance(min_distance)
            .existing(existing.as_ref().map_or(&[], |points| &points.0))
            .response(response(block, gradient, harris, k)?);
        if let Some(mask) = &mask {
            options = options.mask(mask);
        }
        let corners = with_element!(image.element(), T => {
            let image = image.source::<T>()?;
            detached(py, || device.corners(&image, &options))?
        });
        Ok(rows(&corners).mapv(|value| value as f32).into_pyarray(py))
    }

    /// Each pixel's minimum eigenvalue, or Harris measure, as `float32`. See `corners`.
    #[pyo3(
        signature = (image, *, block = Count(3), gradient = None, harris = false, k = 0.04, out = None),
        text_signature = "($self, image, *, block=3, gradient=None, harris=False, k=0.04, out=None)"
    )]
    fn corner_response<'py>(
        &self,
        py: Python<'py>,
        image: Array<'py>,
        block: Count,
        gradient: Option<Bound<'py, PyAny>>,
        harris: bool,
        k: f64,
        out: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (device, out) = (self.get(py)?, Destination::new(py, out, &[&image])?);
        let options = response(block, gradient, harris, k)?;
        with_element!(image.element(), T => {
            let image = image.source::<T>()?;
            out.produce(|| device.corner_response(&image, &options), |out| device.corner_response_into(&image, &options, out))
        })
    }

    /// The local maxima of a `float32` or `int32` map that are greater than `threshold`.
    ///
    /// Returns `float64` rows of x, y and value, strongest first. `max_peaks` 0 is no limit.
    #[pyo3(
        signature = (a, threshold, *, mask = None, max_peaks = Count(0)),
        text_signature = "($self, a, threshold, *, mask=None, max_peaks=0)"
    )]
    fn find_peaks<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        threshold: Scalar,
        mask: Option<Mask<'py>>,
        max_peaks: Count,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (device, mask) = (self.get(py)?, mask.as_ref().map(Mask::source).transpose()?);
        let mut options = PeakOptions::default().max_peaks(max_peaks.0);
        if let Some(mask) = &mask {
            options = options.mask(mask);
        }
        with_element!(a.element(), T in [I32, F32] => {
            let a = a.source::<T>()?;
            let peaks = detached(py, || device.find_peaks(&a, threshold.0.to_threshold()?, &options))?;
            Ok(rows(&peaks).into_pyarray(py))
        }, else Err(PyValueError::new_err(format!("find_peaks takes f32 or i32, not {}", a.element()))))
    }

    /// OpenCV's `cornerSubPix`: returns the points, moved to sub-pixel positions, as rows of x, y.
    ///
    /// The window reaches `half_window` pixels each way. The search ends after `max_iterations`
    /// steps, or at one shorter than `epsilon`.
    #[pyo3(signature = (image, points, *, half_window = None, max_iterations = None, epsilon = None))]
    fn refine_corners<'py>(
        &self,
        py: Python<'py>,
        image: Array<'py>,
        mut points: Points,
        half_window: Option<Count>,
        max_iterations: Option<Count>,
        epsilon: Option<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (device, mut options) = (self.get(py)?, RefineOptions::default());
        options.half_window = half_window.map_or(options.half_window, |half| [half.0; 2]);
        options.max_iterations = max_iterations.map_or(options.max_iterations, |count| count.0);
        options.epsilon = epsilon.unwrap_or(options.epsilon);
        with_element!(image.element(), T => {
            let image = image.source::<T>()?;
            detached(py, || device.refine_corners(&image, &options, &mut points.0))?;
        });
        Ok(Array2::from(points.0).into_pyarray(py))
    }
}
