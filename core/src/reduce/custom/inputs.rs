//! One, two or three arrays, read in step.

use std::ops::Range;

use ndarray::Dimension;

use crate::reduce::Sequence;
use crate::stage::check_shape;
use crate::{AsInput, Device, Result};

/// The arrays of a custom reduction: `&a`, `(&a, &b)` or `(&a, &b, &c)`, each any [`AsInput`].
pub trait Inputs: Copy + sealed::Sealed {
    /// What one position holds: an item, or a tuple of them.
    type Item;

    /// Calls `run` with the common shape and the arrays.
    #[doc(hidden)]
    fn with_sequences<R>(
        self,
        device: &Device,
        run: impl FnOnce(&[usize], &[Sequence<'_>]) -> Result<R>,
    ) -> Result<R>;

    /// Calls `visit` on each position of `range` and its item.
    #[doc(hidden)]
    fn for_each(
        sequences: &[Sequence<'_>],
        range: Range<usize>,
        visit: impl FnMut(usize, Self::Item),
    ) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! inputs {
    ($inputs:ty => $item:ty, $pattern:pat, $value:expr; $($A:ident $a:ident $index:literal),*) => {
        impl<$($A: AsInput + ?Sized),*> sealed::Sealed for $inputs {}

        impl<$($A: AsInput + ?Sized),*> Inputs for $inputs {
            type Item = $item;

            fn with_sequences<R>(
                self,
                device: &Device,
                run: impl FnOnce(&[usize], &[Sequence<'_>]) -> Result<R>,
            ) -> Result<R> {
                let $pattern = self;
                $(let $a = $a.source();)*
                let dims = [$($a.raw_dim().into_dyn()),*];
                for (role, dim) in ["second input", "third input"].iter().zip(&dims[1..]) {
                    check_shape(role, dim.slice(), dims[0].slice())?;
                }
                run(dims[0].slice(), &[$(device.sequence(&$a)?),*])
            }

            #[inline(always)]
            fn for_each(
                sequences: &[Sequence<'_>],
                range: Range<usize>,
                mut visit: impl FnMut(usize, Self::Item),
            ) -> Result<()> {
                let len = range.len();
                $(let $a = sequences[$index].read::<$A::Item>(range.clone())?;)*
                $(let $a = &$a[..len];)*
                for offset in 0..len {
                    $(let $a = $a[offset];)*
                    visit(range.start + offset, $value);
                }
                Ok(())
            }
        }
    };
}

inputs!(&A => A::Item, a, a; A a 0);
inputs!((&A, &B) => (A::Item, B::Item), (a, b), (a, b); A a 0, B b 1);
inputs!((&A, &B, &C) => (A::Item, B::Item, C::Item), (a, b, c), (a, b, c); A a 0, B b 1, C c 2);
