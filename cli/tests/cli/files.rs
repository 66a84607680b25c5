//! Reading and writing arrays, which every command shares. `sparsify` and then `densify` carry an
//! array from one file to another.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::Write;

use image::codecs::jpeg::JpegEncoder;
use image::{GrayImage, ImageBuffer, ImageEncoder, Luma, Rgb, RgbImage, RgbaImage};
use isokern::ndarray::{Array2, array};
use npyz::{DType, Deserialize, Order, WriteOptions, WriterBuilder};
use tiff::encoder::{TiffEncoder, colortype};

use crate::{Folder, sample};

impl Folder {
    #[track_caller]
    fn convert(&self, from: &str, to: &str) {
        self.ok(&["sparsify", from, "-o", "between.npz"]);
        self.ok(&["densify", "between.npz", "-o", to]);
    }

    #[track_caller]
    pub fn reads_as<T: Deserialize + PartialEq + Debug>(&self, name: &str, expected: &Array2<T>) {
        self.convert(name, "read.npy");
        assert_eq!(
            self.load::<T>("read.npy"),
            expected.view().into_dyn(),
            "{name}"
        );
    }

    #[track_caller]
    pub fn cannot_read(&self, name: &str, cause: &str) {
        self.fails(&["sparsify", name, "-o", "out.npz"], cause);
    }

    fn save_raw(&self, name: &str, dtype: &str, order: Order, shape: &[u64], data: &[u8]) {
        let header = WriteOptions::new_header_only().dtype(DType::Plain(dtype.parse().unwrap()));
        let header = header.order(order).shape(shape);
        let file = File::create(self.path(name)).unwrap();
        header
            .writer(file)
            .write_header_only()
            .unwrap()
            .write_all(data)
            .unwrap();
    }

    pub fn tiff(&self, name: &str) -> TiffEncoder<File> {
        TiffEncoder::new(File::create(self.path(name)).unwrap()).unwrap()
    }
}

#[test]
fn npy_may_be_fortran_order_big_endian_or_boolean() {
    let folder = Folder::new();
    folder.save_raw("f.npy", "|u1", Order::Fortran, &[2, 3], &[1, 2, 3, 4, 5, 6]);
    folder.reads_as("f.npy", &array![[1u8, 3, 5], [2, 4, 6]]);
    folder.save_raw("big.npy", ">i2", Order::C, &[1, 2], &[1, 2, 0xff, 0xfe]);
    folder.reads_as("big.npy", &array![[258i16, -2]]);
    folder.save_raw("bool.npy", "|b1", Order::C, &[1, 2], &[0, 1]);
    folder.reads_as("bool.npy", &array![[0u8, 1]]);
}

#[test]
fn names_may_have_spaces_and_capitals() {
    let (folder, pixels) = (Folder::new(), array![[0u16, 1, 2], [256, 3, 65535]]);
    folder.save("My frame.NPY", &pixels);
    for name in ["a b.PNG", "a b.TIF", "é.Tiff"] {
        folder.convert("My frame.NPY", name);
        folder.reads_as(name, &pixels);
    }
}

#[test]
fn tiff_keeps_the_element_type() {
    let folder = Folder::new();
    let (counts, reals) = (array![[i32::MIN, -1], [0, i32::MAX]], array![[0.1, -1e300]]);
    folder.save("counts.npy", &counts);
    folder.convert("counts.npy", "counts.tif");
    folder.reads_as("counts.tif", &counts);
    folder.save("reals.npy", &reals);
    folder.convert("reals.npy", "reals.tif");
    folder.reads_as("reals.tif", &reals);
}

