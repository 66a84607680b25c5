//! A decoded frame on its way to the projections, which are on the host.

use bytemuck::pod_align_to_mut;
use isokern_core::{Buffer, Element, PinnedBytes, Result};
use ndarray::{ArrayViewMut, IxDyn};

pub(super) enum Frame<'a, T: Element> {
    Resident(Buffer<T, IxDyn>),
    Downloaded(&'a [T]),
}

impl<T: Element> Frame<'_, T> {
    /// The pixels, or none if they were left on a device.
    pub(super) fn pixels(&self) -> &[T] {
        match self {
            Self::Resident(buffer) => buffer
                .view()
                .and_then(|view| view.to_slice())
                .unwrap_or_default(),
            Self::Downloaded(pixels) => pixels,
        }
    }
}

/// Pinned memory to which frames of one size are downloaded in turn.
///
/// A device fills it in one transfer. New memory for each frame would cost page faults, and a copy
/// through staging memory.
#[derive(Debug, Default)]
pub(super) struct Landing(Option<PinnedBytes>);

impl Landing {
    pub(super) fn download<T: Element>(&mut self, frame: &Buffer<T, IxDyn>) -> Result<&[T]> {
        let bytes = match &mut self.0 {
            Some(bytes) => bytes,
            // One more element leaves room to align them.
            none => none.insert(frame.device().pinned((frame.len() + 1) * size_of::<T>())?),
        };
        let pixels = &mut pod_align_to_mut::<u8, T>(bytes).1[..frame.len()];
        let view = ArrayViewMut::from_shape(frame.raw_dim(), &mut *pixels);
        frame.read(&mut view.expect("there is a pixel for each index"))?;
        Ok(pixels)
    }
}
