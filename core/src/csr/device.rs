//! The typed calls, which are thin over the run-time typed ones.

use std::ops::Range;

use ndarray::{Ix2, IxDyn};

use super::calls::Fill;
use super::index::Index;
use super::matrix::{Csr, Part};
use super::options::{DensifyOptions, SparsifyOptions};
use crate::threshold::{ElementBytes, ScalarOrArray};
use crate::{AsInput, AsOutput, Buffer, Device, Element, Result};

impl Device {
    /// Copies a matrix to the device, so that later calls need not.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::csr::Csr;
    ///
    /// let resident = device.upload_csr(&Csr::new((1, 3), &[0, 1], &[2], &[7u8])?)?;
    /// assert_eq!(*resident.values()?, [7]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn upload_csr<T: Element, I: Index>(
        &self,
        matrix: &Csr<'_, T, I>,
    ) -> Result<Csr<'static, T, I>> {
        Ok(Csr {
            shape: matrix.shape,
            sorted: matrix.sorted,
            row_pointers: Part::Resident(self.upload(&matrix.row_pointers)?),
            columns: Part::Resident(self.upload(&matrix.columns)?),
            values: Part::Resident(self.upload(&matrix.values)?),
        })
    }

    /// Expands a matrix to a dense array, as [`csr`](super) specifies.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::csr::{Csr, DensifyOptions};
    ///
    /// let matrix = Csr::new((2, 3), &[0, 1, 2], &[0, 1], &[4, 5])?;
    /// let last_row = device.densify(&matrix, &DensifyOptions::default().fill(-1).rows(1..2))?;
    /// assert_eq!(last_row.to_vec()?, [-1, 5, -1]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn densify<T: Element, I: Index>(
        &self,
        matrix: &Csr<'_, T, I>,
        options: &DensifyOptions<T>,
    ) -> Result<Buffer<T, Ix2>> {
        let fill = Fill::Value(ElementBytes::of(options.fill));
        Buffer::made(self.expand(&matrix.into(), fill, options.rows.clone(), None)?)
    }

    /// Like [`densify`](Self::densify), into an array of any strides with one row, or one frame, for
    /// each chosen row.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::csr::Csr;
    /// use isokern_core::ndarray::{array, s};
    ///
    /// let matrix = Csr::new((2, 2), &[0, 1, 2], &[0, 1], &[4, 5])?;
    /// let mut canvas = array![[9, 9, 9], [9, 9, 9]];
    /// device.densify_into(&matrix, &Default::default(), &mut canvas.slice_mut(s![.., 1..]))?;
    /// assert_eq!(canvas, array![[9, 4, 0], [9, 0, 5]]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn densify_into<T: Element, I: Index, O: AsOutput<Item = T> + ?Sized>(
        &self,
        matrix: &Csr<'_, T, I>,
        options: &DensifyOptions<T>,
        output: &mut O,
    ) -> Result<()> {
        let (fill, output) = (
            Fill::Value(ElementBytes::of(options.fill)),
            output.target().into(),
        );
        self.expand(&matrix.into(), fill, options.rows.clone(), Some(output))
            .map(drop)
    }

    /// Expands some `rows` of a matrix, or all, over an array that gives each cell without an entry
    /// its value. `fill` has the matrix's shape, or that of a frame if each row is one.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::csr::Csr;
    /// use isokern_core::ndarray::array;
    ///
    /// let stack = Csr::new((2, 4), &[0, 1, 2], &[0, 3], &[70, 80])?;
    /// let frames = device.densify_over(&stack, &array![[1, 2], [3, 4]], None)?;
    /// assert_eq!(frames.shape(), [2, 2, 2]);
    /// assert_eq!(frames.to_vec()?, [70, 2, 3, 4, 1, 2, 3, 80]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn densify_over<T: Element, I: Index, F: AsInput<Item: Element> + ?Sized>(
        &self,
        matrix: &Csr<'_, T, I>,
        fill: &F,
        rows: Option<Range<usize>>,
    ) -> Result<Buffer<T, IxDyn>> {
        let fill = ScalarOrArray::array(fill);
        Buffer::made(self.densify_any(&matrix.into(), Some(&fill), rows, None)?)
    }

    /// Like [`densify_over`](Self::densify_over), into an array of any strides.
    pub fn densify_over_into<T: Element, I: Index, F, O>(
        &self,
        matrix: &Csr<'_, T, I>,
        fill: &F,
        rows: Option<Range<usize>>,
        output: &mut O,
    ) -> Result<()>
    where
        F: AsInput<Item: Element> + ?Sized,
        O: AsOutput<Item = T> + ?Sized,
    {
        let (fill, output) = (ScalarOrArray::array(fill), output.target().into());
        self.densify_any(&matrix.into(), Some(&fill), rows, Some(output))
            .map(drop)
    }

    /// Collects cells of a 2-D array as a sorted matrix, which stays on the device. A batch of frames
    /// gives a row for each. `keep` is a [`Keep`](super::Keep) or [`SparsifyOptions`].
    ///
    /// It is an error if `I` is too narrow for the array's width or for the number of entries.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// use isokern_core::csr::{Csr, Keep};
    /// use isokern_core::ndarray::array;
    ///
    /// let hits: Csr<i32> = device.sparsify(&array![[0, 9, -1], [1, 0, 4]], Keep::Above(1))?;
    /// assert_eq!(hits.into_vecs()?, (vec![0, 1, 2], vec![1, 2], vec![9, 4]));
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn sparsify<'k, I: Index, A: AsInput<Item: Element> + ?Sized>(
        &self,
        dense: &A,
        keep: impl Into<SparsifyOptions<'k, A::Item>>,
    ) -> Result<Csr<'static, A::Item, I>> {
        let SparsifyOptions { above, valid } = keep.into();
        let above = above.map(ScalarOrArray::erased);
        let made =
            self.sparsify_any(dense.source().into(), above.as_ref(), valid, Some(I::TYPE))?;
        Ok(Csr {
            shape: made.shape,
            sorted: true,
            row_pointers: Part::Resident(made.row_pointers.into_typed()?),
            columns: Part::Resident(made.columns.into_typed()?),
            values: Part::Resident(made.values.into_typed()?),
        })
    }
}
