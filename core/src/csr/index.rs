//! The integer types of a matrix's row pointers and columns.

use super::check::{check_columns, check_pointers};
use crate::{Element, Result};

/// The type of a [`Csr`](super::Csr)'s row pointers and columns: `i32`, `u32`, `i64` or `u64`.
pub trait Index: Element + Ord + Into<i128> + TryFrom<usize> + sealed::Checked {
    /// Converts an index of a checked matrix, as `as` does.
    fn to_usize(self) -> usize;

    /// Converts a number that is known to fit, as `as` does.
    fn from_usize(number: usize) -> Self;
}

pub(super) mod sealed {
    pub trait Checked: Sized {
        /// Not generic, so that the check is optimised with this crate and not with its caller's.
        fn check(shape: (usize, usize), pointers: &[Self], columns: &[Self])
        -> super::Result<bool>;
    }
}

macro_rules! indices {
    ($($type:ty)*) => {$(
        impl Index for $type {
            #[inline(always)]
            fn to_usize(self) -> usize {
                self as usize
            }

            #[inline(always)]
            fn from_usize(number: usize) -> Self {
                number as Self
            }
        }

        impl sealed::Checked for $type {
            fn check(shape: (usize, usize), pointers: &[Self], columns: &[Self]) -> Result<bool> {
                check_pointers(pointers, &(0..shape.0), shape.0, columns.len())?;
                check_columns(0, shape.1, pointers, columns)
            }
        }
    )*};
}

indices!(i32 u32 i64 u64);