#[test]
fn png_takes_any_type_whose_values_it_holds_exactly() {
    let folder = Folder::new();
    folder.save("in.npy", &array![[0, 255]]);
    folder.convert("in.npy", "out.png");
    folder.reads_as("out.png", &array![[0u8, 255]]);
    folder.save("in.npy", &array![[256.0, 65535.0]]);
    folder.convert("in.npy", "out.png");
    folder.reads_as("out.png", &array![[256u16, 65535]]);

    for value in [-1.0, 0.5, 65536.0, f64::NAN] {
        folder.save("in.npy", &array![[0.0, 0.0], [value, 0.0]]);
        folder.ok(&["sparsify", "in.npy", "-o", "m.npz"]);
        folder.fails(
            &["densify", "m.npz", "-o", "out.png"],
            &format!("element [1, 0] is {value:?}"),
        );
    }
    // The failures left the earlier file as it was.
    folder.reads_as("out.png", &array![[256u16, 65535]]);
}

#[test]
fn colour_becomes_the_grey_of_opencv() {
    let folder = Folder::new();
    let rgb = [255, 0, 0, 0, 255, 0, 0, 0, 255, 77, 77, 77];
    let grey = array![[76u8, 150], [29, 77]];
    RgbImage::from_raw(2, 2, rgb.into())
        .unwrap()
        .save(folder.path("rgb.png"))
        .unwrap();
    folder.reads_as("rgb.png", &grey);
    folder
        .tiff("rgb.tif")
        .write_image::<colortype::RGB8>(2, 2, &rgb)
        .unwrap();
    folder.reads_as("rgb.tif", &grey);

    let clear = RgbaImage::from_raw(1, 1, vec![255, 0, 0, 0]).unwrap();
    clear.save(folder.path("rgba.png")).unwrap();
    folder.reads_as("rgba.png", &array![[76u8]]);

    let deep = ImageBuffer::<Rgb<u16>, _>::from_raw(2, 1, vec![65535, 0, 0, 65535, 65535, 65535]);
    deep.unwrap().save(folder.path("deep.png")).unwrap();
    folder.reads_as("deep.png", &array![[19596u16, 65535]]);
}

