//! Operands whose frames each make one row, as in a sparse stack.

use crate::any::Staged;
use crate::{AnyBuffer, AnySource, AnyTarget, AnyViewMut, Converted, Device, Output, Result};

impl Device {
    /// Like `stage_rows`, for a job that reads the array as one slice.
    pub(crate) fn stage_packed_rows<'a>(
        &self,
        array: Converted<'a>,
        row_ndim: usize,
    ) -> Result<Staged<'a>> {
        let shape = merged_shape(array.source().shape(), row_ndim);
        let copy = match array {
            Converted::Borrowed(AnySource::Host(view)) if !view.is_packed() => {
                self.upload_any(view.into())?
            }
            Converted::Borrowed(source) => return self.stage_rows(source, row_ndim),
            Converted::Owned(copy) if self.is_host() || copy.allocation().is_some() => copy,
            Converted::Owned(copy) => self.upload_any((&copy).into())?,
        };
        copy.into_shape(&shape).map(Staged::Copied)
    }

    /// Like `fill`, with every axis but the first as one row.
    pub(super) fn fill_rows<'t>(
        &self,
        target: AnyTarget<'t>,
        run: impl FnOnce(Output<'_>) -> Result<()>,
    ) -> Result<()> {
        let (row_ndim, element) = (target.shape().len() - 1, target.element());
        if row_ndim == 1 {
            return self.fill(target, run);
        }
        let target = match self.locate_target(target)? {
            AnyTarget::Host(view) if view.is_packed() => {
                let merge = |view: AnyViewMut<'t>, _| view.merge_axes(1).expect("it has no gaps");
                return self.fill((1..row_ndim).fold(view, merge).into(), run);
            }
            target => target,
        };
        let (shape, merged) = (
            target.shape().to_vec(),
            merged_shape(target.shape(), row_ndim),
        );
        let fill = |buffer: AnyBuffer| {
            let mut buffer = buffer.into_shape(&merged).expect(SAME_SIZE);
            let result = run(buffer.output());
            (buffer.into_shape(&shape).expect(SAME_SIZE), result)
        };
        match target {
            AnyTarget::Resident(buffer) => {
                let result;
                (*buffer, result) = fill(std::mem::replace(buffer, self.allocate(element, &[0])?));
                result
            }
            AnyTarget::Host(view) => {
                let (buffer, result) = fill(self.allocate(element, &shape)?);
                result.and_then(|()| buffer.read(view))
            }
        }
    }
}

const SAME_SIZE: &str = "merging axes keeps the size";

fn merged_shape(shape: &[usize], row_ndim: usize) -> [usize; 2] {
    let (rows, row) = shape.split_at(shape.len() - row_ndim);
    [rows.iter().product(), row.iter().product()]
}
