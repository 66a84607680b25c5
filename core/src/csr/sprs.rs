//! Conversions to and from the matrices of the `sprs` crate.

use std::borrow::Cow;

use bytemuck::{Pod, cast_slice};
use sprs::{CsMatI, SpIndex};

use super::index::Index;
use super::matrix::Csr;
use crate::error::ensure;
use crate::{Element, Error, Result};

/// Borrows a `sprs` matrix in CSR storage. Its indices are copied only if `I` has another size, so
/// `u64` borrows the `usize` indices of a `CsMat` on a 64-bit machine.
///
/// ```
/// use isokern_core::csr::Csr;
///
/// let identity = sprs::CsMat::<f32>::eye(3);
/// let matrix = Csr::<f32, u64>::try_from(&identity)?;
/// assert_eq!(sprs::CsMat::try_from(&matrix)?, identity);
///
/// assert!(Csr::<f32, u64>::try_from(&identity.to_csc()).is_err());
/// # Ok::<(), isokern_core::Error>(())
/// ```
impl<'a, T: Element, I: Index, J: SpIndex + Pod> TryFrom<&'a CsMatI<T, J>> for Csr<'a, T, I> {
    type Error = Error;

    fn try_from(matrix: &'a CsMatI<T, J>) -> Result<Self> {
        ensure!(
            matrix.is_csr(),
            "the sprs matrix is CSC: convert it with `to_csr`"
        );
        let row_pointers = match matrix.proper_indptr() {
            Cow::Borrowed(pointers) => from_sprs(pointers)?,
            Cow::Owned(pointers) => Cow::Owned(from_sprs(&pointers)?.into_owned()),
        };
        Self::new(
            matrix.shape(),
            row_pointers,
            from_sprs(matrix.indices())?,
            matrix.data(),
        )
    }
}

/// Copies a matrix to `sprs`, sorting its rows. `sprs` cannot hold two entries in one cell.
///
/// ```
/// use isokern_core::csr::Csr;
///
/// let unsorted = Csr::new((1, 3), &[0, 2], &[2, 0], &[1.0, 2.0])?;
/// assert_eq!(sprs::CsMat::try_from(&unsorted)?.data(), [2.0, 1.0]);
///
/// let duplicates = Csr::new((1, 3), &[0, 2], &[2, 2], &[1.0, 2.0])?;
/// assert!(sprs::CsMat::try_from(&duplicates).is_err());
/// # Ok::<(), isokern_core::Error>(())
/// ```
impl<T: Element, I: Index, J: SpIndex> TryFrom<&Csr<'_, T, I>> for CsMatI<T, J> {
    type Error = Error;

    fn try_from(matrix: &Csr<'_, T, I>) -> Result<Self> {
        let to_sprs = |indices: &[I]| convert(indices, I::to_usize, J::try_from_usize);
        let row_pointers = to_sprs(&matrix.row_pointers()?)?;
        let columns = to_sprs(&matrix.columns()?)?;
        Self::new_from_unsorted(
            matrix.shape(),
            row_pointers,
            columns,
            matrix.values()?.into_owned(),
        )
        .map_err(|(.., cause)| {
            Error::Invalid(format!(
                "sprs refuses the matrix, as it does any with two entries in one cell: {cause}"
            ))
        })
    }
}

fn from_sprs<J: SpIndex + Pod, I: Index>(indices: &[J]) -> Result<Cow<'_, [I]>> {
    if size_of::<I>() == size_of::<J>() {
        return Ok(Cow::Borrowed(cast_slice(indices)));
    }
    convert(indices, J::index, |index| I::try_from(index).ok()).map(Cow::Owned)
}

fn convert<A: Copy, B>(
    indices: &[A],
    widen: impl Fn(A) -> usize,
    narrow: impl Fn(usize) -> Option<B>,
) -> Result<Vec<B>> {
    let name = std::any::type_name::<B>();
    (indices.iter().map(|&index| widen(index)))
        .map(|index| {
            narrow(index)
                .ok_or_else(|| Error::Invalid(format!("index {index} does not fit {name}")))
        })
        .collect()
}
