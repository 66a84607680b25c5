//! One page: its form, and its samples.

use std::fmt::{self, Display};
use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use bytemuck::bytes_of;
use isokern::{ElementType, with_element};
use tiff::decoder::{Decoder, Limits};
use tiff_reader::{ByteOrder, ColorMap, ColorModel, ExtraSample, Ifd, TiffFile};

use super::header::no_data;
use crate::files::pixels::Colour;

const UNCOMPRESSED: u16 = 1;
const GROUP_4: u16 = 4;
const JPEG: u16 = 7;

/// What the pages of a file must have in common.
#[derive(PartialEq)]
pub struct Page {
    pub element: ElementType,
    pub height: usize,
    pub width: usize,
    pub channels: usize,
    pub samples: Samples,
}

/// What to make of the stored samples.
#[derive(Clone, Copy, PartialEq)]
pub enum Samples {
    /// Grey or RGB, and then perhaps more.
    Stored,
    /// One bit, which becomes 0 or 255 as for PNG.
    Bits,
    /// YCbCr, whose Y is the grey.
    Luma,
    /// A palette, CMYK or the like, which the decoder turns into RGB.
    ToRgb,
}

impl Page {
    /// Describes a page, or says why it cannot be read. ImageJ's palettes only colour the display.
    pub fn of(page: &Ifd, by_imagej: bool, colour: Colour) -> Result<Self> {
        if page.bits_per_sample()? == [16] && page.sample_format()? == [3] {
            return Ok(Self {
                element: ElementType::F16,
                height: page.height() as usize,
                width: page.width() as usize,
                channels: 1,
                samples: Samples::Stored,
            });
        }
        let stored = page.raster_layout()?;
        let samples = match page.color_model()? {
            ColorModel::Grayscale { extra_samples, .. } => match extra_samples[..] {
                [] if stored.bits_per_sample == 1 => Samples::Bits,
                [] | [ExtraSample::AssociatedAlpha | ExtraSample::UnassociatedAlpha] => {
                    Samples::Stored
                }
                _ => bail!(
                    "{} bands a pixel are not supported: save each band as a page",
                    stored.samples_per_pixel
                ),
            },
            ColorModel::TransparencyMask if stored.bits_per_sample == 1 => Samples::Bits,
            ColorModel::Rgb { .. } | ColorModel::TransparencyMask => Samples::Stored,
            ColorModel::Palette { color_map, .. } if by_imagej || is_grey_ramp(&color_map) => {
                Samples::Stored
            }
            // The JPEG decoder has already made RGB of it.
            ColorModel::YCbCr { .. } if page.compression() == JPEG => Samples::ToRgb,
            ColorModel::YCbCr { .. } if colour == Colour::ToGrey => Samples::Luma,
            ColorModel::Separated { .. } => bail!("inks other than CMYK are not supported"),
            _ => Samples::ToRgb,
        };
        let layout = match samples {
            Samples::ToRgb => page.decoded_raster_layout()?,
            _ => stored,
        };
        // TIFF numbers the formats: unsigned, signed, float.
        let format =
            |element: ElementType| 1 + element.is_signed() as u16 + element.is_float() as u16;
        let holds = |&element: &ElementType| {
            (format(element), element.size()) == (layout.sample_format, layout.bytes_per_sample)
        };
        let element = (ElementType::ALL.into_iter().find(holds))
            .with_context(|| format!("{}-bit samples are not supported", layout.bits_per_sample))?;
        Ok(Self {
            element,
            height: layout.height,
            width: layout.width,
            channels: layout.samples_per_pixel,
            samples,
        })
    }

    /// Reads the interleaved samples of the page at `index`. Those with white as zero stay as they
    /// are stored: inverting them would turn the masks of tifffile and ImageJ inside out.
    pub fn read(&self, file: &TiffFile, index: usize, bytes: &mut [u8]) -> Result<()> {
        let page = file.ifd(index)?;
        if page.compression() == GROUP_4 || self.element == ElementType::F16 {
            return self.read_with_tiff_crate(file, index, bytes);
        }
        if let Some(stored) = self.verbatim(file, page, bytes.len()) {
            bytes.copy_from_slice(stored);
            return Ok(());
        }
        let decoded = match self.samples {
            Samples::ToRgb => file.read_decoded_image_bytes(index)?,
            _ => file.read_image_bytes(index)?,
        };
        bytes.copy_from_slice(&decoded);
        if self.samples == Samples::Bits {
            bytes.iter_mut().for_each(|bit| *bit *= u8::MAX);
        }
        self.fill_absent_blocks(page, bytes);
        Ok(())
    }

