//! Where a call's result goes: to a new array, or to `out` without a copy.
#![allow(unsafe_code)]

use std::ops::Range;

use isokern::{AnyBuffer, AnyTarget, ElementType, Result};
use isokern_core::dlpack::{extent, intersect};
use isokern_host::strided::has_distinct_elements;
use numpy::prelude::*;
use numpy::{PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::{IntoPyObjectExt, intern, prelude::*};

use crate::array::{Array, is_native, view_of};
use crate::buffer::{Buffer, Placed};
use crate::convert::{call, detached};
use crate::dlpack::{CudaArray, Foreign};
use crate::dtype::{Dtype, check_ndim};
use crate::result::to_numpy;

/// Where a call puts the array that it makes.
pub enum Destination<'py> {
    New {
        py: Python<'py>,
        resident: bool,
    },
    /// A NumPy array, or a view of another library's host array.
    Array {
        out: Bound<'py, PyAny>,
        array: Bound<'py, PyUntypedArray>,
        element: ElementType,
    },
    /// A buffer, or one that stands for another library's CUDA array.
    Buffer {
        out: Bound<'py, PyAny>,
        buffer: PyRefMut<'py, Buffer>,
        /// That array, if the buffer is only a packed stand-in for it.
        strided: Option<CudaArray>,
    },
}

impl<'py> Destination<'py> {
    /// Checks the `out` argument of a call with these inputs.
    pub fn new(
        py: Python<'py>,
        out: Option<Bound<'py, PyAny>>,
        inputs: &[&Array<'py>],
    ) -> PyResult<Self> {
        let Some(out) = out else {
            let resident = inputs.iter().any(|input| input.is_resident());
            return Ok(Self::New { py, resident });
        };
        let destination = Self::of(out)?;
        for input in inputs {
            if destination.overlaps(input)? {
                return Err(overlap());
            }
        }
        Ok(destination)
    }

    fn of(out: Bound<'py, PyAny>) -> PyResult<Self> {
        let py = out.py();
        if let Ok(array) = out.cast::<PyUntypedArray>() {
            return Self::on_host(array.clone(), out);
        }
        let (buffer, strided) = match out.cast::<Buffer>() {
            Ok(buffer) => (buffer.clone(), None),
            Err(_) => match Foreign::of(&out, true)? {
                None => {
                    return Err(PyTypeError::new_err(
                        "`out` must be a NumPy array, a Buffer or a DLPack array",
                    ));
                }
                Some(Foreign::Host) => {
                    let array = call!(py, "numpy", "from_dlpack", (&out,))?;
                    return Self::on_host(array.cast_into()?, out);
                }
                Some(Foreign::Cuda(array)) if array.is_direct() => {
                    (Bound::new(py, Buffer::from(array.into_buffer(py)?))?, None)
                }
                Some(Foreign::Cuda(array)) => (
                    Bound::new(py, Buffer::from(array.stand_in(py)?))?,
                    Some(array),
                ),
            },
        };
        let buffer = buffer.try_borrow_mut().map_err(|_| overlap())?;
        Ok(Self::Buffer {
            out,
            buffer,
            strided,
        })
    }

    fn on_host(array: Bound<'py, PyUntypedArray>, out: Bound<'py, PyAny>) -> PyResult<Self> {
        let py = array.py();
        check_ndim(array.ndim())?;
        let flags = array.getattr(intern!(py, "flags"))?;
        if !flags.getattr(intern!(py, "writeable"))?.is_truthy()? {
            return Err(PyValueError::new_err("`out` is read-only"));
        }
        let element = Dtype::of(&array.dtype())?.0;
        Ok(Self::Array {
            out,
            array,
            element,
        })
    }

    /// Whether an input has a byte in common with the output. CUDA and the host share one space of
    /// addresses. NumPy is asked only about two of its arrays whose extents overlap.
    fn overlaps(&self, input: &Array<'py>) -> PyResult<bool> {
        let read = match input {
            Array::Host(array, _) => extent_of(array),
            Array::Resident(buffer) => buffer.extent()?,
        };
        match (self, input) {
            (Self::New { .. }, _) => Ok(false),
            (Self::Buffer { buffer, .. }, _) => Ok(intersect(&buffer.extent()?, &read)),
            (Self::Array { array, .. }, _) if !intersect(&extent_of(array), &read) => Ok(false),
            (Self::Array { array, .. }, Array::Host(input, _)) => {
                call!(array.py(), "numpy", "shares_memory", (array, input))?.is_truthy()
            }
            (Self::Array { .. }, Array::Resident(_)) => Ok(true),
        }
    }

    /// The type of the `out` argument, if there is one.
    pub fn element(&self) -> Option<ElementType> {
        match self {
            Self::Array { element, .. } => Some(*element),
            Self::Buffer { buffer, .. } => Some(buffer.element),
            Self::New { .. } => None,
        }
    }

    /// Runs a call that takes an optional output, with the GIL released, and returns its result.
    pub fn run(
        self,
        call: impl FnOnce(Option<AnyTarget<'_>>) -> Result<Option<AnyBuffer>> + Send,
    ) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Array {
                out,
                array,
                element,
            } => {
                let py = out.py();
                let is_direct =
                    is_native(&array) && has_distinct_elements(array.shape(), array.strides());
                let filled = match is_direct {
                    true => array.clone(),
                    false => {
                        let dtype = Dtype(element).descriptor(py);
                        call!(py, "numpy", "zeros", (array.shape(), dtype))?.cast_into()?
                    }
                };
                // SAFETY: the elements are distinct and writeable, and no input shares them.
                let view = unsafe { view_of(&filled, element) }?;
                detached(py, || call(Some(AnyTarget::Host(view))))?;
                if !is_direct {
                    array.set_item(py.Ellipsis(), filled)?;
                }
                Ok(out)
            }
            Self::Buffer {
                out,
                mut buffer,
                strided,
            } => {
                let buffer = buffer.get_mut()?;
                detached(out.py(), || {
                    call(Some((&mut *buffer).into()))?;
                    strided
                        .as_ref()
                        .map_or(Ok(()), |array| array.assign(buffer))
                })?;
                Ok(out)
            }
            Self::New { py, resident } => {
                let made = detached(py, || call(None))?;
                hand_over(py, made.expect("a call with no output makes one"), resident)
            }
        }
    }
}

impl Placed for Destination<'_> {
    fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer { buffer, .. } => Some(buffer),
            _ => None,
        }
    }
}

/// Returns a result as a buffer if it is to stay `resident`, and otherwise as a NumPy array.
pub fn hand_over(py: Python<'_>, buffer: AnyBuffer, resident: bool) -> PyResult<Bound<'_, PyAny>> {
    if resident {
        return Buffer::from(buffer).into_bound_py_any(py);
    }
    to_numpy(py, buffer)
}

fn overlap() -> PyErr {
    PyValueError::new_err("`out` overlaps an input")
}

fn extent_of(array: &Bound<'_, PyUntypedArray>) -> Range<i128> {
    // SAFETY: only the address is taken, which does not depend on the element type.
    let first = unsafe { array.cast_unchecked::<PyArrayDyn<u8>>() }.data();
    extent(
        first.addr(),
        array.dtype().itemsize(),
        array.shape(),
        array.strides(),
        1,
    )
}
