//! Extrema, and what a backend finds for `stats`.

use ndarray::{Dimension, IxDyn};

use super::{Merge, Moments, Number, Numeric};

/// The least and the greatest element, and where each first occurs.
///
/// A caller gets the element type and an index in ndarray's form: a `usize`, a tuple or an `IxDyn`.
/// A backend gives [`Number`]s and row-major positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extrema<T = Number, I = usize> {
    /// The least element.
    pub min: T,
    /// The greatest element.
    pub max: T,
    /// The index of the first least element.
    pub argmin: I,
    /// The index of the first greatest element.
    pub argmax: I,
}

impl Extrema {
    /// The extrema of a part of a sequence, with positions in the whole, where it is at `start`.
    pub fn offset(self, start: usize) -> Self {
        Self {
            argmin: start + self.argmin,
            argmax: start + self.argmax,
            ..self
        }
    }

    /// With indices into an array of some shape, in place of positions.
    pub(super) fn indexed(self, shape: &[usize]) -> Extrema<Number, IxDyn> {
        let dim = IxDyn(shape);
        Extrema {
            min: self.min,
            max: self.max,
            argmin: unravel(self.argmin, &dim),
            argmax: unravel(self.argmax, &dim),
        }
    }
}

impl Extrema<Number, IxDyn> {
    pub(super) fn typed<T: Numeric, D: Dimension>(self) -> Extrema<T, D::Pattern> {
        Extrema {
            min: T::from_number(self.min),
            max: T::from_number(self.max),
            argmin: typed_index::<D>(self.argmin),
            argmax: typed_index::<D>(self.argmax),
        }
    }
}

/// The index of the item at a row-major position.
pub(crate) fn unravel(mut position: usize, dim: &IxDyn) -> IxDyn {
    let mut index = dim.clone();
    for len in index.slice_mut().iter_mut().rev() {
        (*len, position) = (position % *len, position / *len);
    }
    index
}

/// An index in the form that ndarray gives it for `D`.
pub(super) fn typed_index<D: Dimension>(index: IxDyn) -> D::Pattern {
    let mut typed = D::zeros(index.ndim());
    typed.slice_mut().copy_from_slice(index.slice());
    typed.into_pattern()
}

impl Merge for Extrema {
    #[inline]
    fn merge(mut self, later: Self) -> Self {
        if later.min.is_below(self.min) {
            (self.min, self.argmin) = (later.min, later.argmin);
        }
        if self.max.is_below(later.max) {
            (self.max, self.argmax) = (later.max, later.argmax);
        }
        self
    }
}

/// What a backend finds for `stats`, from which core works out the rest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    /// The moments of the elements that count.
    pub moments: Moments,
    /// Their extrema, if there are any.
    pub extrema: Option<Extrema>,
}

impl Summary {
    /// The summary of a part of a sequence, with positions in the whole, where it is at `start`.
    pub fn offset(mut self, start: usize) -> Self {
        self.extrema = self.extrema.map(|extrema| extrema.offset(start));
        self
    }
}

impl Merge for Summary {
    fn merge(self, later: Self) -> Self {
        Self {
            moments: self.moments.merge(later.moments),
            extrema: self.extrema.merge(later.extrema),
        }
    }
}
