//! The calls that unpack and pack: decoding, files and sparse matrices.

use std::hint::black_box;
use std::ops::ControlFlow;

use isokern::cbf::{self, Cbf};
use isokern::csr::{Csr, Keep};
use isokern::ndarray::{ArrayD, arr1};
use isokern::series::{Stack, StackOptions};
use isokern::{AnyArray, AnyBuffer, AnySource, AnyTarget, AsInput, Element, ElementType, Result};

use super::{Bound, Mode, Placement, misfit, slice};
use crate::{Call, Problem, bytes};

/// The answer to a [`Call::Series`]. The reference backend would take minutes over its files.
pub(super) fn series_sum(problem: &Problem) -> Result<AnyArray> {
    let mut sum = ArrayD::zeros(problem.inputs[0].shape());
    for (index, frame) in problem.inputs.iter().enumerate() {
        let files = (problem.files.len() - index).div_ceil(problem.inputs.len()) as i64;
        sum.zip_mut_with(&frame.view().typed::<i32>()?, |sum: &mut i64, &count| {
            *sum += files * i64::from(count.max(0));
        });
    }
    Ok(sum.into())
}

impl<'a> Placement<'a> {
    pub(super) fn decode(self, problem: &'a Problem) -> Result<Bound<'a>> {
        let device = self.device;
        match problem.call {
            Call::Decode { shape } => self.unpacking(problem, move |stream, out| {
                let options = Default::default();
                device.decode_byte_offset_any(
                    stream,
                    ElementType::I32,
                    &[shape.0, shape.1],
                    &options,
                    out,
                )
            }),
            Call::Bitshuffle { shape, dtype } => self.unpacking(problem, move |chunk, out| {
                device.decode_bitshuffle_any(&[chunk], dtype, &[shape.0, shape.1], out)
            }),
            Call::Encode => {
                let (pixels, options) = (self.first(problem)?, Default::default());
                Ok(self.allocating(move |_| {
                    device
                        .encode_byte_offset_any(pixels.source(), &options)
                        .map(Some)
                }))
            }
            Call::ReadCbf { md5: true } => Ok(Bound::of(
                || cbf::read(device, &problem.files[0]),
                |image| Ok(image.data),
            )),
            Call::ReadCbf { md5: false } => Ok(Bound::of(
                || {
                    Cbf::open(&problem.files[0])?
                        .check_md5(false)
                        .array(0)?
                        .read(device)
                },
                Ok,
            )),
            Call::Series => Ok(Bound::of(
                || {
                    let mut stack = Stack::new(device, &StackOptions::default().min_valid(0))?;
                    let frames = stack.add_files(&problem.files, |_, _| ControlFlow::Continue(()));
                    frames.into_iter().try_for_each(|frame| frame.map(drop))?;
                    // A device downloads its projections only when they are asked for.
                    stack.sum().and(stack.max())?;
                    Ok(stack)
                },
                |stack| stack.sum().cloned(),
            )),
            _ => misfit(problem),
        }
    }

    /// A call that decodes the problem's bytes.
    fn unpacking(
        self,
        problem: &'a Problem,
        decode: impl Fn(AnySource<'_>, Option<AnyTarget<'_>>) -> Result<Option<AnyBuffer>> + 'a,
    ) -> Result<Bound<'a>> {
        let input = self.first(problem)?;
        if self.device.is_host() {
            // The peers on the CPU have only an allocating call.
            return Ok(self.allocating(move |out| decode(input.source(), out)));
        }
        if self.mode != Mode::Pinned {
            return self.filling(move |out| decode(input.source(), out));
        }
        let stream = bytes(&problem.inputs[0]);
        let mut pinned = self.device.pinned(stream.len())?;
        pinned.copy_from_slice(stream);
        self.filling(move |out| decode(pinned.source().into(), out))
    }

    pub(super) fn csr(self, problem: &'a Problem) -> Result<Bound<'a>> {
        match &problem.inputs[..] {
            [.., AnyArray::F32(values)] if problem.call != Call::Sparsify => {
                self.densify(problem, slice(values))
            }
            [.., AnyArray::I32(values)] => self.densify(problem, slice(values)),
            [AnyArray::F32(dense)] => {
                let resident = (self.mode == Mode::Resident)
                    .then(|| self.device.upload(dense))
                    .transpose()?;
                let call = move || {
                    let dense = resident.as_ref().map_or(dense.source(), AsInput::source);
                    let matrix: Csr<f32> = self.device.sparsify(&dense, Keep::NonZero)?;
                    if self.downloads() {
                        black_box((matrix.row_pointers()?, matrix.columns()?, matrix.values()?));
                    }
                    Ok(matrix)
                };
                Ok(Bound::of(call, |matrix| Ok(arr1(&matrix.values()?))))
            }
            _ => misfit(problem),
        }
    }

    fn densify<T: Element>(self, problem: &'a Problem, values: &'a [T]) -> Result<Bound<'a>> {
        let (
            Call::Densify {
                shape,
                allocating,
                rows,
            },
            [AnyArray::I32(pointers), AnyArray::I32(columns), _],
        ) = (problem.call, &problem.inputs[..])
        else {
            misfit(problem)
        };
        let (device, rows) = (self.device, rows.map(|(start, end)| start..end));
        // From the host, the matrix's check counts in the time.
        let matrix = move || Csr::new(shape, slice(pointers), slice(columns), values);
        let resident = (self.mode == Mode::Resident)
            .then(|| device.upload_csr(&matrix()?))
            .transpose()?;
        let call = move |out: Option<AnyTarget<'_>>| match &resident {
            Some(resident) => device.densify_any(&resident.into(), None, rows.clone(), out),
            None => device.densify_any(&(&matrix()?).into(), None, rows.clone(), out),
        };
        match allocating && !self.downloads() {
            true => Ok(self.allocating(call)),
            false => self.filling(call),
        }
    }
}
