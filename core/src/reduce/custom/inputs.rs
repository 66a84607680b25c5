//! One, two or three arrays, read in step.

use std::ops::Range;

use crate::reduce::Sequence;
use crate::{AnySource, AsInput, Result};

/// The arrays of a custom reduction: `&a`, `(&a, &b)` or `(&a, &b, &c)`, each any [`AsInput`].
pub trait Inputs: Copy + sealed::Read<<Self as Inputs>::Item> {
    /// What one position holds: an item, or a tuple of them.
    type Item;
}

pub(super) mod sealed {
    use super::*;

    pub trait Read<Item> {
        /// The arrays, with their types erased.
        fn sources(&self) -> Vec<AnySource<'_>>;

        /// Calls `visit` on each position of `range` and its item.
        fn for_each(
            sequences: &[Sequence<'_>],
            range: Range<usize>,
            visit: impl FnMut(usize, Item),
        ) -> Result<()>;
    }
}

macro_rules! inputs {
    ($inputs:ty => $item:ty, $pattern:pat, $value:expr; $($A:ident $a:ident $index:literal),*) => {
        impl<$($A: AsInput + ?Sized),*> Inputs for $inputs {
            type Item = $item;
        }

        impl<$($A: AsInput + ?Sized),*> sealed::Read<$item> for $inputs {
            fn sources(&self) -> Vec<AnySource<'_>> {
                let $pattern = self;
                vec![$($a.source().into()),*]
            }

            #[inline(always)]
            fn for_each(
                sequences: &[Sequence<'_>],
                range: Range<usize>,
                mut visit: impl FnMut(usize, $item),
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
