//! The inputs and outputs of the run-time typed calls.

use ndarray::Dimension;

use super::{AnyArray, AnyBuffer, AnyView, AnyViewMut};
use crate::placement::Operand;
use crate::{ElementType, Item, Source, Target, with_array};

/// A borrowed input of any element type, on the host or resident.
#[derive(Clone, Debug)]
pub enum AnySource<'a> {
    /// The caller's own memory.
    Host(AnyView<'a>),
    /// A device's memory.
    Resident(&'a AnyBuffer),
}

/// A borrowed output of any element type, on the host or resident.
#[derive(Debug)]
pub enum AnyTarget<'a> {
    /// The caller's own memory.
    Host(AnyViewMut<'a>),
    /// A device's memory.
    Resident(&'a mut AnyBuffer),
}

macro_rules! accessors {
    ($($operand:ident)*) => {$(
        impl $operand<'_> {
            accessors! { @each
                /// The type of the numbers.
                element -> ElementType,
                /// The size of an item in bytes: the element's size, unless items are vectors.
                item_size -> usize,
                /// The length of each axis.
                shape -> &[usize],
                /// The number of items.
                len -> usize,
                /// Whether there are no items.
                is_empty -> bool
            }
        }

        impl Operand for $operand<'_> {
            fn is_in_device_memory(&self) -> bool {
                matches!(self, Self::Resident(buffer) if buffer.allocation().is_some())
            }
        }
    )*};
    (@each $($(#[$doc:meta])* $name:ident -> $type:ty),*) => {$(
        $(#[$doc])*
        pub fn $name(&self) -> $type {
            match self {
                Self::Host(view) => view.$name(),
                Self::Resident(buffer) => buffer.$name(),
            }
        }
    )*};
}

accessors!(AnySource AnyTarget);

impl AnyTarget<'_> {
    /// Lends the output for a shorter time, as `&mut *` does for a reference.
    pub fn reborrow(&mut self) -> AnyTarget<'_> {
        match self {
            Self::Host(view) => AnyTarget::Host(view.reborrow()),
            Self::Resident(buffer) => AnyTarget::Resident(buffer),
        }
    }

    /// Lends the output for reading.
    pub fn source(&self) -> AnySource<'_> {
        match self {
            Self::Host(view) => AnySource::Host(view.view()),
            Self::Resident(buffer) => AnySource::Resident(buffer),
        }
    }
}

/// An input, or the copy that stands in for it if it had to change its type or its place.
#[derive(Debug)]
pub enum Converted<'a> {
    /// The input itself.
    Borrowed(AnySource<'a>),
    /// The copy.
    Owned(AnyBuffer),
}

impl Converted<'_> {
    /// Whichever it is, as an input.
    pub fn source(&self) -> AnySource<'_> {
        match self {
            Self::Borrowed(source) => source.clone(),
            Self::Owned(buffer) => buffer.into(),
        }
    }

    /// Whichever it is, if it is in host memory.
    pub fn view(&self) -> Option<AnyView<'_>> {
        match self.source() {
            AnySource::Host(view) => Some(view),
            AnySource::Resident(buffer) => buffer.view(),
        }
    }
}

impl<'a, T: Item, D: Dimension> From<Source<'a, T, D>> for AnySource<'a> {
    fn from(source: Source<'a, T, D>) -> Self {
        match source {
            Source::Host(view) => Self::Host(view.into()),
            Source::Resident(buffer) => Self::Resident(buffer.as_any()),
        }
    }
}

impl<'a, T: Item, D: Dimension> From<Target<'a, T, D>> for AnyTarget<'a> {
    fn from(target: Target<'a, T, D>) -> Self {
        match target {
            Target::Host(view) => Self::Host(view.into()),
            Target::Resident(buffer) => Self::Resident(buffer.as_any_mut()),
        }
    }
}

impl<'a> From<AnyView<'a>> for AnySource<'a> {
    fn from(view: AnyView<'a>) -> Self {
        Self::Host(view)
    }
}

impl<'a> From<&'a AnyBuffer> for AnySource<'a> {
    fn from(buffer: &'a AnyBuffer) -> Self {
        Self::Resident(buffer)
    }
}

impl<'a> From<&'a AnyArray> for AnySource<'a> {
    fn from(array: &'a AnyArray) -> Self {
        Self::Host(array.view())
    }
}

impl<'a> From<AnyViewMut<'a>> for AnyTarget<'a> {
    fn from(view: AnyViewMut<'a>) -> Self {
        Self::Host(view)
    }
}

impl<'a> From<&'a mut AnyBuffer> for AnyTarget<'a> {
    fn from(buffer: &'a mut AnyBuffer) -> Self {
        Self::Resident(buffer)
    }
}

impl<'a> From<&'a mut AnyArray> for AnyTarget<'a> {
    fn from(array: &'a mut AnyArray) -> Self {
        Self::Host(with_array!(array, array => array.view_mut().into()))
    }
}
