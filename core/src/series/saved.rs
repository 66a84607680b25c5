//! Projections as bytes, so that a series can be summed on many machines.
//!
//! The bytes are a line of text, then the mask if there is one, then the little-endian totals.

use bytemuck::cast_slice_mut;
use isokern_host::zeroed;

use super::{Layout, Projections};
use crate::element::size_in_bytes;
use crate::reduce::Number;
use crate::valid::Valid;
use crate::{AnyBuffer, Device, ElementType, Error, Result};

/// The first word, which changes with the [`Layout`].
const FORMAT: &str = "isokern-projections-1";

impl Projections {
    /// Everything that [`from_bytes`](Self::from_bytes) needs, on any machine.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let Layout { element, moments } = self.layout;
        let mut line = format!(
            "{FORMAT} {element} {moments} {} {}",
            self.include.is_some(),
            self.frames
        );
        for end in [self.valid.min, self.valid.max, self.valid.no_data] {
            line += &match end {
                None => " none 0".into(),
                Some(Number::Integer(value)) => format!(" integer {value}"),
                Some(Number::F32(value)) => format!(" f32 {}", value.to_bits()),
                Some(Number::F64(value)) => format!(" f64 {}", value.to_bits()),
            };
        }
        line.extend(self.shape.iter().map(|len| format!(" {len}")));
        let head = [
            line.as_bytes(),
            b"\n",
            self.include.as_deref().unwrap_or_default(),
        ]
        .concat();

        let totals = self.rows(0..self.layout.rows())?;
        let mut bytes = zeroed(head.len() + size_of_val(&*totals))?;
        bytes[..head.len()].copy_from_slice(&head);
        for (to, total) in bytes[head.len()..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(&*totals)
        {
            *to = total.to_le_bytes();
        }
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, into `device`'s host memory.
    pub fn from_bytes(device: &Device, bytes: &[u8]) -> Result<Self> {
        let corrupt = || {
            Error::Corrupt(format!(
                "these {} bytes are not the projections of a series",
                bytes.len()
            ))
        };
        let line = bytes
            .split(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        let head = str::from_utf8(line)
            .ok()
            .and_then(Head::parse)
            .ok_or_else(corrupt)?;
        let (rows, pixels) = (
            head.layout.rows(),
            size_in_bytes(&head.shape, 1).map_err(|_| corrupt())?,
        );
        let (mask, words) = (bytes.get(line.len() + 1..))
            .and_then(|rest| rest.split_at_checked(if head.has_mask { pixels } else { 0 }))
            .filter(|(_, words)| pixels.checked_mul(rows * size_of::<u64>()) == Some(words.len()))
            .ok_or_else(corrupt)?;

        let mut totals = AnyBuffer::on_host(
            device,
            (ElementType::U64, size_of::<u64>()),
            &[rows, pixels],
        )?;
        let places: &mut [u64] =
            cast_slice_mut(totals.host_bytes_mut().expect("it is on the host"));
        for (total, &word) in places.iter_mut().zip(words.as_chunks().0) {
            *total = u64::from_le_bytes(word);
        }
        Ok(Self {
            layout: head.layout,
            shape: head.shape,
            valid: head.valid,
            include: head.has_mask.then(|| mask.to_vec()),
            frames: head.frames,
            totals,
        })
    }
}

/// What the line of text says.
struct Head {
    layout: Layout,
    has_mask: bool,
    frames: u64,
    valid: Valid,
    shape: Vec<usize>,
}

impl Head {
    fn parse(line: &str) -> Option<Self> {
        let words: Vec<_> = line.split(' ').collect();
        let ([FORMAT, element, moments, has_mask, frames, ends @ ..], shape) =
            words.split_at_checked(11)?
        else {
            return None;
        };
        let end = |index: usize| match ends[2 * index..][..2] {
            ["none", _] => Some(None),
            ["integer", value] => Some(Some(Number::Integer(value.parse().ok()?))),
            ["f32", bits] => Some(Some(f32::from_bits(bits.parse().ok()?).into())),
            ["f64", bits] => Some(Some(f64::from_bits(bits.parse().ok()?).into())),
            _ => None,
        };
        Some(Self {
            layout: Layout {
                element: ElementType::ALL
                    .into_iter()
                    .find(|each| each.name() == *element)?,
                moments: moments.parse().ok()?,
            },
            has_mask: has_mask.parse().ok()?,
            frames: frames.parse().ok()?,
            valid: Valid {
                min: end(0)?,
                max: end(1)?,
                no_data: end(2)?,
            },
            shape: shape
                .iter()
                .map(|len| len.parse().ok())
                .collect::<Option<_>>()?,
        })
    }
}