    /// The samples, if the file has them just as memory does. Detectors write them so, and the
    /// decoder would copy them four times.
    fn verbatim<'a>(&self, file: &'a TiffFile, page: &Ifd, len: usize) -> Option<&'a [u8]> {
        let stored = page.raster_layout().ok()?;
        let plain = page.compression() == UNCOMPRESSED
            && self.samples == Samples::Stored
            && usize::from(stored.bits_per_sample) == 8 * self.element.size()
            && (
                stored.predictor,
                stored.planar_configuration,
                page.fill_order(),
            ) == (1, 1, 1)
            && (file.byte_order() == ByteOrder::BigEndian) == cfg!(target_endian = "big")
            && !page.is_tiled();
        let (offsets, counts) = (page.strip_offsets()?, page.strip_byte_counts()?);
        let start = *offsets.first().filter(|&&start| plain && start > 0)?;
        let end = (offsets.iter().zip(counts)).try_fold(start, |end, (&offset, count)| {
            end.checked_add(count).filter(|_| offset == end)
        })?;
        (file
            .raw_bytes()?
            .get(start.try_into().ok()?..end.try_into().ok()?))
        .filter(|stored| stored.len() == len)
    }

    /// GDAL leaves out the strips and tiles that have no data, and the decoder makes them zeros.
    fn fill_absent_blocks(&self, page: &Ifd, bytes: &mut [u8]) -> Option<()> {
        let value = no_data(page).filter(|_| self.channels == 1)?;
        let value =
            with_element!(self.element, T => bytes_of(&value.to_element::<T>().ok()?).to_vec());
        let counts = page.tile_byte_counts().or(page.strip_byte_counts())?;
        let width = page.tile_width().unwrap_or(page.width()) as usize;
        let height = page.tile_height().unwrap_or(page.rows_per_strip()) as usize;
        for (y, row) in bytes.chunks_mut(self.width * value.len()).enumerate() {
            let counts = counts.get(y / height * self.width.div_ceil(width)..)?;
            for (part, _) in
                (row.chunks_mut(width * value.len()).zip(counts)).filter(|(_, count)| **count == 0)
            {
                (part.chunks_mut(value.len())).for_each(|pixel| pixel.copy_from_slice(&value));
            }
        }
        Some(())
    }

    /// Reads Group 4 and `f16`, which only this decoder does. It misreads the forms refused here.
    fn read_with_tiff_crate(&self, file: &TiffFile, index: usize, bytes: &mut [u8]) -> Result<()> {
        let page = file.ifd(index)?;
        let counts = page.tile_byte_counts().or(page.strip_byte_counts());
        ensure!(
            page.fill_order() == 1 && counts.is_some_and(|counts| !counts.contains(&0)),
            "FillOrder 2 and absent tiles are not supported with Group 4 or f16"
        );
        let source = Cursor::new(file.raw_bytes().unwrap_or_default());
        let mut decoder = Decoder::new(source)?.with_limits(Limits::unlimited());
        decoder.seek_to_image(index)?;
        if self.samples != Samples::Bits {
            ensure!(
                page.photometric_interpretation() == Some(1) && page.compression() != GROUP_4,
                "{self} is not supported with this compression or with white as zero"
            );
            return Ok(decoder.read_image_bytes(bytes)?);
        }
        let stride = self.width.div_ceil(8);
        let mut packed = isokern::zeroed::<u8>(self.height * stride)?;
        decoder.read_image_bytes(&mut packed)?;
        // This decoder inverts a page with white as zero.
        let inverted = u8::from(page.photometric_interpretation() == Some(0));
        for (row, bits) in bytes.chunks_mut(self.width).zip(packed.chunks(stride)) {
            for (x, pixel) in row.iter_mut().enumerate() {
                *pixel = u8::MAX * ((bits[x / 8] >> (7 - x % 8) & 1) ^ inverted);
            }
        }
        Ok(())
    }
}

impl Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} [{}, {}]", self.element, self.height, self.width)?;
        match (self.samples, self.channels) {
            (Samples::Bits, _) => write!(out, " in 1 bit"),
            (Samples::Luma, _) => write!(out, " in YCbCr"),
            (Samples::ToRgb, _) => write!(out, " in colours other than RGB"),
            (Samples::Stored, 1) => Ok(()),
            (Samples::Stored, channels) => write!(out, " in {channels} channels"),
        }
    }
}

/// Whether each of 256 indices stands for the grey of its own value.
fn is_grey_ramp(palette: &ColorMap) -> bool {
    let is_ramp = |levels: &[u16]| levels.iter().map(|level| level >> 8).eq(0..256);
    [palette.red(), palette.green(), palette.blue()]
        .into_iter()
        .all(is_ramp)
}
