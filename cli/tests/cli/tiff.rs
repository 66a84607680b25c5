//! The forms of TIFF that cameras, detectors and other programs write.

use image::GrayImage;
use image::metadata::Orientation;
use isokern::ndarray::{Array2, array};
use serde_json::json;
use tiff::encoder::colortype;
use tiff::tags::Tag;

use crate::Folder;

const BLACK_IS_ZERO: u16 = 1;
const WHITE_IS_ZERO: u16 = 0;

impl Folder {
    /// Writes `a.tif`, whose one page of 2 rows and 3 columns is 8-bit grey unless `tags` differ.
    fn page(&self, data: &[u8], tags: &[(Tag, &[u16])], description: &str) {
        let mut file = self.tiff("a.tif");
        let mut page = file.image_directory().unwrap();
        let offset = page.write_data(data).unwrap() as u16;
        let usual: [(_, &[u16]); 4] = [
            (Tag::ImageLength, &[2]),
            (Tag::ImageWidth, &[3]),
            (Tag::BitsPerSample, &[8]),
            (Tag::PhotometricInterpretation, &[BLACK_IS_ZERO]),
        ];
        if !tags.iter().any(|&(tag, _)| tag == Tag::TileWidth) {
            page.write_tag(Tag::StripOffsets, offset).unwrap();
            page.write_tag(Tag::StripByteCounts, data.len() as u16)
                .unwrap();
        }
        for &(tag, values) in usual.iter().chain(tags) {
            page.write_tag(tag, values).unwrap();
        }
        page.write_tag(Tag::ImageDescription, description).unwrap();
        page.finish().unwrap();
    }
}

#[test]
fn pages_are_a_third_axis() {
    let folder = Folder::new();
    let mut pages = folder.tiff("pages.tif");
    for page in [[1, 2], [3, 9], [0, 4]] {
        pages.write_image::<colortype::Gray8>(2, 1, &page).unwrap();
    }
    folder.ok(&["stack", "pages.tif", "--max", "read.npy"]);
    let expected = array![[[1, 2]], [[3, 9]], [[0, 4]]];
    assert_eq!(folder.load::<u8>("read.npy"), expected.into_dyn());
    assert_eq!(
        folder.json(&["stats", "pages.tif"])["shape"],
        json!([3, 1, 2])
    );
    pages.write_image::<colortype::Gray8>(1, 1, &[1]).unwrap();
    folder.cannot_read("pages.tif", "page 3 is u8 [1, 1], but page 0 is u8 [1, 2]");
}

#[test]
fn every_orientation_is_applied() {
    let (folder, stored) = (Folder::new(), [1, 2, 3, 4, 5, 6]);
    for exif in 1..=8 {
        folder.page(&stored, &[(Tag::Orientation, &[exif.into()])], "");
        let mut image =
            image::DynamicImage::from(GrayImage::from_raw(3, 2, stored.into()).unwrap());
        image.apply_orientation(Orientation::from_exif(exif).unwrap());
        let shape = (image.height() as usize, image.width() as usize);
        folder.reads_as(
            "a.tif",
            &Array2::from_shape_vec(shape, image.into_bytes()).unwrap(),
        );
    }
}

#[test]
fn a_mask_with_white_as_zero_keeps_its_stored_values() {
    let (folder, mask) = (Folder::new(), array![[255u8, 0, 0], [0, 255, 255]]);
    let white = (Tag::PhotometricInterpretation, &[WHITE_IS_ZERO][..]);
    folder.page(mask.as_slice().unwrap(), &[white], "");
    folder.reads_as("a.tif", &mask);
    folder.page(
        &[0b100 << 5, 0b011 << 5],
        &[white, (Tag::BitsPerSample, &[1])],
        "",
    );
    folder.reads_as("a.tif", &mask);
}

#[test]
fn the_grey_of_ycbcr_is_its_y() {
    let folder = Folder::new();
    let tags: [(_, &[u16]); 3] = [
        (Tag::PhotometricInterpretation, &[6]),
        (Tag::SamplesPerPixel, &[3]),
        (Tag::ChromaSubsampling, &[1, 1]),
    ];
    folder.page(&Vec::from_iter(1..=18), &tags, "");
    folder.reads_as("a.tif", &array![[1u8, 4, 7], [10, 13, 16]]);
}

