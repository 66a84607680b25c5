//! Brings callers' arrays to the form that a backend sees, copying only when it must.

use super::{AnyBuffer, AnySource, AnyTarget, AnyView, AnyViewMut, Converted};
use crate::shape::check_shape;
use crate::{Device, ElementType, Error, Input, Output, Result};

/// An input in the backend's kind of memory: the caller's own array, or a copy of it.
pub(crate) enum Staged<'a> {
    Borrowed(Input<'a>),
    Copied(AnyBuffer),
}

impl Staged<'_> {
    pub(crate) fn input(&self) -> Input<'_> {
        match self {
            Self::Borrowed(input) => *input,
            Self::Copied(buffer) => buffer.input(),
        }
    }
}

const ON_HOST: &str = "the array was put in host memory";

impl Device {
    /// Checks that a buffer is this device's. One in host memory becomes a view, so that `Resident`
    /// means the device's own memory afterwards.
    pub(crate) fn locate<'a>(&self, source: AnySource<'a>) -> Result<AnySource<'a>> {
        let AnySource::Resident(buffer) = source else {
            return Ok(source);
        };
        self.check_owns(buffer)?;
        Ok(buffer.view().map_or(source, AnySource::Host))
    }

    /// [`locate`](Self::locate) for an output.
    pub(crate) fn locate_target<'a>(&self, target: AnyTarget<'a>) -> Result<AnyTarget<'a>> {
        let AnyTarget::Resident(buffer) = target else {
            return Ok(target);
        };
        self.check_owns(buffer)?;
        if buffer.allocation().is_some() {
            return Ok(AnyTarget::Resident(buffer));
        }
        Ok(AnyTarget::Host(buffer.view_mut().expect(ON_HOST)))
    }

    /// Prepares an array to be a job's input. On the host, its rows may lie any distance apart.
    pub(crate) fn stage<'a>(&self, source: AnySource<'a>) -> Result<Staged<'a>> {
        match self.locate(source)? {
            AnySource::Resident(buffer) => Ok(Staged::Borrowed(buffer.input())),
            AnySource::Host(view) => match view.input() {
                Some(input) if self.is_host() => Ok(Staged::Borrowed(input)),
                _ => self.upload_any(view.into()).map(Staged::Copied),
            },
        }
    }

    /// Like [`stage`](Self::stage), for a job that reads its input as one slice.
    pub(crate) fn stage_packed<'a>(&self, source: AnySource<'a>) -> Result<Staged<'a>> {
        match &source {
            AnySource::Host(view) if !view.is_packed() => {
                self.upload_any(source).map(Staged::Copied)
            }
            _ => self.stage(source),
        }
    }

    /// Like [`stage`](Self::stage), with the last `axes` axes as one row: the channels of
    /// a row's pixels, or a whole frame.
    pub(crate) fn stage_rows<'a>(&self, source: AnySource<'a>, axes: usize) -> Result<Staged<'a>> {
        let first = source.shape().len() - axes;
        let shape = as_rows(source.shape(), axes);
        let view = match self.locate(source)? {
            AnySource::Resident(buffer) => return Ok(Staged::Borrowed(buffer.input_as(&shape))),
            AnySource::Host(view) => view,
        };
        let merged = (1..axes).try_fold(view.clone(), |view, _| view.merge_axes(first).ok());
        match merged {
            Some(merged) => self.stage(merged.into()),
            None => self
                .upload_any(view.into())?
                .into_shape(&shape)
                .map(Staged::Copied),
        }
    }

    /// Like [`stage_rows`](Self::stage_rows), for a job that reads its input as one slice.
    pub(crate) fn stage_packed_rows<'a>(
        &self,
        array: Converted<'a>,
        axes: usize,
    ) -> Result<Staged<'a>> {
        let shape = as_rows(array.source().shape(), axes);
        let copy = match array {
            Converted::Borrowed(AnySource::Host(view)) if !view.is_packed() => {
                self.upload_any(view.into())?
            }
            Converted::Borrowed(source) => return self.stage_rows(source, axes),
            Converted::Owned(copy) if self.is_host() || copy.allocation().is_some() => copy,
            Converted::Owned(copy) => self.upload_any((&copy).into())?,
        };
        copy.into_shape(&shape).map(Staged::Copied)
    }

    /// Passes an array to `run` as a job's output. On the host, its rows may lie any distance apart.
    pub(crate) fn fill<R>(
        &self,
        target: AnyTarget<'_>,
        run: impl FnOnce(Output<'_>) -> Result<R>,
    ) -> Result<R> {
        match self.locate_target(target)? {
            AnyTarget::Resident(buffer) => run(buffer.output()),
            AnyTarget::Host(mut view) => match view.output() {
                Some(output) if self.is_host() => run(output),
                _ => self.fill_through_buffer(view, 1, run),
            },
        }
    }

    /// Like [`fill`](Self::fill), for a job that writes its output as one slice.
    pub(crate) fn fill_packed<R>(
        &self,
        target: AnyTarget<'_>,
        run: impl FnOnce(Output<'_>) -> Result<R>,
    ) -> Result<R> {
        match target {
            AnyTarget::Host(view) if !view.is_packed() => self.fill_through_buffer(view, 1, run),
            _ => self.fill(target, run),
        }
    }

    /// Like [`fill`](Self::fill), with every axis but the first as one row.
    pub(crate) fn fill_rows<'t, R>(
        &self,
        target: AnyTarget<'t>,
        run: impl FnOnce(Output<'_>) -> Result<R>,
    ) -> Result<R> {
        let axes = target.shape().len() - 1;
        match self.locate_target(target)? {
            AnyTarget::Resident(buffer) => run(buffer.output_as(&as_rows(buffer.shape(), axes))),
            AnyTarget::Host(view) if axes == 1 || view.is_packed() => {
                let merge = |view: AnyViewMut<'t>, _| view.merge_axes(1).expect("it has no gaps");
                self.fill((1..axes).fold(view, merge).into(), run)
            }
            AnyTarget::Host(view) => self.fill_through_buffer(view, axes, run),
        }
    }

    /// Runs a job on a new buffer, with the last `axes` axes as one row, and copies it to the view.
    fn fill_through_buffer<R>(
        &self,
        view: AnyViewMut<'_>,
        axes: usize,
        run: impl FnOnce(Output<'_>) -> Result<R>,
    ) -> Result<R> {
        let item = (view.element(), view.item_size());
        let (mut buffer, _) = AnyBuffer::new(self, item, view.shape(), false)?;
        let result = run(buffer.output_as(&as_rows(view.shape(), axes)))?;
        buffer.read(view)?;
        Ok(result)
    }

    /// Gives `run` the array that a call makes: `out` once it is checked, or else a new buffer, which
    /// is returned.
    pub(crate) fn produce(
        &self,
        out: Option<AnyTarget<'_>>,
        element: ElementType,
        shape: &[usize],
        run: impl FnOnce(AnyTarget<'_>) -> Result<()>,
    ) -> Result<Option<AnyBuffer>> {
        if let Some(out) = out {
            check_output(&out, element, shape)?;
            return run(out).map(|()| None);
        }
        let mut made = self.allocate(element, shape)?;
        run((&mut made).into())?;
        Ok(Some(made))
    }

    /// Passes an array to `run` in host memory, downloading it if need be.
    pub(crate) fn read_on_host<R>(
        &self,
        source: AnySource<'_>,
        run: impl FnOnce(AnyView<'_>) -> Result<R>,
    ) -> Result<R> {
        match self.locate(source)? {
            AnySource::Host(view) => run(view),
            AnySource::Resident(buffer) => run(buffer.download()?.view().expect(ON_HOST)),
        }
    }

    /// Passes an output to `run` in host memory, and uploads it afterwards if need be.
    pub(crate) fn fill_on_host<R>(
        &self,
        target: AnyTarget<'_>,
        run: impl FnOnce(AnyViewMut<'_>) -> Result<R>,
    ) -> Result<R> {
        match self.locate_target(target)? {
            AnyTarget::Host(view) => run(view),
            AnyTarget::Resident(buffer) => {
                let item = (buffer.element(), buffer.item_size());
                let mut copy = AnyBuffer::on_host(self, item, buffer.shape())?;
                let result = run(copy.view_mut().expect(ON_HOST))?;
                buffer.write(&copy.view().expect(ON_HOST))?;
                Ok(result)
            }
        }
    }

    /// Calls `run` on each frame of a batch and the same frame of an output, for a backend that takes
    /// only single frames. A frame is the batch's last `ndim` axes, and the others are the output's too.
    pub(crate) fn map_frames(
        &self,
        batch: AnySource<'_>,
        ndim: usize,
        target: AnyTarget<'_>,
        run: &mut dyn FnMut(AnySource<'_>, AnyTarget<'_>) -> Result<()>,
    ) -> Result<()> {
        let output_ndim = target.shape().len() + ndim - batch.shape().len();
        let frames = batch.shape().iter().rev().skip(ndim).product();
        self.fill_on_host(target, |mut output| {
            self.read_on_host(batch, |batch| {
                (0..frames).try_for_each(|index| {
                    let output = output.reborrow().frame(output_ndim, index);
                    run(batch.clone().frame(ndim, index).into(), output.into())
                })
            })
        })
    }
}

/// The rows and columns of an array whose last `axes` axes make one row.
fn as_rows(shape: &[usize], axes: usize) -> [usize; 2] {
    let (rows, row) = shape.split_at(shape.len().saturating_sub(axes));
    [rows.iter().product(), row.iter().product()]
}

/// Checks the type and the shape of a caller's output.
pub(crate) fn check_output(
    out: &AnyTarget<'_>,
    element: ElementType,
    shape: &[usize],
) -> Result<()> {
    if (out.element(), out.item_size()) != (element, element.size()) {
        let held = out.element();
        return Err(Error::Mistyped(format!(
            "the output holds {held}, but {element} is needed"
        )));
    }
    check_shape("output", out.shape(), shape)
}
