//! Decoding a stream a piece at a time.

use super::options::check_integer;
use super::{DecodeOptions, Decoded, Dialect, LONGEST_TOKEN};
use crate::error::ensure;
use crate::{AsInput, AsOutput, Device, Element, Result, with_element};

/// Decodes a stream of integers in pieces, so that each can be used while it is still in cache.
///
/// This pays on the CPU backend. A device with its own memory is faster on whole frames.
///
/// ```
/// # let device = isokern_core::Device::new(isokern_cpu::Cpu::new());
/// use isokern_core::byte_offset::{Decoder, Dialect};
///
/// let mut decoder = Decoder::new(&device, &[1, 1, 1, 1], 4, Dialect::default());
/// let mut row = [0i32; 2];
/// decoder.read(&mut row)?;
/// assert_eq!(row, [1, 2]);
/// decoder.read(&mut row)?;
/// assert_eq!(row, [3, 4]);
/// # Ok::<(), isokern_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decoder<'a, T> {
    device: &'a Device,
    bytes: &'a [u8],
    pixels: usize,
    dialect: Dialect,
    done: Decoded,
    last: T,
}

impl<'a, T: Element> Decoder<'a, T> {
    /// Starts at the first pixel of a stream that should hold `pixels` in all.
    pub fn new(device: &'a Device, bytes: &'a [u8], pixels: usize, dialect: Dialect) -> Self {
        Self {
            device,
            bytes,
            pixels,
            dialect,
            done: Decoded::default(),
            last: T::default(),
        }
    }

    /// The number of pixels still to read.
    pub fn remaining(&self) -> usize {
        self.pixels - self.done.pixels
    }

    /// Fills `piece` with the next pixels. After an error, the decoder has not moved.
    ///
    /// The errors are those of [`Device::decode_byte_offset`]. The read that reaches the last pixel
    /// also checks that the stream ends there.
    pub fn read(&mut self, piece: &mut [T]) -> Result<()> {
        check_integer(T::TYPE)?;
        let (wanted, remaining) = (piece.len(), self.remaining());
        ensure!(
            wanted <= remaining,
            "cannot read {wanted} pixels when {remaining} remain"
        );
        let rest = &self.bytes[self.done.bytes..];
        let reach = rest.len().min(wanted.saturating_mul(LONGEST_TOKEN));
        let bytes = self.device.stage(rest[..reach].source())?;
        let options = DecodeOptions::default().dialect(self.dialect);
        let initial =
            with_element!(T::TYPE, I in integers => bytemuck::cast::<T, I>(self.last) as _, else 0);
        let read = (self.device).decode_tokens(bytes.input(), options, initial, piece.target())?;
        let done = Decoded {
            pixels: self.done.pixels + read.pixels,
            bytes: self.done.bytes + read.bytes,
        };
        if read.pixels < wanted || wanted == remaining {
            done.check(self.pixels, self.bytes.len())?;
        }
        self.done = done;
        self.last = piece.last().copied().unwrap_or(self.last);
        Ok(())
    }
}