#[test]
fn a_palette_of_greys_gives_exactly_those_greys() {
    let folder = Folder::new();
    let mut encoder = png::Encoder::new(File::create(folder.path("palette.png")).unwrap(), 256, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(Vec::from_iter((0..=255).rev().flat_map(|grey| [grey; 3])));
    encoder
        .write_header()
        .unwrap()
        .write_image_data(&Vec::from_iter(0..=255))
        .unwrap();
    folder.reads_as(
        "palette.png",
        &Array2::from_shape_fn((1, 256), |(_, x)| 255 - x as u8),
    );
}

#[test]
fn jpeg_is_turned_as_its_exif_says() {
    const TURN_CLOCKWISE: &[u8] =
        b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    let folder = Folder::new();
    let left_is_bright = GrayImage::from_fn(16, 8, |x, _| Luma([if x < 8 { 200 } else { 40 }]));
    let mut encoder =
        JpegEncoder::new_with_quality(File::create(folder.path("a.JPG")).unwrap(), 100);
    encoder.set_exif_metadata(TURN_CLOCKWISE.into()).unwrap();
    encoder.encode_image(&left_is_bright).unwrap();
    drop(encoder);
    folder.reads_as(
        "a.JPG",
        &Array2::from_shape_fn((16, 8), |(y, _)| if y < 8 { 200u8 } else { 40 }),
    );
}

#[test]
fn a_colour_jpeg_becomes_grey() {
    let folder = Folder::new();
    let red = RgbImage::from_pixel(19, 9, Rgb([255, 0, 0]));
    let file = File::create(folder.path("red.jpg")).unwrap();
    JpegEncoder::new_with_quality(file, 100)
        .encode_image(&red)
        .unwrap();
    folder.reads_as("red.jpg", &Array2::from_elem((9, 19), 76u8));
}

#[test]
fn a_cbf_file_is_an_array_like_any_other() {
    let Some(file) = sample("cbf/dls_i19_lcyst_0001.cbf") else {
        return;
    };
    let result = Folder::new().json(&["sparsify", &file, "-o", "m.npz", "--above", "0"]);
    assert_eq!(result["entries"], 52304);
}

#[test]
fn a_file_cut_short_is_refused_in_every_format() {
    let folder = Folder::new();
    let pixel = |x: usize, y: usize| (x * x * 7 + y * y * y) as u8;
    folder.save(
        "a.npy",
        &Array2::from_shape_fn((64, 64), |(y, x)| pixel(x, y)),
    );
    let image = GrayImage::from_fn(64, 64, |x, y| Luma([pixel(x as usize, y as usize)]));
    image.save(folder.path("a.jpg")).unwrap();
    folder.convert("a.npy", "a.png");
    folder.convert("a.npy", "a.tif");
    let start = &fs::read(folder.path("a.npy")).unwrap()[..40];
    fs::write(folder.path("header.npy"), start).unwrap();
    for name in ["a.npy", "header.npy", "a.png", "a.tif", "a.jpg"] {
        let bytes = fs::read(folder.path(name)).unwrap();
        fs::write(folder.path(name), &bytes[..bytes.len() * 3 / 4]).unwrap();
        folder.cannot_read(name, &format!("{name}: the file is cut short"));
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_with_the_cause() {
    let folder = Folder::new();
    fs::create_dir(folder.path("folder.npy")).unwrap();
    fs::write(folder.path("empty.png"), "").unwrap();
    for name in ["text.npy", "text.bmp"] {
        fs::write(folder.path(name), "some other kind of file").unwrap();
    }
    folder.save_raw("complex.npy", "<c8", Order::C, &[1, 1], &[0; 8]);
    for (name, cause) in [
        ("missing.npy", "missing.npy: "),
        ("missing.cbf", "missing.cbf: "),
        ("folder.npy", "folder.npy: this is a folder"),
        ("empty.png", "empty.png: the file is empty"),
        ("text.npy", "text.npy: not a valid .npy file"),
        ("text.bmp", "text.bmp: unknown format"),
        (
            "complex.npy",
            "complex.npy: the dtype '<c8' is not supported",
        ),
    ] {
        folder.cannot_read(name, cause);
    }
}

#[test]
fn a_bad_output_is_refused_before_any_work() {
    let folder = Folder::new();
    fs::write(folder.path("in.npy"), "precious").unwrap();
    for (output, cause) in [
        ("./in.npy", "in.npy is both an input and an output"),
        ("out.jpg", "must end in .npy or .tif or .tiff or .png"),
        ("nowhere/out.npy", "nowhere/out.npy: cannot use its folder"),
    ] {
        folder.fails(&["densify", "in.npy", "-o", output], cause);
    }
    let twice = ["stack", "in.npy", "--sum", "out.npy", "--max", "./out.npy"];
    folder.fails(&twice, "out.npy is given for two outputs");
    assert_eq!(fs::read(folder.path("in.npy")).unwrap(), b"precious");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_once_in_every_format() {
    let folder = Folder::new();
    let noise = |(y, x): (usize, usize)| ((y * 256 + x).pow(2) % 251) as u8;
    folder.save("in.npy", &Array2::from_shape_fn((256, 256), noise));
    folder.ok(&["sparsify", "in.npy", "-o", "in.npz"]);
    for [command, input, output] in [
        ["densify", "in.npz", "full.npy"],
        ["densify", "in.npz", "full.png"],
        ["densify", "in.npz", "full.tif"],
        ["sparsify", "in.npy", "full.npz"],
        ["encode", "in.npy", "full.cbf"],
    ] {
        std::os::unix::fs::symlink("/dev/full", folder.path(output)).unwrap();
        let run = folder.command(&[command, input, "-o", output]).output();
        assert_eq!(
            String::from_utf8_lossy(&run.unwrap().stderr),
            format!("error: {output}: No space left on device (os error 28)\n")
        );
    }
}
