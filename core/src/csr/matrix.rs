//! The checked matrix.

use std::borrow::Cow;
use std::fmt;

use ndarray::Ix1;

use super::any::AnyCsr;
use super::check::check_lengths;
use super::index::Index;
use crate::{AsInput, Buffer, Device, Element, Result, Source};

/// A compressed sparse row matrix of `T`, with indices of type `I`, that is known to be valid.
///
/// It borrows or owns its three arrays. Those of a matrix from
/// [`upload_csr`](crate::Device::upload_csr) or [`sparsify`](crate::Device::sparsify) stay on that
/// device, as a [`Buffer`] does.
pub struct Csr<'a, T: Element, I: Index = i32> {
    pub(super) shape: (usize, usize),
    pub(super) sorted: bool,
    pub(super) row_pointers: Part<'a, I>,
    pub(super) columns: Part<'a, I>,
    pub(super) values: Part<'a, T>,
}

impl<'a, T: Element, I: Index> Csr<'a, T, I> {
    /// Checks three slices or vectors, SciPy's `indptr`, `indices` and `data`, and keeps them
    /// without a copy.
    ///
    /// There must be one more row pointer than rows. The pointers start at 0, never fall and end at
    /// the number of entries, and every column is inside the shape.
    ///
    /// ```
    /// use isokern_core::csr::Csr;
    ///
    /// let matrix = Csr::new((2, 5), &[0, 0, 1], &[4], vec![2.5])?;
    /// assert_eq!((matrix.shape(), matrix.entry_count()), ((2, 5), 1));
    ///
    /// let error = Csr::new((2, 4), &[0, 0, 1], &[4], vec![2.5]).unwrap_err();
    /// assert_eq!(error.to_string(), "row 1 has column 4, but the matrix has 4 columns");
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn new(
        shape: (usize, usize),
        row_pointers: impl Into<Cow<'a, [I]>>,
        columns: impl Into<Cow<'a, [I]>>,
        values: impl Into<Cow<'a, [T]>>,
    ) -> Result<Self> {
        let (row_pointers, columns, values) = (row_pointers.into(), columns.into(), values.into());
        check_lengths(shape.0, row_pointers.len(), columns.len(), values.len())?;
        Ok(Self {
            shape,
            sorted: I::check(shape, &row_pointers, &columns)?,
            row_pointers: Part::Host(row_pointers),
            columns: Part::Host(columns),
            values: Part::Host(values),
        })
    }

    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The number of stored entries, duplicates and zeros included.
    pub fn entry_count(&self) -> usize {
        self.values.source().raw_dim()[0]
    }

    /// Whether every row's columns strictly rise, which SciPy calls canonical format.
    pub fn is_sorted(&self) -> bool {
        self.sorted
    }

    /// Where each row's entries start, and then their count. Downloaded if not in host memory.
    pub fn row_pointers(&self) -> Result<Cow<'_, [I]>> {
        self.row_pointers.on_host()
    }

    /// Each entry's column. Downloaded if not in host memory.
    pub fn columns(&self) -> Result<Cow<'_, [I]>> {
        self.columns.on_host()
    }

    /// Each entry's value. Downloaded if not in host memory.
    pub fn values(&self) -> Result<Cow<'_, [T]>> {
        self.values.on_host()
    }

    /// The row pointers, columns and values. Arrays owned in host memory are not copied.
    pub fn into_vecs(self) -> Result<(Vec<I>, Vec<I>, Vec<T>)> {
        Ok((
            self.row_pointers.into_vec()?,
            self.columns.into_vec()?,
            self.values.into_vec()?,
        ))
    }

    /// The row pointers, columns and values on a device. Those that are there already are not
    /// copied, and it reuses their memory once they are dropped.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let matrix = isokern_core::csr::Csr::new((1, 3), &[0, 2], &[0, 2], &[7u8, 2])?;
    /// let (_, _, values) = matrix.into_buffers(&device)?;
    /// assert_eq!(device.sum(&values)?, 9);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn into_buffers(self, device: &Device) -> Result<Buffers<T, I>> {
        Ok((
            self.row_pointers.into_buffer(device)?,
            self.columns.into_buffer(device)?,
            self.values.into_buffer(device)?,
        ))
    }
}

impl<'a, T: Element, I: Index> From<&'a Csr<'_, T, I>> for AnyCsr<'a> {
    fn from(matrix: &'a Csr<'_, T, I>) -> Self {
        Self {
            shape: matrix.shape,
            row_pointers: matrix.row_pointers.source().into(),
            columns: matrix.columns.source().into(),
            values: matrix.values.source().into(),
            sorted: Some(matrix.sorted),
            is_boolean: false,
        }
    }
}

impl<T: Element, I: Index> fmt::Debug for Csr<'_, T, I> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shape, entries) = (self.shape, self.entry_count());
        write!(
            formatter,
            "Csr<{}, {}>{shape:?} with {entries} entries",
            T::TYPE,
            I::TYPE
        )
    }
}

/// A matrix's row pointers, columns and values.
type Buffers<T, I> = (Buffer<I, Ix1>, Buffer<I, Ix1>, Buffer<T, Ix1>);

/// One of a matrix's three arrays.
pub(super) enum Part<'a, T: Element> {
    Host(Cow<'a, [T]>),
    Resident(Buffer<T, Ix1>),
}

impl<T: Element> Part<'_, T> {
    fn on_host(&self) -> Result<Cow<'_, [T]>> {
        match self {
            Self::Host(items) => Ok(Cow::Borrowed(items)),
            Self::Resident(buffer) => match buffer.view().and_then(|view| view.to_slice()) {
                Some(items) => Ok(Cow::Borrowed(items)),
                None => buffer.to_vec().map(Cow::Owned),
            },
        }
    }

    fn into_buffer(self, device: &Device) -> Result<Buffer<T, Ix1>> {
        match self {
            Self::Resident(buffer) => device.check_owns(buffer.as_any()).map(|()| buffer),
            host => device.upload(&host),
        }
    }

    fn into_vec(self) -> Result<Vec<T>> {
        match self {
            Self::Host(items) => Ok(items.into_owned()),
            Self::Resident(buffer) => Ok(buffer.into_array()?.into_raw_vec_and_offset().0),
        }
    }
}

impl<T: Element> AsInput for Part<'_, T> {
    type Item = T;
    type Dim = Ix1;

    fn source(&self) -> Source<'_, T, Ix1> {
        match self {
            Self::Host(items) => items.source(),
            Self::Resident(buffer) => buffer.source(),
        }
    }
}
