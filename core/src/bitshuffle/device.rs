//! The calls, and their checks.

use std::borrow::Cow;
use std::ops::Range;

use isokern_host::strided::pack;
use ndarray::{Dimension, IntoDimension};

use super::encode::encode;
use super::{BitshuffleJob, Chunk};
use crate::byte_offset::check_bytes;
use crate::element::size_in_bytes;
use crate::error::ensure;
use crate::placement::Operand;
use crate::{
    AnyBuffer, AnySource, AnyTarget, AsInput, AsOutput, Buffer, Device, Element, ElementType,
    Error, Item, Output, Result, zeroed,
};

impl Device {
    /// Decodes a [`bitshuffle`](super) chunk to a frame of any element type.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// # let chunk = device.encode_bitshuffle(&[1u16, 2, 3, 4])?;
    /// let frame = device.decode_bitshuffle::<u16, _>(&chunk, (2, 2))?;
    /// assert_eq!(frame.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn decode_bitshuffle<T: Element, S: IntoDimension>(
        &self,
        chunk: &(impl AsInput<Item = u8> + ?Sized),
        shape: S,
    ) -> Result<Buffer<T, S::Dim>> {
        self.decode_bitshuffle_batch(&[chunk], shape)
    }

    /// Decodes a batch of chunks, each to an equal part of `shape`: usually one index of its first
    /// axis.
    ///
    /// ```
    /// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
    /// let chunks = [device.encode_bitshuffle(&[1u8, 2])?, device.encode_bitshuffle(&[3u8, 4])?];
    /// let frames = device.decode_bitshuffle_batch::<u8, _>(&chunks, (2, 1, 2))?;
    /// assert_eq!(frames.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), isokern_core::Error>(())
    /// ```
    pub fn decode_bitshuffle_batch<T: Element, S: IntoDimension>(
        &self,
        chunks: &[impl AsInput<Item = u8>],
        shape: S,
    ) -> Result<Buffer<T, S::Dim>> {
        let shape = shape.into_dimension();
        let frames = self.decode_bitshuffle_any(&sources(chunks), T::TYPE, shape.slice(), None)?;
        Buffer::made(frames)
    }

    /// Decodes one chunk or several into an existing array, whose type and shape it takes.
    pub fn decode_bitshuffle_into<O: AsOutput<Item: Element> + ?Sized>(
        &self,
        chunks: &[impl AsInput<Item = u8>],
        output: &mut O,
    ) -> Result<()> {
        let (shape, output) = (output.source().raw_dim(), Some(output.target().into()));
        self.decode_bitshuffle_any(&sources(chunks), O::Item::TYPE, shape.slice(), output)
            .map(drop)
    }

    /// [`decode_bitshuffle_batch`](Self::decode_bitshuffle_batch) for any element type.
    pub fn decode_bitshuffle_any(
        &self,
        chunks: &[AnySource<'_>],
        element: ElementType,
        shape: &[usize],
        out: Option<AnyTarget<'_>>,
    ) -> Result<Option<AnyBuffer>> {
        let operands: Vec<_> = chunks
            .iter()
            .map(|chunk| chunk as &dyn Operand)
            .chain([&out as _])
            .collect();
        self.call(&operands).run(|device| {
            let (len, count) = (size_in_bytes(shape, 1)?, chunks.len());
            ensure!(
                (0..=shape.len()).any(|axes| shape[..axes].iter().product::<usize>() == count),
                "{count} chunks do not fill the leading axes of shape {shape:?}"
            );
            let name = |index: usize, error: Error| match error {
                _ if count == 1 => error,
                Error::Truncated(why) => Error::Truncated(format!("chunk {index}: {why}")),
                Error::Corrupt(why) => Error::Corrupt(format!("chunk {index}: {why}")),
                _ => error,
            };
            let chunks = (chunks.iter())
                .map(|chunk| check_bytes(chunk).and_then(|()| device.packed_on_host(chunk.clone())))
                .collect::<Result<Vec<_>>>()?;
            let chunks = (chunks.iter().enumerate())
                .map(|(index, bytes)| {
                    Chunk::parse(bytes, len / count, element.size())
                        .map_err(|error| name(index, error))
                })
                .collect::<Result<Vec<_>>>()?;
            device.produce(out, element, shape, |out| {
                device.fill_packed(out, |output| {
                    let verdicts = device.decode_chunks(&chunks, output, 0..len)?;
                    (verdicts.into_iter().enumerate()).try_for_each(|(index, verdict)| {
                        verdict.map_err(|error| name(index, error))
                    })
                })
            })
        })
    }

    /// Fills a range of `output` with the chunks' frames, and returns each chunk's own verdict.
    pub(crate) fn decode_chunks(
        &self,
        chunks: &[Chunk<'_>],
        output: Output<'_>,
        range: Range<usize>,
    ) -> Result<Vec<Result<()>>> {
        let mut first_corrupt = vec![None; chunks.len()];
        if !range.is_empty() {
            self.backend().decode_bitshuffle(BitshuffleJob {
                chunks,
                output,
                range,
                first_corrupt: &mut first_corrupt,
            })?;
        }
        let verdict = |(chunk, block): (&Chunk<'_>, Option<usize>)| {
            block.map_or(Ok(()), |block| Err(chunk.corrupt_block(block)))
        };
        Ok(chunks.iter().zip(first_corrupt).map(verdict).collect())
    }

    /// Encodes a frame as a [`bitshuffle`](super) chunk, which HDF5's filter reads. This runs on
    /// the host.
    pub fn encode_bitshuffle<A: AsInput<Item: Element> + ?Sized>(
        &self,
        frame: &A,
    ) -> Result<Vec<u8>> {
        self.encode_bitshuffle_any(frame.source().into())
    }

    /// [`encode_bitshuffle`](Self::encode_bitshuffle) for any element type.
    pub fn encode_bitshuffle_any(&self, frame: AnySource<'_>) -> Result<Vec<u8>> {
        let size = frame.element().size();
        encode(self.threads(), &self.packed_on_host(frame)?, size)
    }

    /// An array's bytes in row-major order: its own, if it has them so in host memory.
    pub(crate) fn packed_on_host<'a>(&self, array: AnySource<'a>) -> Result<Cow<'a, [u8]>> {
        let array = self.locate(array)?;
        if let AnySource::Host(view) = &array
            && let Some(bytes) = view.as_bytes()
        {
            return Ok(bytes.into());
        }
        let mut bytes = zeroed(size_in_bytes(array.shape(), array.item_size())?)?;
        match array {
            AnySource::Host(view) => pack(self.threads(), view.bytes()?, 0, &mut bytes),
            AnySource::Resident(buffer) => buffer.read_bytes(0, &mut bytes)?,
        }
        Ok(bytes.into())
    }
}

fn sources<'a>(chunks: &'a [impl AsInput<Item = u8>]) -> Vec<AnySource<'a>> {
    chunks.iter().map(|chunk| chunk.source().into()).collect()
}
