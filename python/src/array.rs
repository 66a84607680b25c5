//! NumPy arrays in and out, without copies.
//!
//! Like NumPy's own functions, a call trusts that no other thread writes to its arrays meanwhile.
#![allow(unsafe_code)]

use isokern::ndarray::{ArrayD, Dimension, IxDyn};
use isokern::reduce::Numeric;
use isokern::{ElementType, Result, Source, Target, with_element};
use numpy::prelude::*;
use numpy::{PyArrayDescr, PyArrayDyn, PyUntypedArray};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::{IntoPyObjectExt, prelude::*};

use crate::buffer::{Buffer, mistyped};
use crate::convert::{detached, exception};
use crate::fork::Local;

/// A type that both isokern and NumPy have.
pub trait Element: Numeric + numpy::Element {}

impl<T: Numeric + numpy::Element> Element for T {}

/// The `numpy` crate panics beyond this many dimensions.
const MAX_DIMENSIONS: usize = 32;

pub fn check_ndim(ndim: usize) -> PyResult<()> {
    if ndim > MAX_DIMENSIONS {
        return Err(PyValueError::new_err(format!(
            "{ndim} dimensions are more than the limit of {MAX_DIMENSIONS}"
        )));
    }
    Ok(())
}

/// Anything that `numpy.dtype` takes, if it names an element type.
#[derive(Clone, Copy)]
pub struct Dtype(pub ElementType);

impl Dtype {
    fn of(descriptor: &Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        let kind = |element: ElementType| element.name().as_bytes()[0];
        let key = (descriptor.kind(), descriptor.itemsize());
        let found = ElementType::ALL
            .into_iter()
            .find(|&element| (kind(element), element.size()) == key);
        found.map(Self).ok_or_else(|| {
            PyTypeError::new_err(format!(
                "isokern takes integers and floats of up to 64 bits, not {descriptor}"
            ))
        })
    }

    pub fn descriptor(self, py: Python<'_>) -> Bound<'_, PyArrayDescr> {
        with_element!(self.0, T => numpy::dtype::<T>(py))
    }
}

impl FromPyObject<'_, '_> for Dtype {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Self::of(&PyArrayDescr::new(object.py(), object)?)
    }
}

/// Whether Rust can address an array's elements where they are.
fn is_native(array: &Bound<'_, PyUntypedArray>) -> bool {
    let dtype = array.dtype();
    let whole = |&stride: &isize| stride % dtype.itemsize() as isize == 0;
    dtype.is_native_byteorder() != Some(false)
        && array.is_aligned()
        && array.strides().iter().all(whole)
}

/// An input: a buffer, or whatever `numpy.asarray` takes. Booleans count as `uint8`.
pub enum Array<'py> {
    Host(Bound<'py, PyUntypedArray>, ElementType),
    Resident(PyRef<'py, Buffer>),
}

impl<'py> FromPyObject<'_, 'py> for Array<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let py = object.py();
        if let Ok(buffer) = object.cast::<Buffer>() {
            return Ok(Self::Resident(buffer.try_borrow()?));
        }
        let mut array = match object.cast_exact::<PyUntypedArray>() {
            Ok(array) => array.to_owned(),
            Err(_)
                if py
                    .import("numpy.ma")?
                    .call_method1("is_masked", (object,))?
                    .is_truthy()? =>
            {
                return Err(PyTypeError::new_err(
                    "a masked array would lose its mask: pass `a.data`, with `~a.mask` as `include`",
                ));
            }
            Err(_) => py
                .import("numpy")?
                .call_method1("asarray", (object,))?
                .cast_into()?,
        };
        check_ndim(array.ndim())?;
        if array.dtype().kind() == b'b' {
            array = array.call_method1("view", ("u1",))?.cast_into()?;
        }
        let dtype = Dtype::of(&array.dtype())?;
        // An empty array's pointer and strides are arbitrary.
        if !is_native(&array) || array.is_empty() {
            array = array
                .call_method1("astype", (dtype.descriptor(py), "C"))?
                .cast_into()?;
        }
        Ok(Self::Host(array, dtype.0))
    }
}

impl Array<'_> {
    pub fn element(&self) -> ElementType {
        match self {
            Self::Host(_, element) => *element,
            Self::Resident(buffer) => buffer.element,
        }
    }

    pub fn is_resident(&self) -> bool {
        matches!(self, Self::Resident(_))
    }

    pub fn source<T: Element>(&self) -> PyResult<Source<'_, T, IxDyn>> {
        match self {
            Self::Host(_, element) if *element != T::TYPE => Err(mistyped(*element, T::TYPE)),
            // SAFETY: the elements are aligned `T`s, and `Destination` refuses to write over them.
            Self::Host(array, _) => Ok(Source::Host(unsafe {
                array.cast_unchecked::<PyArrayDyn<T>>().as_array()
            })),
            Self::Resident(buffer) => buffer.typed().map(Source::Resident),
        }
    }

    /// The elements of a host array that is contiguous.
    pub fn slice<T: Element>(&self) -> PyResult<&[T]> {
        match self.source()? {
            Source::Host(view) => view.to_slice(),
            Source::Resident(_) => None,
        }
        .ok_or_else(|| PyValueError::new_err("the array must be a contiguous NumPy array"))
    }
}

/// An input whose non-zero elements count, of any type.
pub struct Mask<'py>(Array<'py>);

impl<'py> FromPyObject<'_, 'py> for Mask<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        match object.extract()? {
            Array::Host(array, element) if element != ElementType::U8 => {
                array.call_method1("astype", ("bool",))?.extract().map(Self)
            }
            array => Ok(Self(array)),
        }
    }
}

impl Mask<'_> {
    pub fn source(&self) -> PyResult<Source<'_, u8, IxDyn>> {
        self.0.source()
    }
}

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
        if !out.getattr("flags")?.getattr("writeable")?.is_truthy()? {
            return Err(PyValueError::new_err("`out` is read-only"));
        }
        for input in inputs {
            if let Array::Host(input, _) = input
                && py
                    .import("numpy")?
                    .call_method1("shares_memory", (input, &out))?
                    .is_truthy()?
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
    _buffer: Local<Box<dyn Send + Sync>>,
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
    let owner = Memory {
        _buffer: Local::new(Box::new(buffer)),
    }
    .into_bound_py_any(py)?;
    // SAFETY: the elements stay where they are on the heap until their owner is dropped, which the
    // array prevents, and nothing else can reach them.
    Ok(unsafe { PyArrayDyn::borrow_from_array(&view.deref_into_view_mut(), owner) }.into_any())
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
