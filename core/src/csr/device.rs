//! The typed calls, with their checks.

use std::ops::Range;

use bytemuck::bytes_of;
use ndarray::{Dimension, Ix1, Ix2};

use super::job::Reserve;
use super::matrix::{Buffers, Part};
use super::{Csr, DensifyJob, DensifyOptions, Entries, Index, Keep, SparsifyJob};
use crate::error::ensure;
use crate::stage::{check_shape, plane};
use crate::{AsInput, AsOutput, Buffer, Device, Element, Result, Target};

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
        let (height, width) = matrix.shape;
        let rows = chosen_rows(options.rows.as_ref(), height)?;
        let (mut dense, zeros) = self.allocate_lazily(Ix2(rows.len(), width))?;
        let filled = zeros && bytes_of(&options.fill) == bytes_of(&T::default());
        self.run_densify(matrix, options, dense.target(), filled)?;
        Ok(dense)
    }

    /// Like [`densify`](Self::densify), into an array of any strides with one row for each chosen.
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
        self.run_densify(matrix, options, output.target(), false)
    }

    fn run_densify<T: Element, I: Index, D: Dimension>(
        &self,
        matrix: &Csr<'_, T, I>,
        options: &DensifyOptions<T>,
        output: Target<'_, T, D>,
        filled: bool,
    ) -> Result<()> {
        let (height, width) = matrix.shape;
        let rows = chosen_rows(options.rows.as_ref(), height)?;
        check_shape(
            "output",
            output.source().raw_dim().slice(),
            &[rows.len(), width],
        )?;
        if rows.is_empty() || width == 0 {
            return Ok(());
        }
        // Devices have no empty allocation, and the output must still be filled.
        let spare = ([I::default()], [T::default()]);
        let (columns, values) = match matrix.entry_count() {
            0 => (spare.0.source(), spare.1.source()),
            _ => (matrix.columns.source(), matrix.values.source()),
        };
        let row_pointers = self.stage(matrix.row_pointers.source())?;
        let (columns, values) = (self.stage(columns)?, self.stage(values)?);
        self.fill(output, |output| {
            self.backend().densify(DensifyJob {
                row_pointers: row_pointers.input(),
                columns: columns.input(),
                values: values.input(),
                sorted: matrix.sorted,
                rows,
                fill: bytes_of(&options.fill),
                filled,
                output,
            })
        })
    }

    /// Collects cells of a 2-D array as a sorted matrix, which stays on the device.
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
    pub fn sparsify<I: Index, A: AsInput<Item: Element> + ?Sized>(
        &self,
        dense: &A,
        keep: Keep<A::Item>,
    ) -> Result<Csr<'static, A::Item, I>> {
        let dense = dense.source();
        let shape @ (height, width) = plane("dense array", dense.raw_dim().slice())?;
        check_fits::<I>(width, "columns")?;
        let threshold = match &keep {
            Keep::NonZero => None,
            Keep::Above(threshold) => {
                ensure!(
                    threshold.partial_cmp(threshold).is_some(),
                    "the threshold is NaN, but must be a number"
                );
                Some(bytes_of(threshold))
            }
        };
        let mut result = Unfilled {
            device: self,
            height,
            arrays: None,
        };
        if height > 0 && width > 0 {
            self.backend().sparsify(SparsifyJob {
                input: self.stage(dense)?.input(),
                threshold,
                index: I::TYPE,
                result: &mut result,
            })?;
        }
        let (row_pointers, columns, values) = match result.arrays {
            Some(arrays) => arrays,
            None => (self.zeros(height + 1)?, self.zeros(0)?, self.zeros(0)?),
        };
        Ok(Csr {
            shape,
            sorted: true,
            row_pointers: Part::Resident(row_pointers),
            columns: Part::Resident(columns),
            values: Part::Resident(values),
        })
    }
}

fn chosen_rows(rows: Option<&Range<usize>>, height: usize) -> Result<Range<usize>> {
    let rows = rows.cloned().unwrap_or(0..height);
    ensure!(
        rows.start <= rows.end && rows.end <= height,
        "cannot take rows {rows:?} of a matrix with {height} rows"
    );
    Ok(rows)
}

fn check_fits<I: Index>(count: usize, what: &str) -> Result<()> {
    ensure!(
        I::try_from(count).is_ok(),
        "{count} {what} are too many for {} indices: use 64-bit ones",
        I::TYPE
    );
    Ok(())
}

/// The result of a sparsify, whose arrays exist once the backend has counted some entries.
struct Unfilled<'a, T: Element, I: Index> {
    device: &'a Device,
    height: usize,
    arrays: Option<Buffers<T, I>>,
}

impl<T: Element, I: Index> Reserve for Unfilled<'_, T, I> {
    fn reserve(&mut self, count: usize) -> Result<Option<Entries<'_>>> {
        self.arrays = None;
        if count == 0 {
            return Ok(None);
        }
        check_fits::<I>(count, "entries")?;
        let (row_pointers, columns, values) = self.arrays.insert((
            self.device.allocate(Ix1(self.height + 1))?,
            self.device.allocate(Ix1(count))?,
            self.device.allocate(Ix1(count))?,
        ));
        Ok(Some(Entries {
            row_pointers: row_pointers.output(),
            columns: columns.output(),
            values: values.output(),
        }))
    }
}
