//! NumPy arrays as results and as `out`, without copies.
#![allow(unsafe_code)]

use std::ops::Range;

use isokern::ndarray::{Dimension, IxDyn};
use isokern::{AnyBuffer, AnyTarget, ElementType, Result, Target};
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::{IntoPyObjectExt, intern, prelude::*};

use crate::array::{Array, Dtype, Element, check_ndim, is_native, view_of};
use crate::buffer::{Buffer, mistyped};
use crate::convert::{call, detached};
use crate::device::Placed;
use crate::result::to_numpy;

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

    /// Runs a call that takes an optional output, with the GIL released, and returns its result.
    pub fn run(
        self,
        call: impl FnOnce(Option<AnyTarget<'_>>) -> Result<Option<AnyBuffer>> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Array(out, element) if is_native(&out) && has_distinct_elements(&out) => {
                // SAFETY: the elements are distinct and writeable, and no input shares them.
                let view = unsafe { view_of(&out, element) }?;
                detached(out.py(), || call(Some(AnyTarget::Host(view))))?;
                Ok(out.into_any())
            }
            Self::Array(out, element) => {
                let py = out.py();
                let dtype = Dtype(element).descriptor(py);
                let native: Bound<'_, PyUntypedArray> =
                    call!(py, "numpy", "zeros", (out.shape(), dtype))?.cast_into()?;
                // SAFETY: nothing else has the new array.
                let view = unsafe { view_of(&native, element) }?;
                detached(py, || call(Some(AnyTarget::Host(view))))?;
                out.set_item(py.Ellipsis(), native)?;
                Ok(out.into_any())
            }
            Self::Buffer(mut out) => {
                let py = out.py();
                let buffer = out.get_mut()?;
                detached(py, || call(Some(buffer.into())))?;
                Ok(out.into_pyobject(py)?.into_any())
            }
            Self::New { py, resident } => {
                let made = detached(py, || call(None))?;
                hand_over(py, made.expect("a call with no output makes one"), resident)
            }
        }
    }

    #[allow(dead_code)]
    pub fn produce<T: Element, D: Dimension + 'static>(
        self,
        make: impl FnOnce() -> Result<isokern::Buffer<T, D>> + Send,
        fill: impl FnOnce(&mut Target<'_, T, IxDyn>) -> Result<()> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(element) = self.element().filter(|&element| element != T::TYPE) {
            return Err(mistyped(element, T::TYPE));
        }
        self.run(|out| match out {
            None => make().map(|made| Some(made.into())),
            Some(AnyTarget::Host(view)) => {
                fill(&mut Target::Host(view.into_typed()?)).map(|()| None)
            }
            Some(AnyTarget::Resident(buffer)) => {
                fill(&mut Target::Resident(buffer.as_typed_mut()?)).map(|()| None)
            }
        })
    }
}

impl Placed for Destination<'_> {
    fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }
}

/// Returns a result as a buffer if it is to stay `resident`, and otherwise as a NumPy array.
pub fn hand_over(
    py: Python<'_>,
    buffer: impl Into<AnyBuffer>,
    resident: bool,
) -> PyResult<Bound<'_, PyAny>> {
    if resident {
        return Buffer::from(buffer.into()).into_bound_py_any(py);
    }
    to_numpy(py, buffer.into())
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
