//! NumPy arrays as results and as `out`, without copies.
#![allow(unsafe_code)]

use std::ops::Range;

use isokern::ndarray::{ArrayD, Dimension, IxDyn};
use isokern::{ElementType, Result, Target};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::{IntoPyObjectExt, intern, prelude::*};

use crate::array::{Array, Dtype, Element, check_ndim, is_native};
use crate::buffer::{Buffer, mistyped};
use crate::convert::{call, detached, exception};
use crate::fork::Local;

/// Where a call puts the array that it makes.
pub enum Destination<'py> {
    New { py: Python<'py>, resident: bool },
    Array(Bound<'py, PyUntypedArray>, ElementType),
    Buffer(PyRefMut<'py, Buffer>),
}

impl<'py> Destination<'py> {
    /// Checks the `out` argument of a call with these inputs.
    pub fn new(
        py: Python<'py>,
        out: Option<Bound<'py, PyAny>>,
        inputs: &[&Array<'py>],
    ) -> PyResult<Self> {
        let overlap = || PyValueError::new_err("`out` overlaps an input");
        let Some(out) = out else {
            let resident = inputs.iter().any(|input| input.is_resident());
            return Ok(Self::New { py, resident });
        };
        if let Ok(buffer) = out.cast::<Buffer>() {
            return buffer
                .try_borrow_mut()
                .map(Self::Buffer)
                .map_err(|_| overlap());
        }
        let out = out
            .cast_into::<PyUntypedArray>()
            .map_err(|_| PyTypeError::new_err("`out` must be a NumPy array or a Buffer"))?;
        check_ndim(out.ndim())?;
        let flags = out.getattr(intern!(py, "flags"))?;
        if !flags.getattr(intern!(py, "writeable"))?.is_truthy()? {
            return Err(PyValueError::new_err("`out` is read-only"));
        }
        for input in inputs {
            if let Array::Host(input, _) = input
                && share_memory(input, &out)?
            {
                return Err(overlap());
            }
        }
        let element = Dtype::of(&out.dtype())?.0;
        Ok(Self::Array(out, element))
    }

    /// The type of the `out` argument, if there is one.
    pub fn element(&self) -> Option<ElementType> {
        match self {
            Self::Array(_, element) => Some(*element),
            Self::Buffer(buffer) => Some(buffer.element),
            Self::New { .. } => None,
        }
    }

    /// Runs a call in its allocating form or its `*_into` form, and returns the result.
    pub fn produce<T: Element, D: Dimension + 'static>(
        self,
        make: impl FnOnce() -> Result<isokern::Buffer<T, D>> + Send,
        fill: impl FnOnce(&mut Target<'_, T, IxDyn>) -> Result<()> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Array(_, element) if element != T::TYPE => Err(mistyped(element, T::TYPE)),
            Self::Array(out, _) if is_native(&out) && has_distinct_elements(&out) => {
                // SAFETY: the elements are distinct, aligned, writeable `T`s that no input shares.
                let view = unsafe { out.cast_unchecked::<PyArrayDyn<T>>().as_array_mut() };
                detached(out.py(), || fill(&mut Target::Host(view)))?;
                Ok(out.into_any())
            }
            Self::Array(out, _) => {
                let py = out.py();
                let zeros = isokern::zeroed(out.len()).map_err(exception)?;
                let mut native =
                    ArrayD::from_shape_vec(out.shape(), zeros).expect("the length fits");
                detached(py, || fill(&mut Target::Host(native.view_mut())))?;
                out.set_item(py.Ellipsis(), native.into_pyarray(py))?;
                Ok(out.into_any())
            }
            Self::Buffer(mut out) => {
                let py = out.py();
                let buffer = out.typed_mut()?;
                detached(py, || fill(&mut Target::Resident(buffer)))?;
                Ok(out.into_pyobject(py)?.into_any())
            }
            Self::New { py, resident } => hand_over(py, detached(py, make)?, resident),
        }
    }
}

/// The memory behind a returned array. When the array goes, the device reuses it.
#[pyclass(frozen, module = "isokern")]
struct Memory {
    _owner: Local<Box<dyn Send + Sync>>,
}

impl Memory {
    fn keep(py: Python<'_>, owner: impl Send + Sync + 'static) -> PyResult<Bound<'_, PyAny>> {
        let _owner = Local::new(Box::new(owner) as _);
        Self { _owner }.into_bound_py_any(py)
    }
}

/// Returns a result as a buffer if it is to stay `resident`, and otherwise as a NumPy array.
pub fn hand_over<T: Element, D: Dimension + 'static>(
    py: Python<'_>,
    mut buffer: isokern::Buffer<T, D>,
    resident: bool,
) -> PyResult<Bound<'_, PyAny>> {
    if resident {
        return Buffer::new(buffer)
            .map_err(exception)?
            .into_bound_py_any(py);
    }
    let Some(view) = buffer
        .view_mut()
        .map(|mut view| view.raw_view_mut().into_dyn())
    else {
        return Ok(detached(py, || buffer.into_array())?
            .into_pyarray(py)
            .into_any());
    };
    let owner = Memory::keep(py, buffer)?;
    // SAFETY: the elements stay where they are on the heap until their owner is dropped, which the
    // array prevents, and nothing else can reach them.
    Ok(unsafe { PyArrayDyn::borrow_from_array(&view.deref_into_view_mut(), owner) }.into_any())
}

/// Whether two arrays have a byte in common. NumPy is asked only if their extents overlap.
fn share_memory(a: &Bound<'_, PyUntypedArray>, b: &Bound<'_, PyUntypedArray>) -> PyResult<bool> {
    let (first, second) = (extent(a), extent(b));
    Ok(first.start < second.end
        && second.start < first.end
        && call!(a.py(), "numpy", "shares_memory", (a, b))?.is_truthy()?)
}

/// The addresses from an array's lowest byte to its highest.
fn extent(array: &Bound<'_, PyUntypedArray>) -> Range<i128> {
    // SAFETY: only the address is taken, which does not depend on the element type.
    let first = unsafe { array.cast_unchecked::<PyArrayDyn<u8>>() }
        .data()
        .addr() as i128;
    let mut extent = first..first + array.dtype().itemsize() as i128;
    for (&len, &stride) in array.shape().iter().zip(array.strides()) {
        let reach = len.saturating_sub(1) as i128 * stride as i128;
        extent = extent.start + reach.min(0)..extent.end + reach.max(0);
    }
    extent
}

/// Whether the strides show that no two indices share an element, as they do in a broadcast.
fn has_distinct_elements(array: &Bound<'_, PyUntypedArray>) -> bool {
    let mut axes: Vec<_> = array
        .strides()
        .iter()
        .map(|stride| stride.unsigned_abs())
        .zip(array.shape())
        .collect();
    axes.retain(|&(_, &len)| len > 1);
    axes.sort_unstable();
    let spanned = axes.iter().try_fold(0, |span, &(stride, len)| {
        (stride > span).then(|| span + stride * (len - 1))
    });
    spanned.is_some() && !array.is_empty()
}
