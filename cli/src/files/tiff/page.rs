//! One page: its form, and its samples as they are stored.

use std::fmt::{self, Display};

use anyhow::{Context, Result, bail, ensure};
use isokern::ElementType;
use tiff::ColorType;
use tiff::decoder::{ChunkType, DecodingSampleType};
use tiff::tags::{PhotometricInterpretation, Tag};

use super::Decoder;

#[derive(PartialEq)]
pub struct Page {
    pub element: ElementType,
    pub height: usize,
    pub width: usize,
    pub channels: usize,
    /// Whether each channel is stored by itself.
    pub planar: bool,
    pub colour: ColorType,
}

impl Page {
    /// Describes the decoder's current page, or says why it cannot be read.
    pub fn current(decoder: &mut Decoder) -> Result<Self> {
        ensure!(
            !has_meaning(decoder, PhotometricInterpretation::RGBPalette)?,
            "a TIFF with a palette is not supported: save as grey or RGB, or as PNG"
        );
        let (width, height) = decoder.dimensions()?;
        let (colour, layout) = (decoder.colortype()?, decoder.image_buffer_layout()?);
        let element = (layout.sample_type.and_then(element_type))
            .context("the format of the samples is not supported")?;
        match colour {
            ColorType::Gray(_) | ColorType::RGB(_) | ColorType::RGBA(_) | ColorType::YCbCr(_) => {}
            ColorType::Multiband { num_samples: 2, .. } if has_alpha(decoder) => {}
            ColorType::Multiband { num_samples, .. } => {
                bail!("{num_samples} bands a pixel are not supported: save each band as a page")
            }
            other => bail!("the colour type {other:?} is not supported: save as grey or RGB"),
        }
        let bits = colour.bit_depth();
        ensure!(
            usize::from(bits) == 8 * element.size() || colour == ColorType::Gray(1),
            "{bits}-bit samples are not supported"
        );
        let page = Self {
            element,
            height: height as usize,
            width: width as usize,
            channels: colour.num_samples().into(),
            planar: layout.planes > 1,
            colour,
        };
        page.check_decoder_is_right(decoder)?;
        Ok(page)
    }

    /// Refuses the forms on which the decoder panics or returns wrong samples.
    fn check_decoder_is_right(&self, decoder: &mut Decoder) -> Result<()> {
        let tiled = decoder.get_chunk_type() == ChunkType::Tile;
        ensure!(
            !(tiled && self.planar),
            "tiles of separate colour planes are not supported: save interleaved, or in strips"
        );
        let stored: usize = (decoder.find_tag_unsigned(Tag::SamplesPerPixel)?).unwrap_or(1);
        let predicted = decoder.find_tag_unsigned(Tag::Predictor)?.unwrap_or(1) != 1u16;
        ensure!(
            stored == self.channels || self.planar || !(tiled || predicted),
            "extra channels are not supported with tiles or a predictor: save as plain RGB"
        );
        ensure!(
            !(self.element.is_signed()
                && has_meaning(decoder, PhotometricInterpretation::WhiteIsZero)?),
            "{} samples with white as zero are not supported: save with black as zero",
            self.element
        );
        Ok(())
    }

    /// Reads the samples of the decoder's current page. One bit becomes 0 or 255, as for PNG.
    pub fn read(&self, decoder: &mut Decoder, bytes: &mut [u8]) -> Result<()> {
        if self.colour == ColorType::Gray(1) {
            let stride = self.width.div_ceil(8);
            let mut packed = isokern::zeroed::<u8>(self.height * stride)?;
            decoder.read_image_bytes(&mut packed)?;
            for (row, bits) in bytes.chunks_mut(self.width).zip(packed.chunks(stride)) {
                for (x, pixel) in row.iter_mut().enumerate() {
                    *pixel = u8::MAX * (bits[x / 8] >> (7 - x % 8) & 1);
                }
            }
        } else {
            decoder.read_image_bytes(bytes)?;
        }
        // The decoder inverts these for display. That would turn the masks of tifffile and ImageJ,
        // which are stored so, inside out.
        if has_meaning(decoder, PhotometricInterpretation::WhiteIsZero)? {
            bytes.iter_mut().for_each(|byte| *byte = !*byte);
        }
        Ok(())
    }
}

impl Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} [{}, {}]", self.element, self.height, self.width)?;
        match self.colour {
            ColorType::Gray(2..) => Ok(()),
            colour if self.planar => write!(out, " in planes of {colour:?}"),
            colour => write!(out, " in {colour:?}"),
        }
    }
}

fn has_meaning(decoder: &mut Decoder, meaning: PhotometricInterpretation) -> Result<bool> {
    Ok(decoder.find_tag_unsigned(Tag::PhotometricInterpretation)? == Some(meaning.to_u16()))
}

fn has_alpha(decoder: &mut Decoder) -> bool {
    matches!(
        decoder.get_tag_u16_vec(Tag::ExtraSamples).as_deref(),
        Ok([1 | 2])
    )
}

fn element_type(sample: DecodingSampleType) -> Option<ElementType> {
    use DecodingSampleType::*;
    let samples = [U8, I8, U16, I16, U32, I32, U64, I64, F16, F32, F64];
    samples
        .into_iter()
        .zip(ElementType::ALL)
        .find_map(|(each, element)| (each == sample).then_some(element))
}