#[test]
fn the_negative_pixels_of_a_pilatus_are_gaps() {
    let (folder, pixels) = (Folder::new(), [5i8, -1, 2, -2, 0, 1].map(i8::cast_unsigned));
    let signed = [(Tag::SampleFormat, &[2][..])];
    for (description, count, sum) in [("# Detector: PILATUS 100K\r\n", 4, 8), ("a scan", 6, 5)] {
        folder.page(&pixels, &signed, description);
        folder.ok(&["encode", "a.tif", "-o", "a.cbf"]);
        let stack = folder.json(&["stack", "a.tif", "a.tif"]);
        for report in [
            &folder.json(&["stats", "a.tif"]),
            &folder.json(&["stats", "a.cbf"]),
            &stack["table"][1],
        ] {
            assert_eq!(
                (&report["count"], &report["sum"]),
                (&json!(count), &json!(sum))
            );
        }
    }
}

#[test]
fn a_stack_that_lists_one_page_is_not_taken_for_that_page() {
    let folder = Folder::new();
    for description in [
        "ImageJ=1.54f\nimages=2\n",
        r#"{"shape": [2, 2, 3], "truncated": true}"#,
    ] {
        folder.page(&[0; 12], &[], description);
        folder.cannot_read("a.tif", "lists only its first page");
    }
    folder.page(&[7; 6], &[], "ImageJ=1.54f\nimages=1\n");
    folder.reads_as("a.tif", &Array2::from_elem((2, 3), 7u8));
}

#[test]
fn what_the_decoder_cannot_read_is_refused_by_name() {
    let folder = Folder::new();
    let refused = |tags: &[(Tag, &[u16])], cause| {
        folder.page(&[0; 256], tags, "");
        folder.cannot_read("a.tif", cause);
    };
    refused(&[(Tag::SamplesPerPixel, &[3])], "3 bands a pixel");
    refused(&[(Tag::Compression, &[34925])], "unsupported compression");
    refused(&[(Tag::BitsPerSample, &[24])], "bits per sample: 24");
}

#[test]
fn a_palette_gives_its_colours_unless_imagej_only_shows_them() {
    let (folder, indices) = (Folder::new(), array![[0u8, 1, 2], [3, 4, 255]]);
    let falling = Vec::from_iter((0..768).map(|index| (255 - index % 256) * 257));
    let tags = [
        (Tag::PhotometricInterpretation, &[3][..]),
        (Tag::ColorMap, &falling),
    ];
    folder.page(indices.as_slice().unwrap(), &tags, "");
    folder.reads_as("a.tif", &(255 - &indices));
    folder.page(indices.as_slice().unwrap(), &tags, "ImageJ=1.54f\n");
    folder.reads_as("a.tif", &indices);
}

#[test]
fn an_absent_tile_has_no_data() {
    let folder = Folder::new();
    let mut file = folder.tiff("a.tif");
    let mut page = file.image_directory().unwrap();
    let offset = page.write_data(&[1u8; 256][..]).unwrap() as u16;
    for (tag, values) in [
        (Tag::ImageLength, &[20][..]),
        (Tag::ImageWidth, &[20]),
        (Tag::BitsPerSample, &[8]),
        (Tag::PhotometricInterpretation, &[BLACK_IS_ZERO]),
        (Tag::TileWidth, &[16]),
        (Tag::TileLength, &[16]),
        (Tag::TileOffsets, &[0, offset, 0, 0]),
        (Tag::TileByteCounts, &[0, 256, 0, 0]),
    ] {
        page.write_tag(tag, values).unwrap();
    }
    page.write_tag(Tag::GdalNodata, "9").unwrap();
    page.finish().unwrap();
    folder.ok(&["encode", "a.tif", "-o", "a.cbf"]);
    let image = isokern::cbf::read(&isokern::cpu(), folder.path("a.cbf")).unwrap();
    let pixel = |(y, x)| if y < 16 && x >= 16 { 1u8 } else { 9 };
    assert_eq!(image.data, Array2::from_shape_fn((20, 20), pixel).into());
    assert_eq!(image.header.no_data(), Some(9.into()));
}
