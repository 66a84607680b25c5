//! Writes uncompressed pages, each as one strip.

use std::io::{Seek, Write};

use anyhow::{Result, bail, ensure};
use isokern::cbf::Header;
use isokern::{AnyArray, Conversion, ElementType};
use tiff::encoder::{Rational, TiffEncoder, TiffKind};
use tiff::tags::Tag;

use super::header::to_tags;
use crate::files::array::{converted, with_bytes};

/// Leaves room for the tags below the 4 GiB that an offset of the classic format reaches.
const MOST_CLASSIC_BYTES: usize = 3 << 30;

/// Returns the type of the pages: few programs read `f16`, so that widens. With `colour`, the last
/// axis is RGB or RGBA.
pub fn write(
    file: impl Write + Seek,
    array: &AnyArray,
    colour: bool,
    header: &Header,
) -> Result<ElementType> {
    if array.element() == ElementType::F16 {
        let wide = converted(array.view(), ElementType::F32, Conversion::Nearest)?;
        return write(file, &wide, colour, header);
    }
    let shape = array.shape();
    let (height, width, channels) = match (shape, colour) {
        (&[height, width] | &[_, height, width], false) => (height, width, 1),
        (&[height, width, channels @ (3 | 4)] | &[_, height, width, channels @ (3 | 4)], true) => {
            (height, width, channels)
        }
        _ => bail!("TIFF cannot hold an array of shape {shape:?}: write .npy"),
    };
    ensure!(
        !shape.contains(&0),
        "TIFF cannot hold an array of shape {shape:?}: write .npy"
    );
    let page = Page {
        element: array.element(),
        height: height.try_into()?,
        width: width.try_into()?,
        channels,
        tags: to_tags(header),
    };
    let write_bytes = |bytes: &[u8]| match bytes.len() <= MOST_CLASSIC_BYTES {
        true => page.write_all(TiffEncoder::new(file)?, bytes),
        false => page.write_all(TiffEncoder::new_big(file)?, bytes),
    };
    with_bytes(array.view(), write_bytes)?;
    Ok(array.element())
}

struct Page {
    element: ElementType,
    height: u32,
    width: u32,
    channels: usize,
    /// The header, which the first page has.
    tags: Vec<(Tag, String)>,
}

impl Page {
    fn write_all<K: TiffKind>(
        &self,
        mut encoder: TiffEncoder<impl Write + Seek, K>,
        samples: &[u8],
    ) -> Result<()> {
        let Self {
            element, channels, ..
        } = *self;
        let size = self.height as usize * self.width as usize * channels * element.size();
        // TIFF numbers the formats: unsigned, signed, float.
        let format = 1 + element.is_signed() as u16 + element.is_float() as u16;
        let (black_is_zero, rgb, unassociated_alpha) = (1u16, 2u16, 2u16);
        for (index, strip) in samples.chunks(size).enumerate() {
            let mut page = encoder.image_directory()?;
            let offset = page.write_data(strip)?;
            page.write_tag(Tag::StripOffsets, K::convert_offset(offset)?)?;
            page.write_tag(Tag::StripByteCounts, K::convert_offset(size as u64)?)?;
            page.write_tag(Tag::RowsPerStrip, self.height)?;
            page.write_tag(Tag::ImageLength, self.height)?;
            page.write_tag(Tag::ImageWidth, self.width)?;
            page.write_tag(Tag::SamplesPerPixel, channels as u16)?;
            page.write_tag(
                Tag::BitsPerSample,
                &[8 * element.size() as u16; 4][..channels],
            )?;
            page.write_tag(Tag::SampleFormat, &[format; 4][..channels])?;
            let meaning = if channels == 1 { black_is_zero } else { rgb };
            page.write_tag(Tag::PhotometricInterpretation, meaning)?;
            if channels == 4 {
                page.write_tag(Tag::ExtraSamples, unassociated_alpha)?;
            }
            // Baseline readers need these: no compression, and a resolution without a unit.
            page.write_tag(Tag::Compression, 1u16)?;
            page.write_tag(Tag::ResolutionUnit, 1u16)?;
            page.write_tag(Tag::XResolution, Rational { n: 1, d: 1 })?;
            page.write_tag(Tag::YResolution, Rational { n: 1, d: 1 })?;
            for (tag, text) in self.tags.iter().filter(|_| index == 0) {
                page.write_tag(*tag, text.as_str())?;
            }
            page.finish()?;
        }
        Ok(())
    }
}
