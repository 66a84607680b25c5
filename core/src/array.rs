//! The kinds of array that a call accepts.

use ndarray::{ArrayBase, ArrayRef, ArrayView, ArrayViewMut, Data, DataMut, Dimension, Ix1};

use crate::{Buffer, Item, PinnedBytes};

/// An array that a call can read: a slice, a `Vec`, an ndarray array or view of any strides, or a
/// [`Buffer`] of the same device.
///
/// Indices are always logical: a transposed or reversed view gives the answer of its contiguous
/// copy.
pub trait AsInput {
    /// What the array holds.
    type Item: Item;
    /// Its number of dimensions.
    type Dim: Dimension;

    /// Borrows the array.
    fn source(&self) -> Source<'_, Self::Item, Self::Dim>;
}

/// An array that a `*_into` call can fill: any mutable [`AsInput`].
pub trait AsOutput: AsInput {
    /// Borrows the array mutably.
    fn target(&mut self) -> Target<'_, Self::Item, Self::Dim>;
}

/// A borrowed input, on the host or resident.
#[derive(Clone, Debug)]
pub enum Source<'a, T: Item, D: Dimension> {
    /// The caller's own memory.
    Host(ArrayView<'a, T, D>),
    /// A device's memory.
    Resident(&'a Buffer<T, D>),
}

/// A borrowed output, on the host or resident.
#[derive(Debug)]
pub enum Target<'a, T: Item, D: Dimension> {
    /// The caller's own memory.
    Host(ArrayViewMut<'a, T, D>),
    /// A device's memory.
    Resident(&'a mut Buffer<T, D>),
}

impl<T: Item, D: Dimension> Source<'_, T, D> {
    /// The array's shape.
    pub fn raw_dim(&self) -> D {
        match self {
            Self::Host(view) => view.raw_dim(),
            Self::Resident(buffer) => buffer.raw_dim(),
        }
    }
}

impl<T: Item, D: Dimension> AsInput for Source<'_, T, D> {
    type Item = T;
    type Dim = D;

    fn source(&self) -> Source<'_, T, D> {
        match self {
            Self::Host(view) => view.source(),
            Self::Resident(buffer) => buffer.source(),
        }
    }
}

impl<T: Item, D: Dimension> AsInput for Target<'_, T, D> {
    type Item = T;
    type Dim = D;

    fn source(&self) -> Source<'_, T, D> {
        match self {
            Self::Host(view) => view.source(),
            Self::Resident(buffer) => buffer.source(),
        }
    }
}

impl<T: Item, D: Dimension> AsOutput for Target<'_, T, D> {
    fn target(&mut self) -> Target<'_, T, D> {
        match self {
            Self::Host(view) => view.target(),
            Self::Resident(buffer) => buffer.target(),
        }
    }
}

impl<T: Item, D: Dimension> AsInput for Buffer<T, D> {
    type Item = T;
    type Dim = D;

    fn source(&self) -> Source<'_, T, D> {
        Source::Resident(self)
    }
}

impl<T: Item, D: Dimension> AsOutput for Buffer<T, D> {
    fn target(&mut self) -> Target<'_, T, D> {
        Target::Resident(self)
    }
}

impl<T: Item, D: Dimension> AsInput for ArrayRef<T, D> {
    type Item = T;
    type Dim = D;

    fn source(&self) -> Source<'_, T, D> {
        Source::Host(self.view())
    }
}

impl<T: Item, D: Dimension> AsOutput for ArrayRef<T, D> {
    fn target(&mut self) -> Target<'_, T, D> {
        Target::Host(self.view_mut())
    }
}

impl<T: Item, S: Data<Elem = T>, D: Dimension> AsInput for ArrayBase<S, D, T> {
    type Item = T;
    type Dim = D;

    fn source(&self) -> Source<'_, T, D> {
        Source::Host(self.view())
    }
}

impl<T: Item, S: DataMut<Elem = T>, D: Dimension> AsOutput for ArrayBase<S, D, T> {
    fn target(&mut self) -> Target<'_, T, D> {
        Target::Host(self.view_mut())
    }
}

macro_rules! slices {
    ($([$($generics:tt)*] $slice:ty: $item:ty;)*) => {$(
        impl<$($generics)*> AsInput for $slice {
            type Item = $item;
            type Dim = Ix1;

            fn source(&self) -> Source<'_, $item, Ix1> {
                Source::Host(ArrayView::from(&self[..]))
            }
        }

        impl<$($generics)*> AsOutput for $slice {
            fn target(&mut self) -> Target<'_, $item, Ix1> {
                Target::Host(ArrayViewMut::from(&mut self[..]))
            }
        }
    )*};
}

slices! {
    [T: Item] [T]: T;
    [T: Item] Vec<T>: T;
    [T: Item, const N: usize] [T; N]: T;
    [] PinnedBytes: u8;
}

impl<A: AsInput + ?Sized> AsInput for &A {
    type Item = A::Item;
    type Dim = A::Dim;

    fn source(&self) -> Source<'_, A::Item, A::Dim> {
        A::source(self)
    }
}

impl<A: AsInput + ?Sized> AsInput for &mut A {
    type Item = A::Item;
    type Dim = A::Dim;

    fn source(&self) -> Source<'_, A::Item, A::Dim> {
        A::source(self)
    }
}

impl<A: AsOutput + ?Sized> AsOutput for &mut A {
    fn target(&mut self) -> Target<'_, A::Item, A::Dim> {
        A::target(self)
    }
}
