//! Corners and peaks.

use isokern::corners::{CornerOptions, Found, Peak, PeakOptions, RefineOptions, ResponseOptions};
use isokern::ndarray::Array2;
use isokern::reduce::Number;
use numpy::{AllowTypeChange, IntoPyArray, PyArray2, PyArrayLikeDyn};
use pyo3::exceptions::PyValueError;
use pyo3::{IntoPyObjectExt, prelude::*};

use crate::Device;
use crate::array::Array;
use crate::convert::{Count, Scalar, call, detached, exception, named};
use crate::csr::PerPixel;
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

/// The rows and columns of a grid of cells.
struct Cells(usize, usize);

impl FromPyObject<'_, '_> for Cells {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let [Count(rows), Count(columns)] = object.extract::<[Count; 2]>().map_err(|cause| {
            let message = format!("`cells` is (rows, columns), such as (4, 5), not {object:?}");
            PyErr::from_type(cause.get_type(object.py()), message)
        })?;
        Ok(Self(rows, columns))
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
        options.gradient = named(&gradient.str()?.to_cow()?)?;
    }
    Ok(options)
}

/// An array of rows for one frame, and a list of them for a batch.
fn rows<'py, T, U: numpy::Element + isokern::Element>(
    py: Python<'py>,
    found: Found<T>,
    row: fn(&Peak<T>) -> [U; 3],
) -> PyResult<Bound<'py, PyAny>> {
    let array = |peaks: Vec<Peak<T>>| {
        let mut rows = isokern::zeroed::<[U; 3]>(peaks.len()).map_err(exception)?;
        for (to, peak) in rows.iter_mut().zip(&peaks) {
            *to = row(peak);
        }
        Ok(Array2::from(rows).into_pyarray(py).into_any())
    };
    match found {
        Found::Frame(peaks) => array(peaks),
        Found::Batch(frames) => {
            let arrays: PyResult<Vec<_>> = frames.into_iter().map(array).collect();
            arrays?.into_bound_py_any(py)
        }
    }
}

#[pymethods]
#[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
impl Device {
    /// OpenCV's `goodFeaturesToTrack` for an image, or for a batch of them along leading axes.
    ///
    /// Returns `float32` rows of x, y and score, strongest first, and for a batch a list of such
    /// arrays. `max_corners` 0 is no limit. Corners lie where `mask` is non-zero, and keep
    /// `min_distance` from each other and from the `existing` points. With `color`, "rgb" or "bgr",
    /// the last axis has 3 or 4 channels. `cells` is the rows and columns of a grid, each cell of
    /// which has its own threshold and is filled up to `per_cell` points, existing ones included.
    /// `gradient` is 1, 3 (the default), 5, 7 or "scharr".
    #[pyo3(
        signature = (image, max_corners = Count(0), quality = 0.01, min_distance = 10.0, *, mask = None, existing = None, color = None, cells = None, per_cell = None, block = Count(3), gradient = None, harris = false, k = 0.04),
        text_signature = "($self, image, max_corners=0, quality=0.01, min_distance=10.0, *, mask=None, existing=None, color=None, cells=None, per_cell=None, block=3, gradient=None, harris=False, k=0.04)"
    )]
    fn corners<'py>(
        &self,
        py: Python<'py>,
        image: Array<'py>,
        max_corners: Count,
        quality: f64,
        min_distance: f64,
        mask: Option<Array<'py>>,
        existing: Option<Points>,
        color: Option<&str>,
        cells: Option<Cells>,
        per_cell: Option<Count>,
        block: Count,
        gradient: Option<Bound<'py, PyAny>>,
        harris: bool,
        k: f64,
    ) -> PyResult<Bound<'py, PyAny>> {
        let device = self.on(py, &[&image, &mask])?;
        let Cells(cell_rows, cell_columns) = cells.unwrap_or(Cells(1, 1));
        let mut options = CornerOptions::default()
            .max_corners(max_corners.0)
            .quality(quality)
            .min_distance(min_distance)
            .existing(existing.as_ref().map_or(&[], |points| &points.0))
            .color(color.map(named).transpose()?)
            .cells(cell_rows, cell_columns)
            .per_cell(per_cell.map_or(0, |count| count.0))
            .response(response(block, gradient, harris, k)?);
        options.mask = mask.as_ref().map(Array::any).transpose()?;
        let image = image.any()?;
        let found = detached(py, || device.corners_any(image, &options))?;
        rows(py, found, |corner| {
            [corner.x as f32, corner.y as f32, corner.score]
        })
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
        let out = Destination::new(py, out, &[&image])?;
        let device = self.on(py, &[&image, &out])?;
        let (image, options) = (image.any()?, response(block, gradient, harris, k)?);
        out.run(|out| device.corner_response_any(image, &options, out))
    }

    /// The local maxima of a map that are greater than `threshold`, a number or an array.
    ///
    /// Returns `float64` rows of x, y and value, strongest first, and for a batch a list of such
    /// arrays. `max_peaks` 0 is no limit. A pixel outside `min_valid` to `max_valid` is no peak, and
    /// hides none.
    #[pyo3(
        signature = (a, threshold, *, mask = None, max_peaks = Count(0), min_valid = None, max_valid = None),
        text_signature = "($self, a, threshold, *, mask=None, max_peaks=0, min_valid=None, max_valid=None)"
    )]
    fn find_peaks<'py>(
        &self,
        py: Python<'py>,
        a: Array<'py>,
        threshold: PerPixel<'py>,
        mask: Option<Array<'py>>,
        max_peaks: Count,
        min_valid: Option<Scalar>,
        max_valid: Option<Scalar>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let device = self.on(py, &[&a, &threshold, &mask])?;
        let mut options = PeakOptions::default().max_peaks(max_peaks.0);
        options.mask = mask.as_ref().map(Array::any).transpose()?;
        [options.valid.min, options.valid.max] =
            [min_valid, max_valid].map(|end| end.map(|end| end.0));
        let (a, threshold) = (a.any()?, threshold.any()?);
        let found = detached(py, || device.find_peaks_any(a, &threshold, &options))?;
        rows(py, found, |peak: &Peak<Number>| {
            [peak.x.into(), peak.y.into(), peak.score.to_f64()]
        })
    }

    /// OpenCV's `cornerSubPix`: returns the points, moved to sub-pixel positions, as rows of x, y.
    ///
    /// The window reaches `half_window` pixels each way. The search ends after `max_iterations`
    /// steps, or at one shorter than `epsilon`. `color` is as for `corners`.
    #[pyo3(signature = (image, points, *, half_window = None, max_iterations = None, epsilon = None, color = None))]
    fn refine_corners<'py>(
        &self,
        py: Python<'py>,
        image: Array<'py>,
        mut points: Points,
        half_window: Option<Count>,
        max_iterations: Option<Count>,
        epsilon: Option<f64>,
        color: Option<&str>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (device, mut options) = (self.on(py, &[&image])?, RefineOptions::default());
        options.half_window = half_window.map_or(options.half_window, |half| [half.0; 2]);
        options.max_iterations = max_iterations.map_or(options.max_iterations, |count| count.0);
        options.epsilon = epsilon.unwrap_or(options.epsilon);
        options.color = color.map(named).transpose()?;
        let image = image.any()?;
        detached(py, || {
            device.refine_corners_any(image, &options, &mut points.0)
        })?;
        Ok(Array2::from(points.0).into_pyarray(py))
    }
}
